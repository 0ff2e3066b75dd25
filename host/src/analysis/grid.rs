//! Columns for a terminal.

use std::fmt::{self, Write};

/// Ends each cell. No cell or note has one, since users' text is cleared of control characters.
const CELL_END: char = '\t';
const GUTTER: usize = 2;

/// Lines of cells that are set to the right, each with a note at its end. A heading is a note alone.
#[derive(Default)]
pub(super) struct Grid {
    text: String,
    widths: Vec<usize>,
    /// Where the next cell goes.
    column: usize,
}

impl Grid {
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn cell(&mut self, cell: impl fmt::Display) {
        let start = self.text.len();
        self.push(cell);
        let width = self.text[start..].chars().count();
        match self.widths.get_mut(self.column) {
            Some(widest) => *widest = width.max(*widest),
            None => self.widths.push(width),
        }
        self.column += 1;
        self.text.push(CELL_END);
    }

    pub fn cells(&mut self, cells: impl IntoIterator<Item = impl fmt::Display>) {
        cells.into_iter().for_each(|cell| self.cell(cell));
    }

    pub fn end_line(&mut self, note: impl fmt::Display) {
        self.push(note);
        self.text.push('\n');
        self.column = 0;
    }

    fn push(&mut self, text: impl fmt::Display) {
        write!(self.text, "{text}").expect("a string takes any text");
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut aligned = String::new();
        for line in self.text.lines() {
            let mut cells = line.split(CELL_END);
            let note = cells.next_back().unwrap_or_default();
            aligned.clear();
            for (cell, width) in cells.zip(&self.widths) {
                aligned.extend(std::iter::repeat_n(' ', width.saturating_sub(cell.chars().count())));
                aligned.push_str(cell);
                aligned.extend([' '; GUTTER]);
            }
            aligned.push_str(note);
            writeln!(f, "{}", aligned.trim_end())?;
        }
        Ok(())
    }
}
