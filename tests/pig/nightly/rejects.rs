//! `pig.rejects.dir`.

use serde_json::{Value, json};
use tamworth::{Permissions, Session};

use super::{LOAD_SALES, SALES, rejects_in, report_in};
use crate::sandbox::{Run, Sandbox, TINY_BATCHES, TINY_MEMORY, bzip2, gzip, sorted_lines};

const KEEP_ALL: [&str; 2] = ["-Dpig.rejects.dir=rejects", "-Dpig.rejects.limit=100%"];

fn run(sandbox: &Sandbox, options: &[&str], script: &str) -> Run {
    let _ = std::fs::remove_dir_all(sandbox.path("rejects"));
    sandbox.run_with(&[&KEEP_ALL, options].concat(), script)
}

/// Each reject's line, and whether it was set aside.
fn lines_in(sandbox: &Sandbox) -> Vec<(u64, bool)> {
    let line_of = |reject: &Value| (reject["line"].as_u64().unwrap_or(0), reject["set_aside"] == true);
    rejects_in(sandbox).iter().map(line_of).collect()
}

#[test]
fn a_line_that_lost_a_value_goes_on_and_one_with_a_bad_date_is_set_aside() {
    let sandbox = Sandbox::with("sales", SALES);
    let script = format!("{LOAD_SALES}DUMP (FOREACH sales GENERATE id, GetDay(ToDate(day, 'yyyy-MM-dd')), amount);");
    assert_eq!(run(&sandbox, &["--report", "run.json"], &script).output(), "(1,5,10)\n(2,5,)\n(4,6,40)\n");

    let rejects = rejects_in(&sandbox);
    let lost = json!({
        "file": "sales", "line": 2, "set_aside": false, "text": "2\t2024-01-05\tten",
        "reason": "gave null because `amount` is not an int: 'ten'",
    });
    assert_eq!(rejects[0], lost);
    assert!(rejects[1]["reason"].as_str().unwrap().starts_with("ToDate failed: '2024-13-45' is not a datetime"));
    assert_eq!(lines_in(&sandbox), [(2, false), (3, true)]);

    let file = format!("rejects/{}", sandbox.list("rejects")[0]);
    assert_eq!(report_in(&sandbox)["jobs"][0]["rejects"], json!({"file": file, "rows": 2, "set_aside": 1}));
    sandbox.run(&script).fails_with(&["'2024-13-45' is not a datetime", "the row is from sales:3"]);
}

#[test]
fn too_many_failures_store_nothing_and_keep_the_rejects() {
    let sandbox = Sandbox::with("sales", SALES);
    let script = format!("{LOAD_SALES}STORE (FOREACH sales GENERATE ToDate(day)) INTO 'out';");

    run(&sandbox, &["-Dpig.rejects.limit=24.9%"], &script).fails_with(&["1 of its 4 rows", "'25%'"]);
    assert_eq!(lines_in(&sandbox), [(3, true)]);
    run(&sandbox, &["-Dpig.rejects.limit="], &script).fails_with(&["1 of its 4 rows"]);
    run(&sandbox, &["--strict"], &script).fails_with(&["strict"]);
    assert!(!sandbox.path("out").exists());

    // The one group is all of that call's rows, however many were read.
    let of_group = format!("{LOAD_SALES}DUMP (FOREACH (GROUP sales ALL) GENERATE ToDate(MAX(sales.day)));");
    run(&sandbox, &["-Dpig.rejects.limit=50%"], &of_group).fails_with(&["1 of its 1 rows"]);

    run(&sandbox, &["-Dpig.rejects.limit=25%"], &script).output();
    assert_eq!(sandbox.stored("out").lines().count(), 3);
}

#[test]
fn each_operator_goes_on_without_the_row_whatever_the_optimizer_does() {
    let sandbox = Sandbox::with("sales", SALES);
    let day = "GetDay(ToDate(day))";

    for (relation, expected) in [
        (format!("FOREACH (FILTER sales BY {day} IS NULL OR id > 1) GENERATE id"), "(2) (4)"),
        (format!("FOREACH (GROUP sales BY {day}) GENERATE group, COUNT(sales)"), "(5,2) (6,1)"),
        (format!("FOREACH (GROUP sales BY {day}) {{ one = LIMIT sales 1; GENERATE one.id; }}"), "({(1)}) ({(4)})"),
        (format!("FOREACH (JOIN sales BY {day}, (LOAD 'data/staff.tsv') BY (int)$0) GENERATE $0"), "(1) (2) (4)"),
        (
            format!("FOREACH sales GENERATE FLATTEN({{(id), (-id)}}), (id < 2 ? 0 : {day})"),
            "(-1,0) (-2,5) (-4,6) (1,0) (2,5) (4,6)",
        ),
        (format!("LIMIT (FOREACH (ORDER sales BY id DESC) GENERATE id, {day}) 2"), "(2,5) (4,6)"),
        (
            format!("FOREACH (GROUP sales ALL) {{ d = FOREACH sales GENERATE {day}; GENERATE COUNT(sales), SUM(d); }}"),
            "(4,16)",
        ),
        (
            format!("FOREACH (GROUP sales ALL) {{ d = FILTER sales BY {day} > 0; GENERATE COUNT(d), SUM(d.id); }}"),
            "(3,7)",
        ),
    ] {
        for options in [&[], &["-t", "all"][..], TINY_BATCHES, TINY_MEMORY] {
            let output = run(&sandbox, options, &format!("{LOAD_SALES}r = {relation}; DUMP r;")).output();
            assert_eq!(sorted_lines(&output).join(" "), expected, "{relation} with {options:?}");

            let rejects = rejects_in(&sandbox);
            let set_aside: Vec<&Value> = rejects.iter().filter(|reject| reject["set_aside"] == true).collect();
            assert_eq!(set_aside.len(), 1, "{relation} with {options:?}: {rejects:?}");
            assert!(set_aside[0]["text"].as_str().unwrap().contains("2024-13-45"));
        }
    }
}

