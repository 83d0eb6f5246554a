//! `pig lsp`: the protocol's rules, and its answers on the conformance scripts. `tests/editor/` has each feature.
//!
//! A share of the scripts is taken. `EVERY_CASE=1` takes all of them.

mod client;

use std::collections::HashSet;

use client::Client;
use lsp_server::{ErrorCode, Message};
use serde_json::{Value, json};

use crate::cases::{Case, all_cases};
use crate::sandbox::{Sandbox, project_path};

const REQUESTS: [&str; 8] =
    ["hover", "completion", "definition", "references", "prepareRename", "rename", "formatting", "semanticTokens/full"];

/// Those that run, with no option that the server lacks, and with their scripts.
fn one_case_in(count: usize) -> impl Iterator<Item = (Case, String)> {
    let count = if std::env::var_os("EVERY_CASE").is_some() { 1 } else { count };
    let cases = all_cases().into_iter().filter(|case| case.succeeds() && case.arguments.is_empty());

    let with_scripts = cases.filter_map(|case| String::from_utf8(case.script()).ok().map(|script| (case, script)));
    with_scripts.filter(|(_, script)| !script.contains('\r')).step_by(count)
}

fn code_of(outcome: Result<Value, lsp_server::ResponseError>) -> Option<i32> {
    outcome.err().map(|error| error.code)
}

#[test]
fn the_exit_code_tells_whether_there_was_a_shutdown() {
    let sandbox = Sandbox::new();
    let mut client = Client::spawn(&sandbox, &["--stdio".to_owned()]);
    assert_eq!(code_of(client.ask_at("hover", 0)), Some(ErrorCode::ServerNotInitialized as i32));

    client.request("initialize", json!({})).unwrap();
    client.request("shutdown", Value::Null).unwrap();
    assert_eq!(code_of(client.ask_at("hover", 0)), Some(ErrorCode::InvalidRequest as i32));
    client.notify("exit", Value::Null);
    assert_eq!(client.leave(), Some(0));

    assert_eq!(Client::start(&sandbox, &[]).leave(), Some(1));
}

#[test]
fn a_bad_message_is_refused_and_the_server_goes_on() {
    let sandbox = Sandbox::new();
    let mut client = Client::start(&sandbox, &[]);

    assert_eq!(code_of(client.ask_at("hover", 0)), Some(ErrorCode::InvalidParams as i32));
    assert_eq!(code_of(client.ask_at("codeLens", 0)), Some(ErrorCode::MethodNotFound as i32));
    assert_eq!(code_of(client.request("textDocument/hover", json!(7))), Some(ErrorCode::InvalidParams as i32));

    client.send_bytes(b"Content-Length: 3\r\n\r\n{\xff}");
    client.notify("textDocument/didChange", json!({"textDocument": 7}));
    for _ in 0..2 {
        assert!(matches!(client.receive(), Message::Notification(told) if told.method == "window/showMessage"));
    }

    client.open("pig", "é = LOAD 'a';\ra = LOAD 'a' AS (x:int);");
    let mut hover = |line: u32, character: u32| {
        let position = json!({"line": line, "character": character});
        client
            .request("textDocument/hover", json!({"textDocument": {"uri": client.uri}, "position": position}))
            .unwrap()
    };
    assert_eq!([hover(0, 1), hover(0, 900), hover(900, 0)], [Value::Null, Value::Null, Value::Null]);
    assert_eq!(hover(1, 0)["contents"], json!({"kind": "plaintext", "value": "a: {x: int}"}));
}

#[test]
fn options_that_would_run_something_are_refused() {
    Sandbox::new().pig(&["lsp", "--run-commands"]).fails_with(&["runs nothing"]);
}

#[test]
fn a_script_that_runs_has_no_error() {
    for (case, script) in one_case_in(25) {
        let found = Client::start(&case.lay_out(), &[]).open("pig", &script);
        assert!(found.iter().all(|problem| problem["severity"] != 1), "{}: {found:?}", case.name);
    }
}

