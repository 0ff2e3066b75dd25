//! A league's events and results on the command line.

use serde_json::Value;

use crate::support::*;

/// Records a run of 400 m on a straight stage, some minutes after noon. One of `seconds` over 100 is given up.
fn run(work: &Work, driver: &str, stage: &str, minute: u32, seconds: f64) {
    let x = 1000.0 * stage.len() as f64;
    let gates = format!("gates = [{{x = {x}, z = 0, heading = 0}}, {{x = {x}, z = 400, heading = 0}}]");
    work.write("stage.toml", format!("name = '{stage}'\nkind = 'stage'\n{gates}"));
    let row = |step: i32| {
        let time = NOON + 60.0 * f64::from(minute) + f64::from(step) * seconds / 100.0;
        format!("{time:.6},{},{}\n", x + driver.len() as f64, 4 * step)
    };
    let rows: String = (-2..if seconds > 100.0 { 20 } else { 103 }).map(row).collect();
    work.write("log", format!("time,x,z\n{rows}")).run(&format!("record log --track stage.toml --driver {driver}"));
}

fn results(work: &Work, options: &str) -> Value {
    serde_json::from_str(&work.run(format!("results --json {options}").trim()).out).unwrap()
}

/// Each line as its position, its driver and one figure.
fn lines(table: &Value, figure: &str) -> Vec<String> {
    let line = |line: &Value| format!("{} {} {}", line["position"], line["driver"].as_str().unwrap(), line[figure]);
    table.as_array().unwrap().iter().map(line).collect()
}

fn open(work: &Work, name: &str, options: &str, minutes: [u32; 2]) {
    let [from, until] = minutes.map(|minute| format!("2026-06-01T14:{minute:02}+02:00"));
    work.run(&format!("event open {name} {options} --from {from} --until {until}"));
}

#[test]
fn a_stage_that_few_have_tried_does_not_count_overall() {
    let work = Work::new();
    for (driver, seconds) in [("Blue", 20.0), ("Red", 21.0), ("Green", 30.0)] {
        run(&work, driver, "Hill", 0, seconds);
    }
    run(&work, "Green", "Practice", 2, 20.0);
    let overall = &results(&work, "")["tables"][0]["lines"];
    assert_eq!(lines(overall, "stages"), ["1 Blue 1", "2 Red 1", "3 Green 1"]);
}

#[test]
fn times_that_show_as_equal_share_a_position_and_gaps_are_those_shown() {
    let work = Work::new();
    for (driver, seconds) in [("Blue", 20.0004), ("Red", 19.9996), ("Green", 20.0006)] {
        run(&work, driver, "Hill", 0, seconds);
    }
    assert_eq!(lines(&results(&work, "")["tables"][1]["lines"], "gap"), ["1 Blue 0", "1 Red 0", "3 Green 1000"]);
}

#[test]
fn an_event_counts_its_stages_time_and_attempts_and_the_season_adds_up() {
    let work = Work::new();
    run(&work, "Blue", "Hill", 0, 11.0);
    open(&work, "One", "--stage hill --stage Forest --attempts 2", [5, 20]);
    open(&work, "Two", "--stage Forest", [30, 40]);
    work.run("stage hill --name Summit");
    for (driver, stage, minute, seconds) in [
        ("Blue", "Hill", 6, 200.0),
        ("Blue", "Hill", 8, 22.0),
        ("Blue", "Hill", 10, 12.0),
        ("Blue", "Forest", 12, 20.0),
        ("Red", "Hill", 6, 20.0),
        ("Red", "Forest", 8, 21.0),
        ("Green", "Hill", 6, 15.0),
        ("Green", "Forest", 21, 15.0),
        ("Green", "Forest", 31, 16.0),
        ("Blue", "Forest", 31, 17.0),
    ] {
        run(&work, driver, stage, minute, seconds);
    }
    let one = results(&work, "--event one");
    assert_eq!(lines(&one["tables"][0]["lines"], "time"), ["1 Red 41000000", "2 Blue 42000000", "3 Green 15000000"]);
    assert_eq!(one["tables"][1]["name"], "Summit");
    assert_eq!(lines(&one["season"], "points"), ["1 Green 40", "2 Blue 36", "3 Red 25"]);
    assert_eq!(results(&work, "")["event"], "Two");

    let reds = one["tables"][1]["lines"][1]["lap"].as_str().unwrap();
    work.run(&format!("rule {reds} --penalty 2 --reason cut"));
    work.run("event points 3,1");
    assert_eq!(lines(&results(&work, "")["season"], "points"), ["1 Blue 4", "2 Green 3", "3 Red 1"]);
    assert!(work.run("results --event One").out.contains("Red; run 1 penalty of 2 s: cut"));
    work.run("event remove One");
    assert_eq!(lines(&results(&work, "")["season"], "points"), ["1 Green 3", "2 Blue 1"]);
}

#[test]
fn a_stage_that_was_entered_before_anybody_drove_stays_the_one_that_was_driven() {
    let work = Work::new();
    run(&work, "Red", "Lake", 0, 20.0);
    open(&work, "One", "--stage hill", [5, 20]);
    open(&work, "Two", "--stage wood", [5, 20]);
    run(&work, "Blue", "Hill road", 6, 20.0);
    run(&work, "Red", "Lake", 7, 20.0);
    run(&work, "Blue", "Wood up", 8, 20.0);
    run(&work, "Red", "Wood, down", 9, 19.0);
    work.run("stage lake --name Hill");
    assert_eq!(lines(&results(&work, "")["season"], "points"), ["1 Blue 50"]);
    assert!(work.run("results --event Two").out.contains("Wood, down (not counted"));
}

#[test]
fn an_order_that_makes_no_sense_is_refused_with_its_cause() {
    let work = Work::new();
    run(&work, "Blue", "Hill up", 0, 20.0);
    run(&work, "Blue", "Hill down", 2, 20.0);
    work.run("event open One --stage up");
    let before = work.files("Telemetry");
    work.fails("event open one --stage down", 1, "is taken");
    work.fails("event open Two --stage hill", 1, "could be any of these");
    work.fails("event open Two --stage up --until 2020-01-01T00:00Z", 1, "must close after it opens");
    work.fails("event open Two --stage up --from 2030-01-01T20:00", 2, "with its zone");
    work.fails("event close Two", 1, "there is no event");
    work.fails("stage lake --name Lake", 1, "nobody has driven");
    work.fails("event list -o elsewhere", 1, "is no folder");
    assert!(work.files("Telemetry") == before);
}
