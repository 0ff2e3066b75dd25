//! NMEA as receivers and cables really deliver it.

use lapgate_core::nmea::{Parser, Report};
use lapgate_core::{Quality, Vector, csv};

pub fn sentence(body: &str) -> String {
    format!("${body}*{:02X}\r\n", body.bytes().fold(0, |sum, byte| sum ^ byte))
}

pub fn rmc(time: &str, speed: &str, course: &str, date: &str) -> String {
    sentence(&format!("GNRMC,{time},A,3351.12345,S,15112.54321,W,{speed},{course},{date},,,A"))
}

/// The reports and the count of damaged sentences, which must not depend on how the bytes are cut.
fn read(text: &str) -> (Vec<Report>, u32) {
    let [whole, bytewise] = [text.len(), 1].map(|size| {
        let mut parser = Parser::new();
        let mut reports = Vec::new();
        for mut chunk in text.as_bytes().chunks(size) {
            reports.extend(std::iter::from_fn(|| parser.read(&mut chunk)));
        }
        reports.extend(parser.finish());
        (reports, parser.damaged())
    });
    assert_eq!(whole, bytewise);
    whole
}

#[test]
fn a_fix_becomes_exact_cells() {
    let gga = sentence("GPGGA,235959.00,3351.12345,S,15112.54321,W,1,09,0.87,-12.5,M,,M,,");
    let (reports, _) = read(&(gga + &rmc("235959.04", "39.73", "-12.5", "311226")));
    assert_eq!(reports[0].time.micros(), 1_798_761_599_040_000);
    let cells = csv::format_cells(reports[0].values(Vector::new(1.5, -2.0)), &mut [0; 200]).unwrap().to_vec();
    assert_eq!(cells, b"1.50000,-12.50000,-2.00000,-33.85205750,-151.20905350,73.57996,347.50000,9.00000,0.87000\n");
}

#[test]
fn cut_joined_and_flipped_sentences_are_skipped_and_counted() {
    let good = rmc("120000", "1", "2", "010624");
    let text = [&good[..30], &good, good.trim_end(), &good, &good.replace("3351", "3352"), &good[..20], "\n", &good];
    let (reports, damaged) = read(&text.concat());
    assert_eq!((reports.len(), damaged), (4, 3));
}

#[test]
fn a_nonsense_field_does_not_cost_the_fix() {
    let text = rmc("120000", "5", "", "010624") + &rmc("120001", "4294967295.1", "x", "999999");
    let (reports, _) = read(&text);
    assert_eq!((reports[0].speed, reports[0].course), (Some(5000), None));
    assert_eq!((reports[1].speed, (reports[1].time - reports[0].time).micros()), (None, 1_000_000));
}

#[test]
fn what_is_no_fix_gives_no_report_and_no_damage() {
    let bodies = [
        "GPRMC,120000,V,3351.1,S,15112.5,W,,,010180,,,N",
        "GPRMC,120000,A,0000.0,N,00000.0,E,,,010624,,,A",
        "GPRMC,250000,A,3351.1,S,15112.5,W,,,010624,,,A",
        "PGRMC,120000,A,3351.1,S,15112.5,W,,,010624,,,A",
        &format!("GPTXT,01,01,02,{}", "a long text ".repeat(20)),
    ];
    assert_eq!(read(&bodies.map(sentence).concat()), (vec![], 0));
}

#[test]
fn midnight_is_one_second_after_the_second_before_with_or_without_a_date() {
    for (before, after) in [("311226", "010127"), ("280224", "290224"), ("290224", "010324"), ("", ""), ("311226", "")]
    {
        let (reports, _) = read(&(rmc("235959", "", "", before) + &rmc("000000", "", "", after)));
        assert_eq!((reports[1].time - reports[0].time).micros(), 1_000_000, "{before} to {after}");
    }
}

/// One sentence of the fix at this second after noon, whose height and knots are that number too.
fn part(kind: &str, second: usize) -> String {
    let time = format!("1200{second:02}.00");
    match kind {
        "RMC" => rmc(&time, &second.to_string(), "90", "010624"),
        "GGA" => sentence(&format!("GNGGA,{time},{PLACE},1,09,0.9,{second},M,,M,,")),
        "GNS" => sentence(&format!("GNGNS,{time},{PLACE},NA,09,0.9,{second},,,")),
        "VTG" => sentence(&format!("GNVTG,90,T,,M,{second},N,,K,A")),
        _ => sentence(&format!("GNZDA,{time},01,06,2024,00,00")),
    }
}

const PLACE: &str = "3351.12345,S,15112.54321,W";
const NOON: i64 = 43_200;
const FIRST_OF_JUNE_2024: i64 = 1_717_200_000;

fn moment(order: &str, second: usize) -> String {
    order.split(' ').map(|kind| part(kind, second)).collect()
}

