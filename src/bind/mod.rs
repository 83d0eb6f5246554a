//! Resolves names and checks types, and turns either language into the logical plan. Binding runs nothing.
//!
//! Each language has its own rules of names and types. The files beside their folders are what they share.

mod calls;
mod casts;
mod commands;
mod limits;
pub mod pig;
pub mod sql;
mod tables;

pub use calls::native_call;
