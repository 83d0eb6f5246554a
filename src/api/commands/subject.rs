//! What `show`, `summary` and `chart` look at: a relation, or a file.

use super::{named, word_text};
use crate::api::{Failure, Session};
use crate::bind::pig::Relation;
use crate::syntax::Span;
use crate::syntax::pig::ast::{self, FunctionSpec, Operator, OperatorKind, Quoted, Using};

const LOADER: &str = "AutoStorage";

/// A path needs no quotes if it could not be an alias.
fn is_path(word: &Quoted) -> bool {
    word.text.contains(['\'', '"', '.', '/'])
}

/// The word that names the subject, if the first does, and the others. Options and numbers are no subject.
pub(super) fn split_subject(words: &[Quoted]) -> (Option<&Quoted>, &[Quoted]) {
    match words {
        [first, rest @ ..] if !first.text.starts_with('-') && first.text.parse::<f64>().is_err() => (Some(first), rest),
        _ => (None, words),
    }
}

impl Session {
    /// With no word, it is the last relation.
    pub(super) fn subject(&mut self, word: Option<&Quoted>, span: Span) -> Result<Relation, Failure> {
        let written = match word {
            Some(path) if is_path(path) => load_of(path),
            _ => named(word, span),
        };
        self.planned(|planner| planner.relation(&written))
    }

    /// Checks the alias of a command ahead of its turn. A file may be one that the script has yet to write.
    pub(in crate::api) fn rehearse_look(&mut self, words: &[Quoted], span: Span) -> Result<(), Failure> {
        match split_subject(words) {
            (Some(alias), _) if !is_path(alias) => self.subject(Some(alias), span).map(drop),
            _ => Ok(()),
        }
    }
}

fn load_of(path: &Quoted) -> ast::Relation {
    let location = Quoted { text: word_text(path), ..path.clone() };
    let using = Using { spec: FunctionSpec { name: LOADER.to_owned(), arguments: Vec::new() }, span: path.span };

    let kind = OperatorKind::Load { location, using: Some(using), schema: None };
    ast::Relation::Operator(Box::new(Operator { kind, parallel: None, span: path.span }))
}
