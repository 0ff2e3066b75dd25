//! Metadata in two parts: the particulars of one lap, and the setting that many laps share.

use std::mem::swap;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh64::xxh64;

use crate::model::{LapId, SessionId};
use crate::store::{Metadata, Seam};

pub struct Packed {
    /// The digest of the setting's JSON.
    pub setting: i64,
    pub particulars: Vec<u8>,
}

/// A field of the metadata that is not here is part of the setting.
#[derive(Default, Serialize, Deserialize)]
struct Particulars {
    frequency: u32,
    lap_index: i64,
    lap_time: f64,
    completed: bool,
    completed_sectors: f64,
    sectors_time: Vec<Option<f64>>,
    count: u64,
    csv_file: String,
    time_stamp: i64,
    ideal_sector_origin: Vec<String>,
    valid: bool,
    invalid_reason: Option<String>,
    dropped_rows: u64,
    ideal_seams: Vec<Seam>,
    ideal_sector_driver: Vec<String>,
    outlap: bool,
    penalties: u32,
    distance: f64,
    sector_starts: Vec<Option<f64>>,
    recording: String,
    total_time: f64,
    stopped_between: Option<[f64; 2]>,
    id: LapId,
    session: SessionId,
    ideal_sector_lap: Vec<LapId>,
    ideal_sessions: Vec<SessionId>,
}

impl Packed {
    /// With the setting's JSON. The metadata is left as it was.
    pub fn of(metadata: &mut Metadata) -> (Self, String) {
        let mut particulars = Particulars::default();
        particulars.exchange(metadata);
        let setting = serde_json::to_string(metadata).expect("metadata is plain data");
        let bytes = postcard::to_stdvec(&particulars).expect("metadata is plain data");
        particulars.exchange(metadata);
        (Self { setting: digest(&setting), particulars: bytes }, setting)
    }
}

pub fn digest(setting: &str) -> i64 {
    xxh64(setting.as_bytes(), 0).cast_signed()
}

pub fn unpack(setting: &Metadata, particulars: &[u8]) -> Option<Metadata> {
    let mut metadata = setting.clone();
    postcard::from_bytes::<Particulars>(particulars).ok()?.exchange(&mut metadata);
    Some(metadata)
}

impl Particulars {
    fn exchange(&mut self, metadata: &mut Metadata) {
        swap(&mut self.frequency, &mut metadata.frequency);
        swap(&mut self.lap_index, &mut metadata.lap_index);
        swap(&mut self.lap_time, &mut metadata.lap_time);
        swap(&mut self.completed, &mut metadata.completed);
        swap(&mut self.completed_sectors, &mut metadata.completed_sectors);
        swap(&mut self.sectors_time, &mut metadata.sectors_time);
        swap(&mut self.count, &mut metadata.count);
        swap(&mut self.csv_file, &mut metadata.csv_file);
        swap(&mut self.time_stamp, &mut metadata.time_stamp);
        swap(&mut self.ideal_sector_origin, &mut metadata.ideal_sector_origin);
        swap(&mut self.valid, &mut metadata.valid);
        swap(&mut self.invalid_reason, &mut metadata.invalid_reason);
        swap(&mut self.dropped_rows, &mut metadata.dropped_rows);
        swap(&mut self.ideal_seams, &mut metadata.ideal_seams);
        swap(&mut self.ideal_sector_driver, &mut metadata.ideal_sector_driver);
        swap(&mut self.outlap, &mut metadata.outlap);
        swap(&mut self.penalties, &mut metadata.penalties);
        swap(&mut self.distance, &mut metadata.distance);
        swap(&mut self.sector_starts, &mut metadata.sector_starts);
        swap(&mut self.recording, &mut metadata.recording);
        swap(&mut self.total_time, &mut metadata.total_time);
        swap(&mut self.stopped_between, &mut metadata.ending.stopped_between);
        swap(&mut self.id, &mut metadata.id);
        swap(&mut self.session, &mut metadata.session);
        swap(&mut self.ideal_sector_lap, &mut metadata.ideal_sector_lap);
        swap(&mut self.ideal_sessions, &mut metadata.ideal_sessions);
    }
}
