//! The rows of a lap, as numbers.

use lapgate_core::Duration;
use lapgate_core::csv::{self, FIXED_CHANNELS, Fixed, MAX_CELL, Marker, Precise};
use lapgate_core::lap::PER_METRE;

use super::{Channel, Place, Role};

pub const FIXED: usize = FIXED_CHANNELS.len();

/// One row of a lap file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    /// The ten fixed columns.
    pub fixed: Fixed,
    /// The channels.
    pub values: Vec<f64>,
}

pub fn metres(parts: i64) -> f64 {
    parts as f64 / PER_METRE as f64
}

pub fn distance_parts(metres: f64) -> i64 {
    (metres * PER_METRE as f64).round() as i64
}

/// Finds a row's place: by latitude and longitude where a lap has them, else by X and Z.
#[derive(Clone, Copy)]
pub struct PlaceColumns {
    pub globe: Option<(usize, usize)>,
    pub plane: Option<(usize, usize)>,
}

impl PlaceColumns {
    pub fn among(channels: &[Channel]) -> Self {
        let pair = |a: Role, b: Role| a.among(channels).zip(b.among(channels));
        Self { globe: pair(Role::Latitude, Role::Longitude), plane: pair(Role::PositionX, Role::PositionZ) }
    }

    pub fn exist(&self) -> bool {
        self.globe.or(self.plane).is_some()
    }

    /// Those that [`Self::place`] looks at.
    pub fn columns(&self) -> impl Iterator<Item = usize> + use<> {
        self.globe.or(self.plane).into_iter().flat_map(<[usize; 2]>::from)
    }

    pub fn place(&self, values: &[f64]) -> Option<Place> {
        match self.globe {
            Some((lat, lon)) => Place::globe(values[lat], values[lon]),
            None => self.plane.and_then(|(x, z)| Place::plane(values[x], values[z])),
        }
    }
}

/// Writes rows through the core's formatter.
pub struct Formatter {
    decimals: Vec<u8>,
    buffer: Vec<u8>,
}

impl Formatter {
    pub fn new(channels: &[Channel]) -> Self {
        let decimals = channels.iter().map(Channel::decimals).collect();
        Self { decimals, buffer: vec![0; (FIXED + channels.len()) * MAX_CELL] }
    }

    /// The cells of some values, and room for a row of any numbers.
    #[inline]
    pub fn parts<'a>(&'a mut self, values: &'a [f64]) -> (impl Iterator<Item = Precise>, &'a mut [u8]) {
        let cells = values.iter().zip(&self.decimals).map(|(&value, &decimals)| Precise(value, decimals));
        (cells, &mut self.buffer)
    }

    pub fn line<'a>(&'a mut self, fixed: &Fixed, values: &'a [f64]) -> &'a [u8] {
        let (cells, buffer) = self.parts(values);
        csv::format_row(fixed, cells, buffer).expect("the buffer holds the longest cell in every column")
    }
}

pub fn fixed_from(numbers: &[f64; FIXED]) -> Fixed {
    let [frame, time, distance, total_time, total_distance, lap, sector, bits, ended, flag] = *numbers;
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
    [
        fixed.frame as f64,
        fixed.time.secs_f64(),
        metres(fixed.distance),
        fixed.total_time.secs_f64(),
        metres(fixed.total_distance),
        fixed.lap.into(),
        fixed.sector.into(),
        fixed.marker.bits.into(),
        fixed.marker.time.secs_f64(),
        fixed.marker.invalid.into(),
    ]
}

impl Row {
    /// Reads a line as the core writes it, from a lap stream or from a draft. False if it is anything else.
    pub(crate) fn read(&mut self, line: &[u8], channels: usize) -> bool {
        let Some(cells) = line.strip_suffix(b"\n") else { return false };
        self.values.clear();
        for cell in cells.split(|&byte| byte == b',') {
            let Ok(number) = fast_float2::parse(cell) else { return false };
            self.values.push(number);
        }
        let Some((fixed, values)) = self.values.split_first_chunk() else { return false };
        let is_whole = values.len() == channels;
        self.fixed = fixed_from(fixed);
        self.values.drain(..FIXED);
        is_whole
    }
}
