//! One run of the Pico's emulator, which is given the UF2 and a plan, and whose standard output carries `defmt`.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use lapgate::core::receiver::Receiver;
use serde_json::json;

use crate::emulator::Emulator;
use crate::logger::{self, Run};
use crate::uf2;

const MISSING: &str = "Node.js and npm are needed for the Pico's emulator. Install them with one of:\n  \
    sudo apt-get install nodejs npm\n  brew install node";

/// What only the Pico has.
#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Options for --board pico")]
pub struct Options {
    /// Write the firmware as a file to copy onto a Pico, and run nothing
    #[arg(long, value_name = "FILE", conflicts_with = "log")]
    pub uf2: Option<PathBuf>,
    /// Save a picture of the display as it is when the log ends
    #[arg(long, value_name = "PNG")]
    display: Option<PathBuf>,
    /// Leave the display off its bus
    #[arg(long, conflicts_with = "display")]
    no_display: bool,
    /// Press the button so long after the log's first fix. It may be given more than once
    #[arg(long, value_name = "SECONDS")]
    press: Vec<f64>,
}

pub struct Pico<'a> {
    pub options: &'a Options,
    pub has_imu: bool,
    pub stalls: bool,
}

impl Pico<'_> {
    /// Gives the firmware's last message.
    pub fn play(&self, run: &Run<'_>, opening: &[u8], mut log: impl Read, hear: impl FnMut(&str)) -> Result<String> {
        let mut bytes = Vec::new();
        log.read_to_end(&mut bytes)?;
        let mut receiver = Receiver::new();
        let fixes = fixes(&mut receiver, &bytes);
        let length = fixes.last().map_or(0.0, |(second, _)| *second);
        for press in &self.options.press {
            ensure!((0.0..=length).contains(press), "--press {press} is outside the log, which lasts {length} s");
        }

        let folder = tempfile::tempdir()?;
        let save = |name: &str, bytes: &[u8]| {
            let path = folder.path().join(name);
            fs::write(&path, bytes).map(|()| path)
        };
        let plan = json!({
            "uf2": save("firmware.uf2", &uf2::from_elf(&fs::read(run.elf)?)?)?,
            "log": save("log", &bytes)?,
            "fixes": fixes,
            "opening": str::from_utf8(opening)?,
            "closing": String::from_utf8(logger::ending(receiver))?,
            "inRealTime": run.in_real_time,
            "card": run.card,
            "stalls": self.stalls,
            "hasImu": self.has_imu,
            "hasDisplay": !self.options.no_display,
            "presses": self.options.press,
            "picture": self.options.display,
        });
        let mut node = Command::new("node");
        node.arg(install()?.join("main.js")).arg(save("plan.json", plan.to_string().as_bytes())?);
        Emulator::start("the emulator", &mut node, run.elf, MISSING)?.messages(hear)
    }
}

/// Each fix's second in the log, and the offset where its bytes end.
fn fixes(receiver: &mut Receiver, log: &[u8]) -> Vec<(f64, usize)> {
    let mut rest = log;
    let mut first = None;
    let mut fixes = Vec::new();
    while let Some(report) = receiver.read(&mut rest) {
        let since_first = report.time - *first.get_or_insert(report.time);
        fixes.push((since_first.secs_f64(), log.len() - rest.len()));
    }
    fixes
}

/// Installs the emulator's packages where they are missing or older than its lock file, and gives its folder.
fn install() -> Result<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("pico-emulator");
    let turn = File::open(folder.join("package.json"))?;
    turn.lock()?;
    let changed = |name| fs::metadata(folder.join(name)).and_then(|file| file.modified()).ok();
    if changed("node_modules/.package-lock.json") < changed("package-lock.json") {
        eprintln!("installing rp2040js in {}", folder.display());
        let mut npm = Command::new("npm");
        npm.args(["ci", "--no-audit", "--no-fund"]).current_dir(&folder).stdin(Stdio::null()).stdout(Stdio::null());
        ensure!(npm.status().context(MISSING)?.success(), "`npm ci` failed in {}", folder.display());
    }
    Ok(folder)
}
