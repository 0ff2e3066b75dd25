//! MoTeC logs, and our own export read back.

use std::fs;

use lapgate::record::{Options, Recording};
use lapgate::source::{self, Context};

use crate::real_logs::word;
use crate::support::*;

/// A log of `i16` channels, each with its name, unit, rate and samples.
pub fn log(venue: &str, time: &str, channels: &[(&str, &str, u16, Vec<i16>)]) -> Vec<u8> {
    let mut data = 1762 + 124 * channels.len();
    let mut file = vec![0; data];
    let mut put = |at: usize, bytes: &[u8]| file[at..][..bytes.len()].copy_from_slice(bytes);
    put(0, &[0x40]);
    put(8, &1762_u32.to_le_bytes());
    for (at, text) in [(94, "03/05/2026"), (126, time), (158, "Blue"), (222, "Kart"), (350, venue)] {
        put(at, text.as_bytes());
    }
    for (index, (name, unit, rate, samples)) in channels.iter().enumerate() {
        let at = 1762 + 124 * index;
        let next = if index + 1 < channels.len() { at + 124 } else { 0 };
        put(at + 4, [next, data, samples.len()].map(|word| (word as u32).to_le_bytes()).as_flattened());
        put(at + 18, [3, 2, *rate, 0, 1, 1, 0].map(u16::to_le_bytes).as_flattened());
        put(at + 32, name.as_bytes());
        put(at + 72, unit.as_bytes());
        data += 2 * samples.len();
    }
    file.extend(channels.iter().flat_map(|channel| &channel.3).flat_map(|sample| sample.to_le_bytes()));
    file
}

/// Laps of 30.25 s and 29.75 s.
pub fn with_beacons(venue: &str, time: &str, kmh: i16) -> Vec<u8> {
    let mut beacon = vec![0; 75];
    for (second, millis) in [(5, 250), (35, 500), (65, 250)] {
        beacon[second + 1..][..4].copy_from_slice(&[-9000, -32700, 16384 + millis, 100]);
    }
    log(venue, time, &[("Beacon", "", 1, beacon), ("Ground Speed", "km/h", 2, vec![kmh; 150])])
}

fn sectors(work: &Work, folder: &str) -> Vec<f64> {
    work.finished(folder).iter().flat_map(|lap| lap.sectors_time.clone()).flatten().collect()
}

#[test]
fn beacons_give_the_laps_and_distance_the_sectors() {
    let work = Work::new();
    work.pipe("record -", &with_beacons("Ring", "10:00:00", 90));
    assert_near(&work.times("Telemetry"), &[30.25, 29.75], 1e-6);
    assert_near(&sectors(&work, "Telemetry")[..3], &[30.25 / 3.0; 3], 1e-3);
    let lap = &work.finished("Telemetry")[0];
    assert_eq!([lap.track_name.as_str(), &lap.driver, &lap.vehicle], ["Ring", "Blue", "Kart"]);
    assert!(lap.local_time && lap.recording.starts_with("2026-05-03T10:00:00"), "{}", lap.recording);
}

#[test]
fn markers_come_before_beacons_and_are_no_stray_file() {
    let work = Work::new();
    let markers = ["1e7", "4.1e+07", "9e9"].map(|time| format!("<Marker Time=\"{time}\"/>")).concat();
    work.write("logs/a.ld", with_beacons("Ring", "10:00:00", 90));
    work.write("logs/a.ldx", format!("<LDXFile><MarkerGroup Name=\"Beacons\">{markers}</MarkerGroup></LDXFile>"));
    assert!(!work.run("record logs").err.contains("passed over"));
    work.run("record logs/a.ld logs/a.ldx");
    assert_near(&work.times("Telemetry"), &[31.0], 1e-6);
}

#[test]
fn a_late_lap_number_is_mended_by_the_lap_time() {
    let steps = |values: [i16; 3]| [vec![values[0]; 10], vec![values[1]; 31], vec![values[2]; 10]].concat();
    let channels = [("Lap Number", "", 1, steps([0, 1, 2])), ("Lap Time", "s", 1, steps([0, 0, 30]))];
    let work = Work::new();
    work.write("a.ld", log("Ring", "10:00:00", &channels)).run("record a.ld");
    assert_near(&work.times("Telemetry"), &[30.0], 1e-6);
}

#[test]
fn a_track_without_positions_is_its_name_and_its_length() {
    for (first, second, kmh, tracks) in
        [("Ring", "Ring", 91, 1), ("Ring", "Park", 90, 2), ("Ring", "Ring", 120, 2), ("", "", 120, 2)]
    {
        let work = Work::new();
        work.write("a.ld", with_beacons(first, "10:00:00", 90)).write("b.ld", with_beacons(second, "11:00:00", kmh));
        work.run("record a.ld b.ld");
        assert_eq!(lapgate::store::by_track(work.driven("Telemetry")).len(), tracks, "{second} at {kmh}");
    }
}

fn assert_records_back(work: &Work) {
    work.run("export Telemetry --to motec -o own.ld");
    work.run("record own.ld -o Back");
    assert_near(&work.times("Back"), &work.times("Telemetry"), 1e-5);
    assert_near(&sectors(work, "Back"), &sectors(work, "Telemetry"), 1e-5);
    let verdicts = |folder| work.finished(folder).iter().map(|lap| (lap.valid, lap.local_time)).collect::<Vec<_>>();
    assert_eq!(verdicts("Back"), verdicts("Telemetry"));
}

