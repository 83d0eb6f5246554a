//! Over and Stitch: SQL's window functions, over a sorted bag.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};

use crate::batch::sort_keys::SortKeys;
use crate::batch::{Bags, Batch, Column, Data, NO_ROW};
use crate::functions::aggregates::{add_big, decimal_mean, to_decimal};
use crate::functions::registry::Builtins;
use crate::functions::{ANY, Call, Overload, Signature};
use crate::types::{Field, Schema, Type, Value, Zone, cast};

const BAG: Type = Type::Bag(None);
const FUNCTIONS: &str = "count, sum(TYPE), avg(TYPE), min(TYPE), max(TYPE), row_number, first_value, last_value, lead, \
                         lag, rank, dense_rank, percent_rank, ntile and cume_dist";

pub fn register(library: &mut Builtins) {
    let parameters = vec![("bag", BAG), ("function", Type::Chararray), ("more", ANY)];
    library.add(
        "Over",
        &format!(
            "A bag with a result for each tuple. `more` is the rows before and after it in its window, where -1 is all, \
             and the function's own arguments. The option is the result's `type` or `name:type`, or `'true'` for the \
             field's own. The functions are {FUNCTIONS}."
        ),
        [Overload::scalar(parameters, BAG, over).variadic().can_fail().described_by(|signature| {
            Ok(Field::unnamed(Type::bag_of(Some([result_field(signature)?].into()))))
        })],
    );
    let describe = |signature: &Signature| {
        let schemas: Option<Vec<&Schema>> = signature.arguments.iter().map(|bag| bag.ty.inner_schema()).collect();
        let fields = schemas.map(|schemas| schemas.into_iter().flat_map(|schema| schema.iter().cloned()).collect());
        Ok(Field::named("stitched", Type::bag_of(fields)))
    };
    library.add(
        "Stitch",
        "The first bag, with the fields of the other bags' tuples after those of its own, in order.",
        [Overload::scalar(vec![("bag", BAG), ("more", BAG)], BAG, stitch).variadic().described_by(describe)],
    );
}

fn stitch(call: &mut Call) -> Result<Column> {
    let first = call.arguments[0].bags().dense();
    let part = |(at, column): (usize, &Column)| {
        let bags = column.bags();
        let pairs = first.slots().iter().zip(bags.slots());
        let places = pairs.flat_map(|(own, other)| {
            other.range().map(|row| row as u32).chain(std::iter::repeat(NO_ROW)).take(own.len())
        });
        // A bag that runs out leaves nulls, so that the fields of those after it stay in their places.
        let declared = call.signature.arguments.get(at).and_then(|bag| bag.ty.inner_schema());
        let width = if at + 1 == call.arguments.len() {
            0
        } else {
            declared.map_or(bags.rows().columns().len(), |schema| schema.len())
        };
        bags.rows().take_or_null(&places.collect::<Vec<u32>>(), width)
    };
    let rows = Batch::side_by_side(first.rows().len(), call.arguments.iter().enumerate().map(part).collect());
    Ok(Column::new(Data::Bag(first.with_rows(rows)), call.arguments[0].validity()))
}

fn type_named(name: &str) -> Option<Type> {
    Type::SCALARS.into_iter().find(|ty| ty.name().eq_ignore_ascii_case(name.trim()))
}

fn result_field(signature: &Signature) -> Result<Field> {
    let Some(option) = signature.options.first().filter(|option| !option.eq_ignore_ascii_case("false")) else {
        return Ok(Field::unnamed(Type::Bytearray));
    };
    if option.eq_ignore_ascii_case("true") {
        let Some([own]) = signature.arguments[0].ty.inner_schema().map(|schema| &schema[..]) else {
            return Ok(Field::named("result", Type::Bytearray));
        };
        return Ok(Field::named(format!("{}_over", own.name.as_deref().unwrap_or("null")), own.ty.clone()));
    }
    let (name, ty) = option.split_once(':').unwrap_or(("result", option));
    Ok(Field::named(
        name.trim(),
        type_named(ty).with_context(|| format!("Over's option must name a type, and '{ty}' is none"))?,
    ))
}

/// As in piggybank, all arguments but the bag are read from one row.
fn over(call: &mut Call) -> Result<Column> {
    let bags = call.arguments[0].bags().dense();
    let arguments: Vec<Value> = call.arguments[1..].iter().map(|column| column.value(0)).collect();
    let window = Window { bags: &bags, arguments: &arguments };
    let results = window.results(&arguments[0].to_string().to_lowercase().replace(' ', ""))?;
    let results = in_declared_type(results, &result_field(call.signature)?.ty)?;
    Ok(Column::new(Data::Bag(bags.with_rows(Batch::of_column(results))), call.arguments[0].validity()))
}

