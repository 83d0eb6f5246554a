//! Window functions over sorted bags, for piggybank's Over and for SQL's OVER.
//!
//! Each gives a result for every tuple of every bag, and most read the tuples' first field.

mod cursor;
mod frames;
mod sliding;

use std::ops::Range;

use anyhow::{Result, ensure};
use cursor::{Counter, Cursor};
pub use frames::Frame;
use sliding::SlidingTotal;
pub use sliding::{Combine, add, greater, lesser};

use super::large_bags::{BagStore, as_result};
use crate::batch::sort_keys::SortKeys;
use crate::batch::{Bags, Batch, Column, Data, Pieces};
use crate::types::{Type, Value};

/// Is given the window's tuples a piece at a time, and gives each piece's results.
pub type Results<'a> = Box<dyn FnMut(&Batch) -> Result<Column> + 'a>;

/// The tuples of a batch of bags.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    /// Only their sizes are read. They are dense, so their tuples are numbered from zero, bag after bag.
    bags: &'a Bags,
    tuples: &'a dyn Pieces,
}

/// For each of the column's bags, a bag of the function's results.
pub fn in_memory(column: &Column, function: impl for<'a> FnOnce(Window<'a>) -> Result<Results<'a>>) -> Result<Column> {
    let bags = column.bags().dense();
    let results = function(Window { bags: &bags, tuples: bags.rows() })?(bags.rows())?;

    Ok(Column::new(Data::Bag(bags.with_rows(Batch::of_column(results))), column.validity()))
}

/// As `in_memory`, for one bag of any size.
pub fn in_pieces(
    column: &Column,
    store: &dyn BagStore,
    function: impl for<'a> FnOnce(Window<'a>) -> Result<Results<'a>>,
) -> Result<Column> {
    let bag = column.first_bag();
    let of_its_size = Bags::of_one(Batch::new(bag.row_count(), Vec::new()));

    let mut results = function(Window { bags: &of_its_size, tuples: &*bag })?;
    Ok(as_result(store.rewrite_bag(&bag, &mut |piece| Ok(Batch::of_column(results(&piece)?)))?))
}

/// Takes each piece's results from an iterator that has one for each tuple.
fn one_by_one<'a, T: 'a>(
    mut results: impl Iterator<Item = Result<T>> + 'a,
    collect: fn(Vec<T>) -> Column,
) -> Results<'a> {
    Box::new(move |piece| Ok(collect(results.by_ref().take(piece.len()).collect::<Result<_>>()?)))
}

