//! Decides from a file's statistics and Bloom filters whether some of its rows can meet a LOAD's predicate.
//!
//! Whatever is in doubt may match: the plan still tests every row that is read.

use std::ops::RangeInclusive;

use arrow_schema::{DataType, Fields};
use bigdecimal::ToPrimitive;

use super::from_arrow;
use crate::storage::conform;
use crate::storage::{Operand, Predicate, Test};
use crate::syntax::pig::ast::Comparison;
use crate::types::calendar::MILLIS_PER_DAY;
use crate::types::hive_type::HiveType;
use crate::types::{BigInt, DateTime, Type, Value, Zone, cast};

/// Strings order by their bytes as they do in UTF-16, unless both have a byte from this one up.
const FIRST_BYTE_OUT_OF_ORDER: u8 = 0xEE;

/// A value as a file holds it. The column's type says what it stands for.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum Stored {
    /// Also a boolean, a decimal's digits, and a count of days or of a timestamp's units.
    Whole(i128),
    Real(f64),
    Bytes(Vec<u8>),
}

/// What statistics tell of one column in some rows.
pub enum Bounds {
    Unknown,
    OnlyNulls,
    /// The values need not reach either bound. NaN does not count toward them.
    Between {
        min: Stored,
        max: Stored,
        may_have_nan: bool,
    },
}

/// A predicate, as it applies to one file. Its callers speak of the file's fields, by their numbers.
pub struct Pruner<'a> {
    predicate: &'a Predicate,
    fields: &'a Fields,
    /// For each of the LOAD's fields, the file's field that it is, if that has a simple type.
    sources: Vec<Option<usize>>,
    zone: Zone,
}

impl<'a> Pruner<'a> {
    pub fn new(
        predicate: &'a Predicate,
        fields: &'a Fields,
        mut sources: Vec<Option<usize>>,
        zone: Zone,
    ) -> Pruner<'a> {
        for source in &mut sources {
            source.take_if(|field| fields[*field].data_type().is_nested());
        }
        Pruner { predicate, fields, sources, zone }
    }

    /// The fields whose bounds matter, in order.
    pub fn tested_fields(&self) -> Vec<usize> {
        self.fields_with(|_| true)
    }

    /// The fields whose Bloom filters matter, in order.
    pub fn probed_fields(&self) -> Vec<usize> {
        self.fields_with(|test| test.choices().is_some())
    }

    fn fields_with(&self, counts: impl Fn(&Test) -> bool) -> Vec<usize> {
        let tests = self.predicate.tests().into_iter().filter(|(_, test)| counts(test));
        let mut fields: Vec<usize> = tests.filter_map(|(operand, _)| self.source_of(operand)).collect();

        fields.sort_unstable();
        fields.dedup();
        fields
    }

    fn source_of(&self, operand: &Operand) -> Option<usize> {
        *self.sources.get(operand.field)?
    }

    /// Whether rows whose fields have these bounds may meet the predicate.
    pub fn may_match(&self, bounds_of: impl Fn(usize) -> Bounds) -> bool {
        self.may_match_probing(bounds_of, |_, _| true)
    }

    /// As `may_match`, where `may_contain` also asks a field's Bloom filter about a value.
    pub fn may_match_probing(
        &self,
        bounds_of: impl Fn(usize) -> Bounds,
        may_contain: impl Fn(usize, &Stored) -> bool,
    ) -> bool {
        self.predicate.may_hold(&mut |operand, test| {
            let Some(field) = self.source_of(operand) else { return true };
            let column = TestedColumn { ty: self.fields[field].data_type(), casts: &operand.casts, zone: self.zone };
            if operand.column_type.as_ref().is_some_and(|declared| may_change_outcome(column.ty, declared, test)) {
                return true;
            }

            let is_in_filter = |choice: &Value| column.stored(choice).is_none_or(|stored| may_contain(field, &stored));
            column.may_pass(test, bounds_of(field), is_in_filter)
        })
    }
}

/// Whether fitting a file's values to a table's type may make one pass the test that would not as it is stored.
fn may_change_outcome(stored: &DataType, declared: &HiveType, test: &Test) -> bool {
    let constants = match test {
        Test::Compare(_, constant) => std::slice::from_ref(constant),
        Test::Among(constants) => constants,
    };

    match (stored, declared) {
        (&(DataType::Decimal128(_, own) | DataType::Decimal256(_, own)), &HiveType::Decimal(_, scale)) => {
            i64::from(own) > scale.into()
        }
        // Beside a shorter text, one that is cut orders as it does whole.
        (_, &HiveType::Varchar(len)) => {
            constants.iter().any(|constant| constant.as_bytes().is_none_or(|text| text.len() >= len as usize))
        }
        (_, HiveType::Char(_)) | (DataType::Timestamp(..), HiveType::Date) => true,
        _ => false,
    }
}

