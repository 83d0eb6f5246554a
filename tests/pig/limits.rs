//! Scripts that would grow without bound. Each runs with its memory and processor time capped.

use crate::sandbox::{PIG, Run, Sandbox};

const LOAD: &str = "A = LOAD 'data/staff.tsv' AS (id:int, name:chararray);\n";

fn capped(sandbox: &Sandbox, script: &str) -> Run {
    sandbox.write("script.pig", script);
    // Most of the address space is reserved for stacks and never used.
    let command = r#"ulimit -v 4000000 -t 60 && exec "$0" -Dpig.exec.threads=2 script.pig"#;
    sandbox.command_for("bash").args(["-c", command, PIG]).output().unwrap().into()
}

fn assert_refused(sandbox: &Sandbox, scripts: &[(String, &str)]) {
    for (script, words) in scripts {
        let report = capped(sandbox, script).fails_with(&[words]).stderr;
        assert!(report.len() < 3000, "the report on `{words}` has {} bytes", report.len());
    }
}

fn generate(item: String) -> String {
    format!("{LOAD}A = FOREACH A GENERATE {item}; DUMP A;")
}

fn nested(before: &str, middle: &str, after: &str, depth: usize) -> String {
    format!("{}{middle}{}", before.repeat(depth), after.repeat(depth))
}

fn repeated(statement: &str, count: usize) -> String {
    format!("{LOAD}{}DUMP A;", statement.repeat(count))
}

#[test]
fn expressions() {
    let backtracking = |call: &str| generate(format!("{call}('{}!', '^(a+)+$', 0)", "a".repeat(60)));
    assert_refused(
        &Sandbox::new(),
        &[
            (generate(nested("(", "id", ")", 5000)), "nested more than 100 deep"),
            (generate(vec!["id"; 5000].join(" + ")), "more than 1000 operators"),
            (generate(nested("- ", "id", "", 50_000)), "more than 1000 operators"),
            (generate(nested("CASE ", "id", " WHEN 1 THEN 1 WHEN 2 THEN 3 END", 60)), "repeats its subject"),
            (generate(nested("(", "id", " IN (id, id + 1) ? 1 : 2)", 60)), "repeats its subject"),
            (generate(nested("", "TOTUPLE(id, id)", ".($0, $1)", 60)), "repeats its subject"),
            (format!("{LOAD}B = FOREACH A {{ {} GENERATE id; }};", "id = id + id; ".repeat(60)), "5000 operations"),
            (backtracking("REGEX_EXTRACT"), "backtracks too much"),
            (backtracking("STRSPLIT"), "backtracks too much"),
            (generate(format!("name MATCHES '{}'", nested("(", "", ")", 50_000))), "not a regular expression"),
            (format!("sql SELECT 1{};", " + 1".repeat(5000)), "at most 500 operators"),
        ],
    );
}

fn on_long_text(item: &str) -> String {
    format!("A = LOAD 'long' AS (s:chararray); B = FOREACH A GENERATE {}; DUMP B;", item.replace('\\', r"\\"))
}

#[test]
fn a_pattern_that_passes_over_a_long_text_again_and_again() {
    let sandbox = Sandbox::with("long", "a".repeat(1_000_000) + "!");
    let items = [
        "s MATCHES '.*a+[bc].*'",
        "REGEX_EXTRACT(s, '(?=a*[bc])', 0)",
        "REPLACE(s, 'a+[bc]|a', '')",
        r"REGEX_EXTRACT_ALL(s, '(a{60000}).*\1[bc].*')",
    ];
    assert_refused(&sandbox, &items.map(|item| (on_long_text(item), "backtracks too much")));

    sandbox.write("long", ("a".repeat(22) + "!").repeat(20_000));
    assert_refused(&sandbox, &[(on_long_text("STRSPLIT(s, '(a|a){25}')"), "backtracks too much")]);
}

#[test]
fn ordinary_patterns_take_long_texts() {
    let sandbox = Sandbox::with("long", "<b>bé  c</b> ".repeat(1_000_000) + "end=7");
    let items = r"s MATCHES '.*(x|<b).*7', REGEX_EXTRACT(s, '.*d=(\d+)', 1), REGEX_EXTRACT(s, '.*x=(\d+)', 1),
        SIZE(REPLACE(s, '\s+', '')), REPLACE(s, '<(\w+)>.*?</\1> ', '')";
    assert_eq!(capped(&sandbox, &on_long_text(items)).output(), "(true,7,,10000005,end=7)\n");
    sandbox.write("long", "a".repeat(1_000_000) + " x@y");
    assert_eq!(capped(&sandbox, &on_long_text(r"REGEX_EXTRACT(s, '(\w+)@(\w+)', 2)")).output(), "(y)\n");
}

