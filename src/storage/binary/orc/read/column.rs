//! Reads one column of a stripe, with the columns within it, from their streams.

use anyhow::{Context, Result, ensure};
use arrow_buffer::{BooleanBuffer, Buffer};
use orc_rust::proto::column_encoding::Kind as EncodingKind;
use orc_rust::proto::stream::Kind as StreamKind;
use orc_rust::proto::r#type::Kind;

use super::run_length::{Booleans, Encoding, Integers, Sign, varint};
use super::stream::{Seek, Stream};
use super::stripe::Stripe;
use crate::batch::{Batch, COPY_BYTES, Column, Data, Decimals, NO_ROW, Primitive, Slot, Strings};
use crate::storage::binary::container::DAMAGED;
use crate::storage::binary::from_arrow::NANOS_PER_MILLI;
use crate::storage::binary::orc::{BASE_SECONDS, ZEROS_BITS};
use crate::storage::conform;
use crate::types::hive_type::MAX_PRECISION;
use crate::types::{DateTime, Value, Zone};

/// About what a value takes in memory, apart from a string's bytes.
const VALUE_BYTES: usize = 8;
const MAX_VARINT_BYTES: usize = 19;
/// The strings or the elements of one batch can be no more than this.
const MAX_TOTAL_LENGTH: usize = i32::MAX as usize;

pub struct ColumnReader {
    pub number: u32,
    kind: Kind,
    /// Which values are not null. The other streams, and the columns within, have nothing for a null.
    present: Option<Booleans>,
    values: Values,
    pub children: Vec<ColumnReader>,
    /// The session's zone.
    zone: Zone,
}

enum Values {
    Booleans(Booleans),
    /// Also dates.
    Integers(Integers),
    Reals(Stream),
    Decimals {
        digits: Stream,
        scales: Integers,
        scale: u32,
    },
    /// `writer_zone` is that of the clocks which show the times. Instants have none.
    Timestamps {
        seconds: Integers,
        nanos: Integers,
        writer_zone: Option<Zone>,
    },
    Strings {
        bytes: Stream,
        lengths: Integers,
    },
    Dictionary {
        keys: Integers,
        entries: Strings,
        longest: usize,
    },
    Struct,
    /// The sizes of lists or of maps.
    Sizes(Integers),
    /// Which variant of a union each value is.
    Tags(Integers),
}

impl ColumnReader {
    pub fn new(stripe: &Stripe, number: u32, zone: Zone) -> Result<ColumnReader> {
        let ty = &stripe.footer.contents.types[number as usize];
        let children = ty.subtypes.iter().map(|&child| ColumnReader::new(stripe, child, zone));

        Ok(ColumnReader {
            number,
            kind: ty.kind(),
            present: stripe
                .has_stream(number, StreamKind::Present)
                .then(|| Booleans::new(stripe.stream(number, StreamKind::Present))),
            values: Values::new(stripe, number)?,
            children: children.collect::<Result<_>>()?,
            zone,
        })
    }

    /// The column's own streams, in the order in which a row index has their positions.
    pub fn streams(&mut self) -> Vec<&mut dyn Seek> {
        let of_values: Vec<&mut dyn Seek> = match &mut self.values {
            Values::Booleans(values) => vec![values],
            Values::Integers(values) | Values::Sizes(values) | Values::Tags(values) => vec![values],
            Values::Reals(bytes) => vec![bytes],
            Values::Decimals { digits, scales, .. } => vec![digits, scales],
            Values::Timestamps { seconds, nanos, .. } => vec![seconds, nanos],
            Values::Strings { bytes, lengths } => vec![bytes, lengths],
            Values::Dictionary { keys, .. } => vec![keys],
            Values::Struct => Vec::new(),
        };
        self.present.iter_mut().map(|present| present as &mut dyn Seek).chain(of_values).collect()
    }

