//! Runs one script test in a scratch tree, and gathers the rows that it asks about.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};

use super::test_mode::TestMode;
use super::{Error, ErrorKind, Mode, ResultKind, ResultSet, Session};
use crate::bind::pig::StandIn;
use crate::catalog::TableName;
use crate::hiveql;
use crate::locking::lock;
use crate::permissions::Policy;
use crate::storage::{ScratchTree, shown};
use crate::syntax::{Diagnostic, Located, Span, read_text_file};
use crate::teach::{Expected, GivenTable, Input, Observation, Outcome, ScriptTest, Subject};
use crate::types::Value;
use crate::unparse::quoted;

const MOST_COMPARED_ROWS: usize = 1_000_000;
/// Names the statements that are made up to fill a table or to read an output, and their one alias.
const MADE_UP: &str = "test_rows";

/// Where a test runs, and on which script.
pub(crate) struct TestSetup<'a> {
    /// The root of the scratch tree, with its links resolved. The caller makes it and removes it.
    pub scratch: &'a Path,
    /// The test file's folder, with its links resolved.
    pub folder: &'a Path,
    pub script: &'a Path,
    pub is_hiveql: bool,
    pub is_graded: bool,
    /// If it is set, the script sees no real file. It gets a copy of each of these.
    pub copied_files: Option<&'a [PathBuf]>,
    /// Whether a file in a folder that is copied may be seen by the script.
    pub is_data: &'a dyn Fn(&Path) -> bool,
    /// The script reads the catalog that the settings name, and so none of its STOREs or commands runs.
    pub reads_real_tables: bool,
}

#[derive(Clone, Default)]
struct Warnings(Arc<Mutex<Vec<u8>>>);

impl Write for Warnings {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        lock(&self.0).write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl Session {
    /// The session must be new, but for its settings, its permissions and the test's file among its sources. It never
    /// looks at the rows that the test expects.
    pub(crate) fn observe(&mut self, test: &ScriptTest, setup: &TestSetup) -> Observation {
        let warnings = Warnings::default();
        self.set_messages(warnings.clone());

        let outcome = self.prepare(test, setup).and_then(|()| self.run_tested_script(test, setup));
        let outcome = outcome.unwrap_or_else(|error| {
            let error = error.downcast().unwrap_or_else(|error| self.setup_error(error));
            Outcome::CouldNotRun(error.to_string())
        });

        let mut notes = std::mem::take(&mut self.test_notes);
        if matches!(outcome, Outcome::Rows(_)) {
            // An error has these already.
            notes.extend(self.skipped_command_notes());
        } else if self.has_lacked_table() {
            notes.push("a test has the tables that the script creates, and those of its `table` lines".to_owned());
        }

        let warnings = String::from_utf8_lossy(&lock(&warnings.0)).into_owned();
        let mut observation = Observation { outcome, notes, warnings };
        observation.rewrite_messages(|message| without_scratch_tree(message, setup));
        observation
    }

    /// Whether the tested script has named a table that is not in the test's own catalog.
    pub(crate) fn has_lacked_table(&self) -> bool {
        self.places.scratch.as_ref().is_some_and(|tree| tree.has_lacked_table.load(Ordering::Relaxed))
    }

    /// The real files that the LOADs of a tested script match.
    pub(crate) fn real_inputs(&self) -> Vec<PathBuf> {
        let loads = (0..self.plan.nodes.len()).filter_map(|id| self.plan.load(id));
        let mut files = Vec::new();

        for location in loads.map(|load| &load.location) {
            files.extend(location.files().unwrap_or_default());
            for name in [".pig_schema", ".pig_header"] {
                files.extend(location.side_file(name).unwrap_or_default());
            }
        }

        let is_real = |path: &PathBuf| self.places.scratch.as_ref().is_some_and(|tree| !path.starts_with(&tree.root));
        files.iter().map(|file| file.path.to_path_buf()).filter(is_real).collect()
    }

    fn prepare(&mut self, test: &ScriptTest, setup: &TestSetup) -> Result<()> {
        self.set_permissions(self.permissions().read_only().allow_writing(setup.scratch)?);
        self.set_folder(setup.folder);
        self.options.keeps_whole_plan = true;

        for (name, value) in &test.parameters {
            self.set_parameter(name, value);
            self.hive.variables.insert_mut(name.clone(), value.clone());
        }
        for (key, value) in &test.settings {
            self.set(key, value)?;
        }

        if setup.reads_real_tables {
            self.set_mode(Mode::Plan);
        } else {
            self.enter_scratch_tree(test, setup)?;
        }
        self.aliases.stand_ins = test.given.clone();
        Ok(())
    }

