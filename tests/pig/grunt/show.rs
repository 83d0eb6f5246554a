//! `show`, and tables that fit.

use super::{STAFF, assert_fits};
use crate::sandbox::Sandbox;

#[test]
fn a_file_is_shown_with_the_names_and_types_that_auto_storage_finds() {
    let sandbox = Sandbox::with("my towns.csv", "town,km\nOslo,12\nBergen,7\nBodø,30\n");
    sandbox.write("towns.csv", sandbox.read("my towns.csv"));
    let loaded = sandbox.run("t = LOAD 'towns.csv' USING AutoStorage(); show t 2").output();

    assert!(loaded.contains("Bergen") && loaded.ends_with("the first 2 rows\n"), "{loaded}");
    assert_eq!(sandbox.run("show 'my towns.csv' 2").output(), loaded);
    assert_eq!(sandbox.run("show towns.csv 2").output(), loaded);
    assert!(sandbox.run("summary 'towns.csv'").output().contains("16.3333"));
    assert!(sandbox.run("chart 'towns.csv'").output().starts_with("km by town\n"));
}

#[test]
fn only_the_first_rows_of_a_file_are_read_even_one_that_the_script_has_just_stored() {
    let sandbox = Sandbox::with("n.tsv", "1\t2\n".repeat(1_000_000));
    let define = "DEFINE AutoStorage PigStorage();";

    let run = sandbox.run(&format!("{define} show 'n.tsv' 1"));
    let read: usize = run.stderr.split_once("read ").unwrap().1.split(' ').next().unwrap().parse().unwrap();
    assert!(read < 500_000, "{}", run.stderr);
    assert!(run.output().ends_with("the first 1 row\n"));

    assert!(sandbox.run(&format!("{define} {STAFF} STORE staff INTO 'out'; show 'out'")).output().contains("Zoë"));
    sandbox.run(&format!("{define} show 'absent.csv'")).fails_with(&["absent.csv"]);
}

#[test]
fn text_is_cut_before_fields_move_to_a_second_table_and_numbers_stay_whole() {
    let sandbox = Sandbox::with("in", format!("-1234567890123456789\t{}\ta\u{1b}[2Jb\n", "日本語".repeat(20)));
    let shown = |width: usize| {
        sandbox.run(&format!("SET pig.display.width {width}\na = LOAD 'in' AS (n:long, s, t); show a")).output()
    };

    assert!(
        shown(70).contains("│ -1234567890123456789 ┆ 日本語日本語日本語日本語日本… ┆ a\\u001B[2Jb │"),
        "{}",
        shown(70)
    );
    assert_eq!(shown(70).matches('┌').count(), 1);
    assert_eq!(shown(50).matches('┌').count(), 2);
    assert!(shown(30).contains("-1234567890123456789"));
}

#[test]
fn the_fields_past_six_tables_are_named() {
    let fields: Vec<String> = (0..500).map(|number| format!("field_{number}")).collect();
    let script = format!("SET pig.display.width 40\na = LOAD 'in' AS ({}); show a", fields.join(", "));
    let shown = Sandbox::with("in", "1\n").run(&script).output();

    assert!(shown.contains("and 482 more: field_18, field_19,"), "{shown}");
    assert_fits(&shown, 40);
}

#[test]
fn random_text_never_overflows_the_screen_or_reaches_it_raw() {
    const PIECES: [&str; 12] =
        ["a", "word ", "語", "e\u{301}", "👩‍👩‍👧", "🇳🇴", "\u{1b}[31m", "\u{7}", "\u{9b}", "\u{202e}", "\u{200b}", "12.5"];

    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed);
        let field_count = random.usize(1..12);
        let width = random.usize(30..130);

        let mut value = || (0..random.usize(..40)).map(|_| PIECES[random.usize(..PIECES.len())]).collect::<String>();
        let rows: Vec<String> = (0..5).map(|_| Vec::from_iter((0..field_count).map(|_| value())).join("\t")).collect();
        let fields: Vec<String> = (0..field_count).map(|number| format!("f{number}:chararray")).collect();

        let script = format!(
            "SET pig.display.width {width}\na = LOAD 'in' AS ({}); g = GROUP a ALL; raw = LOAD 'in';
             show a; show g; show raw; summary a; chart a f0",
            fields.join(", ")
        );
        let printed = Sandbox::with("in", rows.join("\n")).run(&script).output();
        assert_fits(&printed, width);
        assert!(!printed.contains('\u{202e}'));
    }
}

#[test]
fn wrong_words_are_refused() {
    let run = |command: &str| Sandbox::new().run(&format!("{STAFF}\n{command}"));

    run("show staff many").fails_with(&["this is not a number of rows"]);
    run("show (LIMIT staff 1);").fails_with(&["not an operator", "=> OPERATOR"]);
    run("show staff 1 2").fails_with(&["an alias or a file, and a number of rows"]);
    run("SET pig.display.width 5").fails_with(&["from 30 to 2000, not '5'"]);
    assert!(run("show 2").output().ends_with("the first 2 rows\n"));
}
