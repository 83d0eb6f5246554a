//! Python functions, which run in CPython. The worker's sources are beside this file.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::function::{self, Remote};
use super::host::bound_for_batches;
use super::schemas::{fields_value, result_field, schema_of};
use super::workers::{Ask, explained};
use super::{Language, Registered, Udfs, cache};
use crate::functions::{ANY, Definition};
use crate::permissions::Purpose;
use crate::syntax::pig::parse_schema;
use crate::types::{Field, Schema, Value};

pub const COMMAND_KEY: &str = "pig.streaming.udf.python.command";

macro_rules! sources {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../../runtimes/python/", $name)))),*] };
}

const SOURCES: &[(&str, &str)] = sources!(
    "pig_calls.py",
    "pig_containers.py",
    "pig_declarations.py",
    "pig_driver.py",
    "pig_driver_dialect.py",
    "pig_driver_syntax.py",
    "pig_hash_order.py",
    "pig_host.py",
    "pig_java_values.py",
    "pig_link.py",
    "pig_modules.py",
    "pig_patterns.py",
    "pig_python2.py",
    "pig_rewrite.py",
    "pig_scripting.py",
    "pig_statistics.py",
    "pig_subset.py",
    "pig_text.py",
    "pig_urls.py",
    "pig_util.py",
    "pig_wire.py",
    "pig_worker.py"
);
pub const PIG_UTIL: &str = include_str!("../../../runtimes/python/pig_util.py");

/// Only the worker's own bytecode is kept. The working folder leaves the front of the search path, where a file of the
/// user's named `string.py` would hide Python's own. The worker's folder ends up last, for the modules that it
/// imports only when a file needs them. The arguments are that folder, and the module to run.
const BOOTSTRAP: &str = "import sys
if sys.version_info < (3, 8):
    sys.stderr.write('pig needs Python 3.8 or later, and %s is older\\n' % sys.executable)
    sys.exit(1)
sys.path[:] = [sys.argv.pop(1)] + [folder for folder in sys.path if folder]
sys.dont_write_bytecode = False
program = __import__(sys.argv.pop(1))
sys.dont_write_bytecode = True
sys.path.append(sys.path.pop(0))
program.main()";

/// A file as one REGISTER found it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Script {
    pub path: String,
    /// A file that is registered again is read again.
    pub version: u32,
    /// It was written for Jython, and so for Python 2.
    pub is_python2: bool,
    /// Set for a function of the program that drives the session. It has no path, and its version is its number there.
    pub hosted: Option<Hosted>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Hosted {
    ByRows,
    ByBatches,
}

impl Script {
    pub(super) fn language(&self) -> Language {
        match self.hosted {
            Some(_) => Language::Host,
            None if self.is_python2 => Language::Python2,
            None => Language::Python,
        }
    }

    pub fn value(&self) -> Value {
        Value::Tuple(vec![Value::text(&*self.path), Value::Long(self.version.into()), Value::Boolean(self.is_python2)])
    }
}

/// The worker's sources, in the user's cache, where Python keeps them compiled; or without one, for this session.
fn source_folder(udfs: &Udfs) -> Result<PathBuf> {
    let write_in = |parent: &Path| {
        let folder = parent.join(cache::name("python", SOURCES));
        if !SOURCES.iter().all(|(name, _)| folder.join(name).is_file()) {
            let staging = cache::staged(parent, SOURCES)?;
            fs::create_dir_all(&folder)?;
            SOURCES.iter().try_for_each(|(name, _)| fs::rename(staging.path().join(name), folder.join(name)))?;
        }
        anyhow::Ok(folder)
    };
    cache::folder().and_then(|cache| write_in(&cache)).or_else(|_| write_in(&udfs.session_folder()?))
}

impl Udfs {
    /// The command that runs one of the modules in `runtimes/python/`.
    pub fn python_command(&self, module: &str, purpose: Purpose) -> Result<Command> {
        let mut registered = self.registered();
        // The setting that names another Python may name any command.
        if !registered.gate.allows(Purpose::Code) {
            registered.properties.remove(COMMAND_KEY);
        }
        command(self, &registered, module, purpose)
    }
}

pub fn worker_command(udfs: &Udfs, registered: &Registered, purpose: Purpose) -> Result<Command> {
    command(udfs, registered, "pig_worker", purpose)
}

fn command(udfs: &Udfs, registered: &Registered, module: &str, purpose: Purpose) -> Result<Command> {
    let words = registered.property(COMMAND_KEY).and_then(shlex::split).filter(|words| !words.is_empty());
    let words = words.unwrap_or_else(|| vec!["python3".to_owned()]);

    let mut command = registered.gate.command(purpose, &words[0])?;
    command.args(&words[1..]).args(["-B", "-c", BOOTSTRAP]).arg(source_folder(udfs)?).arg(module);
    command.current_dir(&registered.folder);

    // Every worker must give the same `hash` of a string, and print any text.
    command.env("PYTHONHASHSEED", "0").env("PYTHONUTF8", "1");
    // Otherwise glibc gives each batch's memory back to the system, and faults it in again for the next.
    command.env("MALLOC_TOP_PAD_", (16 << 20).to_string());
    command.env("PIG_MODULE_FOLDERS", std::env::join_paths(&registered.script_folders).unwrap_or_default());
    Ok(command)
}

/// `declared` is the function's result, if that was read from its decorators and so needs no worker.
pub fn definition(
    udfs: &Udfs,
    name: &str,
    script: Script,
    function: String,
    declared: Option<Field>,
) -> Arc<Definition> {
    let udfs = udfs.clone();
    function::definition(name, move |signature| {
        let mut definition = vec![script.value(), Value::text(&*function), fields_value(&signature.arguments)];
        let result = match &declared {
            Some(result) => result.clone(),
            None => {
                let schema = ask_for_schema(&udfs, script.language(), definition.clone());
                result_field(schema.map_err(|error| explained(error, &format!("{} has no schema", signature.name)))?)
            }
        };

        // An instance is told the type of its result, in place of those of its arguments.
        definition[2] = Value::text(result.ty.name());
        let site = udfs.new_site(definition);
        let name = signature.name.clone();

        let remote = Remote { udfs: udfs.clone(), language: script.language(), site, name, result, accumulates: false };
        if script.hosted == Some(Hosted::ByBatches) {
            return bound_for_batches(remote, &signature.arguments);
        }
        Ok(Arc::new(remote).bound(vec![ANY; signature.arguments.len()]))
    })
}

fn ask_for_schema(udfs: &Udfs, language: Language, request: Vec<Value>) -> Result<Option<Schema>> {
    let reply = udfs.with_worker(language, |worker| worker.ask(Ask::Bind, 0, request))?;

    match &reply[..] {
        [text @ Value::Chararray(_)] => parse_declared(&text.to_string()).map(Some),
        [fields] => Ok(schema_of(fields)),
        _ => Ok(None),
    }
}

pub fn parse_declared(text: &str) -> Result<Schema> {
    // DESCRIBE puts braces around a schema, and so does Java's `toString`.
    let in_braces = || parse_schema(text.trim().strip_prefix('{')?.strip_suffix('}')?).ok();
    parse_schema(text).or_else(|error| in_braces().ok_or_else(|| anyhow::anyhow!("'{text}' is not one: {error}")))
}
