//! The formats' options, and that no split or chunk changes what is read. scripts/interop checks the bytes.

use fastrand::Rng;

use crate::sandbox::{Sandbox, TINY_BATCHES, files_under, sorted_lines};

fn dump(text: impl AsRef<[u8]>, load: &str) -> String {
    Sandbox::with("in", text).run(&format!("A = LOAD 'in' USING {load}; DUMP A;")).output()
}

fn awkward_text(random: &mut Rng, most: usize) -> String {
    (0..random.usize(1..most)).map(|_| ["a", "é", " ", ",", "\"", "\n", "\\", "{", "]"][random.usize(..9)]).collect()
}

#[test]
fn quoted_csv_is_read_the_same_across_chunks_and_written_back() {
    let mut random = Rng::with_seed(1);
    let rows: Vec<[String; 3]> = (0..20_000).map(|_| [3, 9, 60].map(|most| awkward_text(&mut random, most))).collect();
    let quoted = |field: &String| {
        if field.contains([',', '"', '\n']) { format!("\"{}\"", field.replace('"', "\"\"")) } else { field.clone() }
    };
    let text: String = rows.iter().map(|row| row.each_ref().map(quoted).join(",") + "\n").collect();
    let sandbox = Sandbox::with("in", text.replace('\n', "\r\n"));
    let script = "A = LOAD 'in' USING CSVExcelStorage; DUMP A; STORE A INTO 'out' USING CSVExcelStorage;";
    let printed = sandbox.run_with(&["-Dpig.exec.split.size=100K", "-Dpig.exec.threads=3"], script).output();
    assert!(printed == rows.iter().map(|row| format!("({})\n", row.join(","))).collect::<String>());
    assert!(sandbox.stored("out") == text);
}

#[test]
fn one_value_among_many_plain_ones_is_quoted() {
    for rare in ["\"a,b\"", "\"a\"\"b\"", "\"a\nb\""] {
        let text = format!("{0}1,{rare}\n{0}", "1,a\n2\n\n".repeat(700));
        let sandbox = Sandbox::with("in", &text);
        sandbox.run("A = LOAD 'in' USING CSVExcelStorage; STORE A INTO 'out' USING CSVExcelStorage;").output();
        assert!(sandbox.stored("out") == text, "{rare}");
    }
}

#[test]
fn irregular_quotes_are_read_the_same_across_chunks() {
    let mut random = Rng::with_seed(4);
    let fields = [
        ("a", "a"),
        ("", ""),
        ("5\" nail", "5\" nail"),
        ("\"x\" y", "x y"),
        ("\"p,\n\"\"q\"\"\"", "p,\n\"q\""),
        ("\"\"", ""),
    ];
    let (mut text, mut expected) = (String::new(), String::new());
    for row in 0..60_000 {
        // Some chunks have no quotes, and some only regular ones.
        let choices = [&[0, 1][..], &[0, 1, 4, 5], &[0, 1, 2, 3, 4, 5]][row / 20_000];
        let row: Vec<_> = (0..random.usize(1..12)).map(|_| fields[choices[random.usize(..choices.len())]]).collect();
        text += &(row.iter().map(|field| field.0).collect::<Vec<_>>().join(",") + ",padding to fill chunks\n");
        expected +=
            &format!("({},padding to fill chunks)\n", row.iter().map(|field| field.1).collect::<Vec<_>>().join(","));
    }
    assert!(dump(text, "CSVExcelStorage") == expected);
    assert_eq!(dump("a,\n\n\"b\",\"\"\n", "CSVLoader"), "(a)\n()\n(b)\n");
}

#[test]
fn without_multiline_an_open_quote_ends_with_its_line() {
    let run =
        Sandbox::with("in", "1,\"a,b\n2,c\n").run("A = LOAD 'in' USING CSVExcelStorage(',', 'NO_MULTILINE'); DUMP A;");
    assert!(run.stderr.contains("in:1") && run.stderr.contains("YES_MULTILINE"), "{}", run.stderr);
    assert_eq!(run.output(), "(1,a,b)\n(2,c)\n");
}

#[test]
fn each_part_has_the_header() {
    let sandbox = Sandbox::with(
        "in",
        (0..300_000).map(|number| format!("{number}\tsome words to fill the line\n")).collect::<String>(),
    );
    let script =
        "A = LOAD 'in' AS (n:int, s); B = ORDER A BY n PARALLEL 2; STORE B INTO 'out' USING PigStorage(',', '-header');
        C = LOAD 'out' USING PigStorage(',', '-header'); STORE C INTO 'back';";
    sandbox.run(script).output();
    assert!(["out/part-r-00000", "out/part-r-00001"].iter().all(|part| sandbox.read(part).starts_with("n,s\n")));
    assert!(sandbox.stored("back") == sandbox.read("in"));
}

