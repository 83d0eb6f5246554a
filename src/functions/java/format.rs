//! Java's `String.format`. A specifier is `%[index$][flags][width][.precision]conversion`.

use anyhow::{Context, Result, bail, ensure};
use bigdecimal::{RoundingMode, Signed, Zero};

use super::date_pattern::DatePattern;
use super::utf16;
use crate::batch::{Column, Data, text};
use crate::types::iso8601::Cursor;
use crate::types::{BigDecimal, DateTime, Type, Value, Zone, cast, number};

/// Widths and precisions past this are surely mistakes, and would fill memory.
const MAX_WIDTH: usize = 1 << 20;
/// The most digits of an index, a width or a precision.
const MAX_DIGITS: usize = 9;
const DEFAULT_PRECISION: usize = 6;
const FLAGS: &[u8] = b"-#+ 0,(<";

/// A double that is scaled by a power of ten rounds as its decimal digits do, if it is below this and is
/// `CLEAR_OF_TIES`.
pub const MAX_SAFELY_SCALED: f64 = 1e11;
/// A scaled double that is nearer than this to a whole number was not carried across a tie by the error of scaling.
pub const CLEAR_OF_TIES: f64 = 0.499;

/// A format, read once for any number of rows.
pub struct Template<'a> {
    parts: Vec<Part<'a>>,
    /// The text after the last specifier.
    end: &'a [u8],
}

/// Some plain text, and the specifier after it.
struct Part<'a> {
    text: &'a [u8],
    specifier: Specifier,
    content: Content,
}

