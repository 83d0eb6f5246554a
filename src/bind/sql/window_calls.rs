//! A call with OVER: what its function takes, and the frame that it reads.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};

use super::Binder;
use super::aggregates::Aggregate;
use super::casts::{as_key, cast, unified_pair};
use super::functions::{self, coalesce, new_struct};
use super::grouping::{Grouping, Total};
use super::operators::{arithmetic, equal};
use super::scope::Scope;
use super::typed::Typed;
use super::types::{is_integer, is_number};
use super::windows::{Arrangement, Framed, Windows};
use crate::expr::{Expr, SortKey};
use crate::syntax::pig::ast::Arithmetic;
use crate::syntax::sql::ast::{self, Call, Frame, Name, Window};
use crate::syntax::{Diagnostic, Mistakes};
use crate::types::Value;
use crate::types::hive_type::HiveType::{self, BigInt, Date, Double, Int, Timestamp};

pub const NAMES: [&str; 10] = [
    "row_number",
    "rank",
    "dense_rank",
    "percent_rank",
    "cume_dist",
    "ntile",
    "lead",
    "lag",
    "first_value",
    "last_value",
];

/// From the partition's start up to the last row that ties with the current one.
const DEFAULT_FRAME: Frame = Frame { is_range: true, edges: [None, Some(0)] };
const MILLIS_IN_SECOND: i64 = 1000;
const MILLIS_IN_DAY: i64 = 86_400 * MILLIS_IN_SECOND;

/// A window with the parts that it takes from named ones.
#[derive(Default)]
struct Parts<'w> {
    partition_by: &'w [ast::Expr],
    order: &'w [ast::SortKey],
    frame: Option<Frame>,
}

/// One call's window, from which it can ask for results.
struct Over<'b, 'a> {
    binder: &'b mut Binder<'a>,
    windows: &'b mut Windows,
    arrangement: Arrangement,
    frame: Frame,
    limits: Vec<Expr>,
}

impl Binder<'_> {
    pub(super) fn window_call(&mut self, call: &Call, window: &Window, scope: Scope) -> Result<Typed> {
        let name = call.name.text.as_str();
        let Some(place) = scope.windows else {
            let error = Diagnostic::new(call.span, "a window function cannot be used here");
            bail!(
                error.help(
                    "it goes in SELECT, QUALIFY or ORDER BY; to filter by one, use QUALIFY, or a query around this"
                )
            );
        };
        let aggregate = Aggregate::named(name);
        if aggregate.is_none() && !NAMES.contains(&name) {
            let error =
                Diagnostic::new(call.name.span, format!("`{name}` is neither an aggregate nor a window function"));
            bail!(error.suggest(name, NAMES));
        }

        let scope = Scope { windows: None, items: &[], outer_columns: &[], ..scope };
        let parts = parts_of(window, place.named)?;
        let (arguments, (arrangement, limits)) =
            Mistakes::both(self.expressions(&call.arguments, scope), self.arrangement(&parts, scope))?;

        let mut totals = Grouping::default();
        let of_totals =
            aggregate.map(|own| self.aggregate_of(own, call, arguments.clone(), &mut totals)).transpose()?;

        let windows = &mut *place.found.borrow_mut();
        let mut over = Over { binder: self, windows, arrangement, frame: parts.frame.unwrap_or(DEFAULT_FRAME), limits };
        match of_totals {
            Some(value) => over.aggregate(name, value, totals),
            None => over.function(call, arguments),
        }
    }

    /// Also returns the limits of a RANGE's edges.
    fn arrangement(&mut self, parts: &Parts, scope: Scope) -> Result<(Arrangement, Vec<Expr>)> {
        let values = Mistakes::gather(parts.order.iter().map(|key| as_key(self.expression(&key.value, scope)?)));
        let (partition, mut values) = Mistakes::both(self.expressions(parts.partition_by, scope), values)?;

        let edges = parts.frame.filter(|frame| frame.is_range).map_or([None; 2], |frame| frame.edges);
        let mut limits = Vec::new();
        for distance in edges.into_iter().flatten().filter(|&distance| distance != 0) {
            let ([key], [written]) = (&mut values[..], parts.order) else {
                bail!("a RANGE with a number needs one key in ORDER BY; ROWS counts rows");
            };
            *key = measurable(key.clone())?;
            limits.push(moved(key.clone(), if written.is_descending { -distance } else { distance })?.expr);
        }

        let mut order = Vec::new();
        for (value, written) in values.into_iter().zip(parts.order) {
            let null_test = self.is_null_greatest(written).then(|| value.is_null());
            let is_descending = written.is_descending;
            order.extend(null_test.into_iter().chain([value]).map(|key| SortKey { value: key.expr, is_descending }));
        }

        let partition = partition.into_iter().map(|key| Ok(as_key(key)?.expr)).collect::<Result<_>>()?;
        Ok((Arrangement { partition, order }, limits))
    }
}

