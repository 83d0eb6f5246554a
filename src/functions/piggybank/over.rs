//! Over and Stitch: SQL's window functions, over a sorted bag.

use anyhow::{Context, Result, ensure};

use crate::batch::{Bags, Batch, Column, Data, NO_ROW};
use crate::functions::aggregates::mean;
use crate::functions::collections::{BAG, bag_of_one};
use crate::functions::large_bags::{BagStore, as_result, in_step};
use crate::functions::registry::Builtins;
use crate::functions::typed::cast_or_null;
use crate::functions::window::{self, Combine, Frame, Results, Window, add, greater, lesser};
use crate::functions::{ANY, Call, Overload, Signature};
use crate::types::{Field, Schema, Type, Value, Zone, cast};

const FUNCTIONS: &str = "count, sum(TYPE), avg(TYPE), min(TYPE), max(TYPE), row_number, first_value, last_value, lead, \
                         lag, rank, dense_rank, percent_rank, ntile and cume_dist";

// The places of Over's arguments, counted from the one after the bag.
const FUNCTION: usize = 0;
const ROWS_BEFORE: usize = 1;
const ROWS_AFTER: usize = 2;
/// The function's own arguments start here.
const FIRST_OWN: usize = 3;

/// As a number of rows before or after, this reaches to the bag's edge.
const UNBOUNDED: i64 = -1;

pub fn register(library: &mut Builtins) {
    let over = Overload::scalar(vec![("bag", BAG), ("function", Type::Chararray), ("more", ANY)], BAG, over);
    let summary = format!(
        "A bag with a result for each tuple. `more` is the rows before and after it in its window, where -1 is all, \
         and the function's own arguments. The option is the result's `type` or `name:type`, or `'true'` for the \
         field's own. The functions are {FUNCTIONS}."
    );
    library.add("Over", &summary, [over.variadic().or_in_pieces(over_pieces).can_fail().described_by(describe_over)]);

    let stitch = Overload::scalar(vec![("bag", BAG), ("more", BAG)], BAG, stitch);
    library.add(
        "Stitch",
        "The first bag, with the fields of the other bags' tuples after those of its own, in order.",
        [stitch.variadic().or_in_pieces(stitch_pieces).described_by(describe_stitched)],
    );
}

fn over(call: &mut Call) -> Result<Column> {
    window::in_memory(&call.arguments[0], |window| declared_results(window, call))
}

fn over_pieces(call: &mut Call, store: &dyn BagStore) -> Result<Column> {
    window::in_pieces(&call.arguments[0], store, |window| declared_results(window, call))
}

fn declared_results<'a>(window: Window<'a>, call: &Call) -> Result<Results<'a>> {
    // As in piggybank, all arguments but the bag are read from one row.
    let arguments = Arguments(call.arguments[1..].iter().map(|column| column.value(0)).collect());
    let declared = result_field(call.signature)?.ty;

    let mut results = arguments.results(window)?;
    Ok(Box::new(move |piece| in_declared_type(results(piece)?, &declared)))
}

/// Those after the bag.
struct Arguments(Vec<Value>);

