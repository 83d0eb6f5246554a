//! Formats other than delimited text and JSON, and folders.

use super::{load_from, load_with};
use crate::sandbox::Sandbox;

#[test]
fn what_pig_stores_is_known_by_its_contents() {
    let sandbox = Sandbox::with("in", "1\tAnn\n2\tBo\n");
    let storers = ["ParquetStorer", "OrcStorage", "AvroStorage", "JsonStorage", "PigStorage(',', '-schema')"];

    for (number, storer) in storers.iter().enumerate() {
        sandbox
            .run(&format!("r = LOAD 'in' AS (id:int, name:chararray); STORE r INTO 'out{number}' USING {storer};"))
            .output();
        load_from(&sandbox, &format!("out{number}"), "").is("id:int,name:chararray", "(1,Ann)\n(2,Bo)\n").is_silent();
    }

    for storer in ["SequenceFileStorage", "BinStorage"] {
        sandbox
            .run(&format!("r = LOAD 'in' AS (id:int, name:chararray); STORE r INTO '{storer}' USING {storer};"))
            .output();
        assert_eq!(load_from(&sandbox, storer, "").rows, "(1,Ann)\n(2,Bo)\n");
    }
}

#[test]
fn folders_named_key_equals_value_are_fields() {
    let sandbox = Sandbox::with("in", "1\n");
    for (folder, id) in [("year=2023/land=NO", 1), ("year=2024/land=NA", 2)] {
        sandbox.write(format!("csv/{folder}/a.csv"), format!("id,km\n{id},5\n"));
        sandbox.write(format!("json/{folder}/a.json"), format!("{{\"id\":{id},\"km\":5}}\n"));
        let script = format!(
            "r = FOREACH (LOAD 'in') GENERATE {id}L AS id, 5L AS km; STORE r INTO 'parquet/{folder}' USING ParquetStorer;"
        );
        sandbox.run(&script).output();
    }

    for format in ["csv", "json", "parquet"] {
        load_from(&sandbox, format, "")
            .is("id:long,km:long,year:long,land:chararray", "(1,5,2023,NO)\n(2,5,2024,NA)\n")
            .is_silent();
        load_from(&sandbox, format, "'-folders none'").is("id:long,km:long", "(1,5)\n(2,5)\n");

        let script = format!(
            "r = LOAD '{format}' USING AutoStorage(); s = FILTER r BY year == 2024; t = FOREACH s GENERATE id; DUMP t;"
        );
        assert_eq!(sandbox.run(&script).output(), "(2)\n");
    }
}

#[test]
fn access_logs_have_named_and_typed_fields() {
    let common = "10.0.0.1 - ann [31/Jan/2024:15:05:00 +0100] \"GET /a?b=1 HTTP/1.1\" 304 -";
    let schema = "host:chararray,identity:chararray,user:chararray,time:datetime,method:chararray,path:chararray,protocol:chararray,status:long,bytes:long";
    let row = "10.0.0.1,,ann,2024-01-31T14:05:00.000Z,GET,/a?b=1,HTTP/1.1,304,";

    load_with("access.log", format!("{common}\n"), "").is(schema, &format!("({row})\n")).is_silent();
    load_with("access.log", format!("{common} \"-\" \"curl (x, y)\"\n"), "")
        .is(&format!("{schema},referrer:chararray,agent:chararray"), &format!("({row},,curl (x, y))\n"));
}

#[test]
fn xml_gives_the_element_that_repeats() {
    load_with("in.xml", "<list><name>x</name><item><v>1</v><v>2</v></item><item/></list>", "")
        .is("xml:chararray", "(<item><v>1</v><v>2</v></item>)\n(<item/>)\n");
}

#[test]
fn an_empty_file_has_no_rows_and_a_binary_one_is_refused() {
    let sandbox = Sandbox::with("empty.csv", "");
    assert_eq!(sandbox.run("r = LOAD 'empty.csv' USING AutoStorage(); DUMP r;").output(), "");
    sandbox.write("blank.csv", "\n\n");
    assert_eq!(sandbox.run("r = LOAD 'blank.csv' USING AutoStorage(); DUMP r;").output(), "");

    sandbox.write("picture", [b"GIF89a".as_slice(), &[0; 100]].concat());
    sandbox.run("r = LOAD 'picture' USING AutoStorage();").fails_with(&["picture is not text"]);
}
