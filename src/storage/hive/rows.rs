//! Hive's own layouts of a row, in text files, SequenceFiles and RCFiles.

use std::ops::Range;

use anyhow::{Context, Result};

use super::delimited::Delimited;
use super::lazy_binary;
use super::text_files::TextFiles;
use crate::batch::{Batch, Column, Need, Slot, SourceChunk, Strings, StringsBuilder};
use crate::storage::binary::cursor::write_hadoop_text;
use crate::storage::binary::sequence_file::{self, Header};
use crate::storage::binary::{rc_file, sequence_loader, too_large};
use crate::storage::column_type::Columns;
use crate::storage::conform::{self, conform_rows, in_field};
use crate::storage::text::advice::{self, FIX_MARK};
use crate::storage::text::scan::lines::{self, Chunk, ChunkParser};
use crate::storage::text::scan::separators::Separators;
use crate::storage::{
    Emit, Framing, InputFile, Loader, Location, PartWriter, Parts, Request, Split, Storer, Target, schema_file, splits,
};
use crate::types::hive_type::HiveType;
use crate::types::{Field, Schema, Type, Zone};

/// A `BytesWritable` of no bytes is only its length.
const EMPTY_KEY: [u8; 4] = [0; 4];

/// The kind of file that holds the rows.
pub enum Container {
    Text(TextFiles),
    /// Each value is a row, and keys are empty.
    Sequence,
    /// An RCFile, whose values are text or in LazyBinary's form.
    Columnar {
        is_binary: bool,
    },
}

pub struct HiveRows {
    container: Container,
    columns: Columns,
    layout: Delimited,
    /// Piggybank loads an array as a tuple, and not as a bag.
    pub has_arrays_as_tuples: bool,
    /// The header of the SequenceFiles or RCFiles that are being written.
    header: Header,
}

impl HiveRows {
    pub fn new(container: Container, columns: Columns, mut layout: Delimited) -> HiveRows {
        layout.first_depth = usize::from(matches!(container, Container::Columnar { .. }));
        layout.is_in_lines = matches!(container, Container::Text(_));
        HiveRows { container, columns, layout, has_arrays_as_tuples: false, header: Header::default() }
    }

    pub fn pig_schema(&self) -> Schema {
        let field = |field: &Field| match field.ty {
            Type::Bag(_) if self.has_arrays_as_tuples => field.retyped(Type::Tuple(None)),
            _ => field.clone(),
        };
        HiveType::schema_of(&self.columns).iter().map(field).collect()
    }

    fn read_columnar(
        &self,
        file: &InputFile,
        range: Range<u64>,
        is_binary: bool,
        request: &Request,
        emit: Emit,
    ) -> Result<bool> {
        rc_file::read(file, range, &request.need, |len, stored| {
            let column = |(index, (name, ty)): (usize, &(String, HiveType))| {
                // The column is not read, or the file is older than it.
                let Some(Some(values)) = stored.get(index) else { return Ok(Column::null(len)) };
                if is_binary {
                    lazy_binary::read_column(values, ty, request.zone).with_context(|| in_field(name, index))
                } else {
                    self.read_text_column(values, ty, request.need.field(index), request.zone)
                }
            };

            let rows = Batch::new(len, self.columns.iter().enumerate().map(column).collect::<Result<_>>()?);
            emit(too_large::as_text(&rows, request), None)
        })
    }

    fn read_text_column(&self, values: &Strings, ty: &HiveType, need: &Need, zone: Zone) -> Result<Column> {
        if self.has_arrays_as_tuples && matches!(ty, HiveType::Array(_)) {
            // `need` is about the tuple's fields, which are not those of the bag.
            let bags = self.layout.read(values, all_of(values), ty, &Need::All, 1)?;
            return Ok(array_as_tuple(&bags, ty, zone));
        }
        self.layout.read(values, all_of(values), ty, need, 1)
    }

