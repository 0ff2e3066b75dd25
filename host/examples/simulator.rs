//! A simulator that records its own laps: `cargo run --example simulator [FOLDER]`.

use std::f64::consts::TAU;

use lapgate::core::Instant;
use lapgate::lap::Sheet;
use lapgate::{Channel, LapFolder, Place, Reading, Sampling, Session, Subject, Track};

const RADIUS: f64 = 150.0;
const STEPS_PER_SECOND: i64 = 500;

const TRACK: &str = r#"
name = "Skid pad"
gates = [{ x = 0, z = 0, heading = 0 }, { x = 300, z = 0, heading = 180 }]
"#;

fn main() -> anyhow::Result<()> {
    let channels =
        [("POSITIONX", "m"), ("POSITIONZ", "m"), ("SPEED", "km/h")].map(|(name, unit)| Channel::new(name, unit));
    let subject = Subject { track: Track::parse(TRACK)?, channels: channels.to_vec(), driver: "Autopilot".into() };
    let folder = LapFolder::open(std::env::args().nth(1).unwrap_or("Telemetry".into()), subject)?;
    // The timer sees every step of the physics, and the files get 50 rows a second.
    let mut session = Session::new(folder, &Sampling { frequency: Some(50.0), ..Sampling::default() })?;

    let (mut step, mut angle) = (0, -0.2_f64);
    while angle < 3.2 * TAU {
        let speed = 35.0 + 5.0 * (angle * 0.7).sin();
        let (x, z) = (RADIUS - RADIUS * angle.cos(), RADIUS * angle.sin());
        let (time, values) = (Instant::from_micros(step * 1_000_000 / STEPS_PER_SECOND), [x, z, speed * 3.6]);
        session.record(&Reading {
            place: Place::plane(x, z),
            speed: Some(speed as f32),
            ..Reading::new(time, &values)
        })?;
        (step, angle) = (step + 1, angle + speed / RADIUS / STEPS_PER_SECOND as f64);
    }

    print!("{}", Sheet::new(session.finish()?));
    Ok(())
}
