//! Gives what a table's files hold the types that the table declares, by Hive's rules.
//!
//! A number that does not fit is null, a decimal is rounded to its scale, and text is cut to its length. A column whose
//! values all fit is only looked through, and never copied.

use arrow_buffer::{BooleanBuffer, NullBuffer};
use bigdecimal::RoundingMode;

use super::plain_numbers::{parse_each, parse_plain};
use super::{FractionWatch, changes_nothing, simple_values};
use crate::batch::{Bags, Batch, Column, Data, Decimals, Slot, Strings};
use crate::functions::FIX_MARK;
use crate::types::hive_text::{self, fitted_text};
use crate::types::hive_type::HiveType;
use crate::types::{DateTime, Value, Zone};

/// Whether a value of the Pig type that holds this one may still not fit it.
pub fn has_limits(ty: &HiveType) -> bool {
    use HiveType::{Char, Decimal, SmallInt, TinyInt, Varchar};
    matches!(ty, TinyInt | SmallInt | Decimal(..) | Varchar(_) | Char(_))
}

/// The type of a field of the tuples that stand for a struct, for an array's elements, or for a map's entries.
pub fn of_field(ty: &HiveType, index: usize) -> Option<&HiveType> {
    match ty {
        HiveType::Struct(fields) => fields.get(index).map(|(_, field)| field),
        HiveType::Array(element) if matches!(**element, HiveType::Struct(_)) => of_field(element, index),
        HiveType::Array(inner) | HiveType::Map(_, inner) => Some(inner),
        _ => None,
    }
}

/// What a warning calls the type, where the name of Pig's would mislead.
pub fn described(ty: &HiveType) -> Option<String> {
    match ty {
        HiveType::Timestamp => Some(format!(
            "a timestamp such as 2014-02-14 10:05:00{FIX_MARK}give the table the pattern of any other form, as in \
             `ALTER TABLE … SET SERDEPROPERTIES ('timestamp.formats'='dd/MM/yyyy HH:mm')`"
        )),
        _ => has_limits(ty).then(|| format!("a {ty}")),
    }
}

/// For a type that is not an array, a map or a struct. The caller adds the column's own nulls.
pub fn values(column: &Column, ty: &HiveType, zone: Zone, fractions: &FractionWatch) -> Column {
    let held = as_held(column, ty, zone, fractions);

    match (&held.data, ty) {
        (Data::Int(numbers), HiveType::TinyInt) => held.clone().with_nulls(outside_of::<i8>(numbers).as_ref()),
        (Data::Int(numbers), HiveType::SmallInt) => held.clone().with_nulls(outside_of::<i16>(numbers).as_ref()),
        (_, &HiveType::Decimal(precision, scale)) => decimals(held, precision, scale),
        (Data::Chararray(texts), &(HiveType::Varchar(len) | HiveType::Char(len))) => match cut(texts, ty, len) {
            Some(texts) => Data::Chararray(texts).into(),
            None => held,
        },
        _ => held,
    }
}

/// The values in the Pig type that holds `ty`.
fn as_held(column: &Column, ty: &HiveType, zone: Zone, fractions: &FractionWatch) -> Column {
    let to = ty.to_pig();
    let (Data::Bytearray(texts) | Data::Chararray(texts)) = &column.data else {
        return if changes_nothing(column, &to) { column.clone() } else { simple_values(column, &to, zone, fractions) };
    };

    let moments = |read: fn(&[u8]) -> Option<i64>| {
        parse_each(texts, |text| DateTime::from_local(read(text)?, zone).map(DateTime::pack))
    };
    // A partition's value, and that of a column that used to be a string, are not read as a text file's are.
    let is_from_text_file = matches!(column.data, Data::Bytearray(_));
    let whole_number =
        |text: &[u8]| hive_text::whole_number(text).filter(|_| is_from_text_file || !text.contains(&b'.'));

    match ty {
        HiveType::TinyInt | HiveType::SmallInt | HiveType::Int => {
            parse_plain(texts, fractions.watch(|text| i32::try_from(whole_number(text)?).ok()))
        }
        HiveType::BigInt => parse_plain(texts, fractions.watch(whole_number)),
        HiveType::Date => moments(hive_text::date),
        HiveType::Timestamp if is_from_text_file => moments(hive_text::timestamp),
        _ => simple_values(column, &to, zone, fractions),
    }
}

/// A null for each number that is no `T`. `None` if all are.
fn outside_of<T: TryFrom<i32>>(numbers: &[i32]) -> Option<NullBuffer> {
    let fits = |number: i32| T::try_from(number).is_ok();

    // A fold has no branch, so it tests many at once.
    if numbers.iter().fold(true, |all, &number| all & fits(number)) {
        return None;
    }
    Some(NullBuffer::new(BooleanBuffer::collect_bool(numbers.len(), |row| fits(numbers[row]))))
}

fn decimals(column: Column, precision: u32, scale: u32) -> Column {
    let precision = precision as usize;
    let scale = scale as u8;

    if let Data::Decimal(numbers) = &column.data {
        if numbers.iter().fold(true, |all, number| all & (number.scale == scale) & number.fits(precision)) {
            return column;
        }
        if let Some(rounded) = Decimals::try_collect(numbers.iter().map(|own| own.rounded(scale, RoundingMode::HalfUp)))
        {
            let fits = BooleanBuffer::collect_bool(rounded.len(), |row| rounded.get(row).fits(precision));
            return Column::new(Data::Decimal(rounded), column.nulls).with_nulls(Some(&NullBuffer::new(fits)));
        }
    }

    let fitted = |value: Value| match value {
        Value::BigDecimal(number) => {
            hive_text::fitted_decimal(&number, precision as u32, scale.into()).map(Value::from)
        }
        _ => None,
    };
    Column::from_values(column.values().map(|value| fitted(value).unwrap_or_default()).collect())
}

/// The texts as a char or a varchar of this length has them. `None` if that changes none.
fn cut(texts: &Strings, ty: &HiveType, len: u32) -> Option<Strings> {
    let may_be_long = texts.slots().iter().fold(false, |any, slot| any | (slot.len() > len as usize));
    let is_padded = || matches!(ty, HiveType::Char(_)) && texts.iter().any(|text| text.ends_with(b" "));
    if !may_be_long && !is_padded() {
        return None;
    }

    let kept = |(slot, text): (&Slot, &[u8])| Slot::new(slot.start(), fitted_text(text, ty).len());
    Some(texts.with_slots(texts.slots().iter().zip(texts.iter()).map(kept).collect()))
}

/// Writes each key of some dense maps as its type has it, so that `07` is found as 7. An entry goes if its key does
/// not fit.
pub fn with_keys_as(maps: Bags, ty: &HiveType) -> Bags {
    if !has_limits(ty) && !matches!(ty, HiveType::Int | HiveType::BigInt) {
        return maps;
    }

    let entries = maps.rows();
    let keys = values(&entries.field(0), ty, Zone::UTC, &FractionWatch::default());
    maps.with_rows(Batch::new(entries.len(), vec![keys, entries.field(1)])).into_maps_without_null_keys()
}
