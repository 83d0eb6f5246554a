//! Standard input, named pipes and standard output.

use std::io::Write;
use std::process::Stdio;

use fastrand::Rng;
use tamworth::{Permissions, Session};

use crate::sandbox::{PIG, Run, Sandbox, bzip2, gzip};

/// Its lines come to more than is read of a pipe before a job starts.
const MANY: usize = 12_000;
/// A command whose 20,000 lines come to more than a pipe keeps in memory.
const FLOOD: &str = "seq -f %01000.0f 20000";
const COUNT: &str = "C = FOREACH (GROUP A ALL) GENERATE COUNT(A) AS total;";

/// Runs a command line in which `$PIG` is the program, and the script is `script.pig`.
fn shell(sandbox: &Sandbox, line: &str, script: &str) -> Run {
    sandbox.write("script.pig", script);
    sandbox.command_for("bash").env("PIG", PIG).args(["-c", line]).output().unwrap().into()
}

fn lines(count: usize, line: impl Fn(usize, &str) -> String) -> String {
    let mut random = Rng::with_seed(1);
    let mut word = || (0..100).map(|_| random.lowercase()).collect::<String>();
    (0..count).map(|number| line(number, &word()) + "\n").collect()
}

#[test]
fn every_text_loader_reads_a_pipe_as_it_does_a_file() {
    for count in [0, 3, MANY] {
        let csv = "n,s\n".to_owned() + &lines(count, |n, s| format!("{n},{s}"));
        let quoted = "n,s\n".to_owned() + &lines(count, |n, s| format!("{n},\"{s},\n\"\"\""));
        let objects = lines(count, |n, s| format!("{{\"n\":{n},\"s\":\"{s}\"}}"));

        for (text, loader) in [
            (csv.clone(), "PigStorage(',', '-header')"),
            (quoted, "CSVExcelStorage(',', 'YES_MULTILINE', '-header')"),
            (csv.clone(), "TextLoader"),
            (csv.clone(), "FixedWidthLoader('-3, 4-9')"),
            (csv.clone(), "MyRegExLoader('(.*),(.)')"),
            (format!("[{}]", objects.trim_end().replace('\n', ",\n")), "JsonLoader('n:int, s:chararray')"),
            (objects, "JsonLoader('n:int, s:chararray')"),
            (lines(count, |n, s| format!("<row n='{n}'>{s}</row>")), "XMLLoader('row')"),
        ] {
            let sandbox = Sandbox::with("in", text);
            let script = format!("A = LOAD '$IN' USING {loader}; DESCRIBE A; DUMP A;");
            let from_file = sandbox.run_with(&["-p", "IN=in"], &script).output();
            let from_pipe = shell(&sandbox, "cat in | $PIG -p IN=- script.pig", &script).output();
            assert!(from_pipe == from_file && from_file.lines().count() > count, "{loader} with {count} rows");
        }
    }
}

#[test]
fn a_pipe_may_have_any_name_and_be_compressed() {
    let text = lines(2 * MANY, |n, s| format!("{n}\t{s}"));
    let sandbox = Sandbox::with("in", &text);
    sandbox.write("in.gz", gzip(text.as_bytes()));
    sandbox.write("in.bz2", bzip2(text.as_bytes()));

    for line in [
        "$PIG -p IN=- script.pig < in",
        "cat in.gz | $PIG -p IN=/dev/stdin script.pig",
        "cat in.bz2 | $PIG -p IN=/dev/fd/0 script.pig",
        "$PIG -p IN=/dev/fd/7 script.pig 7< <(cat in)",
        "mkfifo named; cat in.gz > named & $PIG -p IN=named script.pig",
        "head -n 5 in > start; tail -n +6 in | $PIG -p IN=start,- script.pig",
    ] {
        assert!(shell(&sandbox, line, "A = LOAD '$IN'; STORE A INTO '-';").output() == text, "{line}");
    }
    shell(&sandbox, "head -c 1400000 in.gz | $PIG script.pig", "A = LOAD '-'; STORE A INTO 'out';")
        .fails_with(&["cannot read <stdin>", "incomplete"]);
}

