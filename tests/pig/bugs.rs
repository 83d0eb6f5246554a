//! One test for each row of the table of Apache Pig's bugs in `docs/compatibility.md`.

use crate::sandbox::Sandbox;

/// Loads `input` as `A`, with `schema`.
fn run(input: &str, schema: &str, script: &str) -> crate::sandbox::Run {
    Sandbox::with("in.txt", input).run(&format!("A = LOAD 'in.txt' AS ({schema});\n{script}"))
}

#[track_caller]
fn generate(input: &str, schema: &str, items: &str) -> String {
    run(input, schema, &format!("B = FOREACH A GENERATE {items}; DUMP B;")).output()
}

#[test]
fn what_crashes_apache_pig_gives_null() {
    let items = "n % 0, ABS(none), EqualsIgnoreCase(text, 'a'), COUNT_STAR(b), (biginteger)junk, (bigdecimal)junk AS d";
    assert_eq!(generate("5\t\t\t\tx", "n:int, none:int, text:chararray, b:{(x)}, junk", items), "(,,,,,)\n");
}

#[test]
fn aggregates_skip_bytearrays_that_are_not_numbers() {
    let run = run("1\nx\n3\n", "v", "B = FOREACH (GROUP A ALL) GENERATE SUM(A.v), MIN(A.v), MAX(A.v); DUMP B;");
    assert!(run.stderr.contains("1 row gave null because `v` is not a double"), "{}", run.stderr);
    assert_eq!(run.output(), "(4.0,1.0,3.0)\n");
}

#[test]
fn round_to_leaves_nan_and_infinity() {
    assert_eq!(generate("NaN\n-Infinity\n", "v:double", "ROUND_TO(v, 2)"), "(NaN)\n(-Infinity)\n");
}

#[test]
fn cov_and_distinct_work_straight_after_group() {
    let script = "B = FOREACH (GROUP A ALL) GENERATE COV(A.x, A.y), org.apache.pig.builtin.Distinct(A.x); DUMP B;";
    assert_eq!(
        run("1\t9\n3\t1\n1\t9\n3\t1\n", "x:double, y:double", script).output(),
        "({(var0,var1,-4.0)},{(1.0),(3.0)})\n"
    );
}

#[test]
fn case_takes_the_first_of_equal_values() {
    assert_eq!(generate("1", "n:int", "CASE n WHEN 1 THEN 'first' WHEN 1 THEN 'last' END"), "(first)\n");
}

#[test]
fn round_keeps_a_long() {
    assert_eq!(generate("1", "n", "ROUND(5000000001L)"), "(5000000001)\n");
}

#[test]
fn text_below_the_range_of_int_is_null() {
    assert_eq!(generate("1", "n", "(int)'-2147483650', n"), "(,1)\n");
}

#[test]
fn remainder_keeps_its_sign_and_negative_zero_divides_to_null() {
    assert_eq!(generate("-7\t-0.0", "i:biginteger, z:double", "i % 2, 1.0 / z"), "(-1,)\n");
}

#[test]
fn a_cast_leaves_its_source_alone() {
    assert_eq!(
        generate("(1.5)\t[k#2.5]", "t:(x:double), m:map[double]", "(tuple(int))t AS a, (map[int])m AS b, t, m"),
        "((1),[k#2],(1.5),[k#2.5])\n"
    );
}

#[test]
fn a_map_inside_a_map_is_dumped_as_a_map() {
    assert_eq!(generate("1", "n", "['m'#['z'#9]]"), "([m#[z#9]])\n");
}

#[test]
fn flatten_of_a_null_map_gives_two_nulls() {
    assert_eq!(generate("\tend", "m:map[], last", "FLATTEN(m), last"), "(,,end)\n");
    assert_eq!(generate("[a#1]\tone\n\tend", "m:map[], last", "FLATTEN(m), last"), "(a,1,one)\n(,,end)\n");
}

