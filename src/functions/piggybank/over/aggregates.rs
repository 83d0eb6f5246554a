//! Over's `sum`, `avg`, `min` and `max`, of a frame that slides along the bag.

use std::collections::VecDeque;
use std::ops::Range;

use anyhow::{Context, Result};

use super::cursor::Cursor;
use super::window::{Results, Window};
use super::{FUNCTIONS, type_named};
use crate::batch::Column;
use crate::functions::aggregates::{add_big, mean};
use crate::types::{Type, Value};

/// A frame up to this long is added up from its start, as piggybank does, so that doubles round as they do there.
const SHORT_FRAME: usize = 32;

/// Joins two values, neither of which is null.
type Combine = fn(&Value, &Value) -> Value;

impl<'a> Window<'a> {
    /// The results of a function that is written as `sum(int)` is.
    pub(super) fn aggregate(self, function: &str) -> Result<Results<'a>> {
        let aggregate = FrameAggregate::parse(function)
            .with_context(|| format!("Over has no function '{function}'; it has {FUNCTIONS}"))?;

        let cursor = Cursor::new(self.tuples, Some(aggregate.ty.clone()));
        let mut sliding = SlidingTotal::new(cursor, self.frames_start_with_bags()?, aggregate.combine);
        let mut frames = self.frames()?;
        let mut counts = if aggregate.is_mean { Some(self.counts(Some(aggregate.ty))?) } else { None };

        Ok(Box::new(move |piece| {
            let mut results = Vec::with_capacity(piece.len());
            for frame in frames.by_ref().take(piece.len()) {
                let total = sliding.total_of(frame)?;
                results.push(match counts.as_mut().and_then(Iterator::next) {
                    Some(count) => mean(total, count?),
                    None => total,
                });
            }
            Ok(Column::from_values(results))
        }))
    }
}

struct FrameAggregate {
    /// The type that the values are cast to.
    ty: Type,
    combine: Combine,
    /// Each total is divided by its count.
    is_mean: bool,
}

impl FrameAggregate {
    fn parse(function: &str) -> Option<FrameAggregate> {
        let (name, declared) = function.strip_suffix(')')?.split_once('(')?;

        let combine: Combine = match name {
            "sum" | "avg" => add,
            "min" => |left, right| left.min(right).clone(),
            "max" => |left, right| left.max(right).clone(),
            _ => return None,
        };
        let ty = match (name, type_named(declared)?) {
            (_, Type::Bytearray) => Type::Double,
            ("min" | "max", ty) => ty,
            (_, Type::Int | Type::Long) => Type::Long,
            (_, Type::Float | Type::Double) => Type::Double,
            (_, big) if big.is_numeric() => big,
            _ => return None,
        };
        Some(FrameAggregate { ty, combine, is_mean: name == "avg" })
    }
}

fn add(left: &Value, right: &Value) -> Value {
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
struct SlidingTotal<'a> {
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
    fn new(cursor: Cursor<'a>, starts_with_bag: bool, combine: Combine) -> SlidingTotal<'a> {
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
    fn total_of(&mut self, frame: Range<usize>) -> Result<Value> {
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
