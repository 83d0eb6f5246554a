use super::{PIGS, with_pigs};
use crate::sandbox::Sandbox;

#[test]
fn each_alias_has_a_table_and_a_sentence_for_each_surprise() {
    let sandbox = with_pigs();
    let script = "big = FILTER pigs BY kg > 100; homes = JOIN big BY farm, farms BY id; slim = FOREACH homes GENERATE region, name, age;
        report = FOREACH (GROUP slim BY region) { old = FILTER slim BY age > 5; GENERATE group, FLATTEN(old.name) AS name; };";
    insta::assert_snapshot!(sandbox.run(&format!("{PIGS}{script}\nILLUSTRATE report;")).output());
}

/// A few odd rows lie far down among plain ones.
#[test]
fn the_sample_finds_the_rows_that_surprise() {
    let mut lines: Vec<String> = (0..400).map(|n| format!("k{}\t{n}\t{{(x),(y)}}\n", n % 50)).collect();
    for (at, odd) in [(311, "k1\tabc\t{(x)}\n"), (333, "k2\t5\t{}\n"), (377, "\t9\t{(x)}\n")] {
        lines[at] = odd.to_owned();
    }
    let sandbox = Sandbox::with("a", lines.concat());
    sandbox.write("b", (0..40).map(|n| format!("k{n}\n")).collect::<String>());
    let output = sandbox
        .run(
            "SET pig.illustrate.seconds 600; a = LOAD 'a' AS (k:chararray, n:int, tags:{(tag)}); b = LOAD 'b' AS (k:chararray);
             flat = FOREACH a GENERATE n, k, FLATTEN(tags); j = JOIN flat BY k, b BY k;
             x = FOREACH (GROUP j BY b::k) GENERATE group, COUNT(j);\n\\i x",
        )
        .output();
    for sentence in [
        "The cast of `n` gave null, because 'abc' is not an int.",
        "FLATTEN dropped the row (k2,5,{}), because `tags` is empty.",
        "A null key of `flat` matches nothing",
        "of `flat` is in no row of `b` here",
        "`COUNT(j)` skipped a tuple whose first field is null.",
        "of the input's 440 rows.",
    ] {
        assert!(output.contains(sentence), "`{sentence}` is not in:\n{output}");
    }
    assert!(output.contains("The key 'k4") && !output.contains("The key 'k4'"), "{output}");
    assert!(output.lines().count() < 100, "{output}");
}

#[test]
fn it_says_when_no_row_reaches_the_end_and_when_a_step_fails() {
    let run = |statements: &str| with_pigs().run(&format!("{PIGS}{statements}\nILLUSTRATE;")).output();
    let output = run("none = FILTER pigs BY age > 99; x = DISTINCT none;");
    assert!(output.contains("No row of the input's 8 reaches `none`."), "{output}");
    let output = run("SET pig.illustrate.rows 1; SET pig.illustrate.seconds 600; ASSERT pigs BY age < 5, 'too old';");
    assert!(output.contains("the step fails") && output.contains("too old"), "{output}");
}

#[test]
fn a_rare_sample_still_shows_a_row() {
    let sandbox = Sandbox::with("n", (0..3000).map(|n| format!("{n}\n")).collect::<String>());
    let output =
        sandbox.run("SET pig.illustrate.seconds 600; n = LOAD 'n'; few = SAMPLE n 0.05; ILLUSTRATE few;").output();
    assert!(!output.contains("no rows") && output.contains("This follows 2 of"), "{output}");
}

#[test]
fn it_stores_nothing() {
    let sandbox = with_pigs();
    sandbox.write("job.pig", format!("{PIGS} x = LIMIT pigs $N; STORE x INTO 'out';"));
    assert!(sandbox.run("ILLUSTRATE -script job.pig -param N=2").output().contains("x = LIMIT"));
    assert!(!sandbox.path("out").exists());
    sandbox.run("a = LOAD 'absent'; ILLUSTRATE a;").fails_with(&["absent"]);
}

#[test]
fn it_fits_the_terminal_and_keeps_a_line_for_each_tuple_of_a_bag() {
    let script = "homes = JOIN pigs BY farm, farms BY id; by_region = GROUP homes BY region; ILLUSTRATE by_region;";
    let output = with_pigs().run_with(&["-Dpig.display.width=60"], &format!("{PIGS}{script}")).output();

    assert_eq!(output.lines().find(|line| line.chars().count() > 60), None);
    for text in ["farms::region", "{(Apple,1,3,112,1,Oak Hill,north),", "  (Bramble,1,1,64,1,Oak Hill,north),"] {
        assert!(output.contains(text), "`{text}` is not in:\n{output}");
    }
}
