//! A DataFrame as the input of a LOAD. Its rows stay in the host, which sends the columns that a pass uses, a slice at a
//! time, so nothing is held twice.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::batch::{Batch, Column};
use crate::storage::{Emit, InputFile, Loader, Part, Parts, Request, Split, arrow_stream};
use crate::types::Value;
use crate::udf::workers::{Ask, explained};
use crate::udf::{Udfs, wire};

const SPLIT_BYTES: u64 = 8 << 20;
/// A wide frame's splits are no shorter than this, since a pass may use only one of its columns.
const MIN_SPLIT_ROWS: u64 = 64 << 10;
const BATCH_ROWS: usize = 8192;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Frame {
    /// What the host knows it by.
    pub number: u32,
    pub rows: u64,
    pub bytes: u64,
}

impl Frame {
    /// Each holds the number of its first row.
    pub fn splits(&self) -> Vec<Split> {
        let starts = (0..self.rows).step_by(self.split_rows() as usize);
        starts.map(|start| Split::Opaque(start.to_le_bytes().into())).collect()
    }

    fn split_rows(&self) -> u64 {
        let row_bytes = self.bytes.div_ceil(self.rows.max(1)).max(1);
        (SPLIT_BYTES / row_bytes).max(MIN_SPLIT_ROWS)
    }

    pub fn loader(self, udfs: &Udfs) -> Arc<dyn Loader> {
        Arc::new(FrameLoader { frame: self, udfs: udfs.clone() })
    }
}

struct FrameLoader {
    frame: Frame,
    udfs: Udfs,
}

impl Loader for FrameLoader {
    fn splits(&self, _files: Vec<InputFile>, _request: &Request) -> Result<Vec<Split>> {
        Ok(self.frame.splits())
    }

    fn open<'a>(&'a self, split: &'a Split, request: &'a Request) -> Result<Parts<'a>> {
        let Split::Opaque(start) = split else { unreachable!("the frame made the splits") };
        let start = u64::from_le_bytes(start[..].try_into()?);
        let end = self.frame.rows.min(start + self.frame.split_rows());

        let part: Part = Box::new(move |emit| self.read(start..end, request, emit));
        Ok(Box::new(std::iter::once(Ok(part))))
    }
}

impl FrameLoader {
    fn read(&self, mut rows: Range<u64>, request: &Request, emit: Emit) -> Result<()> {
        let width = request.width.context("a frame has a schema")?;
        let used: Vec<usize> = (0..width).filter(|&field| !request.need.field(field).is_nothing()).collect();

        while !rows.is_empty() {
            let slice = self.fetch(rows.clone(), &used, request)?;
            let row_count: usize = slice.iter().map(Batch::len).sum();
            ensure!(row_count > 0, wire::DAMAGED);
            rows.start += row_count as u64;

            for batch in slice.iter().flat_map(|batch| batch.chunks(BATCH_ROWS)) {
                if !emit(widened(batch, &used, width), None)? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// The first of these rows. The host chooses how many, by the size of the columns in use.
    fn fetch(&self, rows: Range<u64>, used: &[usize], request: &Request) -> Result<Vec<Batch>> {
        if used.is_empty() {
            return Ok(vec![Batch::new((rows.end - rows.start) as usize, Vec::new())]);
        }

        let numbers =
            [self.frame.number.into(), rows.start, rows.end].into_iter().chain(used.iter().map(|&at| at as u64));
        let question = numbers.map(|number| Value::Long(number as i64)).collect();

        let stream = self.udfs.with_lane(|lane| {
            let reply = lane.worker.ask(Ask::Slice, 0, question)?;
            lane.take_parcel(reply.first())
        });
        arrow_stream::read(stream.map_err(|error| explained(error, "cannot read the frame"))?, request.zone)
    }
}

/// Puts nulls in place of the fields that were not fetched.
fn widened(batch: Batch, used: &[usize], width: usize) -> Batch {
    let len = batch.len();
    let mut columns = vec![Column::null(len); width];

    for (&field, column) in used.iter().zip(batch.into_columns()) {
        columns[field] = column;
    }
    Batch::new(len, columns)
}
