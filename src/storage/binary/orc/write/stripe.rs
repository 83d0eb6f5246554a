//! The columns of one ORC stripe, in the format's first and simplest encodings.
//!
//! Each group of rows starts a new run in every stream, so a row index needs only its offset.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use arrow_buffer::BooleanBuffer;
use orc_rust::proto::stream::Kind;
use orc_rust::proto::{BloomFilter, ColumnStatistics};

use super::{run_length, statistics};
use crate::batch::{Bags, Column, append_bytes};
use crate::storage::binary::NOT_UTF8;
use crate::storage::binary::cursor::write_varint;
use crate::storage::binary::orc::bloom_filter::{self, hash_bytes, hash_real, hash_whole};
use crate::storage::binary::orc::{BASE_SECONDS, ZEROS_BITS};
use crate::storage::column_type::Columns;
use crate::storage::conform::{self, conform, elements, in_field};
use crate::types::hive_type::HiveType;
use crate::types::{DateTime, Zone};

const SIX_ZEROS: i64 = 5;

/// Every type in the file is a column. They are numbered from the outermost in.
#[derive(Default)]
pub struct EncodedColumn {
    /// In the order in which a row index has their positions.
    pub streams: Vec<Stream>,
    /// One for each group of rows.
    pub statistics: Vec<ColumnStatistics>,
    /// One for each group of rows, or none.
    pub bloom_filters: Vec<BloomFilter>,
}

pub struct Stream {
    pub kind: Kind,
    pub bytes: Vec<u8>,
    /// Where each group of rows starts: its offset in `bytes`, and how far a decoder must then skip.
    pub starts: Vec<(usize, Vec<u64>)>,
}

/// The values of a column that each group of rows has.
type Groups = [Range<usize>];

/// `rows` are tuples that have been conformed to the fields. `false_positives` has a probability for each field that is
/// to have Bloom filters.
pub fn encode(
    rows: &Column,
    fields: &Columns,
    group_rows: usize,
    false_positives: &[Option<f64>],
    zone: Zone,
) -> Result<Vec<EncodedColumn>> {
    let group_from = |start: usize| start..rows.len().min(start + group_rows);
    let groups: Vec<Range<usize>> = (0..rows.len()).step_by(group_rows).map(group_from).collect();

    let statistics = groups.iter().map(|group| counts(group.len(), group.len())).collect();
    let outermost = EncodedColumn { statistics, ..EncodedColumn::default() };
    let mut encoder = Encoder { columns: vec![outermost], zone, false_positives: None };

    for (index, (name, ty)) in fields.iter().enumerate() {
        encoder.false_positives = false_positives[index];
        encoder.add_column(&rows.member(index), ty, &groups).with_context(|| in_field(name, index))?;
    }
    Ok(encoder.columns)
}

struct Encoder {
    columns: Vec<EncodedColumn>,
    zone: Zone,
    /// Set while the columns that are added get Bloom filters.
    false_positives: Option<f64>,
}

impl Encoder {
    /// Adds a column, and then the columns within it.
    fn add_column(&mut self, column: &Column, ty: &HiveType, groups: &Groups) -> Result<()> {
        let Some(nulls) = column.validity() else {
            let statistics = groups.iter().map(|group| counts(group.len(), group.len())).collect();
            self.columns.push(EncodedColumn { statistics, ..EncodedColumn::default() });
            return self.add_values(column, ty, groups);
        };

        // A null takes no room in a column's other streams, nor in the columns within it.
        let present = column.take(&nulls.inner().set_indices_u32().collect::<Vec<_>>());
        let present_groups = regrouped(groups, |group| count_true(nulls.inner(), group));

        let statistics = groups.iter().zip(&present_groups).map(|(all, own)| counts(all.len(), own.len())).collect();
        self.columns.push(EncodedColumn { statistics, ..EncodedColumn::default() });
        self.add_booleans(Kind::Present, nulls.inner(), groups);
        self.add_values(&present, ty, &present_groups)
    }

