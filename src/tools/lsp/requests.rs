//! Puts each request to the analysis, and gives its answer in the protocol's terms.

use lsp_server::ErrorCode;
use lsp_types::{
    CompletionItem, CompletionItemKind, DocumentFormattingParams, Hover, Location, LspRequestMethod, MarkupContent,
    MarkupKind, Position, ReferenceParams, RenameParams, SemanticToken, SemanticTokens, SemanticTokensParams,
    TextDocumentPositionParams, TextEdit, Uri, WorkspaceEdit,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Refusal;
use super::capabilities::TOKEN_TYPES;
use super::documents::{Document, Documents};
use crate::tools::analysis::{Analysis, Completion, Kind, Language};

type Answer<T> = Result<T, Refusal>;

pub fn answer(documents: &Documents, method: LspRequestMethod, params: Value) -> Answer<Value> {
    match method {
        LspRequestMethod::TextDocumentHover => call(hover, documents, params),
        LspRequestMethod::TextDocumentCompletion => call(completion, documents, params),
        LspRequestMethod::TextDocumentDefinition => call(definition, documents, params),
        LspRequestMethod::TextDocumentReferences => call(references, documents, params),
        LspRequestMethod::TextDocumentPrepareRename => call(prepare_rename, documents, params),
        LspRequestMethod::TextDocumentRename => call(rename, documents, params),
        LspRequestMethod::TextDocumentFormatting => call(formatting, documents, params),
        LspRequestMethod::TextDocumentSemanticTokensFull => call(colours, documents, params),
        LspRequestMethod::Initialize => {
            Err(Refusal(ErrorCode::InvalidRequest, "the server has started already".into()))
        }
        other => Err(Refusal(ErrorCode::MethodNotFound, format!("pig does not answer `{other}`"))),
    }
}

fn call<P: DeserializeOwned, R: Serialize>(
    handler: fn(&Documents, P) -> Answer<R>,
    documents: &Documents,
    params: Value,
) -> Answer<Value> {
    let params =
        serde_json::from_value(params).map_err(|error| Refusal(ErrorCode::InvalidParams, error.to_string()))?;
    handler(documents, params).map(|result| json!(result))
}

fn failed(error: anyhow::Error) -> Refusal {
    Refusal(ErrorCode::RequestFailed, error.to_string())
}

fn opened<'a>(documents: &'a Documents, uri: &Uri) -> Answer<&'a Document> {
    documents.get(uri).ok_or_else(|| Refusal(ErrorCode::InvalidParams, format!("{uri} is not open")))
}

/// The place that a request is about.
struct Cursor<'a> {
    document: &'a Document,
    analysis: &'a Analysis,
    offset: usize,
}

fn cursor<'a>(documents: &'a Documents, params: &TextDocumentPositionParams) -> Answer<Cursor<'a>> {
    let document = opened(documents, &params.text_document.uri)?;
    Ok(Cursor { document, analysis: documents.analysis(document), offset: document.lines.offset(params.position) })
}

fn hover(documents: &Documents, params: TextDocumentPositionParams) -> Answer<Option<Hover>> {
    let Cursor { document, analysis, offset } = cursor(documents, &params)?;
    let Some((range, description)) = analysis.hover(offset) else { return Ok(None) };

    let content = if documents.agreement.reads_markdown {
        MarkupContent { kind: MarkupKind::Markdown, value: as_markdown(&description, document.script.language) }
    } else {
        MarkupContent { kind: MarkupKind::PlainText, value: description }
    };
    Ok(Some(Hover { contents: content.into(), range: Some(document.lines.range(&range)) }))
}

/// A block of code, whose fence is longer than any run of backticks within it, so that a script's text stays text.
fn as_markdown(text: &str, language: Language) -> String {
    const SHORTEST_FENCE: usize = 3;

    let longest_run = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(SHORTEST_FENCE.max(longest_run + 1));
    let name = match language {
        Language::PigLatin => "pig",
        Language::HiveQl => "sql",
    };
    format!("{fence}{name}\n{text}\n{fence}")
}

