//! Expressions as the keys of ORDER and RANK.

use super::{MODES, STAFF};
use crate::sandbox::{Sandbox, sorted_lines};

#[test]
fn random_rows_are_sorted_stably_by_an_expression_with_a_schema_or_without() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut rows: Vec<(i32, i32)> = (0..200).map(|_| (random.i32(-9..9), random.i32(..))).collect();
    let sandbox = Sandbox::with("in", String::from_iter(rows.iter().map(|(a, b)| format!("{a}\t{b}\n"))));

    rows.sort_by_key(|&(a, b)| (std::cmp::Reverse(a.abs()), b % 3));
    let dumped = |rows: &[(i32, i32)]| String::from_iter(rows.iter().map(|(a, b)| format!("({a},{b})\n")));
    let expected = [dumped(&rows), dumped(&rows[..7]), dumped(&rows), dumped(&rows[..7])].concat();

    for (schema, mode) in ["AS (a:int, b:int)", ""].iter().flat_map(|schema| MODES.map(|mode| (schema, mode))) {
        let keys = "ABS((int)$0) DESC, (int)$1 % 3";
        let script = format!(
            "r = LOAD 'in' {schema}; DUMP (ORDER r BY {keys}); DUMP (LIMIT (ORDER r BY {keys}) 7);
             g = GROUP r ALL;
             whole = FOREACH g {{ s = ORDER r BY {keys}; GENERATE FLATTEN(s); }}; DUMP whole;
             first = FOREACH g {{ s = ORDER r BY {keys}; l = LIMIT s 7; GENERATE FLATTEN(l); }}; DUMP first;"
        );
        assert_eq!(sandbox.run_with(mode, &script).output(), expected, "{schema} {mode:?}");
    }
}

#[test]
fn the_result_has_the_schema_of_the_input() {
    let script = format!(
        "{STAFF} o = ORDER staff BY -id, (name DESC); DESCRIBE o;
         r = RANK staff BY id / 5 DESC DENSE; DESCRIBE r; DUMP (FOREACH (FILTER r BY id > 3 AND id < 7) GENERATE $0, id);
         n = FOREACH (GROUP staff ALL) {{ s = ORDER staff BY -id; GENERATE s; }}; DESCRIBE n;"
    );
    let fields = "id: int,name: chararray,dept: int";
    let expected =
        format!("o: {{{fields}}}\nr: {{rank_staff: long,{fields}}}\n(1,5)\n(1,6)\n(2,4)\nn: {{s: {{({fields})}}}}\n");
    assert_eq!(Sandbox::new().run(&script).output(), expected);
}

#[test]
fn a_random_key_loses_no_row_and_a_key_warns_once() {
    let lines = String::from_iter((0..300).map(|number| format!("{number}\n")));
    let sandbox = Sandbox::with("in", format!("{lines}x\n"));
    let unsorted = sandbox.run("a = LOAD 'in'; DUMP a;").output();

    for mode in MODES {
        let shuffled = sandbox.run_with(mode, "a = LOAD 'in'; DUMP (ORDER a BY RANDOM());").output();
        assert_ne!(shuffled, unsorted);
        assert_eq!(sorted_lines(&shuffled), sorted_lines(&unsorted));

        let run = sandbox.run_with(mode, "a = LOAD 'in' AS (s); DUMP (LIMIT (ORDER a BY (int)s) 2);");
        assert!(run.stderr.contains("warning: 1 row "), "{}", run.stderr);
        assert_eq!(run.output(), "(x)\n(0)\n");
    }
}

#[test]
fn a_constant_is_no_key() {
    for key in ["1", "'name'"] {
        Sandbox::new().run(&format!("{STAFF} o = ORDER staff BY {key};")).fails_with(&["is a constant", "$0"]);
    }
}
