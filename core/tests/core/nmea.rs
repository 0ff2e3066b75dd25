//! NMEA as receivers and cables really deliver it.

use lapgate_core::nmea::{Parser, Report};
use lapgate_core::{Vector, csv};

fn sentence(body: &str) -> String {
    format!("${body}*{:02X}\r\n", body.bytes().fold(0, |sum, byte| sum ^ byte))
}

fn rmc(time: &str, speed: &str, course: &str, date: &str) -> String {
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
