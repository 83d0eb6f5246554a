//! Tools that work on a script's text, and run nothing.

pub mod check;
pub mod format;