    /// About how much memory the next `len` values will take. The count may stop once it is over `limit`.
    pub fn bytes_ahead(&mut self, len: usize, limit: usize) -> Result<usize> {
        let own_bytes = len.saturating_mul(VALUE_BYTES);
        if own_bytes > limit {
            return Ok(own_bytes);
        }
        let count = match &mut self.present {
            Some(present) => present.peek(len)?.count_set_bits(),
            None => len,
        };

        let (string_bytes, child_lens) = match &mut self.values {
            Values::Strings { lengths, .. } => (total(lengths.peek(count)?), Vec::new()),
            // The strings share their dictionary here, but whatever keeps the rows copies them.
            Values::Dictionary { longest, .. } if count * *longest <= limit / 8 => (count * *longest, Vec::new()),
            Values::Dictionary { keys, entries, .. } => {
                let slots = look_up(keys.peek(count)?, entries)?;
                (slots.iter().map(|slot| slot.len()).sum(), Vec::new())
            }
            Values::Struct => (0, vec![count; self.children.len()]),
            Values::Sizes(sizes) => (0, vec![total(sizes.peek(count)?); self.children.len()]),
            Values::Tags(tags) => (0, variant_counts(tags.peek(count)?, self.children.len())?),
            _ => (0, Vec::new()),
        };

        let mut bytes = own_bytes.saturating_add(string_bytes);
        for (child, len) in self.children.iter_mut().zip(child_lens) {
            bytes = bytes.saturating_add(child.bytes_ahead(len, limit)?);
        }
        Ok(bytes)
    }

    pub fn read(&mut self, len: usize) -> Result<Column> {
        let Some(present) = &mut self.present else { return self.read_values(len) };
        let present = present.take(len)?;

        let values = self.read_values(present.count_set_bits())?;
        Ok(if values.len() == len { values } else { spread(&values, &present) })
    }

    /// Reads values that are not null.
    fn read_values(&mut self, count: usize) -> Result<Column> {
        let (kind, zone) = (self.kind, self.zone);
        let as_strings = if kind == Kind::Binary { Data::Bytearray } else { Data::Chararray };

        let data = match &mut self.values {
            Values::Booleans(values) => Data::Boolean(values.take(count)?),
            Values::Integers(numbers) => match (kind, numbers.take(count)?) {
                (Kind::Long, numbers) => Data::Long(numbers.to_vec().into()),
                (Kind::Date, days) => datetimes(days.iter().map(|&days| conform::date(days, zone)))?,
                (_, numbers) => Data::Int(numbers.iter().map(|&number| number as i32).collect()),
            },
            Values::Reals(bytes) if kind == Kind::Float => reals(bytes, count, f32::from_le_bytes)?,
            Values::Reals(bytes) => reals(bytes, count, f64::from_le_bytes)?,
            Values::Decimals { digits, scales, scale } => decimals(digits, scales.take(count)?, *scale)?,
            Values::Timestamps { seconds, nanos, writer_zone } => {
                timestamps(seconds.take(count)?, nanos.take(count)?, *writer_zone, zone)?
            }
            Values::Strings { bytes, lengths } => as_strings(strings(bytes, lengths.take(count)?)?),
            Values::Dictionary { keys, entries, .. } => {
                as_strings(entries.with_slots(look_up(keys.take(count)?, entries)?))
            }
            Values::Struct => Data::Tuple(Batch::new(count, read_all(&mut self.children, count)?)),
            Values::Sizes(sizes) => collections(sizes.take(count)?, &mut self.children)?,
            Values::Tags(tags) => return union_values(tags.take(count)?, &mut self.children),
        };
        Ok(data.into())
    }
}

