//! What `pig fmt` does to files, and what it refuses.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use super::format_input;
use crate::sandbox::Sandbox;

const UNTIDY: &str = "-- é\na=load 'x';dump a;";
const TIDY: &str = "-- é\na = LOAD 'x';\nDUMP a;\n";

#[test]
fn a_folder_is_checked_and_then_formatted() {
    let sandbox = Sandbox::with("jobs/a.pig", UNTIDY);
    sandbox.write("jobs/deep/b.HQL", "select 1");
    sandbox.write("jobs/tidy.pig", TIDY);
    for other in ["jobs/notes.txt", "jobs/.git/c.pig"] {
        sandbox.write(other, UNTIDY);
    }
    let inode = |name: &str| sandbox.path(name).metadata().unwrap().ino();
    let tidy_inode = inode("jobs/tidy.pig");

    for arguments in [["fmt", "--check", "jobs"], ["-check", "fmt", "jobs"]] {
        let run = sandbox.pig(&arguments);
        assert_eq!(run.stdout, "jobs/a.pig:2: not formatted\njobs/deep/b.HQL:1: not formatted\n");
        assert_eq!((run.code, sandbox.read("jobs/a.pig").as_str()), (Some(1), UNTIDY));
    }

    sandbox.pig(&["fmt", "jobs"]).output();
    assert_eq!(["jobs/a.pig", "jobs/deep/b.HQL"].map(|name| sandbox.read(name)), [TIDY, "SELECT 1\n"]);
    assert_eq!(["jobs/notes.txt", "jobs/.git/c.pig"].map(|name| sandbox.read(name)), [UNTIDY, UNTIDY]);
    assert_eq!(inode("jobs/tidy.pig"), tidy_inode);
    assert_eq!(sandbox.list("jobs"), [".git", "a.pig", "deep", "notes.txt", "tidy.pig"]);
    assert_eq!(sandbox.pig(&["fmt", "--check", "jobs"]).output(), "");
}

#[test]
fn standard_input_is_checked_too() {
    assert_eq!(format_input(&["-"], UNTIDY).output(), TIDY);
    assert_eq!(format_input(&["--check"], UNTIDY).code, Some(1));
    assert_eq!(format_input(&["--check"], TIDY).output(), "");
}

#[test]
fn line_endings_marks_and_encodings_are_kept() {
    let encodings: [fn(&str) -> Vec<u8>; 5] = [
        |text| format!("\u{FEFF}{}", text.replace('\n', "\r\n")).into(),
        |text| text.replace('\n', "\r").into(),
        |text| text.chars().map(|letter| letter as u8).collect(),
        |text| format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];

    for encode in encodings {
        let sandbox = Sandbox::with("a.pig", encode(UNTIDY));
        sandbox.pig(&["fmt", "a.pig"]).output();
        assert_eq!(fs::read(sandbox.path("a.pig")).unwrap(), encode(TIDY));
    }
    assert_eq!(format_input(&["--hive"], "-- a\r\nselect 1; -- b\r\n").output(), "-- a\r\nSELECT 1; -- b\r\n");
}

#[test]
fn a_link_stays_one_and_a_file_keeps_its_mode() {
    let sandbox = Sandbox::with("real/job", UNTIDY);
    fs::set_permissions(sandbox.path("real/job"), Permissions::from_mode(0o751)).unwrap();
    symlink("real/job", sandbox.path("link.pig")).unwrap();

    sandbox.pig(&["fmt", "link.pig"]).output();
    assert!(sandbox.path("link.pig").is_symlink());
    assert_eq!(sandbox.read("real/job"), TIDY);
    assert_eq!(sandbox.path("real/job").metadata().unwrap().mode() & 0o777, 0o751);
}

#[test]
fn a_read_only_file_is_not_replaced() {
    let sandbox = Sandbox::with("a.pig", UNTIDY);
    fs::set_permissions(sandbox.path("a.pig"), Permissions::from_mode(0o444)).unwrap();

    sandbox.pig(&["fmt", "a.pig"]).fails_with(&["cannot write a.pig"]);
    assert_eq!(sandbox.read("a.pig"), UNTIDY);
}

#[test]
fn a_file_with_a_mistake_is_refused_at_its_place_and_the_others_are_formatted() {
    let broken = [
        ("a.pig", "\u{FEFF}%default N 1\nb = limit a $N;\nc = filter b by ;", "a.pig:3:"),
        ("b.pig", "b = load 'x' as (,$N);", "b.pig:1:18"),
        ("c.pig", "dump a;\nb = load 'x;\n", "c.pig:2:10"),
        ("d.pig", "dump a;\n%declare", "d.pig:2:1"),
        ("e.sql", "select 1;\nselect from t;", "e.sql:2:8"),
        ("f.sql", "select 1;\nset a='b", "f.sql:2:7"),
    ];
    let sandbox = Sandbox::with("z.pig", UNTIDY);
    broken.iter().for_each(|(name, text, _)| sandbox.write(name, text));

    let run = sandbox.pig(&["fmt", "."]).fails_with(&broken.map(|(_, _, place)| place));
    assert_eq!(run.code, Some(6));
    broken.iter().for_each(|(name, text, _)| assert_eq!(sandbox.read(name), *text));
    assert_eq!(sandbox.read("z.pig"), TIDY);
}

#[test]
fn nothing_is_run_or_imported() {
    let sandbox = Sandbox::with("a.pig", "%declare X `touch ran`\nsh touch ran\nimport 'missing.pig';");
    sandbox.pig(&["fmt", "a.pig"]).output();
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn what_cannot_be_meant_is_refused() {
    let sandbox = Sandbox::with("a.pig", UNTIDY);
    sandbox.pig(&["fmt", "a.pig", "missing.pig"]).fails_with(&["cannot read missing.pig"]);
    sandbox.pig(&["fmt", "data"]).fails_with(&["there is no .pig"]);
    sandbox.pig(&["fmt", "-p", "N=1", "a.pig"]).fails_with(&["does not take --param"]);
    assert_eq!(sandbox.read("a.pig"), UNTIDY);

    format_input(&[], &format!("b = filter a by {}", "(".repeat(10_000))).fails_with(&["nested more than"]);
    format_input(&["--hive"], &format!("select {}", "(".repeat(10_000))).fails_with(&["nested more than"]);
}
