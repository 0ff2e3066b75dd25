//! Pipes and ports. A thread waits for their bytes, so that whoever reads them can still be stopped.

use std::io::{self, BufRead, Cursor, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread;
use std::time::Duration;

use super::Stop;
use crate::error::RequestError;

/// A live source that says nothing for this long is idle.
pub const SILENCE: Duration = Duration::from_millis(200);
const CHUNK_BYTES: usize = 1 << 16;
const CHUNKS: usize = 64;

type Sender = SyncSender<io::Result<Vec<u8>>>;

pub struct Live {
    chunks: Receiver<io::Result<Vec<u8>>>,
    chunk: Cursor<Vec<u8>>,
    stop: Stop,
}

/// Opening a named pipe waits too, so the thread does that.
pub fn pipe<R: Read>(open: impl FnOnce() -> io::Result<R> + Send + 'static, stop: &Stop) -> Live {
    Live::start(move |sender| pump(open()?, sender), stop)
}

#[cfg(feature = "serial")]
pub fn port(name: String, baud: u32, stop: &Stop) -> Result<Live, RequestError> {
    let stopped = stop.clone();
    Ok(Live::start(move |sender| follow_port(&name, baud, sender, &stopped), stop))
}

#[cfg(not(feature = "serial"))]
pub fn port(_name: String, _baud: u32, _stop: &Stop) -> Result<Live, RequestError> {
    Err(RequestError::MissingFeature("serial"))
}

pub fn check(stop: &Stop) -> io::Result<()> {
    if stop.is_requested() { Err(io::Error::other("stopped")) } else { Ok(()) }
}

impl Live {
    fn start(feed: impl FnOnce(&Sender) -> io::Result<()> + Send + 'static, stop: &Stop) -> Self {
        let (sender, chunks) = sync_channel(CHUNKS);
        thread::spawn(move || feed(&sender).or_else(|error| sender.send(Err(error))));
        Self { chunks, chunk: Cursor::default(), stop: stop.clone() }
    }
}

impl Read for Live {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.fill_buf()?.is_empty() {
            check(&self.stop)?;
            match self.chunks.recv_timeout(SILENCE) {
                Ok(chunk) => self.chunk = Cursor::new(chunk?),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(0),
            }
        }
        self.chunk.read(buffer)
    }
}

/// Copies until the end, or until nobody listens any more.
fn pump(mut input: impl Read, sender: &Sender) -> io::Result<()> {
    let mut buffer = vec![0; CHUNK_BYTES];
    loop {
        match input.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(len) => sender.send(Ok(buffer[..len].to_vec())).map_err(io::Error::other)?,
            Err(error) if matches!(error.kind(), io::ErrorKind::Interrupted | io::ErrorKind::TimedOut) => {}
            Err(error) => return Err(error),
        }
    }
}

#[cfg(feature = "serial")]
fn follow_port(name: &str, baud: u32, sender: &Sender, stop: &Stop) -> io::Result<()> {
    let mut is_missing = false;
    let mut has_opened = false;
    loop {
        // A USB logger sends nothing until DTR is on, and Windows leaves it off.
        let settings = serialport::new(name, baud).timeout(Duration::from_secs(1)).dtr_on_open(true);
        match settings.open().map_err(io::Error::from) {
            Ok(port) => {
                log::info!("reading {name} at {baud} baud");
                is_missing = false;
                has_opened = true;
                // However the port ends, it is unplugged, and may come back.
                let _ = pump(port, sender);
            }
            // Just after a port is plugged in again, its permissions may not be set yet.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied && !has_opened => return Err(error),
            Err(error) if !is_missing => {
                log::warn!("waiting for {name}: {error}");
                is_missing = true;
            }
            Err(_) => {}
        }
        thread::sleep(SILENCE);
        check(stop)?;
    }
}