impl Values {
    fn new(stripe: &Stripe, number: u32) -> Result<Values> {
        let ty = &stripe.footer.contents.types[number as usize];
        let encoding = stripe.encoding(number)?;
        let is_first_version = matches!(encoding.kind(), EncodingKind::Direct | EncodingKind::Dictionary);
        let has_dictionary = matches!(encoding.kind(), EncodingKind::Dictionary | EncodingKind::DictionaryV2);

        let data = stripe.stream(number, StreamKind::Data);
        let integers = |kind, sign| {
            let encoding = if is_first_version { Encoding::FirstVersion(sign) } else { Encoding::SecondVersion(sign) };
            Integers::new(stripe.stream(number, kind), encoding)
        };
        let mut lengths = integers(StreamKind::Length, Sign::Unsigned);

        Ok(match ty.kind() {
            Kind::Boolean => Values::Booleans(Booleans::new(data)),
            Kind::Byte => Values::Integers(Integers::new(data, Encoding::Bytes)),
            Kind::Short | Kind::Int | Kind::Long | Kind::Date => {
                Values::Integers(integers(StreamKind::Data, Sign::Signed))
            }
            Kind::Float | Kind::Double => Values::Reals(data),
            Kind::Decimal => {
                let is_bounded = (1..=MAX_PRECISION).contains(&ty.precision()) && ty.scale() <= MAX_PRECISION;
                ensure!(is_bounded, "a decimal needs a precision of 1 to {MAX_PRECISION} digits");
                let scales = integers(StreamKind::Secondary, Sign::Signed);
                Values::Decimals { digits: data, scales, scale: ty.scale() }
            }
            Kind::Timestamp | Kind::TimestampInstant => Values::Timestamps {
                seconds: integers(StreamKind::Data, Sign::Signed),
                nanos: integers(StreamKind::Secondary, Sign::Unsigned),
                writer_zone: if ty.kind() == Kind::Timestamp { Some(stripe.writer_zone()?) } else { None },
            },
            Kind::String | Kind::Varchar | Kind::Char | Kind::Binary if has_dictionary => {
                let mut bytes = stripe.stream(number, StreamKind::DictionaryData);
                let entries = strings(&mut bytes, lengths.take(encoding.dictionary_size() as usize)?)?;
                let longest = entries.iter().map(<[u8]>::len).max().unwrap_or(0);
                Values::Dictionary { keys: integers(StreamKind::Data, Sign::Unsigned), entries, longest }
            }
            Kind::String | Kind::Varchar | Kind::Char | Kind::Binary => Values::Strings { bytes: data, lengths },
            Kind::Struct => Values::Struct,
            Kind::List | Kind::Map => Values::Sizes(lengths),
            Kind::Union => Values::Tags(Integers::new(data, Encoding::Bytes)),
        })
    }
}

fn read_all(readers: &mut [ColumnReader], len: usize) -> Result<Vec<Column>> {
    readers.iter_mut().map(|reader| reader.read(len)).collect()
}

/// Puts the values in the rows that are present, and nulls between them.
fn spread(values: &Column, present: &BooleanBuffer) -> Column {
    let mut sources = vec![NO_ROW; present.len()];
    for (source, row) in present.set_indices().enumerate() {
        sources[row] = source as u32;
    }
    values.take_or_null(&sources)
}

/// A negative length counts as a very large one.
fn total(lengths: &[i64]) -> usize {
    lengths.iter().map(|&len| len as usize).fold(0, usize::saturating_add)
}

fn checked_total(lengths: &[i64]) -> Result<usize> {
    let total = total(lengths);
    ensure!(total <= MAX_TOTAL_LENGTH, "a value or a dictionary is over the limit of 2 GB, or the file is damaged");
    Ok(total)
}

/// The next bytes, with room after them. Memory is set aside only in step with what the stream turns out to have.
fn read_bytes(stream: &mut Stream, len: usize) -> Result<Vec<u8>> {
    const TRUSTED_BYTES: usize = 16 << 20;

    let mut bytes = Vec::with_capacity(len.min(TRUSTED_BYTES) + COPY_BYTES);
    stream.read_pieces(len, |piece| bytes.extend_from_slice(piece))?;
    Ok(bytes)
}

fn reals<T: Primitive, const N: usize>(stream: &mut Stream, count: usize, decode: fn([u8; N]) -> T) -> Result<Data> {
    let bytes = read_bytes(stream, count * N)?;
    let (words, _) = bytes.as_chunks();
    Ok(T::wrap(words.iter().map(|&word| decode(word)).collect()))
}

fn strings(stream: &mut Stream, lengths: &[i64]) -> Result<Strings> {
    let mut bytes = read_bytes(stream, checked_total(lengths)?)?;
    // Strings near the end of their buffer are read slowly.
    bytes.extend([0; COPY_BYTES]);

    let mut end = 0;
    let slot = |&len: &i64| {
        end += len as usize;
        Slot::new(end - len as usize, len as usize)
    };
    Ok(Strings::new(Buffer::from_vec(bytes), lengths.iter().map(slot).collect()))
}

