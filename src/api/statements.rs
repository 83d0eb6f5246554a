//! What each statement does to the session.

use anyhow::{Result, bail};

use super::earlier_loads::may_read_rows;
use super::rehearsal::{Coverage, may_change_something, runs_script};
use super::{ErrorKind, Failure, Mode, Session, in_script};
use crate::bind::pig::Planner;
use crate::logical::{NodeId, Store};
use crate::storage::{overlap, shown};
use crate::syntax::Diagnostic;
use crate::syntax::pig::ast::{self, Statement, StatementKind};
use crate::types::{Field, Schema, Type};

/// A script is checked ahead again once more of it is known, but not so often that planning becomes quadratic.
const MAX_REHEARSALS: usize = 16;

impl Session {
    pub(super) fn run_statements(&mut self, statements: &[Statement]) -> Result<(), Failure> {
        if self.checks.rehearsal.is_some() {
            return self.rehearse_statements(statements);
        }

        let may_read_later = self.earlier_loads.may_read_again;
        let outcome = self.run_in_turn(statements, may_read_later);
        self.earlier_loads.may_read_again = may_read_later;
        self.earlier_loads.is_at_last_dump = false;
        outcome
    }

    /// `may_read_later` says whether rows may be read after the last of these statements.
    fn run_in_turn(&mut self, statements: &[Statement], may_read_later: bool) -> Result<(), Failure> {
        let last_reader = statements.iter().rposition(may_read_rows);
        let mut rehearsals_left = MAX_REHEARSALS;

        for (at, statement) in statements.iter().enumerate() {
            if self.has_quit {
                break;
            }
            self.check_cancelled()?;
            self.earlier_loads.may_read_again = may_read_later || Some(at) <= last_reader;
            self.earlier_loads.is_at_last_dump =
                !may_read_later && Some(at) == last_reader && matches!(statement.kind, StatementKind::Dump(_));

            let later = &statements[at + 1..];
            if rehearsals_left > 0 && !later.is_empty() && self.calls_for_rehearsal(statement) {
                rehearsals_left = match self.rehearse(&statements[at..])? {
                    Coverage::Whole => 0,
                    Coverage::Partial => rehearsals_left - 1,
                };
            }

            if let Err(failure) = self.take_turn(statement) {
                return Err(self.with_later_mistakes(failure.at(statement.span), statement, later));
            }
            self.warn_of_unnamed_result(statement, later.first());
            self.output.end_statement();
        }
        Ok(())
    }

    fn calls_for_rehearsal(&self, statement: &Statement) -> bool {
        match self.options.mode {
            Mode::Run => may_change_something(statement),
            // Only a rehearsal can go on from a mistake in another script to the rest of this one.
            Mode::Check => runs_script(statement),
            Mode::Plan | Mode::Test(_) => false,
        }
    }

    fn take_turn(&mut self, statement: &Statement) -> Result<(), Failure> {
        if self.options.mode == Mode::Check {
            return self.check_statement(statement);
        }

        let outcome = self.run_statement(statement);
        // What fails here fails for good, so a guess must not excuse it, nor any statement that is checked later.
        self.udfs.take_guess();
        outcome
    }

    /// Nothing runs after a mistake, but the rest of the script is checked.
    fn with_later_mistakes(&mut self, failure: Failure, failed: &Statement, later: &[Statement]) -> Failure {
        // It is not known what the rest of a script that failed would have defined.
        let can_go_on = failure.0 == ErrorKind::Script && !runs_script(failed);
        if can_go_on && !later.is_empty() { self.rehearse_after(failure, failed, later) } else { failure }
    }

    /// Plans something. If it loads what a pending STORE will write, that STORE runs first.
    pub(super) fn planned<T>(&mut self, plan: impl Fn(&mut Planner) -> Result<T>) -> Result<T, Failure> {
        self.configure_udfs();
        let pending_outputs = if self.only_plans() {
            Vec::new()
        } else {
            self.pending_stores().map(|store| store.real_path.clone()).collect()
        };

        let mut planner = Planner {
            plan: &mut self.plan,
            aliases: &mut self.aliases,
            registry: &self.registry,
            places: &self.places,
            sources: &self.sources,
            call_sites: &mut self.call_sites,
            pending_outputs,
            waits_for_output: false,
            drops_prefixes: self.properties.drops_prefixes(),
            consulted: Default::default(),
            warnings: Vec::new(),
            assumptions: self.checks.survey.as_mut().map(|survey| &mut survey.assumptions),
        };
        let outcome = plan(&mut planner);
        let Planner { waits_for_output, consulted, warnings, .. } = planner;

        if waits_for_output {
            self.run_pending()?;
            return self.planned(plan);
        }

        self.checks.consulted = consulted.into_inner();
        if outcome.is_ok() || self.checks.survey.is_some() {
            warnings.iter().for_each(|warning| self.warn(warning, 1));
        }
        outcome.map_err(in_script)
    }

