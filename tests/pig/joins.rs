//! What the optimizer does to joins: the plans that it makes, and that they give the rows of the script as written.

use fastrand::Rng;

use crate::sandbox::{Sandbox, sorted_lines};

/// Small inputs then take the paths of large ones.
const AS_IF_LARGE: [&str; 3] = ["-Dpig.exec.small.input=0", "-Dpig.exec.split.size=2K", "-Dpig.exec.threads=3"];
const TABLES: [(&str, usize); 4] = [("a", 400), ("b", 40), ("c", 12), ("d", 5)];

/// Each table has a whole number, a long and a text, from few values and with some nulls.
fn tables(random: &mut Rng) -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let mut loads = String::new();

    for (name, rows) in TABLES {
        let mut field =
            |prefix: &str| if random.u32(..9) == 0 { String::new() } else { format!("{prefix}{}", random.u32(..12)) };
        sandbox
            .write(name, (0..rows).map(|_| [field(""), field(""), field("w")].join("\t") + "\n").collect::<String>());
        loads += &format!("{name} = LOAD '{name}' AS ({name}i:int, {name}l:long, {name}t:chararray);\n");
    }
    (sandbox, loads)
}

/// Returns what the rules have done, and the passes.
#[track_caller]
fn check(sandbox: &Sandbox, script: &str) -> String {
    let dump = format!("{script} DUMP x;");
    let as_written = sandbox.run_with(&["-optimizer_off", "all"], &dump).output();
    let optimized = sandbox.run_with(&AS_IF_LARGE, &dump).output();
    assert!(sorted_lines(&optimized) == sorted_lines(&as_written), "{script}");

    let explained = sandbox.run_with(&AS_IF_LARGE, &format!("{script} EXPLAIN x;")).output();
    let (_as_written, optimized) = explained.split_once("\noptimizer").unwrap();
    optimized.to_owned()
}

fn random_condition(random: &mut Rng, names: &[&str], depth: u32) -> String {
    let mut name = || names[random.usize(..names.len())];
    let (first, second) = (name(), name());
    let number = random.u32(..12);

    match random.u32(..if depth == 0 { 6 } else { 9 }) {
        0 => format!("{first}i == {second}l"),
        1 => format!("{first}t == {second}t"),
        2 => format!("{first}i < {second}i"),
        3 => format!("{first}l > {number}"),
        4 => format!("{first}i IN ({number}, 3, 4)"),
        5 => format!("({first}t IS NULL OR NOT {second}i == {number})"),
        kind => {
            let [shared, left, right] = [0; 3].map(|_| random_condition(random, names, depth - 1));
            match kind {
                6 => format!("({left} AND {right})"),
                7 => format!("({left} OR {right})"),
                _ => format!("(({shared} AND {left}) OR ({right} AND {shared}))"),
            }
        }
    }
}

/// Joins the tables one at a time, in any order and of any kind, with conditions before, between and after.
fn random_joins(random: &mut Rng) -> String {
    let mut names = TABLES.map(|(name, _)| name);
    random.shuffle(&mut names);

    let mut script = String::new();
    for name in names {
        if random.u32(..3) == 0 {
            script += &format!("{name} = FILTER {name} BY {};\n", random_condition(random, &[name], 0));
        }
    }

    script += &format!("x = {};\n", names[0]);
    for (count, name) in names.iter().enumerate().skip(1) {
        let earlier = names[random.usize(..count)];
        let kind = random.choice(["", "", "", "", "", "LEFT", "RIGHT", "FULL"]).unwrap();
        let [own, other] = [0; 2].map(|_| random.choice(["i", "i", "l"]).unwrap());

        script += &match random.u32(..5) {
            0 => format!("x = FILTER (CROSS x, {name}) BY {earlier}{own} == {name}{other};\n"),
            1 => format!("x = JOIN x BY ({earlier}{own}, {earlier}t) {kind}, {name} BY ({name}{other}, {name}t);\n"),
            _ => format!("x = JOIN x BY {earlier}{own} {kind}, {name} BY {name}{other};\n"),
        };
        if random.u32(..3) == 0 {
            script += &format!("x = FILTER x BY {};\n", random_condition(random, &names[..=count], 2));
        }
    }
    script
}

