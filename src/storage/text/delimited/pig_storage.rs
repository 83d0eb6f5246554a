//! PigStorage: a line for each tuple, with one character between its fields and no quoting.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use arrow_buffer::Buffer;

use super::broken_values::BrokenValues;
use super::delimiter::{self, delimiter_or};
use super::header::{self, Dialect, Header, VisitRow};
use super::line_writer::LineWriter;
use super::typed_rows::TypedRows;
use super::widths::CutLines;
use crate::batch::{Batch, Column, Data, Need, Slot, SourceChunk, Strings};
use crate::storage::formats::unknown_option;
use crate::storage::text::advice::{self, FIX_MARK};
use crate::storage::text::scan::lines::{self, BatchShape, Chunk, ChunkParser, Lines, Records};
use crate::storage::text::scan::sample::Stretch;
use crate::storage::text::scan::separators::{Separators, filled};
use crate::storage::{
    Emit, Framing, InputFile, Loader, Location, PartWriter, Parts, Request, Split, Storer, Target, is_remote,
    schema_file,
};
use crate::types::{Field, Schema, Type, Value};

const OPTIONS: [&str; 7] = ["-schema", "-noschema", "-header", "-tagFile", "-tagPath", "-overwrite", "-utf8"];
/// What `prepare` notes if the schema is the header's, and not a stored one.
const INFERRED: &str = "inferred";

pub struct PigStorage {
    delimiter: char,
    /// As the script gave them, for advice that must keep them.
    options: String,
    writer: LineWriter,
    schema_file: SchemaFile,
    has_header: bool,
    tag: Option<Tag>,
    /// The schema of the relation that a STORE writes.
    stored_schema: Option<Schema>,
}

/// Whether a `.pig_schema` file goes with the data.
#[derive(Clone, Copy, PartialEq)]
enum SchemaFile {
    /// A LOAD uses one if it is there, and a STORE writes none.
    Optional,
    /// `-schema`
    Required,
    /// `-noschema`
    Ignored,
}

/// What is put before each row's fields.
#[derive(Clone, Copy)]
enum Tag {
    FileName,
    Path,
}

impl Tag {
    fn field(self) -> Field {
        let name = match self {
            Tag::FileName => "INPUT_FILE_NAME",
            Tag::Path => "INPUT_FILE_PATH",
        };
        Field::named(name, Type::Chararray)
    }

    fn value(self, path: &Path) -> Value {
        let text = match self {
            Tag::FileName => path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            Tag::Path if is_remote(path) => path.display().to_string(),
            Tag::Path => format!("file:{}", path.display()),
        };
        Value::Bytearray(text.into())
    }
}

impl PigStorage {
    pub fn new(arguments: &[String], stored_schema: Option<&Schema>) -> Result<PigStorage> {
        ensure!(arguments.len() <= 2, "PigStorage takes a delimiter and one string of options");
        let delimiter = delimiter_or(arguments.first(), '\t')?;
        let options = arguments.get(1).cloned().unwrap_or_default();

        let mut schema_file = SchemaFile::Optional;
        let mut has_header = false;
        let mut tag = None;
        let mut is_utf8 = false;

        let mut words = options.split_whitespace().peekable();
        while let Some(option) = words.next() {
            match option.trim_start_matches('-') {
                "schema" => schema_file = SchemaFile::Required,
                "noschema" => schema_file = SchemaFile::Ignored,
                "header" => has_header = true,
                "tagFile" | "tagsource" => tag = Some(Tag::FileName),
                "tagPath" => tag = Some(Tag::Path),
                "utf8" => is_utf8 = true,
                // A STORE has taken this option already. One DEFINE may serve a LOAD too, where it means nothing.
                "overwrite" => {
                    words.next_if(|flag| flag.to_lowercase().parse::<bool>().is_ok());
                }
                _ => bail!(unknown_option("PigStorage", option, &OPTIONS)),
            }
        }

        let writer = LineWriter::new(delimiter, is_utf8, BrokenValues::new(stored_schema, delimiter, true));
        let stored_schema = stored_schema.cloned();
        Ok(PigStorage { delimiter, options, writer, schema_file, has_header, tag, stored_schema })
    }

