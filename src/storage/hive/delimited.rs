//! Hive's text: a separator for each depth of nesting, and `\N` for null.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::spellings::TIMESTAMP_FORMATS_KEY;
use crate::batch::{Bags, Batch, Column, Data, Decimals, Need, Slot, Strings, nulls_at, rows_where, text};
use crate::storage::column_type::Columns;
use crate::storage::conform::{self, bags_of, in_field};
use crate::types::hive_type::HiveType;
use crate::types::{BigDecimal, DateTime, Decimal, Value, Zone, iso8601, number};

const TAKES_REST_KEY: &str = "serialization.last.column.takes.rest";

/// Those that a table does not choose. Tabs, line ends and escapes are left out.
const SEPARATORS: [u8; 26] =
    [1, 2, 3, 4, 5, 6, 7, 8, 11, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 28, 29, 30, 31];

/// A decimal whose exponent is this far from zero is refused, since rounding it would write out every digit.
pub const MAX_SCALE: i64 = 1000;

/// Some arrays or maps, cut into their items.
struct Lists {
    sizes: Vec<usize>,
    /// Those of all the lists, end to end.
    items: Vec<Option<Slot>>,
}

#[derive(Clone)]
pub struct Delimited {
    /// One for each depth, starting with that between a row's fields.
    separators: [u8; 26],
    null: Vec<u8>,
    pub escape: Option<u8>,
    /// Whether the last field of a row or a struct keeps the separators that follow it.
    pub last_takes_rest: bool,
    /// Whether a timestamp may be digits alone.
    has_timestamp_formats: bool,
    /// The outermost separator in use. An RCFile keeps its columns apart without one.
    pub first_depth: usize,
    /// Whether a line end would end the row.
    pub is_in_lines: bool,
    pub zone: Zone,
}

impl Delimited {
    pub fn new(parameters: &BTreeMap<&str, &str>) -> Result<Delimited> {
        let byte = |key: &str| parse_byte(parameters.get(key)?);
        ensure!(byte("line.delim").is_none_or(|end| end == b'\n'), "`line.delim` can only be a line feed");

        let chosen = [
            byte("field.delim").or(byte("serialization.format")),
            // The misspelling is Hive's own.
            byte("collection.delim").or(byte("colelction.delim")),
            byte("mapkey.delim"),
        ];
        let mut separators = SEPARATORS;
        for (separator, chosen) in separators.iter_mut().zip(chosen) {
            *separator = chosen.unwrap_or(*separator);
        }

        Ok(Delimited {
            separators,
            null: parameters.get("serialization.null.format").unwrap_or(&r"\N").as_bytes().to_vec(),
            escape: byte("escape.delim"),
            last_takes_rest: parameters.get(TAKES_REST_KEY).is_some_and(|value| value.eq_ignore_ascii_case("true")),
            has_timestamp_formats: parameters.contains_key(TIMESTAMP_FORMATS_KEY),
            first_depth: 0,
            is_in_lines: false,
            zone: Zone::UTC,
        })
    }

    /// The one byte between a row's fields.
    pub fn field_separator(&self) -> &[u8] {
        &self.separators[..1]
    }

    /// Such as `20140214`, which Pig's cast would take for a year. It is no date to Hive.
    pub fn is_number_for_date(&self, text: &[u8], ty: &HiveType) -> bool {
        let takes_no_number =
            matches!(ty, HiveType::Date) || matches!(ty, HiveType::Timestamp) && !self.has_timestamp_formats;
        takes_no_number && !text.is_empty() && text.iter().all(u8::is_ascii_digit)
    }

    fn separator(&self, depth: usize) -> Result<u8> {
        self.separators.get(depth).copied().context("Hive's text cannot be nested this deep")
    }