/// A file's column, and the casts that its values go through before they are tested.
struct TestedColumn<'a> {
    ty: &'a DataType,
    casts: &'a [Type],
    zone: Zone,
}

impl TestedColumn<'_> {
    fn may_pass(&self, test: &Test, bounds: Bounds, is_in_filter: impl Fn(&Value) -> bool) -> bool {
        let (range, may_have_nan) = match bounds {
            Bounds::OnlyNulls => return false,
            Bounds::Unknown => (None, true),
            Bounds::Between { min, max, may_have_nan } => (self.range(&min, &max), may_have_nan),
        };

        let Some(range) = range else {
            return test.choices().is_none_or(|choices| choices.iter().any(&is_in_filter));
        };
        let nan = Value::Double(f64::NAN);
        let has_nan = may_have_nan && self.ty.is_floating();

        may_pass_within(test, &range, &is_in_filter)
            || has_nan && may_pass_within(test, &(nan.clone()..=nan), &is_in_filter)
    }

    /// A range that has all that the stored values between these become, once they are loaded and cast.
    fn range(&self, min: &Stored, max: &Stored) -> Option<RangeInclusive<Value>> {
        // This also refuses a bound that is NaN.
        if min.partial_cmp(max)?.is_gt() {
            return None;
        }

        let bound = |stored, end| {
            let loaded = self.loaded(stored, end)?;
            self.casts.iter().try_fold(loaded, |value, to| cast_in_order(&value, to))
        };
        Some(bound(min, End::Lower)?..=bound(max, End::Upper)?)
    }

    /// The value that a loader gives for a bound, or one further out.
    fn loaded(&self, stored: &Stored, end: End) -> Option<Value> {
        Some(match (stored, self.ty) {
            (Stored::Bytes(bytes), DataType::Utf8) => Value::Chararray(bytes.clone()),
            (Stored::Bytes(bytes), DataType::Binary | DataType::FixedSizeBinary(_)) => Value::Bytearray(bytes.clone()),
            (&Stored::Real(number), DataType::Float32) => Value::Float(end.of_real(number) as f32),
            (&Stored::Real(number), DataType::Float64) => Value::Double(end.of_real(number)),
            (&Stored::Whole(digits), &DataType::Decimal128(_, scale) | &DataType::Decimal256(_, scale)) => {
                conform::decimal(digits, scale.into())
            }
            (&Stored::Whole(days), DataType::Date32) => Value::DateTime(conform::date(days.to_i64()?, self.zone)?),
            (&Stored::Whole(count), DataType::Timestamp(unit, own_zone)) => {
                let millis = from_arrow::to_millis(count.to_i64()?, *unit)?;
                let is_instant = own_zone.is_some();
                let moment =
                    if is_instant { DateTime::new(millis, self.zone) } else { end.of_local(millis, self.zone) };
                Value::DateTime(moment?)
            }
            (&Stored::Whole(number), _) => match from_arrow::pig_type(self.ty) {
                Type::Boolean => Value::Boolean(number != 0),
                Type::Int => Value::Int(number.to_i32()?),
                Type::Long => Value::Long(number.to_i64()?),
                Type::BigInteger => BigInt::from(number).into(),
                _ => return None,
            },
            _ => return None,
        })
    }

    /// The only stored value that can be loaded and cast to `value`. `None` if there may be several.
    fn stored(&self, value: &Value) -> Option<Stored> {
        let own = from_arrow::pig_type(self.ty);
        let is_exact = self.casts.iter().try_fold(&own, |from, to| is_exact_cast(from, to).then_some(to)).is_some();
        let is_text = matches!(own, Type::Chararray | Type::Bytearray);
        if !is_exact || is_text != value.as_bytes().is_some() {
            return None;
        }

        match (cast::to_scalar(value, &own, self.zone)?, self.ty) {
            (Value::Chararray(bytes) | Value::Bytearray(bytes), _) => {
                self.holds_bytes().then_some(Stored::Bytes(bytes))
            }
            (Value::Int(number), _) => Some(Stored::Whole(number.into())),
            (Value::Long(number), _) => Some(Stored::Whole(number.into())),
            (number @ (Value::Float(_) | Value::Double(_)), DataType::Float32 | DataType::Float64) => {
                // NaN has many forms, and writers differ on the sign of zero.
                number.as_double().filter(|number| !number.is_nan() && *number != 0.0).map(Stored::Real)
            }
            (Value::BigDecimal(number), &DataType::Decimal128(_, scale)) => {
                conform::exact_digits(&number, scale.try_into().ok()?).map(Stored::Whole)
            }
            (Value::DateTime(moment), DataType::Date32) => {
                let days = DateTime { zone: self.zone, ..moment }.local_millis().div_euclid(MILLIS_PER_DAY);
                // A day that a zone skips starts at the same instant as the next.
                let is_shared = conform::date(days - 1, self.zone)?.millis == moment.millis;
                (!is_shared).then_some(Stored::Whole(days.into()))
            }
            _ => None,
        }
    }

    fn holds_bytes(&self) -> bool {
        matches!(self.ty, DataType::Utf8 | DataType::Binary | DataType::FixedSizeBinary(_))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Lower,
    Upper,
}

