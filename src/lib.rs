//! Apache Pig and HiveQL as a library. The `pig` command is built on it.
//!
//! A [`Session`] runs statements, and gives each result as a [`ResultSet`]. Sessions that come from one [`Engine`] share
//! its threads and memory, and [`Permissions`] say what a session's scripts may touch.
//!
//! ```text
//! Pig Latin ─ syntax ─► AST ─ bind ─┐                                            ┌─ exec, on this machine
//!                                   ├─► logical plan ─ optimize ─► physical plan ┤
//! HiveQL ──── syntax ─► AST ─ bind ─┘        └─ unparse ─► Pig Latin             └─ cluster, on Spark
//! ```
//!
//! `docs/architecture.md` says what each module does, and which it may import.

mod api;
mod batch;
mod bind;
mod bridge;
mod catalog;
mod cluster;
mod exec;
mod expr;
mod functions;
mod hiveql;
mod locking;
mod logical;
mod optimize;
mod pcre;
mod permissions;
mod physical;
#[doc(hidden)]
pub mod shell;
mod storage;
mod syntax;
mod teach;
mod tools;
mod types;
mod udf;
mod unparse;
mod vectors;

/// The Arrow crates whose types [`ResultSet::record_batches`] gives.
#[cfg(feature = "arrow")]
pub mod arrow {
    pub use arrow_array::{self as array, RecordBatch, RecordBatchReader};
    pub use arrow_buffer as buffer;
    pub use arrow_schema as schema;
}

#[cfg(feature = "arrow")]
pub use api::RecordBatches;
pub use api::{Canceller, Engine, Error, ErrorKind, Mistake, Position, ResultKind, ResultSet, Rows, Session, Totals};
#[doc(hidden)]
pub use functions::reference_page;
pub use permissions::Permissions;
pub use types::hive_type::HiveType;
pub use types::{DateTime, Field, Schema, Type, Value};

/// The examples in the manual are run as tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct Manual;
