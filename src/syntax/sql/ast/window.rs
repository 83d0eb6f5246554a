//! What follows OVER.

use super::{Expr, Name, SortKey};

#[derive(Debug)]
pub struct Window {
    /// A window of the WINDOW clause, which gives the parts that this one leaves out.
    pub base: Option<Name>,
    pub partition_by: Vec<Expr>,
    pub order: Vec<SortKey>,
    pub frame: Option<Frame>,
}

/// The rows around a row that its result is made from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frame {
    /// RANGE measures by the order's key, and ROWS counts rows.
    pub is_range: bool,
    /// How far the first and the last row are from the current one: negative for PRECEDING, and `None` for UNBOUNDED.
    pub edges: [Option<i64>; 2],
}

impl Window {
    pub fn keys(&self) -> impl Iterator<Item = &Expr> {
        self.partition_by.iter().chain(self.order.iter().map(|key| &key.value))
    }
}
