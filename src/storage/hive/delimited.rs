//! Hive's text: a separator for each depth of nesting, and `\N` for null.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use crate::batch::{Batch, Column, Data, Need, Slot, Strings, text};
use crate::storage::column_type::Columns;
use crate::storage::conform::{self, bags_of, in_field, maps_of};
use crate::types::hive_type::HiveType;
use crate::types::{DateTime, Value, Zone, iso8601, number};

/// Those that a table does not choose. Tabs, line ends and escapes are left out.
const SEPARATORS: [u8; 26] =
    [1, 2, 3, 4, 5, 6, 7, 8, 11, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 28, 29, 30, 31];

#[derive(Clone)]
pub struct Delimited {
    pub separators: [u8; 26],
    null: Vec<u8>,
    pub escape: Option<u8>,
    /// The outermost separator in use. An RCFile keeps its columns apart without one.
    pub first_depth: usize,
    /// Whether a line end would end the row.
    pub is_in_lines: bool,
    pub zone: Zone,
}

impl Delimited {
    pub fn new(parameters: &BTreeMap<&str, &str>) -> Result<Delimited> {
        // Hive takes a separator's number, or else the first byte of its text.
        let byte = |keys: &[&str]| {
            let text = keys.iter().find_map(|key| parameters.get(key).filter(|text| !text.is_empty()))?;
            text.parse::<i8>().ok().map(|number| number as u8).or(text.chars().next().map(|letter| letter as u8))
        };
        let chosen = [
            byte(&["field.delim", "serialization.format"]),
            byte(&["collection.delim", "colelction.delim"]),
            byte(&["mapkey.delim"]),
        ];
        ensure!(byte(&["line.delim"]).is_none_or(|end| end == b'\n'), "`line.delim` can only be a line feed");
        Ok(Delimited {
            separators: std::array::from_fn(|depth| chosen.get(depth).copied().flatten().unwrap_or(SEPARATORS[depth])),
            null: parameters.get("serialization.null.format").unwrap_or(&r"\N").as_bytes().to_vec(),
            escape: byte(&["escape.delim"]),
            first_depth: 0,
            is_in_lines: false,
            zone: Zone::UTC,
        })
    }

    fn separator(&self, depth: usize) -> Result<u8> {
        self.separators.get(depth).copied().context("Hive's text cannot be nested this deep")
    }

    /// Cuts the first part off `rest`, which is `None` once nothing is left.
    #[inline(always)]
    fn cut(&self, data: &[u8], rest: &mut Option<Slot>, separator: u8) -> Option<Slot> {
        let slot = rest.take()?;
        let (text, mut len) = (&data[slot.range()], 0);
        while len < text.len() && text[len] != separator {
            len += 1 + usize::from(Some(text[len]) == self.escape);
        }
        *rest = (len < text.len()).then(|| Slot::new(slot.start() + len + 1, text.len() - len - 1));
        Some(Slot::new(slot.start(), len.min(text.len())))
    }

    /// Reads a struct from each of `rests`.
    pub fn read_fields(
        &self,
        data: &Strings,
        mut rests: Vec<Option<Slot>>,
        columns: &Columns,
        need: &Need,
        depth: usize,
    ) -> Result<Batch> {
        let separator = self.separator(depth)?;
        let used = (0..columns.len()).rfind(|&index| !need.field(index).is_nothing()).map_or(0, |last| last + 1);
        let field = |(index, (_, ty)): (usize, &(String, HiveType))| {
            let parts = rests.iter_mut().map(|rest| self.cut(data.data(), rest, separator)).collect();
            self.read(data, parts, ty, need.field(index), depth + 1)
        };
        let fields = columns[..used].iter().enumerate().map(field).collect::<Result<_>>()?;
        Ok(Batch::new(rests.len(), fields).resized(columns.len()))
    }

    /// Field `index` of some lines, in which a missing field is the default slot.
    pub fn read_column(
        &self,
        data: &Strings,
        slots: Vec<Slot>,
        index: usize,
        ty: &HiveType,
        need: &Need,
    ) -> Result<Column> {
        // Only a chunk's first field starts at its first byte.
        let is_missing = |slot: &Slot| index > 0 && slot.start() == 0;
        let may_be_null = |slot: &Slot| is_missing(slot) | (data.data().get(slot.start()) == self.null.first());
        if is_plain(ty) && !self.null.is_empty() && !slots.iter().fold(false, |any, slot| any | may_be_null(slot)) {
            return Ok(self.read_simple(data.with_slots(slots), ty));
        }
        self.read(data, slots.into_iter().map(|slot| (!is_missing(&slot)).then_some(slot)).collect(), ty, need, 1)
    }

