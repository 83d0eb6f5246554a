//! `.pig_schema` and `.pig_header`, in Apache Pig's formats.

use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Location, shown};
use crate::types::{Field, Schema, Type};

const SCHEMA_FILE: &str = ".pig_schema";

/// The numbers that stand for types here and in BinStorage.
pub const TYPE_CODES: [(u8, Type); 14] = [
    (50, Type::Bytearray),
    (1, Type::Null),
    (5, Type::Boolean),
    (10, Type::Int),
    (15, Type::Long),
    (20, Type::Float),
    (25, Type::Double),
    (30, Type::DateTime),
    (55, Type::Chararray),
    (65, Type::BigInteger),
    (70, Type::BigDecimal),
    (100, Type::Map(None)),
    (110, Type::Tuple(None)),
    (120, Type::Bag(None)),
];

pub fn code_of(ty: &Type) -> u8 {
    TYPE_CODES.iter().find(|(_, known)| known.same_kind(ty)).map_or(0, |(code, _)| *code)
}

pub fn type_of(code: u8) -> Option<Type> {
    TYPE_CODES.iter().find(|(known, _)| *known == code).map(|(_, ty)| ty.clone())
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StoredSchema {
    fields: Vec<StoredField>,
    version: u32,
    sort_keys: Vec<u32>,
    sort_key_orders: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredField {
    name: Option<String>,
    #[serde(rename = "type")]
    code: u8,
    description: Option<String>,
    schema: Option<StoredSchema>,
}

fn to_stored(fields: &[Field]) -> StoredSchema {
    let field = |field: &Field| {
        let schema = match &field.ty {
            Type::Tuple(Some(fields)) => Some(to_stored(fields)),
            Type::Bag(Some(tuple)) => Some(to_stored(std::slice::from_ref(tuple))),
            Type::Map(Some(values)) => Some(to_stored(&[Field::unnamed((**values).clone())])),
            _ => None,
        };
        let code = code_of(if field.ty.is_untyped() { &Type::Bytearray } else { &field.ty });
        StoredField { name: field.name.clone(), code, description: None, schema }
    };
    StoredSchema { fields: fields.iter().map(field).collect(), ..StoredSchema::default() }
}

fn from_stored(stored: StoredSchema) -> Schema {
    let field = |field: StoredField| {
        let inner = field.schema.map(from_stored).filter(|inner| !inner.is_empty());
        let ty = match type_of(field.code).unwrap_or(Type::Bytearray) {
            Type::Tuple(_) => Type::Tuple(inner),
            Type::Bag(_) => Type::Bag(inner.map(|inner| Arc::new(inner[0].clone()))),
            Type::Map(_) => Type::Map(inner.map(|inner| Arc::new(inner[0].ty.clone()))),
            Type::Null => Type::Bytearray,
            scalar => scalar,
        };
        Field { name: field.name, ty }
    };
    stored.fields.into_iter().map(field).collect()
}

/// The schema stored in the location's first folder, or beside its first file.
pub fn read(location: &Location) -> Result<Option<Schema>> {
    let Some(file) = location.side_file(SCHEMA_FILE)? else { return Ok(None) };
    let stored = serde_json::from_str(&file.read_text()?);
    Ok(Some(from_stored(stored.with_context(|| format!("{} is not a schema", shown(&file.path)))?)))
}

pub fn header_line(schema: &Schema, delimiter: &[u8]) -> Vec<u8> {
    [&schema.fully_named().names().map(str::as_bytes).collect::<Vec<_>>().join(delimiter)[..], b"\n"].concat()
}

pub fn side_files(schema: &Schema, delimiter: &[u8]) -> Vec<(&'static str, Vec<u8>)> {
    let json = serde_json::to_vec(&to_stored(&schema.fully_named())).unwrap_or_default();
    vec![(SCHEMA_FILE, [&json[..], b"\n"].concat()), (".pig_header", header_line(schema, delimiter))]
}
