//! How tables' files are read and written, beyond the rows that `hive_tables.cases` has from Hive.

use crate::sandbox::{Sandbox, read_unpacked};

const OPEN_CSV: &str = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde'";
const REGEX: &str = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.RegexSerDe' WITH SERDEPROPERTIES";

#[test]
fn a_value_that_does_not_fit_is_named_in_both_languages() {
    let sandbox = Sandbox::with("t/a", "5\u{1}2020-02-03 10:11:12\n300\u{1}03/02/2020 10:11\n");
    let run = sandbox.hive_run("CREATE EXTERNAL TABLE t (n TINYINT, at TIMESTAMP) LOCATION 't'; SELECT * FROM t");
    for words in ["`n` is not a tinyint", "t/a:2", "('timestamp.formats'='dd/MM/yyyy HH:mm')"] {
        assert!(run.stderr.contains(words), "{}", run.stderr);
    }

    sandbox.hive("ALTER TABLE t SET SERDEPROPERTIES ('timestamp.formats'='dd/MM/yyyy HH:mm')");
    let output = sandbox.run("t = LOAD 't' USING HCatLoader(); DUMP t;").output();
    assert_eq!(output, "(5,2020-02-03T10:11:12.000Z)\n(,2020-02-03T10:11:00.000Z)\n");
}

#[test]
fn statistics_skip_no_row_that_matches_once_it_has_its_new_type() {
    for format in ["ORC", "PARQUET"] {
        let output = Sandbox::new().hive(&format!(
            "CREATE TABLE t (d DECIMAL(5,2), v STRING, c STRING, day TIMESTAMP) STORED AS {format};
             INSERT INTO t VALUES (4.79, 'abcdef', 'ab  ', '2020-02-03 10:11:12');
             ALTER TABLE t REPLACE COLUMNS (d DECIMAL(4,1), v VARCHAR(3), c CHAR(5), day DATE);
             SELECT 1 FROM t WHERE d >= 4.8; SELECT 2 FROM t WHERE v <= 'abc';
             SELECT 3 FROM t WHERE c = 'ab'; SELECT 4 FROM t WHERE day = DATE '2020-02-03'"
        ));
        assert_eq!(output, "1\n2\n3\n4\n", "{format}");
    }
}