#[test]
fn an_assertion_still_ends_the_job_and_does_not_see_a_row_that_was_set_aside() {
    let sandbox = Sandbox::with("sales", SALES);
    let asserting =
        |condition: &str| run(&sandbox, &[], &format!("{LOAD_SALES}ASSERT sales BY {condition}; DUMP sales;"));

    asserting("id < 4").fails_with(&["assertion violated"]);
    assert_eq!(asserting("GetYear(ToDate(day)) == 2024").output().lines().count(), 3);
}

/// Line ends, compression, splits, memory and the path of a row through the plan all vary.
#[test]
fn random_dirty_files_have_exactly_their_bad_lines_kept() {
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = String::new();
        let mut expected = Vec::new();
        let mut good_days = 0;

        let name = ["in", "in", "in.gz", "in.bz2"][seed as usize % 4];
        let padding = "x".repeat(if seed < 4 { 1500 } else { 3 });
        for number in 1..=random.u64(200..400) {
            let has_bad_day = random.u8(..10) == 0;
            let has_bad_amount = random.u8(..10) == 0;
            let day = if has_bad_day { "never" } else { "2024-01-05" };
            let line = format!("{number}\t{day}\t{}\t{padding}", if has_bad_amount { "?" } else { "7" });

            good_days += u64::from(!has_bad_day);
            if has_bad_day || has_bad_amount {
                expected.push(json!([name, number, has_bad_day, line]));
            }
            text += &(line + ["\n", "\r\n", "\r"][random.usize(..3)]);
        }

        let bytes = match name {
            "in.gz" => gzip(text.as_bytes()),
            "in.bz2" => bzip2(text.as_bytes()),
            _ => text.into_bytes(),
        };
        let sandbox = Sandbox::with(name, bytes);
        // The scalar makes a second pass over the input, and UPPER leaves no slice of a line.
        let script = format!(
            "a = LOAD '{name}' AS (id:int, day:chararray, amount:int, padding);
            total = FOREACH (GROUP a ALL) GENERATE SUM(a.amount);
            b = FOREACH a GENERATE UPPER(day) AS day, amount + total.$0 AS amount;
            c = FOREACH b GENERATE ToDate(day) AS day, amount;
            DUMP (FOREACH (GROUP c ALL) GENERATE COUNT_STAR(c), MAX(c.day) IS NULL, MAX(c.amount) IS NULL);"
        );

        let split_size = format!("-Dpig.exec.split.size={}", random.usize(2000..400_000) >> (seed / 4 * 4));
        let options = [[&[][..], TINY_BATCHES, TINY_MEMORY][seed as usize % 3], &[&split_size]].concat();
        assert_eq!(run(&sandbox, &options, &script).output(), format!("({good_days},false,false)\n"));

        let facts = |reject: &Value| json!([reject["file"], reject["line"], reject["set_aside"], reject["text"]]);
        assert_eq!(rejects_in(&sandbox).iter().map(facts).collect::<Vec<_>>(), expected, "seed {seed}");
    }
}

