//! One pipe, with the bytes that it has given so far, so that they can be read again.

use std::fmt;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};

use serde::{Deserialize, Serialize};

use super::feed::Feed;
use crate::locking::lock;
use crate::storage::places::OpenFile;
use crate::storage::text::advice::loader_for;
use crate::storage::{Config, shown};

/// This much of a pipe's start is always kept, in memory. What else is kept goes to a temporary file.
const HEAD_BYTES: usize = 16 << 20;
/// Enough to tell a binary format by.
const MAGIC_BYTES: u64 = 64;

/// A plan is plain data, so it names a pipe by its address, which is looked up here.
static PIPES: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());

/// Clones are the same pipe.
#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "usize", try_from = "usize")]
pub struct Pipe(Arc<Shared>);

struct Shared {
    contents: Mutex<Contents>,
    expects_later_jobs: AtomicBool,
}

struct Contents {
    feed: Feed,
    /// What the feed has given.
    taken_bytes: u64,
    /// How many of those, from the first on, are in `head` and `rest`.
    kept_bytes: u64,
    head: Vec<u8>,
    rest: Option<File>,
}

impl Pipe {
    pub(super) fn new(feed: Feed) -> Pipe {
        let contents = Contents { feed, taken_bytes: 0, kept_bytes: 0, head: Vec::new(), rest: None };
        let shared = Arc::new(Shared { contents: Mutex::new(contents), expects_later_jobs: AtomicBool::new(true) });

        let mut pipes = lock(&PIPES);
        pipes.retain(|pipe| pipe.strong_count() > 0);
        pipes.push(Arc::downgrade(&shared));
        Pipe(shared)
    }

    pub(super) fn expect_later_jobs(&self, may_come: bool) {
        self.0.expects_later_jobs.store(may_come, Ordering::Relaxed);
    }

    /// The pipe's size, if it ends within `most_bytes`, which are read and kept to find out. A binary format is read to
    /// its end in any case, since its loader goes back and forth in it.
    pub fn measure(&self, most_bytes: u64, config: &Config) -> io::Result<Option<u64>> {
        let start = || PipeReader::new(self, 0, false, config);

        let mut magic = Vec::new();
        match start().take(MAGIC_BYTES).read_to_end(&mut magic) {
            Err(error) if error.kind() == ErrorKind::TimedOut => return Ok(None),
            outcome => outcome?,
        };
        let most_bytes = if loader_for(&magic).is_some() { u64::MAX } else { most_bytes };

        let taken_bytes = lock(&self.0.contents).taken_bytes;
        let mut unseen = PipeReader { offset: taken_bytes, ..start() }.take(most_bytes.saturating_sub(taken_bytes));
        io::copy(&mut unseen, &mut io::sink())?;

        let contents = lock(&self.0.contents);
        Ok(contents.feed.has_ended().then_some(contents.taken_bytes))
    }
}

impl Contents {
    /// `offset` must be within what is kept.
    fn read_kept(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let len = (self.kept_bytes - offset).min(buffer.len() as u64) as usize;
        match (&self.rest, offset.checked_sub(self.head.len() as u64)) {
            (Some(rest), Some(offset)) => rest.read_exact_at(&mut buffer[..len], offset).map(|()| len),
            _ => (&self.head[offset as usize..]).read(buffer),
        }
    }

    fn keep(&mut self, bytes: &[u8], config: &Config) -> io::Result<()> {
        if self.head.len() < HEAD_BYTES {
            self.head.extend_from_slice(bytes);
        } else {
            let rest = match &self.rest {
                Some(rest) => rest,
                None => self.rest.insert(tempfile::tempfile_in(config.temporary_folder())?),
            };
            rest.write_all_at(bytes, self.kept_bytes - self.head.len() as u64)?;
        }

        self.kept_bytes += bytes.len() as u64;
        Ok(())
    }
}

/// Reads a pipe from some place on: first what is kept of it, and then what is new.
#[derive(Clone)]
pub struct PipeReader {
    pipe: Pipe,
    offset: u64,
    /// Whether nothing else in the present job reads the pipe.
    is_only_reader: bool,
    config: Config,
}

impl PipeReader {
    pub fn new(pipe: &Pipe, offset: u64, is_only_reader: bool, config: &Config) -> PipeReader {
        PipeReader { pipe: pipe.clone(), offset, is_only_reader, config: config.clone() }
    }

    fn read_new(&self, contents: &mut Contents, buffer: &mut [u8]) -> io::Result<usize> {
        let is_last_reader = self.is_only_reader && !self.pipe.0.expects_later_jobs.load(Ordering::Relaxed);
        let has_kept_all = contents.kept_bytes == contents.taken_bytes;
        let keeps = has_kept_all && (!is_last_reader || contents.head.len() < HEAD_BYTES);

        let len = contents.feed.read(buffer, self.config.gate.only_plans())?;
        contents.taken_bytes += len as u64;

        if keeps && len > 0 {
            contents.keep(&buffer[..len], &self.config).map_err(|error| {
                let folder = shown(&self.config.temporary_folder());
                io::Error::other(format!("it is to be read twice, and its copy in {folder} failed: {error}"))
            })?;
        }
        Ok(len)
    }
}

impl Read for PipeReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut contents = lock(&self.pipe.0.contents);

        let len = if self.offset < contents.kept_bytes {
            contents.read_kept(buffer, self.offset)?
        } else if self.offset == contents.taken_bytes {
            self.read_new(&mut contents, buffer)?
        } else if self.offset < contents.taken_bytes {
            return Err(io::Error::other("it is a pipe, and has been read already; save it to a file, and load that"));
        } else {
            return Err(io::Error::other("it is a pipe, which can only be read from its start"));
        };

        self.offset += len as u64;
        Ok(len)
    }
}

impl OpenFile for PipeReader {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        PipeReader { offset, ..self.clone() }.read_exact(buffer)
    }
}

impl PartialEq for Pipe {
    fn eq(&self, other: &Pipe) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Pipe {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Pipe")
    }
}

impl From<Pipe> for usize {
    fn from(pipe: Pipe) -> usize {
        Arc::as_ptr(&pipe.0).addr()
    }
}

impl TryFrom<usize> for Pipe {
    type Error = &'static str;

    fn try_from(address: usize) -> Result<Pipe, &'static str> {
        let found = lock(&PIPES).iter().find(|pipe| pipe.as_ptr().addr() == address).and_then(Weak::upgrade);
        found.map(Pipe).ok_or("a pipe can only be read by the process that opened it")
    }
}