    fn read_schema_file(&self, location: &Location) -> Result<Option<Schema>> {
        if self.schema_file == SchemaFile::Ignored { Ok(None) } else { schema_file::read(location) }
    }

    fn quotes_problem(&self) -> String {
        let delimiter = delimiter::written(self.delimiter);
        let option = if self.has_header { ", '-header'" } else { "" };
        let tag =
            if self.tag.is_some() { ", which puts no file name before the fields, so take that out of AS" } else { "" };
        format!(
            "had quotes, which PigStorage keeps as text; it splits at every '{delimiter}', also between them{FIX_MARK}\
             for quoted CSV, load it `USING CSVExcelStorage('{delimiter}'{option})`{tag}"
        )
    }

    /// The number of fields that are put before a line's own.
    fn tags(&self) -> usize {
        self.tag.is_some().into()
    }
}

impl Dialect for PigStorage {
    fn records(&self) -> &dyn Records {
        &Lines
    }

    fn delimiter(&self) -> char {
        self.delimiter
    }

    fn call_with(&self, delimiter: char, adds_header: bool) -> String {
        let delimiter = delimiter::written(delimiter);
        let options = format!("{} {}", self.options, if adds_header { "-header" } else { "" });
        match options.trim() {
            "" => format!("PigStorage('{delimiter}')"),
            options => format!("PigStorage('{delimiter}', '{options}')"),
        }
    }

    fn each_row(&self, Stretch { mut text, .. }: Stretch, request: &Request, visit: VisitRow) {
        let delimiter = delimiter::find_in(&mut text, self.delimiter);
        let mut row = Vec::new();

        for line in lines::records_of(&text, request) {
            row.clear();
            row.extend(delimiter::fields_of(line, &delimiter));
            if !visit(&row) {
                return;
            }
        }
    }
}

impl Loader for PigStorage {
    fn schema(&self, location: &Location) -> Result<Option<Schema>> {
        let mut schema = self.read_schema_file(location)?;
        ensure!(
            schema.is_some() || self.schema_file != SchemaFile::Required,
            "`-schema` needs a .pig_schema file, and `{}` has none",
            location.written
        );
        if schema.is_none() && self.has_header {
            schema = header::read(location, self)?;
        }

        let Some(schema) = schema else { return Ok(None) };
        Ok(Some(self.tag.map(Tag::field).into_iter().chain(schema.iter().cloned()).collect()))
    }

    fn prepare(&self, location: &Location, request: &mut Request) -> Result<()> {
        let is_inferred = self.has_header && self.read_schema_file(location)?.is_none();
        request.prepared = is_inferred.then(|| INFERRED.to_owned());
        Ok(())
    }

    fn splits(&self, files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>> {
        lines::splits(files, request, &Lines)
    }

    fn open<'a>(&'a self, split: &'a Split, request: &'a Request) -> Result<Parts<'a>> {
        lines::open(split, request, &Lines, move || FieldParser {
            storage: self,
            request,
            separators: Separators::default(),
        })
    }
}

struct FieldParser<'a> {
    storage: &'a PigStorage,
    request: &'a Request,
    separators: Separators,
}

impl ChunkParser for FieldParser<'_> {
    fn parse(&mut self, Chunk { source: mut chunk, is_file_start, .. }: Chunk, emit: Emit) -> Result<bool> {
        let storage = self.storage;
        let header = (is_file_start && storage.has_header).then(|| Header::of(&chunk.text, storage, self.request));

        let delimiter = delimiter::find_in(&mut chunk.text, storage.delimiter);
        self.separators.find(&chunk.text, &delimiter, lines::record_end(self.request));
        chunk.field_delimiter = Some(delimiter.clone());

        if is_file_start && storage.delimiter != '\n' {
            self.check_start(&chunk, &delimiter, header.as_ref(), emit)?;
        }
        if is_file_start || matches!(storage.delimiter, ',' | ';') {
            advice::note_quotes(&chunk, &delimiter, || storage.quotes_problem(), emit)?;
        }

        let skipped = header.map_or(0, |header| header.record_count);
        self.emit_lines(&chunk, skipped..self.separators.line_count(), is_file_start, emit)
    }

    fn high_delimiter(&self) -> Option<u8> {
        delimiter::high_byte(self.storage.delimiter)
    }
}

