//! What a sample of JSON has at each place: which keys, and what kinds of values.

use anyhow::Result;
use indexmap::IndexMap;

use super::documents::JsonRecords;
use super::scanner::{Key, Scanner};
use crate::storage::text::delimited::inference::{Look, is_finer_than_milliseconds, is_iso_datetime};
use crate::storage::text::scan::sample::Sampler;
use crate::storage::{InputFile, Request};

/// Objects that serve as maps can have any number of keys.
const MOST_KEYS: usize = 4096;
const MOST_KEYS_SHOWN: usize = 30;
/// Keys can be rare, so a schema is made from this much of the input's start, beside the usual sample.
const SURVEYED_BYTES: usize = 8 << 20;
/// What lies deeper is taken for text.
const SURVEYED_DEPTH: usize = 16;
const MOST_BYTES_SHOWN: usize = 40;

/// The values at one place. The members of an array are at the array's place.
#[derive(Default)]
pub struct Shape {
    /// In the order in which they were first seen.
    pub keys: IndexMap<Vec<u8>, Member>,
    pub object_count: usize,
    /// The number of keys in all of the objects together.
    pub member_count: usize,
    pub has_simple_values: bool,
    pub values: SimpleValues,
    /// Whether any two of the objects differ in their keys, or in the order of them.
    pub varies: bool,
    /// The most arrays that lie within each other here.
    pub most_arrays: usize,
    /// The fewest arrays that any object or simple value lies within.
    fewest_arrays: Option<usize>,
    /// The start of the first line that is not an object.
    pub first_bad_line: Option<String>,
}

pub struct Member {
    key: Key,
    pub shape: Shape,
}

#[derive(Default)]
pub struct SimpleValues {
    /// That of the values that are not strings.
    pub bare: Look,
    /// The first string that is neither a datetime nor a word for null.
    pub first_text: Option<Vec<u8>>,
    /// A string that is a datetime: one that is finer than milliseconds, if any is.
    pub finest_date: Option<Vec<u8>>,
}

impl SimpleValues {
    fn add_string(&mut self, text: &[u8]) {
        if self.first_text.is_some() {
            return;
        }
        if is_iso_datetime(text) {
            if self
                .finest_date
                .as_ref()
                .is_none_or(|own| !is_finer_than_milliseconds(own) && is_finer_than_milliseconds(text))
            {
                self.finest_date = Some(text.to_vec());
            }
        } else if Look::of(text) != Look::Missing {
            self.first_text = Some(text.to_vec());
        }
    }

    fn absorb(&mut self, other: &SimpleValues) {
        self.bare = self.bare.joined(other.bare);
        other.finest_date.iter().chain(&other.first_text).for_each(|text| self.add_string(text));
    }
}

impl Shape {
    /// The shape that a schema is made from.
    pub fn surveyed(files: &[InputFile], request: &Request) -> Result<Shape> {
        let sampler = Sampler { request, records: &JsonRecords, seekable: &JsonRecords };
        let mut shape = Shape::default();
        let mut bytes_read = 0;

        sampler.all(files, &mut |stretch| {
            bytes_read += stretch.text.len();
            shape.add_lines(&stretch.text, SURVEYED_DEPTH);
            bytes_read < SURVEYED_BYTES
        })?;
        if bytes_read >= SURVEYED_BYTES {
            sampler.spread(files, &mut |stretch| {
                shape.add_lines(&stretch.text, SURVEYED_DEPTH);
                true
            })?;
        }
        Ok(shape)
    }

    /// Whether no one type holds its values.
    pub fn is_mixed(&self) -> bool {
        self.has_simple_values && self.object_count > 0
            || self.fewest_arrays.is_some_and(|fewest| fewest != self.most_arrays)
    }

    /// The shape of the values of all of its keys together.
    pub fn of_all_members(&self) -> Shape {
        let mut merged = Shape::default();
        self.keys.values().for_each(|member| merged.absorb(&member.shape));
        merged
    }

