//! Students' slips and the habits of SQL. The advice is followed to the letter, and must give the rows that were meant.

use crate::cases::all_cases;
use crate::sandbox::{Run, Sandbox, sorted_lines};

const START: &str = "staff = LOAD 'data/staff.tsv' AS (id:int, name:chararray, dept:int, age:int);
depts = LOAD 'data/depts.csv' USING PigStorage(',') AS (id:int, title:chararray);
g = GROUP staff BY dept;
";

/// `statement` defines `x`, of which `fields` are printed.
fn run(sandbox: &Sandbox, statement: &str, fields: &str) -> Run {
    sandbox.run_with(&["--strict"], &format!("{START}{statement}\nDUMP (FOREACH x GENERATE {fields});"))
}

/// The lines that follow `help: write:`.
#[track_caller]
fn rewritten(message: &str) -> String {
    let (_, after) = message.split_once("help: write:\n").unwrap_or_else(|| panic!("no rewriting in: {message}"));
    after.lines().take_while(|line| line.starts_with(' ')).map(str::trim).collect::<Vec<_>>().join("\n")
}

/// The last thing in backticks in the help.
#[track_caller]
fn advised(message: &str) -> &str {
    let help = message.lines().find(|line| line.contains("= help:")).unwrap_or_else(|| panic!("no help in: {message}"));
    help.rsplit('`').nth(1).unwrap()
}

#[track_caller]
fn quiet_rows(run: Run) -> String {
    assert!(!run.stderr.contains("warning:"), "{}", run.stderr);
    sorted_lines(&run.output()).concat()
}

/// Each statement must get one error, whose rewriting gives these values of these fields.
#[track_caller]
fn check_rewritings(fields: &str, cases: &[(&str, &str)]) {
    let sandbox = Sandbox::new();
    for (statement, rows) in cases {
        let refused = run(&sandbox, statement, fields).fails_with(&[]).stderr;
        assert_eq!(refused.matches("error:").count(), 1, "{refused}");
        assert_eq!(quiet_rows(run(&sandbox, &rewritten(&refused), fields)), *rows, "{refused}");
    }
}

#[test]
fn conditions_of_sql_are_rewritten() {
    check_rewritings(
        "$0",
        &[
            ("x = FILTER staff BY name LIKE 'A%';", "(1)"),
            ("x = filter staff by name not like '_o' and age between 20 and 25 + 5;", "(6)(8)"),
            (
                "x = FILTER staff BY name ILIKE 'ad_' OR name LIKE '%.%' OR name LIKE '%$' OR name LIKE 'it\\'s';",
                "(1)(9)",
            ),
            ("x = FILTER staff BY name RLIKE 'd|y';", "(1)(3)(5)(9)"),
            ("x = FILTER staff BY age NOT BETWEEN 25 AND 60 OR name = \"Ada\";", "(1)(6)(9)"),
            ("x = FILTER staff BY NOT age BETWEEN 25 AND 60 AND dept <> 10;", "(9)"),
            ("x = FILTER staff BY dept NOT IN (10, 20);", "(5)(9)"),
            ("x = FILTER staff\r\n  WHERE age > 50\r\n  AND name LIKE 'E%';", "(5)"),
            ("x = FILTER staff BY CAST(age + 1 AS VARCHAR(5)) == '35' OR cast(age as double) / 8 == 3.5;", "(1)(2)(8)"),
            ("x = FILTER staff BY dept=NULL OR age <> null AND id > 8;", "(6)(9)"),
            ("x = FOREACH staff GENERATE DISTINCT dept WHERE dept < 30;", "(10)(20)"),
            ("SPLIT staff INTO x IF name LIKE '%y', y OTHERWISE;", "(3)"),
            ("x = FOREACH staff GENERATE name WHERE age > 40 ORDER BY name DESC LIMIT 2;", "(Ed)(ada)"),
            ("x = SELECT name FROM staff WHERE age > 50;", "(Ed)(ada)"),
            ("x = select max(age)\nfrom staff\nwhere dept < 30\ngroup by dept\norder by 1;", "(39)(45)"),
        ],
    );
}

