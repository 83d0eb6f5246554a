//! The streams of one ORC stripe, in the format's first and simplest encodings.

use anyhow::{Context, Result, ensure};
use orc_rust::proto::ColumnStatistics;
use orc_rust::proto::stream::Kind;

use super::run_length;
use crate::batch::{Bags, Column, append_bytes};
use crate::storage::binary::NOT_UTF8;
use crate::storage::conform::{self, conform, elements, in_field};
use crate::types::hive_type::HiveType;
use crate::types::{DateTime, Zone};

/// Timestamps count from the start of 2015.
const BASE_SECONDS: i64 = 1_420_070_400;
/// A timestamp's nanoseconds leave off their trailing zeros, and this many low bits tell how many, less one.
const ZEROS_BITS: u32 = 3;
const SIX_ZEROS: i64 = 5;

pub struct Stripe {
    zone: Zone,
    pub streams: Vec<Stream>,
    /// One for each column.
    pub statistics: Vec<ColumnStatistics>,
}

pub struct Stream {
    /// Every type in the file is a column, numbered from the outermost in.
    pub column: u32,
    pub kind: Kind,
    pub bytes: Vec<u8>,
}

impl Stripe {
    /// `rows` have been conformed to the type.
    pub fn of(rows: &Column, ty: &HiveType, zone: Zone) -> Result<Stripe> {
        let mut stripe = Stripe { zone, streams: Vec::new(), statistics: Vec::new() };
        stripe.add_column(rows, ty)?;
        Ok(stripe)
    }

    /// Adds a column, and then the columns within it.
    fn add_column(&mut self, column: &Column, ty: &HiveType) -> Result<()> {
        // A null takes no room in a column's other streams, nor in the columns within it.
        let nulls = column.validity();
        let present = match &nulls {
            Some(nulls) => column.take(&nulls.inner().set_indices_u32().collect::<Vec<_>>()),
            None => column.clone(),
        };

        self.statistics.push(ColumnStatistics {
            number_of_values: Some(present.len() as u64),
            has_null: Some(nulls.is_some()),
            ..ColumnStatistics::default()
        });
        if let Some(nulls) = nulls {
            self.add_stream(Kind::Present, run_length::booleans(nulls.inner()));
        }
        self.add_values(&present, ty)
    }

    /// Adds a stream to the column that was added last.
    fn add_stream(&mut self, kind: Kind, bytes: Vec<u8>) {
        let column = self.statistics.len() as u32 - 1;
        self.streams.push(Stream { column, kind, bytes });
    }

