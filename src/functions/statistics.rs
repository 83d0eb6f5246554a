//! COV and COR.

use anyhow::{Result, ensure};
use arrow_buffer::ScalarBuffer;

use super::collections::{BAG, bag_of_each, bag_of_one};
use super::exact::Totals;
use super::large_bags::{BagStore, in_step};
use super::registry::Builtins;
use super::{Call, Overload};
use crate::batch::{Batch, Column};
use crate::types::{Field, Type, Value};

/// The sums over two series that both statistics are made from.
struct Sums {
    count: f64,
    x: f64,
    y: f64,
    xy: f64,
    xx: f64,
    yy: f64,
}

const TERM_COUNT: usize = 6;

/// Adds up `Sums`, some points at a time.
enum Adder {
    Exact(Totals),
    InOrder([f64; TERM_COUNT]),
}

impl Adder {
    fn new(adds_exactly: bool) -> Adder {
        if !adds_exactly {
            return Adder::InOrder([0.0; TERM_COUNT]);
        }
        let mut totals = Totals::default();
        totals.grow(TERM_COUNT);
        Adder::Exact(totals)
    }

    /// A point with a null in either series is left out.
    fn add(&mut self, xs: &Series, ys: &Series, places: impl Iterator<Item = (usize, usize)>) {
        let places = places.filter(|&(x, y)| !xs.column.is_null(x) && !ys.column.is_null(y));
        let points = places.map(|(x, y)| (xs.values[x], ys.values[y]));
        let terms = points.flat_map(|(x, y)| [1.0, x, y, x * y, x * x, y * y].into_iter().enumerate());

        match self {
            Adder::Exact(totals) => terms.for_each(|(at, term)| totals.add(at, term)),
            Adder::InOrder(sums) => terms.for_each(|(at, term)| sums[at] += term),
        }
    }

    fn sums(self) -> Sums {
        let [count, x, y, xy, xx, yy] = match self {
            Adder::Exact(totals) => std::array::from_fn(|at| totals.rounded(at)),
            Adder::InOrder(sums) => sums,
        };
        Sums { count, x, y, xy, xx, yy }
    }
}

/// The first field of some tuples.
struct Series {
    column: Column,
    values: ScalarBuffer<f64>,
}

impl Series {
    fn of(tuples: &Batch) -> Series {
        let column = tuples.field(0);
        Series { values: column.primitives(), column }
    }
}

impl Sums {
    fn covariance(self) -> f64 {
        (self.count * self.xy - self.x * self.y) / (self.count * self.count)
    }

    fn correlation(self) -> f64 {
        let x_spread = self.count * self.xx - self.x * self.x;
        let y_spread = self.count * self.yy - self.y * self.y;
        (self.count * self.xy - self.x * self.y) / (x_spread * y_spread).sqrt()
    }
}

type Statistic = fn(Sums) -> f64;

pub fn register(builtins: &mut Builtins) {
    builtins.add(
        "COV",
        "A tuple (name, name, covariance) for each pair of series. Options name the series.",
        [pairwise(Sums::covariance)],
    );
    builtins.add(
        "COR",
        "A tuple (name, name, correlation) for each pair of series. Options name the series.",
        [pairwise(Sums::correlation)],
    );
}

/// A function of two or more bags of doubles.
fn pairwise(statistic: Statistic) -> Overload {
    let series = bag_of_one(Field::unnamed(Type::Double));
    let parameters = vec![("x", series.clone()), ("y", series.clone()), ("more", series)];
    let in_memory = move |call: &mut Call| for_each_pair(call, |x, y| of_pair(call, x, y, statistic));
    let in_pieces =
        move |call: &mut Call, _: &dyn BagStore| for_each_pair(call, |x, y| of_large_pair(call, x, y, statistic));
    Overload::scalar(parameters, BAG, in_memory).or_in_pieces(in_pieces).variadic().can_fail()
}

/// For each row, a bag with a tuple (name, name, statistic) for each pair of its series.
fn for_each_pair(call: &Call, of_pair: impl Fn(&Column, &Column) -> Result<Vec<f64>>) -> Result<Column> {
    let series = call.arguments;
    let name_of = |at: usize| {
        let name = call.option(at).map_or_else(|| format!("var{at}"), str::to_owned);
        Column::constant(&Value::text(name), call.len)
    };

    let mut pairs = Vec::new();
    for first in 0..series.len() {
        for second in first + 1..series.len() {
            let results = of_pair(&series[first], &series[second])?;
            pairs.push(Batch::new(call.len, vec![name_of(first), name_of(second), results.into()]));
        }
    }
    Ok(bag_of_each(call.len, &pairs).with_nulls(Column::nulls_of_any(series).as_ref()))
}

/// The statistic of each row's two series.
fn of_pair(call: &Call, xs: &Column, ys: &Column, statistic: Statistic) -> Result<Vec<f64>> {
    let null_rows = Column::nulls_of_any(call.arguments);
    let (x_bags, y_bags) = (xs.bags(), ys.bags());
    let (xs, ys) = (Series::of(x_bags.rows()), Series::of(y_bags.rows()));

    let mut results = Vec::with_capacity(call.len);
    for (row, (x_bag, y_bag)) in x_bags.slots().iter().zip(y_bags.slots()).enumerate() {
        if null_rows.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
            check_lengths(x_bag.len(), y_bag.len())?;
        }

        let mut adder = Adder::new(call.task.adds_exactly);
        adder.add(&xs, &ys, x_bag.range().zip(y_bag.range()));
        results.push(statistic(adder.sums()));
    }
    Ok(results)
}

fn of_large_pair(call: &Call, xs: &Column, ys: &Column, statistic: Statistic) -> Result<Vec<f64>> {
    if call.arguments.iter().all(|series| !series.is_null(0)) {
        check_lengths(xs.first_bag().row_count(), ys.first_bag().row_count())?;
    }

    let mut adder = Adder::new(call.task.adds_exactly);
    in_step(&[xs.clone(), ys.clone()], |pieces| {
        let (xs, ys) = (&pieces[0], &pieces[1]);
        adder.add(&Series::of(xs), &Series::of(ys), (0..xs.len()).zip(0..ys.len()));
        Ok(())
    })?;
    Ok(vec![statistic(adder.sums())])
}

fn check_lengths(xs: usize, ys: usize) -> Result<()> {
    ensure!(xs == ys, "the series have {xs} and {ys} values, and must be as long");
    Ok(())
}
