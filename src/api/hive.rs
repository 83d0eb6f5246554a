//! Runs HiveQL, for `pig hive`, the `sql` command and the library.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Write;

use anyhow::{Result, bail, ensure};
use indexmap::IndexMap;

use super::{Error, ErrorKind, Failure, Mode, ResultSet, Session, in_script};
use crate::bind::pig::{Aliases, Relation};
use crate::bind::sql::{Job, Script};
use crate::hiveql::{self, Action, Environment, Parsed};
use crate::syntax::pig::ast::{Name, Query, Quoted};
use crate::syntax::sql::ast::Statement;
use crate::syntax::{BoundValue, Mistakes, Span, Text, sql};
use crate::unparse::quoted;

/// What some HiveQL is a part of.
#[derive(Clone, Copy, PartialEq)]
enum Around {
    Nothing,
    /// A `sql` command, whose queries may read the script's relations.
    PigLatin,
}

impl Session {
    /// Runs HiveQL statements. A query's rows go to the output, with tabs between their fields.
    pub fn run_hive(&mut self, statements: &str) -> Result<(), Error> {
        self.run_hive_named("<script>", statements)
    }

    /// Writes HiveQL statements to the output as Pig Latin, and changes no table.
    pub fn translate_hive(&mut self, statements: &str) -> Result<(), Error> {
        let translated = std::mem::replace(&mut self.options.translates_hiveql, true);
        let outcome = self.run_hive(statements);
        self.options.translates_hiveql = translated;
        outcome
    }

    pub(crate) fn run_hive_named(&mut self, name: &str, statements: &str) -> Result<(), Error> {
        let script = self.sources.add(name, statements);
        self.finishing(|session| session.run_hive_text(&script, Around::Nothing))
    }

    /// For a Python program. Its queries may read the session's relations.
    pub(crate) fn run_hive_bound(
        &mut self,
        statements: &str,
        values: &HashMap<String, BoundValue>,
    ) -> Result<(), Error> {
        let script = self.sources.add("<script>", statements);
        self.finishing(|session| {
            let script = hiveql::bind_values(&script, values).map_err(in_script)?;
            session.run_hive_text(&script, Around::PigLatin)
        })
    }

    pub(super) fn sql_text(&self, statement: &Quoted) -> Text {
        let is_as_written = self.sources.text_of(statement.span) == statement.text;
        Text::at(&statement.text, statement.span, !is_as_written)
    }

    /// What can be told of a `sql` command without the catalog.
    pub(super) fn check_sql_command(&self, statement: &Quoted) -> Result<()> {
        let mut words = statement.text.split_whitespace().map(str::to_lowercase);
        let moves_files = ["load", "data", "inpath"].iter().all(|word| words.next().as_deref() == Some(word));
        if moves_files && let Some(parameter) = &statement.empty_parameter {
            bail!(parameter.refusal("move", statement.text.split('\'').nth(1).unwrap_or_default()));
        }
        hiveql::check_syntax(&self.sql_text(statement))
    }

    pub(super) fn sql_command(&mut self, statement: &Quoted) -> Result<(), Failure> {
        self.check_sql_command(statement).map_err(in_script)?;
        self.run_hive_text(&self.sql_text(statement), Around::PigLatin)
    }

    /// For a script that is only checked: later statements see the tables as this one would leave them.
    pub(super) fn follow_sql_command(&mut self, statement: &Quoted) -> Result<()> {
        self.check_sql_command(statement)?;
        self.checks.has_skipped = true;
        self.pending.clear();

        // Any of its words may be an alias whose schema is in doubt.
        let words = sql::significant_tokens(&statement.text).map(|word| statement.text[word].to_owned());
        self.checks.consulted.aliases.extend(words);

        // Its variables may have no values yet.
        let Some(text) = sql::statements(&self.sql_text(statement)).pop() else { return Ok(()) };
        let Ok(parsed) = self.hive.parse(&text, &self.places) else { return Ok(()) };

        self.places.planned_catalog.get_or_insert_default();
        let script = Some(Script { relations: &self.aliases.relations, call_sites: self.call_sites });
        self.hive.follow(&parsed, Environment { places: &self.places, registry: &self.registry, script })
    }

    /// `alias = sql SELECT …;`
    pub(super) fn assign_query(&mut self, alias: Option<&Name>, query: &Query) -> Result<(), Failure> {
        let text = self.sql_text(&query.text);
        let hive = self.hive.clone();

        self.planned(|planner| {
            let consulted = planner.consulted.get_mut();
            consulted.aliases.extend(query.words.iter().map(|word| word.alias().to_owned()));
            consulted.has_read_catalog = true;

            let first_node = planner.plan.nodes.len();
            let relations = visible_relations(planner.aliases, query);
            let script = Some(Script { relations: &relations, call_sites: *planner.call_sites });
            let environment = Environment { places: planner.places, registry: planner.registry, script };
            let definition = hive.define(&hive.parse(&text, planner.places)?, planner.plan, environment)?;

            let mut loads = (first_node..planner.plan.nodes.len()).filter_map(|id| planner.plan.load(id));
            planner.waits_for_output = loads.any(|load| load.location.may_include(&planner.pending_outputs));
            ensure!(!planner.waits_for_output, "a table of this query has not been stored yet");

            *planner.call_sites = definition.call_sites;
            planner.warnings.extend(definition.warnings);
            planner.assign(alias, definition.relation)
        })
    }

