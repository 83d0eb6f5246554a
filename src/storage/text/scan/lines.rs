//! What all text formats share: cutting files into splits, and giving each chunk of a split to a parser.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::mpsc;

use anyhow::{Context, Result};
use arrow_buffer::Buffer;
use encoding_rs::Encoding;

use super::chunks::{CHUNK_BYTES, Chunks};
use crate::batch::{Need, SourceChunk};
use crate::storage::splits::{even_ranges, pack_files};
use crate::storage::text::advice;
use crate::storage::{Codec, Emit, InputFile, Part, Parts, Request, Split};

/// Enough of a file's start to tell how it can be read.
pub const HEAD_BYTES: usize = 4096;
/// Lines are cut into several batches where one would have more cells than this.
const MOST_CELLS: usize = 1 << 20;

/// Whole records, each with its delimiter. A line ends with `\n` alone.
pub struct Chunk {
    pub source: SourceChunk,
    pub is_file_start: bool,
    /// Whether the file stops within the last line, whose end has been added.
    pub lacks_last_end: bool,
    /// Whether the text is known to need no check of its encoding.
    pub(super) is_ascii: bool,
}

pub trait ChunkParser {
    /// Returns false if `emit` does.
    fn parse(&mut self, chunk: Chunk, emit: Emit) -> Result<bool>;

    /// A byte that the text may have although it is not UTF-8, because it is the delimiter.
    fn high_delimiter(&self) -> Option<u8> {
        None
    }
}

/// Where a format's records end. By default each is a line.
pub trait Records: Sync {
    /// Whether a record can be found from any byte of the file that starts with `head`.
    fn is_splittable(&self, _head: &[u8]) -> bool {
        true
    }

    /// Rewrites a file that is read from its start.
    fn reshape(&self, text: Box<dyn Read + Send>) -> io::Result<Box<dyn Read + Send>> {
        Ok(text)
    }

    /// The length of the whole records that `text` starts with.
    fn whole_len(&self, text: &[u8]) -> usize {
        whole_lines_len(text)
    }

    /// Whether `textinputformat.record.delimiter` applies.
    fn takes_delimiter(&self) -> bool {
        false
    }

    /// What a record is called in the error for one that is too long.
    fn record_name(&self) -> &'static str {
        "a line"
    }
}

/// Records that are lines, or that end with `textinputformat.record.delimiter` where that is set.
pub struct Lines;

impl Records for Lines {
    fn takes_delimiter(&self) -> bool {
        true
    }
}

pub fn whole_lines_len(text: &[u8]) -> usize {
    // A `\r` at the very end may have its `\n` in the next read.
    let settled = text.strip_suffix(b"\r").unwrap_or(text);
    memchr::memrchr2(b'\n', b'\r', settled).map_or(0, |at| at + 1)
}

/// `None` for UTF-8, which needs no decoding.
pub fn encoding_named(label: Option<&str>) -> Result<Option<&'static Encoding>> {
    let Some(label) = label else { return Ok(None) };
    let encoding = Encoding::for_label_no_replacement(label.as_bytes()).with_context(|| {
        format!("`pig.input.encoding` must be an encoding such as windows-1252 or Shift_JIS, and '{label}' is not")
    })?;
    Ok(if encoding == encoding_rs::UTF_8 { None } else { Some(encoding) })
}

pub(super) fn encoding_of(request: &Request) -> Result<Option<&'static Encoding>> {
    encoding_named(request.encoding.clone().or_else(|| request.config.get("pig.input.encoding")).as_deref())
}

/// Whether the file's records can be found from any of its bytes.
pub fn can_seek(file: &InputFile, request: &Request, records: &dyn Records) -> Result<bool> {
    if file.is_pipe() {
        return Ok(false);
    }

    let mut head = vec![0; file.size.min(HEAD_BYTES as u64) as usize];
    file.open()?.read_at(&mut head, 0)?;

    let is_utf16 = matches!(head[..], [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]);
    let needs_start = is_utf16 || request.record_delimiter.is_some() || encoding_of(request)?.is_some();
    Ok(Codec::of_content(&file.path, &head)? == Codec::Plain && !needs_start && records.is_splittable(&head))
}

pub fn splits(files: Vec<InputFile>, request: &Request, records: &dyn Records) -> Result<Vec<Split>> {
    pack_files(files, request, |file| {
        if can_seek(file, request, records)? {
            Ok(even_ranges(file, request.split_bytes))
        } else {
            Ok(vec![Split::Stream(file.clone())])
        }
    })
}

/// Makes the checks that every text format wants, and then parses the chunk. Returns false if `emit` does.
fn check_and_parse(parser: &mut impl ChunkParser, chunk: Chunk, emit: Emit) -> Result<bool> {
    if chunk.is_file_start {
        advice::refuse_other_format(&chunk.source)?;
    }
    if !chunk.is_ascii {
        advice::note_encoding(&chunk.source, parser.high_delimiter(), emit)?;
    }
    parser.parse(chunk, emit)
}

