//! Says in words where a step runs, from the lines that EXPLAIN has for it.

use std::collections::BTreeSet;

use super::Role;
use super::job::{Job, Line, Pass};
use super::reducers::Reduce;
use crate::logical::Operator;
use crate::physical::PassPhase;
use crate::teach::page::names::Names;
use crate::teach::page::words::{counted, listed};
use crate::teach::steps::Illustration;

/// A sentence names this many of the places that a step's rows go to, and counts the rest.
const MOST_NAMED_ENDS: usize = 4;

pub struct Narrator<'a> {
    pub illustration: &'a Illustration<'a>,
    pub names: &'a Names<'a>,
    pub job: &'a Job,
    pub step: usize,
}

/// `pass 1`, or `passes 1 and 2`.
fn passes_in_words<'p>(passes: impl Iterator<Item = &'p Pass>) -> String {
    let numbers = BTreeSet::from_iter(passes.map(|pass| pass.number));
    let noun = if numbers.len() == 1 { "pass" } else { "passes" };
    format!("{noun} {}", listed(numbers.iter().map(usize::to_string)))
}

impl Narrator<'_> {
    pub fn sentences(&self, role: Role) -> Vec<String> {
        match role {
            Role::Shuffles => self.of_shuffle(),
            Role::Holds => vec![self.of_hold()],
            Role::Streams(pass) => self.of_stream(pass),
            Role::Replaced => {
                vec![format!("The optimizer does the work of {} in other steps, so it has no pass.", self.name())]
            }
        }
    }

    fn name(&self) -> String {
        self.names.quoted(self.step)
    }

    fn keyword(&self) -> &'static str {
        self.illustration.steps[self.step].keyword
    }

    /// The passes in which the step has a line of this phase.
    fn passes_of(&self, phase: PassPhase) -> String {
        passes_in_words(self.job.lines_of(self.step).filter(|(_, line)| line.phase == phase).map(|(pass, _)| pass))
    }

    fn of_shuffle(&self) -> Vec<String> {
        let purpose = match self.keyword() {
            "JOIN" => "pair the rows that have equal keys",
            "CROSS" => "pair every row with every row of the other input",
            "ORDER" | "RANK" => "sort the rows",
            "DISTINCT" => "bring equal rows together",
            _ => "bring the rows of each key together",
        };
        let sending = passes_in_words(self.job.entrances(self.step).map(|(pass, _)| pass));
        let reducing = passes_in_words(self.job.passes.iter().filter(|pass| pass.reduces(self.step)));
        let mut sentences = vec![format!(
            "{} needs a shuffle, to {purpose}. They are sent in {sending}, and reduced in {reducing}.",
            self.name()
        )];

        sentences.extend(self.of_combining(self.step));
        if self.keyword() == "RANK" {
            sentences.push(self.of_hold());
        }

        let shuffles = self.job.shuffles_of(self.step);
        let keywords: Vec<&str> = shuffles.iter().map(|line| self.job.operator(line).keyword()).collect();
        match keywords[..] {
            [] | [_] => {}
            ["JOIN", "ORDER"] => {
                sentences.push("Since the input is small, a second shuffle sorts the result by key.".to_owned())
            }
            _ => {
                let all = listed(keywords.iter().map(|&keyword| keyword.to_owned()));
                sentences.push(format!("EXPLAIN has {} shuffles for it: {all}.", keywords.len()));
            }
        }
        sentences.extend(shuffles.iter().find_map(|line| self.of_streaming_join(line)).map(str::to_owned));
        sentences
    }

    /// When a run does without the shuffle of a JOIN. EXPLAIN cannot know that beforehand.
    fn of_streaming_join(&self, line: &Line) -> Option<&'static str> {
        let Operator::Join(join) = self.job.operator(line) else { return None };

        // Which rows of the first input have no match is known only at the end, so nothing can stream past it.
        if join.kind.gives_lone_rows(join.build) {
            return None;
        }

        Some(if join.is_replicated {
            "That is only if the replicated input does not fit in memory. If it fits, the other only streams past it."
        } else {
            "If the input that is sent first turns out small, the other only streams past it."
        })
    }

    /// Why the workers combine before the shuffle of a step, if they do.
    fn of_combining(&self, step: usize) -> Option<String> {
        if !self.job.entrances(step).any(|(_, line)| line.phase == PassPhase::Combine) {
            return None;
        }

        let reduce = Reduce { illustration: self.illustration, job: self.job, step };
        Some(if reduce.spares_bags() {
            format!(
                "In this job only aggregates read the bags of {}, so each worker combines its own rows first, and no \
                 bag is built.",
                self.names.quoted(step)
            )
        } else {
            format!("Before the shuffle for {}, each worker combines its own equal rows.", self.names.quoted(step))
        })
    }

    fn of_hold(&self) -> String {
        let reason = match self.keyword() {
            "RANK" => "A row's rank depends on the rows before it",
            "LIMIT" => "A LIMIT counts the rows of all the workers",
            _ => "This step does not pass rows on as they come",
        };
        let [holding, reading] = [PassPhase::Hold, PassPhase::Read].map(|phase| self.passes_of(phase));
        format!("{reason}, so {} holds them in {holding}, and its own are read in {reading}.", self.name())
    }

    fn of_stream(&self, pass: &Pass) -> Vec<String> {
        let mut sentences = vec![self.of_phase(pass)];

        let source = pass.source();
        if source.phase == PassPhase::Reduce {
            sentences.extend(source.step.and_then(|shuffled| self.of_combining(shuffled)));
        }

        let mut sinks: Vec<&Line> = pass.sinks_after(self.step).collect();
        sinks.dedup_by_key(|sink| sink.node);

        let mut ends: Vec<String> = sinks.iter().take(MOST_NAMED_ENDS).map(|sink| self.of_sink(sink)).collect();
        ends.dedup();
        if sinks.len() > MOST_NAMED_ENDS {
            ends.push(counted(sinks.len() - MOST_NAMED_ENDS, "other place"));
        }
        if !ends.is_empty() {
            sentences.push(format!("The rows of {} go on to {}.", self.name(), listed(ends)));
        }

        let only_writes = pass.lines.iter().all(|line| !line.is_sink || line.phase == PassPhase::Write);
        if only_writes && matches!(self.job.operator(source), Operator::Load(_)) {
            sentences.push(format!("Pass {} has no shuffle: each row goes to the end by itself.", pass.number));
        }

        let shuffled = || self.job.lines_of(self.step).filter(|(_, line)| line.is_shuffle()).map(|(pass, _)| pass);
        if shuffled().next().is_some() {
            sentences.push(format!("The optimizer gives it a shuffle of its own, in {}.", passes_in_words(shuffled())));
        }

        let others =
            || self.job.lines_of(self.step).map(|(other, _)| other).filter(|other| other.number != pass.number);
        if others().next().is_some() {
            sentences.push(format!("It also has a part in {}.", passes_in_words(others())));
        }
        sentences
    }

    fn of_phase(&self, pass: &Pass) -> String {
        let name = self.name();
        let number = pass.number;
        let lines: Vec<&Line> = pass.lines.iter().filter(|line| line.step == Some(self.step)).collect();

        // A condition that the optimizer moves toward a LOAD of the same pass is still tested in that pass's map.
        let is_moved = lines.iter().all(|line| matches!(self.job.operator(line), Operator::Identity));
        if is_moved && !matches!(self.job.operator(pass.source()), Operator::Load(_)) {
            return format!("The optimizer tests the condition of {name} earlier than its place in pass {number}.");
        }

        let shuffled = pass.source().step.map_or(String::new(), |step| format!(" for {}", self.names.quoted(step)));
        match lines[0].phase {
            PassPhase::Read => format!("Pass {number} reads {name}."),
            PassPhase::Write => format!("Pass {number} writes the rows as they come."),
            PassPhase::Reduce => format!("{name} runs in the reduce of pass {number}, after the shuffle{shuffled}."),
            _ => format!("{name} runs in the map of pass {number}, on each row by itself."),
        }
    }

    /// Where rows stop: "the shuffle for `by_day`".
    fn of_sink(&self, sink: &Line) -> String {
        let Some(step) = sink.step else {
            let is_output = sink.phase == PassPhase::Write;
            return if is_output { "the end of the job" } else { "be held as a scalar" }.to_owned();
        };

        let name = self.names.quoted(step);
        match sink.phase {
            PassPhase::Shuffle | PassPhase::Combine => format!("the shuffle for {name}"),
            PassPhase::Write => self.names.path(step).unwrap_or(name),
            _ => format!("be held for {name}"),
        }
    }
}
