//! Reading and writing files: the loader and storer traits, a file for each format, and what the formats share.

mod bin_storage;
mod bzip2_blocks;
mod codec;
mod config;
mod json_loader;
mod json_storage;
mod json_text;
mod lines;
mod output;
mod paths;
mod pig_storage;
mod schema_file;
mod separators;
mod syncer;
mod text_loader;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
pub use codec::{Codec, open_decoded};
#[allow(unused_imports)]
pub use config::{Config, without_secrets};
pub use lines::line_number;
pub use output::{Output, PartWriter, Piece};
pub use paths::{InputFile, Location, Places, children, is_hidden};
use serde::{Deserialize, Serialize};

use crate::batch::{Batch, Need, SourceChunk};
use crate::syntax::ast::FunctionSpec;
use crate::syntax::{Diagnostic, Span};
use crate::types::Schema;

/// Takes rows and the text that they were cut from. It gives false when it wants no more.
pub type Emit<'a> = &'a mut dyn FnMut(Batch, Option<&SourceChunk>) -> Result<bool>;
/// One task's rows.
pub type Part<'a> = Box<dyn FnOnce(Emit) -> Result<()> + Send + 'a>;
/// A split's parts. They are taken in turn, and then run side by side.
pub type Parts<'a> = Box<dyn Iterator<Item = Result<Part<'a>>> + Send + 'a>;

/// A share of the input. Splits depend on the files alone, never on the number of threads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Split {
    /// Small files, each read whole.
    Files(Vec<InputFile>),
    /// The records that start in these bytes of a plain file.
    Range(InputFile, Range<u64>),
    /// A large file that can only be read from its start.
    Stream(InputFile),
}

/// What a LOAD asks of its loader.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Request {
    /// The number of fields in the schema. Without one, rows keep their own widths.
    pub width: Option<usize>,
    /// What `Loader::schema` gave.
    pub data_schema: Option<Schema>,
    pub need: Need,
    /// Ends a record in place of a line end.
    pub record_delimiter: Option<Vec<u8>>,
    pub split_bytes: u64,
}

pub trait Loader: Send + Sync {
    /// The schema that the data itself has. The input need not exist yet.
    fn schema(&self, _location: &Location) -> Result<Option<Schema>> {
        Ok(None)
    }

    fn splits(&self, files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>>;

    /// Fields may be bytearrays whatever the schema says: the plan casts those that it uses.
    fn open<'a>(&'a self, split: &'a Split, request: &'a Request) -> Result<Parts<'a>>;
}

/// A format whose files can be joined end to end.
pub trait Storer: Send + Sync {
    fn write(&self, rows: &Batch, out: &mut PartWriter) -> Result<()>;

    /// The names and contents of hidden files that describe the parts.
    fn side_files(&self) -> Vec<(&'static str, Vec<u8>)> {
        Vec::new()
    }

    fn overwrites(&self) -> bool {
        false
    }
}

const LOADERS: [&str; 4] = ["PigStorage", "TextLoader", "BinStorage", "JsonLoader"];
const STORERS: [&str; 3] = ["PigStorage", "BinStorage", "JsonStorage"];

fn short_name(spec: &FunctionSpec) -> &str {
    spec.name.strip_prefix("org.apache.pig.builtin.").unwrap_or(&spec.name)
}

fn unknown(role: &str, spec: &FunctionSpec, known: &[&str]) -> Diagnostic {
    Diagnostic::new(Span::default(), format!("there is no {role} named `{}`", spec.name))
        .note(format!("the {role}s are {}", known.join(", ")))
        .suggest(short_name(spec), known.iter().copied())
}

pub fn loader(spec: &FunctionSpec) -> Result<Arc<dyn Loader>> {
    Ok(match short_name(spec) {
        "PigStorage" => Arc::new(pig_storage::PigStorage::new(&spec.arguments, None)?),
        "TextLoader" => Arc::new(text_loader::TextLoader),
        "BinStorage" => Arc::new(bin_storage::BinStorage),
        "JsonLoader" => Arc::new(json_loader::JsonLoader::new(&spec.arguments)?),
        _ => bail!(unknown("loader", spec, &LOADERS)),
    })
}

pub fn storer(spec: &FunctionSpec, schema: Option<&Schema>) -> Result<Arc<dyn Storer>> {
    Ok(match short_name(spec) {
        "PigStorage" => Arc::new(pig_storage::PigStorage::new(&spec.arguments, schema)?),
        "BinStorage" => Arc::new(bin_storage::BinStorage),
        "JsonStorage" => Arc::new(json_storage::JsonStorage::new(schema)?),
        _ => bail!(unknown("storer", spec, &STORERS)),
    })
}

/// The path as the user would write it: from the working folder, if it is under that.
pub fn shown(path: &Path) -> String {
    let short = std::env::current_dir().ok().and_then(|folder| path.strip_prefix(folder).ok());
    short.filter(|short| !short.as_os_str().is_empty()).unwrap_or(path).display().to_string()
}
