//! Where each row came from and what became of it. It is worked out on all of a trial's rows, not only the kept ones.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::Serialize;

use super::names::Names;
use super::words::{counted, listed};
use super::{MOST_KEPT_ROWS, StepRow, is_kept};
use crate::logical::Operator;
use crate::teach::lineage::RowId;
use crate::teach::steps::Illustration;

/// What a step's table says beside an input row that does not get through.
#[derive(Serialize)]
pub struct Mark {
    row: usize,
    /// If not, it takes another branch of a SPLIT.
    is_dropped: bool,
    text: String,
}

/// What one step does with one row of its input.
enum Fate {
    /// It goes into so many of the step's rows.
    Becomes(usize),
    Written,
    /// An output that is no STORE reads it.
    Read,
    GivenToCommand,
    /// It goes to these other branches of the step's SPLIT.
    Diverted(Vec<usize>),
    Dropped,
    /// The step failed, or lacks other rows that may have a say.
    Unknown,
}

pub struct Fates<'a> {
    illustration: &'a Illustration<'a>,
    names: &'a Names<'a>,
    /// For each row of each step, the rows of its inputs that it was made from.
    parents: Vec<Vec<Vec<StepRow>>>,
    /// For a kept row and a step that reads it, how many of that step's rows it goes into.
    child_counts: HashMap<(StepRow, usize), usize>,
    /// For each step, those that take its rows or read it as a scalar.
    readers: Vec<BTreeSet<usize>>,
}

impl<'a> Fates<'a> {
    pub fn new(illustration: &'a Illustration<'a>, names: &'a Names<'a>) -> Fates<'a> {
        let readers = vec![BTreeSet::new(); illustration.steps.len()];
        let mut fates = Fates { illustration, names, parents: Vec::new(), child_counts: HashMap::new(), readers };

