//! What rounds have written for a node, and how the tasks that read it are arranged.

use std::collections::BTreeMap;

use super::application::{Group, Partitions};
use crate::exec::remote::{Boundary, HotPartition, Input, Note, Report, Sent, Start};
use crate::plan::Join;

/// One round's blocks for one node.
pub struct Written {
    pub round: u32,
    /// `None` if the blocks are held, in a partition for each task.
    pub partition_count: Option<usize>,
    /// From each task, in order.
    pub sent: Vec<Sent>,
}

impl Written {
    /// For a round that writes for one node.
    pub fn of(round: u32, partition_count: Option<usize>, reports: Vec<Report>) -> Written {
        Written {
            round,
            partition_count,
            sent: reports.into_iter().flat_map(|report| report.sent.into_values()).collect(),
        }
    }
}

/// The input of a round.
#[derive(Clone)]
pub struct Source {
    pub partitions: Partitions,
    /// For each task.
    pub inputs: Vec<Input>,
    /// What those of the blocks must add up to.
    pub checksum: u64,
}

impl Source {
    /// Tasks that take no blocks. Every pass has a task, so that its expressions are checked.
    pub fn of_inputs(mut inputs: Vec<Input>) -> Source {
        inputs.resize(inputs.len().max(1), Input::Blocks);
        Source { partitions: Partitions::default(), inputs, checksum: 0 }
    }

    /// A task for each partition of the shuffles, and then one for each task that holds blocks.
    pub fn of(written: &[Written]) -> Source {
        let shuffled = written.iter().filter(|round| round.partition_count.is_some());
        let partitions = shuffled.clone().find_map(|round| round.partition_count).map(|count| 0..count as u32);
        let rounds = shuffled.map(|round| round.round).collect();
        let mut groups = Vec::from_iter(partitions.map(|all| Group { rounds, partitions: all.collect() }));
        for Written { round, sent, .. } in written.iter().filter(|round| round.partition_count.is_none()) {
            let partitions = (0..sent.len() as u32).filter(|&task| sent[task as usize].bytes > 0).collect();
            groups.push(Group { rounds: vec![*round], partitions });
        }
        groups.retain(|group| !group.partitions.is_empty());
        let inputs = vec![Input::Blocks; groups.iter().map(|group| group.partitions.len()).sum()];
        let checksum = filled(written).map(|sent| sent.checksum).sum();
        Source { partitions: Partitions { groups, is_gathered: false }, checksum, ..Source::of_inputs(inputs) }
    }

    pub fn gathered(mut self) -> Source {
        self.partitions.is_gathered = true;
        self.inputs.truncate(1);
        self
    }

    pub fn with_inputs(self, inputs: Vec<Input>) -> Source {
        Source { inputs: Source::of_inputs(inputs).inputs, ..self }
    }
}

/// From the tasks that wrote anything, in order.
pub fn filled(written: &[Written]) -> impl Iterator<Item = &Sent> {
    written.iter().flat_map(|round| &round.sent).filter(|sent| sent.bytes > 0)
}

pub fn byte_count(written: &[Written]) -> usize {
    filled(written).map(|sent| sent.bytes).sum()
}

/// Forgets the tasks whose rows are past a LIMIT. Returns how many rows of each of the others are within it.
pub fn cut_at_limit(written: &mut [Written], limit: usize) -> Vec<usize> {
    let (mut room, mut shares) = (limit, Vec::new());
    for sent in written.iter_mut().flat_map(|round| &mut round.sent) {
        let share = sent.rows.min(room);
        room -= share;
        if share == 0 { *sent = Sent::default() } else { shares.push(share) }
    }
    shares
}

pub fn rank_starts(written: &[Written], is_dense: bool) -> Vec<Input> {
    let mut start = Start::default();
    let before = |sent: &Sent| {
        let Note::Ranks(summary) = &sent.note else { unreachable!("a RANK's tasks summarise their rows") };
        let next = start.after(summary, is_dense);
        Input::RankFrom(std::mem::replace(&mut start, next))
    };
    filled(written).map(before).collect()
}

/// Cuts an ORDER's rows into at most `count` ranges of about the same size.
pub fn boundaries(written: &[Written], count: usize) -> Vec<Boundary> {
    let mut samples = Vec::new();
    for (task, sent) in (0..).zip(filled(written)) {
        let Note::Samples(keys) = &sent.note else { unreachable!("an ORDER's tasks sample their rows") };
        samples.extend(keys.iter().map(|key| ((key, task), sent.bytes.div_ceil(keys.len()))));
    }
    samples.sort_unstable();
    let total: usize = samples.iter().map(|(_, weight)| weight).sum();
    let (mut boundaries, mut before) = (Vec::new(), 0);
    for ((key, task), weight) in samples {
        if before * count >= total * (boundaries.len() + 1) {
            boundaries.push(Boundary { key: key.clone(), task });
        }
        before += weight;
    }
    boundaries.dedup();
    boundaries
}

/// The partitions of a JOIN with a side of more than `threshold` bytes, which are shared among tasks of `share` bytes.
/// Those tasks' partitions are numbered from `first`.
pub fn hot_partitions(
    written: &[Written],
    join: &Join,
    threshold: usize,
    share: usize,
    first: usize,
) -> Vec<HotPartition> {
    let mut sizes: BTreeMap<u32, [usize; 2]> = BTreeMap::new();
    for sent in filled(written) {
        let Note::Largest(largest) = &sent.note else { unreachable!("a JOIN's tasks name their largest partitions") };
        largest.iter().for_each(|&(partition, side, bytes)| sizes.entry(partition).or_default()[side] += bytes);
    }
    let mut next = first as u32;
    let spread = |(partition, sizes): (u32, [usize; 2])| {
        // A side that is copied cannot tell which of its rows have no match.
        let dealt_side = (0..2).filter(|side| !join.keeps_unmatched[1 - side]).max_by_key(|&side| sizes[side])?;
        let bytes = Some(sizes[dealt_side]).filter(|&bytes| bytes > threshold)?;
        let start = next;
        next += bytes.div_ceil(share) as u32;
        Some(HotPartition { partition, dealt_side, shared_among: start..next })
    };
    sizes.into_iter().filter_map(spread).collect()
}
