//! Finds the rows for which an operation on bags has the same arguments, so that it is done once for them all.

use super::{Expr, Op};
use crate::batch::{Column, Data, KeyTable};
use crate::functions::Effect;

/// The rows of a batch, in sets whose arguments are the same.
pub struct Repeats {
    /// The first row of each set, in order.
    pub first_rows: Vec<u32>,
    pub set_of_row: Vec<u32>,
}

impl Repeats {
    /// `args` are the values of the expression's arguments. `None` if each row is to be computed by itself.
    pub fn of(expr: &Expr, args: &[Column]) -> Option<Repeats> {
        if !expr.reads_tuples() || !args.iter().any(may_share_bags) || !expr.is_repeatable() {
            return None;
        }

        let mut keys = Vec::new();
        for (arg, column) in expr.args.iter().zip(args) {
            match &column.data {
                Data::Bag(bags) | Data::Map(bags) => keys.push(bags.identities().with_nulls(column.nulls.as_ref())),
                Data::LargeBag(len, _) => keys.push(Column::from(vec![0; *len]).with_nulls(column.nulls.as_ref())),
                _ if !arg.reads_row() && !arg.is_volatile() => {}
                Data::Null(_) | Data::Int(_) | Data::Long(_) | Data::Bytearray(_) | Data::Chararray(_) => {
                    keys.push(column.clone());
                }
                // Values of other kinds may be equal as keys and still differ, as 1.0 and 1.00 do.
                _ => return None,
            }
        }

        let (set_of_row, first_rows) = KeyTable::default().insert(args[0].len(), &keys);
        (first_rows.len() < set_of_row.len()).then_some(Repeats { first_rows, set_of_row })
    }
}

fn may_share_bags(column: &Column) -> bool {
    match &column.data {
        Data::Bag(bags) | Data::Map(bags) => bags.may_repeat(),
        Data::LargeBag(len, _) => *len > 1,
        _ => false,
    }
}

impl Expr {
    /// Whether the operation may go through the tuples of a bag that it is given.
    pub(super) fn reads_tuples(&self) -> bool {
        matches!(self.op, Op::Aggregate(..) | Op::Nested(_) | Op::Call(_) | Op::Cast(..))
    }

    /// Whether one result can stand for all the rows that have the same arguments. The user's code sees every row.
    pub(super) fn is_repeatable(&self) -> bool {
        let must_see_each_row = |expr: &Expr| {
            expr.function().is_some_and(|function| function.is_foreign || function.effect == Effect::Volatile)
        };

        let mut is_repeatable = !must_see_each_row(self);
        for inner in self.inner() {
            inner.walk(&mut |expr| is_repeatable &= !must_see_each_row(expr));
        }
        is_repeatable
    }
}
