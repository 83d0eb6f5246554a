//! What a session refuses when it lacks a permission.

use std::net::TcpListener;
use std::os::unix::fs::symlink;

use tamworth::{Error, Permissions, ResultSet, Session, Value};

use crate::sandbox::{Sandbox, files_under};

const MAY_NOT_READ: &str = "this session may not read";
const MAY_NOT_WRITE: &str = "this session may not write";

/// The session works in `own`, may also read `shared`, and may not touch `private`.
struct Confinement {
    sandbox: Sandbox,
    session: Session,
}

impl Confinement {
    fn new() -> Confinement {
        let sandbox = Sandbox::new();
        for folder in ["own", "shared", "private", "own-too"] {
            sandbox.write(format!("{folder}/rows/part-0"), format!("{folder}\n"));
            sandbox.write(format!("{folder}/script.pig"), "b = LIMIT a 1;");
            sandbox.write(format!("{folder}/values.params"), "N=1");
            sandbox.write(format!("{folder}/functions.py"), "open('ran', 'w')\ndef f(n): return n");
        }

        let permissions = Permissions::none().allow_writing(sandbox.path("own")).unwrap();
        let mut session = Session::new();
        session.set_permissions(permissions.allow_reading(sandbox.path("shared")).unwrap());
        session.set_folder(sandbox.path("own"));
        session.set_messages(std::io::sink());
        session.run("a = LOAD 'rows' AS (word:chararray);").unwrap();

        Confinement { sandbox, session }
    }

    fn allow(&mut self, change: impl FnOnce(Permissions) -> Permissions) {
        self.session.set_permissions(change(self.session.permissions()));
    }

    fn link(&self, name: &str, target: &str) {
        symlink(self.sandbox.path(target), self.sandbox.path(name)).unwrap();
    }

    /// A script that starts with `hive` is in HiveQL.
    fn query(&mut self, script: &str) -> Result<Vec<ResultSet>, Error> {
        match script.strip_prefix("hive ") {
            Some(script) => self.session.query_hive(script),
            None => self.session.query(script),
        }
    }

    /// The first field of each row of the last result.
    #[track_caller]
    fn words(&mut self, script: &str) -> Vec<String> {
        let results = self.query(script).unwrap_or_else(|error| panic!("{error}"));
        results.last().unwrap().rows().map(|row| row.unwrap()[0].to_string()).collect()
    }

    /// Each script must be refused, and leave the other folders as they were.
    #[track_caller]
    fn refuses(&mut self, refusal: &str, scripts: &[&str]) {
        let others = |sandbox: &Sandbox| {
            let folders = ["shared", "private", "own-too"];
            (sandbox.list(""), folders.map(|name| (sandbox.list(name), files_under(&sandbox.path(name)))))
        };
        let before = others(&self.sandbox);

        for script in scripts {
            let error = self.query(script).expect_err(script);
            assert!(error.message().contains(refusal), "{script}\n{error}");
            assert_eq!(others(&self.sandbox), before, "{script}");
        }
    }
}

#[test]
fn work_within_the_allowed_folders_succeeds() {
    let mut confined = Confinement::new();
    let script = "IMPORT '../shared/script.pig'; run -param_file ../shared/values.params ../shared/script.pig
        c = LOAD '../shared/r*'; STORE c INTO 'new/out'; STORE a INTO 'rows' USING PigStorage('\\t', '-overwrite');
        cp new/out copy
        mv copy moved
        rmf new
        EXPLAIN -out plan.txt a;
        d = LOAD 'moved'; DUMP (UNION a, d);";
    let mut words = confined.words(script);
    words.sort();
    assert_eq!(words, ["own", "shared"]);

    let script = "hive CREATE EXTERNAL TABLE s (word STRING) LOCATION '../shared/rows';
        CREATE TABLE t AS SELECT * FROM s; INSERT INTO t SELECT upper(word) FROM t; DROP TABLE s;
        SELECT * FROM t ORDER BY word";
    assert_eq!(confined.words(script), ["SHARED", "shared"]);
}

