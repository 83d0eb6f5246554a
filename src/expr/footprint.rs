//! Cuts a batch up before it meets an expression that could take far more memory than the batch does.
//!
//! The sizes are estimates, from the fields that the expression reads. No result depends on them.

use super::{Evaluator, Expr, Nested, Op};
use crate::batch::{Batch, Column, Data};
use crate::types::Type;

/// About what a tuple takes while it is worked on.
pub(super) const TUPLE_BYTES: usize = 32;
/// Text counts as a tuple for this many bytes, since it may be cut into words.
const TEXT_BYTES_PER_TUPLE: usize = 8;

impl Expr {
    /// The operations in it, over the same row, that make a large value anew for each row.
    pub fn bulky_parts(&self) -> Vec<&Expr> {
        let within = self.args.iter().flat_map(Expr::bulky_parts);
        within.chain(self.is_bulky().then_some(self)).collect()
    }

    fn is_bulky(&self) -> bool {
        if !self.reads_tuples() {
            return false;
        }

        // Rows that share a bag each get a copy, unless all else that the operation reads is the same in them too.
        let copies_bag = |(at, arg): (usize, &Expr)| {
            let mut others = self.args[..at].iter().chain(&self.args[at + 1..]);
            matches!(arg.ty, Type::Bag(_)) && (others.any(Expr::reads_row) || !self.is_repeatable())
        };
        let copies_scalar = self.ty == Type::Chararray && self.reads_row() && self.reads_scalar();

        self.op == Op::Nested(Nested::Cross) || copies_scalar || self.args.iter().enumerate().any(copies_bag)
    }
}

impl Evaluator<'_> {
    /// Slices of `rows`, for each of which `bulky_parts` are likely to fit in a batch.
    pub fn slices_for(&self, bulky_parts: &[&Expr], rows: Batch) -> Vec<Batch> {
        if bulky_parts.is_empty() {
            return vec![rows];
        }

        let counts = bulky_parts.iter().map(|part| self.likely_tuples(part, &rows));
        let totals = combined(counts, rows.len(), 0, usize::saturating_add);
        rows.slices_by_size(totals, self.host.batch_bytes() / TUPLE_BYTES)
    }

    /// About how many tuples the expression's value has in each row.
    fn likely_tuples(&self, expr: &Expr, rows: &Batch) -> Vec<usize> {
        let of_args = expr.args.iter().map(|arg| self.likely_tuples(arg, rows));

        match (&expr.op, &expr.args[..]) {
            (Op::Field(index), _) => tuples_in(&rows.field(*index)),
            (Op::Member(index), [Expr { op: Op::Scalar(node), .. }]) => {
                // A scalar that has too many rows fails when it is evaluated.
                let count = self.host.scalar(*node).map_or(0, |row| tuples_in(&row.member(*index))[0]);
                vec![count; rows.len()]
            }
            (Op::Nested(Nested::Cross), _) => {
                combined(of_args, rows.len(), 1, |all, own| all.saturating_mul(own.max(1)))
            }
            _ => combined(of_args, rows.len(), 0, usize::saturating_add),
        }
    }
}

fn tuples_in(column: &Column) -> Vec<usize> {
    let of_leaf = |leaf: &Column| match &leaf.data {
        Data::Bag(bags) | Data::Map(bags) => bags.sizes().collect(),
        Data::LargeBag(len, bag) => vec![bag.row_count(); *len],
        Data::Bytearray(strings) | Data::Chararray(strings) => {
            strings.slots().iter().map(|slot| slot.len() / TEXT_BYTES_PER_TUPLE).collect()
        }
        _ => Vec::new(),
    };
    combined(column.leaves().map(of_leaf), column.len(), 0, usize::saturating_add)
}

/// Folds lists of counts into one, row by row.
fn combined(
    lists: impl Iterator<Item = Vec<usize>>,
    len: usize,
    start: usize,
    combine: impl Fn(usize, usize) -> usize,
) -> Vec<usize> {
    let mut totals = vec![start; len];
    for counts in lists {
        for (total, count) in totals.iter_mut().zip(counts) {
            *total = combine(*total, count);
        }
    }
    totals
}