    fn last_column(&mut self) -> &mut EncodedColumn {
        self.columns.last_mut().expect("the outermost column is there from the start")
    }

    /// Adds a stream to the last column. `write` appends a group's values, and returns how far a decoder must skip.
    fn add_stream(
        &mut self,
        kind: Kind,
        groups: &Groups,
        mut write: impl FnMut(Range<usize>, &mut Vec<u8>) -> Vec<u64>,
    ) {
        let mut bytes = Vec::new();
        let starts = groups.iter().map(|group| (bytes.len(), write(group.clone(), &mut bytes))).collect();
        self.last_column().streams.push(Stream { kind, bytes, starts });
    }

    /// Adds a stream of values that are written one by one.
    fn add_plain<T: Copy>(&mut self, values: &[T], groups: &Groups, write: impl Fn(T, &mut Vec<u8>)) {
        self.add_stream(Kind::Data, groups, |group, out| {
            values[group].iter().for_each(|&value| write(value, out));
            Vec::new()
        });
    }

    fn add_runs<T>(&mut self, kind: Kind, values: &[T], groups: &Groups, write: fn(&[T], &mut Vec<u8>)) {
        self.add_stream(kind, groups, |group, out| {
            write(&values[group], out);
            vec![0]
        });
    }

    /// Two groups may share a byte. It goes with the later one, which skips the bits of the earlier.
    fn add_booleans(&mut self, kind: Kind, values: &BooleanBuffer, groups: &Groups) {
        let bytes = run_length::bits_as_bytes(values);
        let mut groups_left = groups.len();

        self.add_stream(kind, groups, |group, out| {
            groups_left -= 1;
            let end = if groups_left == 0 { bytes.len() } else { group.end / 8 };
            run_length::bytes(&bytes[group.start / 8..end], out);
            vec![0, group.start as u64 % 8]
        });
    }

    /// Adds what `of_group` tells of each group's values to the last column's counts.
    fn add_statistics(&mut self, groups: &Groups, of_group: impl Fn(Range<usize>) -> ColumnStatistics) {
        for (statistics, group) in self.last_column().statistics.iter_mut().zip(groups) {
            statistics::merge(statistics, &of_group(group.clone()));
        }
    }

    /// Gives the last column its Bloom filters, if it is to have them.
    fn add_bloom_filters(&mut self, groups: &Groups, hash_of: impl Fn(usize) -> u64) {
        let Some(false_positives) = self.false_positives else { return };
        // Readers merge a column's filters, so those have one size.
        let most_values = groups.iter().map(Range::len).max().unwrap_or(0);

        for group in groups {
            let mut filter = bloom_filter::new(most_values, false_positives);
            group.clone().for_each(|row| bloom_filter::insert(&mut filter, hash_of(row)));
            self.last_column().bloom_filters.push(filter);
        }
    }

