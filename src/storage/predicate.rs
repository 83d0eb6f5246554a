//! A condition on a LOAD's rows, in a form that a file's statistics can answer.

// Only the loaders of ORC and Parquet test predicates.
#![cfg_attr(not(feature = "arrow"), allow(dead_code))]

use serde::{Deserialize, Serialize};

use crate::syntax::pig::ast::Comparison;
use crate::types::hive_type::HiveType;
use crate::types::{Type, Value};

/// It holds for every row that the plan has a use for. A loader may leave out any other row, and need not.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Predicate {
    #[default]
    Always,
    Never,
    And(Vec<Predicate>),
    Or(Vec<Predicate>),
    Test(Operand, Test),
}

/// One of the LOAD's fields, after some casts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Operand {
    pub field: usize,
    /// In the order in which they are applied.
    pub casts: Vec<Type>,
    /// The type of a table's column, to which the first cast fits the values.
    pub column_type: Option<HiveType>,
}

/// No constant is null, and a null operand passes no test.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Test {
    /// The operand is on the left.
    Compare(Comparison, Value),
    /// The constants are in order.
    Among(Vec<Value>),
}

impl Predicate {
    pub fn and(mut terms: Vec<Predicate>) -> Predicate {
        terms.retain(|term| !matches!(term, Predicate::Always));
        if terms.is_empty() { Predicate::Always } else { Predicate::And(terms) }
    }

    pub fn or(terms: Vec<Predicate>) -> Predicate {
        if terms.iter().any(|term| matches!(term, Predicate::Always)) {
            Predicate::Always
        } else {
            Predicate::Or(terms)
        }
    }

    /// Whether it may hold for some rows, given whether each of its tests may.
    pub fn may_hold(&self, may_pass: &mut impl FnMut(&Operand, &Test) -> bool) -> bool {
        match self {
            Predicate::Always => true,
            Predicate::Never => false,
            Predicate::And(terms) => terms.iter().all(|term| term.may_hold(may_pass)),
            Predicate::Or(terms) => terms.iter().any(|term| term.may_hold(may_pass)),
            Predicate::Test(operand, test) => may_pass(operand, test),
        }
    }

    pub fn tests(&self) -> Vec<(&Operand, &Test)> {
        match self {
            Predicate::Always | Predicate::Never => Vec::new(),
            Predicate::And(terms) | Predicate::Or(terms) => terms.iter().flat_map(Predicate::tests).collect(),
            Predicate::Test(operand, test) => vec![(operand, test)],
        }
    }
}

impl Test {
    /// The values that pass, if they can be listed. They are in order.
    pub fn choices(&self) -> Option<&[Value]> {
        match self {
            Test::Compare(Comparison::Equal, constant) => Some(std::slice::from_ref(constant)),
            Test::Compare(..) => None,
            Test::Among(constants) => Some(constants),
        }
    }
}
