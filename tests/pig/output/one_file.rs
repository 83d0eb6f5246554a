//! `STORE … USING AutoStorage()`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::sandbox::{PIG, Run, Sandbox, TINY_BATCHES, TINY_MEMORY, read_unpacked};

const PAIRS: &str = "A = LOAD 'in' AS (n:int, s:chararray);";

fn pairs(count: usize) -> Sandbox {
    Sandbox::with("in", (0..count).map(|number| format!("{number}\tword {number}\n")).collect::<String>())
}

fn pairs_as_csv(count: usize) -> String {
    (0..count).fold("n,s\n".to_owned(), |text, number| text + &format!("{number},word {number}\n"))
}

fn store(alias: &str, name: &str) -> String {
    format!("STORE {alias} INTO '{name}' USING AutoStorage();")
}

fn unpacked(sandbox: &Sandbox, name: &str) -> String {
    String::from_utf8(read_unpacked(&sandbox.path(name))).unwrap()
}

#[test]
fn every_format_is_one_file_with_the_rows_in_order() {
    let text_names = ["a.csv", "a.csv.bz2", "a.csv.gz", "a.json", "a.json.gz", "a.ndjson", "a.tsv"];
    let binary = [("b.avro", "AvroStorage"), ("b.orc", "OrcStorage"), ("b.parquet", "ParquetLoader")];
    let names = [&text_names[..], &binary.map(|(name, _)| name)].concat();
    let stores: String = names.iter().map(|name| store("A", &format!("out/{name}"))).collect();

    for (count, options) in [(0, &[][..]), (1, &[]), (150, TINY_BATCHES), (150, TINY_MEMORY)] {
        let sandbox = pairs(count);
        let run = sandbox.run_with(options, &format!("{PAIRS} {stores}"));
        assert!(!run.stderr.contains("note:"), "{}", run.stderr);
        run.output();
        assert_eq!(sandbox.list("out"), names);
        assert_eq!(sandbox.list(""), ["data", "in", "out", "script.pig"]);

        for name in ["out/a.csv", "out/a.csv.bz2", "out/a.csv.gz"] {
            assert_eq!(unpacked(&sandbox, name), pairs_as_csv(count));
        }
        assert_eq!(sandbox.read("out/a.tsv"), pairs_as_csv(count).replace(',', "\t"));

        let objects: Vec<Json> = (0..count).map(|number| json!({"n": number, "s": format!("word {number}")})).collect();
        for name in ["out/a.json", "out/a.json.gz"] {
            assert_eq!(serde_json::from_str::<Vec<Json>>(&unpacked(&sandbox, name)).unwrap(), objects);
        }
        assert_eq!(
            sandbox.read("out/a.ndjson"),
            objects.iter().map(|object| format!("{object}\n")).collect::<String>()
        );

        for (name, loader) in binary {
            let dumped = sandbox.run(&format!("B = LOAD 'out/{name}' USING {loader}; DUMP B;")).output();
            assert_eq!(dumped, (0..count).map(|number| format!("({number},word {number})\n")).collect::<String>());
        }
    }
}

#[test]
fn a_file_has_the_rows_of_the_folder_in_the_same_order_however_tasks_fall() {
    let mut random = Rng::with_seed(1);
    let sandbox = pairs(3000);
    sandbox.write("in.gz", crate::sandbox::gzip(sandbox.read("in").repeat(20).as_bytes()));

    let relations = [
        "FILTER A BY n % 500 < 3",
        "ORDER A BY s DESC PARALLEL 5",
        "UNION (DISTINCT A), A, (LIMIT A 7)",
        "LOAD 'in,in.gz,in' AS (n:int, s:chararray)",
    ];
    for (number, relation) in relations.iter().cycle().take(8).enumerate() {
        let options = [
            format!("-Dpig.exec.split.size={}", random.usize(200..5000)),
            format!("-Dpig.exec.threads={}", random.usize(2..9)),
            format!("-Dpig.memory.limit={}", ["0", "1G"][number / 4]),
        ];
        let script = format!(
            "{PAIRS} B = {relation}; STORE B INTO 'folder{number}' USING PigStorage(',');
             STORE B INTO '{number}.csv' USING AutoStorage('-noheader'); STORE B INTO '-' USING PigStorage(',');"
        );
        let printed = sandbox.run_with(&options.each_ref().map(String::as_str), &script).output();

        let expected = sandbox.stored(&format!("folder{number}"));
        assert!(!expected.is_empty() && printed == expected, "{relation} with {options:?}");
        assert!(sandbox.read(&format!("{number}.csv")) == expected, "{relation} with {options:?}");
    }
}

