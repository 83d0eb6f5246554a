//! Stands for `arrow_stream.rs` in a build without the `arrow` feature.

use anyhow::{Result, bail};

use crate::batch::Batch;
use crate::storage::column_type::Columns;
use crate::types::{Schema, Zone};

const REFUSAL: &str = "this pig was built without the `arrow` feature, which DataFrames need";

pub fn schema_of(_stream: &[u8]) -> Result<Schema> {
    bail!(REFUSAL)
}

pub fn read(_stream: Vec<u8>, _zone: Zone) -> Result<Vec<Batch>> {
    bail!(REFUSAL)
}

pub fn write(_batches: &[Batch], _columns: Columns, _zone: Zone) -> Result<Vec<u8>> {
    bail!(REFUSAL)
}