    /// `column` has no nulls.
    fn add_values(&mut self, column: &Column, ty: &HiveType) -> Result<()> {
        match ty {
            HiveType::Boolean => self.add_stream(Kind::Data, run_length::booleans(&column.rows_that_are(true))),
            HiveType::TinyInt => {
                let bytes = try_map(&column.primitives::<i32>(), |number| Ok(conform::narrowed::<i8>(number)? as u8))?;
                self.add_stream(Kind::Data, run_length::bytes(&bytes));
            }
            HiveType::SmallInt => {
                let widened = |number| Ok(conform::narrowed::<i16>(number)?.into());
                let numbers = try_map(&column.primitives::<i32>(), widened)?;
                self.add_stream(Kind::Data, run_length::signed(&numbers));
            }
            HiveType::Int => {
                let numbers: Vec<i64> = column.primitives::<i32>().iter().map(|&number| number.into()).collect();
                self.add_stream(Kind::Data, run_length::signed(&numbers));
            }
            HiveType::BigInt => self.add_stream(Kind::Data, run_length::signed(&column.primitives::<i64>())),
            HiveType::Float => {
                let bytes = column.primitives::<f32>().iter().flat_map(|number| number.to_le_bytes()).collect();
                self.add_stream(Kind::Data, bytes);
            }
            HiveType::Double => {
                let bytes = column.primitives::<f64>().iter().flat_map(|number| number.to_le_bytes()).collect();
                self.add_stream(Kind::Data, bytes);
            }
            &HiveType::Decimal(precision, scale) => self.add_decimals(column, precision, scale)?,
            HiveType::Date => {
                let day_of = |packed| Ok(conform::days(DateTime::unpack(packed), self.zone)?.into());
                let days = try_map(&column.primitives::<i128>(), day_of)?;
                self.add_stream(Kind::Data, run_length::signed(&days));
            }
            HiveType::Timestamp => self.add_timestamps(column)?,
            HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) | HiveType::Void | HiveType::Binary => {
                self.add_strings(column, ty)?
            }
            HiveType::Array(element) => {
                let bags = column.bags().dense();
                self.add_sizes(&bags);
                self.add_column(&elements(&bags, element), element)?;
            }
            HiveType::Map(key_type, value_type) => {
                let maps = column.bags().dense();
                self.add_sizes(&maps);

                // Pig's keys are always chararrays, and a table's need not be.
                let keys = conform(&maps.rows().field(0), &key_type.to_pig(), self.zone)?;
                self.add_column(&keys, key_type)?;
                self.add_column(&maps.rows().field(1), value_type)?;
            }
            HiveType::Struct(members) => {
                for (index, (name, ty)) in members.iter().enumerate() {
                    self.add_column(&column.member(index), ty).with_context(|| in_field(name, index))?;
                }
            }
        }
        Ok(())
    }

    /// One stream has each number's digits, as a zigzag varint, and another has its scale.
    fn add_decimals(&mut self, column: &Column, precision: u32, scale: u32) -> Result<()> {
        let mut digits = Vec::new();
        for row in 0..column.len() {
            let unscaled = conform::unscaled(column, row, precision, scale)?;
            let zigzag = (unscaled << 1) ^ (unscaled >> 127);
            run_length::write_varint(zigzag as u128, &mut digits);
        }

        self.add_stream(Kind::Data, digits);
        self.add_stream(Kind::Secondary, run_length::signed(&vec![scale.into(); column.len()]));
        Ok(())
    }

    /// One stream has the seconds on the zone's clocks, rounded toward 1970, and another has the nanoseconds.
    fn add_timestamps(&mut self, column: &Column) -> Result<()> {
        let mut seconds = Vec::with_capacity(column.len());
        let mut nanos = Vec::with_capacity(column.len());

        for &packed in column.primitives::<i128>().iter() {
            let millis = DateTime { zone: self.zone, ..DateTime::unpack(packed) }.local_millis();
            ensure!(!(-999..0).contains(&millis), "ORC cannot hold a time within the last second of 1969");

            let fraction = millis.rem_euclid(1000);
            seconds.push(millis / 1000 - BASE_SECONDS);
            nanos.push(if fraction == 0 { 0 } else { (fraction << ZEROS_BITS) | SIX_ZEROS });
        }

        self.add_stream(Kind::Data, run_length::signed(&seconds));
        self.add_stream(Kind::Secondary, run_length::unsigned(&nanos));
        Ok(())
    }

    /// One stream has the strings end to end, and another has their lengths.
    fn add_strings(&mut self, column: &Column, ty: &HiveType) -> Result<()> {
        let strings = column.strings();
        let mut joined = Vec::new();
        for &slot in strings.slots() {
            append_bytes(strings.data(), slot, &mut joined);
        }

        if *ty != HiveType::Binary && !joined.is_ascii() {
            ensure!(strings.iter().all(|text| simdutf8::basic::from_utf8(text).is_ok()), NOT_UTF8);
        }

        let lengths: Vec<i64> = strings.slots().iter().map(|slot| slot.len() as i64).collect();
        self.add_stream(Kind::Data, joined);
        self.add_stream(Kind::Length, run_length::unsigned(&lengths));
        Ok(())
    }

    /// Adds the number of items in each array or map.
    fn add_sizes(&mut self, bags: &Bags) {
        let sizes: Vec<i64> = bags.sizes().map(|size| size as i64).collect();
        self.add_stream(Kind::Length, run_length::unsigned(&sizes));
    }
}

fn try_map<A: Copy, B>(values: &[A], convert: impl Fn(A) -> Result<B>) -> Result<Vec<B>> {
    values.iter().map(|&value| convert(value)).collect()
}
