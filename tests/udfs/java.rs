//! Classes compiled against Apache Pig's API, published jars, and real Jython.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::sandbox::{PIG, Run, Sandbox, TINY_MEMORY, files_under, project_path};
use crate::{EVERY_TYPE, EVERY_TYPE_ROWS, STAFF, children_end_with_pig, numbers, pig_command};

const DATAFU: &str = "org.apache.datafu:datafu-pig:1.6.1";
const PIGGYBANK: &str = "org.apache.pig:piggybank:0.17.0";

/// Holds the API in `tamworth/java`, and `shop.jar` and the published jars in `jars`.
static INSTALLED: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("java");
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(folder.join("classes")).unwrap();
    let run = |command: &mut Command| Run::from(command.current_dir(&folder).output().unwrap()).output();
    run(Command::new(PIG).arg("-install-java").env("XDG_DATA_HOME", &folder));
    for artifact in [DATAFU, PIGGYBANK] {
        run(Command::new("mvn")
            .args(["-B", "-q", "dependency:copy", "-DoutputDirectory=jars"])
            .arg(format!("-Dartifact={artifact}")));
    }
    let sources = files_under(&project_path("tests/data/java"));
    run(Command::new("javac").args(["-cp", "tamworth/java/*", "-d", "classes"]).args(sources));
    run(Command::new("jar").args(["cf", "jars/shop.jar", "-C", "classes", "."]));
    folder
});

pub fn command(sandbox: &Sandbox, statements: &str) -> Command {
    let script = format!(
        "REGISTER '{}/jars/*.jar'; {STAFF}\n{}",
        INSTALLED.display(),
        statements.replace("my.", "shop.Functions\\$")
    );
    with_api(sandbox, &script)
}

fn with_api(sandbox: &Sandbox, script: &str) -> Command {
    let mut command = pig_command(sandbox, script);
    command.env("XDG_DATA_HOME", &*INSTALLED).env("XDG_CACHE_HOME", INSTALLED.join("cache"));
    command
}

