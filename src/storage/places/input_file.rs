//! A file to read, on any file system.

use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytes;
use serde::{Deserialize, Serialize};

use super::pipes::{self, Pipe, PipeReader};
use super::transfer::real;
use super::version::Version;
use super::{Config, Entry, OpenFile, core_count, file_system, is_remote, shown};

/// A request costs about as much as this many bytes of its answer.
const FIRST_REQUEST_BYTES: usize = 256 << 10;
const LARGEST_REQUEST_BYTES: usize = 16 << 20;
const REQUEST_GROWTH: usize = 8;
const BUFFER_BYTES: u64 = 32 << 10;
/// Each takes a read before the job can start.
const MOST_NOTED_TAILS: usize = 1000;
/// This much of a pipe is read when it is listed. So its size is either known or more than this.
const LISTED_PIPE_BYTES: u64 = 1 << 20;
/// The size of a pipe that has not ended. It is more than any input, and leaves room for sums of sizes.
const UNKNOWN_SIZE: u64 = 1 << 50;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InputFile {
    pub path: Arc<Path>,
    /// As it was listed. Bytes added since are not read. It is huge unless the file `has_known_size`.
    pub size: u64,
    /// As it was listed. Reading fails once another has taken its place.
    version: Version,
    config: Config,
    /// Where its contents are, if they have been kept from a STORE that replaced `path`.
    kept_at: Option<Arc<Path>>,
    /// Set for standard input or a named pipe.
    pipe: Option<Pipe>,
    /// Whether it is a pipe that only one pass of its job reads.
    pub is_read_once: bool,
}

impl InputFile {
    pub fn new(entry: &Entry, config: &Config) -> InputFile {
        InputFile {
            path: entry.path.as_path().into(),
            size: entry.size,
            version: entry.version.clone(),
            config: config.clone(),
            kept_at: None,
            pipe: None,
            is_read_once: false,
        }
    }

    pub(super) fn of_pipe(path: &Path, pipe: Pipe, config: &Config) -> Result<InputFile> {
        let entry = Entry { path: path.to_owned(), ..Entry::default() };
        let mut file = InputFile { pipe: Some(pipe), ..InputFile::new(&entry, config) };

        file.measure(LISTED_PIPE_BYTES)?;
        Ok(file)
    }

    /// Reads ahead in a pipe, to learn its size if that is less than `most_bytes`.
    pub fn measure(&mut self, most_bytes: u64) -> Result<()> {
        if let Some(pipe) = &self.pipe {
            let size = pipe.measure(most_bytes, &self.config).with_context(|| self.cannot_read())?;
            self.size = size.unwrap_or(UNKNOWN_SIZE);
        }
        Ok(())
    }

    /// It is false only for a pipe that had not ended when it was listed.
    pub fn has_known_size(&self) -> bool {
        self.size != UNKNOWN_SIZE
    }

    pub fn is_pipe(&self) -> bool {
        self.pipe.is_some()
    }

    pub fn is_same_pipe(&self, other: &InputFile) -> bool {
        self.is_pipe() && self.pipe == other.pipe
    }

    fn pipe_reader(&self, offset: u64) -> Result<Option<PipeReader>> {
        let Some(pipe) = &self.pipe else { return Ok(None) };
        pipes::check_permission(&self.path, &self.config)?;
        Ok(Some(PipeReader::new(pipe, offset, self.is_read_once, &self.config)))
    }

    /// Notes how the local ones among `files` end, to tell later whether one has grown or has been rewritten.
    pub(super) fn note_tails(files: &mut [InputFile]) {
        for file in files.iter_mut().filter(|file| file.size > 0).take(MOST_NOTED_TAILS) {
            if let Version::Local(version) = &mut file.version {
                version.note_tail(&file.path);
            }
        }
    }

    /// This file's contents, under the name of the one that they were kept from.
    pub(super) fn standing_for(self, original: &InputFile) -> InputFile {
        InputFile { path: original.path.clone(), kept_at: Some(self.path.clone()), ..self }
    }

    /// Whether replacing `output` would take this file's contents away. Links in `output` are resolved already.
    pub fn is_within(&self, output: &Path) -> bool {
        // The file may be a link itself, and then goes with either end.
        let is_in_folder = || self.path.parent().is_some_and(|folder| real(folder).starts_with(output));
        self.kept_at.is_none() && !self.is_pipe() && (is_in_folder() || real(&self.path).starts_with(output))
    }

    /// How many threads may decode it.
    pub fn threads(&self) -> usize {
        self.config.threads().min(core_count())
    }

    pub fn contents_path(&self) -> &Path {
        self.kept_at.as_ref().unwrap_or(&self.path)
    }

    /// For reading at any place. In a pipe of unknown size, that is any place up to which it has been read.
    pub fn open(&self) -> Result<Arc<dyn OpenFile>> {
        if let Some(reader) = self.pipe_reader(0)? {
            return Ok(Arc::new(reader));
        }

        let path = self.contents_path();
        file_system::of(path, &self.config)?.open_version(path, &self.version)
    }

    /// For reading these bytes in order.
    pub fn read(&self, range: Range<u64>) -> Result<Box<dyn Read + Send>> {
        let range = range.start..range.end.min(self.size);
        if let Some(reader) = self.pipe_reader(range.start)? {
            return Ok(Box::new(reader.take(range.end.saturating_sub(range.start))));
        }

        let file = self.open()?;
        Ok(if is_remote(&self.path) { Box::new(reader_of(file, range)) } else { Box::new(RangeReader { file, range }) })
    }

    pub fn read_all(&self) -> Result<BufReader<Box<dyn Read + Send>>> {
        Ok(BufReader::with_capacity(self.size.min(BUFFER_BYTES) as usize, self.read(0..self.size)?))
    }

    /// All of a small file, such as a schema.
    pub fn read_text(&self) -> Result<String> {
        let text = self.read_all().and_then(|bytes| Ok(io::read_to_string(DecodeReaderBytes::new(bytes))?));
        Ok(text.with_context(|| self.cannot_read())?.trim_start_matches('\u{FEFF}').to_owned())
    }

    /// The context of any error in reading it.
    pub fn cannot_read(&self) -> String {
        format!("cannot read {}", shown(&self.path))
    }
}

pub(super) fn reader_of(remote: Arc<dyn OpenFile>, range: Range<u64>) -> impl Read {
    ReadAhead { reader: RangeReader { file: remote, range }, held: io::Cursor::default() }
}

struct RangeReader {
    file: Arc<dyn OpenFile>,
    range: Range<u64>,
}

impl Read for RangeReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.range.end.saturating_sub(self.range.start).min(buffer.len() as u64) as usize;
        if len > 0 {
            self.file.read_at(&mut buffer[..len], self.range.start).map_err(|error| match error.kind() {
                io::ErrorKind::UnexpectedEof => io::Error::other("it became shorter while it was read"),
                _ => error,
            })?;
        }
        self.range.start += len as u64;
        Ok(len)
    }
}

/// Asks for more at a time the further it gets, so that a header costs little and a scan takes few requests.
struct ReadAhead {
    reader: RangeReader,
    held: io::Cursor<Vec<u8>>,
}

impl Read for ReadAhead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.held.position() == self.held.get_ref().len() as u64 {
            let mut held = std::mem::take(&mut self.held).into_inner();
            held.resize((held.len() * REQUEST_GROWTH).clamp(FIRST_REQUEST_BYTES, LARGEST_REQUEST_BYTES), 0);
            let len = self.reader.read(&mut held)?;
            held.truncate(len);
            self.held = io::Cursor::new(held);
        }
        self.held.read(buffer)
    }
}
