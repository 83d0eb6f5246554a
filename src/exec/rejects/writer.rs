//! Takes one worker's rejects into the job's shuffle of them, which counts against the memory limit.

use std::sync::Arc;

use anyhow::Result;

use super::Entry;
use crate::batch::Batch;
use crate::exec::position::Position;
use crate::exec::shuffle::buffer::{Shuffle, ShuffleWriter};
use crate::expr::Rejects;
use crate::logical::NodeId;
use crate::types::Value;

/// A worker holds about this much before it passes it on.
const HELD_BYTES: usize = 256 << 10;

pub struct RejectWriter {
    writer: ShuffleWriter,
    source: NodeId,
}

impl RejectWriter {
    pub fn new(rejects: &Arc<Shuffle>, source: NodeId) -> RejectWriter {
        RejectWriter { writer: rejects.writer(), source }
    }

    pub fn start_task(&mut self, position: Position) {
        self.writer.position = position;
    }

    pub fn take_if_many(&mut self, found: &mut Rejects) -> Result<()> {
        if found.byte_count() >= HELD_BYTES { self.take(found) } else { Ok(()) }
    }

    pub fn end_task(&mut self, found: &mut Rejects) -> Result<()> {
        self.take(found)?;
        found.end_task();
        self.writer.flush()
    }

    fn take(&mut self, found: &mut Rejects) -> Result<()> {
        let mut rows = Vec::new();
        for (place, reject) in found.take() {
            let entry = Entry { source: self.source, task: self.writer.position, place, reject };
            rows.push(vec![Value::Bytearray(entry.key()), Value::Bytearray(postcard::to_stdvec(&entry)?)]);
        }
        self.writer.append(&Batch::from_rows(rows))
    }
}
