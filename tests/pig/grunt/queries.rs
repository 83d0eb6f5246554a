//! HiveQL on a script's aliases.

use super::{MODES, STAFF};
use crate::sandbox::{Run, Sandbox};

fn run(script: &str) -> Run {
    Sandbox::new().run(&format!("{STAFF}\n{script}"))
}

#[test]
fn a_query_reads_aliases_and_defines_one_without_making_a_catalog() {
    let script = format!(
        "{STAFF}
         sql SELECT count(*) FROM staff WHERE dept = 10;
         sizes = sql WITH known AS (SELECT * FROM staff WHERE dept IS NOT NULL)
                 SELECT dept, count(*) AS n FROM known WHERE name <> \"it's;\" OR name IS NULL GROUP BY dept;
         => sql SELECT a.id FROM staff a JOIN sizes b ON a.dept = b.dept WHERE n = 3;
         DUMP (ORDER @ BY id);
         DESCRIBE sizes;"
    );
    let in_pig = run("DUMP (FOREACH (FILTER staff BY dept IN (10, 20)) GENERATE id);").output();

    for mode in MODES {
        let sandbox = Sandbox::new();
        assert_eq!(sandbox.run_with(mode, &script).output(), format!("3\n{in_pig}sizes: {{dept: int,n: long}}\n"));
        assert_eq!(sandbox.list(""), ["data", "script.pig"]);
    }
}

#[test]
fn a_table_wins_over_an_alias_with_a_warning() {
    let create = "sql CREATE TABLE staff AS SELECT id FROM staff WHERE id < 3;";

    let both = run(&format!("{create} sql SELECT count(*) FROM staff;"));
    assert!(both.stderr.contains("reads the table `default.staff`, not the alias `staff`"), "{}", both.stderr);
    assert_eq!(both.output(), "2\n");

    let clear =
        run(&format!("{create} s = staff; sql SELECT count(*) FROM default.staff; sql SELECT count(*) FROM s;"));
    assert!(clear.stderr.contains("0 warnings"), "{}", clear.stderr);
    assert_eq!(clear.output(), "2\n9\n");
}

#[test]
fn a_defined_query_sees_the_stores_before_it_and_not_those_after() {
    let script = "sql CREATE TABLE ids (id INT);
                  ids_1 = FOREACH staff GENERATE id;
                  STORE ids_1 INTO 'ids' USING HCatStorer();
                  n = sql SELECT count(*) FROM ids;
                  STORE n INTO 'out';
                  exec;
                  STORE ids_1 INTO 'ids' USING HCatStorer();
                  DUMP n;
                  cat out";
    assert_eq!(run(script).output(), "(9)\n9\n");
}

#[test]
fn names_keep_their_capitals_and_lose_their_prefixes() {
    let script = "A = FOREACH staff GENERATE id, name AS Name; a = FOREACH staff GENERATE id, id + 1;
                  pairs = JOIN A BY id, a BY id;
                  r = sql SELECT name, _c3, 1 AS `order`, name FROM PAIRS; DESCRIBE r;
                  r = sql SELECT * FROM A; DESCRIBE r;
                  b = A; pairs = JOIN staff BY id, A BY id; r = sql SELECT staff_id, dept FROM pairs; DESCRIBE r;
                  g = GROUP staff BY dept; sql SELECT `group`, size(staff) FROM g WHERE `group` = 10;";
    let expected = "r: {Name: chararray,_c3: int,order_: int,Name_2: chararray}\n\
                    r: {id: int,Name: chararray}\n\
                    r: {staff_id: int,dept: int}\n\
                    10\t3\n";
    assert_eq!(run(script).output(), expected);
}

#[test]
fn every_type_can_be_read() {
    let sandbox = Sandbox::with("in", "12\t2020-01-31\t1.50\t7\t(1,x)\t{(a),(b)}\t{(1,2)}\t[k#5]\t(u,v)\n");
    let script = "a = LOAD 'in' AS (raw, day:datetime, price:bigdecimal, big:biginteger, t:(n:int, s), tags:{(tag)},
                                    pairs:{(x:int, y:int)}, m:map[], loose:tuple());
                  sql SELECT raw + 1, year(day), cast(price * 2 AS double), big, t.s, tags[1], pairs[0].y, m['k'], loose FROM a;
                  r = sql SELECT * FROM a; DUMP r;";
    let expected = "13.0\t2020\t3.0\t7\tx\tb\t2\t5\t(u,v)\n\
                    (12,2020-01-31T00:00:00.000Z,1.50,7,(1,x),{(a),(b)},{(1,2)},[k#5],(u,v))\n";
    assert_eq!(sandbox.run(script).output(), expected);
}

#[test]
fn a_macro_has_its_own_aliases() {
    let script = "DEFINE counted(rows) RETURNS n {
                      few = LIMIT $rows 2;
                      $n = sql SELECT count(*) FROM few;
                  };
                  few = LIMIT staff 5; n = counted(staff); DUMP n;";
    assert_eq!(run(script).output(), "(2)\n");
}

#[test]
fn random_numbers_of_two_statements_differ() {
    let script = "a = FOREACH staff GENERATE RANDOM() AS x; b = sql SELECT x, rand() AS y FROM a;
                  c = sql SELECT x, y, rand() AS z FROM b; DUMP (FILTER c BY x == y OR y == z OR x == z);";
    assert_eq!(run(script).output(), "");
}

#[test]
fn a_defined_query_can_be_explained_and_illustrated() {
    let printed =
        run("r = sql SELECT max(id) AS last FROM staff WHERE id IN (SELECT id FROM staff); explain r\nillustrate r");
    let printed = printed.output();
    assert!(printed.contains("COMBINE") && printed.contains("r = FOREACH: {last: int}"), "{printed}");
}

#[test]
fn mistakes_are_named_once_and_before_anything_is_deleted() {
    run("sql SELECT * FROM staf;").fails_with(&["did you mean `staff`?"]);
    run("a = LOAD 'data'; sql SELECT * FROM a;").fails_with(&["`a` has no schema"]);
    run("Ab = staff; aB = staff; sql SELECT * FROM ab;").fails_with(&["could be the alias `Ab` or `aB`"]);
    run("r = sql DROP TABLE t;").fails_with(&["only a query can define a relation"]);

    let sandbox = Sandbox::with("precious", "1");
    let script = format!("{STAFF}\nrm precious\nr = sql SELECT nme FROM staff; s = sql SELECT * FROM r; DUMP s;");
    let failed = sandbox.run(&script).fails_with(&["did you mean `name`?", "script.pig:3:16"]);
    assert_eq!(failed.stderr.matches("error:").count(), 1, "{}", failed.stderr);
    assert_eq!(sandbox.read("precious"), "1");
}