fn in_declared_type(results: Column, to: &Type) -> Result<Column> {
    let convert = |value: Value| {
        let converted = cast::to_scalar(&value, to, Zone::UTC).filter(|_| !value.is_null()).unwrap_or_default();
        let is_cut = matches!(to, Type::Int | Type::Long)
            && value.ty().is_numeric()
            && cast::to_scalar(&converted, &value.ty(), Zone::UTC).as_ref() != Some(&value);
        ensure!(
            !is_cut,
            "Over gave {value}, but its option declares {}; DEFINE one for {}",
            to.described(),
            value.ty().described()
        );
        Ok(converted)
    };
    let is_right = matches!(
        (&results.data, to),
        (Data::Int(_), Type::Int)
            | (Data::Long(_), Type::Long)
            | (Data::Double(_), Type::Double)
            | (_, Type::Bytearray)
    );
    Ok(if is_right { results } else { Column::from_values(results.values().map(convert).collect::<Result<_>>()?) })
}

struct Window<'a> {
    /// They are dense.
    bags: &'a Bags,
    /// The function, the rows before and after, and its own.
    arguments: &'a [Value],
}

impl Window<'_> {
    fn number(&self, at: usize, default: Option<i64>) -> Result<i64> {
        let number = self.arguments.get(at).map_or(default, Value::as_long);
        number
            .with_context(|| format!("argument {} of Over must be a whole number for '{}'", at + 2, self.arguments[0]))
    }

    /// Each tuple's number, with those of its bag.
    fn rows(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.bags.slots().iter().flat_map(|slot| slot.range().map(|row| (row, slot.range())))
    }

    fn frames(&self) -> Result<impl Iterator<Item = Range<usize>>> {
        let (before, after) = (self.number(1, Some(-1))?, self.number(2, Some(0))?);
        Ok(self.rows().map(move |(row, bag)| {
            let within = |at: i64| at.clamp(bag.start as i64, bag.end as i64) as usize;
            let start = if before == -1 { bag.start } else { within((row as i64).saturating_sub(before)) };
            start..if after == -1 { bag.end } else { within((row as i64 + 1).saturating_add(after)).max(start) }
        }))
    }

    fn results(&self, function: &str) -> Result<Column> {
        let values = self.bags.rows().field(0);
        let places = || self.rows().map(|(row, bag)| (row - bag.start, bag.len()));
        Ok(match function {
            "row_number" => places().map(|(at, _)| at as i32 + 1).collect::<Vec<i32>>().into(),
            "cume_dist" => places().map(|(at, len)| (at + 1) as f64 / len as f64).collect::<Vec<f64>>().into(),
            "ntile" => {
                let tiles = usize::try_from(self.number(3, None)?)
                    .ok()
                    .filter(|&tiles| tiles > 0)
                    .context("ntile needs 1 tile or more")?;
                places().map(|(at, len)| (at * tiles.min(len) / len + 1) as i32).collect::<Vec<i32>>().into()
            }
            "rank" | "dense_rank" => self.ranks(function == "dense_rank")?.into(),
            "percent_rank" => {
                let share = |(rank, (_, len)): (i32, (usize, usize))| f64::from(rank - 1) / (len - 1).max(1) as f64;
                self.ranks(false)?.into_iter().zip(places()).map(share).collect::<Vec<f64>>().into()
            }
            "first_value" | "last_value" => {
                let pick =
                    |mut frame: Range<usize>| if function == "first_value" { frame.next() } else { frame.next_back() };
                values.take_or_null(
                    &self.frames()?.map(|frame| pick(frame).map_or(NO_ROW, |row| row as u32)).collect::<Vec<u32>>(),
                )
            }
            "lead" | "lag" => {
                let step = self.number(3, Some(1))?.saturating_mul(if function == "lead" { 1 } else { -1 }) as isize;
                let default = self.arguments.get(4).cloned().unwrap_or_default();
                let source =
                    |(row, bag): (usize, Range<usize>)| row.checked_add_signed(step).filter(|row| bag.contains(row));
                let sources: Vec<u32> = self.rows().map(|row| source(row).unwrap_or(values.len()) as u32).collect();
                Column::concat(&[&values, &Column::constant(&default, 1)]).take(&sources)
            }
            "count" => self.counts(&values)?.into(),
            _ => self.aggregate(function, &values)?,
        })
    }

    fn ranks(&self, is_dense: bool) -> Result<Vec<i32>> {
        let (rows, fields) = (self.bags.rows(), 3..self.arguments.len().max(4));
        let key = |at: usize| {
            let field = self.number(at, None)?;
            ensure!(
                rows.is_empty() || (0..rows.columns().len() as i64).contains(&field),
                "the bag's tuples have no field {field}"
            );
            Ok(rows.field(field as usize))
        };
        let (keys, mut rank) = (SortKeys::encode(rows.len(), &fields.map(key).collect::<Result<Vec<_>>>()?, &[]), 0);
        let next = |(row, bag): (usize, Range<usize>)| {
            if row == bag.start || keys.get(row) != keys.get(row - 1) {
                rank = if is_dense && row > bag.start { rank + 1 } else { (row - bag.start) as i32 + 1 };
            }
            rank
        };
        Ok(self.rows().map(next).collect())
    }

    fn counts(&self, values: &Column) -> Result<Vec<i64>> {
        let mut before = vec![0];
        (0..values.len()).for_each(|row| before.push(before[row] + i64::from(!values.is_null(row))));
        Ok(self.frames()?.map(|frame| before[frame.end] - before[frame.start]).collect())
    }

    fn aggregate(&self, function: &str, values: &Column) -> Result<Column> {
        let parts = function.strip_suffix(')').and_then(|rest| rest.split_once('('));
        let (name, ty) = parts.and_then(|(name, ty)| Some((name, type_named(ty)?))).unwrap_or(("", ANY));
        let (ty, combine): (Type, fn(&Value, &Value) -> Value) = match (name, ty) {
            ("sum" | "avg", Type::Int | Type::Long) => (Type::Long, add),
            ("sum" | "avg", Type::Float | Type::Double | Type::Bytearray) => (Type::Double, add),
            ("sum" | "avg", ty) if ty.is_numeric() => (ty, add),
            ("min" | "max", ty) => {
                let ty = if ty == Type::Bytearray { Type::Double } else { ty };
                (ty, if name == "min" { |a, b| a.min(b).clone() } else { |a, b| a.max(b).clone() })
            }
            _ => bail!("Over has no function '{function}'; it has {FUNCTIONS}"),
        };
        let converted =
            |value: Value| cast::to_scalar(&value, &ty, Zone::UTC).filter(|_| !value.is_null()).unwrap_or_default();
        let values: Vec<Value> = values.values().map(converted).collect();
        let totals = slide(&values, self.frames()?, combine);
        if name != "avg" {
            return Ok(Column::from_values(totals));
        }
        let mean = |(total, count): (Value, i64)| match total {
            Value::Null => Value::Null,
            Value::Long(total) => Value::Double(total as f64 / count as f64),
            Value::Double(total) => Value::Double(total / count as f64),
            big => decimal_mean(&to_decimal(&big), count).into(),
        };
        Ok(Column::from_values(totals.into_iter().zip(self.counts(&Column::from_values(values))?).map(mean).collect()))
    }
}

