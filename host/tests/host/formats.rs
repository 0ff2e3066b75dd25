//! One drive as each logger would save it, and as people save it again.

use crate::support::*;

fn clock(fix: &Fix, separator: &str) -> String {
    format!("12{separator}{:02}{separator}{:05.2}", (fix.time / 60.0) as u32, fix.time % 60.0)
}

/// Each format's name and text, and the track and the driver that it names.
fn logs() -> Vec<(&'static str, String, &'static str, &'static str)> {
    let fixes = drive(0, 3.3);
    let log = |head: &str, row: &dyn Fn(&Fix) -> String| table(head, &fixes, row);
    let place = |f: &Fix| format!("{:.8},{:.8}", f.lat, f.lon);
    let beacons: Vec<_> =
        fixes.windows(2).filter(|pair| pair[0].lap != pair[1].lap).map(|pair| format!("{:.2}", pair[1].time)).collect();
    let chrono = "This file is created using RaceChrono\nSession title,\"Noon\"\nTrack name,\"Grüner Ring\"\nDriver name,Blue\nCreated,01/06/2026,12:00\n\n";
    let quoted = |row: String| format!("\"{}\"", row.replace(',', "\",\""));
    vec![
        (
            "RaceChrono 1",
            log(
                &format!(
                    "{chrono}Lap #,Timestamp (s),Latitude (deg),Longitude (deg),Speed (m/s),Bearing (deg),Throttle Position (%),Trap name\n"
                ),
                &|f| {
                    format!(
                        "N/A,{:.2},{},{:.3},{:.2},{:.1},",
                        43_200.0 + f.time,
                        place(f),
                        f.kmh / 3.6,
                        f.heading,
                        f.throttle
                    )
                },
            ),
            "Grüner Ring",
            "Blue",
        ),
        (
            "RaceChrono 2",
            log(
                &format!(
                    "{chrono}Time (s),Trap name,X-position (m),Y-position (m),Speed (m/s),Latitude (deg),Longitude (deg),Speed (m/s) *obd,Throttle (%) *obd\n"
                ),
                &|f| format!("{:.2},,1.5,2.5,{:.3},{},0.0,{:.1}", NOON + f.time, f.kmh / 3.6, place(f), f.throttle),
            ),
            "Grüner Ring",
            "Blue",
        ),
        (
            "RaceChrono 3",
            log(
                &format!(
                    "{chrono}timestamp,lap_number,latitude,longitude,speed,speed,throttle_pos\nunix time,,deg,deg,m/s,m/s,%\n,,100: gps,100: gps,100: gps,200: obd,200: obd\n"
                ),
                &|f| format!("{:.2},{},{},{:.3},0.0,{:.1}", NOON + f.time, f.lap, place(f), f.kmh / 3.6, f.throttle),
            ),
            "Grüner Ring",
            "Blue",
        ),
        (
            "TrackAddict",
            log(
                "# RaceRender Data: TrackAddict\n\"Time\",\"UTC Time\",\"GPS_Update\",\"Latitude\",\"Longitude\",\"Speed (MPH)\",\"Heading\",\"Throttle (%)\"\n",
                &|f| {
                    let row = |time: f64, is_fix: u8| {
                        format!(
                            "{time:.3},{:.3},{is_fix},{},{:.2},-1.0,{:.1}",
                            NOON + time,
                            place(f),
                            f.kmh / 1.609_344,
                            f.throttle
                        )
                    };
                    format!(
                        "{}\n{}{}",
                        row(f.time, 1),
                        row(f.time + 0.05, 0),
                        if f.index == 500 { "\n# Lap 1: 00:00:53.389" } else { "" }
                    )
                },
            ),
            "",
            "",
        ),
        (
            "AiM",
            log(
                &format!(
                    "\"Format\",\"AiM CSV File\"\n\"Session\",\"Ring\"\n\"Racer\",\"Blue\"\n\"Date\",\"Monday, June 1, 2026\"\n\"Time\",\"12:00 PM\"\n{}\n\n{}\n{}\n\n",
                    quoted(format!("Beacon Markers,{},175.0", beacons.join(","))),
                    quoted("Time,GPS Speed,GPS LatAcc,GPS Heading,GPS Latitude,GPS Longitude,Throttle".into()),
                    quoted("s,km/h,g,deg,deg,deg,%".into())
                ),
                &|f| {
                    quoted(format!(
                        "{:.2},{:.3},0.5,{:.2},{},{:.1}",
                        f.time,
                        f.kmh,
                        (f.heading + 180.0) % 360.0 - 180.0,
                        place(f),
                        f.throttle
                    ))
                },
            ),
            "Ring",
            "Blue",
        ),
        (
            "MoTeC",
            log(
                &format!(
                    "\"Format\",\"MoTeC CSV File\",,,\"Workbook\",\"\"\n\"Venue\",\"Ring\"\n\"Driver\",\"Blue\"\n\"Log Date\",\"01/06/2026\"\n\"Log Time\",\"12:00:00\"\n\"Beacon Markers\",\"{} 999.0\"\n\n\n{}\n{}\n\n\n",
                    beacons.join(" "),
                    quoted("Time,Ground Speed,GPS Latitude,GPS Longitude,Throttle Pos".into()),
                    quoted("s,m/s,deg,deg,%".into())
                ),
                &|f| {
                    [0.0, 0.05]
                        .map(|later| {
                            quoted(format!("{:.2},{:.3},{},{:.1}", f.time + later, f.kmh / 3.6, place(f), f.throttle))
                        })
                        .join("\n")
                },
            ),
            "Ring",
            "Blue",
        ),
        (
            "RaceCapture",
            log(
                "\"Interval\"|\"ms\"|0|0|1,\"Utc\"|\"ms\"|0|0|1,\"Throttle\"|\"%\"|0|100|25,\"Latitude\"|\"Degrees\"|0|0|10,\"Longitude\"|\"Degrees\"|0|0|10,\"Speed\"|\"MPH\"|0|150|10\n",
                &|f| {
                    let millis = |later: f64| {
                        format!("{:.0},{:.0}", 1e3 * (77.0 + f.time + later), 1e3 * (NOON + f.time + later))
                    };
                    format!(
                        "{},,{},{:.2}\n{},{:.1},,,",
                        millis(0.0),
                        place(f),
                        f.kmh / 1.609_344,
                        millis(0.04),
                        f.throttle
                    )
                },
            ),
            "",
            "",
        ),
        (
            "RaceBox",
            log("Record,Time,Latitude,Longitude,KPH,X,Y,Z,Lap,Throttle\n", &|f| {
                format!(
                    "{},2026-06-01T{}Z,{},{:.2},0.1,0.2,0.9,{},{:.1}",
                    f.index,
                    clock(f, ":"),
                    place(f),
                    f.kmh,
                    f.lap,
                    f.throttle
                )
            }),
            "",
            "",
        ),
        (
            "Doves",
            log(
                &format!(
                    "datetime,driver,course,short_name,best_lap_ms,optimal_ms\n2026-06-01 12:00:00,Blue,Short,KC,51262,50000\nlaps_ms\n53389,51262\n{}timestamp,lat,lng,speed_mph,heading_deg,throttle\n",
                    "\n".repeat(900)
                ),
                &|f| {
                    format!(
                        "{:.0},{},{:.2},{:.2},{:.1}",
                        1e3 * (NOON + f.time),
                        place(f),
                        f.kmh / 1.609_344,
                        f.heading,
                        f.throttle
                    )
                },
            ),
            "KC Short",
            "Blue",
        ),
        (
            "an unlisted vendor",
            log("Date,Time,Note,GPS_Lat [°],GPS_Lon [°],Velocity [kts],Throttle [%]\n", &|f| {
                format!(
                    "2026-06-01,{},\"dry, warm\",{},{:.3},{:.1}",
                    clock(f, ":"),
                    place(f),
                    f.kmh / 1.852,
                    f.throttle
                )
            }),
            "",
            "",
        ),
        (
            "VBO",
            log(
                "File created on 01/06/2026 @ 12:00\n\n[header]\ntime\n\n[channel units]\n°\n\n[comments]\nVenue : Ring\n\n[column names]\nsats time lat long velocity heading throttle \n\n[data]\n",
                &|f| {
                    format!(
                        "012 {} {:+.6} {:+.6}  {:07.3} {:06.2} {:+.6E} ",
                        clock(f, ""),
                        60.0 * f.lat,
                        -60.0 * f.lon,
                        f.kmh,
                        f.heading,
                        f.throttle
                    )
                },
            ),
            "Ring",
            "",
        ),
        (
            "GPX",
            log("<?xml version=\"1.0\"?>\n<gpx version=\"1.1\"><trk><name>Ring &amp; Co</name><trkseg>\n", &|f| {
                format!(
                    "<trkpt lat=\"{:.8}\" lon=\"{:.8}\"><ele>5</ele><time>2026-06-01T{}Z</time><extensions><x:throttle>{:.1}</x:throttle></extensions></trkpt>",
                    f.lat,
                    f.lon,
                    clock(f, ":"),
                    f.throttle
                )
            }) + "</trkseg></trk></gpx>",
            "Ring & Co",
            "",
        ),
    ]
}

