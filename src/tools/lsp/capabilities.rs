//! What the editor and the server agree on at the start.

use std::path::PathBuf;

use lsp_types::{
    CompletionOptions, InitializeResult, RenameOptions, SemanticTokensLegend, SemanticTokensOptions,
    ServerCapabilities, ServerInfo, TextDocumentSyncKind, TextDocumentSyncOptions,
};
use serde_json::{Value, json};

use super::documents::path_of;
use super::lines::Encoding;
use crate::tools::analysis::Kind;

/// The protocol's type of token for each kind of thing. A token gives its type by its place in this list.
pub const TOKEN_TYPES: [(Kind, &str); 13] = [
    (Kind::Keyword, "keyword"),
    (Kind::Type, "type"),
    (Kind::Comment, "comment"),
    (Kind::Text, "string"),
    (Kind::Number, "number"),
    (Kind::Operator, "operator"),
    (Kind::Alias, "variable"),
    (Kind::Field, "property"),
    (Kind::Function, "function"),
    (Kind::Format, "class"),
    (Kind::Macro, "macro"),
    (Kind::Parameter, "parameter"),
    (Kind::Table, "struct"),
];

/// After these, the editor asks for completions by itself.
const COMPLETION_TRIGGERS: [&str; 3] = [".", ":", "$"];

pub struct Agreement {
    pub encoding: Encoding,
    /// The folders that are open in the editor.
    pub roots: Vec<PathBuf>,
    /// Whether a hover may be in Markdown.
    pub reads_markdown: bool,
}

/// Also returns the answer to `initialize`. Only what is needed is read, so nothing else in `params` can stop the start.
pub fn agree(params: &Value) -> (Agreement, Value) {
    let list = |pointer: &str| params.pointer(pointer).and_then(Value::as_array).into_iter().flatten();

    let mut offered = list("/capabilities/general/positionEncodings").filter_map(Value::as_str);
    let encoding = offered.find_map(Encoding::named).unwrap_or(Encoding::Utf16);

    let folders = list("/workspaceFolders").map(|folder| &folder["uri"]).chain([&params["rootUri"]]);
    let roots = folders.filter_map(Value::as_str).filter_map(path_of).collect();

    let reads_markdown = list("/capabilities/textDocument/hover/contentFormat").any(|format| format == "markdown");

    let server_info = ServerInfo { name: "pig".to_owned(), version: Some(env!("CARGO_PKG_VERSION").to_owned()) };
    let result = InitializeResult { capabilities: capabilities(encoding), server_info: Some(server_info) };
    (Agreement { encoding, roots, reads_markdown }, json!(result))
}

fn capabilities(encoding: Encoding) -> ServerCapabilities {
    let synchronisation = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::Incremental),
        save: Some(true.into()),
        ..Default::default()
    };
    let completion = CompletionOptions {
        trigger_characters: Some(COMPLETION_TRIGGERS.map(str::to_owned).into()),
        ..Default::default()
    };
    let legend = SemanticTokensLegend {
        token_types: TOKEN_TYPES.map(|(_, name)| name.to_owned()).into(),
        token_modifiers: Vec::new(),
    };

    ServerCapabilities {
        position_encoding: Some(encoding.name().to_owned().into()),
        text_document_sync: Some(synchronisation.into()),
        completion_provider: Some(completion),
        hover_provider: Some(true.into()),
        definition_provider: Some(true.into()),
        references_provider: Some(true.into()),
        rename_provider: Some(RenameOptions { prepare_provider: Some(true), ..Default::default() }.into()),
        document_formatting_provider: Some(true.into()),
        semantic_tokens_provider: Some(
            SemanticTokensOptions { legend, full: Some(true.into()), ..Default::default() }.into(),
        ),
        ..Default::default()
    }
}
