//! `pig.rejects.dir`: a file of the rows that lost a value or were set aside.
//!
//! ```text
//! a worker's `Rejects` ─ writer.rs ─► a shuffle, which may spill ─ sorted by place ─ file.rs ─► JSON lines
//! ```
//!
//! Sorting brings together what several passes have found in one line, and lets each input's lines be counted once.

mod file;
mod line_counter;
mod writer;

use serde::{Deserialize, Serialize};

pub use self::file::{KeptRejects, RejectsFile};
pub use self::writer::RejectWriter;
use super::position::Position;
use crate::expr::{Reject, RejectPlace};
use crate::logical::NodeId;

/// The fields of a row of the shuffle: bytes that compare as places do, and an encoded `Entry`.
const KEY_FIELD: usize = 0;
const ENTRY_FIELD: usize = 1;

#[derive(Serialize, Deserialize)]
struct Entry {
    /// The source of the pass that found it.
    source: NodeId,
    task: Position,
    place: RejectPlace,
    reject: Reject,
}

impl Entry {
    /// Equal for the same line or row, whichever pass has read it. Lines come first.
    fn key(&self) -> Vec<u8> {
        match &self.place {
            RejectPlace::Line(line) => {
                let file = line.origin.file.as_os_str().as_encoded_bytes();
                let numbers = [line.origin.offset, line.origin.lines, line.start as u64];
                [&[0], file, &[0], numbers.map(u64::to_be_bytes).as_flattened()].concat()
            }
            RejectPlace::Row(row) => {
                let task = [self.source as u64, self.task.split.into(), self.task.part.into()];
                let numbers = [task, [row.number, row.tuple, row.digest]].map(|half| half.map(u64::to_be_bytes));
                [&[1], numbers.as_flattened().as_flattened()].concat()
            }
        }
    }
}