/// Stores each text as a chararray, beside its number.
fn stored_texts(texts: &[Option<String>], options: &str) -> String {
    let lines = texts.iter().enumerate().map(|(number, text)| format!("{}\n", json!({"n": number, "s": text})));
    let sandbox = Sandbox::with("in", lines.collect::<String>());

    let load = "A = LOAD 'in' USING JsonLoader('n:int, s:chararray');";
    sandbox.run(&format!("{load} STORE A INTO 'out.csv' USING AutoStorage('-noheader {options}');")).output();
    sandbox.read("out.csv")
}

#[test]
fn text_that_a_reader_would_take_for_something_else_is_quoted() {
    let quoted =
        ["", "NA", "n/a", "NULL", "None", "NaN", "\\N", "-", "007", "1e5", "true", "2024-05-01", " a", "a ", "€5"];
    let bare = ["Nadia", "a b", "Zoë", "Ærø", "x=1"];

    let texts: Vec<Option<String>> =
        quoted.iter().chain(&bare).map(|text| Some(text.to_string())).chain([None]).collect();
    let fields =
        quoted.map(|text| format!("\"{text}\"")).into_iter().chain(bare.map(str::to_owned)).chain([String::new()]);
    let expected: String = fields.enumerate().map(|(number, field)| format!("{number},{field}\n")).collect();
    assert_eq!(stored_texts(&texts, ""), expected);
}

/// Takes one field and its end from `rest`, by RFC 4180. An empty one without quotes is null.
fn take_field(rest: &mut &str, end: char) -> Option<String> {
    let Some(mut quoted) = rest.strip_prefix('"') else {
        let (field, after) = rest.split_once(end).unwrap();
        assert!(!field.contains(['"', '\r', '\n']));
        *rest = after;
        return (!field.is_empty()).then(|| field.to_owned());
    };

    let mut field = String::new();
    loop {
        let (text, after) = quoted.split_once('"').unwrap();
        field += text;
        let Some(after) = after.strip_prefix('"') else {
            *rest = after.strip_prefix(end).unwrap();
            return Some(field);
        };
        field.push('"');
        quoted = after;
    }
}

#[test]
fn any_text_and_any_delimiter_survive_a_round_trip() {
    let mut random = Rng::with_seed(2);
    let letters = ["a", "N", "A", "1", "é", " ", "\"", ",", ";", "\t", "\n", "\r", "\\", "=", "'"];
    let mut text = |_| {
        let text: String = (0..random.usize(..5)).map(|_| letters[random.usize(..letters.len())]).collect();
        (random.u8(..10) > 0).then_some(text)
    };
    let texts: Vec<Option<String>> = (0..1000).map(&mut text).collect();

    for (option, delimiter) in [(",", ','), (";", ';'), ("\\t", '\t'), ("tab", '\t'), ("space", ' '), ("1", '1')] {
        let stored = stored_texts(&texts, &format!("-delimiter {option}"));
        let mut rest = stored.as_str();
        for (number, text) in texts.iter().enumerate() {
            assert_eq!(take_field(&mut rest, delimiter), Some(number.to_string()));
            assert_eq!(take_field(&mut rest, '\n'), *text);
        }
        assert_eq!(rest, "");
    }
}

#[test]
fn only_a_file_for_a_spreadsheet_has_its_formulas_marked_as_text() {
    let texts = ["=1+1", " @x", "-2", "fine"].map(|text| Some(text.to_owned()));
    assert_eq!(stored_texts(&texts, ""), "0,\"=1+1\"\n1,\" @x\"\n2,\"-2\"\n3,fine\n");
    assert_eq!(stored_texts(&texts, "-spreadsheet"), "\u{FEFF}0,\"'=1+1\"\n1,\"' @x\"\n2,\"'-2\"\n3,fine\n");

    let sandbox = Sandbox::with("in", "-2\t-2\t-2+A1\n");
    sandbox.run("A = LOAD 'in' AS (a:int, b, c); STORE A INTO 'out.csv' USING AutoStorage('-spreadsheet');").output();
    assert_eq!(sandbox.read("out.csv"), "\u{FEFF}a,b,c\n-2,-2,\"'-2+A1\"\n");
}

