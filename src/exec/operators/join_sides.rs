//! The two sides of a JOIN: their keys, and their fields in the result.

use anyhow::Result;
use arrow_buffer::NullBuffer;

use super::null_keys::keys_with_nulls;
use crate::batch::{Batch, Column, Need};
use crate::exec::emit::{Emit, emit_in_batches};
use crate::expr::Evaluator;
use crate::logical::{Join, JoinKind, KeyEquality, LEFT, RIGHT};
use crate::physical::Node;

pub struct Sides<'a> {
    pub join: &'a Join,
    /// What is read of each side once its keys have been compared.
    needs: [Need; 2],
}

impl<'a> Sides<'a> {
    pub fn new(node: &Node, join: &'a Join) -> Sides<'a> {
        let need_of = |side: usize| match side {
            _ if join.residual.is_some() => node.input_needs[side].clone(),
            RIGHT if !join.kind.gives_pairs() => Need::SHAPE,
            _ => node.need.fields(join.start_of(side), join.widths[side]),
        };
        Sides { join, needs: [need_of(LEFT), need_of(RIGHT)] }
    }

    pub fn keys(&self, side: usize, rows: &Batch) -> Vec<Column> {
        self.join.keys[side].iter().map(|&key| rows.field(key)).collect()
    }

    /// Marks as null each row that can match nothing for a null in its keys. `None` if there are no such rows.
    pub fn null_keys(&self, keys: &[Column]) -> Option<NullBuffer> {
        if self.join.equalities == [KeyEquality::Pig] {
            return keys_with_nulls(keys);
        }

        let strict = keys.iter().zip(&self.join.equalities).filter(|(_, equality)| **equality != KeyEquality::NullSafe);
        Column::nulls_of_any(strict.map(|(key, _)| key))
    }

    /// One side's fields as they appear in a pair.
    pub fn output(&self, side: usize, rows: &Batch) -> Batch {
        self.needs[side].prune(rows).resized(self.join.widths[side]).traced_to(rows, None)
    }

    /// Gives those of a side's rows that are in the result without a partner, now that all their matches are known.
    pub fn emit_lone_rows(
        &self,
        side: usize,
        rows: &Batch,
        is_matched: &[bool],
        evaluator: &mut Evaluator,
        emit: Emit,
    ) -> Result<bool> {
        let wants_matched = self.join.kind == JoinKind::Semi;
        let is_given = is_matched.iter().map(|&is_matched| is_matched == wants_matched).collect();
        let mut rows = self.output(side, rows).filter(&is_given);

        if self.join.kind.gives_pairs() {
            let nulls = Batch::new(rows.len(), Vec::new()).resized(self.join.widths[1 - side]);
            rows = pair(side, rows, nulls);
        }
        emit_in_batches(&rows, evaluator, emit)
    }
}

/// Puts `rows`, which are from `side`, to the left or the right of the other side's.
pub fn pair(side: usize, rows: Batch, other_rows: Batch) -> Batch {
    let len = rows.len();
    // Only the rows that stream past a table know their sources.
    let streamed = if rows.has_sources() { &rows } else { &other_rows };
    let sources = Batch::new(len, Vec::new()).traced_to(streamed, None);

    let halves = if side == LEFT { vec![rows, other_rows] } else { vec![other_rows, rows] };
    Batch::side_by_side(len, halves).traced_to(&sources, None)
}
