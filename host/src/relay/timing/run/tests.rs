use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Inferred, Run};
use crate::model::LapResult;
use crate::record::{Options, Recording};
use crate::relay::wire;

/// The stage is straight, so its sector lines lie at 300 m and 600 m.
const LENGTH: f64 = 900.0;
const START: f64 = 30.0;
const FINISH: f64 = 870.0;
const STEP_METRES: f64 = 3.0;
const STEP_SECONDS: f64 = 0.1;

/// A car at 30 m/s, whose events go through a run into a lap folder.
struct Game {
    run: Run,
    recording: Recording,
    inferred: Vec<Inferred>,
    clock: f64,
    along: f64,
    _folder: TempDir,
}

impl Game {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let recording = Recording::new(Options { output: folder.path().into(), ..Options::default() });
        let mut game =
            Self { run: Run::default(), recording, inferred: Vec::new(), clock: 0.0, along: START, _folder: folder };
        game.emit(wire::LEVEL, json!(9));
        game.emit(wire::WAYPOINTS, json!([[0, 0, 0], [LENGTH, 0, 0]]));
        game.countdown();
        game
    }

    fn emit(&mut self, name: &str, data: Value) {
        let text = json!([name, data]).to_string();
        let inferred = self.run.event(&serde_json::from_str(&text).unwrap(), &mut self.recording).unwrap();
        self.inferred.extend(inferred);
    }

    fn update(&mut self) {
        let place = json!({ "position": [self.along, 0, 0], "velocity": [STEP_METRES / STEP_SECONDS, 0, 0] });
        self.emit(wire::UPDATE, json!({ "time": self.clock, "carData": { "positionData": place } }));
    }

    fn countdown(&mut self) {
        self.clock = 0.0;
        self.along = START;
        self.update();
    }

    fn drive_to(&mut self, metres: f64) {
        while self.along < metres {
            self.clock += STEP_SECONDS;
            self.along += STEP_METRES;
            self.update();
        }
    }

    /// The clock stands, while the car moves this far in each update.
    fn freeze(&mut self, metres: f64) {
        for _ in 0..30 {
            self.along += metres;
            self.update();
        }
    }

    fn finish(&mut self) {
        self.drive_to(FINISH);
        self.freeze(1.0);
    }

    fn results(mut self) -> Vec<LapResult> {
        self.run.close(&mut self.recording).unwrap();
        self.recording.close().unwrap().into_iter().map(|lap| lap.result).collect()
    }

    fn outline(self) -> Vec<String> {
        let kind = |result: &LapResult| if result.is_valid() { "valid" } else { result.verdict.word() };
        let line = |result: &LapResult| format!("{} {:.2}", kind(result), result.time.secs_f64());
        self.results().iter().map(line).collect()
    }
}

fn sectors(result: &LapResult) -> Vec<Option<f64>> {
    let hundredths = |sector| Some((result.sector(sector)?.secs_f64() * 100.0).round() / 100.0);
    (0..result.sectors.len()).map(hundredths).collect()
}

#[test]
fn a_run_starts_when_the_clock_moves() {
    let mut game = Game::new();
    game.freeze(1.0);
    assert!(!game.run.is_running());
    game.drive_to(100.0);
    assert!(game.run.is_running());
    assert_eq!(game.inferred, [Inferred::Start]);
}

#[test]
fn a_start_that_was_told_is_not_inferred() {
    let mut game = Game::new();
    game.emit(wire::START, Value::Null);
    game.drive_to(100.0);
    assert!(game.run.is_running());
    assert_eq!(game.inferred, []);
}

#[test]
fn a_car_that_rolls_on_under_a_frozen_clock_has_finished_with_three_sectors() {
    let mut game = Game::new();
    game.finish();
    assert_eq!(game.inferred, [Inferred::Start, Inferred::Over { final_time: game.clock, penalties: 0 }]);
    let results = game.results();
    assert_eq!(results.len(), 1);
    assert!(results[0].is_valid());
    assert_eq!(sectors(&results[0]), [Some(9.0), Some(10.0), Some(9.0)]);
}

#[test]
fn neither_a_pause_at_the_finish_nor_a_frozen_clock_half_way_ends_a_run() {
    let mut game = Game::new();
    game.drive_to(400.0);
    game.freeze(1.0);
    game.drive_to(FINISH);
    game.freeze(0.0);
    assert!(game.run.is_running());
    assert_eq!(game.inferred, [Inferred::Start]);
}

#[test]
fn a_clock_that_goes_back_is_a_restart() {
    let mut game = Game::new();
    game.drive_to(390.0);
    game.countdown();
    game.finish();
    assert_eq!(game.outline(), ["unfinished 12.00", "valid 28.00"]);
}

#[test]
fn a_recovery_is_a_penalty_in_its_sector() {
    let mut game = Game::new();
    game.drive_to(450.0);
    game.clock += 5.0;
    game.finish();
    let result = &game.results()[0];
    assert!(result.is_valid());
    assert_eq!(result.penalties, 1);
    assert_eq!(sectors(result), [Some(9.0), Some(15.0), Some(9.0)]);
}

#[test]
fn a_run_that_is_told_to_be_invalid_keeps_its_time_but_no_sector() {
    let mut game = Game::new();
    game.drive_to(FINISH);
    game.emit(wire::OVER, json!({ "finalTime": 28.05, "invalid": true }));
    game.freeze(1.0);
    assert_eq!(game.inferred, [Inferred::Start]);
    let result = &game.results()[0];
    assert_eq!(result.verdict.word(), "invalid");
    assert_eq!(result.time.secs_f64(), 28.05);
    assert_eq!(sectors(result), [None; 3]);
}

#[test]
fn terminal_damage_is_no_finish() {
    let mut game = Game::new();
    game.drive_to(390.0);
    game.emit(wire::OVER, json!({ "finalTime": 12, "terminalDamage": true }));
    game.finish();
    assert_eq!(game.outline(), ["unfinished 12.00"]);
}
