//! Pig's rules of types: which casts it allows, where two types meet, and what its operators take.

use anyhow::{Result, bail};

use super::Named;
use crate::bind::casts::{self, coerce};
use crate::bind::limits;
use crate::expr::{CastCause, Expr, Op};
use crate::syntax::pig::ast::{Arithmetic, Comparison};
use crate::syntax::{Diagnostic, Span};
use crate::types::{Field, Type, Value, cast};

/// Casts without checking that Pig would allow it.
pub(super) fn cast_to(value: Named, to: &Type) -> Named {
    cast_because(CastCause::Implicit, value, to)
}

pub(super) fn cast_because(cause: CastCause, value: Named, to: &Type) -> Named {
    Named { expr: casts::cast(value.expr, to, cause, value.name.as_deref()), name: value.name }
}

/// A cast that the script has at `span`.
pub(super) fn checked_cast(value: Named, to: &Type, span: Span) -> Result<Named> {
    let from = value.ty();
    if !cast::is_allowed(from, to) {
        bail!(refused_cast(from, to, span));
    }

    let span = if cast::is_identity(from, to) { value.expr.span } else { span };
    let Named { expr, name } = cast_because(CastCause::Written, value, to);
    Ok(Named { expr: expr.at(span), name })
}

fn refused_cast(from: &Type, to: &Type, span: Span) -> Diagnostic {
    let show = |ty: &Type| if from.same_kind(to) { ty.to_string() } else { ty.described() };
    let error = Diagnostic::new(span, format!("{} cannot be cast to {}", show(from), show(to)));

    match (from, to) {
        (Type::DateTime, _) => error.help("use ToString, ToMilliSeconds or ToUnixTime"),
        (_, Type::DateTime) => error.help("use ToDate"),
        (Type::Bag(_), _) if !to.is_complex() => {
            error.help("a bag holds many values: use FLATTEN, BagToString or an aggregate such as MAX")
        }
        _ => error,
    }
}

/// The type in which values of two types meet, at every depth. Names come from the first.
pub(super) fn meeting_type(left: &Type, right: &Type) -> Option<Type> {
    let common = cast::common_type(left, right)?;
    if !left.same_kind(right) || !left.is_complex() {
        return Some(common);
    }

    Some(match (left, right) {
        (Type::Map(Some(ours)), Type::Map(Some(theirs))) => Type::map_of(meeting_type(ours, theirs)?),
        (Type::Map(_), _) => Type::Map(None),
        // `{}` holds nothing that could disagree.
        (Type::Bag(None), other) | (other, Type::Bag(None)) => other.clone(),
        _ => match (left.inner_schema(), right.inner_schema()) {
            (Some(ours), Some(theirs)) if ours.len() == theirs.len() => {
                let meet = |(ours, theirs): (&Field, &Field)| Some(ours.retyped(meeting_type(&ours.ty, &theirs.ty)?));
                left.with_inner_schema(Some(ours.iter().zip(theirs.iter()).map(meet).collect::<Option<_>>()?))
            }
            (Some(_), Some(_)) => return None,
            _ => left.with_inner_schema(None),
        },
    })
}

/// `(5)` is a tuple in Pig, but beside a simple value it can only have been meant as 5.
pub(super) fn unwrapped(value: Named, other: &Type) -> Named {
    match value.expr.as_constant() {
        Some(Value::Tuple(fields)) if fields.len() == 1 && !other.is_complex() && !other.is_untyped() => {
            Named::unnamed(Expr::constant(fields[0].clone()).at(value.expr.span))
        }
        _ => value,
    }
}

/// `map#'key'`. The key `null` finds nothing.
pub(super) fn look_up(map: Named, key: Option<&str>, span: Span) -> Result<Expr> {
    if !map.ty().is_untyped() && !matches!(map.ty(), Type::Map(_)) {
        bail!(Diagnostic::new(span, format!("`#` looks a key up in a map, and this is {}", map.ty().described())));
    }

    let ty = map.ty().map_values();
    let Some(key) = key else { return Ok(Expr::null_of(ty)) };
    Ok(Expr::new(Op::Lookup(key.into()), [coerce(map.expr, &Type::Map(None), map.name.as_deref())], ty))
}

/// The error for an operator of numbers that is given these types.
fn not_numbers(message: String, types: &[&Type], span: Span) -> Diagnostic {
    let error = Diagnostic::new(span, message);

    if types.iter().any(|ty| matches!(ty, Type::Bag(_))) {
        error.help(
            "a bag holds many values: compute on each row before the GROUP, or in a nested FOREACH, and then aggregate",
        )
    } else if types.contains(&&Type::Chararray) {
        error.help("cast text to a number, as in `(int)x`; CONCAT joins strings")
    } else if types.contains(&&Type::DateTime) {
        error.help("use AddDuration, or a function such as DaysBetween")
    } else {
        error
    }
}