#[test]
fn a_binary_format_is_read_from_a_pipe_too() {
    let text = lines(2 * MANY, |n, s| format!("{n}\t{s}"));
    let sandbox = Sandbox::with("in", &text);

    for (storer, loader) in [
        ("ParquetStorer", "ParquetLoader"),
        ("OrcStorage", "OrcStorage"),
        ("AvroStorage", "AvroStorage"),
        ("SequenceFileStorage", "SequenceFileLoader"),
    ] {
        sandbox
            .run(&format!("A = LOAD 'in' AS (n:int, s:chararray); STORE A INTO '{storer}' USING {storer};"))
            .output();
        let script = format!("A = LOAD '-' USING {loader}; STORE A INTO '-';");
        assert!(
            shell(&sandbox, &format!("cat {storer}/part* | $PIG script.pig"), &script).output() == text,
            "{loader}"
        );
        shell(&sandbox, "yes | $PIG script.pig", &script).fails_with(&["cannot read <stdin>", "it is not a"]);
    }
}

#[test]
fn a_pipe_that_is_read_twice_gives_all_of_its_rows_each_time() {
    let sandbox = Sandbox::new();
    let last = "L = FILTER A BY n == C.total; DUMP L;";

    for (rest, expected) in [
        ("DUMP C; DUMP C;", "(20000)\n(20000)\n"),
        ("STORE C INTO '-'; DUMP C;", "20000\n(20000)\n"),
        (last, "(20000)\n"),
        (
            "B = LOAD '/dev/stdin' AS (n:int); J = FILTER (JOIN A BY n, B BY n) BY $0 > 19999; DUMP J;",
            "(20000,20000)\n",
        ),
        ("L = LIMIT A 1; DUMP L; DUMP C;", "(1)\n(20000)\n"),
    ] {
        let script = format!("A = LOAD '-' AS (n:int); {COUNT} {rest}");
        assert_eq!(shell(&sandbox, &format!("{FLOOD} | $PIG script.pig"), &script).output(), expected, "{rest}");
    }
}

#[test]
fn a_pipe_that_is_read_once_is_not_copied() {
    let sandbox = Sandbox::new();
    let without_disk = format!("{FLOOD} | TMPDIR=absent $PIG script.pig");
    let run = |rest: &str| shell(&sandbox, &without_disk, &format!("A = LOAD '-' AS (n:int); {COUNT} {rest}"));

    assert_eq!(run("STORE C INTO '-'; STORE A INTO 'out';").output(), "20000\n");
    assert_eq!(run("DUMP C;").output(), "(20000)\n");
    run("DUMP C; DUMP C;").fails_with(&["it is to be read twice, and its copy in absent failed"]);
}

#[test]
fn a_second_reading_that_was_not_foreseen_is_an_error() {
    let sandbox = Sandbox::with("count.pig", format!("A = LOAD '-'; {COUNT} DUMP C;"));
    let run = shell(&sandbox, &format!("{FLOOD} | $PIG script.pig"), "exec count.pig\nexec count.pig\n");
    assert_eq!(run.fails_with(&["it is a pipe, and has been read already"]).stdout, "(20000)\n");
}

#[test]
fn a_warning_has_the_line_of_the_pipe() {
    let sandbox = Sandbox::with("in", lines(MANY, |n, s| format!("{n}\t{s}")) + "bad\tx\n");
    let run = shell(&sandbox, "cat in | $PIG script.pig", "A = LOAD '-' AS (n:int, s); STORE A INTO 'out';");
    assert!(run.stderr.contains(&format!("'bad', at <stdin>:{}", MANY + 1)), "{}", run.stderr);
}

#[test]
fn an_endless_pipe_ends_with_a_limit_or_with_its_reader() {
    let sandbox = Sandbox::with("in", "x\n".repeat(100_000));
    assert_eq!(shell(&sandbox, "yes | $PIG script.pig", "A = LOAD '-'; B = LIMIT A 2; DUMP B;").output(), "(y)\n(y)\n");

    let to_head = "yes | $PIG script.pig | head -n 2; exit ${PIPESTATUS[1]}";
    let run = shell(&sandbox, to_head, "A = LOAD '-'; STORE A INTO '-';");
    assert_eq!((run.code, run.stdout.as_str(), run.stderr.as_str()), (Some(0), "y\ny\n", ""));

    assert_eq!(shell(&sandbox, to_head, "A = LOAD 'in'; STORE A INTO '-'; STORE A INTO 'out';").output(), "x\nx\n");
    assert!(sandbox.stored("out") == sandbox.read("in"));
}

