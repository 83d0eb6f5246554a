//! Each name in a script, with what it stands for. Both languages fill one of these.
//!
//! A thing that has a name is known by the place where it is given that name. So an alias that is defined again is
//! another thing, and one in a macro's body is the same thing in every call.

use std::collections::HashMap;

use super::pig::Relation;
use super::sql::{Column, Table};
use crate::syntax::Span;
use crate::types::Field;

/// What a stretch of a script is, or a completion would be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Keyword,
    Type,
    Comment,
    Text,
    Number,
    Operator,
    /// Of a relation, of a line of a FOREACH block, or in HiveQL of a query or a table in FROM.
    Alias,
    /// Also a column.
    Field,
    /// Also a command for STREAM.
    Function,
    /// A loader or a storer.
    Format,
    Macro,
    /// Also a variable of HiveQL.
    Parameter,
    Table,
    Path,
}

pub struct Occurrence {
    pub span: Span,
    pub kind: Kind,
    /// `None` for what the script does not define, such as a builtin or a field of a file's own schema.
    pub definition: Option<Span>,
    pub subject: Subject,
}

/// What there is to say of a name.
#[derive(Clone)]
pub enum Subject {
    /// It is not known what the name stands for.
    Unknown,
    Relation(Relation),
    Field(Field),
    Table(Table),
    Column(Column),
    /// A function, a loader or a storer by its own name, and the DEFINE that leads to it, if one does.
    Function(String, Option<Span>),
    SqlFunction(String),
    /// The text that defines it says all.
    Written(Span),
    Said(String),
}

#[derive(Default)]
pub struct Index {
    /// Once it is finished, in the order of the text. A name in a macro's body has one for each call.
    pub occurrences: Vec<Occurrence>,
    /// For each definition that must keep its name, why. The reason follows "because".
    obstacles: HashMap<Span, &'static str>,
    /// Why all of them must.
    common_obstacle: Option<&'static str>,
}

impl Index {
    pub fn add(&mut self, span: Span, kind: Kind, definition: Option<Span>, subject: Subject) {
        self.occurrences.push(Occurrence { span, kind, definition, subject });
    }

    pub fn forbid_renaming(&mut self, definition: Span, reason: &'static str) {
        self.obstacles.entry(definition).or_insert(reason);
    }

    pub fn forbid_all_renaming(&mut self, reason: &'static str) {
        self.common_obstacle.get_or_insert(reason);
    }

    pub fn obstacle_to_renaming(&self, definition: Span) -> Option<&'static str> {
        self.obstacles.get(&definition).copied().or(self.common_obstacle)
    }

    pub fn finish(&mut self) {
        self.occurrences.sort_by_key(|occurrence| occurrence.span);
    }

    /// The name that holds an empty span, or else the one that ends there. Of a macro's calls, the first counts.
    pub fn at(&self, cursor: Span) -> Option<&Occurrence> {
        let touched = || self.occurrences.iter().filter(|occurrence| occurrence.span.contains(cursor));
        touched().find(|occurrence| occurrence.span.range().end > cursor.range().start).or_else(|| touched().next())
    }

    /// The places of a definition and its uses, in order.
    pub fn places_of(&self, definition: Span) -> Vec<Span> {
        let own = self.occurrences.iter().filter(|occurrence| occurrence.definition == Some(definition));
        let mut places: Vec<Span> = own.map(|occurrence| occurrence.span).collect();
        places.dedup();
        places
    }
}
