//! No row, column or date of a table is lost or misread without a word.

use lapgate::core::Quality;
use lapgate::source::{self, Context, Hint, Item};

use crate::support::*;

const TIMED: &str = "record log --track track.toml";

/// A folder with the track, and the drive as a table in `log`.
fn with_log(head: &str, row: impl Fn(&Fix) -> String) -> Work {
    let work = Work::new().with_nmea();
    work.write("log", table(head, &drive(0, 2.2), row));
    work
}

fn with_preamble(preamble: &str) -> Work {
    with_log(&format!("{preamble}\nTime,Lat,Lon\n"), plain)
}

fn plain(fix: &Fix) -> String {
    format!("{:.2},{:.8},{:.8}", fix.time, fix.lat, fix.lon)
}

fn column(lap: &lapgate::Lap, name: &str) -> Vec<f64> {
    let column = lap.rows().unwrap().channels().iter().position(|channel| channel.name() == name).expect(name);
    rows(lap).iter().map(|row| row.values[column]).collect()
}

/// What a function makes of each item of a log.
fn told<T>(log: &str, pick: impl Fn(Item<'_>) -> Option<T>) -> Vec<T> {
    let mut picked = Vec::new();
    let mut keep = EachItem(|item: Item<'_>| picked.extend(pick(item)));
    source::read_from(log.as_bytes(), &Context::default(), &mut keep).unwrap();
    picked
}

fn first_values(log: &str) -> Vec<f64> {
    let values = told(log, |item| if let Item::Reading(reading) = item { Some(reading.values.to_vec()) } else { None });
    values[0].iter().copied().filter(|value| !value.is_nan()).collect()
}

/// Readings as `.`, cuts as `|`, and passes as their seconds within the minute.
fn story(log: &str) -> String {
    let words = told(log, |item| match item {
        Item::Reading(_) => Some(".".into()),
        Item::Hint(Hint::Cut) => Some("|".into()),
        Item::Hint(Hint::Passed(_, time)) => Some(format!("{:.3}", (time.micros() % 60_000_000) as f64 / 1e6)),
        _ => None,
    });
    words.join(" ")
}

#[test]
fn a_column_is_judged_by_its_cells() {
    let work = with_log("Fuel,Time,Lat,Lon,Gear,RPM,Oil,Note\n", |f| match f.index {
        0..300 => format!("#N/A,{},N,NO DATA,cold,dry", plain(f)),
        _ => format!("12,{},3,7000,90,dry", plain(f)),
    });
    assert!(work.run(TIMED).err.contains("left out 1 column of text: Note"));
    let laps = work.driven("Telemetry");
    assert_eq!(laps.iter().map(|lap| lap.metadata.count).sum::<u64>(), drive(0, 2.2).len() as u64);
    assert_eq!(column(&laps[0], "GEAR")[0], 0.0);
    assert_eq!(["FUEL", "GEAR", "RPM", "OIL"].map(|name| column(&laps[2], name)[0]), [12.0, 3.0, 7000.0, 90.0]);
}

#[test]
fn units_and_hemispheres_are_read_wherever_they_stand() {
    for log in [
        "time,lat,N/S,lon,E/W,speed\n0.5,33.5,S,70.5,W,10.0 m/s\n",
        "time,lat,a,lon,b,speed\n0.5,33.5,S,70.5,W,36km/h\n",
        "time,lat,lon,speed (m/s)\n,-,-,-\n0.5,33.5° S,W70.5,10\n",
        "time,lat,lon,speed（m/s）\n0.5,-33.5,-70.5,10\n",
    ] {
        assert_near(&first_values(log), &[-33.5, -70.5, 36.0], 1e-9);
    }
}

#[test]
fn feet_are_not_called_metres() {
    assert_near(&first_values("time,lat,lon,altitude_feet\n0.5,1,2,100\n"), &[30.48, 1.0, 2.0], 1e-9);
    assert_near(&first_values("time,PosX (ft),PosZ (ft)\n0.5,100,10\n"), &[30.48, 3.048], 1e-9);
    let begun = |item: Item<'_>| if let Item::Begin(description) = item { Some(description.channels) } else { None };
    let channels = told("time,lat,lon,Altitude,MPH\n0.5,1,2,100,5\n", begun).remove(0);
    assert_eq!(channels.last().map(|channel| (channel.name(), channel.unit())), Some(("ALTITUDE", "")));
}

#[test]
fn each_kind_of_damage_is_counted_with_its_first_line() {
    let work = with_log("Time,Lat,Lon\n", |f| match f.index {
        0..3 => format!("{:.2},NO FIX,NO FIX", f.time),
        400 | 800 => format!("{:.2},47.{}", f.time, plain(f)),
        _ => plain(f),
    });
    let said = work.run(TIMED).err;
    assert!(said.contains("skipped 3 damaged rows; the first: line 2: Lat"), "{said}");
    assert!(said.contains("skipped 2 damaged rows; the first: line 402: the row has 4 cells"), "{said}");
    assert_eq!(work.times("Telemetry").len(), 2);
}

#[test]
fn a_gpx_point_without_a_time_is_skipped_and_counted() {
    let work = with_log("<gpx><trk><trkseg>\n", |f| {
        let time = format!("<time>2026-06-01T12:{:02}:{:05.2}Z</time>", (f.time / 60.0) as u32, f.time % 60.0);
        let rest = match f.index {
            399 => "></trkpt>".into(),
            799 => "/>".into(),
            _ => format!(">{time}</trkpt>"),
        };
        format!("<trkpt lat='{}' lon='{}'{rest}", f.lat, f.lon)
    });
    assert!(work.run(TIMED).err.contains("skipped 2 track points; the first: track point 400 has no time"));
    assert_eq!(work.times("Telemetry").len(), 2);
}

#[test]
fn a_table_sorted_newest_first_is_refused_before_any_lap() {
    let work = Work::new().with_nmea();
    let fixes: Vec<_> = drive(0, 1.2).into_iter().rev().collect();
    work.write("log", table("Time,Lat,Lon\n", &fixes, plain)).fails(TIMED, 1, "sorted newest first");
    assert!(work.laps("Telemetry").is_empty());
}

#[test]
fn a_date_is_settled_by_its_logger_or_said_to_be_ambiguous() {
    for (preamble, start, is_ambiguous) in [
        ("Format,PiBoSo CSV File\nDate,03/04/26\nTime,18:37:00", "2026-03-04 18.37.0", false),
        ("This file is created using RaceChrono\nCreated,03/04/2026,18:37", "2026-04-03 18.37.0", false),
        ("Date,10/31/23\nTime,6:37 PM", "2023-10-31 18.37.0", false),
        ("Date,03/04/2026\nTime,18:37", "2026-04-03 18.37.0", true),
    ] {
        let work = with_preamble(preamble);
        assert_eq!(work.run(TIMED).err.contains("is ambiguous"), is_ambiguous, "{preamble}");
        let name = work.laps("Telemetry")[0].name().to_owned();
        assert!(name.starts_with(start) && name.contains(" UTC ") == preamble.contains("RaceChrono"), "{name}");
    }
}

#[test]
fn a_date_column_says_which_day_each_time_belongs_to() {
    let log = "Date,Time,Lat,Lon\n03/04/26,10:00:00,1,2\n03/05/26,09:00:00,1,3\n";
    let seconds = told(log, |item| match item {
        Item::Epoch(epoch) => Some(epoch.secs_f64()),
        Item::Reading(reading) => Some(reading.time.micros() as f64 / 1e6),
        _ => None,
    });
    let fourth_of_march = 1_772_582_400.0;
    assert_eq!(seconds, [fourth_of_march, 10.0 * 3600.0, 33.0 * 3600.0]);
}

#[test]
fn only_a_time_that_shows_its_zone_is_called_utc() {
    for (title, cell, is_local) in [
        ("Time", "2026-06-01T12:00:00.5", true),
        ("Time", "6/14/26 12:00:00.5", true),
        ("Time", "2026-06-01T12:00:00.5Z", false),
        ("Time", "2026-06-01T12:00:00.5+02:00", false),
        ("UTC Time", "2026-06-01 12:00:00.5", false),
        ("Time", "1780315200.5", false),
    ] {
        let begun = |item: Item<'_>| if let Item::Begin(about) = item { Some(about.local_time) } else { None };
        assert_eq!(told(&format!("{title},Lat,Lon\n{cell},1,2\n"), begun), [is_local], "{cell}");
    }
}

#[test]
fn a_local_time_stays_local_through_copying_and_retiming() {
    let work = with_preamble("Date,14-AUG-16\nTime,16:57");
    assert!(work.run(TIMED).out.contains("2016-08-14 16:57 local"));
    let mut moved = lapgate::Track::load(work.path("track.toml")).unwrap();
    moved.gates.rotate_left(1);
    work.write("moved.toml", toml::to_string(&moved).unwrap());
    work.run("record Telemetry -o copy");
    work.run("retime Telemetry --track moved.toml");
    std::fs::remove_file(work.laps("copy")[1].path.with_extension("csv.metadata")).unwrap();
    for lap in ["copy", "Telemetry"].map(|folder| work.laps(folder)).concat() {
        assert!(lap.metadata.local_time && lap.name().contains(" local "), "{}", lap.name());
    }
    assert_eq!(work.times("copy").len(), 2);
}

#[test]
fn a_drive_that_was_stored_as_utc_or_undated_is_not_listed_twice() {
    for before in ["Created using RaceChrono\nDate,14/08/2016\nTime,16:57", "Venue,Ring"] {
        let work = with_preamble(before);
        work.run(TIMED);
        let stored = work.laps("Telemetry").len();
        work.write("log", table("Date,14/08/2016\nTime,16:57\nTime,Lat,Lon\n", &drive(0, 2.2), plain)).run(TIMED);
        let names: Vec<_> = work.laps("Telemetry").iter().map(|lap| lap.name().to_owned()).collect();
        assert!(names.len() == stored && names.iter().all(|name| name.contains(" local ")), "{names:?}");
    }
}

#[test]
fn a_fix_has_the_quality_that_its_row_gives_it() {
    use Quality::{Estimated, Good, Poor};
    let qualities = |head: &str, cells: [&str; 3]| {
        let rows = cells.iter().enumerate().map(|(row, cell)| format!("{row}.5,0,1,0,1.{row},2,{cell}\n"));
        let log = format!("{head}\n{}", rows.collect::<String>());
        told(&log, |item| if let Item::Reading(reading) = item { Some(reading.quality) } else { None })
    };
    // A log, and a lap file.
    for head in ["time,a,b,c,lat,lon", "TIME,TOTALTIME,SEGMENTNUM,SECTOR,LATITUDE,LONGITUDE"] {
        let of = |title: &str, cells| qualities(&format!("{head},{title}"), cells);
        assert_eq!(of("GPS Sats", ["0", "3", "9"]), [Good, Poor, Good]);
        assert_eq!(of("HDOP", ["0.9", "25", "2"]), [Good, Poor, Good]);
        assert_eq!(of("Fix", ["3d", "none", "2d"]), [Good, Poor, Poor]);
        assert_eq!(of("GPSFIX[NOFIX/2D/3D/UNKNOWN]", ["2", "1", "3"]), [Good, Poor, Good]);
        assert_eq!(of("Fix type", ["1", "0", "6"]), [Good, Poor, Estimated]);
    }
}

#[test]
fn racecapture_is_timed_by_its_interval_and_a_simulator_by_its_beacons() {
    let log = "\"Interval\"|\"ms\",\"LapCount\"|\"\",\"Lat\"|\"deg\",\"Lon\"|\"deg\",\"Time\"|\"Time\"\n\
               0,0,1,2,\n200,,1,3,215623.9\n400,1,1,4,\n";
    assert_eq!(story(log), ". . 0.400 .");
    let log = "\"Beacon Markers\",\"0.250, 1.250\"\nTime,PosX,PosY\n0.1,1,1\n0.9,2,2\n1.7,3,3\n";
    assert_eq!(story(log), ". 0.250 . 1.250 .");
}

#[test]
fn a_lap_without_a_clock_is_cut_where_its_share_reaches_the_line() {
    let log = "Speed,LapDistPct,Lat,Lon,ABSActive,PositionType\n\
               10,0.15,1,2,true,3\n10,0.45,1,3,false,3\n10,0.75,1,4,false,3\n";
    assert_eq!(story(log), "| -0.008 . . . 0.047 |");
    assert_near(&first_values(log), &[1.0, 2.0, 36.0, 0.15, 1.0, 3.0], 1e-9);
}

#[test]
fn harrys_stints_are_cut_at_the_line_and_a_part_lap_ends_in_no_pass() {
    let rows = [(7, 0, 0.0), (7, 2, 0.01), (7, 4, 0.0), (8, 4, 0.0), (8, 6, 0.0), (9, 30, 0.0), (9, 32, 0.01)];
    let rows = rows.iter().enumerate().map(|(index, (lap, second, north))| {
        format!("{lap},14-AUG-16,16:57:{second:02}.25,0,{},5.00000{index},72,0\n", 52.0 + north)
    });
    let head = "LAPINDEX,DATE,TIME,TIME_LAP,LATITUDE,LONGITUDE,SPEED_KPH,HEADING_DEG\n";
    assert_eq!(story(&(head.to_owned() + &rows.collect::<String>())), "| 0.250 . . . 4.250 . . 6.250 | 30.250 . . |");
}

#[test]
fn a_segment_is_a_lap_only_in_harrys_gpx() {
    let point = |second: u32, metres: f64| {
        let lat = 52.0 + metres / 111_267.0;
        let time = format!("<time>2016-08-14T16:57:{second:02}Z</time>");
        format!("<trkpt lat='{lat}' lon='5'>{time}<course>0</course><speed>20</speed></trkpt>")
    };
    let laps = [point(1, 0.0) + &point(2, -10.0), point(3, 10.0) + &point(4, -5.0)].join("</trkseg><trkseg>");
    let log = |creator: &str| format!("<gpx creator=\"{creator}\"><trk><trkseg>{laps}</trkseg></trk></gpx>");
    assert_eq!(story(&log("Harry's LapTimer")), "| 1.000 . . 2.500 . . 4.250 |");
    assert_eq!(story(&log("A watch")), ". . . .");
}

#[test]
fn columns_are_named_for_a_whole_folder() {
    let work = Work::new().with_nmea();
    work.write("logs/day/a.csv", table("ticks,north,east\n", &drive(0, 2.2), plain));
    work.run("record logs --track track.toml --columns time=ticks,lat=north,lon=east");
    assert_eq!(work.times("Telemetry").len(), 2);
}

#[test]
fn each_of_several_joined_logs_is_read_by_its_own_head() {
    let logs = [
        "Driver,A\nTime,Lat,Lon\n0.5,1,2\n",
        "\u{FEFF}\"Driver\",\"B\"\n\nTime,Lat,Lon\n0.5,3,4\n",
        "Time;Lon;Lat\r\n0,5;6;5\r\n",
        "[comments]\nDriver: C\n[column names]\ntime lat long\n[data]\n120000.5 420 -480\n",
        "File created on 01/06/2026\n[comments]\nDriver: D\n[column names]\ntime long lat\n[data]\n130000.5 -600 540\n",
        "Time,Lat,Lon\n0.5,11,12\n# a remark\nTime,Lat,Lon\n0.6,13,14\n",
        "Time,Lon,Lat\n0.7,16,15\nTime,Lon,Lat\n0.8,18,17\n",
    ];
    let word = |item: Item<'_>| match item {
        Item::Begin(about) => Some(format!("[{}]", about.driver)),
        Item::Reading(reading) => {
            let known = reading.values.iter().filter(|value| !value.is_nan());
            Some(known.map(|value| format!("{value:.0}")).collect::<Vec<_>>().join(","))
        }
        _ => None,
    };
    let words = told(&logs.concat(), word);
    assert_eq!(words.join(" "), "[A] 1,2 [B] 3,4 [] 5,6 [C] 7,8 [D] 9,10 [] 11,12 13,14 [] 15,16 17,18");
}

#[test]
fn joined_logs_need_no_line_ending_between_them() {
    let rows = |row: &dyn Fn(u32) -> String| (10..40).map(row).collect::<Vec<_>>().join("\n");
    let logs = [
        format!("Time,Lat,Lon\n{}", rows(&|step| format!("0.{step},1,2.{step}"))),
        format!("Driver,A\nTime,Lon,Lat,Rpm\n{}", rows(&|step| format!("0.{step},3,4,{step},"))),
        format!("\u{FEFF}Time;Lon;Lat\n{}", rows(&|step| format!("0,{step};5;6,{step}"))),
        format!("\"Driver\",\"B\"\n\nTime,Lat,Lon\n{}", rows(&|step| format!("\"0.{step}\",\"7\",\"8.{step}\""))),
        format!(
            "File created on 01/06/2026\n[column names]\ntime lat long\n[data]\n{}",
            rows(&|step| format!("120000.{step}  420 -480.{step}"))
        ),
    ];
    let all_items = |log: &str| told(log, |item| Some(format!("{item:?}")));
    for first in &logs {
        for second in &logs {
            assert_eq!(
                all_items(&format!("{first}{second}")),
                all_items(&format!("{first}\n{second}")),
                "{first}{second}"
            );
        }
    }

    let work = Work::new();
    work.write("log", logs[0].clone() + &logs[1].replace("0.12,3,4,12,", "0.12,3"));
    assert!(work.run("record log").err.contains("line 35: the row has 2 cells"));
}

#[test]
fn a_drive_goes_on_through_another_header_and_its_lines_keep_their_numbers() {
    let work = with_log("Time,Lat,Lon\n", |f| match f.index {
        100 => "card error".into(),
        ..400 => plain(f),
        400 => format!("Time,Lon,Lat\n{:.2},{:.8},{:.8}", f.time, f.lon, f.lat),
        800 => format!("{:.2},47.{}", f.time, plain(f)),
        _ => format!("{:.2},{:.8},{:.8}", f.time, f.lon, f.lat),
    });
    let said = work.run(TIMED).err;
    assert!(said.contains("the first: line 102: ") && said.contains("the first: line 803: "), "{said}");
    assert_eq!(work.times("Telemetry").len(), 2);
}
