//! Stretches of text from all over a LOAD's files, for what is decided before they are read.

use anyhow::{Context, Result};
use arrow_buffer::Buffer;

use super::chunks::{CHUNK_BYTES, Chunks};
use super::lines::{self, Lines, Records};
use crate::storage::{InputFile, Request, is_remote};

/// About what is read of all the files together.
const SAMPLE_BYTES: u64 = 1 << 20;
const WINDOW_BYTES: u64 = 32 << 10;
const FEWEST_WINDOWS: u64 = 2;
/// Chunks are read whole, so asking for this many bytes gives the first.
const ONE_CHUNK: u64 = 1;
const FEWEST_FILES: u64 = 6;
const MOST_LOCAL_FILES: u64 = 256;
/// Each costs a request.
const MOST_REMOTE_FILES: u64 = 8;

/// Whole lines of one file.
pub struct Stretch {
    pub text: Buffer,
    pub place: Place,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    FileStart,
    /// It starts and ends where records do.
    Following,
    /// It starts and ends where lines do, which may be within a record of several lines.
    Anywhere,
}

/// Takes a stretch, and gives false when it wants no more.
pub type Visit<'a> = &'a mut dyn FnMut(Stretch) -> bool;

pub struct Sampler<'a> {
    pub request: &'a Request,
    pub records: &'a dyn Records,
    /// Tells which files can be looked into at any line.
    pub seekable: &'a dyn Records,
}

impl Sampler<'_> {
    /// Visits all of a small input, and stretches of a large one. A file's start comes before its other stretches.
    pub fn spread(&self, files: &[InputFile], visit: Visit) -> Result<()> {
        let chosen = choose_files(files);
        let share = SAMPLE_BYTES / chosen.len().max(1) as u64;

        for file in chosen {
            if !self.spread_over(file, share, visit)? {
                break;
            }
        }
        Ok(())
    }

    /// Visits the files from their starts to their ends.
    pub fn all(&self, files: &[InputFile], visit: Visit) -> Result<()> {
        for file in files {
            if !self.start_of(file, u64::MAX, visit)? {
                break;
            }
        }
        Ok(())
    }

    /// Visits a file's first chunk, and windows spread evenly up to its end, which take half of `bytes`. A file that
    /// is small or cannot be entered midway is read from its start instead. Returns false as soon as `visit` does.
    fn spread_over(&self, file: &InputFile, bytes: u64, visit: Visit) -> Result<bool> {
        let is_large = file.size > bytes.max(CHUNK_BYTES as u64);
        let can_spread =
            is_large && lines::can_seek(file, self.request, self.seekable).with_context(|| file.cannot_read())?;
        if !can_spread {
            return self.start_of(file, bytes, visit);
        }
        if !self.start_of(file, ONE_CHUNK, visit)? {
            return Ok(false);
        }

        // Each window of a remote file costs a request.
        let wanted = if is_remote(&file.path) { FEWEST_WINDOWS } else { bytes / 2 / WINDOW_BYTES };
        let windows = wanted.max(FEWEST_WINDOWS);
        let mut spare = None;
        for window in 1..=windows {
            let end = file.size - (windows - window) * (file.size / windows);
            // A range that starts past the first byte is not taken for the file's start.
            let range = end.saturating_sub(WINDOW_BYTES).max(1)..end;

            let mut chunks = Chunks::new(file, range, self.request, &Lines).with_context(|| file.cannot_read())?;
            let Some(chunk) = chunks.next(&mut spare)? else { continue };
            // A copy leaves the chunk's far larger buffer free for the next window.
            let text = Buffer::from_slice_ref(&chunk.source.text[..]);
            drop(chunk);

            if !visit(Stretch { text, place: Place::Anywhere }) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Visits the file's first chunks, until they come to `bytes`.
    fn start_of(&self, file: &InputFile, bytes: u64, visit: Visit) -> Result<bool> {
        let mut chunks =
            Chunks::new(file, 0..file.size, self.request, self.records).with_context(|| file.cannot_read())?;
        let mut bytes_read = 0;

        while bytes_read < bytes {
            let Some(chunk) = chunks.next(&mut None)? else { break };
            bytes_read += chunk.source.text.len() as u64;

            let place = if chunk.is_file_start { Place::FileStart } else { Place::Following };
            if !visit(Stretch { text: chunk.source.text, place }) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The first file, the last, and others at even steps. The smaller they are, the more are taken.
fn choose_files(files: &[InputFile]) -> Vec<&InputFile> {
    let Some(first) = files.first() else { return Vec::new() };
    let mean_size = files.iter().map(|file| file.size).sum::<u64>() / files.len() as u64;
    let most = if is_remote(&first.path) { MOST_REMOTE_FILES } else { MOST_LOCAL_FILES };
    let count = (SAMPLE_BYTES / mean_size.max(1)).clamp(FEWEST_FILES, most) as usize;

    if files.len() <= count {
        return files.iter().collect();
    }
    (0..count).map(|step| &files[step * (files.len() - 1) / (count - 1)]).collect()
}