/// HiveQL says what each query's rows are.
#[test]
fn a_plain_query_is_rewritten_as_pig_latin_and_any_other_is_left_to_hiveql() {
    let plain = [
        "* FROM staff",
        "name, age + 1 AS next FROM staff WHERE name LIKE '%d%' AND dept IN (10, 50) ORDER BY next DESC LIMIT 2",
        "distinct dept from staff where (age between 20 and 50)",
        "count(*), count(age), max(name) FROM staff WHERE id <> 1",
        "dept, COUNT(DISTINCT age) AS n FROM staff WHERE id > 1 GROUP BY dept ORDER BY n, dept LIMIT 3",
        "age, dept AS d, sum(id) FROM staff GROUP BY dept, age HAVING COUNT(*) = 1 AND dept > 10",
    ];
    let others = [
        "age / 2 FROM staff",
        "upper(name) FROM staff",
        "CASE WHEN age > 30 THEN 1 ELSE 0 END FROM staff",
        "sum(age * id) FROM staff",
        "name FROM staff ORDER BY age DESC LIMIT 1",
        "dept, count(*) FROM staff GROUP BY dept ORDER BY 2, 1 LIMIT 1",
        "dept, count(*) AS n FROM staff GROUP BY dept HAVING n > 1",
        "name n FROM staff",
        "name, title FROM staff s JOIN depts d ON s.dept = d.id",
    ];

    let sandbox = Sandbox::new();
    for query in plain.iter().chain(&others) {
        let statements = rewritten(&run(&sandbox, &format!("x = SELECT {query};"), "*").fails_with(&[]).stderr);
        assert_eq!(statements.contains("sql SELECT"), others.contains(query), "{statements}");

        let meant = quiet_rows(run(&sandbox, &format!("x = sql SELECT {query};"), "*"));
        assert_eq!(quiet_rows(run(&sandbox, &statements, "*")), meant, "{statements}");
    }
}

#[test]
fn groups_of_sql_are_rewritten() {
    check_rewritings(
        "$0",
        &[
            ("x = GROUP staff BY dept HAVING COUNT(*) > 1;", "(10)(20)"),
            ("x = GROUP staff BY dept, age HAVING avg(age) > 30 AND dept = 10;", "((10,34))((10,39))"),
            ("x = MAX(staff.age);", "(61)"),
            ("x = FILTER g HAVING COUNT(staff) > 1;", "(10)(20)"),
            ("x = FOREACH g GENERATE group, SUM(staff.age) AS years HAVING years > 70;", "(10)(20)"),
            ("x = FOREACH g GENERATE group HAVING MAX(age) > 50;", "(30)(50)"),
            ("x = FOREACH staff GENERATE COUNT(DISTINCT dept);", "(4)"),
            ("x = FOREACH (GROUP staff ALL) GENERATE count(distinct age) * 10 + COUNT(DISTINCT staff.dept);", "(74)"),
            ("x = FOREACH g GENERATE COUNT(DISTINCT name) AS n HAVING n > 1;", "(2)(3)"),
            (
                "x = FOREACH g {\n o = FILTER staff BY age BETWEEN 30 AND 50;\n GENERATE COUNT(DISTINCT o.age);\n};",
                "(0)(0)(0)(1)(2)",
            ),
            (
                "x = cogroup depts by id, title, staff by dept, name having COUNT(depts) > 0 and group.id > 30;",
                "((40,legal))",
            ),
        ],
    );
}

#[test]
fn joins_of_sql_are_rewritten() {
    let inner = "(1,10)(2,10)(3,20)(4,20)(5,30)(7,10)(8,20)";
    let left = "(1,10)(2,10)(3,20)(4,20)(5,30)(6,)(7,10)(8,20)(9,)";

    check_rewritings(
        "$0, $4",
        &[
            ("x = JOIN staff, depts ON staff.dept = depts.id;", inner),
            ("x = join staff with depts on (depts.id == staff.dept);", inner),
            ("x = JOIN staff ON staff.dept, depts ON id;", inner),
            ("x = INNER JOIN staff BY dept, depts BY id USING 'replicated';", inner),
            ("x = staff s left outer join depts AS d on s.dept = d.id;", left),
            ("x = LEFT JOIN staff BY dept, depts BY id;", left),
            ("x = JOIN staff BY dept LEFT JOIN depts BY id;", left),
            ("x = JOIN staff BY dept, depts BY id LEFT OUTER;", left),
            ("x = JOIN staff BY dept, 1 + 1 LEFT, depts BY id, 1 + 1;", left),
            ("x = staff RIGHT JOIN depts ON dept = depts.id;", &format!("(,)(,40){inner}")),
            ("x = FULL OUTER JOIN staff, depts ON staff.dept = depts.id;", &format!("(,)(,40){left}")),
            ("x = staff JOIN depts ON staff.dept = depts.id AND staff.age > 40;", "(3,20)(5,30)"),
            ("x = staff JOIN depts ON staff.dept = depts.id AND staff.id * 10 = depts.id;", "(1,10)"),
            ("x = staff LEFT JOIN depts ON staff.dept = depts.id WHERE depts.id IS NULL;", "(6,)(9,)"),
            ("x = staff LEFT JOIN depts ON staff.dept = depts.id AND depts.id > 20 WHERE age > 50;", "(5,30)(9,)"),
            ("x = JOIN staff, depts ON staff.dept > depts.id + 20;", "(9,10)(9,20)"),
        ],
    );
}

