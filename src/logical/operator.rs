//! What a node does with the rows of its inputs.

use serde::{Deserialize, Serialize};

use super::{Join, Load, NodeId, Store, Stream};
use crate::batch::Batch;
use crate::expr::{Expr, Function, Item, Op, SortKey};
use crate::types::{Field, Schema, Type, Value};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Operator {
    Load(Box<Load>),
    /// Rows that are part of the plan.
    Values(Batch),
    Filter(Expr),
    Foreach(Vec<Item>),
    Union,
    /// Passes its rows on. It is what is left of a FILTER whose conditions have all been moved.
    Identity,
    Stream(Box<Stream>),
    /// Passes on at least the first `count` rows of each group, by `order`, and drops most others.
    TopN {
        keys: Vec<Expr>,
        order: Vec<SortKey>,
        count: usize,
    },
    /// Gives the key, or a tuple of several, and a bag for each input.
    Group {
        keys: Vec<Vec<Expr>>,
        is_sorted: bool,
    },
    /// Gives the keys, and then each input's aggregates. With none, it is DISTINCT.
    Aggregate {
        inputs: Vec<AggregateInput>,
        is_sorted: bool,
    },
    Join(Box<Join>),
    Order(Vec<SortKey>),
    /// Puts a rank before each row of input that is already in the order of `keys`.
    Rank {
        keys: Vec<SortKey>,
        is_dense: bool,
    },
    Limit(Expr),
    /// Holds its rows, so that they are computed once however many passes read them.
    Materialize,
    /// Holds the row that `Op::Scalar` reads. If there are several, SQL's error speaks of a subquery.
    Scalar {
        is_subquery: bool,
    },
    Store(Box<Store>),
    /// Holds the rows for whoever runs the plan.
    Collect,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AggregateInput {
    pub keys: Vec<Expr>,
    /// Which input of a COGROUP the rows are from. Keys with a null never meet those of another side.
    pub side: Option<usize>,
    /// Each aggregate, and what it is given for each row.
    pub aggregates: Vec<(Function, Expr)>,
    pub phase: Phase,
    /// For a DISTINCT before a LIMIT: the input need not be read on once it has had this many keys.
    pub enough_keys: Option<usize>,
}

/// Two nodes can share the work of an aggregate, and pass on its accumulators' states.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    Whole,
    ToStates,
    FromStates,
}

/// The body of `exprs` and `exprs_mut`, which differ only in how they borrow.
macro_rules! exprs_of {
    ($operator:expr, $iter:ident, $exprs:ident $(, $mut:tt)?) => {
        match $operator {
            Operator::Filter(expr) | Operator::Limit(expr) => vec![expr],
            Operator::Foreach(items) => items.$iter().map(|item| &$($mut)? item.value).collect(),
            Operator::TopN { keys, order, .. } => {
                keys.$iter().chain(order.$iter().map(|key| &$($mut)? key.value)).collect()
            }
            Operator::Group { keys, .. } => keys.$iter().flatten().collect(),
            Operator::Aggregate { inputs, .. } => inputs.$iter().flat_map(AggregateInput::$exprs).collect(),
            Operator::Join(join) => join.residual.$iter().collect(),
            Operator::Order(keys) | Operator::Rank { keys, .. } => keys.$iter().map(|key| &$($mut)? key.value).collect(),
            Operator::Load(_)
            | Operator::Values(_)
            | Operator::Union
            | Operator::Identity
            | Operator::Stream(_)
            | Operator::Materialize
            | Operator::Scalar { .. }
            | Operator::Store(_)
            | Operator::Collect => Vec::new(),
        }
    };
}

impl Operator {
    pub fn distinct(keys: Vec<Expr>) -> Operator {
        Operator::Aggregate { inputs: vec![AggregateInput::by(keys, None)], is_sorted: false }
    }

    /// What SQL reads when it has no FROM, and its schema.
    pub fn one_row() -> (Operator, Schema) {
        (Operator::Values(Batch::from_rows(vec![vec![Value::Int(1)]])), [Field::named("one", Type::Int)].into())
    }

    /// A FOREACH that gives one field for each value.
    pub fn project(values: impl IntoIterator<Item = Expr>) -> Operator {
        Operator::Foreach(values.into_iter().map(Item::single).collect())
    }

    pub fn exprs(&self) -> Vec<&Expr> {
        exprs_of!(self, iter, exprs)
    }

    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        exprs_of!(self, iter_mut, exprs_mut, mut)
    }

    /// The nodes that this operator's expressions read as scalars.
    pub fn scalars(&self) -> Vec<NodeId> {
        let mut scalars = Vec::new();
        for expr in self.exprs() {
            expr.walk(&mut |expr| {
                if let Op::Scalar(node) = expr.op {
                    scalars.push(node);
                }
            });
        }
        scalars
    }

    pub fn is_output(&self) -> bool {
        matches!(self, Operator::Store(_) | Operator::Collect)
    }

    /// Its name in EXPLAIN and ILLUSTRATE.
    pub fn keyword(&self) -> &'static str {
        match self {
            Operator::Load(_) => "LOAD",
            Operator::Values(_) => "ROWS",
            Operator::Filter(_) => "FILTER",
            Operator::Foreach(_) => "FOREACH",
            Operator::Union => "UNION",
            Operator::Identity => "(done earlier)",
            Operator::Stream(_) => "STREAM",
            Operator::TopN { .. } => "TOP",
            Operator::Group { keys, .. } if keys.len() > 1 => "COGROUP",
            Operator::Group { .. } => "GROUP",
            Operator::Aggregate { inputs, .. } if inputs.iter().all(|input| input.aggregates.is_empty()) => "DISTINCT",
            Operator::Aggregate { .. } => "COMBINE",
            Operator::Join(join) if join.is_cross() => "CROSS",
            Operator::Join(_) => "JOIN",
            Operator::Order(_) => "ORDER",
            Operator::Rank { .. } => "RANK",
            Operator::Limit(_) => "LIMIT",
            Operator::Materialize => "HOLD",
            Operator::Scalar { .. } => "SCALAR",
            Operator::Store(_) => "STORE",
            Operator::Collect => "DUMP",
        }
    }
}

impl AggregateInput {
    /// An input that has no aggregates yet.
    pub fn by(keys: Vec<Expr>, side: Option<usize>) -> AggregateInput {
        AggregateInput { keys, side, aggregates: Vec::new(), phase: Phase::Whole, enough_keys: None }
    }

    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.keys.iter().chain(self.aggregates.iter().map(|(_, value)| value))
    }

    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.keys.iter_mut().chain(self.aggregates.iter_mut().map(|(_, value)| value))
    }
}
