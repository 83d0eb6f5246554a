//! MEDIAN and QUANTILE, which need all of a bag's numbers at once, in any order.

use anyhow::{Result, ensure};

use super::collections::bag_of_one;
use super::large_bags::SortedNumbers;
use super::registry::Builtins;
use super::typed::as_doubles;
use super::{BagStore, Call, Overload};
use crate::batch::Column;
use crate::types::{Field, Type, compare_doubles};

const HALF: f64 = 0.5;

/// What a quantile is when its share ends between two numbers.
#[derive(Clone, Copy)]
pub enum Between {
    /// The one at which the share is reached.
    Reached,
    /// A point on the line from one to the other.
    Interpolated,
}

/// Where a quantile is among sorted numbers.
struct Place {
    index: usize,
    /// How far it is on the way to the next number, from 0 to 1.
    fraction: f64,
}

pub fn register(builtins: &mut Builtins) {
    let of_bags = |between: Between, others: &[(&'static str, Type)]| {
        [Type::Double, Type::BigDecimal].map(|number| {
            let values = ("values", bag_of_one(Field::unnamed(number)));
            quantile(between, [&[values], others].concat())
        })
    };
    let share = [("share", Type::Double)];

    builtins.add(
        "MEDIAN",
        "The middle one of the values that are not null, or the mean of the two in the middle; null if there are none.",
        of_bags(Between::Interpolated, &[]),
    );
    builtins.add(
        "QUANTILE",
        "The least value that at least this share of the values do not exceed. The share is from 0 to 1, and nulls are \
         skipped.",
        of_bags(Between::Reached, &share),
    );
    builtins.add(
        "QUANTILE_CONT",
        "As QUANTILE, but interpolated between two values, so that a share of 0.5 gives the MEDIAN.",
        of_bags(Between::Interpolated, &share),
    );
}

/// `parameters` are a bag and a share, or for a median, the bag alone.
pub fn quantile(between: Between, parameters: Vec<(&'static str, Type)>) -> Overload {
    let takes_share = parameters.len() > 1;
    let overload = Overload::scalar(parameters, Type::Double, move |call| of_each_bag(call, between))
        .or_in_pieces(move |call, store| of_large_bag(call, store, between));

    if takes_share { overload.can_fail() } else { overload }
}

/// How many values the share comes to. It is whole if only rounding kept it from being so.
pub fn count_below(len: usize, share: f64) -> f64 {
    const ROUNDING_ERROR: f64 = 1e-14;

    let count = share * len as f64;
    let is_nearly_whole = (count - count.round()).abs() <= count * ROUNDING_ERROR;
    if is_nearly_whole { count.round() } else { count }
}

/// The place of the first of `len` sorted values at which the share is reached. `len` is not zero.
pub fn index_reached(len: usize, share: f64) -> usize {
    (count_below(len, share).ceil() as usize).clamp(1, len) - 1
}

impl Between {
    /// `count` is not zero.
    fn place(self, count: usize, share: f64) -> Place {
        match self {
            Between::Reached => Place { index: index_reached(count, share), fraction: 0.0 },
            Between::Interpolated => {
                let place = (count - 1) as f64 * share;
                Place { index: place as usize, fraction: place.fract() }
            }
        }
    }
}

impl Place {
    fn next_index(&self) -> usize {
        self.index + usize::from(self.fraction > 0.0)
    }

    fn value_between(&self, below: f64, above: f64) -> f64 {
        if below == above { below } else { (1.0 - self.fraction) * below + self.fraction * above }
    }
}

/// The share that the current row asks for. `None` if that or its bag is null.
fn share_of(call: &Call) -> Result<Option<f64>> {
    let share = call.arguments.get(1).map_or(Some(HALF), |shares| shares.value(call.row).as_double());
    let Some(share) = share.filter(|_| !call.arguments[0].is_null(call.row)) else { return Ok(None) };

    ensure!((0.0..=1.0).contains(&share), "the share must be from 0 to 1, such as 0.9 for the 90th percentile");
    Ok(Some(share))
}

fn of_each_bag(call: &mut Call, between: Between) -> Result<Column> {
    let bags = call.arguments[0].bags().dense();
    let values = as_doubles(bags.rows().field(0));
    let numbers = values.primitives::<f64>();

    let mut results = Vec::with_capacity(call.len);
    let mut present = Vec::new();
    for (row, bag) in bags.slots().iter().enumerate() {
        call.row = row;
        present.clear();
        present.extend(bag.range().filter(|&tuple| !values.is_null(tuple)).map(|tuple| numbers[tuple]));

        results.push(share_of(call)?.and_then(|share| select(&mut present, between, share)));
    }
    Ok(results.into_iter().collect())
}

/// Finds a quantile without sorting all of the numbers.
fn select(numbers: &mut [f64], between: Between, share: f64) -> Option<f64> {
    if numbers.is_empty() {
        return None;
    }

    let order = |a: &f64, b: &f64| compare_doubles(*a, *b);
    let place = between.place(numbers.len(), share);
    let (_, &mut below, greater) = numbers.select_nth_unstable_by(place.index, order);
    if place.next_index() == place.index {
        return Some(below);
    }

    let above = greater.iter().copied().min_by(order)?;
    Some(place.value_between(below, above))
}

fn of_large_bag(call: &mut Call, store: &dyn BagStore, between: Between) -> Result<Column> {
    call.row = 0;
    let Some(share) = share_of(call)? else { return Ok(Column::null(1)) };
    let sorted = SortedNumbers::of(&call.arguments[0].first_bag(), as_doubles, store)?;
    if sorted.count() == 0 {
        return Ok(Column::null(1));
    }

    let place = between.place(sorted.count(), share);
    let neighbours = sorted.at(&[place.index, place.next_index()])?;
    Ok(vec![place.value_between(neighbours[0], neighbours[1])].into())
}
