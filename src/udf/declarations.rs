//! REGISTER of a script that must not run, as under `-check`.
//!
//! A Python file's functions and schemas are read from its `def`s and their decorators. Where that is not enough, a
//! function is guessed to exist and to give a bytearray, and an error that comes after it may be no error.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};

use super::schemas::{result_field, rows_of};
use super::scripts::Engine;
use super::workers::{Ask, Raised, Worker};
use super::{Scripted, Udfs, function, python};
use crate::functions::{ANY, Bound, Definition, Overload};
use crate::locking::lock;
use crate::permissions::Purpose;
use crate::storage::shown;
use crate::types::Value;

impl Udfs {
    /// Says which function's schema has been guessed since the last call, if any has.
    pub fn take_guess(&self) -> Option<String> {
        lock(&self.0.guess).take()
    }

    pub(super) fn note_guess(&self, reason: &str) {
        lock(&self.0.guess).get_or_insert_with(|| reason.to_owned());
    }

    /// From now on, an unknown function whose name starts with `prefix` is taken to be one of this script's.
    pub fn assume_functions(&self, script: &Path, prefix: &str) {
        lock(&self.0.registered).unlisted.push((script.to_owned(), prefix.to_owned()));
    }

    pub(super) fn declared_functions(
        &self,
        path: &Path,
        engine: Engine,
        prefix: &str,
    ) -> Result<Vec<(String, Scripted)>> {
        let (functions, is_complete) = match engine {
            Engine::Python { is_python2 } if lock(&self.0.registered).starts_no_parser => {
                (self.skim_python(path, is_python2)?, false)
            }
            Engine::Python { is_python2 } => self.read_python(path, is_python2)?,
            Engine::Jvm => (Vec::new(), false),
        };
        if !is_complete {
            self.assume_functions(path, prefix);
        }
        Ok(functions)
    }

    /// Also returns whether those are all of the file's functions.
    fn read_python(&self, path: &Path, is_python2: bool) -> Result<(Vec<(String, Scripted)>, bool)> {
        // The setting that names another Python may name any command, so it is not followed.
        let mut registered = self.registered();
        let has_other_python = registered.properties.remove(python::COMMAND_KEY).is_some();

        let script = self.python_script(path, is_python2);
        let reply =
            Worker::start("Python", python::worker_command(self, &registered, Purpose::Parsing)?, &self.0.is_cancelled)
                .and_then(|mut worker| worker.ask(Ask::ReadDeclarations, 0, vec![Value::text(&*script.path)]));
        let reply = match reply {
            Ok(reply) => reply,
            Err(error) if error.is::<Raised>() && !is_python2 && !has_other_python => return Err(error),
            // Jython or the other Python may be able to read it.
            Err(_) => return Ok((Vec::new(), false)),
        };

        let function = |row: &Vec<Value>| {
            let name = row[0].to_string();
            let is_known = row[1] == Value::Boolean(true);
            let text = &row[2];

            let schema = (!text.is_null()).then(|| python::parse_declared(&text.to_string())).transpose();
            let code = match schema {
                Ok(schema) if is_known => Scripted::Declared(script.clone(), name.clone(), result_field(schema)),
                _ => Scripted::Unread(path.to_owned()),
            };
            (name, code)
        };
        Ok((rows_of(&reply[0]).iter().map(function).collect(), reply[1] == Value::Boolean(true)))
    }

    pub(super) fn forget_unlisted(&self, path: &Path) {
        lock(&self.0.registered).unlisted.retain(|(known, _)| known != path);
    }

    /// For a name that nothing else explains.
    pub(super) fn unlisted_function(&self, name: &str) -> Option<Arc<Definition>> {
        let registered = lock(&self.0.registered);
        let (path, _) = registered.unlisted.iter().rfind(|(_, prefix)| name.starts_with(prefix))?;
        Some(self.guessed_function(name, path.clone()))
    }

    pub(super) fn guessed_function(&self, name: &str, path: PathBuf) -> Arc<Definition> {
        let udfs = self.clone();
        function::definition(name, move |signature| {
            let reason = format!("only running {} would tell what {} gives", shown(&path), signature.name);
            udfs.note_guess(&reason);

            let result = result_field(None);
            let overload = Overload::scalar(vec![("value", ANY)], result.ty.clone(), move |_| {
                bail!("its REGISTER was checked and not run, and {reason}")
            });
            Ok(Bound {
                overload: overload.variadic().volatile(),
                parameters: vec![ANY; signature.arguments.len()],
                result,
            })
        })
    }
}
