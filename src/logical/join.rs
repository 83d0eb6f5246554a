//! The one join, of which Pig's JOIN and CROSS, and SQL's joins, IN and EXISTS are all cases.

use serde::{Deserialize, Serialize};

use crate::expr::Expr;
pub use crate::syntax::sql::ast::JoinKind;

/// The places of a join's two sides, among its inputs and in each of its arrays.
pub const LEFT: usize = 0;
pub const RIGHT: usize = 1;

/// Two rows match if their keys are equal and the residual is true. Both inputs have schemas.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Join {
    pub kind: JoinKind,
    /// The fields of each side. With none, all rows have the same key.
    pub keys: [Vec<usize>; 2],
    /// One for each key.
    pub equalities: Vec<KeyEquality>,
    /// A condition over the left row and the right, side by side.
    pub residual: Option<Expr>,
    pub widths: [usize; 2],
    /// The side that is read first, in the hope that it is small.
    pub build: usize,
    /// The script has chosen `build`, and expects the other input's order to be kept.
    pub is_replicated: bool,
    /// The script expects a few keys to have most of the rows.
    pub is_skewed: bool,
    /// Only its first few rows are read.
    pub is_limited: bool,
}

/// What a null does to a key.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum KeyEquality {
    /// A null matches nothing. A tuple that is the only key counts as its fields, so a null within it does the same.
    Pig,
    /// A null matches nothing, and a null within a struct matches another.
    Sql,
    /// A null matches another, as SQL's `<=>` has it.
    NullSafe,
}

impl JoinKind {
    /// The join that gives pairs, and the rows without a match of these sides.
    pub fn keeping_unmatched(sides: [bool; 2]) -> JoinKind {
        match sides {
            [false, false] => JoinKind::Inner,
            [true, false] => JoinKind::Left,
            [false, true] => JoinKind::Right,
            [true, true] => JoinKind::Full,
        }
    }

    /// Whether its rows have the fields of both sides. If not, they have those of the left.
    pub fn gives_pairs(self) -> bool {
        !matches!(self, JoinKind::Semi | JoinKind::Anti)
    }

    /// Whether a row of this side that has no match is in the result.
    pub fn keeps_unmatched(self, side: usize) -> bool {
        match self {
            JoinKind::Inner | JoinKind::Semi => false,
            JoinKind::Left | JoinKind::Anti => side == LEFT,
            JoinKind::Right => side == RIGHT,
            JoinKind::Full => true,
        }
    }

    /// Whether rows of this side are given by themselves, which can be decided only once they have met all of the other
    /// side's.
    pub fn gives_lone_rows(self, side: usize) -> bool {
        self.keeps_unmatched(side) || (self == JoinKind::Semi && side == LEFT)
    }

    /// The word before JOIN.
    pub fn word(self) -> &'static str {
        match self {
            JoinKind::Inner => "",
            JoinKind::Left => "LEFT",
            JoinKind::Right => "RIGHT",
            JoinKind::Full => "FULL",
            JoinKind::Semi => "SEMI",
            JoinKind::Anti => "ANTI",
        }
    }
}

impl Join {
    /// A join that Pig Latin could say.
    pub fn on_keys(kind: JoinKind, keys: [Vec<usize>; 2], widths: [usize; 2]) -> Join {
        let equalities = vec![KeyEquality::Pig; keys[LEFT].len()];
        Join {
            kind,
            keys,
            equalities,
            residual: None,
            widths,
            build: RIGHT,
            is_replicated: false,
            is_skewed: false,
            is_limited: false,
        }
    }

    pub fn has_keys(&self) -> bool {
        !self.equalities.is_empty()
    }

    pub fn is_cross(&self) -> bool {
        self.kind == JoinKind::Inner && !self.has_keys()
    }

    /// The side that a field of a pair is from, and its place there.
    pub fn side_of(&self, field: usize) -> (usize, usize) {
        match field.checked_sub(self.widths[LEFT]) {
            Some(place) => (RIGHT, place),
            None => (LEFT, field),
        }
    }

    /// Where a side's fields start in a pair.
    pub fn start_of(&self, side: usize) -> usize {
        if side == LEFT { 0 } else { self.widths[LEFT] }
    }
}
