//! A folder to work in, the command, and a generated drive to write as any logger would.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use lapgate::core::Vector;
use lapgate::core::geo::{LatLon, Projection};
use lapgate::demo::{self, Car};
use lapgate::lap::{self, Metadata};
use lapgate::model::{Row, Timed, TimedOutput};
use lapgate::source::{Item, Output};
use lapgate::{Lap, Place};

pub struct Work(tempfile::TempDir);

pub struct Outcome {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Work {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
        self
    }

    /// Starts the command. Arguments are parted by spaces, and `~` is a space within one.
    pub fn start(&self, line: &str) -> Child {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lapgate"));
        command.args(line.split(' ').map(|word| word.replace('~', " "))).current_dir(&self.0);
        command.env("LAPGATE_KEYS", self.path(".keys"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn attempt(&self, line: &str) -> Outcome {
        finish(self.start(line))
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Outcome {
        let outcome = self.attempt(line);
        assert_eq!(outcome.code, Some(0), "{line}: {}", outcome.err);
        outcome
    }

    #[track_caller]
    pub fn fails(&self, line: &str, code: i32, message: &str) {
        let outcome = self.attempt(line);
        assert!(
            outcome.code == Some(code) && outcome.err.contains(message),
            "{line}: {:?} {}",
            outcome.code,
            outcome.err
        );
    }

    pub fn pipe(&self, line: &str, input: &[u8]) -> Outcome {
        let mut child = self.start(line);
        child.stdin.take().unwrap().write_all(input).unwrap();
        finish(child)
    }

    pub fn laps(&self, folder: &str) -> Vec<Lap> {
        if self.path(folder).exists() { lap::find(self.path(folder)).unwrap() } else { Vec::new() }
    }

    /// The laps that were driven to the finish.
    pub fn finished(&self, folder: &str) -> Vec<Metadata> {
        self.laps(folder).into_iter().map(|lap| lap.metadata).filter(|lap| lap.completed && !lap.ideal).collect()
    }

    pub fn times(&self, folder: &str) -> Vec<f64> {
        self.finished(folder).iter().map(|lap| lap.lap_time).collect()
    }

    /// The laps and outlaps, without the ideal laps.
    pub fn driven(&self, folder: &str) -> Vec<Lap> {
        self.laps(folder).into_iter().filter(|lap| !lap.result.is_ideal()).collect()
    }

    pub fn copy_in(&self, from: &Path, to: impl AsRef<Path>) -> &Self {
        let to = self.path(to);
        if from.is_file() {
            fs::copy(from, to).unwrap();
            return self;
        }
        fs::create_dir_all(&to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            self.copy_in(&entry.path(), to.join(entry.file_name()));
        }
        self
    }

    /// The word that ends each lap's name.
    pub fn words(&self, folder: &str) -> Vec<&'static str> {
        self.laps(folder).iter().map(|lap| lap.result.verdict.word()).collect()
    }

    pub fn ideal(&self, folder: &str) -> Lap {
        self.laps(folder).into_iter().find(|lap| lap.metadata.ideal).unwrap()
    }

    /// The name and the bytes of each file in a folder, hidden ones too.
    pub fn files(&self, folder: &str) -> Vec<(String, Vec<u8>)> {
        let entries = fs::read_dir(self.path(folder)).unwrap().map(|entry| entry.unwrap());
        let mut files: Vec<_> =
            entries.map(|entry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap())).collect();
        files.sort();
        files
    }

    /// Writes `track.toml` and `log.nmea`: three laps and a bit at 10 Hz.
    pub fn with_nmea(self) -> Self {
        let (track, log) = demo::nmea(0, 3.3, 10);
        self.write("track.toml", toml::to_string(&track).unwrap()).write("log.nmea", log);
        self
    }
}

pub fn finish(child: Child) -> Outcome {
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Outcome { code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
}

#[cfg(unix)]
pub fn signal(child: &Child, name: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).status().unwrap().success());
}

#[track_caller]
pub fn until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !condition() {
        assert!(Instant::now() < deadline, "timed out waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn assert_near(actual: &[f64], expected: &[f64], tolerance: f64) {
    let is_near =
        actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_near, "{actual:?} is not within {tolerance} of {expected:?}");
}

pub fn rows(lap: &Lap) -> Vec<Row> {
    let mut rows = Vec::new();
    let keep = |row: &Row| {
        rows.push(row.clone());
        Ok(())
    };
    lap.rows().unwrap().each(keep).unwrap();
    rows
}

/// Hands a source's items to a function, and passes over its timed laps.
pub struct EachItem<F>(pub F);

impl<F: FnMut(Item<'_>)> Output for EachItem<F> {
    fn take(&mut self, item: Item<'_>) -> lapgate::Result<()> {
        (self.0)(item);
        Ok(())
    }
}

impl<F> TimedOutput for EachItem<F> {
    fn take_timed(&mut self, _: Timed<'_>) -> lapgate::Result<()> {
        Ok(())
    }
}

/// The real recordings, which are not part of the project.
pub fn real_logs(test: &str) -> Option<PathBuf> {
    let folder = std::env::var_os("LAPGATE_LOGS").map(PathBuf::from);
    // Straight to the stream, since the harness hides what a passing test prints.
    folder.is_none().then(|| writeln!(std::io::stderr(), "SKIPPED {test}: LAPGATE_LOGS is not set"));
    folder
}

/// One moment of the drive in `log.nmea`.
#[derive(Clone, Copy)]
pub struct Fix {
    pub index: usize,
    /// Seconds since noon on 1 June 2026.
    pub time: f64,
    pub lat: f64,
    pub lon: f64,
    pub x: f64,
    pub z: f64,
    pub kmh: f64,
    pub heading: f64,
    pub throttle: f64,
    /// 0 before the start line.
    pub lap: u32,
}

pub const NOON: f64 = 1_780_315_200.0;

pub fn drive(seed: u64, laps: f64) -> Vec<Fix> {
    let (map, mut car, mut fixes) =
        (Projection::new(LatLon::from_degrees(47.2, 14.76).unwrap()), Car::new(seed), Vec::new());
    while car.laps() < laps {
        let reading = car.steps(5);
        let Some(Place::Plane { x, z }) = reading.place else { unreachable!() };
        let (lat, lon) = map.unproject(Vector::new(x as f32, z as f32)).unwrap().degrees();
        let (time, [kmh, heading, throttle]) =
            (reading.time.micros() as f64 / 1e6, [10, 4, 7].map(|channel| reading.values[channel]));
        fixes.push(Fix {
            index: fixes.len(),
            time,
            lat,
            lon,
            x,
            z,
            kmh,
            heading,
            throttle,
            lap: car.laps().ceil() as u32,
        });
    }
    fixes
}

pub fn table(head: &str, fixes: &[Fix], row: impl Fn(&Fix) -> String) -> String {
    fixes.iter().fold(head.to_owned(), |text, fix| text + &row(fix) + "\n")
}

/// The demo's drive as a simulator's plain CSV.
pub fn plain_csv(seed: u64, laps: f64) -> String {
    table("TIME,POSITIONX,POSITIONZ,SPEED,THROTTLE\n", &drive(seed, laps), |f| {
        format!("{:.2},{:.3},{:.3},{:.2},{:.1}", f.time, f.x, f.z, f.kmh, f.throttle)
    })
}

pub fn plain_track() -> String {
    toml::to_string(&demo::track()).unwrap()
}