#[test]
fn loads_and_comments_are_rewritten() {
    check_rewritings(
        "$0 + 1",
        &[
            ("x = LOAD 'data/depts.csv' AS (id int, title varchar(20)) USING PigStorage(',');", "()(11)(21)(31)(41)"),
            ("x = load 'data/depts.csv' using PigStorage(',') as (BIGINT id, title:chararray);", "()(11)(21)(31)(41)"),
            ("x = LOAD 'data/depts.csv' USING PigStorage(',') AS (id:integer, title:string);", "()(11)(21)(31)(41)"),
            ("x = FILTER staff # Ada's age\n BY age == 34;", "(2)"),
        ],
    );

    let refused = run(&Sandbox::new(), "# all\nx = staff;", "$0").fails_with(&["-- all"]).stderr;
    assert_eq!(refused.matches("error:").count(), 1, "{refused}");

    let refused = Sandbox::new().run("# it's mine\na = LOAD 'data/staff.tsv'; // all\nDUMP b;").fails_with(&[]).stderr;
    assert_eq!(refused.matches("error:").count(), 3, "{refused}");
    assert!(
        ["-- it's mine", "-- all", "no relation named `b`"].iter().all(|words| refused.contains(words)),
        "{refused}"
    );
}

#[test]
fn a_statement_that_cannot_be_rewritten_gets_the_rule() {
    for (statement, rule) in [
        ("x = FILTER staff BY age BETWEEN 1;", "x >= 1 AND x <= 5"),
        ("x = GROUP staff BY dept HAVING SUM(age * id) > 1;", "FILTER what the GROUP gives"),
        ("x = FOREACH g GENERATE DISTINCT staff.age;", "a line of a FOREACH block"),
    ] {
        let refused = run(&Sandbox::new(), statement, "$0").fails_with(&[rule]);
        assert!(!refused.stderr.contains("write:"), "{}", refused.stderr);
    }
}

#[test]
fn sqls_words_are_still_names() {
    let script = "like = LOAD 'data/staff.tsv' AS (on:int, between, cast:int, having:int);
        select = FILTER like BY on == 1 AND cast < having; x = ORDER (GROUP select BY between) BY COUNT(select);";
    assert_eq!(quiet_rows(run(&Sandbox::new(), script, "$0")), "(Ada)");
}

#[test]
fn a_slip_that_pig_accepts_keeps_its_rows_and_gets_advice() {
    let sandbox = Sandbox::new();
    let filter = "x = FILTER staff BY ?;";
    let split = "x = FOREACH (LIMIT staff 1) GENERATE SIZE(STRSPLIT('a|b.c||d$ ^f', ?));";
    let count = "x = FOREACH (GROUP (?) ALL) GENERATE COUNT_STAR($1);";
    let group = &count.replace('?', "GROUP staff BY ?");

    for (statement, slip, rows, meant) in [
        (filter, "dept == NULL", "", "(6)"),
        (filter, "null != (age > 0 ? NULL : dept) + 1", "", ""),
        (filter, "dept IN (50, NULL)", "(9)", "(6)(9)"),
        (filter, "'name' == 'Ada'", "", "(1)"),
        (filter, "name matches '%d_'", "", "(1)(9)"),
        ("x = FILTER staff BY ? IS NULL;", "'age'", "", "(4)"),
        ("x = FOREACH (LIMIT g 1) { n = FILTER staff BY ?; GENERATE COUNT(n); };", "age != NULL", "(0)", "(1)"),
        (split, "'|'", "(12)", "(4)"),
        (split, "'||'", "(12)", "(2)"),
        (split, "'.'", "(0)", "(2)"),
        (split, "'$'", "(1)", "(2)"),
        (split, "'^'", "(1)", "(2)"),
        ("x = FOREACH (LIMIT staff 1) GENERATE REPLACE('1.5', ?, ',');", "'.'", "(,,,)", "(1,5)"),
        (group, "'dept'", "(1)", "(5)"),
        (group, "3", "(1)", "(5)"),
        (group, "('dept', 'age')", "(1)", "(9)"),
        (&count.replace('?', "COGROUP staff BY dept, depts BY ?"), "1", "(6)", "(7)"),
        (&count.replace('?', "JOIN staff BY dept, depts BY ?"), "1", "", "(7)"),
    ] {
        let warned = run(&sandbox, &statement.replace('?', slip), "$0");
        let message = warned.stderr.clone();
        assert_eq!(message.matches("warning:").count(), 1, "{message}");
        assert_eq!(sorted_lines(&warned.output()).concat(), rows, "{message}");

        assert_eq!(quiet_rows(run(&sandbox, &statement.replace('?', advised(&message)), "$0")), meant, "{message}");
    }
}

