//! INSERT, LOAD DATA and CREATE TABLE AS SELECT, and what is left when they fail.

use super::with_flights;
use crate::sandbox::{Sandbox, files_under};

const ALL: &str = "SELECT * FROM flights ORDER BY year, code";
const AS_AT_FIRST: &str = "a\t5\t1987\nb\t7\t1987\nc\t9\t1988\nd\tNULL\t1989\n";

#[test]
fn an_overwrite_replaces_only_its_partitions_and_may_read_them() {
    let sandbox = with_flights();
    let output = sandbox.hive(&format!(
        "INSERT OVERWRITE TABLE flights PARTITION (year) SELECT upper(code), delay * 2, year FROM flights WHERE code = 'a';
         INSERT OVERWRITE TABLE flights PARTITION (year=1988) SELECT code, delay FROM flights WHERE false;
         INSERT OVERWRITE TABLE flights PARTITION (year=1989) IF NOT EXISTS VALUES ('no', 0);
         INSERT INTO flights PARTITION (year=1989) (code) VALUES ('e'); {ALL}; SHOW PARTITIONS flights"
    ));
    assert_eq!(output, "A\t10\t1987\nd\tNULL\t1989\ne\tNULL\t1989\nyear=1987\nyear=1988\nyear=1989\n");
    assert_eq!(sandbox.hive("TRUNCATE TABLE flights PARTITION (year=1989); SELECT code FROM flights"), "A\n");
}

#[test]
fn a_write_that_fails_leaves_every_table_as_it_was() {
    let sandbox = with_flights();
    let files = files_under(&sandbox.path("warehouse"));
    let failing = "regexp_extract(code, if(code = 'd', '(', '(.)'))";
    for statement in [
        format!("INSERT OVERWRITE TABLE flights SELECT {failing}, delay, year + 1 FROM flights"),
        format!("CREATE TABLE new AS SELECT {failing} AS x FROM flights"),
        format!(
            "FROM flights INSERT OVERWRITE TABLE flights SELECT 'x', 1, year INSERT INTO flights SELECT {failing}, 1, 2000"
        ),
    ] {
        sandbox.hive_run(&statement).fails_with(&["regular expression"]);
        assert_eq!(files_under(&sandbox.path("warehouse")), files);
    }
    // The last partition cannot be made, after the first has been moved.
    sandbox.write("warehouse/flights/year=2000/in the way/file", "");
    sandbox.write("warehouse/flights/year=2001", "");
    sandbox.hive_run("INSERT OVERWRITE TABLE flights VALUES ('x', 1, 1987), ('y', 1, 2001)").fails_with(&["year=2001"]);
    assert_eq!(sandbox.hive(&format!("{ALL}; SHOW TABLES")), format!("{AS_AT_FIRST}flights\n"));
}

#[test]
fn a_commit_that_was_cut_short_is_finished_by_the_next_reader() {
    let sandbox = with_flights();
    let (staging, old) = ("warehouse/flights/.pig-commit-0", sandbox.list("warehouse/flights/year=1987").remove(0));
    sandbox.write(format!("{staging}/new/year=1987/part"), "x\u{1}1\n");
    sandbox.write("warehouse/flights/year=1990/moved", "y\u{1}2\n");
    assert_eq!(sandbox.hive(ALL), AS_AT_FIRST);
    let journal = |name: &str| {
        format!(
            r#"[{{"values":["1990"],"old":[],"new":[["year=1990/part","moved"]]}},{{"values":["1987"],"old":["{name}"],"new":[["year=1987/part","new"]]}}]"#
        )
    };
    sandbox.write(format!("{staging}/journal.json"), journal("../../catalog.sqlite"));
    sandbox.hive_run(ALL).fails_with(&["damaged"]);
    sandbox.write(format!("{staging}/journal.json"), journal(&old));
    assert_eq!(sandbox.hive(ALL), "x\t1\t1987\nc\t9\t1988\nd\tNULL\t1989\ny\t2\t1990\n");
    assert!(!sandbox.path(staging).exists());
}

