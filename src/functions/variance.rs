//! VARIANCE and STDDEV, and the variance of a population, from which they are worked out.

use std::mem::take;

use super::Accumulator;
use super::accumulators::{Count, Derived, for_each_present};
use super::aggregates::{Start, over_values};
use super::exact::ExactVariance;
use super::registry::Builtins;
use super::typed::as_doubles;
use crate::batch::{Batch, Column, Data};
use crate::types::{Type, Value};

pub fn register(builtins: &mut Builtins) {
    let overloads =
        |start: Start| [Type::Double, Type::BigDecimal].map(|number| over_values(&number, Type::Double, start));

    builtins.add(
        "VARIANCE",
        "The sample variance of the values that are not null; null if there are fewer than two.",
        overloads(|_| Ok(of_sample(|parts| sample_variances(parts).into_iter().collect()))),
    );
    builtins.add(
        "STDDEV",
        "The sample standard deviation, which is the square root of VARIANCE.",
        overloads(|_| Ok(of_sample(deviations))),
    );
}

/// `formula` is given the population variances and the counts.
fn of_sample(formula: fn(&[Column]) -> Column) -> Box<dyn Accumulator> {
    Derived::boxed(vec![Box::<Variance>::default(), Box::<Count>::default()], formula)
}

fn sample_variances(parts: &[Column]) -> Vec<Option<f64>> {
    let corrected =
        |(&variance, &count): (&f64, &i64)| (count > 1).then(|| variance * count as f64 / (count - 1) as f64);
    parts[0].primitives::<f64>().iter().zip(&parts[1].primitives::<i64>()).map(corrected).collect()
}

fn deviations(parts: &[Column]) -> Column {
    sample_variances(parts).into_iter().map(|variance| variance.map(f64::sqrt)).collect()
}

/// What the variance of some numbers is made from. A sum of their squares would lose digits.
#[derive(Clone, Copy, Default)]
struct Moments {
    count: f64,
    mean: f64,
    /// The sum of the squared distances from the mean.
    squares: f64,
}

/// As `Moments::absorb`, for tuples of its three fields.
pub fn merge_moments(first: &Value, second: &Value) -> Value {
    let [mut merged, other] = [first, second].map(|value| {
        let Value::Tuple(fields) = value else { return Moments::default() };
        let [count, mean, squares] = [0, 1, 2].map(|at| fields.get(at).and_then(Value::as_double).unwrap_or_default());
        Moments { count, mean, squares }
    });

    merged.absorb(other);
    Value::Tuple([merged.count, merged.mean, merged.squares].map(Value::Double).into())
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
pub struct Variance {
    moments: Vec<Moments>,
}

impl Accumulator for Variance {
    fn update(&mut self, groups: &[u32], group_count: usize, values: &Column) {
        self.moments.resize(group_count, Moments::default());

        let values = &as_doubles(values.clone());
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