    /// Cuts the first part off `rest`, which is `None` once nothing is left.
    #[inline(always)]
    fn cut(&self, data: &[u8], rest: &mut Option<Slot>, separator: u8) -> Option<Slot> {
        let slot = rest.take()?;
        let text = &data[slot.range()];

        let mut len = 0;
        while len < text.len() && text[len] != separator {
            // An escape takes the next byte with it.
            len += 1 + usize::from(Some(text[len]) == self.escape);
        }

        if len < text.len() {
            *rest = Some(Slot::new(slot.start() + len + 1, text.len() - len - 1));
        }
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

        // Each field is cut off the front of all the rests, up to the last one that is used.
        let field = |(index, (_, ty)): (usize, &(String, HiveType))| {
            let parts = if self.last_takes_rest && index + 1 == columns.len() {
                rests.clone()
            } else {
                rests.iter_mut().map(|rest| self.cut(data.data(), rest, separator)).collect()
            };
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

        // Most columns have no nulls, which each value's first byte is enough to show.
        let may_be_null = |slot: &Slot| is_missing(slot) | (data.data().get(slot.start()) == self.null.first());
        let may_have_nulls = || self.null.is_empty() || slots.iter().fold(false, |any, slot| any | may_be_null(slot));
        if is_plain(ty) && !may_have_nulls() {
            return Ok(self.read_simple(data.with_slots(slots), ty));
        }

        let values = slots.into_iter().map(|slot| (!is_missing(&slot)).then_some(slot)).collect();
        self.read(data, values, ty, need, 1)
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

        let is_null = |slot: Slot| {
            let text = &data.data()[slot.range()];
            text == self.null || self.is_number_for_date(text, ty)
        };
        for value in &mut values {
            if value.is_some_and(is_null) {
                *value = None;
            }
        }
        let nulls = NullBuffer::new(BooleanBuffer::collect_bool(values.len(), |row| values[row].is_some()));

        let nested = match ty {
            HiveType::Struct(columns) => Data::Tuple(self.read_fields(data, values, columns, need, depth)?),
            HiveType::Array(element) => Data::Bag(self.read_arrays(data, values, element, need, depth)?),
            HiveType::Map(_, value_type) => Data::Map(self.read_maps(data, values, value_type, depth)?),
            _ => {
                let texts = data.with_slots(values.into_iter().map(Option::unwrap_or_default).collect());
                return Ok(self.read_simple(self.unescaped(texts), ty).with_nulls(Some(&nulls)));
            }
        };
        Ok(Column::new(nested, Some(nulls)))
    }

    fn read_arrays(
        &self,
        data: &Strings,
        arrays: Vec<Option<Slot>>,
        element: &HiveType,
        need: &Need,
        depth: usize,
    ) -> Result<Bags> {
        let Lists { sizes, items } = self.cut_lists(data, arrays, depth)?;

        // A struct is a bag's tuple, and any other element is the only field of one.
        let are_tuples = matches!(element, HiveType::Struct(_));
        let need = if are_tuples { need } else { need.field(0) };
        Ok(bags_of(sizes, self.read(data, items, element, need, depth + 1)?, are_tuples))
    }

    fn read_maps(&self, data: &Strings, maps: Vec<Option<Slot>>, value_type: &HiveType, depth: usize) -> Result<Bags> {
        let Lists { sizes, items: mut entries } = self.cut_lists(data, maps, depth)?;

        // What is left of each entry after its key is its value.
        let separator = self.separator(depth + 1)?;
        let keys = entries.iter_mut().map(|entry| self.cut(data.data(), entry, separator)).collect();

        let keys = self.read(data, keys, &HiveType::String, &Need::All, depth + 2)?;
        let values = self.read(data, entries, value_type, &Need::All, depth + 2)?;
        Ok(Bags::from_sizes(sizes, Batch::new(keys.len(), vec![keys, values])).into_maps_without_null_keys())
    }

    fn cut_lists(&self, data: &Strings, lists: Vec<Option<Slot>>, depth: usize) -> Result<Lists> {
        let separator = self.separator(depth)?;
        let mut sizes = Vec::with_capacity(lists.len());
        let mut items = Vec::new();

        for list in lists {
            // An empty text is a list of no items, not of one empty item.
            let mut rest = list.filter(|slot| !slot.is_empty());
            let before = items.len();
            while let Some(item) = self.cut(data.data(), &mut rest, separator) {
                items.push(Some(item));
            }
            sizes.push(items.len() - before);
        }
        Ok(Lists { sizes, items })
    }

    fn unescaped(&self, texts: Strings) -> Strings {
        match self.escape {
            Some(escape) if texts.iter().any(|text| text.contains(&escape)) => {
                Strings::build(texts.len(), |row, out| write_unescaped(texts.get(row), escape, out))
            }
            _ => texts,
        }
    }

    /// What does not convert stays text, so that the plan's cast warns of it.
    fn read_simple(&self, texts: Strings, ty: &HiveType) -> Column {
        match ty {
            HiveType::String => Data::Chararray(texts).into(),
            HiveType::Binary => {
                let decoded = |text: &[u8]| BASE64.decode(text).unwrap_or_else(|_| text.to_vec());
                Data::Bytearray(Strings::build(texts.len(), |row, out| out.extend(decoded(texts.get(row))))).into()
            }
            HiveType::Decimal(_, scale) => read_plain_decimals(&texts, *scale)
                .unwrap_or_else(|| Column::from_values(texts.iter().map(|text| read_decimal(text, *scale)).collect())),
            _ => Data::Bytearray(texts).into(),
        }
    }

    /// Few values hold a separator, so that is checked for all rows at once, by counting.
    pub fn write_lines(&self, rows: &Batch, columns: &Columns, out: &mut Vec<u8>) -> Result<()> {
        let are_plain = columns.iter().all(|(_, ty)| is_plain(ty)) && !columns.is_empty();
        if are_plain && text::try_write_lines(rows, self.separators[0], self.escape, &self.null, out) {
            return Ok(());
        }

        for row in 0..rows.len() {
            self.write_fields(rows, row, columns, 0, out)?;
            out.push(b'\n');
        }
        Ok(())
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
            if index > 0 {
                out.push(separator);
            }
            self.write(column, row, ty, depth + 1, out).with_context(|| in_field(name, index))?;
        }
        Ok(())
    }