#[test]
fn our_own_file_records_back_with_and_without_positions() {
    let work = Work::new();
    work.write("a.ld", with_beacons("Ring", "10:00:00", 90)).write("b.ld", with_beacons("Ring", "11:00:00", 91));
    work.run("record a.ld b.ld");
    assert_records_back(&work);
    let work = Work::new().with_nmea();
    work.run("record log.nmea --track track.toml");
    assert_records_back(&work);
}

#[test]
fn the_export_has_the_names_of_i2_and_no_two_alike() {
    let work = Work::new();
    let head = "time,lat,lon,speed (km/h),rpm,油温 (°C),水温 (°C),lap distance (m)\n";
    let rows: String = (0..40).map(|row| format!("{row},47.{row:04},14,40,9000,90,80,1\n")).collect();
    work.write("log.csv", format!("{head}{rows}")).run("record log.csv");
    work.run("export Telemetry --to motec -o own.ld");
    assert_eq!(fs::read(work.path("own.ld")).unwrap()[1502..1506], 0xC81A4_u32.to_le_bytes());
    let mut file = fs::File::open(work.path("own.ld")).unwrap();
    let channels = motec_i2::LDReader::new(&mut file).read_channels().unwrap();
    let titles: Vec<_> = channels.iter().map(|channel| format!("{} {}", channel.name, channel.unit)).collect();
    assert_eq!(
        titles[2..].join(","),
        "GPS Latitude deg,GPS Longitude deg,Ground Speed km/h,Engine RPM rpm,u6CB9u6E29 C,u6C34u6E29 C,\
         LAP_DISTANCE_2 m,Lap Distance m"
    );
}

#[test]
fn a_cut_or_damaged_file_never_panics_and_gives_what_is_whole() {
    let whole = with_beacons("Ring", "10:00:00", 90);
    let finished = |bytes: &[u8]| {
        let work = Work::new();
        let mut recording = Recording::new(Options { output: work.path("laps"), ..Options::default() });
        let _ = source::read_from(bytes, &Context::default(), &mut recording);
        recording.close().unwrap_or_default().iter().filter(|lap| lap.metadata.completed && !lap.metadata.ideal).count()
    };
    let beacons_end = whole.len() - 300;
    for len in 0..whole.len() {
        assert!(finished(&whole[..len]) == 2 || len < beacons_end, "{len}");
    }
    let mut random = fastrand::Rng::with_seed(15);
    for _ in 0..300 {
        let mut bytes = whole.clone();
        for _ in 0..4 {
            bytes[random.usize(1762..whole.len())] = random.u8(..);
        }
        finished(&bytes);
    }
}

#[test]
fn real_logs_give_their_laps_ranges_and_dates() {
    let Some(logs) = real_logs("MoTeC logs") else { return };
    for (name, channel, most) in [("calder-ld", "ENGINE_RPM", 6846.0), ("kyalami-acc-ld", "RPMS", 9291.0)] {
        let expected: serde_json::Value =
            serde_json::from_slice(&fs::read(logs.join(name).join("expected.json")).unwrap()).unwrap();
        let times: Vec<_> = expected["laps"].as_array().unwrap().iter().map(|time| time.as_f64().unwrap()).collect();
        let work = Work::new();
        let record = format!("record {}", word(logs.join(name).join("log.ld")));
        work.run(&record);
        work.run(&record);
        assert_near(&work.times("Telemetry"), &times, expected["tolerance"].as_f64().unwrap());
        let lap = &work.finished("Telemetry")[0];
        assert!(lap.recording.starts_with(expected["date"].as_str().unwrap()));
        assert_eq!((lap.track_name.as_str(), lap.sectors_time.len()), (expected["track"].as_str().unwrap(), 3));
        let laps = work.driven("Telemetry");
        let column = laps[0].rows().unwrap().channels().iter().position(|own| own.name() == channel).unwrap();
        assert_eq!(laps.iter().flat_map(rows).map(|row| row.values[column]).fold(0.0, f64::max), most);
        assert_records_back(&work);
        work.run("ideal Telemetry");
        work.run(&format!("{record} --driver Red -o Red"));
        work.run("compare Telemetry Red -o page.html");
    }
}

#[test]
fn sectors_by_beacon_and_by_distance_do_not_compete() {
    let mut beacon = vec![0; 75];
    for (second, code) in [(5, 100), (10, 56), (15, 56), (35, 100), (40, 56), (45, 56), (65, 100)] {
        beacon[second + 1..][..3].copy_from_slice(&[-9000, 16384, code]);
    }
    let split = log("Ring", "11:00:00", &[("Beacon", "", 1, beacon), ("Ground Speed", "km/h", 2, vec![90; 150])]);
    let work = Work::new();
    work.pipe("record -", &split);
    work.pipe("record -", &with_beacons("Ring", "10:00:00", 90));
    let sets = lapgate::store::by_gates(work.driven("Telemetry").into_iter().filter(|lap| lap.result.is_valid()));
    assert_eq!(sets.iter().map(|laps| laps[0].result.sectors.len()).collect::<Vec<_>>(), [3, 3]);
}
