//! JsonStorage: an object for each tuple, one to a line. AutoStorage writes its JSON with the same code.

use anyhow::{Context, Result};

use crate::batch::{Batch, Column, Data, LargeBag, text};
use crate::storage::{PartWriter, Storer, schema_file};
use crate::types::{Field, Map, Schema, Type, Value, write_separated};

pub struct JsonStorage {
    schema: Schema,
    members: Members,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// A map's values are text, and a bag is always an array of objects.
    ApachePig,
    /// A map's values keep their types, and a bag of one field that has no name is an array of that field's values.
    Plain,
}

/// How the fields of a tuple are written as the members of an object.
pub struct Members {
    known: Vec<Member>,
    style: Style,
    /// Whether each of a bag's tuples is written as its one value.
    is_unwrapped: bool,
}

struct Member {
    /// The field's name in quotes, and a colon.
    label: Vec<u8>,
    /// For the tuples that the field holds.
    inner: Members,
}

impl Members {
    pub fn of(schema: Option<&Schema>, style: Style) -> Members {
        let member = |field: &Field| {
            let mut label = Vec::new();
            write_string(field.name.as_deref().unwrap_or_default().as_bytes(), &mut label);
            label.push(b':');
            Member { label, inner: Members::within(&field.ty, style) }
        };

        let known = schema.map(|schema| schema.fully_named().iter().map(member).collect()).unwrap_or_default();
        Members { known, style, is_unwrapped: false }
    }

    /// For the tuples that a value of this type holds.
    pub fn within(ty: &Type, style: Style) -> Members {
        if let Type::Map(Some(values)) = ty {
            return Members::within(values, style);
        }

        let has_one_unnamed = ty.inner_schema().is_some_and(|schema| matches!(schema[..], [Field { name: None, .. }]));
        let is_unwrapped = style == Style::Plain && matches!(ty, Type::Bag(_)) && has_one_unnamed;
        Members { is_unwrapped, ..Members::of(ty.inner_schema(), style) }
    }

    /// Writes a row as an object. A bag in it that is too large for memory is written in pieces.
    pub fn write_row(&self, rows: &Batch, row: usize, out: &mut PartWriter) -> Result<()> {
        out.buffer.push(b'{');
        for (at, column) in rows.columns()[..rows.width_of(row)].iter().enumerate() {
            if at > 0 {
                out.buffer.push(b',');
            }

            let inner = self.start_member(at, &mut out.buffer);
            match column.large_bag() {
                Some(bag) if !column.is_null(row) => inner.write_large_bag(bag, &|_, _| {}, out)?,
                _ => inner.write_value(column, row, &mut out.buffer),
            }
        }
        out.buffer.push(b'}');
        Ok(())
    }

    /// `rework` is given the buffer, and the place where each tuple starts in it, before that is flushed.
    pub fn write_large_bag(
        &self,
        bag: &LargeBag,
        rework: &dyn Fn(&mut Vec<u8>, usize),
        out: &mut PartWriter,
    ) -> Result<()> {
        let mut separator = None;
        out.buffer.push(b'[');

        for piece in bag.pieces() {
            let piece = piece?;
            for row in 0..piece.len() {
                out.buffer.extend(separator.replace(b','));
                let start = out.buffer.len();
                self.write_element(&piece, row, &mut out.buffer);

                rework(&mut out.buffer, start);
                out.flush_if_full()?;
            }
        }

        out.buffer.push(b']');
        Ok(())
    }

    /// Writes a field's label, and returns how what the field holds is written.
    #[inline]
    fn start_member(&self, at: usize, out: &mut Vec<u8>) -> &Members {
        static UNKNOWN: [Members; 2] = [Members::unknown(Style::ApachePig), Members::unknown(Style::Plain)];

        match self.known.get(at) {
            Some(Member { label, inner }) => {
                out.extend_from_slice(label);
                inner
            }
            // The tuple is wider than its schema, or has none.
            None => {
                out.extend(format!("\"val_{at}\":").bytes());
                &UNKNOWN[self.style as usize]
            }
        }
    }

    const fn unknown(style: Style) -> Members {
        Members { known: Vec::new(), style, is_unwrapped: false }
    }

