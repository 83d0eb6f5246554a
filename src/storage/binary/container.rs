//! Files of blocks with a random mark between them: Avro, SequenceFile and RCFile.
//!
//! A split owns what follows each mark that starts in its range, and reads on until it meets one that does not. So
//! every mark is checked by the split before it, and a damaged one cannot hide a block.

use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::ops::Range;

use anyhow::{Context, Result, anyhow, ensure};

use super::cursor;
use crate::storage::InputFile;
use crate::storage::codec::MAX_BLOCK_BYTES;

pub const DAMAGED: &str = "it is damaged or cut short";
/// Blocks are read until they come to this, and then make one batch.
pub const BATCH_BYTES: usize = 256 << 10;
const BUFFER_BYTES: usize = 32 << 10;

pub struct Container<'a> {
    file: &'a InputFile,
    reader: BufReader<Box<dyn Read + Send>>,
    position: u64,
    /// Where the split's range ends.
    end: u64,
}

impl<'a> Container<'a> {
    pub fn open(file: &'a InputFile) -> Result<Container<'a>> {
        Container::at(file, 0, file.size)
    }

    fn at(file: &'a InputFile, position: u64, end: u64) -> Result<Container<'a>> {
        let reader = BufReader::with_capacity(BUFFER_BYTES, file.read(position..file.size)?);
        Ok(Container { file, reader, position, end })
    }

    pub fn head(&mut self) -> Result<&[u8]> {
        Ok(self.reader.fill_buf()?)
    }

    /// From the end of the header, moves past the range's first mark. The header's own last `header_mark_len` bytes
    /// count as the file's first one. Gives `None` if no mark starts in the range.
    pub fn enter(self, range: Range<u64>, mark: &[u8], header_mark_len: u64) -> Result<Option<Container<'a>>> {
        let first = self.position - header_mark_len;
        if range.start <= first {
            return Ok((first < range.end).then_some(Container { end: range.end, ..self }));
        }
        let (file, mut window) = (self.file.open()?, Vec::new());
        for start in range.clone().step_by(4 * BUFFER_BYTES) {
            let end = (start + 4 * BUFFER_BYTES as u64).min(range.end) + mark.len() as u64 - 1;
            window.resize((end.min(self.file.size) - start) as usize, 0);
            file.read_at(&mut window, start)?;
            if let Some(at) = memchr::memmem::find(&window, mark) {
                return Container::at(self.file, start + (at + mark.len()) as u64, range.end).map(Some);
            }
        }
        Ok(None)
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn is_at_end(&self) -> bool {
        self.position == self.file.size
    }

    /// Reads the rest of a mark that began `read` bytes ago. Returns whether what follows is this split's.
    pub fn pass_mark(&mut self, mark: &[u8; 16], read: u64) -> Result<bool> {
        let start = self.position - read;
        ensure!(self.array()? == *mark, DAMAGED);
        Ok(start < self.end)
    }

    fn fill(&mut self, buffer: &mut [u8]) -> Result<()> {
        self.position += buffer.len() as u64;
        self.reader.read_exact(buffer).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => anyhow!(DAMAGED),
            _ => error.into(),
        })
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(&mut bytes).map(|()| bytes)
    }

    pub fn int(&mut self) -> Result<i64> {
        Ok(i32::from_be_bytes(self.array()?).into())
    }

    pub fn avro_long(&mut self) -> Result<i64> {
        let mut failure = None;
        let number = cursor::avro_long(|| self.array().map(|[byte]| byte).map_err(|error| failure = Some(error)).ok());
        failure.map_or(number.context(DAMAGED), Err)
    }

    pub fn hadoop_long(&mut self) -> Result<i64> {
        let mut failure = None;
        let number =
            cursor::hadoop_long(|| self.array().map(|[byte]| byte).map_err(|error| failure = Some(error)).ok());
        failure.map_or(number.context(DAMAGED), Err)
    }

    /// Hadoop's `Text`.
    pub fn text(&mut self) -> Result<Vec<u8>> {
        self.hadoop_long().and_then(|len| self.bytes(len))
    }

    fn checked(&self, len: i64) -> Result<usize> {
        ensure!(u64::try_from(len).is_ok_and(|len| len <= self.file.size.saturating_sub(self.position)), DAMAGED);
        ensure!(len as usize <= MAX_BLOCK_BYTES, "a block is over the limit of 1 GB");
        Ok(len as usize)
    }

    pub fn append(&mut self, len: i64, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        out.resize(start + self.checked(len)?, 0);
        self.fill(&mut out[start..])
    }

    pub fn bytes(&mut self, len: i64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.append(len, &mut bytes).map(|()| bytes)
    }

    pub fn skip(&mut self, len: i64) -> Result<()> {
        let len = self.checked(len)? as u64;
        self.position += len;
        ensure!(std::io::copy(&mut self.reader.by_ref().take(len), &mut std::io::sink())? == len, DAMAGED);
        Ok(())
    }
}
