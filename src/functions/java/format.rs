//! Java's `String.format`.

use anyhow::{Context, Result, bail, ensure};
use bigdecimal::{RoundingMode, Signed, Zero};

use super::date_pattern::DatePatterns;
use super::utf16;
use crate::types::iso8601::Cursor;
use crate::types::{BigDecimal, Type, Value, Zone, cast, number};

/// Widths and precisions past this are surely mistakes, and would fill memory.
const MAX_WIDTH: usize = 1 << 20;

struct Specifier<'a> {
    flags: &'a [u8],
    width: usize,
    precision: Option<usize>,
    conversion: u8,
}

/// `%t` shows times in `zone`.
pub fn format(template: &[u8], values: &[Value], zone: Zone) -> Result<Vec<u8>> {
    let (mut out, mut cursor) = (Vec::with_capacity(template.len() + 32), Cursor(template));
    let (mut next, mut last) = (0, usize::MAX);
    while let Some(&byte) = cursor.0.split_off_first() {
        if byte != b'%' {
            out.push(byte);
            continue;
        }
        let mut ahead = Cursor(cursor.0);
        let index = ahead.number(9).filter(|_| ahead.eat(b"$"));
        if index.is_some() {
            cursor = ahead;
        }
        let specifier = Specifier::read(&mut cursor).context("the format ends in the middle of a `%`")?;
        ensure!(
            specifier.width.max(specifier.precision.unwrap_or(0)) <= MAX_WIDTH,
            "the format has a width over {MAX_WIDTH}"
        );
        let text = match specifier.conversion {
            b'%' => b"%".to_vec(),
            b'n' => b"\n".to_vec(),
            _ => {
                if !specifier.has(b'<') {
                    next += usize::from(index.is_none());
                    last = index.map_or(next, |index| index as usize).wrapping_sub(1);
                }
                let value = values.get(last).context("the format needs more values than it is given")?;
                match specifier.conversion {
                    b't' | b'T' => {
                        let text = time_text(cursor.0.split_off_first().copied(), value, zone)?;
                        if specifier.conversion == b'T' { text.to_ascii_uppercase() } else { text }
                    }
                    _ => specifier.convert(value)?,
                }
            }
        };
        let padding = std::iter::repeat_n(b' ', specifier.width.saturating_sub(utf16::len(&text)));
        if specifier.has(b'-') { out.extend(text.into_iter().chain(padding)) } else { out.extend(padding.chain(text)) }
    }
    Ok(out)
}

/// The Joda-Time pattern for each letter that may follow `%t`.
const TIME_FIELDS: &str = "H=HH I=hh k=H l=h M=mm S=ss L=SSS N=SSSSSSSSS z=Z Z=z B=MMMM b=MMM h=MMM A=EEEE a=EEE C=CC Y=yyyy y=yy \
                           j=DDD m=MM d=dd e=d R=HH:mm T=HH:mm:ss D=MM/dd/yy F=yyyy-MM-dd";

fn time_text(field: Option<u8>, value: &Value, zone: Zone) -> Result<Vec<u8>> {
    let pattern = TIME_FIELDS
        .split(' ')
        .find(|entry| entry.bytes().next() == field)
        .context("SPRINTF does not know this `%t` field")?;
    let Some(Value::DateTime(moment)) = cast::to_scalar(value, &Type::DateTime, zone) else {
        bail!("`%t` takes milliseconds or a datetime, and {value} is neither");
    };
    let mut text = Vec::new();
    DatePatterns::default().get(&pattern.as_bytes()[2..])?.write(moment, &mut text);
    Ok(text)
}

