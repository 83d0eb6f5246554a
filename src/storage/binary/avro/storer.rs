//! Writing Avro files, with a schema that is given or is made from the relation's.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use serde_json::{Value as Json, json};

use super::blocks::Header;
use super::encode::Encoder;
use super::options::AvroOptions;
use super::schema::{AvroSchema, Dialect};
use crate::batch::Batch;
use crate::storage::binary::container::BATCH_BYTES;
use crate::storage::column_type::{Columns, columns_of};
use crate::storage::conform::conform_rows;
use crate::storage::{Codec, Framing, PartWriter, Storer, Target, unique_bytes};
use crate::types::hive_type::HiveType;
use crate::types::{Schema, Zone};

pub struct AvroStorer {
    options: AvroOptions,
    width: Option<usize>,
    /// With the types that the rows are given. One in a file is read only when the job starts.
    schema: Option<(AvroSchema, Schema)>,
    header: Header,
    zone: Zone,
}

impl AvroStorer {
    pub fn new(options: AvroOptions, relation: Option<&Schema>) -> Result<AvroStorer> {
        let text = match (&options.schema, &options.schema_file) {
            (None, None) => {
                let columns = options.columns.clone().map_or_else(|| columns_of(relation), Ok)?;
                Some(SchemaMaker { options: &options, names: HashSet::new() }.root(&columns)?.to_string())
            }
            (text, _) => text.clone(),
        };
        let width = relation.map(|relation| relation.len());
        let mut storer = AvroStorer { options, width, schema: None, header: Header::default(), zone: Zone::UTC };
        text.map_or(Ok(()), |text| storer.use_schema(AvroSchema::parse(&text)?))?;
        Ok(storer)
    }

    fn use_schema(&mut self, schema: AvroSchema) -> Result<()> {
        let fields = schema.pig_schema(Dialect::Written)?;
        let width = self.width.unwrap_or(fields.len());
        ensure!(width == fields.len(), "the relation has {width} fields, but the Avro schema has {}", fields.len());
        self.schema = Some((schema, fields));
        Ok(())
    }
}

impl Storer for AvroStorer {
    fn start(&mut self, target: &Target) -> Result<Framing> {
        self.options.given_schema(target.places)?.map_or(Ok(()), |schema| self.use_schema(schema))?;
        let codec = target.codec_of_blocks(None, "avro.output.codec", Codec::Plain)?;
        let codec = if codec == Codec::Gzip { Codec::Deflate } else { codec };
        let schema = self.schema.as_ref().context("there is no Avro schema")?.0.text.clone();
        (self.header, self.zone) = (Header { schema, codec, mark: unique_bytes() }, target.zone);
        Ok(Framing { header: self.header.to_bytes()?, suffix: ".avro", block_bytes: BATCH_BYTES, ..Framing::default() })
    }

    fn write(&self, rows: &Batch, out: &mut PartWriter) -> Result<()> {
        let (schema, fields) = self.schema.as_ref().context("there is no Avro schema")?;
        let rows = match &self.options.columns {
            Some(columns) => conform_rows(rows, &HiveType::schema_of(columns), self.zone)?,
            None => rows.clone(),
        };
        let (rows, encoder) = (conform_rows(&rows, fields, self.zone)?, Encoder { schema, zone: self.zone });
        let (mut records, mut first) = (Vec::with_capacity(BATCH_BYTES), 0);
        for row in 0..rows.len() {
            encoder.write_row(schema.root, &rows, row, &mut records)?;
            if records.len() >= BATCH_BYTES || row + 1 == rows.len() {
                self.header.write_block(row + 1 - first, &records, &mut out.buffer)?;
                records.clear();
                first = row + 1;
            }
        }
        Ok(())
    }
}

struct SchemaMaker<'a> {
    options: &'a AvroOptions,
    /// No two records may have one name.
    names: HashSet<String>,
}

impl SchemaMaker<'_> {
    fn root(&mut self, columns: &Columns) -> Result<Json> {
        let default_name = if self.options.dialect == Dialect::Piggybank { "TUPLE_0" } else { "pig_output" };
        let mut record = self.record(self.options.record_name.as_deref().unwrap_or(default_name), columns)?;
        if let Some(namespace) = &self.options.namespace {
            record["namespace"] = namespace.as_str().into();
        }
        for (&index, given) in &self.options.field_types {
            let ty = &mut record["fields"].get_mut(index).with_context(|| format!("there is no field {index}"))?;
            let is_required = given.as_str().is_some_and(|word| word.eq_ignore_ascii_case("notnull"));
            let own = if is_required { ty["type"].get(1).unwrap_or(&ty["type"]) } else { given };
            **ty = json!({"name": ty["name"], "type": own});
        }
        Ok(record)
    }

    fn name(&self, name: &str) -> Result<String> {
        let name = if self.options.renames_prefixes { name.replace("::", "__") } else { name.to_owned() };
        ensure!(
            !name.starts_with(|first: char| first.is_ascii_digit())
                && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_'),
            "Avro does not allow the name `{name}`; give another with AS, or have `AvroStorage('', '-doublecolons')` turn `::` into `__`"
        );
        Ok(name)
    }

    fn record(&mut self, name: &str, columns: &Columns) -> Result<Json> {
        let base = self.name(name)?;
        let mut names = std::iter::once(base.clone()).chain((1..).map(|count| format!("{base}_{count}")));
        let name = names.find(|name| self.names.insert(name.clone())).unwrap_or_default();
        let field = |(index, (own, ty)): (usize, &(String, HiveType))| {
            let own = match (own.is_empty(), self.options.dialect) {
                (true, Dialect::Piggybank) => format!("FIELD_{index}"),
                (true, _) => format!("{name}_{index}"),
                (false, _) => self.name(own)?,
            };
            let ty = self.nullable(&own, ty)?;
            Ok(if ty.is_array() {
                json!({"name": own, "type": ty, "default": null})
            } else {
                json!({"name": own, "type": ty})
            })
        };
        let fields = columns.iter().enumerate().map(field).collect::<Result<Vec<_>>>()?;
        Ok(json!({"type": "record", "name": name, "fields": fields}))
    }

    fn nullable(&mut self, name: &str, ty: &HiveType) -> Result<Json> {
        let ty = match ty {
            HiveType::Boolean => json!("boolean"),
            HiveType::TinyInt | HiveType::SmallInt | HiveType::Int => json!("int"),
            HiveType::BigInt => json!("long"),
            HiveType::Float => json!("float"),
            HiveType::Double => json!("double"),
            HiveType::Decimal(precision, scale) => {
                json!({"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale})
            }
            HiveType::String | HiveType::Varchar(_) | HiveType::Char(_) | HiveType::Void => json!("string"),
            HiveType::Binary => json!("bytes"),
            HiveType::Date => json!({"type": "int", "logicalType": "date"}),
            HiveType::Timestamp => json!({"type": "long", "logicalType": "timestamp-millis"}),
            HiveType::Array(element) => {
                let items = match &**element {
                    HiveType::Struct(columns) if columns.len() == 1 && columns[0].0 == "ARRAY_ELEM" => {
                        self.nullable(name, &columns[0].1)?
                    }
                    HiveType::Struct(columns) => self.record(name, columns)?,
                    other => self.nullable(name, other)?,
                };
                json!({"type": "array", "items": items})
            }
            HiveType::Map(_, values) => json!({"type": "map", "values": self.nullable(name, values)?}),
            HiveType::Struct(columns) => self.record(name, columns)?,
        };
        Ok(if self.options.forbids_nulls { ty } else { json!(["null", ty]) })
    }
}
