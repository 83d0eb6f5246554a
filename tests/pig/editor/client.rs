//! The least that can talk to `pig lsp`.

use std::io::{BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use lsp_server::{Message, Notification, Request, ResponseError};
use serde_json::{Value, json};

use crate::sandbox::{PIG, Sandbox};

pub struct Client {
    server: Child,
    answers: BufReader<ChildStdout>,
    pub uri: String,
    text: String,
}

impl Client {
    pub fn spawn(sandbox: &Sandbox, options: &[String]) -> Client {
        let mut command = sandbox.command_for(PIG);
        let mut server = command.arg("lsp").args(options).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();

        let answers = BufReader::new(server.stdout.take().unwrap());
        Client { server, answers, uri: "untitled:script".to_owned(), text: String::new() }
    }

    /// Positions count bytes.
    pub fn start(sandbox: &Sandbox, options: &[String]) -> Client {
        let mut client = Client::spawn(sandbox, options);
        client.request("initialize", json!({"capabilities": {"general": {"positionEncodings": ["utf-8"]}}})).unwrap();
        client
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.server.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        Message::from(Notification::new(method.to_owned(), params)).write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    pub fn receive(&mut self) -> Message {
        Message::read(&mut self.answers).unwrap().expect("the server has ended")
    }

    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, ResponseError> {
        let request = Message::from(Request::new(1.into(), method.to_owned(), params));
        request.write(self.server.stdin.as_mut().unwrap()).unwrap();

        loop {
            if let Message::Response(response) = self.receive() {
                return response.response_result;
            }
        }
    }

    /// Returns the document's diagnostics.
    pub fn open(&mut self, language: &str, text: &str) -> Vec<Value> {
        text.clone_into(&mut self.text);
        let document = json!({"uri": self.uri, "languageId": language, "version": 1, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));

        let Message::Notification(published) = self.receive() else { panic!("a notification must come") };
        published.params["diagnostics"].as_array().unwrap().clone()
    }

    /// Has the parameters of every request, since a server passes over those that it does not know.
    pub fn ask_at(&mut self, method: &str, offset: usize) -> Result<Value, ResponseError> {
        let mut lines = self.text[..offset].split('\n');
        let params = json!({
            "textDocument": {"uri": self.uri},
            "position": {"line": lines.clone().count() - 1, "character": lines.next_back().unwrap().len()},
            "newName": "fresh_name",
            "context": {"includeDeclaration": true},
            "options": {"tabSize": 4, "insertSpaces": true},
        });
        self.request(&format!("textDocument/{method}"), params)
    }

    /// The document after edits that are in the order of the text.
    pub fn edited(&self, edits: &Value) -> String {
        let offset = |position: &Value| {
            let above = self.text.split_inclusive('\n').take(position["line"].as_u64().unwrap() as usize);
            above.map(str::len).sum::<usize>() + position["character"].as_u64().unwrap() as usize
        };

        let mut text = self.text.clone();
        for edit in edits.as_array().unwrap().iter().rev() {
            let range = offset(&edit["range"]["start"])..offset(&edit["range"]["end"]);
            text.replace_range(range, edit["newText"].as_str().unwrap());
        }
        text
    }

    /// Closes the server's input, and returns its exit code.
    pub fn leave(&mut self) -> Option<i32> {
        self.server.wait().unwrap().code()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