impl FieldParser<'_> {
    fn check_start(&self, start: &SourceChunk, delimiter: &[u8], header: Option<&Header>, emit: Emit) -> Result<()> {
        let FieldParser { storage, request, .. } = *self;
        let tags = storage.tags();
        let declared_width = request.width.unwrap_or(0).saturating_sub(tags);
        advice::refuse_other_separator(start, delimiter, declared_width, storage)?;

        let Some(header) = header else {
            let fix = storage.call_with(storage.delimiter, true);
            return advice::note_header(start, delimiter, request, tags, &fix, 0, emit);
        };
        header.check(start, request, tags, emit)?;
        header.note_order(start, request, tags, emit)
    }

    fn emit_lines(&self, chunk: &SourceChunk, lines: Range<usize>, is_file_start: bool, emit: Emit) -> Result<bool> {
        let FieldParser { storage, request, separators } = self;
        let tags = storage.tags();
        let widths = separators.widths(lines.clone()).map(|width| width + tags as u32);

        let columns = match lines::batch_shape(request, lines.clone(), widths.clone())? {
            BatchShape::Whole { width } => self.columns(chunk, lines.clone(), width),
            BatchShape::Halves { middle } => {
                return Ok(self.emit_lines(chunk, lines.start..middle, is_file_start, emit)?
                    && self.emit_lines(chunk, middle..lines.end, false, emit)?);
            }
        };

        let cut = CutLines { source: chunk, separators, lines: lines.clone(), is_file_start, request, tags };
        if let (Some(INFERRED), Some(inferred)) = (request.prepared.as_deref(), &request.data_schema) {
            return TypedRows { cut: &cut, inferred }.emit(columns, emit);
        }
        cut.note_widths(&columns, emit)?;

        let keeps_widths = request.need == Need::All && request.width.is_none();
        let rows =
            if keeps_widths { Batch::ragged(columns, widths.collect()) } else { Batch::new(lines.len(), columns) };
        emit(rows, Some(chunk))
    }

    /// The first `width` fields of the lines, counting any tag. Only those that the job reads are looked for.
    fn columns(&self, chunk: &SourceChunk, lines: Range<usize>, width: usize) -> Vec<Column> {
        let mut fields = self.separators.fields(lines.clone());
        let column = |index: usize| {
            if self.request.need.field(index).is_nothing() {
                return Column::null(lines.len());
            }
            match self.storage.tag {
                Some(tag) if index == 0 => Column::constant(&tag.value(&chunk.start.file), lines.len()),
                _ => with_empty_as_null(&chunk.text, fields.take(index - self.storage.tags())),
            }
        };
        (0..width).map(column).collect()
    }
}

fn with_empty_as_null(text: &Buffer, slots: Vec<Slot>) -> Column {
    let nulls = filled(&slots);
    Column::new(Data::Bytearray(Strings::new(text.clone(), slots)), nulls)
}

impl Storer for PigStorage {
    fn start(&mut self, target: &Target) -> Result<Framing> {
        let mut header = Vec::new();
        if self.has_header {
            let schema =
                self.stored_schema.as_ref().context("`-header` needs a schema, for the names of the fields")?;
            header = schema_file::header_line(schema, &self.writer.delimiter);
        }
        Ok(Framing { header, codec: target.codec, ..Framing::default() })
    }

    fn write(&self, rows: &Batch, out: &mut PartWriter) -> Result<()> {
        self.writer.write(rows, out)
    }

    fn side_files(&self) -> Vec<(&'static str, Vec<u8>)> {
        match (self.schema_file, &self.stored_schema) {
            (SchemaFile::Required, Some(schema)) => schema_file::side_files(schema, &self.writer.delimiter),
            _ => Vec::new(),
        }
    }
}
