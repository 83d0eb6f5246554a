//! All that a trace says is true: its rows are DUMP's, and its passes are EXPLAIN's. `tests/browser` tests the drawing.

mod against_explain;
mod against_rows;
mod examples;
mod page;

use self::against_explain::MARK;
use self::page::{Page, Step, claim, joined};
use super::{PIGS, with_pigs};
use crate::cases::{Case, all_cases, canonical};
use crate::random_scripts::script_and_inputs;
use crate::sandbox::{Sandbox, files_under};

/// Runs the script with a DUMP of each alias after it, and compares. Returns the number of aliases compared.
fn compare_with_dumps(sandbox: &Sandbox, options: &[&str], script: &str, steps: &[Step]) -> Result<usize, String> {
    let is_last =
        |at: &usize| steps[*at].alias.is_some() && steps[at + 1..].iter().all(|later| later.alias != steps[*at].alias);
    let named: Vec<&Step> = (0..steps.len()).filter(is_last).map(|at| &steps[at]).collect();
    let dumps: String = named.iter().map(|step| format!("\nset mark\nDUMP {};", step.name)).collect();
    let output = sandbox.run_with(options, &format!("{script}\n{dumps}")).stdout;

    let mut count = 0;
    // The last part may be of a DUMP that failed, as one that the script never ran can.
    for (step, dumped) in named.iter().zip(output.split(MARK).skip(1)) {
        let shown: String = step.texts(",").iter().map(|row| format!("({row})\n")).collect();
        if shown.contains('…') || step.count != step.rows.len() {
            continue;
        }

        let [shown, dumped] =
            [&shown, dumped].map(|text| canonical(&Vec::from_iter(text.lines().map(str::to_owned)), &[]));
        claim!(shown == dumped, "{} shows {shown:?}, and is {dumped:?}; {:?}", step.name, step.notes);
        count += 1;
    }
    Ok(count)
}

/// How much has been checked.
#[derive(Debug, Default)]
struct Tally {
    steps: usize,
    drawn_steps: usize,
    jobs: usize,
    dumped_aliases: usize,
}

fn check_case(case: &Case, tally: &mut Tally) -> Result<(), String> {
    let sandbox = case.lay_out();
    let options = Vec::from_iter(case.arguments.iter().map(String::as_str));
    let files = files_under(&sandbox.path(""));
    let script = sandbox.read("script.pig");

    let traced = sandbox.pig(&[&options[..], &["trace", "script.pig", "-o", "page.html"]].concat());
    claim!(traced.code == Some(0) && files_under(&sandbox.path("")).len() == files.len() + 1, "{}", traced.stderr);

    // This page lacks the rows of commands, and of what the script stores and loads again.
    let page = Page::read(&sandbox);
    if page.is_whole() {
        against_rows::check(&page)?;
    }

    // Now those are there. A script that changes its own input is traced as it was.
    let changes_input = sandbox.path("out").exists() && script.contains("LOAD 'out/");
    if !changes_input {
        sandbox.pig(&[&options[..], &["script.pig"]].concat()).output();
    }
    let page = Page::of(&sandbox, &[&options[..], &["--run-commands", "-Dpig.illustrate.rows=300"]].concat());
    if page.is_whole() {
        against_rows::check(&page)?;
    }

    let lower = script.to_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| lower.contains(word));
    if page.steps.is_empty() || has(&["\nquit", "exec ", "\nrm", "-rm", "\nmv ", "-mv ", "\ncd "]) {
        return Ok(());
    }

    tally.jobs += against_explain::check(&page, &sandbox, &options)?;
    tally.steps += page.steps.len();
    tally.drawn_steps += page.steps.iter().filter(|step| page.drawing(step).is_some()).count();

    if page.steps.iter().flat_map(|step| &step.notes).any(|note| note.contains("No rows were loaded")) {
        return Ok(());
    }
    let illustrated = case.lay_out().run_with(&options, &format!("{script}\nILLUSTRATE @"));
    claim!(illustrated.stdout.contains("This follows"), "{}", illustrated.stderr);

    let is_of_all_rows = page.remarks[0].contains("This follows all the rows");
    if is_of_all_rows && !has(&["random", "sample ", "uniqueid", "currenttime", "-tagpath"]) {
        tally.dumped_aliases += compare_with_dumps(&case.lay_out(), &options, &script, &page.steps)?;
    }
    Ok(())
}

