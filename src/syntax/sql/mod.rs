//! HiveQL: `tokens` cuts a script into statements, `parser` runs the grammar on one, and the rest make its AST.

pub mod ast;
mod expressions;
mod parser;
mod pieces;
mod queries;
mod statements;
mod syntax_error;
mod table_names;
mod tokens;
mod tree;

pub use parser::{MAX_STATEMENT_BYTES, parse};
pub use pieces::pieces;
pub use syntax_error::{is_keyword, keywords};
pub use table_names::needed_tables;
pub use tokens::{ends_in_unknown_word, is_complete, significant_tokens, statements, variable_at};