fn add(left: &Value, right: &Value) -> Value {
    match (left, right) {
        (Value::Long(left), Value::Long(right)) => Value::Long(left.wrapping_add(*right)),
        (Value::Double(left), Value::Double(right)) => Value::Double(left + right),
        _ => add_big(left.clone(), right.clone()),
    }
}

/// Combines the values that are not null in each of some frames that never move back, in time that does not grow with
/// their size. A frame is split at `middle`: what lies before is kept for each start, and what lies after as one total.
fn slide(
    values: &[Value],
    frames: impl Iterator<Item = Range<usize>>,
    combine: fn(&Value, &Value) -> Value,
) -> Vec<Value> {
    /// A frame up to this long is added up from its start, as piggybank does, so that doubles round as they do there.
    const SHORT: usize = 32;
    let join = |left: &Value, right: &Value| match (left, right) {
        (Value::Null, only) | (only, Value::Null) => only.clone(),
        _ => combine(left, right),
    };
    let (mut middle, mut end, mut before, mut after) = (0, 0, Vec::new(), Value::Null);
    let total = |frame: Range<usize>| {
        if frame.start > middle {
            middle = if frame.len() <= SHORT { frame.start } else { frame.end };
            before.clear();
            for value in values[frame.start..middle].iter().rev() {
                before.push(join(value, before.last().unwrap_or(&Value::Null)));
            }
            (end, after) = (middle, Value::Null);
        }
        after = values[end..frame.end].iter().fold(std::mem::take(&mut after), |total, value| join(&total, value));
        end = frame.end;
        join((middle - frame.start).checked_sub(1).map_or(&Value::Null, |at| &before[at]), &after)
    };
    frames.map(total).collect()
}
