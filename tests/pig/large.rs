//! Inputs large enough for combiners to give up, joins to shuffle and rows to spill, checked against plain Rust.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::sandbox::{Sandbox, sorted_lines};

const ROWS: usize = 150_000;
const LOAD: &str = "A = LOAD 'in' AS (id:int, key:int, word:chararray);\n";

/// Half of the rows have the key 0.
fn rows() -> Vec<(usize, u32, String)> {
    let mut random = Rng::with_seed(9);
    (0..ROWS)
        .map(|id| (id, if random.bool() { 0 } else { random.u32(1..1_000_000) }, format!("word-{}", random.u32(..300))))
        .collect()
}

/// Runs a script that defines `X`, in memory and spilling, and checks the stored lines.
#[track_caller]
fn check(script: &str, is_ordered: bool, expected: impl IntoIterator<Item = String>) {
    let sandbox =
        Sandbox::with("in", rows().iter().map(|(id, key, word)| format!("{id}\t{key}\t{word}\n")).collect::<String>());
    std::fs::create_dir(sandbox.path("spill")).unwrap();
    let expected: String = expected.into_iter().map(|line| line + "\n").collect();
    for limit in ["1GB", "1MB"] {
        let options = [
            &format!("-Dpig.memory.limit={limit}"),
            "-Dpig.exec.small.input=0",
            "-Dpig.exec.split.size=500K",
            "-Dpig.exec.threads=3",
            "-Dpig.temp.dir=spill",
        ];
        let run = sandbox.run_with(&options, &format!("{LOAD}{script} STORE X INTO '{limit}';"));
        assert_eq!(run.stderr.contains("spilled"), limit == "1MB", "{}", run.stderr);
        run.output();
        let stored = sandbox.stored(limit);
        assert!(
            if is_ordered { stored == expected } else { sorted_lines(&stored) == sorted_lines(&expected) },
            "differs under {limit}"
        );
        assert!(sandbox.list("spill").is_empty());
    }
}

fn by_key() -> BTreeMap<u32, Vec<(usize, String)>> {
    let mut groups: BTreeMap<u32, Vec<_>> = BTreeMap::new();
    rows().into_iter().for_each(|(id, key, word)| groups.entry(key).or_default().push((id, word)));
    groups
}

#[test]
fn aggregates_by_many_keys() {
    let line = |(key, rows): (u32, Vec<(usize, String)>)| {
        let words: BTreeSet<&String> = rows.iter().map(|(_, word)| word).collect();
        format!("{key}\t{}\t{}\t{}", rows.iter().map(|(id, _)| id).sum::<usize>(), words.last().unwrap(), words.len())
    };
    let script = "X = FOREACH (GROUP A BY key) { words = DISTINCT A.word; GENERATE group, SUM(A.id), MAX(A.word), COUNT(words); };";
    check(script, false, by_key().into_iter().map(line));
}

#[test]
fn bags_keep_the_order_of_the_input_even_for_a_hot_key() {
    let line = |(key, rows): (u32, Vec<(usize, String)>)| {
        format!("{key}\t{{{}}}", rows.iter().map(|(id, _)| format!("({id})")).collect::<Vec<_>>().join(","))
    };
    check("X = FOREACH (GROUP A BY key) GENERATE group, A.id;", false, by_key().into_iter().map(line));
}

#[test]
fn order_is_stable_and_rank_counts_across_tasks() {
    let mut rows = rows();
    rows.sort_by_key(|(_, key, _)| std::cmp::Reverse(*key));
    let line = |(id, key, word): &(usize, u32, String)| {
        format!("{}\t{id}\t{key}\t{word}", rows.partition_point(|row| row.1 > *key) + 1)
    };
    check("X = RANK A BY key DESC;", true, rows.iter().map(line));
}

#[test]
fn group_all_with_a_nested_order() {
    let mut rows = rows();
    rows.sort_by(|a, b| a.2.cmp(&b.2));
    let script = "X = FOREACH (GROUP A ALL) { sorted = ORDER A BY word; GENERATE FLATTEN(sorted.id), COUNT(A); };";
    check(script, true, rows.iter().map(|(id, ..)| format!("{id}\t{ROWS}")));
}

#[test]
fn a_full_outer_join() {
    let (groups, rows) = (by_key(), rows());
    let left = rows
        .iter()
        .map(|(id, key, _)| format!("{id}\t{}", if (*key as usize) < ROWS { key.to_string() } else { String::new() }));
    let right = (0..ROWS as u32).filter(|id| !groups.contains_key(id)).map(|id| format!("\t{id}"));
    check(
        "B = FOREACH A GENERATE id; X = FOREACH (JOIN A BY key FULL, B BY id) GENERATE A::id, B::id;",
        false,
        left.chain(right),
    );
}

#[test]
fn a_limit_stops_a_cross_that_would_never_end() {
    let sandbox = Sandbox::with("in", (0..20_000).map(|number| format!("{number}\n")).collect::<String>());
    assert_eq!(
        sandbox.run("A = LOAD 'in'; B = LOAD 'in'; C = LOAD 'in'; X = LIMIT (CROSS A, B, C) 2; DUMP X;").output(),
        "(0,0,0)\n(0,0,1)\n"
    );
}

#[test]
fn a_sample_is_the_same_for_all_that_read_it_in_one_run() {
    let sandbox = Sandbox::with("in", (0..20_000).map(|number| format!("{number}\n")).collect::<String>());
    let script = "A = LOAD 'in'; S = SAMPLE A 0.5; T = FOREACH S GENERATE $0; J = JOIN S BY $0, T BY $0; STORE S INTO 's'; STORE J INTO 'j';";
    sandbox.run_with(&["-Dpig.exec.split.size=10K"], script).output();
    let count = sandbox.stored("s").lines().count();
    assert!((9000..11_000).contains(&count));
    assert_eq!(sandbox.stored("j").lines().count(), count);
}

