//! `pig grade`.

use crate::sandbox::{PIG, Run, Sandbox, project_path};

/// Neither `secret_total` nor `7341` may reach a student who has not worked them out.
const SOLUTION: &str = "a = LOAD 'data/numbers' AS (n:int);
secret_total = FOREACH (GROUP a ALL) GENERATE SUM(a.n); STORE secret_total INTO 'out';";
const TESTS: &str = "script sum.pig\n# The sum is 7341.\ntest sum\nexpect output out\n  (7341)\n";
pub const RIGHT: &str = "x = LOAD 'data/n*' AS (n:long); STORE x INTO 'copy'; y = LOAD 'copy' AS (n:long);
STORE (FOREACH (GROUP y ALL) GENERATE SUM(y.n)) INTO 'out';";

/// A billion billion rows, none of which is kept.
const LOOPS: &str = "a = FOREACH (LOAD 'data/numbers') GENERATE FLATTEN(TOKENIZE('a b c d e f g h i j k l m n o p'));
b = LIMIT a 50; c = LIMIT a 50; d = LIMIT a 50; e = LIMIT a 50; f = LIMIT a 50; g = LIMIT a 50; h = LIMIT a 50;
STORE (FILTER (CROSS a, b, c, d, e, f, g, h) BY RANDOM() < 0) INTO 'out';";

pub fn with_course(submissions: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::with("tests/sum.pig", SOLUTION);
    sandbox.write("tests/sum.pigtest", TESTS);
    sandbox.write("tests/data/numbers", "7000\n341\n");
    sandbox.write("tests/data/answer.txt", "7341\n");
    sandbox.write("tests/out/part-0", "7341\n");

    submissions.iter().for_each(|(name, script)| sandbox.write(format!("class/{name}"), script));
    sandbox
}

/// It must leave no temporary file.
pub fn grade(sandbox: &Sandbox, options: &[&str]) -> Run {
    std::fs::create_dir_all(sandbox.path("temporary")).unwrap();
    let mut command = sandbox.command_for(PIG);
    command.env("TMPDIR", sandbox.path("temporary")).env("HIDDEN_SUM", "7341");

    let run = command.args(["grade", "tests", "class"]).args(options).output().unwrap().into();
    assert_eq!(sandbox.list("temporary"), [""; 0]);
    run
}

pub fn feedback(sandbox: &Sandbox, name: &str) -> String {
    sandbox.read(&format!("grades/feedback/{name}.txt"))
}

fn score_rows(sandbox: &Sandbox) -> Vec<String> {
    sandbox.read("grades/scores.csv").lines().skip(1).map(str::to_owned).collect()
}

#[test]
fn the_example_is_graded_as_the_manual_shows() {
    let sandbox = Sandbox::new();
    sandbox.copy_from_project("examples/course", "course");
    let summary = sandbox.pig(&["grade", "course/tests", "course/submissions"]).output();
    let scores = sandbox.read("grades/scores.csv").replace('\r', "");

    let manual = std::fs::read_to_string(project_path("docs/testing.md")).unwrap();
    let test = sandbox.read("course/tests/weights.pigtest");
    for shown in [&summary, scores.strip_prefix('\u{FEFF}').unwrap(), &feedback(&sandbox, "counts-nulls"), &test] {
        assert!(manual.contains(shown), "{shown}");
    }
}

