//! A league of games with uneven frames, held against what their clocks really finished on.

use std::path::Path;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Run, STEP_SECONDS};
use crate::analysis::{self, Standings};
use crate::model::{Decision, Reason};
use crate::record::{Options, Recording};
use crate::relay::wire;
use crate::store::{self, Lap};

const LENGTH: f64 = 1500.0;
const START: f64 = 30.0;
const FINISH: f64 = 1250.0;

/// The physics takes steps of its own, and the clock catches up once in a frame.
struct Game {
    run: Run,
    recording: Recording,
    random: Rng,
    wall: Instant,
    /// The clock as the mod reads it, and as the physics has it.
    shown: f64,
    driven: f64,
    along: f64,
    speed: f64,
    /// Its seconds.
    last_frame: f64,
}

impl Game {
    fn new(folder: &Path, seed: u64) -> Self {
        let options = Options { output: folder.into(), ..Options::default() };
        let mut game = Self {
            run: Run::default(),
            recording: Recording::new(options),
            random: Rng::with_seed(seed),
            wall: Instant::now(),
            shown: 0.0,
            driven: 0.0,
            along: START,
            speed: 0.0,
            last_frame: 0.0,
        };
        game.load(9);
        game
    }

    fn load(&mut self, level: i64) {
        self.emit(wire::LEVEL, json!(level));
        self.emit(wire::WAYPOINTS, json!([[0, 0, 0], [LENGTH, 0, 0]]));
    }

    fn emit(&mut self, name: &str, data: Value) {
        let text = json!([name, data]).to_string();
        self.run.event(&serde_json::from_str(&text).unwrap(), &mut self.recording).unwrap();
    }

    fn wait(&mut self, seconds: f64) {
        self.wall += Duration::from_secs_f64(seconds);
        self.run.settle(self.wall, &mut self.recording).unwrap();
    }

    fn steps(&mut self, count: u32, speed: f64) {
        for _ in 0..count {
            self.along += speed * STEP_SECONDS;
            let place = json!({ "position": [self.along, 0, 0], "velocity": [speed, 0, 0] });
            self.emit(wire::UPDATE, json!({ "time": self.shown, "carData": { "positionData": place } }));
            self.wait(STEP_SECONDS);
        }
    }

    /// Drives from the countdown until the clock stops at a place.
    fn drive(&mut self, goal: f64) {
        let frame = 1.0 / f64::from(self.random.u32(10..=144));
        self.shown = 0.0;
        self.driven = 0.0;
        self.along = START;
        self.speed = 35.0 + 15.0 * self.random.f64();
        self.steps(5, 0.0);
        while self.along < goal {
            let is_hitch = self.shown > 0.0 && self.random.f64() < frame / 6.0;
            let mut seconds = if is_hitch { 6.0 * self.random.f64().powi(3) } else { frame };
            while self.driven < self.shown + seconds {
                self.driven += STEP_SECONDS;
                self.steps(1, self.speed);
                if self.along >= goal {
                    seconds = self.driven - self.shown;
                    break;
                }
            }
            if self.along < goal && self.random.f64() < if is_hitch { 0.3 } else { frame / 20.0 } {
                self.pause();
            }
            self.shown += seconds;
            self.last_frame = seconds;
            if self.along < goal && self.random.f64() < frame / 40.0 {
                self.shown += 5.0;
                self.driven += 5.0;
                self.along -= 10.0;
            }
        }
    }

    fn pause(&mut self) {
        if self.random.bool() { self.steps(100, 0.0) } else { self.wait(20.0) }
    }

    /// The car rolls on under the frozen clock, until the driver does something else.
    fn roll_out(&mut self) -> f64 {
        let count = self.random.u32(30..150);
        self.steps(count, 10.0);
        match self.random.u8(..3) {
            0 => self.run.abandon(&mut self.recording).unwrap(),
            1 => [10, 9].into_iter().for_each(|level| self.load(level)),
            _ => {}
        }
        self.shown
    }

    fn close(mut self) -> Vec<Lap> {
        self.run.close(&mut self.recording).unwrap();
        self.recording.finish().unwrap()
    }
}

fn ranked(standings: &Standings) -> Vec<f64> {
    let valid = standings.laps().filter(|lap| lap.result.is_valid());
    let mut times: Vec<_> = valid.map(|lap| lap.result.time.secs_f64()).collect();
    times.sort_by(f64::total_cmp);
    times
}

#[test]
fn the_ranked_times_are_those_that_the_clock_finished_on() {
    let mut reasons = Vec::new();
    for seed in 0..100 {
        let folder = tempfile::tempdir().unwrap();
        let mut game = Game::new(folder.path(), seed);
        let mut finished = Vec::new();
        // A hitch across the line hides where it is, so the league goes on until a run has shown that.
        let mut is_line_seen = false;
        let mut attempts = 0;
        while attempts < 6 || !is_line_seen {
            attempts += 1;
            if game.random.bool() {
                game.drive(FINISH);
                is_line_seen |= game.last_frame < 0.2;
                finished.push(game.roll_out());
            } else {
                let wreck = FINISH - 40.0 - 300.0 * game.random.f64();
                game.drive(wreck);
                game.roll_out();
            }
        }
        finished.sort_by(f64::total_cmp);
        let standings = Standings::of(game.close());
        let ranked = ranked(&standings);
        let is_same = ranked.len() == finished.len() && ranked.iter().zip(&finished).all(|(a, b)| (a - b).abs() < 1e-4);
        let results: Vec<_> = standings.laps().map(|lap| (&lap.result.verdict, lap.metadata.ending)).collect();
        assert!(is_same, "seed {seed}: ranked {ranked:?}, finished {finished:?}, {results:?}");
        reasons.extend(standings.laps().filter_map(|lap| lap.result.verdict.reason().cloned()));
    }
    assert!(reasons.contains(&Reason::StoppedShort) && reasons.contains(&Reason::RanOn), "{reasons:?}");
}

#[test]
fn a_wreck_gives_no_last_sector_until_it_is_allowed() {
    let folder = tempfile::tempdir().unwrap();
    let mut game = Game::new(folder.path(), 1);
    game.drive(FINISH - 100.0);
    game.steps(40, 10.0);
    game.drive(FINISH);
    game.steps(40, 10.0);
    let standings = Standings::of(game.close());
    let wreck = standings.laps().find(|lap| lap.result.verdict.reason() == Some(&Reason::StoppedShort)).unwrap();
    assert_eq!(wreck.result.sector(2), None);
    assert!(!wreck.ruled_metadata().completed);
    assert!(standings.laps().all(|lap| lap.metadata.ideal_sector_lap.last() != Some(&wreck.id())));
    assert_eq!(ranked(&standings).len(), 1);

    analysis::rule(wreck, Decision::Allow, "", folder.path()).unwrap();
    assert_eq!(ranked(&Standings::of(store::find(folder.path()).unwrap())).len(), 2);
}
