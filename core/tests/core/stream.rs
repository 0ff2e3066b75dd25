//! The lap stream's writer, and its queue under a medium that stalls.

use lapgate_core::geo::Course;
use lapgate_core::lap::Splits;
use lapgate_core::stream::{self, Command, Mark, Queue, ShortRecord, Writer};
use lapgate_core::{Channel, Summary};

use crate::drive::*;

/// The laps of [`stream_with_stall`], each with its number, time and sectors.
const TIMES: [&str; 3] = [
    "1 0:40.000 [0:12.000 0:16.000 0:12.000]",
    "2 0:41.000 [0:12.000 0:17.000 0:12.000]",
    "3 0:42.000 [0:12.000 0:18.000 0:12.000]",
];
/// Their samples, at 10 Hz.
const SAMPLES: [u64; 3] = [400, 410, 420];

/// Records three laps through a queue, and gives the stream's lines. The queue is not drained during the stall,
/// which is in seconds from the first lap's start.
fn stream_with_stall<const BYTES: usize>(stall: std::ops::Range<f64>) -> Vec<String> {
    let queue = Queue::<BYTES>::new();
    let scratch = [0; stream::scratch_capacity(8)];
    let channels = [Channel::new("ALONG", "m")];
    let mut car = drive_into(circuit(), Writer::new(&queue, Course::NONE, &channels, scratch));
    let first_start = car.time - car.along / SPEED;
    let mut text = Vec::new();
    let mut drain = || text.extend_from_slice(queue.pop(&mut [0; BYTES]));
    // The car stands in the middle of the second and third laps, so that no lap can pass for another.
    let stops = [60.05..61.05, 101.05..103.05];
    while car.along < 3200.0 {
        let is_standing = stops.iter().any(|stop| stop.contains(&(car.time - first_start)));
        car.step(if is_standing { 0.0 } else { SPEED });
        if !stall.contains(&(car.time - first_start)) {
            drain();
        }
    }
    car.stop();
    drain();
    String::from_utf8(text).unwrap().lines().map(String::from).collect()
}

/// Checks every seal and block, and gives the valid laps. An end that is said again must be the same.
fn laps(lines: &[String]) -> Vec<Summary<8>> {
    let mut key = 0;
    let mut block = String::new();
    let mut laps: Vec<Summary<8>> = Vec::new();
    for line in lines.iter().filter(|line| **line != stream::BANNER.trim_end()) {
        if !line.starts_with('#') {
            let cells = line.split(',').count();
            assert!(cells == 11 || cells < 11 && !block.is_empty(), "{line}");
            block = block + line + "\n";
        } else if let Some((_, crc)) = stream::unseal(line.as_bytes(), 0) {
            key = crc;
            block = String::new();
        } else {
            let (json, _) = stream::unseal(line.as_bytes(), key).unwrap();
            let record: ShortRecord<Splits<8>> = serde_json_core::from_slice(json).unwrap().0;
            let record = record.restore(instant(100.0));
            let rows = std::mem::take(&mut block);
            assert_eq!((record.bytes as usize, record.crc), (rows.len(), stream::checksum(0, rows.as_bytes())));
            let said_before = laps.iter().find(|lap| lap.number == record.lap.number);
            match (record.mark, said_before) {
                (Mark::Again, Some(lap)) => assert_eq!(*lap, record.lap),
                (Mark::End | Mark::Again, _) if record.lap.is_valid() => laps.push(record.lap),
                _ => {}
            }
        }
    }
    laps
}

fn times(laps: &[Summary<8>]) -> Vec<String> {
    let describe = |lap: &Summary<8>| {
        let sectors = [0, 1, 2].map(|sector| lap.splits.time(sector).unwrap().to_string());
        format!("{} {} [{}]", lap.number, lap.time, sectors.join(" "))
    };
    laps.iter().map(describe).collect()
}

fn each<T>(laps: &[Summary<8>], value: impl Fn(&Summary<8>) -> T) -> Vec<T> {
    laps.iter().map(value).collect()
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
            r#"{{"lapgate":2,"recording":100000000,"bytes":153,"crc":{},"track":{{"name":"","kind":"circuit","minLap":10000000,"length":0,"gates":[]}}}}"#,
            stream::checksum(0, (lines[..3].join("\n") + "\n").as_bytes())
        )
    );
    assert_eq!(json(&lines[4]), r#"["start",0,0,0,0,0,"outlap",null,0,3,[],0,0,0,0,0]"#);
}

#[test]
fn half_a_second_of_stall_drops_nothing_even_at_the_line() {
    for start in [20.0, 39.8] {
        let laps = laps(&stream_with_stall::<4096>(start..start + 0.5));
        assert_eq!(times(&laps), TIMES);
        assert_eq!(each(&laps, |lap| lap.rows), SAMPLES);
        assert_eq!(each(&laps, |lap| lap.dropped_rows), [0, 0, 0]);
    }
}

#[test]
fn a_long_stall_drops_whole_rows_counts_them_and_keeps_the_times() {
    let laps = laps(&stream_with_stall::<1280>(37.0..41.0));
    assert_eq!(times(&laps), TIMES);
    assert_eq!(each(&laps, |lap| lap.rows + lap.dropped_rows), SAMPLES);
    assert_eq!(each(&laps, |lap| lap.dropped_rows > 0), [true, true, false]);
}

#[test]
fn a_stall_of_three_laps_loses_no_lap_time() {
    let laps = laps(&stream_with_stall::<1280>(30.0..128.0));
    assert_eq!(times(&laps), TIMES);
    assert_eq!(each(&laps, |lap| lap.rows + lap.dropped_rows), SAMPLES);
    assert_eq!(each(&laps, |lap| lap.rows == 0), [false, true, true]);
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
    let mut fits = Course::NONE;
    let mut too_small = Course::<7>::NONE;
    assert_eq!((text.read_into(&mut fits), fits), (Some(()), course));
    assert_eq!((text.read_into(&mut too_small), too_small.gates.len()), (None, 0));
    line[20] ^= 1;
    assert_eq!(Command::parse(&line), None);
}
