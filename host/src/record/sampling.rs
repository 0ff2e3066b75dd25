//! Which rows and channels are written.

use lapgate_core::channel::{self as choice, Choice};
use lapgate_core::csv::{FIXED_CHANNELS, Fixed, Marker};
use lapgate_core::{Duration, Sampler};

use crate::error::{RequestError, Result};
use crate::model::row::Formatter;
use crate::model::{Channel, Line};

/// Which samples and channels are written. The default is all of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sampling {
    /// Rows a second.
    pub frequency: Option<f64>,
    /// Names, in the order of their columns.
    pub channels: Option<Vec<String>>,
}

impl Sampling {
    pub(crate) fn select(&self, all: &[Channel]) -> Result<Selection> {
        let Some(names) = &self.channels else {
            return Ok(Selection { order: None, channels: all.to_vec(), values: Vec::new() });
        };
        let is_fixed = |channel: &Channel| FIXED_CHANNELS.iter().any(|fixed| fixed.name == channel.name());
        let chosen: Vec<_> = names.iter().map(|name| Channel::new(name, "")).filter(|name| !is_fixed(name)).collect();
        let borrowed: Vec<_> = all.iter().map(Channel::borrowed).collect();
        let mut order = vec![0; chosen.len()];
        choice::choose(&borrowed, chosen.iter().map(Channel::name), &mut order).map_err(|problem| {
            let names: Vec<_> = all.iter().map(Channel::name).collect();
            RequestError::Channels { problem: problem.to_string(), channels: names.join(", ") }
        })?;
        let channels = order.iter().map(|&place| all[place].clone()).collect();
        Ok(Selection { order: Some(order), channels, values: Vec::new() })
    }

    pub(super) fn sampler(&self) -> Sampler {
        self.frequency.map_or(Sampler::EVERY_SAMPLE, |hertz| Sampler::millihertz(((hertz * 1e3).round() as u32).max(1)))
    }
}

/// The chosen ones among a source's channels.
pub(crate) struct Selection {
    /// `None` for all of them.
    order: Option<Vec<usize>>,
    pub channels: Vec<Channel>,
    values: Vec<f64>,
}

impl Selection {
    #[inline]
    pub fn pick<'a>(&'a mut self, all: &'a [f64]) -> &'a [f64] {
        let Some(order) = &self.order else { return all };
        self.values.clear();
        self.values.extend(Choice(order).pick(all));
        &self.values
    }
}

/// Samples rows that are timed already, which leaves their laps' results as they are.
pub(super) struct Thinner {
    selection: Selection,
    formatter: Formatter,
    fresh_sampler: Sampler,
    sampler: Sampler,
    last_time: Option<Duration>,
    /// Waits for the next row that is kept.
    marker: Marker,
}

impl Thinner {
    pub fn new(all: &[Channel], sampling: &Sampling) -> Result<Self> {
        let selection = sampling.select(all)?;
        Ok(Self {
            formatter: Formatter::new(&selection.channels),
            selection,
            fresh_sampler: sampling.sampler(),
            sampler: sampling.sampler(),
            last_time: None,
            marker: Marker::NONE,
        })
    }

    pub fn channels(&self) -> &[Channel] {
        &self.selection.channels
    }

    /// The row as it is written, if it is kept.
    pub fn row<'a>(&'a mut self, fixed: &Fixed, values: &'a [f64]) -> Option<Line<'a>> {
        let mut step = self.last_time.replace(fixed.total_time).map_or(Duration::ZERO, |last| fixed.total_time - last);
        if step < Duration::ZERO {
            self.sampler = self.fresh_sampler;
            step = Duration::ZERO;
        }
        // Where one row carries both lines, the lap's time matters more.
        if self.marker.bits & Marker::LAP != 0 && fixed.marker.bits & Marker::LAP == 0 {
            self.marker.bits |= fixed.marker.bits;
        } else if fixed.marker != Marker::NONE {
            self.marker = fixed.marker;
        }
        if !self.sampler.keeps(step) {
            return None;
        }
        let fixed = Fixed { marker: std::mem::take(&mut self.marker), ..*fixed };
        let values = self.selection.pick(values);
        Some(Line { fixed, values, text: self.formatter.line(&fixed, values) })
    }
}
