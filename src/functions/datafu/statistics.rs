//! Quantiles and variance.

use anyhow::{Result, bail, ensure};

use crate::batch::{Batch, Column, Data};
use crate::functions::accumulators::for_each_present;
use crate::functions::aggregates::over_values;
use crate::functions::collections::{BAG, TUPLE};
use crate::functions::exact::ExactVariance;
use crate::functions::large_bags::SortedNumbers;
use crate::functions::quantiles::{count_below, index_reached};
use crate::functions::registry::Builtins;
use crate::functions::typed::as_doubles;
use crate::functions::{Accumulator, BagStore, Call, Overload, Signature};
use crate::types::{Field, Type, Value, compare_doubles};

const MOST_QUANTILES: usize = 100_000;

/// Takes a count of sorted numbers, which is not zero, and a share. Gives the two places whose mean is the quantile.
type Pick = fn(usize, f64) -> [usize; 2];

pub fn register(library: &mut Builtins) {
    library.add(
        "Quantile",
        "A tuple of the quantiles that the options list, or of as many as one option says, evenly spaced. Between two \
         values, it is their mean. Nulls are skipped, and the bag need not be sorted.",
        [quantiles_by(mean_of_neighbours)],
    );
    library.add("Median", "A tuple of the 0.5 Quantile.", [quantiles_by(mean_of_neighbours)]);
    library.add(
        "StreamingQuantile",
        "As Quantile, but between two values it is the lower. It is exact.",
        [quantiles_by(lower_neighbour)],
    );
    library.add("StreamingMedian", "A tuple of the 0.5 StreamingQuantile.", [quantiles_by(lower_neighbour)]);

    let variance = over_values(&Type::Double, Type::Double, |_| Ok(Box::<Variance>::default()));
    library.add("VAR", "The population variance of the values that are not null.", [variance.clone()]);
    for variant in ["DoubleVAR", "FloatVAR", "IntVAR", "LongVAR"] {
        library.add(variant, "", [variance.clone()]);
    }
}

fn quantiles_by(pick: Pick) -> Overload {
    let overload = Overload::scalar(vec![("values", BAG)], TUPLE, move |call| quantiles(call, pick));
    overload.or_in_pieces(move |call, store| quantiles_in_pieces(call, store, pick)).described_by(describe_quantiles)
}

struct Quantile {
    /// The end of its field's name.
    label: String,
    /// The share of the values that lie below it, from 0 to 1.
    share: f64,
}

impl Quantile {
    fn parse(option: &str) -> Result<Quantile> {
        let Ok(share @ 0.0..=1.0) = option.trim().parse::<f64>() else {
            bail!("a quantile is from 0 to 1, and '{option}' is not");
        };
        Ok(Quantile { label: Value::Double(share).to_string().replace('.', "_"), share })
    }
}

/// The quantiles that the options ask for. A median has no options.
fn wanted_quantiles(signature: &Signature) -> Result<Vec<Quantile>> {
    if let [only] = &signature.options[..]
        && let Ok(count @ 2..) = only.trim().parse::<usize>()
    {
        ensure!(count <= MOST_QUANTILES, "there may be at most {MOST_QUANTILES} quantiles");
        let evenly_spaced = |at: usize| Quantile { label: at.to_string(), share: at as f64 / (count - 1) as f64 };
        return Ok((0..count).map(evenly_spaced).collect());
    }

    let is_median = signature.name.ends_with("Median");
    ensure!(
        signature.options.is_empty() == is_median,
        "a Quantile needs options, such as ('0.5', '0.9'), and a Median takes none"
    );
    if is_median {
        return Ok(vec![Quantile::parse("0.5")?]);
    }
    signature.options.iter().map(|option| Quantile::parse(option)).collect()
}

fn describe_quantiles(signature: &Signature) -> Result<Field> {
    let field = |quantile: Quantile| Field::named(format!("quantile_{}", quantile.label), Type::Double);
    let fields = wanted_quantiles(signature)?.into_iter().map(field).collect();
    Ok(Field::unnamed(Type::Tuple(Some(fields))))
}