fn parts_of<'w>(mut window: &'w Window, named: &'w [(Name, Window)]) -> Result<Parts<'w>> {
    let mut parts = Parts::default();

    for _ in 0..=named.len() {
        if parts.partition_by.is_empty() {
            parts.partition_by = &window.partition_by;
        }
        if parts.order.is_empty() {
            parts.order = &window.order;
        }
        parts.frame = parts.frame.or(window.frame);

        let Some(base) = &window.base else { return Ok(parts) };
        let Some((_, found)) = named.iter().find(|(name, _)| name.text == base.text) else {
            let error = Diagnostic::new(base.span, format!("there is no window named `{}`", base.text));
            bail!(error.suggest(&base.text, named.iter().map(|(name, _)| name.text.as_str())));
        };
        window = found;
    }
    bail!("this window is defined by itself")
}

/// A RANGE's key, in a type that has room for its limits.
fn measurable(key: Typed) -> Result<Typed> {
    match &key.ty {
        ty if is_integer(ty) => cast(key, &BigInt),
        HiveType::Float => cast(key, &Double),
        ty if is_number(ty) || matches!(ty, Date | Timestamp) => Ok(key),
        ty => {
            bail!("a RANGE with a number needs a number, a date or a timestamp in ORDER BY, not {ty}; ROWS counts rows")
        }
    }
}

/// A date moves by days, and a timestamp by seconds.
fn moved(key: Typed, distance: i64) -> Result<Typed> {
    match key.ty {
        Date => Typed::call("hive.plus_millis", [key, Typed::bigint(distance * MILLIS_IN_DAY)], Date),
        Timestamp => Typed::call("hive.plus_millis", [key, Typed::bigint(distance * MILLIS_IN_SECOND)], Timestamp),
        _ => arithmetic(key, Arithmetic::Add, Typed::bigint(distance)),
    }
}

impl Over<'_, '_> {
    /// Calls one of the functions of `hive.window`.
    fn result(&mut self, function: &'static str, value: Typed, ty: HiveType) -> Typed {
        self.result_with_tiles(function, value, ty, 1)
    }

    fn result_with_tiles(&mut self, function: &'static str, value: Typed, ty: HiveType, tile_count: i64) -> Typed {
        let call = Framed { function, value: value.expr, frame: self.frame, limits: self.limits.clone(), tile_count };
        self.binder.framed(self.windows, &self.arrangement, call, ty)
    }

    /// As `result`, for a function whose results have the type of its values.
    fn like_value(&mut self, function: &'static str, value: Typed) -> Typed {
        let ty = value.ty.clone();
        self.result(function, value, ty)
    }

    /// For a function that has a frame of its own, whatever the window says.
    fn use_frame(&mut self, frame: Frame) {
        self.frame = frame;
        self.limits.clear();
    }

    fn function(&mut self, call: &Call, arguments: Vec<Typed>) -> Result<Typed> {
        let name = *NAMES.iter().find(|own| **own == call.name.text).expect("the name has been checked");
        let picks_value = matches!(name, "first_value" | "last_value");
        ensure!(!call.is_distinct && !call.is_of_star, "{name} takes neither DISTINCT nor `*`");
        ensure!(picks_value || !call.ignores_nulls, "only first_value and last_value take IGNORE NULLS");

        if !picks_value {
            self.use_frame(DEFAULT_FRAME);
        }
        let unused = Typed::int(1);

        Ok(match (name, &arguments[..]) {
            ("row_number" | "rank" | "dense_rank", []) => self.result(name, unused, Int),
            ("percent_rank" | "cume_dist", []) => self.result(name, unused, Double),
            ("ntile", [count]) => {
                let count =
                    whole_constant(count).filter(|&count| count > 0).context("ntile takes a constant above 0")?;
                self.result_with_tiles(name, unused, Int, count)
            }
            ("lead" | "lag", [value, rest @ ..]) if rest.len() <= 2 => self.shifted(name, value.clone(), rest)?,
            ("first_value" | "last_value", [value, rest @ ..]) if rest.len() <= 1 => {
                let skips_nulls = match rest.first().map(Typed::as_literal) {
                    None => call.ignores_nulls,
                    Some(Some(&Value::Boolean(skips_nulls))) => skips_nulls,
                    Some(_) => bail!("the second argument of {name} is `true` to skip nulls, or `false`"),
                };
                let function = match (name, skips_nulls) {
                    ("first_value", false) => "first",
                    ("first_value", true) => "first_present",
                    (_, false) => "last",
                    (_, true) => "last_present",
                };
                self.like_value(function, value.clone())
            }
            _ => bail!("{name} cannot take {} arguments", arguments.len()),
        })
    }