    /// Also fills the tree with the test's inputs and tables.
    fn enter_scratch_tree(&mut self, test: &ScriptTest, setup: &TestSetup) -> Result<()> {
        let tree = ScratchTree::new(setup.scratch, setup.folder, setup.copied_files.is_none());
        self.places.scratch = Some(tree.clone());
        self.options.runs_each_store_alone = true;

        if let Some(files) = setup.copied_files {
            self.set_folder(tree.inside(setup.folder));
            std::fs::create_dir_all(&self.places.folder)?;
            files.iter().try_for_each(|file| self.places.copy_for_test(file, &tree.inside(file), setup.is_data))?;
        }
        for (path, input) in &test.inputs {
            self.write_input(path, input, setup).at(input.span)?;
        }

        self.enter_test_mode(true, setup);
        for table in test.tables.values() {
            self.create_table(table).map_err(|error| at_line(error, table.rows.span))?;
        }

        self.aliases = Default::default();
        self.enter_test_mode(test.is_about_whole_script(), setup);
        Ok(())
    }

    fn enter_test_mode(&mut self, is_whole: bool, setup: &TestSetup) {
        self.set_mode(Mode::Test(TestMode { is_whole, is_graded: setup.is_graded }));
        if setup.is_graded {
            // Nothing stands in for a command in backticks, so it is refused.
            self.gate().set_policy(Policy { permissions: self.permissions(), skipped_backticks: None });
        }
    }

    fn write_input(&self, written: &str, input: &Input, setup: &TestSetup) -> Result<()> {
        let path = self.places.data_path(written)?;

        match &input.source {
            Some(file) => self.places.copy_for_test(&setup.folder.join(file), &path, setup.is_data),
            None => self.places.write_for_test(&input.text, &path),
        }
    }

    fn create_table(&mut self, table: &GivenTable) -> Result<(), Error> {
        let GivenTable { name, definition, rows } = table;
        let database = format!("CREATE DATABASE IF NOT EXISTS `{}`", name.database);
        self.run_hive_named(MADE_UP, &format!("{database}; CREATE TABLE {} {definition}", in_hiveql(name)))?;
        if rows.rows.is_empty() {
            return Ok(());
        }

        // The rows take the LOAD's place, and so get the table's schema.
        self.aliases.stand_ins.insert(MADE_UP.to_owned(), StandIn::clone(rows));
        let load = format!("{MADE_UP} = LOAD '{name}' USING HCatLoader();");
        self.run_named(MADE_UP, &format!("{load} STORE {MADE_UP} INTO '{name}' USING HCatStorer();"))
    }

    fn run_tested_script(&mut self, test: &ScriptTest, setup: &TestSetup) -> Result<Outcome> {
        // One that cannot be read must not pass for a script that fails as it should.
        let text = read_text_file(&self.places.folder.join(setup.script))?;

        let results = self.collecting(|session| {
            if setup.is_hiveql {
                session.run_hive_named(&setup.script.display().to_string(), &text)
            } else {
                session.run_file(setup.script)
            }
        });
        let results = match results {
            Ok(results) => results,
            Err(error) if self.is_scripts_fault(&error, test) => {
                let messages = error.mistakes().iter().map(|mistake| mistake.message.clone()).collect();
                return Ok(Outcome::Failed { report: error.to_string(), messages });
            }
            Err(error) => bail!(error),
        };

        // A stand-in is taken away when its alias is assigned.
        if let Some((alias, unused)) = self.aliases.stand_ins.first() {
            bail!(self.no_such_alias(alias, unused.span));
        }

        let rows = test.expected.iter().map(|expected| self.rows_of(expected, &results));
        Ok(Outcome::Rows(rows.collect::<Result<_>>()?))
    }

    fn is_scripts_fault(&self, error: &Error, test: &ScriptTest) -> bool {
        let test_file = self.sources.resolve(test.span).map(|(name, ..)| name);
        let is_in_test = error.position().is_some_and(|position| Some(position.file.as_str()) == test_file);
        !is_in_test && error.kind() != ErrorKind::Interrupted
    }

