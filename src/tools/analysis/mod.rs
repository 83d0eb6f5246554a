//! What an editor asks of a script: its problems, and at a place in it, what is there and what could be.
//!
//! It knows no protocol. A text and places in it, counted in bytes, go in, and plain answers come out.
//!
//! ```text
//! text ─ session ─► statements ─ session ─► findings, schemas ─ walker ─► index
//! ```
//!
//! The session does the checking, and runs nothing. The index has each name with its definition, and serves hover,
//! definitions, rename and colours.

mod colours;
mod completion;
mod hover;
mod index;
mod pig;
mod problems;
mod rename;
mod sql;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, anyhow};
pub use completion::Completion;
pub use index::Kind;
use index::{Index, Occurrence};
pub use pig::words;
use problems::Findings;
pub use problems::{Problem, Severity};

pub use super::format::Language;
use crate::Session;
use crate::syntax::pig::{Import, Token, is_one_of, tokens};
use crate::syntax::{Diagnostic, MAX_SCRIPT_BYTES, Sources, Span, without_secrets};

const BYTE_ORDER_MARK: &str = "\u{FEFF}";

/// Gives a new session its settings and parameters. It is called for each analysis.
pub type Setup = Rc<dyn Fn(&mut Session) -> Result<()>>;

#[derive(Clone)]
pub struct Script {
    pub language: Language,
    pub text: String,
    /// `None` for one that has not been saved.
    pub path: Option<PathBuf>,
    /// The folder that it is likely to be run in. Without one, that is the working folder.
    pub project: Option<PathBuf>,
}

/// A range of the script, or of a file that it imports.
pub struct Place<'a> {
    /// The path and the text of that other file.
    pub file: Option<(&'a Path, &'a str)>,
    pub range: Range<usize>,
}

/// All that is known of one version of a script.
pub struct Analysis {
    script: Script,
    setup: Setup,
    survey: Survey,
    dialect: Dialect,
}

/// What both languages find.
struct Survey {
    session: Session,
    /// All of the script.
    file: Span,
    /// The folder that the script is in.
    beside: Option<PathBuf>,
    index: Index,
    findings: Findings,
}

enum Dialect {
    PigLatin(pig::Definitions),
    HiveQl(sql::Definitions),
}

impl Script {
    pub fn formatted(&self) -> Result<String> {
        let mut sources = Sources::default();

        self.language.format("line", &self.text, &mut sources).map_err(|mistake| {
            let line = sources.file_and_line(mistake.span).map(|place| format!(" at {}", place.replace(':', " ")));
            anyhow!("this cannot be formatted{}: {}", line.unwrap_or_default(), without_secrets(&mistake.message))
        })
    }

    fn folder(&self) -> Option<&Path> {
        self.path.as_deref()?.parent()
    }

    /// The project's folder, unless something that the script reads is found only beside the script.
    fn working_folder(&self) -> Option<&Path> {
        let project = self.project.as_deref();
        let Some(beside) = self.folder() else { return project };

        let is_only_beside =
            |path: &str| beside.join(path).exists() && !project.unwrap_or(Path::new("")).join(path).exists();
        let mut inputs = ["warehouse"].into_iter().chain(self.loaded_paths());
        if Some(beside) != project && inputs.any(is_only_beside) { Some(beside) } else { project }
    }

    /// Those of the first few LOADs.
    fn loaded_paths(&self) -> impl Iterator<Item = &str> {
        const MOST_PATHS: usize = 3;

        let text = if self.language == Language::PigLatin { self.text.as_str() } else { "" };
        let mut previous = "";
        let paths = tokens(text).filter(|(token, _)| *token != Token::Blank).filter_map(move |(token, range)| {
            let written = &text[range];
            let is_path = token == Token::Quoted && is_one_of(previous, &["LOAD"]);
            previous = written;
            is_path.then(|| written.trim_matches('\''))
        });
        paths.take(MOST_PATHS)
    }
}

impl Survey {
    fn text(&self) -> &str {
        self.session.sources.text_of(self.file)
    }
}

impl Analysis {
    pub fn new(script: Script, setup: Setup) -> Analysis {
        let mut session = Session::new();
        session.confine_to_editing();
        if let Some(folder) = script.working_folder() {
            session.set_folder(folder);
        }

        let mut findings = Findings::default();
        if let Err(error) = setup(&mut session) {
            findings.add_note(Diagnostic::new(
                Span::default(),
                format!("the server's settings are not all used: {error:#}"),
            ));
        }

        // Spaces keep every place as it is.
        let mut text = script.text.clone();
        if text.starts_with(BYTE_ORDER_MARK) {
            text.replace_range(..BYTE_ORDER_MARK.len(), &" ".repeat(BYTE_ORDER_MARK.len()));
        }
        if text.len() > MAX_SCRIPT_BYTES {
            findings.add_note(Diagnostic::new(Span::default(), "this is larger than a script's limit of 32 MB"));
            text.clear();
        }

        let text = session.sources.add("script", &text);
        let file = text.span(0..text.as_str().len());
        let mut survey =
            Survey { session, file, beside: script.folder().map(Path::to_owned), index: Index::default(), findings };

        let dialect = crate::api::on_deep_stack(|| match script.language {
            Language::PigLatin => Dialect::PigLatin(pig::survey(&mut survey, &text)),
            Language::HiveQl => Dialect::HiveQl(sql::survey(&mut survey, &text)),
        });
        survey.index.finish();
        Analysis { script, setup, survey, dialect }
    }

    fn text(&self) -> &str {
        self.survey.text()
    }

    /// The `$` of a parameter counts as a part of its name.
    fn occurrence_at(&self, offset: usize) -> Option<&Occurrence> {
        let at = |offset: usize| self.survey.index.at(self.survey.file.part(offset..offset));

        let after = self.text().get(offset..)?;
        let name = after.trim_start_matches(['$', '{']);
        let parameter = at(offset + after.len() - name.len()).filter(|found| found.kind == Kind::Parameter);
        parameter.or_else(|| at(offset))
    }

    fn imports(&self) -> &[Import] {
        match &self.dialect {
            Dialect::PigLatin(definitions) => &definitions.imports,
            Dialect::HiveQl(_) => &[],
        }
    }

    fn place(&self, span: Span) -> Option<Place<'_>> {
        if self.survey.file.contains(span) {
            return Some(Place { file: None, range: span.range() });
        }

        let import = self.imports().iter().find(|import| import.file.contains(span))?;
        Some(Place {
            file: Some((&import.path, self.survey.session.sources.text_of(import.file))),
            range: span.range(),
        })
    }

    /// For the name after IMPORT, it is the start of that file.
    pub fn definition(&self, offset: usize) -> Option<Place<'_>> {
        if let Some(name) = self.occurrence_at(offset) {
            return self.place(name.definition?);
        }

        let cursor = self.survey.file.part(offset..offset);
        self.place(self.imports().iter().find(|import| import.written.contains(cursor))?.file.part(0..0))
    }

    pub fn references(&self, offset: usize, with_definition: bool) -> Vec<Place<'_>> {
        let Some(definition) = self.occurrence_at(offset).and_then(|name| name.definition) else { return Vec::new() };

        let places = self.survey.index.places_of(definition).into_iter();
        places.filter(|&place| with_definition || place != definition).filter_map(|place| self.place(place)).collect()
    }
}
