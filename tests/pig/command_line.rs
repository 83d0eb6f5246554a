//! The options of `pig`, its exit codes, and grunt's commands in scripts.

use std::io::{Read, Write};
use std::process::Stdio;

use crate::sandbox::{PIG, Run, Sandbox};

const FIRST: &str = "A = LOAD 'data/staff.tsv' AS (id:int); B = FILTER A BY id == 1; DUMP B;";

#[test]
fn a_script_comes_from_a_file_an_option_or_standard_input() {
    let sandbox = Sandbox::with("a.pig", FIRST);
    assert_eq!(sandbox.pig(&["a.pig"]).output(), "(1)\n");
    assert_eq!(sandbox.pig(&["-file", "a.pig"]).output(), "(1)\n");
    assert_eq!(sandbox.pig(&["-e", FIRST.trim_end_matches(';')]).output(), "(1)\n");
    assert_eq!(sandbox.pig(&["-e", "fs", "-ls", "-C", "data/w*"]).output(), "data/words.txt\n");
    let mut child =
        sandbox.command_for(PIG).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(FIRST.as_bytes()).unwrap();
    assert_eq!(Run::from(child.wait_with_output().unwrap()).output(), "(1)\n");
}

#[test]
fn a_schedulers_options_are_accepted() {
    let sandbox = Sandbox::with("a.pig", FIRST);
    for mode in ["local", "tez_local", "spark_local", "mapreduce", "TEZ"] {
        let options = "-Dmapred.job.queue.name=etl -useHCatalog -F -stop_on_failure -M -w -v -b -4 log4j.properties -d WARN -t SplitFilter -l log -x";
        assert_eq!(sandbox.pig(&[options.split(' ').collect(), vec![mode, "-f", "a.pig"]].concat()).output(), "(1)\n");
    }
    assert!(sandbox.pig(&["-version"]).output().starts_with("pig (Tamworth) 0."));
    assert!(sandbox.pig(&["-help"]).output().contains("param_file"));
    assert!(sandbox.pig(&["--completions", "bash"]).output().contains("--map-path"));
}

#[test]
fn exit_codes_tell_failures_apart() {
    let sandbox = Sandbox::new();
    let failing = "C = LOAD 'absent'; DUMP C;";
    assert_eq!(sandbox.run(failing).code, Some(2));
    assert_eq!(sandbox.run(&format!("{FIRST} STORE B INTO 'out'; {failing}")).code, Some(3));
    assert_eq!(sandbox.pig(&["-nonsense"]).code, Some(4));
    assert_eq!(sandbox.pig(&["absent.pig"]).code, Some(4));
    assert_eq!(sandbox.run_with(&["-l", "errors.log"], "DUMP nothing;").code, Some(6));
    assert!(sandbox.read("errors.log").contains("no relation named `nothing`"));
}

#[test]
fn check_and_dryrun_run_nothing() {
    let sandbox = Sandbox::new();
    let script = "rmf data\nsh touch made\nA = LOAD 'absent' AS (n:int); STORE A INTO '$OUT'; DUMP A;";
    let run = sandbox.run_with(&["-check", "-p", "OUT=out"], script);
    assert_eq!((run.stderr.clone(), run.output()), ("script.pig syntax OK\n".to_owned(), String::new()));
    sandbox.run_with(&["-r", "-p", "OUT=out"], script).output();
    assert_eq!(sandbox.read("script.pig.substituted"), script.replace("$OUT", "out"));
    assert_eq!(sandbox.list(""), ["data", "script.pig", "script.pig.substituted"]);
    sandbox.run_with(&["-c"], "A = LOAD 'x' AS (n:int); B = FILTER A BY m > 1;").fails_with(&["no field named `m`"]);
}

#[test]
fn settings_come_from_files_the_environment_and_options() {
    let sandbox = Sandbox::with("a.properties", "# note\nfrom.file = 1\nboth: file\n");
    sandbox.write("home/.pigbootup", "SET from.bootup 3;");
    sandbox.write("a.pig", "SET from.file; SET from.env; SET from.bootup; SET both;");
    let output = sandbox
        .command_for(PIG)
        .env("PIG_OPTS", "-Xmx1g -Dfrom.env='2 2'")
        .args(["-P", "a.properties", "-Dboth=option", "a.pig"])
        .output();
    assert_eq!(Run::from(output.unwrap()).output(), "from.file=1\nfrom.env=2 2\nfrom.bootup=3\nboth=option\n");
    sandbox.run("SET pig.default.load.func 'MyLoader';").fails_with(&["would change the results"]);
    sandbox.run("SET pig.memory.limit 'lots';").fails_with(&["a size such as 256MB"]);
}