#[test]
fn one_from_feeds_several_inserts() {
    let sandbox = with_flights();
    let output = sandbox.hive(
        "CREATE TABLE late (code STRING) STORED AS ORC; CREATE TABLE totals (year INT, delay DECIMAL(5,1)) STORED AS AVRO;
         FROM flights f INSERT INTO TABLE late SELECT f.code WHERE delay > 6
         INSERT OVERWRITE TABLE totals SELECT year, avg(delay) GROUP BY year; SELECT * FROM late; SELECT * FROM totals",
    );
    assert_eq!(output, "b\nc\n1987\t6.0\n1988\t9.0\n1989\tNULL\n");
}

#[test]
fn a_table_is_created_from_a_query_in_each_format() {
    let sandbox = with_flights();
    for format in ["TEXTFILE", "SEQUENCEFILE", "RCFILE", "ORC", "AVRO", "PARQUET"] {
        let create = format!(
            "CREATE TABLE IF NOT EXISTS in_{format} PARTITIONED BY (year INT) STORED AS {format} AS SELECT * FROM flights"
        );
        assert_eq!(sandbox.hive(&format!("{create}; {create}; SELECT * FROM in_{format}")), AS_AT_FIRST);
    }
}

#[test]
fn load_data_copies_or_moves_files_that_fit_the_format() {
    let sandbox = Sandbox::with("in/rows.txt", "1\n");
    let output = sandbox.hive(
        "CREATE TABLE t (x INT) PARTITIONED BY (p STRING); CREATE TABLE o (x INT) STORED AS ORC;
         LOAD DATA LOCAL INPATH 'in/rows.txt' INTO TABLE t PARTITION (p='a b/c');
         LOAD DATA LOCAL INPATH 'in' INTO TABLE t PARTITION (p='a b/c'); SELECT * FROM t",
    );
    assert_eq!(output, "1\ta b/c\n1\ta b/c\n");
    assert_eq!(sandbox.list("warehouse/t/p=a b%2Fc"), ["rows.txt", "rows_copy_1.txt"]);
    sandbox.hive_run("LOAD DATA INPATH 'in' INTO TABLE o").fails_with(&["rows.txt does not fit the table's format"]);
    sandbox.hive_run("LOAD DATA INPATH 'in' INTO TABLE t").fails_with(&["PARTITION (p=…)"]);
    assert_eq!(
        sandbox.hive("LOAD DATA INPATH 'in/*.txt' OVERWRITE INTO TABLE t PARTITION (p='a b/c'); SELECT x FROM t"),
        "1\n"
    );
    assert!(sandbox.list("in").is_empty());
}

#[test]
fn any_text_can_be_a_partitions_value() {
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(4));
    let letters: Vec<char> = "ab ./%=,:'\"\\$*?{}[]é😀#".chars().collect();
    let mut values = Vec::from_iter(
        (0..25).map(|_| String::from_iter((0..random.usize(1..6)).map(|_| letters[random.usize(..letters.len())]))),
    );
    values.extend(["..", "../../x", "$name"].map(str::to_owned));
    let quoted =
        |value: &String| format!("'{}'", value.replace('\\', "\\\\").replace('\'', "\\'").replace('$', "\\u0024"));
    let insert = |(value, at): (&String, usize)| {
        format!("INSERT INTO t PARTITION (p={0}) VALUES ({at}); INSERT INTO t VALUES ({at}, {0});", quoted(value))
    };
    let inserts: String = values.iter().zip(0..).map(insert).collect();
    let output = sandbox
        .hive(&format!("CREATE TABLE t (n INT) PARTITIONED BY (p STRING); {inserts} SELECT p FROM t ORDER BY n"));
    assert_eq!(Vec::from_iter(output.lines()), Vec::from_iter(values.iter().flat_map(|value| [value; 2])));
    assert_eq!(sandbox.list("warehouse"), ["catalog.sqlite", "t"]);
}