pub(super) fn negation(value: Named, span: Span) -> Result<Expr> {
    let ty = if value.ty().is_untyped() { Type::Double } else { value.ty().clone() };
    if !ty.is_numeric() {
        bail!(not_numbers(format!("{} cannot be negated", ty.described()), &[&ty], span));
    }
    Ok(Expr::new(Op::Negate, [cast_to(value, &ty).expr], ty))
}

pub(super) fn arithmetic(operator: Arithmetic, [left, right]: [Named; 2], span: Span) -> Result<Expr> {
    let is_remainder = operator == Arithmetic::Remainder;
    let refusal =
        || format!("`{}` cannot take {} and {}", operator.symbol(), left.ty().described(), right.ty().described());

    let ty = match cast::common_type(left.ty(), right.ty()) {
        Some(Type::Null | Type::Bytearray) if !is_remainder => Type::Double,
        Some(Type::Null | Type::Bytearray | Type::Float | Type::Double | Type::BigDecimal) if is_remainder => {
            bail!(Diagnostic::new(span, refusal()).help("`%` takes whole numbers: cast with `(long)`"))
        }
        Some(number) if number.is_numeric() => number,
        _ => bail!(not_numbers(refusal(), &[left.ty(), right.ty()], span)),
    };
    Ok(Expr::new(Op::Arithmetic(operator), [left, right].map(|side| cast_to(side, &ty).expr), ty))
}

pub(super) fn comparison(operator: Comparison, [left, right]: [Named; 2], span: Span) -> Result<Expr> {
    let ty = match meeting_type(left.ty(), right.ty()) {
        Some(ty) => ty,
        // Tuples of different shapes are compared as they are, and found unequal.
        None if cast::common_type(left.ty(), right.ty()).is_some() => Type::Bytearray,
        None => bail!(refused_comparison(left.ty(), right.ty(), span)),
    };

    if !operator.is_equality() && (ty.is_complex() || ty == Type::Boolean) {
        let message = format!("`{}` cannot order {}s; they take only == and !=", operator.symbol(), ty.name());
        bail!(Diagnostic::new(span, message));
    }
    Ok(Expr::compare(cast_to(left, &ty).expr, operator, cast_to(right, &ty).expr).at(span))
}

fn refused_comparison(left: &Type, right: &Type, span: Span) -> Diagnostic {
    let error = Diagnostic::new(span, format!("{} cannot be compared with {}", left.described(), right.described()));

    error.help(match (left, right) {
        (Type::Bag(_), _) | (_, Type::Bag(_)) => {
            "a bag holds many values: aggregate it, or FILTER it in a FOREACH block"
        }
        (Type::DateTime, _) | (_, Type::DateTime) => "make a datetime with ToDate('2020-01-31')",
        (Type::Chararray, other) | (other, Type::Chararray) if other.is_numeric() => {
            "write a number without quotes, or cast the text, as in `(double)x`"
        }
        _ => "cast one side, so that both have the same type",
    })
}

/// IN is OR of equalities.
pub(super) fn membership(value: Named, choices: Vec<Named>, span: Span) -> Result<Expr> {
    limits::check_copies(&value.expr, choices.len(), span)?;

    let tests = choices.into_iter().map(|choice| comparison(Comparison::Equal, [value.clone(), choice], span));
    let tests = tests.collect::<Result<Vec<Expr>>>()?;

    // Choices of different types may each have the value cast in another way.
    let value = &tests[0].args[0];
    if tests.iter().all(|test| test.args[0] == *value)
        && let Some(test) = Expr::among_constants(value, tests.iter().map(|test| &test.args[1]))
    {
        return Ok(test);
    }
    Ok(Expr::boolean(Op::Or, tests))
}

/// The type in which all of the values meet. An error calls them `what`.
pub(super) fn shared_type(values: &[Named], what: &str, span: Span) -> Result<Type> {
    let mut ty = Type::Null;
    for value in values {
        let Some(met) = meeting_type(&ty, value.ty()) else {
            let message = format!("the {what} have different types: {ty} and {}", value.ty());
            bail!(Diagnostic::new(span, message).help("cast one of them, so that both have the same type"));
        };
        ty = met;
    }
    Ok(ty)
}

/// A CASE with a value for each condition, and one more for none.
pub(super) fn case(conditions: Vec<Expr>, values: Vec<Named>, span: Span) -> Result<Named> {
    let ty = shared_type(&values, "branches", span)?;

    // Pig describes the result by the first branch alone, which may say less than is known.
    let first = without_null_types(values[0].ty());
    let described = if first.is_complex() && cast::is_identity(&ty, &first) { first } else { ty.clone() };
    let name = values[0].name.clone();

    let values = values.into_iter().map(|value| cast_to(value, &ty).expr);
    Ok(Named { expr: Expr::case(conditions, values, described).at(span), name })
}

fn without_null_types(ty: &Type) -> Type {
    match ty.inner_schema() {
        Some(fields) => {
            let fields = fields.iter().map(|field| field.retyped(without_null_types(&field.ty)));
            ty.with_inner_schema(Some(fields.collect()))
        }
        None if *ty == Type::Null => Type::Bytearray,
        None => ty.clone(),
    }
}
