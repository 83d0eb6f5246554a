//! The user's own code, which runs in child processes: STREAM's commands, and functions in Python and Java.

mod child;
mod function;
mod java;
mod python;
mod schemas;
mod shipping;
mod stream;
mod wire;
mod workers;

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};
pub use java::{JavaStorage, StoreStep, install_java};
use serde::{Deserialize, Serialize};
pub use stream::{Channel, StreamCommand, StreamTask};
use tempfile::TempDir;
use workers::{Ask, Pool, Site, Worker, explained, lock};

use crate::functions::{Definition, Resolver};
use crate::storage::{Places, is_remote, shown};
use crate::syntax::ast::FunctionSpec;
use crate::syntax::{Diagnostic, Span};
use crate::types::Value;

/// All that a session's functions depend on. Another process can rebuild them from it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Registered {
    pub folder: PathBuf,
    pub properties: BTreeMap<String, String>,
    pub jars: Vec<PathBuf>,
    /// As the script wrote them.
    pub missing_jars: Vec<String>,
    /// The functions of scripts, with their namespaces.
    functions: BTreeMap<String, Scripted>,
    /// Where scripts' modules are looked for.
    script_folders: Vec<PathBuf>,
    /// Once shipped: the compiled Java worker, Pig's API and the jars.
    class_path: Vec<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Scripted {
    Python(python::Script, String),
    /// Apache Pig's own class for a function in Jython or another language of the JVM.
    Java(FunctionSpec),
}

fn private_folder(parent: &Path) -> Result<TempDir> {
    let folder =
        tempfile::Builder::new().prefix("pig-").permissions(std::fs::Permissions::from_mode(0o700)).tempdir_in(parent);
    folder.with_context(|| format!("cannot make a folder in {}", parent.display()))
}

impl Registered {
    /// In the order in which Apache Pig tries them.
    fn candidates(&self, name: &str) -> Vec<String> {
        let packages = self.property("udf.import.list").into_iter().flat_map(|list| list.split(':'));
        let imported = packages.map(|package| format!("{}.{name}", package.trim().trim_end_matches('.')));
        std::iter::once(name.to_owned()).chain(imported).collect()
    }