#[test]
fn a_footer_is_found_in_each_file_however_large() {
    const ROWS: usize = 100_000;
    let sandbox = Sandbox::with("t/a", format!("{}7\n7", "1234\r\n".repeat(ROWS)));
    sandbox.write("t/b", "7\n");

    let output = sandbox.hive(
        "SET pig.exec.split.size=10K;
         CREATE EXTERNAL TABLE t (n INT) LOCATION 't' TBLPROPERTIES ('skip.footer.line.count'='2');
         SELECT count(*), min(n) FROM t",
    );
    assert_eq!(output, format!("{ROWS}\t1234\n"));
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name() {
    let with = |key: &str, value: &str| format!("TBLPROPERTIES ('{key}'='{value}')");
    let read = "SELECT * FROM t";
    let write = "INSERT INTO t VALUES ('日\\n')";

    for (clauses, statement, words) in [
        (with("skip.footer.line.count", "1"), write, "skip.footer.line.count"),
        (with("textinputformat.record.delimiter", "|"), write, "textinputformat.record.delimiter"),
        (with("serialization.encoding", "UTF-16"), write, "serialization.encoding"),
        (with("serialization.encoding", "latin1"), "INSERT INTO t VALUES ('a日')", "has no `日`"),
        (with("serialization.encoding", "runes"), read, "'runes' is not"),
        (format!("STORED AS SEQUENCEFILE {}", with("serialization.encoding", "latin1")), read, "only for text files"),
        (format!("STORED AS JSONFILE {}", with("skip.header.line.count", "1")), read, "skip.header.line.count"),
        (with("timestamp.formats", "yyyy-bb"), read, "timestamp.formats"),
        (with("bucketing_version", "3"), read, "must be 1 or 2"),
        (OPEN_CSV.to_owned(), write, "line end"),
        (format!("{OPEN_CSV} {}", with("quoteChar", ",")), read, "must all differ"),
        (format!("{REGEX} ('input.regex'='(a)(b)')"), read, "has 2 groups"),
        (format!("{REGEX} ('input.regex'='(a)')"), write, "only reads"),
    ] {
        Sandbox::new().hive_run(&format!("CREATE TABLE t (s STRING) {clauses}; {statement}")).fails_with(&[words]);
    }
}

#[test]
fn csv_with_another_separator_is_read_once_the_warning_is_followed() {
    let sandbox = Sandbox::with("t/a", "1;\"a;b\"\n");
    let run = sandbox
        .hive_run(&format!("CREATE EXTERNAL TABLE t (n STRING, s STRING) {OPEN_CSV} LOCATION 't'; SELECT * FROM t"));

    let advice = run.stderr.split("`ALTER TABLE …").nth(1).and_then(|rest| rest.split('`').next()).expect(&run.stderr);
    assert_eq!(sandbox.hive(&format!("ALTER TABLE t {advice}; SELECT * FROM t")), "1\ta;b\n");
}

#[test]
fn csv_and_json_read_back_what_they_write() {
    for format in [OPEN_CSV, "STORED AS JSONFILE"] {
        let output = Sandbox::new().hive(&format!(
            r#"CREATE TABLE t (a STRING, b STRING) PARTITIONED BY (p INT) {format};
               INSERT INTO t VALUES ('"', 'a\\', 1), (' ",\\"é', '', 2); SELECT * FROM t"#
        ));
        assert_eq!(output, "\"\ta\\\t1\n \",\\\"é\t\t2\n", "{format}");
    }
}

#[test]
fn hives_compression_is_for_tables_and_lasts_until_reset() {
    let sandbox = Sandbox::with("in", "1\n");
    let script = "sql SET hive.exec.compress.output=true; sql SET own=kept;
        sql SET mapreduce.output.fileoutputformat.compress.codec=org.apache.hadoop.io.compress.GzipCodec;
        sql CREATE TABLE packed AS SELECT 1 AS n; STORE (LOAD 'in') INTO 'out';
        sql RESET; sql CREATE TABLE plain AS SELECT * FROM packed; sql SET own;";
    assert_eq!(sandbox.run(script).output(), "own=kept\n");

    let packed = sandbox.list("warehouse/packed").remove(0);
    assert!(packed.ends_with(".gz"), "{packed}");
    assert_eq!(read_unpacked(&sandbox.path("warehouse/packed").join(packed)), b"1\n");
    assert_eq!([sandbox.stored("out"), sandbox.stored("warehouse/plain")], ["1\n", "1\n"]);
}

#[test]
fn a_drop_of_what_is_missing_fails_on_request() {
    let sandbox = Sandbox::new();
    let strict = "SET hive.exec.drop.ignorenonexistent=false";
    sandbox.hive_run(&format!("{strict}; DROP TABLE t")).fails_with(&["no table named"]);
    sandbox.hive(&format!("{strict}; DROP TABLE IF EXISTS t"));
}

#[test]
fn a_partition_that_the_catalog_spells_otherwise_is_still_the_same_one() {
    let sandbox = Sandbox::new();
    sandbox.hive("CREATE TABLE t (n INT) PARTITIONED BY (p STRING); INSERT INTO t VALUES (1, '1.50'), (2, '1.500')");

    // No statement gives a decimal partition such values now, but earlier releases did.
    let catalog = rusqlite::Connection::open(sandbox.path("warehouse/catalog.sqlite")).unwrap();
    catalog.execute_batch(r#"UPDATE tables SET facts = replace(facts, '"string"', '"decimal(5,2)"')"#).unwrap();

    let output = sandbox.hive(
        "INSERT INTO t PARTITION (p=1.5) VALUES (3); MSCK REPAIR TABLE t; SELECT sum(n) FROM t;
         INSERT OVERWRITE TABLE t PARTITION (p) VALUES (4, 1.5); SELECT * FROM t; SHOW PARTITIONS t PARTITION (p=1.5)",
    );
    assert_eq!(output, "6\n4\t1.50\np=1.50\np=1.500\n");
}

#[test]
fn is_null_finds_the_partition_of_no_value_and_reads_no_other() {
    let sandbox = Sandbox::new();
    sandbox.hive("CREATE TABLE t (n INT) PARTITIONED BY (p STRING); INSERT INTO t VALUES (1, NULL), (2, 'a')");

    for condition in ["p IS NULL", "p = '__HIVE_DEFAULT_PARTITION__'"] {
        assert_eq!(sandbox.hive(&format!("SELECT n FROM t WHERE {condition}")), "1\n");
        let plan = sandbox.hive(&format!("EXPLAIN SELECT n FROM t WHERE {condition}"));
        assert!(plan.contains("1 of 2 partitions"), "{plan}");
    }
}

#[test]
fn a_directory_is_overwritten_only_as_a_store_would_overwrite_it() {
    let sandbox = Sandbox::with("notes/keep.txt", "kept");
    sandbox.hive("INSERT OVERWRITE DIRECTORY 'out' SELECT 1; INSERT OVERWRITE DIRECTORY 'out' SELECT 2, 'a'");

    for (statement, words) in [
        ("INSERT OVERWRITE DIRECTORY 'notes' SELECT 3", "holds others"),
        ("INSERT OVERWRITE DIRECTORY 'out' SELECT regexp_extract('a', concat('(', rand()))", "regular expression"),
        ("SET hivevar:day=; INSERT OVERWRITE DIRECTORY 'out/${day}' SELECT 3", "overwrite"),
        (
            "FROM (SELECT 3) x INSERT OVERWRITE DIRECTORY 'out' SELECT * INSERT OVERWRITE DIRECTORY 'out/in' SELECT *",
            "also writes",
        ),
    ] {
        sandbox.hive_run(statement).fails_with(&[words]);
    }
    assert_eq!([sandbox.stored("out"), sandbox.read("notes/keep.txt")], ["2\u{1}a\n", "kept"]);

    let script = sandbox.pig(&["hive", "--to-pig", "-e", "INSERT OVERWRITE DIRECTORY 'out' SELECT 4, 'b'"]).output();
    sandbox.run(&script).output();
    assert_eq!(sandbox.stored("out"), "4\u{1}b\n");
}

#[test]
fn load_data_takes_only_the_files_of_buckets_into_a_bucketed_table() {
    let sandbox = Sandbox::with("000003_0", "5\n");
    let load = |file: &str| format!("LOAD DATA LOCAL INPATH '{file}' INTO TABLE t");
    sandbox.hive(&format!("CREATE TABLE t (n BIGINT) CLUSTERED BY (n) INTO 4 BUCKETS; {0}; {0}", load("000003_0")));
    assert_eq!(sandbox.list("warehouse/t"), ["000003_0", "000003_0_copy_1"]);

    for file in ["000004_0", "rows"] {
        sandbox.write(file, "5\n");
        sandbox.hive_run(&load(file)).fails_with(&["cannot put rows in their buckets"]);
    }
}
