//! Where SQL's rules are not Pig's, and where a query's meaning would be lost in text.

use super::queries::with_tables;
use crate::sandbox::{Sandbox, sorted_lines};

#[test]
fn a_value_is_computed_once_however_often_an_operator_uses_it() {
    let sandbox = Sandbox::new();
    let rows = "FROM (SELECT explode(split(space(19999), ' '))) t";

    for (condition, share) in [
        ("rand() BETWEEN 0.4 AND 0.6", 0.2),
        ("nullif(floor(rand() * 2), 0) = 0", 0.0),
        ("CASE floor(rand() * 2) WHEN 0 THEN 1 WHEN 1 THEN 1 END IS NULL", 0.0),
        ("floor(rand() * 2) IN (0, 1 + 0)", 1.0),
        ("if(rand() < 0.5, NULL, 1) <=> NULL", 0.5),
        ("pmod(floor(rand() * 10) - 5, 7) < 0", 0.0),
    ] {
        let count: f64 = sandbox.hive(&format!("SELECT count(*) {rows} WHERE {condition}")).trim().parse().unwrap();
        // This is over eight standard deviations.
        assert!((count / 20_000.0 - share).abs() < 0.03, "{condition} keeps {count}");
    }
}

#[test]
fn a_pattern_reads_a_timestamp_with_its_fraction_and_zone() {
    let query = r#"SELECT unix_timestamp(t), date_format(t, 'ss.SSS')
        FROM (SELECT to_timestamp('1970-01-01T01:00:07.25+01:00', "yyyy-MM-dd'T'HH:mm:ss.SSXXX") AS t) one"#;

    assert_eq!(Sandbox::new().hive(query), "7\t07.250\n");
}

#[test]
fn transform_has_booleans_as_a_text_table_does() {
    let query = "SELECT TRANSFORM (true, false, 'perhaps') USING 'cat' AS (a STRING, b BOOLEAN, c BOOLEAN)";

    assert_eq!(Sandbox::new().hive(query), "true\tfalse\tNULL\n");
}

#[test]
fn negative_zero_equals_zero() {
    let sandbox = Sandbox::new();
    sandbox.hive("CREATE TABLE z (d DOUBLE, f FLOAT); INSERT INTO z VALUES (0.0D, 0.0D), (-1 * 0.0D, -1 * 0.0D)");
    assert_eq!(sandbox.hive("SELECT d, f FROM z"), "0.0\t0.0\n-0.0\t-0.0\n");

    assert_eq!(sandbox.hive("SELECT 0.0D = -1 * 0.0D, -0.0D < 0.0D, -0.0D <=> 0"), "true\tfalse\ttrue\n");
    for (query, count) in [
        ("SELECT count(*) FROM z WHERE d = 0 AND f >= 0 AND d IN (0, 1) AND f BETWEEN 0 AND 1", 2),
        ("SELECT count(*) FROM z WHERE struct(d) = struct(0.0D) AND array_contains(array(d), 0.0D)", 2),
        ("SELECT count(*) FROM z a JOIN z b ON a.d = b.f", 4),
        ("SELECT count(*) FROM z WHERE d IN (SELECT 0.0D)", 2),
        ("SELECT count(DISTINCT d) FROM z", 1),
        ("SELECT count(*) FROM (SELECT f FROM z GROUP BY f) g", 1),
        ("SELECT count(*) FROM (SELECT d FROM z UNION SELECT f FROM z) u", 1),
    ] {
        assert_eq!(sandbox.hive(query), format!("{count}\n"), "{query}");
    }

    assert_eq!(
        sandbox.run("DUMP (FOREACH (LOAD 'x' USING hive.OneRow()) GENERATE 0.0 == -1 * 0.0);").output(),
        "(false)\n"
    );
}

