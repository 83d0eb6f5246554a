//! Finds the pipes that only one pass of a job reads. Any other must keep its bytes on disk for the next pass.

use super::{Plan, Schedule};
use crate::logical::{NodeId, Operator};
use crate::storage::{InputFile, Split};

/// Each JOIN doubles the ways in which a plan may run. With more than this, a pipe is taken to be read twice.
const MOST_JOINS: usize = 8;

pub fn mark_those_read_once(plan: &mut Plan) {
    let pipes: Vec<InputFile> = (0..plan.nodes.len()).flat_map(|id| pipes_of(plan, id)).cloned().collect();
    let read_once: Vec<InputFile> = pipes.into_iter().filter(|pipe| is_read_once(plan, pipe)).collect();

    for node in &mut plan.nodes {
        let Operator::Load(load) = &mut node.operator else { continue };
        for file in load.splits.iter_mut().flat_map(Split::files_mut) {
            file.is_read_once = read_once.iter().any(|pipe| pipe.is_same_pipe(file));
        }
    }
}

fn pipes_of(plan: &Plan, id: NodeId) -> Vec<&InputFile> {
    match &plan.nodes[id].operator {
        Operator::Load(load) => load.pipes().collect(),
        _ => Vec::new(),
    }
}

/// The passes depend on which JOINs turn out to have a small input, so each choice of those is tried.
fn is_read_once(plan: &Plan, pipe: &InputFile) -> bool {
    let is_join = |&id: &NodeId| matches!(plan.nodes[id].operator, Operator::Join(_));
    let joins: Vec<NodeId> = (0..plan.nodes.len()).filter(is_join).collect();
    if joins.len() > MOST_JOINS {
        return false;
    }

    (0..1_usize << joins.len()).all(|choice| {
        let mut schedule = Schedule::new(plan);
        for (bit, &join) in joins.iter().enumerate() {
            if choice >> bit & 1 == 1 {
                schedule.set_broadcast(join);
            }
        }

        let readings = schedule.into_waves().flatten().flat_map(|pass| pipes_of(plan, pass.source));
        readings.filter(|read| read.is_same_pipe(pipe)).count() == 1
    })
}
