//! One signature of a function, with the code that computes it.

use std::sync::Arc;

use anyhow::Result;

use super::{Aggregate, BagStore, Bound, Call, Signature};
use crate::batch::Column;
use crate::types::{Field, Type, Value};

/// As a parameter's type: takes any value as it is.
pub const ANY: Type = Type::Null;

/// One signature of a function, with its code.
#[derive(Clone)]
pub struct Overload {
    /// The name and the type of each parameter.
    pub parameters: Vec<(&'static str, Type)>,
    /// The last parameter may be given any number of times.
    pub is_variadic: bool,
    pub returns: Type,
    /// Works out the result's field where it depends on the arguments, and checks the options from DEFINE.
    pub describe: Option<fn(&Signature) -> Result<Field>>,
    /// For a function in another language: asks its code for the overload that a call really uses.
    pub bind: Option<Arc<Binder>>,
    /// The kernel reads a bag that is too large for memory in pieces.
    pub takes_large_bags: bool,
    /// Takes the kernel's place for one row that has a bag too large for memory, which is otherwise read whole.
    pub in_pieces: Option<Arc<PiecesKernel>>,
    pub kernel: Kernel,
    pub effect: Effect,
}

/// What a call may do besides giving a result, which limits how the optimizer may move it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Effect {
    /// It never fails, and the same arguments give the same result.
    Pure,
    /// Some arguments stop the job, so it runs only on the rows that the script gives it.
    CanFail,
    /// Its result is not set by its arguments, so it is never moved, folded or shared.
    Volatile,
}

/// Computes a column of results from columns of arguments.
pub type ScalarKernel = dyn Fn(&mut Call) -> Result<Column> + Send + Sync;

/// Computes the result for one row, from arguments of which some are large bags.
pub type PiecesKernel = dyn Fn(&mut Call, &dyn BagStore) -> Result<Column> + Send + Sync;

/// Gives the overload that a call uses, for a function whose signatures only its own code knows.
pub type Binder = dyn Fn(&Signature) -> Result<Bound> + Send + Sync;

/// The code of an overload.
#[derive(Clone)]
pub enum Kernel {
    Scalar(Arc<ScalarKernel>),
    Aggregate(Aggregate),
}

impl Overload {
    /// A pure function that computes a whole column at a time.
    pub fn scalar(
        parameters: Vec<(&'static str, Type)>,
        returns: Type,
        kernel: impl Fn(&mut Call) -> Result<Column> + Send + Sync + 'static,
    ) -> Overload {
        Overload::new(parameters, returns, Kernel::Scalar(Arc::new(kernel)))
    }

    /// A pure function with a fixed number of parameters and a fixed type of result.
    pub fn new(parameters: Vec<(&'static str, Type)>, returns: Type, kernel: Kernel) -> Overload {
        Overload {
            parameters,
            is_variadic: false,
            returns,
            describe: None,
            bind: None,
            takes_large_bags: false,
            in_pieces: None,
            kernel,
            effect: Effect::Pure,
        }
    }

    /// A function of whole values, which costs an allocation or more for each row.
    pub fn by_value(
        parameters: Vec<(&'static str, Type)>,
        returns: Type,
        function: impl Fn(Vec<Value>, &Call) -> Result<Value> + Send + Sync + 'static,
    ) -> Overload {
        Overload::scalar(parameters, returns, move |call| {
            let mut values = Vec::with_capacity(call.len);
            for row in 0..call.len {
                call.row = row;
                let arguments = call.arguments.iter().map(|column| column.value(row)).collect();
                values.push(function(arguments, call)?);
            }
            Ok(Column::from_values(values))
        })
    }

    /// Lets the last parameter be given any number of times, or not at all.
    pub fn variadic(self) -> Overload {
        Overload { is_variadic: true, ..self }
    }

    /// Tells the optimizer that some arguments stop the job.
    pub fn can_fail(self) -> Overload {
        Overload { effect: Effect::CanFail, ..self }
    }

    /// Tells the optimizer that the same arguments may give another result.
    pub fn volatile(self) -> Overload {
        Overload { effect: Effect::Volatile, ..self }
    }

    /// Has `kernel` compute the result for a row that has a bag too large for memory.
    pub fn or_in_pieces(
        self,
        kernel: impl Fn(&mut Call, &dyn BagStore) -> Result<Column> + Send + Sync + 'static,
    ) -> Overload {
        Overload { in_pieces: Some(Arc::new(kernel)), ..self }
    }

    /// Has `describe` work out the result's field for each call, in place of `returns`.
    pub fn described_by(self, describe: fn(&Signature) -> Result<Field>) -> Overload {
        Overload { describe: Some(describe), ..self }
    }
}
