//! Typed expressions, and their evaluation over a batch.

mod arithmetic;
mod build;
mod cast;
mod cast_losses;
mod compare;
mod cross;
mod display;
mod evaluate;
mod footprint;
mod function;
mod generate;
mod item;
mod known_results;
mod nested;
mod nested_text;
mod rejects;
mod selection;
mod setting_aside;
mod shared_bags;
mod traverse;

pub use cast::{cast_column, parse_plain_but_for_codes};
pub use evaluate::{Evaluator, Host, merge};
pub use function::{Cached, Function};
pub use generate::product_rows;
pub use item::{Item, Shape};
pub use rejects::{Reject, RejectPlace, Rejects};
use serde::{Deserialize, Serialize};

use crate::batch::KeyTable;
use crate::syntax::Span;
use crate::syntax::pig::ast::{Arithmetic, Comparison};
use crate::types::hive_type::HiveType;
use crate::types::{Type, Value};

/// A binder has cast the arguments to the types that the operation takes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Expr {
    pub op: Op,
    /// These read the same row as the expression does. What `op` itself holds reads other rows, such as a bag's tuples.
    pub args: Vec<Expr>,
    /// Every value is null or of this type. A bytearray may be anything.
    pub ty: Type,
    pub span: Span,
    /// Equal expressions of one operator share a number, and are computed once for a batch.
    pub memo: Option<u32>,
}

/// Expressions are equal if they compute the same, wherever they were written.
impl PartialEq for Expr {
    fn eq(&self, other: &Expr) -> bool {
        self.op == other.op && self.args == other.args
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Op {
    Field(usize),
    /// A tuple of the row's fields from this one on, however many it has.
    FieldsFrom(usize),
    Constant(Constant),
    /// The one row of another node of the plan, as a tuple.
    Scalar(usize),
    /// An argument that is the same in every row, and so is computed for one.
    Once,
    /// Computes each argument once, and then this expression over a row that has them as its fields.
    Let(Box<Expr>),
    Tuple,
    /// A field of a tuple.
    Member(usize),
    /// A bag with only these fields of its tuples.
    Project(Vec<usize>),
    Lookup(Vec<u8>),
    Cast(Type, CastNote),
    Negate,
    Arithmetic(Arithmetic),
    Compare(Comparison),
    /// Whether the argument is among constants that are not null.
    IsAmong(Vec<Constant>, #[serde(skip)] Cached<KeyTable>),
    And,
    Or,
    Not,
    IsNull,
    /// True, or null where the argument is.
    Presence,
    /// Conditions and values in turn, then the value for no true condition. A null condition gives null.
    Case,
    Call(Function),
    /// A call whose arguments are the fields of tuples of any width.
    SpreadCall(Function),
    /// An aggregate of a bag, and what it is given for each tuple.
    Aggregate(Function, Box<Expr>),
    /// An operator of a FOREACH block. It takes a null bag as an empty one.
    Nested(Nested),
}

/// What a cast knows besides its type, mostly for its warnings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CastNote {
    /// The name of the field that is cast.
    pub field: Option<String>,
    pub cause: CastCause,
    /// The optimizer has copied the cast into a filter, so some rows are cast twice.
    pub is_copy: bool,
    /// The type of the table's column that is being read. Its rules then hold, in place of Pig's.
    pub column_type: Option<Box<HiveType>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum CastCause {
    /// As in `(int)x`.
    Written,
    /// A LOAD's schema gives the type.
    Declared,
    /// An operator or a function needs the type.
    Implicit,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Nested {
    Filter(Box<Expr>),
    Generate(Vec<Item>),
    Order(Vec<SortKey>),
    Distinct,
    /// The second argument is the limit.
    Limit,
    Cross,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SortKey {
    pub value: Expr,
    pub is_descending: bool,
}

/// Unlike values, constants differ if their types or scales do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Constant(pub Value);

impl PartialEq for Constant {
    fn eq(&self, other: &Constant) -> bool {
        self.0 == other.0 && postcard::to_stdvec(&self.0).ok() == postcard::to_stdvec(&other.0).ok()
    }
}
