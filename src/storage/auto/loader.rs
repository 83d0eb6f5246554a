//! Reads files as AutoStorage's options say. Nothing is guessed here.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};

use super::format::Format;
use super::options::Options;
use super::table::TableLoader;
use super::{json, logs};
use crate::batch::{Batch, SourceChunk};
use crate::storage::hive::{splits_by_partition, with_partition_values};
use crate::storage::text::json::loader::JsonLoader;
use crate::storage::{InputFile, Loader, Location, Part, Parts, Request, Split, formats};
use crate::syntax::pig::ast::FunctionSpec;
use crate::types::Schema;

/// Gives the text in a batch its types.
type Typing = fn(Batch, &SourceChunk, &Request) -> Result<Batch>;

pub struct AutoLoader {
    files: Arc<dyn Loader>,
    typing: Option<Typing>,
    folder_keys: Vec<String>,
    /// A loader is made for one pass, and its parts borrow this.
    request_of_files: OnceLock<Request>,
}

/// The loader of the files' own fields.
pub fn of_files(options: &Options) -> Result<Arc<dyn Loader>> {
    let format = options.format.context("AutoStorage cannot be used here without `-format`")?;
    let name = match format {
        Format::Delimited => {
            return Ok(Arc::new(TableLoader::new(
                options.table.clone(),
                options.folders.as_deref().unwrap_or_default(),
            )?));
        }
        Format::Json => return Ok(Arc::new(JsonLoader::automatic())),
        Format::CommonLog | Format::CombinedLog => return Ok(Arc::new(logs::loader(format))),
        Format::Lines => "TextLoader",
        Format::Xml => "XMLLoader",
        Format::Parquet => "ParquetLoader",
        Format::Orc => "OrcStorage",
        Format::Avro => "AvroStorage",
        Format::Sequence => "SequenceFileLoader",
        Format::Binary => "BinStorage",
    };
    formats::loader(&FunctionSpec { name: name.to_owned(), arguments: Vec::from_iter(options.element.clone()) })
}

impl AutoLoader {
    pub fn new(arguments: &[String]) -> Result<AutoLoader> {
        let options = Options::parse(arguments)?;
        let typing: Option<Typing> = match options.format {
            Some(Format::Json) => Some(json::typed),
            Some(Format::CommonLog | Format::CombinedLog) => Some(logs::typed),
            _ => None,
        };

        let files = of_files(&options)?;
        let folder_keys = options.folders.unwrap_or_default();
        Ok(AutoLoader { files, typing, folder_keys, request_of_files: OnceLock::new() })
    }

    fn without_folders(&self, request: &Request) -> Request {
        let mut own = request.clone();
        if let Some(schema) = request.data_schema.as_ref().filter(|_| !self.folder_keys.is_empty()) {
            let width = schema.len().saturating_sub(self.folder_keys.len());
            let first_fields = |schema: &Schema| schema.iter().take(width).cloned().collect();

            own.data_schema = Some(first_fields(schema));
            own.declared = request.declared.as_ref().map(first_fields);
            own.width = Some(width);
        }
        own
    }
}

impl Loader for AutoLoader {
    fn prepare(&self, location: &Location, request: &mut Request) -> Result<()> {
        let mut own = self.without_folders(request);
        self.files.prepare(location, &mut own)?;
        request.prepared = own.prepared;
        Ok(())
    }

    fn is_compact(&self) -> bool {
        self.files.is_compact()
    }

    fn can_skip(&self) -> bool {
        self.files.can_skip()
    }

    fn row_count(&self, file: &InputFile) -> Result<Option<u64>> {
        self.files.row_count(file)
    }

    fn splits(&self, files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>> {
        if self.folder_keys.is_empty() {
            return self.files.splits(files, request);
        }
        splits_by_partition(&*self.files, &files, request)
    }

    fn open<'a>(&'a self, split: &'a Split, request: &'a Request) -> Result<Parts<'a>> {
        let own = self.request_of_files.get_or_init(|| self.without_folders(request));
        let mut parts = self.files.open(split, own)?;

        if let Some(typing) = self.typing {
            parts = Box::new(parts.map(move |part| Ok(with_types(part?, typing, own))));
        }
        if let (Some(width), [_, ..]) = (own.width, &self.folder_keys[..]) {
            parts = with_partition_values(parts, split, self.folder_keys.iter().map(String::as_str), width);
        }
        Ok(parts)
    }
}

fn with_types<'a>(part: Part<'a>, typing: Typing, request: &'a Request) -> Part<'a> {
    Box::new(move |emit| {
        part(&mut |rows, source| match source {
            Some(chunk) if !rows.is_empty() => {
                let source = SourceChunk { cut_rows: Some(rows.clone()), ..chunk.clone() };
                emit(typing(rows, chunk, request)?, Some(&source))
            }
            _ => emit(rows, source),
        })
    })
}
