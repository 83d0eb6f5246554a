//! The Java worker is compiled on first use, against the user's API, and kept in the user's cache.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::syntax::{Diagnostic, Span};
use crate::udf::{cache, python};

macro_rules! sources {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("host/", $name)))),*, ("pig_util.py", python::PIG_UTIL)] };
}

const SOURCES: &[(&str, &str)] = sources!(
    "ApiIndex.java",
    "Bag.java",
    "Bytes.java",
    "ClassPath.java",
    "ColumnReader.java",
    "ColumnWriter.java",
    "Contexts.java",
    "Function.java",
    "Host.java",
    "LateSedes.java",
    "Loading.java",
    "Log.java",
    "Rehearsal.java",
    "Schemas.java",
    "Storage.java",
    "Storing.java",
    "Warnings.java",
    "log4j.properties",
    "manifest"
);

const RESOURCES: [&str; 2] = ["log4j.properties", "pig_util.py"];

fn tool(name: &str) -> PathBuf {
    let in_home = std::env::var_os("JAVA_HOME").map(|home| Path::new(&home).join("bin").join(name));
    in_home.filter(|tool| tool.is_file()).unwrap_or(name.into())
}

/// The command, with the options that every use has.
pub fn java() -> Command {
    let mut command = Command::new(tool("java"));
    // In Java 8 the name of an archive is a diagnostic option, and without it a dump goes to the JDK's own.
    command.args(["-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UnlockDiagnosticVMOptions"]);
    command.args(["-XX:-UsePerfData", "-Xlog:cds*=off", "-Dfile.encoding=UTF-8"]);
    // Code that runs only while the JVM starts is not worth compiling.
    command.args(["-XX:Tier3InvocationThreshold=2000", "-XX:Tier3MinInvocationThreshold=1000"]);
    command.args(["-XX:Tier3CompileThreshold=10000", "-XX:CompileCommand=quiet"]);
    // The work on a row is compiled whole and first, so that its parts and the loop around it need not be.
    command.args(["-XX:Tier4MinInvocationThreshold=5000", "-XX:CompileCommand=dontinline,tamworth/Function.runRow"]);
    let options = ["double,CompileThresholdScaling,0.8", "bool,BackgroundCompilation,false"];
    command.args(options.map(|option| format!("-XX:CompileCommand=option,tamworth/Function.runRow,{option}")));
    // A batch's objects die young, in a space that stays in the processor's cache.
    command.args(["-XX:+UseSerialGC", "-Xmn16m"]);
    command
}

/// Has the JVM start from the classes that it archived beside the jar.
pub fn archive_option(jar: &Path) -> Option<String> {
    let archive = jar.with_extension("jsa");
    archive.is_file().then(|| format!("-XX:SharedArchiveFile={}", archive.display()))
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
    // Left to the JVM, joining strings takes long to set up.
    javac.args(["-nowarn", "-proc:none", "-encoding", "UTF-8", "-XDstringConcat=inline", "-d", "classes"]);
    javac.args(SOURCES.iter().map(|(name, _)| name).filter(|name| name.ends_with(".java")));
    run(javac.env("CLASSPATH", std::env::join_paths(api)?), staging.path())?;
    let class_path = std::env::join_paths([&classes].into_iter().chain(api))?;
    run(java().arg("tamworth.Rehearsal").args(api).env("CLASSPATH", class_path), &classes)?;
    run(Command::new(tool("jar")).args(["cfm0", "jar", "manifest", "-C", "classes", "."]), staging.path())?;
    // Another `pig` may have got there first, and be running from its jar.
    if fs::hard_link(staging.path().join("jar"), &jar).is_ok() {
        // Without an archive, the JVM only starts more slowly.
        let _ = archive(&jar, api, staging.path());
    } else if !jar.is_file() {
        fs::rename(staging.path().join("jar"), &jar)?;
    }
    Ok(jar)
}

/// An archive that is made from a list holds the old classes of Pig's day, which one made at exit leaves out.
fn archive(jar: &Path, api: &[PathBuf], folder: &Path) -> Result<()> {
    let listing = ["-Xshare:off", "-XX:DumpLoadedClassList=list", "-Dtamworth.rehearse=true", "-jar"];
    run(java().args(listing).arg(jar).args(api), folder)?;
    let dumping = ["-Xshare:dump", "-XX:SharedClassListFile=list", "-XX:SharedArchiveFile=archive", "-cp"];
    run(java().args(dumping).arg(jar), folder)?;
    Ok(fs::rename(folder.join("archive"), jar.with_extension("jsa"))?)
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