    fn write_object(&self, rows: &Batch, row: usize, out: &mut Vec<u8>) {
        let columns = rows.columns()[..rows.width_of(row)].iter().enumerate();
        write_separated(b"{}", columns, out, |(at, column), out| {
            self.start_member(at, out).write_value(column, row, out)
        });
    }

    /// Writes one of a bag's tuples.
    fn write_element(&self, tuples: &Batch, row: usize, out: &mut Vec<u8>) {
        if self.is_unwrapped && tuples.width_of(row) == 1 {
            self.known[0].inner.write_value(&tuples.columns()[0], row, out);
        } else {
            self.write_object(tuples, row, out);
        }
    }

    pub fn write_value(&self, column: &Column, row: usize, out: &mut Vec<u8>) {
        if column.is_null(row) {
            out.extend_from_slice(b"null");
            return;
        }

        match &column.data {
            Data::Boolean(_) | Data::Int(_) | Data::Long(_) => text::write_cell(column, row, out),
            Data::Double(values) if values[row].is_finite() => text::write_cell(column, row, out),
            Data::Bytearray(strings) | Data::Chararray(strings) => write_string(strings.get(row), out),
            Data::Tuple(fields) => self.write_object(fields, row, out),
            Data::Bag(bags) => {
                let tuples = bags.slots()[row].range();
                write_separated(b"[]", tuples, out, |at, out| self.write_element(bags.rows(), at, out));
            }
            Data::Map(maps) if self.style == Style::Plain => {
                let entries = maps.rows().columns();
                write_separated(b"{}", maps.slots()[row].range(), out, |at, out| {
                    self.write_value(&entries[0], at, out);
                    out.push(b':');
                    self.write_value(&entries[1], at, out);
                });
            }
            _ => self.write_single_value(&column.value(row), out),
        }
    }

    /// The slower way, for the rarer kinds of column.
    fn write_single_value(&self, value: &Value, out: &mut Vec<u8>) {
        match value {
            Value::Map(entries) if self.style == Style::ApachePig => write_map(entries, out),
            Value::Tuple(_) | Value::Bag(_) | Value::Map(_) | Value::Boolean(_) => {
                self.write_value(&Column::constant(value, 1), 0, out);
            }
            // JSON has no numbers for NaN and infinity, so those are strings.
            _ if value.ty().is_numeric() && value.as_double().is_none_or(f64::is_finite) => value.write_text(out),
            _ => write_string(&value.to_text(), out),
        }
    }
}

/// Pig writes a map's values as text, whatever their type.
fn write_map(entries: &Map, out: &mut Vec<u8>) {
    write_separated(b"{}", entries.iter(), out, |(key, value), out| {
        write_string(key, out);
        out.push(b':');
        if value.is_null() {
            out.extend_from_slice(b"null");
        } else {
            write_string(&value.to_text(), out);
        }
    });
}

/// Bytes that are not UTF-8 are kept as they are.
pub fn write_string(text: &[u8], out: &mut Vec<u8>) {
    let needs_escape = |byte: u8| byte < b' ' || byte == b'"' || byte == b'\\';
    let has_escapes = text.iter().fold(false, |any, &byte| any | needs_escape(byte));

    out.push(b'"');
    if has_escapes {
        for chunk in text.utf8_chunks() {
            let quoted = serde_json::to_vec(chunk.valid()).unwrap_or_default();
            out.extend_from_slice(&quoted[1..quoted.len() - 1]);
            out.extend_from_slice(chunk.invalid());
        }
    } else {
        out.extend_from_slice(text);
    }
    out.push(b'"');
}

impl JsonStorage {
    pub fn new(schema: Option<&Schema>) -> Result<JsonStorage> {
        let schema = schema.context("JsonStorage needs the names of the fields, and this relation has no schema")?;
        Ok(JsonStorage { schema: schema.clone(), members: Members::of(Some(schema), Style::ApachePig) })
    }
}

impl Storer for JsonStorage {
    fn write(&self, rows: &Batch, out: &mut PartWriter) -> Result<()> {
        for row in 0..rows.len() {
            self.members.write_row(rows, row, out)?;
            out.buffer.push(b'\n');
            out.flush_if_full()?;
        }
        Ok(())
    }

    fn side_files(&self) -> Vec<(&'static str, Vec<u8>)> {
        schema_file::side_files(&self.schema, b"\t")
    }

    fn needs_side_files(&self) -> bool {
        false
    }
}
