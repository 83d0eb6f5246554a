//! Stretches of an output, written side by side and joined into part files at the end.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use bytes::Bytes;

use super::part_writer::{PartWriter, Sink};
use super::syncer::Syncer;
use crate::storage::Codec;

/// Small pieces stay in memory while they come to less than this, and are written once, into their part.
const HELD_BYTES: usize = 4 << 20;
/// A piece under this size shares a file with others, since a file of its own would cost more than copying it.
const SMALL_PIECE_BYTES: usize = 128 << 10;

/// A stretch of the output, in the codec's format.
pub struct OutputPiece {
    pub(super) size: u64,
    place: Place,
}

enum Place {
    InMemory(Vec<u8>),
    /// In the one file that all the small pieces share, from this offset on.
    SharedFile {
        file: Arc<File>,
        start: u64,
    },
    /// It starts with the format's header, and is on the disk or on its way there.
    OwnFile(PathBuf),
}

/// Where one output's pieces are kept.
pub struct PieceStore {
    folder: PathBuf,
    codec: Codec,
    /// In the codec's format.
    header: Vec<u8>,
    /// All that pieces have asked to keep in memory, including what they were refused.
    held_bytes: AtomicUsize,
    /// Gives each piece's own file a name.
    file_count: AtomicUsize,
    shared: OnceLock<Arc<File>>,
    shared_len: AtomicU64,
    /// `None` if the parts are to be copied elsewhere.
    syncer: Option<Syncer>,
}

impl OutputPiece {
    pub fn has_own_file(&self) -> bool {
        matches!(self.place, Place::OwnFile(_))
    }

    /// Also removes the piece's file, if it has its own.
    pub fn into_bytes(self) -> Result<Bytes> {
        let bytes = match self.place {
            Place::InMemory(bytes) => bytes,
            Place::SharedFile { file, start } => {
                let mut bytes = vec![0; self.size as usize];
                file.read_exact_at(&mut bytes, start)?;
                bytes
            }
            Place::OwnFile(path) => {
                let bytes = fs::read(&path)?;
                fs::remove_file(path)?;
                bytes
            }
        };
        Ok(Bytes::from(bytes))
    }
}

impl PieceStore {
    pub fn new(folder: &Path, codec: Codec, header: &[u8], syncs: bool) -> Result<PieceStore> {
        Ok(PieceStore {
            folder: folder.to_owned(),
            codec,
            header: if header.is_empty() { Vec::new() } else { codec.compress(header)? },
            held_bytes: AtomicUsize::new(0),
            file_count: AtomicUsize::new(0),
            shared: OnceLock::new(),
            shared_len: AtomicU64::new(0),
            syncer: syncs.then(Syncer::default),
        })
    }

    pub fn writer(&self) -> Result<PartWriter<'_>> {
        let sink = PieceSink { store: self, held: Vec::new(), counted: 0, size: 0, file: None };
        PartWriter::new(self.codec, Sink::Piece(sink))
    }

    /// Waits until the pieces that have files are on the disk.
    pub fn wait(&self) -> io::Result<()> {
        self.syncer.as_ref().map_or(Ok(()), Syncer::wait)
    }

    pub fn sync(&self, file: &File) -> io::Result<()> {
        if self.syncer.is_some() { file.sync_data() } else { Ok(()) }
    }

    /// Writes the header and then the pieces, and leaves the file on the disk.
    pub fn join(&self, pieces: Vec<OutputPiece>, path: &Path) -> Result<()> {
        let mut pieces = pieces.into_iter().peekable();

        // A first piece that is a file has the header already, and becomes the part.
        let mut part = match pieces.next_if(OutputPiece::has_own_file) {
            Some(OutputPiece { place: Place::OwnFile(first), .. }) => {
                fs::rename(first, path)?;
                if pieces.peek().is_none() {
                    return Ok(());
                }
                File::options().append(true).open(path)?
            }
            _ => {
                let mut part = File::create_new(path)?;
                part.write_all(&self.header)?;
                part
            }
        };

        for piece in pieces {
            self.append(piece, &mut part)?;
        }
        Ok(self.sync(&part)?)
    }

    fn append(&self, piece: OutputPiece, part: &mut File) -> Result<()> {
        let Place::OwnFile(path) = &piece.place else { return Ok(part.write_all(&piece.into_bytes()?)?) };

        let mut file = File::open(path)?;
        file.seek_relative(self.header.len() as i64)?;
        io::copy(&mut file, part)?;
        Ok(fs::remove_file(path)?)
    }

    fn write_to_shared_file(&self, bytes: &[u8]) -> io::Result<Place> {
        let file = match self.shared.get() {
            Some(file) => file,
            None => {
                // If another thread gets there first, this file is dropped.
                let file = tempfile::tempfile_in(&self.folder)?;
                self.shared.get_or_init(|| Arc::new(file))
            }
        };

        let start = self.shared_len.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        file.write_all_at(bytes, start)?;
        Ok(Place::SharedFile { file: file.clone(), start })
    }

    /// Whether this many more bytes may stay in memory.
    fn reserve_memory(&self, bytes: usize) -> bool {
        self.held_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes <= HELD_BYTES
    }

    /// A file for one piece, with the header written.
    fn create_own_file(&self) -> io::Result<(File, PathBuf)> {
        // No folder for a key has such a name.
        let path = self.folder.join(format!(".piece-{}", self.file_count.fetch_add(1, Ordering::Relaxed)));
        let mut file = File::create(&path)?;
        file.write_all(&self.header)?;
        Ok((file, path))
    }
}

/// Takes a piece's encoded bytes. It holds them in memory until they are too many, and then moves them to a file.
pub struct PieceSink<'a> {
    store: &'a PieceStore,
    held: Vec<u8>,
    /// How much of `held` fitted in what the output may keep in memory.
    counted: usize,
    size: u64,
    file: Option<(File, PathBuf)>,
}

impl PieceSink<'_> {
    pub fn finish(self) -> Result<OutputPiece> {
        let PieceSink { store, held, counted, size, file } = self;

        let place = match file {
            Some((file, path)) => {
                if let Some(syncer) = &store.syncer {
                    syncer.add(&file, &path)?;
                }
                Place::OwnFile(path)
            }
            None if counted == held.len() => Place::InMemory(held),
            None => store.write_to_shared_file(&held)?,
        };
        Ok(OutputPiece { size, place })
    }
}

impl Write for PieceSink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.file.is_none() {
            if self.store.reserve_memory(bytes.len()) {
                self.counted += bytes.len();
            } else if self.held.len() + bytes.len() > SMALL_PIECE_BYTES {
                let (file, _) = self.file.insert(self.store.create_own_file()?);
                file.write_all(&std::mem::take(&mut self.held))?;
            }
        }

        match &mut self.file {
            Some((file, _)) => file.write_all(bytes)?,
            None => self.held.extend_from_slice(bytes),
        }
        self.size += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
