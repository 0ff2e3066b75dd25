//! The rows that the recorder writes, and which samples become rows.

use lapgate_core::channel::{self, Error};
use lapgate_core::{Channel, Recorder, Sample, Sampler, Signal, Track, csv, recorder};

use crate::drive::*;

#[test]
fn the_bytes_of_a_small_recording() {
    let mut sink = csv::Sink::new(Vec::new(), &[Channel::new("SPEED", "km/h"), Channel::new("GEAR", "")]).unwrap();
    let mut recorder = Recorder::<2>::new(Track::default(), Sampler::EVERY_SAMPLE);
    for (time, signal) in
        [(10.0, None), (10.5, Some(Signal::Start)), (11.0, Some(Signal::Split)), (12.0, Some(Signal::Start))]
    {
        if let Some(signal) = signal {
            recorder.signal(instant(time - 0.1), signal, &mut sink).unwrap();
        }
        let sample = Sample::at(instant(time)).with_speed(10.0);
        recorder.record(&sample, [36.0_f32, -0.0], &mut [0; csv::row_capacity(2)], &mut sink).unwrap();
    }
    assert_eq!(
        String::from_utf8(sink.into_inner()).unwrap(),
        "FRAME,TIME,DISTANCE,TOTALTIME,TOTALDISTANCE,SEGMENTNUM,SECTOR,MARKERS,MARKERTIME,MARKERFLAG,SPEED,GEAR\n\
         n/a,s,m,s,m,n/a,n/a,n/a,n/a,n/a,km/h,\n\
         0.00000,0.00000,0.00000,0.00000,0.00000,0.00000,0.00000,0.00000,0.00000,0.00000,36.00000,0.00000\n\
         1.00000,0.10000,1.00000,0.50000,5.00000,1.00000,0.00000,11.00000,0.00000,0.00000,36.00000,0.00000\n\
         2.00000,0.60000,6.00000,1.00000,10.00000,1.00000,1.00000,16.00000,0.50000,0.00000,36.00000,0.00000\n\
         3.00000,0.10000,1.00000,2.00000,20.00000,2.00000,0.00000,11.00000,1.50000,1.00000,36.00000,0.00000\n"
    );
}

fn kept(source_hertz: f64, sampler: Sampler, samples: u32) -> Vec<u32> {
    let mut car = drive(Track::default()).with(|car| car.recorder = Recorder::new(Track::default(), sampler));
    (0..samples).for_each(|step| car.record(&Sample::at(instant(f64::from(step) / source_hertz))));
    car.sink.rows.iter().map(|row| row[0] as u32).collect()
}

#[test]
fn the_first_sample_at_or_after_each_tick_is_kept_and_the_grid_never_drifts() {
    let frames = kept(500.0, Sampler::hertz(60), 300_000);
    assert_eq!(frames.len(), 36_000);
    assert!(frames.iter().zip(0_u32..).all(|(&frame, tick)| frame == (tick * 500).div_ceil(60)));
    assert_eq!(kept(60.0, Sampler::hertz(60), 600).len(), 600);
    assert_eq!(kept(10.0, Sampler::hertz(60), 100).len(), 100);
    assert_eq!(kept(10.0, Sampler::millihertz(500), 50), [0, 20, 40]);
}

#[test]
fn a_marker_waits_for_the_next_kept_row_and_the_timer_sees_every_sample() {
    let car = drive(circuit()).with(|car| car.recorder = Recorder::new(circuit(), Sampler::hertz(1))).to(1100.0);
    let marked = car.sink.rows.iter().filter(|row| row[7] != 0.0);
    let marked: Vec<_> = marked.map(|row| format!("{:.2} {} {} {:.3}", row[1], row[6], row[7], row[8])).collect();
    assert_eq!(marked, ["0.96 0 11 0.000", "12.96 1 16 12.000", "28.96 2 16 16.000", "0.96 0 11 40.000"]);
}

#[test]
fn a_row_that_does_not_fit_is_an_error_and_is_counted() {
    let mut car = drive(circuit());
    let outcome = car.recorder.record(&Sample::at(instant(0.0)), [1e30_f32], &mut [0; 100], &mut car.sink);
    assert_eq!(outcome, Err(recorder::Error::RowTooLong));
    assert_eq!(car.stop().sink.laps[0].dropped_rows, 1);
}

#[test]
fn a_wrong_choice_of_channels_is_named() {
    let all = [Channel::new("RPM", ""), Channel::new("GEAR", "")];
    assert_eq!(channel::choose(&all, ["GEAR", "BOOST"], &mut [0; 2]), Err(Error::Unknown("BOOST")));
    assert_eq!(channel::choose(&all, ["GEAR", "gear"], &mut [0; 2]), Err(Error::Repeated("gear")));
    assert_eq!(channel::choose(&all, ["GEAR", "RPM"], &mut [0; 1]), Err(Error::NoRoom("RPM")));
}
