//! The lap stream under cuts, stale bytes and damage.

use lapgate::core::geo::Course;
use lapgate::core::stream::{self, Medium, Writer};
use lapgate::core::{Duration, Recorder, Sampler, csv, nmea};
use lapgate::model::{LapResult, Timed, TimedOutput};
use lapgate::source::{self, Context, Item, Output};

use crate::support::*;

#[derive(Default)]
pub struct Memory(pub Vec<u8>);

impl embedded_io::ErrorType for Memory {
    type Error = std::convert::Infallible;
}

impl embedded_io::Write for Memory {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Self::Error> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }
}

impl Medium for Memory {}

/// What a logger writes for the demo's drive, with its clock `days` later.
pub fn stream(days: i64, laps: f64, hertz: i64) -> Vec<u8> {
    let (track, log) = lapgate::demo::nmea(0, laps, hertz);
    logged(track.course().unwrap(), &log, days)
}

pub fn logged(course: Course<8>, mut log: &[u8], days: i64) -> Vec<u8> {
    let (mut recorder, mut parser, mut map) =
        (Recorder::new(course.track().unwrap(), Sampler::EVERY_SAMPLE), nmea::Parser::new(), course.projection());
    let mut writer = Writer::new(Memory::default(), course, &nmea::CHANNELS, [0; stream::scratch_capacity(8)]);
    while let Some(mut report) = parser.read(&mut log) {
        report.time += Duration::from_secs(86_400 * days);
        let position =
            map.get_or_insert_with(|| lapgate::core::geo::Projection::new(report.place)).project(report.place);
        recorder
            .record(&report.sample(position), report.values(position), &mut [0; csv::row_capacity(9)], &mut writer)
            .unwrap();
    }
    recorder.stop(&mut writer).unwrap();
    std::mem::take(&mut writer.medium().0)
}

/// A short stream with all that a long one has: an outlap, a stage of two sectors, and the drive after it.
fn short_stream(days: i64) -> Vec<u8> {
    let ((mut track, log), fixes) = (lapgate::demo::nmea(0, 0.2, 2), drive(0, 0.2));
    let gate = |f: &Fix| lapgate::model::Gate {
        heading: Some(f.heading),
        ..lapgate::model::Gate::at(lapgate::Place::globe(f.lat, f.lon).unwrap())
    };
    (track.kind, track.min_lap, track.length, track.gates) =
        (lapgate::core::Kind::Stage, 1.0, None, [22, 47, 72].map(|index| gate(&fixes[index])).into());
    logged(track.course().unwrap(), &log, days)
}

/// What release 0.1.0 wrote, until its first lap's end is said again.
fn version_1() -> Vec<u8> {
    let text = std::fs::read_to_string(crate::released::stored("stream.txt")).unwrap();
    let last_record = text.find("\"again\"").unwrap();
    text[..=last_record + text[last_record..].find('\n').unwrap()].into()
}

/// Where the first record begins, and with it all that follows the first header.
fn first_record(bytes: &[u8]) -> usize {
    bytes.windows(7).position(|window| window == b"#{\"mark" || window == b"#[\"star").unwrap()
}

#[derive(Default, PartialEq, Debug)]
pub struct Read {
    pub rows: Vec<Vec<u8>>,
    finished: Vec<LapResult>,
    recordings: usize,
}

impl Output for Read {
    fn take(&mut self, item: Item<'_>) -> lapgate::Result<()> {
        assert!(!matches!(item, Item::Reading(_)), "rows were taken for a table, with nothing to vouch for them");
        Ok(())
    }
}

impl TimedOutput for Read {
    fn take_timed(&mut self, timed: Timed<'_>) -> lapgate::Result<()> {
        match timed {
            Timed::Begin(_) => self.recordings += 1,
            Timed::Row(row) => self.rows.push(row.text.into()),
            Timed::Ended(lap) if lap.result.verdict.is_finished() => self.finished.push(lap.result.clone()),
            _ => {}
        }
        Ok(())
    }
}

pub fn read(bytes: &[u8]) -> Read {
    let mut read = Read::default();
    // One that ends before its first header is an error, and then nothing has been given.
    let _ = source::read_from(bytes, &Context::default(), &mut read);
    read
}

/// The rows and the finished laps that the whole records in a stream's first bytes vouch for.
fn vouched(bytes: &[u8]) -> (usize, usize) {
    let (mut rows, mut vouched, mut laps) = (0, 0, 0);
    for line in bytes.split(|&byte| byte == b'\n').filter_map(|line| str::from_utf8(line).ok()) {
        rows += usize::from(line.starts_with(|first: char| first.is_ascii_digit() || first == ','));
        if (line.starts_with("#{\"mark\"") || line.starts_with("#["))
            && line.rfind('*').is_some_and(|seal| line.len() == seal + 9)
        {
            (vouched, laps) = (rows, laps + usize::from(line.contains("\"end\"") && line.contains("\"finished\"")));
        }
    }
    (vouched, laps)
}

#[test]
fn a_stream_gives_the_same_files_as_the_log_itself() {
    let work = Work::new().with_nmea();
    work.run("record log.nmea --track track.toml -o direct");
    work.write("stream.txt", stream(0, 3.3, 10)).run("record stream.txt -o file");
    work.pipe("record - -o piped", String::from_utf8(stream(0, 3.3, 10)).unwrap().replace('\n', "\r\n").as_bytes());
    assert!(work.files("file") == work.files("direct") && work.files("piped") == work.files("direct"));
    work.run("record stream.txt -o thinned --frequency 2");
    assert_near(&work.times("thinned"), &work.times("direct"), 1e-4);
    assert_eq!(work.laps("thinned")[1].name(), work.laps("direct")[1].name());
}

