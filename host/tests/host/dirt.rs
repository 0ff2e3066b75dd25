//! DiRT over loopback UDP.
#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::net::UdpSocket;

use crate::support::*;

/// Sends packets to a recorder, stops it, and gives its messages.
pub fn record(work: &Work, packets: &[&[u8]]) -> String {
    let mut child = work.start("record dirt://127.0.0.1:0");
    let mut messages = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.connect(messages.next().unwrap().rsplit(' ').next().unwrap()).unwrap();
    for burst in packets.chunks(50) {
        burst.iter().for_each(|packet| _ = socket.send(packet).unwrap());
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    std::thread::sleep(std::time::Duration::from_millis(500));
    signal(&child, "INT");
    assert_eq!(finish(child).code, Some(0));
    messages.collect::<Vec<_>>().join("\n")
}

/// A straight stage of three sectors, driven at 25 m/s.
struct Game {
    fields: [f32; 66],
    packets: Vec<Vec<u8>>,
}

impl Game {
    fn send(&mut self) -> &mut Self {
        self.fields[0] += 0.02;
        self.packets.push(self.fields.iter().flat_map(|field| field.to_le_bytes()).collect());
        self
    }

    fn start(&mut self, length: f32, x: f32) -> &mut Self {
        let game_time = std::mem::replace(&mut self.fields, [0.0; 66])[0];
        (self.fields[0], self.fields[4], self.fields[60], self.fields[61]) = (game_time, x, 1.0, length);
        self.send().send()
    }

    fn drive(&mut self, progress: f32) -> &mut Self {
        while self.fields[3] < progress {
            let fields = &mut self.fields;
            (fields[1], fields[2], fields[7], fields[29]) =
                (((fields[1] + 0.02) * 50.0).round() / 50.0, fields[2] + 0.5, 25.0, 0.5);
            (fields[3], fields[6]) = (fields[2] / fields[61], fields[2]);
            if (3.0 * fields[3].fract()).floor() > fields[48] {
                fields[49 + fields[48] as usize] = fields[1] - fields[49];
                fields[48] += 1.0;
            }
            self.send();
        }
        self
    }

    /// Drives on, while nobody hears the packets.
    fn drive_unheard(&mut self, progress: f32) -> &mut Self {
        let heard = self.packets.len();
        self.drive(progress).packets.truncate(heard);
        self
    }

    /// The clock and the sectors begin again, and the progress counts on.
    fn next_lap(&mut self) -> &mut Self {
        let time = self.fields[1];
        self.set(62, time).set(1, 0.0).set(48, 0.0).set(49, 0.0).set(50, 0.0)
    }

    fn record(&self) -> Work {
        let work = Work::new();
        record(&work, &self.packets.iter().map(Vec::as_slice).collect::<Vec<_>>());
        work
    }

    fn pause(&mut self) -> &mut Self {
        (0..100).fold(self, |game, _| game.send())
    }

    fn set(&mut self, field: usize, value: f32) -> &mut Self {
        self.fields[field] = value;
        self
    }
}

#[test]
fn runs_are_timed_by_the_game_through_pauses_restarts_and_other_stages() {
    let (work, mut game) = (Work::new(), Game { fields: [0.0; 66], packets: vec![vec![0; 256], vec![0; 68]] });
    game.start(600.0, 0.0).drive(0.5).pause().drive(1.0).set(59, 1.0).set(62, 24.011).send().pause();
    game.start(600.0, 0.0).drive(0.5);
    game.start(600.0, 0.0).drive(0.5).set(1, 21.0).drive(1.0).packets.push(vec![0; 264]);
    game.start(600.0, 5000.0).drive(1.0).start(900.0, 0.0).drive(0.4);
    let messages = record(&work, &game.packets.iter().map(Vec::as_slice).collect::<Vec<_>>());
    assert_eq!(messages.matches("extradata=\"3\"").count(), 1);

    let describe = |lap: &lapgate::Lap| {
        format!(
            "{} {:.3} {} {}",
            lap.result.verdict.word(),
            lap.metadata.lap_time,
            lap.metadata.completed_sectors,
            lap.metadata.penalties
        )
    };
    let mut tracks: Vec<Vec<_>> = lapgate::store::by_gates(work.laps("Telemetry"))
        .iter()
        .map(|laps| laps.iter().map(describe).collect())
        .collect();
    tracks.iter_mut().for_each(|laps| laps.sort());
    tracks.sort_by_key(Vec::len);
    assert_eq!(
        tracks,
        [
            &["unfinished 14.400 1 0"][..],
            &[" 24.000 3 0", "ideal 24.000 3 0"],
            &[" 24.011 3 0", " 33.000 3 1", "ideal 24.000 3 0", "unfinished 12.000 1 0"]
        ]
    );

    work.run("record Telemetry -o again");
    let sorted = |folder| {
        work.finished(folder)
            .iter()
            .map(|lap| format!("{:.4} {:.4?}", lap.lap_time, lap.sectors_time))
            .collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(sorted("again"), sorted("Telemetry"));
}

#[test]
fn a_race_whose_progress_counts_on_has_only_its_whole_laps() {
    // The lap count rises with the clock's reset, or a packet later.
    for lag in [0.0, 0.001] {
        let mut game = Game { fields: [0.0; 66], packets: Vec::new() };
        game.start(600.0, 0.0).set(60, 3.0);
        for lap in [1.0, 2.0, 3.0] {
            game.drive(lap - 0.4).pause().drive(lap).next_lap().drive(lap + lag).set(59, lap);
            game.drive(lap + lag + 0.0005).send();
        }
        game.drive(3.3).pause();
        let work = game.record();
        assert_near(&work.times("Telemetry"), &[24.0; 3], 1e-3);
        assert_eq!(lapgate::store::by_gates(work.laps("Telemetry")).len(), 1);
    }
}

#[test]
fn reverse_is_gear_minus_one_in_every_game() {
    let mut game = Game { fields: [0.0; 66], packets: Vec::new() };
    game.start(600.0, 0.0).set(33, 10.0).drive(0.1).set(33, -1.0).drive(0.2);
    let work = game.record();
    let lap = work.driven("Telemetry").pop().unwrap();
    let gear = lap.rows().unwrap().channels().iter().position(|channel| channel.name() == "GEAR").unwrap();
    assert!(rows(&lap).len() > 200 && rows(&lap).iter().all(|row| row.values[gear] == -1.0));
}

#[test]
fn a_run_whose_start_was_missed_joins_only_the_stage_whose_road_it_is_on() {
    let mut game = Game { fields: [0.0; 66], packets: Vec::new() };
    game.start(600.0, 0.0).drive(1.0);
    for x in [5000.0, 0.0, 9000.0] {
        game.start(600.0, x).drive_unheard(0.2).drive(1.0);
    }
    let work = game.record();
    let mut runs: Vec<_> = lapgate::store::by_gates(work.driven("Telemetry")).iter().map(Vec::len).collect();
    runs.sort_unstable();
    assert_eq!(runs, [1, 1, 2]);
}
