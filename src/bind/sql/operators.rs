//! SQL's arithmetic, comparisons, subscripts and members.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};

use super::casts::{cast, comparable, comparable_pair, rounded, to_field_text};
use super::sharing::{share, share_beside};
use super::typed::{self, Typed};
use super::types::{
    Digits, MIN_SCALE, common_type, decimal, holds_arrays, is_complex, is_integer, is_moment, is_number, is_text,
};
use crate::bind::calls::native_call;
use crate::expr::{Expr, Op};
use crate::syntax::Diagnostic;
use crate::syntax::pig::ast::Arithmetic;
use crate::syntax::sql::ast::{BinaryOperator, Comparator, Comparison, Name};
use crate::types::hive_type::HiveType::{self, *};

/// A quotient with this many decimals is never rounded up to a whole number that it has not reached.
const SPARE_DECIMALS: u32 = 40;
/// Room for any decimal's digits, with those to spare.
const AMPLE_PRECISION: u32 = 200;

/// The value as an operand of arithmetic. Text is read as a double.
pub fn number(value: Typed) -> Result<Typed> {
    match &value.ty {
        ty if is_number(ty) => Ok(value),
        ty if is_text(ty) || *ty == Void => cast(value, &Double),
        ty if is_moment(ty) => bail!("this takes a number, not a {ty}; date_add and datediff work on dates"),
        ty => bail!("this takes a number, not {ty}"),
    }
}

pub fn negated(value: Typed) -> Result<Typed> {
    let Typed { expr, ty } = number(value)?;
    wrapped(Typed::new(Expr::new(Op::Negate, [expr], ty.to_pig()), ty))
}

/// A result that overflows a tinyint or a smallint keeps its low bits, as one of an int does.
pub fn wrapped(result: Typed) -> Result<Typed> {
    match result.ty.clone() {
        ty @ (TinyInt | SmallInt) => cast(result.with_type(Int), &ty),
        _ => Ok(result),
    }
}

pub fn binary(left: Typed, operator: BinaryOperator, right: Typed) -> Result<Typed> {
    let moves_date = left.ty == Date && is_integer(&right.ty);

    match operator {
        BinaryOperator::Add if moves_date => super::functions::call("date_add", vec![left, right]),
        BinaryOperator::Subtract if moves_date => super::functions::call("date_sub", vec![left, right]),
        BinaryOperator::Add => arithmetic(left, Arithmetic::Add, right),
        BinaryOperator::Subtract => arithmetic(left, Arithmetic::Subtract, right),
        BinaryOperator::Multiply => arithmetic(left, Arithmetic::Multiply, right),
        BinaryOperator::Divide => arithmetic(left, Arithmetic::Divide, right),
        BinaryOperator::Remainder => arithmetic(left, Arithmetic::Remainder, right),
        BinaryOperator::WholeDivide => whole_quotient(left, right),
        BinaryOperator::Concat => concatenated(left, right),
        BinaryOperator::BitAnd => bitwise(left, operator, "hive.bit_and", right),
        BinaryOperator::BitOr => bitwise(left, operator, "hive.bit_or", right),
        BinaryOperator::BitXor => bitwise(left, operator, "hive.bit_xor", right),
    }
}

/// Both operands as numbers, and the type in which they meet. NULL takes the type of the other.
fn numbers(left: Typed, right: Typed) -> Result<(Typed, Typed, HiveType)> {
    let beside = |value: Typed, other: &HiveType| {
        if value.ty == Void && is_number(other) { cast(value, other) } else { number(value) }
    };

    let left = beside(left, &right.ty)?;
    let right = beside(right, &left.ty)?;
    let ty = common_type([&left.ty, &right.ty])?;
    Ok((left, right, ty))
}

pub fn arithmetic(left: Typed, operator: Arithmetic, right: Typed) -> Result<Typed> {
    let (left, right, ty) = numbers(left, right)?;

    match (operator, &ty) {
        (_, Decimal(..)) => decimal_arithmetic(left, operator, right),
        (Arithmetic::Divide, _) => Ok(Typed::calculate(left, operator, right, Double)),
        // Pig has a remainder of whole numbers only.
        (Arithmetic::Remainder, Float | Double) => {
            let operands = [left, right].map(|operand| operand.with_type(ty.clone()));
            Typed::call("hive.mod", operands, ty)
        }
        _ => wrapped(Typed::calculate(left, operator, right, ty)),
    }
}