    /// The column has been conformed to its type.
    pub fn write(&self, column: &Column, row: usize, ty: &HiveType, depth: usize, out: &mut Vec<u8>) -> Result<()> {
        if column.is_null(row) {
            out.extend(&self.null);
            return Ok(());
        }

        match (ty, &column.data) {
            (HiveType::Struct(columns), Data::Tuple(fields)) => self.write_fields(fields, row, columns, depth, out),
            (_, Data::Bag(lists) | Data::Map(lists)) => self.write_list(lists, row, ty, depth, out),
            _ => {
                let start = out.len();
                self.write_simple(column, row, ty, out)?;
                self.escape_from(start, depth, out)
            }
        }
    }

    /// An array or a map.
    fn write_list(&self, lists: &Bags, row: usize, ty: &HiveType, depth: usize, out: &mut Vec<u8>) -> Result<()> {
        let items = lists.rows();
        for (position, at) in lists.slots()[row].range().enumerate() {
            let separator = self.separator(depth)?;
            if position > 0 {
                out.push(separator);
            }

            match ty {
                HiveType::Map(_, value_type) => {
                    self.write(&items.columns()[0], at, &HiveType::String, depth + 2, out)?;
                    out.push(self.separator(depth + 1)?);
                    self.write(&items.columns()[1], at, value_type, depth + 2, out)?;
                }
                HiveType::Array(element) => match &**element {
                    HiveType::Struct(columns) => self.write_fields(items, at, columns, depth + 1, out)?,
                    other => self.write(&items.columns()[0], at, other, depth + 1, out)?,
                },
                _ => unreachable!("only arrays and maps are conformed to bags and maps"),
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn write_simple(&self, column: &Column, row: usize, ty: &HiveType, out: &mut Vec<u8>) -> Result<()> {
        match (ty, &column.data) {
            (HiveType::Binary, Data::Bytearray(strings)) => out.extend(BASE64.encode(strings.get(row)).bytes()),
            (HiveType::TinyInt, Data::Int(values)) => {
                number::write_long(conform::narrowed::<i8>(values[row])?.into(), out);
            }
            (HiveType::SmallInt, Data::Int(values)) => {
                number::write_long(conform::narrowed::<i16>(values[row])?.into(), out);
            }
            (&HiveType::Decimal(precision, scale), _) => {
                let digits = conform::unscaled(column, row, precision, scale)?;
                out.extend(BigDecimal::new(digits.into(), scale.into()).to_plain_string().bytes());
            }
            (HiveType::Date, Data::DateTime(values)) => {
                let days = conform::days(DateTime::unpack(values[row]), self.zone)?;
                let midnight = conform::date(days.into(), Zone::UTC).unwrap_or_default();
                iso8601::write_timestamp(midnight, false, out);
            }
            (_, Data::DateTime(values)) => {
                let local = DateTime { zone: self.zone, ..DateTime::unpack(values[row]) };
                iso8601::write_timestamp(local, true, out);
            }
            _ => text::write_cell(column, row, out),
        }
        Ok(())
    }

    /// Escapes the value that `out` has from `start` on, or refuses it if it needs an escape that the table lacks.
    ///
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
            if is_special(byte) {
                out.push(escape);
            }
            out.push(match byte {
                b'\n' if self.is_in_lines => b'n',
                b'\r' if self.is_in_lines => b'r',
                _ => byte,
            });
        }
        Ok(())
    }
}

/// Hive takes a separator's number, or else the first byte of its text. `None` if the text is empty.
fn parse_byte(text: &str) -> Option<u8> {
    match text.parse::<i8>() {
        Ok(number) => Some(number as u8),
        Err(_) => text.chars().next().map(|letter| letter as u8),
    }
}

/// An escape at the very end stands for itself.
fn write_unescaped(text: &[u8], escape: u8, out: &mut Vec<u8>) {
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        if byte != escape {
            out.push(byte);
            continue;
        }
        out.push(match bytes.next() {
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(escaped) => escaped,
            None => escape,
        });
    }
}

