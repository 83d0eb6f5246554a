//! Drawings of rows that meet no others: in a pass that has no shuffle to show, or held between two passes.

use super::drawing::{Band, Cell, Drawing, Group, Lane};
use super::job::{Job, Pass};
use crate::logical::{NodeId, Operator};
use crate::physical::PassPhase;
use crate::teach::lineage::{RowId, Trial};
use crate::teach::page::MOST_KEPT_ROWS;
use crate::teach::page::words::left_out;
use crate::teach::steps::Illustration;

/// The row of one of `stops` that a row came from, if only operators that pass rows on as they come are between them.
pub fn stream_back(trial: &Trial, mut row: RowId, stops: &[NodeId]) -> Option<RowId> {
    while !stops.contains(&row.node) {
        if !matches!(trial.plan.nodes[row.node].operator, Operator::Filter(_) | Operator::Foreach(_) | Operator::Union)
        {
            return None;
        }
        row = trial.parents(row).next()?;
    }
    Some(row)
}

/// The phase of the operators that a pass's rows stream through.
pub fn phase_after(pass: &Pass) -> PassPhase {
    if pass.source().phase == PassPhase::Reduce { PassPhase::Reduce } else { PassPhase::Map }
}

/// Each row that a pass reads, beside the rows of `shown` that it becomes.
pub fn draw_map(illustration: &Illustration, pass: &Pass, shown: usize) -> Option<Drawing> {
    let Illustration { trial, steps, .. } = illustration;
    let source = pass.source().step?;
    let read = Lane::new(PassPhase::Read, pass.number, [source], "");
    if shown == source {
        return Some(of_flows(vec![read], vec![vec![all_rows(illustration, source)]], None));
    }

    let mut made = vec![Vec::new(); steps[source].rows.len()];
    for row in 0..steps[shown].rows.len() {
        if let Some(origin) = stream_back(trial, RowId { node: steps[shown].node, row }, &[steps[source].node]) {
            made[origin.row].push((shown, row));
        }
    }

    let flow = |(row, made)| vec![Cell::of_rows([(source, row)]), Cell::of_made_rows(made, &steps[shown])];
    let remark = match made.len() {
        0 => Some("no rows".to_owned()),
        count => left_out(count.saturating_sub(MOST_KEPT_ROWS), "row"),
    };
    let flows = made.into_iter().take(MOST_KEPT_ROWS).enumerate().map(flow).collect();

    let line = pass.lines.iter().rfind(|line| !line.is_sink && line.step == Some(shown))?;
    let on_the_way = pass.steps_before(line).into_iter().filter(|&step| step != source && step != shown);
    let map = Lane::new(PassPhase::Map, pass.number, on_the_way.chain([shown]), "each row by itself");
    Some(of_flows(vec![read, map], flows, remark))
}

/// All the rows that a step holds, beside all that a later pass reads from it.
pub fn draw_hold(illustration: &Illustration, job: &Job, step: usize) -> Option<Drawing> {
    let [input] = illustration.steps[step].inputs[..] else { return None };
    let lane = |phase: PassPhase, caption: &str| {
        let (pass, _) = job.lines_of(step).find(|(_, line)| line.phase == phase)?;
        Some(Lane::new(phase, pass.number, [step], caption))
    };

    let lanes =
        vec![lane(PassPhase::Hold, "the rows that it is given")?, lane(PassPhase::Read, "the rows that it gives")?];
    Some(of_flows(lanes, vec![vec![all_rows(illustration, input), all_rows(illustration, step)]], None))
}

fn all_rows(illustration: &Illustration, number: usize) -> Cell {
    let step = &illustration.steps[number];
    Cell::of_made_rows((0..step.rows.len()).map(|row| (number, row)).collect(), step)
}

fn of_flows(lanes: Vec<Lane>, flows: Vec<Vec<Cell>>, remark: Option<String>) -> Drawing {
    let groups = if flows.is_empty() { Vec::new() } else { vec![Group { flows, ..Group::default() }] };
    Drawing { senders: vec![Band { lanes, groups, remark }], ..Drawing::default() }
}
