//! What the user reads for each common mistake. `INSTA_UPDATE=always` accepts new messages.

use crate::sandbox::Sandbox;

const LOADS: &str = "staff = LOAD 'data/staff.tsv' AS (id:int, name:chararray, dept:int, age:int);
depts = LOAD 'data/depts.csv' USING PigStorage(',') AS (id:int, title:chararray);
";

macro_rules! mistakes {
    ($($name:ident: $script:expr,)*) => {$(
        #[test]
        fn $name() {
            let sandbox = Sandbox::new();
            let run = sandbox.run(&format!("{LOADS}{}\n", $script)).fails_with(&[]);
            let folder = sandbox.path("").display().to_string();
            insta::with_settings!({ omit_expression => true }, { insta::assert_snapshot!(run.stderr.replace(&folder, "FOLDER/")) });
        }
    )*};
}

mistakes! {
    misspelt_alias: "old = FILTER staf BY age > 40;",
    misspelt_field: "old = FILTER staff BY aeg > 40;",
    misspelt_function: "n = FOREACH (GROUP staff ALL) GENERATE count(staff);",
    misspelt_operator: "old = FILTR staff BY age > 40;",
    misspelt_statement: "DUMB staff;",
    misspelt_type: "x = LOAD 'data/staff.tsv' AS (id:integer);",
    group_in_capitals: "n = FOREACH (GROUP staff BY dept) GENERATE GROUP, COUNT(staff);",
    key_by_its_old_name: "n = FOREACH (GROUP staff BY dept) GENERATE dept, COUNT(staff);",
    ambiguous_field: "j = JOIN staff BY dept, depts BY id;\nids = FOREACH j GENERATE id;",
    dot_for_double_colon: "j = JOIN staff BY dept, depts BY id;\nids = FOREACH j GENERATE staff.id;",
    aggregate_without_group: "total = FOREACH staff GENERATE SUM(age);",
    count_of_star: "n = FOREACH (GROUP staff ALL) GENERATE COUNT(*);",
    name_without_schema: "u = UNION staff, depts;\nf = FILTER u BY $0 > 1;\nnames = FOREACH f GENERATE name;",
    select: "SELECT name FROM staff;",
    two_operators: "top = ORDER staff BY age LIMIT 3;",
    dump_of_a_field: "DUMP staff.name;",
    alias_alone: "staff;",
    single_equals: "sales = FILTER staff BY dept = 10;",
    double_quotes: "ada = FILTER staff BY name == \"Ada\";",
    missing_semicolon: "old = FILTER staff BY age > 40 -- the older ones\nDUMP old;",
    unclosed_string: "ada = FILTER staff BY name == 'Ada;",
    unclosed_parenthesis: "n = FOREACH staff GENERATE UPPER(name, id;",
    trailing_comma: "n = FOREACH staff GENERATE name, ;",
    missing_by: "g = GROUP staff dept;",
    conditional_without_parentheses: "n = FOREACH staff GENERATE age > 40 ? 1 : 0;",
    group_in_a_block: "n = FOREACH (GROUP staff ALL) { g = GROUP staff BY age; GENERATE g; };",
    block_without_generate: "n = FOREACH (GROUP staff ALL) { old = FILTER staff BY age > 40; };",
    reserved_word: "output = FILTER staff BY age > 40;",
    wrong_arguments: "n = FOREACH staff GENERATE SUBSTRING(name, 1);",
    regex_escape: "n = FILTER staff BY name MATCHES '\\w+';",
    missing_input: "x = LOAD 'data/staf.tsv';\nDUMP x;",
    wrong_delimiter: "x = LOAD 'data/depts.csv' AS (id, title);\nDUMP x;",
    missing_parameter: "old = FILTER staff BY age > $AGE;",
    after_a_parameter: "%declare OLD 'age > 40 AND\n age < 90'\nold = FILTER staff BY $OLD AND nme == 'Cy';",
    inside_a_macro: "DEFINE old(rel) RETURNS r {\n  $r = FILTER $rel BY years > 40;\n};\nx = old(staff);",
    failure_at_run_time: "x = FOREACH staff GENERATE ToDate(name, 'yyyy');\nDUMP x;",
    scalar_of_many_rows: "x = FOREACH staff GENERATE depts.title;\nDUMP x;",
    mapreduce: "x = MAPREDUCE 'count.jar' STORE staff INTO 'in' LOAD 'out' AS (n:int) `in out`;",
}
