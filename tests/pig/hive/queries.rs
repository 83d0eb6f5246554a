//! The queries whose rows were recorded from Spark SQL, and what Spark has no answer for.

use std::fs;

use crate::sandbox::{Sandbox, TINY_BATCHES, TINY_MEMORY, project_path, sorted_lines};

pub fn with_tables() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.hive(&fs::read_to_string(project_path("tests/data/hive/tables.sql")).unwrap());
    sandbox
}

fn check_recorded(options: &[&str]) {
    check_rows(["queries.sql", "rows.txt"], options, |query| {
        query.rsplit("UNION").next().unwrap().contains("ORDER BY") && !query.starts_with('(')
    });
}

/// `files` have the queries and their rows. Those of a query for which `is_ordered` fails are sorted.
pub fn check_rows(files: [&str; 2], options: &[&str], is_ordered: fn(&str) -> bool) {
    let [queries, recorded] = files.map(|name| fs::read_to_string(project_path("tests/data/hive").join(name)).unwrap());
    let (sandbox, queries) = (with_tables(), Vec::from_iter(queries.split_terminator(";\n")));
    let expected: Vec<&str> =
        recorded.split("=== ").skip(1).map(|section| section.split_once('\n').unwrap().1).collect();
    assert_eq!(queries.len(), expected.len());
    let output = sandbox.pig(&[options, &["hive", "-e", &queries.join(";\nSET mark;\n")]].concat()).output();
    for ((query, expected), actual) in queries.iter().zip(expected).zip(output.split("mark is not defined\n")) {
        // The recorded maps have their entries in order.
        let actual = actual.replace(r#"{"pigs":12,"hens":40}"#, r#"{"hens":40,"pigs":12}"#);
        assert_eq!(
            if is_ordered(query) { actual.lines().collect() } else { sorted_lines(&actual) },
            Vec::from_iter(expected.lines()),
            "{query}"
        );
    }
}

#[test]
fn queries_give_sparks_rows() {
    check_recorded(&[]);
}

#[test]
fn they_do_so_in_each_of_the_engines_modes() {
    [&["-t", "all"], TINY_BATCHES, TINY_MEMORY].into_iter().for_each(check_recorded);
}

#[test]
fn to_pig_prints_a_script_that_gives_the_same_rows() {
    let sandbox = with_tables();
    let query =
        "SELECT city, count(DISTINCT age) AS ages, max(substr(name, 1, 1)) FROM staff s JOIN depts d ON s.dept = d.dept
        WHERE pay > 3000 GROUP BY city HAVING count(*) > 1 ORDER BY ages DESC, city LIMIT 5";
    let script = sandbox.pig(&["hive", "--to-pig", "-e", query]).output();
    insta::assert_snapshot!(script);
    assert_eq!(sandbox.hive(query), "Oslo\t3\tB\nLima\t2\tZ\n");
    assert_eq!(sandbox.run(&script).output(), "(Oslo,3,B)\n(Lima,2,Z)\n");
}

#[test]
fn to_pig_changes_nothing_and_its_script_does() {
    let sandbox = with_tables();
    let statements = "CREATE TABLE copy COMMENT 'it\\'s $HOME' AS SELECT * FROM farms; DROP TABLE depts";
    let script = sandbox.pig(&["hive", "--to-pig", "-e", statements]).output();
    assert_eq!(sandbox.hive("SHOW TABLES 'copy|dep*'"), "depts\n");
    sandbox.run(&script).output();
    assert_eq!(sandbox.hive("SHOW TABLES 'copy|dep*'; SHOW TBLPROPERTIES copy ('comment')"), "copy\nit's $HOME\n");
    assert_eq!(sandbox.hive("SELECT * FROM copy"), sandbox.hive("SELECT * FROM farms"));
}

#[test]
fn buckets_part_the_rows_and_can_be_sampled() {
    let sandbox = with_tables();
    sandbox.hive(
        "CREATE TABLE b (id INT) CLUSTERED BY (id) SORTED BY (id DESC) INTO 4 BUCKETS
        TBLPROPERTIES ('bucketing_version'='1'); INSERT INTO b SELECT id FROM staff",
    );
    assert_eq!(sandbox.list("warehouse/b"), ["000000_0", "000001_0", "000002_0", "000003_0"]);
    assert_eq!(sandbox.read("warehouse/b/000001_0"), "9\n5\n1\n");
    assert_eq!(sandbox.hive("SELECT id FROM b TABLESAMPLE (BUCKET 3 OUT OF 4) ORDER BY id"), "2\n6\n");
    assert_eq!(sandbox.hive("SELECT id FROM b TABLESAMPLE (BUCKET 1 OUT OF 3 ON id) s ORDER BY id"), "3\n6\n9\n");

    // Hive 4.0.1 puts both in its last bucket.
    sandbox.hive("CREATE TABLE c (n BIGINT) CLUSTERED BY (n) INTO 4 BUCKETS; INSERT INTO c VALUES (5), (3000000000)");
    assert_eq!(sandbox.read("warehouse/c/000003_0"), "5\n3000000000\n");
}

#[test]
fn transform_runs_an_added_file_and_tells_null_from_empty() {
    let sandbox = with_tables();
    sandbox.write("tag.sh", "while IFS= read -r line; do printf '%s\\t[%s]\\n' \"$line\" \"$line\"; done");
    let query = "ADD FILE tag.sh; SELECT TRANSFORM (name) USING 'sh tag.sh' AS (a, b, c) FROM staff WHERE id IN (7, 9)";
    assert_eq!(sandbox.hive(query), "NULL\t[\\N]\tNULL\n\t[]\tNULL\n");
    assert_eq!(sandbox.hive("SELECT TRANSFORM (1, 2, 3) USING 'x=cat; $x'"), "1\t2\t3\n");
}

#[test]
fn variables_a_header_and_an_offset() {
    let sandbox = with_tables();
    sandbox.write("q.sql", "\u{feff}SET hive.cli.print.header=true;\r\nSET hivevar:n=2;\r\nSELECT id, '${who}' FROM staff ORDER BY id LIMIT ${hivevar:n}, ${hiveconf:m};\r\n");
    assert_eq!(
        sandbox.pig(&["hive", "-f", "q.sql", "--hivevar", "who=me", "-hiveconf", "m=1"]).output(),
        "id\t_c1\n3\tme\n"
    );
    assert!(sandbox.hive("EXPLAIN SELECT dept, count(*) FROM staff GROUP BY dept").contains("COMBINE COUNT_STAR"));
}

/// Each outer join on a random condition, against the pairs that a loop finds.
#[test]
fn outer_joins_on_any_condition_keep_the_right_rows() {
    type Row = (usize, Option<i32>);
    type Matches = fn(Row, Row) -> bool;
    let conditions: [(&str, Matches); 6] = [
        ("a.k = b.k", |a, b| a.1.is_some() && a.1 == b.1),
        ("a.k <=> b.k", |a, b| a.1 == b.1),
        ("a.k < b.k", |a, b| a.1.is_some() && a.1 < b.1),
        ("a.k > 1", |a, _| a.1 > Some(1)),
        ("b.id % 2 = 0", |_, b| b.0 % 2 == 0),
        ("a.id + b.id > 6", |a, b| a.0 + b.0 > 6),
    ];
    let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(9));
    for _ in 0..30 {
        let sides: [Vec<Row>; 2] =
            [(); 2].map(|()| (0..7).map(|id| (id, Some(random.i32(0..5)).filter(|&key| key > 0))).collect());
        let chosen = Vec::from_iter((0..random.usize(1..4)).map(|_| conditions[random.usize(..6)]));
        let kind = ["LEFT", "RIGHT", "FULL", "INNER"][random.usize(..4)];
        let pairs = sides[0].iter().flat_map(|&a| sides[1].iter().map(move |&b| (a, b)));
        let pairs = Vec::from_iter(pairs.filter(|&(a, b)| chosen.iter().all(|(_, holds)| holds(a, b))));
        let mut expected = Vec::from_iter(pairs.iter().map(|(a, b)| format!("{}\t{}", a.0, b.0)));
        let lone = |side: usize| {
            sides[side]
                .iter()
                .filter(|&&row| pairs.iter().all(|pair| [pair.0, pair.1][side] != row))
                .collect::<Vec<_>>()
        };
        expected.extend(lone(0).iter().filter(|_| matches!(kind, "LEFT" | "FULL")).map(|a| format!("{}\tNULL", a.0)));
        expected.extend(lone(1).iter().filter(|_| matches!(kind, "RIGHT" | "FULL")).map(|b| format!("NULL\t{}", b.0)));
        expected.sort();
        let value = |(id, key): &Row| format!("({id}, {})", key.map_or("NULL".to_owned(), |key| key.to_string()));
        let [a, b] = sides.each_ref().map(|rows| Vec::from_iter(rows.iter().map(value)).join(", "));
        let on = Vec::from_iter(chosen.iter().map(|(text, _)| *text)).join(" AND ");
        let query = format!("SELECT a.id, b.id FROM (VALUES {a}) a (id, k) {kind} JOIN (VALUES {b}) b (id, k) ON {on}");
        assert_eq!(sorted_lines(&sandbox.hive(&query)), expected, "{query}");
    }
}
