//! `summary`.

use std::collections::BTreeSet;

use tamworth::{Session, Value};

use super::{MODES, STAFF};
use crate::sandbox::Sandbox;

/// The words of each line.
fn words(text: &str) -> Vec<Vec<&str>> {
    text.lines().map(|line| line.split_whitespace().collect()).collect()
}

#[test]
fn each_type_has_its_figures_in_one_job() {
    let rows = "9223372036854775807\t1.5\tb\ttrue\t2020-01-31\t1.25\t{(1)}\t9\n\
                9223372036854775807\t\ta\tfalse\t2019-05-01\t2.75\t\t10\n\
                \t-0.5\tb\t\t\t\t{}\t\n";
    let script =
        "a = LOAD 'in' AS (n:long, x:double, s:chararray, is_on:boolean, day:datetime, price:bigdecimal, b:{(i)}, raw);
                  summary a";
    let expected = "field type nulls distinct least greatest mean
                    n long 1 1 9223372036854775807 9223372036854775807 9.22337e18
                    x double 1 2 -0.5 1.5 0.5
                    s chararray 0 2 a b
                    is_on boolean 1 2 false true
                    day datetime 1 2 2019-05-01T00:00:00.000Z 2020-01-31T00:00:00.000Z
                    price bigdecimal 1 2 1.25 2.75 2
                    b bag 1
                    raw bytearray 1 2 10 9
                    3 rows; a bytearray is compared as text";

    for mode in MODES {
        let run = Sandbox::with("in", rows).run_with(mode, script);
        assert!(run.stderr.contains("read 3 rows, wrote 0, 0 warnings"), "{}", run.stderr);
        assert_eq!(words(&run.output()), words(expected), "{mode:?}");
    }
}

#[test]
fn distinct_values_are_counted_exactly_while_few_and_closely_after_that() {
    let mut random = fastrand::Rng::with_seed(7);
    let rows: Vec<[u32; 2]> = (0..150_000).map(|_| [random.u32(..16_000), random.u32(..200_000)]).collect();
    let [few, many] = [0, 1].map(|at| BTreeSet::from_iter(rows.iter().map(|row| row[at])).len());

    let sandbox = Sandbox::with("in", String::from_iter(rows.iter().map(|[a, b]| format!("{a}\t{b}\t{b}\t{b}.5\n"))));
    let script = "a = LOAD 'in' AS (few:int, many:long, text:chararray, x:double); summary a";
    let printed = sandbox.run(script).output();
    let lines = words(&printed);

    assert_eq!(lines[1][3], few.to_string());
    for line in &lines[2..5] {
        let estimate: f64 = line[3].strip_prefix('~').unwrap().parse().unwrap();
        assert!((estimate / many as f64 - 1.0).abs() < 0.025, "{many}: {printed}");
    }
    let in_many_tasks = sandbox.run_with(&["-Dpig.exec.split.size=100000", "-Dpig.exec.threads=3"], script).output();
    assert_eq!(in_many_tasks, printed);
}

#[test]
fn an_empty_relation_has_zeros_and_one_without_a_schema_is_refused() {
    let sandbox = Sandbox::with("in", "");

    let printed = sandbox.run("a = LOAD 'in' AS (n:int); summary").output();
    assert_eq!(words(&printed)[1..], [vec!["n", "int", "0", "0"], vec!["0", "rows"]]);
    sandbox.run("a = LOAD 'in'; summary a").fails_with(&["has no schema", "AS"]);
    sandbox.run("a = LOAD 'in'; summary a a").fails_with(&["one alias"]);
}

#[test]
fn a_misspelt_alias_is_found_before_anything_is_deleted() {
    let sandbox = Sandbox::with("precious", "1");
    for command in ["summary stff", "chart stff id", "show stff 3"] {
        sandbox.run(&format!("{STAFF}\nrm precious\n{command}")).fails_with(&["did you mean `staff`?"]);
    }
    assert_eq!(sandbox.read("precious"), "1");
}

#[test]
fn an_alias_from_before_an_overwrite_keeps_its_rows() {
    for (command, expected) in [("summary old", "1 row\n"), ("sql SELECT count(*) FROM old;", "1\n")] {
        let script = format!(
            "old = LOAD 'out' AS (n:int); {STAFF} STORE staff INTO 'out' USING PigStorage('-overwrite');\n{command}"
        );
        assert!(Sandbox::with("out/part-m-00000", "1\n").run(&script).output().ends_with(expected), "{command}");
    }
}

#[test]
fn the_library_gets_rows() {
    let results =
        Session::new().query("bids = LOAD 'examples/bids' AS (t, i, u, bidder, bid:int); summary bids").unwrap();
    let last = results[0].rows().last().unwrap().unwrap();

    assert_eq!(results[0].row_count(), 5);
    assert_eq!(last[..3], [Value::text("bid"), Value::text("int"), Value::Long(0)]);
    assert_eq!(last[5], Value::text("117"));
}

#[test]
fn summary_chart_and_sql_may_still_be_names() {
    let script = "DEFINE both(r) RETURNS x, y { $x = LIMIT $r 1; $y = LIMIT $r 2; };
        summary = LOAD 'data/staff.tsv' AS (chart:int, summary:chararray, empty:int);
        chart
            = FILTER summary BY chart == 8;
        summary -- of the staff
            = FOREACH chart { summary = UPPER(summary); GENERATE summary, chart; };
        DUMP
        summary;
        summary, chart = both(summary);
        sql = chart;
        copy = sql;
        SPLIT copy INTO
            summary IF chart > 0,
            chart OTHERWISE;
        DUMP summary;";
    assert_eq!(Sandbox::new().run(script).output(), "(ZOË,8)\n(ZOË,8)\n");
}
