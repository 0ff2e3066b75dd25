//! A MoTeC log's `.ldx`: a marker at the end of each lap, and what the `.ld` has no room for.

use lapgate_core::Signal;
use quick_xml::escape::escape;

use crate::analysis::Winners;
use crate::source::format::motec::layout::{MARK, details, names, notes};
use crate::store::Lap;

/// The whole file, for laps that end at these seconds of the log.
pub fn markers(laps: &[Lap], ends: &[f64]) -> String {
    let notes = timer_notes(laps, ends);
    let beacons = beacons(laps, ends);
    let details = detail_lines(laps);
    format!(
        r#"<?xml version="1.0"?>
<!-- {MARK} -->
<!-- {notes} -->
<LDXFile Locale="English_United States.1252" DefaultLocale="C" Version="1.6">
 <Layers>
  <Layer>
   <MarkerBlock>
    <MarkerGroup Name="Beacons" Index="3">
{beacons}    </MarkerGroup>
   </MarkerBlock>
   <RangeBlock/>
  </Layer>
  <Details>
{details}  </Details>
 </Layers>
</LDXFile>
"#
    )
}

fn beacons(laps: &[Lap], ends: &[f64]) -> String {
    let mut lines = String::new();
    for (number, (lap, &end)) in (1..).zip(laps.iter().zip(ends)) {
        // Where the recording only stopped, no line was crossed.
        if lap.metadata.completed || number < laps.len() {
            let time = micros(end);
            lines += &format!(
                "     <Marker Version=\"100\" ClassName=\"BCN\" Name=\"Manual.{number}\" Flags=\"77\" Time=\"{time}\"/>\n"
            );
        }
    }
    lines
}

fn detail_lines(laps: &[Lap]) -> String {
    let line = |id: &str, value: &str| format!("   <String Id=\"{id}\" Value=\"{value}\"/>\n");
    let mut lines = line("Total Laps", &laps.len().to_string());
    let winners = Winners::among(laps);
    if let Some(best) = laps.iter().position(|lap| winners.is_best(lap)) {
        lines += &line("Fastest Time", &laps[best].result.time.to_string());
        lines += &line("Fastest Lap", &(best + 1).to_string());
    }
    let first = &laps[0].metadata;
    for (id, name) in
        [(names::VENUE, &first.track_name), (names::DRIVER, &first.driver), (names::VEHICLE, &first.vehicle)]
    {
        if !name.is_ascii() || name.len() > details::NAME.room() {
            lines += &line(id, &escape(name.as_str()));
        }
    }
    lines
}

/// What the timer saw of a lap that ends at this time of the file.
fn signals(lap: &Lap, end: f64, is_last: bool) -> Vec<(f64, Signal)> {
    let metadata = &lap.metadata;
    let start = end - metadata.lap_time.max(0.0);
    let mut signals = Vec::new();
    let mut latest = start;
    for line in metadata.sector_starts.iter().take(metadata.completed_sectors as usize + 1).skip(1) {
        latest = line.map_or(latest, |line| start + line);
        signals.push((latest, if line.is_some() { Signal::Split } else { Signal::MissedSplit }));
    }
    if metadata.completed && !lap.ruled_metadata().valid {
        signals.push((latest.midpoint(end), Signal::Void));
    }
    if !metadata.completed && !is_last {
        signals.push((end, Signal::Restart));
    }
    signals
}

/// The comment by which the file records back to the same laps.
fn timer_notes(laps: &[Lap], ends: &[f64]) -> String {
    let first = &laps[0].metadata;
    let mut all = if first.outlap { Vec::new() } else { vec![(0.0, Signal::Start)] };
    for (index, (lap, &end)) in laps.iter().zip(ends).enumerate() {
        let next = laps.get(index + 1);
        all.extend(signals(lap, end, next.is_none()));
        if lap.metadata.completed || next.is_some_and(|next| !next.metadata.outlap) {
            all.push((end, Signal::Start));
        }
    }
    let mut words = vec![notes::OPENING.to_owned()];
    if !first.local_time {
        words.push(notes::UTC.into());
    }
    if laps.iter().all(|lap| lap.metadata.track_name == first.track_name) {
        words.extend(first.track_length.map(|length| format!("{}{length}", notes::LENGTH)));
    }
    for (time, signal) in all {
        let word = notes::WORDS.iter().find(|(_, known)| *known == signal);
        words.extend(word.map(|(word, _)| format!("{word}={}", micros(time))));
    }
    words.join(" ")
}

fn micros(seconds: f64) -> String {
    format!("{:.0}", seconds * 1e6)
}