impl<'a> Window<'a> {
    /// Each tuple's number, with the numbers of all the tuples in its bag.
    fn rows(self) -> impl Iterator<Item = (usize, Range<usize>)> + 'a {
        self.bags.slots().iter().flat_map(|bag| bag.range().map(|row| (row, bag.range())))
    }

    /// Each tuple's place in its bag, with the bag's size.
    fn places(self) -> impl Iterator<Item = (usize, usize)> + 'a {
        self.rows().map(|(row, bag)| (row - bag.start, bag.len()))
    }

    /// `result` is given a tuple's place and its bag's size.
    pub fn by_place<T: 'a>(self, result: impl Fn(usize, usize) -> T + 'a) -> Results<'a>
    where
        Column: From<Vec<T>>,
    {
        one_by_one(self.places().map(move |(place, size)| Ok(result(place, size))), Column::from)
    }

    pub fn row_numbers(self) -> Results<'a> {
        self.by_place(|place, _| place as i32 + 1)
    }

    /// `keys` are the fields that the tuples are sorted by.
    pub fn ranks(self, keys: Vec<usize>, is_dense: bool) -> Results<'a> {
        self.by_rank(keys, is_dense, |rank, _| rank)
    }

    pub fn percent_ranks(self, keys: Vec<usize>) -> Results<'a> {
        self.by_rank(keys, false, |rank, size| f64::from(rank - 1) / (size - 1).max(1) as f64)
    }

    /// Neighbours with equal keys share a rank. The next rank skips past them all, unless ranks are dense.
    /// `result` is given a tuple's rank and its bag's size.
    fn by_rank<T: 'a>(self, fields: Vec<usize>, is_dense: bool, result: fn(i32, usize) -> T) -> Results<'a>
    where
        Column: From<Vec<T>>,
    {
        let mut places = self.places();
        let mut rank = 0;
        let mut last_key = Vec::new();

        Box::new(move |piece| {
            let keys = rank_keys(piece, &fields)?;

            let mut results = Vec::with_capacity(piece.len());
            for (row, (place, size)) in (0..piece.len()).zip(&mut places) {
                let key_before = if row == 0 { &last_key[..] } else { keys.get(row - 1) };
                if place == 0 {
                    rank = 1;
                } else if keys.get(row) != key_before {
                    rank = if is_dense { rank + 1 } else { place as i32 + 1 };
                }
                results.push(result(rank, size));
            }

            if let Some(last_row) = piece.len().checked_sub(1) {
                last_key = keys.get(last_row).to_vec();
            }
            Ok(results.into())
        })
    }

    /// The share of its bag that comes before the end of each tuple's frame.
    pub fn shares_to_frame_end(self, frame: &Frame) -> Results<'a> {
        let share = |(frame, (_, bag)): (Result<Range<usize>>, (usize, Range<usize>))| {
            Ok((frame?.end - bag.start) as f64 / bag.len() as f64)
        };
        one_by_one(self.frames(frame).zip(self.rows()).map(share), Column::from)
    }

    pub fn first_values(self, frame: &Frame) -> Results<'a> {
        self.picked_from_frames(frame, |mut tuples| tuples.next())
    }

    pub fn last_values(self, frame: &Frame) -> Results<'a> {
        self.picked_from_frames(frame, |mut tuples| tuples.next_back())
    }

    /// The value of the tuple that `pick` takes from each frame, or null if it takes none.
    fn picked_from_frames(self, frame: &Frame, pick: fn(Range<usize>) -> Option<usize>) -> Results<'a> {
        let mut picked = self.frames(frame).map(move |tuples| tuples.map(pick));
        let mut cursor = Cursor::new(self.tuples, None);

        Box::new(move |piece| {
            let tuples: Vec<Option<usize>> = picked.by_ref().take(piece.len()).collect::<Result<_>>()?;
            cursor.take(tuples.into_iter())
        })
    }

    /// The value `step` tuples further on, or `default` where that is outside the bag.
    pub fn shifted(self, step: isize, default: Value) -> Results<'a> {
        let source =
            move |(row, bag): (usize, Range<usize>)| row.checked_add_signed(step).filter(|at| bag.contains(at));
        let mut sources = self.rows().map(source);
        let mut cursor = Cursor::new(self.tuples, None);

        Box::new(move |piece| {
            let sources: Vec<Option<usize>> = sources.by_ref().take(piece.len()).collect();
            let values = cursor.take(sources.iter().copied())?;
            if default.is_null() {
                return Ok(values);
            }

            let place = |(at, source): (usize, &Option<usize>)| if source.is_some() { at } else { piece.len() } as u32;
            let places: Vec<u32> = sources.iter().enumerate().map(place).collect();
            Ok(Column::concat(&[&values, &Column::constant(&default, 1)]).take(&places))
        })
    }

    /// The number of values in each frame that are not null, after the cast.
    pub fn counts(self, frame: &Frame, cast: Option<Type>) -> Results<'a> {
        let [mut to_start, mut to_end] = [cast.clone(), cast].map(|cast| Counter::new(Cursor::new(self.tuples, cast)));
        let count = move |tuples: Result<Range<usize>>| {
            let Range { start, end } = tuples?;
            Ok(to_end.count_before(end)? - to_start.count_before(start)?)
        };

        one_by_one(self.frames(frame).map(count), Column::from)
    }

    /// Combines the values in each frame that are not null, after the cast.
    pub fn totals(self, frame: &Frame, cast: Option<Type>, combine: Combine) -> Results<'a> {
        let mut sliding = SlidingTotal::new(Cursor::new(self.tuples, cast), frame.starts_with_bag(), combine);
        one_by_one(self.frames(frame).map(move |tuples| sliding.total_of(tuples?)), Column::from_values)
    }
}

fn rank_keys(tuples: &Batch, fields: &[usize]) -> Result<SortKeys> {
    let mut keys = Vec::new();
    for &field in fields {
        ensure!(field < tuples.columns().len() || tuples.is_empty(), "the bag's tuples have no field {field}");
        keys.push(tuples.field(field));
    }
    Ok(SortKeys::encode(tuples.len(), &keys, &[]))
}
