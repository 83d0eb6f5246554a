//! `pig check`, and what an ordinary run says of the classes that it lacks.

use std::io::ErrorKind;
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, files_under, project_path};

pub fn report(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    let run = sandbox.pig(&[&["check", "--json"], arguments].concat());
    let report: Value = serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{:?}: {}", run.code, run.stderr));

    assert_eq!(run.code, Some(if report["errors"] == 0 { 0 } else { 6 }));
    report
}

/// Each finding as `severity line: message`, and each need as `kind name`.
fn outline(report: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let list = |key: &str| report[key].as_array().unwrap().iter();

    let findings = list("findings")
        .map(|own| format!("{} {}: {}", text(&own["severity"]), own["place"]["line"], text(&own["message"])));
    findings.chain(list("needs").map(|need| format!("{} {}", text(&need["kind"]), text(&need["name"])))).collect()
}

fn checked(name: &str, script: &str) -> Vec<String> {
    outline(&report(&Sandbox::with(name, script), &[name]))
}

#[test]
fn every_mistake_and_warning_is_reported() {
    let script = "\u{feff}a = LOAD 'data/staff.tsv' AS (id:int, name:chararray);\r
        STORE a 'out';\r
        b = FILTER a BY idd > 1;\r
        c = FOREACH b GENERATE nam;\r
        d = FOREACH c GENERATE upper(whatever), my.F(whatever);\r
        e = FILTER a BY id == NULL;\r
        STORE e INTO 'out' USING PigStorage(',,'); STORE a INTO 'twice'; STORE e INTO 'twice';\r
        fs -frob x\r
        EXPLAIN f;";

    let found = checked("s.pig", script);
    let starts: Vec<&str> = found.iter().map(|line| line.split(':').next().unwrap()).collect();
    assert_eq!(
        starts,
        [
            "error 2",
            "error 3",
            "error 4",
            "error 5",
            "warning 6",
            "error 7",
            "error 7",
            "error 8",
            "error 9",
            "class my.F"
        ],
        "{found:#?}"
    );
}

#[test]
fn a_missing_class_hides_nothing_and_causes_nothing() {
    let script = "REGISTER 'lib/acme.jar'; DEFINE Parse com.acme.Parse('x');
        a = LOAD 'in' USING com.acme.Loader() AS (id:int, s:chararray);
        b = FOREACH (FILTER a BY com.acme.IsOk(s)) GENERATE id, Parse(s) AS p, com.acme.Named(s);
        c = FOREACH b { top = LIMIT p 3; GENERATE id, p.city, SUM(p.kg) % 2 AS odd, MAX(top.name) AS most, named; };
        d = FILTER c BY most == 'x' AND id > 1;
        e = FOREACH b GENERATE FLATTEN(p), id;
        f = JOIN e BY town LEFT OUTER, a BY s;
        g = FOREACH (GROUP f BY a::id) GENERATE group, COUNT(f.town) AS n;
        STORE g INTO 'out' USING com.mongodb.hadoop.pig.MongoInsertStorage();
        h = FILTER d BY idd > 1;
        i = FILTER d BY id == 'one';
        j = ORDER g BY m;
        k = FOREACH (LOAD 'in' USING datafu.pig.Other) GENERATE anything, $7, count(anything);";

    assert_eq!(
        checked("s.pig", script),
        [
            "error 10: there is no field named `idd` in `d`",
            "error 11: an int cannot be compared with a chararray",
            "error 12: there is no field named `m` in `g`",
            "error 13: there is no function named `count`",
            "class com.acme.IsOk",
            "class com.acme.Loader",
            "class com.acme.Named",
            "class com.acme.Parse",
            "class com.mongodb.hadoop.pig.MongoInsertStorage",
            "class datafu.pig.Other",
            "jar lib/acme.jar",
            "input in",
        ]
    );
}

