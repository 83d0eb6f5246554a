//! The keys of SET and `-D`, and what the engine makes of them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::engine::{Engine, default_memory_limit};
use crate::batch::NullMarkers;
use crate::bind::pig::MAX_PARALLEL;
use crate::exec::{Monitor, SHARE_KEY, Settings};
use crate::storage::{Codec, Config, encoding_named};
use crate::syntax::pig::ast::FunctionSpec;
use crate::teach::Effort;
use crate::types::Zone;

const BATCH_ROWS: usize = 8192;
const MAX_BATCH_ROWS: usize = 1 << 20;
const MAX_THREADS: usize = 1024;
const ILLUSTRATE_SECONDS: usize = 1;
const MAX_ILLUSTRATE_SECONDS: usize = 3600;
const ILLUSTRATE_ROWS: usize = 10;
const MAX_ILLUSTRATE_ROWS: usize = 300;
const SMALL_INPUT_BYTES: u64 = 16 << 20;

/// Keys that change Apache Pig's results and are not honoured here, each with the value that changes nothing.
const REFUSED: [(&str, &str); 9] = [
    ("pig.default.load.func", "PigStorage"),
    ("pig.default.store.func", "PigStorage"),
    ("mapreduce.output.basename", "part"),
    ("mapreduce.input.pathFilter.class", ""),
    ("mapred.input.pathFilter.class", ""),
    ("mapreduce.input.linerecordreader.line.maxlength", "2147483647"),
    ("mapred.linerecordreader.maxlength", "2147483647"),
    ("mapreduce.map.skip.maxrecords", "0"),
    ("mapred.skip.map.max.skip.records", "0"),
];

/// The key that turns on the compression of outputs, the key that names its codec, and the codec without that.
const COMPRESSION_KEYS: [(&str, &str, Option<&str>); 3] = [
    ("output.compression.enabled", "output.compression.codec", None),
    ("mapreduce.output.fileoutputformat.compress", "mapreduce.output.fileoutputformat.compress.codec", HADOOP_CODEC),
    ("mapred.output.compress", "mapred.output.compression.codec", HADOOP_CODEC),
];
const HIVE_COMPRESSION_KEYS: (&str, &str, Option<&str>) =
    ("hive.exec.compress.output", COMPRESSION_KEYS[1].1, HADOOP_CODEC);
const HADOOP_CODEC: Option<&str> = Some("DefaultCodec");

/// Hive's setting is for the files of tables, but ORC and Parquet have settings of their own.
fn takes_hives_codec(storer: &FunctionSpec) -> bool {
    storer.name == "HiveFiles" && storer.arguments.first().is_some_and(|format| format != "orc" && format != "parquet")
}

/// Reads `2GB`, `1.5 GiB` or `4096`.
pub(crate) fn parse_size(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let number: f64 = number.trim().parse().ok().filter(|number| *number >= 0.0)?;

    let unit = unit.to_uppercase();
    let power = ["", "K", "M", "G", "T"].iter().position(|known| *known == unit.trim_end_matches(['B', 'I']))?;
    Some((number * 1024f64.powi(power as i32)) as u64)
}

#[derive(Clone, Default)]
pub struct Properties {
    values: BTreeMap<String, String>,
    /// The same values, shared with the LOADs and STOREs that have been planned.
    config: Config,
}

impl Properties {
    pub fn on(engine: Option<&Engine>) -> Properties {
        let mut properties = Properties::default();
        properties.config.engine_threads = engine.map(|engine| engine.0.threads);
        properties
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn all(&self) -> impl Iterator<Item = (&String, &String)> {
        self.values.iter()
    }

    /// Any key is taken. A wrong value for one that has a meaning is refused now, not when a job starts.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        if REFUSED.iter().any(|(refused, harmless)| *refused == key && !harmless.eq_ignore_ascii_case(value)) {
            bail!("`{key}` would change the results, and pig does not honour it");
        }

        let mut changed = self.clone();
        changed.values.insert(key.to_owned(), value.to_owned());
        changed.check_values()?;

