//! The socket to the Python program. Each message is a header with two sizes, then JSON, then a payload of bytes.

use std::io::{self, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use rustix::io::{Errno, FdFlags, fcntl_setfd};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};

use super::messages::{Envelope, Event};
use crate::locking::lock;

/// Two little-endian sizes of eight bytes.
const HEADER_BYTES: usize = 16;
/// Above the limit on a script, however JSON escapes it.
const MAX_REQUEST_BYTES: u64 = 256 << 20;
/// Two for each lane.
const MAX_FILES: usize = 32;

pub struct Message {
    pub envelope: Envelope,
    pub payload: Vec<u8>,
    /// The open files that came with it.
    pub files: Vec<OwnedFd>,
}

/// `None` once the program has closed its end.
pub fn receive(mut socket: &UnixStream) -> Result<Option<Message>> {
    let mut header = [0; HEADER_BYTES];
    let (received, files) = receive_with_files(socket, &mut header)?;
    if received == 0 {
        return Ok(None);
    }
    socket.read_exact(&mut header[received..])?;

    let [json_size, payload_size] = bytemuck::cast::<_, [u64; 2]>(header).map(u64::from_le);
    ensure!(json_size.max(payload_size) <= MAX_REQUEST_BYTES, "a request is over the limit of 256 MB");

    let mut json = vec![0; json_size as usize];
    let mut payload = vec![0; payload_size as usize];
    socket.read_exact(&mut json)?;
    socket.read_exact(&mut payload)?;
    Ok(Some(Message { envelope: serde_json::from_slice(&json)?, payload, files }))
}

fn receive_with_files(socket: &UnixStream, bytes: &mut [u8]) -> io::Result<(usize, Vec<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_FILES))];
    let mut ancillary = RecvAncillaryBuffer::new(&mut space);

    let received = loop {
        match recvmsg(socket, &mut [IoSliceMut::new(bytes)], &mut ancillary, RecvFlags::empty()) {
            Err(Errno::INTR) => {}
            Err(Errno::CONNRESET) => break 0,
            outcome => break outcome?.bytes,
        }
    };

    let mut files = Vec::new();
    for message in ancillary.drain() {
        if let RecvAncillaryMessage::ScmRights(sent) = message {
            files.extend(sent);
        }
    }
    // A script's commands must not inherit them.
    files.iter().try_for_each(|file| fcntl_setfd(file, FdFlags::CLOEXEC))?;
    Ok((received, files))
}

/// Clones share the socket, and any thread may send.
#[derive(Clone)]
pub struct Sender(Arc<Mutex<UnixStream>>);

impl Sender {
    pub fn new(socket: UnixStream) -> Sender {
        Sender(Arc::new(Mutex::new(socket)))
    }

    pub fn send(&self, event: &Event, payload: &[u8]) -> io::Result<()> {
        let json = serde_json::to_vec(event)?;
        let sizes = [json.len(), payload.len()].map(|size| (size as u64).to_le());

        let mut socket = lock(&self.0);
        socket.write_all(&[bytemuck::cast_slice(&sizes), &json[..]].concat())?;
        socket.write_all(payload)
    }
}

/// Sends what is written to it as the payloads of one kind of event.
pub struct EventWriter(pub Sender, pub fn() -> Event);

impl Write for EventWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.send(&self.1(), bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
