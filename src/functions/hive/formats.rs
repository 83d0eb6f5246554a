//! `printf`, and `format_number`, whose patterns are those of Java's `DecimalFormat`.

use anyhow::{Context, Result, bail, ensure};
use bigdecimal::{RoundingMode, Signed};

use crate::functions::registry::Builtins;
use crate::functions::strings::formatted;
use crate::functions::typed::{Text, cast_or_null};
use crate::functions::{ANY, Overload};
use crate::types::{BigDecimal, Type, Value};

/// More would be only zeros.
const MOST_DECIMALS: i32 = 340;
const THOUSANDS: usize = 3;
const DIGIT_SIGNS: [char; 4] = ['#', '0', ',', '.'];

pub fn register(functions: &mut Builtins) {
    let printf = Overload::scalar(vec![("format", Type::Chararray), ("values", ANY)], Type::Chararray, |call| {
        let nulls = call.arguments[0].validity();
        formatted(call, nulls)
    });
    functions.add_hive("printf", [printf.variadic().can_fail()]);

    let with_decimals =
        typed!((x: Value, decimals: i32) -> writes(out) { Layout::with_decimals(decimals)?.write(&x, out) });
    let with_pattern = typed!((x: Value, pattern: Text) -> writes(out) {
        Layout::of_pattern(&String::from_utf8_lossy(pattern))?.write(&x, out)
    });
    functions.add_hive("format_number", [with_decimals.can_fail(), with_pattern.can_fail()]);
}

/// What stands before and after a number's digits.
#[derive(Default)]
struct Affixes {
    prefix: String,
    suffix: String,
}

#[derive(Default)]
struct Layout {
    positive: Affixes,
    /// Without them, a negative number has `-` in front of all.
    negative: Option<Affixes>,
    least_whole_digits: usize,
    least_decimals: usize,
    most_decimals: usize,
    /// How many digits stand between commas, or zero.
    group_len: usize,
    always_has_point: bool,
    is_percentage: bool,
}

impl Layout {
    fn with_decimals(decimals: i32) -> Result<Layout> {
        ensure!(decimals >= 0, "the number of decimals cannot be negative");

        let decimals = decimals.min(MOST_DECIMALS) as usize;
        Ok(Layout {
            least_whole_digits: 1,
            least_decimals: decimals,
            most_decimals: decimals,
            group_len: THOUSANDS,
            ..Layout::default()
        })
    }

    /// Reads `#,##0.00`, or with a form for negative numbers, `0.0%;(0.0%)`.
    fn of_pattern(pattern: &str) -> Result<Layout> {
        let (positive, negative) = pattern.split_once(';').map_or((pattern, None), |(ours, other)| (ours, Some(other)));
        let (affixes, digits) = split_pattern(positive)?;
        let (whole, decimals) = digits.split_once('.').unwrap_or((digits, ""));
        ensure!(!decimals.contains([',', '.']), "'{pattern}' has a point or a comma after its point");

        // A pattern with no `0` that has a point still shows one digit beside it.
        let lacks_zero = digits.contains('.') && !digits.contains('0');
        Ok(Layout {
            is_percentage: positive.split('\'').step_by(2).any(|unquoted| unquoted.contains('%')),
            positive: affixes,
            negative: negative.map(split_pattern).transpose()?.map(|(affixes, _)| affixes),
            least_whole_digits: whole.matches('0').count().max(usize::from(lacks_zero && !whole.is_empty())),
            least_decimals: decimals.matches('0').count().max(usize::from(lacks_zero && whole.is_empty())),
            most_decimals: decimals.len(),
            group_len: whole.rsplit_once(',').map_or(0, |(_, last)| last.len()),
            always_has_point: digits.ends_with('.') || whole.is_empty(),
        })
    }

    fn write(&self, number: &Value, out: &mut Vec<u8>) {
        let double = number.as_double();
        if double.is_some_and(f64::is_nan) {
            return out.extend(b"NaN");
        }

        let exact = self.to_round(number);
        let is_negative = double.map_or(exact.as_ref().is_some_and(Signed::is_negative), f64::is_sign_negative);
        let affixes = match &self.negative {
            Some(negative) if is_negative => negative,
            _ => &self.positive,
        };

        if is_negative && self.negative.is_none() {
            out.push(b'-');
        }
        out.extend(affixes.prefix.bytes());
        match exact {
            Some(exact) => self.write_digits(&exact.abs(), out),
            None => out.extend("∞".bytes()),
        }
        out.extend(affixes.suffix.bytes());
    }

    /// A double has the digits that it prints with if all are shown, and is otherwise rounded from its exact value.
    fn to_round(&self, number: &Value) -> Option<BigDecimal> {
        let factor = if self.is_percentage { 100 } else { 1 };
        let as_decimal = |number: &Value| match cast_or_null(number, &Type::BigDecimal) {
            Value::BigDecimal(number) => Some(*number),
            _ => None,
        };
        let Some(double) = number.as_double() else { return Some(as_decimal(number)? * BigDecimal::from(factor)) };

        let double = double * f64::from(factor);
        let printed = as_decimal(&Value::Double(double))?;
        let is_all_shown = printed.normalized().fractional_digit_count() <= self.most_decimals as i64;
        if is_all_shown { Some(printed) } else { BigDecimal::try_from(double).ok() }
    }

    fn write_digits(&self, magnitude: &BigDecimal, out: &mut Vec<u8>) {
        let text = magnitude.with_scale_round(self.most_decimals as i64, RoundingMode::HalfEven).to_plain_string();
        let (whole, decimals) = text.split_once('.').unwrap_or((&text, ""));

        let decimals = decimals.trim_end_matches('0');
        let decimals = decimals.to_owned() + &"0".repeat(self.least_decimals.saturating_sub(decimals.len()));
        let whole = whole.trim_start_matches('0');
        let least_whole_digits = self.least_whole_digits.max(usize::from(decimals.is_empty()));
        let whole = "0".repeat(least_whole_digits.saturating_sub(whole.len())) + whole;

        for (at, digit) in whole.bytes().enumerate() {
            if at > 0 && (whole.len() - at).is_multiple_of(self.group_len) {
                out.push(b',');
            }
            out.push(digit);
        }
        if self.always_has_point || !decimals.is_empty() {
            out.push(b'.');
        }
        out.extend(decimals.bytes());
    }
}

/// Parts a pattern's affixes, which lose their quotes, from its digits.
fn split_pattern(pattern: &str) -> Result<(Affixes, &str)> {
    let mut is_quoted = false;
    let start = pattern.find(|sign| {
        is_quoted ^= sign == '\'';
        !is_quoted && DIGIT_SIGNS.contains(&sign)
    });
    let (prefix, rest) = pattern.split_at(start.with_context(|| format!("the pattern '{pattern}' has no `#` or `0`"))?);

    let suffix = rest.trim_start_matches(DIGIT_SIGNS);
    if suffix.starts_with('E') {
        bail!("format_number takes no pattern with an exponent; printf('%.2e', x) writes one");
    }

    let unquoted = |text: &str| Vec::from_iter(text.split("''").map(|part| part.replace('\'', ""))).join("'");
    Ok((Affixes { prefix: unquoted(prefix), suffix: unquoted(suffix) }, &rest[..rest.len() - suffix.len()]))
}
