//! Bytes from files, pipes and ports, with progress for the first and a sense of silence for the others.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, IsTerminal, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Item, Output, Source, Stop};

/// A live source that says nothing for this long is idle.
pub const SILENCE: Duration = Duration::from_millis(200);
const CHUNK_BYTES: usize = 1 << 16;

pub type Chunk = io::Result<Vec<u8>>;

pub fn open<'a>(source: &Source, stop: &'a Stop, out: Output<'a>) -> Result<Box<dyn BufRead + 'a>> {
    let (sender, chunks) = sync_channel(64);
    match source.clone() {
        Source::File(path) if !source.is_live() => {
            let file = File::open(path)?;
            let progress = Progress {
                size: file.metadata()?.len(),
                file,
                done: 0,
                shown: Instant::now(),
                is_on_screen: false,
                stop,
            };
            return Ok(Box::new(BufReader::new(progress)));
        }
        Source::File(path) => thread::spawn(move || {
            File::open(path).and_then(|pipe| pump(pipe, &sender)).or_else(|error| fail(error, &sender))
        }),
        #[cfg(feature = "serial")]
        Source::Serial { port, baud } => {
            thread::spawn(move || follow_port(&port, baud, &sender).or_else(|error| fail(error, &sender)))
        }
        #[cfg(not(feature = "serial"))]
        Source::Serial { .. } => anyhow::bail!("this build lacks the feature \"serial\""),
        _ => thread::spawn(move || pump(io::stdin(), &sender).or_else(|error| fail(error, &sender))),
    };
    Ok(Box::new(BufReader::new(Live { chunks, chunk: Cursor::default(), stop, out })))
}

/// Waits for a live source's next chunk, and reports each silence. `None` at the end.
pub fn receive(
    chunks: &Receiver<Chunk>,
    stop: &Stop,
    mut on_silence: impl FnMut() -> Result<()>,
) -> io::Result<Option<Vec<u8>>> {
    loop {
        check(stop)?;
        match chunks.recv_timeout(SILENCE) {
            Ok(chunk) => return chunk.map(Some),
            Err(RecvTimeoutError::Timeout) => on_silence().map_err(|error| io::Error::other(format!("{error:#}")))?,
            Err(RecvTimeoutError::Disconnected) => return Ok(None),
        }
    }
}

fn check(stop: &Stop) -> io::Result<()> {
    if stop.is_requested() { Err(io::Error::other("stopped")) } else { Ok(()) }
}

fn fail(error: io::Error, sender: &SyncSender<Chunk>) -> Result<(), ()> {
    sender.send(Err(error)).map_err(drop)
}

/// Copies until the end, or until nobody listens any more.
fn pump(mut input: impl Read, sender: &SyncSender<Chunk>) -> io::Result<()> {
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
fn follow_port(name: &str, baud: u32, sender: &SyncSender<Chunk>) -> io::Result<()> {
    let (mut is_missing, mut has_opened) = (false, false);
    loop {
        match serialport::new(name, baud).timeout(Duration::from_secs(1)).open().map_err(io::Error::from) {
            Ok(port) => {
                log::info!("reading {name} at {baud} baud");
                (is_missing, has_opened) = (false, true);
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
        sender.send(Ok(Vec::new())).map_err(io::Error::other)?;
    }
}

struct Live<'a> {
    chunks: Receiver<Chunk>,
    chunk: Cursor<Vec<u8>>,
    stop: &'a Stop,
    out: Output<'a>,
}

impl Read for Live<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.fill_buf()?.is_empty() {
            let Some(chunk) = receive(&self.chunks, self.stop, || (self.out)(Item::Idle))? else { return Ok(0) };
            if chunk.is_empty() {
                (self.out)(Item::Idle).map_err(|error| io::Error::other(format!("{error:#}")))?;
            }
            self.chunk = Cursor::new(chunk);
        }
        self.chunk.read(buffer)
    }
}

struct Progress<'a> {
    file: File,
    size: u64,
    done: u64,
    shown: Instant,
    is_on_screen: bool,
    stop: &'a Stop,
}

impl Read for Progress<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        check(self.stop)?;
        let len = self.file.read(buffer)?;
        self.done += len as u64;
        if self.shown.elapsed() > SILENCE && log::log_enabled!(log::Level::Info) {
            let text = format!("{}% of {} MB", 100 * self.done / self.size.max(1), self.size / 1_000_000);
            if io::stderr().is_terminal() {
                eprint!("{text}\r");
                (self.shown, self.is_on_screen) = (Instant::now(), true);
            } else {
                log::info!("{text}");
                self.shown = Instant::now() + Duration::from_secs(2);
            }
        }
        Ok(len)
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        if self.is_on_screen {
            eprint!("{:24}\r", "");
        }
    }
}
