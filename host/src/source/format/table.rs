//! Any table with a row of names: another logger's CSV, or one of lap rows.

use super::Format;
use super::lap_rows::Player;
use super::log::{self, preamble::Preamble};
use crate::Result;
use crate::source::{Context, Description, Input, Item, Output};
use crate::table::{self, Rows};

pub struct AnyTable;

impl Format for AnyTable {
    fn read(&self, input: &mut Input<'_>, context: &Context, out: &mut dyn Output) -> Result<()> {
        let pace = input.pace();
        let (header, table) = table::open(input.text(), &context.columns, pace)?;
        if !header.columns.is_lap_file {
            return log::read_rows(&header, Preamble::of(&header.preamble), table, out);
        }
        let mut rows = Rows::of(&header, table)?;
        out.take(Item::Begin(Description { channels: rows.channels().to_vec(), ..Description::default() }))?;
        let mut player = Player::new(rows.channels());
        rows.each(|row| player.row(&row.fixed, &row.values, out))
    }
}
