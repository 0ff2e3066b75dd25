//! The lap stream's short rows: their bytes, and that the full rows can be had from them.

use lapgate_core::csv::{self, Cell, Fixed, Precise, Scaled, Value};
use lapgate_core::geo::Course;
use lapgate_core::recorder::{Error, Stored};
use lapgate_core::stream::{self, Queue, Writer};
use lapgate_core::{Channel, Duration, LapSink, Timer, Track};

type Stream<'a> = Writer<'a, &'a Queue<4096>, [u8; stream::scratch_capacity(1)], 1>;

const CHANNEL: Channel<'static> = Channel::new("A", "");

/// A writer that has written its header.
fn begun<'a>(queue: &'a Queue<4096>, channels: &'a [Channel<'a>]) -> Stream<'a> {
    let mut writer = Writer::new(queue, Course::NONE, channels, [0; _]);
    checkpoint(&mut writer);
    drain(queue);
    writer
}

fn checkpoint(writer: &mut Stream<'_>) {
    writer.checkpoint(&Timer::new(Track::default()).summary()).unwrap();
}

fn drain(queue: &Queue<4096>) -> String {
    str::from_utf8(queue.pop(&mut [0; 4096])).unwrap().into()
}

/// The text that a row adds to the stream.
fn short<C: Cell>(writer: &mut Stream<'_>, fixed: &Fixed, cells: &[C]) -> String {
    assert_eq!(writer.cells(fixed, cells.iter().copied(), &mut [0; 2000]), Ok(Stored::Whole));
    drain(writer.medium())
}

#[test]
fn trailing_zeros_and_unchanged_cells_are_left_out_until_the_block_ends() {
    let queue = Queue::new();
    let mut writer = begun(&queue, &[CHANNEL; 4]);
    let mut cells =
        [Value::Float(100.0), Value::Float(f32::NAN), Value::Scaled(Scaled(4_720_000_000, 8)), Value::Float(-0.25)];
    assert_eq!(short(&mut writer, &Fixed::default(), &cells), "0,0,0,0,0,0,0,0,0,0,100,NaN,47.20000000,-0.25\n");
    cells[0] = Value::Scaled(Scaled(1001, 3));
    let fixed = Fixed { frame: 10, time: Duration::from_millis(40), ..Fixed::default() };
    assert_eq!(short(&mut writer, &fixed, &cells), "10,0.04,,,,,,,,,1.001\n");
    assert_eq!(short(&mut writer, &Fixed { frame: 11, ..Fixed::default() }, &cells), ",0\n");
    assert_eq!(short(&mut writer, &fixed, &cells), "10,0.04\n");
    checkpoint(&mut writer);
    drain(&queue);
    assert_eq!(short(&mut writer, &fixed, &cells), "10,0.04,0,0,0,0,0,0,0,0,1.001,NaN,47.20000000,-0.25\n");
}

#[test]
fn the_same_bits_in_another_form_are_a_change() {
    let queue = Queue::new();
    let mut writer = begun(&queue, &[CHANNEL]);
    let fixed = Fixed::default();
    short(&mut writer, &fixed, &[1_f32]);
    assert!(short(&mut writer, &fixed, &[Scaled(0x3F80_0000, 0)]).ends_with(",1065353216\n"));
    assert!(short(&mut writer, &fixed, &[Scaled(0x3F80_0000, 1)]).ends_with(",106535321.6\n"));
    assert!(short(&mut writer, &fixed, &[0.5_f64]).ends_with(",0.5\n"));
    assert!(short(&mut writer, &fixed, &[Precise(0.5, 7)]).ends_with(",0.5000000\n"));
}

