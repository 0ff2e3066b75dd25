//! Any table with a row of names: another logger's CSV, or one of lap rows.

use std::io::BufRead;

use super::Format;
use super::joined::{self, Layout};
use super::lap_rows::Player;
use super::log::{self, preamble::Preamble};
use crate::Result;
use crate::source::{Context, Description, Input, Item, Output};
use crate::table::{self, ColumnNames, Lines, Pace, Rows, Table};

pub struct AnyTable;

impl Format for AnyTable {
    fn read(&self, input: &mut Input<'_>, context: &Context, out: &mut dyn Output) -> Result<()> {
        joined::read(Layout::Table, input, context, out)
    }
}

/// Reads one log, and gives its table back at its end.
pub fn read<R: BufRead>(lines: Lines<R>, given: &ColumnNames, pace: Pace, out: &mut dyn Output) -> Result<Table<R>> {
    let (header, mut table) = table::open(lines, given, pace)?;
    if !header.columns.is_lap_file {
        log::read_rows(&header, Preamble::of(&header.preamble), &mut table, out)?;
        return Ok(table);
    }
    let mut rows = Rows::of(&header, table)?;
    out.take(Item::Begin(Description { channels: rows.channels().to_vec(), ..Description::default() }))?;
    let mut player = Player::new(rows.channels());
    rows.each(|row| player.row(&row.fixed, &row.values, out))?;
    Ok(rows.into_table())
}