    /// `column` has no nulls.
    fn add_values(&mut self, column: &Column, ty: &HiveType, groups: &Groups) -> Result<()> {
        match ty {
            HiveType::Boolean => {
                let values = column.rows_that_are(true);
                self.add_booleans(Kind::Data, &values, groups);
                self.add_statistics(groups, |group| statistics::of_booleans(count_true(&values, group)));
                self.add_bloom_filters(groups, |row| hash_whole(values.value(row).into()));
            }
            HiveType::TinyInt => {
                let numbers =
                    try_map(&column.primitives::<i32>(), |number| Ok(conform::narrowed::<i8>(number)?.into()))?;
                let bytes: Vec<u8> = numbers.iter().map(|&number| number as u8).collect();
                self.add_runs(Kind::Data, &bytes, groups, run_length::bytes);
                self.index_wholes(&numbers, groups, statistics::of_integers);
            }
            HiveType::SmallInt => {
                let widened = |number| Ok(conform::narrowed::<i16>(number)?.into());
                self.add_wholes(&try_map(&column.primitives::<i32>(), widened)?, groups, statistics::of_integers);
            }
            HiveType::Int => {
                let numbers: Vec<i64> = column.primitives::<i32>().iter().map(|&number| number.into()).collect();
                self.add_wholes(&numbers, groups, statistics::of_integers);
            }
            HiveType::BigInt => self.add_wholes(&column.primitives::<i64>(), groups, statistics::of_integers),
            HiveType::Float => {
                let numbers = column.primitives::<f32>();
                self.add_plain(&numbers, groups, |number, out| out.extend(number.to_le_bytes()));
                self.index_reals(&numbers.iter().map(|&number| number.into()).collect::<Vec<_>>(), groups);
            }
            HiveType::Double => {
                let numbers = column.primitives::<f64>();
                self.add_plain(&numbers, groups, |number, out| out.extend(number.to_le_bytes()));
                self.index_reals(&numbers, groups);
            }
            &HiveType::Decimal(precision, scale) => self.add_decimals(column, precision, scale, groups)?,
            HiveType::Date => {
                let day_of = |packed| Ok(conform::days(DateTime::unpack(packed), self.zone)?.into());
                let days = try_map(&column.primitives::<i128>(), day_of)?;
                self.add_wholes(&days, groups, statistics::of_dates);
            }
            HiveType::Timestamp => self.add_timestamps(column, groups)?,
            HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) | HiveType::Void | HiveType::Binary => {
                self.add_strings(column, ty, groups)?
            }
            HiveType::Array(element) => {
                let bags = column.bags().dense();
                let inner_groups = self.add_sizes(&bags, groups);
                self.add_column(&elements(&bags, element), element, &inner_groups)?;
            }
            HiveType::Map(key_type, value_type) => {
                let maps = column.bags().dense();
                let inner_groups = self.add_sizes(&maps, groups);

                // Pig's keys are always chararrays, and a table's need not be.
                let keys = conform(&maps.rows().field(0), &key_type.to_pig(), self.zone)?;
                self.add_column(&keys, key_type, &inner_groups)?;
                self.add_column(&maps.rows().field(1), value_type, &inner_groups)?;
            }
            HiveType::Struct(members) => {
                for (index, (name, ty)) in members.iter().enumerate() {
                    self.add_column(&column.member(index), ty, groups).with_context(|| in_field(name, index))?;
                }
            }
        }
        Ok(())
    }

    fn add_wholes(&mut self, numbers: &[i64], groups: &Groups, statistics_of: fn(&[i64]) -> ColumnStatistics) {
        self.add_runs(Kind::Data, numbers, groups, run_length::signed);
        self.index_wholes(numbers, groups, statistics_of);
    }

    fn index_wholes(&mut self, numbers: &[i64], groups: &Groups, statistics_of: fn(&[i64]) -> ColumnStatistics) {
        self.add_statistics(groups, |group| statistics_of(&numbers[group]));
        self.add_bloom_filters(groups, |row| hash_whole(numbers[row]));
    }

    fn index_reals(&mut self, numbers: &[f64], groups: &Groups) {
        self.add_statistics(groups, |group| statistics::of_reals(&numbers[group]));
        self.add_bloom_filters(groups, |row| hash_real(numbers[row]));
    }

    /// One stream has each number's digits, as a zigzag varint, and another has its scale.
    fn add_decimals(&mut self, column: &Column, precision: u32, scale: u32, groups: &Groups) -> Result<()> {
        let unscaled = |row| conform::unscaled(column, row, precision, scale);
        let digits = (0..column.len()).map(unscaled).collect::<Result<Vec<i128>>>()?;

        self.add_plain(&digits, groups, |own, out| write_varint(((own << 1) ^ (own >> 127)) as u128, out));
        self.add_runs(Kind::Secondary, &vec![scale.into(); column.len()], groups, run_length::signed);

        self.add_statistics(groups, |group| statistics::of_decimals(&digits[group], scale));
        self.add_bloom_filters(groups, |row| hash_bytes(statistics::decimal_text(digits[row], scale).as_bytes()));
        Ok(())
    }

    /// One stream has the seconds on the zone's clocks, rounded toward 1970, and another has the nanoseconds.
    fn add_timestamps(&mut self, column: &Column, groups: &Groups) -> Result<()> {
        let millis = try_map(&column.primitives::<i128>(), |packed| {
            let millis = DateTime { zone: self.zone, ..DateTime::unpack(packed) }.local_millis();
            ensure!(!(-999..0).contains(&millis), "ORC cannot hold a time within the last second of 1969");
            Ok(millis)
        })?;

        let nanos_of = |millis: &i64| match millis.rem_euclid(1000) {
            0 => 0,
            fraction => (fraction << ZEROS_BITS) | SIX_ZEROS,
        };
        let seconds: Vec<i64> = millis.iter().map(|millis| millis / 1000 - BASE_SECONDS).collect();
        let nanos: Vec<i64> = millis.iter().map(nanos_of).collect();

        self.add_runs(Kind::Data, &seconds, groups, run_length::signed);
        self.add_runs(Kind::Secondary, &nanos, groups, run_length::unsigned);
        self.index_wholes(&millis, groups, statistics::of_timestamps);
        Ok(())
    }

    /// One stream has the strings end to end, and another has their lengths.
    fn add_strings(&mut self, column: &Column, ty: &HiveType, groups: &Groups) -> Result<()> {
        let strings = column.strings();
        self.add_plain(strings.slots(), groups, |slot, out| append_bytes(strings.data(), slot, out));

        let is_text = *ty != HiveType::Binary;
        if is_text && !self.last_column().streams.last().is_some_and(|joined| joined.bytes.is_ascii()) {
            ensure!(strings.iter().all(|text| simdutf8::basic::from_utf8(text).is_ok()), NOT_UTF8);
        }

        let lengths: Vec<i64> = strings.slots().iter().map(|slot| slot.len() as i64).collect();
        self.add_runs(Kind::Length, &lengths, groups, run_length::unsigned);

        let statistics_of = if is_text { statistics::of_texts } else { statistics::of_binaries };
        self.add_statistics(groups, |group| statistics_of(&strings.slice(group)));
        self.add_bloom_filters(groups, |row| hash_bytes(strings.get(row)));
        Ok(())
    }

    /// Adds the number of items in each array or map, and returns the items that each group has.
    fn add_sizes(&mut self, bags: &Bags, groups: &Groups) -> Vec<Range<usize>> {
        let sizes: Vec<i64> = bags.sizes().map(|size| size as i64).collect();
        self.add_runs(Kind::Length, &sizes, groups, run_length::unsigned);

        regrouped(groups, |group| sizes[group].iter().sum::<i64>() as usize)
    }
}

/// The statistics of `len` values, of which `present` are not null.
fn counts(len: usize, present: usize) -> ColumnStatistics {
    ColumnStatistics { number_of_values: Some(present as u64), has_null: Some(present < len), ..Default::default() }
}

fn count_true(values: &BooleanBuffer, range: Range<usize>) -> usize {
    values.slice(range.start, range.len()).count_set_bits()
}

/// Ranges that lie end to end, one for each group, with the lengths that `len_of` gives.
fn regrouped(groups: &Groups, len_of: impl Fn(Range<usize>) -> usize) -> Vec<Range<usize>> {
    let mut end = 0;
    let next = |group: &Range<usize>| {
        let start = end;
        end += len_of(group.clone());
        start..end
    };
    groups.iter().map(next).collect()
}

fn try_map<A: Copy, B>(values: &[A], convert: impl Fn(A) -> Result<B>) -> Result<Vec<B>> {
    values.iter().map(|&value| convert(value)).collect()
}
