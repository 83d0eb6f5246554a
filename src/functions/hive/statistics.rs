//! SQL's variance, covariance and percentiles.

use std::mem::take;

use anyhow::{Result, ensure};

use crate::batch::{Batch, Column, Data};
use crate::functions::accumulators::for_each_present;
use crate::functions::aggregates::{over_bag, over_values};
use crate::functions::collections::BAG;
use crate::functions::quantiles::{Between, quantile};
use crate::functions::registry::Builtins;
use crate::functions::variance::Variance;
use crate::functions::{Accumulator, Overload, Reads};
use crate::types::{Type, Value};

pub fn register(functions: &mut Builtins) {
    let parameters = || vec![("values", BAG), ("share", Type::Double)];

    functions.add_hive("var_pop", [over_values(&Type::Double, Type::Double, |_| Ok(Box::<Variance>::default()))]);
    functions.add_hive("covar_pop", [over_bag(Reads::FirstField, Type::Double, |_| Ok(Box::<Covariance>::default()))]);
    functions.add_hive("percentile", [quantile(Between::Interpolated, parameters())]);

    let approximate =
        Overload::by_value(parameters(), Type::Double, |values, _| histogram_quantile(&values[0], &values[1]));
    functions.add_hive("percentile_approx", [approximate.can_fail()]);
}

/// The quantile of a histogram that has a bin for each distinct number. A bin's numbers count as spread evenly from
/// the bin before it.
fn histogram_quantile(values: &Value, share: &Value) -> Result<Value> {
    let (Value::Bag(tuples), &Value::Double(share)) = (values, share) else { return Ok(Value::Null) };
    ensure!(share > 0.0 && share < 1.0, "the share must be between 0 and 1, such as 0.9 for the 90th percentile");

    let mut numbers: Vec<f64> = tuples.iter().filter_map(|tuple| tuple.first()?.as_double()).collect();
    numbers.sort_by(f64::total_cmp);

    let total = numbers.len() as f64;
    let mut count_below = 0.0;
    let mut previous = None;
    for bin in numbers.chunk_by(|a, b| a == b) {
        let height = bin.len() as f64;
        if (count_below + height) / total >= share {
            let spread = |below: f64| below + (share * total - count_below) * (bin[0] - below) / height;
            return Ok(Value::Double(previous.map_or(bin[0], spread)));
        }
        count_below += height;
        previous = Some(bin[0]);
    }
    Ok(Value::Null)
}

/// What the covariance of some pairs is made from. A sum of their products would lose digits.
#[derive(Clone, Copy, Default)]
struct PairMoments {
    count: f64,
    means: [f64; 2],
    /// The sum of the products of the distances from the means.
    products: f64,
}

impl PairMoments {
    fn absorb(&mut self, other: PairMoments) {
        if other.count == 0.0 {
            return;
        }

        let count = self.count + other.count;
        let distances = [0, 1].map(|at| other.means[at] - self.means[at]);
        self.products += other.products + distances[0] * distances[1] * self.count * other.count / count;
        self.means = [0, 1].map(|at| self.means[at] + distances[at] * other.count / count);
        self.count = count;
    }
}

/// The population covariance of each group, whose values are tuples of two doubles.
#[derive(Default)]
struct Covariance {
    groups: Vec<PairMoments>,
}

impl Covariance {
    fn absorb(&mut self, groups: &[u32], group_count: usize, tuples: &Column, of_row: impl Fn(usize) -> PairMoments) {
        self.groups.resize(group_count, PairMoments::default());
        for_each_present(groups, tuples, 0..tuples.len(), |group, row| self.groups[group].absorb(of_row(row)));
    }

    fn take_groups(&mut self, group_count: usize) -> Vec<PairMoments> {
        self.groups.resize(group_count, PairMoments::default());
        take(&mut self.groups)
    }
}

impl Accumulator for Covariance {
    fn update(&mut self, groups: &[u32], group_count: usize, pairs: &Column) {
        let [xs, ys] = [0, 1].map(|at| pairs.member(at).primitives::<f64>());
        self.absorb(groups, group_count, pairs, |row| PairMoments {
            count: 1.0,
            means: [xs[row], ys[row]],
            products: 0.0,
        });
    }

    fn merge(&mut self, groups: &[u32], group_count: usize, states: &Column) {
        let [counts, xs, ys, products] = [0, 1, 2, 3].map(|at| states.member(at).primitives::<f64>());
        self.absorb(groups, group_count, states, |row| PairMoments {
            count: counts[row],
            means: [xs[row], ys[row]],
            products: products[row],
        });
    }

    fn state(&mut self, group_count: usize) -> Column {
        let groups = self.take_groups(group_count);

        let field = |at: usize| {
            Vec::from_iter(groups.iter().map(|own| [own.count, own.means[0], own.means[1], own.products][at]))
        };
        Data::Tuple(Batch::new(group_count, (0..4).map(|at| field(at).into()).collect())).into()
    }

    fn finish(&mut self, group_count: usize) -> Column {
        self.take_groups(group_count).iter().map(|own| (own.count > 0.0).then(|| own.products / own.count)).collect()
    }
}
