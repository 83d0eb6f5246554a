//! Chooses the white space before each piece. Within a statement, lines break where the author broke them.

use crate::syntax::{Piece, Role, WordClass};

const INDENT: &str = "    ";

/// What goes between two pieces.
enum Gap<'a> {
    SameLine(&'a str),
    NewLine { is_after_blank_line: bool },
}

/// A statement, or a bracket, a CASE or a block that is open in it. Each number counts levels of indentation.
#[derive(Clone, Copy, Default)]
struct Scope {
    /// Of a line that starts with the scope's closing bracket.
    closer: usize,
    /// Of a line that starts a statement or a clause.
    start: usize,
    /// Of any other line.
    continuation: usize,
}

struct Writer<'a> {
    text: &'a str,
    line_break: &'a str,
    output: String,
    scope: Scope,
    outer_scopes: Vec<Scope>,
    /// The indentation of the line that is being written.
    level: usize,
    /// That line has more than comments.
    line_has_code: bool,
    /// That line has a statement whose parameters could make a comment or a command of all that follows.
    line_has_unread: bool,
}

pub fn lay_out(text: &str, pieces: &[Piece]) -> String {
    let mut writer = Writer {
        text,
        line_break: line_break_of(text),
        output: String::with_capacity(text.len()),
        scope: Scope::default(),
        outer_scopes: Vec::new(),
        level: 0,
        line_has_code: false,
        line_has_unread: false,
    };

    // A comment is indented as the code below it is, so each run of comments is taken with the piece that follows it.
    let mut previous = None;
    for run in pieces.split_inclusive(|piece| piece.role != Role::Comment) {
        let code = run.last().filter(|last| last.role != Role::Comment);
        for piece in run {
            writer.write(previous, piece, code);
            previous = Some(piece);
        }
    }

    if !pieces.is_empty() {
        writer.output.push_str(writer.line_break);
    }
    writer.output
}

/// The kind that ends the first line.
fn line_break_of(text: &str) -> &'static str {
    match text.find(['\r', '\n']).map(|at| &text[at..]) {
        Some(rest) if rest.starts_with("\r\n") => "\r\n",
        Some(rest) if rest.starts_with('\r') && !rest.contains('\n') => "\r",
        _ => "\n",
    }
}

fn count_line_breaks(white_space: &str) -> usize {
    white_space.matches(['\r', '\n']).count() - white_space.matches("\r\n").count()
}

impl<'a> Writer<'a> {
    /// `code` is the piece itself, or for a comment, the next piece that is none.
    fn write(&mut self, previous: Option<&Piece>, piece: &Piece, code: Option<&Piece>) {
        let written_gap = &self.text[previous.map_or(0, |previous| previous.range.end)..piece.range.start];

        match previous.map(|previous| self.gap(previous, written_gap, piece)) {
            Some(Gap::SameLine(spaces)) => self.output.push_str(spaces),
            Some(Gap::NewLine { is_after_blank_line }) => {
                self.output.push_str(&self.line_break.repeat(1 + usize::from(is_after_blank_line)));
                self.start_line(written_gap, piece, code);
            }
            None => self.start_line(written_gap, piece, code),
        }

        let word = &self.text[piece.range.clone()];
        match piece.class {
            WordClass::Keyword => self.output.push_str(&word.to_ascii_uppercase()),
            WordClass::Type => self.output.push_str(&word.to_ascii_lowercase()),
            WordClass::Other => self.output.push_str(word),
        }
        self.pass(piece);
    }