#[test]
fn a_script_of_thousands_of_statements_runs() {
    let steps = "A = FOREACH A GENERATE n + 1 AS n;\nA = FILTER A BY n > 0;\n".repeat(1000);
    assert_eq!(
        Sandbox::with("in", "1\n").run(&format!("A = LOAD 'in' AS (n:int);\n{steps}DUMP A;")).output(),
        "(1001)\n"
    );
}

#[test]
fn aggregates_by_keys_that_come_together() {
    let line = |key: usize| format!("{key}\t3\t{}", 9 * key + 3);
    let script = "X = FOREACH (GROUP A BY id / 3) GENERATE group, COUNT(A), SUM(A.id);";
    let sandbox = Sandbox::with("in", (0..ROWS).map(|id| format!("{id}\n")).collect::<String>());
    let options = ["-Dpig.exec.small.input=0", "-Dpig.exec.threads=1"];
    sandbox.run_with(&options, &format!("{LOAD}{script} STORE X INTO 'out';")).output();
    let expected: String = (0..ROWS / 3).map(|key| line(key) + "\n").collect();
    assert!(sorted_lines(&sandbox.stored("out")) == sorted_lines(&expected));
}

#[test]
fn subtotals_of_a_cube() {
    let mut totals: BTreeMap<(String, String), (usize, usize, String)> = BTreeMap::new();
    for (id, key, word) in rows() {
        for (key, parity) in
            [key.to_string(), String::new()].iter().flat_map(|key| [(key, ""), (key, ["0", "1"][id % 2])])
        {
            let (count, sum, last) = totals.entry((key.clone(), parity.to_owned())).or_default();
            (*count, *sum, *last) = (*count + 1, *sum + id, word.clone().max(last.clone()));
        }
    }
    let line = |((key, parity), (count, sum, last)): (_, (usize, usize, _))| {
        format!("{key}\t{parity}\t{count}\t{}\t{last}", sum / count)
    };
    let script = "B = FOREACH A GENERATE *, id % 2 AS parity; C = CUBE B BY CUBE(key), ROLLUP(parity);
        X = FOREACH C GENERATE FLATTEN(group), COUNT_STAR(cube), (long)AVG(cube.id), MAX(cube.word);";
    check(script, false, totals.into_iter().map(line));
}

#[test]
fn a_combined_cube_names_the_row_with_a_null_dimension() {
    let script = "A = LOAD 'in' AS (s:chararray, n:int, v:int); C = CUBE A BY CUBE(s, n);
        X = FOREACH C GENERATE group, SUM(cube.v); DUMP X;";
    let sandbox = Sandbox::with("in", "\t1\t5\nb\t\t6\n");
    sandbox.run_with(&["-Dpig.exec.small.input=0"], script).fails_with(&["in:2"]);
}

/// Rows that wait are packed by the range of their integers and the length of their strings.
#[test]
fn values_of_every_size_come_through_a_shuffle() {
    let mut random = Rng::with_seed(3);
    for (center, bits, longest) in
        [(0, 16, 255), (0, 17, 256), (0, 32, 3), (-5, 8, 0), (1 << 45, 31, 40), (i64::MAX, 20, 9), (0, 63, 600)]
    {
        let mut line = |id: usize| {
            let long = center.wrapping_add(random.i64(0..=i64::MAX >> (63 - bits)));
            let int = if id % 7 == 3 { String::new() } else { (long as i32).to_string() };
            format!("{id}\t{long}\t{int}\t{}\n", "x".repeat(random.usize(..=longest)))
        };
        let lines: String = (0..3000).map(&mut line).collect();
        let sandbox = Sandbox::with("in", &lines);
        let script =
            "A = LOAD 'in' AS (id:int, l:long, i:int, s:chararray); B = FOREACH (GROUP (DISTINCT A) BY i) GENERATE FLATTEN($1);
            B = ORDER B BY id; STORE B INTO 'out';";
        sandbox.run_with(&["-Dpig.exec.small.input=0"], script).output();
        assert!(sandbox.stored("out") == lines, "differs around {center} with {bits} bits");
    }
}

#[test]
fn the_least_and_greatest_texts_are_found_among_those_that_begin_alike() {
    let mut random = Rng::with_seed(4);
    let mut groups: BTreeMap<u32, BTreeSet<String>> = BTreeMap::new();
    let mut input = String::new();
    for _ in 0..20_000 {
        let key = random.u32(..4000);
        let end: String = (0..random.usize(..5)).map(|_| random.choice(['\0', 'a', 'b', 'é']).unwrap()).collect();
        let text = "a".repeat([1, 7, 13, 20][key as usize % 4]) + &end;
        input += &format!("{key}\t{text}\n");
        groups.entry(key).or_default().insert(text);
    }
    let script = "A = LOAD 'in' AS (key:int, text:chararray);
                  X = FOREACH (GROUP A BY key) GENERATE group, MIN(A.text), MAX(A.text); DUMP X;";
    let line = |(key, texts): (u32, BTreeSet<String>)| {
        format!("({key},{},{})\n", texts.first().unwrap(), texts.last().unwrap())
    };
    let expected: String = groups.into_iter().map(line).collect();
    assert_eq!(sorted_lines(&Sandbox::with("in", input).run(script).output()), sorted_lines(&expected));
}