    fn write_sequence(&self, rows: &Batch, out: &mut Vec<u8>) -> Result<()> {
        let mut line = Vec::new();
        let values = encode_rows(rows.len(), |row, out| {
            line.clear();
            self.layout.write_fields(rows, row, &self.columns, 0, &mut line)?;
            write_hadoop_text(&line, out);
            Ok(())
        })?;

        let keys = Strings::build(rows.len(), |_, out| out.extend(EMPTY_KEY));
        self.header.write_records(&keys, &values, out)
    }

    fn write_columnar(&self, rows: &Batch, is_binary: bool, out: &mut Vec<u8>) -> Result<()> {
        let mut encoded = Vec::with_capacity(self.columns.len());
        for (index, (column, (name, ty))) in rows.columns().iter().zip(&self.columns).enumerate() {
            let values = encode_rows(rows.len(), |row, out| {
                if is_binary {
                    lazy_binary::write_cell(column, row, ty, self.layout.zone, out)
                } else {
                    self.layout.write(column, row, ty, 1, out)
                }
            });
            encoded.push(values.with_context(|| in_field(name, index))?);
        }
        rc_file::write_group(&self.header, rows.len(), &encoded, out)
    }
}

/// As `Strings::build`, where writing a value can fail.
fn encode_rows(len: usize, mut write: impl FnMut(usize, &mut Vec<u8>) -> Result<()>) -> Result<Strings> {
    let mut values = StringsBuilder::with_capacity(len, len * 16);
    for row in 0..len {
        write(row, &mut values.data)?;
        values.end_value();
    }
    Ok(values.finish())
}

fn all_of(values: &Strings) -> Vec<Option<Slot>> {
    values.slots().iter().copied().map(Some).collect()
}

fn array_as_tuple(bags: &Column, ty: &HiveType, zone: Zone) -> Column {
    let HiveType::Array(element) = ty else { return bags.clone() };
    let typed = conform::cast(bags, &ty.to_pig(), zone).0.bags();
    let lists = typed.with_rows(Batch::of_column(conform::elements(&typed, element)));
    Column::tuples_from_lists(&lists).with_nulls(bags.validity().as_ref())
}

impl Loader for HiveRows {
    fn prepare(&self, _location: &Location, request: &mut Request) -> Result<()> {
        match &self.container {
            Container::Text(text_files) => text_files.prepare(request),
            _ => Ok(()),
        }
    }

    fn splits(&self, files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>> {
        match &self.container {
            Container::Text(text_files) => lines::splits(files, request, text_files),
            _ => splits::by_ranges(files, request),
        }
    }

    fn open<'a>(&'a self, split: &'a Split, request: &'a Request) -> Result<Parts<'a>> {
        match self.container {
            Container::Text(ref files) => lines::open(split, request, files, move || RowParser {
                table: self,
                request,
                header_lines: files.header_lines,
                separators: Separators::default(),
            }),
            Container::Sequence => splits::read_ranges(split, move |file, range, emit| {
                sequence_file::read(file, range, |header, [_, values]| {
                    let rows = sequence_loader::decode(&header.classes[1], &values)?.strings();
                    emit(self.layout.read_fields(&rows, all_of(&rows), &self.columns, &request.need, 0)?, None)
                })
            }),
            Container::Columnar { is_binary } => splits::read_ranges(split, move |file, range, emit| {
                self.read_columnar(file, range, is_binary, request, emit)
            }),
        }
    }
}

struct RowParser<'a> {
    table: &'a HiveRows,
    request: &'a Request,
    header_lines: usize,
    separators: Separators,
}

