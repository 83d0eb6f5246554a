//! Gives values the types that a file is to hold. Unlike a cast, it refuses what it would lose.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use bigdecimal::{RoundingMode, ToPrimitive};

use crate::batch::{Bags, Batch, Column, Data};
use crate::expr::cast_column;
use crate::functions::Task;
use crate::syntax::Span;
use crate::types::calendar::MILLIS_PER_DAY;
use crate::types::hive_type::{HiveType, MAX_PRECISION};
use crate::types::{BigDecimal, BigInt, DateTime, Schema, Type, Value, Zone, cast};

/// A bigdecimal whose own scale is this far from zero is refused before it is rescaled, which would be slow.
const MAX_SCALE: i64 = 10_000;

/// Casts the column as Pig does. Also gives the first value that the cast made null.
pub fn cast(column: &Column, to: &Type, zone: Zone) -> (Column, Option<String>) {
    let mut task = Task::new(zone, 0, 0, Path::new("").into());
    let column = cast_column(column, to, None, Span::default(), &mut task);

    let first_warning = task.warnings.given.into_values().next();
    (column, first_warning.map(|warning| warning.example))
}

/// Gives each field, at every depth, its type's kind, unless it is all null. `Type::Null` leaves a field as it is.
pub fn conform_rows(rows: &Batch, schema: &Schema, zone: Zone) -> Result<Batch> {
    let width = rows.columns().len();
    ensure!(width <= schema.len(), "a tuple has {width} fields, where the file has {}", schema.len());

    let mut columns = Vec::with_capacity(schema.len());
    for (index, field) in schema.iter().enumerate() {
        let name = field.name.as_deref().unwrap_or("");
        columns.push(conform(&rows.field(index), &field.ty, zone).with_context(|| in_field(name, index))?);
    }
    Ok(Batch::new(rows.len(), columns))
}

/// Says in which field an error is: by its name, or by its number if the name is empty.
pub fn in_field(name: &str, index: usize) -> String {
    if name.is_empty() { format!("in field ${index}") } else { format!("in `{name}`") }
}

/// Does for one column what `conform_rows` does for each.
pub fn conform(column: &Column, to: &Type, zone: Zone) -> Result<Column> {
    let data = match (&column.data, to) {
        (Data::Null(_), _) | (_, Type::Null) => return Ok(column.clone()),
        (_, Type::Bytearray) => Data::Bytearray(column.strings()),
        (Data::Tuple(fields), Type::Tuple(Some(schema))) => {
            Data::Tuple(conform_rows(&null_where_tuple_is(column, fields), schema, zone)?)
        }
        (Data::Bag(_), Type::Bag(_)) => {
            let bags = column.bags().dense();
            match to.inner_schema() {
                Some(schema) => Data::Bag(bags.with_rows(conform_rows(bags.rows(), schema, zone)?)),
                None => Data::Bag(bags),
            }
        }
        (Data::Map(_), Type::Map(Some(value_type))) => {
            let maps = column.bags().dense();
            let keys = maps.rows().field(0);
            let values = conform(&maps.rows().field(1), value_type, zone)?;
            Data::Map(maps.with_rows(Batch::new(maps.rows().len(), vec![keys, values])))
        }
        _ => return cast_exactly(column, to, zone),
    };
    Ok(Column::new(data, column.nulls.clone()))
}

/// The `fields` of a column of `tuples`. Where a tuple is null they may hold anything, and here they are null too.
fn null_where_tuple_is(tuples: &Column, fields: &Batch) -> Batch {
    fields.map_columns(|field| field.clone().with_nulls(tuples.nulls.as_ref()))
}

/// Casts the column, and fails if that loses or changes a value.
fn cast_exactly(column: &Column, to: &Type, zone: Zone) -> Result<Column> {
    let (converted, lost) = cast(column, to, zone);
    if let Some(value) = lost.or_else(|| first_changed(column, &converted, to)) {
        bail!("'{value}' is not {}", to.described());
    }

    // The cast has made tuples, bags or maps, and what they hold is still to be conformed.
    let has_inner_types = to.inner_schema().is_some() || matches!(to, Type::Map(Some(_)));
    if has_inner_types && !matches!(converted.data, Data::Dynamic(_)) {
        return conform(&converted, to, zone);
    }
    Ok(converted)
}

/// The first number whose high bits or fraction a cast to a whole number has dropped, which it does without a warning.
fn first_changed(before: &Column, after: &Column, to: &Type) -> Option<String> {
    let is_safe = matches!((&before.data, to), (Data::Int(_), _) | (Data::Long(_) | Data::DateTime(_), Type::Long));
    if is_safe || !matches!(to, Type::Int | Type::Long) {
        return None;
    }

    let exact = |value: &Value| cast::to_scalar(value, &Type::BigDecimal, Zone::UTC);
    let is_changed = |(old, new): &(Value, Value)| old.ty().is_numeric() && exact(old) != exact(new);
    let (old, _) = before.values().zip(after.values()).find(is_changed)?;
    Some(old.to_string())
}

