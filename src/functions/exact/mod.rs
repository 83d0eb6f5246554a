//! Aggregates of doubles whose results do not depend on the order of the values, or on how they are shared out.
//!
//! Workers take tasks as they come free, so sums that are rounded at each step would differ from run to run. These
//! lose nothing while they add, and are rounded once at the end.

mod dyadic;
mod totals;

use std::marker::PhantomData;

pub use totals::Totals;

use self::dyadic::Dyadic;
use super::Accumulator;
use super::accumulators::{Count, Presence};
use super::typed::as_doubles;
use crate::batch::{Batch, Column, Data, Primitive};

/// SUM of floats or doubles.
pub struct ExactSum<In> {
    totals: Totals,
    presence: Presence,
    input: PhantomData<In>,
}

impl<In: Primitive + Into<f64>> ExactSum<In> {
    pub fn boxed() -> Box<dyn Accumulator> {
        Box::new(ExactSum::<In> { totals: Totals::default(), presence: Presence::default(), input: PhantomData })
    }
}

impl<In: Primitive + Into<f64>> Accumulator for ExactSum<In> {
    fn update(&mut self, groups: &[u32], group_count: usize, values: &Column) {
        self.totals.add_column::<In>(groups, group_count, values, Into::into);
        self.presence.note(groups, group_count, values);
    }

    fn merge(&mut self, groups: &[u32], group_count: usize, states: &Column) {
        self.totals.merge(groups, group_count, states);
        self.presence.note(groups, group_count, states);
    }

    fn state(&mut self, group_count: usize) -> Column {
        self.totals.state(group_count).with_nulls(self.presence.nulls(group_count).as_ref())
    }

    fn finish(&mut self, group_count: usize) -> Column {
        self.totals.grow(group_count);
        let sums: Vec<f64> = (0..group_count).map(|group| self.totals.rounded(group)).collect();
        Column::from(sums).with_nulls(self.presence.nulls(group_count).as_ref())
    }
}

/// The population variance, from the sums of the values and of their squares.
#[derive(Default)]
pub struct ExactVariance {
    counts: Count,
    values: Totals,
    squares: Totals,
    /// What each square lost when it was rounded to a double.
    square_errors: Totals,
}

impl ExactVariance {
    /// `None` if a value or its square was not finite.
    fn variance(&self, group: usize, count: i64) -> Option<f64> {
        let sum = self.values.exact(group)?;
        let squares = self.squares.exact(group)? + self.square_errors.exact(group)?;
        let spread = Dyadic::new(count, 0) * squares - sum.clone() * sum;

        // Squares that are too small for a double can leave the spread just below zero.
        Some(spread.rounded().max(0.0) / (count as f64 * count as f64))
    }
}

impl Accumulator for ExactVariance {
    fn update(&mut self, groups: &[u32], group_count: usize, values: &Column) {
        let values = &as_doubles(values.clone());

        self.counts.update(groups, group_count, values);
        self.values.add_column(groups, group_count, values, |value: f64| value);
        self.squares.add_column(groups, group_count, values, |value: f64| value * value);
        self.square_errors.add_column(groups, group_count, values, |value: f64| value.mul_add(value, -(value * value)));
    }

    fn merge(&mut self, groups: &[u32], group_count: usize, states: &Column) {
        self.counts.merge(groups, group_count, &states.member(0));
        self.values.merge(groups, group_count, &states.member(1));
        self.squares.merge(groups, group_count, &states.member(2));
        self.square_errors.merge(groups, group_count, &states.member(3));
    }

    fn state(&mut self, group_count: usize) -> Column {
        let parts = vec![
            self.counts.state(group_count),
            self.values.state(group_count),
            self.squares.state(group_count),
            self.square_errors.state(group_count),
        ];
        Data::Tuple(Batch::new(group_count, parts)).into()
    }

    fn finish(&mut self, group_count: usize) -> Column {
        for totals in [&mut self.values, &mut self.squares, &mut self.square_errors] {
            totals.grow(group_count);
        }

        let counts = self.counts.finish(group_count).primitives::<i64>();
        let variance =
            |(group, &count): (usize, &i64)| (count > 0).then(|| self.variance(group, count).unwrap_or(f64::NAN));
        counts.iter().enumerate().map(variance).collect()
    }
}