    pub(super) fn run_statement(&mut self, statement: &Statement) -> Result<(), Failure> {
        if self.assign_given(statement)? {
            return Ok(());
        }

        let span = statement.span;
        match &statement.kind {
            StatementKind::Assign { alias, relation } => self.planned(|planner| {
                let relation = planner.relation(relation)?;
                planner.assign(alias.as_ref(), relation)
            })?,
            StatementKind::AssignQuery { alias, query } => self.assign_query(alias.as_ref(), query)?,
            StatementKind::Split { input, branches, otherwise } => {
                self.planned(|planner| planner.split(input, branches, otherwise.as_ref(), span))?
            }
            StatementKind::Assert { input, condition, message } => {
                self.planned(|planner| planner.assert(input, condition, message.as_deref(), span))?
            }
            StatementKind::DefineFunction { name, function } => self.planned(|planner| {
                planner.define(name, function);
                Ok(())
            })?,
            StatementKind::DefineCommand { name, command } => {
                self.planned(|planner| planner.define_command(name, command))?
            }

            // These define nothing, so they are no part of the history.
            StatementKind::Store { input, location, using } => {
                let store = self.planned(|planner| planner.store(input, location, using.as_ref()))?;
                self.name_store(store);
                return Ok(self.add_pending(store)?);
            }
            StatementKind::AssertRows { input, message } => {
                let check = self.planned(|planner| planner.assert_rows(input, message.as_deref(), span))?;
                return Ok(self.add_pending(check)?);
            }
            StatementKind::Dump(relation) => {
                let relation = self.planned(|planner| planner.relation(relation))?;
                return Ok(self.dump(&relation, span)?);
            }
            StatementKind::Describe(relation) => return self.describe(relation),
            StatementKind::Command { name, words } => return self.run_command(name, words, span),

            StatementKind::Invalid(_) => unreachable!("a script with a mistake is not run"),
            StatementKind::Import(_) | StatementKind::DefineMacro(_) | StatementKind::CallMacro { .. } => {
                unreachable!("macros are expanded first")
            }
        }

        self.history.push(self.sources.text_of(span));
        Ok(())
    }

    pub(super) fn describe(&mut self, written: &ast::Relation) -> Result<(), Failure> {
        let mut load_as_found = None;
        let (name, schema) = match self.nested_alias(written) {
            Some(nested) => nested,
            None => {
                let relation = self.planned(|planner| planner.relation(written))?;
                let name = match written {
                    ast::Relation::Alias(alias) => alias.text.clone(),
                    _ => relation.name.unwrap_or_else(|| "@".to_owned()),
                };
                load_as_found = relation.load_as_found;
                (name, relation.schema)
            }
        };

        if !self.only_plans() {
            self.give_description(&name, schema)?;
            if let Some(load) = load_as_found.filter(|_| !self.output.is_collected()) {
                self.print(format!("{name} = {load};"))?;
            }
        }
        Ok(())
    }

    /// `r::s` is the alias `s` in the FOREACH block that made `r`.
    fn nested_alias(&self, written: &ast::Relation) -> Option<(String, Option<Schema>)> {
        let ast::Relation::Alias(name) = written else { return None };
        let (outer, inner) = name.text.split_once("::")?;
        let (_, ty) = self.aliases.relations.get(outer)?.nested.iter().rfind(|(alias, _)| alias == inner)?;

        let schema = match ty {
            Type::Bag(_) => ty.inner_schema().cloned(),
            _ => Some([Field::unnamed(ty.clone())].into()),
        };
        Some((name.text.clone(), schema))
    }

    fn pending_stores(&self) -> impl Iterator<Item = &Store> {
        self.pending.iter().filter_map(|&id| self.plan.store(id))
    }

    /// STOREs wait, to run as one DAG, unless one needs another's result or writes inside it. So does the
    /// check of an `ASSERT … IS NOT EMPTY`.
    fn add_pending(&mut self, id: NodeId) -> Result<()> {
        if self.must_follow_pending(id)? {
            self.run_pending()?;
        }

        self.pending.push(id);
        self.checks.has_skipped |= self.only_plans() && self.plan.store(id).is_some();
        if self.options.runs_each_store_alone {
            self.run_pending()?;
        }
        Ok(())
    }

    fn must_follow_pending(&self, id: NodeId) -> Result<bool> {
        if self.pending.is_empty() {
            return Ok(false);
        }
        let is_nested = self.overlaps_pending(id)?;

        // A LOAD from before a STORE sees its result only if there would otherwise be no input at all.
        let mut awaits_input = false;
        for load in self.plan.loads_behind([id]).into_iter().filter_map(|load| self.plan.load(load)) {
            let pending_paths = self.pending_stores().map(|other| &other.real_path);
            awaits_input |= load.location.may_include(pending_paths) && load.location.is_missing()?;
        }

        Ok(is_nested || awaits_input)
    }

    /// Whether the node is a STORE that writes inside or around a pending one's output.
    pub(super) fn overlaps_pending(&self, id: NodeId) -> Result<bool> {
        let Some(store) = self.plan.store(id) else { return Ok(false) };

        let mut is_nested = false;
        for other in self.pending_stores().filter(|other| overlap(&other.real_path, &store.real_path)) {
            if other.real_path == store.real_path && store.makes_folder() {
                let message = format!("an earlier STORE also writes to `{}`", shown(&store.path));
                bail!(Diagnostic::new(self.plan.nodes[id].span, message));
            }
            is_nested = true;
        }
        Ok(is_nested)
    }
}
