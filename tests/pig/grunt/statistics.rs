//! MEDIAN, QUANTILE, VARIANCE, STDDEV and COALESCE.

use super::{MODES, STAFF};
use crate::sandbox::Sandbox;

/// The fields of each row of a DUMP, as numbers.
fn numbers(dumped: &str) -> Vec<Vec<Option<f64>>> {
    let row = |line: &str| line.trim_matches(['(', ')']).split(',').map(|field| field.parse().ok()).collect();
    dumped.lines().map(row).collect()
}

/// The median, the two quantiles at 30%, the variance and the deviation, by their textbook definitions.
fn by_definition(mut values: Vec<f64>) -> [Option<f64>; 5] {
    values.sort_by(f64::total_cmp);
    let count = values.len();
    if count == 0 {
        return [None; 5];
    }

    let median = (values[(count - 1) / 2] + values[count / 2]) / 2.0;
    let reached = values[(3 * count).div_ceil(10) - 1];
    let (below, tenths) = (3 * (count - 1) / 10, 3 * (count - 1) % 10);
    let interpolated = values[below] + (values[(below + 1).min(count - 1)] - values[below]) * tenths as f64 / 10.0;

    let mean = values.iter().sum::<f64>() / count as f64;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    let variance = (count > 1).then(|| squares / (count - 1) as f64);
    [Some(median), Some(reached), Some(interpolated), variance, variance.map(f64::sqrt)]
}

#[test]
fn random_groups_agree_with_the_definitions_in_every_type_and_mode() {
    let mut random = fastrand::Rng::with_seed(21);
    let mut groups: Vec<Vec<Option<i32>>> = vec![vec![None], vec![Some(4)]];
    for _ in 0..25 {
        groups.push((0..random.usize(1..40)).map(|_| (random.u8(..8) > 0).then(|| random.i32(-50..1000))).collect());
    }

    let line = |key: usize, value: &Option<i32>| format!("{key}\t{}\n", value.map_or(String::new(), |n| n.to_string()));
    let mut lines: Vec<String> =
        groups.iter().enumerate().flat_map(|(key, values)| values.iter().map(move |value| line(key, value))).collect();
    random.shuffle(&mut lines);
    let sandbox = Sandbox::with("in", lines.concat());

    for (ty, mode) in ["int", "double", "bytearray", "bigdecimal"].iter().flat_map(|ty| MODES.map(|mode| (ty, mode))) {
        let script = format!(
            "a = LOAD 'in' AS (k:int, x:{ty});
             s = FOREACH (GROUP a BY k) GENERATE group, MEDIAN(a.x), QUANTILE(a.x, 0.3), QUANTILE_CONT(a.x, 0.3),
                 VARIANCE(a.x), STDDEV(a.x);
             DUMP (ORDER s BY group);"
        );
        let rows = numbers(&sandbox.run_with(mode, &script).output());

        assert_eq!(rows.len(), groups.len());
        for (row, values) in rows.iter().zip(&groups) {
            let expected = by_definition(values.iter().flatten().map(|&value| value.into()).collect());
            let agree = |(found, expected): (&Option<f64>, Option<f64>)| match (found, expected) {
                (Some(found), Some(expected)) => (found - expected).abs() <= 1e-11 * expected.abs().max(1.0),
                (found, expected) => *found == expected,
            };
            assert!(row[1..].iter().zip(expected).all(agree), "{ty} {mode:?}: {row:?} is not {expected:?}");
        }
    }
}

#[test]
fn a_share_is_from_nothing_to_all() {
    let sandbox = Sandbox::with("in", String::from_iter((1..=100).rev().map(|n| format!("{n}\n"))));
    let run =
        |items: &str| sandbox.run(&format!("a = LOAD 'in' AS (x:int); DUMP (FOREACH (GROUP a ALL) GENERATE {items});"));

    assert_eq!(
        run("QUANTILE(a, 0), QUANTILE(a, 0.55), QUANTILE(a, 1), QUANTILE(a, null)").output(),
        "(1.0,55.0,100.0,)\n"
    );
    run("QUANTILE(a.x, 90)").fails_with(&["from 0 to 1"]);
}

#[test]
fn a_deviation_is_combined_before_the_shuffle() {
    let plan =
        Sandbox::new().run(&format!("{STAFF} s = FOREACH (GROUP staff BY dept) GENERATE STDDEV(staff.id); explain s"));
    assert!(plan.output().contains("COMBINE STDDEV("));
}

#[test]
fn coalesce_gives_the_first_value_in_the_widest_type() {
    let sandbox = Sandbox::with("in", "1\t\t\n\t2.5\t\n\t\t\n");
    let run = |items: &str| {
        sandbox
            .run(&format!("a = LOAD 'in' AS (n:int, x:double, s); b = FOREACH a GENERATE {items}; DESCRIBE b; DUMP b;"))
    };

    let printed = run("COALESCE(n, x, 0), COALESCE(s, 'none'), COALESCE(null, n)").output();
    assert_eq!(printed, "b: {double,chararray,int}\n(1.0,none,1)\n(2.5,none,)\n(0.0,none,)\n");
    run("COALESCE(n, 'none')").fails_with(&["the arguments have different types: int and chararray"]);
}

#[test]
fn a_script_may_have_its_own_meaning_for_these_names() {
    let script = format!(
        "{STAFF} DEFINE MEDIAN datafu.pig.stats.StreamingMedian(); DEFINE COALESCE CONCAT();
         DEFINE STDDEV(rows) RETURNS first {{ $first = LIMIT $rows 1; }};
         one = STDDEV(staff);
         DUMP (FOREACH (GROUP one ALL) GENERATE MEDIAN(one.id), COALESCE('a', 'b'));"
    );
    assert_eq!(Sandbox::new().run(&script).output(), "((1.0),ab)\n");
}