/// What a specifier writes. A value is given by its place among the arguments.
enum Content {
    Fixed(&'static [u8]),
    Value(usize),
    Time(usize, DatePattern),
}

impl<'a> Template<'a> {
    pub fn parse(format: &'a [u8], argument_count: usize) -> Result<Template<'a>> {
        let mut parts = Vec::new();
        let mut cursor = Cursor(format);
        let mut arguments = Arguments { count: argument_count, taken_in_turn: 0, last: None };

        while let Some(sign) = memchr::memchr(b'%', cursor.0) {
            let text = &cursor.0[..sign];
            cursor.0 = &cursor.0[sign + 1..];

            let specifier = Specifier::read(&mut cursor).context("the format ends in the middle of a `%`")?;
            let widest = specifier.width.max(specifier.precision.unwrap_or(0));
            ensure!(widest <= MAX_WIDTH, "the format has a width over {MAX_WIDTH}");

            let content = match specifier.conversion {
                b'%' => Content::Fixed(b"%"),
                b'n' => Content::Fixed(b"\n"),
                b't' | b'T' => {
                    let argument = arguments.take(&specifier)?;
                    let pattern = cursor.0.split_off_first().copied().and_then(time_pattern);
                    let pattern = pattern.context("SPRINTF does not know this `%t` field")?;
                    Content::Time(argument, DatePattern::compile(pattern.as_bytes())?)
                }
                _ => Content::Value(arguments.take(&specifier)?),
            };
            parts.push(Part { text, specifier, content });
        }
        Ok(Template { parts, end: cursor.0 })
    }

    /// Lays out one row of the arguments. `%t` shows times in `zone`.
    pub fn write(&self, arguments: &[Column], row: usize, zone: Zone, out: &mut Vec<u8>) -> Result<()> {
        for Part { text, specifier, content } in &self.parts {
            out.extend_from_slice(text);

            let start = out.len();
            match content {
                Content::Fixed(text) => out.extend_from_slice(text),
                Content::Value(at) | Content::Time(at, _) if arguments[*at].is_null(row) => specifier.write_null(out),
                Content::Value(at) => specifier.write_cell(&arguments[*at], row, out)?,
                Content::Time(at, pattern) => pattern.write(as_moment(&arguments[*at].value(row), zone)?, out),
            }
            if specifier.conversion == b'T' {
                out[start..].make_ascii_uppercase();
            }
            specifier.pad(start, out);
        }

        out.extend_from_slice(self.end);
        Ok(())
    }
}

/// Hands the arguments to the specifiers.
struct Arguments {
    count: usize,
    /// How many have gone to specifiers with no index.
    taken_in_turn: usize,
    last: Option<usize>,
}

impl Arguments {
    /// The flag `<` takes the last value again, an index counts from 1, and any other specifier takes the next in turn.
    fn take(&mut self, specifier: &Specifier) -> Result<usize> {
        self.last = match specifier.index {
            _ if specifier.has(b'<') => self.last,
            Some(index) => index.checked_sub(1),
            None => {
                self.taken_in_turn += 1;
                Some(self.taken_in_turn - 1)
            }
        };
        self.last.filter(|&at| at < self.count).context("the format needs more values than it is given")
    }
}

/// The Joda-Time pattern for a letter that follows `%t`.
fn time_pattern(field: u8) -> Option<&'static str> {
    Some(match field {
        b'H' => "HH",
        b'I' => "hh",
        b'k' => "H",
        b'l' => "h",
        b'M' => "mm",
        b'S' => "ss",
        b'L' => "SSS",
        b'N' => "SSSSSSSSS",
        b'z' => "Z",
        b'Z' => "z",
        b'B' => "MMMM",
        b'b' | b'h' => "MMM",
        b'A' => "EEEE",
        b'a' => "EEE",
        b'C' => "CC",
        b'Y' => "yyyy",
        b'y' => "yy",
        b'j' => "DDD",
        b'm' => "MM",
        b'd' => "dd",
        b'e' => "d",
        b'R' => "HH:mm",
        b'T' => "HH:mm:ss",
        b'D' => "MM/dd/yy",
        b'F' => "yyyy-MM-dd",
        _ => return None,
    })
}

fn as_moment(value: &Value, zone: Zone) -> Result<DateTime> {
    match cast::to_scalar(value, &Type::DateTime, zone) {
        Some(Value::DateTime(moment)) => Ok(moment),
        _ => bail!("`%t` takes milliseconds or a datetime, and {value} is neither"),
    }
}

/// All the flags are signs whose codes are below 64.
const fn flag_bit(flag: u8) -> u64 {
    1 << flag
}

struct Specifier {
    index: Option<usize>,
    /// The `flag_bit` of each flag.
    flags: u64,
    width: usize,
    precision: Option<usize>,
    conversion: u8,
}

impl Specifier {
    /// Reads what follows a `%`.
    fn read(cursor: &mut Cursor) -> Option<Specifier> {
        // Digits are an index only if a `$` follows them.
        let mut index = None;
        let mut ahead = Cursor(cursor.0);
        if let Some(number) = ahead.number(MAX_DIGITS)
            && ahead.eat(b"$")
        {
            index = Some(number as usize);
            *cursor = ahead;
        }

        let flag_count = cursor.0.iter().take_while(|flag| FLAGS.contains(flag)).count();
        let flags = cursor.0.split_off(..flag_count)?.iter().fold(0, |bits, &flag| bits | flag_bit(flag));
        let width = cursor.number(MAX_DIGITS).unwrap_or(0) as usize;
        let precision = if cursor.eat(b".") { Some(cursor.number(MAX_DIGITS)? as usize) } else { None };
        let conversion = *cursor.0.split_off_first()?;
        Some(Specifier { index, flags, width, precision, conversion })
    }

    fn has(&self, flag: u8) -> bool {
        self.flags & flag_bit(flag) != 0
    }

    /// Fills the width with spaces: before the text at `start`, or with the flag `-` after it.
    #[inline]
    fn pad(&self, start: usize, out: &mut Vec<u8>) {
        if self.width > 0 {
            let count = self.width.saturating_sub(utf16::len(&out[start..]));
            insert(if self.has(b'-') { out.len() } else { start }, b' ', count, out);
        }
    }

    /// As `convert`, for a row of a column. The commonest conversions take no memory of their own.
    #[inline]
    fn write_cell(&self, column: &Column, row: usize, out: &mut Vec<u8>) -> Result<()> {
        match (self.conversion, &column.data) {
            (b's', _) if self.precision.is_none() => text::write_cell(column, row, out),
            (b'd', Data::Int(values)) => self.write_whole(values[row].into(), out),
            (b'd', Data::Long(values)) if values[row] != i64::MIN => self.write_whole(values[row], out),
            (b'f', Data::Double(values)) => self.write_floating(values[row], out),
            _ => out.extend(self.convert(&column.value(row))?),
        }
        Ok(())
    }

    fn write_null(&self, out: &mut Vec<u8>) {
        let word = if self.conversion.eq_ignore_ascii_case(&b'b') { "false" } else { "null" };
        let text = self.cut_to_precision(word.into());
        out.extend(if self.conversion.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text });
    }