impl<'a> Specifier<'a> {
    fn read(cursor: &mut Cursor<'a>) -> Option<Specifier<'a>> {
        let flags = cursor.0.split_off(..cursor.0.iter().take_while(|flag| b"-#+ 0,(<".contains(flag)).count())?;
        let width = cursor.number(9).unwrap_or(0) as usize;
        let precision = if cursor.eat(b".") { Some(cursor.number(9)? as usize) } else { None };
        Some(Specifier { flags, width, precision, conversion: *cursor.0.split_off_first()? })
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn convert(&self, value: &Value) -> Result<Vec<u8>> {
        let cut = |mut text: Vec<u8>| {
            text.truncate(self.precision.and_then(|units| utf16::byte_offset(&text, units)).unwrap_or(usize::MAX));
            text
        };
        let text = match (self.conversion.to_ascii_lowercase(), value) {
            (b's', _) => cut(value.to_text()),
            (b'b', _) => cut(Value::Boolean(*value != Value::Boolean(false)).to_text()),
            (b'c', &Value::Int(code)) => {
                char::from_u32(code as u32).context("`%c` is given no character's code")?.to_string().into()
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
                self.floating(value.as_double().unwrap_or_default())
            }
            (b'c' | b'd' | b'x' | b'o' | b'e' | b'f' | b'g', _) => {
                bail!("`%{}` cannot write {}, which is {}", self.conversion as char, value, value.ty().described())
            }
            _ => bail!("`%{}` is not a conversion that SPRINTF knows", self.conversion as char),
        };
        Ok(if self.conversion.is_ascii_uppercase() {
            String::from_utf8_lossy(&text).to_uppercase().into()
        } else {
            text
        })
    }

    fn floating(&self, number: f64) -> Vec<u8> {
        // Away from a tie, the scaled double rounds as its digits do.
        if let (b'f', decimals @ 1..=9) = (self.conversion, self.precision.unwrap_or(6)) {
            let unit = 10u64.pow(decimals as u32);
            let scaled = number.abs() * unit as f64;
            if scaled < 1e11 && (scaled - scaled.round()).abs() < 0.499 {
                let (whole, fraction) = (scaled.round() as u64 / unit, scaled.round() as u64 % unit);
                return self.signed(number.is_sign_negative(), "", &format!("{whole}.{fraction:0decimals$}"));
            }
        }
        match number::double_to_decimal(number.abs()) {
            Some(exact) => self.signed(number.is_sign_negative(), "", &self.decimal(&exact)),
            None if number.is_nan() => b"NaN".to_vec(),
            None => self.signed(number < 0.0, "", "Infinity"),
        }
    }

    /// Java rounds the digits that a number prints as, half up.
    fn decimal(&self, number: &BigDecimal) -> String {
        let precision = self.precision.unwrap_or(6) as i64;
        let exponent = |number: &BigDecimal| {
            if number.is_zero() { 0 } else { number.digits() as i64 - 1 - number.fractional_digit_count() }
        };
        let rounded = |decimals: i64| number.with_scale_round(decimals, RoundingMode::HalfUp);
        let with_point = |digits: String, decimals: usize| {
            let digits = format!("{}{digits}", "0".repeat((decimals + 1).saturating_sub(digits.len())));
            let (whole, fraction) = digits.split_at(digits.len() - decimals);
            format!("{whole}{}{fraction}", if decimals > 0 || self.has(b'#') { "." } else { "" })
        };
        let digits = |decimals: i64| rounded(decimals).into_bigint_and_scale().0.to_string();
        let conversion = self.conversion.to_ascii_lowercase();
        let decimals = if conversion == b'g' { precision.max(1) - 1 } else { precision };
        let power = exponent(&rounded(decimals - exponent(number)));
        match conversion {
            b'f' => with_point(digits(decimals), decimals as usize),
            b'g' if (-4..=decimals).contains(&power) => {
                with_point(digits(decimals - power), (decimals - power) as usize)
            }
            _ => format!("{}e{power:+03}", with_point(digits(decimals - power), decimals as usize)),
        }
    }

    /// Adds the sign, the radix's prefix, commas and zeros, as the flags ask.
    fn signed(&self, is_negative: bool, prefix: &str, magnitude: &str) -> Vec<u8> {
        let (open, close) = match is_negative {
            true if self.has(b'(') => ("(", ")"),
            true => ("-", ""),
            false if self.has(b'+') => ("+", ""),
            false => (if self.has(b' ') { " " } else { "" }, ""),
        };
        let mut digits = std::borrow::Cow::from(magnitude);
        let whole = if self.has(b',') { magnitude.bytes().take_while(u8::is_ascii_digit).count() } else { 0 };
        (1..whole).rev().filter(|at| (whole - at) % 3 == 0).for_each(|at| digits.to_mut().insert(at, ','));
        let prefix = if self.has(b'#') { prefix } else { "" };
        let len = open.len() + prefix.len() + digits.len() + close.len();
        let zeros = if self.has(b'0') && magnitude != "Infinity" { self.width.saturating_sub(len) } else { 0 };
        [open, prefix, &"0".repeat(zeros), &digits, close].concat().into()
    }
}
