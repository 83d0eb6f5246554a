//! Rows in Arrow's IPC stream format, which is how they travel to and from a Python program.

use anyhow::{Context, Result};
use arrow_array::RecordBatch;
use arrow_buffer::Buffer;
use arrow_ipc::reader::{StreamDecoder, StreamReader};
use arrow_ipc::writer::StreamWriter;
use arrow_schema::DataType;

use super::to_arrow::Table;
use super::{arrow_columns, from_arrow};
use crate::batch::Batch;
use crate::storage::column_type::Columns;
use crate::storage::text::delimited::header;
use crate::types::{Field, Schema, Zone};

/// A stream's fields, under names that a script can write.
pub fn schema_of(stream: &[u8]) -> Result<Schema> {
    let schema = StreamReader::try_new(stream, None)?.schema();
    let headings: Vec<&String> = schema.fields().iter().map(|field| field.name()).collect();

    let names = header::names(&headings);
    let field =
        |(name, field): (&String, &arrow_schema::FieldRef)| Field::named(name, from_arrow::pig_type(field.data_type()));
    Ok(names.iter().zip(schema.fields()).map(field).collect())
}

/// The columns share the stream's bytes where they can.
pub fn read(stream: Vec<u8>, zone: Zone) -> Result<Vec<Batch>> {
    let mut rest = Buffer::from_vec(stream);
    let mut decoder = StreamDecoder::new();

    let mut batches = Vec::new();
    while let Some(batch) = decoder.decode(&mut rest)? {
        batches.push(rows_of(&batch, zone)?);
    }
    decoder.finish()?;
    Ok(batches)
}

fn rows_of(batch: &RecordBatch, zone: Zone) -> Result<Batch> {
    let mut columns = Vec::with_capacity(batch.num_columns());

    for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        let ty = match field.data_type() {
            DataType::Dictionary(_, values) => values,
            plain => plain,
        };
        columns.push(arrow_columns::column(array, ty, zone).with_context(|| format!("in `{}`", field.name()))?);
    }
    Ok(Batch::new(batch.num_rows(), columns))
}

/// Fails if a value does not fit its column's type.
pub fn write(batches: &[Batch], columns: Columns, zone: Zone) -> Result<Vec<u8>> {
    let table = Table { columns, zone };
    let mut writer = StreamWriter::try_new(Vec::new(), &table.schema())?;

    for rows in batches {
        writer.write(&table.record_batch(&*rows.in_memory()?)?)?;
    }
    Ok(writer.into_inner()?)
}
