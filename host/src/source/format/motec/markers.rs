//! The `.ldx`: XML with a marker for each time that the car passed the beacon.

use std::collections::HashMap;
use std::path::Path;

use lapgate_core::Signal;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use super::layout::notes;
use crate::error::{Locate, Location, Result};
use crate::model::Track;
use crate::text;

/// Times are in seconds from the log's start.
#[derive(Default)]
pub struct Markers {
    pub beacons: Vec<f64>,
    /// What the timer saw, in a file that lapgate wrote.
    pub signals: Vec<(f64, Signal)>,
    pub is_utc: bool,
    /// The track's, in metres.
    pub length: Option<f64>,
    /// The details, by their ids.
    pub names: HashMap<String, String>,
}

impl Markers {
    /// Those of a log, or none where it has no such file.
    pub fn beside(log: &Path) -> Result<Self> {
        let mut paths = ["ldx", "LDX"].into_iter().map(|extension| log.with_extension(extension));
        let Some(path) = paths.find(|path| path.is_file()) else { return Ok(Self::default()) };
        let xml = text::read_small(&path).at(|| Location::File(path.clone()))?;
        let mut markers = Self::default();
        if let Err(error) = markers.read(&xml) {
            log::warn!(
                "{} is damaged, so later laps are not marked: {}",
                path.display(),
                text::label(&error.to_string())
            );
        }
        markers.beacons.sort_by(f64::total_cmp);
        markers.beacons.dedup();
        Ok(markers)
    }

    fn read(&mut self, xml: &str) -> quick_xml::Result<()> {
        let mut reader = quick_xml::Reader::from_str(xml);
        let mut is_in_beacons = false;
        loop {
            match reader.read_event()? {
                Event::Start(tag) | Event::Empty(tag) => match tag.local_name().as_ref() {
                    "MarkerGroup" => is_in_beacons = attribute(&tag, "Name").is_some_and(|name| name == "Beacons"),
                    "Marker" if is_in_beacons => {
                        self.beacons.extend(attribute(&tag, "Time").as_deref().and_then(seconds))
                    }
                    "String" => self.names.extend(detail(&tag)),
                    _ => {}
                },
                Event::Comment(comment) => self.read_notes(&comment),
                Event::Eof => return Ok(()),
                _ => {}
            }
        }
    }

    fn read_notes(&mut self, comment: &str) {
        let Some(list) = comment.trim().strip_prefix(notes::OPENING) else { return };
        let signal = |entry: &str| {
            let (word, time) = entry.split_once('=')?;
            let (_, signal) = notes::WORDS.iter().find(|(known, _)| *known == word)?;
            Some((seconds(time)?, *signal))
        };
        self.is_utc = list.split_whitespace().any(|entry| entry == notes::UTC);
        let length = list.split_whitespace().find_map(|entry| entry.strip_prefix(notes::LENGTH)?.parse().ok());
        self.length = length.filter(|length| Track::LENGTHS.contains(length));
        self.signals = list.split_whitespace().filter_map(signal).collect();
    }
}

fn attribute(tag: &BytesStart<'_>, name: &str) -> Option<String> {
    let found = tag.attributes().with_checks(false).flatten().find(|attribute| attribute.key.as_ref() == name)?;
    Some(found.value.to_string())
}

fn detail(tag: &BytesStart<'_>) -> Option<(String, String)> {
    let value = attribute(tag, "Value")?;
    Some((attribute(tag, "Id")?, text::label(&unescape(&value).ok()?)))
}

fn seconds(micros: &str) -> Option<f64> {
    micros.parse::<f64>().ok().filter(|micros| (0.0..1e15).contains(micros)).map(|micros| micros / 1e6)
}
