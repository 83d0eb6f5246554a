//! The documents that are open in the editor, and their addresses.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use lsp_types::{
    DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams, Location,
    TextDocumentContentChangeEvent as Change, TextDocumentItem, Uri,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::capabilities::Agreement;
use super::lines::Lines;
use crate::tools::analysis::{Analysis, Language, Place, Script, Setup};

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// The file that a `file:` address names.
pub fn path_of(uri: &str) -> Option<PathBuf> {
    let rest = uri.strip_prefix("file:")?;
    let path = match rest.strip_prefix("//") {
        Some(with_host) => &with_host[with_host.find('/')?..],
        None => rest,
    };
    Some(OsString::from_vec(percent_decode_str(path).collect()).into())
}

fn uri_of(path: &Path) -> Uri {
    format!("file://{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED_IN_PATHS)).into()
}

/// The file's suffix decides, and failing that, what the editor calls the language.
fn language_of(path: Option<&Path>, called: &str) -> Language {
    let suffix = path.and_then(Path::extension).and_then(|suffix| suffix.to_str());
    let named = |name: &str| match name.to_lowercase().as_str() {
        "pig" => Some(Language::PigLatin),
        "sql" | "hql" | "q" | "hive" | "hiveql" | "hive-sql" => Some(Language::HiveQl),
        _ => None,
    };
    suffix.and_then(named).or_else(|| named(called)).unwrap_or(Language::PigLatin)
}

pub struct Document {
    pub uri: Uri,
    pub version: i32,
    pub script: Script,
    pub lines: Lines,
    analysis: OnceCell<Analysis>,
}

pub struct Documents {
    pub agreement: Agreement,
    setup: Setup,
    open: HashMap<Uri, Document>,
    /// Those whose diagnostics in the editor are out of date, with the one that is being edited last.
    unpublished: IndexSet<Uri>,
}

impl Documents {
    pub fn new(agreement: Agreement, setup: Setup) -> Documents {
        Documents { agreement, setup, open: HashMap::new(), unpublished: IndexSet::new() }
    }

    pub fn get(&self, uri: &Uri) -> Option<&Document> {
        self.open.get(uri)
    }

    pub fn analysis<'a>(&self, document: &'a Document) -> &'a Analysis {
        document.analysis.get_or_init(|| Analysis::new(document.script.clone(), self.setup.clone()))
    }

    pub fn location(&self, document: &Document, place: &Place) -> Location {
        match place.file {
            Some((path, text)) => {
                Location { uri: uri_of(path), range: Lines::new(text, self.agreement.encoding).range(&place.range) }
            }
            None => Location { uri: document.uri.clone(), range: document.lines.range(&place.range) },
        }
    }

    pub fn open(&mut self, params: DidOpenTextDocumentParams) {
        let TextDocumentItem { uri, language_id, version, text } = params.text_document;
        let path = path_of(uri.as_ref());

        let roots = self.agreement.roots.iter();
        let holders = roots.filter(|root| path.as_ref().is_none_or(|path| path.starts_with(root)));
        let project = holders.max_by_key(|root| root.as_os_str().len()).cloned();

        let lines = Lines::new(&text, self.agreement.encoding);
        let script = Script { language: language_of(path.as_deref(), &language_id.to_string()), text, path, project };

        self.open.insert(uri.clone(), Document { uri: uri.clone(), version, script, lines, analysis: OnceCell::new() });
        self.mark_unpublished(uri);
    }

    pub fn change(&mut self, params: DidChangeTextDocumentParams) {
        let uri = params.text_document.text_document_identifier.uri;
        let Some(document) = self.open.get_mut(&uri) else { return };

        for change in params.content_changes {
            match change {
                Change::TextDocumentContentChangeWholeDocument(whole) => document.script.text = whole.text,
                Change::TextDocumentContentChangePartial(part) => {
                    let start = document.lines.offset(part.range.start);
                    let end = document.lines.offset(part.range.end);
                    document.script.text.replace_range(start.min(end)..start.max(end), &part.text);
                }
            }
            document.lines = Lines::new(&document.script.text, self.agreement.encoding);
        }

        document.version = params.text_document.version;
        document.analysis.take();
        self.mark_unpublished(uri);
    }

    pub fn close(&mut self, params: DidCloseTextDocumentParams) {
        self.open.remove(&params.text_document.uri);
        self.mark_unpublished(params.text_document.uri);
    }

    pub fn forget_analyses(&mut self) {
        for document in self.open.values_mut() {
            document.analysis.take();
            self.unpublished.shift_insert(0, document.uri.clone());
        }
    }

    fn mark_unpublished(&mut self, uri: Uri) {
        self.unpublished.shift_remove(&uri);
        self.unpublished.insert(uri);
    }

    pub fn take_unpublished(&mut self) -> Option<Uri> {
        self.unpublished.pop()
    }
}
