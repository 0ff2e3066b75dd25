//! How small the lap stream is. `--nocapture` prints the figures.

use std::fs;

use lapgate::Track;
use lapgate::core::csv::{self, Value};
use lapgate::core::stream::{self, Writer};
use lapgate::core::{Channel, Duration, Recorder, Sample, Sampler, nmea};

use crate::stream::{Memory, logged, read};
use crate::support::*;

/// The stream's size over that of the CSVs of the laps driven, which must be the same from it as from the log.
fn share_of_lap_files(work: &Work) -> f64 {
    let course = Track::load(work.path("track.toml")).unwrap().course().unwrap();
    let stream = logged(course, &fs::read(work.path("log.nmea")).unwrap(), 0);
    work.write("stream.txt", &stream).run("record stream.txt -o restored");
    work.run("record log.nmea --track track.toml -o direct");
    assert!(work.files("restored") == work.files("direct"));
    let is_driven = |name: &str| name.ends_with(".csv") && !name.contains("ideal");
    let csvs: usize = work.files("direct").iter().filter(|(name, _)| is_driven(name)).map(|(_, csv)| csv.len()).sum();
    let share = stream.len() as f64 / csvs as f64;
    println!("{} bytes of stream for {csvs} of lap files: {share:.3}", stream.len());
    share
}

#[test]
fn a_plain_gps_logs_stream_is_at_most_seven_tenths_of_its_lap_files() {
    assert!(share_of_lap_files(&Work::new().with_nmea()) <= 0.7);
}

#[test]
fn so_is_a_real_logs() {
    let Some(logs) = real_logs("the stream's size") else { return };
    assert!(share_of_lap_files(Work::new().copy_in(&logs.join("orlando-nmea-short"), "")) <= 0.7);
}

/// Each sensor's name, its rate in hertz, its middle value, the worth of one count, and the counts that it strays by.
const SENSORS: [(&str, i64, f32, f32, i32); 14] = [
    ("ACCELX", 200, 0.0, 1.0 / 4096.0, 6000),
    ("ACCELY", 200, 1.0, 1.0 / 4096.0, 2000),
    ("ACCELZ", 200, 0.0, 1.0 / 4096.0, 6000),
    ("GYROX", 200, 0.0, 1.0 / 65.5, 600),
    ("GYROY", 200, 0.0, 1.0 / 65.5, 4000),
    ("GYROZ", 200, 0.0, 1.0 / 65.5, 600),
    ("RPM", 100, 9000.0, 1.0, 3000),
    ("THROTTLE", 50, 50.0, 0.1, 500),
    ("BRAKE", 50, 30.0, 0.1, 300),
    ("STEERING", 50, 0.0, 0.1, 900),
    ("GEAR", 10, 3.0, 1.0, 2),
    ("WATER", 10, 80.0, 0.1, 50),
    ("OIL", 10, 100.0, 0.1, 50),
    ("BATTERY", 10, 13.0, 0.01, 50),
];

#[test]
fn twenty_three_channels_at_up_to_200_hertz_take_at_most_120_bytes_a_row() {
    const ROW_HERTZ: i64 = 200;
    const FIX_HERTZ: i64 = 25;

    let (track, log) = lapgate::demo::nmea(0, 2.2, FIX_HERTZ);
    let course = track.course::<8>().unwrap();
    let map = course.projection().unwrap();
    let sensors = SENSORS.map(|(name, ..)| Channel::new(name, ""));
    let mut recorder = Recorder::new(course.track().unwrap(), Sampler::EVERY_SAMPLE);
    let mut writer = Writer::new(Memory::default(), course, &[], [0; stream::scratch_capacity(8)]);
    writer.set_channels(&nmea::CHANNELS, &sensors);
    let mut plain_recorder = recorder.clone();
    let mut plain = csv::Sink::new(Memory::default(), &[&nmea::CHANNELS[..], &sensors].concat()).unwrap();

    let mut parser = nmea::Parser::new();
    let mut log = &log[..];
    let mut random = fastrand::Rng::with_seed(1);
    let mut held = [0.0; SENSORS.len()];
    let mut buffer = [0; csv::row_capacity(23)];
    let mut rows = 0;
    while let Some(report) = parser.read(&mut log) {
        let position = map.project(report.place);
        for step in 0..ROW_HERTZ / FIX_HERTZ {
            for (value, (_, hertz, middle, count, counts)) in held.iter_mut().zip(SENSORS) {
                if rows % (ROW_HERTZ / hertz) == 0 {
                    *value = middle + count * random.i32(-counts..=counts) as f32;
                }
            }
            let time = report.time + Duration::from_millis(step * 1000 / ROW_HERTZ);
            let sample = if step == 0 { report.sample(position) } else { Sample::at(time) };
            let cells = || report.values(position).chain(held.map(Value::Float));
            recorder.record(&sample, cells(), &mut buffer, &mut writer).unwrap();
            plain_recorder.record(&sample, cells(), &mut buffer, &mut plain).unwrap();
            rows += 1;
        }
    }
    recorder.stop(&mut writer).unwrap();

    let stream = &writer.medium().0;
    let full = plain.into_inner().0;
    assert!(read(stream).rows.iter().eq(full.split_inclusive(|&byte| byte == b'\n').skip(2)));
    let per_row = |bytes: &[u8]| bytes.len() as f64 / rows as f64;
    println!("{:.1} bytes a row, against {:.1} in full", per_row(stream), per_row(&full));
    assert!(per_row(stream) <= 120.0);
}
