//! A STORE's folder. It is filled under a hidden name and renamed when whole, so it is never seen half written.

mod attempt;
mod commit;
mod piece;
mod published;
mod syncer;
mod task_writer;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
pub use attempt::Attempt;
pub use commit::{Staging, refuse_existing};
pub use piece::{OutputPiece as Piece, PartWriter};
use piece::{OutputPiece, PieceStore};
pub use published::Published;
pub use task_writer::{Folders, Subfolder, TaskWriter};

use super::{Framing, Storer, Target, is_hidden, is_remote};

/// A result under this size is one part file.
const SMALL_RESULT_BYTES: u64 = 16 << 20;

/// What is made of no pieces at all, where rows are not sent to sub-folders.
#[derive(Clone, Copy, PartialEq)]
enum IfEmpty {
    /// A part file with no rows, so that the output can be loaded.
    OnePart,
    NoPart,
}

/// Fails once the job has been told to stop.
type CheckCancelled = dyn Fn() -> Result<()> + Send + Sync;

pub struct Output {
    storer: Box<dyn Storer>,
    framing: Framing,
    store: PieceStore,
    check_cancelled: Box<CheckCancelled>,
    /// Last, so that the folder is removed after its files are closed.
    staging: Staging,
}

impl Output {
    pub fn create(path: &Path, mut storer: Box<dyn Storer>, target: &Target, overwrites: bool) -> Result<Output> {
        let framing = storer.start(target)?;
        let staging = Staging::create(path, overwrites, target.places)?;

        // Parts that are to be uploaded need not reach the local disk.
        let syncs = !is_remote(path);
        let store = PieceStore::new(staging.local_folder(), framing.codec, &framing.header, syncs)?;
        Ok(Output { storer, framing, store, check_cancelled: Box::new(|| Ok(())), staging })
    }

    /// Has `check` called between files, of which there may be thousands.
    pub fn stop_when_failing(&mut self, check: impl Fn() -> Result<()> + Send + Sync + 'static) {
        self.check_cancelled = Box::new(check);
    }

    /// Joins the pieces, in order, into part files named `prefix-00000` and so on, and gets them onto the disk.
    pub fn assemble(
        &mut self,
        pieces: Vec<(Subfolder, OutputPiece)>,
        prefix: &str,
        part_count: Option<usize>,
    ) -> Result<()> {
        self.make_parts(pieces, prefix, part_count, IfEmpty::OnePart)?;
        self.finish()
    }

    /// Returns the parts' paths within the output.
    fn make_parts(
        &self,
        pieces: Vec<(Subfolder, OutputPiece)>,
        prefix: &str,
        part_count: Option<usize>,
        if_empty: IfEmpty,
    ) -> Result<Vec<(Subfolder, PathBuf)>> {
        self.store.wait()?;
        let root = self.staging.local_folder();
        let is_keyed = self.storer.folders().is_some();

        // PARALLEL is about the output as a whole, so it does not give each sub-folder that many parts.
        let part_count = if is_keyed && part_count != Some(1) { None } else { part_count };

        let mut by_subfolder: BTreeMap<Subfolder, Vec<OutputPiece>> = BTreeMap::new();
        if if_empty == IfEmpty::OnePart && !is_keyed {
            by_subfolder.insert(Subfolder::default(), Vec::new());
        }
        for (subfolder, piece) in pieces {
            by_subfolder.entry(subfolder).or_default().push(piece);
        }

        let mut parts = Vec::new();
        for (subfolder, pieces) in by_subfolder {
            let folder = make_subfolder(root, &subfolder.path)?;
            for (number, pieces) in share_among_parts(pieces, part_count).into_iter().enumerate() {
                (self.check_cancelled)()?;
                let path = self.part_path(&subfolder, prefix, number);
                self.join(pieces, &root.join(&path))?;
                parts.push((subfolder.clone(), path));
            }

            for folder in folder.ancestors().take_while(|folder| *folder != root) {
                self.store.sync(&File::open(folder)?)?;
            }
        }
        Ok(parts)
    }

