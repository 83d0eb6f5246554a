//! HiveQL for `pig check`: a statement is bound, and what it would do to the catalog is only drafted.

use anyhow::{Result, bail};

use super::{Action, Environment, Interpreter, Parsed, alter, create, variables};
use crate::bind::sql::{Binder, Catalog, Draft, aliases_spelt_like, table_name};
use crate::catalog::{Access, DEFAULT_DATABASE, Table, TableName, Warehouse};
use crate::logical::Plan;
use crate::syntax::sql::ast::{Alteration, Change, CreateTable, IfExists, Statement};
use crate::syntax::{Diagnostic, Located, Mistakes, Need, NeedKind, Span, Text, has_stand_in, sql};

/// The name and the place of a draft, where a real table's would be looked at. Nothing is made there.
const DRAFT_NAME: &str = "pig_check_draft";

/// What the statements have shown, besides mistakes.
#[derive(Default)]
pub struct Notes {
    /// Files and inputs are listed whether or not they are there.
    pub needs: Vec<Need>,
    pub warnings: Vec<Diagnostic>,
    /// The statement itself, if it could be read.
    pub statement: Option<Statement>,
}

impl Interpreter {
    /// Gives a SET, for the session to obey, and a QUIT. Any other statement gives nothing to do.
    pub fn survey(&mut self, written: &Text, environment: Environment, notes: &mut Notes) -> Result<Action> {
        let mut parsed =
            self.parse_assuming(written, environment, notes).inspect_err(|_| self.draft_unread(written))?;
        let unknown = self.unknown_tables(&parsed, environment, notes);

        let outcome = self.survey_parsed(&mut parsed, unknown.is_empty(), environment, notes).at(parsed.span);
        notes.statement = Some(parsed.statement);
        outcome.or_else(|error| {
            let mut mistakes = Mistakes::from_error(error, parsed.span);
            let refused_calls = self.calls_of_refused_functions(&parsed.text);
            mistakes.retain(|mistake| !unknown.contains(&mistake.span) && !refused_calls.contains(&mistake.span));
            mistakes.into_result().map(|()| Action::Nothing)
        })
    }

    /// Whether the columns of all that a query reads are known. Its needs are noted.
    pub fn can_bind(&mut self, written: &Text, environment: Environment, notes: &mut Notes) -> Result<bool> {
        let parsed = self.parse_assuming(written, environment, notes)?;
        let is_known = self.unknown_tables(&parsed, environment, notes).is_empty();
        Ok(is_known && self.catalog(environment.places, Access::Read).is_ok())
    }

    fn parse_assuming(&mut self, written: &Text, environment: Environment, notes: &mut Notes) -> Result<Parsed> {
        notes.needs.extend(variables::assume_values(written, &mut self.variables, environment.places));
        self.parse(written, environment.places)
    }

    /// The places of the tables and aliases whose columns are not known.
    fn unknown_tables(&self, parsed: &Parsed, environment: Environment, notes: &mut Notes) -> Vec<Span> {
        let warehouse = Warehouse::open(environment.places, Access::Read).ok();
        let mut unknown = Vec::new();

        for written in &parsed.tables {
            let Ok(name) = table_name(written, &self.database) else { continue };
            let alias = environment.script.and_then(|script| aliases_spelt_like(script.relations, written).pop());

            match (self.drafts.look_up(&name, warehouse.as_ref()), alias) {
                (Draft::Table(_), _) => continue,
                (Draft::Absent, Some((_, relation))) if !relation.is_vague => continue,
                (Draft::Absent, None) => notes.needs.push(self.drafts.need_of(&name, written.span)),
                _ => {}
            }
            unknown.push(written.span);
        }
        unknown
    }

    fn survey_parsed(
        &mut self,
        parsed: &mut Parsed,
        knows_tables: bool,
        environment: Environment,
        notes: &mut Notes,
    ) -> Result<Action> {
        match &mut parsed.statement {
            Statement::Set(setting) => return Ok(self.set(setting)),
            Statement::Reset(_) => {}
            Statement::Quit => return Ok(Action::Quit),
            Statement::Use(name) => self.database.clone_from(&name.text),
            Statement::AddFiles(files) => {
                notes.needs.extend(files.iter().map(|file| Need::new(NeedKind::File, &file.text, file.span)));
            }
            Statement::Change(Change::CreateTable(create)) => {
                let location = create.location.take().filter(|_| create.is_external);
                notes.needs.extend(location.map(|folder| Need::new(NeedKind::Input, folder.text, folder.span)));
                self.draft_table(create, parsed.span, environment, notes)?;
            }
            Statement::Change(change) => self.draft_change(change, knows_tables, environment, notes)?,
            Statement::Job(_) | Statement::Explain { .. } if self.catalog(environment.places, Access::Read).is_ok() => {
                let job = self.bind(parsed, &mut Plan::default(), environment)?;
                notes.warnings.extend(job.into_iter().flat_map(|job| job.warnings));
            }
            Statement::Job(_) | Statement::Explain { .. } | Statement::Show(_) | Statement::Describe(_) => {}
        }
        Ok(Action::Nothing)
    }