    /// `results` are what the script has printed.
    fn rows_of(&mut self, expected: &Expected, results: &[ResultSet]) -> Result<Vec<String>> {
        let span = expected.span;

        match &expected.subject {
            Subject::Alias(alias) if !self.aliases.relations.contains_key(alias) => {
                bail!(self.no_such_alias(alias, span))
            }
            Subject::Alias(alias) => Ok(self.lines(alias, MOST_COMPARED_ROWS)?),
            Subject::Printed => rows_as_text(results),
            Subject::Table(name) => {
                let results = self.query_hive(&format!("SELECT * FROM {}", in_hiveql(name)));
                rows_as_text(&results.map_err(|error| at_line(error, span))?)
            }
            Subject::Lines(path) => {
                let rows = self.stored_rows(path, "TextLoader()", span)?;
                Ok(rows.iter().map(|row| row["(".len()..row.len() - ")".len()].to_owned()).collect())
            }
            Subject::Loaded { path, loader } => self.stored_rows(path, loader, span),
        }
    }

    fn stored_rows(&mut self, path: &str, loader: &str, span: Span) -> Result<Vec<String>> {
        self.places.go_home(&self.home);
        // This also keeps what a real run has left from being taken for the output.
        if self.places.held_in_scratch(path).is_none() {
            bail!(self.nothing_stored(path, span));
        }

        // What the script has defined has no bearing on how its output is read.
        self.with_aliases(Default::default(), |session| {
            session.run_named(MADE_UP, &format!("{MADE_UP} = LOAD {} USING {loader};", quoted(path)))?;
            session.lines(MADE_UP, MOST_COMPARED_ROWS)
        })
        .map_err(|error| at_line(error, span))
    }

    fn no_such_alias(&self, alias: &str, span: Span) -> Diagnostic {
        let known = self.aliases.relations.keys().map(String::as_str);
        let error = Diagnostic::new(span, format!("the script has no alias `{alias}`"));

        if alias == "error" {
            return error.help("to expect the script to fail, add some words of the error: `expect error WORDS`");
        }
        error.suggest(alias, known)
    }

    fn nothing_stored(&self, path: &str, span: Span) -> Diagnostic {
        let stores = (0..self.plan.nodes.len()).filter_map(|id| self.plan.store(id));
        let outputs = stores.filter(|store| store.table.is_none()).map(|store| store.path.display().to_string());

        let error = Diagnostic::new(span, format!("the script stores nothing at `{path}`"));
        match &Vec::from_iter(outputs)[..] {
            [] => error.note("it has no STORE into a file"),
            outputs => error.note(format!("it stores into {}", outputs.join(", "))),
        }
    }
}

fn in_hiveql(name: &TableName) -> String {
    format!("`{}`.`{}`", name.database, name.table)
}

/// An error in a made-up statement is shown at the line of the test that called for it.
fn at_line(error: Error, span: Span) -> anyhow::Error {
    let is_made_up = error.position().is_none_or(|position| [MADE_UP, "<script>"].contains(&position.file.as_str()));
    if !is_made_up {
        return error.into();
    }

    let mistake = error.mistakes()[0].clone();
    Diagnostic { notes: mistake.notes, help: mistake.help, ..Diagnostic::new(span, mistake.message) }.into()
}

/// The rows of each DUMP and SELECT, as DUMP prints them. A date, a timestamp or a decimal is as Hive prints it.
fn rows_as_text(results: &[ResultSet]) -> Result<Vec<String>> {
    let mut lines = Vec::new();

    for result in results.iter().filter(|result| result.kind() == ResultKind::Rows) {
        for row in result.rows().take(MOST_COMPARED_ROWS - lines.len()) {
            let mut row = row?;
            for (value, (_, ty)) in row.iter_mut().zip(result.sql_columns().unwrap_or_default()) {
                if matches!(value, Value::DateTime(_) | Value::BigDecimal(_)) {
                    let mut text = Vec::new();
                    hiveql::write_value(value, ty, &mut text);
                    *value = Value::text(String::from_utf8(text).context("a date or a number is ASCII")?);
                }
            }
            lines.push(Value::Tuple(row).to_string());
        }
    }
    Ok(lines)
}

/// The message with each path in the scratch tree as the script has it.
fn without_scratch_tree(message: &str, setup: &TestSetup) -> String {
    let mut message = message.to_owned();

    for root in [setup.scratch.display().to_string(), shown(setup.scratch)] {
        message = message.replace(&format!("{root}{}/", setup.folder.display()), "").replace(&root, "");
    }
    message
}
