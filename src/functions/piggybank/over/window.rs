//! Over's functions. Each gives a result for every tuple of every bag, and most read the tuples' first field.

use std::ops::Range;

use anyhow::{Context, Result, ensure};

use super::cursor::{Counter, Cursor};
use crate::batch::sort_keys::SortKeys;
use crate::batch::{Bags, Batch, Column, Pieces};
use crate::types::{Type, Value};

// The places of Over's arguments, counted from the one after the bag.
const FUNCTION: usize = 0;
const ROWS_BEFORE: usize = 1;
const ROWS_AFTER: usize = 2;
/// The function's own arguments start here.
const FIRST_OWN: usize = 3;

/// As a number of rows before or after, this reaches to the bag's edge.
const UNBOUNDED: i64 = -1;

/// Is given the window's tuples a piece at a time, and gives each piece's results.
pub type Results<'a> = Box<dyn FnMut(&Batch) -> Result<Column> + 'a>;

/// One call of Over, for a batch of bags.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    /// Only their sizes are read. They are dense, so their tuples are numbered from zero, bag after bag.
    pub bags: &'a Bags,
    pub tuples: &'a dyn Pieces,
    /// The arguments after the bag.
    pub arguments: &'a [Value],
}

impl<'a> Window<'a> {
    pub fn results(self) -> Result<Results<'a>> {
        let function = self.arguments[FUNCTION].to_string().to_lowercase().replace(' ', "");

