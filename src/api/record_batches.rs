//! A result as Arrow's record batches.

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};

use super::results::Batches;
use super::{Error, ResultSet};
use crate::batch::Batch;
use crate::storage::ArrowTable;

/// From [`ResultSet::record_batches`]. It is one of Arrow's [`RecordBatchReader`]s.
pub struct RecordBatches {
    batches: Batches,
    table: ArrowTable,
}

impl ResultSet {
    /// Reads the rows from the start, in the types that a Parquet file of them would have. It fails unless the schema
    /// has every type, also within bags and maps.
    ///
    /// ```
    /// use tamworth::arrow::array::{cast::AsArray, types::Int32Type};
    ///
    /// let mut session = tamworth::Session::new();
    /// session.run("bids = LOAD 'examples/bids' AS (time, id, user, bidder:chararray, bid:int);")?;
    ///
    /// let mut highest = None;
    /// for batch in session.result("bids")?.record_batches()? {
    ///     highest = highest.max(batch?["bid"].as_primitive::<Int32Type>().iter().flatten().max());
    /// }
    /// assert!(highest > Some(0));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn record_batches(&self) -> Result<RecordBatches, Error> {
        let columns = self.arrow_columns().map_err(|error| Error::outside_script(&error))?;
        Ok(RecordBatches { batches: self.batches(), table: ArrowTable { columns, zone: self.zone } })
    }
}

impl Iterator for RecordBatches {
    type Item = Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        let convert = |rows: Batch| self.table.record_batch(&*rows.in_memory()?);
        let batch = self.batches.next()?.and_then(convert);

        Some(batch.map_err(|error| ArrowError::ExternalError(Box::new(Error::outside_script(&error)))))
    }
}

impl RecordBatchReader for RecordBatches {
    fn schema(&self) -> SchemaRef {
        self.table.schema()
    }
}
