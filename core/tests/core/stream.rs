//! The lap stream's writer, and its queue under a medium that stalls.

use lapgate_core::Channel;
use lapgate_core::geo::Course;

use lapgate_core::stream::{self, Command, Mark, Queue, Record, Writer};

use crate::drive::*;

/// Records three laps through a queue that is not drained during the stall, and gives the stream's lines.
fn stream_with_stall<const BYTES: usize>(stall: std::ops::Range<f64>) -> Vec<String> {
    let (queue, scratch) = (Queue::<BYTES>::new(), [0; stream::scratch_capacity(8)]);
    let channels = [Channel::new("ALONG", "m")];
    let mut car = drive_into(circuit(), Writer::new(&queue, Course::NONE, &channels, scratch));
    let mut text = Vec::new();
    let mut drain = || text.extend_from_slice(queue.pop(&mut [0; BYTES]));
    while car.along < 3200.0 {
        car.step(SPEED);
        if !stall.contains(&(car.along / SPEED)) {
            drain();
        }
    }
    car.stop();
    drain();
    String::from_utf8(text).unwrap().lines().map(String::from).collect()
}

/// Checks every seal and block, and gives each lap's time, rows and dropped rows.
fn laps(lines: &[String]) -> Vec<(String, u64, u64)> {
    let (mut key, mut block, mut laps) = (0, String::new(), Vec::new());
    for line in lines.iter().filter(|line| **line != stream::BANNER.trim_end()) {
        if !line.starts_with('#') {
            assert_eq!(line.split(',').count(), 11, "{line}");
            block = block + line + "\n";
        } else if let Some((_, crc)) = stream::unseal(line.as_bytes(), 0) {
            (key, block) = (crc, String::new());
        } else {
            let (json, _) = stream::unseal(line.as_bytes(), key).unwrap();
            let record: Record<lapgate_core::Summary<8>> = serde_json_core::from_slice(json).unwrap().0;
            let rows = std::mem::take(&mut block);
            assert_eq!((record.bytes as usize, record.crc), (rows.len(), stream::checksum(0, rows.as_bytes())));
            if matches!(record.mark, Mark::End | Mark::Again) && record.lap.is_valid() {
                laps.push((record.lap.time.to_string(), record.lap.rows, record.lap.dropped_rows));
            }
        }
    }
    laps.dedup();
    laps
}

#[test]
fn the_checksum_is_zlibs_and_can_be_continued() {
    assert_eq!(stream::checksum(0, b"123456789"), 0xCBF4_3926);
    assert_eq!(stream::checksum(stream::checksum(0, b"1234"), b"56789"), 0xCBF4_3926);
}

#[test]
fn the_bytes_of_a_streams_beginning() {
    let lines = stream_with_stall::<4096>(0.0..0.0);
    assert_eq!(lines[0], "# lapgate lap stream");
    assert_eq!(lines[2], "n/a,s,m,s,m,n/a,n/a,n/a,n/a,n/a,m");
    let json = |line: &String| line[1..line.len() - 9].to_owned();
    assert_eq!(
        json(&lines[3]),
        format!(
            r#"{{"lapgate":1,"recording":100000000,"bytes":153,"crc":{},"track":{{"name":"","kind":"circuit","minLap":10000000,"length":0,"gates":[]}}}}"#,
            stream::checksum(0, (lines[..3].join("\n") + "\n").as_bytes())
        )
    );
    assert_eq!(
        json(&lines[4]),
        r#"{"mark":"start","serial":0,"part":0,"bytes":0,"crc":0,"lap":{"number":0,"outcome":"outlap","fault":null,"time":0,"sectors":3,"splits":[],"penalties":0,"distance":0,"ended":100000000,"recording":100000000,"rows":0,"droppedRows":0}}"#
    );
}

#[test]
fn half_a_second_of_stall_drops_nothing_even_at_the_line() {
    for start in [20.0, 39.8] {
        assert_eq!(laps(&stream_with_stall::<4096>(start..start + 0.5)), [("0:40.000".to_owned(), 400, 0)]);
    }
}

#[test]
fn a_long_stall_drops_whole_rows_counts_them_and_keeps_the_times() {
    let laps = laps(&stream_with_stall::<2560>(37.0..41.0));
    assert!(laps.iter().all(|(time, rows, dropped)| time == "0:40.000" && rows + dropped == 400), "{laps:?}");
    assert_eq!(laps.iter().map(|lap| lap.2 > 0).collect::<Vec<_>>(), [true, true, false]);
}

#[test]
fn a_stall_of_three_laps_loses_no_lap_time() {
    let ends = stream_with_stall::<2560>(30.0..125.0);
    for number in 1..=3 {
        assert!(ends.iter().any(|line| line.contains(&format!(r#""number":{number},"outcome":"finished""#))));
    }
}

#[test]
fn a_queue_filled_on_one_thread_is_drained_on_another_in_order() {
    static QUEUE: Queue<61> = Queue::new();
    let sent: Vec<u8> = (0..100_000_u32).map(|count| (count % 251) as u8).collect();
    let mut received = Vec::new();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut rest = &sent[..];
            while !rest.is_empty() {
                rest = &rest[QUEUE.push(&rest[..rest.len().min(17)])..];
                std::thread::yield_now();
            }
        });
        while received.len() < sent.len() {
            received.extend_from_slice(QUEUE.pop(&mut [0; 23]));
            std::thread::yield_now();
        }
    });
    assert_eq!(received, sent);
}

#[test]
fn a_command_is_read_back_unless_it_is_damaged_or_too_large() {
    let gates = [lapgate_core::geo::CourseGate(-8_999_999_999, -17_999_999_999, -359_999, 100_000); 8].into();
    let course = Course::<8> { name: "Mór: *Ring*".try_into().unwrap(), gates, ..Course::NONE };
    let mut line = format!("#{course}*{:08X}\r\n", stream::checksum(0, course.to_string().as_bytes())).into_bytes();
    let Some(Command::Track(text)) = Command::parse(&line) else { panic!("no track") };
    let (mut fits, mut too_small) = (Course::NONE, Course::<7>::NONE);
    assert_eq!((text.read_into(&mut fits), fits), (Some(()), course));
    assert_eq!((text.read_into(&mut too_small), too_small.gates.len()), (None, 0));
    line[20] ^= 1;
    assert_eq!(Command::parse(&line), None);
}
