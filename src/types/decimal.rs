//! A bigdecimal that fits in 128 bits, as all of SQL's decimals do. It is computed with as a plain integer.
//!
//! An operation gives `None` where its result does not fit. The caller then works with `BigDecimal`, for the same answer.

use std::cmp::Ordering;

use bigdecimal::{RoundingMode, ToPrimitive};

use super::{BigDecimal, Value, number};

/// The greatest power of ten that 128 bits hold.
pub const MAX_SCALE: u8 = 38;

const POWERS_OF_TEN: [i128; MAX_SCALE as usize + 1] = {
    let mut powers = [1; MAX_SCALE as usize + 1];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

#[derive(Clone, Copy, Debug, Default)]
pub struct Decimal {
    /// The number without its point.
    pub digits: i128,
    /// How many of the digits follow the point, up to `MAX_SCALE`.
    pub scale: u8,
}

/// Most factors fit in 64 bits, and their product then takes one instruction and no check.
#[inline(always)]
fn product(left: i128, right: i128) -> Option<i128> {
    match (i64::try_from(left), i64::try_from(right)) {
        (Ok(left), Ok(right)) => Some(i128::from(left) * i128::from(right)),
        _ => left.checked_mul(right),
    }
}

/// Divides magnitudes, in 64 bits if they fit, which is several times as fast.
#[inline(always)]
fn quotient_and_rest(dividend: u128, divisor: u128) -> (u128, u128) {
    match (u64::try_from(dividend), u64::try_from(divisor)) {
        (Ok(dividend), Ok(divisor)) => ((dividend / divisor).into(), (dividend % divisor).into()),
        _ => (dividend / divisor, dividend % divisor),
    }
}

/// The divisor is not zero.
#[inline(always)]
fn rounded_quotient(dividend: i128, divisor: i128, mode: RoundingMode) -> Option<i128> {
    let is_negative = (dividend < 0) != (divisor < 0);
    let (magnitude, rest) = quotient_and_rest(dividend.unsigned_abs(), divisor.unsigned_abs());
    let against_half = rest.cmp(&(divisor.unsigned_abs() - rest));

    let goes_away_from_zero = match mode {
        RoundingMode::Down => false,
        RoundingMode::Up => rest > 0,
        RoundingMode::Floor => rest > 0 && is_negative,
        RoundingMode::Ceiling => rest > 0 && !is_negative,
        RoundingMode::HalfUp => against_half.is_ge(),
        RoundingMode::HalfDown => against_half.is_gt(),
        RoundingMode::HalfEven => against_half.is_gt() || (against_half.is_eq() && magnitude % 2 == 1),
    };
    let magnitude = i128::try_from(magnitude + u128::from(goes_away_from_zero)).ok()?;
    Some(if is_negative { -magnitude } else { magnitude })
}

impl Decimal {
    #[inline(always)]
    pub fn new(digits: i128, scale: impl TryInto<u8>) -> Option<Decimal> {
        let scale = scale.try_into().ok().filter(|&scale| scale <= MAX_SCALE)?;
        Some(Decimal { digits, scale })
    }

    pub fn whole(number: impl Into<i128>) -> Decimal {
        Decimal { digits: number.into(), scale: 0 }
    }

    /// `None` also for a value of another type.
    pub fn of(value: &Value) -> Option<Decimal> {
        let Value::BigDecimal(number) = value else { return None };
        let (digits, scale) = number.as_bigint_and_scale();
        Decimal::new(digits.to_i128()?, scale)
    }

    /// Reads digits with perhaps a minus sign and a point. `number::parse_big_decimal` reads the other forms.
    pub fn parse_plain(text: &[u8]) -> Option<Decimal> {
        let unsigned = text.strip_prefix(b"-").unwrap_or(text);
        let (whole, fraction) = match unsigned.iter().position(|&byte| byte == b'.') {
            Some(point) => (&unsigned[..point], &unsigned[point + 1..]),
            None => (unsigned, &[][..]),
        };
        if whole.is_empty() || whole.len() + fraction.len() > MAX_SCALE.into() {
            return None;
        }

        let mut digits = 0;
        for byte in whole.iter().chain(fraction) {
            digits = digits * 10 + i128::from(char::from(*byte).to_digit(10)?);
        }
        Decimal::new(if unsigned.len() < text.len() { -digits } else { digits }, fraction.len())
    }

    /// The digits that the number has with `more` zeros after it.
    #[inline(always)]
    fn padded(self, more: u8) -> Option<i128> {
        product(self.digits, *POWERS_OF_TEN.get(usize::from(more))?)
    }

    /// Both numbers' digits at the greater of their scales.
    #[inline(always)]
    fn aligned(self, other: Decimal) -> Option<(i128, i128)> {
        if self.scale == other.scale {
            return Some((self.digits, other.digits));
        }

        let scale = self.scale.max(other.scale);
        Some((self.padded(scale - self.scale)?, other.padded(scale - other.scale)?))
    }

    #[inline(always)]
    pub fn plus(self, other: Decimal) -> Option<Decimal> {
        let (left, right) = self.aligned(other)?;
        Some(Decimal { digits: left.checked_add(right)?, scale: self.scale.max(other.scale) })
    }

    #[inline(always)]
    pub fn minus(self, other: Decimal) -> Option<Decimal> {
        self.plus(other.negated()?)
    }

    #[inline(always)]
    pub fn negated(self) -> Option<Decimal> {
        Some(Decimal { digits: self.digits.checked_neg()?, ..self })
    }

    #[inline(always)]
    pub fn times(self, other: Decimal) -> Option<Decimal> {
        Decimal::new(product(self.digits, other.digits)?, self.scale + other.scale)
    }

    /// The quotient at this scale, with a half rounded up. A divisor of zero gives zero, for the caller to make null.
    #[inline]
    pub fn over(self, divisor: Decimal, scale: u8) -> Option<Decimal> {
        if divisor.digits == 0 {
            return Decimal::new(0, scale);
        }

        // One side gains zeros, so that the quotient of whole numbers has the digits of that scale.
        let unshifted = scale.checked_add(divisor.scale)?;
        let dividend = self.padded(unshifted.saturating_sub(self.scale))?;
        let divisor = divisor.padded(self.scale.saturating_sub(unshifted))?;
        Decimal::new(rounded_quotient(dividend, divisor, RoundingMode::HalfUp)?, scale)
    }

    #[inline(always)]
    pub fn rounded(self, scale: u8, mode: RoundingMode) -> Option<Decimal> {
        let digits = match scale.cmp(&self.scale) {
            Ordering::Equal => self.digits,
            Ordering::Greater => self.padded(scale - self.scale)?,
            Ordering::Less => rounded_quotient(self.digits, POWERS_OF_TEN[usize::from(self.scale - scale)], mode)?,
        };
        Decimal::new(digits, scale)
    }

    /// By value, so 1.0 equals 1.00.
    #[inline(always)]
    pub fn compare(self, other: Decimal) -> Ordering {
        match self.aligned(other) {
            Some((left, right)) => left.cmp(&right),
            // The one that could not gain the zeros is the further from zero.
            None if self.scale < other.scale => self.digits.cmp(&0),
            None => 0.cmp(&other.digits),
        }
    }

    /// Zero has one digit.
    pub fn digit_count(self) -> u32 {
        self.digits.unsigned_abs().checked_ilog10().unwrap_or(0) + 1
    }

    /// Whether it has no more than `precision` digits, which is at least one.
    #[inline(always)]
    pub fn fits(self, precision: usize) -> bool {
        POWERS_OF_TEN.get(precision).is_none_or(|&limit| self.digits.unsigned_abs() < limit as u128)
    }

    /// The nearest double, if one division of two exact doubles gives it.
    #[inline(always)]
    pub fn to_double(self) -> Option<f64> {
        const EXACT_POWERS: u8 = 18;

        let is_exact = self.digits.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS && self.scale <= EXACT_POWERS;
        is_exact.then(|| self.digits as i64 as f64 / POWERS_OF_TEN[usize::from(self.scale)] as i64 as f64)
    }

    pub fn write_text(self, out: &mut Vec<u8>) {
        self.with_digits(|digits| number::write_decimal_digits(self.digits < 0, digits, self.scale.into(), out));
    }

    /// Gives `read` the digits as text, without a sign.
    #[inline]
    pub fn with_digits(self, read: impl FnOnce(&str)) {
        let mut buffer = itoa::Buffer::new();
        let magnitude = self.digits.unsigned_abs();
        read(match u64::try_from(magnitude) {
            Ok(magnitude) => buffer.format(magnitude),
            Err(_) => buffer.format(magnitude),
        });
    }
}

impl From<Decimal> for Value {
    fn from(number: Decimal) -> Value {
        BigDecimal::new(number.digits.into(), number.scale.into()).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::{Type, Zone, cast};

    fn random(rng: &mut fastrand::Rng) -> Decimal {
        let digits = match rng.u32(..4) {
            0 => rng.i128(-20..20) * 5,
            1 => rng.choice([i128::MIN, i128::MAX, 0, 1, -1]).unwrap(),
            _ => rng.i128(..) >> rng.u32(..128),
        };
        Decimal { digits, scale: if rng.bool() { rng.u8(..4) } else { rng.u8(..=MAX_SCALE) } }
    }

    fn big(number: Decimal) -> BigDecimal {
        BigDecimal::new(number.digits.into(), number.scale.into())
    }

    #[test]
    fn each_operation_gives_what_big_decimals_give_or_nothing() {
        use RoundingMode::*;

        let mut rng = fastrand::Rng::with_seed(1);
        let mut fitted = 0;
        let mut check = |ours: Option<Decimal>, wanted: BigDecimal| {
            let Some(ours) = ours else { return };
            assert_eq!(big(ours).into_bigint_and_scale(), wanted.into_bigint_and_scale());
            fitted += 1;
        };

        for _ in 0..5000 {
            let (a, b, scale) = (random(&mut rng), random(&mut rng), rng.u8(..8));
            let mode = rng.choice([Up, Down, Floor, Ceiling, HalfUp, HalfDown, HalfEven]).unwrap();

            check(a.plus(b), number::add_decimals(&big(a), &big(b)));
            check(a.minus(b), number::add_decimals(&big(a), &-big(b)));
            check(a.times(b), (big(a) * big(b)).with_scale((a.scale + b.scale).into()));
            check(a.rounded(scale, mode), big(a).with_scale_round(scale.into(), mode));
            if b.digits != 0 {
                check(a.over(b, scale), number::divide_decimals(&big(a), &big(b), scale.into()));
            }

            let mut text = Vec::new();
            a.write_text(&mut text);
            assert_eq!(text, Value::from(a).to_text());
            check(Decimal::parse_plain(&text), big(a));

            assert_eq!(a.compare(b), big(a).cmp(&big(b)));
            assert_eq!(u64::from(a.digit_count()), big(a).digits());
            if let Some(double) = a.to_double() {
                assert_eq!(Some(Value::Double(double)), cast::to_scalar(&a.into(), &Type::Double, Zone::UTC));
            }
        }
        assert!(fitted > 15_000);
    }
}
