//! Reads the first field of a bag's tuples, or their keys, holding one piece of the bag at a time.

use std::ops::Range;

use anyhow::{Context, Result};

use crate::batch::sort_keys::SortKeys;
use crate::batch::{Batch, Column, NO_ROW, Pieces};
use crate::functions::typed::cast_or_null;
use crate::types::{Type, Value};

const TOO_SHORT: &str = "a bag has fewer tuples than it should";

/// The tuples that it is asked for must never move back.
pub struct Cursor<'a> {
    pieces: Box<dyn Iterator<Item = Result<Batch>> + 'a>,
    cast: Option<Type>,
    /// Those of the current piece.
    values: Column,
    /// The number of the current piece's first tuple.
    start: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(tuples: &'a dyn Pieces, cast: Option<Type>) -> Cursor<'a> {
        Cursor { pieces: tuples.pieces(), cast, values: Column::constant(&Value::Null, 0), start: 0 }
    }

    pub fn value(&mut self, tuple: usize) -> Result<Value> {
        self.move_to(tuple)?;
        let value = self.values.value(tuple - self.start);
        Ok(match &self.cast {
            Some(ty) => cast_or_null(&value, ty),
            None => value,
        })
    }

    /// The values of these tuples as they are, with a null for each `None`.
    pub fn take(&mut self, tuples: impl Iterator<Item = Option<usize>>) -> Result<Column> {
        let mut parts = Vec::new();
        let mut places = Vec::new();

        for tuple in tuples {
            if let Some(tuple) = tuple.filter(|&tuple| tuple >= self.end()) {
                if !places.is_empty() {
                    parts.push(self.values.take_or_null(&std::mem::take(&mut places)).compact());
                }
                self.move_to(tuple)?;
            }
            places.push(tuple.map_or(NO_ROW, |tuple| (tuple - self.start) as u32));
        }

        parts.push(self.values.take_or_null(&places));
        Ok(Column::concat(&parts.iter().collect::<Vec<_>>()))
    }

    fn end(&self) -> usize {
        self.start + self.values.len()
    }

    fn move_to(&mut self, tuple: usize) -> Result<()> {
        while tuple >= self.end() {
            self.start = self.end();
            self.values = self.pieces.next().context(TOO_SHORT)??.field(0);
        }
        Ok(())
    }
}

/// As `Cursor`, for the sort keys of some fields.
pub struct KeyCursor<'a> {
    pieces: Box<dyn Iterator<Item = Result<Batch>> + 'a>,
    fields: Vec<usize>,
    descending: Vec<bool>,
    /// Those of the current piece.
    keys: SortKeys,
    tuples: Range<usize>,
}

impl<'a> KeyCursor<'a> {
    pub fn new(tuples: &'a dyn Pieces, fields: Vec<usize>, descending: Vec<bool>) -> KeyCursor<'a> {
        KeyCursor { pieces: tuples.pieces(), fields, descending, keys: SortKeys::encode(0, &[], &[]), tuples: 0..0 }
    }

    pub fn key(&mut self, tuple: usize) -> Result<&[u8]> {
        while tuple >= self.tuples.end {
            let piece = self.pieces.next().context(TOO_SHORT)??;
            let columns: Vec<Column> = self.fields.iter().map(|&field| piece.field(field)).collect();

            self.keys = SortKeys::encode(piece.len(), &columns, &self.descending);
            self.tuples = self.tuples.end..self.tuples.end + piece.len();
        }
        Ok(self.keys.get(tuple - self.tuples.start))
    }
}

/// Counts the values that are not null.
pub struct Counter<'a> {
    cursor: Cursor<'a>,
    next_tuple: usize,
    count: i64,
}

impl<'a> Counter<'a> {
    pub fn new(cursor: Cursor<'a>) -> Counter<'a> {
        Counter { cursor, next_tuple: 0, count: 0 }
    }

    pub fn count_before(&mut self, tuple: usize) -> Result<i64> {
        while self.next_tuple < tuple {
            self.count += i64::from(!self.cursor.value(self.next_tuple)?.is_null());
            self.next_tuple += 1;
        }
        Ok(self.count)
    }
}
