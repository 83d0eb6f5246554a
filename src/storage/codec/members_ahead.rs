//! Inflates the members of a gzip file side by side.
//!
//! Nothing in a file tells where its members start, so a stretch between two headers is taken for one. The bytes of a
//! header can also turn up inside a member. Such a stretch does not inflate, and the file is read in order from there.

use std::collections::VecDeque;
use std::io::{self, BufRead, Cursor, Read};

use rayon::prelude::*;
use sirocco::Format;

use super::members::{GZIP_START, Members};
use super::{READ_BYTES, decoder_pool};

/// This much of the file is searched for members at once.
const WINDOW_BYTES: usize = 16 << 20;
/// The members that are inflated together come to no more than this.
const MOST_INFLATED_BYTES: usize = 32 << 20;
/// The flags that follow `GZIP_START` have none of these bits.
const RESERVED_FLAGS: u8 = 0xE0;

pub struct ParallelMembers<R> {
    in_order: Members<Lookahead<R>>,
    /// It becomes 1 once a guess has been wrong, so that no file can waste the work again and again.
    threads: usize,
    /// Most files have one member, and are spared the search.
    has_read_member: bool,
    inflated: VecDeque<Cursor<Vec<u8>>>,
}

impl<R: Read> ParallelMembers<R> {
    pub fn new(source: R, threads: usize) -> ParallelMembers<R> {
        let in_order = Members::new(Format::Gzip, Lookahead { source, bytes: Vec::new(), start: 0 });
        ParallelMembers { in_order, threads, has_read_member: false, inflated: VecDeque::new() }
    }

    /// Inflates the next few members, if the input stands before some.
    fn inflate_ahead(&mut self) -> io::Result<()> {
        if !self.has_read_member || self.threads <= 1 {
            return Ok(());
        }
        let Some(input) = self.in_order.input_between_members() else { return Ok(()) };

        let guesses = likely_members(input.ahead(WINDOW_BYTES)?);
        if guesses.len() < 2 {
            return Ok(());
        }
        let Some(pool) = decoder_pool::of(self.threads)? else { return Ok(()) };

        let inflate = |packed: &&[u8]| sirocco::decompress(Format::Gzip, packed, declared_len(packed)).ok();
        let members: Vec<Option<Vec<u8>>> = pool.install(|| guesses.par_iter().map(inflate).collect());

        let mut used = 0;
        for (packed, member) in guesses.iter().zip(members) {
            let Some(member) = member else {
                self.threads = 1;
                break;
            };
            used += packed.len();
            self.inflated.push_back(Cursor::new(member));
        }
        input.consume(used);
        Ok(())
    }
}

impl<R: Read> Read for ParallelMembers<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty() {
            if self.inflated.is_empty() {
                self.inflate_ahead()?;
            }

            let len = match self.inflated.front_mut() {
                Some(member) => Some(member.read(buffer)?),
                None => self.in_order.read_member(buffer)?,
            };
            if len != Some(0) {
                return Ok(len.unwrap_or(0));
            }

            self.inflated.pop_front();
            self.has_read_member = true;
        }
        Ok(0)
    }
}

/// The first stretches of `packed` that each end where a header starts.
fn likely_members(packed: &[u8]) -> Vec<&[u8]> {
    let has_valid_flags = |at: usize| packed.get(at + GZIP_START.len()).is_some_and(|own| own & RESERVED_FLAGS == 0);
    let headers = memchr::memmem::find_iter(packed, &GZIP_START).filter(|&at| at > 0 && has_valid_flags(at));

    let mut members = Vec::new();
    let mut start = 0;
    let mut inflated_bytes = 0;
    for end in headers {
        inflated_bytes += declared_len(&packed[start..end]);
        if inflated_bytes > MOST_INFLATED_BYTES {
            break;
        }

        members.push(&packed[start..end]);
        start = end;
    }
    members
}

/// A member ends with the length of its contents.
fn declared_len(member: &[u8]) -> usize {
    member.last_chunk().map_or(0, |&len| u32::from_le_bytes(len) as usize)
}

/// A buffered reader that can be asked to hold more.
struct Lookahead<R> {
    source: R,
    bytes: Vec<u8>,
    /// The first of `bytes` that has not been consumed.
    start: usize,
}

impl<R: Read> Lookahead<R> {
    /// At least half of `wanted` bytes, unless the input ends first. Asking for all would move them for each member.
    fn ahead(&mut self, wanted: usize) -> io::Result<&[u8]> {
        if self.bytes.len() - self.start < wanted / 2 {
            self.bytes.drain(..self.start);
            self.start = 0;

            let missing = wanted - self.bytes.len();
            self.source.by_ref().take(missing as u64).read_to_end(&mut self.bytes)?;
        }
        Ok(&self.bytes[self.start..])
    }
}

impl<R: Read> BufRead for Lookahead<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.start == self.bytes.len() {
            self.ahead(READ_BYTES as usize)?;
        }
        Ok(&self.bytes[self.start..])
    }

    fn consume(&mut self, len: usize) {
        self.start += len;
    }
}

impl<R: Read> Read for Lookahead<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.fill_buf()?.read(buffer)?;
        self.consume(len);
        Ok(len)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    /// Stored members hold the bytes of headers as they are.
    fn random_file(rng: &mut fastrand::Rng) -> (Vec<u8>, Vec<u8>) {
        let mut packed = Vec::new();
        let mut plain = Vec::new();

        for _ in 0..rng.usize(1..12) {
            let words: [&[u8]; 4] = [b"bid\t", b"1234\n", b"\x1F\x8B\x08\0", b"\0\0\0\0"];
            let kinds = rng.usize(1..=words.len());
            let text: Vec<u8> = (0..rng.usize(..400)).flat_map(|_| words[rng.usize(..kinds)]).copied().collect();

            let mut member = flate2::write::GzEncoder::new(&mut packed, flate2::Compression::new(rng.u32(0..7)));
            member.write_all(&text).unwrap();
            member.finish().unwrap();
            plain.extend(text);
        }
        (packed, plain)
    }

    fn read_all(mut reader: impl Read) -> Option<Vec<u8>> {
        let mut plain = Vec::new();
        reader.read_to_end(&mut plain).ok().map(|_| plain)
    }

    #[test]
    fn members_are_read_in_order_on_any_number_of_threads() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (mut packed, plain) = random_file(&mut rng);
            packed.resize(packed.len() + rng.usize(..3) * 100, 0);

            for threads in [1, 3] {
                assert_eq!(read_all(ParallelMembers::new(&packed[..], threads)), Some(plain.clone()));
            }
        }
    }

    #[test]
    fn damaged_files_are_judged_as_zlib_judges_them() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..1000 {
            let (mut packed, _) = random_file(&mut rng);
            let at = rng.usize(1..packed.len());
            if rng.bool() {
                packed.truncate(at);
            } else {
                packed[at] ^= 1 << rng.u32(..8);
            }

            let wanted = read_all(flate2::bufread::MultiGzDecoder::new(&packed[..]));
            assert_eq!(read_all(ParallelMembers::new(&packed[..], 3)), wanted);
        }
    }
}
