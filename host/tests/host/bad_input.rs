//! What is wrong is named, what came before it is kept, and nothing panics.

use lapgate::source::{self, Context, Item};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::*;

/// The plain log with one line in the second lap replaced.
fn with_line_700(line: &str) -> Work {
    let (work, log) = (Work::new(), plain_csv(0, 2.2));
    let mut lines: Vec<_> = log.lines().collect();
    lines[699] = line;
    work.write("log.csv", lines.join("\r\n")).write("track.toml", plain_track());
    work
}

#[test]
fn a_damaged_row_is_skipped_and_named() {
    for (line, cause) in [
        ("69.8,oops,1,2,3", "line 700: POSITIONX: \"oops\" is not a number"),
        ("soon,1,1,2,3", "line 700: TIME: \"soon\" is not a time"),
        ("69.8,1", "line 700: the row has 2 cells, but the header has 5"),
        ("69,8,1,5,2,5,3,5", "line 700: the row has 8 cells"),
        ("69.8,\"1,234\",1,2,3", "line 700: POSITIONX: \"1,234\" is ambiguous"),
        ("1.77532E+12,1,1,2,3", "line 700: TIME: \"1.77532E+12\" has lost its last digits"),
    ] {
        let work = with_line_700(line);
        let said = work.run("record log.csv --track track.toml").err;
        assert!(said.contains("skipped 1 damaged row") && said.contains(cause), "{said}");
        assert_eq!(work.words("Telemetry"), ["outlap", "", "", "unfinished", "ideal"], "{cause}");
    }
}

#[test]
fn a_line_past_the_limit_ends_the_log_and_the_laps_before_it_are_kept() {
    let work = with_line_700(&"7".repeat((1 << 20) + 1));
    work.fails("record log.csv --track track.toml", 1, "log.csv: line 700: a line is over the limit of 1 MiB");
    assert_eq!(work.words("Telemetry"), ["outlap", "", "unfinished", "ideal"]);
}

#[test]
fn text_in_a_channel_that_times_nothing_costs_only_that_cell() {
    let fix = drive(0, 2.2)[698];
    let work = with_line_700(&format!("{},{},{},{},ERR", fix.time, fix.x, fix.z, fix.kmh));
    assert!(work.run("record log.csv --track track.toml").err.contains("line 700: THROTTLE: \"ERR\" is not a number"));
    assert_eq!(work.times("Telemetry").len(), 2);
}

#[test]
fn a_last_line_that_a_power_cut_tore_is_left_out() {
    let work = Work::new();
    work.write("log.csv", plain_csv(0, 1.2) + "99.9,12").write("track.toml", plain_track());
    assert!(work.run("record log.csv --track track.toml").err.contains("is cut short"));
}

#[test]
fn times_that_a_spreadsheet_rounded_are_refused() {
    let work = Work::new();
    work.write(
        "log",
        table("time,lat,lon\n", &drive(0, 1.2), |f| format!("{:.0},{:.8},{:.8}", NOON + f.time, f.lat, f.lon)),
    );
    work.fails("record log", 1, "the times have lost their decimals");
}

#[test]
fn damaged_nmea_is_skipped_and_counted() {
    let work = Work::new().with_nmea();
    let log = std::fs::read_to_string(work.path("log.nmea")).unwrap();
    work.write("damaged.nmea", log.replacen(",A*", ",A", 7));
    assert!(work.run("record damaged.nmea --track track.toml").err.contains("skipped 7 damaged NMEA sentences"));
    assert_eq!(work.times("Telemetry").len(), 3);
}

#[test]
fn what_is_past_a_limit_or_no_log_is_refused_by_name() {
    let work = Work::new();
    let wide = |columns: usize| {
        format!("time,x,z{}\n0,0,0\n", (3..columns).map(|column| format!(",c{column}")).collect::<String>())
    };
    work.write("log", wide(2049)).run("record log");
    for (log, cause) in [
        (wide(2050), "limit of 2,048"),
        (String::new(), "there is nothing in it"),
        ("some words\n".repeat(5000), "no log that lapgate knows"),
        (format!("<gpx><trk><name>{}", "x".repeat(3 << 20)), "limit of 1 MiB"),
        (format!("<gpx>{}", "<a>".repeat(1000)), "nested"),
        ("<gpx><trk><trkpt lat='1' lon='1'></trkpt>".into(), "has no time"),
        ("time,lat,lon\n0.5,4712.3,1445.6\n".into(), "line 2: lat: 4712.3 is no angle"),
        ("$GPRMC,,V,,,,,,,,,,N*53\n".into(), "it has no fix"),
    ] {
        work.write("log", log).fails("record log", 1, cause);
    }
    work.write("big.metadata", " ".repeat(2 << 20)).fails("laps big.metadata", 1, "limit of 1 MiB");
    work.write("new.metadata", r#"{"fileFormatVersion": 2, "lapTime": 1}"#).fails(
        "laps new.metadata",
        1,
        "newer lapgate",
    );
    work.fails("record nowhere.csv", 1, "nowhere.csv");
}

