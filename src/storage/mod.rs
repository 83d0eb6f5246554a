//! Reading and writing files: the loader and storer traits, the formats, and what they share.

mod auto;
mod binary;
mod codec;
pub mod column_type;
mod conform;
mod formats;
mod hive;
mod one_file;
mod output;
mod places;
mod predicate;
mod schema_file;
mod splits;
mod text;
mod type_codes;

use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::ops::Range;

use anyhow::{Result, bail};
use auto::AUTO_STORAGE;
pub use auto::{examine, load_statement};
pub use binary::arrow_stream;
#[cfg(feature = "arrow")]
pub use binary::{arrow_files::is_guarded, to_arrow::Table as ArrowTable};
use bytes::Bytes;
pub use codec::{Codec, decoded};
pub use formats::{OVERWRITE_OPTION, has_loader, has_storer, loader, storer, take_overwrite_option};
pub use hive::{TABLE_SETTINGS, escape_partition_value, unescape_partition_value};
pub use one_file::{FileFormat, is_auto_storage};
pub use output::{
    Attempt, Folders, Output, PartWriter, Piece, Published, STANDARD_OUTPUT, Staging, Subfolder, TaskWriter,
    is_standard_output, is_standard_output_closed, refuse_existing,
};
pub use places::{
    CatalogChanges, Config, Entry, FileSystem, InputFile, KeptFiles, Location, Places, STANDARD_STREAM, ScratchTree,
    are_on_one_file_system, core_count, is_hidden, is_remote, is_root, overlap, overlapping, read_properties,
    read_site_file, shown, take_standard_input, transfer, url_of,
};
pub use predicate::{Operand, Predicate, Test};
use serde::{Deserialize, Serialize};
pub use text::{advice::FIX_MARK, encoding_named, fix_for_cast, for_each_place, line_number, parse_delimiter};

use crate::batch::{Batch, Need, SourceChunk};
pub use crate::syntax::without_secrets;
use crate::types::{Schema, Zone};

/// Starts the name of whatever is not whole yet.
const TEMPORARY_PREFIX: &str = "._temporary-";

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
    /// The records that start in these bytes of a file.
    Range(InputFile, Range<u64>),
    /// A large file that can only be read from its start.
    Stream(InputFile),
    /// What a loader in another language made of its own input.
    Opaque(Vec<u8>),
}

/// What a LOAD asks of its loader.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Request {
    /// The number of fields in the schema. Without one, rows keep their own widths.
    pub width: Option<usize>,
    /// What `Loader::schema` gave.
    pub data_schema: Option<Schema>,
    /// What AS gave.
    pub declared: Option<Schema>,
    /// The fields that the plan uses. A loader may leave the others null.
    pub need: Need,
    /// The rows that the plan uses. It is set as a pass starts, for a loader that `can_skip`.
    pub predicate: Predicate,
    /// The most input that a worker should take into memory at once. It is set as a pass starts.
    pub working_bytes: usize,
    /// The bytes that end a record, in place of a line end.
    pub record_delimiter: Option<Vec<u8>>,
    /// The encoding that a table has for its text, in place of the session's.
    pub encoding: Option<String>,
    /// About how much input makes one split.
    pub split_bytes: u64,
    /// The zone of datetimes that name none.
    pub zone: Zone,
    pub config: Config,
    /// What `Loader::prepare` has noted.
    pub prepared: Option<String>,
}

pub trait Loader: Send + Sync {
    /// The schema that the data itself has. The input need not exist yet.
    fn schema(&self, _location: &Location) -> Result<Option<Schema>> {
        Ok(None)
    }

    /// Runs just before `splits`, to note in the request what reading needs from other files.
    fn prepare(&self, _location: &Location, _request: &mut Request) -> Result<()> {
        Ok(())
    }

    /// Whether the format compresses its own contents, so that there is more data than the files' sizes suggest.
    fn is_compact(&self) -> bool {
        false
    }

    /// Whether it can pass over rows that `Request::predicate` rules out.
    fn can_skip(&self) -> bool {
        false
    }

