//! Reading ORC files.

use std::io;
use std::ops::Range;

use anyhow::{Result, ensure};
use arrow_schema::{DataType, Fields};
use bytes::Bytes;
use orc_rust::projection::ProjectionMask;
use orc_rust::reader::ChunkReader;
use orc_rust::stripe::StripeMetadata;
use orc_rust::{ArrowReader, ArrowReaderBuilder};

use super::{MAGIC, tail};
use crate::storage::binary::arrange::Matching;
use crate::storage::binary::arrow_files::{self, BATCH_ROWS, Selection, guarded, map_leaves};
use crate::storage::binary::from_arrow;
use crate::storage::binary::merge::Merging;
use crate::storage::binary::random_access::RandomAccess;
use crate::storage::splits::read_ranges;
use crate::storage::{Emit, InputFile, Loader, Location, Parts, Request, Split};
use crate::types::Schema;

/// Seconds with nine places. Only as a decimal does the library give every timestamp, whatever its year and its digits.
const TIMESTAMP_AS_DECIMAL: DataType = DataType::Decimal128(38, 9);

impl ChunkReader for RandomAccess {
    type T = io::Cursor<Bytes>;

    fn len(&self) -> u64 {
        self.size
    }

    fn get_read(&self, start: u64) -> io::Result<Self::T> {
        self.reader_from(start)
    }

    fn get_bytes(&self, start: u64, len: u64) -> io::Result<Bytes> {
        self.bytes(start, len)
    }
}

pub struct OrcLoader {
    /// A table's schema, in place of the files' own.
    pub schema: Option<Schema>,
}

/// A file whose footer has been read and checked.
struct OrcFile {
    builder: ArrowReaderBuilder<RandomAccess>,
    fields: Fields,
}

impl OrcFile {
    fn open(file: &InputFile) -> Result<OrcFile> {
        let access = RandomAccess::open(file)?;
        guarded(|| OrcFile::read_footer(&access)).map_err(|error| access.explain(error, MAGIC.as_bytes(), "an ORC"))
    }

    fn read_footer(access: &RandomAccess) -> Result<OrcFile> {
        tail::check(access)?;
        let builder = ArrowReaderBuilder::try_new(access.clone())?;
        let fields = builder.schema().fields().clone();

        let footer = builder.file_metadata();
        let stripes = footer.stripe_metadatas();
        let row_count: u64 = stripes.iter().map(StripeMetadata::number_of_rows).sum();
        ensure!(row_count == footer.number_of_rows(), "its counts of rows differ");
        ensure!(stripes.iter().all(|stripe| stripe.offset() < access.size), "a stripe is not in the file");

        Ok(OrcFile { builder, fields })
    }

    fn stripes(&self) -> &[StripeMetadata] {
        self.builder.file_metadata().stripe_metadatas()
    }

    /// Hive wraps each row of a transactional table in five fields that tell of the change.
    fn is_transactional(&self) -> bool {
        matches!(&self.fields[..], [first, _, _, _, _, last] if first.name() == "operation" && last.name() == "row")
    }

    /// A reader of the fields numbered in `used`, in the stripes that start in the range.
    fn into_reader(self, used: &[usize], range: Range<u64>) -> Result<ArrowReader<RandomAccess>> {
        let root = self.builder.file_metadata().root_data_type();
        let columns = used.iter().map(|&index| root.children()[index].data_type().column_index());
        let mask = ProjectionMask::roots(root, columns);

        let mut timestamp_as_decimal = |ty: &DataType| match ty {
            DataType::Timestamp(..) => TIMESTAMP_AS_DECIMAL,
            _ => ty.clone(),
        };
        let read_as: Fields =
            used.iter().map(|&index| map_leaves(&self.fields[index], &mut timestamp_as_decimal)).collect();

        let builder = self
            .builder
            .with_projection(mask)
            .with_schema(arrow_schema::Schema::new(read_as).into())
            .with_batch_size(BATCH_ROWS)
            .with_file_byte_range(range.start as usize..range.end as usize);
        guarded(|| Ok(builder.build()))
    }
}

impl OrcLoader {
    /// Emits the stripes that start in the range. Returns false if `emit` wants no more.
    fn read(&self, file: &InputFile, range: Range<u64>, request: &Request, emit: Emit) -> Result<bool> {
        let orc = OrcFile::open(file)?;
        let is_declared = self.schema.is_some();
        ensure!(!(is_declared && orc.is_transactional()), "it belongs to a transactional table, which cannot be read");

        let fields = orc.fields.clone();
        let selection = Selection::new(file, &fields, request, Matching { is_declared, by_position: false })?;

        let stripes = orc.stripes().iter().filter(|stripe| range.contains(&stripe.offset()));
        let row_count = stripes.map(StripeMetadata::number_of_rows).sum();

        let batches = orc.into_reader(&selection.used, range)?;
        selection.emit(batches, row_count, emit)
    }
}

impl Loader for OrcLoader {
    fn schema(&self, location: &Location) -> Result<Option<Schema>> {
        if self.schema.is_some() {
            return Ok(self.schema.clone());
        }

        let schema_of = |file: &InputFile| Ok(Some(from_arrow::pig_schema(&OrcFile::open(file)?.fields)));
        Merging::of("orc").schema(&location.files_so_far()?, schema_of)
    }

    fn is_compact(&self) -> bool {
        true
    }

    fn row_count(&self, file: &InputFile) -> Result<Option<u64>> {
        Ok(Some(OrcFile::open(file)?.builder.file_metadata().number_of_rows()))
    }

    fn splits(&self, files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>> {
        arrow_files::splits(files, request, |file| {
            Ok(OrcFile::open(file)?.stripes().iter().map(StripeMetadata::offset).collect())
        })
    }

    fn open<'a>(&'a self, split: &'a Split, request: &'a Request) -> Result<Parts<'a>> {
        read_ranges(split, move |file, range, emit| self.read(file, range, request, emit))
    }
}
