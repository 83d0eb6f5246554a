//! Casts of whole columns. A value that does not convert becomes null, and leaves a warning.

mod column_types;
mod plain_numbers;

use std::cell::Cell;
use std::mem::discriminant;

use arrow_buffer::{BooleanBuffer, NullBuffer};

pub use self::plain_numbers::parse_plain_but_for_codes;
use self::plain_numbers::{parse_decimals, parse_each, parse_plain};
use super::cast_losses::WholeNumberCast;
use super::evaluate::merge;
use super::{CastCause, CastNote, nested_text};
use crate::batch::{Batch, Column, Data, Decimals, Primitive, WarningKind};
use crate::functions::Task;
use crate::syntax::Span;
use crate::types::hive_type::HiveType;
use crate::types::{DateTime, Decimal, Schema, Type, Value, Zone, cast, iso8601, number};

/// Casts a column. `name` is that of its field, for the warning about values that do not convert.
pub fn cast_column(column: &Column, to: &Type, name: Option<&str>, span: Span, task: &mut Task) -> Column {
    Cast { name, cause: None, column_type: None, is_in_bag: false, span, task }.column(column, to)
}

/// A cast in a script, which also warns of what it loses without giving null.
pub(super) fn cast_in_script(column: &Column, to: &Type, note: &CastNote, span: Span, task: &mut Task) -> Column {
    let name = note.field.as_deref();
    let column_type = note.column_type.as_deref();
    let cast = |task: &mut Task| {
        Cast { name, cause: Some(note.cause), column_type, is_in_bag: false, span, task }.column(column, to)
    };
    if note.is_copy { task.counting_apart(cast) } else { cast(task) }
}

/// One cast, with what its warnings need.
struct Cast<'a> {
    name: Option<&'a str>,
    /// Why the script has the cast. One that is not in a script warns only of nulls.
    cause: Option<CastCause>,
    /// What a table declares for these values.
    column_type: Option<&'a HiveType>,
    /// Whether the values are now those of a bag's tuples or the like, and no longer one for each row.
    is_in_bag: bool,
    span: Span,
    task: &'a mut Task,
}

