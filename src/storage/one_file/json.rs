//! Writes an object for each row: on a line of its own, and for `.json` within one array.

use anyhow::Result;

use crate::batch::Batch;
use crate::storage::text::json::storage::{Members, Style};
use crate::storage::{Framing, PartWriter, Storer, Target};
use crate::types::Schema;

pub struct JsonStorer {
    members: Members,
    is_array: bool,
}

impl JsonStorer {
    pub fn array(schema: Option<&Schema>) -> JsonStorer {
        JsonStorer { is_array: true, ..JsonStorer::lines(schema) }
    }

    pub fn lines(schema: Option<&Schema>) -> JsonStorer {
        JsonStorer { members: Members::of(schema, Style::Plain), is_array: false }
    }
}

impl Storer for JsonStorer {
    fn start(&mut self, target: &Target) -> Result<Framing> {
        let lines = Framing { codec: target.codec, ..Framing::default() };
        Ok(if self.is_array {
            Framing { header: b"[".into(), separator: b",", footer: b"\n]\n", ..lines }
        } else {
            lines
        })
    }

    fn write(&self, rows: &Batch, out: &mut PartWriter) -> Result<()> {
        for row in 0..rows.len() {
            if self.is_array {
                // Whether a comma comes before a task's first row is known only once the earlier tasks have ended.
                out.buffer.extend_from_slice(if out.is_at_start() { b"\n" } else { b",\n" });
                self.members.write_row(rows, row, out)?;
            } else {
                self.members.write_row(rows, row, out)?;
                out.buffer.push(b'\n');
            }
            out.flush_if_full()?;
        }
        Ok(())
    }
}