#[test]
fn datetimes_are_iso_8601_and_nested_values_are_json() {
    let sandbox = Sandbox::with("in", "2024-05-01T10:00:00+02:00\t(1,a)\t{(1),(2)}\t[k#1.5]\n\t\t\t\n");
    let script = "A = LOAD 'in' AS (at:datetime, t:(n:int, s:chararray), b:{(n:int)}, m:map[double]);
        B = FOREACH A GENERATE *, {('x')} AS words;";
    sandbox.run(&format!("{script} {} {}", store("B", "out.csv"), store("B", "out.jsonl"))).output();

    let csv = r#"at,t,b,m,words
2024-05-01T10:00:00.000+02:00,"{""n"":1,""s"":""a""}","[{""n"":1},{""n"":2}]","{""k"":1.5}","[""x""]"
,,,,"[""x""]"
"#;
    let json = r#"{"at":"2024-05-01T10:00:00.000+02:00","t":{"n":1,"s":"a"},"b":[{"n":1},{"n":2}],"m":{"k":1.5},"words":["x"]}
{"at":null,"t":null,"b":null,"m":null,"words":["x"]}
"#;
    assert_eq!(sandbox.read("out.csv"), csv);
    assert_eq!(sandbox.read("out.jsonl"), json);
}

#[test]
fn a_bag_that_is_too_large_for_memory_is_written_as_any_other() {
    let sandbox = pairs(2000);
    for (folder, options) in [("usual", &[][..]), ("tiny", TINY_MEMORY)] {
        let stores = ["csv", "json"].map(|suffix| store("G", &format!("{folder}/all.{suffix}"))).concat();
        sandbox.run_with(options, &format!("{PAIRS} G = GROUP A ALL; {stores}")).output();
    }

    assert!(sandbox.read("tiny/all.csv") == sandbox.read("usual/all.csv"));
    assert!(sandbox.read("tiny/all.json") == sandbox.read("usual/all.json"));
    assert_eq!(serde_json::from_str::<Json>(&sandbox.read("tiny/all.json")).unwrap()[0]["A"][1999]["n"], 1999);
}

#[test]
fn names_lose_their_prefixes_and_stay_apart() {
    let sandbox = Sandbox::with("in", "1\tx\n");
    let script = "l = LOAD 'in' AS (id:int, title:chararray); r = LOAD 'in' AS (ID:int, tag:chararray);
        j = JOIN l BY id, r BY ID; k = FOREACH j GENERATE *, 1, 2 AS val_4, 3 AS l_id; g = GROUP j BY tag;";
    sandbox
        .run(&format!("{script} {} {} {}", store("k", "k.csv"), store("g", "g.jsonl"), store("g", "g.avro")))
        .output();

    assert_eq!(sandbox.read("k.csv"), "l_id_2,title,r_ID,tag,val_4_2,val_4,l_id\n1,x,1,x,1,2,3\n");
    assert_eq!(
        sandbox.read("g.jsonl"),
        "{\"group\":\"x\",\"j\":[{\"l_id\":1,\"title\":\"x\",\"r_ID\":1,\"tag\":\"x\"}]}\n"
    );
}

#[test]
fn a_relation_without_a_schema_has_no_header() {
    let sandbox = Sandbox::with("in", "1\tNA\ta,b\n-2.5\n");
    let stores = [store("A", "a.csv"), store("A", "a.jsonl"), store("E", "e.csv.gz")].concat();
    sandbox.run(&format!("A = LOAD 'in'; E = LIMIT A 0; {stores}")).output();

    assert_eq!(sandbox.read("a.csv"), "1,\"NA\",\"a,b\"\n-2.5\n");
    assert_eq!(sandbox.read("a.jsonl"), "{\"val_0\":\"1\",\"val_1\":\"NA\",\"val_2\":\"a,b\"}\n{\"val_0\":\"-2.5\"}\n");
    assert_eq!(unpacked(&sandbox, "e.csv.gz"), "");
    sandbox.run(&format!("A = LOAD 'in'; {}", store("A", "a.parquet"))).fails_with(&["the relation has no schema"]);
}