#[test]
fn random_joins_give_the_rows_that_they_do_as_written() {
    let seeds = std::env::var("SEEDS").map_or(40, |seeds| seeds.parse().unwrap());
    let mut plans = String::new();

    for seed in 0..seeds {
        let mut random = Rng::with_seed(seed);
        let (sandbox, loads) = tables(&mut random);
        plans += &check(&sandbox, &(loads + &random_joins(&mut random)));
    }
    for rule in ["PushUpFilter", "JoinOrder", "JoinKeyFilter"] {
        assert!(plans.contains(rule), "no script has had {rule}");
    }
}

#[track_caller]
fn plan_of(script: &str) -> String {
    let (sandbox, loads) = tables(&mut Rng::with_seed(1));
    check(&sandbox, &(loads + script))
}

#[test]
fn an_equality_that_each_branch_of_an_or_has_turns_a_cross_into_a_join() {
    let plan = plan_of(
        "x = FILTER (CROSS a, b) BY (ai == bl AND al == 1 AND bt == 'w2') OR (ai == bl AND al == 3 AND bt == 'w4');",
    );
    assert!(!plan.contains("CROSS"), "{plan}");
    assert!(plan.contains("== 'w2' OR"), "{plan}");
}

#[test]
fn a_condition_on_one_key_is_tested_on_both_sides() {
    let plan = plan_of("x = FILTER (JOIN a BY ai, b BY bi) BY bi > 7;");
    assert!(plan.contains("ai > 7") && plan.contains("bi > 7"), "{plan}");
}

#[test]
fn tables_that_have_no_keys_between_them_are_not_joined_first() {
    let plan = plan_of("x = FILTER (CROSS a, b, d) BY ai == di AND bl == dl;");
    let (_rules, passes) = plan.split_once("pass 1").unwrap();
    assert!(!passes.contains("CROSS"), "{plan}");
}

#[test]
fn no_keys_on_the_small_side_leave_only_the_rows_that_need_no_match() {
    for kind in ["", "LEFT", "RIGHT"] {
        let plan = plan_of(&format!("none = FILTER b BY bl == 99; x = JOIN a BY ai {kind}, none BY bi;"));
        assert_eq!(plan.contains("join.may_match"), kind != "LEFT", "{plan}");
    }
}

#[test]
fn a_test_for_an_empty_bag_is_a_join() {
    for (test, keys) in [("IsEmpty(c)", "a BY ai, c BY ci"), ("NOT IsEmpty(c)", "c BY (cl, ct), a BY (ai, at)")] {
        let plan = plan_of(&format!("x = FOREACH (FILTER (COGROUP {keys}) BY {test}) GENERATE FLATTEN(a.($2, $0));"));
        assert!(plan.contains("SemiJoin") && !plan.contains("COGROUP"), "{plan}");
    }
}

#[test]
fn a_limit_stops_a_distinct_at_the_same_rows_on_any_number_of_threads() {
    let sandbox = Sandbox::with("in", (0..20_000).map(|row| format!("{}\n", row / 3)).collect::<String>());
    let script = "x = LIMIT (DISTINCT (LOAD 'in' AS (n:int))) 20; STORE x INTO '$OUT';";

    let results = ["1", "4"].map(|threads| {
        let options = [AS_IF_LARGE[0], AS_IF_LARGE[1], &format!("-Dpig.exec.threads={threads}")];
        let run = sandbox.run_with(&options, &script.replace("$OUT", threads));
        assert!(!run.stderr.contains("20,000") && !run.stderr.contains("20000"), "{}", run.stderr);
        sandbox.stored(threads)
    });

    let mut rows = sorted_lines(&results[0]);
    rows.dedup();
    assert_eq!(rows.len(), 20);
    assert_eq!(results[0], results[1]);
}