#[test]
fn the_advice_for_a_refused_comparison_gives_the_rows_meant() {
    let sandbox = Sandbox::new();
    for (slip, meant) in [
        ("age > '50'", "(5)(9)"),
        ("'50.5' < age", "(5)(9)"),
        ("age < '3000000000' AND id == 1", "(1)"),
        ("'age' > 50", "(5)(9)"),
        ("(chararray)age > 50", "(5)(9)"),
        ("30 < age <= 45", "(1)(3)(7)"),
    ] {
        let message = run(&sandbox, &format!("x = FILTER staff BY {slip};"), "$0").fails_with(&[]).stderr;
        let rest = slip.find(" AND").map_or("", |at| &slip[at..]);
        assert_eq!(
            quiet_rows(run(&sandbox, &format!("x = FILTER staff BY {}{rest};", advised(&message)), "$0")),
            meant
        );
    }
}

#[test]
fn a_result_with_no_alias_is_given_one() {
    let sandbox = Sandbox::new();
    let warned = sandbox.run(&format!("{START}FILTER staff BY age > 60;\nDUMP staff;"));
    let named = rewritten(&warned.stderr);

    assert_eq!(warned.output().lines().count(), 9);
    assert_eq!(quiet_rows(sandbox.run(&format!("{START}{named}\nDUMP result;"))), "(9,ada,50,61)");
}

#[test]
fn counting_all_rows_needs_a_group_of_all() {
    let sandbox = Sandbox::new();
    let refused = sandbox.run(&format!("{START}x = FOREACH depts GENERATE COUNT(*);")).fails_with(&["GROUP depts ALL"]);

    let (_, statements) = refused.stderr.split_once("first:\n").unwrap();
    assert_eq!(quiet_rows(sandbox.run(&format!("{START}{statements}DUMP result;"))), "(5)");

    for statement in ["x = COUNT(*);", "x = COUNT(depts);"] {
        run(&sandbox, statement, "$0").fails_with(&["FOREACH (GROUP r ALL) GENERATE COUNT_STAR(r)"]);
    }
}

#[test]
fn a_path_with_backslashes_is_respelt() {
    let sandbox = Sandbox::with("staff.tsv", "1\n");
    sandbox.write("new/table.tsv", "1\n");

    for path in
        [r"C:\Users\me\staff.tsv", r"c:\users\staff.tsv", r"C:\\Users\\staff.tsv", r".\staff.tsv", r"new\table.tsv"]
    {
        let message =
            sandbox.run(&format!("x = LOAD '{path}'; DUMP x;")).fails_with(&["a backslash does not part"]).stderr;
        assert_eq!(quiet_rows(sandbox.run(&format!("x = LOAD {}; DUMP x;", advised(&message)))), "(1)");
    }
    sandbox.run("x = LOAD 'C:/Users/staff.tsv'; DUMP x;").fails_with(&["has no drive", "'/mnt/c/Users/staff.tsv'"]);
}

#[test]
fn python_is_streaming_python() {
    let sandbox = Sandbox::with("f.py", "@outputSchema('s:chararray')\ndef half(n):\n    return f'{n / 2}'\n");
    let script =
        |language: &str| format!("REGISTER 'f.py' {language} AS my; x = FOREACH (LIMIT staff 1) GENERATE my.half(id);");

    run(&sandbox, &script("USING python"), "$0").fails_with(&["write `USING streaming_python` for Python 3"]);
    assert_eq!(quiet_rows(run(&sandbox, &script("USING streaming_python"), "$0")), "(0.5)");
}

