//! Pig Latin, from text to statements.
//!
//! ```text
//! text ─ parameters ─► text ─ grammar ─► parse tree ─ tree ─► statements ─ macros ─► statements
//!                               └─ recovery, a statement at a time, if the grammar refuses the script
//! ```
//!
//! No stage stops at a mistake. Each adds it to one `Report`, and a statement that cannot be read becomes a
//! `StatementKind::Invalid`. The `lexer` serves all that must find its way in text without the grammar: parameters,
//! recovery, and grunt's colours and continuation lines.

pub mod ast;
mod expansions;
mod grammar;
mod keywords;
mod lexer;
mod macros;
mod parameters;
mod parser;
mod pieces;
mod recovery;
mod report;
mod spelling;
#[cfg(test)]
mod tests;
mod tree;

pub use expansions::{Call, Expansions, Import};
pub use keywords::{OPERATORS, RESERVED_WORDS, STATEMENTS, identifier_for, is_one_of};
pub use lexer::{Token, ends_in_unknown_word, is_complete, tokens, unfinished_statement};
pub use macros::{Macros, Parsed};
pub use parameters::{Parameters, parameter_at, parameters_in, without_parameters};
pub use parser::parse_schema;
pub use pieces::pieces;
pub use spelling::{SPECIAL_IN_PATTERNS, has_drive, pattern_for_like, pattern_for_text, windows_path_advice};
pub use tree::unescape;
