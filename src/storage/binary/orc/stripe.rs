//! The streams of one ORC stripe, in the format's first and simplest encodings.

use anyhow::{Context, Result, ensure};
use arrow_buffer::BooleanBuffer;
use orc_rust::proto::ColumnStatistics;
use orc_rust::proto::stream::Kind;

use crate::batch::{Column, append_bytes};
use crate::storage::binary::NOT_UTF8;
use crate::storage::column_type::Columns;
use crate::storage::conform::{self, conform, elements, in_field};
use crate::types::hive_type::HiveType;
use crate::types::{DateTime, Zone};

/// Timestamps count from 2015.
const BASE_SECONDS: i64 = 1_420_070_400;
const SHORTEST_RUN: usize = 3;
const LONGEST_RUN: usize = 130;
const MOST_LITERALS: usize = 128;

pub struct Stripe {
    zone: Zone,
    /// Each after its column's number, which counts types from the outermost in.
    pub streams: Vec<(u32, Kind, Vec<u8>)>,
    pub statistics: Vec<ColumnStatistics>,
}

impl Stripe {
    /// `rows` have been conformed to the type.
    pub fn of(rows: &Column, ty: &HiveType, zone: Zone) -> Result<Stripe> {
        let mut stripe = Stripe { zone, streams: Vec::new(), statistics: Vec::new() };
        stripe.add(rows, ty).map(|()| stripe)
    }

    /// A null takes no room in a column's other streams, nor in the columns within it.
    fn add(&mut self, column: &Column, ty: &HiveType) -> Result<()> {
        let (number, zone, nulls) = (self.statistics.len() as u32, self.zone, column.validity());
        let mut stream = |kind, bytes| self.streams.push((number, kind, bytes));
        nulls.iter().for_each(|nulls| stream(Kind::Present, booleans(nulls.inner())));
        let column = &nulls
            .as_ref()
            .map_or(column.clone(), |nulls| column.take(&nulls.inner().set_indices_u32().collect::<Vec<_>>()));
        let (number_of_values, has_null) = (Some(column.len() as u64), Some(nulls.is_some()));
        self.statistics.push(ColumnStatistics { number_of_values, has_null, ..ColumnStatistics::default() });
        let (ints, moments) = (|| column.primitives::<i32>(), || column.primitives::<i128>());
        match ty {
            HiveType::Boolean => stream(Kind::Data, booleans(&column.rows_that_are(true))),
            HiveType::TinyInt => {
                stream(Kind::Data, bytes(&try_each(&ints(), |number| Ok(conform::narrowed::<i8>(number)? as u8))?))
            }
            HiveType::SmallInt => {
                stream(Kind::Data, signed(&try_each(&ints(), |number| Ok(conform::narrowed::<i16>(number)?.into()))?))
            }
            HiveType::Int => stream(Kind::Data, signed(&try_each(&ints(), |number| Ok(number.into()))?)),
            HiveType::BigInt => stream(Kind::Data, signed(&column.primitives::<i64>())),
            HiveType::Float => {
                stream(Kind::Data, column.primitives::<f32>().iter().flat_map(|number| number.to_le_bytes()).collect())
            }
            HiveType::Double => {
                stream(Kind::Data, column.primitives::<f64>().iter().flat_map(|number| number.to_le_bytes()).collect())
            }
            &HiveType::Decimal(precision, scale) => {
                let mut digits = Vec::new();
                for value in column.values() {
                    let unscaled = conform::unscaled(&value, precision, scale)?;
                    write_varint((unscaled << 1 ^ unscaled >> 127) as u128, &mut digits);
                }
                stream(Kind::Data, digits);
                stream(Kind::Secondary, signed(&vec![scale.into(); column.len()]));
            }
            HiveType::Date => stream(
                Kind::Data,
                signed(&try_each(&moments(), |packed| Ok(conform::days(DateTime::unpack(packed), zone)?.into()))?),
            ),
            HiveType::Timestamp => {
                let parts = try_each(&moments(), |packed| {
                    timestamp(DateTime { zone, ..DateTime::unpack(packed) }.local_millis())
                })?;
                let (seconds, nanos): (Vec<i64>, Vec<i64>) = parts.into_iter().unzip();
                stream(Kind::Data, signed(&seconds));
                stream(Kind::Secondary, unsigned(nanos));
            }
            HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) | HiveType::Void | HiveType::Binary => {
                let (strings, mut joined) = (column.strings(), Vec::new());
                strings.slots().iter().for_each(|&slot| append_bytes(strings.data(), slot, &mut joined));
                let is_utf8 =
                    || joined.is_ascii() || strings.iter().all(|text| simdutf8::basic::from_utf8(text).is_ok());
                ensure!(*ty == HiveType::Binary || is_utf8(), NOT_UTF8);
                stream(Kind::Data, joined);
                stream(Kind::Length, unsigned(strings.slots().iter().map(|slot| slot.len() as i64).collect()));
            }
            HiveType::Array(element) => {
                let bags = column.bags().dense();
                stream(Kind::Length, unsigned(bags.sizes().map(|size| size as i64).collect()));
                self.add(&elements(&bags, element), element)?;
            }
            HiveType::Map(keys, values) => {
                let maps = column.bags().dense();
                stream(Kind::Length, unsigned(maps.sizes().map(|size| size as i64).collect()));
                self.add(&conform(&maps.rows().field(0), &keys.to_pig(), zone)?, keys)?;
                self.add(&maps.rows().field(1), values)?;
            }
            HiveType::Struct(columns) => self.add_fields(column, columns)?,
        }
        Ok(())
    }

    fn add_fields(&mut self, tuples: &Column, columns: &Columns) -> Result<()> {
        let mut fields = columns.iter().enumerate();
        fields.try_for_each(|(index, (name, ty))| {
            self.add(&tuples.member(index), ty).with_context(|| in_field(name, index))
        })
    }
}