impl Arguments {
    fn results<'a>(&self, window: Window<'a>) -> Result<Results<'a>> {
        let function = self.0[FUNCTION].to_string().to_lowercase().replace(' ', "");

        Ok(match function.as_str() {
            "row_number" => window.row_numbers(),
            "cume_dist" => window.by_place(|place, size| (place + 1) as f64 / size as f64),
            "ntile" => {
                let tile_count = self.number(FIRST_OWN, None)?;
                ensure!(tile_count > 0, "ntile needs 1 tile or more");
                window.by_place(move |place, size| (place * size.min(tile_count as usize) / size + 1) as i32)
            }
            "rank" => window.ranks(self.rank_fields()?, false),
            "dense_rank" => window.ranks(self.rank_fields()?, true),
            "percent_rank" => window.percent_ranks(self.rank_fields()?),
            "first_value" => window.first_values(&self.frame()?),
            "last_value" => window.last_values(&self.frame()?),
            "lead" | "lag" => {
                let step = self.number(FIRST_OWN, Some(1))?.saturating_mul(if function == "lead" { 1 } else { -1 });
                window.shifted(step as isize, self.0.get(FIRST_OWN + 1).cloned().unwrap_or_default())
            }
            "count" => window.counts(&self.frame()?, None),
            _ => FrameAggregate::parse(&function)
                .with_context(|| format!("Over has no function '{function}'; it has {FUNCTIONS}"))?
                .results(window, &self.frame()?),
        })
    }

    /// An argument that must be a whole number. It may be left out if it has a default.
    fn number(&self, at: usize, default: Option<i64>) -> Result<i64> {
        let number = self.0.get(at).map_or(default, Value::as_long);
        // Users count from 1, and count the bag too.
        let position = at + 2;
        let function = &self.0[FUNCTION];
        number.with_context(|| format!("argument {position} of Over must be a whole number for '{function}'"))
    }

    fn frame(&self) -> Result<Frame> {
        let before = self.number(ROWS_BEFORE, Some(UNBOUNDED))?;
        let after = self.number(ROWS_AFTER, Some(0))?;

        let first = (before != UNBOUNDED).then(|| before.saturating_neg());
        Ok(Frame::Rows([first, (after != UNBOUNDED).then_some(after)]))
    }

    /// The fields that a rank's own arguments number. There must be at least one.
    fn rank_fields(&self) -> Result<Vec<usize>> {
        let field = |at: usize| {
            let number = self.number(at, None)?;
            usize::try_from(number).ok().with_context(|| format!("the bag's tuples have no field {number}"))
        };
        (FIRST_OWN..self.0.len().max(FIRST_OWN + 1)).map(field).collect()
    }
}

/// A function that is written as `sum(int)` is.
struct FrameAggregate {
    /// The type that the values are cast to.
    ty: Type,
    combine: Combine,
    /// Each total is divided by its count.
    is_mean: bool,
}

impl FrameAggregate {
    fn parse(function: &str) -> Option<FrameAggregate> {
        let (name, declared) = function.strip_suffix(')')?.split_once('(')?;

        let combine: Combine = match name {
            "sum" | "avg" => add,
            "min" => lesser,
            "max" => greater,
            _ => return None,
        };
        let ty = match (name, type_named(declared)?) {
            (_, Type::Bytearray) => Type::Double,
            ("min" | "max", ty) => ty,
            (_, Type::Int | Type::Long) => Type::Long,
            (_, Type::Float | Type::Double) => Type::Double,
            (_, big) if big.is_numeric() => big,
            _ => return None,
        };
        Some(FrameAggregate { ty, combine, is_mean: name == "avg" })
    }

    fn results<'a>(self, window: Window<'a>, frame: &Frame) -> Results<'a> {
        let mut totals = window.totals(frame, Some(self.ty.clone()), self.combine);
        if !self.is_mean {
            return totals;
        }

        let mut counts = window.counts(frame, Some(self.ty));
        Box::new(move |piece| {
            let counts = counts(piece)?.primitives::<i64>();
            let means = totals(piece)?.values().zip(&counts).map(|(total, &count)| mean(total, count)).collect();
            Ok(Column::from_values(means))
        })
    }
}

fn describe_over(signature: &Signature) -> Result<Field> {
    Ok(Field::unnamed(bag_of_one(result_field(signature)?)))
}

/// The field of Over's results, as its option declares it.
fn result_field(signature: &Signature) -> Result<Field> {
    let option = signature.options.first().map_or("false", String::as_str);
    if option.eq_ignore_ascii_case("false") {
        return Ok(Field::unnamed(Type::Bytearray));
    }

    if option.eq_ignore_ascii_case("true") {
        let Some([input]) = signature.arguments[0].ty.inner_schema().map(|schema| &schema[..]) else {
            return Ok(Field::named("result", Type::Bytearray));
        };
        let input_name = input.name.as_deref().unwrap_or("null");
        return Ok(Field::named(format!("{input_name}_over"), input.ty.clone()));
    }

    let (name, ty) = option.split_once(':').unwrap_or(("result", option));
    let ty = type_named(ty).with_context(|| format!("Over's option must name a type, and '{ty}' is none"))?;
    Ok(Field::named(name.trim(), ty))
}