impl ChunkParser for RowParser<'_> {
    fn parse(&mut self, Chunk { mut source, is_file_start, .. }: Chunk, emit: Emit) -> Result<bool> {
        let HiveRows { layout, columns, .. } = self.table;
        let delimiter = layout.field_separator();
        self.separators.find(&source.text, delimiter, lines::record_end(self.request));
        source.field_delimiter = Some(delimiter.into());

        let mut lines = 0..self.separators.line_count();
        if is_file_start {
            lines.start = self.header_lines.min(lines.end);
            self.note_other_separator(&source, lines.clone(), emit)?;
        }

        let text = Strings::new(source.text.clone(), Vec::new());
        if layout.escape.is_some() || layout.last_takes_rest {
            // Some of the separators that have been found are within values, so only the lines are of use.
            let rows = self.separators.lines(lines).map(Some).collect();
            return emit(layout.read_fields(&text, rows, columns, &self.request.need, 0)?, Some(&source));
        }

        let columns = self.read_columns(&source, &text, lines.clone(), emit)?;
        if columns.len() > 1 {
            advice::note_unsplit_lines(&source, &self.separators, lines.clone(), &columns, is_file_start, emit)?;
        }
        emit(Batch::new(lines.len(), columns), Some(&source))
    }
}

impl RowParser<'_> {
    /// It is only a warning, since a file that was written before ADD COLUMNS can look the same.
    fn note_other_separator(&self, start: &SourceChunk, lines: Range<usize>, emit: Emit) -> Result<()> {
        let delimiter = self.table.layout.field_separator();
        let Some(found) = advice::other_separator(start, delimiter, self.table.columns.len()) else { return Ok(()) };

        let found = advice::written(&[found]);
        let problem = format!(
            "began a file that has '{found}' between its fields, where the table has '{}'{FIX_MARK}\
             `ALTER TABLE … SET SERDEPROPERTIES ('field.delim'='{found}')`",
            advice::written(delimiter)
        );
        advice::remark(start, &problem, self.separators.lines(lines).take(1), emit)
    }

    /// `text` has the bytes of `source`.
    fn read_columns(
        &self,
        source: &SourceChunk,
        text: &Strings,
        lines: Range<usize>,
        emit: Emit,
    ) -> Result<Vec<Column>> {
        let mut fields = self.separators.fields(lines.clone());
        let mut columns = Vec::with_capacity(self.table.columns.len());
        let mut bad_dates = Vec::new();

        for (index, (_, ty)) in self.table.columns.iter().enumerate() {
            let need = self.request.need.field(index);
            if need.is_nothing() {
                columns.push(Column::null(lines.len()));
                continue;
            }

            let slots = fields.take(index);
            bad_dates.extend(
                slots.iter().filter(|slot| self.table.layout.is_number_for_date(&source.text[slot.range()], ty)),
            );
            columns.push(self.table.layout.read_column(text, slots, index, ty, need)?);
        }

        advice::warn(source, "gave null because a date is not written as 2014-02-14", bad_dates, emit)?;
        Ok(columns)
    }
}

impl Storer for HiveRows {
    fn start(&mut self, target: &Target) -> Result<Framing> {
        self.layout.zone = target.zone;

        let (header, framing) = match self.container {
            Container::Text(TextFiles { header_lines, .. }) => {
                let line = schema_file::header_line(&self.pig_schema(), self.layout.field_separator());
                return Ok(Framing { header: line.repeat(header_lines), codec: target.codec, ..Framing::default() });
            }
            Container::Sequence => Header::start([sequence_loader::BYTES, sequence_loader::TEXT], target),
            Container::Columnar { .. } => rc_file::start(self.columns.len(), target.codec),
        };
        self.header = header;
        Ok(framing)
    }

    fn write(&self, rows: &Batch, out: &mut PartWriter) -> Result<()> {
        let rows = conform_rows(&*rows.in_memory()?, &HiveType::schema_of(&self.columns), self.layout.zone)?;
        match self.container {
            Container::Text(ref files) => {
                let start = out.buffer.len();
                self.layout.write_lines(&rows, &self.columns, &mut out.buffer)?;
                files.encode_from(start, &mut out.buffer)
            }
            Container::Sequence => self.write_sequence(&rows, &mut out.buffer),
            Container::Columnar { is_binary } => self.write_columnar(&rows, is_binary, &mut out.buffer),
        }
    }
}
