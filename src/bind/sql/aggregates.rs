//! The aggregates: what each takes, and the totals that it is worked out from.

use anyhow::{Context, Result, bail, ensure};

use super::Binder;
use super::casts::{as_key, cast};
use super::functions::{self, new_struct};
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
use crate::types::hive_type::HiveType::{
    self, Array, BigInt, Binary, Boolean, Decimal, Double, Int, Map, Timestamp, Void,
};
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
    ApproximatePercentile,
    Median,
    OfPairs(Statistic),
}

/// Of the rows in which neither of two numbers is null. The first is y, and the second is x.
#[derive(Clone, Copy, PartialEq)]
pub enum Statistic {
    Count,
    Covariance(Of),
    Correlation,
    Slope,
    Intercept,
    Determination,
    MeanOfX,
    MeanOfY,
    SquaresOfX,
    SquaresOfY,
    Products,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Of {
    Population,
    Sample,
}

pub const AGGREGATES: [(&str, Aggregate); 30] = [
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
    ("percentile_approx", Aggregate::ApproximatePercentile),
    ("covar_pop", Aggregate::OfPairs(Statistic::Covariance(Of::Population))),
    ("covar_samp", Aggregate::OfPairs(Statistic::Covariance(Of::Sample))),
    ("corr", Aggregate::OfPairs(Statistic::Correlation)),
    ("regr_count", Aggregate::OfPairs(Statistic::Count)),
    ("regr_slope", Aggregate::OfPairs(Statistic::Slope)),
    ("regr_intercept", Aggregate::OfPairs(Statistic::Intercept)),
    ("regr_r2", Aggregate::OfPairs(Statistic::Determination)),
    ("regr_avgx", Aggregate::OfPairs(Statistic::MeanOfX)),
    ("regr_avgy", Aggregate::OfPairs(Statistic::MeanOfY)),
    ("regr_sxx", Aggregate::OfPairs(Statistic::SquaresOfX)),
    ("regr_syy", Aggregate::OfPairs(Statistic::SquaresOfY)),
    ("regr_sxy", Aggregate::OfPairs(Statistic::Products)),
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

        if let Aggregate::OfPairs(statistic) = aggregate {
            ensure!(!is_distinct, "{name} does not take DISTINCT");
            let pair = arguments.try_into().ok().with_context(|| format!("{name} takes two numbers"))?;
            return values.of_pairs(statistic, pair);
        }

        // The result is that of as many bins as there are distinct values, whatever number is asked for.
        if aggregate == Aggregate::ApproximatePercentile && arguments.len() == 3 {
            arguments.pop();
        }
        let is_percentile = matches!(aggregate, Aggregate::Percentile | Aggregate::ApproximatePercentile);
        let share = if is_percentile { arguments.pop() } else { None };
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
            Aggregate::Min if is_complex(&ty) || ty == Binary => Ok(values.total(Some("hive.min"), None, ty)),
            Aggregate::Max if is_complex(&ty) || ty == Binary => Ok(values.total(Some("hive.max"), None, ty)),
            Aggregate::Min => cast_back(values.total(Some("MIN"), None, ty), &written_type),
            Aggregate::Max => cast_back(values.total(Some("MAX"), None, ty), &written_type),
            Aggregate::Variance(of) => values.variance(of),
            Aggregate::Deviation(of) => Typed::call("SQRT", [values.variance(of)?], Double),
            Aggregate::CollectList | Aggregate::CollectSet => Ok(values.total(None, None, Array(ty.into()))),
            Aggregate::Percentile => values.percentiles("hive.percentile", share),
            Aggregate::ApproximatePercentile => values.percentiles("hive.percentile_approx", share),
            Aggregate::OfPairs(_) => unreachable!("it has two arguments"),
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
        self.corrected(of_population, of)
    }

    /// The variance or the covariance of a population, or that of a sample as worked out from it.
    fn corrected(&mut self, of_population: Typed, of: Of) -> Result<Typed> {
        if of == Of::Population {
            return Ok(of_population);
        }

        let count = self.count();
        let one_fewer = Typed::calculate(count.clone(), Arithmetic::Subtract, Typed::int(1), BigInt);
        quotient(product(of_population, count), one_fewer)
    }

