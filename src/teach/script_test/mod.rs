//! Script tests: what a `.pigtest` file says, and how a script's rows are marked against it.

mod marking;
mod parser;

use anyhow::{Result, bail};
use indexmap::IndexMap;
pub use marking::{Observation, Outcome, Reader};
pub use parser::without_expectations;

use super::tolerance::Tolerance;
use crate::bind::pig::StandIn;
use crate::catalog::TableName;
use crate::syntax::{Diagnostic, Span};

/// A script, what to give it, and what to expect of it.
#[derive(Clone, Default)]
pub struct ScriptTest {
    /// Empty if the file is one test.
    pub name: String,
    /// The script's path. A test for grading may have none.
    pub script: Option<String>,
    pub parameters: Vec<(String, String)>,
    pub settings: Vec<(String, String)>,
    /// By alias, the rows that take the place of what the script assigns to it.
    pub given: IndexMap<String, StandIn>,
    /// By their paths, as the script writes them.
    pub inputs: IndexMap<String, Input>,
    /// By their full names.
    pub tables: IndexMap<String, GivenTable>,
    pub expected: Vec<Expected>,
    /// Some words of the error with which the script must fail. Then no rows are expected.
    pub expected_error: Option<String>,
    pub tolerance: Option<Tolerance>,
    /// What passing is worth to a student.
    pub points: f64,
    /// The `test` line, or the start of a file that has none.
    pub span: Span,
}

/// A file for the script to read.
#[derive(Clone)]
pub struct Input {
    pub text: String,
    /// The file or folder that it is a copy of, in place of `text`.
    pub source: Option<String>,
    pub span: Span,
}

/// A table that is there when the script starts.
#[derive(Clone)]
pub struct GivenTable {
    pub name: TableName,
    /// What follows the name in CREATE TABLE.
    pub definition: String,
    pub rows: StandIn,
}

/// The rows that something should have.
#[derive(Clone)]
pub struct Expected {
    pub subject: Subject,
    /// Each row as DUMP prints it, or for `Subject::Lines`, as the file has it.
    pub rows: Vec<String>,
    pub is_ordered: bool,
    pub span: Span,
}

#[derive(Clone)]
pub enum Subject {
    Alias(String),
    /// The rows of the script's DUMPs and SELECTs.
    Printed,
    /// The lines of text that are stored at this path.
    Lines(String),
    /// What is stored at a path, as a loader reads it back.
    Loaded {
        path: String,
        loader: String,
    },
    Table(TableName),
}

impl ScriptTest {
    pub fn required_script(&self) -> Result<&str> {
        let Some(script) = &self.script else { bail!(Diagnostic::new(self.span, "a test needs a `script` line")) };
        Ok(script)
    }

    /// Whether it expects more than rows of aliases, so that all the script's STOREs and DUMPs must run.
    pub fn is_about_whole_script(&self) -> bool {
        let is_about_alias = |expected: &Expected| matches!(expected.subject, Subject::Alias(_));
        self.expected_error.is_some() || !self.expected.iter().all(is_about_alias)
    }

    /// Whether it can be run with nothing written at all: it is about aliases, and brings no file or table.
    pub fn needs_no_files(&self) -> bool {
        !self.is_about_whole_script() && self.inputs.is_empty() && self.tables.is_empty()
    }
}

impl std::fmt::Display for Subject {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Subject::Alias(alias) => write!(f, "`{alias}`"),
            Subject::Printed => f.write_str("what the script prints"),
            Subject::Lines(path) | Subject::Loaded { path, .. } => write!(f, "the output `{path}`"),
            Subject::Table(name) => write!(f, "the table `{name}`"),
        }
    }
}
