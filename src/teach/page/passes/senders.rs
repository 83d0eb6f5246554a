//! The left of a drawing: rows on their way through the passes that lead into a shuffle.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::combiner::Combiner;
use super::drawing::{Band, Cell, Group, Item, Lane};
use super::job::{Job, Pass};
use super::shuffle::Shuffle;
use super::streams::{phase_after, stream_back};
use crate::logical::NodeId;
use crate::physical::PassPhase;
use crate::teach::lineage::RowId;
use crate::teach::page::names::Names;
use crate::teach::page::words::left_out;
use crate::teach::page::{MOST_KEPT_ROWS, is_kept};
use crate::teach::steps::Illustration;
use crate::types::Value;

/// One pass's way into one side of a shuffle.
struct Feed<'a> {
    pass: &'a Pass,
    side: usize,
    /// The step that the pass starts from.
    source: usize,
    /// The step whose rows are sent. It may be the source.
    input: usize,
    /// The steps from the one to the other.
    steps: BTreeSet<usize>,
    combines: bool,
    rows: Vec<SentRow>,
}

struct SentRow {
    /// Its number in the shuffle's side.
    number: usize,
    key: usize,
    /// The row of the feed's input that stands for it.
    shown: usize,
    /// The row of the feed's source that it came from.
    origin: usize,
}

impl Feed<'_> {
    /// Whether the source's rows have a lane of their own. Those of an earlier shuffle are in its drawing.
    fn shows_source(&self) -> bool {
        self.source != self.input && self.pass.source().phase == PassPhase::Read
    }

    /// The row of the first lane that a sent row belongs to.
    fn first_row(&self, row: &SentRow) -> usize {
        if self.shows_source() { row.origin } else { row.shown }
    }

    /// How many of the first lane's rows go in the first box.
    ///
    /// Combining is drawn as if two workers shared the rows. They are cut as near to the middle as leaves both with some
    /// of one key, so that a reducer has two results to put together.
    fn first_workers_share(&self, first_rows: &[usize]) -> usize {
        if !self.combines {
            return first_rows.len();
        }

        // For each key, the places of its first and its last row.
        let mut stretches: BTreeMap<usize, (usize, usize)> = BTreeMap::new();
        for row in &self.rows {
            let place = first_rows.partition_point(|&other| other < self.first_row(row));
            let (first, last) = stretches.entry(row.key).or_insert((place, place));
            (*first, *last) = (place.min(*first), place.max(*last));
        }

        let middle = first_rows.len().div_ceil(2);
        let cuts =
            stretches.values().filter(|(first, last)| first < last).map(|&(first, last)| middle.clamp(first + 1, last));
        cuts.min_by_key(|cut| cut.abs_diff(middle)).unwrap_or(middle)
    }
}

/// Draws the senders of one shuffle, and keeps what they send.
pub struct Senders<'a> {
    illustration: &'a Illustration<'a>,
    names: &'a Names<'a>,
    shuffle: &'a Shuffle,
    combiner: &'a Combiner<'a>,
    pub bands: Vec<Band>,
    /// For each key, the items that arrive under it. `None` stands for a row that the page does not have.
    pub arrivals: Vec<Vec<Option<Item>>>,
}

impl<'a> Senders<'a> {
    /// `None` if the job sends other rows into the shuffle than the script's own inputs.
    pub fn draw(
        illustration: &'a Illustration<'a>,
        names: &'a Names<'a>,
        job: &'a Job,
        shuffle: &'a Shuffle,
        combiner: &'a Combiner<'a>,
    ) -> Option<Senders<'a>> {
        let arrivals = vec![Vec::new(); shuffle.keys.len()];
        let mut senders = Senders { illustration, names, shuffle, combiner, bands: Vec::new(), arrivals };

        let mut feeds = Vec::new();
        for side in 0..shuffle.sides.len() {
            feeds.extend(senders.feeds(job, side)?);
        }

