//! The shape of nested JSON.

use super::{Loaded, load_with, with_unsampled};
use crate::sandbox::Sandbox;

fn load(contents: &str) -> Loaded {
    load_with("in", contents, "")
}

#[test]
fn lines_arrays_and_spread_objects_give_the_same_nested_rows() {
    let first =
        r#"{"id":1,"at":"2024-01-31T10:00:00Z","user":{"name":"Ann","2fa":true},"tags":["a","b"],"items":[{"n":1}]}"#;
    let second = r#"{"user":null,"id":2,"tags":[],"items":[{"n":2.5,"note":"x"}],"_rev":"7"}"#;
    let schema = "id:long,at:datetime,user:(name:chararray,f2fa:boolean),tags:{(value:chararray)},items:{(n:double,note:chararray)},f_rev:chararray";
    let rows = "(1,2024-01-31T10:00:00.000Z,(Ann,true),{(a),(b)},{(1.0,)},)\n(2,,,{},{(2.5,x)},7)\n";

    let files = [
        format!("{first}\n{second}\n"),
        format!("\u{FEFF}{first}\r\n\r\n{second}"),
        format!("[{first},{second}]"),
        format!("[\n  {},\n  {second}\n]\n", first.replace(",\"", ",\n \"")),
    ];
    for file in files {
        load(&file).is(schema, rows).is_silent();
    }
}

#[test]
fn one_object_may_have_a_line_for_each_member_of_its_array() {
    load("{\"kind\":\"list\",\"items\":[{\"n\":1},\n{\"n\":2}]}")
        .is("kind:chararray,items:{(n:long)}", "(list,{(1),(2)})\n")
        .is_silent();
}

#[test]
fn arrays_of_arrays_are_bags_of_bags_and_open_objects_are_maps() {
    load(r#"{"ring":[[1,2],[3]],"grid":[[{"x":1}]],"none":{}}"#).is(
        "ring:{(value:{(value:long)})},grid:{({(x:long)})},none:map[chararray]",
        "({({(1),(2)}),({(3)})},{({(1)})},[])\n",
    );

    let lines: String = (0..60).map(|key| format!("{{\"per\":{{\"k{key}\":{key}}}}}\n")).collect();
    load(&lines).is("per:map[long]", &(0..60).map(|key| format!("([k{key}#{key}])\n")).collect::<String>());
}

#[test]
fn values_of_several_kinds_are_text_with_a_note() {
    load("{\"v\":1}\n{\"v\":{\"a\":[2]}}\n").is("v:chararray", "(1)\n({\"a\":[2]})\n").says(&["`v`", "JSON text"]);
    load("{\"v\":1}\n{\"v\":\"many\"}\n").is("v:chararray", "(1)\n(many)\n").says(&["\"many\""]);
    load("{\"v\":\"31.01.2024\"}").is("v:chararray", "(31.01.2024)\n").says(&["ToDate(v, 'dd.MM.yyyy')"]);
    load("{\"v\":1}\n{\"v\":\"N/A\"}\n").is("v:long", "(1)\n()\n").is_silent();
    load("{}\n{}\n").is("Schema for r unknown.", "()\n()\n");
    Sandbox::with("in.json", "[1, 2]").run("r = LOAD 'in.json' USING AutoStorage();").fails_with(&["no JSON objects"]);
}

#[test]
fn what_a_sample_missed_is_not_lost_without_a_word() {
    let run = |odd: &str| {
        let row = format!("{{\"n\":1,\"t\":[1],\"pad\":\"{}\"}}\n", "x".repeat(2000));
        let file = row.repeat(4500) + &with_unsampled("", &row, odd);
        Sandbox::with("in.json", file).run("r = LOAD 'in.json' USING AutoStorage(); STORE r INTO 'out';")
    };

    run("{\"n\":1.5}\n").fails_with(&["`n` is '1.5' at in.json:", "not a long"]);
    let late = run("{\"n\":1,\"t\":3,\"late\":2}\n");
    assert!(
        ["had a key that a sample did not have", "another kind"].iter().all(|words| late.stderr.contains(words)),
        "{}",
        late.stderr
    );
}
