//! Pig Latin: the session reads and checks the script, and a `Walker` then notes what its names stand for.

mod completion;
mod cursor;
mod expressions;
mod foreach;
mod macro_calls;
mod operators;
mod parameters;
mod queries;
mod shapes;
mod walker;
pub mod words;

use std::collections::HashMap;

use macro_calls::MacroCalls;
use parameters::{MacroHeader, ParameterScan};
pub use shapes::Relation;
use walker::{Defined, Walker};

use super::Survey;
use super::problems::Severity;
use crate::api::{Step, SurveyedScript};
use crate::syntax::pig::ast::{Statement, StatementKind};
use crate::syntax::pig::{Call, Import};
use crate::syntax::{Span, Text};

/// What a script of Pig Latin defines, beside what is in the index.
#[derive(Default)]
pub struct Definitions {
    pub imports: Vec<Import>,
    /// The HiveQL within the script.
    pub queries: Vec<Span>,
    macros: HashMap<String, MacroHeader>,
    defined: HashMap<String, Defined>,
    /// Each alias as it was written where it was assigned, and each macro's parameter that was given a relation.
    assignments: Vec<(Span, Relation)>,
}

pub fn survey(survey: &mut Survey, script: &Text) -> Definitions {
    let given = survey.session.scripts.parameters.values().map(|(name, value)| (name.to_owned(), value.to_owned()));
    let given: HashMap<String, String> = given.collect();

    let SurveyedScript { statements, expansions, steps, found, syntax_error_count } =
        survey.session.survey_for_editor(script, survey.beside.as_deref());
    let files: Vec<Span> =
        [survey.file].into_iter().chain(expansions.imports.iter().map(|import| import.file)).collect();

    let mut macros = macro_headers(survey, &files);
    let sources = &survey.session.sources;
    ParameterScan { sources, index: &mut survey.index, given: &given, directives: HashMap::new() }.scan(
        &files,
        &mut macros,
        &expansions.calls,
    );

    let calls = MacroCalls::new(sources, &expansions.calls, &macros);
    let mut walker = Walker::new(sources, &mut survey.index, &calls);
    walk(&mut walker, &statements, &steps, &expansions.calls, &macros);
    let Walker { defined, assignments, .. } = walker;

    // What is wrong in another file is shown at the call or the IMPORT that has led there.
    let anchor = |place: Span, number: Option<usize>| {
        let own = number.and_then(|number| statements.get(number)).map(|statement| statement.span);
        let leading = number.into_iter().flat_map(|number| calls.leading_to(number)).map(|call| call.name.span);
        own.into_iter()
            .chain(leading)
            .find(|&own| survey.file.contains(own))
            .unwrap_or_else(|| import_of(place, &expansions.imports))
    };
    survey.findings.add_all(found, survey.file, |place, found_at| {
        // Syntax errors are found before any statement has its turn.
        let is_of_statement =
            |&(severity, at): &(Severity, usize)| severity != Severity::Error || at >= syntax_error_count;
        anchor(place, found_at.filter(is_of_statement).and_then(|at| finder_of(at, &steps)))
    });

    let mut queries: Vec<Span> = statements.iter().filter_map(query_in).collect();
    queries.sort();
    Definitions { imports: expansions.imports, queries, macros, defined, assignments }
}

fn macro_headers(survey: &Survey, files: &[Span]) -> HashMap<String, MacroHeader> {
    let headers = survey.session.scripts.macros.definitions().filter_map(|definition| {
        let file = files.iter().find(|file| file.contains(definition.name.span))?;
        Some((definition.name.text.clone(), MacroHeader::of(definition, *file, &survey.session.sources)))
    });
    headers.collect()
}

fn walk<'a>(
    walker: &mut Walker<'a>,
    statements: &[Statement],
    steps: &'a [Step],
    calls: &[Call],
    macros: &HashMap<String, MacroHeader>,
) {
    let mut later_calls = calls.iter().peekable();

    for (number, statement) in statements.iter().enumerate() {
        while let Some(call) = later_calls.next_if(|call| call.statements.start <= number) {
            let parameters = macros.get(&call.name.text).into_iter().flat_map(|header| &header.parameters);
            for (parameter, &value) in parameters.zip(&call.values) {
                let given = walker.aliases.get(walker.sources.text_of(value).trim_matches('\''));
                walker.assignments.extend(given.map(|alias| (parameter.span, alias.relation.clone())));
            }
        }

        walker.number = number;
        let is_read = !matches!(statement.kind, StatementKind::Invalid(_));
        walker.planned = steps.get(number).and_then(|step| step.planned.as_ref()).filter(|_| is_read);
        walker.statement(statement);
    }
}

/// The number of the statement at which a mistake or a warning was found, from its place among those.
fn finder_of((severity, at): (Severity, usize), steps: &[Step]) -> Option<usize> {
    let count = |step: &Step| if severity == Severity::Error { step.mistake_count } else { step.warning_count };
    steps.iter().position(|step| count(step) > at)
}

/// The name after the IMPORT in the script itself that has led to a place. A place that none has is its own.
fn import_of(mut place: Span, imports: &[Import]) -> Span {
    while let Some(import) = imports.iter().find(|import| import.file.contains(place)) {
        place = import.written;
    }
    place
}

fn query_in(statement: &Statement) -> Option<Span> {
    match &statement.kind {
        StatementKind::AssignQuery { query, .. } => Some(query.text.span),
        StatementKind::Command { name, words } if name == "sql" => Some(words.first()?.span),
        _ => None,
    }
}

impl Definitions {
    pub fn is_in_query(&self, place: Span) -> bool {
        let earlier = self.queries.partition_point(|query| query.part(0..0) <= place);
        self.queries[..earlier].last().is_some_and(|query| query.contains(place))
    }

    pub fn is_in_function_definition(&self, place: Span) -> bool {
        self.defined.values().any(|defined| defined.function.is_some() && defined.statement.contains(place))
    }
}
