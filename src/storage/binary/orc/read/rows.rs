//! Reads the rows of one stripe that may match, in batches of a bounded size.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Context, Result};
use orc_rust::proto::RowIndex;

use super::column::ColumnReader;
use super::stripe::Stripe;
use crate::batch::Batch;
use crate::storage::binary::arrow_files::{BATCH_ROWS, Selection};

pub struct StripeRows<'a> {
    selection: &'a Selection<'a>,
    /// One for each field that is used.
    readers: Vec<ColumnReader>,
    /// The row index of each column that is read, if some rows are skipped.
    indexes: HashMap<u32, RowIndex>,
    group_rows: u64,
    /// What is left of the stretch of rows that is being read, and the stretches after it.
    current: Range<u64>,
    later: std::vec::IntoIter<Range<u64>>,
}

impl<'a> StripeRows<'a> {
    /// `None` if no row can match.
    pub fn new(stripe: &Stripe, selection: &'a Selection<'a>) -> Result<Option<StripeRows<'a>>> {
        let all = vec![Range { start: 0, end: stripe.row_count }];
        let mut stretches = stripe.matching_rows(&selection.pruner)?.unwrap_or_else(|| all.clone());
        if stretches.is_empty() {
            return Ok(None);
        }

        let reader = |&field: &usize| ColumnReader::new(stripe, stripe.footer.column_of(field), selection.zone());
        let mut readers = selection.used.iter().map(reader).collect::<Result<Vec<_>>>()?;

        let mut indexes = HashMap::new();
        let needs_seeks = stretches.iter().any(|rows| rows.start > 0);
        if needs_seeks && !add_indexes(stripe, &mut readers, &mut indexes)? {
            stretches = all;
        }

        let group_rows = stripe.group_rows();
        Ok(Some(StripeRows { selection, readers, indexes, group_rows, current: 0..0, later: stretches.into_iter() }))
    }

    /// A batch of the used fields.
    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        while self.current.is_empty() {
            let Some(stretch) = self.later.next() else { return Ok(None) };
            if stretch.start > 0 {
                seek(&mut self.readers, &self.indexes, (stretch.start / self.group_rows) as usize)?;
            }
            self.current = stretch;
        }

        let len = self.rows_that_fit()?;
        self.current.start += len as u64;

        let mut columns = Vec::with_capacity(self.readers.len());
        for (reader, &field) in self.readers.iter_mut().zip(&self.selection.used) {
            columns.push(reader.read(len).with_context(|| self.selection.in_field(field))?);
        }
        Ok(Some(Batch::new(len, columns)))
    }

    /// The lengths of strings and lists are in streams of their own, so a batch's size is known before it is read.
    fn rows_that_fit(&mut self) -> Result<usize> {
        let limit = self.selection.budget.batch_bytes;
        let mut len = (self.current.end - self.current.start).min(BATCH_ROWS as u64) as usize;

        while len > 1 {
            let mut bytes: usize = 0;
            for reader in &mut self.readers {
                bytes = bytes.saturating_add(reader.bytes_ahead(len, limit)?);
            }
            if bytes <= limit {
                break;
            }
            len /= 2;
        }
        Ok(len)
    }
}

/// Reads the indexes of the columns and of those within them. Returns false if one lacks the positions of its streams.
fn add_indexes(stripe: &Stripe, readers: &mut [ColumnReader], indexes: &mut HashMap<u32, RowIndex>) -> Result<bool> {
    for reader in readers {
        let Some(index) = stripe.row_index(reader.number)? else { return Ok(false) };
        let position_count: usize = reader.streams().iter().map(|stream| stream.position_count()).sum();

        let is_whole = index.entry.iter().all(|entry| entry.positions.len() == position_count);
        if !is_whole || !add_indexes(stripe, &mut reader.children, indexes)? {
            return Ok(false);
        }
        indexes.insert(reader.number, index);
    }
    Ok(true)
}

fn seek(readers: &mut [ColumnReader], indexes: &HashMap<u32, RowIndex>, group: usize) -> Result<()> {
    for reader in readers {
        let mut positions = &indexes[&reader.number].entry[group].positions[..];
        for stream in reader.streams() {
            let (own, rest) = positions.split_at(stream.position_count());
            stream.seek(own)?;
            positions = rest;
        }

        seek(&mut reader.children, indexes, group)?;
    }
    Ok(())
}