        for (number, step) in illustration.steps.iter().enumerate() {
            for &source in step.inputs.iter().chain(&step.scalars) {
                fates.readers[source].insert(number);
            }

            let rows = (0..step.rows.len()).map(|row| RowId { node: step.node, row });
            let parents: Vec<Vec<StepRow>> =
                rows.map(|row| fates.parents_in_steps(row).into_iter().collect()).collect();
            for &parent in parents.iter().flatten().filter(|&&parent| is_kept(parent)) {
                *fates.child_counts.entry((parent, number)).or_default() += 1;
            }
            fates.parents.push(parents);
        }
        fates
    }

    /// The rows of earlier steps that a row was made from. Nobody knows those of a command's row.
    fn parents_in_steps(&self, row: RowId) -> BTreeSet<StepRow> {
        let Illustration { trial, owners, .. } = self.illustration;
        let mut found = BTreeSet::new();
        if matches!(trial.plan.nodes[row.node].operator, Operator::Stream(_)) {
            return found;
        }

        for parent in trial.parents(row) {
            match owners[parent.node] {
                Some(step) if trial.plan.is_step(parent.node) => found.extend([(step, parent.row)]),
                _ => found.extend(self.parents_in_steps(parent)),
            }
        }
        found
    }

    /// The nearest kept rows that a row was made from. A parent that is not kept is stood for by its own parents.
    pub fn kept_parents(&self, row: StepRow) -> Vec<StepRow> {
        let mut kept = BTreeSet::new();
        let mut passed = HashSet::new();
        let mut open = vec![row];

        while let Some((step, row)) = open.pop() {
            for &parent in &self.parents[step][row] {
                if is_kept(parent) {
                    kept.insert(parent);
                } else if passed.insert(parent) {
                    open.push(parent);
                }
            }
        }
        kept.into_iter().collect()
    }

    /// A sentence on where a row came from.
    pub fn origin(&self, (number, row): StepRow) -> String {
        let step = &self.illustration.steps[number];
        let names = self.names;

        if step.inputs.is_empty() {
            return match names.path(number) {
                Some(path) => format!("It was loaded from {path}."),
                None => "The statement itself gives it.".to_owned(),
            };
        }
        if step.keyword == "STREAM" {
            let input = names.quoted(step.inputs[0]);
            return format!("A command wrote it, so which rows of {input} it came from is not known.");
        }

        let mut counts: BTreeMap<usize, usize> = BTreeMap::new();
        for &(input, _) in &self.parents[number][row] {
            *counts.entry(input).or_default() += 1;
        }

        let rows =
            counts.iter().map(|(&input, &count)| format!("{} of {}", counted(count, "row"), names.quoted(input)));
        let scalars = step.scalars.iter().map(|&scalar| format!("the scalar {}", names.quoted(scalar)));
        match listed(rows.chain(scalars)) {
            sources if sources.is_empty() => "The statement itself gives it.".to_owned(),
            sources => format!("It was made from {sources}."),
        }
    }

    /// Sentences on what each step that reads a row does with it.
    pub fn fates(&self, row: StepRow) -> Vec<String> {
        let (source, _) = row;
        let mut children = Vec::new();
        let mut sentences = Vec::new();

        for &reader in &self.readers[source] {
            let step = &self.illustration.steps[reader];
            if step.inputs.contains(&source) {
                match self.fate(row, reader) {
                    fate @ Fate::Becomes(_) => children.push(self.in_words(fate, reader)),
                    fate => sentences.push(self.in_words(fate, reader)),
                }
            }
            if step.scalars.contains(&source) {
                sentences.push(format!("{} reads it as a scalar.", self.names.quoted(reader)));
            }
        }

        if !children.is_empty() {
            sentences.insert(0, format!("It goes into {}.", listed(children)));
        }
        if sentences.is_empty() {
            sentences.push(match self.illustration.trial.plan.store(self.illustration.steps[source].node) {
                Some(_) => self.in_words(Fate::Written, source),
                None => format!("No later step reads {}.", self.names.quoted(source)),
            });
        }
        sentences
    }

    /// The kept rows of `input` that do not get through `reader`.
    pub fn marks(&self, reader: usize, input: usize) -> Vec<Mark> {
        let mark = |row: usize| match self.fate((input, row), reader) {
            Fate::Dropped => Some(Mark { row, is_dropped: true, text: "left out".to_owned() }),
            Fate::Diverted(branches) => {
                let branches = listed(branches.into_iter().map(|branch| self.names.name(branch)));
                Some(Mark { row, is_dropped: false, text: format!("goes to {branches}") })
            }
            _ => None,
        };

        let kept_count = self.illustration.steps[input].rows.len().min(MOST_KEPT_ROWS);
        (0..kept_count).filter_map(mark).collect()
    }

    fn fate(&self, row: StepRow, reader: usize) -> Fate {
        let step = &self.illustration.steps[reader];
        match self.illustration.trial.plan.nodes[step.node].operator {
            Operator::Store(_) => return Fate::Written,
            Operator::Collect => return Fate::Read,
            _ if step.keyword == "STREAM" => return Fate::GivenToCommand,
            _ => {}
        }

        if let Some(&count) = self.child_counts.get(&(row, reader)) {
            return Fate::Becomes(count);
        }
        if step.gap.is_some() {
            return Fate::Unknown;
        }

        let takes_row = |&other: &usize| {
            let is_branch = step.keyword == "SPLIT" && self.illustration.steps[other].span == step.span;
            is_branch && self.child_counts.contains_key(&(row, other))
        };
        let (source, _) = row;
        let branches: Vec<usize> = self.readers[source].iter().copied().filter(takes_row).collect();
        if branches.is_empty() { Fate::Dropped } else { Fate::Diverted(branches) }
    }

    /// A sentence, or for rows that it goes into, an item of a list.
    fn in_words(&self, fate: Fate, reader: usize) -> String {
        let name = self.names.quoted(reader);
        let step = &self.illustration.steps[reader];

        // Whether a row finds a match, or is among the first, depends on which other rows there are.
        let depends_on_others = !matches!(step.keyword, "FILTER" | "SPLIT" | "FOREACH") || !step.scalars.is_empty();

        match fate {
            Fate::Becomes(count) => format!("{} of {name}", counted(count, "row")),
            Fate::Written => format!("It would be stored into {}.", self.names.path(reader).unwrap_or_default()),
            Fate::Read => format!("{name} reads it."),
            Fate::GivenToCommand if step.gap == Some(reader) => {
                format!("It would be given to the command of {name}, whose rows are missing here.")
            }
            Fate::GivenToCommand => format!("It is given to the command of {name}."),
            Fate::Diverted(_) => format!("It does not take the branch {name}."),
            Fate::Dropped if step.is_sampled && depends_on_others => format!("{name} leaves it out of this sample."),
            Fate::Dropped => format!("{name} leaves it out."),
            Fate::Unknown => format!("What {name} does with it is not known here."),
        }
    }
}