    /// The number of rows in a file, if its footer tells. The optimizer orders joins by it.
    fn row_count(&self, _file: &InputFile) -> Result<Option<u64>> {
        Ok(None)
    }

    /// Shares the files out among tasks.
    fn splits(&self, files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>>;

    /// Fields may be bytearrays whatever the schema says: the plan casts those that it uses. Reading is left to the
    /// parts, since other workers wait while this runs.
    fn open<'a>(&'a self, split: &'a Split, request: &'a Request) -> Result<Parts<'a>>;
}

/// What a storer may know when its job starts.
pub struct Target<'a> {
    pub places: &'a Places,
    /// What the folder's name or the settings ask for.
    pub codec: Codec,
    pub zone: Zone,
    /// The most input that a worker should take into memory at once.
    #[cfg_attr(not(feature = "arrow"), allow(dead_code))]
    pub working_bytes: usize,
}

impl Target<'_> {
    /// The codec for a format that compresses its own blocks: what its options chose, or else its own setting, `key`,
    /// or else the general codec, or else the format's default.
    fn codec_of_blocks(&self, chosen: Option<Codec>, key: &str, default: Codec) -> Result<Codec> {
        let set = match self.places.config.get(key) {
            Some(name) => Some(Codec::named(&name)?),
            None => None,
        };
        let general = if self.codec == Codec::Plain { default } else { self.codec };
        Ok(chosen.or(set).unwrap_or(general))
    }
}

/// How what a storer writes is made into files.
#[derive(Clone, Default)]
pub struct Framing {
    /// The bytes with which each part file starts.
    pub header: Vec<u8>,
    /// What stands between the rows of two tasks, where the storer `makes_one_file`.
    pub separator: &'static [u8],
    /// The bytes with which the file ends, where the storer `makes_one_file`.
    pub footer: &'static [u8],
    /// The end of each part's name, before the codec's suffix.
    pub suffix: &'static str,
    /// The codec for whole files. It is `Plain` for a format that compresses its own contents.
    pub codec: Codec,
    /// Rows are gathered until they take this much memory, and then written by one call.
    pub block_bytes: usize,
    /// Whether each call writes a file of its own, which only `Storer::join` can join to others.
    pub writes_files: bool,
}

pub trait Storer: Send + Sync {
    /// Whether the output is one file, and not a folder of parts.
    fn makes_one_file(&self) -> bool {
        false
    }

    /// Runs before `start` where the output is one file, with the same random bytes in each process that writes to it.
    fn share_sync_mark(&mut self, _mark: [u8; 16]) {}

    /// Runs once, before any rows are written.
    fn start(&mut self, target: &Target) -> Result<Framing> {
        Ok(Framing { codec: target.codec, ..Framing::default() })
    }

    /// Appends the rows to a part file. Many tasks call it at once.
    fn write(&self, rows: &Batch, out: &mut PartWriter) -> Result<()>;

    /// Makes one file of any number that `write` made, where `Framing::writes_files` is set.
    fn join(&self, _files: &mut dyn Iterator<Item = Result<Bytes>>, _out: &mut (dyn Write + Send)) -> Result<()> {
        bail!("these files are joined end to end")
    }

    /// Sends rows to sub-folders by some of their fields.
    fn folders(&self) -> Option<&Folders> {
        None
    }

    /// The names and contents of hidden files that describe the parts.
    fn side_files(&self) -> Vec<(&'static str, Vec<u8>)> {
        Vec::new()
    }

    /// Whether the script has asked for the side files, so that standard output cannot take the rows.
    fn needs_side_files(&self) -> bool {
        !self.side_files().is_empty()
    }
}

/// Bytes that no other run will draw.
fn unique_bytes() -> [u8; 16] {
    let halves: [u64; 2] = [0, 1].map(|half| RandomState::new().hash_one(half));
    bytemuck::cast(halves)
}

fn unique_number() -> u64 {
    u128::from_le_bytes(unique_bytes()) as u64
}

/// A hidden name for something that is not whole yet. Unlike a `Claim`'s names, no later run removes it.
pub fn unique_name() -> String {
    format!("{TEMPORARY_PREFIX}{:x}", unique_number())
}