#[test]
fn every_even_conformance_script_is_traced_and_illustrated_with_its_true_rows_and_passes() {
    check_half_of_the_cases(0);
}

#[test]
fn every_odd_conformance_script_is_traced_and_illustrated_with_its_true_rows_and_passes() {
    check_half_of_the_cases(1);
}

/// As one test, this would run alone for minutes after all others had ended.
fn check_half_of_the_cases(first: usize) {
    let wanted = std::env::var("CASE").unwrap_or_default();
    let mut tally = Tally::default();
    let mut failures = Vec::new();

    for case in all_cases().iter().skip(first).step_by(2).filter(|case| case.name.contains(&wanted) && case.succeeds())
    {
        failures.extend(check_case(case, &mut tally).err().map(|problem| format!("{}: {problem}", case.name)));
    }

    println!("{tally:?}");
    assert!(failures.is_empty(), "{} cases differ:\n{}", failures.len(), failures.join("\n"));
    if wanted.is_empty() {
        assert!(tally.dumped_aliases > 1000 && tally.jobs > 500, "too little was checked: {tally:?}");
        assert!(tally.drawn_steps * 100 >= tally.steps * 99, "too few steps were drawn: {tally:?}");
    }
}

/// `SEEDS=500` tries more than the usual few. Every other script is planned as if its input were large.
#[test]
fn the_pages_of_random_scripts_are_true() {
    const USUAL_SEEDS: u64 = 12;

    for seed in 0..std::env::var("SEEDS").map_or(USUAL_SEEDS, |seeds| seeds.parse().unwrap()) {
        let (script, sandbox) = script_and_inputs(seed);
        sandbox.write("script.pig", &script);

        let mut options = vec!["-p", "OUT=out", "-Dpig.illustrate.rows=300"];
        if seed % 2 == 1 {
            options.push("-Dpig.exec.small.input=0");
        }

        let page = Page::of(&sandbox, &options);
        let of_rows = if page.is_whole() { against_rows::check(&page) } else { Ok(()) };
        if let Err(problem) = of_rows.and(against_explain::check(&page, &sandbox, &options)) {
            panic!("seed {seed}: {problem}\n{script}");
        }
    }
}

const OVER_A_AND_B: [&str; 9] = [
    "f = FILTER a BY n > 90 AND k != 'k3'; g = GROUP f BY k; x = FOREACH g GENERATE group, COUNT(f), SUM(f.n);",
    "j = JOIN a BY k, b BY $0; x = FOREACH j GENERATE $0, $3;",
    "c = FOREACH b GENERATE $0 AS k, (int)$1 AS m; x = JOIN a BY (k, n) FULL OUTER, c BY (k, m);",
    "g = COGROUP a BY k, b BY $0; x = FOREACH g GENERATE group, FLATTEN(b), SIZE(a);",
    "k = FOREACH a GENERATE k; d = DISTINCT k; o = ORDER d BY k DESC; x = LIMIT o 3;",
    "t = FOREACH (GROUP a ALL) GENERATE AVG(a.n) AS mean; x = FILTER a BY n > t.mean;",
    "r = RANK a BY n DESC DENSE; SPLIT r INTO x IF rank_a == 2, y OTHERWISE; u = UNION x, y;",
    "g = GROUP a BY k; big = FILTER g BY COUNT(a) > 12; x = FOREACH big GENERATE group, MAX(a.n);",
    "f = FILTER a BY n >= 0; c = CUBE f BY ROLLUP(k, n); s = FOREACH c GENERATE FLATTEN(group), COUNT_STAR(cube); x = CROSS s, b;",
];

