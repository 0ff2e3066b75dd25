//! Tells a format by its content, reading no further than it must: a live source may be slow.

use std::io::{BufRead, Cursor, Read};

use anyhow::Result;
use memchr::memmem;

use super::{Context, Output, laps, log, nmea, stream};
use crate::lap::Rows;
use crate::table::{self, ColumnNames, Finder, Header, Table};

/// A port's noise before the first line that makes sense is kept up to this many bytes.
const KEPT_NOISE: usize = 1 << 16;

enum Format {
    Nmea,
    Stream,
    Vbo,
    Gpx,
    Table(Box<Header>),
}

pub fn read(mut input: impl BufRead, is_port: bool, context: &Context, out: Output<'_>) -> Result<()> {
    let mut head = Vec::new();
    let format = identify(&mut input, &mut head, is_port, &context.columns)?;
    if let Format::Table(header) = format {
        let table = Table::new(&header, &mut input as &mut dyn BufRead);
        return match header.columns.is_lap_file {
            true => laps::read_rows(Rows::of(&header, table)?, out),
            false => log::read_table(&header, table, out),
        };
    }
    let whole = Cursor::new(head).chain(input);
    match format {
        Format::Nmea => nmea::read(whole, out),
        Format::Vbo => log::vbo::read(whole, &context.columns, out),
        Format::Gpx => log::gpx::read(whole, out),
        _ => stream::read(whole, context.retime, out),
    }
}

pub fn recognises(mut input: impl BufRead) -> bool {
    identify(&mut input, &mut Vec::new(), false, &ColumnNames::default()).is_ok()
}

/// A port carries NMEA or a lap stream, after any amount of noise.
fn identify(input: &mut impl BufRead, head: &mut Vec<u8>, is_port: bool, columns: &ColumnNames) -> Result<Format> {
    let mut finder = Finder::new(columns.clone());
    loop {
        if is_port && head.len() > KEPT_NOISE {
            head.clear();
        }
        let start = head.len();
        if !table::take_line(input, head)? {
            break;
        }
        if let Some(format) = signature(&head[start..]) {
            return Ok(format);
        }
        if !is_port && finder.take(&head[start..])? {
            break;
        }
    }
    Ok(Format::Table(Box::new(finder.finish()?)))
}

fn signature(line: &[u8]) -> Option<Format> {
    let has = |text: &str| memmem::find(line, text.as_bytes()).is_some();
    let is_sentence = |at: usize| matches!(line.get(at + 3..at + 7), Some(b"RMC," | b"GGA," | b"GSV," | b"GSA,"));
    let start = &line.trim_ascii_start()[..line.trim_ascii_start().len().min(14)].to_ascii_lowercase();
    if has(lapgate_core::stream::BANNER.trim_end()) || has("#{\"lapgate\":") || has("#{\"mark\":") {
        Some(Format::Stream)
    } else if memchr::memchr_iter(b'$', line).any(is_sentence) {
        Some(Format::Nmea)
    } else if start.starts_with(b"[header]") || start == b"[column names]" {
        Some(Format::Vbo)
    } else {
        has("<gpx").then_some(Format::Gpx)
    }
}
