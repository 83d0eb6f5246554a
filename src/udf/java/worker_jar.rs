//! The Java worker is compiled on first use, against the user's API, and kept in the user's cache.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::syntax::{Diagnostic, Span};
use crate::udf::{cache, python};

macro_rules! sources {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../../runtimes/java/host/", $name)))),*, ("pig_util.py", python::PIG_UTIL)] };
}

const SOURCES: &[(&str, &str)] = sources!(
    "Bytes.java",
    "ColumnReader.java",
    "ColumnWriter.java",
    "Contexts.java",
    "Counters.java",
    "ErrorHandler.java",
    "Function.java",
    "Host.java",
    "Loading.java",
    "Schemas.java",
    "Storage.java",
    "Storing.java",
    "Warnings.java",
    "log4j.properties"
);

const RESOURCES: [&str; 2] = ["log4j.properties", "pig_util.py"];

/// A program of the JDK.
pub fn tool(name: &str) -> PathBuf {
    let in_home = std::env::var_os("JAVA_HOME").map(|home| Path::new(&home).join("bin").join(name));
    in_home.filter(|tool| tool.is_file()).unwrap_or(name.into())
}

/// The jar is named after all that its classes depend on.
pub fn compiled(api: &[PathBuf]) -> Result<PathBuf> {
    let on_path = |folder: PathBuf| folder.join(tool("java")).canonicalize().ok();
    let java_program = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).find_map(on_path);
    let changed: Vec<_> = api
        .iter()
        .chain(&java_program)
        .map(|file| file.metadata().ok().filter(fs::Metadata::is_file)?.modified().ok())
        .collect();
    let cache = cache::folder().context("there is nowhere to compile the Java worker")?;
    let jar = cache.join(cache::name("worker", (SOURCES, api, java_program, changed))).with_extension("jar");
    if jar.is_file() {
        return Ok(jar);
    }

    let staging = cache::staged(&cache, SOURCES)?;
    let classes = staging.path().join("classes");
    fs::create_dir(&classes)?;
    RESOURCES.iter().try_for_each(|name| fs::rename(staging.path().join(name), classes.join(name)))?;

    let mut javac = Command::new(tool("javac"));
    javac.args(["-nowarn", "-proc:none", "-encoding", "UTF-8", "-d", "classes"]);
    javac.args(SOURCES.iter().map(|(name, _)| name).filter(|name| name.ends_with(".java")));
    run(javac.env("CLASSPATH", std::env::join_paths(api)?), staging.path())?;
    run(Command::new(tool("jar")).args(["cf", "jar", "-C", "classes", "."]), staging.path())?;

    // Another `pig` may have got there first, and be running from its jar.
    if !jar.is_file() {
        fs::rename(staging.path().join("jar"), &jar)?;
    }
    Ok(jar)
}

fn run(command: &mut Command, folder: &Path) -> Result<()> {
    let output = command.current_dir(folder).output().with_context(|| {
        format!("Java functions need a JDK, on PATH or in JAVA_HOME: cannot start {}", command.get_program().display())
    })?;
    if !output.status.success() {
        let error = Diagnostic::new(Span::default(), "the Java worker does not compile against this API of Apache Pig");
        let first_lines = String::from_utf8_lossy(&output.stderr).lines().take(6).collect::<Vec<_>>().join("\n");
        bail!(
            error.note(first_lines).help("it needs a recent Pig and Hadoop's client, which `pig -install-java` gets")
        );
    }
    Ok(())
}