impl End {
    /// Statistics may take the two zeros for equal, which Pig does not.
    fn of_real(self, number: f64) -> f64 {
        match self {
            _ if number != 0.0 => number,
            End::Lower => -0.0,
            End::Upper => 0.0,
        }
    }

    /// Where clocks skip an hour, a later local time can be an earlier instant. So a bound takes whichever of the
    /// zone's offsets around it reaches furthest.
    fn of_local(self, local_millis: i64, zone: Zone) -> Option<DateTime> {
        DateTime::new(local_millis, zone)?;

        let instants = (-2..=2).map(|days| local_millis - zone.offset_millis(local_millis + days * MILLIS_PER_DAY));
        DateTime::new(if self == End::Lower { instants.min()? } else { instants.max()? }, zone)
    }
}

/// Whether a value in the range may pass the test.
fn may_pass_within(test: &Test, range: &RangeInclusive<Value>, is_in_filter: impl Fn(&Value) -> bool) -> bool {
    let (min, max) = (range.start(), range.end());
    let is_comparable = |constant: &Value| constant.kind_rank() == min.kind_rank();
    let has_same_order = |constant: &Value| {
        constant.as_bytes().is_none_or(|bytes| bytes.iter().all(|&byte| byte < FIRST_BYTE_OUT_OF_ORDER))
    };

    match test {
        Test::Compare(_, constant) if !is_comparable(constant) => true,
        Test::Compare(Comparison::Equal, constant) => range.contains(constant) && is_in_filter(constant),
        Test::Compare(Comparison::NotEqual, constant) => min != constant || max != constant,
        Test::Compare(_, constant) if !has_same_order(constant) => true,
        Test::Compare(Comparison::Less, constant) => min < constant,
        Test::Compare(Comparison::LessOrEqual, constant) => min <= constant,
        Test::Compare(Comparison::Greater, constant) => max > constant,
        Test::Compare(Comparison::GreaterOrEqual, constant) => max >= constant,
        // The constants are ordered by their kind first.
        Test::Among(choices) if !choices.first().into_iter().chain(choices.last()).all(is_comparable) => true,
        Test::Among(choices) => {
            let from_min = &choices[choices.partition_point(|choice| choice < min)..];
            from_min.iter().take_while(|&choice| choice <= max).any(is_in_filter)
        }
    }
}

/// Casts a bound. `None` if the cast may change the order of the values within the bounds.
fn cast_in_order(bound: &Value, to: &Type) -> Option<Value> {
    let keeps_order = match (bound, to) {
        (&Value::Long(number), Type::Int) => i32::try_from(number).is_ok(),
        (_, Type::Float | Type::Double) => bound.ty().is_numeric(),
        _ => is_exact_cast(&bound.ty(), to),
    };
    if keeps_order { cast::to_scalar(bound, to, Zone::UTC) } else { None }
}

/// Whether a cast keeps the order of all values, and makes no two of them equal.
fn is_exact_cast(from: &Type, to: &Type) -> bool {
    use Type::*;

    from == to
        || matches!(
            (from, to),
            (Int, Long | Double)
                | (Int | Long, BigInteger)
                | (Int | Long | BigInteger, BigDecimal)
                | (Float, Double)
                | (Chararray | Bytearray, Chararray | Bytearray)
        )
}
