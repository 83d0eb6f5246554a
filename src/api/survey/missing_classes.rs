//! Has a run that fails for want of one class name all that its script lacks.

use std::collections::HashSet;

use crate::api::{Failure, Mode, Session};
use crate::permissions::Policy;
use crate::syntax::pig::ast::{Statement, StatementKind};
use crate::syntax::{Diagnostic, Mistakes, Need, NeedKind, Span};
use crate::udf::usual_jars;

impl Session {
    /// `statements` are the whole of the script that has failed.
    pub(in crate::api) fn with_missing_classes(&mut self, failure: Failure, statements: &[Statement]) -> Failure {
        let Failure(kind, error) = failure;
        let mut mistakes: Vec<Diagnostic> = Mistakes::from_error(error, Span::default()).into_iter().collect();
        let reported: Vec<Need> = mistakes.iter().filter_map(Diagnostic::need).collect();

        if let Some(first) =
            mistakes.iter_mut().find(|mistake| mistake.need().is_some_and(|need| need.kind == NeedKind::Class))
        {
            for need in self.needs_of(statements) {
                let note = self.note_for(&need, &reported).filter(|note| !first.notes.contains(note));
                first.notes.extend(note);
            }
        }

        let mut all = Mistakes::default();
        mistakes.into_iter().for_each(|mistake| all.add(mistake, Span::default()));
        Failure(kind, all.into_error())
    }

    /// Each once. The session is left as it was.
    fn needs_of(&mut self, statements: &[Statement]) -> Vec<Need> {
        let hive = self.hive.clone();

        let survey = self.on_trial(|session| {
            session.options.mode = Mode::Check;
            session.gate().set_policy(Policy::for_planning(session.permissions().for_checking().allow_network(false)));
            session.surveying(|session| {
                // A second `cd` would start from where the first has gone.
                let is_cd = |statement: &Statement| matches!(&statement.kind, StatementKind::Command { name, .. } if name == "cd");
                statements.split(is_cd).for_each(|part| session.survey_statements(part));
                Ok(())
            })
        });

        self.hive = hive;

        let mut needs = survey.assumptions.needs;
        let mut seen = HashSet::new();
        needs.retain(|need| seen.insert(need.name.clone()));
        needs
    }

    fn note_for(&self, need: &Need, reported: &[Need]) -> Option<String> {
        let place = self.sources.file_and_line(need.span)?;
        let jars = usual_jars(&need.name).map(|jars| format!("usually in {jars}"));

        match need.kind {
            NeedKind::Class if reported.iter().any(|own| own.name == need.name) => {
                Some(format!("`{}` is {}", need.name, jars?))
            }
            NeedKind::Class => {
                let jars = jars.map_or(String::new(), |jars| format!(". It is {jars}"));
                Some(format!("the script also lacks `{}`, at {place}{jars}", need.name))
            }
            NeedKind::Jar if !need.name.contains("://") => Some(format!("REGISTER found no file at {}", need.name)),
            _ => None,
        }
    }
}