    fn write_whole(&self, whole: i64, out: &mut Vec<u8>) {
        self.write_signed(whole < 0, "", out, |out| number::write_long(whole.abs(), out));
    }

    /// The value's text, before it is padded with spaces.
    fn convert(&self, value: &Value) -> Result<Vec<u8>> {
        let text = match (self.conversion.to_ascii_lowercase(), value) {
            (b's', _) => self.cut_to_precision(value.to_text()),
            (b'b', _) => self.cut_to_precision(Value::Boolean(*value != Value::Boolean(false)).to_text()),
            (b'c', &Value::Int(code)) => {
                let letter = char::from_u32(code as u32).context("`%c` is given no character's code")?;
                letter.to_string().into()
            }

            (b'd', Value::Int(_) | Value::Long(_) | Value::BigInteger(_)) => {
                let text = String::from_utf8(value.to_text())?;
                self.signed(text.starts_with('-'), "", text.trim_start_matches('-'))
            }
            (b'x', &Value::Int(number)) => self.signed(false, "0x", &format!("{number:x}")),
            (b'x', &Value::Long(number)) => self.signed(false, "0x", &format!("{number:x}")),
            (b'x', Value::BigInteger(number)) => {
                self.signed(number.is_negative(), "0x", &format!("{:x}", number.magnitude()))
            }
            (b'o', &Value::Int(number)) => self.signed(false, "0", &format!("{number:o}")),
            (b'o', &Value::Long(number)) => self.signed(false, "0", &format!("{number:o}")),
            (b'o', Value::BigInteger(number)) => {
                self.signed(number.is_negative(), "0", &format!("{:o}", number.magnitude()))
            }

            (b'e' | b'f' | b'g', Value::BigDecimal(number)) => {
                self.signed(number.is_negative(), "", &self.decimal(&number.abs()))
            }
            (b'e' | b'f' | b'g', Value::Float(_) | Value::Double(_)) => {
                let mut text = Vec::new();
                self.write_floating(value.as_double().unwrap_or_default(), &mut text);
                text
            }

            (b'c' | b'd' | b'x' | b'o' | b'e' | b'f' | b'g', _) => {
                bail!("`%{}` cannot write {}, which is {}", self.conversion as char, value, value.ty().described())
            }
            _ => bail!("`%{}` is not a conversion that SPRINTF knows", self.conversion as char),
        };

        if self.conversion.is_ascii_uppercase() {
            return Ok(String::from_utf8_lossy(&text).to_uppercase().into());
        }
        Ok(text)
    }

    /// For a text, the precision is its greatest length.
    fn cut_to_precision(&self, mut text: Vec<u8>) -> Vec<u8> {
        if let Some(end) = self.precision.and_then(|units| utf16::byte_offset(&text, units)) {
            text.truncate(end);
        }
        text
    }

    /// A double under `%e`, `%f` or `%g`.
    fn write_floating(&self, number: f64, out: &mut Vec<u8>) {
        if let Some((digits, decimals)) = self.quick_fixed_point(number.abs()) {
            let unit = 10i64.pow(decimals);
            return self.write_signed(number.is_sign_negative(), "", out, |out| {
                number::write_long(digits / unit, out);
                // A leading 1 keeps the fraction's zeros, and becomes the point.
                let point = out.len();
                number::write_long(unit + digits % unit, out);
                out[point] = b'.';
            });
        }

        out.extend(match number::double_to_decimal(number.abs()) {
            Some(exact) => self.signed(number.is_sign_negative(), "", &self.decimal(&exact)),
            None if number.is_nan() => b"NaN".to_vec(),
            None => self.signed(number < 0.0, "", "Infinity"),
        });
    }

    /// The digits for `%f`, and how many are decimals, if they can be had without a big decimal.
    fn quick_fixed_point(&self, magnitude: f64) -> Option<(i64, u32)> {
        let decimals = self.precision.unwrap_or(DEFAULT_PRECISION);
        if self.conversion != b'f' || !(1..=9).contains(&decimals) {
            return None;
        }

        let unit = 10u64.pow(decimals as u32);
        let scaled = magnitude * unit as f64;
        let rounded = scaled.round();
        let is_safe = scaled < MAX_SAFELY_SCALED && (scaled - rounded).abs() < CLEAR_OF_TIES;
        is_safe.then_some((rounded as i64, decimals as u32))
    }

