//! The loader of ORC files, which passes over the stripes that cannot match.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, ensure};
use bytes::Bytes;
use orc_rust::proto::StripeInformation;
use orc_rust::reader::ChunkReader;

use super::bounds::{Clocks, bounds};
use super::rows::StripeRows;
use super::stripe::Stripe;
use crate::storage::binary::arrow_files::{self, LastFooter, Selection, guarded};
use crate::storage::binary::changed_types::TableTypes;
use crate::storage::binary::from_arrow;
use crate::storage::binary::merge::Merging;
use crate::storage::binary::orc::MAGIC;
use crate::storage::binary::orc::footer::Footer;
use crate::storage::binary::random_access::RandomAccess;
use crate::storage::column_type::Columns;
use crate::storage::splits::read_ranges;
use crate::storage::{Emit, InputFile, Loader, Location, Parts, Request, Split, is_remote};
use crate::types::Schema;
use crate::types::hive_type::HiveType;

/// What each stream asks of a local file at once, where a request costs little.
const LOCAL_FETCH_BYTES: usize = 16 << 10;
/// The most that each stream asks of a file elsewhere at once.
const REMOTE_FETCH_BYTES: usize = 8 << 20;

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

#[derive(Default)]
pub struct OrcLoader {
    /// A table's schema, in place of the files' own.
    schema: Option<Schema>,
    table_types: TableTypes,
    /// Whether fields are found by their position, and not by their name.
    by_position: bool,
    last_footer: LastFooter<Footer>,
}

impl OrcLoader {
    pub fn of_table(columns: Columns, by_position: bool) -> OrcLoader {
        OrcLoader {
            schema: Some(HiveType::schema_of(&columns)),
            table_types: TableTypes { columns, has_capital_booleans: true },
            by_position,
            ..OrcLoader::default()
        }
    }

    fn footer(&self, file: &InputFile) -> Result<Arc<Footer>> {
        self.last_footer.get_or_read(file, || read_footer(file))
    }

    /// Emits the stripes that start in the range. Returns false if `emit` wants no more.
    fn read(&self, file: &InputFile, range: Range<u64>, request: &Request, emit: Emit) -> Result<bool> {
        let footer = self.footer(file)?;
        let is_declared = self.schema.is_some();
        ensure!(
            !(is_declared && footer.is_transactional()),
            "it belongs to a transactional table, which cannot be read"
        );

        let access = RandomAccess::open(file)?;
        let selection =
            Selection::new(file, &footer.fields, request, self.schema.as_ref(), &self.table_types, self.by_position)?;
        let fetch_bytes = if is_remote(&file.path) {
            (selection.budget.fetch_bytes / footer.contents.types.len()).min(REMOTE_FETCH_BYTES)
        } else {
            LOCAL_FETCH_BYTES
        };

        for (number, place) in footer.contents.stripes.iter().enumerate() {
            let statistics_of = |field| footer.stripe_statistics(number).get(footer.column_of(field) as usize);
            let bounds_of = |field| bounds(&footer, field, statistics_of(field), Clocks::Unknown);
            if !range.contains(&place.offset()) || !selection.pruner.may_match(bounds_of) {
                continue;
            }

            let stripe = Stripe::open(&access, &footer, place, fetch_bytes as u64)?;
            if let Some(mut rows) = guarded(|| StripeRows::new(&stripe, &selection))?
                && !selection.emit(|| rows.next_batch(), emit)?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn read_footer(file: &InputFile) -> Result<Footer> {
    let access = RandomAccess::open(file)?;
    guarded(|| Footer::read(access.clone())).map_err(|error| access.explain(error, MAGIC.as_bytes(), "an ORC"))
}

impl Loader for OrcLoader {
    fn schema(&self, location: &Location) -> Result<Option<Schema>> {
        if self.schema.is_some() {
            return Ok(self.schema.clone());
        }

        let schema_of = |file: &InputFile| Ok(Some(from_arrow::pig_schema(&read_footer(file)?.fields)));
        Merging::of("orc").schema(&location.files_so_far()?, schema_of)
    }

    fn is_compact(&self) -> bool {
        true
    }

    fn can_skip(&self) -> bool {
        true
    }

    fn row_count(&self, file: &InputFile) -> Result<Option<u64>> {
        Ok(Some(self.footer(file)?.contents.number_of_rows()))
    }

    fn splits(&self, files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>> {
        arrow_files::splits(files, request, |file| {
            Ok(self.footer(file)?.contents.stripes.iter().map(StripeInformation::offset).collect())
        })
    }

    fn open<'a>(&'a self, split: &'a Split, request: &'a Request) -> Result<Parts<'a>> {
        read_ranges(split, move |file, range, emit| self.read(file, range, request, emit))
    }
}