#[test]
fn json_is_the_same_in_lines_in_an_array_and_spread_out() {
    let mut random = Rng::with_seed(2);
    let objects: Vec<_> =
        (0..9000).map(|n| serde_json::json!({"n": n, "s": awkward_text(&mut random, 40), "t": [{"x": 1}]})).collect();
    let in_lines: String = objects.iter().map(|object| format!("{object}\n")).collect();
    let spread: String = objects.iter().map(|object| format!("{object:#}\r\n")).collect();
    let array = serde_json::Value::from(objects);
    for text in [array.to_string(), format!("{array:#}"), spread] {
        let sandbox = Sandbox::with("in", text);
        let script =
            "A = LOAD 'in' USING JsonLoader('n:int, s:chararray, t:{(x:int)}'); STORE A INTO 'out' USING JsonStorage;";
        sandbox.run_with(&["-Dpig.exec.split.size=100K"], script).output();
        assert!(sandbox.stored("out") == in_lines);
    }
    assert_eq!(dump("{\"d\":-Infinity}\n{\"d\":NaN}\n", "JsonLoader('d:double')"), "(-Infinity)\n(NaN)\n");
    assert_eq!(dump("[]", "JsonLoader('n:int')"), "");
}

#[test]
fn elephant_birds_json_loader_gives_a_map() {
    let text =
        "{\"n\":1,\"no\":null,\"user\":{\"name\":\"Zo\\u00eb\"},\"tags\":[\"a\",{\"k\":true}]}\nnot JSON\n\n{}\n";
    let loader = "com.twitter.elephantbird.pig.load.JsonLoader";
    assert_eq!(dump(text, loader), "([n#1,no#,user#{\"name\":\"Zo\\u00eb\"},tags#[\"a\",{\"k\":true}]])\n([])\n");
    let script = format!(
        "A = LOAD 'in' USING {loader}('-nestedLoad') AS (json:map[]);
        B = FOREACH A GENERATE (int)json#'n' + 1, json#'user'#'name', FLATTEN((bag{{tuple()}})json#'tags'); DUMP B;"
    );
    let run = Sandbox::with("in", text).run(&script);
    assert!(run.stderr.contains("1 row went unread") && run.stderr.contains("in:2"), "{}", run.stderr);
    assert!(run.output().starts_with("(2,Zoë,a)\n(2,Zoë,[k#true])\n"));
}

#[test]
fn xml_elements_are_found_across_chunks() {
    let elements: Vec<String> =
        (0..20_000).map(|n| format!("<a id='{n}>'><ab/><![CDATA[</a>]]>{}</a>", "x".repeat(n % 31))).collect();
    let expected: String = elements.iter().map(|element| format!("({element})\n")).collect();
    for between in ["", "\r\n<!-- <a> -->"] {
        assert!(dump(format!("<?xml version='1.0'?><r>{}</r>", elements.join(between)), "XMLLoader('a')") == expected);
    }
    assert_eq!(dump("<a>two\nwords\n</a>", "XMLLoader('a')"), "(<a>two words</a>)\n");
}

#[test]
fn fixed_width_counts_characters_and_says_what_does_not_fit() {
    let loader = "FixedWidthLoader('1-4, 5, 6-', 'USE_HEADER', 's:chararray, n:int, t:datetime')";
    assert_eq!(dump("Zoë 72020-01-01T02:00+02:00\n", loader), "(Zoë,7,2020-01-01T00:00:00.000Z)\n");
    let sandbox = Sandbox::with("in", "Zoë\t3.14159\tend\ntoo long\t\tx\n");
    let run =
        sandbox.run("A = LOAD 'in' AS (s, d:double, t); STORE A INTO 'out' USING FixedWidthStorer('-4, 6-9, 11-');");
    assert!(run.stderr.contains("rounded") && run.stderr.contains("'too long'"), "{}", run.stderr);
    assert_eq!(sandbox.stored("out"), " Zoë 3.14 end\n          x\n");
}

