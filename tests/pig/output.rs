//! Writing: the names of part files, and that an output is whole or absent.

#[cfg(target_os = "linux")]
mod leftovers;
mod one_file;

use std::process::Stdio;

use crate::sandbox::{PIG, Sandbox, read_unpacked, sorted_lines};

const STAFF: &str = "A = LOAD 'data/staff.tsv' AS (id:int, name:chararray, dept:int);\n";

#[test]
fn a_small_result_is_one_file_under_hadoops_name() {
    let sandbox = Sandbox::new();
    let script =
        "STORE A INTO 'map'; D = DISTINCT A; STORE D INTO 'reduce'; E = FILTER A BY id < 0; STORE E INTO 'empty.gz';";
    assert_eq!(sandbox.run_with(&["-Dpig.exec.split.size=30"], &format!("{STAFF}{script}")).output(), "");
    assert_eq!(sandbox.list("map"), ["_SUCCESS", "part-m-00000"]);
    assert_eq!(sandbox.list("reduce"), ["_SUCCESS", "part-r-00000"]);
    assert_eq!(read_unpacked(&sandbox.path("empty.gz/part-m-00000.gz")), b"");
}

#[test]
fn parallel_sets_the_number_of_part_files() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("SET default_parallel 2;\n{STAFF}O = ORDER A BY id DESC PARALLEL 3; STORE O INTO 'three'; D = DISTINCT A; STORE D INTO 'two';")).output();
    assert_eq!(sandbox.list("three"), ["_SUCCESS", "part-r-00000", "part-r-00001", "part-r-00002"]);
    assert_eq!(sandbox.read("three/part-r-00000"), "9\tada\t50\n8\tZoë\t20\n7\t\t10\n");
    assert_eq!(sandbox.list("two").len(), 3);
    assert_eq!(sorted_lines(&sandbox.stored("two")), sorted_lines(&sandbox.stored("three")));
}

#[test]
fn a_failed_run_leaves_nothing_and_keeps_what_it_was_to_replace() {
    let sandbox = Sandbox::with("old/part-m-00000", "kept\n");
    let script =
        "STORE A INTO 'new/fine'; ASSERT A BY id < 9; STORE A INTO 'old' USING PigStorage(',', '-overwrite true');";
    assert_eq!(sandbox.run(&format!("{STAFF}{script}")).fails_with(&["assertion violated"]).code, Some(2));
    assert_eq!(sandbox.list(""), ["data", "old", "script.pig"]);
    assert_eq!(sandbox.stored("old"), "kept\n");
}

#[test]
fn an_existing_output_or_a_missing_input_is_refused_before_any_work() {
    let sandbox = Sandbox::with("taken/x", "");
    let doomed = format!("{STAFF}ASSERT A BY id < 0; STORE A INTO 'first';\n");
    sandbox.run(&format!("{doomed}STORE A INTO 'taken';")).fails_with(&["the output `taken` already exists"]);
    sandbox
        .run(&format!("{doomed}B = LOAD 'absent'; STORE B INTO 'second';"))
        .fails_with(&["the input `absent` does not exist"]);
}

#[test]
fn overwrite_replaces_only_part_files() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&format!("{STAFF}STORE A INTO 'data' USING PigStorage(',', '-overwrite');"))
        .fails_with(&["holds others"]);
    assert!(sandbox.path("data/staff.tsv").exists());
}

#[test]
fn stores_share_one_scan_and_wait_for_what_they_read() {
    let sandbox = Sandbox::new();
    let run = sandbox.run(&format!("{STAFF}G = GROUP A BY dept; STORE A INTO 'a'; STORE G INTO 'g';"));
    assert!(run.stderr.contains("read 9 rows, wrote 14"), "{}", run.stderr);
    sandbox.run(&format!("{STAFF}B = LOAD 'b' AS (id:int); STORE A INTO 'b'; STORE B INTO 'c';")).output();
    assert_eq!(sandbox.stored("c"), "1\n2\n3\n4\n5\n6\n7\n8\n9\n");
}

#[test]
fn an_interrupt_removes_what_was_written() {
    let sandbox = Sandbox::with("n", "1\n".repeat(5000));
    sandbox.write(
        "script.pig",
        "A = LOAD 'n'; B = LOAD 'n'; C = LOAD 'n'; X = FILTER (CROSS A, B, C) BY $0 != $2; STORE X INTO 'out';",
    );
    let mut child = sandbox.command_for(PIG).arg("script.pig").stderr(Stdio::null()).spawn().unwrap();
    while !sandbox.list("").iter().any(|name| name.starts_with("._temporary")) {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::yield_now();
    }
    sandbox.command_for("bash").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(sandbox.list(""), ["data", "n", "script.pig"]);
}

#[test]
fn binstorage_writes_the_bytes_that_apache_pig_does() {
    let sandbox = Sandbox::with("in", "10\tab\n");
    sandbox.run("A = LOAD 'in' AS (n:int, s:chararray); B = FOREACH A GENERATE *, null, {(1L)}, 1.5BD; STORE B INTO 'out' USING BinStorage();").output();
    let expected = b"\x01\x02\x03n\0\0\0\x05\n\0\0\0\n7\0\x02ab\x01x\0\0\0\0\0\0\0\x01n\0\0\0\x01\x0f\0\0\0\0\0\0\0\x01F\0\0\0\x031.5";
    assert_eq!(read_unpacked(&sandbox.path("out/part-m-00000")), expected);
}
