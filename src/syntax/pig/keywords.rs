//! The words that mean something in Pig Latin. Their case does not matter.

/// The words that cannot name a relation or a field, in order.
pub const RESERVED_WORDS: &[&str] = &[
    "ALL",
    "AND",
    "AS",
    "ASC",
    "ASSERT",
    "BAG",
    "BIGDECIMAL",
    "BIGINTEGER",
    "BOOLEAN",
    "BY",
    "BYTEARRAY",
    "CACHE",
    "CASE",
    "CHARARRAY",
    "COGROUP",
    "CROSS",
    "DATETIME",
    "DEFINE",
    "DENSE",
    "DESC",
    "DISTINCT",
    "DOUBLE",
    "EQ",
    "FALSE",
    "FILTER",
    "FLATTEN",
    "FLOAT",
    "FOREACH",
    "FULL",
    "GENERATE",
    "GROUP",
    "GT",
    "GTE",
    "IF",
    "IMPORT",
    "INNER",
    "INPUT",
    "INT",
    "INTO",
    "IS",
    "JOIN",
    "LEFT",
    "LIMIT",
    "LOAD",
    "LONG",
    "LT",
    "LTE",
    "MAP",
    "MAPREDUCE",
    "MATCHES",
    "NEQ",
    "NOT",
    "NULL",
    "ONSCHEMA",
    "OR",
    "ORDER",
    "OTHERWISE",
    "OUTER",
    "OUTPUT",
    "PARALLEL",
    "PARTITION",
    "REGISTER",
    "RETURNS",
    "RIGHT",
    "ROLLUP",
    "SAMPLE",
    "SHIP",
    "SPLIT",
    "STDERR",
    "STDIN",
    "STDOUT",
    "STORE",
    "STREAM",
    "THROUGH",
    "TRUE",
    "TUPLE",
    "UNION",
    "USING",
    "VOID",
];

/// Keywords that may also be names.
const OTHER_KEYWORDS: &[&str] =
    &["CUBE", "DESCRIBE", "DUMP", "ELSE", "END", "IN", "NATIVE", "RANK", "SET", "SH", "SQL", "THEN", "WHEN"];

/// What may follow `alias =`.
pub const OPERATORS: &[&str] = &[
    "LOAD", "FOREACH", "FILTER", "GROUP", "COGROUP", "JOIN", "ORDER", "DISTINCT", "LIMIT", "UNION", "CROSS", "CUBE",
    "RANK", "SAMPLE", "STREAM",
];

/// What starts a statement that assigns nothing.
pub const STATEMENTS: &[&str] =
    &["STORE", "DUMP", "DESCRIBE", "SPLIT", "DEFINE", "EXPLAIN", "ILLUSTRATE", "ASSERT", "IMPORT"];

/// The commands that a misspelt word is compared with. Those of two or three letters resemble too much.
pub(super) const LONG_COMMANDS: &[&str] = &["aliases", "chart", "clear", "help", "history", "quit", "show", "summary"];

pub fn is_one_of(word: &str, keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| keyword.eq_ignore_ascii_case(word))
}

pub(super) fn is_reserved(word: &str) -> bool {
    let capitals = || word.bytes().map(|byte| byte.to_ascii_uppercase());
    RESERVED_WORDS.binary_search_by(|reserved| reserved.bytes().cmp(capitals())).is_ok()
}

pub(super) fn is_keyword(word: &str) -> bool {
    is_reserved(word) || is_one_of(word, OTHER_KEYWORDS)
}

/// A name that Pig Latin takes anywhere, as near to `name` as can be.
pub fn identifier_for(name: &str) -> String {
    let plain: String = name.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' }).collect();

    match plain.chars().next() {
        None | Some('0'..='9') => format!("t{plain}"),
        _ if is_keyword(&plain) => plain + "_",
        _ => plain,
    }
}
