//! An output that is a folder of part files. Tasks write pieces side by side, and the pieces become the parts.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::attempt::Attempt;
use super::commit::side_by_side;
use super::piece::{OutputPiece, PieceStore};
use super::{Encoding, Staging, Subfolder};
use crate::storage::is_hidden;

/// A result under this size is one part file.
const SMALL_RESULT_BYTES: u64 = 16 << 20;

/// What is made of no pieces at all, where rows are not sent to sub-folders.
#[derive(Clone, Copy, PartialEq)]
enum IfEmpty {
    /// A part file with no rows, so that the output can be loaded.
    OnePart,
    NoPart,
}

pub struct Folder {
    pub store: PieceStore,
    /// Last, so that the folder is removed after its files are closed.
    pub staging: Staging,
}

impl Folder {
    pub fn new(staging: Staging, encoding: &Encoding) -> Result<Folder> {
        let framing = &encoding.framing;
        let store = PieceStore::new(staging.local_folder(), framing.codec, &framing.header, staging.needs_sync())?;
        Ok(Folder { store, staging })
    }

    /// Joins the pieces, in order, into part files named `prefix-00000` and so on, and gets them onto the disk.
    pub fn assemble(
        &mut self,
        encoding: &Encoding,
        pieces: Vec<(Subfolder, OutputPiece)>,
        prefix: &str,
        part_count: Option<usize>,
    ) -> Result<()> {
        self.make_parts(encoding, pieces, prefix, part_count, IfEmpty::OnePart)?;
        self.finish(encoding)
    }

    /// Makes the parts of one attempt, and returns their paths within the folder.
    pub fn assemble_attempt(
        &self,
        encoding: &Encoding,
        pieces: Vec<(Subfolder, OutputPiece)>,
        part_count: usize,
    ) -> Result<Vec<(Subfolder, PathBuf)>> {
        self.make_parts(encoding, pieces, "part", Some(part_count), IfEmpty::NoPart)
    }

    /// Moves the attempts' files into the output, in order.
    pub fn adopt(&mut self, encoding: &Encoding, attempts: Vec<Attempt>, prefix: &str) -> Result<()> {
        let root = self.staging.staged();

        let mut part_counts = BTreeMap::new();
        let mut moves = Vec::new();
        for (subfolder, file) in attempts.into_iter().flat_map(|attempt| attempt.files) {
            let count = part_counts.entry(subfolder.clone()).or_insert(0);
            moves.push((file, root.join(part_path(encoding, &subfolder, prefix, *count))));
            *count += 1;
        }
        side_by_side(&moves, |(from, to)| self.staging.system.rename(from, to))?;

        if moves.is_empty() {
            self.make_parts(encoding, Vec::new(), prefix, None, IfEmpty::OnePart)?;
        }
        self.finish(encoding)
    }

    /// Returns the parts' paths within the output.
    fn make_parts(
        &self,
        encoding: &Encoding,
        pieces: Vec<(Subfolder, OutputPiece)>,
        prefix: &str,
        part_count: Option<usize>,
        if_empty: IfEmpty,
    ) -> Result<Vec<(Subfolder, PathBuf)>> {
        self.store.wait()?;
        let root = self.staging.local_folder();
        let is_keyed = encoding.storer.folders().is_some();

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
                (encoding.check_cancelled)()?;
                let path = part_path(encoding, &subfolder, prefix, number);
                self.join(encoding, pieces, &root.join(&path))?;
                parts.push((subfolder.clone(), path));
            }

            for folder in folder.ancestors().take_while(|folder| *folder != root) {
                self.store.sync(&File::open(folder)?)?;
            }
        }
        Ok(parts)
    }

    /// Adds the side files and `_SUCCESS` to the parts, and gets them all to the output's file system.
    fn finish(&mut self, encoding: &Encoding) -> Result<()> {
        let root = self.staging.local_folder();
        for (name, contents) in encoding.storer.side_files() {
            let mut file = File::create(root.join(name))?;
            file.write_all(&contents)?;
            self.store.sync(&file)?;
        }
        self.store.sync(&File::open(root)?)?;

        fs::write(root.join("_SUCCESS"), "")?;
        self.staging.upload()
    }

    /// Makes one part file.
    fn join(&self, encoding: &Encoding, mut pieces: Vec<OutputPiece>, path: &Path) -> Result<()> {
        let joins_end_to_end = !encoding.framing.writes_files || pieces.len() == 1;
        if joins_end_to_end {
            if pieces.is_empty() {
                // Even no rows take some bytes once they are compressed.
                pieces.extend(self.store.writer()?.finish()?);
            }
            return self.store.join(pieces, path);
        }

        let file = encoding.join_files(pieces.into_iter().map(OutputPiece::into_bytes), path)?;
        Ok(self.store.sync(&file)?)
    }
}

fn part_path(Encoding { framing, .. }: &Encoding, folder: &Subfolder, prefix: &str, number: usize) -> PathBuf {
    let name = match &folder.prefix {
        Some(own) => format!("{own}-{number:04}"),
        None => format!("{prefix}-{number:05}"),
    };
    folder.path.join(name + framing.suffix + framing.codec.suffix())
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
