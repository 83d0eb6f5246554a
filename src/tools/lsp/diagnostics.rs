//! A document's errors and warnings, as the protocol has them.

use lsp_types::{Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, PublishDiagnosticsParams, Uri};

use super::documents::{Document, Documents};
use super::guarded;
use crate::tools::analysis::{Problem, Severity};

/// A document that has been closed has none.
pub fn of_document(documents: &Documents, uri: Uri) -> PublishDiagnosticsParams {
    let Some(document) = documents.get(&uri) else {
        return PublishDiagnosticsParams { uri, version: None, diagnostics: Vec::new() };
    };

    let found = guarded(|| {
        let problems = documents.analysis(document).problems();
        problems.into_iter().map(|problem| diagnostic(documents, document, problem)).collect()
    });
    let diagnostics = found.unwrap_or_else(|fault| {
        let message = format!("{fault}, so this file has not been checked");
        let problem = Problem { severity: Severity::Warning, range: 0..0, message, cause: None };
        vec![diagnostic(documents, document, problem)]
    });

    PublishDiagnosticsParams { uri, version: Some(document.version), diagnostics }
}

fn diagnostic(documents: &Documents, document: &Document, problem: Problem) -> Diagnostic {
    let severity = match problem.severity {
        Severity::Error => DiagnosticSeverity::Error,
        Severity::Warning => DiagnosticSeverity::Warning,
        Severity::Note => DiagnosticSeverity::Information,
    };
    let related_information = problem.cause.map(|place| {
        let location = documents.location(document, &place);
        vec![DiagnosticRelatedInformation { location, message: "the cause is here".to_owned() }]
    });

    Diagnostic {
        range: document.lines.range(&problem.range),
        severity: Some(severity),
        code: None,
        code_description: None,
        source: Some("pig".to_owned()),
        message: problem.message.into(),
        tags: None,
        related_information,
        data: None,
    }
}
