//! JsonLoader: an object on each line.
//!
//! The schema guides one pass that notes where each value's text is. The values stay slices of the input, and the
//! plan casts those that it uses, as it does PigStorage's fields.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::collector::Collector;
use super::documents::{JsonRecords, refuse_cut};
use super::keys::Matching;
use super::scanner::Scanner;
use super::shape::Shape;
use crate::batch::{Data, Slot};
use crate::storage::text::advice;
use crate::storage::text::scan::lines::{self, Chunk, ChunkParser};
use crate::storage::{Emit, InputFile, Loader, Location, Parts, Request, Split, schema_file};
use crate::syntax::pig::parse_schema;
use crate::types::{Schema, Type};

pub struct JsonLoader {
    schema: Option<Schema>,
    purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Script,
    /// AutoStorage finds the schema unless AS gives one, and takes no blank line for a row.
    Automatic,
    /// A table's columns take only the keys of their own names, in any case.
    Table,
}

impl JsonLoader {
    pub fn new(arguments: &[String]) -> Result<JsonLoader> {
        Ok(JsonLoader {
            schema: arguments.first().map(|text| parse_schema(text)).transpose()?,
            purpose: Purpose::Script,
        })
    }

    pub fn automatic() -> JsonLoader {
        JsonLoader { schema: None, purpose: Purpose::Automatic }
    }

    pub fn of_table(schema: Schema) -> JsonLoader {
        JsonLoader { schema: Some(schema), purpose: Purpose::Table }
    }

    /// A table's request has its partition columns too, which are not in the files.
    fn row_schema(&self, request: &Request) -> Option<Schema> {
        if self.purpose == Purpose::Table { self.schema.clone() } else { request.data_schema.clone() }
    }
}

impl Loader for JsonLoader {
    fn schema(&self, location: &Location) -> Result<Option<Schema>> {
        if self.schema.is_some() {
            return Ok(self.schema.clone());
        }

        let Some(stored) = schema_file::read(location)? else {
            bail!("JsonLoader needs a schema, as in `JsonLoader('id:int, name:chararray')`, or a .pig_schema file")
        };
        Ok(Some(stored))
    }

    fn prepare(&self, location: &Location, request: &mut Request) -> Result<()> {
        let Some(schema) = &self.row_schema(request) else { return Ok(()) };
        let matching = match self.purpose {
            Purpose::Table => Matching::by_names(schema),
            Purpose::Automatic if request.declared.is_none() => {
                Matching::of_own_shape(schema, &Shape::surveyed(&location.files_so_far()?, request)?)
            }
            _ => Matching::decide(schema, &location.files_so_far()?, request)?,
        };
        request.prepared = Some(serde_json::to_string(&matching)?);
        Ok(())
    }

    fn splits(&self, files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>> {
        lines::splits(files, request, &JsonRecords)
    }

    fn open<'a>(&'a self, split: &'a Split, request: &'a Request) -> Result<Parts<'a>> {
        let matching = Arc::new(match &request.prepared {
            Some(prepared) => serde_json::from_str(prepared)?,
            None => Matching::default(),
        });
        lines::open(split, request, &JsonRecords, move || ObjectParser {
            request,
            matching: matching.clone(),
            schema: self.row_schema(request).unwrap_or_else(|| Schema::from([])),
            skips_blank_lines: self.purpose == Purpose::Automatic,
        })
    }
}

struct ObjectParser<'a> {
    request: &'a Request,
    matching: Arc<Matching>,
    schema: Schema,
    skips_blank_lines: bool,
}

impl ChunkParser for ObjectParser<'_> {
    fn parse(&mut self, chunk: Chunk, emit: Emit) -> Result<bool> {
        let row_type = Type::Tuple(Some(self.schema.clone()));
        let mut rows = Collector::new(&row_type, &self.request.need, &self.matching);
        let mut scanner = Scanner::new(&chunk.source.text);

        let mut row_count = 0;
        let mut malformed = Vec::new();
        while !scanner.is_at_end() {
            let start = scanner.position();
            let is_read = scanner.peek() == b'{' && rows.read(&mut scanner).is_some() && scanner.ends_line();
            if !is_read {
                let line = scanner.skip_line(start);
                if self.skips_blank_lines && line.trim_ascii().is_empty() {
                    continue;
                }
                refuse_cut(&chunk, line)?;
                malformed.push(Slot::within(&chunk.source.text, line));

                // Some of the line's values may have been taken before the fault was found.
                rows.truncate(row_count);
                rows.push_null();
            }
            row_count += 1;
        }

        rows.check_keys(&chunk.source, emit)?;
        advice::warn(&chunk.source, "gave nulls because the line is empty or is not a JSON object", malformed, emit)?;

        let text = scanner.into_text(&chunk.source.text);
        let Data::Tuple(fields) = rows.finish(&text).data else { unreachable!("a row is a tuple") };
        emit(fields, Some(&chunk.source))
    }
}
