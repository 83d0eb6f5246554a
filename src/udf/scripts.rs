//! REGISTER of a script: finds the functions in it, and what runs them.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::workers::{Ask, explained};
use super::{Language, Scripted, Udfs, java, python, schemas};
use crate::locking::lock;
use crate::permissions::{Action, Purpose};
use crate::storage::shown;
use crate::syntax::{Diagnostic, Span};
use crate::types::Value;

/// What a script is written for.
#[derive(Clone, Copy)]
pub(super) enum Engine {
    Python { is_python2: bool },
    Jvm,
}

impl Engine {
    fn named(engine: &str) -> Result<Engine> {
        Ok(match engine.trim_start_matches("org.apache.pig.scripting.") {
            "streaming_python" | "streaming.python.PythonScriptEngine" => Engine::Python { is_python2: false },
            "jython" | "jython.JythonScriptEngine" => Engine::Python { is_python2: true },
            name if name.contains('.') || ["groovy", "jruby", "javascript"].contains(&name) => Engine::Jvm,
            name if name.to_lowercase().starts_with("py") || name.eq_ignore_ascii_case("cpython") => bail!(
                Diagnostic::new(Span::default(), format!("there is no script language named `{engine}`"))
                    .help("write `USING streaming_python` for Python 3, or `USING jython` for a file in Python 2")
            ),
            _ => bail!(
                Diagnostic::new(Span::default(), format!("there is no script language named `{engine}`"))
                    .help("use `jython` or `streaming_python`")
                    .suggest(engine, ["jython", "streaming_python", "groovy", "jruby", "javascript"])
            ),
        })
    }
}

impl Udfs {
    /// Without `may_run`, the script is only read, and what it does not declare is guessed.
    pub fn register_script(&self, path: &Path, engine: &str, namespace: Option<&str>, may_run: bool) -> Result<()> {
        let gate = lock(&self.0.registered).gate.clone();
        gate.check_path(path, Action::Read)?;
        if may_run {
            gate.check_process(Purpose::Code)?;
        }

        std::fs::File::open(path).with_context(|| format!("cannot read {}", shown(path)))?;
        let prefix = namespace.map_or(String::new(), |namespace| format!("{namespace}."));
        self.forget_unlisted(path);

        let functions = match Engine::named(engine)? {
            any if !may_run => self.declared_functions(path, any, &prefix),
            Engine::Python { is_python2 } => self.python_functions(path, is_python2),
            Engine::Jvm => self.jvm_functions(path, engine),
        };
        let functions = functions.map_err(|error| explained(error, &format!("cannot register {}", shown(path))))?;

        let named = functions.into_iter().map(|(name, code)| (prefix.clone() + &name, code));
        lock(&self.0.registered).functions.extend(named);
        Ok(())
    }

    pub(super) fn python_script(&self, path: &Path, is_python2: bool) -> python::Script {
        python::Script {
            path: path.to_string_lossy().into_owned(),
            version: self.next_number(),
            is_python2,
            hosted: None,
        }
    }

    fn python_functions(&self, path: &Path, is_python2: bool) -> Result<Vec<(String, Scripted)>> {
        let script = self.python_script(path, is_python2);
        let reply = self.with_worker(script.language(), |worker| worker.ask(Ask::Register, 0, vec![script.value()]))?;

        // The worker gives a reason if CPython would not give Jython's answers.
        if let [_, reason @ Value::Chararray(_)] = &reply[..] {
            let context = format!("{reason}. That leaves Jython, which failed");
            return self.jvm_functions(path, "jython").map_err(|error| explained(error, &context).into());
        }

        let names = reply.first().map(schemas::texts_of).unwrap_or_default();
        Ok(names.into_iter().map(|name| (name.clone(), Scripted::Python(script.clone(), name))).collect())
    }

    fn jvm_functions(&self, path: &Path, engine: &str) -> Result<Vec<(String, Scripted)>> {
        if let Some(folder) = path.parent() {
            self.add_script_folder(folder);
        }

        let request = vec![Value::text(path.to_string_lossy().as_bytes()), Value::text(engine)];
        let reply = self.with_worker(Language::Java, |worker| worker.ask(Ask::Register, 0, request))?;

        let function = |row: &Vec<Value>| (row[0].to_string(), Scripted::Java(java::spec_of(&row[1..])));
        Ok(reply.iter().flat_map(schemas::rows_of).map(function).collect())
    }

    /// A JVM is told of the folders when it starts.
    fn add_script_folder(&self, folder: &Path) {
        let mut registered = lock(&self.0.registered);
        if !registered.script_folders.iter().any(|known| known == folder) {
            registered.script_folders.push(folder.to_owned());
            self.pool(Language::Java).clear();
        }
    }
}