fn expected() -> (Work, Vec<f64>) {
    let work = Work::new().with_nmea();
    work.run("record log.nmea --track track.toml -o expected");
    let times = work.times("expected");
    (work, times)
}

#[test]
fn every_format_gives_the_same_laps_with_their_date_and_channels() {
    let (work, times) = expected();
    let first = work.finished("expected").remove(0);
    for (index, (name, log, _, driver)) in logs().into_iter().enumerate() {
        let (folder, _) = (index.to_string(), println!("{name}"));
        work.write("log", log).run(&format!("record log --track track.toml -o {folder}"));
        assert_near(&work.times(&folder), &times, 0.001);
        let lap = work.laps(&folder).remove(1);
        assert_eq!((lap.metadata.time_stamp, lap.metadata.driver.as_str()), (first.time_stamp, driver));
        assert_near(&[lap.metadata.distance], &[first.distance], 5.0);
        assert!(lap.metadata.headers.iter().any(|header| header.starts_with("THROTTLE")), "{:?}", lap.metadata.headers);
        assert!(rows(&lap).iter().all(|row| (0.0..lap.metadata.lap_time).contains(&row.fixed.time.secs_f64())));
    }
}

#[test]
fn every_format_finds_its_own_track_and_names_it() {
    let (work, times) = expected();
    for (index, (name, log, track, _)) in logs().into_iter().enumerate() {
        let (folder, _) = (index.to_string(), println!("{name}"));
        work.write("log", log).run(&format!("record log -o {folder}"));
        let laps = work.finished(&folder);
        assert!(laps.len() == 3 && laps.iter().all(|lap| lap.valid && lap.sectors_time.len() == 3), "{laps:?}");
        assert!(laps[0].track_name == track || (track.is_empty() && laps[0].track_name.starts_with("Circuit at 47.")));
        assert_near(&[laps[1].lap_time], &times[1..2], 0.5);
    }
}