#[test]
fn lines_that_do_not_match_a_pattern_are_counted() {
    let run = Sandbox::with("in", "a=1\nnone\nb=2\n").run("A = LOAD 'in' USING MyRegExLoader('(.)=(.)'); DUMP A;");
    assert!(run.stderr.contains("1 row went unread") && run.stderr.contains("in:2"), "{}", run.stderr);
    assert_eq!(run.output(), "(a,1)\n(b,2)\n");
}

#[test]
fn no_key_leads_out_of_multistorages_folder_or_hides_its_rows() {
    let keys = [
        "..",
        "../../up",
        "/root",
        ".",
        "_SUCCESS",
        ".hidden",
        "a/b",
        "a-b",
        "x\0y",
        "hdfs://host/x",
        "$(touch made)",
        " ",
    ];
    let text: String = keys.iter().enumerate().map(|(number, key)| format!("{key}\t{number}\n")).collect();
    let sandbox = Sandbox::with("in", &text);
    let script =
        "A = LOAD 'in'; B = FOREACH A GENERATE *, ''; STORE B INTO 'deep/out' USING MultiStorage('ignored', '0,2,0');
        C = LOAD 'deep/out' AS (key, n); STORE C INTO 'back';";
    sandbox.run_with(TINY_BATCHES, script).output();
    assert_eq!(
        (sandbox.list("deep"), sandbox.list("")),
        (vec!["out".to_owned()], ["back", "data", "deep", "in", "script.pig"].map(String::from).into())
    );
    assert_eq!(sorted_lines(&sandbox.stored("back")), sorted_lines(&text));
    sandbox.write("long", "k".repeat(300));
    sandbox.run("A = LOAD 'long'; STORE A INTO 'new' USING MultiStorage('new', '0');").fails_with(&["too long"]);
}

#[test]
fn many_keys_over_many_tasks_make_one_file_each_in_order() {
    let line = |number: usize| format!("{}\t{number:040}\n", number % 300);
    let sandbox = Sandbox::with("in", (0..120_000).map(line).collect::<String>());
    sandbox
        .run_with(&["-Dpig.exec.split.size=500K"], "A = LOAD 'in'; STORE A INTO 'out' USING MultiStorage('out', '0');")
        .output();
    assert_eq!(files_under(&sandbox.path("out")).len(), 301);
    for key in 0..300 {
        assert!(
            sandbox.read(&format!("out/{key}/{key}-0000")) == (key..120_000).step_by(300).map(line).collect::<String>()
        );
    }
}

#[test]
fn binary_formats_give_each_row_once_wherever_splits_fall() {
    let columns = "n int, s string, t struct<d:double,b:array<struct<l:bigint>>>, m map<string,int>";
    let hive = ["textfile", "sequencefile", "rcfile", "rcbinary", "orc", "parquet", "avro"]
        .map(|format| format!("HiveFiles('{format}', '{columns}')"));
    let mut random = Rng::with_seed(3);
    let mut line = |number: usize| {
        let fields = [
            format!("{number}"),
            "x".repeat(number % 40 + 1),
            format!("(0.5,{{({number}),(7)}})"),
            "[a#1,b#]".to_owned(),
        ];
        fields.map(|field| if random.usize(..5) == 0 { String::new() } else { field }).join("\t") + "\n"
    };
    let text: String = (0..1500).map(&mut line).collect();
    for format in hive.iter().map(String::as_str).chain(["BinStorage", "AvroStorage", "OrcStorage('-k')"]) {
        let sandbox = Sandbox::with("in", &text);
        let script = format!(
            "A = LOAD 'in' AS (n:int, s:chararray, t:(d:double, b:{{(l:long)}}), m:map[int]); STORE A INTO 'out' USING {format};
            B = LOAD 'out' USING {format}; STORE B INTO 'back'; C = FOREACH B GENERATE $3#'a', $2.$0; STORE C INTO 'some';
            D = FOREACH A GENERATE $3#'a', $2.$0; STORE D INTO 'expected';"
        );
        sandbox.run_with(&[&format!("-Dpig.exec.split.size={}", random.usize(900..5000))], &script).output();
        assert!(sandbox.stored("back") == text && sandbox.stored("some") == sandbox.stored("expected"), "{format}");
    }
}

