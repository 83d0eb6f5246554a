//! Puts the bytes of tasks that run side by side into one stream, in the order of the tasks.
//!
//! Each worker has a seat, which says what task it is at. Tasks are handed out in order, and a worker that has begun a
//! split stays with it to its end. So no task can start before the earliest seat, and the bytes of that task go straight
//! out. Those of later tasks are held until the seats have moved on.
//!
//! No task waits for another's turn, only for the lock. Its holder may be waiting for a slow reader, which thereby
//! holds up the whole job, as it should.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;

use super::part_writer::{PartWriter, Sink};
use crate::locking::lock;
use crate::storage::{Codec, Framing};

/// A task's place in the order of the rows.
pub type Turn = [u32; 3];

const LAST_TURN: Turn = [u32::MAX; 3];
/// Each seat may hold this many times the input that a worker takes at once, since text grows as it is written.
const HELD_SHARES: usize = 2;

pub struct Sequence {
    codec: Codec,
    state: Mutex<State>,
}

struct State {
    stream: Stream,
    /// The turn at each seat. One that has been left is at the last turn.
    seats: Vec<Turn>,
    held: Held,
}

/// One worker's place in a sequence, until it is dropped.
pub struct Seat<'a> {
    sequence: &'a Sequence,
    number: usize,
}

impl Sequence {
    /// Bytes that must wait, and have no room in memory, go to a file in `folder`.
    pub fn new(out: Box<dyn Write + Send>, framing: &Framing, working_bytes: usize, folder: &Path) -> Result<Sequence> {
        let encoded = |bytes: &[u8]| if bytes.is_empty() { Ok(Vec::new()) } else { framing.codec.compress(bytes) };
        let stream = Stream {
            out,
            header: encoded(&framing.header)?,
            separator: encoded(framing.separator)?,
            footer: encoded(framing.footer)?,
            latest: None,
        };
        let held = Held {
            blocks: BTreeMap::new(),
            bytes_in_memory: 0,
            bytes_per_seat: working_bytes * HELD_SHARES,
            folder: folder.to_owned(),
            file: None,
            file_len: 0,
            blocks_in_file: 0,
        };

        Ok(Sequence { codec: framing.codec, state: Mutex::new(State { stream, seats: Vec::new(), held }) })
    }

    /// A worker must take its seat before it takes a task.
    pub fn take_seat(&self) -> Seat<'_> {
        let seats = &mut lock(&self.state).seats;
        let number = seats.iter().position(|&turn| turn == LAST_TURN).unwrap_or_else(|| {
            seats.push(LAST_TURN);
            seats.len() - 1
        });

        seats[number] = Turn::default();
        Seat { sequence: self, number }
    }

    pub fn writer(&self, turn: Turn) -> Result<PartWriter<'_>> {
        PartWriter::new(self.codec, Sink::Sequence(self, turn))
    }

    /// `bytes` are in the codec's format.
    pub fn write(&self, turn: Turn, bytes: &[u8]) -> io::Result<()> {
        let state = &mut *lock(&self.state);
        state.write_due()?;

        if turn <= state.earliest() {
            state.stream.write(turn, bytes)
        } else {
            state.held.add(turn, bytes, state.seats.len())
        }
    }

    /// Writes the held bytes whose turn has come.
    pub fn write_due(&self) -> io::Result<()> {
        lock(&self.state).write_due()
    }

    /// Runs once every seat has been left.
    pub fn finish(&self) -> io::Result<()> {
        let mut state = lock(&self.state);
        debug_assert_eq!(state.earliest(), LAST_TURN);
        state.write_due()?;

        let Stream { out, header, footer, latest, .. } = &mut state.stream;
        match latest {
            Some(_) => out.write_all(footer),
            // Even no bytes take some once they are compressed.
            None if header.is_empty() && footer.is_empty() => out.write_all(&self.codec.compress(&[])?),
            None => out.write_all(&[&header[..], footer].concat()),
        }
    }
}

impl Seat<'_> {
    /// The worker has finished its earlier task, if it had one.
    pub fn move_to(&self, turn: Turn) {
        lock(&self.sequence.state).seats[self.number] = turn;
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        self.move_to(LAST_TURN);
    }
}

impl State {
    fn earliest(&self) -> Turn {
        self.seats.iter().copied().min().unwrap_or(LAST_TURN)
    }

    fn write_due(&mut self) -> io::Result<()> {
        let earliest = self.earliest();
        while let Some(first) = self.held.blocks.first_entry().filter(|first| *first.key() <= earliest) {
            let (turn, blocks) = first.remove_entry();
            for block in blocks {
                self.stream.write(turn, &self.held.take(block)?)?;
            }
        }
        Ok(())
    }
}

/// Takes bytes in their order, and frames them. The framing is in the codec's format.
struct Stream {
    out: Box<dyn Write + Send>,
    header: Vec<u8>,
    separator: Vec<u8>,
    footer: Vec<u8>,
    /// The task whose bytes came last. The header waits for the first, so a job that fails early writes nothing.
    latest: Option<Turn>,
}

impl Stream {
    fn write(&mut self, turn: Turn, bytes: &[u8]) -> io::Result<()> {
        match self.latest.replace(turn) {
            None => self.out.write_all(&self.header)?,
            Some(latest) if latest != turn => self.out.write_all(&self.separator)?,
            Some(_) => {}
        }
        self.out.write_all(bytes)
    }
}

/// The bytes of tasks whose turn has not come.
struct Held {
    blocks: BTreeMap<Turn, Vec<Block>>,
    bytes_in_memory: usize,
    bytes_per_seat: usize,
    folder: PathBuf,
    file: Option<File>,
    file_len: u64,
    blocks_in_file: usize,
}

enum Block {
    InMemory(Vec<u8>),
    InFile { start: u64, len: usize },
}

impl Held {
    fn add(&mut self, turn: Turn, bytes: &[u8], seat_count: usize) -> io::Result<()> {
        let block = if self.bytes_in_memory + bytes.len() <= self.bytes_per_seat * seat_count {
            self.bytes_in_memory += bytes.len();
            Block::InMemory(bytes.to_vec())
        } else {
            let start = self.file_len;
            self.file()?.write_all_at(bytes, start)?;
            self.file_len += bytes.len() as u64;
            self.blocks_in_file += 1;
            Block::InFile { start, len: bytes.len() }
        };

        self.blocks.entry(turn).or_default().push(block);
        Ok(())
    }

    fn take(&mut self, block: Block) -> io::Result<Vec<u8>> {
        match block {
            Block::InMemory(bytes) => {
                self.bytes_in_memory -= bytes.len();
                Ok(bytes)
            }
            Block::InFile { start, len } => {
                let mut bytes = vec![0; len];
                self.file()?.read_exact_at(&mut bytes, start)?;

                self.blocks_in_file -= 1;
                if self.blocks_in_file == 0 {
                    self.file_len = 0;
                }
                Ok(bytes)
            }
        }
    }

    fn file(&mut self) -> io::Result<&File> {
        match &mut self.file {
            Some(file) => Ok(file),
            none => Ok(none.insert(tempfile::tempfile_in(&self.folder)?)),
        }
    }
}
