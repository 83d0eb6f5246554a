//! `pig lsp`: the Language Server Protocol, over standard input and output. All that it says comes from `analysis`.
//!
//! Messages are handled in order, on one thread. A document is analysed when a request needs it, or when no message is
//! waiting, so a burst of keys costs one analysis.

mod capabilities;
mod diagnostics;
mod documents;
mod lines;
mod requests;

use std::io::{self, BufRead, ErrorKind, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver};

use anyhow::{Context, Result, anyhow};
use documents::Documents;
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use lsp_types::{LspNotificationMethod, LspRequestMethod, MessageType, ShowMessageParams};
use serde_json::Value;

use super::analysis::Setup;

/// Why a request has no answer.
struct Refusal(ErrorCode, String);

enum State {
    Starting,
    Serving(Documents),
    ShutDown,
}

struct Server<W> {
    state: State,
    setup: Setup,
    output: W,
}

/// Serves one editor, until it says to exit or goes away. Returns whether it has asked for a `shutdown` first.
pub fn serve(input: impl BufRead + Send + 'static, output: impl Write, setup: Setup) -> Result<bool> {
    let messages = read_messages(input);
    let mut server = Server { state: State::Starting, setup, output };

    while let Some(message) = server.next_message(&messages)? {
        match message {
            Ok(Message::Notification(notification)) if notification.method == LspNotificationMethod::Exit.as_str() => {
                break;
            }
            Ok(Message::Notification(notification)) => server.take_notice(notification)?,
            Ok(Message::Request(request)) => server.answer(request)?,
            // The server asks nothing.
            Ok(Message::Response(_)) => {}
            Err(_) => server.show_error("pig could not read a message from the editor, and has passed over it")?,
        }
    }

    Ok(matches!(server.state, State::ShutDown))
}

/// The crate's own reader stops at a message that is malformed. This one goes on with the next.
fn read_messages(mut input: impl BufRead + Send + 'static) -> Receiver<io::Result<Message>> {
    let (sender, receiver) = mpsc::channel();

    std::thread::spawn(move || {
        while let Some(message) = Message::read(&mut input).transpose() {
            let is_broken_off = message.as_ref().is_err_and(|error| error.kind() != ErrorKind::InvalidData);
            if is_broken_off || sender.send(message).is_err() {
                break;
            }
        }
    });
    receiver
}

/// A panic costs one answer, and not the server.
fn guarded<T>(work: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| anyhow!("pig has a fault of its own"))
}

impl<W: Write> Server<W> {
    /// Checks the documents that have changed, for as long as no message is waiting.
    fn next_message<T>(&mut self, messages: &Receiver<T>) -> Result<Option<T>> {
        loop {
            if let Ok(message) = messages.try_recv() {
                return Ok(Some(message));
            }

            let State::Serving(documents) = &mut self.state else { break };
            let Some(uri) = documents.take_unpublished() else { break };
            let found = diagnostics::of_document(documents, uri);
            self.notify(LspNotificationMethod::TextDocumentPublishDiagnostics, found)?;
        }
        Ok(messages.recv().ok())
    }

    fn answer(&mut self, request: Request) -> Result<()> {
        let Request { id, method, params } = request;
        let outcome = guarded(|| self.result_of(&method, params));

        let response = match outcome.unwrap_or_else(|fault| Err(Refusal(ErrorCode::InternalError, fault.to_string()))) {
            Ok(result) => Response { id, response_result: Ok(result) },
            Err(Refusal(code, message)) => Response::new_err(id, code as i32, message),
        };
        self.send(response.into())
    }

    fn result_of(&mut self, method: &str, params: Value) -> Result<Value, Refusal> {
        match (&self.state, LspRequestMethod::from(method)) {
            (State::Starting, LspRequestMethod::Initialize) => {
                let (agreement, result) = capabilities::agree(&params);
                self.state = State::Serving(Documents::new(agreement, self.setup.clone()));
                Ok(result)
            }
            (State::Starting, _) => Err(Refusal(ErrorCode::ServerNotInitialized, "`initialize` comes first".into())),
            (State::ShutDown, _) => Err(Refusal(ErrorCode::InvalidRequest, "the server has been shut down".into())),
            (State::Serving(_), LspRequestMethod::Shutdown) => {
                self.state = State::ShutDown;
                Ok(Value::Null)
            }
            (State::Serving(documents), method) => requests::answer(documents, method, params),
        }
    }

    fn take_notice(&mut self, Notification { method, params }: Notification) -> Result<()> {
        let State::Serving(documents) = &mut self.state else { return Ok(()) };

        let outcome = match LspNotificationMethod::from(method.as_str()) {
            LspNotificationMethod::TextDocumentDidOpen => serde_json::from_value(params).map(|p| documents.open(p)),
            LspNotificationMethod::TextDocumentDidChange => serde_json::from_value(params).map(|p| documents.change(p)),
            LspNotificationMethod::TextDocumentDidClose => serde_json::from_value(params).map(|p| documents.close(p)),
            // The file may be one that the others import or load.
            LspNotificationMethod::TextDocumentDidSave | LspNotificationMethod::WorkspaceDidChangeWatchedFiles => {
                documents.forget_analyses();
                Ok(())
            }
            _ => Ok(()),
        };
        outcome.or_else(|error| self.show_error(&format!("pig could not read `{method}`: {error}")))
    }

    fn show_error(&mut self, message: &str) -> Result<()> {
        let params = ShowMessageParams { kind: MessageType::Error, message: message.to_owned() };
        self.notify(LspNotificationMethod::WindowShowMessage, params)
    }

    fn notify(&mut self, method: LspNotificationMethod, params: impl serde::Serialize) -> Result<()> {
        self.send(Notification::new(method.as_str().to_owned(), params).into())
    }

    fn send(&mut self, message: Message) -> Result<()> {
        message.write(&mut self.output).context("cannot write to the editor")
    }
}