#[test]
fn an_option_overrides_the_suffix_and_what_cannot_be_honoured_is_refused() {
    let sandbox = pairs(1);
    sandbox.run(&format!("{PAIRS} STORE A INTO 'a.txt.gz' USING AutoStorage('-format csv -delimiter ;');")).output();
    assert_eq!(unpacked(&sandbox, "a.txt.gz"), "n;s\n0;word 0\n");

    for (name, options, words) in [
        ("a.xlsx", "", "the name `a.xlsx` does not say which format"),
        ("a.gz", "", "AutoStorage('-format csv')"),
        ("a.csv", "-format xml", "`-format` needs one of `csv`"),
        ("a.csv", "-noheadr", "did you mean `-noheader`"),
        ("a.csv", "-delimiter", "`-delimiter` needs"),
        ("a.json", "-noheader", "`-noheader` is for csv and tsv"),
        ("a.parquet.gz", "", "compresses its own blocks"),
    ] {
        sandbox.run(&format!("{PAIRS} STORE A INTO '{name}' USING AutoStorage('{options}');")).fails_with(&[words]);
    }

    let compressed = "SET output.compression.enabled true; SET output.compression.codec GzipCodec;";
    sandbox.run(&format!("{compressed} {PAIRS} {}", store("A", "a.csv"))).fails_with(&["name it `a.csv.gz`"]);
    assert_eq!(sandbox.list(""), ["a.txt.gz", "data", "in", "script.pig"]);
}

#[test]
fn a_file_is_replaced_only_when_asked_and_only_by_a_whole_one() {
    let sandbox = pairs(5);
    sandbox.write("out.csv", "old\n");
    fs::set_permissions(sandbox.path("out.csv"), fs::Permissions::from_mode(0o600)).unwrap();
    let replace = "STORE A INTO 'out.csv' USING AutoStorage('-overwrite');";

    sandbox.run(&format!("{PAIRS} {}", store("A", "out.csv"))).fails_with(&["`out.csv` already exists", "-overwrite"]);
    let failing = format!("{PAIRS} {replace} B = DISTINCT A; ASSERT B BY n < 4; {}", store("B", "new.parquet"));
    sandbox.run(&failing).fails_with(&["assertion violated"]);
    assert_eq!(sandbox.read("out.csv"), "old\n");

    sandbox.run(&format!("{PAIRS} {replace}")).output();
    assert_eq!(sandbox.read("out.csv"), pairs_as_csv(5));
    assert_eq!(sandbox.path("out.csv").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(sandbox.list(""), ["data", "in", "out.csv", "script.pig"]);
}

#[test]
fn a_plain_store_into_a_files_name_makes_a_folder_and_says_so() {
    let sandbox = pairs(2);
    let run = sandbox.run(&format!("{PAIRS} STORE A INTO 'out.csv'; STORE A INTO 'plain';"));
    assert_eq!(run.stderr.matches("note:").count(), 1, "{}", run.stderr);
    assert!(run.stderr.contains("note: `out.csv` is a folder") && run.stderr.contains("0 warnings"), "{}", run.stderr);
    assert_eq!(sandbox.list("out.csv"), ["_SUCCESS", "part-m-00000"]);

    sandbox.run(&format!("{PAIRS} STORE A INTO 'out.csv' USING AutoStorage('-overwrite');")).output();
    assert_eq!(sandbox.read("out.csv"), pairs_as_csv(2));
}

#[test]
fn of_runs_that_store_one_file_one_succeeds() {
    let sandbox = pairs(20_000);
    let start = |number| {
        let script = format!("{PAIRS} B = FOREACH A GENERATE {number} AS run; {}", store("B", "out.csv"));
        sandbox.command_for(PIG).args(["-e", &script]).stderr(Stdio::piped()).spawn().unwrap()
    };
    let runs = [0, 1, 2, 3].map(start).map(|child| Run::from(child.wait_with_output().unwrap()));

    let winners: Vec<usize> = (0..runs.len()).filter(|&number| runs[number].code == Some(0)).collect();
    assert_eq!(winners.len(), 1);
    assert!(sandbox.read("out.csv") == "run\n".to_owned() + &format!("{}\n", winners[0]).repeat(20_000));
    assert_eq!(sandbox.list(""), ["data", "in", "out.csv"]);
}
