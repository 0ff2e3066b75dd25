//! Rows whose cells differ in type, and what the stream's writer spares a chip.

use lapgate_core::csv::{self, Cells, Fixed, Row, Scaled};
use lapgate_core::geo::Course;
use lapgate_core::recorder::{Error, Stored};
use lapgate_core::stream::{self, Mark, Queue, Record, Writer};
use lapgate_core::{Channel, Duration, LapSink, Summary, Timer, Track};

struct Mixed;

impl Cells for Mixed {
    fn add_to<R: Row>(self, row: R) -> Option<R> {
        row.cell(1.5_f32)?.cell(Scaled(-250, 3))?.cell(7.0_f64)
    }
}

fn lap() -> Summary<8> {
    Timer::new(Track::default()).summary()
}

#[test]
fn a_full_row_takes_cells_of_several_types() {
    assert_eq!(csv::format_cells(Mixed, &mut [0; 100]).unwrap(), b"1.50000,-0.25000,7.00000\n");
    assert_eq!(csv::format_cells(Mixed, &mut [0; 20]), None);
}

#[test]
fn a_writer_without_a_row_buffer_uses_its_scratch_and_keeps_the_last_row() {
    let queue = Queue::<4096>::new();
    let drain = || str::from_utf8(queue.pop(&mut [0; 4096])).unwrap().to_owned();
    let channels = [Channel::new("A", ""); 3];
    let mut writer = Writer::new(&queue, Course::NONE, &channels, [0; stream::scratch_capacity(8)]);
    writer.checkpoint(&lap()).unwrap();
    drain();
    for frame in [0, 5] {
        assert_eq!(writer.cells(&Fixed { frame, ..Fixed::default() }, Mixed, &mut []), Ok(Stored::Whole));
    }
    assert_eq!(drain(), "0,0,0,0,0,0,0,0,0,0,1.5,-0.25,7\n5\n");
    assert_eq!(writer.cells(&Fixed::default(), [f64::MAX; 3], &mut []), Err(Error::RowTooLong));
    assert_eq!(drain(), "");
}

#[test]
fn a_record_keeps_numbers_on_both_sides_of_32_bits() {
    for number in [-1, 0, i64::from(u32::MAX), 1 << 32, i64::MAX] {
        let rows = number.unsigned_abs();
        let lap = Summary { time: Duration::from_micros(number), distance: number, rows, ..lap() };
        let record = Record { mark: Mark::End, serial: 0, part: 0, bytes: 0, crc: 0, lap: &lap };
        let mut buffer = [0; 300];
        let (line, _) = stream::seal(&record.shorten(), 0, &mut buffer).unwrap();
        let line = str::from_utf8(line).unwrap();
        assert!(line.contains(&format!(",{number},1,[],0,{number},0,{rows},0]")), "{line}");
    }
}
