//! Where results go: to a writer as text, or to the caller as values.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Result;

use super::report::Case;
use super::{Mistake, ResultSet, Session};
use crate::batch::{Batch, LargeBag, WarningKind, text};
use crate::hiveql;
use crate::storage::without_secrets;
use crate::syntax::Diagnostic;
use crate::types::Schema;

/// Rows are printed this many at a time, so that an interrupt is soon noticed.
const ROWS_PER_WRITE: usize = 1024;
/// Text cannot spill as rows do.
const MAX_COLLECTED_TEXT_BYTES: usize = 64 << 20;

pub(super) enum Output {
    Printed(Box<dyn Write + Send>),
    /// The reader has left, as `head` does. The rest is dropped, and the script goes on.
    Closed,
    Collected {
        results: Vec<ResultSet>,
        /// What the present statement has written.
        text: Vec<u8>,
    },
}

impl Output {
    pub fn to(writer: impl Write + Send + 'static) -> Output {
        Output::Printed(Box::new(writer))
    }

    pub fn collected() -> Output {
        Output::Collected { results: Vec::new(), text: Vec::new() }
    }

    pub fn is_closed(&self) -> bool {
        matches!(self, Output::Closed)
    }

    pub fn is_collected(&self) -> bool {
        matches!(self, Output::Collected { .. })
    }

    /// Makes one result of what a statement has written.
    pub fn end_statement(&mut self) {
        if let Output::Collected { results, text } = self
            && !text.is_empty()
        {
            results.push(ResultSet::of_text(&String::from_utf8_lossy(text)));
            text.clear();
        }
    }

    pub fn into_results(self) -> Vec<ResultSet> {
        match self {
            Output::Collected { results, .. } => results,
            Output::Printed(_) | Output::Closed => Vec::new(),
        }
    }

    fn unless_closed(&mut self, outcome: io::Result<()>) -> io::Result<()> {
        if outcome.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            *self = Output::Closed;
            return Ok(());
        }
        outcome
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let outcome = match self {
            Output::Printed(writer) => writer.write_all(bytes),
            Output::Closed => Ok(()),
            Output::Collected { text, .. } if text.len() + bytes.len() > MAX_COLLECTED_TEXT_BYTES => {
                let megabytes = MAX_COLLECTED_TEXT_BYTES >> 20;
                Err(io::Error::other(format!("this command's text is over a result's limit of {megabytes} MB")))
            }
            Output::Collected { text, .. } => text.write_all(bytes),
        };
        self.unless_closed(outcome).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let Output::Printed(writer) = self else { return Ok(()) };
        let outcome = writer.flush();
        self.unless_closed(outcome)
    }
}

impl Session {
    /// The result of a DUMP or a SELECT.
    pub(super) fn give_rows(&mut self, result: ResultSet) -> Result<()> {
        if self.output.is_collected() {
            self.totals.rows_dumped += result.row_count() as u64;
            return self.hand_over(result);
        }

        let Some(columns) = result.sql_columns() else { return self.print_rows(&result.rows, write_tuples) };
        if self.places.config.is_true("hive.cli.print.header") {
            let names: Vec<&str> = columns.iter().map(|(name, _)| name.as_str()).collect();
            self.print(names.join("\t"))?;
        }
        self.print_rows(&result.rows, |rows, lines| hiveql::write_rows(rows, columns, lines))
    }

    /// The result of Pig Latin's DESCRIBE.
    pub(super) fn give_description(&mut self, name: &str, schema: Option<Schema>) -> Result<()> {
        if self.output.is_collected() {
            return self.hand_over(ResultSet::of_description(schema));
        }

        let is_indented = self.places.config.is_true("pig.pretty.print.schema");
        self.print(match schema {
            None => format!("Schema for {name} unknown."),
            Some(schema) if is_indented => format!("{name}: {}", schema.indented()),
            Some(schema) => format!("{name}: {{{schema}}}"),
        })
    }

    /// The result of HiveQL's SHOW or DESCRIBE, with tabs between its columns.
    pub(super) fn give_listing(&mut self, lines: &[String]) -> Result<()> {
        if self.output.is_collected() {
            return self.hand_over(ResultSet::of_listing(lines));
        }
        lines.iter().try_for_each(|line| self.print(line))
    }

    /// For an output that is collected.
    pub(super) fn hand_over(&mut self, result: ResultSet) -> Result<()> {
        self.check_cancelled()?;
        if let Output::Collected { results, .. } = &mut self.output {
            results.push(result);
        }
        Ok(())
    }

    pub(crate) fn print(&mut self, line: impl Display) -> Result<()> {
        writeln!(self.output, "{}", without_secrets(&line.to_string()))?;
        Ok(self.output.flush()?)
    }

    fn print_rows(&mut self, rows: &LargeBag, write: impl Fn(&Batch, &mut Vec<u8>)) -> Result<()> {
        let mut lines = Vec::new();
        for batch in rows.pieces() {
            let batch = batch?;
            for chunk in batch.chunks(ROWS_PER_WRITE) {
                self.check_cancelled()?;
                lines.clear();
                write(&chunk, &mut lines);
                self.output.write_all(&lines)?;
            }

            self.totals.rows_dumped += batch.len() as u64;
            if self.output.is_closed() {
                break;
            }
        }
        Ok(self.output.flush()?)
    }

    pub(crate) fn is_output_closed(&self) -> bool {
        self.output.is_closed() || crate::storage::is_standard_output_closed()
    }

    /// For a warning about the script or its settings. `count` is the number of values that it is about.
    pub(crate) fn warn(&mut self, warning: &Diagnostic, count: u64) {
        self.warn_of(WarningKind::Script, warning, count, None);
    }

    /// `first` is where the first of its rows is.
    pub(super) fn warn_of(&mut self, kind: WarningKind, warning: &Diagnostic, count: u64, first: Option<&Case>) {
        if let Some(survey) = &mut self.checks.survey {
            return survey.warnings.push(warning.clone());
        }
        // It is given when its statement's turn comes.
        if self.checks.rehearsal.is_some() {
            return;
        }

        if let Some(record) = &mut self.record {
            record.add_warning(kind, warning, count, first, &self.sources);
        }
        self.totals.warnings += count;
        self.totals.printed_warnings += 1;

        let report = warning.render_warning(&self.sources, self.options.is_on_terminal);
        match &mut self.warning_handler {
            Some(handle) => handle(Mistake::of(warning, &self.sources), without_secrets(&report)),
            None => self.say(&report),
        }
    }

    pub(crate) fn say(&mut self, message: &str) {
        // Nothing fails for want of a place to say so.
        let _ = writeln!(self.messages, "{}", without_secrets(message));
    }
}

fn write_tuples(rows: &Batch, lines: &mut Vec<u8>) {
    for row in 0..rows.len() {
        text::write_tuple(rows, row, lines);
        lines.push(b'\n');
    }
}
