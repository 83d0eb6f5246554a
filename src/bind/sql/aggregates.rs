//! The aggregates: what each takes, and the totals that it is worked out from.

use anyhow::{Result, bail, ensure};

use super::Binder;
use super::casts::{as_key, cast};
use super::functions::new_struct;
use super::grouping::{Grouping, Total};
use super::operators::{compare, decimal_quotient, number};
use super::scope::Scope;
use super::sharing::share_beside;
use super::typed::Typed;
use super::types::{Digits, decimal, is_complex, is_integer};
use crate::expr::Expr;
use crate::syntax::pig::ast::Arithmetic;
use crate::syntax::sql::ast::{Call, Comparator, Comparison};
use crate::syntax::{Diagnostic, Span};
use crate::types::hive_type::HiveType::{self, Array, BigInt, Binary, Boolean, Decimal, Double, Int, Void};
use crate::types::hive_type::MAX_PRECISION;

/// How many more whole digits a sum of decimals has than they do, and how many more decimals their mean has.
const DIGITS_FOR_SUM: u32 = 10;
const DECIMALS_FOR_MEAN: u32 = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Aggregate {
    Count,
    Sum,
    Mean,
    Min,
    Max,
    Variance(Of),
    Deviation(Of),
    CollectList,
    CollectSet,
    Percentile,
    Median,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Of {
    Population,
    Sample,
}

pub const AGGREGATES: [(&str, Aggregate); 17] = [
    ("count", Aggregate::Count),
    ("sum", Aggregate::Sum),
    ("avg", Aggregate::Mean),
    ("mean", Aggregate::Mean),
    ("min", Aggregate::Min),
    ("max", Aggregate::Max),
    ("variance", Aggregate::Variance(Of::Population)),
    ("var_pop", Aggregate::Variance(Of::Population)),
    ("var_samp", Aggregate::Variance(Of::Sample)),
    ("stddev", Aggregate::Deviation(Of::Population)),
    ("std", Aggregate::Deviation(Of::Population)),
    ("stddev_pop", Aggregate::Deviation(Of::Population)),
    ("stddev_samp", Aggregate::Deviation(Of::Sample)),
    ("collect_list", Aggregate::CollectList),
    ("collect_set", Aggregate::CollectSet),
    ("percentile", Aggregate::Percentile),
    ("median", Aggregate::Median),
];

impl Aggregate {
    pub fn named(name: &str) -> Option<Aggregate> {
        AGGREGATES.iter().find(|(own, _)| *own == name).map(|(_, aggregate)| *aggregate)
    }
}

/// The values that one call of an aggregate is over, from which it can ask for totals.
struct Values<'b, 'a> {
    binder: &'b mut Binder<'a>,
    grouping: &'b mut Grouping,
    /// `None` stands for the rows themselves.
    argument: Option<Typed>,
    is_distinct: bool,
    span: Span,
}

impl Binder<'_> {
    pub(super) fn aggregate(&mut self, aggregate: Aggregate, call: &Call, scope: Scope) -> Result<Typed> {
        let name = &call.name.text;
        let Some(grouping) = scope.grouping else {
            let error = Diagnostic::new(call.span, format!("{name} is an aggregate, and cannot be used here"));
            bail!(error.help("aggregates go in SELECT, HAVING and ORDER BY, and not within one another"));
        };

        let arguments =
            self.expressions(&call.arguments, Scope { attached: scope.attached, ..Scope::of(scope.columns) })?;
        self.aggregate_of(aggregate, call, arguments, &mut grouping.borrow_mut())
    }

    /// The aggregate's value, from totals that it adds to `grouping`.
    pub(super) fn aggregate_of(
        &mut self,
        aggregate: Aggregate,
        call: &Call,
        mut arguments: Vec<Typed>,
        grouping: &mut Grouping,
    ) -> Result<Typed> {
        let name = &call.name.text;
        let is_distinct = call.is_distinct || aggregate == Aggregate::CollectSet;
        let mut values = Values { binder: self, grouping, argument: None, is_distinct, span: call.span };

        let is_of_constant = matches!(&arguments[..], [only] if only.as_literal().is_some() && !is_distinct);
        if aggregate == Aggregate::Count && (call.is_of_star || is_of_constant) {
            return Ok(values.total(Some("COUNT_STAR"), None, BigInt));
        }

        let share = if aggregate == Aggregate::Percentile { share_of_percentile(&mut arguments)? } else { None };
        let argument = match arguments.len() {
            1 => arguments.remove(0),
            2.. if aggregate == Aggregate::Count => all_or_null(arguments)?,
            _ => bail!("{name} takes one value{}", if share.is_some() { " and a share" } else { "" }),
        };

        let written_type = argument.ty.clone();
        let argument = as_taken(aggregate, name, argument)?;
        let ty = argument.ty.clone();
        values.argument = Some(if is_distinct { as_key(argument)? } else { argument });

        match aggregate {
            Aggregate::Count => Ok(values.count()),
            Aggregate::Sum => Ok(values.sum(&ty)),
            Aggregate::Mean => values.mean(&ty),
            Aggregate::Min => cast_back(values.total(Some("MIN"), None, ty), &written_type),
            Aggregate::Max => cast_back(values.total(Some("MAX"), None, ty), &written_type),
            Aggregate::Variance(of) => values.variance(of),
            Aggregate::Deviation(of) => Typed::call("SQRT", [values.variance(of)?], Double),
            Aggregate::CollectList | Aggregate::CollectSet => Ok(values.total(None, None, Array(ty.into()))),
            Aggregate::Percentile => Ok(values.total(Some("hive.percentile"), share, Double)),
            Aggregate::Median => Ok(values.total(Some("MEDIAN"), None, Double)),
        }
    }
}

