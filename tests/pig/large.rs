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
