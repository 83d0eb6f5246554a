use crate::sandbox::{Sandbox, TINY_MEMORY};
use crate::{STAFF, children_end_with_pig, numbers, pig_command};

fn through(sandbox: &Sandbox, definition: &str) -> crate::sandbox::Run {
    sandbox.run(&format!(
        "DEFINE command {definition}; a = LOAD 'in'; b = STREAM a THROUGH command AS (n:long);
         c = FOREACH (GROUP b ALL) GENERATE COUNT_STAR(b), SUM(b.n); DUMP c;"
    ))
}

#[test]
fn no_order_of_reading_and_writing_stalls() {
    let sandbox = Sandbox::with("in", numbers(200_000));
    for command in [
        "`cat`",
        "`seq 200000; cat > /dev/null`",
        "`seq 200000`",
        "`tee /dev/stderr 2> /dev/null`",
        "`seq 200000 >&2; sort`",
        "`exec <&-; seq 200000`",
        "`sleep 1000 <&0 > /dev/null & seq 200000`",
        "`cat x > y` INPUT('x') OUTPUT('y')",
    ] {
        assert_eq!(through(&sandbox, command).output(), "(200000,20000100000)\n", "{command}");
    }
}

#[test]
fn a_failing_command_shows_its_standard_error_and_stores_nothing() {
    let sandbox = Sandbox::new();
    let script = format!("{STAFF} b = STREAM staff THROUGH `cat; echo no such model >&2; exit 3`; STORE b INTO 'out';");
    sandbox.run(&script).fails_with(&["exit status: 3", "no such model", "script.pig:1"]);
    assert!(!sandbox.path("out").exists());
    sandbox.write("in", "1\n");
    through(&sandbox, "`no_such_program`").fails_with(&["no_such_program", "not found"]);
    through(&sandbox, "`cat` SHIP('absent.py')").fails_with(&["cannot read absent.py"]);
    through(&sandbox, "`cat` OUTPUT('never')").fails_with(&["did not write never"]);
    through(&sandbox, "`cat` INPUT('../x')").fails_with(&["without a folder"]);
    through(&sandbox, "`cat` INPUT(stdin USING BinStorage)").fails_with(&["PigStreaming"]);
}

#[test]
fn shipped_and_cached_files_are_found_and_the_users_files_stay_as_they_are() {
    let sandbox = Sandbox::with("in", "1\n2\n");
    sandbox.write("bin/add", "#!/bin/sh\ncat factor in input > output\n");
    sandbox.write("far/away.txt", "100\n");
    sandbox.write("output", "precious");
    let command = "`add` SHIP('bin/add') CACHE('far/away.txt#factor') INPUT('input') OUTPUT('output')";
    assert_eq!(through(&sandbox, command).output(), "(5,106)\n");
    assert_eq!(sandbox.read("output"), "precious");
    assert_eq!(sandbox.list(""), ["bin", "data", "far", "in", "output", "script.pig"]);
}

#[test]
fn standard_error_and_other_outputs_are_kept() {
    let sandbox = Sandbox::with("in", "1\n2\n");
    let run = through(&sandbox, "`echo note >&2; tee copy` OUTPUT(stdout, 'copy') STDERR('/mine' LIMIT 1)");
    assert!(run.stderr.contains("note"));
    assert_eq!(run.output(), "(2,3)\n");
    assert_eq!(sandbox.stored("_logs/mine"), "note\n");
    assert_eq!(sandbox.stored("_outputs/copy"), "1\n2\n");
}

#[test]
fn any_delimiter_and_line_end_is_read() {
    let script = r"DEFINE c `printf 'a¦b\r\n¦é\rc'` OUTPUT(stdout USING PigStreaming('¦'));
                   a = LOAD 'data/staff.tsv'; b = STREAM a THROUGH c; DUMP b;";
    assert_eq!(Sandbox::new().run(script).output(), "(a,b)\n(,é)\n(c)\n");
}

#[test]
fn listed_settings_reach_the_command() {
    let script = "SET city 'Oslo'; SET town 'Moss'; SET pig.streaming.environment 'city';
                  a = LOAD 'data/staff.tsv'; b = STREAM a THROUGH `env | grep -e ^city= -e ^town=`; DUMP b;";
    assert_eq!(Sandbox::new().run(script).output(), "(city=Oslo)\n");
}

#[test]
fn a_command_runs_once_however_often_its_rows_are_read() {
    let sandbox = Sandbox::new();
    let script = format!(
        "{STAFF} b = STREAM staff THROUGH `echo ran >> runs; cut -f1` AS (id:int);
         total = FOREACH (GROUP b ALL) GENERATE SUM(b.id) AS n;
         c = FOREACH (FILTER b BY id == 9) GENERATE total.n - id; DUMP c;"
    );
    assert_eq!(sandbox.run_with(TINY_MEMORY, &script).output(), "(36)\n");
    assert_eq!(sandbox.read("runs"), "ran\n");
}

#[test]
fn no_part_of_a_pipeline_outlives_pig() {
    for signal in ["INT", "KILL"] {
        let sandbox = Sandbox::with("wait.sh", "sleep 1000 &\necho $$ $! > pids\nwait\n");
        let script = format!("{STAFF} b = STREAM staff THROUGH `sh wait.sh | cat`; STORE b INTO 'out';");
        children_end_with_pig(&sandbox, pig_command(&sandbox, &script), signal);
    }
}