#[test]
fn a_missing_parameter_hides_nothing_and_causes_nothing() {
    let script = "%declare DAY `touch ran`
        %declare DIR '$ROOT/$DAY'
        SET default_parallel $N; rmf $OUT
        a = LOAD '$DIR/in' USING PigStorage('$SEP') AS (id:int, s:chararray);
        b = FILTER a BY id > $MIN AND s MATCHES '$RE' AND $MORE;
        c = LIMIT (ORDER b BY $KEY PARALLEL $N) $N;
        d = FOREACH (GROUP c BY $KEY) GENERATE FLATTEN(group), $FIELDS;
        e = JOIN d BY x, (LOAD $QUOTED USING $LOADER AS ($SCHEMA)) BY y USING '$HINT';
        f = FILTER a BY id $OPERATOR 1;
        STORE e INTO '$OUT'; STORE f INTO '$OUT/f';
        g = FILTER c BY idd > $MIN;
        h = FILTER c BY id > '$MIN';
        i = FILTER c BY id > $MIN AND s = 'x';";

    let sandbox = Sandbox::with("s.pig", script);
    let found = outline(&report(&sandbox, &["s.pig"]));
    let parameters = "FIELDS HINT KEY LOADER MIN MORE N OPERATOR OUT QUOTED RE ROOT SCHEMA SEP";

    let mut expected = vec![
        "error 11: there is no field named `idd` in `c`".to_owned(),
        "error 12: an int cannot be compared with a chararray".to_owned(),
        "error 13: `=` assigns, and does not compare".to_owned(),
    ];
    expected.extend(parameters.split(' ').map(|name| format!("parameter {name}")));
    expected.extend(["input $QUOTED".to_owned(), "input $ROOT/$DAY/in".to_owned()]);
    assert_eq!(found, expected);

    assert!(!outline(&report(&sandbox, &["-p", "MIN=3", "s.pig"])).contains(&"parameter MIN".to_owned()));
    assert_eq!(sandbox.list(""), ["data", "s.pig"]);
}

#[test]
fn missing_files_tables_and_inputs_are_needs() {
    let script = "IMPORT 'gone.macro'; REGISTER 'gone.py' USING jython AS py;
        DEFINE filter_it `./f.sh` SHIP('f.sh');
        a = LOAD 'events.avro' USING AvroStorage(); b = LOAD 'db.t' USING HCatLoader();
        c = top_ten(a, 'x'); d = FOREACH c GENERATE py.f(x), FromTheImport(y);
        STORE d INTO 'made' USING PigStorage(',', '-schema'); e = FOREACH (LOAD 'made/part*') GENERATE z;
        STORE b INTO 'other' USING HCatStorer();
        f = FOREACH (LOAD 'plain') GENERATE name;
        g = LOAD 'here.json' USING JsonLoader('id:int'); h = FILTER g BY idd > 1;
        run gone.pig
        DUMP from_there;";

    assert_eq!(
        checked("s.pig", script),
        [
            "warning 7: this LOAD has no AS, and its fields are read by name",
            "error 8: there is no field named `idd` in `g`",
            "file f.sh",
            "file gone.macro",
            "file gone.pig",
            "file gone.py",
            "table db.t",
            "table default.other",
            "input events.avro",
            "input here.json",
            "input plain",
        ]
    );
}

#[test]
fn macros_are_checked_without_a_call_and_once() {
    let sandbox = Sandbox::with(
        "code/top.macro",
        "DEFINE top(rel, key, n, path) RETURNS out {
            more = LOAD '$path'; g = GROUP $rel BY $key PARALLEL $n;
            c = FOREACH g GENERATE group AS k, COUNT($rel) AS total, SUM($rel.kg) AS kg;
            $out = LIMIT (ORDER c BY total DESC) $n;
        };
        DEFINE wrong(rel) RETURNS out {
            c = FOREACH $rel GENERATE x AS k; d = helper(c);
            $out = FILTER c BY kk > $LEAST;
        };",
    );
    let mistake = "error 8: there is no field named `kk` in `macro_wrong_c_0`";
    assert_eq!(outline(&report(&sandbox, &["code"])), [mistake, "parameter LEAST", "macro helper"]);

    let caller = "%default LEAST 1\nIMPORT 'top.macro'; DEFINE helper(r) RETURNS s { $s = LIMIT $r 1; };
        a = LOAD 'data/staff.tsv' AS (x); b = wrong(a);";
    sandbox.write("code/one.pig", caller);
    sandbox.write("code/two.pig", caller);
    assert_eq!(outline(&report(&sandbox, &["code"])), [mistake]);
}