    /// The digits for `%e`, `%f` or `%g`. Java rounds the digits that a number prints as, half up.
    fn decimal(&self, magnitude: &BigDecimal) -> String {
        /// `%g` writes a number with a lower power of ten as `%e` does.
        const LEAST_PLAIN_POWER: i64 = -4;

        let conversion = self.conversion.to_ascii_lowercase();
        let precision = self.precision.unwrap_or(DEFAULT_PRECISION) as i64;
        if conversion == b'f' {
            return self.with_point(&rounded_digits(magnitude, precision), precision);
        }

        // The precision of `%g` counts the first digit too.
        let after_first = if conversion == b'g' { precision.max(1) - 1 } else { precision };
        // Rounding may raise the power, as from 9.99 to 10.0.
        let rounded = magnitude.with_scale_round(after_first - power_of_ten(magnitude), RoundingMode::HalfUp);
        let power = power_of_ten(&rounded);
        let digits = rounded_digits(magnitude, after_first - power);

        if conversion == b'g' && (LEAST_PLAIN_POWER..=after_first).contains(&power) {
            self.with_point(&digits, after_first - power)
        } else {
            format!("{}e{power:+03}", self.with_point(&digits, after_first))
        }
    }

    /// Puts a point before the last `decimals` digits, and enough zeros in front for one digit to stand before it.
    fn with_point(&self, digits: &str, decimals: i64) -> String {
        let decimals = decimals as usize;
        let padded = "0".repeat((decimals + 1).saturating_sub(digits.len())) + digits;

        let (whole, fraction) = padded.split_at(padded.len() - decimals);
        let point = if decimals > 0 || self.has(b'#') { "." } else { "" };
        format!("{whole}{point}{fraction}")
    }

    fn signed(&self, is_negative: bool, radix_prefix: &str, magnitude: &str) -> Vec<u8> {
        let mut text = Vec::new();
        self.write_signed(is_negative, radix_prefix, &mut text, |out| out.extend(magnitude.bytes()));
        text
    }

    /// Writes a magnitude with the sign, the radix's prefix, commas and zeros that the flags ask for.
    #[inline]
    fn write_signed(
        &self,
        is_negative: bool,
        radix_prefix: &str,
        out: &mut Vec<u8>,
        write_magnitude: impl FnOnce(&mut Vec<u8>),
    ) {
        let (open, close) = match is_negative {
            true if self.has(b'(') => ("(", ")"),
            true => ("-", ""),
            false if self.has(b'+') => ("+", ""),
            false if self.has(b' ') => (" ", ""),
            false => ("", ""),
        };
        let start = out.len();
        out.extend(open.bytes());
        if self.has(b'#') {
            out.extend(radix_prefix.bytes());
        }

        let magnitude = out.len();
        write_magnitude(out);
        if self.has(b',') {
            insert_commas(magnitude, out);
        }
        if self.has(b'0') && &out[magnitude..] != b"Infinity" {
            insert(magnitude, b'0', self.width.saturating_sub(out.len() - start + close.len()), out);
        }
        out.extend(close.bytes());
    }
}

/// Puts `count` of a byte before `out[at..]`.
#[inline]
fn insert(at: usize, byte: u8, count: usize, out: &mut Vec<u8>) {
    if count > 0 {
        let end = out.len();
        out.resize(end + count, byte);
        out.copy_within(at..end, at + count);
        out[at..at + count].fill(byte);
    }
}

/// The power of ten of the first digit: 2 for 345.6.
fn power_of_ten(number: &BigDecimal) -> i64 {
    if number.is_zero() { 0 } else { number.digits() as i64 - 1 - number.fractional_digit_count() }
}

/// The digits of a number that is rounded to so many decimals, without the point.
fn rounded_digits(number: &BigDecimal, decimals: i64) -> String {
    let (digits, _) = number.with_scale_round(decimals, RoundingMode::HalfUp).into_bigint_and_scale();
    digits.to_string()
}

/// Sets off the thousands of the digits at `start`.
fn insert_commas(start: usize, out: &mut Vec<u8>) {
    let mut digits = out[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();

    while digits > 3 {
        digits -= 3;
        out.insert(start + digits, b',');
    }
}