    /// That the catalog has the table already is no mistake of the script's.
    fn draft_table(
        &mut self,
        create: &CreateTable,
        span: Span,
        environment: Environment,
        notes: &mut Notes,
    ) -> Result<()> {
        let name = table_name(&create.name, &self.database)?;
        let warehouse = Warehouse::open(environment.places, Access::Read).ok();

        match (create.if_exists, self.drafts.get(&name)) {
            (IfExists::Skip, _) if !matches!(self.drafts.look_up(&name, warehouse.as_ref()), Draft::Absent) => {
                return Ok(());
            }
            (IfExists::Fail, Some(Draft::Table(_) | Draft::Unknown)) => {
                bail!(Diagnostic::new(create.name.span, format!("the table `{name}` already exists")))
            }
            _ => {}
        }

        let described = warehouse.map(|_| self.described_table(create, span, environment, notes)).transpose();
        let is_whole = |table: &&Table| !table.columns().any(|column| has_stand_in(&column.name));
        let table = described.as_ref().ok().and_then(Option::as_ref).filter(is_whole);

        self.drafts.set(&name, table.map_or(Draft::Unknown, |table| Draft::Table(table.clone().into())));
        described.map(drop)
    }

    fn described_table(
        &self,
        create: &CreateTable,
        span: Span,
        environment: Environment,
        notes: &mut Notes,
    ) -> Result<Table> {
        let catalog = self.catalog(environment.places, Access::Read)?;
        let describe = |selected| checked(&catalog, create::described(&catalog, create, selected)?);
        let Some(query) = &create.query else { return describe(None) };

        let mut plan = Plan::default();
        let binder =
            Binder::new(&mut plan, &catalog, environment.registry, &self.files, span).within(environment.script);
        let job = binder.create_from_query(query, create.name.span, |columns| describe(Some(columns)))?;
        notes.warnings.extend(job.warnings);

        let write = job.outputs.iter().find_map(|&output| plan.store(output)?.table.as_ref());
        Ok(write.expect("the job stores its table").table.clone())
    }

    fn draft_change(
        &mut self,
        change: &Change,
        knows_tables: bool,
        environment: Environment,
        notes: &mut Notes,
    ) -> Result<()> {
        let table = |written| self.catalog(environment.places, Access::Read)?.table(written);

        match change {
            Change::DropTable(written, _) => self.drafts.set(&table_name(written, &self.database)?, Draft::Absent),
            Change::AlterTable(old, Alteration::Rename(new)) => {
                let name = table_name(new, &self.database)?;
                let renamed = table(old).map(|table| Draft::Table(Table { name: name.clone(), ..table }.into()));

                self.drafts.set(&table_name(old, &self.database)?, Draft::Absent);
                self.drafts.set(&name, renamed.unwrap_or(Draft::Unknown));
            }
            Change::AlterTable(written, Alteration::Columns { change, .. }) if knows_tables => {
                let mut table = table(written)?;
                alter::change_columns(&mut table.files.columns, change)?;
                self.drafts.set(&table.name.clone(), Draft::Table(table.into()));
            }
            Change::LoadData(load) => {
                notes.needs.push(Need::new(NeedKind::Input, &load.source.text, load.source.span));
                if knows_tables {
                    alter::whole_partition(&table(&load.table)?, &load.partition)?;
                }
            }
            // What partitions and databases there are is a matter of the catalog on the day.
            _ => {}
        }
        Ok(())
    }

    fn calls_of_refused_functions(&self, statement: &Text) -> Vec<Span> {
        let text = statement.as_str();
        let names = sql::significant_tokens(text)
            .filter(|word| self.drafts.functions.contains(&text[word.clone()].to_lowercase()));
        names.map(|name| statement.span(name)).collect()
    }

    /// A CREATE that cannot be read was still meant to make its table, view or function.
    fn draft_unread(&mut self, written: &Text) {
        const BEFORE_NAME: [&str; 9] =
            ["or", "replace", "temporary", "external", "table", "view", "if", "not", "exists"];

        let text = written.as_str().to_lowercase().replace('`', "");
        let mut words =
            text.split(|letter: char| letter.is_whitespace() || letter == '(').filter(|word| !word.is_empty());

        if words.next() != Some("create") {
            return;
        }
        match words.find(|word| !BEFORE_NAME.contains(word)) {
            Some("function" | "macro") => self.drafts.functions.extend(words.next().map(str::to_owned)),
            Some(name) if let Ok(name) = TableName::parse(name, &self.database) => {
                self.drafts.set(&name, Draft::Unknown)
            }
            _ => {}
        }
    }
}

/// Has the warehouse check the table's columns, under a name and in a place that cannot be taken.
fn checked(catalog: &Catalog, mut table: Table) -> Result<Table> {
    table.files.location = format!("file:/{DRAFT_NAME}");

    let name = TableName::parse(DRAFT_NAME, DEFAULT_DATABASE)?;
    catalog.warehouse.draft(Table { name, ..table.clone() })?;
    Ok(table)
}
