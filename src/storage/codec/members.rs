//! Gzip members or zlib streams end to end. The library's reader stops after the first.
//!
//! Zeros may follow a gzip member, since tapes and some uploaders fill up a file's last block.

use std::io::{self, BufRead, Read};

use sirocco::Format;
use sirocco::inflate::Reader;

/// A gzip member starts with its magic number, and the one method that there is.
pub const GZIP_START: [u8; 3] = [0x1F, 0x8B, 8];

pub struct Members<R> {
    format: Format,
    /// `None` only while one member's reader is made from the last one's.
    member: Option<Reader<R>>,
    is_between_members: bool,
}

impl<R: BufRead> Members<R> {
    pub fn new(format: Format, packed: R) -> Members<R> {
        Members { format, member: Some(Reader::new(format, packed)), is_between_members: true }
    }

    fn member(&mut self) -> &mut Reader<R> {
        self.member.as_mut().expect("a reader is replaced at once")
    }

    /// The input, if it stands after a member or at its start. The caller may take whole members from it.
    pub fn input_between_members(&mut self) -> Option<&mut R> {
        if self.is_between_members { Some(self.member().get_mut()) } else { None }
    }

    /// Gives `None` at the end of the input, and no bytes at the end of each member. `buffer` must have room.
    pub fn read_member(&mut self, buffer: &mut [u8]) -> io::Result<Option<usize>> {
        if self.is_between_members && !self.start_member()? {
            return Ok(None);
        }

        let len = self.member().read(buffer).map_err(|error| self.explain(error))?;
        self.is_between_members = len == 0;
        Ok(Some(len))
    }

    /// Returns false if there is no other member.
    fn start_member(&mut self) -> io::Result<bool> {
        let is_gzip = self.format == Format::Gzip;
        let packed = self.member().get_mut();

        let first_byte = if is_gzip { byte_after_zeros(packed)? } else { packed.fill_buf()?.first().copied() };
        let Some(first_byte) = first_byte else { return Ok(false) };
        if is_gzip && first_byte != GZIP_START[0] {
            return Err(io::Error::other("its gzip data is followed by bytes that are not gzip"));
        }

        self.member = self.member.take().map(|done| Reader::new(self.format, done.into_inner()));
        Ok(true)
    }

    /// Rewords what the library finds wrong. A failure to read the file stays as it is.
    fn explain(&self, error: io::Error) -> io::Error {
        let Some(fault) = error.get_ref().and_then(|inner| inner.downcast_ref::<sirocco::inflate::Error>()) else {
            return error;
        };

        let name = if self.format == Format::Gzip { "gzip" } else { "deflate" };
        match error.kind() {
            io::ErrorKind::UnexpectedEof => {
                io::Error::other(format!("the {name} data is incomplete, as in a file that was cut short"))
            }
            _ => io::Error::other(format!("the {name} data is damaged: {fault}")),
        }
    }
}

impl<R: BufRead> Read for Members<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty() {
            match self.read_member(buffer)? {
                Some(0) => {}
                len => return Ok(len.unwrap_or(0)),
            }
        }
        Ok(0)
    }
}

/// Steps over zeros, and leaves the byte that it gives unread.
fn byte_after_zeros(packed: &mut impl BufRead) -> io::Result<Option<u8>> {
    loop {
        let held = packed.fill_buf()?;
        let zeros = held.iter().take_while(|&&byte| byte == 0).count();
        if zeros == 0 {
            return Ok(held.first().copied());
        }
        packed.consume(zeros);
    }
}