/// For each bag, a tuple of its quantiles, or null if it has no numbers.
fn quantiles(call: &mut Call, pick: Pick) -> Result<Column> {
    let wanted = wanted_quantiles(call.signature)?;
    let bags = call.arguments[0].bags().dense();
    let values = as_doubles(bags.rows().field(0));
    let numbers = values.primitives::<f64>();

    let mut results: Vec<Vec<Option<f64>>> = vec![Vec::new(); wanted.len()];
    let mut sorted = Vec::new();
    for bag in bags.slots() {
        sorted.clear();
        sorted.extend(bag.range().filter(|&tuple| !values.is_null(tuple)).map(|tuple| numbers[tuple]));
        sorted.sort_unstable_by(|&a, &b| compare_doubles(a, b));

        for (quantile, results) in wanted.iter().zip(&mut results) {
            let places = (!sorted.is_empty()).then(|| pick(sorted.len(), quantile.share));
            results.push(places.map(|[lower, upper]| sorted[lower].midpoint(sorted[upper])));
        }
    }

    let fields: Vec<Column> = results.into_iter().map(Column::from_iter).collect();
    let nulls = fields[0].validity();
    Ok(Column::new(Data::Tuple(Batch::new(call.len, fields)), nulls))
}

fn quantiles_in_pieces(call: &mut Call, store: &dyn BagStore, pick: Pick) -> Result<Column> {
    let wanted = wanted_quantiles(call.signature)?;
    let sorted = SortedNumbers::of(&call.arguments[0].first_bag(), as_doubles, store)?;
    let count = sorted.count();
    if count == 0 {
        return Ok(Column::null(1));
    }

    let places: Vec<usize> = wanted.iter().flat_map(|quantile| pick(count, quantile.share)).collect();
    let fields = sorted.at(&places)?.chunks(2).map(|pair| vec![pair[0].midpoint(pair[1])].into()).collect();
    Ok(Data::Tuple(Batch::new(1, fields)).into())
}

/// The value that the share ends in, or if it ends between two, the lower.
fn lower_neighbour(len: usize, share: f64) -> [usize; 2] {
    [index_reached(len, share); 2]
}

/// The value that the share ends in, or if it ends between two, their mean.
fn mean_of_neighbours(len: usize, share: f64) -> [usize; 2] {
    let [lower, _] = lower_neighbour(len, share);
    let upper = (count_below(len, share) as usize).min(len - 1);
    [lower, upper]
}

/// Sums of some numbers' distances from the first of them. Sums of the numbers themselves would lose the variance of
/// large ones.
#[derive(Clone, Copy, Default)]
struct Distances {
    count: f64,
    /// The first number.
    origin: f64,
    sum: f64,
    squares: f64,
}

impl Distances {
    /// Takes in the distances of other numbers, which are from another origin.
    fn absorb(&mut self, other: Distances) {
        if self.count == 0.0 {
            self.origin = other.origin;
        }
        let shift = if other.count == 0.0 { 0.0 } else { other.origin - self.origin };

        self.count += other.count;
        self.sum = self.sum + other.sum + other.count * shift;
        self.squares = self.squares + other.squares + shift * (2.0 * other.sum + other.count * shift);
    }

    fn variance(&self) -> Option<f64> {
        let Distances { count, sum, squares, .. } = *self;
        (count > 0.0).then(|| (count * squares - sum * sum) / (count * count))
    }
}

/// The population variance of each group.
#[derive(Default)]
struct Variance {
    distances: Vec<Distances>,
}

impl Accumulator for Variance {
    fn update(&mut self, groups: &[u32], group_count: usize, values: &Column) {
        self.distances.resize(group_count, Distances::default());
        for_each_present(groups, values, values.primitives::<f64>().iter(), |group, &value| {
            self.distances[group].absorb(Distances { count: 1.0, origin: value, sum: 0.0, squares: 0.0 });
        });
    }

    fn merge(&mut self, groups: &[u32], group_count: usize, states: &Column) {
        self.distances.resize(group_count, Distances::default());

        let [counts, origins, sums, squares] = [0, 1, 2, 3].map(|at| states.member(at).primitives::<f64>());
        for_each_present(groups, states, 0..states.len(), |group, row| {
            let other = Distances { count: counts[row], origin: origins[row], sum: sums[row], squares: squares[row] };
            self.distances[group].absorb(other);
        });
    }

    fn state(&mut self, group_count: usize) -> Column {
        self.distances.resize(group_count, Distances::default());

        let column = |field: fn(&Distances) -> f64| Column::from(self.distances.iter().map(field).collect::<Vec<_>>());
        let fields = vec![
            column(|group| group.count),
            column(|group| group.origin),
            column(|group| group.sum),
            column(|group| group.squares),
        ];
        Data::Tuple(Batch::new(group_count, fields)).into()
    }

    fn finish(&mut self, group_count: usize) -> Column {
        self.distances.resize(group_count, Distances::default());
        self.distances.iter().map(Distances::variance).collect()
    }

    fn exact(&self) -> Option<Box<dyn Accumulator>> {
        Some(Box::<ExactVariance>::default())
    }
}
