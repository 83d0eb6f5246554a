//! SQL's variance and percentile.

use std::mem::take;

use anyhow::{Result, ensure};

use crate::batch::{Batch, Column, Data};
use crate::functions::accumulators::for_each_present;
use crate::functions::aggregates::over_values;
use crate::functions::collections::BAG;
use crate::functions::exact::ExactVariance;
use crate::functions::large_bags::SortedNumbers;
use crate::functions::registry::Builtins;
use crate::functions::{Accumulator, BagStore, Call, Overload};
use crate::types::{Type, Value, compare_doubles};

pub fn register(functions: &mut Builtins) {
    functions.add_hive("var_pop", [over_values(&Type::Double, Type::Double, |_| Ok(Box::<Variance>::default()))]);

    let parameters = vec![("values", BAG), ("share", Type::Double)];
    let percentile = Overload::by_value(parameters, Type::Double, |values, _| percentile(&values));
    functions.add_hive("percentile", [percentile.or_in_pieces(percentile_in_pieces).can_fail()]);
}

fn percentile(arguments: &[Value]) -> Result<Value> {
    let [Value::Bag(tuples), Value::Double(share)] = arguments else { return Ok(Value::Null) };

    let mut numbers: Vec<f64> = tuples.iter().filter_map(|tuple| tuple.first()?.as_double()).collect();
    numbers.sort_unstable_by(|&a, &b| compare_doubles(a, b));
    interpolate(numbers.len(), *share, |places| Ok(places.iter().map(|&place| numbers[place]).collect()))
}

fn percentile_in_pieces(call: &mut Call, store: &dyn BagStore) -> Result<Column> {
    let Value::Double(share) = call.arguments[1].value(0) else { return Ok(Column::null(1)) };

    let as_doubles = |values: Column| values.values().map(|value| value.as_double()).collect();
    let sorted = SortedNumbers::of(&call.arguments[0].first_bag(), as_doubles, store)?;
    Ok(Column::constant(&interpolate(sorted.count(), share, |places| sorted.at(places))?, 1))
}

/// The number that a share of `count` sorted numbers lie below. Between two of them, it is interpolated.
fn interpolate(count: usize, share: f64, numbers_at: impl Fn(&[usize]) -> Result<Vec<f64>>) -> Result<Value> {
    ensure!((0.0..=1.0).contains(&share), "a percentile must be from 0 to 1");
    if count == 0 {
        return Ok(Value::Null);
    }

    let place = (count - 1) as f64 * share;
    let neighbours = numbers_at(&[place as usize, place.ceil() as usize])?;
    let (below, above) = (neighbours[0], neighbours[1]);
    let weight = place.fract();
    Ok(Value::Double(if below == above { below } else { (1.0 - weight) * below + weight * above }))
}

/// What the variance of some numbers is made from. A sum of their squares would lose digits.
#[derive(Clone, Copy, Default)]
struct Moments {
    count: f64,
    mean: f64,
    /// The sum of the squared distances from the mean.
    squares: f64,
}

impl Moments {
    /// Takes in the moments of other numbers, by Chan's formula.
    fn absorb(&mut self, other: Moments) {
        if other.count == 0.0 {
            return;
        }

        let count = self.count + other.count;
        let distance = other.mean - self.mean;
        let mean = self.mean + distance * other.count / count;
        let squares = self.squares + other.squares + distance * distance * self.count * other.count / count;
        *self = Moments { count, mean, squares };
    }

    fn variance(self) -> Value {
        if self.count > 0.0 { Value::Double(self.squares / self.count) } else { Value::Null }
    }
}

/// The population variance of each group.
#[derive(Default)]
struct Variance {
    moments: Vec<Moments>,
}

impl Accumulator for Variance {
    fn update(&mut self, groups: &[u32], group_count: usize, values: &Column) {
        self.moments.resize(group_count, Moments::default());
        for_each_present(groups, values, values.primitives::<f64>().iter(), |group, &value| {
            self.moments[group].absorb(Moments { count: 1.0, mean: value, squares: 0.0 });
        });
    }

    fn merge(&mut self, groups: &[u32], group_count: usize, states: &Column) {
        self.moments.resize(group_count, Moments::default());

        let [counts, means, squares] = [0, 1, 2].map(|at| states.member(at).primitives::<f64>());
        for_each_present(groups, states, 0..states.len(), |group, row| {
            self.moments[group].absorb(Moments { count: counts[row], mean: means[row], squares: squares[row] });
        });
    }

    fn state(&mut self, group_count: usize) -> Column {
        self.moments.resize(group_count, Moments::default());
        let moments = take(&mut self.moments);

        let column = |field: fn(&Moments) -> f64| Column::from(moments.iter().map(field).collect::<Vec<f64>>());
        let fields = vec![column(|group| group.count), column(|group| group.mean), column(|group| group.squares)];
        Data::Tuple(Batch::new(group_count, fields)).into()
    }

    fn finish(&mut self, group_count: usize) -> Column {
        self.moments.resize(group_count, Moments::default());
        Column::from_values(take(&mut self.moments).into_iter().map(Moments::variance).collect())
    }

    fn exact(&self) -> Option<Box<dyn Accumulator>> {
        Some(Box::<ExactVariance>::default())
    }
}
