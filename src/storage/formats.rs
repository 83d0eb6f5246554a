//! Finds a loader or a storer by the name that a script gives it.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::auto::AutoLoader;
use super::binary::avro::{AvroLoader, AvroOptions, AvroStorer};
use super::binary::bin_storage::BinStorage;
#[cfg(feature = "orc")]
use super::binary::orc::{OrcLoader, OrcStorer};
#[cfg(feature = "parquet")]
use super::binary::parquet::{ParquetLoader, ParquetStorer};
use super::binary::sequence_loader::{SequenceFileLoader, SequenceFileStorage};
use super::text::csv::loader::CsvLoader;
use super::text::csv::storage::CsvStorage;
use super::text::delimited::multi_storage::MultiStorage;
use super::text::delimited::pig_storage::PigStorage;
use super::text::json::loader::JsonLoader;
use super::text::json::maps::{JsonMaps, NESTED_OPTION};
use super::text::json::storage::JsonStorage;
use super::text::other::fixed_width::{FixedWidthLoader, FixedWidthStorer};
use super::text::other::regex_loader::RegexLoader;
use super::text::other::text_loader::TextLoader;
use super::text::other::xml_loader::XmlLoader;
use super::{Loader, Storer, hive};
use crate::syntax::pig::ast::FunctionSpec;
use crate::syntax::{Diagnostic, Span};
use crate::types::Schema;

type NewLoader = fn(&[String]) -> Result<Arc<dyn Loader>>;
type NewStorer = fn(&[String], Option<&Schema>) -> Result<Box<dyn Storer>>;

pub const OVERWRITE_OPTION: &str = "-overwrite";

/// The packages in which Java has these classes. A script may also leave the package out.
/// The first that fits is taken, so a package comes before the one that holds it.
const PACKAGES: [&str; 5] = [
    "org.apache.pig.builtin.",
    "org.apache.pig.piggybank.storage.apachelog.",
    "org.apache.pig.piggybank.storage.",
    "org.apache.parquet.pig.",
    "parquet.pig.",
];

const LOADERS: &[(&str, NewLoader)] = &[
    ("PigStorage", |arguments| Ok(Arc::new(PigStorage::new(arguments, None)?))),
    ("AutoStorage", |arguments| Ok(Arc::new(AutoLoader::new(arguments)?))),
    ("TextLoader", |_| Ok(Arc::new(TextLoader))),
    ("BinStorage", |_| Ok(Arc::new(BinStorage))),
    ("JsonLoader", json_loader),
    ("CSVExcelStorage", |arguments| Ok(Arc::new(CsvStorage::new(arguments, None)?.loader))),
    ("CSVLoader", |arguments| {
        Ok(Arc::new(CsvLoader { drops_empty_last_field: true, ..CsvStorage::new(arguments, None)?.loader }))
    }),
    ("AvroStorage", |arguments| Ok(Arc::new(AvroLoader::new(AvroOptions::builtin(arguments)?)))),
    #[cfg(feature = "parquet")]
    ("ParquetLoader", |arguments| Ok(Arc::new(ParquetLoader::new(arguments)?))),
    #[cfg(feature = "orc")]
    ("OrcStorage", |_| Ok(Arc::new(OrcLoader::default()))),
    ("SequenceFileLoader", |_| Ok(Arc::new(SequenceFileLoader))),
    ("HiveColumnarLoader", hive::columnar_loader),
    ("HiveFiles", hive::loader),
    ("XMLLoader", |arguments| Ok(Arc::new(XmlLoader::new(arguments)?))),
    ("MyRegExLoader", |arguments| Ok(Arc::new(RegexLoader::new(arguments)?))),
    ("CommonLogLoader", |_| Ok(Arc::new(RegexLoader::common_log()))),
    ("CombinedLogLoader", |_| Ok(Arc::new(RegexLoader::combined_log()))),
    ("FixedWidthLoader", |arguments| Ok(Arc::new(FixedWidthLoader::new(arguments)?))),
    ("PigStorageSchema", |arguments| Ok(Arc::new(PigStorage::new(&with_schema_option(arguments), None)?))),
    ("avro.AvroStorage", |arguments| Ok(Arc::new(AvroLoader::new(AvroOptions::piggybank(arguments)?)))),
    ("com.twitter.elephantbird.pig.load.JsonLoader", |arguments| Ok(Arc::new(JsonMaps::new(arguments)?))),
];

