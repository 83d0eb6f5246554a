//! What the check of one file has found, in a form that outlives its session.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::bind::pig::{Assumptions, fixed_start};
use crate::storage::{Places, without_secrets};
use crate::syntax::{Diagnostic, Need, NeedKind, Sources, Span, without_stand_ins};

#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum Language {
    #[serde(rename = "pig")]
    PigLatin,
    #[serde(rename = "hiveql")]
    HiveQl,
}

impl Language {
    /// By the ending of the file's name.
    pub fn of(file: &Path) -> Option<Language> {
        match file.extension()?.to_str()?.to_lowercase().as_str() {
            "pig" | "piglatin" | "macro" => Some(Language::PigLatin),
            "sql" | "hql" | "hive" | "q" => Some(Language::HiveQl),
            _ => None,
        }
    }
}

/// Lines and columns count from one, and columns count characters. The end is just past the last character.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub end_line: usize,
    pub end_column: usize,
}

impl Place {
    fn of(span: Span, sources: &Sources) -> Option<Place> {
        let (file, text, range) = sources.resolve(span)?;
        let line_and_column = |at: usize| {
            let before = text.get(..at)?;
            let own_line = before.rsplit('\n').next()?;
            Some((before.matches('\n').count() + 1, own_line.chars().count() + 1))
        };

        let (line, column) = line_and_column(range.start)?;
        let (end_line, end_column) = line_and_column(range.end)?;
        Some(Place { file: file.strip_prefix("./").unwrap_or(file).to_owned(), line, column, end_line, end_column })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

/// A mistake or a warning.
#[derive(Serialize)]
pub struct Finding {
    pub severity: Severity,
    pub message: String,
    /// The file that was being checked. The place may be in one that it imports or runs.
    pub script: String,
    pub place: Option<Place>,
    pub notes: Vec<String>,
    pub help: Option<String>,
    #[serde(skip)]
    pub rendered: String,
}

/// One use of something that is missing.
pub struct Use {
    pub kind: NeedKind,
    pub name: String,
    pub remark: Option<String>,
    pub place: Option<Place>,
    /// For an input, its path as far as the first wildcard.
    pub path: Option<PathBuf>,
}

/// What a session hands over.
pub struct Outcome<'a> {
    pub mistakes: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    pub assumptions: Assumptions,
    pub scripts_run: Vec<PathBuf>,
    pub imported: Vec<PathBuf>,
    pub places: &'a Places,
}

#[derive(Serialize)]
pub struct FileReport {
    #[serde(rename = "path")]
    pub name: String,
    pub language: Language,
    #[serde(skip)]
    pub(super) details: Details,
}

/// The paths of scripts have their links resolved.
pub(super) struct Details {
    pub path: PathBuf,
    pub findings: Vec<Finding>,
    pub has_mistakes: bool,
    pub uses: Vec<Use>,
    pub scripts_run: Vec<PathBuf>,
    pub imported: Vec<PathBuf>,
    pub tables_made: Vec<String>,
    pub paths_written: Vec<PathBuf>,
}

impl FileReport {
    pub fn new(path: &Path, language: Language, outcome: Outcome, sources: &Sources, in_colour: bool) -> FileReport {
        let name = path.display().to_string();

        let mistakes = outcome.mistakes.iter().map(|mistake| (Severity::Error, mistake));
        let warnings = outcome.warnings.iter().map(|warning| (Severity::Warning, warning));
        let findings =
            mistakes.chain(warnings).map(|(severity, found)| finding(severity, found, &name, sources, in_colour));

        let to_use = |need: &Need| Use {
            kind: need.kind,
            name: for_user(&need.name),
            remark: need.remark.clone(),
            place: Place::of(need.span, sources),
            path: (need.kind == NeedKind::Input).then(|| fixed_start(&need.name, outcome.places)),
        };

        let details = Details {
            path: path.canonicalize().unwrap_or_else(|_| path.to_owned()),
            findings: findings.collect(),
            has_mistakes: !outcome.mistakes.is_empty(),
            uses: outcome.assumptions.needs.iter().map(to_use).collect(),
            scripts_run: outcome.scripts_run,
            imported: outcome.imported,
            tables_made: outcome.assumptions.drafts.made().map(str::to_owned).collect(),
            paths_written: Vec::from_iter(outcome.assumptions.written),
        };
        FileReport { name, language, details }
    }
}

fn for_user(text: &str) -> String {
    without_secrets(&without_stand_ins(text))
}

fn finding(severity: Severity, found: &Diagnostic, script: &str, sources: &Sources, in_colour: bool) -> Finding {
    let shown = Diagnostic {
        notes: found.notes.iter().map(|note| for_user(note)).collect(),
        help: found.help.as_deref().map(for_user),
        ..Diagnostic::new(found.span, for_user(&found.message))
    };
    let rendered = match severity {
        Severity::Error => shown.render_error(sources, in_colour),
        Severity::Warning => shown.render_warning(sources, in_colour),
    };

    let Diagnostic { message, notes, help, span, .. } = shown;
    Finding { severity, message, script: script.to_owned(), place: Place::of(span, sources), notes, help, rendered }
}