/// In `statements`, `my.` stands before the classes in `Functions.java`.
pub fn run(sandbox: &Sandbox, statements: &str) -> Run {
    command(sandbox, statements).output().unwrap().into()
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn every_type_comes_back_as_it_went() {
    let sandbox = Sandbox::with("types.tsv", EVERY_TYPE_ROWS);
    let script = format!(
        "{EVERY_TYPE} back = FOREACH all_types GENERATE FLATTEN(my.Same(*)); STORE all_types INTO 'a'; STORE back INTO 'b';
         DESCRIBE all_types; DESCRIBE back; kinds = FOREACH (LIMIT all_types 1) GENERATE my.Kinds(*); DUMP kinds;"
    );
    let output = run(&sandbox, &script).output();
    let lines: Vec<&str> = output.lines().collect();
    assert_eq!(lines[0].strip_prefix("all_types"), lines[1].replace("null::", "").strip_prefix("back"));
    assert_eq!(
        lines[2],
        "(boolean int long float double chararray bytearray datetime biginteger bigdecimal tuple bag map)"
    );
    assert_eq!(sandbox.stored("a"), sandbox.stored("b"));

    let (sandbox, script) = crate::python::drawn_values_survive("my.Same");
    for rows in [3000, 3] {
        assert_eq!(run(&sandbox, &format!("SET pig.exec.batch.rows {rows}; {script}")).output(), "(true,3000)\n");
    }
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn a_function_can_write_tuples_and_spill_bags() {
    let script = "a = FOREACH (LIMIT staff 2) GENERATE FLATTEN(my.Spilled(id, name)); DUMP a;";
    assert_eq!(run(&Sandbox::new(), script).output(), "(1,Ada)\n(2,Bo)\n");
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn functions_filter_overload_and_declare_schemas() {
    let script = "DEFINE Longer my.Longer('2'); two = LIMIT staff 2;
         a = FOREACH (FILTER two BY Longer(name)) GENERATE my.Twice(name), my.Twice(id); DESCRIBE a; DUMP a;
         b = FOREACH two GENERATE my.Letters(name); DESCRIBE b; DUMP b;
         SET udf.import.list 'shop'; c = FOREACH two GENERATE UPPER(name), org.apache.pig.builtin.UPPER(name); DUMP c;";
    let expected = "a: {chararray,long}\n(AdaAda,2)\nb: {letters: {(letter: chararray)}}\n({(A),(d),(a)})\n({(B),(o)})\n(mine,ADA)\n(mine,BO)\n";
    assert_eq!(run(&Sandbox::new(), script).output(), expected);
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn an_algebraic_function_combines_unless_its_bag_is_sorted() {
    let sandbox = Sandbox::with("in", numbers(200_000));
    let script = "DEFINE Total my.Total('kg'); n = LOAD 'in' AS (n:int);
         a = FOREACH (GROUP n BY n % 2) GENERATE Total(n.n); DUMP a;
         b = FOREACH (GROUP staff ALL) { down = ORDER staff BY id DESC; GENERATE Total(down.id); }; DUMP b;
         c = FOREACH (GROUP staff BY id / 9) { late = FILTER staff BY id > 8; GENERATE Total(late.id); }; DUMP c;";
    let expected =
        "(10000100000kg combined)\n(10000000000kg combined)\n(45 from 9)\n(0 from nothing)\n(9kg combined)\n";
    assert_eq!(run(&sandbox, script).output(), expected);
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn an_accumulator_takes_a_large_bag_in_pieces() {
    let sandbox = Sandbox::with("in", numbers(300));
    let script = "n = LOAD 'in' AS (n:int); a = FOREACH (GROUP n ALL) GENERATE my.Pieces(n, 2); DUMP a;";
    assert_eq!(run(&sandbox, script).output(), "((90300,false))\n");
    assert_eq!(Run::from(command(&sandbox, script).args(TINY_MEMORY).output().unwrap()).output(), "((90300,true))\n");
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn a_function_finds_its_context_settings_counters_and_files() {
    let sandbox = Sandbox::with("far/motto.txt", "oink\n");
    let run = run(&sandbox, "SET shop.city 'Oslo'; a = FOREACH (LIMIT staff 2) GENERATE my.Surroundings(age); DUMP a;");
    for words in ["printed-1", "the shop is shut", "ERROR Functions$Surroundings: the till jams", "a bent coin"] {
        assert!(run.stderr.contains(words), "{}", run.stderr);
    }
    assert!(!run.stderr.contains("the door creaks"));
    assert_eq!(run.output(), "(age true false Oslo {age: int} oink)\n".repeat(2));
    assert_eq!(sandbox.read("finished"), ".");
    assert!(!sandbox.list("").contains(&"motto".to_owned()));
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn failures_name_the_class_the_line_and_the_input() {
    let sandbox = Sandbox::new();
    let store = |items: &str| run(&sandbox, &format!("a = FOREACH staff GENERATE {items}; STORE a INTO 'out';"));
    store("my.Letters(name, id)").fails_with(&["NullPointerException", "(Functions.java:", "its input was (null,7)"]);
    store("my.End('halt')").fails_with(&["the Java worker ended", "exit status: 7"]);
    store("my.Twice(1.5)").fails_with(&["cannot take (double)"]);
    store("my.Longer(name)").fails_with(&["no public constructor that takes 0 strings"]);
    store("shop.Pairs(name)").fails_with(&["is no EvalFunc"]);
    run(&sandbox, "a = FOREACH (GROUP staff ALL) GENERATE my.Total(staff.name); DUMP a;")
        .fails_with(&["ClassCastException"]);
    assert!(!sandbox.path("out").exists());
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn no_jvm_outlives_pig() {
    let sandbox = Sandbox::new();
    children_end_with_pig(
        &sandbox,
        command(&sandbox, "a = FOREACH staff GENERATE my.End('wait'); STORE a INTO 'out';"),
        "KILL",
    );
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn invokers_and_hives_functions_run() {
    let script = "DEFINE Decode InvokeForString('java.net.URLDecoder.decode', 'String String');
         DEFINE Bits InvokeForInt('java.lang.Integer.bitCount', 'int');
         DEFINE Soundex HiveUDF('soundex'); DEFINE Explode HiveUDTF('explode'); DEFINE Mean HiveUDAF('avg');
         a = FOREACH (LIMIT staff 1) GENERATE Decode('a%20b', 'UTF-8'), Bits(age), Soundex(name), FLATTEN(Explode({(1),(2)})); DUMP a;
         b = FOREACH (GROUP staff ALL) GENERATE Mean(staff.id); DUMP b;";
    assert_eq!(run(&Sandbox::new(), script).output(), "(a b,2,A300,1)\n(a b,2,A300,2)\n(5.0)\n");
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn published_jars_run_unchanged() {
    let script = "DEFINE Cut datafu.pig.bags.BagSplit(); DEFINE Some datafu.pig.sampling.ReservoirSample('5');
         DEFINE Transpose datafu.pig.util.TransposeTupleToBag();
         a = FOREACH (GROUP staff ALL) GENERATE SIZE(Cut(4, staff)), SIZE(Some(staff)); DUMP a;
         b = FOREACH (LIMIT staff 1) GENERATE Transpose(id, age),
             org.apache.pig.piggybank.evaluation.util.apachelogparser.SearchEngineExtractor('http://www.google.com/search?q=pig'); DUMP b;";
    assert_eq!(run(&Sandbox::new(), script).output(), "(3,5)\n({(id,1),(age,34)},Google)\n");
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn piggybank_comes_with_the_api_wherever_a_script_looks_for_it() {
    let script = format!(
        "REGISTER '/usr/lib/pig/piggybank.jar'; {STAFF} b = FOREACH (LIMIT staff 1) GENERATE
             org.apache.pig.piggybank.evaluation.util.apachelogparser.SearchEngineExtractor('http://www.google.com/search?q=pig'); DUMP b;"
    );
    let sandbox = Sandbox::with("old.pig", &script);
    assert_eq!(Run::from(with_api(&sandbox, &script).output().unwrap()).output(), "(Google)\n");

    let check = sandbox.command_for(PIG).args(["check", "old.pig"]).env("XDG_DATA_HOME", &*INSTALLED).output();
    assert_eq!(Run::from(check.unwrap()).output(), "checked 1 file: 0 errors, 0 warnings\n");
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn the_api_is_found_through_pig_home_or_pig_classpath() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("release")).unwrap();
    std::os::unix::fs::symlink(INSTALLED.join("tamworth/java"), sandbox.path("release/lib")).unwrap();
    let script = "a = FOREACH (LIMIT staff 1) GENERATE my.Twice(id); DUMP a;";
    let with = |key: &str, value: &str| {
        Run::from(command(&sandbox, script).env_remove("XDG_DATA_HOME").env(key, value).output().unwrap())
    };
    assert_eq!(with("PIG_HOME", "release").output(), "(2)\n");
    assert_eq!(with("PIG_CLASSPATH", "conf:release/lib/*").output(), "(2)\n");
    with("PIG_HOME", "nowhere").fails_with(&["pig -install-java"]);
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn no_registered_class_hides_one_of_the_api() {
    let sandbox = Sandbox::with(
        "Which.java",
        "public class Which extends org.apache.pig.EvalFunc<String> { public String exec(org.apache.pig.data.Tuple row) {
           return org.apache.commons.lang3.StringUtils.reverse(\"ipa\"); } }",
    );
    sandbox.write(
        "StringUtils.java",
        "package org.apache.commons.lang3; public class StringUtils { public static String reverse(String s) { return s; } }",
    );
    sandbox.write("manifest", "Class-Path: rival.jar\n");
    let build = "mkdir own rival; javac -cp \"$0/tamworth/java/*\" -d own Which.java; javac -d rival StringUtils.java
                 jar cf own.jar -C own .; jar cf rival.jar -C rival .; jar cfm own-with-rival.jar manifest -C own .";
    Run::from(sandbox.command_for("sh").args(["-ec", build]).arg(&*INSTALLED).output().unwrap()).output();
    for jars in ["own,rival.jar", "own.jar,rival", "rival,own", "own-with-rival.jar"] {
        let script =
            format!("SET pig.additional.jars '{jars}'; {STAFF} a = FOREACH (LIMIT staff 1) GENERATE Which(); DUMP a;");
        assert_eq!(Run::from(with_api(&sandbox, &script).output().unwrap()).output(), "(api)\n", "{jars}");
    }
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn logging_follows_the_users_own_settings() {
    let sandbox = Sandbox::with("far/motto.txt", "oink\n");
    sandbox.write(
        "log.properties",
        "log4j.rootLogger=INFO, out\nlog4j.appender.out=org.apache.log4j.ConsoleAppender\n\
         log4j.appender.out.layout=org.apache.log4j.SimpleLayout\n",
    );
    let mut command = command(&sandbox, "a = FOREACH (LIMIT staff 1) GENERATE my.Surroundings(age); DUMP a;");
    let run = Run::from(command.env("PIG_OPTS", "-Dlog4j.configuration=file:log.properties").output().unwrap());
    assert!(run.stderr.contains("INFO - the door creaks"), "{}", run.stderr);
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn real_jython_gives_the_answers_that_cpython_is_made_to() {
    crate::python2::check_answers("print 'Python 2'", run);
    crate::jython_answers::check_on_jython(run);
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn jython_uses_java_classes_and_names_a_failing_line() {
    let source = "from java.lang import StringBuilder\nfrom pig_util import outputSchema\n@outputSchema('s:chararray')\n\
                  def back(s, t):\n    return StringBuilder(s + '').reverse().append(t.getYear()).toString()\n";
    let sandbox = Sandbox::with("u.py", source);
    let script = "REGISTER 'u.py' USING jython AS u; a = FOREACH staff GENERATE u.back(name, ToDate(0L)); DESCRIBE a;
                  b = FOREACH (LIMIT staff 1) GENERATE u.back(name, ToDate(0L)); DUMP b; DUMP a;";
    let run = run(&sandbox, script).fails_with(&["u.py\", line 5", "its input was (null,"]);
    assert_eq!(run.stdout, "a: {s: chararray}\n(adA1970)\n");
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn a_storer_and_a_loader_use_their_hadoop_formats() {
    let sandbox = Sandbox::with("in", numbers(10_000));
    let script = r"n = LOAD 'in' AS (n:int); STORE n INTO 'pairs' USING shop.Pairs\$Storer();
         SET mapreduce.input.fileinputformat.split.maxsize 50000;
         a = LOAD 'pairs' USING shop.Pairs\$Loader() AS (name:chararray, value:long);
         b = FOREACH (GROUP a BY name) GENERATE group, SUM(a.value); DUMP b;
         c = LOAD 'pairs' USING shop.Pairs\$Loader() AS (name, value:int); d = LIMIT (FILTER c BY value > 9) 1; DUMP d;";
    assert_eq!(run(&sandbox, script).output(), "(n,50005000)\n(n,16)\n");
    assert!(sandbox.path("pairs/_SUCCESS").exists());
    run(&sandbox, script).fails_with(&["already exists"]);
    assert!(sandbox.path("pairs/part-m-00000").exists());
    run(&sandbox, r"STORE staff INTO 'out' USING shop.Pairs\$Storer();")
        .fails_with(&["NullPointerException", "Pairs.java"]);
    assert!(!sandbox.path("out").exists());
    run(&sandbox, r"a = LOAD 'absent' USING shop.Pairs\$Loader(); DUMP a;").fails_with(&["absent"]);
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn a_subclass_of_pigstorage_keeps_its_schema_and_overwrites() {
    let sandbox = Sandbox::with("out/old", "x");
    let script = r"DEFINE Tabs shop.Pairs\$Tabs(',', '-schema -overwrite true'); STORE (LIMIT staff 2) INTO 'out' USING Tabs;
         a = LOAD 'out' USING Tabs; DESCRIBE a; b = FOREACH a GENERATE name, age + 1; DUMP b;";
    assert_eq!(run(&sandbox, script).output(), "a: {id: int,name: chararray,dept: int,age: int}\n(Ada,35)\n(Bo,29)\n");
    assert_eq!(sandbox.stored("out"), "1,Ada,10,34\n2,Bo,10,28\n");
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn a_class_loads_the_rows_from_before_a_later_overwrite() {
    let sandbox = Sandbox::with("in/part-m-00000", "1\n2\n");
    sandbox.write("in/part-m-00001", "3\n");
    let script = r"a = LOAD 'in' USING shop.Pairs\$Tabs(',', '') AS (n:int); SPLIT a INTO keep IF n == 2, old OTHERWISE;
         STORE keep INTO 'in' USING PigStorage(',', '-overwrite'); exec; DUMP old;";
    assert_eq!(crate::sandbox::sorted_lines(&run(&sandbox, script).output()), ["(1)", "(3)"]);
    assert_eq!(sandbox.stored("in"), "2\n");
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn the_examples_in_the_manual_print_what_they_show() {
    let page = std::fs::read_to_string(project_path("docs/udfs.md")).unwrap();
    let blocks = |kind: &str| -> Vec<&str> {
        page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(kind)).collect()
    };
    let sandbox = Sandbox::new();
    sandbox.copy_from_project("examples", "examples");
    let mut build = sandbox.command_for("sh");
    Run::from(build.args(["-ec", blocks("sh\n")[1]]).env("XDG_DATA_HOME", &*INSTALLED).output().unwrap()).output();
    assert_eq!(run(&sandbox, &blocks("pig\n").concat()).output(), blocks("output\n").concat());
}

#[test]
#[ignore = "needs a JDK and Maven"]
fn the_benchmark_in_the_manual_runs() {
    let mut measure = Sandbox::new().command_for("python3");
    measure
        .current_dir(project_path(""))
        .env("XDG_DATA_HOME", &*INSTALLED)
        .env("XDG_CACHE_HOME", INSTALLED.join("cache"));
    let table =
        Run::from(measure.args(["-B", "scripts/udfs/measure.py", crate::sandbox::PIG, "100"]).output().unwrap());
    assert!(table.output().contains("toUpperCase()` | "));
}