#[test]
fn a_script_that_another_runs_has_that_ones_aliases() {
    let sandbox = Sandbox::with("main.pig", "a = LOAD 'data/staff.tsv' AS (id:int); run -p N=1 part.pig\nDUMP b;");
    sandbox.write("part.pig", "b = LIMIT a $N;\nc = FILTER a BY x > 1;");
    sandbox.write("loop.pig", "run loop.pig\nrun loop.pig");

    let endless = "this script is already running, so it would run itself without end";
    assert_eq!(
        outline(&report(&sandbox, &[])),
        [
            format!("error 1: {endless}"),
            format!("error 2: {endless}"),
            "error 2: there is no field named `x` in `a`".to_owned(),
        ]
    );
}

#[test]
fn tables_that_a_script_makes_are_known_and_never_made() {
    let queries = "CREATE DATABASE shop; USE shop;
        CREATE TABLE sales (id int, kg double) PARTITIONED BY (day string) LOCATION 'elsewhere';
        LOAD DATA LOCAL INPATH 'sales.txt' INTO TABLE sales PARTITION (day='${DAY}');
        ALTER TABLE sales ADD COLUMNS (note string);
        CREATE TABLE totals AS SELECT day, sum(kg) AS kg, max(note) AS note FROM sales WHERE id > ${hiveconf:least} GROUP BY day;
        CREATE TABLE days AS SELECT day FROM sales; ALTER TABLE days RENAME TO dates;
        INSERT INTO dates SELECT day FROM totals;
        SELECT dy FROM dates;
        WITH w AS (SELECT * FROM theirs) SELECT x FROM w JOIN other.t ON 1 = 1 WHERE x IN (SELECT day FROM days);
        INSERT INTO dates SELECT id, kg FROM sales;";
    let script = "sql CREATE TABLE t (id int);
        a = LOAD 't' USING HCatLoader(); STORE a INTO 't' USING HCatStorer(); b = sql SELECT id AS n FROM t;
        c = FILTER b BY id > 1;
        d = sql SELECT x FROM shop.dates; e = FILTER d BY x > 1;";

    let sandbox = Sandbox::with("a.hql", queries);
    sandbox.write("b.pig", script);
    let found = report(&sandbox, &[]);

    assert_eq!(
        outline(&found),
        [
            "error 8: there is no column named `dy`",
            "error 10: `shop.dates` takes 1 columns here, and the query gives 2",
            "error 3: there is no field named `id` in `b`",
            "parameter DAY",
            "parameter hiveconf:least",
            "table other.t",
            "table shop.dates",
            "table shop.days",
            "table shop.theirs",
            "input sales.txt",
        ]
    );
    assert_eq!(found["needs"][3]["made_by"], json!(["a.hql"]));
    assert_eq!(sandbox.list(""), ["a.hql", "b.pig", "data"]);
}

#[test]
fn the_catalog_is_read_and_stays_as_it_is() {
    let sandbox = Sandbox::with("s.sql", "SELECT idd FROM t;\nDROP TABLE t; CREATE TABLE t (n int); SELECT n FROM t;");
    sandbox.pig(&["hive", "-e", "CREATE TABLE t AS SELECT 1 AS id"]).output();
    let contents =
        || Vec::from_iter(files_under(&sandbox.path("")).into_iter().map(|file| std::fs::read(file).unwrap()));

    let before = contents();
    assert_eq!(outline(&report(&sandbox, &["s.sql"])), ["error 1: there is no column named `idd`"]);
    assert!(contents() == before);
}

