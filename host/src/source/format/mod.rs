//! The formats of logs, each in a file of its own and told by its content.

mod gpx;
mod joined;
pub(crate) mod lap_rows;
mod log;
pub(crate) mod motec;
mod receiver;
mod series;
mod stream;
mod table;
mod vbo;

use std::io::{Read, Seek};
use std::path::Path;

use super::{Context, Input, Output};
use crate::Result;
use crate::table::{Finder, decoded, take_line};

/// A new format joins this list. A file that none of them claims is read as a table.
const FORMATS: &[&dyn Format] = &[&stream::LapStream, &receiver::ReceiverLog, &vbo::Vbo, &gpx::Gpx, &motec::Motec];

/// [`Format::claims_start`] sees this many bytes, or all of a shorter file.
pub const START_BYTES: u64 = 8;
/// A port's noise before the first line that makes sense is kept up to this many bytes.
const KEPT_NOISE: usize = 1 << 16;

/// One way of saving a log.
pub trait Format: Sync {
    /// Whether a file that begins with these bytes is in this format. A binary format answers here.
    fn claims_start(&self, _start: &[u8]) -> bool {
        false
    }

    /// Whether a file with this among its first lines is in this format. A text format answers here.
    fn claims_line(&self, _line: &[u8]) -> bool {
        false
    }

    /// Reads a file from its first byte.
    fn read(&self, input: &mut Input<'_>, context: &Context, out: &mut dyn Output) -> Result<()>;
}

pub(super) fn read(input: &mut Input<'_>, context: &Context, out: &mut dyn Output) -> Result<()> {
    let format = if input.is_port() { identify_on_port(input)? } else { identify(input, context)? };
    input.rewind()?;
    format.read(input, context, out)
}

/// Whether a file is a log in a format that is known.
pub(crate) fn recognises(path: &Path, context: &Context) -> bool {
    let quiet = Context { progress: None, ..context.clone() };
    Input::file(path, &quiet).is_ok_and(|mut input| identify(&mut input, context).is_ok())
}

/// Reads no further than it must, since a live source may be slow.
fn identify(input: &mut Input<'_>, context: &Context) -> Result<&'static dyn Format> {
    let mut start = Vec::new();
    input.take(START_BYTES).read_to_end(&mut start)?;
    if let Some(&format) = FORMATS.iter().find(|format| format.claims_start(&start)) {
        return Ok(format);
    }

    input.rewind()?;
    let mut text = decoded(input);
    let mut finder = Finder::new(context.columns.clone());
    let mut line = Vec::new();
    while take_line(&mut text, &mut line)? {
        if let Some(format) = claimant(&line) {
            return Ok(format);
        }
        if finder.take(&line)? {
            break;
        }
        line.clear();
    }
    finder.finish()?;
    Ok(&table::AnyTable)
}

/// A port carries no table, and any amount of noise may come first.
fn identify_on_port(input: &mut Input<'_>) -> Result<&'static dyn Format> {
    loop {
        let mut text = decoded(&mut *input);
        let mut line = Vec::new();
        let mut noise = 0;
        while noise < KEPT_NOISE {
            if !take_line(&mut text, &mut line)? {
                return Err(crate::error::InputError::Empty.into());
            }
            if let Some(format) = claimant(&line) {
                return Ok(format);
            }
            noise += line.len();
            line.clear();
        }
        drop(text);
        input.forget();
    }
}

fn claimant(line: &[u8]) -> Option<&'static dyn Format> {
    FORMATS.iter().copied().find(|format| format.claims_line(line))
}

fn contains(line: &[u8], text: &str) -> bool {
    memchr::memmem::find(line, text.as_bytes()).is_some()
}
