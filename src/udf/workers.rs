//! The processes that run Python or Java: one for each thread that needs it, which answers requests in turn.
//!
//! A worker's standard input is a socket that carries both directions, so nothing that it prints can reach the
//! exchange. A request is a size, an `Ask`, a site, a length and a column. A reply is a size, a letter for success or
//! failure, and four columns with their lengths: what counters have gained, the result, warnings, and the exceptions
//! that did not end the request.

use std::collections::HashSet;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};

use super::child::Child;
use super::{Counts, wire};
use crate::batch::{Batch, Column};
use crate::syntax::{Diagnostic, Span};
use crate::types::{Value, Zone};

/// Java's arrays can be no longer than twice this.
const MAX_MESSAGE_BYTES: usize = 1 << 30;
/// How long a worker has to close its own files before it is killed.
const EXIT_PATIENCE: Duration = Duration::from_secs(2);
/// A process that the user's code forked may hold the socket open after the worker has died.
const DEATH_CHECK_INTERVAL: Duration = Duration::from_millis(500);
/// Each message starts with its size.
const SIZE_BYTES: usize = size_of::<u32>();
/// The first letter of a reply that carries an exception.
const RAISED: u8 = b'!';

#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Ask {
    /// Takes the session's properties.
    Configure = b'S',
    /// Lists a script's functions.
    Register = b'R',
    /// Lists what a Python file declares, without running it.
    ReadDeclarations = b'L',
    /// Lists the classes that a Java function has for different arguments.
    Overloads = b'O',
    /// Gives the result's schema for some arguments.
    Bind = b'B',
    /// Makes the instance that a site calls.
    Define = b'D',
    Call = b'C',
    /// As `Call`, but an exception only gives its row a null.
    TryEach = b'T',
    /// Has the host put some of a frame's rows in the lane's parcel.
    Slice = b'X',
    /// Has the host call a function on the Arrow arrays in the lane's parcel, and put its results there.
    CallOnBatch = b'A',
    /// Python's last results again, with the ends of their strings.
    Repeat = b'E',
    /// Ends the pass for every site.
    Finish = b'F',
    /// Java's Algebraic: from bags of rows to partial results.
    Initial = b'i',
    Intermediate = b'm',
    Final = b'f',
    /// Java's Accumulator.
    Accumulate = b'a',
    Value = b'v',
    /// Java's LoadFunc. `Call` then gives a reader's next rows.
    PlanLoad = b'l',
    Split = b'p',
    OpenReader = b'r',
    /// Java's StoreFunc. `Call` then gives a writer rows, and `Value` closes it.
    PlanStore = b's',
    StoreStep = b'j',
    OpenWriter = b'w',
}

/// An instance of a function in each worker, made from `definition` when the worker first needs it.
pub struct Site {
    pub number: u32,
    pub define: Ask,
    pub definition: Vec<Value>,
}

pub struct Reply {
    pub column: Column,
    /// Tuples of a message, a count and the first row that it is about.
    pub warnings: Column,
    /// The row and the message of each exception that the request has gone on after.
    pub exceptions: Vec<(usize, String)>,
}

/// An exception in the user's code.
#[derive(Debug)]
pub struct Raised {
    pub message: String,
    pub trace: String,
    pub row: Option<usize>,
}

impl Raised {
    pub fn diagnostic(&self, what_failed: &str) -> Diagnostic {
        let error = Diagnostic::new(Span::default(), format!("{what_failed}: {}", self.message));
        if self.trace.is_empty() { error } else { error.note(self.trace.trim_end()) }
    }
}

impl std::fmt::Display for Raised {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(format!("{}\n{}", self.message, self.trace).trim_end())
    }
}

impl std::error::Error for Raised {}

/// Says what failed, before the exception or the fault.
pub fn explained(error: anyhow::Error, what_failed: &str) -> Diagnostic {
    match error.downcast::<Raised>() {
        Ok(raised) => raised.diagnostic(what_failed),
        Err(error) => {
            let error = Diagnostic::from_error(error, Span::default());
            Diagnostic { message: format!("{what_failed}: {}", error.message), ..error }
        }
    }
}

/// Who is at the other end of a worker's socket.
enum Peer {
    Child(Child),
    /// A thread of the program that drives the session. It is given up on once this says that the job is cancelled.
    Host(Arc<AtomicBool>),
}

pub struct Worker {
    language: &'static str,
    socket: UnixStream,
    peer: Peer,
    /// The sites that it has instances for.
    sites: HashSet<u32>,
    buffer: Vec<u8>,
    /// An exchange was cut short, so the socket is out of step.
    is_broken: bool,
    /// What its replies have told of, until the pool takes it.
    pub counts: Counts,
}

impl Worker {
    pub fn start(language: &'static str, mut command: Command, is_cancelled: &Arc<AtomicBool>) -> Result<Worker> {
        let (socket, theirs) = UnixStream::pair()?;
        command.stdin(OwnedFd::from(theirs)).stdout(io::stderr());
        Worker::new(language, socket, Peer::Child(Child::spawn(command, is_cancelled)?))
    }

    pub fn of_host(socket: UnixStream, is_cancelled: &Arc<AtomicBool>) -> Result<Worker> {
        Worker::new("Python", socket, Peer::Host(is_cancelled.clone()))
    }

    fn new(language: &'static str, socket: UnixStream, peer: Peer) -> Result<Worker> {
        socket.set_read_timeout(Some(DEATH_CHECK_INTERVAL))?;

        let counts = Counts::default();
        Ok(Worker { language, socket, peer, sites: HashSet::new(), buffer: Vec::new(), is_broken: false, counts })
    }

