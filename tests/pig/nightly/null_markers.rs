//! `pig.null.markers`.

use super::rejects_in;
use crate::sandbox::Sandbox;

const OPTIONS: [&str; 3] = ["--strict", "-Dpig.null.markers=NA, -999,\\N", "-Dpig.rejects.dir=rejects"];

#[test]
fn a_marker_is_null_in_any_typed_field_with_no_warning_and_no_reject() {
    let sandbox = Sandbox::with("in", "NA\t-999\t\\N\tNA\t{(NA),(1)}\tNA\n-9990\t NA \tna\t2024-01-05\tNA\tx\n");
    let script = "a = LOAD 'in' AS (i:int, d:double, s:chararray, t:datetime, b:{(n:int)}, raw); DUMP a;
        DUMP (FOREACH a GENERATE LOWER(raw));";

    let expected = "(,,,,{(),(1)},NA)\n(-9990,,na,2024-01-05T00:00:00.000Z,,x)\n(na)\n(x)\n";
    assert_eq!(sandbox.run_with(&OPTIONS, script).output(), expected);
    assert_eq!(rejects_in(&sandbox).len(), 0);
}

#[test]
fn markers_count_in_filters_casts_and_other_formats() {
    let sandbox = Sandbox::with("in.csv", "\"NA\",1\n-999,2\n5,3\n");
    sandbox.write("in.json", "{\"n\":\"NA\"}\n{\"n\":-999}\n{\"n\":5}\n");
    let script = "a = LOAD 'in.csv' USING CSVExcelStorage() AS (n:int, id:int); DUMP (FILTER a BY n < 10);
        b = LOAD 'in.csv' USING CSVExcelStorage(); DUMP (FOREACH (GROUP b ALL) GENERATE SUM(b.$0));
        DUMP (LOAD 'in.json' USING JsonLoader('n:int'));";
    assert_eq!(sandbox.run_with(&OPTIONS, script).output(), "(5,3)\n(5.0)\n()\n()\n(5)\n");
}

#[test]
fn the_empty_text_is_a_marker_only_if_it_is_named() {
    let sandbox = Sandbox::with("in.csv", ",1\n");
    let script = "DUMP (FOREACH (LOAD 'in.csv' USING CSVExcelStorage() AS (s:chararray, n)) GENERATE s IS NULL);";

    assert_eq!(sandbox.run_with(&["-Dpig.null.markers=NA,"], script).output(), "(false)\n");
    assert_eq!(sandbox.run_with(&["-Dpig.null.markers=NA,\"\""], script).output(), "(true)\n");
}
