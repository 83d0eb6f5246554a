//! `ASSERT … IS NOT EMPTY`, and the warning for an ASSERT that is meant as one.

use super::{MODES, STAFF};
use crate::sandbox::Sandbox;

#[test]
fn an_empty_relation_fails_the_job_and_nothing_is_stored_or_deleted() {
    for mode in MODES {
        let sandbox = Sandbox::with("old", "1");
        let script = |least: i32| {
            format!(
                "{STAFF} few = FILTER staff BY id > {least};
                 STORE staff INTO 'before'; ASSERT few IS NOT EMPTY; STORE few INTO 'after';\nrm old"
            )
        };

        sandbox.run_with(mode, &script(9)).fails_with(&["assertion violated: `few` has no rows", "script.pig:2:"]);
        assert_eq!(sandbox.list(""), ["data", "old", "script.pig"]);

        let run = sandbox.run_with(mode, &script(8));
        assert!(run.stderr.contains("read 9 rows, wrote 10, 0 warnings"), "{}", run.stderr);
        assert_eq!(sandbox.stored("after"), "9\tada\t50\n");
    }
}

#[test]
fn it_needs_no_reader_no_schema_and_no_value_and_a_check_does_not_run_it() {
    let sandbox = Sandbox::with("empty", "");
    sandbox.write("null", "\n");
    let script = "a = LOAD 'empty'; assert a is not empty, 'nothing arrived';";

    sandbox.run(script).fails_with(&["assertion violated: nothing arrived"]);
    assert_eq!(sandbox.run_with(&["-check"], script).output(), "");
    assert_eq!(sandbox.run("a = LOAD 'null' AS (n:int); ASSERT a IS NOT EMPTY;").output(), "");
}

#[test]
fn an_assert_on_a_count_still_passes_for_no_rows_and_points_to_the_way() {
    let sandbox = Sandbox::with("empty", "");
    let warns = |assertion: &str| {
        let run = sandbox.run(&format!(
            "a = LOAD 'empty' AS (x:int); g = GROUP a ALL; c = FOREACH g GENERATE COUNT(a) AS n, MAX(a.x) AS top;
             ASSERT {assertion}; DUMP @;"
        ));
        let has_warned = run.stderr.contains("passes when the input is empty");
        assert_eq!(run.output(), "");
        has_warned
    };

    for assertion in
        ["c BY n > 0", "c BY top < 5 AND 10 <= n", "g BY COUNT_STAR(a) != 0", "g BY NOT IsEmpty(a)", "a BY c.n > 0"]
    {
        assert!(warns(assertion), "{assertion}");
    }
    for assertion in ["c BY n == 0", "c BY n < 100", "c BY top > 0", "a BY x > 0"] {
        assert!(!warns(assertion), "{assertion}");
    }
}

#[test]
fn the_warning_goes_once_rows_are_asserted() {
    let count = "c = FOREACH (GROUP staff ALL) GENERATE COUNT(staff) AS n;";

    for before in [format!("ASSERT staff IS NOT EMPTY; {count}"), format!("{count} ASSERT c IS NOT EMPTY;")] {
        let run = Sandbox::new().run(&format!("{STAFF} {before} ASSERT c BY n > 5; ASSERT c BY n > 6; DUMP c;"));
        assert!(run.stderr.contains("0 warnings"), "{}", run.stderr);
        assert_eq!(run.output(), "(9)\n");
    }
}
