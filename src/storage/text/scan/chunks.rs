//! Reads a stretch of a text file as chunks of whole records, with their line ends made the same.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow_buffer::Buffer;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::lines::{Chunk, Lines, Records, encoding_of};
use crate::batch::{Origin, SourceChunk};
use crate::storage::places::OpenFile;
use crate::storage::{Entry, InputFile, Request, decoded, is_remote};
use crate::vectors::with_vectors;

/// With the index of its separators, a chunk fits in the second-level cache.
pub const CHUNK_BYTES: usize = 256 << 10;
const MAX_RECORD_BYTES: usize = 256 << 20;
/// A new buffer has this size at first, so that a small file touches little memory.
const FIRST_BUFFER_BYTES: usize = 16 << 10;
const PAGE_BYTES: usize = 4096;
/// The search for a line's start reads a page, and then four times as much each time, up to this.
const MAX_WINDOW_BYTES: u64 = 1 << 20;

pub struct Chunks<'a> {
    file: &'a InputFile,
    reader: Box<dyn Read + Send>,
    records: &'a dyn Records,
    /// Ends a record in place of a line end.
    delimiter: Option<&'a [u8]>,
    /// The start of a record that the last read cut off.
    carried: Vec<u8>,
    /// Where the next chunk starts.
    next: Origin,
    /// Whether places are given by line, since offsets would not be those of the file.
    counts_lines: bool,
    is_file_start: bool,
    is_exhausted: bool,
    lacks_last_end: bool,
}

impl<'a> Chunks<'a> {
    /// The records that start in `range`.
    pub fn new(
        file: &'a InputFile,
        range: Range<u64>,
        request: &'a Request,
        records: &'a dyn Records,
    ) -> Result<Chunks<'a>> {
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(encoding_of(request)?).bom_override(true).utf8_passthru(true).strip_bom(true);

        let mut start = 0;
        let reader: Box<dyn Read + Send> = if range == (0..file.size) {
            records.reshape(Box::new(decoder.build(decoded(file)?)))?
        } else {
            let lines = lines_starting_in(file, range)?;
            start = lines.start;
            let bytes = file.read(lines)?;
            // Only UTF-8 is read in ranges, so all that is left for the decoder is the byte order mark.
            if start == 0 { Box::new(decoder.build(bytes)) } else { bytes }
        };

        let delimiter = if records.takes_delimiter() { request.record_delimiter.as_deref() } else { None };
        Ok(Chunks {
            file,
            reader,
            records,
            delimiter,
            carried: Vec::new(),
            next: Origin { file: Arc::clone(&file.path), offset: start, lines: 0, field: None },
            counts_lines: start == 0,
            is_file_start: start == 0,
            is_exhausted: false,
            lacks_last_end: false,
        })
    }

    /// `spare` holds the last chunk's buffer, which is used again unless something has kept a slice of it.
    pub fn next(&mut self, spare: &mut Option<Buffer>) -> Result<Option<Chunk>> {
        if self.is_exhausted {
            return Ok(None);
        }

        let mut buffer = spare.take().and_then(|spare| spare.into_vec().ok()).unwrap_or_default();
        let whole = self.fill(&mut buffer).with_context(|| self.file.cannot_read())?;
        let is_ascii = is_ascii_without_returns(&buffer[..whole]);
        let len = if is_ascii || self.delimiter.is_some() { whole } else { unify_line_ends(&mut buffer[..whole]) };

        let start = self.next.clone();
        if self.counts_lines {
            self.next.lines += memchr::memchr_iter(b'\n', &buffer[..len]).count() as u64;
        } else {
            self.next.offset += whole as u64;
        }

        let text = spare.insert(Buffer::from_vec(buffer)).slice_with_length(0, len);
        let is_file_start = std::mem::take(&mut self.is_file_start);
        if len == 0 {
            return Ok(None);
        }
        let source = SourceChunk::new(text, start);
        Ok(Some(Chunk { source, is_file_start, lacks_last_end: self.lacks_last_end, is_ascii }))
    }

    /// Returns the length of the whole records that `buffer` now starts with.
    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<usize> {
        let mut filled = self.carried.len();
        buffer.resize(buffer.len().max(filled), 0);
        buffer[..filled].copy_from_slice(&self.carried);

        let mut wanted = CHUNK_BYTES + filled / PAGE_BYTES * PAGE_BYTES;
        loop {
            filled = self.read_up_to(wanted, buffer, filled)?;
            let whole = self.whole_len(&buffer[..filled]);

            if self.is_exhausted && whole < filled {
                buffer.truncate(filled);
                self.end_last_record(buffer);
                return Ok(buffer.len());
            }
            if whole > 0 || self.is_exhausted {
                buffer[whole..filled].clone_into(&mut self.carried);
                return Ok(whole);
            }

            // Not even one record fits.
            ensure!(
                wanted < MAX_RECORD_BYTES,
                "{} is longer than the limit of {} MB",
                self.records.record_name(),
                MAX_RECORD_BYTES >> 20
            );
            wanted = (wanted * 2).min(MAX_RECORD_BYTES);
        }
    }

    /// Reads on from `filled` until `buffer` has `wanted` bytes or the input ends, and returns how many it has.
    fn read_up_to(&mut self, wanted: usize, buffer: &mut Vec<u8>, mut filled: usize) -> Result<usize> {
        while filled < wanted && !self.is_exhausted {
            if filled == buffer.len() {
                buffer.resize(if filled == 0 { FIRST_BUFFER_BYTES } else { wanted }, 0);
            }

            let end = wanted.min(buffer.len());
            let read = self.reader.read(&mut buffer[filled..end])?;
            filled += read;
            self.is_exhausted = read == 0;
        }
        Ok(filled)
    }

    /// The length of the whole records that `text` starts with.
    fn whole_len(&self, text: &[u8]) -> usize {
        match self.delimiter {
            Some(delimiter) => memchr::memmem::find_iter(text, delimiter).last().map_or(0, |at| at + delimiter.len()),
            None => self.records.whole_len(text),
        }
    }

    /// Parsers count on a chunk's ending with a delimiter, which a file need not.
    fn end_last_record(&mut self, buffer: &mut Vec<u8>) {
        if self.delimiter.is_none() && buffer.ends_with(b"\n") {
            return;
        }
        self.lacks_last_end = !buffer.ends_with(b"\r");
        buffer.extend_from_slice(self.delimiter.unwrap_or(b"\n"));
    }
}

