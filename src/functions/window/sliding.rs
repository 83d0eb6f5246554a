//! The total of a frame that slides along a bag.

use std::collections::VecDeque;
use std::ops::Range;

use anyhow::Result;

use super::cursor::Cursor;
use crate::functions::aggregates::add_big;
use crate::types::Value;

/// A frame up to this long is added up from its start, as piggybank does, so that doubles round as they do there.
const SHORT_FRAME: usize = 32;

/// Joins two values, neither of which is null.
pub type Combine = fn(&Value, &Value) -> Value;

pub fn lesser(left: &Value, right: &Value) -> Value {
    left.min(right).clone()
}

pub fn greater(left: &Value, right: &Value) -> Value {
    left.max(right).clone()
}

pub fn add(left: &Value, right: &Value) -> Value {
    match (left, right) {
        (Value::Long(left), Value::Long(right)) => Value::Long(left.wrapping_add(*right)),
        (Value::Double(left), Value::Double(right)) => Value::Double(left + right),
        _ => add_big(left.clone(), right.clone()),
    }
}

/// Combines the values that are not null in each of some frames that never move back, in time that does not grow with
/// their size. A frame is split in two, so that neither part ever has to lose a value:
///
/// ```text
/// start       middle       end
///   |  front    |   back    |
/// ```
pub struct SlidingTotal<'a> {
    cursor: Cursor<'a>,
    /// The values from `first_held` on that have been read, and that a later split may need.
    held: VecDeque<Value>,
    first_held: usize,
    /// Each frame starts with its bag, so no value is needed twice.
    starts_with_bag: bool,
    combine: Combine,
    middle: usize,
    end: usize,
    /// `fronts[n]` is the total of the `n + 1` values before `middle`.
    fronts: Vec<Value>,
    /// The total of the values from `middle` up to `end`.
    back: Value,
}

impl<'a> SlidingTotal<'a> {
    pub fn new(cursor: Cursor<'a>, starts_with_bag: bool, combine: Combine) -> SlidingTotal<'a> {
        let (held, fronts) = (VecDeque::new(), Vec::new());
        SlidingTotal {
            cursor,
            held,
            first_held: 0,
            starts_with_bag,
            combine,
            middle: 0,
            end: 0,
            fronts,
            back: Value::Null,
        }
    }

    /// Moves on to the next frame, and gives its total.
    pub fn total_of(&mut self, frame: Range<usize>) -> Result<Value> {
        if frame.start > self.middle {
            self.split(&frame)?;
        }

        for at in self.end..frame.end {
            self.hold(if self.starts_with_bag { at } else { frame.start }..at + 1)?;
            self.back = self.join(&self.back, &self.held[at - self.first_held]);
        }
        self.end = frame.end;

        let front = match self.middle - frame.start {
            0 => &Value::Null,
            len => &self.fronts[len - 1],
        };
        Ok(self.join(front, &self.back))
    }

    /// Picks a new middle for a frame that has left the old one behind.
    fn split(&mut self, frame: &Range<usize>) -> Result<()> {
        self.middle = if frame.len() <= SHORT_FRAME { frame.start } else { frame.end };
        self.end = self.middle;
        self.back = Value::Null;

        self.hold(frame.start..self.middle)?;
        self.fronts.clear();
        for value in self.held.range(..self.middle - frame.start).rev() {
            let total = self.join(value, self.fronts.last().unwrap_or(&Value::Null));
            self.fronts.push(total);
        }
        Ok(())
    }

    /// Reads these values if they are not held yet, and forgets those before them.
    fn hold(&mut self, wanted: Range<usize>) -> Result<()> {
        while self.first_held < wanted.start {
            self.held.pop_front();
            self.first_held += 1;
        }
        for at in self.first_held + self.held.len()..wanted.end {
            self.held.push_back(self.cursor.value(at)?);
        }
        Ok(())
    }

    /// As `combine`, where a null is skipped.
    fn join(&self, left: &Value, right: &Value) -> Value {
        match (left, right) {
            (Value::Null, only) | (only, Value::Null) => only.clone(),
            _ => (self.combine)(left, right),
        }
    }
}
