//! Reads one field's text as its type, in the field's own style of nulls, numbers and dates.

use anyhow::Result;
use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::dates::DateReader;
use super::numbers::{DecimalMark, NumberStyle};
use crate::batch::{Column, Data, NullMarkers, Slot, Strings, nulls_at};
use crate::storage::Request;
use crate::storage::text::delimited::inference::Look;
use crate::storage::text::delimited::typed_values::{self, Misfit};
use crate::types::{Field, Type, Zone, iso8601, number};

pub struct FieldReader {
    pub name: String,
    pub ty: Type,
    /// Whether the type was guessed, so that a value that does not fit is an error. One from AS is left to the cast.
    pub is_strict: bool,
    pub nulls: Vec<Vec<u8>>,
    /// Those of `pig.null.markers`. The cast finds them in text.
    set_markers: NullMarkers,
    pub numbers: Option<NumberStyle>,
    dates: DateReader,
    zone: Zone,
}

impl FieldReader {
    pub fn new(field: &Field, is_strict: bool, request: &Request) -> FieldReader {
        FieldReader {
            name: field.name.clone().unwrap_or_default(),
            ty: field.ty.clone(),
            is_strict,
            nulls: Vec::new(),
            set_markers: request.config.null_markers(),
            numbers: None,
            dates: DateReader::default(),
            zone: request.zone,
        }
    }

    /// For the LOAD's field at `index`, with the type that AS gives it, or else the one that was found.
    pub fn of_field(index: usize, request: &Request) -> FieldReader {
        let found = request.data_schema.as_ref().and_then(|schema| schema.get(index));
        let declared = request.declared.as_ref().and_then(|schema| schema.get(index));

        match (declared, found) {
            (Some(declared), _) if !declared.ty.is_untyped() => FieldReader::new(declared, false, request),
            (_, Some(found)) => FieldReader::new(&declared.unwrap_or(found).retyped(found.ty.clone()), true, request),
            (_, None) => FieldReader::new(&Field::unnamed(Type::Bytearray), false, request),
        }
    }

    pub fn set_date_pattern(&mut self, pattern: &str) -> Result<()> {
        self.dates = DateReader::of_pattern(pattern)?;
        Ok(())
    }

    pub fn is_text(&self) -> bool {
        self.ty != Type::DateTime && Look::of_type(&self.ty) == Look::Text
    }

    pub fn read(&self, column: &Column) -> Result<Column, Misfit> {
        let Data::Bytearray(values) = &column.data else { return Ok(column.clone()) };
        if self.is_text() {
            return Ok(column.clone().with_nulls(self.unmarked(values.data(), values.slots()).as_ref()));
        }

        let values = if self.nulls.is_empty() && self.set_markers.is_empty() {
            values.clone()
        } else {
            typed_values::without_markers(values, |value| self.is_marker(value) || self.set_markers.contains(value))
        };
        let look = Look::of_type(&self.ty);
        let typed = match &self.numbers {
            _ if self.ty == Type::DateTime => self.datetimes(&values)?,
            Some(style) if look.is_number() => typed_values::read(&self.plain(&values, style)?, look, self.is_strict)?,
            _ => typed_values::read(&values, look, self.is_strict)?,
        };
        Ok(typed.with_nulls(column.nulls.as_ref()))
    }

    /// Which of the slots hold no marker for null.
    pub fn unmarked(&self, text: &[u8], slots: &[Slot]) -> Option<NullBuffer> {
        let is_unmarked = |row: usize| !self.is_marker(&text[slots[row].range()]);
        (!self.nulls.is_empty()).then(|| NullBuffer::new(BooleanBuffer::collect_bool(slots.len(), is_unmarked)))
    }

    fn is_marker(&self, value: &[u8]) -> bool {
        self.nulls.iter().any(|marker| marker == value)
    }

    fn plain(&self, values: &Strings, style: &NumberStyle) -> Result<Strings, Misfit> {
        let mut misfit = None;
        let plain = Strings::build(values.len(), |row, out| {
            let value = values.get(row);
            if !style.write_plain(value, out) {
                out.extend_from_slice(value);
                misfit = misfit.or((Look::of(value) != Look::Missing).then_some(row));
            }
        });

        match misfit {
            // What is left would be read with a decimal point.
            Some(row) if self.is_strict && style.decimal == DecimalMark::Comma => Err(row),
            _ => Ok(plain),
        }
    }

    fn datetimes(&self, values: &Strings) -> Result<Column, Misfit> {
        let mut moments = vec![0; values.len()];
        let mut null_rows = Vec::new();

        for (row, value) in values.iter().map(number::trim).enumerate() {
            match self.dates.read(value, self.zone) {
                Some(moment) => moments[row] = moment.pack(),
                None if Look::of(value) == Look::Missing => null_rows.push(row),
                None if self.is_strict => return Err(row),
                None => return Ok(self.datetimes_for_cast(values)),
            }
        }
        Ok(Column::from(moments).with_nulls(nulls_at(values.len(), null_rows).as_ref()))
    }

    /// Dates become ISO 8601, and what is no date stays as it is, for the cast to warn of.
    fn datetimes_for_cast(&self, values: &Strings) -> Column {
        let texts = Strings::build(values.len(), |row, out| {
            let value = number::trim(values.get(row));
            match self.dates.read(value, self.zone) {
                Some(moment) => iso8601::write(moment, out),
                None if Look::of(value) == Look::Missing => {}
                None => out.extend_from_slice(value),
            }
        });
        Data::Bytearray(texts).into()
    }

    /// The error's words for a value that `read` has refused.
    pub fn misfit(&self, value: &[u8], place: &str) -> String {
        let problem = match self.ty {
            Type::DateTime if self.is_skipped_time(value) => "a time that clocks skip in this time zone".to_owned(),
            Type::DateTime if self.dates.has_pattern() => "not a datetime in the pattern of the others".to_owned(),
            _ => format!("not {}", self.ty.described()),
        };
        format!("`{}` is '{:.60}' at {place}, which is {problem}", self.name, String::from_utf8_lossy(value))
    }

    pub fn is_skipped_time(&self, value: &[u8]) -> bool {
        self.ty == Type::DateTime && self.dates.read(number::trim(value), Zone::UTC).is_some()
    }

    /// The advice for such a value. `other` is that for a value of another type.
    pub fn fix_for(&self, value: &[u8], other: impl FnOnce() -> String) -> String {
        if self.is_skipped_time(value) {
            return "name the zone that the times are in, as in `SET pig.datetime.default.tz 'UTC';`".to_owned();
        }
        other()
    }
}