#[test]
fn sentences_join_their_own_fix_in_any_order_and_it_comes_with_the_last_of_them() {
    let with_rmc = ["RMC GGA", "GGA RMC", "RMC VTG GGA", "GGA RMC VTG", "RMC GNS", "RMC GGA GNS"];
    for order in with_rmc.into_iter().chain(["GGA VTG", "VTG GGA", "GNS VTG", "GGA VTG ZDA", "GNS", "GGA"]) {
        let mut parser = Parser::new();
        let mut reports = Vec::new();
        for second in 0..30 {
            let text = moment(order, second);
            let mut bytes = text.as_bytes();
            reports.extend(std::iter::from_fn(|| parser.read(&mut bytes)));
            assert!(second == 0 || reports.len() == second + 1, "{order} is late at {second}");
        }
        assert_eq!(parser.finish(), None);
        let midnight = if order.contains("RMC") || order.contains("ZDA") { FIRST_OF_JUNE_2024 } else { 0 };
        for (second, report) in (0..).zip(reports) {
            assert_eq!(report.time.micros(), (midnight + NOON + i64::from(second)) * 1_000_000, "{order}");
            assert_eq!(report.speed, (order.len() > 3).then_some(second * 1000), "{order}");
            // The very first RMC cannot know that a GGA will follow.
            let has_height = second > 0 || !order.starts_with("RMC");
            assert_eq!(report.quality.altitude, has_height.then_some(second * 1000), "{order}");
        }
    }
}

#[test]
fn a_gga_for_every_third_fix_joins_its_own_and_no_fix_is_lost() {
    for order in ["RMC GGA", "GGA RMC"] {
        let text: String = (0..8).map(|second| moment(if second % 3 == 0 { order } else { "RMC" }, second)).collect();
        let heights: Vec<_> = read(&text).0.iter().skip(1).map(|report| report.quality.altitude.unwrap()).collect();
        assert_eq!(heights, [0, 0, 3000, 3000, 3000, 6000, 6000], "{order}");
    }
}

#[test]
fn a_gga_that_stops_coming_is_no_longer_waited_for_nor_believed() {
    let poor = sentence(&format!("GNGGA,120000.00,{PLACE},1,03,25,0,M,,M,,"));
    let text = part("RMC", 0) + &poor + &(1..15).map(|second| part("RMC", second)).collect::<String>();
    let mut parser = Parser::new();
    let mut bytes = text.as_bytes();
    let reports: Vec<_> = std::iter::from_fn(|| parser.read(&mut bytes)).collect();
    assert_eq!(reports.len(), 15);
    assert_eq!([reports[1].fix_quality, reports[14].fix_quality], [Quality::Poor, Quality::Good]);
}

#[test]
fn a_log_that_begins_in_the_middle_of_a_fix_is_dated_throughout() {
    let (reports, _) = read(&(moment("VTG GGA", 0) + &moment("RMC VTG GGA", 1)));
    let seconds: Vec<_> = reports.iter().map(|report| report.time.micros() / 1_000_000).collect();
    assert_eq!(seconds, [FIRST_OF_JUNE_2024 + NOON, FIRST_OF_JUNE_2024 + NOON + 1]);
}

#[test]
fn a_sample_carries_what_the_receiver_says_of_its_fix() {
    let minimum = |mode| sentence(&format!("GNRMC,120001.00,A,{PLACE},1,2,010624,,,{mode}"));
    let detail = |kind, rest| sentence(&format!("GN{kind},120001.00,{PLACE},{rest},5,M,,M,,"));
    for (text, expected) in [
        (minimum("D") + &detail("GGA", "2,04,9.9"), Some(Quality::Good)),
        (minimum("") + &detail("GGA", "1,00,"), Some(Quality::Good)),
        (minimum("E") + &detail("GGA", "1,09,0.9"), Some(Quality::Estimated)),
        (minimum("A") + &detail("GGA", "6,09,0.9"), Some(Quality::Estimated)),
        (minimum("A") + &detail("GGA", "1,03,0.9"), Some(Quality::Poor)),
        (minimum("A") + &detail("GGA", "1,09,25"), Some(Quality::Poor)),
        (minimum("A") + &detail("GNS", "NE,09,0.9"), Some(Quality::Estimated)),
        (minimum("N") + &detail("GGA", "0,00,99"), None),
    ] {
        let (reports, _) = read(&(moment("RMC GGA", 0) + &text + &moment("RMC GGA", 2)));
        let qualities: Vec<_> = reports.iter().map(|report| report.sample(Vector::ZERO).quality).collect();
        let expected: Vec<_> = [Some(Quality::Good), expected, Some(Quality::Good)].into_iter().flatten().collect();
        assert_eq!(qualities, expected, "{text}");
    }
}

#[test]
fn a_log_without_a_date_runs_on_through_midnight_even_with_a_late_sentence() {
    let times = ["235958", "000000", "235959", "000001"];
    let (reports, _) = read(&times.map(|time| sentence(&format!("GPGGA,{time},{PLACE},1,09,0.9,5,M,,M,,"))).concat());
    let seconds: Vec<_> = reports.iter().map(|report| report.time.micros() / 1_000_000).collect();
    assert_eq!(seconds, [86_398, 86_400, 86_399, 86_401]);
}
