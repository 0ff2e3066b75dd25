//! Laps side by side, aligned by position, as one page that needs no network.

mod align;
mod losses;

use std::fmt;
use std::path::Path;

use serde::Serialize;

use self::align::{Aligned, Reference};
use self::losses::Loss;
use super::{Winners, ideal};
use crate::error::{LapsError, Locate, Location, Result};
use crate::model::Role;
use crate::store::{self, Lap};

/// More laps than this cannot be told apart on a chart.
pub const MAX_LAPS: usize = 8;

/// Laps against the first of them.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    track: String,
    /// Metres along the first lap, at which everything else is given.
    distance: Vec<f32>,
    /// The first lap's X and Z, where it has positions.
    line: Vec<[f32; 2]>,
    /// The index at which each sector after the first begins.
    splits: Vec<usize>,
    /// The channels that are shown at first.
    shown: Vec<String>,
    laps: Vec<Compared>,
}

#[derive(Debug, Serialize)]
struct Compared {
    label: String,
    file: String,
    time: f64,
    sectors: Vec<Option<f64>>,
    /// Seconds behind the first lap.
    gap: Vec<f64>,
    channels: Vec<(String, String, Vec<f32>)>,
    losses: Vec<Loss>,
}

impl Comparison {
    /// Compares laps with the first.
    pub fn of(laps: &[Lap]) -> Result<Self> {
        if !(2..=MAX_LAPS).contains(&laps.len()) {
            return Err(LapsError::ComparisonSize(laps.len()).into());
        }
        let reference = Reference::of(&laps[0]).at(|| Location::File(laps[0].path.clone()))?;
        let aligned = laps.iter().map(|lap| reference.align(lap)).collect::<Result<Vec<_>>>()?;
        let starts = laps[0].metadata.sector_starts.iter().skip(1).flatten();
        let splits: Vec<_> = starts
            .map(|&start| reference.times.partition_point(|&time| time < start).min(reference.times.len() - 1))
            .collect();

        let compared = |(lap, ours): (&Lap, &Aligned)| Compared {
            label: label(lap, laps),
            file: lap.name().into(),
            time: lap.metadata.lap_time,
            sectors: sectors(lap, &laps[0], ours, &reference, &splits),
            gap: ours
                .times
                .iter()
                .zip(&reference.times)
                .map(|(time, reference)| ((time - reference) * 1e4).round() / 1e4)
                .collect(),
            channels: ours
                .channels
                .iter()
                .zip(&ours.values)
                .map(|(channel, values)| (channel.name().into(), channel.unit().into(), values.clone()))
                .collect(),
            losses: losses::costliest(&reference.distance, &aligned[0], ours),
        };
        let channels = &aligned[0].channels;
        let has_signal =
            |column: &usize| aligned[0].values[*column].array_windows().any(|[a, b]| a != b && a.is_finite());
        let gauges = [Role::Speed, Role::Throttle, Role::Brake, Role::Rpm]
            .into_iter()
            .filter_map(|gauge| gauge.among(channels))
            .filter(has_signal);
        Ok(Self {
            track: laps
                .iter()
                .map(|lap| lap.metadata.track_name.clone())
                .find(|name| !name.is_empty())
                .unwrap_or_default(),
            shown: gauges.take(3).map(|column| channels[column].name().into()).collect(),
            laps: laps.iter().zip(&aligned).map(compared).collect(),
            distance: reference.distance,
            line: reference.line,
            splits,
        })
    }

