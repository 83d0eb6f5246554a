//! What functions use to work on a bag that is too large for memory, a piece at a time.

use anyhow::Result;

use super::bag_sets::Equals;
use crate::batch::sort_keys::SortKeys;
use crate::batch::{Batch, Column, Data, LargeBag};

/// Gathers a bag that may not fit in memory.
pub trait BagWriter {
    fn push(&mut self, rows: Batch) -> Result<()>;
    fn finish(self: Box<Self>) -> Result<LargeBag>;
}

/// Holds and sorts bags within the memory limit.
pub trait BagStore {
    fn new_bag(&self) -> Box<dyn BagWriter + '_>;

    /// Tuples whose first fields are equal keep their order.
    fn sort_by_first_field(&self, bag: &LargeBag, is_descending: bool) -> Result<LargeBag>;

    /// A bag of what `rewrite` makes of each piece in turn.
    fn rewrite_bag(&self, bag: &LargeBag, rewrite: &mut dyn FnMut(Batch) -> Result<Batch>) -> Result<LargeBag> {
        let mut out = self.new_bag();
        for piece in bag.pieces() {
            out.push(rewrite(piece?)?)?;
        }
        out.finish()
    }

    /// Reads no more pieces than `count` needs.
    fn first_tuples(&self, bag: &LargeBag, count: usize) -> Result<LargeBag> {
        let mut out = self.new_bag();
        let mut pieces = bag.pieces();
        let mut room = count;

        while room > 0
            && let Some(piece) = pieces.next()
        {
            let piece = piece?;
            let taken = piece.len().min(room);
            out.push(piece.slice(0..taken))?;
            room -= taken;
        }
        out.finish()
    }
}

/// A function's result for its one row.
pub fn as_result(bag: LargeBag) -> Column {
    Data::LargeBag(1, bag).into()
}

/// The tuples as one field, by which they can be sorted.
pub fn as_field(tuples: Batch) -> Column {
    Data::Tuple(tuples).into()
}

/// Shows `visit` the tuples at the same places in the first row's bags, until the first bag ends. The pieces are equally
/// long, but for the empty ones of bags that have ended.
pub fn in_step(columns: &[Column], mut visit: impl FnMut(Vec<Batch>) -> Result<()>) -> Result<()> {
    let bags: Vec<LargeBag> = columns.iter().map(Column::first_bag).collect();
    let mut readers: Vec<_> = bags.iter().map(|bag| bag.pieces()).collect();
    let mut unread = vec![Batch::new(0, Vec::new()); bags.len()];

    loop {
        for (rest, reader) in unread.iter_mut().zip(&mut readers) {
            while rest.is_empty()
                && let Some(piece) = reader.next()
            {
                *rest = piece?;
            }
        }
        if unread[0].is_empty() {
            return Ok(());
        }

        let step = unread.iter().map(Batch::len).filter(|&len| len > 0).min().unwrap_or(0);
        let take_step = |rest: &mut Batch| {
            let len = step.min(rest.len());
            let taken = rest.slice(0..len);
            *rest = rest.slice(len..rest.len());
            taken
        };
        visit(unread.iter_mut().map(take_step).collect())?;
    }
}

/// Sorts tuples that start with a key and the number of the bag that they are from, and finds those with equal keys.
/// `rewrite` is given the first tuple of some such runs, and what is known of each run.
pub fn rewrite_equals(
    store: &dyn BagStore,
    keyed: LargeBag,
    mut rewrite: impl FnMut(Batch, &[Equals]) -> Batch,
) -> Result<LargeBag> {
    let sorted = store.sort_by_first_field(&keyed, false)?;
    drop(keyed);

    // The last run of a piece may go on in the next, so it is held back.
    let mut out = store.new_bag();
    let mut first_tuples = Batch::new(0, Vec::new());
    let mut runs: Vec<Equals> = Vec::new();
    let mut last_key = Vec::new();

    for piece in sorted.pieces() {
        let piece = piece?;
        let Some(last_row) = piece.len().checked_sub(1) else { continue };
        let keys = SortKeys::encode(piece.len(), &[piece.field(0)], &[]);

        let mut first_rows = Vec::new();
        for (row, &source) in piece.field(1).primitives::<i32>().iter().enumerate() {
            let key_before = if row == 0 { &last_key[..] } else { keys.get(row - 1) };
            match runs.last_mut() {
                Some(run) if keys.get(row) == key_before => run.add(source as u32),
                _ => {
                    runs.push(Equals::starting_in(source as u32));
                    first_rows.push(row as u32);
                }
            }
        }
        last_key = keys.get(last_row).to_vec();

        let ended = runs.len() - 1;
        let tuples = Batch::concat(&[first_tuples, piece.take(&first_rows)]);
        out.push(rewrite(tuples.slice(0..ended), &runs[..ended]))?;
        first_tuples = tuples.slice(ended..ended + 1).compact();
        runs.drain(..ended);
    }

    out.push(rewrite(first_tuples, &runs))?;
    out.finish()
}

/// The tuples of the first row's bags, each as a key for `rewrite_equals`.
pub fn keyed_by_whole_tuple(store: &dyn BagStore, columns: &[Column]) -> Result<LargeBag> {
    let mut out = store.new_bag();
    for (source, column) in columns.iter().enumerate() {
        for piece in column.first_bag().pieces() {
            let piece = piece?;
            let len = piece.len();
            out.push(Batch::new(len, vec![as_field(piece), vec![source as i32; len].into()]))?;
        }
    }
    out.finish()
}

/// The numbers of a large bag, in order.
pub struct SortedNumbers(LargeBag);

impl SortedNumbers {
    /// `as_doubles` is given the tuples' first fields. Its nulls are left out.
    pub fn of(bag: &LargeBag, as_doubles: fn(Column) -> Column, store: &dyn BagStore) -> Result<SortedNumbers> {
        let numbers = store.rewrite_bag(bag, &mut |piece| {
            let numbers = as_doubles(piece.field(0));
            let is_number = numbers.present();
            Ok(Batch::of_column(numbers).filter(&is_number))
        })?;
        Ok(SortedNumbers(store.sort_by_first_field(&numbers, false)?))
    }

    pub fn count(&self) -> usize {
        self.0.row_count()
    }

    /// The numbers at these places, which count from 0.
    pub fn at(&self, places: &[usize]) -> Result<Vec<f64>> {
        let mut found = vec![0.0; places.len()];
        let mut start = 0;

        for piece in self.0.pieces() {
            let numbers = piece?.field(0).primitives::<f64>();
            for (found, &place) in found.iter_mut().zip(places) {
                if (start..start + numbers.len()).contains(&place) {
                    *found = numbers[place - start];
                }
            }
            start += numbers.len();
        }
        Ok(found)
    }
}
