//! The statistics of a column's values in a group of rows, and their sums for a stripe and for a file.

use std::cmp::{Ordering, max_by, min_by};

use orc_rust::proto::{
    BinaryStatistics, BucketStatistics, ColumnStatistics, DateStatistics, DecimalStatistics, DoubleStatistics,
    IntegerStatistics, StringStatistics, TimestampStatistics,
};

use crate::batch::Strings;
use crate::storage::binary::string_bounds::{lower_bound, min_and_max_of, upper_bound};
use crate::types::number::parse_big_decimal;
use crate::types::{BigDecimal, compare_doubles};

/// A longer string has a bound of about this length in its place.
const MAX_BOUND_BYTES: usize = 1024;

pub fn of_booleans(true_count: usize) -> ColumnStatistics {
    let own = BucketStatistics { count: vec![true_count as u64] };
    ColumnStatistics { bucket_statistics: Some(own), ..Default::default() }
}

/// The sum is left out if it overflows.
pub fn of_integers(numbers: &[i64]) -> ColumnStatistics {
    let [minimum, maximum] = min_and_max(numbers);
    let sum = numbers.iter().map(|&number| i128::from(number)).sum::<i128>().try_into().ok();
    ColumnStatistics { int_statistics: Some(IntegerStatistics { minimum, maximum, sum }), ..Default::default() }
}

/// NaN is the largest, as in Java. It also makes the sum NaN, which tells readers not to trust the bounds.
pub fn of_reals(numbers: &[f64]) -> ColumnStatistics {
    let own = DoubleStatistics {
        minimum: numbers.iter().copied().min_by(by_real),
        maximum: numbers.iter().copied().max_by(by_real),
        sum: Some(numbers.iter().sum()),
    };
    ColumnStatistics { double_statistics: Some(own), ..Default::default() }
}

pub fn of_decimals(digits: &[i128], scale: u32) -> ColumnStatistics {
    let [minimum, maximum] = min_and_max(digits).map(|bound| bound.map(|digits| decimal_text(digits, scale)));
    ColumnStatistics {
        decimal_statistics: Some(DecimalStatistics { minimum, maximum, sum: None }),
        ..Default::default()
    }
}

/// Without an exponent, and without zeros at the end of the fraction.
pub fn decimal_text(digits: i128, scale: u32) -> String {
    BigDecimal::new(digits.into(), scale.into()).normalized().to_plain_string()
}

pub fn of_dates(days: &[i64]) -> ColumnStatistics {
    let [minimum, maximum] = min_and_max(days).map(|bound| bound.map(|days| days as i32));
    ColumnStatistics { date_statistics: Some(DateStatistics { minimum, maximum }), ..Default::default() }
}

pub fn of_timestamps(millis: &[i64]) -> ColumnStatistics {
    let [minimum_utc, maximum_utc] = min_and_max(millis);
    let own = TimestampStatistics { minimum_utc, maximum_utc, ..Default::default() };
    ColumnStatistics { timestamp_statistics: Some(own), ..Default::default() }
}

pub fn of_binaries(strings: &Strings) -> ColumnStatistics {
    let own = BinaryStatistics { sum: Some(strings.byte_count() as i64) };
    ColumnStatistics { binary_statistics: Some(own), ..Default::default() }
}

/// The strings are UTF-8.
pub fn of_texts(strings: &Strings) -> ColumnStatistics {
    let mut own = StringStatistics { sum: Some(strings.byte_count() as i64), ..Default::default() };

    if let Some([min, max]) = min_and_max_of(strings.data(), strings.slots()) {
        let (min, max) = (lower_bound(min, MAX_BOUND_BYTES), upper_bound(max, MAX_BOUND_BYTES));
        let place_of_min = if min.is_exact { &mut own.minimum } else { &mut own.lower_bound };
        let place_of_max = if max.is_exact { &mut own.maximum } else { &mut own.upper_bound };

        *place_of_min = Some(min.text);
        *place_of_max = Some(max.text);
    }
    ColumnStatistics { string_statistics: Some(own), ..Default::default() }
}