    /// A request and a reply of one row each.
    pub fn ask(&mut self, ask: Ask, site: u32, row: Vec<Value>) -> Result<Vec<Value>> {
        let reply = self.exchange(ask, site, &Batch::from_rows(vec![row]), Zone::UTC)?;
        Ok(if reply.column.is_empty() { Vec::new() } else { reply.column.as_rows().row(0) })
    }

    pub fn run(&mut self, ask: Ask, site: &Site, rows: &Batch, zone: Zone) -> Result<Reply> {
        if !self.sites.contains(&site.number) {
            self.ask(site.define, site.number, site.definition.clone())?;
            self.sites.insert(site.number);
        }

        match self.exchange(ask, site.number, rows, zone) {
            Err(error) if error.is::<wire::NeedsEnds>() => {
                self.exchange(Ask::Repeat, 0, &Batch::new(1, Vec::new()), zone)
            }
            outcome => outcome,
        }
    }

    /// Lets its instances finish, if it has any.
    pub fn end_pass(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.sites).is_empty() {
            self.ask(Ask::Finish, 0, Vec::new())?;
        }
        Ok(())
    }

    pub fn ask_to_exit(&self) -> io::Result<()> {
        self.socket.shutdown(Shutdown::Write)
    }

    pub fn is_broken(&self) -> bool {
        self.is_broken
    }

    pub fn was_interrupted(&self) -> bool {
        matches!(&self.peer, Peer::Child(child) if child.was_interrupted())
    }

    fn exchange(&mut self, ask: Ask, site: u32, rows: &Batch, zone: Zone) -> Result<Reply> {
        self.write_request(ask, site, rows)?;

        self.is_broken = true;
        self.socket.write_all(&self.buffer).map_err(|_| self.death())?;
        self.receive_reply()?;
        self.is_broken = false;

        parse_reply(&self.buffer, zone, &mut self.counts)
    }

    /// Leaves the request in the buffer.
    fn write_request(&mut self, ask: Ask, site: u32, rows: &Batch) -> Result<()> {
        self.buffer.clear();
        self.buffer.extend([0; SIZE_BYTES]);
        self.buffer.push(ask as u8);
        wire::write_count(site as usize, &mut self.buffer);
        wire::write_count(rows.len(), &mut self.buffer);
        wire::write_arguments(rows, &mut self.buffer);

        let size = self.buffer.len() - SIZE_BYTES;
        ensure!(size <= MAX_MESSAGE_BYTES, "its arguments are over the limit of 1 GB for a call to {}", self.language);
        self.buffer[..SIZE_BYTES].copy_from_slice(&(size as u32).to_le_bytes());
        Ok(())
    }

    /// Leaves the reply in the buffer, without its size.
    fn receive_reply(&mut self) -> Result<()> {
        self.receive(SIZE_BYTES).map_err(|_| self.death())?;
        let size = u32::from_le_bytes(self.buffer[..].try_into()?) as usize;
        ensure!(size <= MAX_MESSAGE_BYTES, "its results are over the limit of 1 GB for a call to {}", self.language);

        self.receive(size).map_err(|_| self.death())
    }

    fn receive(&mut self, size: usize) -> io::Result<()> {
        self.buffer.clear();
        self.buffer.reserve(size);

        while self.buffer.len() < size {
            match (&self.socket).take((size - self.buffer.len()) as u64).read_to_end(&mut self.buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock && self.is_alive() => {}
                Ok(_) if self.buffer.len() < size => return Err(io::ErrorKind::UnexpectedEof.into()),
                outcome => drop(outcome?),
            }
        }
        Ok(())
    }

    pub fn is_alive(&mut self) -> bool {
        match &mut self.peer {
            Peer::Child(child) => matches!(child.process.try_wait(), Ok(None)),
            Peer::Host(is_cancelled) => !is_cancelled.load(Ordering::Relaxed),
        }
    }

    fn death(&mut self) -> anyhow::Error {
        let Peer::Child(child) = &mut self.peer else { return anyhow!("the Python program stopped answering") };

        match child.wait_at_most(EXIT_PATIENCE) {
            Some(status) => anyhow!("the {} worker ended without an answer ({status})", self.language),
            None => anyhow!("the {} worker closed its standard input, which is pig's", self.language),
        }
    }
}

fn parse_reply(reply: &[u8], zone: Zone, counts: &mut Counts) -> Result<Reply> {
    let mut reader = wire::Reader { rest: reply, zone };
    let letter = reader.letter()?;

    for [group, name, amount] in tuples_of(&reader.counted_column()?) {
        counts.increment((group.to_string(), name.to_string()), amount.as_long().unwrap_or(0));
    }

    let column = reader.counted_column()?;
    let warnings = reader.counted_column()?;
    let exception = |[row, message]: [Value; 2]| (row.as_long().unwrap_or(0) as usize, message.to_string());
    let exceptions = tuples_of(&reader.counted_column()?).map(exception).collect();

    if letter == RAISED {
        let [message, trace, row] = [0, 1, 2].map(|at| column.member(at).value(0));
        let row = row.as_long().and_then(|row| row.try_into().ok());
        bail!(Raised { message: message.to_string(), trace: trace.to_string(), row });
    }
    Ok(Reply { column, warnings, exceptions })
}

fn tuples_of<const WIDTH: usize>(tuples: &Column) -> impl Iterator<Item = [Value; WIDTH]> + use<WIDTH> {
    let fields: [Column; WIDTH] = std::array::from_fn(|at| tuples.member(at));
    (0..tuples.len()).map(move |row| fields.each_ref().map(|field| field.value(row)))
}

impl Drop for Worker {
    fn drop(&mut self) {
        if !self.is_broken
            && self.ask_to_exit().is_ok()
            && let Peer::Child(child) = &mut self.peer
        {
            child.wait_at_most(EXIT_PATIENCE);
        }
    }
}
