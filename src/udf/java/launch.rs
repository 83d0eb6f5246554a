//! Decides which names are Java classes, and starts JVMs.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};

use super::classes::{Directories, api_path, is_piggybank};
use super::worker_jar;
use crate::functions::{BUILTIN_PACKAGE, Definition, native};
use crate::locking::lock;
use crate::permissions::Purpose;
use crate::syntax::pig::ast::FunctionSpec;
use crate::syntax::{Diagnostic, NeedKind, Span};
use crate::types::Value;
use crate::udf::workers::{Ask, Worker};
use crate::udf::{Registered, Udfs};

/// Apache Pig's builtins that are only of use with Java.
const JAVA_BUILTINS: [&str; 3] = ["InvokeFor", "HiveUD", "TrevniStorage"];
const INSTALL_HELP: &str = "run `pig -install-java` once, or set PIG_HOME or PIG_CLASSPATH";
/// Libraries from Pig's day reach into these packages of the JDK.
const OPENED_PACKAGES: [&str; 4] = ["java.lang", "java.util", "java.net", "java.nio"];

#[derive(Default)]
pub struct Jvm {
    directories: Mutex<Directories>,
    /// Held while the worker is compiled.
    compiling: Mutex<()>,
    has_started: AtomicBool,
    links: Mutex<Vec<PathBuf>>,
}

impl Jvm {
    /// A function that we have natively, or else a class in a registered jar. Either hides a builtin.
    pub fn find_registered(&self, udfs: &Udfs, registered: &Registered, name: &str) -> Option<Arc<Definition>> {
        registered.candidates(name).into_iter().find_map(|class| {
            native(&class).or_else(|| {
                let is_found = lock(&self.directories).has_class(&registered.jars, &class);
                is_found.then(|| super::definition(udfs, name, FunctionSpec { name: class, arguments: Vec::new() }))
            })
        })
    }

    /// The class's full name. If there is none, `unknown` with what may explain that.
    pub fn find_class(&self, registered: &Registered, name: &str, mut unknown: Diagnostic) -> Result<String> {
        let path = [registered.jars.clone(), api_path()].concat();
        let mut classes = registered.candidates(name).into_iter().chain([format!("{BUILTIN_PACKAGE}{name}")]);
        if let Some(class) = classes.find(|class| lock(&self.directories).has_class(&path, class)) {
            return Ok(class);
        }

        if may_be_class(registered, name, unknown.help.is_some()) {
            unknown = unknown.lacking(NeedKind::Class, name);
        }
        for jar in &registered.missing_jars {
            unknown = unknown.note(format!("REGISTER found no file at {jar}"));
        }
        if is_java_builtin(name) {
            unknown = unknown.note("it is part of Apache Pig's Java API").help(INSTALL_HELP);
        } else if name.contains('.') && unknown.help.is_none() && registered.missing_jars.is_empty() {
            unknown = unknown.help("REGISTER the jar or the script that has it");
        }
        bail!(unknown)
    }

    pub fn has_started(&self) -> bool {
        self.has_started.load(Ordering::Relaxed)
    }

    /// The compiled worker comes first.
    pub fn class_path(&self, registered: &Registered) -> Result<Vec<PathBuf>> {
        if !registered.class_path.is_empty() {
            return Ok(registered.class_path.clone());
        }

        // The worker is compiled against the API alone, unless that is itself in a registered jar.
        let api = api_path();
        let mut all = [&api[..], &registered.jars].concat();
        // A script's own piggybank may be another version, or patched.
        all.sort_by_key(|jar| is_piggybank(jar) && !registered.jars.contains(jar));
        let has_api = |path: &&Vec<PathBuf>| lock(&self.directories).has_class(path, "org.apache.pig.EvalFunc");
        let Some(linked) = [&api, &all].into_iter().find(has_api) else {
            bail!(Diagnostic::new(Span::default(), "Apache Pig's Java API is not installed").help(INSTALL_HELP));
        };

        let _compiling = lock(&self.compiling);
        Ok([vec![worker_jar::compiled(linked)?], all].concat())
    }

    pub fn start(&self, registered: &Registered, is_cancelled: &Arc<AtomicBool>) -> Result<Worker> {
        let class_path = self.class_path(registered)?;
        self.has_started.store(true, Ordering::Relaxed);
        let mut worker = Worker::start("Java", command(&class_path, registered)?, is_cancelled)?;

        let properties =
            registered.properties.iter().map(|(key, value)| vec![Value::text(&**key), Value::text(&**value)]);
        worker.ask(Ask::Configure, 0, vec![Value::Bag(properties.collect())])?;
        Ok(worker)
    }

    /// As Hadoop's local mode does, links a function's `path#name` files into the working folder while the session lasts.
    pub fn link_files(&self, folder: &Path, files: Vec<String>) -> Result<()> {
        for file in files {
            let (path, name) = file.split_once('#').unwrap_or((&file, &file));
            let target = folder.join(path.trim_start_matches("file:"));
            let Some(name) = Path::new(name).file_name().filter(|_| target.exists()) else { continue };

            let link = folder.join(name);
            if link.canonicalize().ok() != target.canonicalize().ok() {
                symlink(&target, &link).with_context(|| format!("cannot link {file} into the working folder"))?;
                lock(&self.links).push(link);
            }
        }
        Ok(())
    }
}

fn is_java_builtin(name: &str) -> bool {
    JAVA_BUILTINS.iter().any(|start| name.trim_start_matches(BUILTIN_PACKAGE).starts_with(start))
}

/// Whether a name that nothing has may be right, given a jar. `is_like_known` says that it resembles one of ours.
fn may_be_class(registered: &Registered, name: &str, is_like_known: bool) -> bool {
    let Some((package, _)) = name.rsplit_once('.').filter(|_| !name.starts_with(BUILTIN_PACKAGE)) else {
        let has_other_classes = !registered.missing_jars.is_empty() || registered.candidates(name).len() > 1;
        return is_java_builtin(name) || has_other_classes && !is_like_known;
    };

    let is_of_script = |function: &String| function.rsplit_once('.').is_some_and(|(namespace, _)| namespace == package);
    !registered.functions.keys().any(is_of_script)
}

fn command(class_path: &[PathBuf], registered: &Registered) -> Result<Command> {
    let mut command = registered.gate.command(Purpose::Code, worker_jar::tool("java"))?;
    // Java 8 has no modules to open.
    command.arg("-XX:+IgnoreUnrecognizedVMOptions");
    command.args(OPENED_PACKAGES.map(|package| format!("--add-opens=java.base/{package}=ALL-UNNAMED")));
    // Each core may have a JVM, so none needs threads to collect garbage. One that is killed must leave no files.
    command.args(["-XX:+UseSerialGC", "-XX:-UsePerfData", "-Dfile.encoding=UTF-8"]);
    command.args(std::env::var("PIG_HEAPSIZE").map(|megabytes| format!("-Xmx{megabytes}m")));
    command.args(std::env::var("PIG_OPTS").ok().and_then(|options| shlex::split(&options)).unwrap_or_default());

    // The worker's jar has `pig_util` for Jython.
    let python_path = std::env::join_paths(class_path[..1].iter().chain(&registered.script_folders))?;
    command.arg(format!("-Dpython.path={}", python_path.display()));
    command.arg("-cp").arg(std::env::join_paths(class_path)?).arg("tamworth.Host").current_dir(&registered.folder);
    Ok(command)
}

impl Drop for Jvm {
    fn drop(&mut self) {
        lock(&self.links).iter().for_each(|link| drop(fs::remove_file(link)));
    }
}