#[test]
fn other_folders_cannot_be_read() {
    let mut confined = Confinement::new();
    let absolute = format!("DUMP (LOAD 'file://{}');", confined.sandbox.path("private/rows").display());

    confined.refuses(
        MAY_NOT_READ,
        &[
            &absolute,
            "DUMP (LOAD '../private/rows');",
            "DUMP (LOAD '../private/absent');",
            "DUMP (LOAD '../own-too/rows');",
            "DUMP (LOAD '../*/rows');",
            "DUMP (LOAD '{rows,../private/rows}');",
            "DUMP (LOAD '*/../../private/rows');",
            "b = LOAD '../private/rows' USING PigStorage(',', '-header');",
            "DUMP (LOAD 'rows' USING AvroStorage('', '-schemafile ../private/script.pig'));",
            "DUMP (FOREACH a GENERATE org.apache.pig.piggybank.evaluation.string.LookupInFiles(word, '../private/script.pig'));",
            "DEFINE has Bloom('../private/rows'); DUMP (FILTER a BY has(word));",
            "cat ../private/script.pig",
            "ls ..",
            "cd ../private",
            "cp ../private/script.pig copy",
            "fs -getmerge ../private/rows merged",
            "IMPORT '../private/script.pig';",
            "run ../private/script.pig",
            "exec ../private/script.pig",
            "run -param_file ../private/values.params script.pig",
            "EXPLAIN -script ../private/script.pig",
            "DEFINE command `cat` SHIP('../private/script.pig');",
            "hive ADD FILE ../private/script.pig",
            "hive CREATE EXTERNAL TABLE t (word STRING) LOCATION '../private/rows'",
            "hive CREATE TABLE t (word STRING); LOAD DATA LOCAL INPATH '../private/rows' INTO TABLE t",
            "hive SET hive.metastore.warehouse.dir=../private; SHOW TABLES",
        ],
    );
}

#[test]
fn a_folder_that_may_be_read_cannot_be_written() {
    Confinement::new().refuses(
        MAY_NOT_WRITE,
        &[
            "STORE a INTO '../shared/out';",
            "STORE a INTO '../shared/rows' USING PigStorage('\\t', '-overwrite');",
            "STORE a INTO '../private/out';",
            "rm ../shared/rows",
            "mv ../shared/rows taken",
            "cp rows ../shared/copy",
            "mkdir ../shared/folder",
            "fs -touchz ../shared/file",
            "fs -chmod 777 ../shared/rows",
            "fs -getmerge rows ../shared/merged",
            "EXPLAIN -out ../shared/plan.txt a;",
            "hive CREATE TABLE t (word STRING) LOCATION '../shared/table'",
            "hive CREATE EXTERNAL TABLE s (word STRING) LOCATION '../shared/rows'; INSERT INTO s VALUES ('x')",
            "hive INSERT OVERWRITE TABLE s VALUES ('x')",
            "hive INSERT OVERWRITE DIRECTORY '../shared/rows' SELECT 1",
            "hive INSERT OVERWRITE LOCAL DIRECTORY '../shared/new' SELECT 1",
            "hive CREATE TABLE u (word STRING); LOAD DATA INPATH '../shared/rows' INTO TABLE u",
            "hive SET hive.metastore.warehouse.dir=../shared; CREATE TABLE t (n INT)",
        ],
    );
}

#[test]
fn an_allowed_folder_cannot_itself_be_replaced() {
    let mut confined = Confinement::new();
    confined.session.run("cd ../shared").unwrap();

    confined.refuses(MAY_NOT_WRITE, &["rm ../own", "STORE a INTO '../own' USING PigStorage('\\t', '-overwrite');"]);
    assert_eq!(confined.words("cd\nDUMP (LOAD 'rows');"), ["own"]);
}

#[test]
fn links_do_not_lead_out() {
    let mut confined = Confinement::new();
    confined.link("own/way_out", "private");
    confined.link("own/to_nothing", "private/absent");
    confined.link("own/to_shared", "shared");
    confined.link("own/rows/part-1", "private/rows/part-0");
    confined.link("shared/way_in", "own/script.pig");

    confined.refuses(
        MAY_NOT_READ,
        &[
            "DUMP a;",
            "DUMP (LOAD 'rows/part-*');",
            "DUMP (LOAD 'way_out/rows');",
            "cat rows/part-1",
            "cp rows copy\ncat copy/part-1",
            "IMPORT 'way_out/script.pig';",
            "IMPORT 'way_out/../private/script.pig';",
            "EXPLAIN -out to_nothing a;",
        ],
    );
    confined.session.run("b = LOAD 'to_shared/rows';").unwrap();
    confined.refuses(
        MAY_NOT_WRITE,
        &[
            "STORE b INTO 'way_out/out';",
            "STORE b INTO 'to_nothing/out';",
            "STORE b INTO 'to_shared/out';",
            "rm to_shared/rows",
            "rm ../shared/way_in",
        ],
    );

    assert_eq!(confined.words("DUMP b;"), ["shared"]);
    assert_eq!(confined.words("fs -du rows"), ["4  rows/part-0", "0  rows/part-1"]);
}

#[test]
fn a_change_of_permissions_applies_to_what_is_planned_already() {
    let mut confined = Confinement::new();
    assert_eq!(confined.words("DUMP a;"), ["own"]);

    confined.session.set_permissions(Permissions::none());
    confined.refuses(MAY_NOT_READ, &["DUMP a;"]);
}