fn try_each<A: Copy, B>(values: &[A], convert: impl Fn(A) -> Result<B>) -> Result<Vec<B>> {
    values.iter().map(|&value| convert(value)).collect()
}

/// The seconds, rounded toward 1970, and the nanoseconds, whose last three bits say that six zeros are left off.
fn timestamp(millis: i64) -> Result<(i64, i64)> {
    ensure!(!(-999..0).contains(&millis), "ORC cannot hold a time within the last second of 1969");
    let fraction = millis.rem_euclid(1000);
    Ok((millis / 1000 - BASE_SECONDS, if fraction == 0 { 0 } else { fraction << 3 | 5 }))
}

fn write_varint(mut bits: u128, out: &mut Vec<u8>) {
    while bits >= 0x80 {
        out.push(bits as u8 | 0x80);
        bits >>= 7;
    }
    out.push(bits as u8);
}

/// Runs, and stretches of other values, each after its length. `step` gives what stands for the step from one value to
/// the next, if a run can have it.
fn runs<T: Copy, Step: PartialEq + IntoIterator<Item = u8>>(
    values: &[T],
    step: impl Fn(T, T) -> Option<Step>,
    write: impl Fn(T, &mut Vec<u8>),
) -> Vec<u8> {
    let (mut out, mut first_literal, mut at) = (Vec::with_capacity(values.len() * 2), 0, 0);
    let write_literals = |literals: &[T], out: &mut Vec<u8>| {
        for stretch in literals.chunks(MOST_LITERALS) {
            out.push((stretch.len() as u8).wrapping_neg());
            stretch.iter().for_each(|&value| write(value, out));
        }
    };
    while at + SHORTEST_RUN <= values.len() {
        let first = step(values[at], values[at + 1]);
        let pairs = values[at + 1..].windows(2).take(LONGEST_RUN - 2);
        let len = 2 + pairs.take_while(|pair| first.is_some() && step(pair[0], pair[1]) == first).count();
        if len < SHORTEST_RUN {
            at += 1;
            continue;
        }
        write_literals(&values[first_literal..at], &mut out);
        out.push((len - SHORTEST_RUN) as u8);
        out.extend(first.into_iter().flatten());
        write(values[at], &mut out);
        at += len;
        first_literal = at;
    }
    write_literals(&values[first_literal..], &mut out);
    out
}

fn bytes(values: &[u8]) -> Vec<u8> {
    runs(values, |a, b| (a == b).then_some([]), |byte, out| out.push(byte))
}

/// The first is a byte's highest bit.
fn booleans(values: &BooleanBuffer) -> Vec<u8> {
    let packed = values.sliced();
    bytes(&packed[..values.len().div_ceil(8)].iter().map(|byte| byte.reverse_bits()).collect::<Vec<u8>>())
}

fn integer_step(from: i64, to: i64) -> Option<[u8; 1]> {
    i8::try_from(to.checked_sub(from)?).ok().map(i8::to_le_bytes)
}

/// Each number is written as Avro's are.
fn signed(values: &[i64]) -> Vec<u8> {
    runs(values, integer_step, crate::storage::binary::cursor::write_avro_long)
}

fn unsigned(values: Vec<i64>) -> Vec<u8> {
    runs(&values, integer_step, |number, out| write_varint(number as u128, out))
}
