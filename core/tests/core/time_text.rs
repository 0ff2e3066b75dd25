//! Times as text, with a sign and a width.

use lapgate_core::Duration;

const GAIN: Duration = Duration::from_millis(-345);
const LAP: Duration = Duration::from_millis(62_345);

#[test]
fn a_time_takes_a_numbers_flags() {
    assert_eq!(format!("{LAP}|{LAP:+}|{GAIN}|{GAIN:+}"), "1:02.345|+1:02.345|-0:00.345|-0:00.345");
    assert_eq!(format!("{LAP:>9}|{LAP:<9}|{LAP:+10}|{GAIN:010}"), " 1:02.345|1:02.345 | +1:02.345|-00:00.345");
    assert_eq!(format!("{:+}", Duration::from_micros(-499)), "+0:00.000");
    assert_eq!(Duration::from_micros(i64::MIN).to_string(), "-71582788:15.776");
}

#[test]
fn ufmt_gives_the_same_text() {
    for span in [GAIN, LAP, Duration::ZERO, Duration::from_secs(6000)] {
        let mut text = heapless::String::<64>::new();
        ufmt::uwrite!(text, "{}|{}|{}", span, span.text().width(9), span.text().signed().width(10)).unwrap();
        assert_eq!(text.as_str(), format!("{span}|{span:9}|{span:+10}"));
        assert_eq!(span.text().signed().width(10).to_string(), format!("{span:+10}"));
    }
}
