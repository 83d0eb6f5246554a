//! Checks what a page says of passes against what EXPLAIN prints.

use super::page::{Job, Line, Page, Step, claim};
use crate::sandbox::Sandbox;

/// What `set mark` prints, which parts the outputs of one run.
pub const MARK: &str = "mark is not defined\n";

/// Returns the number of jobs that EXPLAIN was asked about.
pub fn check(page: &Page, sandbox: &Sandbox, options: &[&str]) -> Result<usize, String> {
    let jobs: Vec<&Job> = page.jobs.iter().filter(|job| job.command.is_some()).collect();
    let statement = |job: &&Job| {
        let subject = job.command.as_deref().unwrap().strip_prefix("EXPLAIN ").unwrap();
        let script = if subject.starts_with("-script") { "" } else { "-script script.pig" };
        format!("set mark\nEXPLAIN -brief {script} {subject};\n")
    };
    sandbox.write("explain.pig", jobs.iter().map(statement).collect::<String>());

    let run = sandbox.pig(&[options, &["explain.pig"]].concat());
    claim!(run.code == Some(0), "EXPLAIN failed: {}", run.stderr);
    for (job, printed) in jobs.iter().zip(run.stdout.split(MARK).skip(1)) {
        check_listing(page, job, printed).map_err(|problem| format!("{problem}, in\n{printed}"))?;
    }

    for number in 0..page.steps.len() {
        let subject = Subject { page, number, job: &page.jobs[page.steps[number].placement.job] };
        let checked = subject.check_sentences().and_then(|()| subject.check_lanes());
        checked.map_err(|problem| format!("{}: {problem}", page.steps[number].title))?;
    }
    Ok(jobs.len())
}

/// The page must list the lines that EXPLAIN does, and give each to the step whose alias it has.
fn check_listing(page: &Page, job: &Job, printed: &str) -> Result<(), String> {
    let passes: Vec<&str> = printed.split("\npass ").skip(1).collect();
    claim!(passes.len() == job.passes.len(), "the page has {} passes", job.passes.len());

    for (pass, listed) in passes.iter().zip(&job.passes) {
        let lines: Vec<&str> = pass.lines().skip(1).filter(|line| !line.ends_with("partial results")).collect();
        claim!(lines.len() == listed.len(), "the page has {} lines in a pass", listed.len());

        for (line, Line { phase, node, step, keyword }) in lines.into_iter().zip(listed) {
            let rest = line.split(" <- ").next().unwrap().strip_prefix(&format!("  {phase:8} #{node} "));
            let alias =
                rest.and_then(|rest| rest.strip_suffix(keyword.as_str())).map(|rest| rest.trim_end_matches(": "));
            let name = step.map_or("", |step| &page.steps[step].name);

            let is_named_so = |alias: &str| alias == name || alias.starts_with("macro_") && alias.contains(name);
            let agrees = alias.is_some_and(|alias| alias.is_empty() || keyword == "SCALAR" || is_named_so(alias));
            claim!(agrees, "the page has `{phase} #{node} {name}: {keyword}` for `{line}`");
        }
    }
    Ok(())
}

/// A step, and the job that the page places it in.
struct Subject<'a> {
    page: &'a Page,
    number: usize,
    job: &'a Job,
}

/// The numbers that come right after `words`, as in "sent in passes 1 and 2".
fn numbers_after(sentence: &str, words: &str) -> Vec<usize> {
    let Some((_, rest)) = sentence.split_once(words) else { return Vec::new() };

    let words = rest.split([' ', ',', '.']).filter(|word| !["", "es", "and"].contains(word));
    words.map_while(|word| word.parse().ok()).collect()
}

