//! Tables and VBOs, any number of which may follow each other in one file.

use super::{Format, table, vbo};
use crate::Result;
use crate::source::{Context, Input, Output};
use crate::table::Lines;

#[derive(Clone, Copy)]
pub enum Layout {
    Table,
    Vbo,
}

/// Reads each log as one of its own. `layout` is that of the first.
pub fn read(mut layout: Layout, input: &mut Input<'_>, context: &Context, out: &mut dyn Output) -> Result<()> {
    let pace = input.pace();
    let mut lines = Lines::new(input.text());
    loop {
        let table = match layout {
            Layout::Table => table::read(lines, &context.columns, pace, out)?,
            Layout::Vbo => vbo::read(lines, &context.columns, pace, out)?,
        };
        let Some(next) = table.into_next_log() else { return Ok(()) };
        let is_vbo = next.head.split(|byte| matches!(byte, b'\n' | b'\r')).any(|line| vbo::Vbo.claims_line(line));
        layout = if is_vbo { Layout::Vbo } else { Layout::Table };
        lines = next.lines;
    }
}
