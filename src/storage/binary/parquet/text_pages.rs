//! Encodes a column of text as pages. The library would copy each string twice, and call memcmp to compare it.

use std::ops::Range;

use anyhow::{Result, ensure};
use parquet::basic::Encoding;

use super::hybrid;
use crate::batch::{COPY_BYTES, Column, Data, KeyTable, Slot, Strings, copy_bytes};
use crate::storage::binary::NOT_UTF8;
use crate::storage::binary::string_bounds::min_and_max_of;

/// A page ends once its strings take this much.
const PAGE_BYTES: usize = 1 << 20;
/// The pages after the one that brings a dictionary to this size do without it.
const MAX_DICTIONARY_BYTES: usize = 1 << 20;
/// Each string follows its length.
const LENGTH_BYTES: usize = size_of::<u32>();

pub struct DataPage<'a> {
    pub row_count: usize,
    pub null_count: usize,
    /// Of the strings alone.
    pub text_bytes: usize,
    pub min_and_max: Option<[&'a [u8]; 2]>,
    pub encoding: Encoding,
    /// Which rows are null, and then the values.
    pub bytes: Vec<u8>,
}

pub struct PageEncoder<'a> {
    column: &'a Column,
    strings: &'a Strings,
    page_rows: usize,
    next_row: usize,
    dictionary: Dictionary,
    uses_dictionary: bool,
}

#[derive(Default)]
struct Dictionary {
    keys: KeyTable,
    entries: Vec<Slot>,
    /// What its page will take.
    bytes: usize,
}

impl<'a> PageEncoder<'a> {
    /// `strings` are those of the column.
    pub fn new(column: &'a Column, strings: &'a Strings, page_rows: usize, uses_dictionary: bool) -> PageEncoder<'a> {
        PageEncoder { column, strings, page_rows, next_row: 0, dictionary: Dictionary::default(), uses_dictionary }
    }

    pub fn next_page(&mut self) -> Result<Option<DataPage<'a>>> {
        let rows = self.next_rows();
        if rows.is_empty() {
            return Ok(None);
        }

        let mut bytes = Vec::new();
        let values = self.write_levels(rows.clone(), &mut bytes);
        let has_keys = self.uses_dictionary && self.dictionary.bytes < MAX_DICTIONARY_BYTES;

        let min_and_max = if has_keys {
            let distinct = self.dictionary.write_keys(&values, &mut bytes);
            min_and_max_of(self.strings.data(), &distinct)
        } else {
            write_plain(&values, &mut bytes)?;
            min_and_max_of(self.strings.data(), values.slots())
        };

        Ok(Some(DataPage {
            row_count: rows.len(),
            null_count: rows.len() - values.len(),
            text_bytes: values.byte_count(),
            min_and_max,
            encoding: if has_keys { Encoding::RLE_DICTIONARY } else { Encoding::PLAIN },
            bytes,
        }))
    }

    /// The number of entries in the dictionary and its page, if the pages use one.
    pub fn dictionary_page(&self) -> Result<Option<(usize, Vec<u8>)>> {
        if !self.uses_dictionary {
            return Ok(None);
        }

        let entries = &self.dictionary.entries;
        let mut bytes = Vec::new();
        write_plain(&self.strings.with_slots(entries.clone()), &mut bytes)?;
        Ok(Some((entries.len(), bytes)))
    }

    fn next_rows(&mut self) -> Range<usize> {
        let start = self.next_row;
        let mut bytes = 0;
        let has_room = |slot: &&Slot| {
            let has_room = bytes < PAGE_BYTES;
            bytes += slot.len();
            has_room
        };

        self.next_row += self.strings.slots()[start..].iter().take(self.page_rows).take_while(has_room).count();
        start..self.next_row
    }

    /// Writes a bit for each row, set if it is not null, after their length in bytes. Returns those rows' strings.
    fn write_levels(&self, rows: Range<usize>, page: &mut Vec<u8>) -> Strings {
        let strings = self.strings.slice(rows.clone());
        let mut levels = Vec::new();

        let values = match self.column.slice(rows).validity() {
            Some(nulls) => {
                hybrid::encode(&nulls.iter().map(u32::from).collect::<Vec<_>>(), 1, &mut levels);
                strings.take(&nulls.inner().set_indices_u32().collect::<Vec<_>>())
            }
            None => {
                hybrid::write_run(1, strings.len(), 1, &mut levels);
                strings
            }
        };

        page.extend((levels.len() as u32).to_le_bytes());
        page.extend(levels);
        values
    }
}

impl Dictionary {
    /// Writes the keys' width in bits and then the keys. Returns the entries that they stand for, once each.
    fn write_keys(&mut self, values: &Strings, page: &mut Vec<u8>) -> Vec<Slot> {
        let (keys, new_rows) = self.keys.insert(values.len(), &[Data::Chararray(values.clone()).into()]);
        for slot in new_rows.into_iter().map(|row| values.slots()[row as usize]) {
            self.entries.push(slot);
            self.bytes += LENGTH_BYTES + slot.len();
        }

        let width = self.entries.len().next_power_of_two().ilog2().max(1);
        page.push(width as u8);
        hybrid::encode(&keys, width as usize, page);

        let mut is_used = vec![false; self.entries.len()];
        keys.iter().for_each(|&key| is_used[key as usize] = true);
        self.entries.iter().zip(is_used).filter_map(|(&slot, is_used)| is_used.then_some(slot)).collect()
    }
}

fn write_plain(values: &Strings, page: &mut Vec<u8>) -> Result<()> {
    let start = page.len();
    let end = start + values.len() * LENGTH_BYTES + values.byte_count();
    ensure!(end <= i32::MAX as usize, "a value is over the limit of 2 GB");
    page.resize(end + COPY_BYTES, 0);

    let mut at = start;
    for &slot in values.slots() {
        page[at..at + LENGTH_BYTES].copy_from_slice(&(slot.len() as u32).to_le_bytes());
        copy_bytes(values.data(), slot, page, at + LENGTH_BYTES);
        at += LENGTH_BYTES + slot.len();
    }
    page.truncate(end);

    ensure!(page[start..].is_ascii() || values.iter().all(|text| simdutf8::basic::from_utf8(text).is_ok()), NOT_UTF8);
    Ok(())
}