    fn gap(&self, previous: &Piece, written: &'a str, piece: &Piece) -> Gap<'a> {
        let line_breaks = count_line_breaks(written);
        let is_at_brace = previous.role == Role::BlockOpen || piece.role == Role::BlockClose;
        let new_line = Gap::NewLine { is_after_blank_line: line_breaks > 1 && !is_at_brace };

        // What follows one of these could become a part of it, if it were drawn any nearer.
        let is_after_open_end = matches!(previous.role, Role::Comment | Role::Directive | Role::Unread);
        let is_drawn_up = matches!(piece.role, Role::Semicolon | Role::BlockOpen) && !is_after_open_end;
        if line_breaks > 0 && (!is_drawn_up || self.line_has_unread) {
            return new_line;
        }
        if self.line_has_unread || piece.role == Role::Unread {
            return Gap::SameLine(written);
        }

        let needs_own_line = piece.starts_statement || piece.role == Role::BlockClose;
        if needs_own_line && self.line_has_code {
            return new_line;
        }
        Gap::SameLine(self.spaces(previous, written, piece))
    }

    fn spaces(&self, previous: &Piece, written: &'a str, piece: &Piece) -> &'a str {
        match (previous.role, piece.role) {
            // Comments may have been lined up in a column.
            (_, Role::Comment) if !written.is_empty() => written,
            (_, Role::Comment | Role::Directive) => " ",
            (Role::Directive, _) => " ",
            (_, Role::Comma | Role::Semicolon | Role::Close | Role::CastClose | Role::CallOpen | Role::Joiner) => "",
            (Role::Open | Role::CallOpen | Role::CastClose | Role::Joiner, _) => "",
            (Role::Prefix, _) if written.is_empty() || self.can_follow_sign(piece) => "",
            _ => " ",
        }
    }

    /// A minus would become a part of a number, or with another minus start a comment. A parameter may be either.
    fn can_follow_sign(&self, piece: &Piece) -> bool {
        self.text[piece.range.clone()].starts_with(|first: char| first.is_alphabetic() || first == '(')
    }

    fn start_line(&mut self, written_gap: &str, piece: &Piece, code: Option<&Piece>) {
        self.level = self.level_for(piece, code);
        self.line_has_code = false;
        self.line_has_unread = false;

        // The further lines of such a piece stay where they are, so its first does too.
        let is_kept_whole = matches!(piece.role, Role::Comment | Role::Raw | Role::Unread);
        let is_written_at_line_start = self.output.is_empty() || count_line_breaks(written_gap) > 0;
        if is_kept_whole && is_written_at_line_start && self.text[piece.range.clone()].contains(['\r', '\n']) {
            self.output.extend(written_gap.rsplit(['\r', '\n']).next());
        } else {
            self.output.push_str(&INDENT.repeat(self.level));
        }
    }

    fn level_for(&self, piece: &Piece, code: Option<&Piece>) -> usize {
        let Some(code) = code else { return 0 };
        let is_comment = piece.role == Role::Comment;

        match code.role {
            _ if code.starts_statement => self.scope.start,
            Role::Directive => 0,
            Role::BlockClose if is_comment => self.scope.start,
            Role::Close | Role::CastClose | Role::End | Role::BlockClose if !is_comment => self.scope.closer,
            Role::Clause | Role::BlockOpen | Role::Semicolon => self.scope.start,
            _ => self.scope.continuation,
        }
    }

    /// Notes what a piece that has been written means for the lines after it.
    fn pass(&mut self, piece: &Piece) {
        let is_first_of_line = !self.line_has_code;
        self.line_has_code |= piece.role != Role::Comment;
        self.line_has_unread |= piece.role == Role::Unread;

        if piece.starts_statement {
            self.scope.continuation = self.scope.start + 1;
        }
        match piece.role {
            Role::Clause | Role::Generate if is_first_of_line => self.scope.continuation = self.level + 1,
            Role::Open | Role::CallOpen | Role::Case => self.open_scope(self.level),
            Role::BlockOpen => self.open_scope(self.scope.start.min(self.level)),
            Role::Close | Role::CastClose | Role::End | Role::BlockClose => {
                self.scope = self.outer_scopes.pop().unwrap_or_default();
            }
            _ => {}
        }
    }

    fn open_scope(&mut self, closer: usize) {
        self.outer_scopes.push(self.scope);
        self.scope = Scope { closer, start: closer + 1, continuation: closer + 1 };
    }
}
