//! One task's rows on their way to pieces: gathered into blocks, and shared out among sub-folders.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::piece::OutputPiece;
use super::sequence::{Seat, Turn};
use super::{Encoding, Output, PartWriter};
use crate::batch::{Batch, Column, Data, KeyTable, rows_by_group};

/// Rows for sub-folders are gathered up to this size, so that each gets few pieces and no file stays open.
const KEYED_BYTES: usize = 32 << 20;
/// A sub-folder's rows are given to the storer in blocks of at least about this size.
const LEAST_KEYED_BLOCK_BYTES: usize = 1 << 20;

/// Where some rows go within an output.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Subfolder {
    /// Plain names alone. It is empty for the output's own folder.
    pub path: PathBuf,
    /// Stands for `part-m` in the names of the files.
    pub prefix: Option<String>,
}

/// How rows are sent to sub-folders by some of their fields.
pub struct Folders {
    pub keys: Vec<usize>,
    /// Whether the keys are left out of the files.
    pub removes_keys: bool,
    pub name: Box<NameFolder>,
}

/// Takes the keys of one row.
type NameFolder = dyn Fn(&Batch) -> Result<Subfolder> + Send + Sync;

pub struct TaskWriter<'a> {
    output: &'a Output,
    /// Set where rows go straight to one file, or to standard output.
    seat: Option<Seat<'a>>,
    turn: Turn,
    gathered: Vec<Batch>,
    gathered_bytes: usize,
    writer: Option<PartWriter<'a>>,
    pieces: Vec<(Subfolder, OutputPiece)>,
    /// As `PartWriter::warnings`.
    pub warnings: Vec<(String, Vec<u8>, u64)>,
}

impl<'a> TaskWriter<'a> {
    pub fn new(output: &'a Output) -> TaskWriter<'a> {
        TaskWriter {
            output,
            seat: output.sequence().map(|sequence| sequence.take_seat()),
            turn: Turn::default(),
            gathered: Vec::new(),
            gathered_bytes: 0,
            writer: None,
            pieces: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// The rows from now on are those of the task with this turn.
    pub fn start_task(&mut self, turn: Turn) {
        self.turn = turn;
        if let Some(seat) = &self.seat {
            seat.move_to(turn);
        }
    }

    pub fn write(&mut self, rows: &Batch) -> Result<()> {
        let Encoding { storer, framing, .. } = &self.output.encoding;
        let limit = if storer.folders().is_some() { KEYED_BYTES } else { framing.block_bytes };
        if limit == 0 {
            return self.write_block(rows);
        }

        // Formats that gather blocks copy a bag for each row that shares it.
        for (rows, copied_bytes) in rows.in_memory()?.slices_by_copies(limit) {
            self.gathered_bytes += rows.memory_size() + copied_bytes + rows.len();
            self.gathered.push(rows);
            if self.gathered_bytes >= limit {
                self.write_gathered()?;
            }
        }
        Ok(())
    }

    /// The pieces since the last call, in order.
    pub fn finish(&mut self) -> Result<Vec<(Subfolder, OutputPiece)>> {
        self.write_gathered()?;
        self.end_piece(Subfolder::default())?;

        if let Some(sequence) = self.output.sequence() {
            sequence.write_due()?;
        }
        Ok(std::mem::take(&mut self.pieces))
    }

    fn write_block(&mut self, rows: &Batch) -> Result<()> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            none => none.insert(self.output.writer(self.turn)?),
        };

        self.output.encoding.storer.write(rows, writer)?;
        self.warnings.append(&mut writer.warnings);
        writer.flush_if_full()
    }

    fn end_piece(&mut self, folder: Subfolder) -> Result<()> {
        if let Some(writer) = self.writer.take() {
            self.pieces.extend(writer.finish()?.map(|piece| (folder, piece)));
        }
        Ok(())
    }

    fn write_gathered(&mut self) -> Result<()> {
        if self.gathered.is_empty() {
            return Ok(());
        }
        let rows = Batch::concat(&std::mem::take(&mut self.gathered));
        let bytes = std::mem::take(&mut self.gathered_bytes);

        if let Some(folders) = self.output.encoding.storer.folders() {
            return self.write_to_folders(&rows, bytes, folders);
        }
        self.write_block(&rows)?;
        if self.output.encoding.framing.writes_files {
            self.end_piece(Subfolder::default())?;
        }
        Ok(())
    }

    /// Makes a piece for each sub-folder that has any of the rows, which take `bytes` of memory.
    fn write_to_folders(&mut self, rows: &Batch, bytes: usize, folders: &Folders) -> Result<()> {
        let framing = &self.output.encoding.framing;
        let block_rows = if framing.writes_files {
            // Each block would be a file, and a piece can be only one.
            usize::MAX
        } else {
            let row_bytes = bytes.div_ceil(rows.len().max(1)).max(1);
            (framing.block_bytes.max(LEAST_KEYED_BLOCK_BYTES) / row_bytes).max(1)
        };

        for share in folders.share_out(rows) {
            (self.output.encoding.check_cancelled)()?;
            let (folder, rows) = share?;
            for block in rows.chunks(block_rows) {
                self.write_block(&block)?;
            }
            self.end_piece(folder)?;
        }
        Ok(())
    }
}

impl Folders {
    /// Each sub-folder with its rows, as they are to be written.
    fn share_out(&self, rows: &Batch) -> impl Iterator<Item = Result<(Subfolder, Batch)>> {
        let keys = Batch::new(rows.len(), self.keys.iter().map(|&key| rows.field(key)).collect());

        // Keys that Pig takes for equal, such as 1.0 and 1.00, still have folders of their own.
        let key_texts = keys.map_columns(|key| Column::new(Data::Chararray(key.strings()), key.validity()));
        let (groups, first_rows) = KeyTable::with_capacity(16).insert(rows.len(), key_texts.columns());
        let (starts, order) = rows_by_group(&groups, first_rows.len());

        let kept = if self.removes_keys { self.without_keys(rows) } else { rows.clone() };
        first_rows.into_iter().enumerate().map(move |(group, first_row)| {
            let subfolder = (self.name)(&keys.take(&[first_row]))?;
            let members = &order[starts[group] as usize..starts[group + 1] as usize];
            Ok((subfolder, kept.take(members)))
        })
    }

    fn without_keys(&self, rows: &Batch) -> Batch {
        let kept_fields = |width: usize| (0..width).filter(|index| !self.keys.contains(index));
        let columns = kept_fields(rows.columns().len()).map(|index| rows.field(index)).collect();
        if !rows.is_ragged() {
            return Batch::new(rows.len(), columns);
        }

        let widths = rows.widths().map(|width| kept_fields(width as usize).count() as u32).collect();
        Batch::ragged(columns, widths)
    }
}
