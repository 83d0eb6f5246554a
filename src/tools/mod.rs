//! Tools that work on a script's text, and run nothing.

pub mod analysis;
pub mod check;
pub mod format;
pub mod lsp;
