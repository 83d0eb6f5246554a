//! A script as it was written, cut into pieces that know their part in a statement. Both languages give these.

use std::ops::Range;

/// A token, or a stretch of raw text. Only white space lies between one piece and the next.
#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    pub range: Range<usize>,
    pub role: Role,
    pub class: WordClass,
    /// It is the first of a statement, or of a line of a FOREACH block.
    pub starts_statement: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// A name, a constant, an operator between two values, or a keyword with none of the roles below.
    Word,
    /// The keyword that starts a clause of HiveQL, such as WHERE.
    Clause,
    Generate,
    Case,
    /// The END of a CASE.
    End,
    Open,
    /// A bracket that belongs to the word before it: `COUNT(`, `map[`.
    CallOpen,
    Close,
    /// The bracket between a cast's type and its value.
    CastClose,
    BlockOpen,
    BlockClose,
    Comma,
    Semicolon,
    /// A sign that makes one thing of its neighbours: `a.b`, `m#'key'`, `id:int`.
    Joiner,
    /// A sign before a value: `-x`.
    Prefix,
    Comment,
    /// `%declare` or `%default`, with its name and value.
    Directive,
    /// Text that no grammar of ours looks into, such as a shell command or the definition of a macro.
    Raw,
    /// A statement that can be read only once its parameters have their values.
    Unread,
}

/// Whether the case of a piece's letters matters. It is the grammar that tells, since `group` may be a field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WordClass {
    Keyword,
    /// One of Pig Latin's types, or its `true` or `false`.
    Type,
    /// Its case may matter.
    Other,
}

impl Piece {
    pub(super) fn new(range: Range<usize>, role: Role) -> Piece {
        Piece { range, role, class: WordClass::Other, starts_statement: false }
    }

    pub(super) fn whole_statement(range: Range<usize>, role: Role) -> Piece {
        Piece { starts_statement: true, ..Piece::new(range, role) }
    }
}

/// `code` with what the grammar has passed over. `read_gap` gives the pieces of a range between two of `code`.
pub(super) fn with_gaps_filled(
    code: Vec<Piece>,
    text_length: usize,
    read_gap: impl Fn(Range<usize>) -> Vec<Piece>,
) -> Vec<Piece> {
    let mut pieces = Vec::with_capacity(code.len());
    let mut end = 0;

    for piece in code {
        pieces.extend(read_gap(end..piece.range.start));
        end = piece.range.end;
        pieces.push(piece);
    }

    pieces.extend(read_gap(end..text_length));
    pieces
}
