//! Pig's types, schemas and values: order, equality, casts and text form.

pub mod calendar;
pub mod cast;
pub mod datetime;
mod decimal;
pub mod hive_text;
pub mod hive_type;
pub mod iso8601;
pub mod number;
mod schema;
mod value;
mod whole_digits;

pub use bigdecimal::BigDecimal;
pub use datetime::{DateTime, Zone};
pub use decimal::Decimal;
pub use num_bigint::BigInt;
pub use schema::{Field, Lookup, Schema, Type};
pub use value::{Map, Value, compare_doubles, write_separated};