#[test]
fn lines_are_found_in_every_text_format() {
    for (contents, loader, expected) in [
        ("n,s\n1,a\n\"x\"\"\",b\n", "CSVExcelStorage(',', '-header') AS (n:int)", (3, "\"x\"\"\",b")),
        ("1,\"a\nb\"\nx,\"c\nd\"\n", "CSVExcelStorage(',', 'YES_MULTILINE') AS (n:int, s)", (3, "x,\"c\nd\"")),
        ("{\"n\":1}\n{\"s\":\"\\n\",\"n\":\"x\"}\n", "JsonLoader('n:int, s:chararray')", (2, r#"{"s":"\n","n":"x"}"#)),
        ("{\"n\":1}\nnot JSON\n{\"n\":2}\n", "JsonLoader('n:int')", (2, "not JSON")),
        ("1\ta\n2\tb\tc\n3\td\n", "PigStorage() AS (n:int, s)", (2, "2\tb\tc")),
        ("{(1)}\n{(2),(x),(y)}\n", "PigStorage() AS (b:{(n:int)})", (2, "{(2),(x),(y)}")),
        ("1\n2.5\n", "PigStorage() AS (n:int)", (2, "2.5")),
    ] {
        let sandbox = Sandbox::with("in", contents);
        run(&sandbox, &[], &format!("a = LOAD 'in' USING {loader}; DUMP a;")).output();

        let found: Vec<Value> = rejects_in(&sandbox).iter().map(|one| json!([one["line"], one["text"]])).collect();
        assert_eq!(found, [json!(expected)], "{loader}");
    }
}

#[test]
fn bytes_that_are_not_utf8_and_records_that_are_not_lines_are_kept_whole() {
    let sandbox = Sandbox::with("in", b"1|caf\xE9|2|x|");
    run(&sandbox, &[], "SET textinputformat.record.delimiter '|'; DUMP (LOAD 'in' AS (n:int));").output();

    let rejects = rejects_in(&sandbox);
    assert_eq!([&rejects[0]["base64"], &rejects[1]["text"]], ["Y2Fm6Q==", "x"]);
    assert_eq!(rejects.len(), 2);
}

#[test]
fn a_row_of_a_binary_file_is_kept_with_its_values() {
    let sandbox = Sandbox::with("sales", SALES.repeat(2));
    sandbox.run(&format!("{LOAD_SALES}STORE sales INTO 'binary' USING AvroStorage();")).output();
    run(&sandbox, &[], "a = LOAD 'binary' USING AvroStorage(); DUMP (FOREACH a GENERATE id, ToDate(day), amount);")
        .output();

    let found: Vec<Value> =
        rejects_in(&sandbox).iter().map(|one| json!([one["file"], one["line"], one["text"]])).collect();
    assert_eq!(found, vec![json!(["binary/part-m-00000.avro", null, "(3,2024-13-45,30)"]); 2]);
}

#[test]
fn a_query_sets_rows_aside_too() {
    let sandbox = Sandbox::with("t/part", "1\u{1}a\nx\u{1}a\n3\u{1}(\n");
    let script = "CREATE EXTERNAL TABLE t (n INT, p STRING) LOCATION 't'; SELECT n, 'a' RLIKE p FROM t";
    assert_eq!(sandbox.pig(&[&KEEP_ALL[..], &["hive", "-e", script]].concat()).output(), "1\ttrue\nNULL\ttrue\n");
    assert_eq!(lines_in(&sandbox), [(2, false), (3, true)]);
}

#[test]
fn settings_that_cannot_be_honoured_are_refused() {
    let sandbox = Sandbox::with("in/sales", SALES);
    let script = "STORE (LOAD 'in') INTO 'out';";

    for (options, cause) in [
        (&["-Dpig.rejects.dir=in/rejects"][..], "among what this reads"),
        (&["-Dpig.rejects.dir=out/rejects"], "among what this writes"),
        (&["-Dpig.rejects.dir=script.pig"], "cannot be script.pig"),
        (&["-Dpig.rejects.dir=rejects", "-x", "spark"], "on Spark cannot keep rejects"),
        (&["-Dpig.rejects.limit=1%"], "no effect unless"),
        (&["-Dpig.rejects.limit=0.5"], "a percentage"),
        (&["-Dpig.error-handling.error.threshold=some"], "a share of the rows"),
    ] {
        sandbox.run_with(options, script).fails_with(&[cause]);
        assert_eq!(sandbox.list(""), ["data", "in", "script.pig"]);
    }
}

#[test]
fn rejects_go_only_where_the_session_may_write() {
    let sandbox = Sandbox::with("sales", SALES);
    let mut session = Session::new();
    session.set_folder(sandbox.path(""));
    session.set_permissions(Permissions::none().allow_reading(sandbox.path("")).unwrap());

    let error = session.query(&format!("SET pig.rejects.dir 'rejects'; {LOAD_SALES}DUMP sales;")).err().unwrap();
    assert!(error.message().contains("may not write"), "{error}");
    assert!(!sandbox.path("rejects").exists());
}

#[test]
fn a_function_that_gives_null_makes_a_reject_and_a_line_that_lost_nothing_does_not() {
    let sandbox = Sandbox::with("in", "n,day\n1,20240105\n2,20240106\n-,never\n");
    let script = "a = LOAD 'in' USING PigStorage(',', '-header');
        b = LOAD 'in' USING PigStorage(',', '-header') AS (n:chararray, day:chararray); DUMP a;";
    assert!(run(&sandbox, &[], script).stderr.contains("text among the numbers"));
    assert_eq!(lines_in(&sandbox), []);

    let script =
        format!("{script} DUMP (FOREACH b GENERATE org.apache.pig.piggybank.evaluation.datetime.DiffDate(day, day));");
    run(&sandbox, &[], &script).output();
    assert_eq!(lines_in(&sandbox), [(4, false)]);
}