#[test]
fn a_wrong_call_has_status_2_and_every_command_has_an_example() {
    let work = Work::new();
    for line in [
        "record",
        "record x --frequency 0",
        "record serial:x@fast",
        "record ftp://x",
        "replay x --to nowhere",
        "serve --allow-commands",
    ] {
        assert_eq!(work.attempt(line).code, Some(2), "{line}");
    }
    let help = work.run("--help").out;
    let commands = help.split("Commands:\n").nth(1).unwrap().lines().map_while(|line| line.split_whitespace().next());
    for command in commands.filter(|&command| command != "help") {
        assert!(work.run(&format!("{command} --help")).out.contains(&format!("\n  lapgate {command}")), "{command}");
    }
    assert!(work.run("completions bash").out.contains("--public-url"));
}

#[test]
fn names_in_a_log_become_no_formula_and_no_path() {
    let work = Work::new();
    let head = "Track name,../../=1+1\ntime,lat,lon,=HYPERLINK(1),<b>,+x\ns,,,@cmd,\"a,=b\",-\n";
    work.write("log", table(head, &drive(0, 2.5), |f| format!("{:.2},{:.8},{:.8},1,2,3", f.time, f.lat, f.lon)))
        .run("record log");
    let csv = std::fs::read_to_string(&work.laps("Telemetry")[0].path).unwrap();
    assert_eq!(
        csv.lines().take(2).map(|line| line.splitn(15, ',').last().unwrap()).collect::<Vec<_>>(),
        ["HYPERLINK,B,X", "cmd,a=b,"]
    );
    assert!(work.path("Telemetry/_.._..__1_1.toml").exists());
}

fn samples() -> [Vec<u8>; 5] {
    [
        plain_csv(0, 0.0).into(),
        lapgate::demo::nmea(0, 0.0, 5).1,
        b"[column names]\ntime lat long\n[laptiming]\nStart 1 2 3 4\n[data]\n120000.0 +2832.0 -885.6\n120000.1 +2832.1 -885.6\n".into(),
        b"<gpx><wpt lat='1' lon='2'><name>Start</name></wpt><trk><trkpt lat='1' lon='2'><time>2026-06-01T12:00:00Z</time></trkpt></trk></gpx>".into(),
        crate::stream::stream(0, 0.0, 1),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_log_is_read_or_refused_and_each_reading_fits_its_channels(
        sample in 0..5_usize,
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..4_usize, "[-0-9,;.\"\n:eE<>\\[\\] ]{0,6}|1e999|NaN|°"), 1..6),
    ) {
        static SAMPLES: std::sync::LazyLock<[Vec<u8>; 5]> = std::sync::LazyLock::new(samples);
        let mut log = SAMPLES[sample].clone();
        for (place, removed, added) in edits {
            let start = place.index(log.len());
            log.splice(start..(start + removed).min(log.len()), added.bytes());
        }
        let mut width = 0;
        let mut check = EachItem(|item: Item<'_>| match item {
            Item::Begin(description) => width = description.channels.len(),
            Item::Reading(reading) => assert_eq!(reading.values.len(), width),
            _ => {}
        });
        let outcome = source::read_from(&log[..], &Context::default(), &mut check);
        prop_assert!(outcome.err().is_none_or(|error| !error.to_string().is_empty()));
    }

    #[test]
    fn any_dirt_packets_are_taken(packets in prop::collection::vec(prop::collection::vec(prop_oneof![any::<f32>(), 0_f32..3.0], 66), 1..8)) {
        let mut game = source::game::named("dirt").unwrap();
        for packet in packets {
            let bytes: Vec<_> = packet.iter().flat_map(|field| field.to_le_bytes()).collect();
            game.packet(&bytes, &mut EachItem(|_: Item<'_>| ())).unwrap();
        }
    }
}