#[test]
fn a_renamed_script_gives_the_same_rows() {
    let (mut renamed_count, mut refused_count) = (0, 0);

    for (case, script) in one_case_in(60) {
        let sandbox = case.lay_out();
        let mut client = Client::start(&sandbox, &[]);
        client.open("pig", &script);

        let is_in_word = |at: usize| script.as_bytes()[at].is_ascii_alphanumeric() || script.as_bytes()[at] == b'_';
        let mut definitions = HashSet::new();
        let mut versions = Vec::new();

        for start in (0..script.len()).filter(|&at| is_in_word(at) && (at == 0 || !is_in_word(at - 1))) {
            let definition = client.ask_at("definition", start).unwrap();
            if definition.is_null() || !definitions.insert(definition.to_string()) {
                continue;
            }
            match client.ask_at("rename", start) {
                Ok(edit) => versions.push(client.edited(&edit["changes"][&client.uri])),
                Err(_) => refused_count += 1,
            }
        }

        // Each run takes a while, and the versions that change most are the likeliest to be wrong.
        versions.sort_by_key(|version| std::cmp::Reverse(version.matches("fresh_name").count()));
        renamed_count += versions.len();
        for version in versions.iter().take(2) {
            let [before, after] = [&script, version].map(|script| rows_of(&case, script));
            assert_eq!(before, after, "{}:\n{version}", case.name);
        }
    }
    assert!(renamed_count > 4 * refused_count, "{renamed_count} were renamed, and {refused_count} refused");
}

/// What is printed, without the schemas, which show the new name, and what is stored.
fn rows_of(case: &Case, script: &str) -> (Vec<String>, Vec<Vec<u8>>) {
    let sandbox = case.lay_out();
    let printed = sandbox.run(script).output();
    let mut rows: Vec<String> = printed.lines().filter(|line| line.starts_with('(')).map(str::to_owned).collect();
    if !case.flags.iter().any(|flag| flag == "ordered") {
        rows.sort();
    }

    let stored = crate::sandbox::files_under(&sandbox.path("out"));
    let is_comparable = |file: &&std::path::PathBuf| file.extension().is_none_or(|suffix| suffix != "avro");
    (rows, stored.iter().filter(is_comparable).map(|file| std::fs::read(file).unwrap()).collect())
}

/// The text as it might be while it is typed: cut short, with a piece missing, or with a stray one.
fn damaged(text: &str, random: &mut fastrand::Rng) -> (String, usize) {
    const STRAYS: [&str; 16] =
        ["'", "(", ")", "{", "}", "$", "${", "::", ".", ";", "=", "é😀", "/*", "`", "%declare ", " AS ("];

    let at = text.floor_char_boundary(random.usize(..=text.len()));
    let (before, after) = text.split_at(at);
    let rest = match random.u8(..3) {
        0 => "",
        1 => &after[after.ceil_char_boundary(random.usize(..20).min(after.len()))..],
        _ => after,
    };

    let stray = if random.bool() { STRAYS[random.usize(..STRAYS.len())] } else { "" };
    (format!("{before}{stray}{rest}"), at + stray.len())
}

#[test]
fn no_request_fails_on_a_damaged_script() {
    let sandbox = Sandbox::new();
    let mut client = Client::start(&sandbox, &[]);
    let mut random = fastrand::Rng::with_seed(22);

    let pig_latin = one_case_in(12).map(|(_, script)| ("pig", script));
    let hiveql = std::fs::read_to_string(project_path("tests/data/editor/queries.sql")).unwrap();
    let hiveql_count = if std::env::var_os("EVERY_CASE").is_some() { 1500 } else { 30 };

    for (language, script) in pig_latin.chain(std::iter::repeat_n(("sql", hiveql), hiveql_count)) {
        let (text, cursor) = damaged(&script, &mut random);
        let found = client.open(language, &text);
        assert!(!json!(found).to_string().contains("fault of its own"), "{text}");

        for method in REQUESTS {
            let code = code_of(client.ask_at(method, cursor));
            assert!(
                code.is_none_or(|code| code == ErrorCode::RequestFailed as i32),
                "{method} at {cursor} of:\n{text}"
            );
        }
    }
}