    /// `lead` or `lag`, as the value in a frame of one row. `rest` may have the distance, and then the default.
    fn shifted(&mut self, name: &str, value: Typed, rest: &[Typed]) -> Result<Typed> {
        let distance = rest.first().map_or(Some(1), whole_constant).filter(|&distance| distance >= 0);
        let distance =
            distance.with_context(|| format!("the distance of {name} must be a constant, and not negative"))?;
        let edge = Some(if name == "lead" { distance } else { -distance });
        self.use_frame(Frame { is_range: false, edges: [edge, edge] });

        let Some(default) = rest.get(1) else { return Ok(self.like_value("first", value)) };
        let [value, default] = unified_pair(value, default.clone())?;
        let is_outside = equal(self.result("count", Typed::int(1), BigInt), Typed::int(0))?;
        is_outside.choose(default, self.like_value("first", value))
    }

    /// `value` reads the columns of `totals`, each of which becomes a result of the window.
    fn aggregate(&mut self, name: &str, value: Typed, totals: Grouping) -> Result<Typed> {
        let is_whole = self.frame.edges == [None, None] || (self.frame.is_range && self.arrangement.order.is_empty());
        let mut results = HashMap::new();

        for (total, column) in totals.totals {
            let result = if is_whole {
                self.binder.partition_total(self.windows, &self.arrangement, total, column.ty)
            } else {
                self.sliding_total(name, total, column.ty)?
            };
            results.insert(column.id, result.expr);
        }

        let expr = value.expr.over(&|column| results.get(&column).cloned());
        Ok(Typed { expr: expr.expect("an aggregate reads only its totals"), ..value })
    }

    fn sliding_total(&mut self, name: &str, total: Total, ty: HiveType) -> Result<Typed> {
        let value = total.argument.unwrap_or_else(|| Typed::int(1));
        if total.is_distinct && total.function.is_some() {
            bail!("DISTINCT needs the whole partition, so its window can have no ORDER BY and no frame");
        }

        Ok(match total.function {
            Some("COUNT" | "COUNT_STAR") => self.result("count", value, ty),
            Some("SUM") => self.like_value("sum", value.with_type(ty)),
            Some("MIN") => self.like_value("min", value),
            Some("MAX") => self.like_value("max", value),
            Some("AVG") => {
                let sum = self.like_value("sum", value.clone().with_type(Double));
                Typed::calculate(sum, Arithmetic::Divide, self.result("count", value, BigInt), Double)
            }
            Some("hive.var_pop") => {
                let [one, zero] = [1, 0].map(|number| Typed::int(number).with_type(Double));
                let of_one = value.is_not_null().choose(new_struct(vec![one, value, zero]), Typed::null())?;

                let moments = self.like_value("moments", of_one);
                let [count, squares] = [0, 2].map(|field| Typed::new(moments.expr.clone().member(field), Double));
                Typed::calculate(squares, Arithmetic::Divide, count, Double)
            }
            None => {
                let of_one = value.is_not_null().choose(functions::call("array", vec![value])?, Typed::null())?;
                let joined = self.like_value(if total.is_distinct { "united" } else { "joined" }, of_one);
                coalesce(vec![joined, Typed::empty_array(ty)?])?
            }
            Some(_) => bail!("{name} needs the whole partition, so its window can have no ORDER BY and no frame"),
        })
    }
}

fn whole_constant(value: &Typed) -> Option<i64> {
    value.as_literal().filter(|_| is_integer(&value.ty))?.as_long()
}
