//! The settings that a session starts with: from the files that Apache Pig reads, the environment and the options.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::ArgMatches;

use crate::Session;
use crate::storage::{read_properties, read_site_file};

const PROPERTIES_FILE: &str = "pig.properties";

pub struct Setting {
    pub key: String,
    pub value: String,
    /// The file that it is from, if any.
    pub file: Option<PathBuf>,
}

/// From the weakest to the strongest.
pub fn gather(arguments: &ArgMatches) -> Result<Vec<Setting>> {
    let values = |name: &str| super::values(arguments, name);
    let mut settings = Vec::new();

    let pigrc = std::env::home_dir().map(|home| home.join(".pigrc")).filter(|file| file.is_file());
    for file in pigrc.into_iter().chain(installed_properties()) {
        settings.extend(from_file(&file, read_properties(&file)?));
    }
    for file in values("conf").map(Path::new) {
        let pairs = read_site_file(file)?;
        settings.extend(from_file(file, pairs));
    }
    for file in values("propertyFile").map(Path::new) {
        settings.extend(from_file(file, read_properties(file)?));
    }

    let java_options = std::env::var("PIG_OPTS").ok().and_then(|options| shlex::split(&options)).unwrap_or_default();
    let mut assignments: Vec<String> =
        java_options.iter().filter_map(|option| option.strip_prefix("-D")).map(str::to_owned).collect();
    assignments.extend(values("define").map(str::to_owned));
    assignments.extend(values("exectype").map(|mode| format!("exectype={mode}")));
    if arguments.contains_id("optimizer_off") {
        let rules: Vec<&str> = values("optimizer_off").collect();
        assignments.push(format!("pig.optimizer.rules.disabled={}", rules.join(",")));
    }

    for assignment in &assignments {
        let (key, value) = assignment.split_once('=').unwrap_or((assignment, ""));
        settings.push(Setting { key: key.trim().to_owned(), value: value.trim_start().to_owned(), file: None });
    }
    Ok(settings)
}

/// Only the strongest value of a key counts, so an option can cure what a file would have had refused.
pub fn apply(settings: &[Setting], session: &mut Session) -> Result<()> {
    let strongest: indexmap::IndexMap<&str, &Setting> = settings.iter().map(|own| (own.key.as_str(), own)).collect();

    for Setting { key, value, file } in strongest.into_values() {
        session.set(key, value).map_err(|error| match file {
            Some(file) => anyhow!("in {}: {}", file.display(), error.message()),
            None => anyhow!("{}", error.message()),
        })?;
    }
    Ok(())
}

/// A warning, if the working folder has a `pig.properties` that nothing has led to. It may be a stranger's.
pub fn unread_properties(settings: &[Setting]) -> Option<String> {
    let nearby = Path::new(PROPERTIES_FILE).canonicalize().ok()?;
    let mut files = settings.iter().filter_map(|setting| setting.file.as_ref());
    let is_read = files.any(|file| file.canonicalize().is_ok_and(|file| file == nearby));

    let has_settings = || read_properties(&nearby).is_ok_and(|pairs| !pairs.is_empty());
    let warning = format!("./{PROPERTIES_FILE} is not read; to use it, pass `-P {PROPERTIES_FILE}`");
    (!is_read && has_settings()).then_some(warning)
}

fn from_file(file: &Path, pairs: impl IntoIterator<Item = (String, String)>) -> impl Iterator<Item = Setting> {
    pairs.into_iter().map(|(key, value)| Setting { key, value, file: Some(file.to_owned()) })
}

/// The first `pig.properties` on the class path that Apache Pig's launcher would make.
fn installed_properties() -> Option<PathBuf> {
    let variable = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty());

    let in_home = variable("PIG_HOME").map(|home| Path::new(&home).join("conf"));
    let in_home = in_home.filter(|folder| folder.join(PROPERTIES_FILE).is_file());
    let own = variable("PIG_CONF_DIR").map(PathBuf::from).or(in_home).unwrap_or_else(|| "/etc/pig".into());

    let mut folders: Vec<PathBuf> = variable("PIG_CLASSPATH").iter().flat_map(std::env::split_paths).collect();
    let place = if variable("PIG_USER_CLASSPATH_FIRST").is_some() { folders.len() } else { 0 };
    folders.insert(place, own);
    folders.extend(variable("HADOOP_CONF_DIR").map(PathBuf::from));

    folders.into_iter().map(|folder| folder.join(PROPERTIES_FILE)).find(|file| file.is_file())
}