    fn part_path(&self, folder: &Subfolder, prefix: &str, number: usize) -> PathBuf {
        let name = match &folder.prefix {
            Some(own) => format!("{own}-{number:04}"),
            None => format!("{prefix}-{number:05}"),
        };
        folder.path.join(name + self.framing.suffix + self.framing.codec.suffix())
    }

    /// Adds the side files and `_SUCCESS` to the parts, and gets them all to the output's file system.
    fn finish(&mut self) -> Result<()> {
        let root = self.staging.local_folder();
        for (name, contents) in self.storer.side_files() {
            let mut file = File::create(root.join(name))?;
            file.write_all(&contents)?;
            self.store.sync(&file)?;
        }
        self.store.sync(&File::open(root)?)?;

        fs::write(root.join("_SUCCESS"), "")?;
        self.staging.upload()
    }

    /// Makes one part file.
    fn join(&self, mut pieces: Vec<OutputPiece>, path: &Path) -> Result<()> {
        let joins_end_to_end = !self.framing.writes_files || pieces.len() == 1;
        if joins_end_to_end {
            if pieces.is_empty() {
                // Even no rows take some bytes once they are compressed.
                pieces.push(self.store.writer()?.finish()?);
            }
            return self.store.join(pieces, path);
        }

        let mut writer = BufWriter::new(File::create_new(path)?);
        self.storer.join(&mut pieces.into_iter().map(OutputPiece::into_bytes), &mut writer)?;
        let file = writer.into_inner().map_err(|error| error.into_error())?;
        Ok(self.store.sync(&file)?)
    }

    /// Gives the assembled folder its name.
    pub fn publish(self) -> Result<Published> {
        self.staging.publish()
    }
}

/// Returns the folder's whole path. `path` comes from the data, and must lead nowhere but down from `root`.
fn make_subfolder(root: &Path, path: &Path) -> Result<PathBuf> {
    let is_plain = |step| matches!(step, Component::Normal(name) if may_name_subfolder(name.as_ref()));
    ensure!(path.components().all(is_plain), "`{}` cannot name a folder in the output", path.display());

    let folder = root.join(path);
    fs::create_dir_all(&folder).with_context(|| format!("cannot make the folder `{}`", path.display()))?;
    Ok(folder)
}

/// LOAD would pass over a hidden folder. A partition such as `_day=1` is found through the catalog instead.
fn may_name_subfolder(name: &Path) -> bool {
    !is_hidden(name) || name.as_os_str().as_encoded_bytes().contains(&b'=')
}

/// The pieces of each part file, in order.
fn share_among_parts(pieces: Vec<OutputPiece>, count: Option<usize>) -> Vec<Vec<OutputPiece>> {
    let total_bytes: u64 = pieces.iter().map(|piece| piece.size).sum();
    match count {
        Some(count) => share_evenly(pieces, total_bytes, count),
        None if total_bytes < SMALL_RESULT_BYTES => vec![pieces],
        None => part_for_each_file(pieces),
    }
}

/// Each piece goes to the part in whose share of the bytes its middle lies.
fn share_evenly(pieces: Vec<OutputPiece>, total_bytes: u64, count: usize) -> Vec<Vec<OutputPiece>> {
    let mut parts: Vec<Vec<OutputPiece>> = (0..count).map(|_| Vec::new()).collect();
    let mut bytes_before = 0;

    for piece in pieces {
        let middle = bytes_before + piece.size / 2;
        bytes_before += piece.size;

        let part = u128::from(middle) * count as u128 / u128::from(total_bytes + 1);
        parts[part as usize].push(piece);
    }
    parts
}

/// Each piece that is a file already starts a part, which it becomes without being copied.
fn part_for_each_file(pieces: Vec<OutputPiece>) -> Vec<Vec<OutputPiece>> {
    let mut parts: Vec<Vec<OutputPiece>> = Vec::new();
    for piece in pieces {
        match parts.last_mut() {
            Some(last) if !piece.has_own_file() => last.push(piece),
            _ => parts.push(vec![piece]),
        }
    }
    parts
}
