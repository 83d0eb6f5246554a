//! The map, shuffle and reduce view.
//!
//! Where a step runs is taken from EXPLAIN, and never worked out a second time. The rows that are drawn there are those
//! of the trial, which follows the script as it is written.

mod combiner;
mod drawing;
mod job;
mod reducers;
mod senders;
mod sentences;
mod shuffle;
mod streams;

use indexmap::IndexMap;
use serde::Serialize;

use self::drawing::Drawing;
pub use self::job::Job;
use self::job::{Line, Pass, Purpose};
use self::reducers::Reduce;
use self::sentences::Narrator;
use self::streams::{draw_hold, draw_map};
use super::names::Names;
use super::words::listed;
use crate::logical::Operator;
use crate::physical::{PassPhase, is_shuffled};
use crate::teach::steps::Illustration;

/// The rules whose work a drawing shows, or that change no row.
const RULES_THAT_NEED_NO_WORD: [&str; 3] = ["Combiner", "ConstantCalculator", "JoinSides"];

/// Where a step runs.
#[derive(Serialize)]
pub struct Placement {
    job: usize,
    sentences: Vec<String>,
    /// A place among the page's drawings.
    drawing: Option<usize>,
    /// How that drawing differs from a run.
    caveat: Option<String>,
}

/// A job's passes, as `EXPLAIN -brief` lists them.
#[derive(Serialize)]
pub struct Listing {
    /// The statement that prints them, if there is one.
    command: Option<String>,
    title: String,
    passes: Vec<Vec<ListedLine>>,
}

#[derive(Serialize)]
struct ListedLine {
    phase: &'static str,
    node: usize,
    step: Option<usize>,
    keyword: &'static str,
}

/// What a step does in its job.
#[derive(Clone, Copy)]
enum Role<'a> {
    Shuffles,
    /// It takes its rows in one pass, and gives its own in another.
    Holds,
    /// It reads, passes on or writes rows in this pass.
    Streams(&'a Pass),
    /// The optimizer has done away with it.
    Replaced,
}

/// Something that can be drawn of a job. `shown` is the step whose rows are in the last lane.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Shuffle { step: usize, shown: usize },
    Map { pass: usize, shown: usize },
    Hold { step: usize },
}

pub struct Passes<'a> {
    illustration: &'a Illustration<'a>,
    names: &'a Names<'a>,
    jobs: &'a [Job],
    /// By job and subject. Several steps may share one. It is `None` if it cannot be drawn.
    drawings: IndexMap<(usize, Subject), Option<Drawing>>,
}

