//! Writing Avro files, with a schema that is given or is made from the relation's.

use anyhow::{Context, Result, ensure};

use super::encode::Encoder;
use super::header::Header;
use super::make_schema::make_schema;
use super::options::AvroOptions;
use super::pig_types::Dialect;
use super::schema::AvroSchema;
use crate::batch::Batch;
use crate::storage::binary::container::BATCH_BYTES;
use crate::storage::column_type::columns_of;
use crate::storage::conform::conform_rows;
use crate::storage::{Codec, Framing, PartWriter, Storer, Target, unique_bytes};
use crate::types::hive_type::HiveType;
use crate::types::{Schema, Zone};

pub struct AvroStorer {
    options: AvroOptions,
    /// The number of the relation's fields, if it has a schema.
    width: Option<usize>,
    /// A schema that is in a file is read only when the job starts.
    schemas: Option<Schemas>,
    header: Header,
    zone: Zone,
}

struct Schemas {
    avro: AvroSchema,
    /// The types that the rows are given before they are encoded.
    pig: Schema,
}

impl AvroStorer {
    pub fn new(options: AvroOptions, relation: Option<&Schema>) -> Result<AvroStorer> {
        let schema_text = if options.schema.is_some() || options.schema_file.is_some() {
            options.schema.clone()
        } else if let Some(columns) = &options.columns {
            Some(make_schema(columns, &options)?)
        } else {
            Some(make_schema(&columns_of(relation)?, &options)?)
        };

        let width = relation.map(|relation| relation.len());
        let header = Header { mark: unique_bytes(), ..Header::default() };
        let mut storer = AvroStorer { options, width, schemas: None, header, zone: Zone::UTC };
        if let Some(text) = schema_text {
            storer.use_schema(AvroSchema::parse(&text)?)?;
        }
        Ok(storer)
    }

    fn use_schema(&mut self, avro: AvroSchema) -> Result<()> {
        let pig = avro.pig_schema(Dialect::Written)?;
        if let Some(width) = self.width {
            ensure!(width == pig.len(), "the relation has {width} fields, but the Avro schema has {}", pig.len());
        }

        self.schemas = Some(Schemas { avro, pig });
        Ok(())
    }

    fn schemas(&self) -> Result<&Schemas> {
        self.schemas.as_ref().context("there is no Avro schema")
    }
}

impl Storer for AvroStorer {
    fn share_sync_mark(&mut self, mark: [u8; 16]) {
        self.header.mark = mark;
    }

    fn start(&mut self, target: &Target) -> Result<Framing> {
        if let Some(schema) = self.options.given_schema(target.places)? {
            self.use_schema(schema)?;
        }
        let codec = match target.codec_of_blocks(None, "avro.output.codec", Codec::Plain)? {
            Codec::Gzip => Codec::Deflate,
            codec => codec,
        };

        self.header = Header { schema: self.schemas()?.avro.text.clone(), codec, mark: self.header.mark };
        self.zone = target.zone;
        Ok(Framing { header: self.header.to_bytes()?, suffix: ".avro", block_bytes: BATCH_BYTES, ..Framing::default() })
    }

    fn write(&self, rows: &Batch, out: &mut PartWriter) -> Result<()> {
        let Schemas { avro, pig } = self.schemas()?;
        let rows = match &self.options.columns {
            Some(columns) => conform_rows(rows, &HiveType::schema_of(columns), self.zone)?,
            None => rows.clone(),
        };
        let rows = conform_rows(&rows, pig, self.zone)?;

        let encoder = Encoder { schema: avro, zone: self.zone };
        let mut block = Vec::with_capacity(BATCH_BYTES);
        let mut rows_in_block = 0;

        for row in 0..rows.len() {
            encoder.write_row(avro.root, &rows, row, &mut block)?;
            rows_in_block += 1;

            let is_last = row + 1 == rows.len();
            if block.len() >= BATCH_BYTES || is_last {
                self.header.write_block(rows_in_block, &block, &mut out.buffer)?;
                block.clear();
                rows_in_block = 0;
            }
        }
        Ok(())
    }
}
