//! COV and COR.

use anyhow::{Result, ensure};

use super::registry::Builtins;
use super::{Call, Overload};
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

pub fn register(builtins: &mut Builtins) {
    let pairwise = |statistic: fn(Sums) -> f64| {
        let series = Type::bag_of(Some([Field::unnamed(Type::Double)].into()));
        let parameters = vec![("x", series.clone()), ("y", series.clone()), ("more", series)];
        [Overload::by_value(parameters, Type::Bag(None), move |bags, call| for_each_pair(&bags, call, statistic))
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

fn for_each_pair(bags: &[Value], call: &Call, statistic: fn(Sums) -> f64) -> Result<Value> {
    let numbers = |bag: &Value| match bag {
        Value::Bag(rows) => Some(rows.iter().map(|row| row.first().and_then(Value::as_double)).collect::<Vec<_>>()),
        _ => None,
    };
    let Some(series) = bags.iter().map(numbers).collect::<Option<Vec<_>>>() else { return Ok(Value::Null) };
    let name = |at: usize| Value::text(call.option(at).map_or_else(|| format!("var{at}"), str::to_owned));
    let mut rows = Vec::new();
    for (first, xs) in series.iter().enumerate() {
        for (second, ys) in series.iter().enumerate().skip(first + 1) {
            ensure!(xs.len() == ys.len(), "the series have {} and {} values, and must be as long", xs.len(), ys.len());
            let pairs = || xs.iter().zip(ys).filter_map(|(&x, &y)| x.zip(y));
            let sum = |term: fn((f64, f64)) -> f64| pairs().map(term).sum::<f64>();
            let sums = Sums {
                count: sum(|_| 1.0),
                x: sum(|(x, _)| x),
                y: sum(|(_, y)| y),
                xy: sum(|(x, y)| x * y),
                xx: sum(|(x, _)| x * x),
                yy: sum(|(_, y)| y * y),
            };
            rows.push(vec![name(first), name(second), Value::Double(statistic(sums))]);
        }
    }
    Ok(Value::Bag(rows))
}