impl Subject<'_> {
    fn step(&self) -> &Step {
        &self.page.steps[self.number]
    }

    /// Whether a pass has a line for a step in one of these phases.
    fn has_line(&self, pass: usize, step: usize, phases: &[&str]) -> bool {
        self.job.passes[pass - 1].iter().any(|line| line.step == Some(step) && phases.contains(&line.phase.as_str()))
    }

    fn lines(&self) -> impl Iterator<Item = &Line> {
        self.job.passes.iter().flatten()
    }

    /// The lines of the steps that have the name in backticks after `words`.
    fn lines_named_after<'s>(&'s self, sentence: &'s str, words: &str) -> Option<Vec<&'s Line>> {
        let (name, _) = sentence.split_once(words)?.1.split_once('`')?;
        Some(self.lines().filter(|line| line.step.is_some_and(|step| self.page.steps[step].name == name)).collect())
    }

    fn check_sentences(&self) -> Result<(), String> {
        const SENDING: &[&str] = &["shuffle", "combine"];
        const PHASES_BY_WORDS: [(&str, &[&str]); 6] = [
            ("runs in the map of pass", &["map"]),
            ("runs in the reduce of pass", &["reduce"]),
            ("sent in pass", SENDING),
            ("reduced in pass", &["reduce"]),
            ("holds them in pass", &["hold"]),
            ("are read in pass", &["read"]),
        ];

        let all = self.step().placement.sentences.join(" ");
        let own_lines: Vec<&Line> = self.lines().filter(|line| line.step == Some(self.number)).collect();
        claim!(own_lines.is_empty() == all.contains("it has no pass"), "{all}");

        let is_shuffled = own_lines.iter().any(|line| SENDING.contains(&line.phase.as_str()));
        let says_shuffle = all.contains("needs a shuffle") || all.contains("gives it a shuffle");
        claim!(is_shuffled == says_shuffle, "{all}");

        for sentence in &self.step().placement.sentences {
            for (words, phases) in PHASES_BY_WORDS {
                let passes = numbers_after(sentence, words);
                claim!(passes.is_empty() != sentence.contains(words), "no pass is named in: {sentence}");
                claim!(passes.into_iter().all(|pass| self.has_line(pass, self.number, phases)), "{sentence}");
            }

            for pass in numbers_after(sentence, "reduced in pass") {
                claim!(
                    self.job.passes[pass - 1][0].step == Some(self.number),
                    "pass {pass} reduces another: {sentence}"
                );
            }

            for pass in numbers_after(sentence, "Pass ") {
                let lines = &self.job.passes[pass - 1];
                let holds = if sentence.contains("has no shuffle") {
                    lines[0].keyword == "LOAD"
                        && lines.iter().all(|line| ["read", "map", "write"].contains(&&*line.phase))
                } else {
                    self.has_line(pass, self.number, if sentence.contains(" reads ") { &["read"] } else { &["write"] })
                };
                claim!(holds, "{sentence}");
            }

            if let Some(lines) = self.lines_named_after(sentence, "the shuffle for `") {
                claim!(lines.iter().any(|line| line.phase == "reduce"), "{sentence}");
            }
            if let Some(lines) = self.lines_named_after(sentence, "read the bags of `") {
                claim!(lines.iter().any(|line| line.phase == "combine"), "{sentence}");
            }
        }
        Ok(())
    }

    fn check_lanes(&self) -> Result<(), String> {
        let Some(drawing) = self.page.drawing(self.step()) else { return Ok(()) };
        let lanes = || drawing.bands().flat_map(|band| &band.lanes);

        for lane in lanes() {
            // What is combined is then shuffled.
            let phases = [lane.phase.as_str(), if lane.phase == "shuffle" { "combine" } else { "" }];
            for (&pass, &step) in lane.passes.iter().flat_map(|pass| lane.steps.iter().map(move |step| (pass, step))) {
                let name = &self.page.steps[step].name;
                claim!(self.has_line(pass, step, &phases), "{name} is drawn in the {} of pass {pass}", lane.phase);
            }
        }

        let is_drawn = lanes().any(|lane| lane.steps.contains(&self.number));
        claim!(is_drawn || self.step().keyword() == "STORE", "it is in no lane of its own drawing");

        if let Some(reducers) = &drawing.reducers {
            let shuffle = &reducers.lanes[0];
            let combines = self.has_line(shuffle.passes[0], shuffle.steps[0], &["combine"]);
            claim!(combines == lanes().any(|lane| lane.phase == "combine"), "combining is not as in EXPLAIN");
        }
        Ok(())
    }
}
