//! The rows of a lap file, as numbers.

use std::fs::File;
use std::io::BufRead;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use lapgate_core::Duration;
use lapgate_core::csv::{FIXED_CHANNELS, Fixed, Marker};

use super::distance_parts;
use crate::table::{self, Header, Table};
use crate::{Channel, Place, channel};

const FIXED: usize = FIXED_CHANNELS.len();

/// One row of a lap file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    /// The ten fixed columns.
    pub fixed: Fixed,
    /// The channels.
    pub values: Vec<f64>,
}

/// Streams the rows of a lap file, however it was saved.
pub struct Rows<R = Box<dyn BufRead>> {
    /// Named in errors, where the rows come from a file.
    path: Option<PathBuf>,
    table: Table<R>,
    channels: Vec<Channel>,
    /// The file's column for each fixed column and then for each channel.
    columns: Vec<Option<usize>>,
    numbers: Vec<f64>,
}

impl Rows {
    /// Reads the header.
    pub fn open(path: &Path) -> Result<Self> {
        let open = || table::open(Box::new(table::decoded(File::open(path)?)) as Box<dyn BufRead>);
        let rows = open().and_then(|(header, table)| Self::of(&header, table));
        Ok(Self { path: Some(path.into()), ..rows.with_context(|| path.display().to_string())? })
    }
}

impl<R: BufRead> Rows<R> {
    pub(crate) fn of(header: &Header, table: Table<R>) -> Result<Self> {
        let all: Vec<_> = (0..header.names.len()).map(|column| header.channel(column)).collect();
        let mut columns: Vec<_> = FIXED_CHANNELS.iter().map(|fixed| channel::find(&all, fixed.name)).collect();
        ensure!(columns[1].is_some(), "a lap file needs a TIME column");
        let others: Vec<_> =
            (0..all.len()).filter(|&column| !columns.contains(&Some(column)) && !header.is_text(column)).collect();
        let mut channels: Vec<_> = others.iter().map(|&column| all[column].clone()).collect();
        channel::make_unique(&mut channels)?;
        columns.extend(others.into_iter().map(Some));
        Ok(Self { path: None, table, channels, numbers: vec![0.0; columns.len()], columns })
    }

    /// The columns after the fixed ones.
    pub fn channels(&self) -> &[Channel] {
        &self.channels
    }

    /// Reads the next row into `row`, or says that there is none.
    pub fn next_into(&mut self, row: &mut Row) -> Result<bool> {
        let found = self.table.next_numbers(&self.columns, &mut self.numbers);
        let found = found
            .map_err(|error| self.path.iter().fold(error, |error, path| error.context(path.display().to_string())))?;
        if let Some((fixed, values)) = self.numbers.split_first_chunk().filter(|_| found) {
            row.fixed = fixed_from(fixed);
            row.values.clear();
            row.values.extend_from_slice(values);
        }
        Ok(found)
    }

    /// Visits the remaining rows.
    pub fn each(&mut self, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        let mut row = Row::default();
        while self.next_into(&mut row)? {
            visit(&row)?;
        }
        Ok(())
    }
}

/// Finds a row's place: LATITUDE and LONGITUDE where a lap has them, else POSITIONX and POSITIONZ.
#[derive(Clone, Copy)]
pub struct PlaceColumns {
    globe: Option<(usize, usize)>,
    plane: Option<(usize, usize)>,
}

impl PlaceColumns {
    pub fn among(channels: &[Channel]) -> Self {
        let pair = |a, b| channel::find(channels, a).zip(channel::find(channels, b));
        Self { globe: pair("LATITUDE", "LONGITUDE"), plane: pair("POSITIONX", "POSITIONZ") }
    }

    #[cfg(feature = "compare")]
    pub fn exist(&self) -> bool {
        self.globe.or(self.plane).is_some()
    }

    pub fn place(&self, values: &[f64]) -> Option<Place> {
        match self.globe {
            Some((lat, lon)) => Place::globe(values[lat], values[lon]),
            None => self.plane.and_then(|(x, z)| Place::plane(values[x], values[z])),
        }
    }
}

fn fixed_from(
    &[frame, time, distance, total_time, total_distance, lap, sector, bits, ended, flag]: &[f64; FIXED],
) -> Fixed {
    Fixed {
        frame: frame as i64,
        time: Duration::from_secs_f64(time),
        distance: distance_parts(distance),
        total_time: Duration::from_secs_f64(total_time),
        total_distance: distance_parts(total_distance),
        lap: lap as u32,
        sector: sector as u8,
        marker: Marker { bits: bits as u8, time: Duration::from_secs_f64(ended), invalid: flag != 0.0 },
    }
}

#[cfg(feature = "export")]
pub fn fixed_numbers(fixed: &Fixed) -> [f64; FIXED] {
    let Fixed { frame, time, distance, total_time, total_distance, lap, sector, marker } = *fixed;
    let [time, total_time, ended] = [time, total_time, marker.time].map(Duration::secs_f64);
    let [distance, total_distance] = [distance, total_distance].map(super::metres);
    [
        frame as f64,
        time,
        distance,
        total_time,
        total_distance,
        lap.into(),
        sector.into(),
        marker.bits.into(),
        ended,
        marker.invalid.into(),
    ]
}

/// Splits a line that the core has just formatted into its fixed columns and the rest, from the next comma on.
pub fn split_row(line: &[u8]) -> Option<(Fixed, &[u8])> {
    let (mut numbers, mut rest) = ([0.0; FIXED], line);
    for number in &mut numbers {
        *number = take_number(&mut rest)?;
    }
    Some((fixed_from(&numbers), rest))
}

/// Takes the next cell off the front of such a line.
pub fn take_number(rest: &mut &[u8]) -> Option<f64> {
    let cells = rest.strip_prefix(b",").unwrap_or(rest);
    let (number, len) = fast_float2::parse_partial(cells).ok()?;
    *rest = &cells[len..];
    Some(number)
}
