//! Two loggers' channels in one ideal lap.

use crate::support::*;

#[test]
fn an_ideal_lap_joins_channels_by_role_and_converts_their_units() {
    let work = Work::new();
    // Each car is the quicker in one half of the lap, with 1 g, 10 bar and a throttle of no known scale.
    for (name, head, cells, paces) in [
        ("a", "LatAcc (g),Brake pressure (bar),Throttle (%)", "1,10,50", [0.9, 1.1]),
        ("b", "Lateral acceleration (m/s2),BrakePress (kPa),Throttle", "9.80665,1000,0.5", [1.1, 0.9]),
    ] {
        let fixes = drive(0, 1.2);
        let middle = fixes[fixes.len() / 2].time;
        let log = table(&format!("TIME,POSITIONX,POSITIONZ,{head}\n"), &fixes, |f| {
            let time = f.time.min(middle) * paces[0] + (f.time - middle).max(0.0) * paces[1];
            format!("{time:.3},{:.3},{:.3},{cells}", f.x, f.z)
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
    assert!(text.lines().skip(2).all(|row| row.ends_with(",1.00000,10.00000")));
}
