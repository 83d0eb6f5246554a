//! Finds the functions in a Python file without Python, for an editor, which asks again at every key.
//!
//! Only the usual way to write one is known. The others are guessed, as those of a file in Groovy are.

use std::path::Path;

use anyhow::Result;

use super::schemas::result_field;
use super::{Scripted, Udfs, python};
use crate::locking::lock;
use crate::syntax::read_text_file;

impl Udfs {
    /// From now on, REGISTER in a script that is only checked starts no process.
    pub fn start_no_parser(&self) {
        lock(&self.0.registered).starts_no_parser = true;
    }

    pub(super) fn skim_python(&self, path: &Path, is_python2: bool) -> Result<Vec<(String, Scripted)>> {
        let script = self.python_script(path, is_python2);
        let text = read_text_file(path)?;

        let mut functions = Vec::new();
        let mut line_above = "";
        for line in text.lines() {
            if let Some((name, _)) = line.strip_prefix("def ").and_then(|header| header.split_once('(')) {
                let name = name.trim().to_owned();
                let code = match declared_schema(line_above).map(python::parse_declared) {
                    Some(Ok(schema)) => Scripted::Declared(script.clone(), name.clone(), result_field(Some(schema))),
                    _ => Scripted::Unread(path.to_owned()),
                };
                functions.push((name, code));
            }
            line_above = line;
        }
        Ok(functions)
    }
}

/// The text in `@outputSchema('…')`.
fn declared_schema(line: &str) -> Option<&str> {
    let argument = line.trim_end().strip_prefix("@outputSchema(")?.strip_suffix(')')?.trim();
    ['\'', '"'].into_iter().find_map(|quote| argument.strip_prefix(quote)?.strip_suffix(quote))
}