impl Values<'_, '_> {
    fn total(&mut self, function: Option<&'static str>, option: Option<Expr>, ty: HiveType) -> Typed {
        let total =
            Total { function, argument: self.argument.clone(), is_distinct: self.is_distinct, option, span: self.span };
        self.binder.total(&mut self.grouping.totals, total, ty)
    }

    fn count(&mut self) -> Typed {
        self.total(Some("COUNT"), None, BigInt)
    }

    /// `ty` is that of the values.
    fn sum(&mut self, ty: &HiveType) -> Typed {
        let ty = match Digits::of(ty) {
            _ if is_integer(ty) => BigInt,
            Some(Digits { whole, scale }) => decimal((whole + DIGITS_FOR_SUM).min(MAX_PRECISION - scale), scale),
            None => Double,
        };
        self.total(Some("SUM"), None, ty)
    }

    fn mean(&mut self, ty: &HiveType) -> Result<Typed> {
        let &Decimal(precision, scale) = ty else { return Ok(self.total(Some("AVG"), None, Double)) };

        let [precision, scale] = [precision, scale].map(|digits| (digits + DECIMALS_FOR_MEAN).min(MAX_PRECISION));
        decimal_quotient(self.sum(ty), self.count(), &Decimal(precision, scale))
    }

    fn variance(&mut self, of: Of) -> Result<Typed> {
        let of_population = self.total(Some("hive.var_pop"), None, Double);
        if of == Of::Population {
            return Ok(of_population);
        }

        let count = self.count();
        let squares = Typed::calculate(of_population, Arithmetic::Multiply, count.clone(), Double);
        let one_fewer = Typed::calculate(count.clone(), Arithmetic::Subtract, Typed::int(1), BigInt);

        let has_several = compare(count, Comparator::Plain(Comparison::Greater), Typed::int(1))?;
        has_several.choose(Typed::calculate(squares, Arithmetic::Divide, one_fewer, Double), Typed::null())
    }
}

/// Takes the last argument off.
fn share_of_percentile(arguments: &mut Vec<Typed>) -> Result<Option<Expr>> {
    let Some(share) = arguments.pop() else { return Ok(None) };

    let share = cast(share, &Double)?;
    ensure!(share.as_literal().is_some(), "a percentile must be a constant");
    Ok(Some(share.expr))
}

/// `count(DISTINCT a, b)` counts the structs of them in which none is null.
fn all_or_null(values: Vec<Typed>) -> Result<Typed> {
    share_beside(values, Vec::new(), |values, _| {
        let are_present = Typed::boolean(Expr::and(values.iter().map(|value| value.is_not_null().expr).collect()));
        are_present.choose(new_struct(values), Typed::null())
    })
}

/// The value as our own function of a bag takes it.
fn as_taken(aggregate: Aggregate, name: &str, value: Typed) -> Result<Typed> {
    match aggregate {
        Aggregate::Count | Aggregate::CollectList | Aggregate::CollectSet => Ok(value),
        Aggregate::Min | Aggregate::Max => match &value.ty {
            Boolean | Void => cast(value, &Int),
            ty if is_complex(ty) || *ty == Binary => bail!("{name} cannot take {ty}"),
            _ => Ok(value),
        },
        Aggregate::Sum | Aggregate::Mean => number(value),
        Aggregate::Variance(_) | Aggregate::Deviation(_) | Aggregate::Percentile | Aggregate::Median => {
            cast(number(value)?, &Double)
        }
    }
}

/// The least or the greatest value, in the type that the values had before `as_taken`.
fn cast_back(extreme: Typed, ty: &HiveType) -> Result<Typed> {
    if *ty == Void { Ok(extreme) } else { cast(extreme, ty) }
}