const STORERS: &[(&str, NewStorer)] = &[
    ("PigStorage", |arguments, schema| Ok(Box::new(PigStorage::new(arguments, schema)?))),
    ("AutoStorage", super::one_file::storer),
    ("BinStorage", |_, _| Ok(Box::new(BinStorage))),
    ("JsonStorage", |_, schema| Ok(Box::new(JsonStorage::new(schema)?))),
    ("CSVExcelStorage", |arguments, schema| Ok(Box::new(CsvStorage::new(arguments, schema)?))),
    ("AvroStorage", |arguments, schema| Ok(Box::new(AvroStorer::new(AvroOptions::builtin(arguments)?, schema)?))),
    #[cfg(feature = "parquet")]
    ("ParquetStorer", |arguments, schema| Ok(Box::new(ParquetStorer::new(arguments, schema)?))),
    #[cfg(feature = "orc")]
    ("OrcStorage", |arguments, schema| Ok(Box::new(OrcStorer::new(arguments, schema)?))),
    ("SequenceFileStorage", |_, schema| Ok(Box::new(SequenceFileStorage::new(schema)?))),
    ("HiveColumnarStorage", hive::columnar_storer),
    ("HiveFiles", hive::storer),
    ("MultiStorage", |arguments, schema| Ok(Box::new(MultiStorage::new(arguments, schema)?))),
    ("FixedWidthStorer", |arguments, schema| Ok(Box::new(FixedWidthStorer::new(arguments, schema)?))),
    ("PigStorageSchema", |arguments, schema| Ok(Box::new(PigStorage::new(&with_schema_option(arguments), schema)?))),
    ("avro.AvroStorage", |arguments, schema| {
        Ok(Box::new(AvroStorer::new(AvroOptions::piggybank(arguments)?, schema)?))
    }),
];

/// Pig's own JsonLoader and elephant-bird's have one name, and only the latter has this option.
fn json_loader(arguments: &[String]) -> Result<Arc<dyn Loader>> {
    if arguments.first().is_some_and(|first| first.starts_with(NESTED_OPTION)) {
        return Ok(Arc::new(JsonMaps::new(arguments)?));
    }
    Ok(Arc::new(JsonLoader::new(arguments)?))
}

/// PigStorageSchema is PigStorage with `-schema`.
fn with_schema_option(arguments: &[String]) -> [String; 2] {
    [arguments.first().map_or("\t", String::as_str), "-schema"].map(str::to_owned)
}

/// The constructor among `known` that has this name. `role` is "loader" or "storer", for the error.
fn find<New: Copy>(role: &str, name: &str, known: &[(&str, New)]) -> Result<New> {
    let short = PACKAGES.iter().find_map(|package| name.strip_prefix(package)).unwrap_or(name);
    if let Some((_, new)) = known.iter().find(|(own_name, _)| *own_name == short) {
        return Ok(*new);
    }

    let names: Vec<&str> = known.iter().map(|(name, _)| *name).filter(|name| !name.contains('.')).collect();
    let error = Diagnostic::new(Span::default(), format!("there is no {role} named `{name}`"));
    bail!(error.note(format!("the {role}s are {}", names.join(", "))).suggest(short, names))
}

pub fn loader(spec: &FunctionSpec) -> Result<Arc<dyn Loader>> {
    find("loader", &spec.name, LOADERS)?(&spec.arguments)
}

pub fn storer(spec: &FunctionSpec, schema: Option<&Schema>) -> Result<Box<dyn Storer>> {
    find("storer", &spec.name, STORERS)?(&spec.arguments, schema)
}

/// Takes `-overwrite`, which every storer has, out of a storer's arguments. Returns whether it asks to overwrite.
///
/// It is an argument of its own, or stands among other options. As in Apache Pig, `true` or `false` may follow it.
pub fn take_overwrite_option(spec: &mut FunctionSpec) -> bool {
    // Apache Pig's PigStorage takes its options with no dash or two as well.
    let is_among_options = spec.name.ends_with("PigStorage") && spec.arguments.len() == 2;
    let is_option =
        |word: &&str| *word == OVERWRITE_OPTION || is_among_options && word.trim_start_matches('-') == "overwrite";

    let place_in = |argument: &String| argument.split_whitespace().position(|word| is_option(&word));
    let mut from_last = spec.arguments.iter().enumerate().rev();
    let found = from_last.find_map(|(number, argument)| Some((number, place_in(argument)?)));
    let Some((number, at)) = found else { return false };

    let mut words: Vec<&str> = spec.arguments[number].split_whitespace().collect();
    words.remove(at);
    let flag = words.get(at).and_then(|word| word.to_lowercase().parse::<bool>().ok());
    if flag.is_some() {
        words.remove(at);
    }

    let others = words.join(" ");
    if others.is_empty() {
        spec.arguments.remove(number);
    } else {
        spec.arguments[number] = others;
    }
    flag.unwrap_or(true)
}

pub fn has_loader(name: &str) -> bool {
    find("loader", name, LOADERS).is_ok()
}

pub fn has_storer(name: &str) -> bool {
    find("storer", name, STORERS).is_ok()
}

/// The error for an option that the loader or storer named `owner` lacks.
pub fn unknown_option(owner: &str, option: &str, known: &[&str]) -> Diagnostic {
    Diagnostic::new(Span::default(), format!("{owner} has no option `{option}`"))
        .note(format!("its options are {}", known.join(", ")))
        .suggest(option, known.iter().copied())
}
