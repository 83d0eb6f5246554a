//! Reading Parquet files.

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use arrow_schema::{DataType, Fields};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Encoding;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};

use super::footer::{Footer, start_of};
use crate::locking::lock;
use crate::storage::binary::arrange::Matching;
use crate::storage::binary::arrow_files::{self, BATCH_ROWS, Selection, guarded, map_leaves};
use crate::storage::binary::from_arrow;
use crate::storage::binary::merge::Merging;
use crate::storage::binary::random_access::RandomAccess;
use crate::storage::splits::read_ranges;
use crate::storage::{Config, Emit, InputFile, Loader, Location, Parts, Request, Split};
use crate::syntax::pig::parse_schema;
use crate::types::Schema;

const BY_POSITION_KEY: &str = "parquet.pig.column.index.access";

#[derive(Default)]
pub struct ParquetLoader {
    /// What the script or a table gives, in place of the files' own schema.
    schema: Option<Schema>,
    /// Whether fields are found by their position, and not by their name.
    by_position: bool,
    /// A file's splits come one after another, and its footer can be large.
    last_footer: Mutex<Option<(Arc<Path>, Arc<Footer>)>>,
}

impl ParquetLoader {
    pub fn new(arguments: &[String]) -> Result<ParquetLoader> {
        ensure!(arguments.len() <= 2, "ParquetLoader takes a schema, and 'true' to find its fields by position");

        let schema = match arguments.first() {
            Some(text) if !text.trim().is_empty() => Some(parse_schema(text)?),
            _ => None,
        };
        let by_position = arguments.get(1).is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
        Ok(ParquetLoader { schema, by_position, ..ParquetLoader::default() })
    }

    pub fn of_schema(schema: Schema) -> ParquetLoader {
        ParquetLoader { schema: Some(schema), ..ParquetLoader::default() }
    }

    fn is_by_position(&self, config: &Config) -> bool {
        self.by_position || config.is_true(BY_POSITION_KEY)
    }

    fn cached_footer(&self, file: &InputFile, access: &RandomAccess) -> Result<Arc<Footer>> {
        if let Some((path, footer)) = &*lock(&self.last_footer)
            && *path == file.path
        {
            return Ok(footer.clone());
        }

        let footer = Arc::new(Footer::read(access)?);
        *lock(&self.last_footer) = Some((file.path.clone(), footer.clone()));
        Ok(footer)
    }

    /// Emits the row groups that start in the range. Returns false if `emit` wants no more.
    fn read(&self, file: &InputFile, range: Range<u64>, request: &Request, emit: Emit) -> Result<bool> {
        let access = RandomAccess::open(file)?;
        let footer = self.cached_footer(file, &access)?;

        let by_position = self.is_by_position(&request.config);
        let matching = Matching { is_declared: self.schema.is_some(), by_position };
        let selection = Selection::new(file, &footer.fields, request, matching)?;
        let schema = footer.metadata.file_metadata().schema_descr();
        let mask = ProjectionMask::roots(schema, selection.used.iter().copied());

        for (index, group) in footer.metadata.row_groups().iter().enumerate() {
            if !range.contains(&start_of(group)) {
                continue;
            }

            let batches = guarded(|| open_row_group(&access, &footer, index, &mask))?;
            if !selection.emit(batches, group.num_rows() as u64, emit)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Fetches the group's column chunks that `mask` includes, and gives a reader that decodes them.
fn open_row_group(
    access: &RandomAccess,
    footer: &Footer,
    index: usize,
    mask: &ProjectionMask,
) -> Result<ParquetRecordBatchReader> {
    let group = footer.metadata.row_group(index);

    let mut ranges = Vec::new();
    for (leaf, chunk) in group.columns().iter().enumerate() {
        if mask.leaf_included(leaf) {
            let (start, len) = chunk.byte_range();
            ranges.push(start..start + len);
        }
    }
    let held = access.holding(ranges)?;

    let schema = arrow_schema::Schema::new(with_dictionaries(&footer.fields, group));
    let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
    let metadata = ArrowReaderMetadata::try_new(footer.metadata.clone(), options)?;

    let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(held, metadata)
        .with_row_groups(vec![index])
        .with_projection(mask.clone())
        .with_batch_size(BATCH_ROWS);
    Ok(builder.build()?)
}

/// Asks for strings that are all in a dictionary as its entries, so that they are not copied.
fn with_dictionaries(fields: &Fields, group: &RowGroupMetaData) -> Fields {
    let mut chunks = group.columns().iter();
    let mut as_dictionary = |ty: &DataType| {
        let is_in_dictionary = chunks.next().is_some_and(is_all_dictionary_encoded);
        match ty {
            DataType::Utf8 | DataType::Binary if is_in_dictionary => {
                DataType::Dictionary(DataType::Int32.into(), ty.clone().into())
            }
            _ => ty.clone(),
        }
    };

    fields.iter().map(|field| map_leaves(field, &mut as_dictionary)).collect()
}

fn is_all_dictionary_encoded(chunk: &ColumnChunkMetaData) -> bool {
    let Some(encodings) = chunk.page_encoding_stats_mask() else { return false };
    encodings.is_only(Encoding::RLE_DICTIONARY) || encodings.is_only(Encoding::PLAIN_DICTIONARY)
}

impl Loader for ParquetLoader {
    fn schema(&self, location: &Location) -> Result<Option<Schema>> {
        if self.schema.is_some() {
            return Ok(self.schema.clone());
        }

        let merging = Merging { by_position: self.is_by_position(&location.places.config), ..Merging::of("parquet") };
        merging.schema(&location.files_so_far()?, |file| {
            let footer = Footer::read(&RandomAccess::open(file)?)?;
            Ok(Some(from_arrow::pig_schema(&footer.fields)))
        })
    }

    fn is_compact(&self) -> bool {
        true
    }

    fn row_count(&self, file: &InputFile) -> Result<Option<u64>> {
        let footer = self.cached_footer(file, &RandomAccess::open(file)?)?;
        Ok(Some(footer.metadata.file_metadata().num_rows() as u64))
    }

    fn splits(&self, files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>> {
        arrow_files::splits(files, request, |file| {
            let footer = self.cached_footer(file, &RandomAccess::open(file)?)?;
            Ok(footer.metadata.row_groups().iter().map(start_of).collect())
        })
    }

    fn open<'a>(&'a self, split: &'a Split, request: &'a Request) -> Result<Parts<'a>> {
        read_ranges(split, move |file, range, emit| self.read(file, range, request, emit))
    }
}
