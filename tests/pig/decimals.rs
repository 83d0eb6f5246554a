//! Bigdecimals are computed in 128 bits while they fit. No result may show where that ends.

use crate::sandbox::Sandbox;

const GREATEST: &str = "170141183460469231731687303715884105727";
const LOAD: &str = "a = LOAD 'in' AS (k:int, x:bigdecimal);";

/// The script's output, which must be the same whichever rows share a batch.
#[track_caller]
fn output(rows: &[(i32, &str)], script: &str) -> String {
    let sandbox =
        Sandbox::with("in", rows.iter().map(|(key, number)| format!("{key}\t{number}\n")).collect::<String>());
    let script = format!("{LOAD} {script}");

    let together = sandbox.run(&script).output();
    assert_eq!(sandbox.run_with(&["-Dpig.exec.batch.rows=1"], &script).output(), together);
    together
}

#[test]
fn arithmetic_goes_on_past_128_bits_and_each_value_keeps_its_scale() {
    let rows = [(1, "1.50"), (2, "-0.1"), (3, GREATEST), (4, "1E+2"), (5, "")];
    assert_eq!(
        output(&rows, "b = FOREACH a GENERATE x + 1, x * 10, -x; DUMP b;"),
        format!(
            "(2.50,15.00,-1.50)\n(0.9,-1.0,0.1)\n(170141183460469231731687303715884105728,{GREATEST}0,-{GREATEST})\n\
             (101,1.0E+3,-1E+2)\n(,,)\n"
        )
    );
}

#[test]
fn a_sum_outgrows_128_bits_and_comes_back() {
    let least = format!("-{GREATEST}");
    let rows = [(1, GREATEST), (1, GREATEST), (1, "0.5"), (1, &least), (1, &least), (2, "1.0"), (2, "2.25"), (3, "")];
    assert_eq!(
        output(&rows, "b = FOREACH (GROUP a BY k) GENERATE group, SUM(a.x), MIN(a.x), MAX(a.x); DUMP b;"),
        format!("(1,0.5,{least},{GREATEST})\n(2,3.25,1.0,2.25)\n(3,,,)\n")
    );
}

#[test]
fn equal_numbers_are_one_key_and_sort_together_at_any_scale() {
    let padded = format!("100.{}", "0".repeat(50));
    let rows = [(1, "100"), (2, "99.99"), (3, "1E+2"), (4, &padded), (5, "100.0000000000000000000000"), (6, GREATEST)];

    let script = "b = FOREACH (GROUP a BY x) GENERATE COUNT(a); DUMP b; c = FOREACH (ORDER a BY x) GENERATE k; DUMP c;";
    assert_eq!(output(&rows, script), "(1)\n(4)\n(1)\n(2)\n(1)\n(3)\n(4)\n(5)\n(6)\n");
}
