//! Serves a session to a Python program: a driver, or one that has imported `tamworth`.
//!
//! The program sends one request at a time over a socket, and `runtimes/python/pig_link.py` is the other end. While a
//! job runs, it asks the program for frames and functions through the lanes of `udf/host/`.

mod answers;
mod link;
mod messages;
mod pipelines;
mod results;

use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use link::{EventWriter, Message, Sender};
use messages::{Event, Request, error_json, mistake_json};
use results::Results;

use crate::api::watching_progress;
use crate::locking::lock;
use crate::{ErrorKind, Session};

const SIGNAL_CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// Why serving has ended.
pub enum Ending {
    /// The program has closed its end.
    Closed {
        failed_pipelines: u64,
    },
    Signalled,
}

struct Server<'a> {
    session: &'a mut Session,
    results: Results,
    /// The number of the latest frame. They count from one.
    last_frame: u32,
    failed_pipelines: u64,
}

/// Ties a cancel to its request, so that one that comes late does not stop the next.
struct Cancelling {
    flag: Arc<AtomicBool>,
    running: Option<u64>,
    /// No request up to this one is wanted any more.
    cancelled: u64,
}

impl Cancelling {
    fn cancel(&mut self, number: u64) {
        self.cancelled = number;
        self.raise_flag_if_cancelled();
    }

    fn start(&mut self, number: u64) {
        self.running = Some(number);
        self.raise_flag_if_cancelled();
    }

    fn raise_flag_if_cancelled(&self) {
        if self.is_cancelled() {
            self.flag.store(true, Ordering::Relaxed);
        }
    }

    fn is_cancelled(&self) -> bool {
        self.running.is_some_and(|running| running <= self.cancelled)
    }

    /// Returns whether the request was cancelled.
    fn finish(&mut self) -> bool {
        let was_cancelled = self.is_cancelled();
        if was_cancelled {
            self.flag.store(false, Ordering::Relaxed);
        }
        self.running = None;
        was_cancelled
    }
}

/// For the module: what the session would print, and its progress, go to the program.
pub fn serve_module(session: &mut Session, socket: UnixStream) -> Result<Ending> {
    let sender = Sender::new(socket.try_clone()?);
    session.options.is_on_terminal = false;
    session.set_output(EventWriter(sender.clone(), || Event::Output));
    session.set_messages(EventWriter(sender.clone(), || Event::Message));

    let warnings = sender.clone();
    session.warning_handler = Some(Box::new(move |mistake, report| {
        // Nothing fails for want of a place to say so.
        let _ = warnings.send(&Event::Warning { mistake: mistake_json(&mistake), report }, &[]);
    }));
    serve(session, socket, &sender, true)
}

/// For a driver, which shares this process's standard output and error.
pub fn serve_driver(session: &mut Session, socket: UnixStream) -> Result<Ending> {
    let sender = Sender::new(socket.try_clone()?);
    serve(session, socket, &sender, false)
}

fn serve(session: &mut Session, socket: UnixStream, sender: &Sender, sends_progress: bool) -> Result<Ending> {
    let monitor = session.monitor.clone();
    let cancelling =
        Arc::new(Mutex::new(Cancelling { flag: monitor.is_cancelled.clone(), running: None, cancelled: 0 }));
    let requests = listen(socket, cancelling.clone())?;
    let mut server = Server { session, results: Results::default(), last_frame: 0, failed_pipelines: 0 };

    loop {
        // Between requests, only a signal raises the flag.
        let message = requests.recv_timeout(SIGNAL_CHECK_INTERVAL);
        if monitor.is_cancelled.load(Ordering::Relaxed) {
            return Ok(Ending::Signalled);
        }
        let message = match message {
            Ok(message) => message?,
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => {
                return Ok(Ending::Closed { failed_pipelines: server.failed_pipelines });
            }
        };

        lock(&cancelling).start(message.envelope.number);
        let may_run_job = matches!(message.envelope.request, Request::Run { .. } | Request::Compute { .. });
        let outcome = if sends_progress && may_run_job {
            let show = |done, total| drop(sender.send(&Event::Progress { done, total }, &[]));
            watching_progress(&monitor, show, || server.answer(message))
        } else {
            server.answer(message)
        };
        let was_cancelled = lock(&cancelling).finish();

        // If the program has gone, the next turn finds that out.
        let _ = match outcome {
            Ok((answer, payload)) => sender.send(&Event::Done { answer }, &payload),
            Err(error) if error.kind() == ErrorKind::Interrupted && !was_cancelled => return Ok(Ending::Signalled),
            Err(error) => sender.send(&Event::Failed { error: error_json(&error) }, &[]),
        };
    }
}

/// Reads requests on a thread of its own, so that a cancel or the program's death stops a job that is running.
fn listen(socket: UnixStream, cancelling: Arc<Mutex<Cancelling>>) -> Result<mpsc::Receiver<Result<Message>>> {
    let (requests, receiver) = mpsc::channel();

    std::thread::Builder::new().spawn(move || {
        while let Some(message) = link::receive(&socket).transpose() {
            let is_readable = message.is_ok();
            match message {
                Ok(Message { envelope, .. }) if matches!(envelope.request, Request::Cancel {}) => {
                    lock(&cancelling).cancel(envelope.number)
                }
                other => drop(requests.send(other)),
            }
            if !is_readable {
                break;
            }
        }
        lock(&cancelling).cancel(u64::MAX);
    })?;
    Ok(receiver)
}
