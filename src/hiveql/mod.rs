//! Runs HiveQL's statements. A query is bound to the plan and left to the session; the others act on the catalog here.

mod alter;
mod check;
mod columns;
mod create;
mod follow;
mod load_data;
mod output;
mod show;
mod survey;
mod variables;

pub use variables::bind_values;

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
pub use check::check_syntax;
pub use output::{write_rows, write_value};
pub use survey::Notes;

use crate::bind::sql::{Binder, Catalog, Definition, Drafts, Job, Script, function_names};
use crate::catalog::{Access, DEFAULT_DATABASE, Table, TableName, Warehouse};
use crate::functions::Registry;
use crate::logical::Plan;
use crate::storage::Places;
use crate::syntax::pig::without_parameters;
use crate::syntax::sql::ast::{self, Change, CreateTable, JobBody, Quoted, Statement};
use crate::syntax::{Diagnostic, Located, Span, Text, sql, without_secrets};
use crate::unparse;

/// Completion offers the columns of this many tables.
const COMPLETED_TABLES: usize = 30;

pub type Variables = rpds::HashTrieMapSync<String, String>;

/// What lasts from one statement to the next. An editor keeps a copy for each statement, so copies share their maps.
#[derive(Clone)]
pub struct Interpreter {
    pub database: String,
    pub variables: Variables,
    /// What each setting that SET has changed was before, for RESET. An empty value is none.
    first_settings: BTreeMap<String, String>,
    /// From ADD FILE, for TRANSFORM.
    files: Vec<String>,
    /// A query's rows are drawn as a table, for someone at the grunt prompt.
    pub draws_tables: bool,
    /// Empty, unless statements are only checked.
    pub drafts: Drafts,
}

/// What a session lends to a statement.
#[derive(Clone, Copy)]
pub struct Environment<'a> {
    pub places: &'a Places,
    pub registry: &'a Registry,
    /// Set where a query may read the session's relations.
    pub script: Option<Script<'a>>,
}

/// A statement whose variables have been filled in.
pub struct Parsed {
    pub statement: Statement,
    /// Those that it needs.
    tables: Vec<sql::ast::TableName>,
    text: Text,
    span: Span,
}

/// What is left for the session to do.
pub enum Action {
    Nothing,
    Print(Vec<String>),
    Run(Job),
    /// EXPLAIN ANALYZE runs the plan; plain EXPLAIN does not.
    Explain {
        job: Job,
        is_analyzed: bool,
    },
    Set {
        key: String,
        value: String,
    },
    /// The keys, each with the value that it goes back to.
    Reset(Vec<(String, String)>),
    ShowSetting(String),
    Quit,
}

impl Default for Interpreter {
    fn default() -> Interpreter {
        Interpreter {
            database: DEFAULT_DATABASE.to_owned(),
            variables: Variables::default(),
            first_settings: BTreeMap::new(),
            files: Vec::new(),
            draws_tables: false,
            drafts: Drafts::default(),
        }
    }
}

impl Interpreter {
    pub fn parse(&self, written: &Text, places: &Places) -> Result<Parsed> {
        let span = written.span(0..written.as_str().len());
        let text = variables::substitute(written, &self.variables, places)?;
        let (statement, tables) = sql::parse_with_tables(&text).at(span)?;
        Ok(Parsed { statement, tables, text, span })
    }

    /// The nodes of a query are added to `plan`.
    pub fn interpret(&mut self, parsed: &Parsed, plan: &mut Plan, environment: Environment) -> Result<Action> {
        let places = environment.places;

        Ok(match &parsed.statement {
            Statement::Job(_) => self.bind(parsed, plan, environment)?.map_or(Action::Nothing, Action::Run),
            Statement::Change(Change::CreateTable(create)) if create.query.is_some() => {
                self.bind(parsed, plan, environment)?.map_or(Action::Nothing, Action::Run)
            }
            &Statement::Explain { is_analyzed, .. } => self
                .bind(parsed, plan, environment)?
                .map_or(Action::Nothing, |job| Action::Explain { job, is_analyzed }),
            Statement::Change(change) => apply(&self.catalog(places, Access::Write)?, change)?,
            Statement::Show(what) => Action::Print(show::show(&self.catalog(places, Access::Read)?, what)?),
            Statement::Describe(what) => Action::Print(show::describe(&self.catalog(places, Access::Read)?, what)?),
            Statement::Use(name) => {
                self.database = Warehouse::open(places, Access::Read)?.database(&name.text).at(name.span)?.name;
                Action::Nothing
            }
            Statement::Set(setting) => {
                let action = self.set(setting);
                if let Action::Set { key, .. } = &action {
                    self.first_settings
                        .entry(key.clone())
                        .or_insert_with(|| places.config.get(key).unwrap_or_default());
                }
                action
            }
            Statement::Reset(keys) => self.reset(keys),
            Statement::AddFiles(files) => self.add_files(files, places).map(|()| Action::Nothing)?,
            Statement::Quit => Action::Quit,
        })
    }

    /// Adds the nodes of a query whose rows are to be a relation.
    pub fn define(&self, parsed: &Parsed, plan: &mut Plan, environment: Environment) -> Result<Definition> {
        let Statement::Job(ast::Job { with, body: JobBody::Query(query) }) = &parsed.statement else {
            let error = Diagnostic::new(parsed.span, "only a query can define a relation");
            bail!(error.help("to run another statement, write `sql …;` with no alias before it"));
        };

        let catalog = self.catalog(environment.places, Access::Read)?;
        let binder = Binder::new(plan, &catalog, environment.registry, &self.files, parsed.span);
        binder.within(environment.script).definition(with, query)
    }

