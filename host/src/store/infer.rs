//! What a lap's name and rows tell, where its metadata does not.

use std::path::Path;

use lapgate_core::Duration;
use lapgate_core::csv::{Fixed, Marker};

use super::{Metadata, Rows, name};
use crate::MAX_SECTORS;
use crate::error::{Limit, Result};
use crate::model::row::{PlaceColumns, metres};
use crate::model::{Gate, Place, Subject};

/// The first row of a sector.
#[derive(Clone, Copy)]
pub struct Entry {
    pub fixed: Fixed,
    pub place: Option<Place>,
}

/// A lap in outline.
pub struct Outline {
    /// For each sector, `None` where it was skipped.
    pub entries: Vec<Option<Entry>>,
    pub span: Option<(Fixed, Fixed)>,
    pub count: u64,
}

impl Outline {
    pub fn of(rows: &mut Rows) -> Result<Self> {
        let places = PlaceColumns::among(rows.channels());
        let mut outline = Self { entries: Vec::new(), span: None, count: 0 };
        rows.each(|row| {
            let sector = usize::from(row.fixed.sector);
            if sector >= MAX_SECTORS {
                return Err(Limit::Sectors(sector + 1).into());
            }
            if sector >= outline.entries.len() {
                outline.entries.resize(sector, None);
                outline.entries.push(Some(Entry { fixed: row.fixed, place: places.place(&row.values) }));
            }
            let first = outline.span.map_or(row.fixed, |(first, _)| first);
            outline.span = Some((first, row.fixed));
            outline.count += 1;
            Ok(())
        })?;
        Ok(outline)
    }

    /// Roughly where the gates were, if the lap passed them all.
    pub fn gates(&self) -> Vec<Gate> {
        self.entries.iter().map(|entry| Some(Gate::at((*entry)?.place?))).collect::<Option<_>>().unwrap_or_default()
    }

    /// The lap's clock at each sector's start: by MARKERTIME where it is written, else by the first row.
    pub fn starts(&self) -> Vec<Option<Duration>> {
        let mut before = None;
        let start = |(sector, entry): (usize, &Option<Entry>)| {
            let fixed = entry.map(|entry| entry.fixed);
            let marked =
                fixed.filter(|fixed| fixed.marker.bits == Marker::SECTOR && fixed.marker.time > Duration::ZERO);
            let exact = before.zip(marked).map(|(before, fixed)| before + fixed.marker.time);
            before = if sector == 0 { Some(Duration::ZERO) } else { exact.or(fixed.map(|fixed| fixed.time)) };
            before
        };
        self.entries.iter().enumerate().map(start).collect()
    }
}

pub fn metadata(path: &Path) -> Result<Metadata> {
    let mut rows = Rows::open(path)?;
    let outline = Outline::of(&mut rows)?;
    let last = outline.span.map(|(_, last)| last).unwrap_or_default();
    let named = path.file_name().and_then(|name| name::parse(name.to_str()?));
    // Without a name that says so, nothing shows that the lap reached the finish.
    let word = named.as_ref().map_or("unfinished", |named| named.word);
    let time = named.as_ref().and_then(|named| named.time).unwrap_or(last.time);
    let completed = matches!(word, "" | "ideal" | "invalid");

    let starts = outline.starts();
    let is_flagged = |sector: usize| {
        outline.entries.get(sector + 1).copied().flatten().is_some_and(|next| next.fixed.marker.invalid)
    };
    let sector_time = |sector: usize| {
        // An invalid lap's last sector has no row after it to say whether it counts.
        let end = starts.get(sector + 1).copied().unwrap_or((completed && word != "invalid").then_some(time))?;
        Some((end - starts[sector]?).secs_f64()).filter(|&time| time > 0.0 && !is_flagged(sector))
    };
    let sectors_time: Vec<_> = (0..starts.len()).map(sector_time).collect();
    let mut metadata = Metadata {
        lap_index: if word == "ideal" { 0 } else { last.lap.into() },
        lap_time: time.secs_f64(),
        completed,
        completed_sectors: starts.len().saturating_sub((!completed).into()) as f64,
        time_stamp: named.as_ref().map_or(0, |named| named.time_stamp),
        local_time: named.as_ref().is_some_and(|named| named.local_time),
        ideal: word == "ideal",
        valid: completed && !sectors_time.contains(&None),
        outlap: word == "outlap",
        distance: metres(last.distance),
        sector_starts: starts.iter().map(|start| start.map(Duration::secs_f64)).collect(),
        total_time: last.total_time.secs_f64(),
        gates: outline.gates().into(),
        sectors_time,
        ..Metadata::template(&Subject { channels: rows.channels().to_vec(), ..Subject::default() })
    };
    metadata.count_rows(outline.count, outline.span);
    metadata.identify_older();
    Ok(metadata)
}
