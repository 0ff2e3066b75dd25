//! NMEA logs, from their bytes to laps.

use crate::support::*;

fn sentence(body: &str) -> String {
    format!("${body}*{:02X}\r\n", body.bytes().fold(0, |sum, byte| sum ^ byte))
}

/// The demo's log, with each RMC's fields made into other sentences.
fn rewritten(work: &Work, bodies: impl Fn(usize, &[&str]) -> Vec<String>) -> String {
    let log = std::fs::read_to_string(work.path("log.nmea")).unwrap();
    let fixes = log.lines().filter(|line| line.contains("RMC")).map(|line| line.split(',').collect::<Vec<_>>());
    fixes.enumerate().flat_map(|(index, rmc)| bodies(index, &rmc)).map(|body| sentence(&body)).collect()
}

fn gga(rmc: &[&str]) -> String {
    format!("GPGGA,{},{},1,12,0.8,5,M,,M,,", rmc[1], rmc[3..7].join(","))
}

#[test]
fn every_fix_is_timed_without_rmc_or_with_a_gga_that_now_and_then_follows_it() {
    let work = Work::new().with_nmea();
    work.run("record log.nmea --track track.toml -o expected");
    let without_rmc = rewritten(&work, |_, rmc| vec![gga(rmc), format!("GPVTG,{},T,,M,{},N,,K,A", rmc[8], rmc[7])]);
    let late_gga = rewritten(&work, |index, rmc| {
        let minimum = format!("GPRMC,{},,,A", rmc[1..10].join(","));
        if index % 13 == 0 { vec![minimum, gga(rmc)] } else { vec![minimum] }
    });
    let count = |folder| work.driven(folder).iter().map(|lap| lap.metadata.count).sum::<u64>();
    for (name, log, is_dated) in [("vtg", without_rmc, false), ("late", late_gga, true)] {
        work.write("other.nmea", log).run(&format!("record other.nmea --track track.toml -o {name}"));
        assert_eq!(work.times(name), work.times("expected"));
        assert_eq!(count(name), count("expected"));
        assert_eq!(work.finished(name)[0].dated, is_dated);
    }
}

#[test]
fn the_reason_for_no_lap_rounds_the_gate() {
    let work = Work::new().with_nmea();
    work.write("far.toml", "[[gates]]\nlat = 47.3\nlon = 14.76\nheading = 12.3456\nwidth = 23.456789\n");
    assert!(work.attempt("record log.nmea --track far.toml").err.contains("23.5 m wide, on heading 12\n"));
}
