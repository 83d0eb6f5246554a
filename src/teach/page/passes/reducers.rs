//! The drawing of a shuffle: its senders, and for each key what arrives and what is made of it.

use super::combiner::Combiner;
use super::drawing::{Band, Cell, Drawing, Group, Item, Lane};
use super::job::{Job, Pass};
use super::senders::Senders;
use super::shuffle::Shuffle;
use super::streams::stream_back;
use crate::logical::Operator;
use crate::physical::PassPhase;
use crate::teach::lineage::RowId;
use crate::teach::page::MOST_KEPT_ROWS;
use crate::teach::page::names::Names;
use crate::teach::page::values::value_to_json;
use crate::teach::page::words::left_out;
use crate::teach::steps::Illustration;

/// The reduce of one shuffle in one job.
pub struct Reduce<'a> {
    pub illustration: &'a Illustration<'a>,
    pub job: &'a Job,
    /// The step whose shuffle it is.
    pub step: usize,
}

impl<'a> Reduce<'a> {
    /// The passes that start from the shuffle.
    fn passes(&self) -> impl Iterator<Item = &'a Pass> + use<'a> {
        let step = self.step;
        self.job.passes.iter().filter(move |pass| pass.reduces(step))
    }

    fn is_group(&self) -> bool {
        let plan = self.illustration.trial.plan;
        let parts = plan.parts_of(self.illustration.steps[self.step].node);
        parts.into_iter().any(|part| matches!(plan.nodes[part].operator, Operator::Group { .. }))
    }

    /// Whether the job does without the bags that the script's GROUP would give.
    pub fn spares_bags(&self) -> bool {
        let builds_bags = |pass: &Pass| matches!(self.job.operator(pass.source()), Operator::Group { .. });
        self.is_group() && !self.passes().any(builds_bags)
    }

    /// Whether the job really makes the rows that the script gives a step in this reduce.
    fn makes_rows_of(&self, step: usize) -> bool {
        let steps = &self.illustration.steps;
        let on_the_way = self.way_to(step).map_or(Vec::new(), |(_, steps)| steps);
        !self.spares_bags() || on_the_way.into_iter().any(|step| steps[step].keyword == "FOREACH")
    }

    /// The pass that has `step`, and the steps that lead from the shuffle up to and with it.
    fn way_to(&self, step: usize) -> Option<(&'a Pass, Vec<usize>)> {
        self.passes().find_map(|pass| {
            let line = pass.lines.iter().find(|line| !line.is_sink && line.step == Some(step))?;
            let mut steps = pass.steps_before(line);
            steps.insert(step);
            Some((pass, steps.into_iter().collect()))
        })
    }

    fn step_after(&self, step: usize) -> Option<usize> {
        self.passes().find_map(|pass| pass.step_after(step))
    }

    /// The step whose rows are drawn when the user looks at `wanted`: that one, or the first after it that has any.
    pub fn shown_for(&self, wanted: usize) -> usize {
        let mut steps = std::iter::successors(Some(wanted), |&step| self.step_after(step));
        steps.find(|&step| self.makes_rows_of(step)).unwrap_or(self.step)
    }

    /// The step whose rows are drawn when the user looks at one before the shuffle. Bags would only repeat what arrives.
    pub fn shown_for_senders(&self) -> usize {
        let after_bags = if self.is_group() { self.step_after(self.step) } else { None };
        self.shown_for(after_bags.unwrap_or(self.step))
    }

    /// `shown` is the step whose rows the reducers give. `None` if the script's rows cannot show what the job does.
    pub fn draw(&self, names: &Names, shown: usize) -> Option<Drawing> {
        let shuffle = Shuffle::of(self.illustration, self.step)?;
        let combiner = Combiner::new(self.illustration, self.job, &shuffle);
        let Senders { bands, arrivals, .. } = Senders::draw(self.illustration, names, self.job, &shuffle, &combiner)?;

        let results = if self.makes_rows_of(shown) {
            self.rows_by_key(&shuffle, shown)
        } else {
            let cell = |totals| Cell::of([Some(Item { totals, ..Item::default() })], "row");
            combiner.final_totals()?.into_iter().map(cell).collect()
        };

        let group = |(key, (arrived, result))| Group {
            key: Some(key),
            flows: vec![vec![Cell::of(arrived, "row"), result]],
            ..Group::default()
        };
        let groups = arrivals.into_iter().zip(results).take(MOST_KEPT_ROWS).enumerate().map(group).collect();

        let remark = match shuffle.keys.len() {
            0 => Some("no keys".to_owned()),
            count => left_out(count.saturating_sub(MOST_KEPT_ROWS), "key"),
        };
        Some(Drawing {
            keys: shuffle.keys.iter().take(MOST_KEPT_ROWS).map(value_to_json).collect(),
            senders: bands,
            reducers: Some(Band { lanes: self.lanes(shown)?, groups, remark }),
        })
    }

    /// For each key, the rows of `shown` that were made from it.
    fn rows_by_key(&self, shuffle: &Shuffle, shown: usize) -> Vec<Cell> {
        let Illustration { trial, steps, .. } = self.illustration;
        let mut by_key = vec![Vec::new(); shuffle.keys.len()];

        for row in 0..steps[shown].rows.len() {
            // After a UNION, some rows come from elsewhere.
            if let Some(reduced) = stream_back(trial, RowId { node: steps[shown].node, row }, &[steps[self.step].node])
            {
                by_key[shuffle.output_keys[reduced.row]].push((shown, row));
            }
        }

        by_key.into_iter().map(|rows| Cell::of_made_rows(rows, &steps[shown])).collect()
    }

    fn lanes(&self, shown: usize) -> Option<Vec<Lane>> {
        let steps = &self.illustration.steps;
        let caption = match steps[self.step].keyword {
            "ORDER" | "RANK" => "keys are put in order",
            "CROSS" => "all rows meet",
            _ => "equal keys meet",
        };
        let mut passes: Vec<usize> = self.job.entrances(self.step).map(|(pass, _)| pass.number).collect();
        passes.dedup();
        let shuffle = Lane { passes, ..Lane::new(PassPhase::Shuffle, 0, [self.step], caption) };

        let (pass, on_the_way) = self.way_to(shown)?;
        let caption = if steps[shown].is_sampled { "of the sample only" } else { "" };
        Some(vec![shuffle, Lane::new(PassPhase::Reduce, pass.number, on_the_way, caption)])
    }
}