#[test]
fn a_mistake_deep_in_brackets_is_not_parsed_again_at_each_level() {
    let lateral = "(SELECT a FROM t LATERAL VIEW explode(".repeat(28);
    assert_refused(
        &Sandbox::new(),
        &[
            (generate("['k'#'v' + ".repeat(60) + "?"), "`?`"),
            (format!("sql SELECT {lateral} ?;"), "`?`"),
            (format!("DEFINE m() RETURNS void {}", "{".repeat(60)), "script.pig:1"),
            (format!("DEFINE m() RETURNS void {{ '{}", "{".repeat(3_000_000)), "script.pig:1"),
        ],
    );
}

#[test]
fn schemas() {
    assert_refused(
        &Sandbox::new(),
        &[
            (format!("A = LOAD 'a' USING JsonLoader('{}');", nested("t:(", "n", ")", 50_000)), "more than 100 deep"),
            (repeated("A = GROUP A ALL;", 5000), "nested more than 200 deep"),
            (repeated("A = FOREACH A GENERATE TOTUPLE($0, $0);", 60), "more than 100000 fields"),
            (repeated("A = GROUP A BY *;", 60), "more than 100000 fields"),
            (repeated("B = LOAD 'b' AS (id:int); A = JOIN A BY $0, B BY id;", 1000), "over 2000 bytes"),
        ],
    );
}

#[test]
fn rows_and_values() {
    let sandbox = Sandbox::new();
    sandbox.write("wide.tsv", "\t".repeat(2_000_000));
    let doubling = "A = FOREACH A GENERATE *, *;".repeat(60);
    assert_refused(
        &sandbox,
        &[
            ("A = LOAD 'wide.tsv'; DUMP A;".to_owned(), "more than 1000000 fields"),
            (format!("A = LOAD 'data/staff.tsv'; A = LIMIT A 1; {doubling} DUMP A;"), "more than 1000000 fields"),
        ],
    );
    sandbox.write("long.txt", "a".repeat(11 << 20));
    let script =
        format!("A = LOAD 'long.txt' AS s:chararray; B = FOREACH A GENERATE CONCAT({}); DUMP B;", ["s"; 100].join(","));
    sandbox.write("long.pig", script);
    let run: Run = sandbox.command_for(PIG).arg("long.pig").output().unwrap().into();
    run.fails_with(&["over the limit of 1 GB", "long.pig:1"]);
}

#[test]
fn parameters_macros_and_files() {
    let sandbox = Sandbox::new();
    (0..150).for_each(|number| sandbox.write(format!("{number}.pig"), format!("IMPORT '{}.pig';", number + 1)));
    let doubling: String = (1..40)
        .map(|level| format!("DEFINE m{level}(r) RETURNS o {{ t = m{0}($r); $o = m{0}(t); }};\n", level - 1))
        .collect();
    let doubled = |count: usize| format!("%declare P aaaaaaaa\n{}", "%declare P $P$P\n".repeat(count));
    let copies: String = (0..1000).map(|number| format!("%declare P{number} $P\n")).collect();
    let macros = format!("{LOAD}DEFINE m0(r) RETURNS o {{ $o = DISTINCT $r; }};\n{doubling}x = m39(A);");
    assert_refused(
        &sandbox,
        &[
            (doubled(60), "limit of 32 MB"),
            (doubled(20) + &copies, "limit of 32 MB"),
            (doubled(20) + &macros, "expands past the limit"),
            ("IMPORT '0.pig';".to_owned(), "100 nested files"),
            ("run script.pig".to_owned(), "more than 50 deep"),
            ("run /dev/zero".to_owned(), "limit of 32 MB"),
            (format!("A = LOAD '{}'; DUMP A;", nested("{", "a", "}", 100_000)), "1000 pairs of braces"),
            ("${".repeat(100_000), "nested more than 100 deep"),
            (format!("{} = LOAD 'a'; DUMP {};", "A".repeat(200_000), "B".repeat(200_000)), "no relation named"),
        ],
    );
}

#[test]
fn long_scripts_within_the_limits_run() {
    let sandbox = Sandbox::new();
    let branches: String = (0..20_000).map(|number| format!("WHEN {number} THEN {} ", number + 1)).collect();
    for (script, first_row) in [
        (generate(format!("CASE id {branches} END")), "(2)"),
        (repeated(&format!("A = FILTER A BY id > 0{};", " AND id < 99".repeat(20_000)), 1), "(1,"),
        (repeated(";", 200_000), "(1,"),
    ] {
        assert!(capped(&sandbox, &script).output().starts_with(first_row));
    }
}

#[test]
fn the_library_nests_as_deep_on_a_small_stack() {
    let sandbox = Sandbox::new();
    let mut session = tamworth::Session::new();
    session.set_folder(sandbox.path(""));
    let sum = nested("(", &vec!["id"; 900].join(" + "), ")", 90);
    let first_row = move || {
        session.run(&format!("{LOAD}B = FOREACH A GENERATE {sum};")).unwrap();
        session.rows("B").unwrap().next().unwrap().unwrap()
    };
    let thread = std::thread::Builder::new().stack_size(512 << 10).spawn(first_row).unwrap();
    assert_eq!(thread.join().unwrap(), [tamworth::Value::Int(900)]);
}
