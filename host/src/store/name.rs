//! The names of lap files: `2021-12-29 18.53.24 UTC 05.12.702.csv`.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use lapgate_core::Duration;

use super::Metadata;

const DATE: &str = "%Y-%m-%d %H.%M.%S";
const DATE_BYTES: usize = "2021-12-29 18.53.24".len();
pub const UTC: &str = "UTC";
pub const LOCAL: &str = "local";
const SIDECAR: &str = ".metadata";

/// What a name says about its lap.
#[derive(Debug, PartialEq)]
pub struct Parts {
    pub time_stamp: i64,
    pub local_time: bool,
    pub time: Option<Duration>,
    /// `unfinished`, `ideal`, `invalid`, `outlap` or nothing.
    pub word: &'static str,
}

pub fn of(metadata: &Metadata) -> String {
    let date = Timestamp::from_second(metadata.time_stamp).unwrap_or_default().strftime(DATE);
    let (minutes, seconds, millis) = metadata.duration().clock_parts();
    let zone = metadata.zone();
    let words = format!("{date} {zone} {minutes:02}.{seconds:02}.{millis:03} {}", metadata.result().verdict.word());
    format!("{}.csv", words.trim_end())
}

/// The second lap of one name is `... (2).csv`.
pub fn numbered(name: &str, number: u32) -> String {
    if number == 1 { name.into() } else { format!("{} ({number}).csv", name.trim_end_matches(".csv")) }
}

/// The metadata's path for a CSV's.
pub fn sidecar(csv: &Path) -> PathBuf {
    let mut path = csv.as_os_str().to_owned();
    path.push(SIDECAR);
    path.into()
}

/// The CSV's name for the metadata's.
pub fn rows_of(sidecar: &str) -> Option<&str> {
    sidecar.strip_suffix(SIDECAR)
}

pub fn parse(name: &str) -> Option<Parts> {
    [UTC, LOCAL].into_iter().find_map(|zone| parse_in(name, zone))
}

fn parse_in(name: &str, zone: &str) -> Option<Parts> {
    let (date, rest) = name.split_once(&format!(" {zone} "))?;
    let date = DateTime::strptime(DATE, date.get(date.len().checked_sub(DATE_BYTES)?..)?).ok()?;
    let time = rest.trim_end_matches(".csv").split(' ').next().unwrap_or_default();
    let numbers: Option<Vec<u32>> = time.split('.').map(|number| number.parse().ok()).collect();
    let millis = match numbers.as_deref() {
        Some(&[minutes, seconds, millis]) => Some([minutes, seconds, millis]),
        Some(&[seconds, millis]) => Some([0, seconds, millis]),
        _ => None,
    };
    let millis = millis
        .map(|parts| parts.map(i64::from))
        .map(|[minutes, seconds, millis]| (minutes * 60 + seconds) * 1000 + millis);
    Some(Parts {
        time_stamp: Offset::UTC.to_timestamp(date).ok()?.as_second(),
        local_time: zone == LOCAL,
        time: millis.map(Duration::from_millis),
        word: ["unfinished", "ideal", "invalid", "outlap"]
            .into_iter()
            .find(|word| rest.contains(word))
            .unwrap_or_default(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_round_to_the_millisecond_and_minutes_run_on() {
        let lap = |lap_time, completed| Metadata {
            lap_time,
            completed,
            valid: true,
            time_stamp: 1_640_804_004,
            ..Metadata::default()
        };
        assert_eq!(of(&lap(59.9996, true)), "2021-12-29 18.53.24 UTC 01.00.000.csv");
        assert_eq!(numbered(&of(&lap(6062.345, false)), 2), "2021-12-29 18.53.24 UTC 101.02.345 unfinished (2).csv");
    }

    #[test]
    fn other_peoples_names_are_read() {
        let read = |rest| {
            parse(&format!("2021-12-29 18.53.24 UTC {rest}"))
                .map(|parts| (parts.time.map(Duration::micros), parts.word))
        };
        assert_eq!(read("05.12.667 ideal.csv"), Some((Some(312_667_000), "ideal")));
        assert_eq!(read("45.500.csv"), Some((Some(45_500_000), "")));
        assert_eq!(read("unfinished.csv"), Some((None, "unfinished")));
        assert_eq!(parse("log.csv"), None);
    }
}