/// Rewrites a table as a spreadsheet does: every row as wide as the widest, and quotes only where they are needed.
fn resaved(text: &str, delimiter: u8, decimal: &str) -> String {
    let reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
    let records: Vec<_> = reader.into_records().map(Result::unwrap).collect();
    let width = records.iter().map(csv::StringRecord::len).max().unwrap();
    let mut writer =
        csv::WriterBuilder::new().delimiter(delimiter).terminator(csv::Terminator::CRLF).from_writer(Vec::new());
    for record in &records {
        let cell =
            |cell: &str| cell.parse::<f64>().map_or(cell.into(), |number| number.to_string().replace('.', decimal));
        writer.write_record(record.iter().map(cell).chain(std::iter::repeat(String::new())).take(width)).unwrap();
    }
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

fn saved_forms(text: &str, is_csv: bool) -> Vec<(&'static str, Vec<u8>)> {
    let mut forms = vec![
        ("a BOM and CRLF", format!("\u{FEFF}{}", text.replace('\n', "\r\n")).into_bytes()),
        ("CR", text.replace('\n', "\r").into()),
        ("empty rows", text.replace('\n', "\n\n").into()),
        ("no last line feed", text.trim_end().into()),
        ("UTF-16", format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("Latin-1", text.chars().map(|letter| letter as u8).collect()),
    ];
    if is_csv {
        forms.extend([
            ("a spreadsheet's", resaved(text, b',', ".").into_bytes()),
            ("semicolons and decimal commas", resaved(text, b';', ",").into()),
            ("quoted decimal commas", resaved(text, b',', ",").into()),
            ("tabs", resaved(text, b'\t', ".").into()),
            ("upper case", text.to_uppercase().into()),
            ("title rows", format!("Sunday, time trial\n,,,\n{text},,,\n").into()),
        ]);
    }
    forms
}

#[test]
fn logs_as_people_save_them_give_the_same_rows() {
    let (work, _) = expected();
    for (index, (name, log, ..)) in logs().into_iter().enumerate() {
        // A few seconds around the start line hold all that differs.
        let is_table = name != "GPX";
        let log = if is_table {
            log.split_inclusive('\n').take(if name == "Doves" { 1000 } else { 130 }).collect()
        } else {
            log
        };
        let recorded = |form: &str, bytes: &[u8]| {
            let folder = format!("{index}{}", form.replace(' ', ""));
            work.write("log", bytes).run(&format!("record log --track track.toml -o {folder}"));
            let cells = |lap: &lapgate::Lap| {
                (
                    lap.metadata.lap_time,
                    lap.metadata.time_stamp,
                    lap.metadata.headers.clone(),
                    format!("{:?}", rows(lap)),
                )
            };
            work.laps(&folder).iter().map(cells).collect::<Vec<_>>()
        };
        let clean = recorded("clean", log.as_bytes());
        for (form, bytes) in saved_forms(&log, is_table && name != "VBO") {
            assert!(recorded(form, &bytes) == clean, "{name} with {form}");
        }
    }
}

#[test]
fn lap_files_and_track_files_as_people_save_them_read_the_same() {
    let (work, times) = expected();
    let lap = work.laps("expected").remove(1);
    let [csv, metadata, track] = [lap.path.clone(), lap.path.with_extension("csv.metadata"), work.path("track.toml")]
        .map(|path| std::fs::read_to_string(path).unwrap());
    for (form, bytes) in saved_forms(&csv, true) {
        work.write("copy.csv", bytes);
        let copy = lapgate::Lap { path: work.path("copy.csv"), ..lap.clone() };
        assert!(rows(&copy) == rows(&lap), "{form}");
    }
    for (form, bytes) in saved_forms(&metadata, false) {
        work.write("copy.metadata", bytes);
        assert_eq!(lapgate::lap::Metadata::load(&work.path("copy.metadata")).expect(form), lap.metadata, "{form}");
    }
    for (index, (_, bytes)) in saved_forms(&track, false).into_iter().enumerate() {
        work.write("copy.toml", bytes).run(&format!("record log.nmea --track copy.toml -o {index}"));
        assert_eq!(work.times(&index.to_string()), times);
    }
}

#[test]
fn an_option_names_the_columns_where_their_names_say_nothing() {
    let (work, times) = expected();
    work.write(
        "log",
        table("ticks,north,east,v\n", &drive(0, 3.3), |f| {
            format!("{:.0},{:.8},{:.8},{:.2}", f.time * 1e3, f.lat, f.lon, f.kmh)
        }),
    );
    work.fails("record log --track track.toml", 1, "--columns time=NAME");
    work.fails(
        "record log --track track.toml --columns time=ticks,lat=north,lon=east",
        1,
        "line 3: ticks: the column has no unit",
    );
    work.run("record log --track track.toml --columns time=ticks:ms,lat=north,lon=east,speed=v:km/h -o named");
    assert_near(&work.times("named"), &times, 0.001);
    work.fails("record log --columns when=ticks", 2, "ROLE is one of time");
}

#[test]
fn a_log_without_positions_is_timed_by_its_beacons() {
    let work = Work::new();
    let head =
        "\"Venue\",\"Ring\"\n\"Beacon Markers\",\"4.25 57.5 108.75 999\"\n\n\"Time\",\"Speed\"\n\"s\",\"km/h\"\n";
    work.write("log", table(head, &drive(0, 2.3), |f| format!("{:.2},{:.2}", f.time, f.kmh))).run("record log");
    assert_eq!(work.times("Telemetry"), [53.25, 51.25]);
}

#[test]
fn midnight_in_a_time_of_day_changes_no_lap() {
    let (work, times) = expected();
    let clock = |f: &Fix| (86_340.0 + f.time) % 86_400.0;
    work.write(
        "log",
        table("time,lat,lon\n", &drive(0, 3.3), |f| format!("{:.2},{:.8},{:.8}", clock(f), f.lat, f.lon)),
    );
    work.run("record log --track track.toml");
    assert_near(&work.times("Telemetry"), &times, 0.001);
}
