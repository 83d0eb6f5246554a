//! Reads a table whose layout is known.

use std::ops::Range;

use anyhow::{Result, ensure};
use arrow_buffer::{Buffer, NullBuffer};

use super::dialect::{Dialect, Quoting};
use super::start::{after_lines, gives_names, lines_before_data};
use crate::batch::{Batch, Column, Data, Slot, SourceChunk, Strings};
use crate::storage::auto::numbers::{DecimalMark, NumberStyle};
use crate::storage::auto::options::TableOptions;
use crate::storage::auto::values::FieldReader;
use crate::storage::auto::{AUTO_STORAGE, give, refuse};
use crate::storage::text::advice::place_of;
use crate::storage::text::csv::Multiline;
use crate::storage::text::csv::cutter::Cutter;
use crate::storage::text::csv::loader::CsvLoader;
use crate::storage::text::delimited::header::{Header, names};
use crate::storage::text::delimited::inference::Look;
use crate::storage::text::delimited::typed_rows::{as_clause, clause_for_wider_rows, named_fields};
use crate::storage::text::delimited::widths::CutLines;
use crate::storage::text::scan::lines::{self, BatchShape, Chunk, ChunkParser};
use crate::storage::text::scan::separators::{OddLine, filled};
use crate::storage::{Emit, InputFile, Loader, Parts, Request, Split, shown};
use crate::types::{Field, Schema, Type};

pub struct TableLoader {
    options: TableOptions,
    dialect: Dialect,
    /// Tells where records end.
    csv: CsvLoader,
    /// The fields that follow the files' own, which an AS in any advice must name too.
    folder_fields: Vec<Field>,
}

impl TableLoader {
    pub fn new(options: TableOptions, folder_keys: &[String]) -> Result<TableLoader> {
        let dialect = Dialect::of(&options)?;
        let folder_fields = names(folder_keys).into_iter().map(|name| Field::named(name, Type::Bytearray)).collect();
        Ok(TableLoader { options, csv: dialect.csv(), dialect, folder_fields })
    }

    fn field_reader(&self, index: usize, request: &Request) -> Result<FieldReader> {
        let mut reader = FieldReader::of_field(index, request);
        let schemas = request.data_schema.iter().chain(&request.declared);
        let names: Vec<&str> = schemas.filter_map(|schema| schema.get(index)?.name.as_deref()).collect();

        let markers = self.options.nulls.of(&names).unwrap_or_default().split(',');
        reader.nulls.extend(markers.filter(|marker| !marker.is_empty()).map(Vec::from));

        let decimal = self.options.decimal.of(&names);
        let currency = self.options.currency.of(&names);
        if decimal.or(currency).is_some() {
            let decimal = DecimalMark::named(decimal.unwrap_or("."))?;
            reader.numbers = Some(NumberStyle { decimal, currency: currency.unwrap_or_default().to_owned() });
        }
        if let Some(pattern) = self.options.date.of(&names) {
            reader.set_date_pattern(pattern)?;
        }
        Ok(reader)
    }
}

impl Loader for TableLoader {
    fn splits(&self, files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>> {
        lines::splits(files, request, &self.csv)
    }

    fn open<'a>(&'a self, split: &'a Split, request: &'a Request) -> Result<Parts<'a>> {
        let readers = (0..request.width.unwrap_or(0)).map(|index| self.field_reader(index, request));
        let readers: std::sync::Arc<[FieldReader]> = readers.collect::<Result<_>>()?;

        lines::open(split, request, &self.csv, move || {
            let cutter = Cutter::new(self.csv, request, call_for);
            RowParser { loader: self, request, readers: readers.clone(), cutter }
        })
    }
}

/// The call that advice about quotes names.
fn call_for(_: &CsvLoader, multiline: Multiline) -> String {
    format!("{AUTO_STORAGE}('{}')", if multiline == Multiline::Always { "-multiline" } else { "-quote none" })
}

struct RowParser<'a> {
    loader: &'a TableLoader,
    request: &'a Request,
    /// One for each of the LOAD's fields.
    readers: std::sync::Arc<[FieldReader]>,
    cutter: Cutter<'a>,
}