    /// The statement as Pig Latin, which changes no table. `None` for one that only the session itself needs.
    pub fn translate(&mut self, parsed: &Parsed, environment: Environment) -> Result<Option<Vec<String>>> {
        let as_command = |text: &str| format!("sql {};", without_parameters(text.trim()));
        let mut plan = Plan::default();

        let has_query = match &parsed.statement {
            Statement::Set(_) | Statement::Reset(_) | Statement::AddFiles(_) | Statement::Quit => return Ok(None),
            Statement::Use(_) => self.interpret(parsed, &mut plan, environment).map(|_| false)?,
            Statement::Job(_) | Statement::Explain { .. } => true,
            Statement::Change(Change::CreateTable(create)) => create.query.is_some(),
            Statement::Change(_) | Statement::Show(_) | Statement::Describe(_) => false,
        };
        if !has_query {
            return Ok(Some(vec![as_command(&without_secrets(parsed.text.as_str()))]));
        }

        let Some(job) = self.bind(parsed, &mut plan, environment)? else { return Ok(Some(Vec::new())) };
        let new_tables =
            job.outputs.iter().filter_map(|&id| plan.store(id)?.table.as_ref().filter(|write| write.is_new));
        let mut script: Vec<String> =
            new_tables.map(|write| format!("sql {};", show::create_statement(&write.table))).collect();

        script.extend(unparse::to_pig(plan.needed_by(&job.outputs))?);
        Ok(Some(script))
    }

    fn catalog<'a>(&'a self, places: &'a Places, access: Access) -> Result<Catalog<'a>> {
        Ok(Catalog {
            warehouse: Warehouse::open(places, access)?,
            places,
            database: &self.database,
            drafts: &self.drafts,
        })
    }

    /// `None` for a statement that has no query, or that IF NOT EXISTS skips.
    fn bind(&self, parsed: &Parsed, plan: &mut Plan, environment: Environment) -> Result<Option<Job>> {
        let catalog = self.catalog(environment.places, Access::Read)?;
        let binder =
            Binder::new(plan, &catalog, environment.registry, &self.files, parsed.span).within(environment.script);

        match &parsed.statement {
            Statement::Job(job) | Statement::Explain { job, .. } => binder.job(job).map(Some),
            Statement::Change(Change::CreateTable(create))
                if let CreateTable { query: Some(query), .. } = &**create =>
            {
                if create::is_skipped(&catalog, create)? {
                    return Ok(None);
                }
                let draft = |columns| create::draft(&catalog, create, Some(columns));
                binder.create_from_query(query, create.name.span, draft).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Keywords, functions, and the tables of the current database with the columns of the first few.
    pub fn known_names(&self, places: &Places) -> Vec<String> {
        let mut names: Vec<String> = sql::keywords().chain(function_names()).collect();
        let Ok(warehouse) = Warehouse::open(places, Access::Read) else { return names };
        let tables = warehouse.tables(&self.database).unwrap_or_default();

        for table in tables.iter().take(COMPLETED_TABLES) {
            let found = warehouse.table(&TableName { database: self.database.clone(), table: table.clone() });
            names.extend(found.iter().flat_map(Table::columns).map(|column| column.name.clone()));
        }
        names.extend(tables);
        names
    }

    /// Takes `key=value`, or only a key whose value is to be shown.
    fn set(&mut self, setting: &str) -> Action {
        let (key, value) = match setting.split_once('=') {
            Some((key, value)) => (key.trim(), Some(value.trim().to_owned())),
            None => (setting.trim(), None),
        };

        let Some(name) = key.strip_prefix("hivevar:") else {
            let key = key.trim_start_matches("hiveconf:").to_owned();
            return match value {
                Some(value) => Action::Set { key, value },
                None => Action::ShowSetting(key),
            };
        };

        match (value, self.variables.get(name)) {
            (None, Some(known)) => Action::Print(vec![format!("{key}={known}")]),
            (None, None) => Action::Print(vec![format!("{key} is not defined")]),
            (Some(value), _) => {
                self.variables.insert_mut(name.to_owned(), value);
                Action::Nothing
            }
        }
    }

    /// Without `keys`, a key that has no dot stays, since it is a variable of the script's own.
    fn reset(&mut self, keys: &[String]) -> Action {
        let is_reset = |key: &String| if keys.is_empty() { key.contains('.') } else { keys.contains(key) };
        Action::Reset(self.first_settings.extract_if(.., |key, _| is_reset(key)).collect())
    }

    fn add_files(&mut self, files: &[Quoted], places: &Places) -> Result<()> {
        for Quoted { text, span, .. } in files {
            places.path(text)?.metadata().with_context(|| format!("cannot read {text}")).at(*span)?;
            self.files.push(text.clone());
        }
        Ok(())
    }
}

fn apply(catalog: &Catalog, change: &Change) -> Result<Action> {
    match change {
        Change::CreateDatabase(settings, if_exists) => create::create_database(catalog, settings, *if_exists)?,
        Change::AlterDatabase(settings) => alter::alter_database(catalog, settings)?,
        Change::DropDatabase { name, if_missing, cascades } => {
            create::drop_database(catalog, name, *if_missing, *cascades)?
        }
        Change::CreateTable(create) => create::create_table(catalog, create)?,
        Change::AlterTable(name, alteration) => alter::alter_table(catalog, catalog.table(name)?, alteration)?,
        Change::DropTable(name, if_missing) => create::drop_table(catalog, name, *if_missing)?,
        Change::Truncate(name, partition) => load_data::truncate(catalog, catalog.table(name)?, partition)?,
        Change::LoadData(load) => load_data::load_data(catalog, load)?,
        Change::Repair(name, repair) => {
            return Ok(Action::Print(alter::repair(catalog, &catalog.table(name)?, repair)?));
        }
    }
    Ok(Action::Nothing)
}