#[test]
fn a_null_tuple_stays_null_as_a_key() {
    let script =
        "G = FOREACH (GROUP A BY t) GENERATE (group IS NULL ? 'null' : 'tuple'); DUMP G; O = ORDER A BY t; DUMP O;";
    assert_eq!(run("(1)\ta\n\tb\n", "t:(n:int), s", script).output(), "(null)\n(tuple)\n(,b)\n((1),a)\n");
}

#[test]
fn nan_sorts_last() {
    assert_eq!(
        run("NaN\nInfinity\n-Infinity\n", "v:double", "O = ORDER A BY v; DUMP O;").output(),
        "(-Infinity)\n(Infinity)\n(NaN)\n"
    );
}

#[test]
fn assert_on_null_is_an_assertion_failure() {
    run("1\ta\n\tb\n", "n:int, s", "ASSERT A BY n > 0, 'n is needed'; DUMP A;")
        .fails_with(&["assertion violated: n is needed", "in.txt:2"]);
}

#[test]
fn cube_names_the_row_with_a_null_dimension() {
    run("a\t1\nb\t\n", "s:chararray, n:int", "C = CUBE A BY CUBE(s, n); DUMP C;")
        .fails_with(&["dimension 2 of (b,) is null", "in.txt:2"]);
}

#[test]
fn valid_syntax_is_accepted() {
    assert_eq!(
        generate("2\t2.345", "n:int, raw", "-2147483648, (NOT (n IN (1)) ? 'out' : 'in'), ['k'#-5], ROUND_TO(raw, 2)"),
        "(-2147483648,out,[k#-5],2.34)\n"
    );
    assert_eq!(Sandbox::with("f", "x\n").run("A=LOAD'f';B\n= DISTINCT A;DUMP B;").output(), "(x)\n");
    let script = "DEFINE pick(rel, col) RETURNS r { c = FOREACH $rel GENERATE *; j = JOIN $rel BY n, c BY n; $r = FOREACH j GENERATE c::$col; };";
    assert_eq!(run("2\tb", "n, s", &format!("{script} B = pick(A, s); DUMP B;")).output(), "(b)\n");
}

#[test]
fn what_is_an_internal_error_in_apache_pig_works() {
    let (input, schema) = ("1\t(7,x)\t{(3),(1),(2)}\n", "n:int, t:(field:int, s), b:{(v:int)}");
    assert_eq!(
        run(input, schema, "R = LOAD 'in.txt'; B = FOREACH A GENERATE (chararray)R.$1; DUMP B;").output(),
        "((7,x))\n"
    );
    assert_eq!(run(input, schema, "B = FOREACH A { z = t.field; GENERATE z; }; DUMP B;").output(), "(7)\n");
    let limits = "B = FOREACH A { o = ORDER b BY v; one = LIMIT o 1; two = LIMIT o 2; GENERATE one, two; }; DUMP B;";
    assert_eq!(run(input, schema, limits).output(), "({(1)},{(1),(2)})\n");
    assert_eq!(
        run("1\n2\n", "n:int", "J = JOIN A BY n, (FOREACH A GENERATE n + 1 AS m) BY m; DUMP J;").output(),
        "(2,2)\n"
    );
}

#[test]
fn declare_drops_its_semicolon() {
    assert_eq!(run("1", "n", "%declare C 2.5;\nB = FOREACH A GENERATE '<$C>'; DUMP B;").output(), "(<2.5>)\n");
}

#[test]
fn describe_makes_up_no_names() {
    assert_eq!(
        run("1", "n:int", "B = FOREACH A GENERATE TOTUPLE(n), UPPER('a'); DESCRIBE B;").output(),
        "B: {(n: int),chararray}\n"
    );
}

#[test]
fn a_merge_join_of_unsorted_input_is_right() {
    let script = "B = LOAD 'in.txt' AS (n:int); J = JOIN A BY n, B BY n USING 'merge'; DUMP J;";
    assert_eq!(run("3\n1\n2\n", "n:int", script).output(), "(1,1)\n(2,2)\n(3,3)\n");
}