#[test]
fn parquet_text_is_read_back_through_dictionaries_runs_and_nulls() {
    // The first column outgrows its dictionary, the second has long runs, and the third starts with pages of nulls.
    let line = |row: usize| {
        let late = if row < 2500 || row.is_multiple_of(5) { String::new() } else { format!("é{}", row % 300) };
        format!("{:0400}\t{}\t{late}\t\n", row / 2, row / 999)
    };
    let text: String = (0..7003).map(line).collect();

    for codec in ["uncompressed", "snappy", "gzip", "zstd", "lz4"] {
        let sandbox = Sandbox::with("in", &text);
        let script = format!(
            "SET parquet.compression {codec}; SET parquet.page.row.count.limit 1001; SET pig.exec.split.size 10M;
            A = LOAD 'in' AS (a:chararray, b:chararray, c:chararray, d:chararray); STORE A INTO 'out' USING ParquetStorer;
            B = LOAD 'out' USING ParquetLoader; STORE B INTO 'back';"
        );
        sandbox.run(&script).output();
        assert!(sandbox.stored("back") == text, "{codec}");
    }
}

#[test]
fn a_stripe_or_row_group_that_is_larger_than_the_memory_limit_is_read_in_pieces() {
    const MOST_KILOBYTES: usize = (2 * 8 + 100) << 10;
    let sandbox =
        Sandbox::with("in", (0..240).map(|row| format!("{row:0500}").repeat(1000) + "\n").collect::<String>());
    sandbox.write("peak.sh", "grep VmHWM /proc/$PPID/status");

    for (storer, loader) in [("OrcStorage('-c none -s 200000000')", "OrcStorage"), ("ParquetStorer", "ParquetLoader")] {
        let store = format!("A = LOAD 'in' AS (s:chararray); STORE A INTO '{loader}' USING {storer};");
        let options = ["-Dpig.exec.split.size=1G", "-Dparquet.compression=none", "-Dpig.memory.limit=4G"];
        sandbox.run_with(&[&options[..], &["-Dpig.exec.threads=1"]].concat(), &store).output();

        let script = format!(
            "A = LOAD '{loader}' USING {loader}; B = FILTER A BY ENDSWITH(s, '0239'); C = FOREACH B GENERATE SIZE(s);
            DUMP C;\nsh bash peak.sh"
        );
        let printed = sandbox.run_with(&["-Dpig.memory.limit=8MB", "-Dpig.exec.threads=1"], &script).output();
        let [size, _, peak, _] = printed.split_whitespace().collect::<Vec<_>>()[..] else { panic!("{printed}") };
        assert!(size == "(500000)" && peak.parse::<usize>().unwrap() < MOST_KILOBYTES, "{loader}: {printed}");
    }
}

#[test]
fn a_value_that_its_column_cannot_hold_is_refused() {
    for (value, column, cause) in [
        ("300", "tinyint", "300 does not fit in 8 bits"),
        ("3000000000L", "int", "'3000000000' is not an int"),
        ("1.5", "bigint", "'1.5' is not a long"),
        ("'x'", "double", "'x' is not a double"),
        ("1.234BD", "decimal(5,2)", "1.234 does not fit in decimal(5,2)"),
        ("ToDate('2020-01-01T10:00Z')", "date", "time of day"),
    ] {
        for format in ["textfile", "rcbinary", "orc", "parquet"] {
            let script = format!(
                "A = LOAD 'data/depts.csv'; B = FOREACH A GENERATE {value}; STORE B INTO 'out' USING HiveFiles('{format}', 'c {column}');"
            );
            Sandbox::new().run(&script).fails_with(&["in `c`", cause]);
        }
    }
    let script = "A = LOAD 'data/depts.csv'; B = FOREACH A GENERATE 'a\\nb'; STORE B INTO 'out' USING HiveFiles('textfile', 'c string');";
    Sandbox::new().run(script).fails_with(&["escape.delim"]);
}

#[test]
fn hive_columnar_loader_adds_partitions_and_keeps_a_range_of_days() {
    let sandbox = Sandbox::with("in", "1\t2009-10-01\n2\t2009-10-02\n3\t2009-10-03\n4\t\n");
    let script =
        "A = LOAD 'in' AS (n:int, day); STORE A INTO 'out' USING HiveFiles('rcfile', 'n int', 'partition.by=daydate');
        B = LOAD 'out' USING HiveColumnarLoader('N long', '2009-10-02:2009-10-03'); DESCRIBE B; DUMP B;";
    assert_eq!(sandbox.run(script).output(), "B: {N: long,daydate: chararray}\n(2,2009-10-02)\n(3,2009-10-03)\n");
    assert!(sandbox.path("out/daydate=__HIVE_DEFAULT_PARTITION__").is_dir());
}
