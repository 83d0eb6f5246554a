//! Reads a pipe on a thread of its own, so that the wait for a writer can be given up.

use std::io::{self, Cursor, ErrorKind, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

const BLOCK_BYTES: usize = 64 << 10;
const BLOCKS_AHEAD: usize = 16;
/// An interrupt is noticed within this time.
const PAUSE: Duration = Duration::from_millis(50);
/// While a script is only checked, the command that is to write to a named pipe may not have been run.
const PATIENCE_IN_PLANNING: Duration = Duration::from_secs(1);

enum Message {
    /// A named pipe opens only once it has a writer.
    Opened,
    Bytes(Vec<u8>),
    End,
    Failed(io::Error),
}

pub struct Feed {
    messages: Receiver<Message>,
    /// What is left of the latest block.
    held: Cursor<Vec<u8>>,
    is_open: bool,
    has_ended: bool,
    is_cancelled: Arc<AtomicBool>,
}

impl Feed {
    pub fn start(
        open: impl FnOnce() -> io::Result<Box<dyn Read>> + Send + 'static,
        is_cancelled: Arc<AtomicBool>,
    ) -> io::Result<Feed> {
        let (sender, messages) = sync_channel(BLOCKS_AHEAD);
        std::thread::Builder::new().spawn(move || match open() {
            Ok(source) => forward(source, &sender),
            Err(error) => drop(sender.send(Message::Failed(error))),
        })?;

        Ok(Feed { messages, held: Cursor::default(), is_open: false, has_ended: false, is_cancelled })
    }

    /// Whether `read` has given the last byte, and then found the end.
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// As `Read::read`. If a script `is_only_planned`, it fails with `TimedOut` where no writer opens the pipe.
    pub fn read(&mut self, buffer: &mut [u8], is_only_planned: bool) -> io::Result<usize> {
        let started = Instant::now();

        loop {
            let len = self.held.read(buffer)?;
            if len > 0 || buffer.is_empty() || self.has_ended {
                return Ok(len);
            }
            if self.is_cancelled.load(Ordering::Relaxed) {
                return Err(io::Error::other("the wait for it was interrupted"));
            }
            if is_only_planned && !self.is_open && started.elapsed() > PATIENCE_IN_PLANNING {
                return Err(io::Error::new(ErrorKind::TimedOut, "nothing writes to this pipe yet"));
            }

            match self.messages.recv_timeout(PAUSE) {
                Ok(Message::Opened) => self.is_open = true,
                Ok(Message::Bytes(bytes)) => self.held = Cursor::new(bytes),
                Ok(Message::End) => self.has_ended = true,
                Ok(Message::Failed(error)) => return Err(error),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(io::Error::other("an earlier read of it failed")),
            }
        }
    }
}

/// Goes on until the source ends or fails, or the feed is dropped.
fn forward(mut source: Box<dyn Read>, sender: &SyncSender<Message>) {
    let mut buffer = vec![0; BLOCK_BYTES];
    let mut message = Message::Opened;

    loop {
        let is_last = matches!(message, Message::End | Message::Failed(_));
        if sender.send(message).is_err() || is_last {
            return;
        }
        message = next_message(&mut source, &mut buffer);
    }
}

fn next_message(source: &mut dyn Read, buffer: &mut [u8]) -> Message {
    loop {
        match source.read(buffer) {
            Ok(0) => return Message::End,
            Ok(len) => return Message::Bytes(buffer[..len].to_vec()),
            // The program that started pig may have left standard input in the mode that does not wait.
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                std::thread::sleep(Duration::from_millis(1));
            }
            Err(error) => return Message::Failed(error),
        }
    }
}
