//! Formatting twice is formatting once, and a formatted script has the plan that it had.

use std::fs;

use fastrand::Rng;

use crate::cases::{Case, all_cases};
use crate::sandbox::{Sandbox, project_path};

/// Formats all the scripts with one command, and checks that a second finds nothing to do. `None` for one that is
/// refused.
fn format_all(scripts: &[Vec<u8>], ending: &str) -> Vec<Option<Vec<u8>>> {
    let sandbox = Sandbox::new();
    let name = |number: usize| format!("scripts/{number}.{ending}");
    scripts.iter().enumerate().for_each(|(number, script)| sandbox.write(name(number), script));

    let errors = sandbox.pig(&["fmt", "scripts"]).stderr;
    assert!(!errors.contains("could change what this means"), "{errors}");

    let again = sandbox.pig(&["fmt", "--check", "scripts"]);
    assert_eq!(again.stdout, "");
    assert_eq!(again.stderr.matches("error: ").count(), errors.matches("error: ").count());

    let is_refused = |number: usize| errors.contains(&format!("--> {}:", name(number)));
    let formatted = |number: usize| (!is_refused(number)).then(|| fs::read(sandbox.path(name(number))).unwrap());
    (0..scripts.len()).map(formatted).collect()
}

/// What EXPLAIN prints for the script's STOREs and for each of its DUMPs, or the messages of its errors.
fn plan(sandbox: &Sandbox, case: &Case, script: &[u8]) -> String {
    let mut stored = String::new();
    for (number, part) in String::from_utf8_lossy(script).split_inclusive(';').enumerate() {
        stored += part;
        if let [.., verb, alias] = part.split_whitespace().collect::<Vec<_>>()[..]
            && verb.eq_ignore_ascii_case("dump")
            && let Some(alias) = alias.strip_suffix(';')
        {
            stored += &format!(" STORE {alias} INTO 'dump{number}';");
        }
    }
    sandbox.write("planned.pig", stored);

    let mut arguments: Vec<&str> = case.arguments.iter().map(String::as_str).collect();
    arguments.extend(["-e", "explain -script planned.pig"]);
    let run = sandbox.pig(&arguments);

    // A message may quote a keyword.
    let errors = run.stderr.lines().filter(|line| line.starts_with("error: ")).map(|line| line.to_lowercase() + "\n");
    run.stdout + &errors.collect::<String>()
}

/// Returns how many plans have been compared. A script that formatting leaves as it is needs no comparing.
fn check_plans(cases: &[Case], change: impl Fn(Vec<u8>) -> Vec<u8>) -> usize {
    let scripts: Vec<Vec<u8>> = cases.iter().map(|case| change(case.script())).collect();
    let mut compared = 0;

    for ((case, script), formatted) in cases.iter().zip(&scripts).zip(format_all(&scripts, "pig")) {
        if formatted.as_ref() == Some(script) {
            continue;
        }
        let sandbox = case.lay_out();
        let before = plan(&sandbox, case, script);
        let has_plan = !before.starts_with("error: ");

        let Some(formatted) = formatted else {
            assert!(!has_plan && !case.succeeds(), "{} is refused, but is a valid script", case.name);
            continue;
        };
        assert_eq!(plan(&sandbox, case, &formatted), before, "{}", case.name);
        assert_eq!(marked_comments(&formatted), marked_comments(script), "{}", case.name);
        compared += usize::from(has_plan);
    }
    compared
}

#[test]
fn every_conformance_script_keeps_its_plan() {
    let compared = check_plans(&all_cases(), |script| script);
    assert!(compared > 100, "{compared}");
}

#[test]
fn random_white_space_and_comments_change_no_plan() {
    const CASES_PER_SEED: usize = 40;
    let seeds = std::env::var("SEEDS").map_or(2, |seeds| seeds.parse().unwrap());

    for seed in 0..seeds {
        let mut random = Rng::with_seed(seed);
        let cases = random.choose_multiple(all_cases().into_iter().filter(Case::succeeds), CASES_PER_SEED);

        let shuffle = |script: Vec<u8>| shuffled(&String::from_utf8_lossy(&script), &mut random.clone()).into();
        assert!(check_plans(&cases, shuffle) > CASES_PER_SEED * 3 / 4, "seed {seed}");
    }
}

#[test]
fn hiveql_keeps_its_plans_under_random_white_space_and_comments() {
    let [tables, queries] = ["tables.sql", "queries.sql"]
        .map(|name| fs::read_to_string(project_path("tests/data/hive").join(name)).unwrap());
    let explained: String = queries.split_terminator(";\n").map(|query| format!("explain {query};\n")).collect();

    let script = tables + &explained;
    let scripts = [script.clone(), shuffled(&script, &mut Rng::with_seed(1))].map(String::into_bytes);
    let plans = |script: &[u8]| {
        let sandbox = Sandbox::with("script.sql", script);
        sandbox.pig(&["hive", "script.sql"]).output().replace(sandbox.path("").to_str().unwrap(), "")
    };

    let expected = plans(script.as_bytes());
    for (script, formatted) in scripts.iter().zip(format_all(&scripts, "sql")) {
        let formatted = formatted.unwrap();
        assert_eq!(plans(&formatted), expected);
        assert_eq!(marked_comments(&formatted), marked_comments(script));
    }
}

/// What stands between the `«` and `»` of the comments that `shuffled` has added.
fn marked_comments(script: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(script);
    text.split('«').skip(1).map(|rest| rest.split('»').next().unwrap().to_owned()).collect()
}

/// The script with other white space, and with comments, in the lines that are plainly a part of a statement.
fn shuffled(script: &str, random: &mut Rng) -> String {
    const GAPS: [&str; 10] =
        [" ", " ", "   ", "\t", "\n", "\r\n", "\n\n\n  ", " /*« a;  b »*/ ", " --« it's  ( »\n", "\n/*«\n  c »*/"];

    let mut text = String::new();
    for line in script.split_inclusive('\n') {
        let is_statement = [" = ", "SELECT ", "GENERATE ", "STORE ", "TABLE "].iter().any(|mark| line.contains(mark));
        let has_raw_text =
            line.starts_with('%') || ["--", "/*", "`", "\"", "\\'"].iter().any(|mark| line.contains(mark));
        if !is_statement || has_raw_text {
            text += line;
            continue;
        }

        let mut is_in_string = false;
        for letter in line.chars() {
            is_in_string ^= letter == '\'';
            let gap = GAPS[random.usize(..GAPS.len())];

            match letter {
                ' ' if !is_in_string && !is_in_hive_type(&text) => text += gap,
                '(' | ',' | ')' if !is_in_string && !is_in_hive_type(&text) && random.bool() => {
                    text += &format!("{letter}{gap}");
                }
                _ => text.push(letter),
            }
        }
    }
    text
}

/// No comment may stand within `map<string, int>` or `decimal(5, 2)`.
fn is_in_hive_type(before: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap().to_lowercase();
    ["array<", "map<", "struct<", "decimal", "char"].iter().any(|start| line.replace("chararray", "").contains(start))
}