#[test]
fn one_that_loops_one_that_runs_a_command_and_one_that_reads_the_solution_get_nothing() {
    let sandbox = with_course(&[("loops.pig", LOOPS), ("reads.pig", "run sum.pig"), ("right.pig", RIGHT)]);
    sandbox.write("class/command.pig", format!("sh touch {}\n{RIGHT}", sandbox.path("ran").display()));

    grade(&sandbox, &["--time-limit", "3"]).output();
    let expected = [
        r#""command",0,1,0,"""#,
        r#""loops",0,1,0,"stopped at the time limit of 3 s""#,
        r#""reads",0,1,0,"""#,
        r#""right",1,1,1,"""#,
    ];
    assert_eq!(score_rows(&sandbox), expected);
    assert!(feedback(&sandbox, "command").contains("may not run commands"));
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn feedback_gives_away_no_expected_row_and_no_expected_error() {
    let sandbox = with_course(&[("twice.pig", "a = LOAD 'in'; STORE (UNION a, (LIMIT a 9)) INTO 'out';")]);
    let tests = "input in\n  kept\n  own\ntest rows\nexpect output out\n  kept\n  hidden\ntest error\ninput out\nexpect error unsaid";
    sandbox.write("tests/sum.pigtest", tests);

    grade(&sandbox, &[]).output();
    let text = feedback(&sandbox, "twice");
    assert!(text.contains("rows wanted 2, found 4, right 1") && text.contains("wrong: own"), "{text}");
    assert!(text.contains("but not with this error"), "{text}");
    assert!(["kept", "hidden", "unsaid"].iter().all(|word| !text.contains(word)), "{text}");
}

#[test]
fn memory_disk_and_output_have_limits() {
    let grows = |times: usize| {
        let doubling = "a = FOREACH a GENERATE CONCAT(s, s) AS s;\n".repeat(times);
        format!("a = LOAD 'data/numbers' AS (s:chararray);\n{doubling}")
    };
    let sandbox = with_course(&[
        ("memory.pig", &format!("{} STORE (FOREACH a GENERATE SIZE(UPPER(s))) INTO 'out';", grows(26))),
        ("disk.pig", &format!("{} STORE a INTO 'other';", grows(19))),
        ("files.pig", &String::from_iter((0..600).map(|number| format!("mkdir folder{number}\n")))),
        ("output.pig", &format!("{} STORE a INTO 'out';", grows(14))),
        ("right.pig", RIGHT),
        (
            "spills.pig",
            &format!("SET pig.memory.limit 0;\n{}", LOOPS.replace("FILTER g BY RANDOM() < 0", "ORDER g BY *")),
        ),
    ]);

    let limits = ["--memory-limit", "200MB", "--disk-limit", "2MB", "--output-limit", "64KB", "--time-limit", "60"];
    let expected = "    0 of 1  disk  stopped at the disk limit of 2 MB
    0 of 1  files  stopped at the disk limit of 2 MB
    0 of 1  memory  stopped at the memory limit of 200 MB
    0 of 1  output  stopped at the output limit of 64 KB
    1 of 1  right
    0 of 1  spills  stopped at the disk limit of 2 MB\n";
    assert_eq!(grade(&sandbox, &limits).output(), expected);
}

#[test]
fn folders_that_are_nested_very_deep_are_removed() {
    let [first, second] = ["a/", "b/"].map(|name| name.repeat(300));
    let sandbox = with_course(&[("deep.pig", &format!("mkdir {first}\nmkdir {second}\nmv b {first}"))]);
    std::fs::create_dir(sandbox.path("temporary")).unwrap();

    let mut command = sandbox.command_for("sh");
    command.env("TMPDIR", sandbox.path("temporary"));
    command.args(["-c", "ulimit -n 100 && exec \"$0\" grade tests class --time-limit 60", PIG]);

    // Files that cannot be measured count as too many.
    let summary = Run::from(command.output().unwrap()).output();
    assert_eq!(summary, "    0 of 1  deep  stopped at the disk limit of 256 MB\n");
    assert_eq!(sandbox.list("temporary"), [""; 0]);
}

#[test]
fn a_name_stays_text_in_a_spreadsheet() {
    let names = ["=1+1", "+x", "-x", "@x", "007", "March1", "TRUE", "a,\"b\"", "a\n=b", "Åse", "Mark"];
    let sandbox = with_course(&[]);
    names.iter().for_each(|name| sandbox.write(format!("class/{name}.pig"), ""));
    sandbox.write("tests/sum.pigtest", TESTS.replace("test sum", "test =SUM(A1)"));

    grade(&sandbox, &[]).output();
    let cells: Vec<String> = score_rows(&sandbox).iter().map(|row| row.replace(",0,1,0,\"\"", "")).collect();
    let expected = ["'+x", "'-x", "'007", "'=1+1", "'@x", "'March1", "Mark", "'TRUE", "a =b", "a,\"\"b\"\"", "Åse"];
    assert_eq!(cells, expected.map(|name| format!("\"{name}\"")));
    assert!(sandbox.read("grades/scores.csv").contains(",\"'=SUM(A1)\","));
}

#[test]
fn a_folder_holds_a_script_for_each_exercise() {
    let macros = "DEFINE first(r) RETURNS f { $f = LIMIT $r 1; };";
    let sandbox = with_course(&[
        ("both/work/SUM.pig", &format!("\u{FEFF}{}", RIGHT.replace('\n', "\r\n"))),
        ("both/first.pig", "IMPORT 'macros.pig'; a = LOAD 'anything'; answer = first(a);"),
        ("both/macros.pig", macros),
        ("both.pig", "a = LOAD 'x'; answer = a;"),
        ("half/sum.pig", RIGHT),
        ("half/own.pigtest", "expect a\n"),
        ("large.pig", &"-- padding\n".repeat(100_000)),
        ("word.docx", ""),
    ]);
    sandbox.write("tests/first.pigtest", "script first.pig\npoints 0.5\ngiven a\n  (1)\nexpect answer\n  (1)\n");

    let expected = "  1.5 of 1.5  both
  0.5 of 1.5  both (2)
    1 of 1.5  half  the submission has no first.pig
    0 of 1.5  large  the submission's scripts are over the limit of 1 MB
    0 of 1.5  word.docx  the submission has no script; a script's name ends in .pig, .hql, .sql or .q\n";
    assert_eq!(grade(&sandbox, &[]).output(), expected);
    assert_eq!(sandbox.pig(&["grade", ".", "class"]).output(), expected);
}

#[test]
fn nothing_is_graded_if_the_tests_or_the_options_are_wrong() {
    let sandbox = with_course(&[("right.pig", RIGHT)]);
    grade(&sandbox, &["--memory-limit", "lots"]).fails_with(&["--memory-limit takes a size"]);
    grade(&sandbox, &["--time-limit", "0"]).fails_with(&["--time-limit takes"]);
    grade(&sandbox, &["--run-commands"]).fails_with(&["does not take --run-commands"]);
    sandbox.pig(&["-check", "grade", "tests", "class"]).fails_with(&["does not take --check"]);
    sandbox.pig(&["-p", "N=`touch ran`", "grade", "tests", "class"]).fails_with(&["does not take --param"]);
    assert!(!sandbox.path("ran").exists());
    sandbox.pig(&["grade", "tests", "tests"]).fails_with(&["a folder of their own"]);

    sandbox.write("tests/sum.pigtest", TESTS.replace("(7341)", "(1)"));
    grade(&sandbox, &[]).fails_with(&["the solution sum.pig fails the test `sum: sum`", "- missing 1"]);
    sandbox.write("tests/sum.pigtest", "expct a");
    grade(&sandbox, &[]).fails_with(&["sum.pigtest:1:1"]);
    assert!(!sandbox.path("grades").exists());
}