#[test]
fn a_signal_ends_the_wait_for_a_writer() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command_for(PIG);
    command.args(["-e", "A = LOAD '-'; STORE A INTO 'out';"]).stdin(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();

    // Once more has been taken than a pipe holds, pig is reading.
    let mut input = child.stdin.take().unwrap();
    input.write_all(&b"a\n".repeat(100_000)).unwrap();
    sandbox.command_for("bash").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap();

    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(sandbox.list(""), ["data"]);
}

#[test]
fn a_named_pipe_may_get_its_writer_from_the_script() {
    let sandbox = Sandbox::with("in", "n\n1\n");
    sandbox.write("write.sh", "cat in > named 2> /dev/null &");
    let script =
        "sh bash write.sh\nA = LOAD 'named' USING PigStorage(',', '-header'); B = FOREACH A GENERATE n + 1; DUMP B;";
    assert_eq!(shell(&sandbox, "mkfifo named; $PIG script.pig", script).output(), "(2)\n");
}

#[test]
fn standard_output_takes_any_text_storer() {
    let sandbox = Sandbox::with("in", "1\ta,b\n");
    let run =
        |storer: &str| sandbox.run(&format!("A = LOAD 'in' AS (n:int, s:chararray); STORE A INTO '-' USING {storer};"));

    for (storer, expected) in [
        ("PigStorage('|', '-header')", "n|s\n1|a,b\n"),
        ("CSVExcelStorage", "1,\"a,b\"\n"),
        ("JsonStorage", "{\"n\":1,\"s\":\"a,b\"}\n"),
        ("FixedWidthStorer('-2, 3-6')", " 1 a,b\n"),
        ("AutoStorage()", "n,s\n1,\"a,b\"\n"),
        ("AutoStorage('-format json')", "[\n{\"n\":1,\"s\":\"a,b\"}\n]\n"),
    ] {
        assert_eq!(run(storer).output(), expected);
    }
    for storer in
        ["ParquetStorer", "AutoStorage('-format orc')", "MultiStorage('-', '0')", "PigStorage(',', '-schema')"]
    {
        assert_eq!(run(storer).fails_with(&["standard output"]).stdout, "");
    }

    let several =
        "A = LOAD 'in'; STORE A INTO '-'; STORE A INTO '/dev/stdout' USING PigStorage(';'); STORE A INTO './-';";
    assert_eq!(sandbox.run(several).output(), "1\ta,b\n1;a,b\n");
    assert_eq!(sandbox.list(""), ["-", "data", "in", "script.pig"]);
}

#[test]
fn what_cannot_have_a_pipe_refuses_it() {
    let sandbox = Sandbox::with("folder/rows", "1\n");
    let dump = |path: &str| format!("A = LOAD '{path}'; DUMP A;");

    for (line, script, words) in [
        ("cat script.pig | $PIG", dump("-"), "standard input holds the script"),
        ("cat script.pig | $PIG /dev/stdin", dump("/dev/fd/0"), "standard input holds the script"),
        ("echo 1 | $PIG -x spark script.pig", dump("-"), "Spark's tasks cannot read <stdin>"),
        ("$PIG -x spark script.pig", "A = LOAD 'folder'; STORE A INTO '-';".into(), "cannot write to standard output"),
        ("$PIG script.pig", dump("/dev/zero"), "/dev/zero is not a file"),
        ("mkfifo folder/named; $PIG script.pig", dump("folder"), "a pipe is read only by its own name"),
        (
            "$PIG script.pig",
            "A = LOAD 'data'; STORE A INTO 'folder/named' USING PigStorage('-overwrite');".into(),
            "a pipe",
        ),
        ("echo 1 | $PIG hive script.pig", "CREATE TABLE t (n INT); LOAD DATA INPATH '-' INTO TABLE t".into(), "a pipe"),
    ] {
        shell(&sandbox, line, &script).fails_with(&[words]);
    }
}

#[test]
fn a_confined_session_has_no_standard_streams() {
    let sandbox = Sandbox::with("in", "1\n");
    let mut session = Session::new();
    session.set_folder(sandbox.path(""));
    session.set_permissions(Permissions::none().allow_writing(sandbox.path("")).unwrap());

    for (script, words) in [
        ("A = LOAD '-'; DUMP A;", "this session may not read standard input"),
        ("A = LOAD '/dev/stdin'; DUMP A;", "this session may not read /dev/stdin"),
        ("A = LOAD 'in'; STORE A INTO '-';", "this session may not write to standard output"),
    ] {
        let message = session.run(script).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}
