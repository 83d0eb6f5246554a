//! Where a STORE's rows go: a folder of part files, one file, or standard output.
//!
//! A folder or a file is made under a hidden name and renamed when whole, so it is never seen half written.

mod attempt;
mod commit;
mod file;
mod folder;
mod part_writer;
mod piece;
mod published;
mod sequence;
mod standard_output;
mod syncer;
mod task_writer;

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use anyhow::Result;
pub use attempt::Attempt;
use bytes::Bytes;
pub use commit::{Staging, refuse_existing};
use file::{Extent, OutputFile};
use folder::Folder;
pub use part_writer::PartWriter;
pub use piece::OutputPiece as Piece;
pub use published::Published;
use sequence::{Sequence, Turn};
pub use standard_output::{STANDARD_OUTPUT, is_standard_output, is_standard_output_closed};
pub use task_writer::{Folders, Subfolder, TaskWriter};

use super::{Framing, Storer, Target};

/// Fails once the job has been told to stop.
type CheckCancelled = dyn Fn() -> Result<()> + Send + Sync;

pub struct Output {
    encoding: Encoding,
    destination: Destination,
}

/// How rows become bytes, wherever those go.
struct Encoding {
    storer: Box<dyn Storer>,
    framing: Framing,
    check_cancelled: Box<CheckCancelled>,
}

enum Destination {
    Folder(Folder),
    File(OutputFile),
    StandardOutput(Sequence),
}

impl Encoding {
    fn start(mut storer: Box<dyn Storer>, target: &Target) -> Result<Encoding> {
        let framing = storer.start(target)?;
        Ok(Encoding { storer, framing, check_cancelled: Box::new(|| Ok(())) })
    }

    /// Makes one file of several, in a format that `Framing::writes_files`.
    fn join_files(&self, files: impl Iterator<Item = Result<Bytes>>, path: &Path) -> Result<File> {
        let mut files = files.map(|file| (self.check_cancelled)().and(file));
        let mut writer = BufWriter::new(File::create_new(path)?);
        self.storer.join(&mut files, &mut writer)?;

        Ok(writer.into_inner().map_err(|error| error.into_error())?)
    }
}

impl Output {
    pub fn create(path: &Path, mut storer: Box<dyn Storer>, target: &Target, overwrites: bool) -> Result<Output> {
        if is_standard_output(path) {
            let encoding = Encoding::start(storer, target)?;
            let destination = Destination::StandardOutput(standard_output::open(&encoding, target)?);
            return Ok(Output { encoding, destination });
        }

        let staging = Staging::create(path, overwrites, target.places)?;
        if !storer.makes_one_file() {
            return Output::staged(staging, Encoding::start(storer, target)?, target, Extent::Whole);
        }

        storer.share_sync_mark(attempt::sync_mark(&staging.attempts_path()));
        let encoding = Encoding::start(storer, target)?;
        file::check_codec(path, &encoding.framing)?;
        Output::staged(staging, encoding, target, Extent::Whole)
    }

    fn staged(staging: Staging, encoding: Encoding, target: &Target, extent: Extent) -> Result<Output> {
        let destination = if encoding.storer.makes_one_file() {
            Destination::File(OutputFile::new(staging, &encoding.framing, target, extent)?)
        } else {
            Destination::Folder(Folder::new(staging, &encoding)?)
        };
        Ok(Output { encoding, destination })
    }

    /// Has `check` called between files, of which there may be thousands.
    pub fn stop_when_failing(&mut self, check: impl Fn() -> Result<()> + Send + Sync + 'static) {
        self.encoding.check_cancelled = Box::new(check);
    }

    /// Whether it is a folder of part files.
    pub fn has_parts(&self) -> bool {
        matches!(self.destination, Destination::Folder(_))
    }

    /// `None` where tasks write pieces instead.
    fn sequence(&self) -> Option<&Sequence> {
        match &self.destination {
            Destination::Folder(_) => None,
            Destination::File(file) => file.sequence(),
            Destination::StandardOutput(sequence) => Some(sequence),
        }
    }

    fn writer(&self, turn: Turn) -> Result<PartWriter<'_>> {
        match &self.destination {
            Destination::Folder(folder) => folder.store.writer(),
            Destination::File(file) => file.writer(turn),
            Destination::StandardOutput(sequence) => sequence.writer(turn),
        }
    }

    /// Runs once all rows are written, with any pieces in their order. A folder's parts are named `prefix-00000` and so on.
    pub fn assemble(&mut self, pieces: Vec<(Subfolder, Piece)>, prefix: &str, part_count: Option<usize>) -> Result<()> {
        match &mut self.destination {
            Destination::Folder(folder) => folder.assemble(&self.encoding, pieces, prefix, part_count),
            Destination::File(file) => {
                file.assemble(&self.encoding, pieces.into_iter().map(|(_, piece)| piece.into_bytes()))
            }
            Destination::StandardOutput(sequence) => Ok(sequence.finish()?),
        }
    }

    /// Gives the assembled output its name. Standard output has none, and cannot be taken back.
    pub fn publish(self) -> Result<Option<Published>> {
        match self.destination {
            Destination::Folder(folder) => folder.staging.publish().map(Some),
            Destination::File(file) => file.publish().map(Some),
            Destination::StandardOutput(_) => Ok(None),
        }
    }
}