    /// Numbers and booleans stay text, for the plan to cast. A value that is `None` is missing from its row.
    pub fn read(
        &self,
        data: &Strings,
        mut values: Vec<Option<Slot>>,
        ty: &HiveType,
        need: &Need,
        depth: usize,
    ) -> Result<Column> {
        if need.is_nothing() {
            return Ok(Column::null(values.len()));
        }
        let is_null = |slot: &mut Slot| {
            let text = &data.data()[slot.range()];
            text == self.null || is_number_for_date(text, ty)
        };
        values.iter_mut().for_each(|value| _ = value.take_if(is_null));
        let nulls = NullBuffer::new(BooleanBuffer::collect_bool(values.len(), |row| values[row].is_some()));
        let mut items = || {
            let (separator, mut items) = (self.separator(depth)?, Vec::new());
            let size = |rest: &mut Option<Slot>| {
                let before = items.len();
                rest.take_if(|slot| slot.is_empty());
                items.extend(std::iter::from_fn(|| self.cut(data.data(), rest, separator)).map(Some));
                items.len() - before
            };
            anyhow::Ok((values.iter_mut().map(size).collect::<Vec<usize>>(), items))
        };
        let data = match ty {
            HiveType::Struct(columns) => Data::Tuple(self.read_fields(data, values, columns, need, depth)?),
            HiveType::Array(element) => {
                let ((sizes, items), are_tuples) = (items()?, matches!(**element, HiveType::Struct(_)));
                let elements =
                    self.read(data, items, element, if are_tuples { need } else { need.field(0) }, depth + 1)?;
                Data::Bag(bags_of(sizes, elements, are_tuples))
            }
            HiveType::Map(_, value_type) => {
                let ((sizes, mut entries), separator) = (items()?, self.separator(depth + 1)?);
                let keys = entries.iter_mut().map(|rest| self.cut(data.data(), rest, separator)).collect();
                let keys = self.read(data, keys, &HiveType::String, &Need::All, depth + 2)?;
                Data::Map(maps_of(sizes, keys, self.read(data, entries, value_type, &Need::All, depth + 2)?))
            }
            _ => {
                let texts = data.with_slots(values.into_iter().map(Option::unwrap_or_default).collect());
                return Ok(self.read_simple(self.unescaped(texts), ty).with_nulls(Some(&nulls)));
            }
        };
        Ok(Column::new(data, Some(nulls)))
    }

    fn unescaped(&self, texts: Strings) -> Strings {
        let Some(escape) = self.escape.filter(|escape| texts.iter().any(|text| text.contains(escape))) else {
            return texts;
        };
        Strings::build(texts.len(), |row, out| {
            let mut bytes = texts.get(row).iter().copied();
            while let Some(byte) = bytes.next() {
                out.push(match (byte == escape).then(|| bytes.next()).flatten() {
                    Some(b'n') => b'\n',
                    Some(b'r') => b'\r',
                    next => next.unwrap_or(byte),
                });
            }
        })
    }

    /// What does not convert stays text, so that the plan's cast warns of it.
    fn read_simple(&self, texts: Strings, ty: &HiveType) -> Column {
        match ty {
            HiveType::String => Data::Chararray(texts).into(),
            HiveType::Binary => {
                let decoded = |text: &[u8]| BASE64.decode(text).unwrap_or_else(|_| text.to_vec());
                Data::Bytearray(Strings::build(texts.len(), |row, out| out.extend(decoded(texts.get(row))))).into()
            }
            HiveType::Decimal(_, scale) => {
                let value = |text: &[u8]| match number::parse_big_decimal(text)
                    .filter(|number| number.fractional_digit_count().abs() < 1000)
                {
                    Some(number) => number.with_scale_round((*scale).into(), bigdecimal::RoundingMode::HalfUp).into(),
                    None if text.is_empty() => Value::Null,
                    None => Value::Bytearray(text.to_vec()),
                };
                Column::from_values(texts.iter().map(value).collect())
            }
            _ => Data::Bytearray(texts).into(),
        }
    }

    /// Few values hold a separator, so that is checked for all rows at once, by counting.
    pub fn write_lines(&self, rows: &Batch, columns: &Columns, out: &mut Vec<u8>) -> Result<()> {
        let are_plain = columns.iter().all(|(_, ty)| is_plain(ty)) && !columns.is_empty();
        if are_plain && text::try_write_lines(rows, self.separators[0], self.escape, &self.null, out) {
            return Ok(());
        }
        (0..rows.len()).try_for_each(|row| self.write_fields(rows, row, columns, 0, out).map(|()| out.push(b'\n')))
    }