    fn environment(&self) -> Environment<'_> {
        Environment { places: &self.places, registry: &self.registry, script: None }
    }

    fn run_hive_text(&mut self, script: &Text, around: Around) -> Result<(), Failure> {
        let mut statements = sql::statements(script);
        if let Some(quit) = statements.iter().position(is_quit) {
            statements.truncate(quit + 1);
        }

        // Nothing runs if any statement does not parse.
        if statements.len() > 1 && statements.iter().any(|statement| hiveql::check_syntax(statement).is_err()) {
            self.hive.check(&statements, self.environment()).map_err(in_script)?;
        }

        let mut has_checked_ahead = false;
        for (at, statement) in statements.iter().enumerate() {
            self.check_cancelled().and_then(|()| self.run_pending())?;
            let parsed = self.hive.parse(statement, &self.places);

            // A DROP must not run before a slip further down is reported.
            let is_destructive = parsed.as_ref().is_ok_and(|parsed| parsed.statement.is_destructive());
            if is_destructive && !has_checked_ahead && at + 1 < statements.len() {
                self.hive.check(&statements[at..], self.environment()).map_err(in_script)?;
                has_checked_ahead = true;
            }

            let span = statement.span(0..statement.as_str().len());
            let outcome = parsed.map_err(in_script).and_then(|parsed| self.run_hive_statement(&parsed, around, span));
            outcome.map_err(|failure| self.with_later_hive_mistakes(failure.at(span), &statements[at..]))?;
            self.output.end_statement();
        }
        Ok(())
    }

    /// `statements` starts with the one that has failed.
    fn with_later_hive_mistakes(&self, failure: Failure, statements: &[Text]) -> Failure {
        let Failure(ErrorKind::Script, error) = failure else { return failure };

        let mut mistakes = Mistakes::from_error(error, Span::default());
        mistakes.check(self.hive.check_after(&statements[0], &statements[1..], self.environment()));
        in_script(mistakes.into_error())
    }

    fn run_hive_statement(&mut self, parsed: &Parsed, around: Around, span: Span) -> Result<(), Failure> {
        self.configure_udfs();
        let translates = self.options.translates_hiveql;

        let is_for_session = matches!(parsed.statement, Statement::Set(_) | Statement::Use(_) | Statement::AddFiles(_));
        if self.options.mode == Mode::Check && !translates && !is_for_session {
            self.places.planned_catalog.get_or_insert_default();
            let environment = Environment { places: &self.places, registry: &self.registry, script: None };
            return self.hive.check_and_follow(parsed, environment).map_err(in_script);
        }

        let sees_relations = around == Around::PigLatin && !translates;
        let script =
            sees_relations.then_some(Script { relations: &self.aliases.relations, call_sites: self.call_sites });
        let environment = Environment { places: &self.places, registry: &self.registry, script };

        if translates && let Some(script) = self.hive.translate(parsed, environment).map_err(in_script)? {
            return Ok(script
                .iter()
                .try_for_each(|line| writeln!(self.output, "{line}"))
                .map_err(anyhow::Error::from)?);
        }

        match self.hive.interpret(parsed, &mut self.plan, environment).map_err(in_script)? {
            Action::Nothing => {}
            Action::Quit => self.has_quit = true,
            Action::Print(lines) => self.give_listing(&lines)?,
            Action::ShowSetting(key) => self.show_setting(&key)?,
            Action::Set { key, value } => self.set_from_hiveql(&key, &value, span)?,
            Action::Reset(settings) => {
                settings.iter().try_for_each(|(key, value)| self.set_from_hiveql(key, value, span))?
            }
            Action::Run(job) => self.run_job(job)?,
            Action::Explain { job, is_analyzed } => self.explain_query(&job.outputs, is_analyzed)?,
        }
        Ok(())
    }

    fn set_from_hiveql(&mut self, key: &str, value: &str, span: Span) -> Result<(), Failure> {
        self.change_setting(key, value, span).map_err(in_script)?;
        if self.options.translates_hiveql {
            self.print(format!("SET {key} {};", quoted(value)))?;
        }
        Ok(())
    }

    fn run_job(&mut self, job: Job) -> Result<()> {
        job.warnings.iter().for_each(|warning| self.warn(warning, 1));

        let Some(columns) = job.columns else {
            self.pending = job.outputs;
            return self.run_pending();
        };

        let rows = self.execute(&job.outputs)?.collected.remove(0);
        let result = ResultSet::of_query(rows, &columns, self.places.config.zone());
        if self.hive.draws_tables { self.draw_query(&result) } else { self.give_rows(result) }
    }
}

/// The session's relations, and in a macro, its own under the names that its author has for them.
pub(super) fn visible_relations<'a>(aliases: &'a Aliases, query: &Query) -> Cow<'a, IndexMap<String, Relation>> {
    let mut relations = Cow::Borrowed(&aliases.relations);
    for word in &query.words {
        if let Some(own) = word.masked.as_ref().and_then(|masked| aliases.relations.get(masked)) {
            relations.to_mut().insert(word.text.clone(), own.clone());
        }
    }
    relations
}

fn is_quit(statement: &Text) -> bool {
    ["quit", "exit"].iter().any(|word| statement.as_str().eq_ignore_ascii_case(word))
}
