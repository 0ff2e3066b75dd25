//! The raw bytes that a format reads, which can be sought in whether they come from a file or a pipe.

use std::fs::File;
use std::io::{self, BufRead, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::SpooledTempFile;

use super::Context;
use super::live::check;
use crate::table::Pace;

/// What has come through a pipe is kept in memory up to this many bytes, and beyond them in a temporary file.
const KEPT_IN_MEMORY: usize = 8 << 20;

/// A log's bytes.
pub struct Input<'a>(Bytes<'a>);

enum Bytes<'a> {
    File(Log),
    Stream(Stream<'a>),
}

struct Log {
    file: File,
    path: PathBuf,
    size: u64,
    position: u64,
    context: Context,
}

struct Stream<'a> {
    rest: Box<dyn Read + 'a>,
    /// What has been read, for as long as somebody may go back to it.
    kept: SpooledTempFile,
    keeps: bool,
    is_port: bool,
}

impl<'a> Input<'a> {
    pub(super) fn file(path: &Path, context: &Context) -> io::Result<Self> {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        Ok(Self(Bytes::File(Log { file, path: path.into(), size, position: 0, context: context.clone() })))
    }

    pub(super) fn stream(bytes: impl Read + 'a) -> Self {
        Self(Bytes::Stream(Stream::new(bytes)))
    }

    pub(super) fn port(bytes: impl Read + 'a) -> Self {
        Self(Bytes::Stream(Stream { is_port: true, ..Stream::new(bytes) }))
    }

    /// The file, for a format that keeps a second one beside it.
    pub fn path(&self) -> Option<&Path> {
        match &self.0 {
            Bytes::File(log) => Some(&log.path),
            Bytes::Stream(_) => None,
        }
    }

    pub(super) fn pace(&self) -> Pace {
        if self.path().is_some() { Pace::Stored } else { Pace::Live }
    }

    /// The rest as UTF-8, to be read once. From here on, a pipe's bytes are not kept.
    pub fn text(&mut self) -> impl BufRead {
        self.keep_no_more();
        crate::table::decoded(self)
    }

    /// Promises that the rest is read once and in order, so that a pipe's bytes need not be kept.
    pub fn keep_no_more(&mut self) {
        if let Bytes::Stream(stream) = &mut self.0 {
            stream.keeps = false;
        }
    }

    pub(super) fn is_port(&self) -> bool {
        matches!(&self.0, Bytes::Stream(stream) if stream.is_port)
    }

    /// Makes the bytes that come next the first.
    pub(super) fn forget(&mut self) {
        if let Bytes::Stream(stream) = &mut self.0 {
            stream.kept = SpooledTempFile::new(KEPT_IN_MEMORY);
        }
    }
}

impl<'a> Stream<'a> {
    fn new(bytes: impl Read + 'a) -> Self {
        Self { rest: Box::new(bytes), kept: SpooledTempFile::new(KEPT_IN_MEMORY), keeps: true, is_port: false }
    }
}

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.0 {
            Bytes::File(log) => log.read(buffer),
            Bytes::Stream(stream) => stream.read(buffer),
        }
    }
}

impl Seek for Input<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        match &mut self.0 {
            Bytes::File(log) => log.file.seek(to).inspect(|&position| log.position = position),
            Bytes::Stream(stream) => stream.seek(to),
        }
    }
}

impl Read for Log {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        check(&self.context.stop)?;
        let len = self.file.read(buffer)?;
        self.position += len as u64;
        if let Some(progress) = &self.context.progress {
            progress(self.position, self.size);
        }
        Ok(len)
    }
}

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut len = self.kept.read(buffer)?;
        if len == 0 {
            len = self.rest.read(buffer)?;
            if self.keeps {
                self.kept.write_all(&buffer[..len])?;
            }
        }
        Ok(len)
    }
}

impl Seek for Stream<'_> {
    /// Any place but the beginning may lie ahead, so the pipe is first read to its end.
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        if to != SeekFrom::Start(0) {
            let position = self.kept.stream_position()?;
            self.kept.seek(SeekFrom::End(0))?;
            io::copy(&mut self.rest, &mut self.kept)?;
            self.kept.seek(SeekFrom::Start(position))?;
        }
        self.kept.seek(to)
    }
}