#[test]
fn equal_structs_that_hold_a_null_are_joined() {
    let sandbox = with_tables();
    let from = "FROM farms a JOIN farms b ON a.place";

    assert_eq!(sorted_lines(&sandbox.hive(&format!("SELECT a.name {from} = b.place"))), ["Mill Pond", "Oak Hill"]);
    assert_eq!(sandbox.hive(&format!("SELECT count(*) {from} <=> b.place")), "3\n");
    assert_eq!(sandbox.hive("SELECT count(*) FROM farms WHERE place IN (SELECT place FROM farms)"), "2\n");
}

#[test]
fn an_ambiguous_column_is_refused_in_an_equality_of_where() {
    let sandbox = with_tables();

    let run = sandbox.hive_run("SELECT 1 FROM orders o, staff s, depts d WHERE dept = o.buyer");
    run.fails_with(&["`dept` could be more than one column: s.dept or d.dept"]);
}

#[test]
fn an_equality_of_where_does_not_drop_pairs_that_a_later_outer_join_would_pad() {
    let sandbox = Sandbox::new();
    let query =
        "SELECT c.n FROM (VALUES (1)) a (n) CROSS JOIN (VALUES (2)) b (n) RIGHT JOIN (VALUES (1)) c (n) ON a.n = c.n
                 WHERE coalesce(a.n, 0) = coalesce(b.n, 0)";

    assert_eq!(sandbox.hive(query), "");
}

#[test]
fn long_and_deep_expressions_run() {
    let sandbox = Sandbox::new();
    let select = |value: String| sandbox.hive(&format!("SELECT {value} FROM (VALUES (-3, 'a')) t (n, s)"));

    assert_eq!(select(format!("s{}", " || s".repeat(300))), "a".repeat(301) + "\n");
    assert_eq!(select(format!("{}n{}", "pmod(".repeat(50), ", 7)".repeat(50))), "4\n");
    assert_eq!(select(format!("{}n{}", "nullif(".repeat(50), ", 1)".repeat(50))), "-3\n");
    assert_eq!(select(format!("(n{0}){0}", " / 1.0".repeat(490))).trim_end_matches(['0', '\n']), "-3.");
}

#[test]
fn a_subquery_may_hold_another_beside_a_condition_on_the_outer_row() {
    let query = "SELECT title FROM depts d
                 WHERE EXISTS (SELECT 1 FROM staff s WHERE s.dept = d.dept AND id IN (SELECT buyer FROM orders))";

    assert_eq!(sorted_lines(&with_tables().hive(query)), ["Research", "Sales"]);
}

/// Hive 4.0.1 gives midnight.
#[test]
fn a_time_in_iso_8601_with_a_zone_is_kept() {
    let query = "SELECT CAST('2020-01-02T03:04:05Z' AS TIMESTAMP), hour('2020-01-02T03:04:05.5+01:00')";
    assert_eq!(Sandbox::new().hive(query), "2020-01-02 03:04:05\t3\n");
}

#[test]
fn a_date_moves_by_a_number_of_days_and_substring_takes_from_and_for() {
    let sandbox = Sandbox::new();

    assert_eq!(sandbox.hive("SELECT DATE '2020-01-01' + 5, DATE '2020-01-01' - 1"), "2020-01-06\t2019-12-31\n");
    assert_eq!(sandbox.hive("SELECT substring('abcd' FROM 2 FOR 2), substr('abcd' FROM 2)"), "bc\tbcd\n");
    sandbox.hive_run("SELECT upper('a' FROM 2)").fails_with(&["FROM does not fit here"]);
}

#[test]
fn a_table_may_name_its_encoding_as_java_does() {
    let sandbox = Sandbox::with("t/towns", b"Troms\xf8\n");
    let table = "CREATE EXTERNAL TABLE t (s STRING) LOCATION 't' TBLPROPERTIES ('serialization.encoding'='ISO8859_1')";
    assert_eq!(sandbox.hive(&format!("{table}; SELECT s FROM t")), "Tromsø\n");
}