        *self = changed;
        self.config.set(key, value);
        Ok(())
    }

    fn check_values(&self) -> Result<()> {
        self.default_parallel()?;
        self.count("pig.exec.threads", MAX_THREADS)?;
        encoding_named(self.get("pig.input.encoding"))?;
        self.optimizer_options()?;
        self.effort()?;
        self.switch("pig.store.schema.disambiguate")?;
        self.switch("pig.pretty.print.schema")?;
        self.settings(Path::new(""), Arc::default(), None)?;
        self.rejects_share()?;
        self.check_error_handling()
    }

    /// A Java class's own handler reads these.
    fn check_error_handling(&self) -> Result<()> {
        self.switch("pig.error-handling.enabled")?;
        self.parsed("pig.error-handling.min.error.records", "a whole number", |value| value.parse::<i64>().ok())?;

        // Java reads `0.1f` too.
        let number = |value: &str| value.trim_end_matches(['f', 'F', 'd', 'D']).parse::<f64>().ok();
        self.parsed("pig.error-handling.error.threshold", "a share of the rows, such as 0.01", number)?;
        Ok(())
    }

    /// From 0 to 1.
    pub fn rejects_share(&self) -> Result<Option<f64>> {
        self.parsed(SHARE_KEY, "a percentage from 0% to 100%, such as 0.5%", |value| {
            let percent: f64 = value.strip_suffix('%')?.trim().parse().ok()?;
            (0.0..=100.0).contains(&percent).then_some(percent / 100.0)
        })
    }

    /// Goes back to a copy from before. Every `Config` that was handed out follows.
    pub fn restore(&mut self, earlier: Properties) {
        for key in self.values.keys() {
            self.config.set(key, earlier.get(key).unwrap_or_default());
        }
        *self = earlier;
    }

    /// It follows later changes.
    pub fn config(&self) -> Config {
        self.config.clone()
    }

    fn parsed<T>(&self, key: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        let Some(value) = self.get(key) else { return Ok(None) };
        parse(value).map(Some).with_context(|| format!("`{key}` must be {expected}, and '{value}' is not"))
    }

    fn switch(&self, key: &str) -> Result<Option<bool>> {
        self.parsed(key, "true or false", |value| value.to_lowercase().parse().ok())
    }

    pub fn drops_prefixes(&self) -> bool {
        matches!(self.switch("pig.store.schema.disambiguate"), Ok(Some(false)))
    }

    fn count(&self, key: &str, most: usize) -> Result<Option<usize>> {
        self.parsed(key, &format!("a whole number from 1 to {most}"), |value| {
            value.parse().ok().filter(|count| (1..=most).contains(count))
        })
    }

    fn size(&self, key: &str) -> Result<Option<u64>> {
        self.parsed(key, "a size such as 256MB or 2GB", parse_size)
    }

    pub fn default_parallel(&self) -> Result<Option<usize>> {
        if matches!(self.get("default_parallel"), Some("0" | "-1")) {
            Ok(None)
        } else {
            self.count("default_parallel", MAX_PARALLEL)
        }
    }

    pub fn output_codec(&self, storer: &FunctionSpec) -> Result<Codec> {
        let is_on = |key: &str| self.get(key).is_some_and(|value| value.eq_ignore_ascii_case("true"));
        let of_hive = takes_hives_codec(storer).then_some(HIVE_COMPRESSION_KEYS);
        let Some((_, key, default)) = COMPRESSION_KEYS.into_iter().chain(of_hive).find(|(switch, ..)| is_on(switch))
        else {
            return Ok(Codec::Plain);
        };

        let under_any_key = COMPRESSION_KEYS.iter().find_map(|(_, other, _)| self.get(other));
        let class = self.get(key).or(under_any_key).or(default);
        Codec::of_hadoop_class(class.with_context(|| format!("output compression is on, but `{key}` names no codec"))?)
    }

    pub fn optimizer_options(&self) -> Result<crate::optimize::Options> {
        let disabled = self.get("pig.optimizer.rules.disabled").into_iter().flat_map(|rules| rules.split(','));
        Ok(crate::optimize::Options {
            disabled_rules: disabled.map(|rule| rule.trim().to_owned()).collect(),
            small_input_bytes: self.size("pig.exec.small.input")?.unwrap_or(SMALL_INPUT_BYTES),
        })
    }

    pub fn effort(&self) -> Result<Effort> {
        let seconds = self.count("pig.illustrate.seconds", MAX_ILLUSTRATE_SECONDS)?.unwrap_or(ILLUSTRATE_SECONDS);
        let whole_rows = self.count("pig.illustrate.rows", MAX_ILLUSTRATE_ROWS)?.unwrap_or(ILLUSTRATE_ROWS);
        Ok(Effort { whole_rows, patience: Duration::from_secs(seconds as u64) })
    }

    /// The setting can lower the engine's limit, and not raise it.
    fn memory_limit(&self, engine: Option<&Engine>) -> Result<usize> {
        let wanted = self.size("pig.memory.limit")?.map(|bytes| bytes as usize);
        let of_engine = engine.map(|engine| engine.0.memory_limit);
        Ok(wanted.into_iter().chain(of_engine).min().unwrap_or_else(default_memory_limit))
    }

    fn zone(&self) -> Result<Zone> {
        let expected = "a time zone such as Europe/Oslo or +05:30";
        let zone = self.parsed("pig.datetime.default.tz", expected, |id| Zone::parse(id.as_bytes()))?;
        Ok(zone.unwrap_or_else(Zone::of_system))
    }

    pub fn settings(&self, folder: &Path, monitor: Arc<Monitor>, engine: Option<&Engine>) -> Result<Settings> {
        Ok(Settings {
            threads: self.config.threads(),
            memory_limit: self.memory_limit(engine)?,
            batch_rows: self.count("pig.exec.batch.rows", MAX_BATCH_ROWS)?.unwrap_or(BATCH_ROWS),
            split_bytes: self.size("pig.exec.split.size")?.map(|bytes| bytes.max(1)),
            spill_folder: self.config.temporary_folder(),
            folder: folder.into(),
            zone: self.zone()?,
            null_markers: NullMarkers::parse(self.get(NullMarkers::KEY)),
            gate: self.config.gate.clone(),
            monitor,
            shared: engine.map(|engine| engine.0.clone()),
        })
    }
}
