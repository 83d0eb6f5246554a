//! Bags put end to end and taken as sets, for the functions that compare their tuples.

use anyhow::Result;
use arrow_buffer::BooleanBuffer;

use super::large_bags::{as_result, keyed_by_whole_tuple, rewrite_equals};
use super::{BagStore, Overload};
use crate::batch::sort_keys::SortKeys;
use crate::batch::{Bags, Batch, Column, Data};
use crate::types::Type;

/// Joins each row's bags into one, where a null counts as empty. Also returns the column that each tuple is from.
pub fn concatenated(columns: &[Column]) -> (Bags, Vec<u32>) {
    let len = columns.first().map_or(0, Column::len);
    let parts: Vec<Bags> = columns.iter().map(|column| column.bags().dense()).collect();
    let tuples: Vec<Batch> = parts.iter().map(|part| part.rows().clone()).collect();

    // `places` has each tuple's place among those of all the parts, end to end.
    let tuple_count = tuples.iter().map(Batch::len).sum();
    let mut places = Vec::with_capacity(tuple_count);
    let mut sources = Vec::with_capacity(tuple_count);
    let mut sizes = Vec::with_capacity(len);
    for row in 0..len {
        let bag_start = places.len();
        let mut part_start = 0;
        for (source, part) in parts.iter().enumerate() {
            places.extend(part.slots()[row].range().map(|tuple| (part_start + tuple) as u32));
            sources.resize(places.len(), source as u32);
            part_start += part.rows().len();
        }
        sizes.push(places.len() - bag_start);
    }

    (Bags::from_sizes(sizes, Batch::concat(&tuples).take(&places)), sources)
}

/// In each of some dense bags, gives `keep` each run of tuples with equal keys, in the order of the keys. Returns the
/// first tuple of each run that it keeps.
pub fn first_of_equals(bags: &Bags, keys: &[Column], mut keep: impl FnMut(&[u32]) -> bool) -> Vec<u32> {
    let keys = SortKeys::encode(bags.rows().len(), keys, &[]);
    let order = keys.sorted_within(bags.slots().iter().map(|bag| bag.range()));

    let mut kept = Vec::with_capacity(order.len());
    for bag in bags.slots() {
        for run in order[bag.range()].chunk_by(|&a, &b| keys.are_equal(a, b)) {
            // Every run is added, and one that fails is taken off again, which needs no branch.
            kept.push(run[0]);
            kept.truncate(kept.len() - usize::from(!keep(run)));
        }
    }
    kept
}

/// What is known of some equal tuples, which come in the order of the bags that hold them.
#[derive(Clone, Copy)]
pub struct Equals {
    pub tuple_count: usize,
    /// How many of the bags hold any of them.
    bag_count: usize,
    last_bag: u32,
}

impl Equals {
    pub fn starting_in(bag: u32) -> Equals {
        Equals { tuple_count: 1, bag_count: 1, last_bag: bag }
    }

    #[inline]
    pub fn add(&mut self, bag: u32) {
        self.tuple_count += 1;
        self.bag_count += usize::from(bag != self.last_bag);
        self.last_bag = bag;
    }
}

/// Which of a row's bags a tuple must be in. The result is a sorted bag of the distinct tuples that are.
#[derive(Clone, Copy)]
pub enum Membership {
    Any,
    All,
    OnlyOne,
    OnlyFirst,
}

impl Membership {
    /// A function of bags, in which a null counts as empty.
    pub fn overload(self, parameters: Vec<(&'static str, Type)>) -> Overload {
        let overload = Overload::scalar(parameters, Type::Bag(None), move |call| Ok(self.tuples_of(call.arguments)));
        overload.or_in_pieces(move |call, store| self.tuples_in_pieces(call.arguments, store))
    }

    pub fn tuples_of(self, columns: &[Column]) -> Column {
        let (bags, sources) = concatenated(columns);
        let keys = Column::keys_of_rows(bags.rows());

        let kept = first_of_equals(&bags, &keys, |tuples| {
            let mut equals = Equals::starting_in(sources[tuples[0] as usize]);
            for &tuple in &tuples[1..] {
                equals.add(sources[tuple as usize]);
            }
            self.admits(equals, columns.len())
        });
        Data::Bag(bags.keep(&kept)).into()
    }

    /// As `tuples_of`, for one row that has large bags.
    pub fn tuples_in_pieces(self, columns: &[Column], store: &dyn BagStore) -> Result<Column> {
        let kept = rewrite_equals(store, keyed_by_whole_tuple(store, columns)?, |tuples, runs| {
            let is_kept = BooleanBuffer::collect_bool(runs.len(), |run| self.admits(runs[run], columns.len()));
            tuples.field(0).as_rows().filter(&is_kept)
        })?;
        Ok(as_result(kept))
    }

    #[inline]
    fn admits(self, equals: Equals, bag_count: usize) -> bool {
        match self {
            Membership::Any => true,
            Membership::All => equals.bag_count == bag_count,
            Membership::OnlyOne => equals.bag_count == 1,
            Membership::OnlyFirst => equals.last_bag == 0,
        }
    }
}

/// Adds a last field to each tuple of some dense bags.
pub fn with_field(bags: &Bags, field: Column) -> Data {
    Data::Bag(bags.with_rows(tuples_with_field(bags.rows(), field)))
}

pub fn tuples_with_field(tuples: &Batch, field: Column) -> Batch {
    Batch::side_by_side(field.len(), vec![tuples.clone(), Batch::of_column(field)])
}
