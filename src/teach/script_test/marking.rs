//! Judges what a script has done against what its test expects.

use serde::{Deserialize, Serialize};

use super::{Expected, ScriptTest};
use crate::syntax::{Sources, shortened};
use crate::teach::TestFailure;
use crate::teach::rows_text::Comparison;

/// Of a student's own wrong rows.
const MOST_SHOWN_ROWS: usize = 3;

/// What came of running a test's script.
#[derive(Serialize, Deserialize)]
pub struct Observation {
    pub outcome: Outcome,
    /// About statements that were not run, or that failed without ending the test.
    pub notes: Vec<String>,
    /// As a run prints them.
    pub warnings: String,
}

#[derive(Serialize, Deserialize)]
pub enum Outcome {
    /// The rows found for each of the test's `expect` lines.
    Rows(Vec<Vec<String>>),
    /// The script has failed. The report quotes it, and the messages do not.
    Failed { report: String, messages: Vec<String> },
    /// The test has a mistake, or what it asks about is not there.
    CouldNotRun(String),
}

/// Whom a report is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Reader {
    Author,
    /// A student is told nothing of what the test expects but the number of rows.
    Student,
}

impl Observation {
    pub fn could_not_run(report: String) -> Observation {
        Observation { outcome: Outcome::CouldNotRun(report), notes: Vec::new(), warnings: String::new() }
    }

    /// Changes all its text but the rows.
    pub fn rewrite_messages(&mut self, rewrite: impl Fn(&str) -> String) {
        let mut texts = vec![&mut self.warnings];
        texts.extend(&mut self.notes);
        match &mut self.outcome {
            Outcome::Rows(_) => {}
            Outcome::Failed { report, messages } => texts.extend(messages.iter_mut().chain([report])),
            Outcome::CouldNotRun(report) => texts.push(report),
        }

        for text in texts {
            *text = rewrite(text);
        }
    }
}

impl ScriptTest {
    /// `None` if the test has passed. `sources` hold the test's file.
    pub fn failure(&self, observation: &Observation, sources: &Sources, reader: Reader) -> Option<TestFailure> {
        let with_notes = |report: &str| {
            let notes = observation.notes.iter().map(|note| format!("\nnote: {note}"));
            format!("{report}{}", String::from_iter(notes))
        };

        let wrong = match (&observation.outcome, &self.expected_error) {
            (Outcome::CouldNotRun(report), _) | (Outcome::Failed { report, .. }, None) => {
                return Some(TestFailure::CouldNotRun(with_notes(report)));
            }
            (Outcome::Failed { report, messages }, Some(words)) => wrong_error(words, messages, report, reader)?,
            (Outcome::Rows(_), Some(_)) => "the script should fail, and it succeeds".to_owned(),
            (Outcome::Rows(found), None) => {
                let pairs = self.expected.iter().zip(found);
                let reports = pairs.filter_map(|(expected, rows)| self.wrong_rows(expected, rows, sources, reader));
                reports.reduce(|all, next| format!("{all}\n{next}"))?
            }
        };
        Some(TestFailure::WrongRows(with_notes(&wrong)))
    }

    fn wrong_rows(&self, expected: &Expected, rows: &[String], sources: &Sources, reader: Reader) -> Option<String> {
        let comparison = Comparison::of(&expected.rows, rows, expected.is_ordered, self.tolerance);
        let full_report = comparison.report()?;

        let heading = format!("{} is not as expected", expected.subject);
        Some(match reader {
            Reader::Author => {
                let place = sources.file_and_line(expected.span).unwrap_or_default();
                format!("{place}: {heading}\n{full_report}")
            }
            Reader::Student => format!("{heading}: {}", self.hints(&comparison, expected, rows)),
        })
    }

    /// What can be said of wrong rows without giving a right one away.
    fn hints(&self, comparison: &Comparison, expected: &Expected, rows: &[String]) -> String {
        if comparison.missing.is_empty() && comparison.extra.is_empty() {
            return "the rows are right, but not their order".to_owned();
        }

        let right = rows.len() - comparison.extra.len();
        let mut hints = format!("rows wanted {}, found {}, right {right}", expected.rows.len(), rows.len());

        // A row that is only there too often is one of the expected.
        let is_wrong = |row: &&&str| {
            let alone = [(**row).to_owned()];
            !Comparison::of(&expected.rows, &alone, false, self.tolerance).extra.is_empty()
        };
        for row in comparison.extra.iter().take(MOST_SHOWN_ROWS).filter(is_wrong) {
            let fields: Vec<String> = row.split('\t').map(shortened).collect();
            hints += &format!("\n  wrong: {}", fields.join("\t"));
        }
        hints
    }
}

fn wrong_error(words: &str, messages: &[String], report: &str, reader: Reader) -> Option<String> {
    if messages.iter().any(|message| message.to_lowercase().contains(&words.to_lowercase())) {
        return None;
    }

    Some(match reader {
        Reader::Author => format!("the script should fail with `{words}`, and fails with another error\n{report}"),
        Reader::Student => format!("the script should fail, but not with this error\n{report}"),
    })
}