        match function.as_str() {
            "row_number" => Ok(self.by_place(|place, _| place as i32 + 1)),
            "cume_dist" => Ok(self.by_place(|place, size| (place + 1) as f64 / size as f64)),
            "ntile" => self.tiles(),
            "rank" => self.by_rank(false, |rank, _| rank),
            "dense_rank" => self.by_rank(true, |rank, _| rank),
            "percent_rank" => self.by_rank(false, |rank, size| f64::from(rank - 1) / (size - 1).max(1) as f64),
            "first_value" => self.picked_from_frames(|mut frame| frame.next()),
            "last_value" => self.picked_from_frames(|mut frame| frame.next_back()),
            "lead" => self.shifted(1),
            "lag" => self.shifted(-1),
            "count" => {
                let mut counts = self.counts(None)?;
                Ok(Box::new(move |piece| Ok(counts.by_ref().take(piece.len()).collect::<Result<Vec<_>>>()?.into())))
            }
            _ => self.aggregate(&function),
        }
    }

    /// An argument that must be a whole number. It may be left out if it has a default.
    fn number(&self, at: usize, default: Option<i64>) -> Result<i64> {
        let number = self.arguments.get(at).map_or(default, Value::as_long);
        // Users count from 1, and count the bag too.
        let position = at + 2;
        let function = &self.arguments[FUNCTION];
        number.with_context(|| format!("argument {position} of Over must be a whole number for '{function}'"))
    }

    /// Each tuple's number, with the numbers of all the tuples in its bag.
    fn rows(self) -> impl Iterator<Item = (usize, Range<usize>)> + 'a {
        self.bags.slots().iter().flat_map(|bag| bag.range().map(|row| (row, bag.range())))
    }

    /// Each tuple's place in its bag, with the bag's size.
    fn places(self) -> impl Iterator<Item = (usize, usize)> + 'a {
        self.rows().map(|(row, bag)| (row - bag.start, bag.len()))
    }

    /// Each tuple's frame: the tuples around it, within its bag, that its result is made from.
    pub(super) fn frames(self) -> Result<impl Iterator<Item = Range<usize>> + 'a> {
        let before = self.number(ROWS_BEFORE, Some(UNBOUNDED))?;
        let after = self.number(ROWS_AFTER, Some(0))?;

        Ok(self.rows().map(move |(row, bag)| {
            let row = row as i64;
            let within_bag = |at: i64| at.clamp(bag.start as i64, bag.end as i64) as usize;

            let start = if before == UNBOUNDED { bag.start } else { within_bag(row.saturating_sub(before)) };
            let end = if after == UNBOUNDED { bag.end } else { within_bag((row + 1).saturating_add(after)) };
            start..end.max(start)
        }))
    }

    pub(super) fn frames_start_with_bags(&self) -> Result<bool> {
        Ok(self.number(ROWS_BEFORE, Some(UNBOUNDED))? == UNBOUNDED)
    }

    /// `result` is given a tuple's place and its bag's size.
    fn by_place<T>(self, result: impl Fn(usize, usize) -> T + 'a) -> Results<'a>
    where
        Column: From<Vec<T>>,
    {
        let mut results = self.places().map(move |(place, size)| result(place, size));
        Box::new(move |piece| Ok(results.by_ref().take(piece.len()).collect::<Vec<_>>().into()))
    }

    /// Cuts each bag into tiles of about one size, and gives each tuple its tile's number, from 1.
    fn tiles(self) -> Result<Results<'a>> {
        let tile_count = self.number(FIRST_OWN, None)?;
        ensure!(tile_count > 0, "ntile needs 1 tile or more");

        Ok(self.by_place(move |place, size| (place * size.min(tile_count as usize) / size + 1) as i32))
    }

    /// Neighbours with equal keys share a rank. The next rank skips past them all, unless ranks are dense.
    /// `result` is given a tuple's rank and its bag's size.
    fn by_rank<T: 'a>(self, is_dense: bool, result: fn(i32, usize) -> T) -> Result<Results<'a>>
    where
        Column: From<Vec<T>>,
    {
        let mut places = self.places();
        let mut rank = 0;
        let mut last_key = Vec::new();

        Ok(Box::new(move |piece| {
            let keys = self.rank_keys(piece)?;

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
        }))
    }

    /// The fields that a rank's own arguments number. There must be at least one.
    fn rank_keys(&self, tuples: &Batch) -> Result<SortKeys> {
        let mut keys = Vec::new();
        for at in FIRST_OWN..self.arguments.len().max(FIRST_OWN + 1) {
            let field = self.number(at, None)?;
            let exists = (0..tuples.columns().len() as i64).contains(&field);
            ensure!(exists || tuples.is_empty(), "the bag's tuples have no field {field}");
            keys.push(tuples.field(field as usize));
        }
        Ok(SortKeys::encode(tuples.len(), &keys, &[]))
    }

    /// The value of the tuple that `pick` takes from each frame, or null if it takes none.
    fn picked_from_frames(self, pick: fn(Range<usize>) -> Option<usize>) -> Result<Results<'a>> {
        let mut picked = self.frames()?.map(pick);
        let mut cursor = Cursor::new(self.tuples, None);
        Ok(Box::new(move |piece| cursor.take(picked.by_ref().take(piece.len()))))
    }

    /// The value some tuples further on, or with a `direction` of -1, further back. The function's own arguments are
    /// how many, and the default for a place outside the bag.
    fn shifted(self, direction: i64) -> Result<Results<'a>> {
        let step = self.number(FIRST_OWN, Some(1))?.saturating_mul(direction) as isize;
        let default = self.arguments.get(FIRST_OWN + 1).cloned().unwrap_or_default();

        let source =
            move |(row, bag): (usize, Range<usize>)| row.checked_add_signed(step).filter(|at| bag.contains(at));
        let mut sources = self.rows().map(source);
        let mut cursor = Cursor::new(self.tuples, None);

        Ok(Box::new(move |piece| {
            let sources: Vec<Option<usize>> = sources.by_ref().take(piece.len()).collect();
            let values = cursor.take(sources.iter().copied())?;
            if default.is_null() {
                return Ok(values);
            }

            let place = |(at, source): (usize, &Option<usize>)| if source.is_some() { at } else { piece.len() } as u32;
            let places: Vec<u32> = sources.iter().enumerate().map(place).collect();
            Ok(Column::concat(&[&values, &Column::constant(&default, 1)]).take(&places))
        }))
    }

    /// The number of values in each frame that are not null, after the cast.
    pub(super) fn counts(self, cast: Option<Type>) -> Result<impl Iterator<Item = Result<i64>> + 'a> {
        let [mut to_start, mut to_end] = [cast.clone(), cast].map(|cast| Counter::new(Cursor::new(self.tuples, cast)));
        Ok(self.frames()?.map(move |frame| Ok(to_end.count_before(frame.end)? - to_start.count_before(frame.start)?)))
    }
}
