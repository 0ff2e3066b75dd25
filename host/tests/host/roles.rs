//! Two loggers' channels in one ideal lap.

use crate::support::*;

#[test]
fn an_ideal_lap_joins_channels_by_role_and_converts_their_units() {
    let work = Work::new();
    // Each car is the quicker in one half of the lap, with 10 bar and a throttle of no known scale.
    // One logs a right turn as 1 g, and the other as -1 g.
    for (name, head, right, cells, paces) in [
        ("a", "LatAcc (g),Brake pressure (bar),Throttle (%)", 1.0, "10,50", [0.9, 1.1]),
        ("b", "Lateral acceleration (m/s2),BrakePress (kPa),Throttle", -9.80665, "1000,0.5", [1.1, 0.9]),
    ] {
        let fixes = drive(0, 1.2);
        let middle = fixes[fixes.len() / 2].time;
        let log = table(&format!("TIME,POSITIONX,POSITIONZ,{head}\n"), &fixes, |f| {
            let time = f.time.min(middle) * paces[0] + (f.time - middle).max(0.0) * paces[1];
            format!("{time:.3},{:.3},{:.3},{},{cells}", f.x, f.z, right * side(&fixes, f.x, f.z))
        });
        work.write(&format!("{name}.csv"), log).write("track.toml", plain_track());
        work.run(&format!("record {name}.csv --track track.toml -o {name}"));
    }
    assert!(work.run("ideal a b -o both").err.contains("do not share: THROTTLE\n"));

    let ideal = work.ideal("both");
    let origins = &ideal.metadata.ideal_sector_origin;
    assert_ne!(origins.first(), origins.last());
    let text = std::fs::read_to_string(&ideal.path).unwrap();
    assert!(text.lines().next().unwrap().ends_with(",LATACC,BRAKE_PRESSURE"));
    let fixes = drive(0, 1.2);
    for row in rows(&ideal) {
        let [x, z, lateral, brake] = row.values[..] else { panic!("{row:?}") };
        assert_eq!([lateral, brake], [side(&fixes, x, z), 10.0]);
    }
}

/// 1 where the drive first passes a place in a right turn, and -1 in a left one.
fn side(fixes: &[Fix], x: f64, z: f64) -> f64 {
    let index = fixes.iter().position(|fix| (fix.x - x).hypot(fix.z - z) < 0.01).unwrap();
    let next = &fixes[(index + 1).min(fixes.len() - 1)];
    (next.heading - fixes[index].heading).to_radians().sin().signum()
}