impl Cast<'_> {
    fn column(&mut self, column: &Column, to: &Type) -> Column {
        let has_limits = self.column_type.is_some_and(column_types::has_limits) && !column.is_all_null();
        if changes_nothing(column, to) && !has_limits {
            return column.clone();
        }
        if let Data::Dynamic(values) = &column.data
            && to.is_complex()
        {
            return self.mixed_values(values, to);
        }

        let unmarked = self.without_markers(column, to);
        let column = unmarked.as_ref().unwrap_or(column);

        let fractions = FractionWatch::default();
        let converted = if to.is_complex() {
            self.complex_values(column, to)
        } else if let Some(ty) = self.column_type {
            column_types::values(column, ty, self.task.zone, &fractions)
        } else {
            simple_values(column, to, self.task.zone, &fractions)
        };
        let converted = converted.with_nulls(column.nulls.as_ref());

        self.report_new_nulls(column, &converted, to);
        if let (Some(cause), Type::Int | Type::Long) = (self.cause, to) {
            let Cast { name: field, is_in_bag, span, .. } = *self;
            let cast = WholeNumberCast { before: column, after: &converted, to, field, cause, is_in_bag, span };
            cast.report(fractions.has_seen_any(), self.task);
        }
        converted
    }

    /// The column with a null for each of `pig.null.markers`, if they apply. Text that only an operator or a function
    /// takes as a chararray is in no typed field, and keeps them.
    fn without_markers(&self, column: &Column, to: &Type) -> Option<Column> {
        let markers = &self.task.null_markers;
        if markers.is_empty() {
            return None;
        }

        let texts = match &column.data {
            Data::Bytearray(texts) if *to != Type::Chararray || self.cause == Some(CastCause::Declared) => texts,
            Data::Chararray(texts) if *to != Type::Chararray => texts,
            _ => return None,
        };
        Some(column.clone().with_nulls(Some(&markers.nulls_in(texts))))
    }

    /// The same cast, for values that are not one for each row.
    fn in_bag(&mut self) -> Cast<'_> {
        Cast { is_in_bag: true, task: self.task, ..*self }
    }

    /// The same cast, for a field of the tuples that the values hold. A map's have a key and a value.
    fn of_field(&mut self, index: usize) -> Cast<'_> {
        let column_type = self.column_type.and_then(|ty| column_types::of_field(ty, index));
        Cast { column_type, task: self.task, ..*self }
    }

    /// Casts to a tuple, a bag or a map. The caller adds the column's own nulls.
    fn complex_values(&mut self, column: &Column, to: &Type) -> Column {
        match (&column.data, to) {
            (Data::Bytearray(text) | Data::Chararray(text), _) => {
                let parts = nested_text::split(text, to).with_nulls(column.nulls.as_ref());
                self.column(&parts, to)
            }
            // A tuple of another width than the schema's becomes null.
            (Data::Tuple(fields), Type::Tuple(Some(schema))) => {
                let fits = BooleanBuffer::collect_bool(fields.len(), |row| fields.width_of(row) == schema.len());
                let present = fields.map_columns(|field| field.clone().with_nulls(column.nulls.as_ref()));
                Column::new(Data::Tuple(self.fields(&present, schema)), Some(NullBuffer::new(fits)))
            }
            (Data::Bag(_), Type::Bag(_)) if let Some(schema) = to.inner_schema() => {
                let bags = column.bags().dense();
                Data::Bag(bags.with_rows(self.in_bag().fields(bags.rows(), schema))).into()
            }
            (Data::Map(_), Type::Map(Some(value_type))) => {
                let maps = column.bags().dense();
                let keys = maps.rows().field(0);
                let values = self.in_bag().of_field(1).column(&maps.rows().field(1), value_type);
                let maps = maps.with_rows(Batch::new(maps.rows().len(), vec![keys, values]));

                match self.column_type {
                    Some(HiveType::Map(key_type, _)) => Data::Map(column_types::with_keys_as(maps, key_type)).into(),
                    _ => Data::Map(maps).into(),
                }
            }
            _ => value_by_value(column, to, self.task.zone),
        }
    }

    /// Casts each field of some tuples to its type in the schema.
    fn fields(&mut self, tuples: &Batch, schema: &Schema) -> Batch {
        let columns = schema
            .iter()
            .enumerate()
            .map(|(index, field)| self.of_field(index).column(&tuples.field(index), &field.ty));
        Batch::new(tuples.len(), columns.collect())
    }

    /// Casts each kind of value in a mixed column as a column of its own, and merges the results.
    fn mixed_values(&mut self, values: &[Value], to: &Type) -> Column {
        let value_at = |row: u32| &values[row as usize];
        let mut rows_left: Vec<u32> = (0..values.len() as u32).filter(|&row| !value_at(row).is_null()).collect();

        let mut parts = Vec::new();
        while let Some(&first) = rows_left.first() {
            let sample = value_at(first);
            let (rows, others): (Vec<u32>, Vec<u32>) =
                rows_left.iter().partition(|&&row| discriminant(value_at(row)) == discriminant(sample));
            rows_left = others;

            let part = Column::from_values(rows.iter().map(|&row| value_at(row).clone()).collect());
            parts.push((rows, self.in_bag().values_of_one_kind(part, sample, to)));
        }
        merge(values.len(), parts)
    }

    /// Casts a column whose values are all of `sample`'s kind, to a complex type.
    fn values_of_one_kind(&mut self, column: Column, sample: &Value, to: &Type) -> Column {
        if !matches!(column.data, Data::Dynamic(_)) {
            return self.column(&column, to);
        }

        // The column is still dynamic, so `column` would only split it again.
        match (sample, to) {
            (Value::Tuple(_), Type::Tuple(None)) => column,
            (Value::Tuple(_), Type::Tuple(Some(_))) => self.column(&Data::Tuple(column.as_rows()).into(), to),
            _ => Column::null(column.len()),
        }
    }

    /// Warns of the values that the cast has made null. An empty text is a missing value, and needs no warning.
    fn report_new_nulls(&mut self, before: &Column, after: &Column, to: &Type) {
        let null_count = |column: &Column| column.validity().map_or(0, |nulls| nulls.null_count());
        if null_count(before) == null_count(after) {
            return;
        }

        let texts = before.strings();
        let null_after = !&after.present();
        let newly_null = &before.present() & &null_after;
        let lost_rows = newly_null.set_indices().filter(|&row| !texts.get(row).is_empty());
        let lost = lost_rows.map(|row| ((!self.is_in_bag).then_some(row), texts.get(row)));

        let subject = self.name.map_or("its value".to_owned(), |name| format!("`{name}`"));
        let wanted =
            || self.column_type.and_then(column_types::described).unwrap_or_else(|| to.described().to_string());
        let problem = || format!("gave null because {subject} is not {}", wanted());
        self.task.lose(WarningKind::Cast, self.span, problem, lost);
    }
}

