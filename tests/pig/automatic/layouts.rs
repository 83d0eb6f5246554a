//! Delimiters, quotes, titles and headers.

use super::{load, load_from, load_with, with_unsampled};
use crate::sandbox::{Sandbox, gzip};

const SCHEMA: &str = "town:chararray,km:long,rain:double";
const ROWS: &str = "(Oslo, Norway,12,1.5)\n(Bergen,,22.25)\n(Bodø,1300,0.75)\n";
const CLEAN: &str = "town,km,rain\n\"Oslo, Norway\",12,1.5\nBergen,,22.25\nBodø,1300,0.75\n";

fn with_delimiter(delimiter: &str) -> String {
    "town|km|rain\nOslo, Norway|12|1.5\nBergen||22.25\nBodø|1300|0.75\n".replace('|', delimiter)
}

#[test]
fn a_file_as_people_save_it_gives_the_clean_rows_without_a_word() {
    let utf16: Vec<u8> = "\u{FEFF}".encode_utf16().chain(CLEAN.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let mut files: Vec<Vec<u8>> = vec![utf16, gzip(CLEAN.as_bytes())];
    files.extend([";", "\t", "|", "::", "\u{1}"].map(|delimiter| with_delimiter(delimiter).into()));
    files.extend(
        [
            CLEAN.to_owned(),
            format!("\u{FEFF}{}", CLEAN.replace('\n', "\r\n")),
            CLEAN.replace('\n', "\r"),
            CLEAN.trim_end().to_owned(),
            format!("\n\n{}\n \n", CLEAN.replace("\nBergen", "\n\nBergen")),
            CLEAN.replace('\n', ",\n"),
            CLEAN.replace("5\n", "5,\n"),
            format!("sep=;\n{}", with_delimiter(";")),
            format!("# Towns, with rain\n# 2024\n{CLEAN}"),
            with_delimiter(" | "),
            format!("\"{}\"\n", with_delimiter("\",\"").trim_end().replace('\n', "\"\n\"")),
            "town, km, rain\n\"Oslo, Norway\", 12, 1.5\nBergen, , 22.25\nBodø, 1300, 0.75\n".to_owned(),
            "town,km,rain\n'Oslo, Norway',12,1.5\n'Bergen',,22.25\n'Bodø',1300,0.75\n".to_owned(),
            "town;km;rain\nOslo, Norway;12;1,5\nBergen;;22,25\nBodø;1.300;0,75\n".to_owned(),
        ]
        .map(Vec::from),
    );

    for file in files {
        load(file).is(SCHEMA, ROWS).is_silent();
    }
}

#[test]
fn titles_and_empty_rows_are_left_out_with_a_note() {
    let prefaces =
        ["Rain by town\n\n", "Rain,,\n,,\n", "Made by,Ann,\nOn,2024-01-31,\n\n", "A 5\" gauge, by the sea\n\n"];
    for preface in prefaces {
        let lines = preface.lines().count();
        load(format!("{preface}{CLEAN}"))
            .is(SCHEMA, ROWS)
            .says(&[&format!("line {}", lines + 1), &format!("'-skip {lines}'")]);
        load_with("in.csv", format!("{preface}{CLEAN}"), &format!("'-skip {lines}'")).is(SCHEMA, ROWS).is_silent();
    }

    load(format!("{CLEAN},,\n,,\n")).is(SCHEMA, ROWS).says(&["empty rows", "'-noskipempty'"]);
    load_with("in.csv", format!("{CLEAN},,\n"), "'-noskipempty'").is(SCHEMA, &format!("{ROWS}(,,)\n")).is_silent();
    load(CLEAN.replace("\nBergen", "\n# wet\nBergen")).is(SCHEMA, ROWS).says(&["'# wet'", "'-nocomment'"]);

    let with_total = format!("{CLEAN}Total,1312,24.5\n");
    load(&with_total).says(&["row of totals", "'-comment Total'"]);
    load_with("in.csv", &with_total, "'-comment Total'").is(SCHEMA, ROWS).is_silent();
}

#[test]
fn a_first_row_is_a_header_only_if_it_looks_like_one() {
    load("Oslo,12\nBergen,7\n").is("f0:chararray,f1:long", "(Oslo,12)\n(Bergen,7)\n").is_silent();
    load("Oslo,,\nBergen,7,1\nBodø,8,2\n").is("f0:chararray,f1:long,f2:long", "(Oslo,,)\n(Bergen,7,1)\n(Bodø,8,2)\n");
    load("land,2019,2020\nNorway,5.3,5.4\n")
        .is("land:chararray,f2019:double,f2020:double", "(Norway,5.3,5.4)\n")
        .is_silent();
    load("\"km\",\"rain\"\n\"a\",12,1.5\n\"b\",7,2\n")
        .is("f0:chararray,km:long,rain:double", "(a,12,1.5)\n(b,7,2.0)\n");
    load(",km\n0,12\n1,7\n").is("f0:long,km:long", "(0,12)\n(1,7)\n").is_silent();
    load("\"two\nlines\",group\n1,2\n").is("two_lines:long,group_:long", "(1,2)\n").is_silent();
    load("town,km\n").is("town:bytearray,km:bytearray", "");

    load("id,town\nA,Oslo\nB,Mo\nC,Bodø\n")
        .is("id:chararray,town:chararray", "(A,Oslo)\n(B,Mo)\n(C,Bodø)\n")
        .is_silent();
    load("km rain\n1 2\n3 4\n").is("km:long,rain:long", "(1,2)\n(3,4)\n").is_silent();

    load("Ann,ann@example.com\nBo,bo@example.com\n")
        .is("f0:chararray,f1:chararray", "(Ann,ann@example.com)\n(Bo,bo@example.com)\n");

    let words = "town,land\nOslo,Norway\n";
    load(words).is("town:chararray,land:chararray", "(Oslo,Norway)\n").says(&["'town,land'", "'-noheader'"]);
    load_with("in.csv", words, "'-header'").is_silent();
    load_with("in.csv", words, "'-noheader'")
        .is("f0:chararray,f1:chararray", "(town,land)\n(Oslo,Norway)\n")
        .is_silent();
    load_with("part-m-00000", "Ann\tOslo\nBo\tBergen\n", "")
        .is("f0:chararray,f1:chararray", "(Ann,Oslo)\n(Bo,Bergen)\n");
}

#[test]
fn a_header_that_does_not_fit_its_rows_is_never_passed_over() {
    for file in ["town,rain\nOslo,1,5\nMo,2,5\n", "town;rain\nOslo;1\nMo;2;5\n", "town;rain\nOslo;1;2;3\nMo;4;5;6\n"] {
        Sandbox::with("in.csv", file)
            .run("r = LOAD 'in.csv' USING AutoStorage(); DUMP r;")
            .fails_with(&["but the table has 2"]);
    }
    load("km\train\na\t1\t2\nb\t3\t4\n")
        .is("f0:chararray,km:long,rain:long", "(a,1,2)\n(b,3,4)\n")
        .says(&["one name too few"]);

    load(CLEAN.repeat(2)).says(&["the header comes again", "'-comment town,km,rain'"]);
    load_with("in.csv", CLEAN.repeat(2), "'-comment town,km,rain'").is(SCHEMA, &ROWS.repeat(2)).is_silent();
}

#[test]
fn text_that_is_not_a_usual_table() {
    let prose = "It was late, and cold.\nNobody came.\nWe left; they stayed.\nThe end.\n";
    load_with("story.txt", prose, "")
        .is("line:chararray", &prose.lines().map(|line| format!("({line})\n")).collect::<String>());
    load("price\n1,5\n22,25\n").is("price:double", "(1.5)\n(22.25)\n");
    load("km\n1\n\n3\n").is("km:long", "(1)\n()\n(3)\n");

    let cars = "18.0   8  307.0\t\"chevrolet malibu\"\n 9.5   4   97.5\t\"ford, pinto\"\n";
    load_with("cars.data", cars, "")
        .is("f0:double,f1:long,f2:double,f3:chararray", "(18.0,8,307.0,chevrolet malibu)\n(9.5,4,97.5,ford, pinto)\n");
    load_with("in.tsv", "name\tborn\n\"Weird Al\" Y\t1959\n\"Open\t1960\nAnn\t1961\n", "")
        .is("name:chararray,born:long", "(\"Weird Al\" Y,1959)\n(\"Open,1960)\n(Ann,1961)\n");
    load("id\tsize\n1\t\"5\"\"\t6\"\"\t7\"\n").is("id:long,size:chararray", "(1,5\"\t6\"\t7)\n");
    load("id,tags\n1,a|b|c\n2,d|e|f\n").is("id:long,tags:chararray", "(1,a|b|c)\n(2,d|e|f)\n");
}

#[test]
fn quotes_tell_the_empty_string_from_null() {
    let sandbox = Sandbox::with("in.csv", "id,s\n1,\n2,\"\"\n3,\"NA\"\nNA,NA\n5,\"a\n\"\"b\"\"\"\n6,5\" nail\n7,\n");
    let script = "r = LOAD 'in.csv' USING AutoStorage(); s = FOREACH r GENERATE id, SIZE(s); DUMP s;";
    assert_eq!(sandbox.run(script).output(), "(1,)\n(2,0)\n(3,2)\n(,)\n(5,5)\n(6,7)\n(7,)\n");
}

#[test]
fn each_file_may_have_titles_of_its_own_but_not_other_columns() {
    let sandbox = Sandbox::with("in/a.csv", "Rain\n\ntown,km\nOslo,1\n");
    sandbox.write("in/b.csv", "Town,KM\nBergen,2.5\n");
    load_from(&sandbox, "in", "").is("town:chararray,km:double", "(Oslo,1.0)\n(Bergen,2.5)\n");

    sandbox.write("in/c.csv", "km,town\n3,Bodø\n");
    sandbox
        .run("r = LOAD 'in' USING AutoStorage(); DUMP r;")
        .fails_with(&["c.csv starts with (km, town)", "UNION ONSCHEMA"]);
}

#[test]
fn what_a_sample_missed_is_an_error_whose_advice_works() {
    let count = |file: &str, using: &str| {
        let script = format!(
            "r = LOAD 'in.csv' USING {using}; n = FOREACH (GROUP r ALL) GENERATE COUNT_STAR(r), MAX(r.$1); DUMP n;"
        );
        Sandbox::with("in.csv", file).run(&script)
    };
    let file = |odd: &str| with_unsampled("town,km\n", "Oslo,12\n", odd);

    count(&file("\"Mo,\ni Rana\",99\n"), "AutoStorage()").fails_with(&["in.csv:125002", "'-multiline'"]);
    assert_eq!(count(&file("\"Mo,\ni Rana\",99\n"), "AutoStorage('-multiline')").output(), "(392858,99)\n");
    assert_eq!(count(&file("\"Mo, Rana\",99\n"), "AutoStorage()").output(), "(392858,99)\n");

    count(&file("Mo,99.5\n"), "AutoStorage()").fails_with(&["`km` is '99.5' at in.csv:125002", "AS (town, km:double)"]);
    assert_eq!(count(&file("Mo,99.5\n"), "AutoStorage() AS (town, km:double)").output(), "(392858,99.5)\n");

    count(&file("Mo,far\n"), "AutoStorage()").fails_with(&["'-null km=far'"]);
    assert_eq!(count(&file("Mo,far\n"), "AutoStorage('-null km=far')").output(), "(392858,12)\n");
    count(&file("Mo,1,2\n"), "AutoStorage()").fails_with(&["in.csv:125002 has 3 fields", "extra1"]);
}

#[test]
fn options_are_honoured_or_refused() {
    let sandbox = Sandbox::with("in.csv", CLEAN);
    sandbox.write("in.json", "{\"a\":1}\n");
    let refused = [
        ("in.csv", "'-delimter ;'", "did you mean `-delimiter`"),
        ("in.csv", "','", "options with names"),
        ("in.csv", "'-skip two'", "number of lines"),
        ("in.csv", "'-header yes'", "takes no value"),
        ("in.csv", "'-date dya=dd/MM/yyyy'", "`dya`, which is not a field"),
        ("in.csv", "'-decimal ;'", "`.` or `,`"),
        ("in.csv", "'-quote none -multiline'", "needs double quotes"),
        ("in.json", "'-header'", "is for delimited text"),
        ("absent.csv", "", "absent.csv"),
    ];
    for (path, options, words) in refused {
        sandbox.run(&format!("r = LOAD '{path}' USING AutoStorage({options}); DUMP r;")).fails_with(&[words]);
    }
    load_from(&sandbox, "in.json", "'-format lines'").is("line:chararray", "({\"a\":1})\n");
}

#[test]
fn random_tables_load_as_they_were_written() {
    let mut random = fastrand::Rng::with_seed(21);
    for _ in 0..40 {
        let delimiter = [",", ";", "\t", "|"][random.usize(..4)];
        let has_commas = random.bool();
        let cell = |text: &str| match text.contains(delimiter) || text.contains(['"', '\n']) {
            true => format!("\"{}\"", text.replace('"', "\"\"")),
            false => text.to_owned(),
        };

        let mut file =
            ["A title\n\n", "", ""][random.usize(..3)].to_owned() + &["id", "note", "price"].join(delimiter) + "\n";
        let mut rows = String::new();
        for id in 0..random.usize(3..30) {
            let words: Vec<&str> = (0..random.usize(1..4))
                .map(|_| ["red", "a, b", "x;y", "p|q", "say \"hi\"", "one\ntwo"][random.usize(..6)])
                .collect();
            let price = format!("{}.5", random.i32(-99..999));
            let written = if has_commas { price.replace('.', ",") } else { price.clone() };

            file += &([id.to_string(), cell(&words.join(" ")), cell(&written)].join(delimiter) + "\n");
            rows += &format!("({id},{},{price})\n", words.join(" "));
        }
        load(file.replace('\n', ["\n", "\r\n"][random.usize(..2)])).is("id:long,note:chararray,price:double", &rows);
    }
}
