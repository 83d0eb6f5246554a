//! The schema of nested JSON, from the shape of a sample.

use anyhow::Result;

use super::dates::{self, Candidate, Order};
use super::values::FieldReader;
use super::{Survey, quoted, refuse};
use crate::batch::{Batch, Column, Data, SourceChunk};
use crate::storage::text::advice::place_of;
use crate::storage::text::delimited::header::names;
use crate::storage::text::delimited::inference::{Look, is_finer_than_milliseconds};
use crate::storage::text::json::shape::Shape;
use crate::storage::{Request, shown};
use crate::types::{Field, Schema, Type};

/// An object with more keys than this is a map.
const MOST_FIELDS: usize = 500;
/// So is one with this many, if each object has few of them.
const FEWEST_MAP_KEYS: usize = 50;
const KEYS_FOR_EACH_MEMBER: usize = 10;
/// The field of a bag that is made of an array of simple values.
const ELEMENT: &str = "value";

/// AS is the schema if there is one, and its fields go by name.
pub fn guess(survey: &mut Survey) -> Result<Option<Schema>> {
    if let Some(declared) = survey.declared {
        let folder_count = survey.options.folders.as_ref().map_or(0, Vec::len);
        return Ok(Some(declared.iter().take(declared.len().saturating_sub(folder_count)).cloned().collect()));
    }

    let shape = Shape::surveyed(survey.files, &survey.request)?;
    if let Some(line) = shape.first_bad_line.as_ref().filter(|_| shape.keys.is_empty()) {
        let message =
            format!("{} has no JSON objects to take for rows; it starts with `{line}`", shown(&survey.files[0].path));
        return refuse(message, "save an object on each line, or one array of objects".to_owned());
    }
    Ok(Some(fields_of(&shape, "", survey)).filter(|fields| !fields.is_empty()))
}

/// `path` has the names of the fields that hold these, for a note.
fn fields_of(shape: &Shape, path: &str, survey: &mut Survey) -> Schema {
    let keys: Vec<&Vec<u8>> = shape.keys.keys().collect();
    let members = names(&keys).into_iter().zip(shape.keys.values());
    members
        .map(|(name, member)| Field::named(&name, type_of(&member.shape, &format!("{path}{name}"), survey)))
        .collect()
}

fn type_of(shape: &Shape, path: &str, survey: &mut Survey) -> Type {
    if shape.is_mixed() {
        let message = format!("`{path}` has objects, arrays or simple values by turns, so it is their JSON text");
        survey.note(message, "to keep those of one kind, give it a type in AS".to_owned());
        return Type::Chararray;
    }

    let mut ty =
        if shape.object_count > 0 { object_type(shape, path, survey) } else { simple_type(shape, path, survey) };
    for _ in 0..shape.most_arrays {
        ty = Type::bag_of(Some(match ty {
            Type::Tuple(Some(fields)) => fields,
            // A field with a name would be looked for among the keys of the objects within.
            _ if shape.object_count > 0 => [Field::unnamed(ty)].into(),
            _ => [Field::named(ELEMENT, ty)].into(),
        }));
    }
    ty
}

fn object_type(shape: &Shape, path: &str, survey: &mut Survey) -> Type {
    let key_count = shape.keys.len();
    let is_sparse = shape.member_count * KEYS_FOR_EACH_MEMBER < key_count * shape.object_count;

    if key_count == 0 || key_count > MOST_FIELDS || key_count >= FEWEST_MAP_KEYS && is_sparse {
        return Type::map_of(type_of(&shape.of_all_members(), path, survey));
    }
    Type::Tuple(Some(fields_of(shape, &format!("{path}."), survey)))
}

fn simple_type(shape: &Shape, path: &str, survey: &mut Survey) -> Type {
    let values = &shape.values;
    match (values.bare, &values.first_text, &values.finest_date) {
        (Look::Missing, None, Some(date)) => {
            if is_finer_than_milliseconds(date) {
                survey.note_fine_time(path, date);
            }
            Type::DateTime
        }
        (look, None, None) => look.to_type(),
        (Look::Missing, Some(text), _) => {
            note_other_date(text, path, survey);
            Type::Chararray
        }
        (_, text, date) => {
            let example = String::from_utf8_lossy(text.as_ref().or(date.as_ref()).map_or(&[], Vec::as_slice));
            let message = format!("`{path}` is text, since strings such as \"{example:.40}\" are among its values");
            survey.note(message, "to have null for the strings that do not fit, give it a type in AS".to_owned());
            Type::Chararray
        }
    }
}

/// JSON has no dates, and only ISO 8601 is so usual for them that it is taken without asking.
fn note_other_date(text: &[u8], path: &str, survey: &mut Survey) {
    let call = |candidate: &Candidate| format!("`ToDate({path}, {})`", quoted(&candidate.pattern));
    let calls: Vec<String> =
        dates::candidates(&[text]).iter().filter(|own| own.order != Order::Unknown).map(call).collect();

    if !calls.is_empty() {
        let message =
            format!("`{path}` is text, since dates such as \"{}\" are not in ISO 8601", String::from_utf8_lossy(text));
        survey.note(message, format!("for datetimes, use {}", calls.join(" or ")));
    }
}

/// Holds the values to the types that were found, at every depth. Those from AS are left to the cast.
pub fn typed(rows: Batch, source: &SourceChunk, request: &Request) -> Result<Batch> {
    match (&request.data_schema, &request.declared) {
        (Some(schema), None) => typed_fields(&rows, schema, source, request),
        _ => Ok(rows),
    }
}

fn typed_fields(rows: &Batch, fields: &[Field], source: &SourceChunk, request: &Request) -> Result<Batch> {
    let columns = rows.columns().iter().zip(fields).map(|(column, field)| typed_column(column, field, source, request));
    Ok(rows.with_columns(columns.collect::<Result<_>>()?))
}

fn typed_column(column: &Column, field: &Field, source: &SourceChunk, request: &Request) -> Result<Column> {
    let within = |rows: &Batch, fields: &[Field]| typed_fields(rows, fields, source, request);

    let data = match (&column.data, field.ty.inner_schema()) {
        (Data::Tuple(rows), Some(fields)) => Data::Tuple(within(rows, fields)?),
        (Data::Bag(bags), Some(fields)) => Data::Bag(bags.with_rows(within(bags.rows(), fields)?)),
        (Data::Map(maps), _) => {
            let entry = [Field::unnamed(Type::Chararray), field.retyped(field.ty.map_values())];
            Data::Map(maps.with_rows(within(maps.rows(), &entry)?))
        }
        _ => return typed_values(column, field, source, request),
    };
    Ok(Column::new(data, column.nulls.clone()))
}

fn typed_values(column: &Column, field: &Field, source: &SourceChunk, request: &Request) -> Result<Column> {
    let reader = FieldReader::new(field, true, request);
    reader.read(column).or_else(|row| {
        let values = column.strings();
        let value = values.get(row);
        let in_chunk = source.text.get(values.slots()[row].range()).unwrap_or_default();

        let paste = || "the type was taken from a sample: paste the LOAD that DESCRIBE shows, and change it".to_owned();
        refuse(reader.misfit(value, &place_of(source, in_chunk)), reader.fix_for(value, paste))
    })
}