    fn property(&self, key: &str) -> Option<&str> {
        self.properties.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Language {
    Python,
    Java,
}

/// What has been registered, and the workers that run it. Clones share both.
#[derive(Clone)]
pub struct Udfs(Arc<Shared>);

struct Shared {
    registered: Mutex<Registered>,
    python: Pool,
    java: Pool,
    jvm: java::Jvm,
    is_cancelled: Arc<AtomicBool>,
    last_number: AtomicU32,
    /// Jars on HDFS or S3, which are fetched only once a class is not found without them.
    remote_jars: Mutex<Vec<(Places, String)>>,
    /// The private folders that hold copies of remote files.
    copies: Mutex<Vec<TempDir>>,
}

impl Udfs {
    pub fn new(registered: Registered, is_cancelled: Arc<AtomicBool>) -> Udfs {
        let (python, java, jvm, last_number, remote_jars, copies) = Default::default();
        Udfs(Arc::new(Shared {
            registered: Mutex::new(registered),
            python,
            java,
            jvm,
            is_cancelled,
            last_number,
            remote_jars,
            copies,
        }))
    }

    pub fn registered(&self) -> Registered {
        lock(&self.0.registered).clone()
    }

    /// Ends the workers that were started under other settings.
    pub fn configure(&self, folder: &Path, properties: BTreeMap<String, String>) {
        let mut registered = lock(&self.0.registered);
        let has_moved = registered.folder != folder;
        if has_moved || registered.properties.get(python::COMMAND_KEY) != properties.get(python::COMMAND_KEY) {
            self.0.python.clear();
        }
        if has_moved || registered.properties != properties {
            self.0.java.clear();
            (registered.folder, registered.properties) = (folder.to_owned(), properties);
        }
    }

    /// `found` has the files that `written` stands for, which may be none.
    pub fn register_jars(&self, written: &str, mut found: Vec<PathBuf>) {
        let mut registered = lock(&self.0.registered);
        if found.is_empty() && !registered.missing_jars.iter().any(|missing| missing == written) {
            registered.missing_jars.push(written.to_owned());
        }
        found.retain(|jar| !registered.jars.contains(jar));
        if !found.is_empty() {
            self.0.java.clear();
            registered.jars.extend(found);
        }
    }

    pub fn register_script(&self, path: &Path, engine: &str, namespace: Option<&str>) -> Result<()> {
        std::fs::File::open(path).with_context(|| format!("cannot read {}", shown(path)))?;
        let functions = match engine.trim_start_matches("org.apache.pig.scripting.") {
            "streaming_python" | "streaming.python.PythonScriptEngine" => self.python_functions(path, false),
            "jython" | "jython.JythonScriptEngine" => self.python_functions(path, true),
            name if name.contains('.') || ["groovy", "jruby", "javascript"].contains(&name) => {
                self.jvm_functions(path, engine)
            }
            _ => bail!(
                Diagnostic::new(Span::default(), format!("there is no script language named `{engine}`"))
                    .help("use `jython` or `streaming_python`")
                    .suggest(engine, ["jython", "streaming_python", "groovy", "jruby", "javascript"])
            ),
        };
        let functions = functions.map_err(|error| explained(error, &format!("cannot register {}", shown(path))))?;
        let prefix = namespace.map_or(String::new(), |namespace| format!("{namespace}."));
        lock(&self.0.registered)
            .functions
            .extend(functions.into_iter().map(|(name, code)| (prefix.clone() + &name, code)));
        Ok(())
    }

    fn python_functions(&self, path: &Path, is_python2: bool) -> Result<Vec<(String, Scripted)>> {
        let script =
            python::Script { path: path.to_string_lossy().into_owned(), version: self.next_number(), is_python2 };
        let reply = self.with_worker(Language::Python, |worker| worker.ask(Ask::Register, 0, vec![script.value()]))?;
        if let [_, reason @ Value::Chararray(_)] = &reply[..] {
            let context = format!("{reason}. That leaves Jython, which failed");
            return self.jvm_functions(path, "jython").map_err(|error| explained(error, &context).into());
        }
        let names = reply.first().map(schemas::texts_of).unwrap_or_default();
        Ok(names.into_iter().map(|name| (name.clone(), Scripted::Python(script.clone(), name))).collect())
    }

    fn jvm_functions(&self, path: &Path, engine: &str) -> Result<Vec<(String, Scripted)>> {
        let mut registered = lock(&self.0.registered);
        if let Some(folder) =
            path.parent().filter(|&folder| !registered.script_folders.iter().any(|known| known == folder))
        {
            registered.script_folders.push(folder.to_owned());
            self.0.java.clear();
        }
        drop(registered);
        let request = vec![Value::text(path.to_string_lossy().as_bytes()), Value::text(engine)];
        let reply = self.with_worker(Language::Java, |worker| worker.ask(Ask::Register, 0, request))?;
        let function = |row: &Vec<Value>| (row[0].to_string(), Scripted::Java(java::spec_of(&row[1..])));
        Ok(reply.iter().flat_map(schemas::rows_of).map(function).collect())
    }

    /// The full name of the class in a registered jar, or else in Pig's API, that `name` stands for.
    pub fn find_class(&self, name: &str, unknown: Diagnostic) -> Result<String> {
        let found = self.0.jvm.find_class(&self.registered(), name, unknown.clone());
        // A misspelt builtin is no reason to fetch anything.
        if found.is_ok() || !self.candidates(name).iter().any(|class| class.contains('.')) {
            return found;
        }
        for (places, jar) in std::mem::take(&mut *lock(&self.0.remote_jars)) {
            match self.local_copy(&places, &jar) {
                Ok(copy) => self.register_jars(&jar, vec![copy]),
                Err(error) => self.register_jars(&format!("{jar}: {error:#}"), Vec::new()),
            }
        }
        self.0.jvm.find_class(&self.registered(), name, unknown)
    }

    /// The classes that a name may stand for.
    pub fn candidates(&self, name: &str) -> Vec<String> {
        lock(&self.0.registered).candidates(name)
    }

    pub fn register_remote_jar(&self, places: &Places, written: &str) {
        let mut jars = lock(&self.0.remote_jars);
        if jars.iter().all(|(_, known)| known != written) {
            jars.push((places.clone(), written.to_owned()));
        }
    }

    /// The file itself, or a copy of a remote one that lasts as long as the session.
    pub fn local_copy(&self, places: &Places, written: &str) -> Result<PathBuf> {
        if !is_remote(&places.local().data_path(written)?) {
            return places.path(written);
        }
        let folder = private_folder(&std::env::temp_dir())?;
        let copy = places.local_copy(written, folder.path());
        lock(&self.0.copies).push(folder);
        copy
    }

    fn next_number(&self) -> u32 {
        self.0.last_number.fetch_add(1, Ordering::Relaxed) + 1
    }

    fn new_site(&self, definition: Vec<Value>) -> Site {
        Site { number: self.next_number(), define: Ask::Define, definition }
    }

    fn with_worker<T>(&self, language: Language, work: impl FnOnce(&mut Worker) -> Result<T>) -> Result<T> {
        let Shared { python, java, jvm, is_cancelled, .. } = &*self.0;
        let start = || {
            let registered = self.registered();
            if language == Language::Java {
                return jvm.start(&registered, is_cancelled);
            }
            let mut command = python::command(&registered);
            command.current_dir(&registered.folder);
            Worker::start("Python", command, is_cancelled)
                .with_context(|| format!("Python functions need Python 3, which `{}` may name", python::COMMAND_KEY))
        };
        if language == Language::Java { java } else { python }.with(is_cancelled, start, work)
    }
}

impl Resolver for Udfs {
    fn resolve(&self, name: &str) -> Option<Arc<Definition>> {
        let registered = lock(&self.0.registered);
        match registered.functions.get(name).cloned() {
            Some(Scripted::Python(script, function)) => Some(python::definition(self, name, script, function)),
            Some(Scripted::Java(spec)) => Some(java::definition(self, name, spec)),
            None => self.0.jvm.find_registered(self, &registered, name),
        }
    }

    fn resolve_unknown(&self, name: &str, unknown: Diagnostic) -> Result<Arc<Definition>> {
        let class = self.find_class(name, unknown)?;
        Ok(java::definition(self, name, FunctionSpec { name: class, arguments: Vec::new() }))
    }

    fn names(&self) -> Vec<String> {
        lock(&self.0.registered).functions.keys().cloned().collect()
    }

    fn end_pass(&self) -> Result<()> {
        let outcome = self.0.python.end_pass().and(self.0.java.end_pass());
        outcome.map_err(|error| explained(error, "a function failed to finish").into())
    }
}