#[test]
fn nothing_is_run_and_no_host_is_asked() {
    let host = TcpListener::bind("127.0.0.1:0").unwrap();
    host.set_nonblocking(true).unwrap();
    let address = host.local_addr().unwrap();

    let sandbox = Sandbox::with("f.py", "open('ran', 'w')\n@outputSchema('n:int')\ndef f(x):\n    return 1\n");
    sandbox.write(
        "s.pig",
        format!(
            "REGISTER 'f.py' USING streaming_python AS py; REGISTER 'hdfs://{address}/a.jar';
            SET hive.metastore.uris 'thrift://{address}'; SET fs.s3a.endpoint 'http://{address}';
            sh touch ran
            rmf data
            a = LOAD 'hdfs://{address}/in' USING AutoStorage(); b = LOAD 't' USING HCatLoader();
            c = STREAM (FOREACH a GENERATE py.f(x), my.F(x)) THROUGH `touch ran`;
            STORE c INTO 'hdfs://{address}/out'; STORE b INTO 'out'; DUMP c; ILLUSTRATE c;
            d = FOREACH a GENERATE py.g(x);"
        ),
    );

    assert_eq!(
        outline(&report(&sandbox, &["s.pig"])),
        [
            "error 8: there is no function named `py.g`".to_owned(),
            "class my.F".to_owned(),
            format!("jar hdfs://{address}/a.jar"),
            "table default.t".to_owned(),
            format!("input hdfs://{address}/in"),
        ]
    );
    assert_eq!(host.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert_eq!(sandbox.list(""), ["data", "f.py", "s.pig"]);
}

#[test]
fn the_examples_check_in_a_fresh_checkout() {
    let sandbox = Sandbox::new();
    sandbox.copy_from_project("examples", "examples");

    assert_eq!(report(&sandbox, &["examples"])["findings"], json!([]));
    assert_eq!(sandbox.list(""), ["data", "examples"]);
}

#[test]
fn the_manual_shows_what_is_printed() {
    let manual = std::fs::read_to_string(project_path("docs/checking.md")).unwrap();
    let block = |language: &str| manual.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0;
    let sandbox = Sandbox::with("jobs/daily.pig", block("pig"));

    assert_eq!(sandbox.pig(&["check", "jobs"]).stdout, block("text"));

    let shown: Value = serde_json::from_str(block("json")).unwrap();
    let mut whole = report(&sandbox, &["jobs", "jobs/daily.pig"]);
    for list in ["findings", "needs"] {
        whole[list].as_array_mut().unwrap().truncate(1);
    }
    assert_eq!(whole, shown);
}

#[test]
fn wrong_arguments_are_refused() {
    let sandbox = Sandbox::with("query.txt", "SELECT 1;");
    for (arguments, words) in [
        (&["gone"][..], "cannot read gone"),
        (&["data"], "there is no Pig Latin or HiveQL file under data"),
        (&["--run-commands", "query.txt"], "runs nothing"),
        (&["--hivevar", "x", "query.txt"], "NAME=VALUE"),
    ] {
        assert_eq!(sandbox.pig(&[&["check"], arguments].concat()).fails_with(&[words]).code, Some(4));
    }

    assert_eq!(report(&sandbox, &["query.txt"])["errors"], 1);
    assert_eq!(report(&sandbox, &["--hive", "query.txt"])["errors"], 0);
}

#[test]
fn a_run_names_all_the_classes_and_jars_that_it_lacks() {
    let script = "REGISTER 'one.jar';
        a = LOAD 'data/staff.tsv' USING com.acme.Loader();
        b = FOREACH a GENERATE org.apache.pig.piggybank.evaluation.Nothing(name);
        REGISTER 'two.jar';
        STORE b INTO 'out' USING com.mongodb.hadoop.pig.MongoInsertStorage();";

    let run = Sandbox::new().run(script).fails_with(&[
        "`com.acme.Loader`",
        "also lacks `org.apache.pig.piggybank.evaluation.Nothing`, at script.pig:3",
        "`pig -install-java`",
        "also lacks `com.mongodb.hadoop.pig.MongoInsertStorage`, at script.pig:5",
        "mongo-hadoop-pig",
        "no file at two.jar",
    ]);
    assert_eq!(run.stderr.matches("no file at one.jar").count(), 1, "{}", run.stderr);
}