/// Whether the column can stand for its own cast.
fn changes_nothing(column: &Column, to: &Type) -> bool {
    match (&column.data, to) {
        (Data::Null(_), _) | (_, Type::Null | Type::Bytearray) => true,
        (Data::Int(_), Type::Int) | (Data::Long(_), Type::Long) | (Data::Double(_), Type::Double) => true,
        (Data::Decimal(_), Type::BigDecimal) | (Data::DateTime(_), Type::DateTime) => true,
        (Data::Float(_), Type::Float) | (Data::Boolean(_), Type::Boolean) => true,
        (Data::Tuple(_), Type::Tuple(None)) | (Data::Map(_), Type::Map(None)) => true,
        (Data::Bag(_), Type::Bag(_)) => to.inner_schema().is_none(),
        _ => false,
    }
}

/// Casts to a type that is not a tuple, a bag or a map. The caller adds the column's own nulls.
fn simple_values(column: &Column, to: &Type, zone: Zone, fractions: &FractionWatch) -> Column {
    match (&column.data, to) {
        (_, Type::Chararray) => Data::Chararray(column.strings()).into(),

        (Data::Int(values), Type::Long) => convert(values, i64::from),
        (Data::Int(values), Type::Float) => convert(values, |value| value as f32),
        (Data::Int(values), Type::Double) => convert(values, f64::from),
        (Data::Long(values), Type::Int) => convert(values, |value| value as i32),
        (Data::Long(values), Type::Double) => convert(values, |value| value as f64),
        (Data::Float(values), Type::Double) => convert(values, f64::from),
        (Data::Double(values), Type::Int) => convert(values, |value| value as i32),
        (Data::Double(values), Type::Long) => convert(values, |value| value as i64),

        (Data::Int(values), Type::BigDecimal) => whole_decimals(values),
        (Data::Long(values), Type::BigDecimal) => whole_decimals(values),
        (Data::Decimal(numbers), Type::Double) if let Some(doubles) = as_doubles(numbers) => doubles.into(),

        (Data::Bytearray(text), Type::Long) => parse_plain(text, fractions.watch(cast::raw_to_long)),
        (Data::Chararray(text), Type::Long) => parse_plain(text, fractions.watch(number::parse_long)),
        (Data::Bytearray(text) | Data::Chararray(text), _) => match to {
            Type::Int => parse_plain(text, fractions.watch(number::parse_int)),
            Type::Double => parse_plain(text, number::parse_double),
            Type::Float => parse_each(text, number::parse_float),
            Type::DateTime => parse_each(text, |text| iso8601::parse(text, zone).map(DateTime::pack)),
            Type::BigDecimal if let Some(numbers) = parse_decimals(text) => numbers,
            _ => value_by_value(column, to, zone),
        },

        _ => value_by_value(column, to, zone),
    }
}

fn convert<A: Primitive, B: Primitive>(values: &[A], convert_one: impl Fn(A) -> B) -> Column {
    let converted: Vec<B> = values.iter().map(|&value| convert_one(value)).collect();
    converted.into()
}

fn whole_decimals<T: Copy + Into<i128>>(values: &[T]) -> Column {
    let numbers = Decimals::try_collect(values.iter().map(|&value| Some(Decimal::whole(value))));
    numbers.expect("each value gives a number").into()
}

/// `None` if any number has too many digits for the quick way.
fn as_doubles(numbers: &Decimals) -> Option<Vec<f64>> {
    let mut doubles = vec![0.0; numbers.len()];
    for (double, number) in doubles.iter_mut().zip(numbers.iter()) {
        *double = number.to_double()?;
    }
    Some(doubles)
}

/// The slow way, for the casts that have no loop of their own.
fn value_by_value(column: &Column, to: &Type, zone: Zone) -> Column {
    let convert = |value: Value| cast::to_scalar(&value, to, zone).unwrap_or_default();
    Column::from_values(column.values().map(convert).collect())
}

/// Notes whether a text that was read as a whole number had a point or an exponent. Only the texts that the quick
/// reader has declined can, so plain digits cost nothing.
#[derive(Default)]
struct FractionWatch(Cell<bool>);

impl FractionWatch {
    /// Wraps a reader, to look at each text that it reads.
    fn watch<T>(&self, read: impl Fn(&[u8]) -> Option<T>) -> impl Fn(&[u8]) -> Option<T> {
        move |text| {
            let number = read(text)?;
            if !self.has_seen_any() && text.iter().any(|byte| b".eE".contains(byte)) {
                self.0.set(true);
            }
            Some(number)
        }
    }

    fn has_seen_any(&self) -> bool {
        self.0.get()
    }
}
