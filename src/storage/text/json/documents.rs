//! JSON that is not an object to a line: one array of objects, or objects that are spread over lines.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use anyhow::{Result, bail};

use crate::storage::text::advice::place_of;
use crate::storage::text::scan::lines::{Chunk, HEAD_BYTES, Records};

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// A record is an object. A document is rewritten as it is read, so that each object has a line.
pub struct JsonRecords;

/// Whether the file that starts with `head` is an array of objects, or has an object that goes on past its first line.
fn is_document(head: &[u8]) -> bool {
    let head = head.strip_prefix(BYTE_ORDER_MARK).unwrap_or(head).trim_ascii_start();
    match head {
        [b'[', members @ ..] => matches!(members.trim_ascii_start(), [] | [b'{' | b']', ..]),
        [b'{', ..] => {
            let line_end = memchr::memchr2(b'\n', b'\r', head).unwrap_or(head.len());
            let first_line = head[..line_end].trim_ascii_end();
            let rest = head[line_end..].trim_ascii_start();

            match first_line.last() {
                Some(b'{' | b'[') => !rest.is_empty(),
                // A comma may also end a whole object's line, but then no key comes next, and no array is open.
                Some(b',') => rest.starts_with(b"\"") || first_line.ends_with(b"},") && depth_after(first_line) > 1,
                _ => false,
            }
        }
        _ => false,
    }
}

fn depth_after(text: &[u8]) -> usize {
    let mut nesting = Nesting::default();
    for &byte in text {
        nesting.step(byte);
    }
    nesting.depth
}

impl Records for JsonRecords {
    fn is_splittable(&self, head: &[u8]) -> bool {
        !is_document(head)
    }

    fn reshape(&self, mut text: Box<dyn Read + Send>) -> io::Result<Box<dyn Read + Send>> {
        let mut head = Vec::with_capacity(HEAD_BYTES);
        text.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head)?;
        let is_document = is_document(&head);

        let text = Cursor::new(head).chain(text);
        if !is_document {
            return Ok(Box::new(text));
        }
        Ok(Box::new(ObjectLines { text: BufReader::new(text), nesting: Nesting::default() }))
    }
}

/// A last line that is not JSON and has no line end is what is left of a file that was cut.
pub fn refuse_cut(chunk: &Chunk, bad_line: &[u8]) -> Result<()> {
    let last_line_end = chunk.source.text.as_ptr_range().end.wrapping_sub(1);
    let is_last = bad_line.as_ptr_range().end == last_line_end;

    if chunk.lacks_last_end && is_last && bad_line.trim_ascii_start().starts_with(b"{") {
        bail!("the file ends in the middle of an object, at {}", place_of(&chunk.source, bad_line));
    }
    Ok(())
}

/// Gives each object a line of its own.
struct ObjectLines<R> {
    text: R,
    nesting: Nesting,
}

/// What the next byte of a document lies within.
#[derive(Default)]
struct Nesting {
    /// Whether the array that holds all the objects is open.
    is_in_array: bool,
    /// The number of open objects and arrays, not counting that one.
    depth: usize,
    is_in_string: bool,
    /// Whether the last byte was a backslash that escapes the next.
    is_escaped: bool,
    /// Whether anything has been written since the last line end.
    is_line_open: bool,
}

impl Nesting {
    /// What stands for the byte in the output.
    #[inline(always)]
    fn step(&mut self, byte: u8) -> Option<u8> {
        match byte {
            b'\n' | b'\r' if self.depth > 0 || self.is_in_string => return Some(b' '),

            _ if self.is_escaped => self.is_escaped = false,
            b'\\' if self.is_in_string => self.is_escaped = true,
            b'"' => self.is_in_string = !self.is_in_string,
            _ if self.is_in_string => {}

            // What stands between the objects becomes one line end.
            b'[' | b']' if self.depth == 0 && self.is_in_array == (byte == b']') => {
                self.is_in_array = !self.is_in_array;
                return self.end_line();
            }
            b',' | b'\n' | b'\r' if self.depth == 0 => return self.end_line(),
            b' ' | b'\t' if self.depth == 0 => return None,

            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        self.is_line_open = true;
        Some(byte)
    }

    #[inline(always)]
    fn end_line(&mut self) -> Option<u8> {
        std::mem::take(&mut self.is_line_open).then_some(b'\n')
    }
}

impl<R: BufRead> Read for ObjectLines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut len = 0;

        // Some input gives no output, and a length of 0 would mean the end.
        while len == 0 && !buffer.is_empty() {
            let text = self.text.fill_buf()?;
            if text.is_empty() {
                if self.nesting.is_in_array || self.nesting.depth > 0 {
                    return Err(io::Error::other("it ends in the middle of a JSON value"));
                }
                return Ok(0);
            }

            let used = text.len().min(buffer.len());
            for byte in text[..used].iter().filter_map(|&byte| self.nesting.step(byte)) {
                buffer[len] = byte;
                len += 1;
            }
            self.text.consume(used);
        }
        Ok(len)
    }
}
