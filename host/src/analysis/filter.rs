//! Choosing laps by driver, track and date.

use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::Date;

use super::Standings;
use crate::error::RequestError;
use crate::model::is_prefix;
use crate::store::{Lap, TrackLaps};

/// Which laps are wanted. The default is all.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// A driver's whole name, in any letter case.
    pub driver: Option<String>,
    /// A part of a track's name, or the beginning of its id.
    pub track: Option<String>,
    /// The days on which the laps ended, as their files' names have them.
    pub days: Option<Days>,
}

/// A year, a month or a day, such as `2026-06`, or all from one to another, such as `2026-05..2026-06-14`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Days {
    /// Either may be empty.
    first: String,
    last: String,
}

impl FromStr for Days {
    type Err = RequestError;

    fn from_str(text: &str) -> Result<Self, RequestError> {
        const WHOLE: &str = "2000-01-01";
        let (first, last) = text.split_once("..").unwrap_or((text, text));
        let is_date = |part: &str| {
            let rest = WHOLE.get(part.len()..).filter(|rest| rest.is_empty() || rest.starts_with('-'));
            part.is_empty() || rest.is_some_and(|rest| Date::strptime("%Y-%m-%d", format!("{part}{rest}")).is_ok())
        };
        let is_in_order = first <= last || first.starts_with(last);
        if is_date(first) && is_date(last) && is_in_order {
            Ok(Self { first: first.into(), last: last.into() })
        } else {
            Err(RequestError::Days)
        }
    }
}

impl Days {
    fn hold(&self, time_stamp: i64) -> bool {
        let day = Timestamp::from_second(time_stamp).unwrap_or_default().strftime("%Y-%m-%d").to_string();
        day >= self.first && (day <= self.last || day.starts_with(&self.last))
    }
}

impl Standings {
    /// The standings among the laps that pass a filter.
    #[must_use]
    pub fn filtered(mut self, filter: &Filter) -> Self {
        let driver = filter.driver.as_deref().map(|name| name.trim().to_lowercase());
        let keeps_track = |track: &TrackLaps| {
            filter.track.as_deref().is_none_or(|wanted| {
                let has_name = |lap: &Lap| lap.metadata.track_name.to_lowercase().contains(&wanted.to_lowercase());
                is_prefix(wanted, track.id) || track.laps().any(has_name)
            })
        };
        let keeps_lap = |lap: &Lap| {
            driver.as_ref().is_none_or(|driver| lap.metadata.driver.to_lowercase() == *driver)
                && filter.days.as_ref().is_none_or(|days| days.hold(lap.metadata.time_stamp))
        };
        self.retain(keeps_track, keeps_lap);
        self
    }
}
