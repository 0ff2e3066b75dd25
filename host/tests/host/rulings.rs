//! A person's word on a lap, and all that follows from it.

use lapgate::Lap;

use crate::analysis::{argument, comparison};
use crate::support::*;

const RECORD: &str = "record log.nmea --track track.toml";

fn recorded() -> Work {
    let work = Work::new().with_nmea();
    work.run(RECORD);
    work
}

pub fn best(work: &Work) -> Lap {
    work.laps("Telemetry").into_iter().filter(|lap| lap.result.is_valid()).min_by_key(|lap| lap.result.time).unwrap()
}

#[test]
fn a_struck_lap_leaves_the_table_the_ideal_lap_and_the_comparison() {
    let work = recorded();
    let struck = best(&work);
    let before = work.ideal("Telemetry").metadata;
    work.run(&format!("rule {} --strike --reason cut~the~chicane", struck.id()));

    let table = work.run("laps").out;
    let line = table.lines().find(|line| line.contains("cut the chicane")).unwrap();
    assert!(!line.contains('*'), "{table}");
    let after = work.ideal("Telemetry").metadata;
    assert!(after.lap_time > before.lap_time);
    assert!(!after.ideal_sector_origin.contains(&struck.name().to_owned()));
    assert_eq!(work.words("Telemetry").iter().filter(|word| **word == "ideal").count(), 1);
    let label = comparison(&work, "Telemetry")["laps"][1]["label"].to_string();
    assert!(label.contains(&format!("lap {}", best(&work).result.number)), "{label}");
}

#[test]
fn penalties_add_up_and_are_undone_one_by_one() {
    let work = recorded();
    let table = work.run("laps").out;
    let lap = best(&work);
    let added = || (Lap::open(&lap.path).unwrap().result.time - lap.result.time).secs_f64();
    work.run(&format!("rule {} --penalty 2 --reason cone", lap.id()));
    work.run(&format!("rule {} --penalty 0.5 --reason cone", argument(&lap)));
    assert_eq!(added(), 2.5);
    assert_ne!(best(&work).id(), lap.id());
    work.run(&format!("rule {} --undo", lap.id()));
    assert_eq!(added(), 2.0);
    work.run(&format!("rule {} --undo", lap.id()));
    assert_eq!(work.run("laps").out, table);
    work.fails(&format!("rule {} --undo", lap.id()), 1, "no ruling");
}

#[test]
fn an_invalid_lap_can_be_allowed() {
    let work = Work::new().with_nmea();
    let mut track = lapgate::Track::load(work.path("track.toml")).unwrap();
    track.gates[1].heading = track.gates[1].heading.map(|heading| heading + 180.0);
    work.write("track.toml", toml::to_string(&track).unwrap()).run(RECORD);
    let lap = work.laps("Telemetry").remove(2);
    assert!(!lap.result.is_valid());
    work.run(&format!("rule {} --allow --reason seen~by~a~marshal", lap.id()));
    assert_eq!(best(&work).result.time, lap.result.time);
}

#[test]
fn recording_again_does_not_undo_a_ruling() {
    let work = recorded();
    let struck = best(&work);
    work.run(&format!("rule {} --strike --reason cut", struck.id()));
    let ideal = work.ideal("Telemetry").result.time;
    for option in ["", " --frequency 2", " --driver Blue"] {
        let table = work.run(&format!("{RECORD}{option}")).out;
        assert!(table.contains("cut"), "{table}");
        assert_ne!(best(&work).id(), struck.id());
        assert_eq!(work.ideal("Telemetry").result.time, ideal);
    }
    work.run("record Telemetry -o copy");
    assert!(work.run("laps copy").out.contains("cut"));
}

#[test]
fn only_a_driven_lap_that_exists_is_ruled_on() {
    let work = recorded();
    assert_eq!(work.attempt("rule 00000000 --strike --reason x").code, Some(1));
    assert_eq!(work.attempt(&format!("rule {} --strike --reason x", argument(&work.ideal("Telemetry")))).code, Some(1));
    assert_ne!(work.attempt(&format!("rule {} --penalty=-1 --reason x", best(&work).id())).code, Some(0));
    assert!(work.laps("Telemetry").iter().all(|lap| lap.rulings.is_empty()));
}