#[test]
fn a_sample_is_of_real_rows_that_give_what_is_shown_and_reach_the_end() {
    for (seed, statements) in OVER_A_AND_B.iter().enumerate() {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let mut lines = |count: usize| -> Vec<String> {
            let mut field = |text: &dyn Fn(u32) -> String| {
                if random.u32(0..40) == 0 { String::new() } else { text(random.u32(0..100)) }
            };
            (0..count)
                .map(|_| format!("{}\t{}", field(&|n| format!("k{}", n % 30)), field(&|n| n.to_string())))
                .collect()
        };
        let (sandbox, inputs) = (Sandbox::new(), [("a", lines(2000)), ("b", lines(40))]);
        let script = format!("a = LOAD 'a' AS (k:chararray, n:int); b = LOAD 'b'; {statements}");
        sandbox.write("script.pig", &script);
        inputs.iter().for_each(|(name, lines)| sandbox.write(name, lines.join("\n") + "\n"));
        let page = Page::of(&sandbox, &["-Dpig.illustrate.seconds=600"]);
        against_rows::check(&page).unwrap();
        against_explain::check(&page, &sandbox, &[]).unwrap();

        for (name, lines) in &inputs {
            let sample = page.step(name).texts("\t");
            assert!(sample.len() <= 300 && sample.iter().all(|row| lines.contains(row)), "{statements}: {sample:?}");
            sandbox.write(name, sample.iter().map(|row| format!("{row}\n")).collect::<String>());
        }
        assert!(page.steps.iter().all(|step| step.count != 0), "{statements}");
        assert!(compare_with_dumps(&sandbox, &[], &script, &page.steps).unwrap() >= 3, "{statements}");
    }
}

#[test]
fn each_row_names_the_rows_that_it_came_from() {
    let sandbox = with_pigs();
    sandbox.write("script.pig", format!("{PIGS} j = JOIN pigs BY farm + 0 LEFT, farms BY id; g = GROUP j BY region;"));
    let page = Page::of(&sandbox, &[]);
    let parents = |step: usize, row: usize| -> Vec<String> {
        page.row((step, row)).parents.iter().map(|&parent| joined(&page.row(parent).values, ",")).collect()
    };

    for (row, pair) in page.steps[2].texts(",").iter().enumerate() {
        assert_eq!(parents(2, row).join(","), pair.strip_suffix(",,,").unwrap_or(pair));
    }
    for (row, group) in page.steps[3].texts(",").iter().enumerate() {
        assert!(group.ends_with(&format!("{{({})}}", parents(3, row).join("),("))), "{group}");
    }
}

#[test]
fn a_trace_runs_no_store_and_no_command_and_shows_no_secret() {
    let sandbox = with_pigs();
    let script = format!(
        "%declare N `touch declared`\nSET fs.s3a.secret.key 'hunter2hunter2';\nsh touch shell\nrm farms.csv\nmkdir made\n{PIGS}
         STORE pigs INTO 'out'; again = LOAD 'out'; s = STREAM farms THROUGH `touch {}`; DUMP s;",
        sandbox.path("streamed").display()
    );
    sandbox.write("script.pig", script);
    let before = sandbox.list("");
    let steps = Page::of(&sandbox, &[]).steps;
    assert!(!sandbox.read("page.html").contains("hunter2"));
    std::fs::remove_file(sandbox.path("page.html")).unwrap();
    assert_eq!(sandbox.list(""), before);
    assert!(steps[3].notes[0].contains("does not exist"), "{:?}", steps[3].notes);
    assert_eq!(steps[4].notes[0], "The command was not run.");
}

#[test]
fn a_missing_input_is_noted_and_a_wrong_script_writes_no_page() {
    let sandbox = Sandbox::with("script.pig", "a = LOAD 'absent';");
    assert!(sandbox.pig(&["trace", "script.pig"]).stderr.contains("note: No rows were loaded: the input `absent`"));
    std::fs::remove_file(sandbox.path("trace.html")).unwrap();
    sandbox.pig(&["trace", "script.pig", "-o", "./script.pig"]).fails_with(&["replace the script"]);
    sandbox.write("script.pig", "a = LOAD 'data/staff.tsv'; STORE a INTO 'out'; b = FILTER c BY $0 > 1;");
    sandbox.pig(&["trace", "script.pig"]).fails_with(&["no relation named `c`"]);
    assert_eq!(sandbox.list(""), ["data", "script.pig"]);
}

#[test]
fn a_script_may_have_the_name_of_a_subcommand() {
    assert_eq!(Sandbox::with("test", "set x").pig(&["test"]).output(), "x is not defined\n");
}