fn look_up(keys: &[i64], entries: &Strings) -> Result<Vec<Slot>> {
    let slots = entries.slots();
    ensure!(keys.iter().all(|&key| (key as usize) < slots.len()), DAMAGED);
    Ok(keys.iter().map(|&key| slots[key as usize]).collect())
}

/// Each number has a scale of its own, which may differ from the column's.
fn decimals(digits: &mut Stream, scales: &[i64], scale: u32) -> Result<Data> {
    let rescaled = |input: &mut &[u8], own_scale: i64| {
        let zigzag = varint(input)?;
        let digits = (zigzag >> 1) as i128 ^ -((zigzag & 1) as i128);

        let factor = 10_i128.checked_pow(own_scale.abs_diff(scale.into()).try_into().ok()?)?;
        if own_scale <= scale.into() { digits.checked_mul(factor) } else { Some(digits / factor) }
    };

    let mut numbers = Vec::with_capacity(scales.len());
    for &own_scale in scales {
        numbers.push(digits.read_with(MAX_VARINT_BYTES, |input| rescaled(input, own_scale))?);
    }
    Ok(Data::Decimal(Decimals::at_scale(numbers.into(), scale).context(DAMAGED)?))
}

fn datetimes(moments: impl Iterator<Item = Option<DateTime>>) -> Result<Data> {
    let packed: Option<Vec<i128>> = moments.map(|moment| moment.map(DateTime::pack)).collect();
    Ok(Data::DateTime(packed.context("a date is out of range")?.into()))
}

/// A time on the writer's clocks is read as the same time on those of `zone`.
fn timestamps(seconds: &[i64], nanos: &[i64], writer_zone: Option<Zone>, zone: Zone) -> Result<Data> {
    let base = DateTime::from_local(BASE_SECONDS * 1000, writer_zone.unwrap_or(Zone::UTC)).context(DAMAGED)?;

    let moment = |(&seconds, &nanos): (&i64, &i64)| {
        let zeros = (nanos & ((1 << ZEROS_BITS) - 1)) as u32;
        let nanos = (nanos >> ZEROS_BITS).checked_mul(if zeros == 0 { 1 } else { 10_i64.pow(zeros + 1) })?;
        let fraction = nanos.div_euclid(NANOS_PER_MILLI);

        // Writers round the seconds toward 1970.
        let whole = seconds.checked_mul(1000)?.checked_add(base.millis)?;
        let millis = whole.checked_add(if whole < 0 && fraction > 0 { fraction - 1000 } else { fraction })?;

        match writer_zone {
            Some(writer_zone) => DateTime::from_local(DateTime::new(millis, writer_zone)?.local_millis(), zone),
            None => DateTime::new(millis, zone),
        }
    };
    datetimes(seconds.iter().zip(nanos).map(moment))
}

/// Lists, which have one column within them, or maps, which have two.
fn collections(sizes: &[i64], children: &mut [ColumnReader]) -> Result<Data> {
    let are_tuples = children.first().is_some_and(|child| child.kind == Kind::Struct);
    let mut columns = read_all(children, checked_total(sizes)?)?;
    let sizes = sizes.iter().map(|&size| size as usize);

    let last = columns.pop().context(DAMAGED)?;
    Ok(match columns.pop() {
        Some(keys) => Data::Map(conform::maps_of(sizes, keys, last)),
        None => Data::Bag(conform::bags_of(sizes, last, are_tuples)),
    })
}

fn variant_counts(tags: &[i64], variant_count: usize) -> Result<Vec<usize>> {
    let mut counts = vec![0; variant_count];
    for &tag in tags {
        *counts.get_mut(tag as usize).context(DAMAGED)? += 1;
    }
    Ok(counts)
}

/// Each value keeps the type of its own variant.
fn union_values(tags: &[i64], variants: &mut [ColumnReader]) -> Result<Column> {
    let mut values = Vec::new();
    for (count, variant) in variant_counts(tags, variants.len())?.into_iter().zip(variants) {
        values.push(variant.read(count)?.values().collect::<Vec<Value>>().into_iter());
    }

    Ok(Column::from_values(tags.iter().map(|&tag| values[tag as usize].next().unwrap_or_default()).collect()))
}