    pub fn write_fields(
        &self,
        rows: &Batch,
        row: usize,
        columns: &Columns,
        depth: usize,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let separator = self.separator(depth)?;
        for (index, (column, (name, ty))) in rows.columns().iter().zip(columns).enumerate() {
            out.extend((index > 0).then_some(separator));
            self.write(column, row, ty, depth + 1, out).with_context(|| in_field(name, index))?;
        }
        Ok(())
    }

    /// The column has been conformed to its type.
    pub fn write(&self, column: &Column, row: usize, ty: &HiveType, depth: usize, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        match (ty, &column.data) {
            _ if column.is_null(row) => {
                out.extend(&self.null);
                return Ok(());
            }
            (HiveType::Struct(columns), Data::Tuple(fields)) => {
                return self.write_fields(fields, row, columns, depth, out);
            }
            (_, Data::Bag(bags) | Data::Map(bags)) => {
                let (items, rows) = (bags.slots()[row].range(), bags.rows());
                for at in items.clone() {
                    out.extend((at > items.start).then_some(self.separator(depth)?));
                    match ty {
                        HiveType::Map(_, values) => {
                            self.write(&rows.columns()[0], at, &HiveType::String, depth + 2, out)?;
                            out.push(self.separator(depth + 1)?);
                            self.write(&rows.columns()[1], at, values, depth + 2, out)?;
                        }
                        HiveType::Array(element) => match &**element {
                            HiveType::Struct(columns) => self.write_fields(rows, at, columns, depth + 1, out)?,
                            simple => self.write(&rows.columns()[0], at, simple, depth + 1, out)?,
                        },
                        _ => unreachable!("only arrays and maps are conformed to bags and maps"),
                    }
                }
                return Ok(());
            }
            (HiveType::Binary, Data::Bytearray(strings)) => out.extend(BASE64.encode(strings.get(row)).bytes()),
            (HiveType::TinyInt, Data::Int(values)) => {
                number::write_long(conform::narrowed::<i8>(values[row])?.into(), out)
            }
            (HiveType::SmallInt, Data::Int(values)) => {
                number::write_long(conform::narrowed::<i16>(values[row])?.into(), out)
            }
            (&HiveType::Decimal(precision, scale), _) => {
                let digits = conform::unscaled(&column.value(row), precision, scale)?;
                out.extend(crate::types::BigDecimal::new(digits.into(), scale.into()).to_plain_string().bytes());
            }
            (HiveType::Date, Data::DateTime(values)) => {
                let midnight =
                    conform::date(conform::days(DateTime::unpack(values[row]), self.zone)?.into(), Zone::UTC);
                iso8601::write_timestamp(midnight.unwrap_or_default(), false, out);
            }
            (_, Data::DateTime(values)) => {
                iso8601::write_timestamp(DateTime { zone: self.zone, ..DateTime::unpack(values[row]) }, true, out)
            }
            _ => text::write_cell(column, row, out),
        }
        self.escape_from(start, depth, out)
    }

    /// Hive would write a separator within a value as it is, and then read other rows.
    #[inline(always)]
    fn escape_from(&self, start: usize, depth: usize, out: &mut Vec<u8>) -> Result<()> {
        let around = &self.separators[self.first_depth..depth.min(self.separators.len())];
        let ends_line = |byte: u8| self.is_in_lines && matches!(byte, b'\n' | b'\r');
        let is_special = |byte: u8| around.contains(&byte) || Some(byte) == self.escape || ends_line(byte);
        if !out[start..].iter().any(|&byte| is_special(byte)) {
            return Ok(());
        }
        let text = out.split_off(start);
        let Some(escape) = self.escape else {
            bail!(
                "{:?} holds one of the table's separators or a line end, and the table has no `escape.delim`",
                String::from_utf8_lossy(&text)
            );
        };
        for byte in text {
            out.extend(is_special(byte).then_some(escape));
            out.push(if !ends_line(byte) {
                byte
            } else if byte == b'\n' {
                b'n'
            } else {
                b'r'
            });
        }
        Ok(())
    }
}

/// Whether Hive's text for the type is Pig's.
fn is_plain(ty: &HiveType) -> bool {
    use HiveType::{BigInt, Boolean, Double, Float, Int, String};
    matches!(ty, Boolean | Int | BigInt | Float | Double | String)
}

/// Such as `20140214`, which Pig's cast would take for a year. It is no date to Hive.
pub fn is_number_for_date(text: &[u8], ty: &HiveType) -> bool {
    matches!(ty, HiveType::Date | HiveType::Timestamp) && !text.is_empty() && text.iter().all(u8::is_ascii_digit)
}
