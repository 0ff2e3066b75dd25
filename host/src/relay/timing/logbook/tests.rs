use serde_json::{Value, json};

use super::*;
use crate::relay::timing::run::Run;
use crate::relay::wire::{self, Event, raw};

/// A driver on one stage, whose every event goes straight into the logbook.
struct Stint {
    run: Run,
    logbook: Logbook,
    car: Car,
}

impl Stint {
    fn send(&mut self, name: &str, data: &Value) {
        let mut waiting = Waiting::default();
        self.run.event(&Event { name: name.into(), data: Some(&raw(data)) }, &mut waiting).unwrap();
        self.logbook.take_items(&mut waiting.0, false, &mut self.car);
    }

    fn drive(&mut self, seconds: f64) {
        for step in 0..=20 {
            let position = json!({ "positionData": { "position": [f64::from(step) * 10.0, 0, 0] } });
            self.send(wire::UPDATE, &json!({ "time": f64::from(step) * seconds / 20.0, "carData": position }));
        }
        self.send(wire::OVER, &json!({}));
    }
}

#[test]
fn a_long_stint_keeps_none_of_its_laps_in_memory() {
    let folder = tempfile::tempdir().unwrap();
    let options = Options { output: folder.path().into(), ..Options::default() };
    let mut stint = Stint { run: Run::default(), logbook: Logbook::new("Blue", &options), car: Car::default() };
    stint.send(wire::LEVEL, &json!(9));
    stint.send(wire::WAYPOINTS, &json!([[0, 0, 0], [200, 0, 0]]));
    for run in 0..20 {
        stint.drive(10.0 + f64::from(run) / 10.0);
        assert!(!stint.logbook.collect().is_empty(), "run {run} was not saved");
        assert_eq!(stint.logbook.recording.session().unwrap().folder().saved().len(), 0);
    }

    stint.logbook.close();
    stint.logbook.collect();
    let (ideal, driven): (Vec<_>, Vec<_>) =
        store::find(folder.path()).unwrap().into_iter().partition(|lap| lap.metadata.ideal);
    assert_eq!((ideal.len(), driven.len()), (1, 20));
}
