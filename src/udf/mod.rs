//! The user's own code, which runs in child processes: STREAM's commands, and functions in Python and Java.

mod cache;
mod child;
mod counts;
mod declarations;
mod function;
mod host;
mod jars;
mod java;
mod lines;
mod pool;
mod python;
mod schemas;
mod scripts;
mod shipping;
mod skimming;
mod stream;
mod wire;
mod workers;

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
pub use counts::Counts;
pub use host::Frame;
pub use java::{JavaStorage, Overwrite, StoreStep, install_java, is_installed_piggybank, usual_jars};
use pool::Pool;
use serde::{Deserialize, Serialize};
pub use stream::{Channel, StreamCommand, StreamTask};
use tempfile::TempDir;
pub use wire::rows_as_values;
use workers::{Ask, Site, Worker, explained};

use crate::functions::{Definition, Resolver};
use crate::locking::lock;
use crate::permissions::{Gate, Purpose};
use crate::storage::{Places, is_remote};
use crate::syntax::Diagnostic;
use crate::syntax::pig::ast::FunctionSpec;
use crate::types::{Field, Value};

/// All that a session's functions depend on. Another process can rebuild them from it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Registered {
    pub gate: Gate,
    pub folder: PathBuf,
    pub properties: BTreeMap<String, String>,
    pub jars: Vec<PathBuf>,
    /// As the script wrote them.
    pub missing_jars: Vec<String>,
    /// The functions of scripts, with their namespaces.
    functions: BTreeMap<String, Scripted>,
    /// The scripts that may have more functions than were found, each with what its functions' names start with.
    unlisted: Vec<(PathBuf, String)>,
    /// Where scripts' modules are looked for.
    script_folders: Vec<PathBuf>,
    /// Once shipped: the compiled Java worker, Pig's API and the jars.
    class_path: Vec<PathBuf>,
    /// Not even a parser may be started to read a script.
    starts_no_parser: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Scripted {
    Python(python::Script, String),
    /// A Python function whose file has only been read, with the result that it declares.
    Declared(python::Script, String, Field),
    /// A name in the file at this path, which only running that would explain.
    Unread(PathBuf),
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
    /// CPython, but in processes of its own, since the modules that a file for Jython imports are rewritten too.
    Python2,
    Java,
    /// The Python program that drives the session. It has lanes, where the others have a pool.
    Host,
}

/// What has been registered, and the workers that run it. Clones share both.
#[derive(Clone)]
pub struct Udfs(Arc<Shared>);

struct Shared {
    registered: Mutex<Registered>,
    /// For each `Language` but the host.
    pools: [Pool; 3],
    lanes: host::Lanes,
    jvm: java::Jvm,
    is_cancelled: Arc<AtomicBool>,
    /// Whether jobs run on several.
    has_threads: AtomicBool,
    has_loaded_code: AtomicBool,
    last_number: AtomicU32,
    /// Jars on HDFS or S3, which are fetched only once a class is not found without them.
    remote_jars: Mutex<Vec<(Places, String)>>,
    folders: Mutex<Vec<TempDir>>,
    /// Explains the first guess that a plan has relied on.
    guess: Mutex<Option<String>>,
}

impl Udfs {
    pub fn new(registered: Registered, is_cancelled: Arc<AtomicBool>) -> Udfs {
        Udfs(Arc::new(Shared {
            registered: Mutex::new(registered),
            pools: Default::default(),
            lanes: host::Lanes::default(),
            jvm: java::Jvm::default(),
            is_cancelled,
            has_threads: AtomicBool::new(false),
            has_loaded_code: AtomicBool::new(false),
            last_number: AtomicU32::new(0),
            remote_jars: Mutex::default(),
            folders: Mutex::default(),
            guess: Mutex::default(),
        }))
    }

    /// For a session that has registered nothing yet.
    pub fn behind(gate: Gate, is_cancelled: Arc<AtomicBool>) -> Udfs {
        Udfs::new(Registered { gate, ..Registered::default() }, is_cancelled)
    }

    pub fn has_loaded_code(&self) -> bool {
        self.0.has_loaded_code.load(Ordering::Relaxed)
    }

    /// Ends the workers, so that none outlives the permissions that it was started under.
    pub fn end_workers(&self) {
        self.0.pools.iter().for_each(Pool::clear);
    }

    /// What has been counted since this was last asked.
    pub fn take_counts(&self) -> Counts {
        let mut counts = self.0.lanes.take_counts();
        self.0.pools.iter().for_each(|pool| counts.absorb(pool.take_counts()));
        counts
    }

    pub fn registered(&self) -> Registered {
        lock(&self.0.registered).clone()
    }