#[test]
fn idioms_get_no_warning() {
    let script = r"%default MODE name
        a = FILTER staff BY '$MODE' == 'full' OR 1 == 1 OR 'a' == 'a' OR name MATCHES '\\d+%' OR name MATCHES '.*%';
        b = FOREACH a GENERATE STRSPLIT(name, ',|;'), STRSPLIT(name, '[|]'), STRSPLIT(name, ' +'), STRSPLIT(name, ''),
            REPLACE(name, '^', '>'), REPLACE(name, '.', '*'), REPLACE(name, ', | - ', ' '), 'name';
        c = GROUP staff BY 'all'; d = GROUP staff BY (dept, 'total'); e = GROUP staff BY '$MODE';
        f = JOIN staff BY 1, depts BY 1 USING 'replicated';
        FILTER staff BY id == 1; y = FOREACH @ GENERATE id;
        => LIMIT y 1; x = LIMIT y 1;";
    assert_eq!(quiet_rows(run(&Sandbox::new(), script, "$0")), "(1)");
}

/// Tokens are dropped, doubled and swapped. Whatever is then shown as a rewriting must have no mistake of syntax.
#[test]
fn damaged_sql_never_crashes_and_is_rewritten_only_to_what_parses() {
    let statements = [
        "x = staff s LEFT JOIN depts d ON ( s . dept = d . id ) AND age NOT BETWEEN 1 AND 2 WHERE name LIKE 'é%' LIMIT 1 ;",
        "x = FOREACH g { o = FILTER staff WHERE CAST ( age AS int ) NOT IN ( 1 ) ; GENERATE COUNT ( DISTINCT o . age ) ; } ;",
        "x = GROUP staff BY dept , age HAVING COUNT ( * ) > 1 ORDER BY group ;",
        "x = FOREACH ( GROUP staff ALL ) GENERATE SUM ( DISTINCT age ) AS n HAVING n <> 1 ;",
        "r = LOAD 'f' ; x = SELECT DISTINCT a , SUM ( b ) AS n FROM r WHERE c = NULL GROUP BY a HAVING a > 1 ORDER BY n LIMIT 1 ;",
        "r = LOAD 'f' AS ( a : string ) ; x = MAX ( r . a ) ; y = FOREACH r GENERATE DISTINCT a ;",
        "x = JOIN staff BY a , b , depts BY c , d USING ( id ) ;",
        "x = LOAD 'f' AS ( id int , t varchar ( 2 ) ) USING PigStorage ( \"x\" ) ;",
    ];
    let sandbox = Sandbox::new();
    let mut random = fastrand::Rng::with_seed(22);

    for number in 0..600 {
        let mut words: Vec<&str> = statements[number % statements.len()].split(' ').collect();
        for _ in 0..random.usize(1..4) {
            let (here, there) = (random.usize(..words.len()), random.usize(..words.len()));
            match random.u8(..3) {
                0 => drop(words.remove(here)),
                1 => words.insert(here, words[there]),
                _ => words.swap(here, there),
            }
        }
        sandbox.write(format!("damaged/{number}.pig"), words.join(" "));
    }

    let report = crate::check::report(&sandbox, &["damaged"]);
    let helps = report["findings"].as_array().unwrap().iter().filter_map(|finding| finding["help"].as_str());
    let rewritings: Vec<&str> = helps.filter_map(|help| help.strip_prefix("write:\n")).collect();
    assert!(rewritings.len() > 20, "{}", rewritings.len());

    for (number, rewriting) in rewritings.iter().enumerate() {
        sandbox.write(format!("mended/{number}.pig"), rewriting);
    }
    let messages = sandbox.pig(&["check", "mended"]).stdout;
    assert!(!messages.contains("error: expected") && !messages.contains("does not fit here"), "{messages}");
}

/// Apache Pig runs these scripts. Those that are warned of are there to record what it does with the slip.
#[test]
fn a_check_of_the_conformance_scripts_finds_no_error_and_only_the_slips_that_they_are_about() {
    let mut findings = Vec::new();

    for case in all_cases().iter().filter(|case| case.succeeds()) {
        let arguments: Vec<&str> = case.arguments.iter().map(String::as_str).chain(["script.pig"]).collect();
        let report = crate::check::report(&case.lay_out(), &arguments);
        assert_eq!(report["errors"], 0, "{}: {}", case.name, report["findings"]);

        let warnings = report["findings"].as_array().unwrap().iter();
        findings.extend(warnings.map(|warning| format!("{}: {}", case.name, warning["message"].as_str().unwrap())));
    }

    findings.dedup();
    insta::assert_snapshot!("conformance_warnings", findings.join("\n"));
}
