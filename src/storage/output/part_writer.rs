//! What a storer writes to: a buffer, a codec, and behind them a piece or a task's turn in a sequence.

use std::io::{self, Write};

use anyhow::Result;

use super::piece::{OutputPiece, PieceSink};
use super::sequence::{Sequence, Turn};
use crate::storage::Codec;
use crate::storage::codec::Encoder;

const BUFFER_BYTES: usize = 256 << 10;

/// Writes one stretch of an output.
pub struct PartWriter<'a> {
    /// Append here, and call `flush_if_full` now and then.
    pub buffer: Vec<u8>,
    /// Words that complete "3 rows …", the first such text, and the number of rows.
    pub warnings: Vec<(String, Vec<u8>, u64)>,
    encoder: Encoder<Sink<'a>>,
    has_flushed: bool,
}

pub enum Sink<'a> {
    Piece(PieceSink<'a>),
    Sequence(&'a Sequence, Turn),
}

impl<'a> PartWriter<'a> {
    pub(super) fn new(codec: Codec, sink: Sink<'a>) -> Result<PartWriter<'a>> {
        Ok(PartWriter { buffer: Vec::new(), warnings: Vec::new(), encoder: codec.encoder(sink)?, has_flushed: false })
    }

    /// Whether nothing has been written to this stretch yet.
    pub fn is_at_start(&self) -> bool {
        self.buffer.is_empty() && !self.has_flushed
    }

    #[inline]
    pub fn flush_if_full(&mut self) -> Result<()> {
        if self.buffer.len() >= BUFFER_BYTES {
            self.encoder.write_all(&self.buffer)?;
            self.buffer.clear();
            self.has_flushed = true;
        }
        Ok(())
    }

    pub fn warn(&mut self, problem: &str, example: &[u8]) {
        match self.warnings.iter_mut().find(|(known, ..)| *known == problem) {
            Some((.., count)) => *count += 1,
            None => self.warnings.push((problem.to_owned(), example.to_vec(), 1)),
        }
    }

    /// A sequence has taken the bytes already, so there is then no piece.
    pub(super) fn finish(mut self) -> Result<Option<OutputPiece>> {
        self.encoder.write_all(&self.buffer)?;

        match self.encoder.finish()? {
            Sink::Piece(piece) => piece.finish().map(Some),
            Sink::Sequence(..) => Ok(None),
        }
    }
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Sink::Piece(piece) => piece.write(bytes),
            Sink::Sequence(sequence, turn) => sequence.write(*turn, bytes).map(|()| bytes.len()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
