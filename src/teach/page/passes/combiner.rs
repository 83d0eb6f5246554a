//! What a worker has for each key when it has combined its own rows.

use super::drawing::Total;
use super::job::Job;
use super::shuffle::Shuffle;
use crate::batch::Batch;
use crate::bind::native_call;
use crate::expr::{Expr, Item, Nested, Op};
use crate::logical::{NodeId, Operator};
use crate::optimize::group_readers;
use crate::teach::page::values::value_to_json;
use crate::teach::steps::Illustration;
use crate::types::{Field, Type, Value};

/// The aggregates whose result for some rows is also what they keep of those rows.
const KEEP_THEIR_RESULT: [&str; 6] = ["COUNT", "COUNT_STAR", "SIZE", "SUM", "MIN", "MAX"];
/// Stands for a value that is not known, or not fit to show.
const PARTIAL_RESULT: &str = "partial result";

/// The aggregates that a job computes in place of a GROUP's bags.
pub struct Combiner<'a> {
    illustration: &'a Illustration<'a>,
    shuffle: &'a Shuffle,
    /// Each reads one bag of a group.
    aggregates: Vec<Expr>,
    /// With a nested DISTINCT or a CUBE's subtotals, workers combine by another key than the group's.
    is_by_group_key: bool,
}

impl<'a> Combiner<'a> {
    pub fn new(illustration: &'a Illustration<'a>, job: &Job, shuffle: &'a Shuffle) -> Combiner<'a> {
        let plan = illustration.trial.plan;
        let mut aggregates = Vec::new();

        if matches!(plan.nodes[shuffle.node].operator, Operator::Group { .. }) {
            let is_in_job = |node: &NodeId| illustration.owners[*node].is_some_and(|step| job.steps.contains(&step));
            let mut consumers = plan.consumers();
            consumers.iter_mut().for_each(|nodes| nodes.retain(is_in_job));

            for reader in group_readers(plan, shuffle.node, &consumers).unwrap_or_default() {
                for expr in plan.nodes[reader].operator.exprs() {
                    add_aggregates(expr, &mut aggregates);
                }
            }
        }

        let is_by_group_key = job.shuffles_of(shuffle.step).len() == 1;
        Combiner { illustration, shuffle, aggregates, is_by_group_key }
    }

    /// What a worker keeps for each of `groups`, which are keys and the numbers of their rows in one side.
    pub fn partial_totals(&self, side: usize, groups: &[(usize, Vec<usize>)]) -> Vec<Vec<Total>> {
        let of_side = self.aggregates.iter().filter(|aggregate| aggregate.fields().contains(&(side + 1)));
        let states: Option<Vec<Vec<Expr>>> = of_side.map(state_of).collect();

        let source = &self.illustration.trial.nodes[self.shuffle.sides[side].source].rows;
        let group = |(key, rows): &(usize, Vec<usize>)| {
            let mut fields = vec![Value::Bag(Vec::new()); 1 + self.shuffle.sides.len()];
            fields[0] = self.shuffle.keys[*key].clone();
            fields[side + 1] = Value::Bag(rows.iter().map(|&row| source.row(row)).collect());
            fields
        };

        let totals = match states {
            Some(states) if self.is_by_group_key => {
                self.evaluate(Batch::from_rows(groups.iter().map(group).collect()), &states.concat())
            }
            _ => None,
        };
        let unknown = Total { name: PARTIAL_RESULT.to_owned(), value: "…".into() };
        totals.unwrap_or_else(|| vec![vec![unknown]; groups.len()])
    }

    /// The aggregates' results for each key, unless computing them again might give others.
    pub fn final_totals(&self) -> Option<Vec<Vec<Total>>> {
        if self.aggregates.iter().any(Expr::is_volatile) {
            return None;
        }
        self.evaluate(self.illustration.trial.nodes[self.shuffle.node].rows.clone(), &self.aggregates)
    }

    fn evaluate(&self, groups: Batch, aggregates: &[Expr]) -> Option<Vec<Vec<Total>>> {
        let Illustration { tracer, trial, .. } = self.illustration;
        let values = tracer.evaluate_rows(trial, self.shuffle.node, groups, aggregates).ok()?;

        let total = |(aggregate, value): (&Expr, Value)| {
            let name = aggregate.function().map_or(String::new(), |function| function.signature.name.clone());
            Total { name, value: value_to_json(&value) }
        };
        Some((0..values.len()).map(|row| aggregates.iter().zip(values.row(row)).map(total).collect()).collect())
    }
}

/// Adds each aggregate of a group's bag that is not there yet. The group's first field is its key.
fn add_aggregates(expr: &Expr, aggregates: &mut Vec<Expr>) {
    if !matches!(expr.op, Op::Aggregate(..)) {
        return expr.args.iter().for_each(|argument| add_aggregates(argument, aggregates));
    }

    if expr.fields().iter().any(|&field| field > 0) && !aggregates.contains(expr) {
        aggregates.push(expr.clone());
    }
}

/// The aggregates whose results are what `aggregate` keeps between rows. `None` if there are no such.
fn state_of(aggregate: &Expr) -> Option<Vec<Expr>> {
    let Op::Aggregate(function, value) = &aggregate.op else { return None };
    let name = function.signature.builtin()?;
    if KEEP_THEIR_RESULT.contains(&name) {
        return Some(vec![aggregate.clone()]);
    }
    if name != "AVG" {
        return None;
    }

    // Averages cannot be added up, so a worker keeps a sum and a count.
    let keep_values = Op::Nested(Nested::Generate(vec![Item::single(Expr::clone(value))]));
    let ty = Type::bag_of(Some([Field::unnamed(value.ty.clone())].into()));
    let values = Expr::new(keep_values, [aggregate.args[0].clone()], ty);
    ["SUM", "COUNT"].into_iter().map(|name| native_call(name, Vec::new(), vec![values.clone()]).ok()).collect()
}