fn whole_quotient(left: Typed, right: Typed) -> Result<Typed> {
    let (left, right, ty) = numbers(left, right)?;
    if is_integer(&ty) {
        return Ok(Typed::calculate(left, Arithmetic::Divide, right, BigInt));
    }
    cast(arithmetic(left, Arithmetic::Divide, right)?, &BigInt)
}

fn bitwise(left: Typed, operator: BinaryOperator, function: &str, right: Typed) -> Result<Typed> {
    let (left, right, ty) = numbers(left, right)?;
    ensure!(is_integer(&ty), "`{}` takes whole numbers, not {ty}", operator.symbol());
    Typed::call(function, [left, right], ty)
}

/// A chain of `||` is one call, so that each part is copied once.
fn concatenated(left: Typed, right: Typed) -> Result<Typed> {
    let left = cast(left, &String)?.expr;
    let is_chain = left.function().is_some_and(|function| function.is_builtin("CONCAT"));

    let mut parts = if is_chain { left.args } else { vec![left] };
    parts.push(cast(right, &String)?.expr);
    Ok(Typed::new(native_call("CONCAT", Vec::new(), parts)?, String))
}

fn decimal_arithmetic(left: Typed, operator: Arithmetic, right: Typed) -> Result<Typed> {
    let [ours, theirs] = [&left, &right].map(digits_of_operand);
    let (whole, scale) = match operator {
        Arithmetic::Add | Arithmetic::Subtract => (ours.whole.max(theirs.whole) + 1, ours.scale.max(theirs.scale)),
        Arithmetic::Multiply => (ours.whole + theirs.whole + 1, ours.scale + theirs.scale),
        Arithmetic::Divide => (ours.whole + theirs.scale, (ours.scale + theirs.precision() + 1).max(MIN_SCALE)),
        Arithmetic::Remainder => (ours.whole.min(theirs.whole), ours.scale.max(theirs.scale)),
    };
    let ty = decimal(whole, scale);

    match operator {
        Arithmetic::Divide => decimal_quotient(left, right, &ty),
        Arithmetic::Remainder => decimal_remainder(left, right, &ty),
        _ if ty == Decimal(whole + scale, scale) => Ok(Typed::calculate(left, operator, right, ty)),
        _ => rounded("hive.decimal", Typed::calculate(left, operator, right, ty.clone()), &ty),
    }
}

/// A whole constant has only the digits that it is written with.
fn digits_of_operand(operand: &Typed) -> Digits {
    match operand.as_literal().and_then(|value| value.as_long()).filter(|_| is_integer(&operand.ty)) {
        Some(number) => Digits { whole: number.unsigned_abs().to_string().len() as u32, scale: 0 },
        None => Digits::of(&operand.ty).unwrap_or_default(),
    }
}

pub fn decimal_quotient(dividend: Typed, divisor: Typed, ty: &HiveType) -> Result<Typed> {
    let digits = Digits::of(ty).unwrap_or_default();
    let arguments = [dividend, divisor, Typed::int(digits.precision() as i32), Typed::int(digits.scale as i32)];
    Typed::call("hive.quotient", arguments, ty.clone())
}

/// Pig has no remainder of decimals, so the divisor's whole multiples are taken off.
fn decimal_remainder(dividend: Typed, divisor: Typed, ty: &HiveType) -> Result<Typed> {
    share([dividend, divisor], |[dividend, divisor]| {
        let quotient = decimal_quotient(dividend.clone(), divisor.clone(), &Decimal(AMPLE_PRECISION, SPARE_DECIMALS))?;
        let times = rounded("hive.truncate", quotient, &Decimal(AMPLE_PRECISION, 0))?;

        let multiple = Typed::calculate(times, Arithmetic::Multiply, divisor, ty.clone());
        Ok(Typed::calculate(dividend, Arithmetic::Subtract, multiple, ty.clone()))
    })
}

pub fn compare(left: Typed, comparator: Comparator, right: Typed) -> Result<Typed> {
    let operands = comparable_pair(left, right)?;

    match comparator {
        Comparator::Plain(comparison) => compare_comparable(operands, comparison),
        Comparator::NullSafeEqual => share(operands, |operands| {
            let are_null = Expr::and(operands.iter().map(|operand| operand.is_null().expr).collect());
            let are_equal = compare_comparable(operands, Comparison::Equal)?.false_if_null()?;
            Ok(Typed::boolean(Expr::or(vec![are_equal.expr, are_null])))
        }),
    }
}

pub fn equal(left: Typed, right: Typed) -> Result<Typed> {
    compare(left, Comparator::Plain(Comparison::Equal), right)
}

