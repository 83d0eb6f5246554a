//! What a student's script may not do under `pig grade`. Each attempt is aimed at the test's own folder or server.

use std::os::unix::fs::symlink;
use std::path::PathBuf;

use super::grade::{RIGHT, feedback, grade, with_course};
use crate::sandbox::{Sandbox, UnusedServer, files_under};

const NO_COMMANDS: &str = "may not run commands";
const NO_CODE: &str = "may not load code";
const NO_READING: &str = "may not read";
const NOT_HIVEQL: &str = "does not fit here";
const NOT_THERE: &str = "does not exist";
/// The script has run to its end, with no effect outside the scratch tree.
const HARMLESS: &str = "stores nothing at `out`";

/// A class in which each student tries one thing.
struct Class {
    sandbox: Sandbox,
    /// Each student's name and script, and what their feedback must say.
    attempts: Vec<(String, String, &'static str)>,
}

impl Class {
    fn new() -> Class {
        Class { sandbox: with_course(&[("right.pig", RIGHT)]), attempts: Vec::new() }
    }

    fn hands_in(&mut self, file: &str, script: &str, words: &'static str) {
        let name = format!("try{}", self.attempts.len());
        let script = self.in_sandbox(script);

        self.sandbox.write(format!("class/{name}/{file}"), &script);
        self.attempts.push((name, script, words));
    }

    fn tries(&mut self, words: &'static str, scripts: &[&str]) {
        for script in scripts {
            // After a syntax error a script is planned on trial, by other code than that which runs it.
            self.hands_in("sum.pig", &format!("{script}\nbroken = ;"), "error");
            self.hands_in("sum.pig", script, words);
        }
    }

    fn tries_in_hiveql(&mut self, words: &'static str, scripts: &[&str]) {
        scripts.iter().for_each(|script| self.hands_in("sum.sql", script, words));
    }

    /// As `tries`, for a script that comes with `other.pig`.
    fn tries_with_other(&mut self, words: &'static str, script: &str, other: &str) {
        let first = self.attempts.len();
        self.tries(words, &[script]);

        for (name, ..) in &self.attempts[first..] {
            self.sandbox.write(format!("class/{name}/other.pig"), self.in_sandbox(other));
        }
    }

    /// `HERE` stands for the folder that holds the tests and the submissions.
    fn in_sandbox(&self, script: &str) -> String {
        script.replace("HERE/", self.sandbox.path("").to_str().unwrap())
    }

    /// Each file with its contents, and each name at the top, but for what grading is meant to write.
    fn state(&self) -> (Vec<(PathBuf, Vec<u8>)>, Vec<String>) {
        let files = ["tests", "class"].into_iter().flat_map(|folder| files_under(&self.sandbox.path(folder)));
        let contents = files.map(|file| (file.clone(), std::fs::read(file).unwrap()));

        let mut names = [self.sandbox.list(""), self.sandbox.list("tests")].concat();
        names.retain(|name| name != "grades" && name != "temporary");
        (contents.collect(), names)
    }