#[test]
fn rows_spill_without_any_permission() {
    let mut confined = Confinement::new();
    confined.allow(Permissions::read_only);

    assert_eq!(confined.words("SET pig.memory.limit 0; DUMP (ORDER a BY word);"), ["own"]);
    assert!(confined.session.totals().spilled_bytes > 0);
}

#[test]
fn commands_need_permission() {
    let scripts = [
        "sh touch ran",
        "%declare N `touch ran`",
        "run -param N=`touch${IFS}ran` script.pig",
        "DUMP (STREAM a THROUGH `touch ran`);",
        "b = STREAM a THROUGH `touch ran`; EXPLAIN ANALYZE b;",
        "hive SELECT TRANSFORM (1) USING 'touch ran'",
    ];
    let mut confined = Confinement::new();
    confined.session.set_parameter("IFS", "\\$IFS");
    confined.refuses("this session may not run commands", &scripts);

    confined.query("b = STREAM a THROUGH `touch ran`; ILLUSTRATE b;").unwrap();
    assert!(!confined.sandbox.path("own/ran").exists());

    confined.allow(|permissions| permissions.allow_commands(true));
    assert_eq!(confined.words("DUMP (STREAM a THROUGH `tr a-z A-Z`);"), ["OWN"]);
}

#[test]
fn code_needs_permission() {
    let mut confined = Confinement::new();
    confined.sandbox.write("own/classes/my/Function.class", "");

    confined.refuses(
        "this session may not load code",
        &[
            "REGISTER 'functions.py' USING streaming_python AS mine;",
            "mkdir early\nREGISTER 'functions.py' USING jython AS mine;",
            "REGISTER 'functions.py' USING groovy AS mine;",
            "REGISTER classes; b = FOREACH a GENERATE my.Function(word);",
            "b = LOAD 'rows' USING my.Function();",
            "STORE a INTO 'out' USING my.Function();",
        ],
    );
    assert!(!confined.sandbox.path("own/ran").exists() && !confined.sandbox.path("own/early").exists());

    confined.allow(|permissions| permissions.allow_code(true));
    confined.refuses(MAY_NOT_READ, &["REGISTER '../private/functions.py' USING streaming_python;"]);
}

#[test]
fn the_environment_needs_permission() {
    // Cargo sets this variable for the tests that it runs.
    let [in_hiveql, in_shell] = ["hive SELECT '${env:CARGO_PKG_NAME}'", "sh echo is \\$CARGO_PKG_NAME"];
    let mut confined = Confinement::new();
    confined.allow(|permissions| permissions.allow_commands(true));

    confined.refuses("this session may not read the environment", &[in_hiveql]);
    assert_eq!(confined.words(in_shell), ["is"]);

    confined.allow(|permissions| permissions.allow_environment(true));
    assert_eq!([confined.words(in_hiveql), confined.words(in_shell)], [["tamworth"], ["is tamworth"]]);
}

#[test]
fn other_hosts_need_permission() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let address = server.local_addr().unwrap();

    Confinement::new().refuses(
        "this session may not reach other hosts",
        &[
            &format!("DUMP (LOAD 'hdfs://{address}/rows');"),
            &format!("STORE a INTO 'hdfs://{address}/out';"),
            &format!("DEFINE command `cat` CACHE('hdfs://{address}/file');"),
            &format!("SET fs.s3a.endpoint 'http://{address}'; SET fs.s3a.access.key 'a'; SET fs.s3a.secret.key 'b'; ls s3a://bucket/"),
            &format!("hive SET hive.metastore.uris=thrift://{address}; SHOW TABLES"),
            &format!("SET fs.defaultFS 'hdfs://{address}'; ls hdfs:///"),
        ],
    );
    assert!(server.accept().is_err());
}

#[test]
fn a_check_runs_nothing_and_gives_the_permissions_back() {
    let mut confined = Confinement::new();
    confined.session.set_permissions(Permissions::all());
    confined.sandbox.write("own/classes/my/Function.class", "");

    let script = "%declare N `touch ran`
        REGISTER 'functions.py' USING streaming_python AS mine; REGISTER classes;
        b = FOREACH a GENERATE mine.f($N); c = FOREACH a GENERATE my.Function(word); STORE b INTO 'ran';
        sh touch ran";
    confined.session.check(script).unwrap();

    assert!(!confined.sandbox.path("own/ran").exists());
    assert_eq!(confined.session.permissions(), Permissions::all());
    let results = confined.query("%declare N `echo 7`\nDUMP (FOREACH a GENERATE $N);").unwrap();
    assert_eq!(results[0].rows().next().unwrap().unwrap(), [Value::Int(7)]);
}
