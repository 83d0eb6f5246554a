//! A survey for an editor. Beside what `pig check` finds, it hands over the statements and the schemas.

use std::path::Path;

use super::Survey;
use crate::api::output::Output;
use crate::api::{Mode, Session};
use crate::hiveql::Interpreter;
use crate::logical::{NodeId, Plan};
use crate::permissions::Permissions;
use crate::syntax::pig::Expansions;
use crate::syntax::pig::ast::Statement;
use crate::syntax::sql::ast as sql;
use crate::syntax::{Diagnostic, Need, Span, Text};
use crate::types::{Schema, Type};

/// How many problems of each severity an editor shows. Nobody reads more.
pub const MOST_SHOWN: usize = 100;

pub struct Found {
    pub mistakes: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    pub needs: Vec<Need>,
}

pub struct SurveyedScript {
    /// The script's own, and then those of the macros that it does not call.
    pub statements: Vec<Statement>,
    pub expansions: Expansions,
    /// One for each statement, as far as a `quit` or the last mistake that is shown.
    pub steps: Vec<Step>,
    pub found: Found,
    /// These are the first of the mistakes.
    pub syntax_error_count: usize,
}

pub struct Step {
    pub planned: Option<Planned>,
    /// How many of each had been found by the end of the statement.
    pub mistake_count: usize,
    pub warning_count: usize,
}

/// What the binder has made of a statement.
pub struct Planned {
    /// The alias that it assigns depends on nothing that is missing.
    pub is_sure: bool,
    /// That alias's schema.
    pub result: Option<Schema>,
    /// The schema of each operator's result, by the operator's place.
    schemas: Vec<(Span, Option<Schema>)>,
    /// The aliases of its FOREACH block.
    block: Vec<(String, Type)>,
}

/// A statement of HiveQL, if it could be read, and the state that it has left.
pub type HiveStep = (Option<sql::Statement>, Interpreter);

impl Planned {
    pub fn schema_at(&self, operator: Span) -> Option<Option<&Schema>> {
        self.schemas.iter().rfind(|(span, _)| *span == operator).map(|(_, schema)| schema.as_ref())
    }

    pub fn type_in_block(&self, line: usize, alias: &str) -> Option<&Type> {
        self.block.get(line).filter(|(name, _)| name == alias).map(|(_, ty)| ty)
    }
}

impl Survey {
    /// Whether an editor has more mistakes than it shows. Each further one would cost a search for a similar name.
    pub(super) fn has_enough_for_editor(&self) -> bool {
        self.mistaken_places.len() > MOST_SHOWN
    }
}

impl From<Survey> for Found {
    fn from(survey: Survey) -> Found {
        Found { mistakes: survey.mistakes, warnings: survey.warnings, needs: survey.assumptions.needs }
    }
}

impl Session {
    /// From now on the session starts no process, writes nothing, reaches no other host, and opens no pipe.
    pub(crate) fn confine_to_editing(&mut self) {
        self.set_permissions(Permissions::all().for_checking().allow_network(false).allow_standard_streams(false));
        self.set_mode(Mode::Check);
        self.udfs.start_no_parser();
        self.places.config.pipes.are_refused = true;

        self.output = Output::Closed;
        self.set_messages(std::io::sink());
    }

    /// The script's IMPORTs and `run`s may name files in `folder`.
    pub(crate) fn survey_for_editor(&mut self, script: &Text, folder: Option<&Path>) -> SurveyedScript {
        self.scripts.parameters.assumes_values = true;
        self.scripts.folders = Vec::from_iter(folder.map(Path::to_owned));

        let folders = self.import_folders();
        let parsed = self.scripts.macros.parse(script, &mut self.scripts.parameters, &mut self.sources, folders);

        let mut syntax_error_count = 0;
        let mut survey = self.surveying(|session| {
            session.survey().add(parsed.mistakes);
            syntax_error_count = session.survey().mistakes.len();

            session.survey().steps = Some(Vec::new());
            session.survey_all(&parsed.statements, &parsed.trial_calls);
            Ok(())
        });

        let statements = parsed.statements.into_iter().chain(parsed.trial_calls.into_iter().flatten()).collect();
        let steps = survey.steps.take().unwrap_or_default();
        SurveyedScript { statements, expansions: parsed.expansions, steps, found: survey.into(), syntax_error_count }
    }

    pub(crate) fn survey_hive_for_editor(&mut self, statements: &[Text]) -> (Found, Vec<HiveStep>) {
        let mut steps = Vec::new();

        let survey = self.surveying(|session| {
            for text in statements {
                session.survey_hive(text, false);
                steps.push((session.survey().last_hive_statement.take(), session.hive.clone()));
            }
            Ok(())
        });
        (survey.into(), steps)
    }

    /// `first_node` is the first that the statement has added, if it could be bound.
    pub(super) fn note_step(&mut self, statement: &Statement, first_node: Option<NodeId>) {
        // The statements of a script that this one runs are not the editor's.
        if self.survey().steps.is_none() || !self.survey().running.is_empty() {
            return;
        }
        let planned = first_node.map(|first_node| self.planned_since(first_node, statement));

        let survey = self.survey();
        let step = Step { planned, mistake_count: survey.mistakes.len(), warning_count: survey.warnings.len() };
        let steps = survey.steps.get_or_insert_default();

        let new_mistakes = &survey.mistakes[steps.last().map_or(0, |last| last.mistake_count)..];
        survey.mistaken_places.extend(new_mistakes.iter().map(|mistake| mistake.span));
        steps.push(step);
    }

    fn planned_since(&self, first_node: NodeId, statement: &Statement) -> Planned {
        let nodes = self.plan.nodes[first_node..].iter();
        let assigned = statement.assigned().first().and_then(|alias| self.aliases.relations.get(alias.alias()));

        Planned {
            is_sure: assigned.is_some_and(|relation| !relation.is_vague),
            result: assigned.and_then(|relation| relation.schema.clone()),
            schemas: nodes.filter_map(|node| Some((node.result_of?, node.schema.clone()))).collect(),
            block: assigned.map(|relation| relation.nested.clone()).unwrap_or_default(),
        }
    }

    /// All that the survey has planned.
    pub(crate) fn surveyed_plan(&self) -> &Plan {
        &self.plan
    }
}
