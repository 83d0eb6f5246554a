//! A bar for the number of values in each of some ranges that are equally wide, and start at round numbers.

use super::bars::{self, Bar};
use super::{Axis, Drawing, WEEK_IN_MILLIS};
use crate::types::Type;

/// There are at most about this many ranges.
const RANGES: f64 = 30.0;
/// A range is at least this share of the values' own size, which leaves its ends some digits to differ in.
const FINEST: f64 = 1e-12;
/// A value that is this near the start of a range, in ranges, is there but for rounding: 0.3 / 0.1 is just under 3.
const ROUNDING: f64 = 1e-9;

const MINUTE_IN_MILLIS: f64 = 60_000.0;
const DAY_IN_MILLIS: f64 = 24.0 * 60.0 * MINUTE_IN_MILLIS;
/// The ranges of datetimes that are shorter than a day, in minutes.
const CLOCK_STEPS: [f64; 9] = [1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 360.0, 720.0];

pub struct Histogram {
    axis: Axis,
    step: f64,
    /// What is added to a value so that ranges start at multiples of the step. It makes midnights of a zone's own.
    shift: f64,
    /// The multiple of the step at which the first range starts.
    first: f64,
    counts: Vec<u64>,
}

/// The least of 1, 2, 5, 10, 20 and so on, or of their tenths, that is enough.
fn round_step(needed: f64) -> f64 {
    let power = 10f64.powf(needed.log10().floor());
    [1.0, 2.0, 5.0].map(|factor| factor * power).into_iter().find(|&step| step >= needed).unwrap_or(10.0 * power)
}

fn is_whole(ty: &Type) -> bool {
    matches!(ty, Type::Int | Type::Long | Type::BigInteger | Type::DateTime)
}

fn step_for(axis: &Axis) -> f64 {
    let (low, high) = (axis.extent.low, axis.extent.high);
    let finest = (low.abs().max(high.abs()) * FINEST).max(f64::MIN_POSITIVE);
    let needed = if high > low { high / RANGES - low / RANGES } else { 1.0 }.max(finest);

    if axis.ty == Type::DateTime && needed > MINUTE_IN_MILLIS / 2.0 {
        let on_clock = CLOCK_STEPS.map(|minutes| minutes * MINUTE_IN_MILLIS).into_iter().find(|&step| step >= needed);
        let in_days = DAY_IN_MILLIS * round_step((needed / DAY_IN_MILLIS).max(1.0));
        // Over a week or more, the labels are only dates.
        return on_clock.filter(|_| high - low < WEEK_IN_MILLIS).unwrap_or(in_days);
    }
    round_step(if is_whole(&axis.ty) { needed.max(1.0) } else { needed })
}

impl Histogram {
    pub fn new(axis: Axis) -> Histogram {
        let shift =
            if axis.ty == Type::DateTime { axis.zone.offset_millis(axis.extent.low as i64) as f64 } else { 0.0 };
        let mut histogram = Histogram { step: step_for(&axis), axis, shift, first: 0.0, counts: Vec::new() };

        histogram.first = histogram.multiple_below(histogram.axis.extent.low);
        histogram.counts = vec![0; histogram.range_of(histogram.axis.extent.high) + 1];
        histogram
    }

    fn multiple_below(&self, value: f64) -> f64 {
        let rounding = if is_whole(&self.axis.ty) { 0.0 } else { ROUNDING };
        ((value + self.shift) / self.step + rounding).floor()
    }

    fn range_of(&self, value: f64) -> usize {
        (self.multiple_below(value) - self.first) as usize
    }

    /// The value must be within the axis.
    pub fn add(&mut self, value: f64) {
        let range = self.range_of(value);
        self.counts[range] += 1;
    }

    pub fn draw(&self, width: usize) -> Drawing {
        let start = |range: usize| self.axis.label((self.first + range as f64) * self.step - self.shift);
        let starts: Vec<String> = (0..=self.counts.len()).map(start).collect();
        let label_width = starts.iter().map(String::len).max().unwrap_or(0);

        let bar = |(start, &count): (&String, &u64)| Bar {
            label: format!("{start:>label_width$}"),
            size: Some(count as f64),
        };
        let bars: Vec<Bar> = starts.iter().zip(&self.counts).map(bar).collect();

        let has_one_value_each = is_whole(&self.axis.ty) && self.step == 1.0;
        let note = (!has_one_value_each).then(|| "a bar counts from its value up to the next".to_owned());
        Drawing { lines: bars::draw(&bars, width), notes: Vec::from_iter(note) }
    }
}