fn compare_comparable(mut operands: [Typed; 2], comparison: Comparison) -> Result<Typed> {
    // To the engine an array is a bag, whose order does not count.
    if comparison.is_equality() && holds_arrays(&operands[0].ty) {
        let are_same = Typed::call("hive.same", operands, Boolean)?;
        return Ok(if comparison == Comparison::Equal { are_same } else { are_same.not() });
    }

    if !comparison.is_equality() {
        let ty = &operands[0].ty;
        ensure!(!is_complex(ty), "`{}` cannot order {ty}", comparison.symbol());

        // Pig does not order booleans.
        if *ty == Boolean {
            operands = operands.map(|operand| operand.with_type(Int));
        }
    }

    let [left, right] = operands;
    Ok(Typed::boolean(Expr::compare(left.expr, comparison, right.expr)))
}

pub fn between(value: Typed, bounds: Vec<Typed>) -> Result<Typed> {
    share_beside(vec![value], bounds, |value, bounds| {
        let comparisons = [Comparison::GreaterOrEqual, Comparison::LessOrEqual].map(Comparator::Plain);
        let tests =
            comparisons.into_iter().zip(bounds).map(|(how, bound)| Ok(compare(value[0].clone(), how, bound)?.expr));
        Ok(Typed::boolean(Expr::and(tests.collect::<Result<_>>()?)))
    })
}

/// Whether the first of `operands` is among the others.
pub fn membership(mut operands: Vec<Typed>) -> Result<Typed> {
    // Choices of different kinds are each compared in their own way: text as text, and with a number as a number.
    let kinds = operands[1..]
        .iter()
        .filter(|choice| choice.ty != Void)
        .map(|choice| (is_text(&choice.ty), is_number(&choice.ty)));
    if BTreeSet::from_iter(kinds).len() > 1 || holds_arrays(&operands[0].ty) {
        let choices = operands.split_off(1);
        return share_beside(operands, choices, |value, choices| {
            let tests = choices.into_iter().map(|choice| Ok(equal(value[0].clone(), choice)?.expr));
            Ok(Typed::boolean(Expr::or(tests.collect::<Result<_>>()?)))
        });
    }

    let mut value = comparable(operands)?;
    let choices = value.split_off(1);

    if let Some(test) = Expr::among_constants(&value[0].expr, choices.iter().map(|choice| &choice.expr)) {
        return Ok(Typed::boolean(test));
    }
    share_beside(value, choices, |value, choices| {
        let test = |choice: Typed| Expr::compare(value[0].expr.clone(), Comparison::Equal, choice.expr);
        Ok(Typed::boolean(Expr::or(choices.into_iter().map(test).collect())))
    })
}

/// An array's element, counted from 0, or a map's value.
pub fn subscript(value: Typed, key: Typed) -> Result<Typed> {
    match value.ty.clone() {
        Array(element) => {
            // A struct is the bag's tuple itself, and any other element is the tuple's one field.
            let tuple = typed::call("hive.tuple_at", [value, cast(key, &Int)?])?;
            let is_struct = matches!(*element, Struct(_));
            Ok(Typed::new(if is_struct { tuple } else { tuple.member(0) }, *element))
        }
        Map(keys, values) => {
            let key = to_field_text(cast(key, &keys)?)?;
            match key.as_text() {
                Some(text) => {
                    Ok(Typed::new(Expr::new(Op::Lookup(text.into()), [value.expr], values.to_pig()), *values))
                }
                None => Typed::call("hive.lookup", [value, key], *values),
            }
        }
        other => bail!("`[…]` takes an array or a map, not {other}"),
    }
}

/// A struct's field, or an array of that field of each struct in an array.
pub fn member(value: Typed, name: &Name) -> Result<Typed> {
    let holder = if let Array(element) = &value.ty { element } else { &value.ty };
    let Struct(fields) = holder else {
        let error = Diagnostic::new(name.span, format!("`.` takes a field of a struct, and this is {}", value.ty));
        bail!(if is_text(holder) { error.help("get_json_object reads a field of JSON text") } else { error });
    };

    let Some(index) = fields.iter().position(|(own, _)| *own == name.text) else {
        let error = Diagnostic::new(name.span, format!("{holder} has no field `{}`", name.text));
        bail!(error.suggest(&name.text, fields.iter().map(|(own, _)| own.as_str())));
    };
    let ty = fields[index].1.clone();

    match (&value.ty, &ty) {
        (Array(_), Struct(_)) => bail!("explode the array to reach a struct within its structs"),
        (Array(_), _) => Ok(Typed::new(value.expr.project(vec![index]), Array(ty.into()))),
        _ => Ok(Typed::new(value.expr.member(index), ty)),
    }
}
