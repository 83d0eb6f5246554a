//! A HiveQL statement as it was written, after its variables.

mod expression;
mod query;
mod statement;
mod window;

pub use expression::*;
pub use query::*;
pub use statement::*;
pub use window::*;

use crate::syntax::Span;
pub use crate::syntax::pig::ast::Quoted;

/// Names are not case-sensitive, so the text is in lower case.
#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Debug)]
pub struct NameList {
    pub names: Vec<String>,
    pub span: Span,
}

#[derive(Debug)]
pub struct TableName {
    pub database: Option<String>,
    pub table: String,
    /// Its first name with the capitals, by which an alias of Pig Latin differs from another.
    pub spelling: String,
    pub span: Span,
}
