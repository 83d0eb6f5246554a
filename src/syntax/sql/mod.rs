//! HiveQL: `tokens` cuts a script into statements, `parser` runs the grammar on one, and the rest make its AST.

pub mod ast;
mod expressions;
mod grouping;
mod parser;
mod pieces;
mod queries;
mod statements;
mod syntax_error;
mod table_names;
mod tokens;
mod tree;
mod windows;

pub use parser::{MAX_STATEMENT_BYTES, parse, parse_with_tables};
pub use pieces::pieces;
pub use syntax_error::{is_keyword, keywords};
pub use tokens::{
    Token, TokenKind, ends_in_unknown_word, is_complete, significant_tokens, statements, tokens, variable_at,
};