impl<'a> Passes<'a> {
    pub fn new(illustration: &'a Illustration<'a>, names: &'a Names<'a>, jobs: &'a [Job]) -> Passes<'a> {
        Passes { illustration, names, jobs, drawings: IndexMap::new() }
    }

    /// Places a step in the first job that needs it.
    pub fn place(&mut self, step: usize) -> Placement {
        let number = self.jobs.iter().position(|job| job.steps.contains(&step)).expect("each step is in a job");
        let job = &self.jobs[number];
        let role = self.role(job, step);

        let drawing = self.subjects(job, step, role).into_iter().find_map(|subject| self.draw(number, subject));
        let mut sentences = Narrator { illustration: self.illustration, names: self.names, job, step }.sentences(role);
        if drawing.is_none() {
            sentences.push("The rows of this trace cannot show that, so only the passes are listed.".to_owned());
        }

        let caveat = drawing.and_then(|place| self.drawings[place].as_ref()).map(|drawing| caveat(job, drawing));
        Placement { job: number, sentences, drawing, caveat }
    }

    fn role(&self, job: &'a Job, step: usize) -> Role<'a> {
        let plan = self.illustration.trial.plan;
        let parts = plan.parts_of(self.illustration.steps[step].node);
        let has_part = |test: fn(&Operator) -> bool| parts.iter().any(|&part| test(&plan.nodes[part].operator));

        if has_part(is_shuffled) && job.entrances(step).next().is_some() {
            Role::Shuffles
        } else if has_part(|part| matches!(part, Operator::Limit(_) | Operator::Rank { .. } | Operator::Stream(_))) {
            Role::Holds
        } else {
            job.main_pass(step).map_or(Role::Replaced, Role::Streams)
        }
    }

    /// What would show a step at work, best first.
    fn subjects(&self, job: &Job, step: usize, role: Role) -> Vec<Subject> {
        let reduce = |step: usize| Reduce { illustration: self.illustration, job, step };

        let pass = match role {
            Role::Shuffles => return vec![Subject::Shuffle { step, shown: reduce(step).shown_for(step) }],
            Role::Holds => return vec![Subject::Hold { step }],
            Role::Replaced => return Vec::new(),
            Role::Streams(pass) => pass,
        };

        // A STORE has no rows of its own in a pass.
        let written = pass.lines.iter().find(|line| line.step == Some(step) && line.phase == PassPhase::Write);
        let wanted = written.and_then(|line| pass.steps_before(line).pop_last()).unwrap_or(step);

        let source = pass.source();
        if source.phase == PassPhase::Reduce {
            let subject = |step: usize| Subject::Shuffle { step, shown: reduce(step).shown_for(wanted) };
            return source.step.map(subject).into_iter().collect();
        }

        let shuffles = pass.sinks_after(step).filter(|sink| sink.is_shuffle()).filter_map(|sink| sink.step);
        let mut subjects: Vec<Subject> =
            shuffles.map(|step| Subject::Shuffle { step, shown: reduce(step).shown_for_senders() }).collect();

        let shown = if source.step == Some(step) { pass.step_after(step).unwrap_or(step) } else { wanted };
        subjects.push(Subject::Map { pass: pass.number, shown });
        subjects
    }

    /// Returns the drawing's place among all of them.
    fn draw(&mut self, number: usize, subject: Subject) -> Option<usize> {
        let Passes { illustration, names, .. } = *self;
        let job = &self.jobs[number];

        let entry = self.drawings.entry((number, subject));
        let place = entry.index();
        let drawing = entry.or_insert_with(|| match subject {
            Subject::Shuffle { step, shown } => Reduce { illustration, job, step }.draw(names, shown),
            Subject::Map { pass, shown } => draw_map(illustration, &job.passes[pass - 1], shown),
            Subject::Hold { step } => draw_hold(illustration, job, step),
        });
        drawing.is_some().then_some(place)
    }

    pub fn into_drawings(self) -> Vec<Option<Drawing>> {
        self.drawings.into_values().collect()
    }

    /// One for each job. `script` is the name of the script's file.
    pub fn listings(&self, script: &str) -> Vec<Listing> {
        self.jobs.iter().map(|job| self.listing(job, script)).collect()
    }

    fn listing(&self, job: &Job, script: &str) -> Listing {
        let (command, title) = match job.purpose {
            Purpose::Stores => (Some(format!("EXPLAIN -script {script}")), "The job of the STOREs".to_owned()),
            Purpose::Step { step, keeps_alias } => {
                let alias = self.names.public_alias(step).filter(|_| keeps_alias);
                (
                    alias.map(|alias| format!("EXPLAIN {alias}")),
                    format!("The job that gives {}", self.names.quoted(step)),
                )
            }
        };

        let line = |line: &Line| ListedLine {
            phase: line.phase.word(),
            node: line.node,
            step: line.step,
            keyword: job.operator(line).keyword(),
        };
        let passes = job.passes.iter().map(|pass| pass.lines.iter().map(line).collect()).collect();
        Listing { command, title, passes }
    }
}

/// How a drawing of the job differs from a run of it.
fn caveat(job: &Job, drawing: &Drawing) -> String {
    let mut caveat = "The rows are drawn as the script is written.".to_owned();

    let changes = job.explanation.changes.iter().filter(|change| !RULES_THAT_NEED_NO_WORD.contains(&change.rule));
    let effects = listed(changes.map(|change| change.effect.to_owned()));
    if !effects.is_empty() {
        caveat += &format!(" The optimizer also {effects}.");
    }

    if drawing.senders.iter().flat_map(|band| &band.groups).any(|group| group.combined.is_some()) {
        caveat += " The workers are an example: a run has as many as its input and its machine call for.";
    }
    caveat
}
