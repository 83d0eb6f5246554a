//! JsonSerDe: an object on each line, whose keys are the columns' names in any case.

use anyhow::{Result, ensure};

use super::Table;
use super::text_files::{FOOTER_KEY, HEADER_KEY, RECORD_END_KEY, TextFiles};
use crate::batch::Batch;
use crate::storage::column_type::{Columns, as_strings};
use crate::storage::conform::conform_rows;
use crate::storage::text::json::loader::JsonLoader;
use crate::storage::text::json::storage::write_string;
use crate::storage::{Framing, InputFile, Loader, Location, PartWriter, Parts, Request, Split, Storer, Target};
use crate::types::hive_type::HiveType;
use crate::types::{DateTime, Field, Schema, Type, Value, Zone, iso8601, write_separated};

pub struct JsonRows {
    files: TextFiles,
    columns: Columns,
    loader: JsonLoader,
    zone: Zone,
}

impl JsonRows {
    pub(super) fn of(table: &Table) -> Result<JsonRows> {
        for key in [HEADER_KEY, FOOTER_KEY, RECORD_END_KEY] {
            ensure!(table.given(key).is_none_or(|value| value == "0"), "pig cannot honour `{key}` with JsonSerDe");
        }

        let columns = table.columns.clone();
        let has_binary = as_strings(columns.clone(), &|ty| *ty == HiveType::Binary) != columns;
        ensure!(!has_binary, "pig cannot use JsonSerDe for a binary; declare a string, and call unbase64");

        let loader = JsonLoader::of_table(schema_of(&columns));
        Ok(JsonRows { files: TextFiles::of(table)?, columns, loader, zone: Zone::UTC })
    }

    fn write_object(&self, values: &[Value], fields: &Columns, out: &mut Vec<u8>) {
        write_separated(b"{}", fields.iter().zip(values), out, |((name, ty), value), out| {
            self.write_member(name.as_bytes(), value, ty, out);
        });
    }

    fn write_member(&self, key: &[u8], value: &Value, ty: &HiveType, out: &mut Vec<u8>) {
        write_string(key, out);
        out.push(b':');
        self.write_value(value, ty, out);
    }

    fn write_value(&self, value: &Value, ty: &HiveType, out: &mut Vec<u8>) {
        match (value, ty) {
            (Value::Null, _) => out.extend_from_slice(b"null"),
            (Value::Tuple(values), HiveType::Struct(fields)) => self.write_object(values, fields, out),
            (Value::Bag(tuples), HiveType::Array(element)) => {
                write_separated(b"[]", tuples, out, |tuple, out| match &**element {
                    HiveType::Struct(fields) => self.write_object(tuple, fields, out),
                    _ => self.write_value(&tuple[0], element, out),
                });
            }
            (Value::Map(entries), HiveType::Map(_, value_type)) => {
                write_separated(b"{}", entries.iter(), out, |(key, value), out| {
                    self.write_member(&key[..], value, value_type, out);
                });
            }
            (Value::DateTime(moment), _) => {
                out.push(b'"');
                iso8601::write_timestamp(DateTime { zone: self.zone, ..*moment }, *ty == HiveType::Timestamp, out);
                out.push(b'"');
            }
            (Value::BigDecimal(number), _) => out.extend(number.to_plain_string().bytes()),
            // JSON has no number for NaN or an infinity.
            (Value::Float(_) | Value::Double(_), _) if !value.as_double().is_some_and(f64::is_finite) => {
                write_string(&value.to_text(), out);
            }
            (Value::Chararray(text), _) => write_string(text, out),
            _ => value.write_text(out),
        }
    }
}

/// As `HiveType::schema_of`, but the one field of an array's element has no name, so that it looks for no key.
fn schema_of(columns: &Columns) -> Schema {
    columns.iter().map(|(name, ty)| Field::named(name, type_of(ty))).collect()
}

fn type_of(ty: &HiveType) -> Type {
    match ty {
        HiveType::Struct(fields) => Type::Tuple(Some(schema_of(fields))),
        HiveType::Map(_, values) => Type::map_of(type_of(values)),
        HiveType::Array(element) => {
            let tuple = match type_of(element) {
                tuple @ Type::Tuple(_) => tuple,
                other => Type::Tuple(Some([Field::unnamed(other)].into())),
            };
            Type::Bag(Some(Field::unnamed(tuple).into()))
        }
        simple => simple.to_pig(),
    }
}

impl Loader for JsonRows {
    fn prepare(&self, location: &Location, request: &mut Request) -> Result<()> {
        self.files.prepare(request)?;
        self.loader.prepare(location, request)
    }

    fn splits(&self, files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>> {
        self.loader.splits(files, request)
    }

    fn open<'a>(&'a self, split: &'a Split, request: &'a Request) -> Result<Parts<'a>> {
        self.loader.open(split, request)
    }
}

impl Storer for JsonRows {
    fn start(&mut self, target: &Target) -> Result<Framing> {
        self.zone = target.zone;
        Ok(Framing { codec: target.codec, ..Framing::default() })
    }

    fn write(&self, rows: &Batch, out: &mut PartWriter) -> Result<()> {
        let rows = conform_rows(&*rows.in_memory()?, &HiveType::schema_of(&self.columns), self.zone)?;
        let start = out.buffer.len();

        for row in 0..rows.len() {
            self.write_object(&rows.row(row), &self.columns, &mut out.buffer);
            out.buffer.push(b'\n');
        }
        self.files.encode_from(start, &mut out.buffer)
    }
}
