//! HiveQL: the session checks each statement, and a `Walker` then notes what its names stand for.

mod completion;
mod cursor;
mod tables;
mod variables;
mod walker;

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

pub use completion::{completions, completions_among};
pub use tables::{Column, Table};
use tables::{Creations, Select, Tables};
use variables::Variables;
pub use walker::Walker;

use super::Survey;
use crate::Session;
use crate::hiveql::{Environment, Interpreter};
use crate::syntax::sql::ast::Statement;
use crate::syntax::{Text, has_stand_in, sql};
use crate::types::hive_type::HiveType;

/// In small letters.
pub static KEYWORDS: LazyLock<HashSet<String>> = LazyLock::new(|| sql::keywords().collect());

pub const TYPES: &[&str] = &[
    "string",
    "int",
    "bigint",
    "double",
    "boolean",
    "date",
    "timestamp",
    "decimal",
    "float",
    "smallint",
    "tinyint",
    "varchar",
    "char",
    "binary",
    "array",
    "map",
    "struct",
];

/// What a script of HiveQL defines, beside what is in the index.
pub struct Definitions {
    /// The database, the variables and the drafted tables, each with the place from which on it holds.
    states: Vec<(usize, Interpreter)>,
    creations: Creations,
    variables: Variables,
}

pub fn survey(survey: &mut Survey, script: &Text) -> Definitions {
    let statements = sql::statements(script);
    let mut state = survey.session.hive.clone();
    let mut definitions = Definitions {
        states: vec![(0, state.clone())],
        creations: Creations::default(),
        variables: Variables::default(),
    };

    let (found, parsed) = survey.session.survey_hive_for_editor(&statements);
    survey.findings.add_all(found, survey.file, |place, _| place);

    let session = &survey.session;
    let mut tables = Tables::new(&session.places);
    for (text, (statement, state_after)) in statements.iter().zip(parsed) {
        let span = text.span(0..text.as_str().len());
        definitions.variables.note(span, &state, &session.sources, &mut survey.index);

        if let Some(statement) = &statement {
            let find = |name: &_| tables.find(name, &state, &definitions.creations, span);
            let created = Walker::new(&session.sources, &mut survey.index, &find).statement(statement);
            definitions.creations.add(created, &state, span);
        }

        if !matches!(statement, Some(Statement::Job(_))) {
            tables.forget_found();
        }
        state = state_after;
        definitions.states.push((span.range().end, state.clone()));
    }
    definitions
}

impl Definitions {
    fn state_at(&self, offset: usize) -> &Interpreter {
        &self.states[self.states.partition_point(|(start, _)| *start <= offset) - 1].1
    }

    /// The columns, with types also for those that a query computes. Such a query is bound again for this.
    pub fn with_computed_types(&self, survey: &Survey, columns: &[Column]) -> Vec<Column> {
        let mut types_by_select = HashMap::new();

        let typed = |column: &Column| {
            let computed_type = column.computed.as_ref().filter(|_| column.ty.is_none()).and_then(|(select, place)| {
                let types = types_by_select.entry(select.span).or_insert_with(|| self.types_of(survey, select));
                place.among(types).cloned()
            });
            Column { ty: computed_type.or_else(|| column.ty.clone()), ..column.clone() }
        };
        columns.iter().map(typed).collect()
    }

    fn types_of(&self, survey: &Survey, select: &Select) -> Vec<HiveType> {
        let Session { sources, places, registry, .. } = &survey.session;

        // The span of a query of WITH ends within its parentheses.
        let named: Vec<String> =
            select.named_queries.iter().map(|&query| format!("{}\n)", sources.text_of(query))).collect();
        let with = if named.is_empty() { String::new() } else { format!("WITH {} ", named.join(", ")) };

        // A variable gets its stand-in in the statement that first uses it.
        let mut state = self.state_at(select.span.range().start).clone();
        for (name, value) in &survey.session.hive.variables {
            if has_stand_in(value) && !state.variables.contains_key(name) {
                state.variables.insert_mut(name.clone(), value.clone());
            }
        }

        let environment = Environment { places, registry, script: None };
        state.column_types(&(with + sources.text_of(select.span)), environment).unwrap_or_default()
    }
}