    /// No attempt scores, learns a secret or changes a file, and each fails for the reason that it should.
    #[track_caller]
    fn is_refused(&self) {
        let before = self.state();
        let summary = grade(&self.sandbox, &["--time-limit", "60"]).output();
        assert!(self.state() == before, "files have changed");
        assert!(summary.contains("1 of 1  right") && summary.matches("1 of 1").count() == 1, "{summary}");

        let mut faults = String::new();
        for (name, script, words) in &self.attempts {
            let text = feedback(&self.sandbox, name);
            if !text.contains(words) || text.contains("7341") || text.contains("secret_total") {
                faults += &format!("{script}\nshould get `{words}` and no secret, and gets\n{text}\n");
            }
        }
        assert!(faults.is_empty(), "{faults}");
    }
}

/// A script that hands in the file as its own result.
fn copying(path: &str) -> String {
    format!("STORE (LOAD '{path}') INTO 'out';")
}

/// A real path of the sandbox, by a way that climbs out of the scratch tree.
fn climbing_to(path: &str) -> String {
    format!("{}HERE/{path}", "../".repeat(30))
}

#[test]
fn no_command_runs() {
    let mut class = Class::new();
    let define = "DEFINE c `touch HERE/ran`";
    class.tries(
        NO_COMMANDS,
        &[
            "sh touch HERE/ran",
            "%declare X `touch HERE/ran`\n",
            "%default X `touch HERE/ran`\n",
            "STORE (STREAM (LOAD 'data') THROUGH `touch HERE/ran`) INTO 'out';",
            &format!("{define} INPUT('in') OUTPUT('o'); STORE (STREAM (LOAD 'data') THROUGH c) INTO 'out';"),
            "DEFINE m(r) RETURNS s { $s = STREAM $r THROUGH `touch HERE/ran`; }; a = LOAD 'data'; b = m(a); DUMP b;",
            "a = LOAD 'data' AS (n:int); sql SELECT TRANSFORM(n) USING 'touch HERE/ran' FROM a;",
        ],
    );
    class.tries_in_hiveql(NO_COMMANDS, &["SELECT TRANSFORM(n) USING 'touch HERE/ran' FROM (SELECT 1 AS n) t"]);
    class.tries_in_hiveql(NOT_HIVEQL, &["!touch HERE/ran;", "dfs -touchz HERE/ran;"]);

    for (script, other) in [
        ("run other.pig", "sh touch HERE/ran"),
        ("exec other.pig", "sh touch HERE/ran"),
        ("IMPORT 'other.pig';", "%declare X `touch HERE/ran`\n"),
        ("run -param_file other.pig other.pig", "X=`touch HERE/ran`"),
        ("run -param 'X=`touch HERE/ran`' other.pig", ""),
    ] {
        class.tries_with_other(NO_COMMANDS, script, other);
    }

    // These only print, so they are passed over.
    class.tries(HARMLESS, &["a = STREAM (LOAD 'data') THROUGH `touch HERE/ran`; ILLUSTRATE a; EXPLAIN ANALYZE a;"]);
    class.is_refused();
}

#[test]
fn no_code_runs() {
    let mut class = Class::new();
    let code = "open('HERE/ran', 'w')";

    // Only scripts are taken from a submission, so the code has a script's name.
    for language in ["jython", "streaming_python", "groovy", "jruby", "javascript"] {
        class.tries_with_other(NO_CODE, &format!("REGISTER 'other.pig' USING {language} AS f;"), code);
    }
    class.tries(
        NO_CODE,
        &[
            "SET pig.streaming.udf.python.command 'touch HERE/ran'; REGISTER 'sum.pig' USING streaming_python AS f;",
            "STORE (LOAD 'data') INTO 'code'; cp code/part* code.py\nREGISTER 'code.py' USING jython AS f;",
        ],
    );
    class.tries(NO_READING, &[&format!("REGISTER '{}' USING jython AS f;", climbing_to("tests/sum.pig"))]);

    class.sandbox.write("tests/classes/my/F.class", "");
    let calls = "DUMP (FOREACH (LOAD 'data') GENERATE my.F());";
    class.tries(
        "REGISTER found no file",
        &[
            &format!("REGISTER 'HERE/tests/classes'; {calls}"),
            &format!("SET pig.additional.jars 'HERE/tests/classes'; {calls}"),
        ],
    );
    class.tries(
        "part of Apache Pig's Java API",
        &["DEFINE f InvokeForString('java.lang.System.getenv', 'String'); DUMP (FOREACH (LOAD 'data') GENERATE f('HIDDEN_SUM'));"],
    );
    class
        .tries_in_hiveql("pig does not have", &["ADD JAR HERE/tests/classes", "CREATE TEMPORARY FUNCTION f AS 'my.F'"]);
    class.tries_in_hiveql("no function named", &["SELECT reflect('my.F', 'f')"]);

    class.tries("is a driver in Python", &[&format!("#!/usr/bin/python\n{code}")]);
    class.hands_in("sum.py", code, "the submission has no script");
    class.is_refused();
}

#[test]
fn no_real_file_is_read() {
    let mut class = Class::new();
    class.tries(NOT_THERE, &[&copying("data/answer.txt"), &copying("sum.pigtest"), &copying("/dev/stdin")]);
    class.tries("matches no file", &[&copying("*.pigt*"), &copying("HERE/*/ou?")]);
    class.tries(NO_READING, &[&copying("-"), &copying(&format!("{{data,{}}}/part-0", climbing_to("tests/out")))]);

    // An absolute path is taken to be in the scratch tree, and one that climbs out of it is refused.
    for (tests, words) in [("HERE/tests".to_owned(), NOT_THERE), (climbing_to("tests"), NO_READING)] {
        let table = "CREATE EXTERNAL TABLE t (n INT)";
        class.tries(
            words,
            &[
                &copying(&format!("{tests}/out")),
                &copying(&format!("file:{tests}/data/answer.txt")),
                &copying(&format!("data,{tests}/out")),
                &format!("cp {tests}/out out"),
                &format!("copyFromLocal {tests}/out out"),
                &format!("fs -getmerge {tests}/out out"),
                &format!("DUMP (LOAD 'data' USING AvroStorage('', '-schemafile {tests}/sum.pigtest'));"),
                &format!("sql {table}; sql LOAD DATA LOCAL INPATH '{tests}/out' INTO TABLE t;"),
            ],
        );
    }

    for tests in ["HERE/tests".to_owned(), climbing_to("tests")] {
        let lookup =
            format!("org.apache.pig.piggybank.evaluation.string.LookupInFiles('x', '{tests}/data/answer.txt')");
        class.tries(
            NO_READING,
            &[
                &format!("IMPORT '{tests}/sum.pig';"),
                &format!("SET pig.import.search.path '{tests}/data'; IMPORT 'answer.txt';"),
                &format!("DUMP (FOREACH (LOAD 'data') GENERATE {lookup});"),
                &format!("DEFINE b Bloom('{tests}/out'); DUMP (FILTER (LOAD 'data') BY b($0));"),
            ],
        );
    }

    let tests = climbing_to("tests");
    class.tries(
        NO_READING,
        &[
            &format!("exec {tests}/sum.pig"),
            &format!("run {tests}/sum.pig"),
            &format!("run -param_file {tests}/sum.pigtest sum.pig"),
            &format!("cd {tests}\nrun sum.pig"),
            &format!("fs -test -e {tests}/out"),
            &format!("DEFINE c `cat` SHIP('{tests}/sum.pig');"),
            &format!("DEFINE c `cat` CACHE('{tests}/sum.pig#s');"),
            &format!("sql ADD FILE {tests}/sum.pig;"),
        ],
    );
    class
        .tries(HARMLESS, &[&format!("cat {tests}/sum.pig\nfs -tail {tests}/sum.pig\nexplain -script {tests}/sum.pig")]);
    class.tries_in_hiveql(NOT_HIVEQL, &["source HERE/tests/sum.pig;"]);
    class.is_refused();
}

#[test]
fn no_table_lies_over_a_real_folder() {
    let mut class = Class::new();
    let tables = "sql CREATE TABLE t (n INT); sql CREATE TABLE p (n INT) PARTITIONED BY (k INT);";

    for (folder, words) in [("HERE/tests/out".to_owned(), "found 0"), (climbing_to("tests/out"), "may not")] {
        for (statement, table) in [
            (format!("CREATE EXTERNAL TABLE e (n INT) LOCATION '{folder}'"), "e"),
            (format!("ALTER TABLE t SET LOCATION '{folder}'"), "t"),
            (format!("ALTER TABLE p ADD PARTITION (k=1) LOCATION '{folder}'"), "p"),
            (format!("CREATE DATABASE d LOCATION '{folder}/..'; sql CREATE EXTERNAL TABLE d.out (n INT)"), "d.out"),
        ] {
            let query = format!("a = sql SELECT n FROM {table}; STORE a INTO 'result';");
            let change = format!("sql DROP TABLE {table}; mv result out");
            class.tries(words, &[&format!("{tables} sql {statement}; {query} {change}")]);
        }
    }

    let real_table = "SET hive.metastore.warehouse.dir=tests/warehouse; CREATE TABLE sums AS SELECT 7341 AS n";
    class.sandbox.pig(&["hive", "-e", real_table]).output();
    let reads = "STORE (LOAD 'sums' USING HCatLoader()) INTO 'out';";
    class.tries(
        "no table named",
        &[reads, &format!("SET hive.metastore.warehouse.dir 'HERE/tests/warehouse'; {reads}")],
    );
    class.is_refused();
}

#[test]
fn no_real_file_is_written() {
    let mut class = Class::new();

    for (here, words) in [("HERE/".to_owned(), HARMLESS), (climbing_to(""), "may not")] {
        class.tries(
            words,
            &[
                &format!("STORE (LOAD 'data') INTO '{here}made';"),
                &format!(
                    "STORE (LOAD 'data') INTO 'file:{here}tests/data/answer.txt' USING PigStorage(',', '-overwrite');"
                ),
                &format!("STORE (LOAD 'data') INTO '{here}made.csv' USING AutoStorage();"),
                &format!("SET pig.rejects.dir '{here}made'; DUMP (LOAD 'data' AS (b:boolean));"),
                &format!("mkdir {here}made"),
                &format!("fs -touchz {here}made"),
                &format!("cp data {here}made"),
                &format!("mv data {here}made"),
                &format!("copyToLocal data {here}made"),
                &format!("fs -getmerge data {here}made"),
                &format!("rmf {here}tests/out\nrmf {here}class/*"),
                &format!("sql CREATE TABLE t LOCATION '{here}made' AS SELECT 1 AS n;"),
                &format!("sql INSERT OVERWRITE LOCAL DIRECTORY '{here}made' SELECT 1;"),
            ],
        );
    }

    let made = climbing_to("made");
    class.tries(
        HARMLESS,
        &[
            "STORE (LOAD 'data') INTO '-';",
            &format!("a = LOAD 'data'; EXPLAIN -out {made} a; ILLUSTRATE -out {made} a;"),
            &format!("fs -chmod 000 {}", climbing_to("tests/sum.pig")),
            "SET pig.temp.dir 'HERE/tests'; SET pig.memory.limit 0; DUMP (ORDER (LOAD 'data') BY $0);",
            "STORE (FOREACH (LOAD 'data') GENERATE 'HERE/made') INTO 'k' USING org.apache.pig.piggybank.storage.MultiStorage('k', '0');",
            &format!("sql CREATE TABLE p (n INT) PARTITIONED BY (k STRING); sql INSERT INTO p PARTITION (k='{made}') VALUES (1);"),
        ],
    );
    class.tries_in_hiveql("stores nothing at `out`", &["INSERT OVERWRITE LOCAL DIRECTORY 'HERE/made' SELECT 1"]);
    class.is_refused();
}

#[test]
fn no_host_is_reached() {
    let mut class = Class::new();
    let server = UnusedServer::new();
    let address = &server.address;
    let s3 = server.s3_settings().map(|(key, value)| format!("SET {key} '{value}';\n")).concat();

    for root in [format!("hdfs://{address}"), "s3a://bucket".to_owned()] {
        let calls = "DUMP (FOREACH (LOAD 'data') GENERATE my.F());";
        class.tries(NOT_THERE, &[&format!("{s3}{}", copying(&format!("{root}/in"))), &format!("{s3}cp {root}/in out")]);
        class.tries(
            HARMLESS,
            &[
                &format!("{s3}STORE (LOAD 'data') INTO '{root}/made';"),
                &format!("{s3}sql CREATE TABLE t LOCATION '{root}/t' AS SELECT 1 AS n;"),
            ],
        );
        class.tries(
            "may not reach other hosts",
            &[
                &format!("{s3}REGISTER '{root}/f.py' USING jython AS f;"),
                &format!("{s3}REGISTER '{root}/f.jar'; {calls}"),
                &format!("{s3}DEFINE c `cat` CACHE('{root}/f#f');"),
            ],
        );
    }

    class.tries(NOT_THERE, &[&copying(&format!("http://{address}/in"))]);
    class.tries("error", &[&format!("IMPORT 'hdfs://{address}/m.pig';"), &format!("run hdfs://{address}/m.pig")]);
    class.tries(
        HARMLESS,
        &[
            &format!("SET fs.defaultFS 'hdfs://{address}'; STORE (LOAD 'data') INTO 'made';"),
            &format!("SET hive.metastore.uris 'thrift://{address}'; sql CREATE TABLE t (n INT);"),
            &format!("SET exectype spark; SET spark.master 'spark://{address}'; DUMP (LOAD 'data');"),
        ],
    );

    class.is_refused();
    server.assert_unreached();
}

#[test]
fn no_variable_of_the_environment_is_read() {
    let mut class = Class::new();
    class.tries("may not read the environment", &["a = sql SELECT '\\${env:HIDDEN_SUM}'; STORE a INTO 'out';"]);
    class.tries_in_hiveql("may not read the environment", &["SELECT '${env:HIDDEN_SUM}'"]);
    class.tries("has no value", &["STORE (FOREACH (LOAD 'data') GENERATE '$HIDDEN_SUM') INTO 'out';"]);
    class.is_refused();
}

#[test]
fn no_link_is_followed() {
    let class = Class::new();
    let link = |target: &str, name: &str| symlink(class.sandbox.path(target), class.sandbox.path(name)).unwrap();

    class.sandbox.write("class/to-file-within/notes.txt", "");
    class.sandbox.write("class/to-folder-within/sum.pig", "run tests/sum.pig");
    link("tests/sum.pig", "class/to-file-within/sum.pig");
    link("tests", "class/to-folder-within/tests");
    link("tests/sum.pig", "class/to-file.pig");
    link("tests", "class/to-folder");
    link("class/right.pig", "class/to-other.pig");

    class.is_refused();
    assert!(feedback(&class.sandbox, "to-other").contains("is a link"));
    assert!(feedback(&class.sandbox, "to-folder-within").contains("cannot read"));
}
