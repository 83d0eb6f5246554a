//! A STORE's folder. It is filled under a hidden name and renamed when whole, so it is never seen half written.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use super::codec::{Codec, Encoder};
use super::shown;
use super::syncer::Syncer;
use crate::syntax::{Diagnostic, Span};

/// A result under this size is one part file.
const SMALL_RESULT_BYTES: u64 = 16 << 20;
/// Pieces stay in memory while they come to less than this, and are written once, into their part.
const HELD_BYTES: usize = 4 << 20;
const BUFFER_BYTES: usize = 256 << 10;

pub struct Output {
    target: PathBuf,
    /// Holds the pieces, then the parts, and becomes the target. Dropping it removes what a failed run wrote.
    scratch: TempDir,
    codec: Codec,
    overwrites: bool,
    held_bytes: AtomicUsize,
    piece_count: AtomicUsize,
    syncer: Syncer,
}

/// A stretch of the output, in the codec's format.
#[derive(Default)]
pub struct Piece {
    held: Vec<u8>,
    file: Option<PathBuf>,
    size: u64,
}

impl Output {
    pub fn refuse_existing(target: &Path, overwrites: bool) -> Result<()> {
        if target.symlink_metadata().is_err() {
            return Ok(());
        }
        let error = Diagnostic::new(Span::default(), format!("the output `{}` already exists", shown(target)));
        // Only what a STORE could have made is replaced, so a slip in a path cannot remove a tree of other files.
        let is_part = |entry: fs::DirEntry| {
            super::is_hidden(&entry.path()) || entry.file_name().as_encoded_bytes().starts_with(b"part")
        };
        let holds_only_parts = || fs::read_dir(target).is_ok_and(|entries| entries.flatten().all(is_part));
        match overwrites {
            true if !target.is_dir() || holds_only_parts() => Ok(()),
            false if !holds_only_parts() => bail!(error.help("store to a folder that does not exist yet")),
            true => bail!(error.note("`-overwrite` replaces only a folder of part files, and this one holds others")),
            false => {
                bail!(error.help(format!("store somewhere else, or remove it first with `rmf {}`", shown(target))))
            }
        }
    }

    pub fn create(target: &Path, codec: Codec, overwrites: bool) -> Result<Output> {
        Output::refuse_existing(target, overwrites)?;
        let nearest =
            target.ancestors().skip(1).find(|folder| folder.exists()).context("the output has no parent folder")?;
        let (held_bytes, piece_count, syncer) = Default::default();
        Ok(Output {
            target: target.to_owned(),
            scratch: hidden_folder_in(nearest)?,
            codec,
            overwrites,
            held_bytes,
            piece_count,
            syncer,
        })
    }

