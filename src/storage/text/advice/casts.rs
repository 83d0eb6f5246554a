//! The likely cause of a text's not casting, and its fix.

use crate::types::{Type, number};

const NUMERIC_TYPES: [Type; 6] = [Type::Int, Type::Long, Type::Float, Type::Double, Type::BigInteger, Type::BigDecimal];
pub const CURRENCY_SIGNS: [char; 4] = ['$', '€', '£', '¥'];
/// Besides commas and points, these stand between thousands.
const GAPS: [char; 5] = [' ', '\u{A0}', '\u{202F}', '\'', '’'];

/// Advice for a cast of `text` that gave null. `problem` is the warning's words, and `line` is the text's line in
/// its file.
pub fn fix_for_cast(problem: &str, text: &str, line: Option<u64>) -> Option<String> {
    if !problem.starts_with("gave null because") {
        return None;
    }

    let wants = |ty: &Type| problem.ends_with(&format!("is not {}", ty.described()));
    let is_whole = [Type::Int, Type::Long, Type::BigInteger].iter().any(wants);
    if NUMERIC_TYPES.iter().any(wants)
        && let Some(fix) = fix_for_styled_number(text, "field", is_whole)
    {
        return Some(format!("load the field as a chararray; {fix}"));
    }

    let fix = if wants(&Type::Int) && number::parse_long(text.as_bytes()).is_some() {
        "that number is too large for an int: give the field the type `long`"
    } else if (wants(&Type::Int) || wants(&Type::Long)) && number::parse_big_integer(text.as_bytes()).is_some() {
        "that number is too large for a long: give the field the type `biginteger`"
    } else if text.starts_with('"') || text.ends_with('"') {
        "PigStorage keeps quotes as text, and splits at every delimiter, also between quotes; CSVExcelStorage reads them"
    } else if text.contains([';', '|', '\t']) {
        "if that text is several fields, give the loader the separator between them"
    } else if line == Some(1) && text.starts_with(char::is_alphabetic) {
        "if that line is a header, give PigStorage or CSVExcelStorage the option '-header'; a title must be FILTERed out"
    } else {
        return None;
    };
    Some(fix.to_owned())
}

/// How to read a chararray `field` whose values are written as `text` is, if that is a number in a style for people.
pub fn fix_for_number(text: &str, field: &str) -> Option<String> {
    fix_for_styled_number(text, field, false)
}

/// Advice for a number with marks for thousands or money, or with a decimal comma.
///
/// `is_whole` says that the script expects no decimals, which settles what the comma in `12,426` is.
fn fix_for_styled_number(text: &str, field: &str, is_whole: bool) -> Option<String> {
    let is_sign = |letter: char| "+-".contains(letter) || CURRENCY_SIGNS.contains(&letter) || GAPS.contains(&letter);
    let digits = text.trim_start_matches(is_sign).trim_end_matches(|letter| letter != '-' && is_sign(letter));
    let is_plain = || !text.contains(CURRENCY_SIGNS) && number::parse_double(text.as_bytes()).is_some();
    if !digits.starts_with(|letter: char| letter.is_ascii_digit()) || is_plain() {
        return None;
    }

    let may_have_point = is_number(digits, ',', '.');
    let may_have_comma = is_number(digits, '.', ',') && !(is_whole && may_have_point);
    if !may_have_point && !may_have_comma {
        return None;
    }

    // Other values may have the marks for thousands that this one is too small for.
    let mut others: String = CURRENCY_SIGNS.iter().filter(|&&sign| text.contains(sign)).collect();
    if text.contains(['\'', '’']) {
        others += "\\'’";
    }
    let spaces = if text.contains(char::is_whitespace) { "\\\\h" } else { "" };
    let with_point = match (others.as_str(), spaces) {
        ("", "") => format!("`(double)REPLACE({field}, ',', '')`"),
        _ => format!("`(double)REPLACE({field}, '[{others},{spaces}]', '')`"),
    };
    let with_comma = format!("`(double)REPLACE(REPLACE({field}, '[{others}.\\\\h]', ''), ',', '.')`");

    Some(match (may_have_point, may_have_comma) {
        (true, true) => format!(
            "that text does not tell thousands from decimals, so see how the other values are written\n\
             if a comma marks thousands, use {with_point}\n\
             if a comma is the decimal mark, use {with_comma}"
        ),
        (true, false) => format!("to drop the marks for thousands or money, use {with_point}"),
        (false, _) => format!("for a decimal comma, with points or spaces between thousands, use {with_comma}"),
    })
}

/// Whether `text` is a number with these marks between its thousands and before its decimals.
pub fn is_number(text: &str, thousands: char, decimal: char) -> bool {
    let are_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let (whole, fraction) = text.split_once(decimal).unwrap_or((text, "0"));
    if !are_digits(fraction) {
        return false;
    }
    let Some(mark) = whole.chars().find(|letter| !letter.is_ascii_digit()) else { return !whole.is_empty() };
    if mark != thousands && !GAPS.contains(&mark) {
        return false;
    }

    let mut groups = whole.split(mark);
    let (Some(first), Some(last)) = (groups.next(), groups.next_back()) else { return false };
    // India writes 12,34,567.
    let fits_middle = |group: &str| are_digits(group) && (group.len() == 3 || group.len() == 2 && mark == ',');
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && groups.all(fits_middle)
        && last.len() == 3
        && are_digits(last)
}