/// What an array holds: a bag's tuples, or their one field.
pub fn elements(bags: &Bags, element: &HiveType) -> Column {
    match element {
        HiveType::Struct(_) => Data::Tuple(bags.rows().clone()).into(),
        _ => bags.rows().field(0),
    }
}

/// The tuples that stand for an array's elements: those themselves, or a tuple around each. A null in place of a tuple
/// becomes a tuple of nulls.
pub fn element_rows(elements: Column, are_tuples: bool) -> Batch {
    match &elements.data {
        Data::Tuple(fields) if are_tuples => null_where_tuple_is(&elements, fields),
        Data::Dynamic(_) if are_tuples => elements.as_rows(),
        _ => Batch::of_column(elements),
    }
}

/// The bags that stand for arrays of these sizes, whose elements lie end to end.
pub fn bags_of(sizes: impl IntoIterator<Item = usize>, elements: Column, are_tuples: bool) -> Bags {
    Bags::from_sizes(sizes, element_rows(elements, are_tuples))
}

/// The maps of these sizes, whose keys and values lie end to end.
pub fn maps_of(sizes: impl IntoIterator<Item = usize>, keys: Column, values: Column) -> Bags {
    let entries = Batch::new(keys.len(), vec![keys, values]);
    Bags::from_sizes(sizes, entries).into_maps()
}

/// The digits of a row's bigdecimal at this scale. It must fit the precision and the scale without rounding.
pub fn unscaled(column: &Column, row: usize, precision: u32, scale: u32) -> Result<i128> {
    if let Data::Decimal(numbers) = &column.data
        && let number = numbers.get(row)
        && u32::from(number.scale) <= scale
        && let Some(padded) = number.rounded(scale as u8, RoundingMode::Down)
        && padded.fits(precision.min(MAX_PRECISION) as usize)
    {
        return Ok(padded.digits);
    }

    let value = column.value(row);
    let Value::BigDecimal(number) = &value else { bail!("'{value}' is not a bigdecimal") };
    let limit = 10_u128.pow(precision.min(MAX_PRECISION));

    match exact_digits(number, scale) {
        Some(digits) if digits.unsigned_abs() < limit => Ok(digits),
        _ => bail!(
            "{value} does not fit in decimal({precision},{scale}); round it first, or store it as a double or a \
             chararray"
        ),
    }
}

/// Gives `None` if the number has more places than `scale`, or too many digits for 128 bits.
pub fn exact_digits(number: &BigDecimal, scale: u32) -> Option<i128> {
    if number.fractional_digit_count().abs() >= MAX_SCALE {
        return None;
    }

    let scaled = number.with_scale(scale.into());
    if scaled != *number {
        return None;
    }
    let (digits, _) = scaled.into_bigint_and_scale();
    digits.to_i128()
}

/// The bigdecimal with these digits, of which `scale` follow the point.
pub fn decimal(unscaled: impl Into<BigInt>, scale: i64) -> Value {
    BigDecimal::new(unscaled.into(), scale).into()
}

/// The number of days since 1970. The datetime must be the start of a day, in its own zone or in `zone`.
pub fn days(moment: DateTime, zone: Zone) -> Result<i32> {
    let midnight = [moment, DateTime { zone, ..moment }].into_iter().find(is_start_of_day);
    let days = midnight.and_then(|midnight| midnight.local_millis().div_euclid(MILLIS_PER_DAY).try_into().ok());
    days.with_context(|| format!("{} is not a date, since it has a time of day", Value::DateTime(moment)))
}

/// Where the clocks skip midnight, a day starts later than that.
fn is_start_of_day(moment: &DateTime) -> bool {
    let local_midnight = moment.local_millis() - moment.millis_of_day();
    DateTime::from_local(local_midnight, moment.zone).is_some_and(|start| start.millis == moment.millis)
}

/// The start, in the zone, of the day that is this many after the first of 1970.
pub fn date(days: i64, zone: Zone) -> Option<DateTime> {
    DateTime::from_local(days.checked_mul(MILLIS_PER_DAY)?, zone)
}

/// The int as a tinyint or a smallint, if it fits.
pub fn narrowed<T: TryFrom<i32>>(number: i32) -> Result<T> {
    T::try_from(number).ok().with_context(|| format!("{number} does not fit in {} bits", size_of::<T>() * 8))
}