fn min_and_max<T: Ord + Copy>(values: &[T]) -> [Option<T>; 2] {
    [values.iter().copied().min(), values.iter().copied().max()]
}

fn by_real(left: &f64, right: &f64) -> Ordering {
    compare_doubles(*left, *right)
}

pub fn merged<'a>(parts: impl IntoIterator<Item = &'a ColumnStatistics>) -> ColumnStatistics {
    let mut total = ColumnStatistics::default();
    parts.into_iter().for_each(|part| merge(&mut total, part));
    total
}

/// Adds the statistics of more of a column's values. Both are from this file's functions.
pub fn merge(total: &mut ColumnStatistics, more: &ColumnStatistics) {
    total.number_of_values = Some(total.number_of_values() + more.number_of_values());
    total.has_null = Some(total.has_null() || more.has_null());

    merge_part(&mut total.bucket_statistics, &more.bucket_statistics, |total, more| total.count[0] += more.count[0]);
    merge_part(&mut total.int_statistics, &more.int_statistics, |total, more| {
        widen([&mut total.minimum, &mut total.maximum], [&more.minimum, &more.maximum], Ord::cmp);
        total.sum = total.sum.zip(more.sum).and_then(|(total, more)| total.checked_add(more));
    });
    merge_part(&mut total.double_statistics, &more.double_statistics, |total, more| {
        widen([&mut total.minimum, &mut total.maximum], [&more.minimum, &more.maximum], by_real);
        total.sum = Some(total.sum() + more.sum());
    });
    merge_part(&mut total.decimal_statistics, &more.decimal_statistics, |total, more| {
        let by_number = |a: &String, b: &String| parse_big_decimal(a.as_bytes()).cmp(&parse_big_decimal(b.as_bytes()));
        widen([&mut total.minimum, &mut total.maximum], [&more.minimum, &more.maximum], by_number);
    });
    merge_part(&mut total.date_statistics, &more.date_statistics, |total, more| {
        widen([&mut total.minimum, &mut total.maximum], [&more.minimum, &more.maximum], Ord::cmp);
    });
    merge_part(&mut total.timestamp_statistics, &more.timestamp_statistics, |total, more| {
        widen([&mut total.minimum_utc, &mut total.maximum_utc], [&more.minimum_utc, &more.maximum_utc], Ord::cmp);
    });
    merge_part(&mut total.binary_statistics, &more.binary_statistics, |total, more| {
        total.sum = Some(total.sum() + more.sum());
    });
    merge_part(&mut total.string_statistics, &more.string_statistics, merge_texts);
}

fn merge_part<T: Clone>(total: &mut Option<T>, more: &Option<T>, merge: impl FnOnce(&mut T, &T)) {
    match (total.as_mut(), more) {
        (Some(total), Some(more)) => merge(total, more),
        (None, _) => total.clone_from(more),
        (_, None) => {}
    }
}

/// Moves a minimum and a maximum out to take in two others.
fn widen<T: Clone>([min, max]: [&mut Option<T>; 2], more: [&Option<T>; 2], order: impl Fn(&T, &T) -> Ordering) {
    merge_part(min, more[0], |min, more| *min = min_by(min.clone(), more.clone(), &order));
    merge_part(max, more[1], |max, more| *max = max_by(max.clone(), more.clone(), &order));
}

fn merge_texts(total: &mut StringStatistics, more: &StringStatistics) {
    total.sum = Some(total.sum() + more.sum());

    let lowest = |own: &StringStatistics| own.minimum.clone().or(own.lower_bound.clone());
    if lowest(more).is_some_and(|more| lowest(total).is_none_or(|total| more < total)) {
        total.minimum.clone_from(&more.minimum);
        total.lower_bound.clone_from(&more.lower_bound);
    }

    let highest = |own: &StringStatistics| own.maximum.clone().or(own.upper_bound.clone());
    if highest(more) > highest(total) {
        total.maximum.clone_from(&more.maximum);
        total.upper_bound.clone_from(&more.upper_bound);
    }
}
