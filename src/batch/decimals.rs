//! Bigdecimals that each fit in 128 bits. Every row has its own scale, since Pig keeps the one that it was written with.

use std::ops::Range;

use arrow_buffer::ScalarBuffer;

use super::column::gather;
use super::{Column, Data};
use crate::types::Decimal;

#[derive(Clone)]
pub struct Decimals {
    pub(super) digits: ScalarBuffer<i128>,
    pub(super) scales: ScalarBuffer<u8>,
}

impl Decimals {
    /// `None` if the scale is not one that a `Decimal` can have.
    pub fn at_scale(digits: ScalarBuffer<i128>, scale: impl TryInto<u8>) -> Option<Decimals> {
        let scales = vec![Decimal::new(0, scale)?.scale; digits.len()].into();
        Some(Decimals { digits, scales })
    }

    /// `None` if any of the numbers is.
    #[inline(always)]
    pub fn try_collect(numbers: impl ExactSizeIterator<Item = Option<Decimal>>) -> Option<Decimals> {
        let mut digits = vec![0; numbers.len()];
        let mut scales = vec![0; numbers.len()];

        for (number, (digits, scale)) in numbers.zip(digits.iter_mut().zip(&mut scales)) {
            Decimal { digits: *digits, scale: *scale } = number?;
        }
        Some(Decimals { digits: digits.into(), scales: scales.into() })
    }

    pub fn len(&self) -> usize {
        self.digits.len()
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Decimal {
        Decimal { digits: self.digits[row], scale: self.scales[row] }
    }

    #[inline(always)]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Decimal> {
        self.digits.iter().zip(&self.scales[..]).map(|(&digits, &scale)| Decimal { digits, scale })
    }

    pub(super) fn take(&self, rows: &[u32]) -> Decimals {
        Decimals { digits: gather(&self.digits, rows).into(), scales: gather(&self.scales, rows).into() }
    }

    pub(super) fn slice(&self, rows: Range<usize>) -> Decimals {
        let len = rows.len();
        Decimals { digits: self.digits.slice(rows.start, len), scales: self.scales.slice(rows.start, len) }
    }

    /// A part that has only nulls is filled with zeros.
    pub(super) fn concat(parts: &[&Column], len: usize) -> Decimals {
        let mut digits = Vec::with_capacity(len);
        let mut scales = Vec::with_capacity(len);

        for part in parts {
            let end = digits.len() + part.len();
            if let Data::Decimal(own) = &part.data {
                digits.extend_from_slice(&own.digits);
                scales.extend_from_slice(&own.scales);
            }
            digits.resize(end, 0);
            scales.resize(end, 0);
        }
        Decimals { digits: digits.into(), scales: scales.into() }
    }

    pub(super) fn memory_size(&self) -> usize {
        size_of_val(&self.digits[..]) + size_of_val(&self.scales[..])
    }
}

impl From<Decimals> for Column {
    fn from(numbers: Decimals) -> Column {
        Data::Decimal(numbers).into()
    }
}