fn type_named(name: &str) -> Option<Type> {
    Type::SCALARS.into_iter().find(|ty| ty.name().eq_ignore_ascii_case(name.trim()))
}

fn in_declared_type(results: Column, declared: &Type) -> Result<Column> {
    let needs_no_cast = matches!(
        (&results.data, declared),
        (Data::Int(_), Type::Int)
            | (Data::Long(_), Type::Long)
            | (Data::Double(_), Type::Double)
            | (_, Type::Bytearray)
    );
    if needs_no_cast {
        return Ok(results);
    }

    let values = results.values().map(|value| cast_result(&value, declared)).collect::<Result<_>>()?;
    Ok(Column::from_values(values))
}

/// Fails if the declared type is an int or a long that cannot hold the number.
fn cast_result(value: &Value, declared: &Type) -> Result<Value> {
    let converted = cast_or_null(value, declared);

    if matches!(declared, Type::Int | Type::Long) && value.ty().is_numeric() {
        let cast_back = cast::to_scalar(&converted, &value.ty(), Zone::UTC);
        ensure!(
            cast_back.as_ref() == Some(value),
            "Over gave {value}, but its option declares {}; DEFINE one for {}",
            declared.described(),
            value.ty().described()
        );
    }
    Ok(converted)
}

fn stitch(call: &mut Call) -> Result<Column> {
    let bags: Vec<Bags> = call.arguments.iter().map(Column::bags).collect();
    Ok(Column::new(Data::Bag(stitched(&bags, call.signature)), call.arguments[0].validity()))
}

fn stitch_pieces(call: &mut Call, store: &dyn BagStore) -> Result<Column> {
    let mut out = store.new_bag();
    in_step(call.arguments, |pieces| {
        let bags: Vec<Bags> = pieces.into_iter().map(Bags::of_one).collect();
        out.push(stitched(&bags, call.signature).rows().clone())
    })?;
    Ok(as_result(out.finish()?).with_nulls(call.arguments[0].validity().as_ref()))
}

fn stitched(arguments: &[Bags], signature: &Signature) -> Bags {
    let first = arguments[0].dense();

    let mut parts = Vec::new();
    for (at, bags) in arguments.iter().enumerate() {
        let is_last = at + 1 == arguments.len();
        let declared = signature.arguments.get(at).and_then(|bag| bag.ty.inner_schema());

        // A bag that runs out leaves nulls, so that the fields of those after it stay in their places.
        let null_count = match declared {
            _ if is_last => 0,
            Some(schema) => schema.len(),
            None => bags.rows().columns().len(),
        };
        parts.push(bags.rows().take_or_null(&partners(&first, bags), null_count));
    }

    let tuples = Batch::side_by_side(first.rows().len(), parts);
    first.with_rows(tuples)
}

/// For each tuple of `first`, the tuple at the same place in that row's bag of `others`, or `NO_ROW` past its end.
fn partners(first: &Bags, others: &Bags) -> Vec<u32> {
    let mut partners = Vec::with_capacity(first.rows().len());
    for (bag, other) in first.slots().iter().zip(others.slots()) {
        let end = partners.len() + bag.len();
        partners.extend(other.range().take(bag.len()).map(|tuple| tuple as u32));
        partners.resize(end, NO_ROW);
    }
    partners
}

/// The tuples have the fields of all the bags, if each has a schema.
fn describe_stitched(signature: &Signature) -> Result<Field> {
    let schemas: Option<Vec<&Schema>> = signature.arguments.iter().map(|bag| bag.ty.inner_schema()).collect();
    let fields = schemas.map(|schemas| schemas.into_iter().flat_map(|schema| schema.iter().cloned()).collect());
    Ok(Field::named("stitched", Type::bag_of(fields)))
}
