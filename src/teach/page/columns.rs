//! The headings of a step's table: which columns the step made, which it used, and which hold totals.

use std::collections::BTreeSet;

use serde::Serialize;

use super::MOST_KEPT_ROWS;
use super::names::Names;
use crate::expr::{Expr, Item, Shape};
use crate::logical::{Node, Operator};
use crate::teach::steps::{Illustration, Step};
use crate::types::Field;

#[derive(Default, Serialize)]
pub struct Column {
    name: String,
    /// The type's name, such as `bag`. Without a schema it is empty.
    kind: &'static str,
    /// The whole type.
    ty: String,
    change: Option<Change>,
    /// It is gathered from several rows, and the sample lacks some of the input's.
    is_of_sample: bool,
}

/// What a FOREACH or a RANK did to make a column.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Change {
    New,
    /// The input has a field of this name, and this is no copy of it.
    Changed,
    Renamed,
}

pub struct Columns<'a> {
    illustration: &'a Illustration<'a>,
    names: &'a Names<'a>,
    /// For each node, the fields that are gathered from several rows: groups' bags, and what is computed from them.
    totals: Vec<BTreeSet<usize>>,
    /// For each node, whether it or one before it has such fields. FLATTEN of a bag may bring them out again.
    follows_totals: Vec<bool>,
}

impl<'a> Columns<'a> {
    pub fn new(illustration: &'a Illustration<'a>, names: &'a Names<'a>) -> Columns<'a> {
        let mut totals = Vec::new();
        let mut follows_totals: Vec<bool> = Vec::new();

        for node in &illustration.trial.plan.nodes {
            let own = totals_of(node, &totals);
            follows_totals.push(!own.is_empty() || node.inputs.iter().any(|&input| follows_totals[input]));
            totals.push(own);
        }
        Columns { illustration, names, totals, follows_totals }
    }

    /// Says that a step's values may not be those of the whole input, if it comes after totals of a sample.
    pub fn caveat(&self, step: usize) -> Option<String> {
        let step = &self.illustration.steps[step];
        let is_needed = step.is_sampled && self.follows_totals[step.node];
        is_needed.then(|| format!("Of a sample: the page follows {}.", self.illustration.share))
    }

    pub fn of(&self, step: usize) -> Vec<Column> {
        let step = &self.illustration.steps[step];
        let is_of_sample = |field: usize| step.is_sampled && self.totals[step.node].contains(&field);

        let Some(schema) = &step.schema else {
            let kept_rows = 0..step.rows.len().min(MOST_KEPT_ROWS);
            let width = kept_rows.map(|row| step.rows.row(row).len()).max().unwrap_or(0);
            let column = |at| Column { name: format!("${at}"), is_of_sample: is_of_sample(at), ..Column::default() };
            return (0..width).map(column).collect();
        };

        let column = |(at, field): (usize, &Field)| Column {
            name: field.name.as_ref().map_or(format!("${at}"), |name| self.names.as_written(name)),
            kind: field.ty.name(),
            ty: self.names.as_written(&field.ty.to_string()),
            change: self.change(step, at, field),
            is_of_sample: is_of_sample(at),
        };
        schema.iter().enumerate().map(column).collect()
    }

    fn change(&self, step: &Step, at: usize, field: &Field) -> Option<Change> {
        let ("FOREACH" | "RANK", &[input]) = (step.keyword, &step.inputs[..]) else { return None };
        let before = self.illustration.steps[input].schema.as_deref().unwrap_or_default();

        match self.copied_field(step, at) {
            Some(source) if before.get(source).and_then(|old| old.name.as_ref()) == field.name.as_ref() => None,
            Some(_) => Some(Change::Renamed),
            None if field.name.is_some() && before.iter().any(|old| old.name == field.name) => Some(Change::Changed),
            None => Some(Change::New),
        }
    }

    /// The field of the step's input that one of its own is a copy of.
    fn copied_field(&self, step: &Step, mut field: usize) -> Option<usize> {
        let plan = self.illustration.trial.plan;

        for part in plan.parts_of(step.node).into_iter().rev() {
            match &plan.nodes[part].operator {
                Operator::Foreach(items) => field = Item::source_of(items, field)?.as_field()?,
                Operator::Rank { .. } => field = field.checked_sub(1)?,
                _ => {}
            }
        }
        Some(field)
    }

    /// The fields of `input` that `reader` tests, takes for a key or computes with. Those that it only copies are not.
    pub fn used_by(&self, reader: usize, input: usize) -> Vec<usize> {
        let Illustration { trial, steps, .. } = self.illustration;
        let mut used = BTreeSet::new();

        for part in trial.plan.parts_of(steps[reader].node) {
            let node = &trial.plan.nodes[part];
            for side in (0..node.inputs.len()).filter(|&side| node.inputs[side] == steps[input].node) {
                used.extend(fields_used(&node.operator, side));
            }
        }
        used.into_iter().collect()
    }
}

fn fields_used(operator: &Operator, side: usize) -> Vec<usize> {
    let exprs = match operator {
        Operator::Join(join) => return join.keys[side].clone(),
        Operator::Group { keys, .. } => keys[side].iter().collect(),
        Operator::Foreach(items) => {
            let is_copy = |item: &Item| item.shape == Shape::Single && item.value.as_field().is_some();
            items.iter().filter(|item| !is_copy(item)).map(|item| &item.value).collect()
        }
        Operator::Filter(_) | Operator::Order(_) => operator.exprs(),
        _ => Vec::new(),
    };
    exprs.into_iter().flat_map(Expr::fields).collect()
}

/// The fields of a node that hold totals. `totals` has those of the nodes before it.
fn totals_of(node: &Node, totals: &[BTreeSet<usize>]) -> BTreeSet<usize> {
    let of_input = |input: usize| &totals[node.inputs[input]];
    let shifted = |input: usize, by: usize| of_input(input).iter().map(move |field| field + by);

    match &node.operator {
        Operator::Group { keys, .. } => (1..=keys.len()).collect(),
        Operator::Foreach(items) => generated_totals(items, of_input(0)),
        Operator::Join(join) => (0..node.inputs.len()).flat_map(|side| shifted(side, join.start_of(side))).collect(),
        Operator::Rank { .. } => shifted(0, 1).chain([0]).collect(),
        Operator::Stream(_) => BTreeSet::new(),
        _ => (0..node.inputs.len()).flat_map(|input| shifted(input, 0)).collect(),
    }
}

fn generated_totals(items: &[Item], input_totals: &BTreeSet<usize>) -> BTreeSet<usize> {
    let mut totals = BTreeSet::new();
    let mut start = 0;

    for item in items {
        let Some(width) = item.width() else { break };
        let reads_total = item.value.reads_scalar() || item.value.fields().iter().any(|at| input_totals.contains(at));

        // FLATTEN of a bag gives single rows back.
        if reads_total && !item.multiplies_rows() {
            totals.extend(start..start + width);
        }
        start += width;
    }
    totals
}