    /// Compares the best lap in a folder with its ideal lap. Of several tracks it takes the one driven last.
    pub fn of_folder(folder: &Path) -> Result<Self> {
        let tracks =
            store::by_gates(store::find(folder)?.into_iter().filter(|lap| !lap.metadata.ideal && lap.path.exists()));
        let has_valid_lap = |laps: &&Vec<Lap>| laps.iter().any(|lap| lap.result.is_valid());
        let laps =
            tracks.iter().filter(has_valid_lap).max_by_key(|laps| laps.last().map(|lap| lap.metadata.time_stamp));
        let laps = laps.ok_or(LapsError::NoneValid).at(|| Location::File(folder.into()))?;
        if tracks.len() > 1 {
            log::info!("comparing on {}, the track that was driven last", laps[0].metadata.track_name);
        }
        let scratch = tempfile::tempdir()?;
        let best = Winners::among(laps).lap.ok_or(LapsError::NoneValid)?;
        Self::of(&[ideal::write(laps, scratch.path())?, best.clone()])
    }

    /// The page, with its data and the chart library inside it.
    pub fn to_html(&self) -> String {
        // The library also offers MathJax, in a second element.
        let scripts = plotly::Plot::offline_js_sources();
        let plotly = scripts.split_inclusive("</script>").next().unwrap_or_default();
        // With no `<` in it, nothing in the data can end its element.
        let data = serde_json::to_string(self).unwrap_or_default().replace('<', "\\u003c");
        let style = concat!(include_str!("../../../web/base.css"), include_str!("../../../web/compare.css"));
        let script = [include_str!("../../../web/common.js"), include_str!("../../../web/compare.js")]
            .map(without_modules)
            .concat();
        let (head, body) = include_str!("../../../web/compare.html").split_once("</head>").unwrap_or_default();
        format!(
            "{head}<style>{style}</style></head>{body}<script id=\"data\" type=\"application/json\">{data}</script>\n{plotly}\n<script type=\"module\">{script}</script>\n"
        )
    }
}

/// Each lap's final gap, and the places that cost it the most.
impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for lap in &self.laps[1..] {
            writeln!(f, "{} is {:+.3} s to {}", lap.label, lap.gap.last().unwrap_or(&0.0), self.laps[0].label)?;
            lap.losses
                .iter()
                .try_for_each(|loss| writeln!(f, "  {:.3} s  {}: {}", loss.seconds, loss.place, loss.cause))?;
        }
        Ok(())
    }
}

/// Two modules become one by losing the import between them.
fn without_modules(script: &str) -> String {
    script.split_inclusive('\n').filter(|line| !line.starts_with("import ")).collect()
}

fn label(lap: &Lap, all: &[Lap]) -> String {
    let short = |lap: &Lap| {
        let metadata = &lap.metadata;
        let what = if metadata.ideal {
            "the ideal lap".into()
        } else if lap.result.time != metadata.duration() {
            let penalty = (lap.result.time - metadata.duration()).secs_f64();
            format!("lap {} before its {penalty} s of penalties", metadata.lap_index)
        } else {
            format!("lap {} {}", metadata.lap_index, lap.result.verdict.word())
        };
        let is_one_driver = all.iter().all(|other| other.metadata.driver == metadata.driver);
        format!("{} {what}", if is_one_driver { "" } else { &metadata.driver }).trim().to_owned()
    };
    let is_unique = all.iter().filter(|other| short(other) == short(lap)).count() == 1;
    if is_unique { short(lap) } else { format!("{}, {}", short(lap), lap.name().get(..16).unwrap_or(lap.name())) }
}

/// A lap that other gates timed gets the first lap's sectors, as its positions show them.
fn sectors(lap: &Lap, first: &Lap, aligned: &Aligned, reference: &Reference, splits: &[usize]) -> Vec<Option<f64>> {
    if store::by_gates([first.clone(), lap.clone()]).len() == 1 {
        return lap.metadata.sectors_time.clone();
    }
    let gaps: Vec<_> = [0]
        .iter()
        .chain(splits)
        .chain([&(reference.times.len() - 1)])
        .map(|&index| Some(aligned.times.get(index)? - reference.times[index]))
        .collect();
    first
        .metadata
        .sectors_time
        .iter()
        .zip(gaps.array_windows())
        .map(|(time, [entry, exit])| Some((*time)? + (*exit)? - (*entry)?))
        .collect()
}
