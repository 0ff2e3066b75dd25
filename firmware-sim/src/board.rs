//! The boards, and building the firmware for them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use tempfile::NamedTempFile;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Board {
    /// Cortex-M4F; the stream leaves over the UART
    Mps2,
    /// Cortex-M0 with 16 KiB of RAM; the stream leaves over the UART
    Microbit,
    /// Cortex-M3; the stream goes to an SD card
    Stellaris,
}

impl Board {
    pub fn name(self) -> &'static str {
        match self {
            Self::Mps2 => "mps2",
            Self::Microbit => "microbit",
            Self::Stellaris => "stellaris",
        }
    }

    pub fn machine(self) -> &'static str {
        match self {
            Self::Mps2 => "mps2-an386",
            Self::Microbit => "microbit",
            Self::Stellaris => "lm3s6965evb",
        }
    }

    /// A Cortex-M3 runs an M0's code, which spares installing a third target.
    fn target(self) -> &'static str {
        if self == Self::Mps2 { "thumbv7em-none-eabihf" } else { "thumbv6m-none-eabi" }
    }

    /// Builds one of the firmware's programs, and gives a copy that no other build will replace.
    pub fn build(self, program: &str, features: &[&str]) -> Result<NamedTempFile> {
        let target = self.target();
        let firmware = Path::new(env!("CARGO_MANIFEST_DIR")).join("firmware");
        let libraries = Command::new("rustc")
            .args(["--print", "target-libdir", "--target", target])
            .output()
            .context("cannot run rustc")?;
        let libraries = PathBuf::from(String::from_utf8_lossy(&libraries.stdout).trim());
        ensure!(
            libraries.is_dir(),
            "the Rust target {target} is missing. Install it with:\n  rustup target add {target}"
        );

        let output = firmware.join("target");
        fs::create_dir_all(&output)?;
        let turn = File::create(output.join("sim.lock"))?;
        turn.lock()?;
        let features = [&[self.name()], features].concat().join(",");
        let profile = if program == "bench" { "speed" } else { "release" };
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.args([
            "build",
            "--quiet",
            "--profile",
            profile,
            "--locked",
            "--target",
            target,
            "--bin",
            program,
            "--features",
            &features,
        ]);
        let built = cargo.arg("--target-dir").arg(&output).current_dir(&firmware).stdin(Stdio::null()).status()?;
        ensure!(built.success(), "the firmware does not build");

        copy_of(&output.join(target).join(profile).join(program))
    }
}

/// A copy of a firmware, which no build will replace while it runs.
pub fn copy_of(elf: &Path) -> Result<NamedTempFile> {
    let copy = NamedTempFile::new()?;
    fs::copy(elf, &copy)?;
    Ok(copy)
}