impl ChunkParser for RowParser<'_> {
    fn parse(&mut self, mut chunk: Chunk, emit: Emit) -> Result<bool> {
        if self.readers.is_empty() {
            let is_blank =
                chunk.source.text.iter().all(|&byte| byte.is_ascii_whitespace() || byte == self.loader.csv.delimiter);
            ensure!(
                is_blank,
                "{} has rows, but the input had none when the LOAD looked at it",
                shown(&chunk.source.start.file)
            );
            return Ok(true);
        }

        let dialect = &self.loader.dialect;
        if chunk.is_file_start {
            self.skip_to_data(&mut chunk.source, emit)?;
        }
        if chunk.source.text.is_empty() {
            return Ok(true);
        }

        chunk.source.text = dialect.as_csv(chunk.source.text);
        if dialect.ignores_quotes() {
            self.cutter.cut_ignoring_quotes(&mut chunk.source);
        } else if dialect.expects_no_quotes() {
            if let Some(quote) = self.cutter.cut_unless_quote_is_open(&mut chunk, emit)? {
                return refuse_quote(&chunk.source, quote);
            }
        } else {
            self.cutter.cut(&mut chunk, emit)?;
        }
        self.emit_lines(&chunk.source, 0..self.cutter.separators.line_count(), emit)
    }
}

fn refuse_quote<T>(source: &SourceChunk, quote: usize) -> Result<T> {
    let place = place_of(source, &source.text[quote..]);
    let message = format!(
        "a field at {place} starts with a quote and does not end with one on that line; a sample had no quotes"
    );
    refuse(message, format!("{} if fields span lines, or '-quote none' if quotes are text", give("-multiline")))
}

