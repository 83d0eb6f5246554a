//! What formatted scripts look like.

use super::format_input;
use crate::sandbox::project_path;

#[track_caller]
fn check_with(options: &[&str], script: &str, expected: &str) {
    assert_eq!(format_input(options, script).output(), expected);
    assert_eq!(format_input(options, expected).output(), expected);
}

#[track_caller]
fn check(script: &str, expected: &str) {
    check_with(&[], script, expected);
}

#[test]
fn the_manual_shows_what_is_printed() {
    let page = std::fs::read_to_string(project_path("docs/formatting.md")).unwrap();

    for (language, options) in [("pig\n", &[][..]), ("sql\n", &["--hive"])] {
        let blocks: Vec<&str> = page.split("```").filter_map(|block| block.strip_prefix(language)).collect();
        check_with(options, blocks[0], blocks[1]);
    }
}

#[test]
fn signs_get_their_usual_spaces() {
    check(
        "a=load 'x' using PigStorage ( ',' ) as(n : INT,b:BAG {t:TUPLE (x)},m:MAP [ ]);
         b=foreach a generate ( Int ) n*-1,- n,- 1,- - n,n -1,(n>1?TRUE:null),m # 'k',b . (x),$0..$1,['a' # 1],flatten (b);",
        "a = LOAD 'x' USING PigStorage(',') AS (n:int, b:bag{t:tuple(x)}, m:map[]);\n\
         b = FOREACH a GENERATE (int)n * -1, -n, - 1, - -n, n - 1, (n > 1 ? true : NULL), m#'k', b.(x), $0 .. $1, \
         ['a'#1], FLATTEN(b);\n",
    );
}

#[test]
fn a_keyword_that_is_a_name_keeps_its_case() {
    check(
        "rank = foreach (group cube by end) generate group, cube.rank, org.in.Order(when), count(x) as end;",
        "rank = FOREACH (GROUP cube BY end) GENERATE group, cube.rank, org.in.Order(when), count(x) AS end;\n",
    );
}

#[test]
fn commands_directives_and_macros_stay_as_written() {
    let script = "%declare  DAY `date  +%F`\n%default  OUT  'a  b' ;\nrmf  out/*  -- all */\nsh echo  a,b  --c\n\
        set  x  'y';\nsql select  1 -- one\n;\ndefine  top (a,n)  returns b {\n  $b=limit $a   $n;\n};\n";
    check(script, script);
    check("  rmf  a ; b,c=top ( a,'x  y' ) ;dump b", "rmf  a;\nb, c = top(a, 'x  y');\nDUMP b\n");
}

#[test]
fn parameters_stay_as_written_wherever_they_stand() {
    check(
        "a_$N=load $PATH using $LOADER($ARG);b=foreach a_${N} { generate \\$0*0.$P,- $X,$$I; } parallel $N;",
        "a_$N = LOAD $PATH USING $LOADER($ARG);\nb = FOREACH a_${N} {\n    GENERATE \\$0 * 0.$P, - $X, $$I;\n} PARALLEL $N;\n",
    );
}

#[test]
fn a_statement_that_needs_its_parameters_is_left_alone_with_its_line() {
    check(
        "a=load 'x'  $SCHEMA;\n$SKIP dump a; dump a;\nb=limit a 1;",
        "a=load 'x'  $SCHEMA;\n$SKIP dump a; DUMP a;\nb = LIMIT a 1;\n",
    );
}

#[test]
fn comments_keep_their_text_and_their_lines() {
    check(
        "\n\n  /* a\n   * b */\n   -- c\nx = foreach g -- d\n{\n\n-- e\ngenerate a,--f\n-- g\nb/*h*/,c   -- i\n;\n-- j\n\n}\n\n\n\n  -- k",
        "  /* a\n   * b */\n-- c\nx = FOREACH g -- d\n{\n    -- e\n    GENERATE a, --f\n        -- g\n        b /*h*/, c   -- i\n    ;\n    -- j\n}\n\n-- k\n",
    );
}

#[test]
fn broken_lines_are_indented_by_what_is_open() {
    check(
        "a = load 'x' as (\nn,\nm\n);\nb = foreach a\ngenerate\ncase n\nwhen 1 then F(n,\nm)\nend as k,\nm;",
        "a = LOAD 'x' AS (\n    n,\n    m\n);\nb = FOREACH a\n    GENERATE\n        CASE n\n            WHEN 1 THEN F(n,\n                m)\n        END AS k,\n        m;\n",
    );
}

#[test]
fn hiveql_keeps_settings_variables_types_and_names() {
    check_with(
        &["--hive"],
        "set  a = b  c ;select `a  b`,t . date,m [ 'k' ],- -1,cast (x as array<Int>) from ${db}.t_${n} t limit ${n};\nselect 1  ${more}  2;",
        "set  a = b  c;\nSELECT `a  b`, t.date, m['k'], - -1, CAST(x AS array<Int>) FROM ${db}.t_${n} t LIMIT ${n};\nselect 1  ${more}  2;\n",
    );
}

#[test]
fn a_script_with_no_statement_is_no_error() {
    check("", "");
    check(" \n\n", "");
    check("-- only this", "-- only this\n");
}
