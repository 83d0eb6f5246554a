//! COV and COR.

use anyhow::{Result, ensure};

use super::collections::bag_of_each;
use super::registry::Builtins;
use super::{Call, Overload};
use crate::batch::{Batch, Column};
use crate::types::{Field, Type, Value};

/// The sums over two series that both statistics are made from.
#[derive(Default)]
struct Sums {
    count: f64,
    x: f64,
    y: f64,
    xy: f64,
    xx: f64,
    yy: f64,
}

pub fn register(builtins: &mut Builtins) {
    let pairwise = |statistic: fn(Sums) -> f64| {
        let series = Type::bag_of(Some([Field::unnamed(Type::Double)].into()));
        let parameters = vec![("x", series.clone()), ("y", series.clone()), ("more", series)];
        [Overload::scalar(parameters, Type::Bag(None), move |call| for_each_pair(call, statistic))
            .variadic()
            .can_fail()]
    };
    builtins.add(
        "COV",
        "A tuple (name, name, covariance) for each pair of series. Options name the series.",
        pairwise(|sums| (sums.count * sums.xy - sums.x * sums.y) / (sums.count * sums.count)),
    );
    builtins.add(
        "COR",
        "A tuple (name, name, correlation) for each pair of series. Options name the series.",
        pairwise(|sums| {
            let spread = |squares: f64, total: f64| sums.count * squares - total * total;
            (sums.count * sums.xy - sums.x * sums.y) / (spread(sums.xx, sums.x) * spread(sums.yy, sums.y)).sqrt()
        }),
    );
}

fn for_each_pair(call: &Call, statistic: fn(Sums) -> f64) -> Result<Column> {
    let (series, nulls) =
        (call.arguments.iter().map(Column::bags).collect::<Vec<_>>(), Column::nulls_of_any(call.arguments));
    let name = |at: usize| {
        Column::constant(&Value::text(call.option(at).map_or_else(|| format!("var{at}"), str::to_owned)), call.len)
    };
    let mut pairs = Vec::new();
    for (first, xs) in series.iter().enumerate() {
        for (second, ys) in series.iter().enumerate().skip(first + 1) {
            let (x_column, y_column) = (xs.rows().field(0), ys.rows().field(0));
            let (x_values, y_values) = (x_column.primitives::<f64>(), y_column.primitives::<f64>());
            let mut results = Vec::with_capacity(call.len);
            for (row, (xs, ys)) in xs.slots().iter().zip(ys.slots()).enumerate() {
                let is_null = nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
                ensure!(
                    is_null || xs.len() == ys.len(),
                    "the series have {} and {} values, and must be as long",
                    xs.len(),
                    ys.len()
                );
                let mut sums = Sums::default();
                for (x, y) in xs.range().zip(ys.range()).filter(|&(x, y)| !x_column.is_null(x) && !y_column.is_null(y))
                {
                    let (x, y) = (x_values[x], y_values[y]);
                    (sums.count, sums.x, sums.y) = (sums.count + 1.0, sums.x + x, sums.y + y);
                    (sums.xy, sums.xx, sums.yy) = (sums.xy + x * y, sums.xx + x * x, sums.yy + y * y);
                }
                results.push(statistic(sums));
            }
            pairs.push(Batch::new(call.len, vec![name(first), name(second), results.into()]));
        }
    }
    Ok(bag_of_each(call.len, &pairs).with_nulls(nulls.as_ref()))
}