/// `None` unless each text is plain digits, or is empty and so null.
fn read_plain_decimals(texts: &Strings, scale: u32) -> Option<Column> {
    let scale = scale.try_into().ok()?;
    let read = |text: &[u8]| match text {
        [] => Some(Decimal::default()),
        _ => Decimal::parse_plain(text)?.rounded(scale, bigdecimal::RoundingMode::HalfUp),
    };

    let numbers = Decimals::try_collect(texts.iter().map(read))?;
    let nulls = nulls_at(texts.len(), rows_where(texts.slots(), Slot::is_empty).into_iter().map(|row| row as usize));
    Some(Column::new(Data::Decimal(numbers), nulls))
}

fn read_decimal(text: &[u8], scale: u32) -> Value {
    match number::parse_big_decimal(text) {
        Some(number) if number.fractional_digit_count().abs() < MAX_SCALE => {
            number.with_scale_round(scale.into(), bigdecimal::RoundingMode::HalfUp).into()
        }
        _ if text.is_empty() => Value::Null,
        _ => Value::Bytearray(text.to_vec()),
    }
}

/// Whether Hive's text for the type is Pig's.
fn is_plain(ty: &HiveType) -> bool {
    use HiveType::{BigInt, Boolean, Double, Float, Int, String};
    matches!(ty, Boolean | Int | BigInt | Float | Double | String)
}
