//! Numbers, dates and nulls in each field's own style.

use super::{Loaded, load, load_with};
use crate::sandbox::Sandbox;

/// A field `v` with these values, beside a field of numbers that tells nothing.
fn field_with(values: &[&str], delimiter: char, options: &str) -> Loaded {
    let rows: String = values.iter().map(|value| format!("1{delimiter}{value}\n")).collect();
    load_with("in.csv", format!("n{delimiter}v\n{rows}"), options)
}

#[track_caller]
fn gives<'a>(loaded: &'a Loaded, ty: &str, values: &[&str]) -> &'a Loaded {
    loaded.is(&format!("n:long,v:{ty}"), &values.iter().map(|value| format!("(1,{value})\n")).collect::<String>())
}

#[test]
fn numbers_that_leave_no_doubt() {
    let cases: [(&[&str], &str, &[&str]); 10] = [
        (&["1,234.5", "12"], "double", &["1234.5", "12.0"]),
        (&["1.234,5", "-0,25", "1,5E-03"], "double", &["1234.5", "-0.25", "0.0015"]),
        (&["1,234,567", "1,000"], "long", &["1234567", "1000"]),
        (&["12,500", "950"], "long", &["12500", "950"]),
        (&["1\u{A0}234", "12 345", "7"], "long", &["1234", "12345", "7"]),
        (&["$1,200.50", "-$3", "($4.25)"], "double", &["1200.5", "-3.0", "-4.25"]),
        (&["12-", "−3", "(4)"], "long", &["-12", "-3", "-4"]),
        (&["1.234", "2.500"], "double", &["1.234", "2.5"]),
        (&["09510", "12345"], "chararray", &["09510", "12345"]),
        (&["192.168.100.200", "172.116.254.101"], "chararray", &["192.168.100.200", "172.116.254.101"]),
    ];
    for (written, ty, values) in cases {
        gives(&field_with(written, '\t', ""), ty, values);
    }
}

#[test]
fn a_doubtful_number_is_text_until_another_field_or_an_option_settles_it() {
    gives(&field_with(&["1,234", "5,678"], '\t', ""), "chararray", &["1,234", "5,678"]).says(&[
        "'1,234'",
        "'-decimal v=.'",
        "'-decimal v=,'",
    ]);
    gives(&field_with(&["1.234"], ';', ""), "chararray", &["1.234"]).says(&["'-decimal v=.'"]);

    gives(&field_with(&["1,234", "5,678"], '\t', "'-decimal v=.'"), "long", &["1234", "5678"]).is_silent();
    gives(&field_with(&["1,234", "5,678"], '\t', "'-decimal ,'"), "double", &["1.234", "5.678"]).is_silent();
    gives(&field_with(&["1.234"], ';', "'-decimal v=.'"), "double", &["1.234"]).is_silent();

    load("a;b\n1.234;0,5\n").is("a:long,b:double", "(1234,0.5)\n").is_silent();
    load("a\tb\n1,234\t0.5\n").is("a:long,b:double", "(1234,0.5)\n").is_silent();
}

#[test]
fn dates_that_leave_no_doubt() {
    let midnight = [
        "2024-01-31",
        "2024/01/31",
        "31.01.2024",
        "31/01/2024",
        "1/31/2024",
        "31 Jan 2024",
        "January 31, 2024",
        "31-JAN-2024",
    ];
    for written in midnight {
        gives(&field_with(&[written, "NA"], '\t', ""), "datetime", &["2024-01-31T00:00:00.000Z", ""]).is_silent();
    }

    let afternoon = [
        "2024-01-31 14:05:00",
        "1/31/2024 2:05 PM",
        "31.01.2024 14:05",
        "2024-01-31 14:05:00 UTC",
        "Wed, 31 Jan 2024 15:05:00 +0100",
    ];
    for written in afternoon {
        gives(&field_with(&[written], '\t', ""), "datetime", &["2024-01-31T14:05:00.000Z"]).is_silent();
    }
    gives(&field_with(&["2024-01-31T14:05:00.123456Z"], ',', ""), "datetime", &["2024-01-31T14:05:00.123Z"])
        .says(&["past the millisecond"]);
}

