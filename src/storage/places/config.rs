//! The session's properties, as file systems and formats read them.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use anyhow::{Context, Result, anyhow, ensure};
use quick_xml::events::Event;
use serde::{Deserialize, Serialize};

use super::pipes::Pipes;
use crate::batch::NullMarkers;
use crate::locking::lock;
use crate::permissions::{Action, Gate};
use crate::types::Zone;

/// Clones share their contents, so a SET after a LOAD still applies to it, as in Apache Pig.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Config {
    values: Arc<Mutex<BTreeMap<String, String>>>,
    /// Says which files may be opened under these settings.
    pub gate: Gate,
    /// Of the engine that the session shares, if it does.
    pub engine_threads: Option<usize>,
    #[serde(skip)]
    pub pipes: Pipes,
}

pub fn core_count() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

impl Config {
    pub fn set(&self, key: &str, value: &str) {
        lock(&self.values).insert(key.to_owned(), value.to_owned());
    }

    pub fn get(&self, key: &str) -> Option<String> {
        lock(&self.values).get(key).filter(|value| !value.is_empty()).cloned()
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// `pig.exec.threads` can lower the engine's number, and not raise it.
    pub fn threads(&self) -> usize {
        let wanted = self.get("pig.exec.threads").and_then(|count| count.parse().ok());
        wanted.into_iter().chain(self.engine_threads).min().unwrap_or_else(core_count)
    }

    pub const REJECTS_FOLDER_KEY: &str = "pig.rejects.dir";

    pub fn keeps_rejects(&self) -> bool {
        self.get(Config::REJECTS_FOLDER_KEY).is_some()
    }

    pub fn null_markers(&self) -> NullMarkers {
        NullMarkers::parse(self.get(NullMarkers::KEY).as_deref())
    }

    /// The zone of datetimes that name none.
    pub fn zone(&self) -> Zone {
        self.get("pig.datetime.default.tz").and_then(|id| Zone::parse(id.as_bytes())).unwrap_or_else(Zone::of_system)
    }

    /// Where rows spill. Old scripts name a folder on the cluster, so one that cannot be used is no error.
    pub fn temporary_folder(&self) -> PathBuf {
        let is_usable = |folder: &PathBuf| self.gate.check_path(folder, Action::WriteWithin).is_ok() && folder.is_dir();
        self.get("pig.temp.dir").map(PathBuf::from).filter(is_usable).unwrap_or_else(std::env::temp_dir)
    }

    /// The keys for file systems: those of Hadoop's core-site.xml, with the session's over them.
    pub fn for_file_systems(&self) -> Result<Settings> {
        static SITE: LazyLock<Result<Settings>> = LazyLock::new(|| {
            let file = std::env::var_os("HADOOP_CONF_DIR").map(|folder| PathBuf::from(folder).join("core-site.xml"));
            file.filter(|file| file.is_file()).map_or(Ok(Settings::new()), |file| read_site_file(&file))
        });
        let site = SITE.as_ref().map_err(|error| anyhow!("{error:#}"))?;
        let own = lock(&self.values);
        let is_for_files = |key: &str| ["fs.", "dfs.", "hadoop."].iter().any(|prefix| key.starts_with(prefix));
        let all = site.iter().chain(own.iter()).filter(|(key, value)| is_for_files(key) && !value.is_empty());
        Ok(all.map(|(key, value)| (key.clone(), value.clone())).collect())
    }
}

pub type Settings = BTreeMap<String, String>;

/// Reads Java's format of properties, with its continued lines and its escapes.
pub fn read_properties(file: &Path) -> Result<Vec<(String, String)>> {
    let text = crate::syntax::read_text_file(file)?;
    let mut pairs = Vec::new();

    let mut lines = java_properties::PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8);
    let read = lines.read_into(|key, value| pairs.push((key, value.trim_end_matches(' ').to_owned())));
    read.with_context(|| format!("cannot read {}", file.display()))?;
    Ok(pairs)
}

pub fn read_site_file(path: &Path) -> Result<Settings> {
    let xml = crate::syntax::read_text_file(path)?;
    parse_site_file(&xml).with_context(|| format!("cannot read {}", path.display()))
}

/// Reads the `<name>` and `<value>` of each `<property>`.
fn parse_site_file(xml: &str) -> Result<Settings> {
    let mut reader = quick_xml::Reader::from_str(xml);
    let mut settings = Settings::new();

    // The elements that are open, the text of the innermost, and the finished parts of the current property.
    let mut open = Vec::new();
    let mut text = String::new();
    let mut parts = Settings::new();

    loop {
        match reader.read_event()? {
            Event::Start(tag) => {
                open.push(tag.local_name().into_inner().to_owned());
                text.clear();
            }
            Event::Text(part) => text += &part.xml10_content(),
            Event::CData(part) => text += &part.xml10_content(),
            Event::GeneralRef(name) => text += &quick_xml::escape::unescape(&format!("&{};", name.xml10_content()))?,
            Event::End(_) => match open.pop() {
                Some(closed) if closed == "property" => {
                    settings.extend(parts.remove("name").zip(parts.remove("value")));
                    parts.clear();
                }
                Some(closed) if open.last().is_some_and(|outer| outer == "property") && !text.is_empty() => {
                    parts.insert(closed, text.trim().to_owned());
                }
                _ => {}
            },
            Event::Eof => {
                ensure!(open.is_empty(), "it ends within `<{}>`", open.join("><"));
                return Ok(settings);
            }
            _ => {}
        }
    }
}

/// The values may be secrets.
impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Config")
    }
}
