//! What all text formats share: cutting files into splits, and splits into chunks of whole records.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow_buffer::Buffer;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::codec::{Codec, HEAD_BYTES, open_decoded};
use super::{Emit, InputFile, Part, Parts, Request, Split, shown};
use crate::batch::{Origin, SourceChunk};

/// With the index of its separators, a chunk fits in the second-level cache.
const CHUNK_BYTES: usize = 256 << 10;
const MAX_RECORD_BYTES: usize = 256 << 20;
/// Opening a file costs about as much as reading this many bytes.
const FILE_COST: u64 = 32 << 10;

/// Turns chunks into rows. A chunk ends with a record delimiter, and a line in it ends with `\n` alone.
pub trait ChunkParser {
    /// Returns false if `emit` does.
    fn parse(&mut self, chunk: SourceChunk, is_file_start: bool, emit: Emit) -> Result<bool>;
}

/// Packs small files together, and leaves it to `split_large` to cut the others.
pub fn pack_files(
    files: Vec<InputFile>,
    request: &Request,
    split_large: impl Fn(InputFile) -> Result<Vec<Split>>,
) -> Result<Vec<Split>> {
    let (mut splits, mut packed_bytes) = (Vec::new(), 0);
    for file in files.into_iter().filter(|file| file.size > 0) {
        if file.size > request.split_bytes / 8 {
            let path = file.path.clone();
            splits.extend(split_large(file).with_context(|| cannot_read(&path))?);
            continue;
        }
        packed_bytes += file.size + FILE_COST;
        match splits.last_mut() {
            Some(Split::Files(packed)) if packed_bytes <= request.split_bytes => packed.push(file),
            _ => {
                packed_bytes = file.size + FILE_COST;
                splits.push(Split::Files(vec![file]));
            }
        }
    }
    Ok(splits)
}

pub fn splits(files: Vec<InputFile>, request: &Request) -> Result<Vec<Split>> {
    pack_files(files, request, |file| {
        let mut head = Vec::new();
        File::open(&file.path)?.take(HEAD_BYTES as u64).read_to_end(&mut head)?;
        let is_utf16 = matches!(head[..], [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]);
        if Codec::of_content(&file.path, &head)? != Codec::Plain || is_utf16 || request.record_delimiter.is_some() {
            return Ok(vec![Split::Stream(file)]);
        }
        let size = file.size.div_ceil(file.size.div_ceil(request.split_bytes));
        Ok((0..file.size)
            .step_by(size as usize)
            .map(|start| Split::Range(file.clone(), start..file.size.min(start + size)))
            .collect())
    })
}

pub fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", shown(path))
}

pub fn open<'a, P: ChunkParser>(
    split: &'a Split,
    request: &'a Request,
    new_parser: impl Fn() -> P + Clone + Send + 'a,
) -> Result<Parts<'a>> {
    let Split::Stream(file) = split else {
        let part: Part = Box::new(move |emit| {
            let (mut parser, mut spare) = (new_parser(), None);
            let (files, range) = match split {
                Split::Range(file, range) => (std::slice::from_ref(file), Some(range)),
                Split::Files(files) => (&files[..], None),
                Split::Stream(_) => unreachable!("handled below"),
            };
            for file in files {
                let mut chunks = match range {
                    Some(range) => Chunks::of_range(file, range.start, range.end, request),
                    None => Chunks::of_file(file, request),
                }
                .with_context(|| cannot_read(&file.path))?;
                while let Some((chunk, is_file_start)) = chunks.next(&mut spare)? {
                    if !parser.parse(chunk, is_file_start, emit)? {
                        return Ok(());
                    }
                }
            }
            Ok(())
        });
        return Ok(Box::new(std::iter::once(Ok(part))));
    };
    let mut chunks = Chunks::of_file(file, request).with_context(|| cannot_read(&file.path))?;
    let chunks_in_part = (request.split_bytes as usize / 2 / CHUNK_BYTES).max(1);
    Ok(Box::new(std::iter::from_fn(move || {
        let read: Result<Vec<_>> =
            std::iter::from_fn(|| chunks.next(&mut None).transpose()).take(chunks_in_part).collect();
        let new_parser = new_parser.clone();
        let part = |read: Vec<(SourceChunk, bool)>| -> Part {
            Box::new(move |emit| {
                let mut parser = new_parser();
                for (chunk, is_file_start) in read {
                    if !parser.parse(chunk, is_file_start, emit)? {
                        break;
                    }
                }
                Ok(())
            })
        };
        read.map(|read| (!read.is_empty()).then(|| part(read))).transpose()
    })))
}

struct Chunks<'a> {
    reader: Box<dyn Read + Send>,
    delimiter: Option<&'a [u8]>,
    /// The start of a record that the last read cut off.
    carried: Vec<u8>,
    next: Origin,
    /// Whether places are given by line, since offsets would not be those of the file.
    counts_lines: bool,
    is_file_start: bool,
    is_exhausted: bool,
}

fn without_bom(reader: impl Read + Send + 'static) -> Box<dyn Read + Send> {
    Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader))
}

