//! The formats of logs, each in a file of its own and told by its content.

mod aim;
mod foreign;
mod gpx;
mod ibt;
mod joined;
pub(crate) mod lap_rows;
mod log;
pub(crate) mod motec;
mod packed;
mod rcz;
mod receiver;
mod series;
mod stream;
mod table;
mod vbo;

use std::io::{Read, Seek};
use std::path::Path;

use super::{Context, Input, Output};
use crate::error::{Error, InputError, Result};
use crate::table::{Finder, decoded, take_line};

/// A new format joins this list. A file that none of them claims is read as a table.
const FORMATS: &[&dyn Format] = &[
    &stream::LapStream,
    &receiver::ReceiverLog,
    &vbo::Vbo,
    &gpx::Gpx,
    &aim::Xrk,
    &aim::Xrz,
    &rcz::Rcz,
    &ibt::Ibt,
    &motec::Motec,
];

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

    /// Whether a file whose start it claims is its own. A format inside a common wrapper, such as a zip, looks in here.
    fn confirms(&self, _input: &mut Input<'_>) -> bool {
        true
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

/// Fails unless a file is a log in a format that is read.
pub(crate) fn recognise(path: &Path, context: &Context) -> Result<()> {
    let quiet = Context { progress: None, ..context.clone() };
    identify(&mut Input::file(path, &quiet)?, context).map(drop)
}

/// Reads no further than it must, since a live source may be slow.
fn identify(input: &mut Input<'_>, context: &Context) -> Result<&'static dyn Format> {
    let mut start = Vec::new();
    input.take(START_BYTES).read_to_end(&mut start)?;
    for &format in FORMATS.iter().filter(|format| format.claims_start(&start)) {
        input.rewind()?;
        if format.confirms(input) {
            return Ok(format);
        }
    }
    if foreign::is_suspect(&start) {
        refuse_foreign(input)?;
    }
    let format = identify_text(input, context);
    if matches!(format, Err(Error::Input(_) | Error::Limit(_) | Error::At { .. })) {
        refuse_foreign(input)?;
    }
    format
}

fn refuse_foreign(input: &mut Input<'_>) -> Result<()> {
    foreign::name(input)?.map_or(Ok(()), |kind| Err(InputError::Foreign(kind).into()))
}

fn identify_text(input: &mut Input<'_>, context: &Context) -> Result<&'static dyn Format> {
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
                return Err(InputError::Empty.into());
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