#[test]
fn a_logger_without_a_track_has_its_circuit_found() {
    let work = Work::new();
    work.write("stream.txt", logged(Course::NONE, &lapgate::demo::nmea(0, 3.3, 10).1, 0)).run("record stream.txt");
    assert_eq!(work.times("Telemetry").len(), 3);
}

#[test]
fn a_cut_at_any_byte_with_any_padding_gives_all_up_to_the_last_checkpoint_and_nothing_false() {
    cut_everywhere(&short_stream(1), &[short_stream(0), version_1()]);
}

#[test]
fn a_cut_in_version_1_gives_the_same() {
    cut_everywhere(&version_1(), &[short_stream(-1)]);
}

fn cut_everywhere(bytes: &[u8], older_streams: &[Vec<u8>]) {
    let whole = read(bytes);
    assert_eq!(whole.finished.len(), 1);
    // From inside the first header on, the older stream's bytes are the middle of something.
    let first_header_end = first_record(bytes);
    for cut in 0..=bytes.len() {
        let older = &older_streams[cut % older_streams.len()];
        let has_begun = read(&bytes[..cut]).recordings > 0;
        let stale = if cut > first_header_end { older.get(cut + 1..).unwrap_or_default() } else { &[] };
        for padding in [&[][..], &[0; 700], &[0xFF; 700], &[b" ", stale].concat()] {
            let (got, (rows, laps)) = (read(&[&bytes[..cut], padding].concat()), vouched(&bytes[..cut]));
            assert!(
                !has_begun || (got.rows == whole.rows[..rows] && got.finished == whole.finished[..laps]),
                "cut at {cut}"
            );
            assert!(has_begun || rows == 0 && got.rows.is_empty(), "cut at {cut}");
        }
    }
}

#[test]
fn a_flipped_byte_costs_at_most_a_second_and_never_a_lap_time() {
    flip_everywhere(&short_stream(0));
    flip_everywhere(&version_1());
}

fn flip_everywhere(bytes: &[u8]) {
    let whole = read(bytes);
    let first_rows = bytes.windows(2).position(|window| window == b"\n0").unwrap();
    for place in first_rows..bytes.len() {
        let mut damaged = bytes.to_vec();
        damaged[place] ^= 1 << (place % 8);
        let got = read(&damaged);
        let mut true_rows = whole.rows.iter();
        assert!(got.rows.iter().all(|row| true_rows.any(|true_row| true_row == row)), "a false row from byte {place}");
        assert!(got.rows.len() + 2 >= whole.rows.len() && got.finished == whole.finished, "byte {place}");
    }
}

#[test]
fn damage_is_counted_in_the_laps_metadata() {
    let (work, mut bytes) = (Work::new(), stream(0, 1.2, 10));
    let middle = bytes.len() / 2;
    bytes[middle..middle + 3].fill(b'7');
    assert!(work.write("stream.txt", bytes).run("record stream.txt").err.contains("no checkpoint vouches for"));
    assert_eq!(
        work.finished("Telemetry").iter().map(|lap| (lap.valid, lap.dropped_rows)).collect::<Vec<_>>(),
        [(true, 10)]
    );
}

#[test]
fn a_reader_that_joins_in_the_middle_waits_ten_seconds_at_most() {
    let bytes = stream(0, 2.2, 5);
    let whole = read(&bytes);
    for start in (1..bytes.len() / 3).step_by(997) {
        let (got, (missed, _)) = (read(&bytes[start..]), vouched(&bytes[..start]));
        assert!(
            whole.rows.ends_with(&got.rows) && got.rows.len() + missed + 5 * 11 >= whole.rows.len(),
            "from byte {start}"
        );
        assert_eq!(got.finished.last(), whole.finished.last());
    }
}

#[test]
fn a_reset_starts_a_new_recording_whatever_its_date() {
    let (first, second) = (short_stream(1), short_stream(0));
    let got = read(&[&first[..first.len() - 100], &second, &second].concat());
    assert_eq!((got.recordings, got.finished.len()), (3, 3));
}

#[test]
fn one_version_may_follow_the_other() {
    let streams = [version_1(), short_stream(0), version_1()];
    let got = read(&streams.concat());
    assert_eq!(got.recordings, 3);
    assert_eq!(got.rows, streams.map(|stream| read(&stream).rows).concat());
}

#[test]
fn a_tracks_name_may_end_as_a_sealed_line_begins() {
    let (track, log) = lapgate::demo::nmea(0, 0.1, 2);
    for name in ["#{", "#["] {
        let course = Course { name: name.try_into().unwrap(), ..track.course().unwrap() };
        assert_eq!(read(&logged(course, &log, 0)).recordings, 1);
    }
}

#[test]
fn no_lap_is_stored_with_a_gate_that_cannot_be_read_back() {
    let (track, log) = lapgate::demo::nmea(0, 1.2, 10);
    let mut course: Course<8> = track.course().unwrap();
    course.gates[1].2 += 720_000;
    let work = Work::new();
    work.write("turned.txt", logged(course, &log, 0)).run("record turned.txt");
    let heading = work.finished("Telemetry")[0].gates[1].heading.unwrap();
    assert_near(&[heading.rem_euclid(360.0)], &[track.gates[1].heading.unwrap().rem_euclid(360.0)], 1e-3);

    let mut subject = lapgate::Subject { track, ..Default::default() };
    subject.track.gates[0].width = -1.0;
    let refusal = lapgate::LapFolder::open(work.path("other"), subject).err().unwrap();
    assert!(refusal.to_string().contains("a gate's width"), "{refusal}");
}