/// The parts of a split. Each gives its chunks to a parser of its own.
pub fn open<'a, P: ChunkParser>(
    split: &'a Split,
    request: &'a Request,
    records: &'a dyn Records,
    new_parser: impl Fn() -> P + Clone + Send + 'a,
) -> Result<Parts<'a>> {
    if let Split::Stream(file) = split {
        return open_stream(file, request, records, new_parser);
    }

    let part: Part = Box::new(move |emit| {
        let mut parser = new_parser();
        let mut spare = None;

        for (file, range) in split.ranges() {
            let mut chunks = Chunks::new(file, range, request, records).with_context(|| file.cannot_read())?;
            while let Some(chunk) = chunks.next(&mut spare)? {
                if !check_and_parse(&mut parser, chunk, emit)? {
                    return Ok(());
                }
            }
        }
        Ok(())
    });
    Ok(Box::new(std::iter::once(Ok(part))))
}

/// A file that can only be read from its start. Workers take turns to read some chunks, and parse them side by side.
fn open_stream<'a, P: ChunkParser>(
    file: &'a InputFile,
    request: &'a Request,
    records: &'a dyn Records,
    new_parser: impl Fn() -> P + Clone + Send + 'a,
) -> Result<Parts<'a>> {
    let mut chunks = Chunks::new(file, 0..file.size, request, records).with_context(|| file.cannot_read())?;
    let chunks_in_part = (request.split_bytes as usize / 2 / CHUNK_BYTES).max(1);
    // Parts give their buffers back, since the one thread that reads would have to clear new ones.
    let (used_buffers, spare_buffers) = mpsc::channel();

    let mut next_part = move || -> Result<Option<Part<'a>>> {
        let mut read = Vec::new();
        while read.len() < chunks_in_part {
            let Some(chunk) = chunks.next(&mut spare_buffers.try_recv().ok())? else { break };
            read.push(chunk);
        }
        if read.is_empty() {
            return Ok(None);
        }

        let new_parser = new_parser.clone();
        let used_buffers = used_buffers.clone();
        Ok(Some(Box::new(move |emit| parse_chunks(new_parser(), read, &used_buffers, emit))))
    };
    Ok(Box::new(std::iter::from_fn(move || next_part().transpose())))
}

fn parse_chunks(
    mut parser: impl ChunkParser,
    chunks: Vec<Chunk>,
    used_buffers: &mpsc::Sender<Buffer>,
    emit: Emit,
) -> Result<()> {
    for chunk in chunks {
        let buffer = chunk.source.text.clone();
        if !check_and_parse(&mut parser, chunk, emit)? {
            break;
        }
        // The reader may have finished, and then wants no buffers.
        let _ = used_buffers.send(buffer);
    }
    Ok(())
}

/// What to make of some lines of a chunk.
pub enum BatchShape {
    /// One batch, with this many fields.
    Whole { width: usize },
    /// Two halves, the second of which starts at line `middle`, so that a very wide line does not pad all the others.
    Halves { middle: usize },
}

/// `widths` has the number of fields in each of the `lines`.
pub fn batch_shape(request: &Request, lines: Range<usize>, widths: impl Iterator<Item = u32>) -> Result<BatchShape> {
    let width = match (request.width, &request.need) {
        (Some(declared), _) => declared,
        (None, Need::Fields(fields)) => fields.len(),
        (None, _) => widths.max().unwrap_or(0) as usize,
    };
    crate::batch::limits::check_width(width)?;

    if request.need == Need::All && lines.len() > 1 && lines.len() * width > MOST_CELLS {
        return Ok(BatchShape::Halves { middle: lines.start.midpoint(lines.end) });
    }
    Ok(BatchShape::Whole { width })
}

/// Some whole records from a file's start.
pub fn first_chunk(file: &InputFile, request: &Request, records: &dyn Records) -> Result<Buffer> {
    let mut chunks = Chunks::new(file, 0..file.size, request, records).with_context(|| file.cannot_read())?;
    Ok(chunks.next(&mut None)?.map(|chunk| chunk.source.text).unwrap_or_default())
}

/// The lines of a chunk, without their ends.
pub fn lines_of(text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    let mut start = 0;
    memchr::memchr_iter(b'\n', text).map(move |end| {
        let line = &text[start..end];
        start = end + 1;
        line
    })
}

/// As `lines_of`, but by the record delimiter if one is set.
pub fn records_of<'a>(text: &'a [u8], request: &'a Request) -> impl Iterator<Item = &'a [u8]> {
    let delimiter = record_end(request);
    let mut start = 0;
    memchr::memmem::find_iter(text, delimiter).map(move |end| {
        let record = &text[start..end];
        start = end + delimiter.len();
        record
    })
}

/// The bytes that end each record in a chunk of `Lines`.
pub fn record_end(request: &Request) -> &[u8] {
    request.record_delimiter.as_deref().unwrap_or(b"\n")
}