    /// Forgets what has been registered since `earlier` was taken.
    pub fn restore(&self, earlier: Registered) {
        let mut registered = lock(&self.0.registered);
        if registered.jars != earlier.jars || registered.script_folders != earlier.script_folders {
            self.pool(Language::Java).clear();
        }

        // The workers that are running were started under the present settings.
        let folder = registered.folder.clone();
        let properties = registered.properties.clone();
        *registered = Registered { folder, properties, ..earlier };
    }

    /// Ends the workers that were started under other settings.
    pub fn configure(&self, folder: &Path, properties: BTreeMap<String, String>, threads: usize) {
        self.0.has_threads.store(threads > 1, Ordering::Relaxed);

        let mut registered = lock(&self.0.registered);
        let has_moved = registered.folder != folder;

        if has_moved || registered.properties.get(python::COMMAND_KEY) != properties.get(python::COMMAND_KEY) {
            self.pool(Language::Python).clear();
            self.pool(Language::Python2).clear();
        }
        if has_moved || registered.properties != properties {
            self.pool(Language::Java).clear();
            registered.folder = folder.to_owned();
            registered.properties = properties;
        }
    }

    /// The file itself, or a copy of a remote one that lasts as long as the session.
    pub fn local_copy(&self, places: &Places, written: &str) -> Result<PathBuf> {
        if !is_remote(&places.real().local().data_path(written)?) {
            return places.path(written);
        }
        places.local_copy(written, &self.session_folder()?)
    }

    /// A new private folder, which lasts as long as the session.
    fn session_folder(&self) -> Result<PathBuf> {
        let folder = private_folder(&std::env::temp_dir())?;
        let path = folder.path().to_owned();
        lock(&self.0.folders).push(folder);
        Ok(path)
    }

    fn next_number(&self) -> u32 {
        self.0.last_number.fetch_add(1, Ordering::Relaxed) + 1
    }

    fn new_site(&self, definition: Vec<Value>) -> Site {
        Site { number: self.next_number(), define: Ask::Define, definition }
    }

    fn pool(&self, language: Language) -> &Pool {
        &self.0.pools[language as usize]
    }

    fn with_worker<T>(&self, language: Language, work: impl FnOnce(&mut Worker) -> Result<T>) -> Result<T> {
        if language == Language::Host {
            return self.with_lane(|lane| work(&mut lane.worker));
        }

        let permitted = lock(&self.0.registered).gate.check_process(Purpose::Code);
        permitted.inspect_err(|_| self.note_guess("a check loads no code unless --run-commands is given"))?;
        self.0.has_loaded_code.store(true, Ordering::Relaxed);

        let start = || self.start_worker(language);
        if self.0.has_threads.load(Ordering::Relaxed) {
            self.pool(language).start_pair(start)?;
        }
        self.pool(language).with(&self.0.is_cancelled, start, work)
    }

    fn start_worker(&self, language: Language) -> Result<Worker> {
        let registered = self.registered();
        if language == Language::Java {
            return self.0.jvm.start(&registered, &self.0.is_cancelled);
        }

        Worker::start("Python", python::worker_command(self, &registered, Purpose::Code)?, &self.0.is_cancelled)
            .with_context(|| format!("Python functions need Python 3, which `{}` may name", python::COMMAND_KEY))
    }
}

impl Resolver for Udfs {
    fn resolve(&self, name: &str) -> Option<Arc<Definition>> {
        let registered = lock(&self.0.registered);
        match registered.functions.get(name).cloned() {
            Some(Scripted::Python(script, function)) => Some(python::definition(self, name, script, function, None)),
            Some(Scripted::Declared(script, function, result)) => {
                Some(python::definition(self, name, script, function, Some(result)))
            }
            Some(Scripted::Unread(path)) => Some(self.guessed_function(name, path)),
            Some(Scripted::Java(spec)) => Some(java::definition(self, name, spec)),
            None => self.0.jvm.find_registered(self, &registered, name),
        }
    }

    fn resolve_unknown(&self, name: &str, unknown: Diagnostic) -> Result<Arc<Definition>> {
        match self.find_class(name, unknown) {
            Ok(class) => Ok(java::definition(self, name, FunctionSpec { name: class, arguments: Vec::new() })),
            Err(error) => self.unlisted_function(name).ok_or(error),
        }
    }

    fn names(&self) -> Vec<String> {
        lock(&self.0.registered).functions.keys().cloned().collect()
    }

    fn end_pass(&self) -> Result<()> {
        let outcome = self.0.pools.each_ref().map(Pool::end_pass).into_iter().collect::<Result<()>>();
        outcome.and(self.0.lanes.end_pass()).map_err(|error| explained(error, "a function failed to finish").into())
    }
}