    pub fn add_lines(&mut self, text: &[u8], depth: usize) {
        let mut scanner = Scanner::new(text);
        while !scanner.is_at_end() {
            let start = scanner.position();
            let is_read =
                scanner.peek() == b'{' && self.add_value(&mut scanner, depth, 0).is_some() && scanner.ends_line();
            if is_read {
                continue;
            }

            let line = scanner.skip_line(start).trim_ascii();
            if self.first_bad_line.is_none() && !line.is_empty() {
                self.first_bad_line =
                    Some(String::from_utf8_lossy(&line[..line.len().min(MOST_BYTES_SHOWN)]).into_owned());
            }
        }
    }

    /// The value lies within this many `arrays` at this place. `None` means that the text is not JSON.
    fn add_value(&mut self, scanner: &mut Scanner, depth: usize, arrays: usize) -> Option<()> {
        let first = scanner.peek();
        match first {
            b'n' => return scanner.skip_value(),
            b'[' if depth > 0 => {
                self.most_arrays = self.most_arrays.max(arrays + 1);
                return scanner.each_member(b']', |scanner| self.add_value(scanner, depth - 1, arrays + 1));
            }
            _ => self.fewest_arrays = Some(self.fewest_arrays.map_or(arrays, |fewest| fewest.min(arrays))),
        }
        if first == b'{' && depth > 0 {
            return self.add_object(scanner, depth);
        }

        let value = scanner.value_text()?;
        self.has_simple_values = true;
        match first {
            b'"' => self.values.add_string(scanner.text(value)),
            _ => self.values.bare = self.values.bare.joined(Look::of(scanner.text(value))),
        }
        Some(())
    }

    fn add_object(&mut self, scanner: &mut Scanner, depth: usize) -> Option<()> {
        let keys_before = self.keys.len();
        let mut count = 0;
        let mut is_in_order = true;

        let outcome = scanner.each_member(b'}', |scanner| {
            let place = match self.keys.get_index(count) {
                Some((_, member)) if scanner.eat_key(&member.key) => Some(count),
                _ => scanner.key().map(|key| self.place_of(scanner.text(key)))?,
            };
            is_in_order &= place == Some(count);
            count += 1;

            match place {
                Some(place) => self.keys[place].shape.add_value(scanner, depth - 1, 0),
                None => scanner.skip_value(),
            }
        });
        if outcome.is_none() {
            self.keys.truncate(keys_before);
            return None;
        }

        self.varies |= !is_in_order || self.object_count > 0 && count != keys_before;
        self.object_count += 1;
        self.member_count += count;
        Some(())
    }

    /// Adds the key if it is new, and there is room.
    fn place_of(&mut self, key: &[u8]) -> Option<usize> {
        self.keys.get_index_of(key).or_else(|| {
            let member =
                (self.keys.len() < MOST_KEYS).then(|| Member { key: Key::new(key), shape: Shape::default() })?;
            Some(self.keys.insert_full(key.to_vec(), member).0)
        })
    }

    fn absorb(&mut self, other: &Shape) {
        let differ = self.object_count > 0 && other.object_count > 0 && !self.keys.keys().eq(other.keys.keys());
        self.varies |= other.varies || differ;
        self.object_count += other.object_count;
        self.member_count += other.member_count;
        self.most_arrays = self.most_arrays.max(other.most_arrays);
        self.fewest_arrays = self.fewest_arrays.into_iter().chain(other.fewest_arrays).min();
        self.values.absorb(&other.values);
        self.has_simple_values |= other.has_simple_values;

        for (key, member) in &other.keys {
            if let Some(place) = self.place_of(key) {
                self.keys[place].shape.absorb(&member.shape);
            }
        }
    }

    pub fn written_keys(&self) -> String {
        let shown = self.keys.keys().take(MOST_KEYS_SHOWN).map(|key| format!("{:?}", String::from_utf8_lossy(key)));
        let rest = self.keys.len().saturating_sub(MOST_KEYS_SHOWN);
        shown.chain((rest > 0).then(|| format!("and {rest} more"))).collect::<Vec<_>>().join(", ")
    }
}