#[test]
fn a_doubtful_date_is_text_until_another_field_or_an_option_settles_it() {
    gives(&field_with(&["01/02/2024"], ',', ""), "chararray", &["01/02/2024"])
        .says(&["'-date v=dd/MM/yyyy' or '-date v=MM/dd/yyyy'"]);
    gives(&field_with(&["1/31/24"], ',', ""), "chararray", &["1/31/24"]).says(&["'-date v=MM/dd/yy'"]);

    gives(&field_with(&["01/02/2024"], ',', "'-date v=dd/MM/yyyy'"), "datetime", &["2024-02-01T00:00:00.000Z"])
        .is_silent();
    gives(
        &field_with(&["1/2/24 9h"], ',', "'-date MM/dd/yy H\\'h\\' -header'"),
        "datetime",
        &["2024-01-02T09:00:00.000Z"],
    )
    .is_silent();
    load_with("in.csv", "a,b\n01/02/2024,2024-02-13\n", "'-date dd/MM/yyyy'")
        .is("a:datetime,b:datetime", "(2024-02-01T00:00:00.000Z,2024-02-13T00:00:00.000Z)\n");
    load("a,b\n01/02/2024,13/02/2024\n")
        .is("a:datetime,b:datetime", "(2024-02-01T00:00:00.000Z,2024-02-13T00:00:00.000Z)\n");
}

#[test]
fn a_time_that_the_zone_skips_names_the_zone() {
    let sandbox = Sandbox::with("in.csv", "id,at\n1,2024-03-10 02:30:00\n");
    let script = "r = LOAD 'in.csv' USING AutoStorage(); DUMP r;";
    sandbox.run_with(&["-Dpig.datetime.default.tz=America/New_York"], script).fails_with(&[
        "in.csv:2",
        "clocks skip",
        "pig.datetime.default.tz",
    ]);
}

#[test]
fn markers_are_null_where_the_file_shows_it() {
    gives(&field_with(&["1", "NA", "-", "?", "null"], ',', ""), "long", &["1", "", "", "", ""]).is_silent();
    gives(&field_with(&["a", "\\N", "-"], '\t', ""), "chararray", &["a", "", "-"]).is_silent();
    gives(&field_with(&["a", "NA"], ',', ""), "chararray", &["a", "NA"]).says(&["'-null v=NA'"]);
    gives(&field_with(&["a", "NA"], ',', "'-null v=NA'"), "chararray", &["a", ""]).is_silent();
    gives(&field_with(&["5", "-999"], ',', "'-null -999'"), "long", &["5", ""]).is_silent();

    load("km,plane,land\nNA,NA,NA\n1,N14228,NO\n")
        .is("km:long,plane:chararray,land:chararray", "(,,NA)\n(1,N14228,NO)\n")
        .says(&["`land`"]);
}

#[test]
fn a_word_among_numbers_makes_text_with_a_note() {
    gives(&field_with(&["1", "2", "many"], ',', ""), "chararray", &["1", "2", "many"])
        .says(&["sorts as text", "'-null v=many'"]);
    gives(&field_with(&["1", "2", "many"], ',', "'-null v=many'"), "long", &["1", "2", ""]).is_silent();
}

#[test]
fn a_type_from_as_is_cast_in_the_fields_style() {
    let sandbox = Sandbox::with("in.csv", "a;b;c\n1,5;31.01.2024;2,5\n2;soon;3\n");
    let run = sandbox.run(
        "r = LOAD 'in.csv' USING AutoStorage('-date b=dd.MM.yyyy') AS (x:float, y:datetime, z:chararray); DUMP r;",
    );
    assert!(run.stderr.contains("`y` is not a datetime"), "{}", run.stderr);
    assert_eq!(run.output(), "(1.5,2024-01-31T00:00:00.000Z,2,5)\n(2.0,,3)\n");
}
