//! Windows, grouping sets, set operations, subqueries and intervals. `analytic_rows.txt` was recorded from Hive 4.0.1.

use std::fs;

use super::queries::{check_rows, with_tables};
use super::to_pig::{check_translation, session_in};
use crate::sandbox::{TINY_BATCHES, TINY_MEMORY, project_path};

#[test]
fn queries_give_hives_rows_in_each_of_the_engines_modes() {
    for options in [&[], &["-t", "all"][..], TINY_BATCHES, TINY_MEMORY] {
        check_rows(["analytic.sql", "analytic_rows.txt"], options, |_| false);
    }
}

#[test]
fn each_is_printed_as_a_script_that_gives_its_rows() {
    let sandbox = with_tables();
    let mut session = session_in(&sandbox, &[]);

    for query in fs::read_to_string(project_path("tests/data/hive/analytic.sql")).unwrap().split_terminator(";\n") {
        check_translation(&mut session, query);
    }
}

/// Hive 4.0.1 gives -1 for the first, and for the second a sum with rows that are out of range.
#[test]
fn frames_that_hive_gets_wrong() {
    let query = "SELECT id, count(*) OVER (ORDER BY id ROWS BETWEEN 3 PRECEDING AND 2 PRECEDING),
        sum(id) OVER (ORDER BY age NULLS FIRST RANGE BETWEEN 6 PRECEDING AND 5 FOLLOWING)
        FROM staff QUALIFY id IN (1, 6) ORDER BY id";
    assert_eq!(with_tables().hive(query), "1\t0\t18\n6\t2\t16\n");
}

#[test]
fn a_setting_makes_null_the_greatest_value_of_an_order() {
    let sandbox = with_tables();
    let query = "SELECT id, rank() OVER (ORDER BY age) FROM staff WHERE dept = 20 ORDER BY age DESC";

    assert_eq!(sandbox.hive(query), "3\t3\n8\t2\n4\t1\n");
    assert_eq!(sandbox.hive(&format!("SET hive.default.nulls.last=true; {query}")), "4\t3\n3\t2\n8\t1\n");
}

#[test]
fn a_value_from_a_subquery_fails_only_for_a_row_that_has_several() {
    let sandbox = with_tables();
    let query = "SELECT (SELECT name FROM staff s WHERE s.dept = d.dept) FROM depts d";

    assert_eq!(sandbox.hive(&format!("{query} WHERE dept >= 30 ORDER BY dept")), "Ed\nNULL\n");
    sandbox.hive_run(query).fails_with(&["gave 3 rows for one row"]);
}

#[test]
fn what_cannot_be_computed_is_refused_with_its_cause() {
    let sandbox = with_tables();
    let many_keys = Vec::from_iter((0..11).map(|number| format!("id + {number}"))).join(", ");

    for (query, words) in [
        ("SELECT rank() FROM staff", "needs OVER"),
        ("SELECT id FROM staff WHERE rank() OVER () = 1", "QUALIFY"),
        ("SELECT rank() OVER (ORDER BY dept) AS r FROM staff GROUP BY dept HAVING r = 1", "QUALIFY"),
        ("SELECT sum(rank() OVER ()) OVER () FROM staff", "cannot be used here"),
        ("SELECT rank() OVER (ORDER BY age) FROM staff GROUP BY dept", "`age` is not in GROUP BY"),
        ("SELECT upper(name) OVER () FROM staff", "neither an aggregate nor a window function"),
        ("SELECT rank() OVER v FROM staff WINDOW w AS (ORDER BY id)", "no window named `v`"),
        ("SELECT rank() OVER w FROM staff WINDOW w AS v, v AS w", "defined by itself"),
        (
            "SELECT sum(id) OVER (ORDER BY id ROWS BETWEEN 1 FOLLOWING AND CURRENT ROW) FROM staff",
            "ends before it starts",
        ),
        ("SELECT sum(id) OVER (ORDER BY name RANGE 1 PRECEDING) FROM staff", "not string"),
        ("SELECT sum(id) OVER (ORDER BY id, age RANGE 1 PRECEDING) FROM staff", "one key in ORDER BY"),
        ("SELECT count(DISTINCT id) OVER (ORDER BY id) FROM staff", "the whole partition"),
        ("SELECT lag(id, age) OVER (ORDER BY id) FROM staff", "must be a constant"),
        ("SELECT grouping(age) FROM staff GROUP BY dept WITH ROLLUP", "not a key of GROUP BY"),
        (&format!("SELECT 1 FROM staff GROUP BY CUBE ({many_keys})"), "at most 1024 sets"),
        ("SELECT 1 EXCEPT SELECT 1, 2", "before EXCEPT has 1 columns"),
        ("SELECT (SELECT id FROM orders WHERE buyer = s.id LIMIT 1) FROM staff s", "cannot have a LIMIT"),
        ("SELECT 1 FROM staff s JOIN depts d ON s.id IN (SELECT buyer FROM orders)", "test it in WHERE"),
        ("SELECT 3 days", "put AS before"),
        ("SELECT '2020-01-01' + INTERVAL 1 DAY", "CAST it"),
        ("SELECT hired + INTERVAL '1' YEAR TO MONTH FROM staff", "as in '1-6'"),
        ("SELECT (1, 2) = (1, 2, 3)", "the first row has 2 values"),
    ] {
        sandbox.hive_run(query).fails_with(&[words]);
    }
}
