//! What the page calls each step. A macro's aliases have the names that its author gave them, not the plan's.

use std::collections::{HashMap, HashSet};

use super::places::line_at;
use crate::logical::Operator;
use crate::storage::shown;
use crate::syntax::{CallSite, ExpandedStatement, without_secrets};
use crate::teach::steps::{Illustration, Step};

pub struct Names<'a> {
    illustration: &'a Illustration<'a>,
    /// From a name such as `macro_top_sorted_0` to `sorted`.
    written: HashMap<&'a str, &'a str>,
    /// For each step, the call that it comes from.
    calls: Vec<Option<&'a CallSite>>,
}

impl<'a> Names<'a> {
    pub fn new(illustration: &'a Illustration<'a>) -> Names<'a> {
        let expanded = &illustration.sources.expanded;

        let mut written = HashMap::new();
        for statement in expanded {
            let results = statement.call.chain().flat_map(|call| &call.results);
            for name in statement.aliases.iter().chain(results) {
                written.extend(name.masked.as_deref().map(|masked| (masked, name.text.as_str())));
            }
        }

        Names { illustration, written, calls: calls(&illustration.steps, expanded) }
    }

    /// The call that a step comes from, and then those around that.
    pub fn calls_of(&self, step: usize) -> impl Iterator<Item = &'a CallSite> + use<'a> {
        self.calls[step].into_iter().flat_map(CallSite::chain)
    }

    /// The text, with each of a macro's aliases as it was written.
    pub fn as_written(&self, text: &str) -> String {
        let is_separator = |letter: char| !letter.is_alphanumeric() && letter != '_';

        let mut result = String::new();
        for piece in text.split_inclusive(is_separator) {
            let word = piece.trim_end_matches(is_separator);
            result += self.written.get(word).unwrap_or(&word);
            result += &piece[word.len()..];
        }
        result
    }

    /// The alias by which the script can name the step.
    pub fn public_alias(&self, step: usize) -> Option<&'a str> {
        self.illustration.steps[step].alias.as_deref().filter(|alias| !self.written.contains_key(alias))
    }

    /// The alias, or if there is none, the keyword.
    pub fn name(&self, step: usize) -> String {
        let step = &self.illustration.steps[step];
        step.alias.as_ref().map_or(step.keyword.to_owned(), |alias| self.as_written(alias))
    }

    /// The name as a sentence has it.
    pub fn quoted(&self, step: usize) -> String {
        format!("`{}`", self.name(step))
    }

    /// `big = FILTER`, or `STORE big`.
    pub fn title(&self, number: usize) -> String {
        let step = &self.illustration.steps[number];
        let is_output = self.illustration.trial.plan.nodes[step.node].operator.is_output();

        match (&step.alias, &step.inputs[..]) {
            (Some(_), _) => format!("{} = {}", self.name(number), step.keyword),
            (None, &[input]) if is_output => format!("{} {}", step.keyword, self.name(input)),
            (None, _) => step.keyword.to_owned(),
        }
    }

    /// Where a LOAD reads or a STORE writes.
    pub fn path(&self, step: usize) -> Option<String> {
        let plan = self.illustration.trial.plan;
        let parts = plan.parts_of(self.illustration.steps[step].node);

        let path = parts.into_iter().find_map(|part| match &plan.nodes[part].operator {
            Operator::Load(load) => Some(format!("'{}'", load.location.written)),
            Operator::Store(store) => Some(match &store.table {
                Some(write) => format!("the table {}", write.table.name),
                None => format!("'{}'", shown(&store.path)),
            }),
            _ => None,
        });
        path.map(|path| without_secrets(&path))
    }

    /// What tells the step from others with its title: its path, and the macro that it is in.
    pub fn detail(&self, step: usize) -> Option<String> {
        let preposition = if self.illustration.steps[step].inputs.is_empty() { "from" } else { "into" };
        let path = self.path(step).map(|path| format!("{preposition} {path}"));
        let in_macro = self.calls[step].and_then(|call| {
            let (_, text, range) = self.illustration.sources.resolve(call.span)?;
            Some(format!("in {}, called on line {}", call.name, line_at(text, range.start) + 1))
        });

        let parts: Vec<String> = path.into_iter().chain(in_macro).collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }
}

/// For each step, the call that it comes from.
///
/// Every call of a macro gives steps with the same spans. But steps are made in the order of their statements, so a step
/// is of the first statement that could have given it and has not given its like yet.
fn calls<'a>(steps: &[Step], expanded: &'a [ExpandedStatement]) -> Vec<Option<&'a CallSite>> {
    let mut given = HashSet::new();
    let mut calls = Vec::new();

    for step in steps {
        let gives_step = |(number, statement): &(usize, &ExpandedStatement)| {
            if !statement.span.contains(step.span) {
                return false;
            }

            // The branches of a SPLIT differ only in their aliases.
            let branch = statement.aliases.iter().position(|name| Some(name.alias()) == step.alias.as_deref());
            let fits = branch.is_some() || step.alias.is_none() || statement.aliases.is_empty();
            fits && given.insert((*number, step.span, branch))
        };
        calls.push(expanded.iter().enumerate().find(gives_step).map(|(_, statement)| &*statement.call));
    }
    calls
}