fn completion(documents: &Documents, params: TextDocumentPositionParams) -> Answer<Vec<CompletionItem>> {
    let Cursor { document, analysis, offset } = cursor(documents, &params)?;
    let completions = analysis.completions(offset);
    let range = document.lines.range(&(completions.start..offset));

    let item = |(rank, Completion { text, kind, detail }): (usize, Completion)| CompletionItem {
        kind: Some(completion_kind(kind)),
        detail,
        sort_text: Some(format!("{rank:06}")),
        text_edit: Some(TextEdit { range, new_text: text.clone() }.into()),
        label: text,
        ..Default::default()
    };
    Ok(completions.choices.into_iter().enumerate().map(item).collect())
}

fn completion_kind(kind: Kind) -> CompletionItemKind {
    match kind {
        Kind::Keyword | Kind::Type | Kind::Operator => CompletionItemKind::Keyword,
        Kind::Alias => CompletionItemKind::Variable,
        Kind::Field => CompletionItemKind::Field,
        Kind::Function | Kind::Macro => CompletionItemKind::Function,
        Kind::Format => CompletionItemKind::Class,
        Kind::Parameter => CompletionItemKind::Constant,
        Kind::Table => CompletionItemKind::Struct,
        Kind::Path => CompletionItemKind::File,
        Kind::Comment | Kind::Text | Kind::Number => CompletionItemKind::Text,
    }
}

fn definition(documents: &Documents, params: TextDocumentPositionParams) -> Answer<Option<Location>> {
    let Cursor { document, analysis, offset } = cursor(documents, &params)?;
    Ok(analysis.definition(offset).map(|place| documents.location(document, &place)))
}

fn references(documents: &Documents, params: ReferenceParams) -> Answer<Vec<Location>> {
    let Cursor { document, analysis, offset } = cursor(documents, &params.text_document_position_params)?;
    let places = analysis.references(offset, params.context.include_declaration);
    Ok(places.iter().map(|place| documents.location(document, place)).collect())
}

fn prepare_rename(documents: &Documents, params: TextDocumentPositionParams) -> Answer<lsp_types::Range> {
    let Cursor { document, analysis, offset } = cursor(documents, &params)?;
    analysis.name_to_rename(offset).map(|range| document.lines.range(&range)).map_err(failed)
}

fn rename(documents: &Documents, params: RenameParams) -> Answer<WorkspaceEdit> {
    let Cursor { document, analysis, offset } = cursor(documents, &params.text_document_position_params)?;
    let ranges = analysis.rename(offset, &params.new_name).map_err(failed)?;

    let edit = |range| TextEdit { range: document.lines.range(range), new_text: params.new_name.clone() };
    let changes = [(document.uri.clone(), ranges.iter().map(edit).collect())];
    Ok(WorkspaceEdit { changes: Some(changes.into()), ..Default::default() })
}

fn formatting(documents: &Documents, params: DocumentFormattingParams) -> Answer<Vec<TextEdit>> {
    let document = opened(documents, &params.text_document.uri)?;
    let formatted = document.script.formatted().map_err(failed)?;

    if formatted == document.script.text {
        return Ok(Vec::new());
    }
    Ok(vec![TextEdit { range: document.lines.range(&(0..document.script.text.len())), new_text: formatted }])
}

fn colours(documents: &Documents, params: SemanticTokensParams) -> Answer<SemanticTokens> {
    let document = opened(documents, &params.text_document.uri)?;
    let mut data = Vec::new();
    let mut previous = Position::default();

    for (bytes, kind) in documents.analysis(document).colours() {
        let Some(token_type) = TOKEN_TYPES.iter().position(|(listed, _)| *listed == kind) else { continue };

        // Not every editor takes a token of several lines.
        for part in document.lines.split(bytes) {
            let lsp_types::Range { start, end } = document.lines.range(&part);
            data.push(SemanticToken {
                delta_line: start.line - previous.line,
                delta_start: start.character - if start.line == previous.line { previous.character } else { 0 },
                length: end.character - start.character,
                token_type: token_type as u32,
                token_modifiers_bitset: 0,
            });
            previous = start;
        }
    }
    Ok(SemanticTokens { result_id: None, data })
}