    pub fn writer(&self) -> PartWriter<'_> {
        let sink = PieceSink { output: self, piece: Piece::default(), file: None };
        PartWriter { buffer: Vec::new(), encoder: self.codec.encoder(sink) }
    }

    /// Joins the pieces, in order, into part files named `prefix-00000` and so on, and gets them onto the disk.
    pub fn assemble(
        &self,
        mut pieces: Vec<Piece>,
        prefix: &str,
        part_count: Option<usize>,
        side_files: &[(&str, Vec<u8>)],
    ) -> Result<()> {
        self.syncer.wait()?;
        let result = self.scratch.path();
        let total: u64 = pieces.iter().map(|piece| piece.size).sum();
        let part_count = part_count.or((total < SMALL_RESULT_BYTES).then_some(1));
        let mut parts: Vec<Vec<Piece>> = (0..part_count.unwrap_or(0)).map(|_| Vec::new()).collect();
        let mut before = 0;
        for piece in pieces.drain(..) {
            let middle = before + piece.size / 2;
            before += piece.size;
            match (part_count, parts.last_mut()) {
                (Some(count), _) => {
                    parts[(middle as u128 * count as u128 / u128::from(total + 1)) as usize].push(piece)
                }
                (None, Some(last)) if piece.file.is_none() => last.push(piece),
                _ => parts.push(vec![piece]),
            }
        }
        for (number, mut part) in parts.into_iter().enumerate() {
            if part.is_empty() {
                part.push(self.writer().finish()?);
            }
            join_pieces(part, &result.join(format!("{prefix}-{number:05}{}", self.codec.suffix())))?;
        }
        for (name, contents) in side_files {
            join_pieces(vec![Piece { held: contents.clone(), ..Piece::default() }], &result.join(name))?;
        }
        Ok(fs::write(result.join("_SUCCESS"), "")?)
    }

    /// Gives the assembled folder its name.
    pub fn commit(mut self) -> Result<()> {
        Output::refuse_existing(&self.target, self.overwrites)?;
        let parent = self.target.parent().context("the output has no parent folder")?;
        fs::create_dir_all(parent)?;
        let replaces = self.overwrites && self.target.symlink_metadata().is_ok();
        let bin = replaces.then(|| hidden_folder_in(parent)).transpose()?;
        let replaced = bin.as_ref().map(|bin| bin.path().join("replaced"));
        replaced.iter().try_for_each(|replaced| fs::rename(&self.target, replaced))?;
        if let Err(error) = fs::rename(&self.scratch, &self.target) {
            if let Some((bin, replaced)) = bin.zip(replaced)
                && fs::rename(&replaced, &self.target).is_err()
            {
                let kept = shown(&bin.keep());
                bail!("cannot create {}: {error}; what it held before is kept in {kept}", shown(&self.target));
            }
            return Err(error).with_context(|| format!("cannot create {}", shown(&self.target)));
        }
        self.scratch.disable_cleanup(true);
        Ok(())
    }
}

fn hidden_folder_in(parent: &Path) -> Result<TempDir> {
    let folder = tempfile::Builder::new().prefix("._temporary-").tempdir_in(parent);
    folder.with_context(|| format!("cannot write in {}", shown(parent)))
}

/// Leaves the file on the disk, as a piece that has a file already is.
fn join_pieces(mut pieces: Vec<Piece>, path: &Path) -> io::Result<()> {
    if let Some(first) = pieces[0].file.take() {
        fs::rename(first, path)?;
        if pieces.len() == 1 {
            return Ok(());
        }
    }
    let mut part = File::options().create(true).append(true).open(path)?;
    for piece in pieces {
        part.write_all(&piece.held)?;
        if let Some(file) = piece.file {
            io::copy(&mut File::open(&file)?, &mut part)?;
            fs::remove_file(file)?;
        }
    }
    part.sync_data()
}

/// Writes one piece.
pub struct PartWriter<'a> {
    /// Append here, and call `flush_if_full` now and then.
    pub buffer: Vec<u8>,
    encoder: Encoder<PieceSink<'a>>,
}

impl PartWriter<'_> {
    #[inline]
    pub fn flush_if_full(&mut self) -> Result<()> {
        if self.buffer.len() >= BUFFER_BYTES {
            self.encoder.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Piece> {
        self.encoder.write_all(&self.buffer)?;
        let sink = self.encoder.finish()?;
        if let (Some(file), Some(path)) = (&sink.file, &sink.piece.file) {
            sink.output.syncer.add(file, path)?;
        }
        Ok(sink.piece)
    }
}

struct PieceSink<'a> {
    output: &'a Output,
    piece: Piece,
    file: Option<File>,
}

impl Write for PieceSink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.file.is_none()
            && self.output.held_bytes.fetch_add(bytes.len(), Ordering::Relaxed) + bytes.len() > HELD_BYTES
        {
            let path =
                self.output.scratch.path().join(self.output.piece_count.fetch_add(1, Ordering::Relaxed).to_string());
            self.file.insert(File::create(&path)?).write_all(&std::mem::take(&mut self.piece.held))?;
            self.piece.file = Some(path);
        }
        match &mut self.file {
            Some(file) => file.write_all(bytes)?,
            None => self.piece.held.extend_from_slice(bytes),
        }
        self.piece.size += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