/// The bytes of the lines that start in `range`. The last of them may end after it.
fn lines_starting_in(file: &InputFile, range: Range<u64>) -> Result<Range<u64>> {
    let opened = file.open()?;
    let start = line_start(&*opened, range.start, range.end, file.size)?;
    if start >= range.end {
        return Ok(start..start);
    }
    Ok(start..line_start(&*opened, range.end, file.size, file.size)?)
}

/// The first place from `offset` on where a line starts, or a place at or past `limit`.
fn line_start(file: &dyn OpenFile, offset: u64, limit: u64, size: u64) -> Result<u64> {
    if offset == 0 || offset >= limit {
        return Ok(offset);
    }

    // A line starts at `offset` itself if the byte before that ends one.
    let mut at = offset - 1;
    let mut window = Vec::new();
    let mut window_bytes = PAGE_BYTES as u64;
    while at < limit {
        window.resize(window_bytes.min(size - at) as usize, 0);
        file.read_at(&mut window, at)?;

        // The last byte may be the first half of `\r\n`, so it is left for the next window, if there is one.
        let is_file_end = at + window.len() as u64 >= size;
        let searched = if is_file_end { window.len() } else { window.len() - 1 };
        if let Some(end) = memchr::memchr2(b'\n', b'\r', &window[..searched]) {
            let end_len = if window[end..].starts_with(b"\r\n") { 2 } else { 1 };
            return Ok(at + end as u64 + end_len);
        }

        at += searched as u64;
        window_bytes = (window_bytes * 4).min(MAX_WINDOW_BYTES);
    }
    Ok(at)
}

/// One pass tells that the usual chunk needs neither its line ends changed nor its encoding checked.
fn is_ascii_without_returns(text: &[u8]) -> bool {
    // A `\r` is given the high bit, which any byte that is not ASCII has already.
    let marked = |byte: u8| byte | u8::from(byte == b'\r').wrapping_neg();
    let all_bits = with_vectors!(_vectors => text.iter().fold(0_u8, |bits, &byte| bits | marked(byte)));
    all_bits.is_ascii()
}

/// Turns `\r\n` and `\r` into `\n`, and returns the new length.
fn unify_line_ends(text: &mut [u8]) -> usize {
    let Some(first) = memchr::memchr(b'\r', text) else { return text.len() };

    // Each turn starts with `read` at a `\r`.
    let mut read = first;
    let mut written = first;
    while read < text.len() {
        text[written] = b'\n';
        written += 1;
        read += 1 + usize::from(text.get(read + 1) == Some(&b'\n'));

        let len = memchr::memchr(b'\r', &text[read..]).unwrap_or(text.len() - read);
        text.copy_within(read..read + len, written);
        read += len;
        written += len;
    }
    written
}

/// The origin's line, from one. It may take reading the file up to there, which is done only for a local one.
pub fn line_number(origin: &Origin) -> Result<u64> {
    if origin.offset == 0 {
        return Ok(origin.lines + 1);
    }
    ensure!(!is_remote(&origin.file), "the lines of a remote file are not counted");

    // The bytes before the offset are read as a file of their own, whose lines `Chunks` counts.
    let request = Request::default();
    let before = Entry { path: origin.file.to_path_buf(), size: origin.offset, ..Entry::default() };
    let file = InputFile::new(&before, &request.config);
    let mut chunks = Chunks::new(&file, 0..file.size, &request, &Lines)?;
    let mut spare = None;
    while chunks.next(&mut spare)?.is_some() {}

    Ok(chunks.next.lines + origin.lines + 1)
}
