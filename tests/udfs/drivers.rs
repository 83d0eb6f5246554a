//! Drivers in Python. Those whose results were recorded from Apache Pig are among the conformance cases.

use crate::children_end_with_pig;
use crate::sandbox::{PIG, Run, Sandbox};

const IMPORTS: &str = "import sys\nfrom org.apache.pig.scripting import Pig\n";
const COPY: &str = "Pig.compile(\"r = LOAD 'data/words.txt'; STORE r INTO 'copy';\").bind().runSingle()\n";
const FAILING: &str =
    "stats = Pig.compile(\"r = LOAD 'data/words.txt'; ASSERT r BY false; STORE r INTO 'out';\").bind().runSingle()\n";

/// Recorded from Apache Pig 0.18.
const RANKS: &str = "\
stopped after 22 rounds
shop      1.200498
home      0.995715
cart      0.660441
news      0.638666
story     0.485275
about     0.432333
blog      0.150000
";

fn with_driver(source: &str) -> Sandbox {
    Sandbox::with("driver.py", format!("{IMPORTS}{source}"))
}

fn run(source: &str) -> Run {
    with_driver(source).pig(&["driver.py"])
}

#[test]
fn the_pagerank_example_gives_apache_pigs_ranks_and_can_run_twice() {
    let sandbox = Sandbox::new();
    sandbox.copy_from_project("examples", "examples");

    let ranks = || sandbox.pig(&["examples/pagerank/pagerank.py"]).output();
    assert_eq!(ranks(), RANKS);
    assert_eq!(ranks(), format!("Deleted out/pagerank\n{RANKS}"));
}

#[test]
fn the_words_after_a_driver_are_its_own() {
    let sandbox = with_driver("print sys.argv");
    sandbox.write("no_suffix", "import sys\nprint sys.argv");
    let argv = |words: &[&str]| sandbox.pig(words).output();

    assert_eq!(argv(&["-x", "local", "driver.py", "a b", "-check", "-x"]), "['driver.py', 'a b', '-check', '-x']\n");
    assert_eq!(argv(&["-g", "jython", "no_suffix", "1"]), "['no_suffix', '1']\n");
    assert_eq!(argv(&["-f", "driver.py", "-x", "local", "1"]), "['1']\n");
}

#[test]
fn the_exit_code_tells_of_failed_jobs_and_exceptions() {
    let failed = run(&format!("{FAILING}print stats.isSuccessful(), stats.getReturnCode(), stats.getErrorMessage()"));
    assert!(
        failed.stdout.starts_with("False 2 ") && failed.stdout.to_lowercase().contains("assert"),
        "{}",
        failed.stdout
    );
    assert_eq!(failed.code, Some(2));

    assert_eq!(run(&format!("{COPY}{FAILING}")).code, Some(3));
    assert_eq!(run("sys.exit(42)").code, Some(42));
    assert_eq!(run("1 / 0").fails_with(&["driver.py\", line 3", "ZeroDivisionError"]).code, Some(6));
}

#[test]
fn a_mistake_in_pig_latin_names_its_line_in_the_driver() {
    run("job = Pig.compile(\"\"\"\n  r = LOAD 'x' AS (n:int);\n  s = FILTER r BY m > $least;\n\"\"\")\njob.bind({'least': 1}).runSingle()")
        .fails_with(&["driver.py:5:19", "`m`"]);
}

#[test]
fn checking_a_driver_runs_none_of_it() {
    let sandbox = with_driver(&format!("open('made', 'w')\n{COPY}"));
    sandbox.pig(&["-check", "driver.py"]).output();
    assert!(!sandbox.path("made").exists() && !sandbox.path("copy").exists());

    with_driver("if True\n  pass").pig(&["-check", "driver.py"]).fails_with(&["SyntaxError", "line 3"]);
}

#[test]
fn a_driver_is_python_3_if_it_says_so_or_can_be_nothing_else() {
    let sandbox = Sandbox::with("named", "#!/usr/bin/env python3\nprint(7 / 2, 'x')");
    assert_eq!(sandbox.pig(&["named"]).output(), "3.5 x\n");

    let inferred = run("print(f'{7 / 2}')");
    assert!(inferred.stderr.contains("an f-string, so it runs as Python 3"), "{}", inferred.stderr);
    assert_eq!(inferred.output(), "3.5\n");
    assert_eq!(run("print(7 / 2)").output(), "3\n");
}

#[test]
fn a_driver_saved_on_windows_runs() {
    let source =
        format!("\u{feff}#!/usr/bin/python\n{IMPORTS}if True:\n\tprint 'é', \\\n 1\n{COPY}").replace('\n', "\r\n");
    let sandbox = Sandbox::with("driver", source);

    assert_eq!(sandbox.pig(&["driver"]).output(), "é 1\n");
    assert_ne!(sandbox.stored("copy"), "");
}

#[test]
fn sql_makes_tables_that_pipelines_use() {
    let source = "print Pig.sql('CREATE TABLE words (word string)'), Pig.sql('DROP TABLE')\n\
        Pig.compile(\"r = LOAD 'data/words.txt' AS (word:chararray); r = LIMIT r 2; \
        STORE r INTO 'words' USING org.apache.hive.hcatalog.pig.HCatStorer();\").bind().runSingle()\n\
        Pig.sql('SELECT count(*) FROM words')";
    assert_eq!(run(source).output(), "0 1\n2\n");
}

#[test]
fn what_needs_java_is_refused_by_name() {
    run("from org.apache.hadoop.fs import FileSystem").fails_with(&["without Java", "org.apache.hadoop", "Pig.fs"]);
    run("Pig.registerJar('missing.jar')\nPig.compile(\"r = LOAD 'x' USING my.Loader();\").bind().runSingle()")
        .fails_with(&["my.Loader", "missing.jar"]);
    Sandbox::with("driver.js", "").pig(&["driver.js"]).fails_with(&["drivers in Python", "javascript"]);
}

#[test]
fn a_signal_ends_the_driver_and_its_job() {
    for signal in ["INT", "TERM", "KILL"] {
        let sandbox = with_driver(
            "import os\nopen('driver', 'w').write(str(os.getpid()))\n\
            Pig.compile(\"r = LOAD 'data/words.txt'; s = STREAM r THROUGH `sh wait.sh`; STORE s INTO 'out';\").bind().runSingle()\n\
            open('went_on', 'w')",
        );
        sandbox.write("wait.sh", "echo $$ $(cat driver) >pids; sleep 1000");

        let mut command = sandbox.command_for(PIG);
        command.arg("driver.py");
        children_end_with_pig(&sandbox, command, signal);
        assert!(!sandbox.path("went_on").exists());
    }
}
