//! HCatLoader, HCatStorer and the `sql` command.

use super::with_flights;
use crate::sandbox::{Sandbox, sorted_lines};

#[test]
fn rows_are_stored_by_name_into_plain_static_and_dynamic_partitions() {
    let sandbox = Sandbox::with("in", "1987\ta\t5\n1988\tb\t7\n\tc\t9\n");
    let script = "sql CREATE DATABASE air;
        sql CREATE TABLE air.plain (code STRING, delay BIGINT, gate STRING); -- it's a comment
        sql CREATE TABLE air.parts (delay DOUBLE, code STRING COMMENT \"it's; here\")
            PARTITIONED BY (part STRING);
        rows = LOAD 'in' AS (part:int, code, delay:int);
        slim = FOREACH rows GENERATE delay, code;
        STORE slim INTO 'air.plain' USING org.apache.hive.hcatalog.pig.HCatStorer();
        STORE slim INTO 'air.plain' USING org.apache.hcatalog.pig.HCatStorer();
        STORE rows INTO 'air.parts' USING HCatStorer();
        STORE (LIMIT slim 1) INTO 'air.parts' USING HCatStorer('part=2000');
        back = LOAD 'air.parts' USING org.apache.hcatalog.pig.HCatLoader();
        DESCRIBE back; DUMP back;
        sql SELECT count(*), sum(delay), count(gate) FROM air.plain;";
    let expected = "back: {delay: double,code: chararray,part: chararray}\n(5.0,a,1987)\n(7.0,b,1988)\n(5.0,a,2000)\n(9.0,c,)\n6\t42\t0\n";
    assert_eq!(sandbox.run_with(&["-useHCatalog"], script).output(), expected);
    assert_eq!(
        sandbox.list("warehouse/air.db/parts"),
        ["part=1987", "part=1988", "part=2000", "part=__HIVE_DEFAULT_PARTITION__"]
    );
}

#[test]
fn nested_types_map_both_ways() {
    let sandbox = Sandbox::with("in", "{(1),(2)}\t[k#1.5]\t(x,2020-01-02T00:00:00Z)\t{(p,1)}\t1.25\n");
    let script = "sql CREATE TABLE t (a ARRAY<BIGINT>, m MAP<STRING,DOUBLE>, s STRUCT<n:STRING,d:DATE>,
            pairs ARRAY<STRUCT<n:STRING,v:INT>>, price DECIMAL(5,2)) STORED AS PARQUET;
        rows = LOAD 'in' AS (a:{(int)}, m:map[], s:(chararray, datetime), pairs:{(x:chararray, y:int)}, price:bigdecimal);
        STORE rows INTO 't' USING HCatStorer(); back = LOAD 't' USING HCatLoader(); DESCRIBE back; DUMP back;";
    let output = sandbox.run(script).output();
    assert!(output.starts_with(
        "back: {a: {innertuple: (innerfield: long)},m: map[double],s: (n: chararray,d: datetime),pairs: {innertuple: (n"
    ));
    assert!(output.ends_with("({(1),(2)},[k#1.5],(x,2020-01-02T00:00:00.000Z),{(p,1)},1.25)\n"), "{output}");
}

#[test]
fn a_mismatch_names_its_column_before_any_work() {
    let sandbox = with_flights();
    for (schema, words) in [
        ("code:chararray, delay:long, year:int", "the column `delay` is int, and its field is long"),
        ("code:{(c:int)}, year:int", "the column `code` is string"),
        ("code, dealy, year", "did you mean `delay`?"),
        ("code, delay", "the partition column `year` has no value"),
    ] {
        let script = format!("r = LOAD 'absent' AS ({schema}); STORE r INTO 'flights' USING HCatStorer();");
        assert_eq!(sandbox.run(&script).fails_with(&[words]).code, Some(6));
    }
    sandbox
        .run("r = LOAD 'absent' AS (code); STORE r INTO 'flights' USING HCatStorer('year=soon');")
        .fails_with(&["`year` is int"]);
    sandbox.run("r = LOAD 'flihgts' USING HCatLoader();").fails_with(&["did you mean `flights`?"]);
}

/// The other partitions' files are damaged, so reading one is an error.
#[test]
fn filters_prune_partitions_wherever_they_stand() {
    let sandbox = with_flights();
    sandbox.write("warehouse/flights/year=1987/bad.gz", "not gzip");
    sandbox.write("years", "1988\n1987\n");
    let start = "f = LOAD 'flights' USING HCatLoader(); y = LOAD 'years' AS (y:int);";
    for (statements, rows) in [
        ("x = FILTER f BY year == 1988 AND delay > 0;", "(c,9,1988)"),
        ("x = FILTER f BY year == 1988 AND code == 'c' OR year > 1988 AND code == 'z';", "(c,9,1988)"),
        (
            "g = FOREACH f GENERATE code, year - 1900 AS y; o = ORDER g BY code; x = FILTER o BY (chararray)y MATCHES '.9';",
            "(d,89)",
        ),
        ("SPLIT f INTO a IF year == 1988, b IF year == 1989; x = FOREACH (UNION a, b) GENERATE code;", "(c)\n(d)"),
        ("g = FOREACH (GROUP f BY year) GENERATE group, COUNT(f); x = FILTER g BY group IN (1988, 2000);", "(1988,1)"),
        ("j = JOIN f BY year, y BY y; x = FILTER (DISTINCT j) BY y >= 1988;", "(c,9,1988,1988)"),
        ("x = FOREACH (GROUP (FILTER f BY year == 0) ALL) GENERATE group;", ""),
    ] {
        assert_eq!(
            sorted_lines(&sandbox.run(&format!("{start} {statements} DUMP x;")).output()).join("\n"),
            rows,
            "{statements}"
        );
    }
    for statements in [
        "x = FILTER f BY year == 1988 OR delay > 0;",
        "x = FILTER (LIMIT f 100) BY year == 1988;",
        "x = FILTER (JOIN y BY y LEFT, f BY year) BY year IS NULL;",
        "STORE f INTO 'all'; x = FILTER f BY year == 1988; STORE x INTO 'some';",
    ] {
        sandbox.run(&format!("{start} {statements} DUMP x;")).fails_with(&["bad.gz"]);
    }
    let explained = sandbox.run(&format!("{start} x = FILTER f BY year > 1987; EXPLAIN x;\nILLUSTRATE x;")).output();
    assert!(explained.contains("default.flights, 2 of 3 partitions") && explained.contains("1989"), "{explained}");
}