impl RowParser<'_> {
    fn skip_to_data(&self, source: &mut SourceChunk, emit: Emit) -> Result<()> {
        let TableLoader { options, dialect, .. } = self.loader;
        let found = self.request.data_schema.as_ref();
        let wanted: Vec<&str> = found.iter().flat_map(|schema| schema.names()).collect();

        let headings = std::cell::RefCell::default();
        let is_header = |cells: &[Vec<u8>]| {
            headings.replace(cells.to_vec());
            found.is_none() || gives_names(cells, &wanted)
        };
        let lines = lines_before_data(&source.text, dialect, options, is_header).or_else(|row| {
            let own = names(&row.cells).join(", ");
            let message = format!(
                "{} starts with ({own:.200}), where the first file has the header ({:.200})",
                shown(&source.start.file),
                wanted.join(", ")
            );
            refuse(message, "LOAD it by itself, and to have fields go by name, UNION ONSCHEMA".to_owned())
        })?;
        Header::of_headings(headings.take(), lines).note_order(source, self.request, 0, emit)?;

        source.text = after_lines(&source.text, lines);
        source.start.lines += lines as u64;
        Ok(())
    }

    fn emit_lines(&self, source: &SourceChunk, lines: Range<usize>, emit: Emit) -> Result<bool> {
        let separators = &self.cutter.separators;
        if let BatchShape::Halves { middle } = lines::batch_shape(self.request, lines.clone(), std::iter::empty())? {
            return Ok(self.emit_lines(source, lines.start..middle, emit)?
                && self.emit_lines(source, middle..lines.end, emit)?);
        }

        let cut =
            CutLines { source, separators, lines: lines.clone(), is_file_start: false, request: self.request, tags: 0 };
        let kept = self.kept_lines(&cut, emit)?;
        let len = kept.as_ref().map_or(lines.len(), Vec::len);
        let line_of = |row: usize| kept.as_ref().map_or(lines.start + row, |kept| kept[row]);

        let mut fields = separators.fields(lines.clone());
        let mut columns = Vec::with_capacity(self.readers.len());
        for (index, reader) in self.readers.iter().enumerate() {
            if self.request.need.field(index).is_nothing() {
                columns.push(Column::null(len));
                continue;
            }

            let mut slots = fields.take(index);
            if let Some(kept) = &kept {
                slots = kept.iter().map(|&line| slots[line - lines.start]).collect();
            }
            let column = self.column(&source.text, slots, reader);
            columns.push(column.or_else(|(values, row)| {
                self.refuse_misfit(
                    &values,
                    row,
                    index,
                    &place_of(source, &source.text[cut.text_of(line_of(row)).range()]),
                )
            })?);
        }
        emit(Batch::new(len, columns), Some(&cut.source_of((0..len).map(line_of))))
    }

    /// The lines that are rows, unless all are. It checks their widths.
    fn kept_lines(&self, cut: &CutLines, emit: Emit) -> Result<Option<Vec<usize>>> {
        let options = &self.loader.options;
        let delimiter = self.loader.csv.delimiter;
        let width = self.request.data_schema.as_ref().map_or(self.readers.len(), |schema| schema.len());
        let skips_empty = options.skips_empty == Some(true);
        let comment = options.comment.as_deref().unwrap_or_default().as_bytes();

        let is_left_out = |line: usize| {
            let text = &cut.source.text[cut.text_of(line).range()];
            let is_empty = text.iter().all(|&byte| byte == delimiter || byte == b' ');
            // In a table of one field, a blank line is a null.
            let is_blank = is_empty && width > 1 && !text.contains(&delimiter);
            is_blank || is_empty && skips_empty || !comment.is_empty() && text.starts_with(comment)
        };

        let mut odd = cut.separators.other_widths(cut.lines.clone(), width);
        if options.has_trailing == Some(true) {
            let ends_with_delimiter = |line: usize| {
                let text = &cut.source.text[cut.text_of(line).range()];
                text.iter().rfind(|&&byte| byte != b' ' || byte == delimiter) == Some(&delimiter)
            };
            odd.retain(|odd| odd.width != width + 1 || !ends_with_delimiter(odd.line));
        }

        let may_leave_out = skips_empty || !comment.is_empty() || !odd.is_empty();
        odd.retain(|odd| !is_left_out(odd.line));
        self.refuse_wider(cut, &odd, width)?;
        cut.warn_of(&odd, width, emit)?;

        Ok(may_leave_out.then(|| cut.lines.clone().filter(|&line| !is_left_out(line)).collect()))
    }

    /// AS takes the fields that it names, and the others are worth only a warning.
    fn refuse_wider(&self, cut: &CutLines, odd: &[OddLine], width: usize) -> Result<()> {
        let (Some(found), None) = (&self.request.data_schema, &self.request.declared) else { return Ok(()) };
        let Some(first) = odd.iter().find(|odd| odd.width > width) else { return Ok(()) };

        let place = place_of(cut.source, &cut.source.text[cut.text_of(first.line).range()]);
        let message =
            format!("{place} has {} fields, but the table has {width}; a value may hold the delimiter", first.width);
        let help = match &self.loader.folder_fields[..] {
            [] => format!("to load such rows as they are, add `{}`", clause_for_wider_rows(found, odd, width)),
            keys => format!(
                "to drop the further fields, add `{}`",
                as_clause(&[&named_fields(found, self.request), keys].concat())
            ),
        };
        refuse(message, help)
    }

    /// The error has the field's text, and the row of a value that does not fit.
    fn column(&self, text: &Buffer, mut slots: Vec<Slot>, reader: &FieldReader) -> Result<Column, (Strings, usize)> {
        let trims = self.loader.options.trims == Some(true);
        let trim = |text: &[u8], slots: &mut [Slot]| {
            slots.iter_mut().for_each(|slot| *slot = Slot::within(text, text[slot.range()].trim_ascii()))
        };
        if trims {
            trim(text, &mut slots);
        }

        // Nulls are found while the quotes are still there, so that `""` and `"NA"` are text.
        let nulls_of = |text: &[u8], slots: &[Slot]| {
            NullBuffer::union(filled(slots).as_ref(), reader.unmarked(text, slots).as_ref())
        };
        let are_quotes_idle = self.loader.dialect.quoting == Some(Quoting::All);
        let mut nulls = if reader.is_text() && !are_quotes_idle { nulls_of(text, &slots) } else { None };

        let mut values = self.cutter.unquoted(text, slots);
        if trims && self.cutter.has_quotes() {
            let mut slots = values.slots().to_vec();
            trim(values.data(), &mut slots);
            values = values.with_slots(slots);
        }

        if !reader.is_text() {
            return reader.read(&Data::Bytearray(values.clone()).into()).map_err(|row| (values, row));
        }
        if are_quotes_idle {
            nulls = nulls_of(values.data(), values.slots());
        }
        Ok(Column::new(Data::Bytearray(values), nulls))
    }

    fn refuse_misfit<T>(&self, values: &Strings, row: usize, index: usize, place: &str) -> Result<T> {
        let reader = &self.readers[index];
        let value = values.get(row);

        let retype = || {
            let mut fields = named_fields(self.request.data_schema.as_ref().unwrap_or(&Schema::from([])), self.request);
            let look = values.iter().map(Look::of).fold(Look::of_type(&reader.ty), Look::joined);
            fields[index].ty = look.to_type();
            fields.extend(self.loader.folder_fields.clone());

            let mut help = format!(
                "the type was taken from a sample; give the field one that fits, with `{}`",
                as_clause(&fields)
            );
            if look.to_type() == Type::Chararray {
                let marker = format!("-null {}={:.60}", reader.name, String::from_utf8_lossy(value.trim_ascii()));
                help += &format!("\nor if that text stands for null, {}", give(&marker));
            }
            help
        };
        refuse(reader.misfit(value, place), reader.fix_for(value, retype))
    }
}