    /// `share` is a constant, or an array of them, which gives an array.
    fn percentiles(&mut self, function: &'static str, share: Option<Typed>) -> Result<Typed> {
        const NOT_CONSTANT: &str = "a percentile must be a constant, or an array of constants";

        let share = share.context(NOT_CONSTANT)?;
        let mut percentile = |share: Expr| {
            let share = Typed::new(share, Double);
            ensure!(share.as_literal().is_some(), NOT_CONSTANT);
            Ok(self.total(Some(function), Some(share.expr), Double))
        };
        if !matches!(share.ty, Array(_)) {
            return percentile(number(share)?.expr);
        }

        let is_written_out =
            share.expr.function().is_some_and(|own| own.is_builtin("TOBAG") || share.expr.args.is_empty());
        ensure!(is_written_out, NOT_CONSTANT);
        let percentiles: Vec<Typed> = share.expr.args.into_iter().map(percentile).collect::<Result<_>>()?;
        let has_values = compare(self.count(), Comparator::Plain(Comparison::Greater), Typed::int(0))?;
        has_values.choose(functions::call("array", percentiles)?, Typed::null())
    }

    fn of_pairs(&mut self, statistic: Statistic, pair: [Typed; 2]) -> Result<Typed> {
        let pair = all_or_null(pair.into_iter().map(as_double).collect::<Result<_>>()?)?;
        let [y, x] = [0, 1].map(|field| Typed::new(pair.expr.clone().member(field), Double));

        let mut total = |function: &'static str, argument: &Typed| {
            self.argument = Some(argument.clone());
            self.total(Some(function), None, if function == "COUNT" { BigInt } else { Double })
        };
        let covariance = total("hive.covar_pop", &pair);

        Ok(match statistic {
            Statistic::Count => total("COUNT", &x),
            Statistic::MeanOfX => total("AVG", &x),
            Statistic::MeanOfY => total("AVG", &y),
            Statistic::SquaresOfX => product(total("hive.var_pop", &x), total("COUNT", &x)),
            Statistic::SquaresOfY => product(total("hive.var_pop", &y), total("COUNT", &x)),
            Statistic::Products => product(covariance, total("COUNT", &x)),
            Statistic::Slope => quotient(covariance, total("hive.var_pop", &x))?,
            Statistic::Intercept => {
                let rise = product(quotient(covariance, total("hive.var_pop", &x))?, total("AVG", &x));
                Typed::calculate(total("AVG", &y), Arithmetic::Subtract, rise, Double)
            }
            Statistic::Correlation => {
                let variances = product(total("hive.var_pop", &x), total("hive.var_pop", &y));
                quotient(covariance, Typed::call("SQRT", [variances], Double)?)?
            }
            // A level line fits perfectly.
            Statistic::Determination => {
                let explained = quotient(product(covariance.clone(), covariance), total("hive.var_pop", &x))?;
                let share = quotient(explained.clone(), total("hive.var_pop", &y))?;
                explained.is_not_null().choose(functions::coalesce(vec![share, Typed::int(1)])?, Typed::null())?
            }
            Statistic::Covariance(of) => {
                self.argument = Some(x);
                self.corrected(covariance, of)?
            }
        })
    }
}

fn product(left: Typed, right: Typed) -> Typed {
    Typed::calculate(left, Arithmetic::Multiply, right, Double)
}

/// Null, with no warning, unless the divisor is above zero.
fn quotient(dividend: Typed, divisor: Typed) -> Result<Typed> {
    let can_divide = compare(divisor.clone(), Comparator::Plain(Comparison::Greater), Typed::int(0))?;
    can_divide.choose(Typed::calculate(dividend, Arithmetic::Divide, divisor, Double), Typed::null())
}

/// A timestamp counts as its seconds.
fn as_double(value: Typed) -> Result<Typed> {
    cast(if value.ty == Timestamp { value } else { number(value)? }, &Double)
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
            ty @ Map(..) => bail!("{name} cannot take {ty}"),
            _ => Ok(value),
        },
        Aggregate::Sum | Aggregate::Mean if value.ty != Timestamp => number(value),
        _ => as_double(value),
    }
}

/// The least or the greatest value, in the type that the values had before `as_taken`.
fn cast_back(extreme: Typed, ty: &HiveType) -> Result<Typed> {
    if *ty == Void { Ok(extreme) } else { cast(extreme, ty) }
}
