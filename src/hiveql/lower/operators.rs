//! SQL's arithmetic, comparisons and subscripts.

use anyhow::{Result, bail, ensure};

use super::casts::{
    cast, common_type, comparable, decimal, digits, is_integer, is_moment, is_number, is_text, rounded,
};
use super::sql::{Level, Sql};
use crate::types::hive_type::HiveType::{self, *};

/// Hive's order, from the loosest.
pub fn precedence(operator: &str) -> usize {
    ["|", "&", "||", "+ -", "* / % div", "^"]
        .iter()
        .position(|same| same.split(' ').any(|own| own == operator))
        .unwrap_or(0)
}

/// Text is read as a double. Hive widens small integers too.
pub fn number(value: Sql) -> Result<Sql> {
    match &value.ty {
        TinyInt | SmallInt => cast(value, &Int),
        ty if is_number(ty) => Ok(value),
        ty if is_text(ty) || *ty == Void => cast(value, &Double),
        ty if is_moment(ty) => bail!("this takes a number, not a {ty}; date_add and datediff work on dates"),
        ty => bail!("this takes a number, not {ty}"),
    }
}

pub fn negated(value: Sql) -> Result<Sql> {
    let value = number(value)?;
    Ok(Sql::new(
        format!(
            "-{}",
            if value.text.starts_with('-') { format!("({})", value.text) } else { value.above(Level::Sign) }
        ),
        value.ty,
        Level::Sign,
    ))
}

pub fn arithmetic(left: Sql, operator: &str, right: Sql) -> Result<Sql> {
    if operator == "||" {
        return Ok(Sql::call("CONCAT", &[cast(left, &String)?, cast(right, &String)?], String));
    }
    let like = |value: Sql, other: &HiveType| {
        if value.ty == Void && is_number(other) { cast(value, other) } else { number(value) }
    };
    let left = like(left, &right.ty)?;
    let right = like(right, &left.ty)?;
    let (met, level) =
        (common_type([&left.ty, &right.ty])?, if "+-".contains(operator) { Level::Sum } else { Level::Product });
    let both = |ty: &HiveType| anyhow::Ok([cast(left.clone(), ty)?, cast(right.clone(), ty)?]);
    let plain =
        |operator: &str, ty: HiveType| both(&ty).map(|[left, right]| Sql::binary(&left, operator, &right, level, ty));
    match operator {
        "&" | "|" | "^" => {
            ensure!(is_integer(&met), "`{operator}` takes whole numbers, not {met}");
            let function = ["hive.bit_and", "hive.bit_or", "hive.bit_xor"]["&|^".find(operator).unwrap_or(0)];
            cast(Sql::call(function, [&left, &right], BigInt), &met)
        }
        "div" if is_integer(&met) => plain("/", BigInt),
        "div" => cast(arithmetic(left, "/", right)?, &BigInt),
        _ if matches!(met, Decimal(..)) => Ok(decimal_arithmetic(left, operator, right, level)),
        "/" => plain("/", Double),
        "%" if !is_integer(&met) => cast(Sql::call("hive.mod", [&left, &right], Double), &met),
        _ => plain(operator, met),
    }
}

fn decimal_arithmetic(left: Sql, operator: &str, right: Sql, level: Level) -> Sql {
    // A whole constant has only the digits that it is written with.
    let size = |value: &Sql| match value.literal.as_ref().filter(|_| is_integer(&value.ty)) {
        Some(written) => (written.trim_start_matches('-').len() as u32, 0),
        None => digits(&value.ty).unwrap_or_default(),
    };
    let ((a, x), (b, y)) = (size(&left), size(&right));
    let (whole, scale) = match operator {
        "*" => (a + b + 1, x + y),
        "/" => (a + y, (x + b + y + 1).max(6)),
        "%" => (a.min(b), x.max(y)),
        _ => (a.max(b) + 1, x.max(y)),
    };
    let ty = decimal(whole, scale);
    if operator == "/" {
        return quotient(&left, &right, ty);
    }
    if operator == "%" {
        // Pig has no remainder of decimals.
        let times = Sql::call(
            "hive.truncate",
            [&quotient(&left, &right, Decimal(100, 40)), &Sql::int(100), &Sql::int(0)],
            ty.clone(),
        );
        return Sql::binary(&left, "-", &Sql::binary(&times, "*", &right, Level::Product, ty.clone()), Level::Sum, ty);
    }
    let exact = Sql::binary(&left, operator, &right, level, ty.clone());
    if ty == Decimal(whole + scale, scale) { exact } else { rounded("hive.decimal", &exact, &ty) }
}

/// Pig's quotient has a few more digits than its dividend, so that is given plenty first.
pub fn quotient(dividend: &Sql, divisor: &Sql, ty: HiveType) -> Sql {
    let padded = rounded("hive.decimal", dividend, &Decimal(200, digits(&ty).unwrap_or_default().1 + 40));
    rounded("hive.decimal", &Sql::binary(&padded, "/", divisor, Level::Product, ty.clone()), &ty)
}

pub fn comparison(left: Sql, comparator: &str, right: Sql) -> Result<Sql> {
    let mut sides = comparable(vec![left, right])?;
    let symbol = match comparator {
        "=" | "<=>" => "==",
        "<>" => "!=",
        other => other,
    };
    if !matches!(symbol, "==" | "!=") {
        ensure!(!sides[0].ty.to_pig().is_complex(), "`{comparator}` cannot order {}", sides[0].ty);
        sides.iter_mut().filter(|side| side.ty == Boolean).for_each(|side| *side = side.pig_cast(Int));
    }
    let test = Sql::binary(&sides[0], symbol, &sides[1], Level::Comparison, Boolean);
    let are_null = Sql::joined(sides.iter().map(|side| side.is_null(false)).collect(), Level::And);
    Ok(if comparator == "<=>" { Sql::joined(vec![test.is_true(), are_null], Level::Or) } else { test })
}

pub fn membership(value: Sql, choices: Vec<Sql>) -> Result<Sql> {
    let all = comparable([vec![value], choices].concat())?;
    let choices: Vec<&str> = all[1..].iter().map(|choice| choice.text.as_str()).collect();
    Ok(Sql::new(format!("{} IN ({})", all[0].above(Level::Sign), choices.join(", ")), Boolean, Level::Comparison))
}

/// An array's element, counted from 0, or a map's value.
pub fn subscript(value: Sql, key: Sql) -> Result<Sql> {
    Ok(match value.ty.clone() {
        Array(element) => {
            let tuple = Sql::call("hive.tuple_at", [&value, &cast(key, &Int)?], (*element).clone());
            if matches!(*element, Struct(_)) { tuple } else { tuple.member(0, *element) }
        }
        Map(keys, values) => match cast(cast(key, &keys)?, &String)? {
            key if key.literal.is_some() => Sql::atom(format!("{}#{}", value.above(Level::Sign), key.text), *values),
            key => Sql::call("hive.lookup", [&value, &key], *values),
        },
        other => bail!("`[…]` takes an array or a map, not {other}"),
    })
}