        let mut workers_so_far = 0;
        for feed in &feeds {
            senders.add_band(feed, &mut workers_so_far);
        }
        Some(senders)
    }

    /// A side has several feeds if it is a UNION.
    fn feeds(&self, job: &'a Job, side: usize) -> Option<Vec<Feed<'a>>> {
        let Illustration { trial, steps, owners, .. } = self.illustration;
        let sent = &self.shuffle.sides[side];
        let [input_node] = trial.plan.nearest_steps(sent.source)[..] else { return None };
        let input = owners[input_node]?;

        let mut feeds: BTreeMap<NodeId, Feed> = BTreeMap::new();
        for (pass, line) in job.entrances(self.shuffle.step) {
            let mut on_the_way = pass.steps_before(line);
            on_the_way.remove(&self.shuffle.step);

            if on_the_way.last() == Some(&input) {
                let source = pass.source().step?;
                let combines = line.phase == PassPhase::Combine;
                let feed = Feed { pass, side, source, input, steps: on_the_way, combines, rows: Vec::new() };
                feeds.entry(steps[source].node).or_insert(feed);
            }
        }

        let source_nodes: Vec<NodeId> = feeds.keys().copied().collect();
        for (number, &key) in sent.keys.iter().enumerate() {
            let shown = stream_back(trial, RowId { node: sent.source, row: number }, &[input_node])?;
            let origin = stream_back(trial, shown, &source_nodes)?;
            feeds.get_mut(&origin.node)?.rows.push(SentRow { number, key, shown: shown.row, origin: origin.row });
        }
        (!feeds.is_empty()).then(|| feeds.into_values().collect())
    }

    fn add_band(&mut self, feed: &Feed, workers_so_far: &mut usize) {
        let first_rows: Vec<usize> = if feed.shows_source() {
            (0..self.illustration.steps[feed.source].rows.len()).collect()
        } else {
            BTreeSet::from_iter(feed.rows.iter().map(|row| row.shown)).into_iter().collect()
        };

        let mut groups = Vec::new();
        let (first_share, second_share) = first_rows.split_at(feed.first_workers_share(&first_rows));
        for own_rows in [first_share, second_share].into_iter().filter(|share| !share.is_empty()) {
            let is_own = |row: &&SentRow| own_rows.binary_search(&feed.first_row(row)).is_ok();
            let sent: Vec<&SentRow> = feed.rows.iter().filter(is_own).collect();
            let mut group = Group { flows: self.flows(feed, own_rows, &sent), ..Group::default() };

            if feed.combines {
                *workers_so_far += 1;
                let name = format!("worker {workers_so_far}");
                group.combined = Some(self.send_combined(feed, &sent, &name));
                group.name = Some(name);
            } else {
                self.send_rows(feed, &sent);
            }
            groups.push(group);
        }

        let remark = if first_rows.is_empty() {
            Some("no rows".to_owned())
        } else if feed.shows_source() {
            left_out(first_rows.len().saturating_sub(MOST_KEPT_ROWS), "row")
        } else {
            None
        };
        self.bands.push(Band { lanes: self.lanes(feed), groups, remark });
    }

    fn lanes(&self, feed: &Feed) -> Vec<Lane> {
        let number = feed.pass.number;
        let mut lanes = Vec::new();

        if feed.shows_source() {
            lanes.push(Lane::new(PassPhase::Read, number, [feed.source], ""));
        }

        let phase = if feed.source == feed.input { feed.pass.source().phase } else { phase_after(feed.pass) };
        let steps = feed.steps.iter().copied().filter(|&step| !(feed.shows_source() && step == feed.source));
        let keyed = Lane::new(phase, number, steps, "each row gets its key");
        // With no step between the read and the shuffle, to give each row its key is all that the map does.
        lanes.push(if phase == PassPhase::Read { Lane { title: "read and map", ..keyed } } else { keyed });

        if feed.combines {
            let caption = "one result for each key";
            lanes.push(Lane::new(PassPhase::Combine, number, [self.shuffle.step], caption));
        }
        lanes
    }

    /// Each of a worker's `first_rows` beside the rows that it sends, or with no lane for the source, only those.
    fn flows(&self, feed: &Feed, first_rows: &[usize], sent: &[&SentRow]) -> Vec<Vec<Cell>> {
        let cell = |rows: &[&SentRow]| Cell::of(rows.iter().map(|row| self.keyed_item(feed, row)), "row");
        if !feed.shows_source() {
            return vec![vec![cell(sent)]];
        }

        let mut by_origin: BTreeMap<usize, Vec<&SentRow>> = BTreeMap::new();
        for &row in sent {
            by_origin.entry(row.origin).or_default().push(row);
        }

        let origins = first_rows.iter().map(|&row| (feed.source, row)).filter(|&origin| is_kept(origin));
        let made_from = |row: usize| cell(by_origin.get(&row).map_or(&[], Vec::as_slice));
        origins.map(|origin| vec![Cell::of_rows([origin]), made_from(origin.1)]).collect()
    }

    /// A row with its key. `None` if the page lacks either.
    fn keyed_item(&self, feed: &Feed, row: &SentRow) -> Option<Item> {
        let item = Item::of_row((feed.input, row.shown)).filter(|_| row.key < MOST_KEPT_ROWS)?;

        let fields = self.illustration.steps[feed.input].rows.row(row.shown);
        let is_key_only = match &self.shuffle.keys[row.key] {
            Value::Tuple(key) => *key == fields,
            key => fields == std::slice::from_ref(key),
        };
        Some(Item { key: Some(row.key), is_key_only, ..item })
    }

    fn send_rows(&mut self, feed: &Feed, sent: &[&SentRow]) {
        let label = (self.shuffle.sides.len() > 1).then(|| self.names.name(feed.input));

        for row in sent {
            let item = Item::of_row((feed.input, row.shown));
            self.arrivals[row.key].push(item.map(|item| Item { label: label.clone(), ..item }));
        }
    }

    /// Sends one result for each key that a worker has, and returns them as its cell.
    fn send_combined(&mut self, feed: &Feed, sent: &[&SentRow], worker: &str) -> Cell {
        let mut by_key: IndexMap<usize, Vec<&SentRow>> = IndexMap::new();
        for &row in sent {
            by_key.entry(row.key).or_default().push(row);
        }

        let key_count = by_key.len();
        by_key.retain(|&key, _| key < MOST_KEPT_ROWS);
        let numbers = |rows: &[&SentRow]| rows.iter().map(|row| row.number).collect();
        let groups: Vec<(usize, Vec<usize>)> = by_key.iter().map(|(&key, rows)| (key, numbers(rows))).collect();

        let mut items = Vec::new();
        for ((key, rows), totals) in by_key.into_iter().zip(self.combiner.partial_totals(feed.side, &groups)) {
            let sources = rows.iter().map(|row| (feed.input, row.shown)).filter(|&row| is_kept(row)).collect();
            let result = Item { totals, sources, ..Item::default() };

            self.arrivals[key].push(Some(Item { label: Some(worker.to_owned()), ..result.clone() }));
            items.push(Some(Item { key: Some(key), ..result }));
        }

        items.resize(key_count, None);
        Cell::of(items, "key")
    }
}
