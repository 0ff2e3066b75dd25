//! The queue as an `embedded-io` device, and the plain sink on writers that fill up or fail.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Wake, Waker};

use embedded_io::{ErrorKind, ErrorType, Read, ReadReady, Write};
use lapgate_core::recorder::{Error, Stored};
use lapgate_core::stream::{Queue, QueueError};
use lapgate_core::{Channel, Instant, LapSink, Recorder, Sample, Sampler, Track, csv};

#[test]
fn a_full_queue_is_an_error_and_takes_nothing() {
    let mut queue = &Queue::<8>::new();
    assert_eq!(queue.write(b"abcde"), Ok(5));
    assert_eq!(queue.write_all(b"fgh"), Err(QueueError::Full));
    assert_eq!(queue.write_all(b"fg"), Ok(()));
    assert_eq!(queue.write(b"h"), Err(QueueError::Full));
    assert_eq!(queue.write(b""), Ok(0));
    assert_eq!(queue.pop(&mut [0; 8]), b"abcdefg");
}

#[test]
fn an_empty_queue_is_not_the_end_of_a_file() {
    let mut queue = &Queue::<8>::new();
    assert_eq!(queue.read_ready(), Ok(false));
    assert_eq!(queue.read(&mut [0; 4]), Err(QueueError::Empty));
    assert_eq!(queue.read(&mut []), Ok(0));
    queue.push(b"ab");
    assert_eq!(queue.read_ready(), Ok(true));
    assert_eq!(queue.read(&mut [0; 4]), Ok(2));
}

#[test]
fn an_async_read_sleeps_until_bytes_are_pushed() {
    struct Flag(AtomicBool);
    impl Wake for Flag {
        fn wake(self: Arc<Self>) {
            self.0.store(true, Relaxed);
        }
    }

    let woken = Arc::new(Flag(AtomicBool::new(false)));
    let waker = Waker::from(woken.clone());
    let mut context = Context::from_waker(&waker);
    let queue = Queue::<8>::new();
    let mut reader = &queue;
    let mut buffer = [0; 4];
    {
        let mut read = pin!(embedded_io_async::Read::read(&mut reader, &mut buffer));
        assert_eq!(read.as_mut().poll(&mut context), Poll::Pending);
        assert!(!woken.0.load(Relaxed));
        queue.push(b"ab");
        assert!(woken.0.load(Relaxed));
        assert_eq!(read.poll(&mut context), Poll::Ready(Ok(2)));
    }
    assert_eq!(&buffer, b"ab\0\0");
}

#[test]
fn a_sink_on_a_full_queue_drops_whole_rows() {
    let queue = Queue::<400>::new();
    let mut sink = csv::Sink::new(&queue, &[]).unwrap();
    queue.pop(&mut [0; 400]);
    let row = [b'1'; 150];
    let stored = [(); 3].map(|()| LapSink::<1>::row(&mut sink, &row).unwrap());
    assert_eq!(stored, [Stored::Whole, Stored::Whole, Stored::Dropped]);
    assert_eq!(queue.len(), 300);
    assert_eq!(csv::Sink::new(&Queue::<20>::new(), &[]).err(), Some(QueueError::Full));
}

/// Breaks off once, two bytes into the first row of ones, with this outcome.
struct Breaking {
    text: Vec<u8>,
    failure: Option<Result<usize, ErrorKind>>,
}

impl ErrorType for Breaking {
    type Error = ErrorKind;
}

impl Write for Breaking {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, ErrorKind> {
        if self.text.ends_with(b"11")
            && let Some(failure) = self.failure.take()
        {
            return failure;
        }
        self.text.push(bytes[0]);
        Ok(1)
    }

    fn flush(&mut self) -> Result<(), ErrorKind> {
        Ok(())
    }
}

#[test]
fn a_row_that_a_writer_breaks_off_is_reported_and_cannot_pass_for_numbers() {
    for (failure, reported) in [(Err(ErrorKind::WriteZero), Err(ErrorKind::WriteZero)), (Ok(0), Ok(Stored::Torn))] {
        let mut sink = csv::Sink::new(Breaking { text: Vec::new(), failure: Some(failure) }, &[]).unwrap();
        assert_eq!(LapSink::<1>::row(&mut sink, b"1111\n"), reported);
        assert_eq!(LapSink::<1>::row(&mut sink, b"2222\n"), Ok(Stored::Whole));
        assert!(sink.into_inner().text.ends_with(b"n/a\n11?\n2222\n"));
    }
}

#[test]
fn a_row_with_the_wrong_number_of_cells_is_an_error_and_is_not_written() {
    let mut sink = csv::Sink::new(Vec::new(), &[Channel::new("RPM", "rpm")]).unwrap();
    let mut recorder = Recorder::<1>::new(Track::default(), Sampler::EVERY_SAMPLE);
    for count in [0, 2] {
        let sample = Sample::at(Instant::from_millis(count));
        let outcome = recorder.record(&sample, (0..count).map(|_| 1_f32), &mut [0; 300], &mut sink);
        assert_eq!(outcome, Err(Error::WrongCellCount));
    }
    assert!(sink.into_inner().ends_with(b",rpm\n"));
}
