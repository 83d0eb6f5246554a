//! The IMPORTs and the calls of macros that a script has had, of which its statements keep no trace.

use std::ops::Range;
use std::path::PathBuf;

use super::ast::Name;
use crate::syntax::Span;

/// Each comes before those that it has led to.
#[derive(Default)]
pub struct Expansions {
    pub imports: Vec<Import>,
    pub calls: Vec<Call>,
}

pub struct Import {
    /// The name after IMPORT.
    pub written: Span,
    pub path: PathBuf,
    /// All of the file's text.
    pub file: Span,
}

pub struct Call {
    pub name: Name,
    /// The arguments, and then the results.
    pub values: Vec<Span>,
    /// The numbers of the statements that it has given. Those of trial calls count on from the script's own.
    pub statements: Range<usize>,
}