#[test]
fn a_row_that_is_not_stored_is_never_the_one_before() {
    let queue = Queue::new();
    let mut writer = begun(&queue, &[CHANNEL]);
    let fixed = Fixed::default();
    let whole = |value| format!("0,0,0,0,0,0,0,0,0,0,{value}\n");
    short(&mut writer, &fixed, &[1_f32]);

    queue.push(&[b' '; 4000]);
    assert_eq!(writer.cells(&fixed, [2_f32], &mut [0; 200]), Ok(Stored::Dropped));
    drain(&queue);
    assert_eq!(short(&mut writer, &fixed, &[2_f32]), whole(2));

    assert_eq!(writer.cells(&fixed, [3_f32, 3.0], &mut [0; 200]), Err(Error::WrongCellCount));
    assert_eq!(writer.cells(&fixed, [0_f32; 0], &mut [0; 200]), Err(Error::WrongCellCount));
    assert_eq!(short(&mut writer, &fixed, &[3_f32]), whole(3));

    assert_eq!(writer.cells(&fixed, [4_f32], &mut [0; 11]), Err(Error::RowTooLong));
    assert_eq!(short(&mut writer, &fixed, &[4_f32]), whole(4));
}

#[test]
fn a_line_of_text_is_written_as_it_is_if_it_has_every_column() {
    let queue = Queue::new();
    let mut writer = begun(&queue, &[CHANNEL]);
    short(&mut writer, &Fixed::default(), &[1_f32]);
    let line = "2.00000,".repeat(10) + "2.00000\n";
    assert_eq!(writer.row(&line.as_bytes()[8..]), Err(stream::Error::WrongCellCount));
    assert_eq!(writer.row(line.as_bytes()), Ok(Stored::Whole));
    assert_eq!(drain(&queue), line);
    assert_eq!(short(&mut writer, &Fixed::default(), &[1_f32]), "0,0,0,0,0,0,0,0,0,0,1\n");
}

#[test]
fn new_channels_begin_a_recording_with_a_header_of_their_own() {
    let queue = Queue::new();
    let mut writer = begun(&queue, &[CHANNEL]);
    writer.set_channels(&const { [Channel::new("B", "m")] }, &const { [Channel::new("C", "s")] });
    checkpoint(&mut writer);
    let text = drain(&queue);
    assert!(text.contains(",MARKERFLAG,B,C\n") && text.contains(",n/a,m,s\n") && text.contains("[\"start\",0,0,"));
    assert_eq!(short(&mut writer, &Fixed::default(), &[1_f32, 2.0]), "0,0,0,0,0,0,0,0,0,0,1,2\n");
}

#[test]
fn any_cells_are_restored_exactly_even_in_more_columns_than_are_remembered() {
    let queue = Queue::new();
    let mut writer = begun(&queue, &[CHANNEL; 40]);
    let mut random = fastrand::Rng::with_seed(3);
    let mut cells = [Value::Float(0.0); 40];
    let mut restored = vec![String::new(); 50];
    for frame in 0..5000 {
        for cell in &mut cells {
            let round = (random.i64(..) >> random.u32(20..64)) * 10_i64.pow(random.u32(..6));
            *cell = match random.u8(..8) {
                0 => Value::Float(f32::from_bits(random.u32(..))),
                1 => Value::Float([f32::INFINITY, f32::NEG_INFINITY, f32::NAN, -0.0][random.usize(..4)]),
                2 | 3 => Value::Scaled(Scaled(round, random.u8(..10))),
                _ => *cell,
            };
        }
        let fixed = Fixed { frame, distance: frame / 3 * 50, ..Fixed::default() };
        restored[0] = format!("{frame}.00000");
        for (full, cell) in restored.iter_mut().zip(short(&mut writer, &fixed, &cells).trim_end().split(',')) {
            if !cell.is_empty() {
                *full = String::from_utf8(csv::restore(cell.as_bytes()).concat()).unwrap();
            }
        }
        assert_eq!((restored.join(",") + "\n").as_bytes(), csv::format_row(&fixed, cells, &mut [0; 2000]).unwrap());
    }
}

#[test]
fn integers_with_over_five_decimals_are_exact() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..100_000 {
        let value = random.i64(..) >> random.u32(1..64);
        let scale = random.u8(6..10);
        let one = 10_i64.pow(scale.into());
        let sign = if value < 0 { "-" } else { "" };
        let expected = format!("{sign}{}.{:02$}\n", value.abs() / one, value.abs() % one, usize::from(scale));
        assert_eq!(csv::format_cells([Scaled(value, scale)], &mut [0; 40]).unwrap(), expected.as_bytes());
    }
}