impl<'a> Chunks<'a> {
    fn of_file(file: &InputFile, request: &'a Request) -> Result<Chunks<'a>> {
        Ok(Chunks {
            reader: without_bom(open_decoded(&file.path)?),
            delimiter: request.record_delimiter.as_deref(),
            carried: Vec::new(),
            next: Origin { file: Arc::clone(&file.path), offset: 0, lines: 0, field: None },
            counts_lines: true,
            is_file_start: true,
            is_exhausted: false,
        })
    }

    fn of_range(input: &InputFile, start: u64, end: u64, request: &'a Request) -> Result<Chunks<'a>> {
        let mut file = File::open(&input.path)?;
        let start = line_start(&mut file, start, end)?;
        let end = if start < end { line_start(&mut file, end, input.size)? } else { start };
        file.seek(SeekFrom::Start(start))?;
        let bytes = file.take(end - start);
        Ok(Chunks {
            reader: if start == 0 { without_bom(bytes) } else { Box::new(bytes) },
            delimiter: request.record_delimiter.as_deref(),
            carried: Vec::new(),
            next: Origin { file: Arc::clone(&input.path), offset: start, lines: 0, field: None },
            counts_lines: start == 0,
            is_file_start: start == 0,
            is_exhausted: false,
        })
    }

    /// The next chunk, and whether it is the file's first. `spare` holds the last chunk's buffer, which is used again
    /// unless something has kept a slice of it.
    fn next(&mut self, spare: &mut Option<Buffer>) -> Result<Option<(SourceChunk, bool)>> {
        if self.is_exhausted {
            return Ok(None);
        }
        let mut buffer = spare.take().and_then(|spare| spare.into_vec().ok()).unwrap_or_default();
        let whole = self.fill(&mut buffer).with_context(|| cannot_read(&self.next.file))?;
        let len = if self.delimiter.is_some() { whole } else { unify_line_ends(&mut buffer[..whole]) };
        let start = self.next.clone();
        if self.counts_lines {
            self.next.lines += memchr::memchr_iter(b'\n', &buffer[..len]).count() as u64;
        } else {
            self.next.offset += whole as u64;
        }
        let text = spare.insert(Buffer::from_vec(buffer)).slice_with_length(0, len);
        Ok((len > 0).then(|| {
            (
                SourceChunk {
                    text,
                    start,
                    field_delimiter: None,
                    malformed: Vec::new(),
                    fault: "is not in the loader's format",
                },
                std::mem::take(&mut self.is_file_start),
            )
        }))
    }

    /// Returns the length of the whole records that `buffer` now starts with.
    fn fill(&mut self, buffer: &mut Vec<u8>) -> Result<usize> {
        let (mut filled, mut size) = (self.carried.len(), CHUNK_BYTES + self.carried.len() / 4096 * 4096);
        buffer.resize(buffer.len().max(filled), 0);
        buffer[..filled].copy_from_slice(&self.carried);
        loop {
            while filled < size && !self.is_exhausted {
                if filled == buffer.len() {
                    // Grown in two steps, so that a small file touches little memory.
                    buffer.resize(if filled == 0 { 16 << 10 } else { size }, 0);
                }
                let room = size.min(buffer.len());
                let read = self.reader.read(&mut buffer[filled..room])?;
                (filled, self.is_exhausted) = (filled + read, read == 0);
            }
            let whole = match self.delimiter {
                Some(delimiter) => {
                    memchr::memmem::find_iter(&buffer[..filled], delimiter).last().map_or(0, |at| at + delimiter.len())
                }
                // A `\r` at the very end may have its `\n` in the next read.
                None => {
                    memchr::memrchr2(b'\n', b'\r', buffer[..filled].strip_suffix(b"\r").unwrap_or(&buffer[..filled]))
                        .map_or(0, |at| at + 1)
                }
            };
            if self.is_exhausted && whole < filled {
                buffer.truncate(filled);
                buffer.extend_from_slice(self.delimiter.unwrap_or(b"\n"));
                return Ok(buffer.len());
            }
            if whole > 0 || self.is_exhausted {
                buffer[whole..filled].clone_into(&mut self.carried);
                return Ok(whole);
            }
            ensure!(size < MAX_RECORD_BYTES, "a line is longer than the limit of {} MB", MAX_RECORD_BYTES >> 20);
            size = (size * 2).min(MAX_RECORD_BYTES);
        }
    }
}

/// The first place from `offset` on where a line starts, or a place at or past `limit`.
fn line_start(file: &mut File, offset: u64, limit: u64) -> Result<u64> {
    if offset == 0 || offset >= limit {
        return Ok(offset);
    }
    let mut at = file.seek(SeekFrom::Start(offset - 1))?;
    let mut reader = BufReader::with_capacity(4096, file);
    while at < limit && !reader.fill_buf()?.is_empty() {
        let found = memchr::memchr2(b'\n', b'\r', reader.buffer());
        let (len, is_return) = (
            found.map_or(reader.buffer().len(), |end| end + 1),
            found.is_some_and(|end| reader.buffer()[end] == b'\r'),
        );
        reader.consume(len);
        at += len as u64;
        if found.is_some() {
            return Ok(at + u64::from(is_return && reader.fill_buf()?.first() == Some(&b'\n')));
        }
    }
    Ok(at)
}

/// Turns `\r\n` and `\r` into `\n`, and returns the new length.
fn unify_line_ends(text: &mut [u8]) -> usize {
    let Some(first) = memchr::memchr(b'\r', text) else { return text.len() };
    let (mut read, mut written) = (first, first);
    while read < text.len() {
        text[written] = b'\n';
        read += 1 + usize::from(text.get(read + 1) == Some(&b'\n'));
        let len = memchr::memchr(b'\r', &text[read..]).unwrap_or(text.len() - read);
        text.copy_within(read..read + len, written + 1);
        (read, written) = (read + len, written + 1 + len);
    }
    written
}

/// The origin's line, from one. It may take reading the file up to there.
pub fn line_number(origin: &Origin) -> Result<u64> {
    let mut lines = origin.lines + 1;
    if origin.offset > 0 {
        let file = InputFile { path: origin.file.clone(), size: origin.offset };
        let request = Request::default();
        let (mut chunks, mut spare) = (Chunks::of_range(&file, 0, origin.offset, &request)?, None);
        while chunks.next(&mut spare)?.is_some() {}
        lines += chunks.next.lines;
    }
    Ok(lines)
}