#[test]
fn cluster_paths_are_mapped_to_local_folders() {
    let sandbox = Sandbox::with("mirror/out/old", "");
    let script = "rmf hdfs://name:8020/user/etl/out
        A = LOAD '/user/etl/in/st*.tsv,s3://bucket/depts.csv' AS (id:int); B = LIMIT A 1; STORE B INTO '/user/etl/out';
        cat hdfs:///user/etl/out";
    let options =
        ["--map-path", "/user/etl=./mirror", "--map-path", "/user/etl/in=data", "--map-path", "s3://bucket=data"];
    assert_eq!(sandbox.run_with(&options, script).output(), "1\n");
    assert_eq!(sandbox.list("mirror/out"), ["_SUCCESS", "part-r-00000"]);
    sandbox.run("A = LOAD 'gs://name/x';").fails_with(&["--map-path"]);
}

/// Each path here is inside the sandbox, which stands in for the folders that must survive.
#[test]
fn delete_commands_refuse_the_working_and_home_folders_and_their_parents() {
    let sandbox = Sandbox::with("home/kept", "");
    sandbox.write("a/b/kept", "");
    std::os::unix::fs::symlink(sandbox.path("a"), sandbox.path("link")).unwrap();
    for command in [
        "rmf .",
        "rm ..",
        "fs -rm -r -f ../../$EMPTY",
        "rmf ../../*",
        "rmf ../../home",
        "rmf ../../link/b",
        "mv .. ../../moved",
    ] {
        sandbox.run_with(&["-p", "EMPTY="], &format!("cd a/b\n{command}")).fails_with(&["will not delete"]);
    }
    sandbox.run_with(&["-p", "EMPTY="], "rmf $EMPTY").fails_with(&["needs a path"]);
    sandbox.run("rmf link/").output();
    assert_eq!(sandbox.list(""), ["a", "data", "home", "script.pig"]);
    assert_eq!((sandbox.list("a/b"), sandbox.list("home")), (vec!["kept".to_owned()], vec!["kept".to_owned()]));
}

#[test]
fn file_commands_look_at_files() {
    let sandbox = Sandbox::with("d/a.gz", crate::sandbox::gzip(b"packed\n"));
    sandbox.write("d/long", "x".repeat(3000) + "end\n");
    assert_eq!(sandbox.run("fs -text d/a.gz").output(), "packed\n");
    assert_eq!(sandbox.run("fs -tail d/long").output(), "x".repeat(1020) + "end\n");
    assert_eq!(sandbox.run("fs -du -s d/long; fs -test -d d; fs -test -s d/long").output(), "3004  d/long\n");
    assert!(sandbox.run("cd d\nls").output().ends_with("  long\n"));
    assert!(sandbox.run("cd d; pwd").output().ends_with("/d\n"));
    sandbox.run("fs -test -f d").fails_with(&["false"]);
    sandbox.run("fs -cp -f d/long d").fails_with(&["into itself"]);
    sandbox.run("fs -rmm d").fails_with(&["did you mean `-rm`?"]);
}

#[test]
fn commands_tell_of_the_session() {
    let sandbox = Sandbox::new();
    let output = |command: &str| {
        sandbox
            .run(&format!("A = LOAD 'data/staff.tsv' AS (id:int, name);\nB = FILTER A BY id > 6;\n{command}"))
            .output()
    };
    assert_eq!(output("aliases"), "A\nB\n");
    assert!(output("history").ends_with("2   B = FILTER A BY id > 6;\n"));
    assert_eq!(output("\\de A\n\\d B\n\\q\nDUMP A;"), "A: {id: int,name: bytearray}\n(7,)\n(8,Zoë)\n(9,ada)\n");
    assert_eq!(output("help upper"), "UPPER(text: chararray) -> chararray\nThe text in upper case.\n");
    insta::assert_snapshot!(output("show B 2\nC = FOREACH (GROUP B BY name) GENERATE group, COUNT(B);\nEXPLAIN C;"));
}

#[test]
fn a_closed_pipe_ends_a_dump_quietly_and_loses_no_store() {
    let sandbox = Sandbox::with("in", "a long enough line\n".repeat(50_000));
    sandbox.write("a.pig", "A = LOAD 'in'; DUMP A; STORE A INTO 'out';");
    let mut child =
        sandbox.command_for(PIG).arg("a.pig").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let run = Run::from(child.wait_with_output().unwrap());
    assert_eq!((run.code, run.stderr.as_str()), (Some(0), ""));
    assert_eq!(sandbox.stored("out").lines().count(), 50_000);
}
