//! The process of an emulator, whose standard output carries `defmt`.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use defmt_decoder::{DecodeError, Table};

/// Dropping this ends the process and waits for it.
pub struct Emulator {
    name: &'static str,
    pub child: Child,
    table: Option<Table>,
}

impl Emulator {
    /// `missing` is the error where the program is not installed.
    pub fn start(name: &'static str, command: &mut Command, elf: &Path, missing: &'static str) -> Result<Self> {
        let table = Table::parse(&std::fs::read(elf)?)?;
        command.stdin(Stdio::null()).stdout(Stdio::piped());
        end_with_this_process(command);
        let child = command
            .spawn()
            .map_err(|error| if error.kind() == io::ErrorKind::NotFound { anyhow!(missing) } else { error.into() })?;
        Ok(Self { name, child, table })
    }

    /// Passes on the firmware's messages until it says that it has stopped, and gives that last one.
    pub fn messages(&mut self, mut hear: impl FnMut(&str)) -> Result<String> {
        let mut output = self.child.stdout.take().context("the emulator has no output")?;
        let Some(table) = &self.table else { return plain_messages(output, hear) };
        let mut decoder = table.new_stream_decoder();
        let mut bytes = [0; 1024];
        loop {
            let len = output.read(&mut bytes)?;
            ensure!(len > 0, "{} ended before the firmware had stopped", self.name);
            decoder.received(&bytes[..len]);
            loop {
                let frame = match decoder.decode() {
                    Err(DecodeError::UnexpectedEof) => break,
                    frame => frame?,
                };
                let message = frame.display_message().to_string();
                if message.starts_with("stopped") {
                    return Ok(message);
                }
                hear(&frame.display(false).to_string());
                ensure!(message != "panicked", "the firmware panicked");
            }
        }
    }
}

/// The messages of a firmware without `defmt`, which are lines of text.
fn plain_messages(output: impl Read, mut hear: impl FnMut(&str)) -> Result<String> {
    for line in BufReader::new(output).split(b'\n') {
        let message = String::from_utf8_lossy(&line?).into_owned();
        if message.starts_with("stopped") {
            return Ok(message);
        }
        hear(&message);
    }
    Err(anyhow!("the emulator ended before the firmware had stopped"))
}

impl Drop for Emulator {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// No destructor runs when this process is killed, so the kernel is asked to take the emulator along.
#[cfg(target_os = "linux")]
fn end_with_this_process(command: &mut Command) {
    use std::os::unix::process::CommandExt;

    use rustix::process::{Signal, set_parent_process_death_signal};
    // SAFETY: the closure makes one system call, which is sound between fork and exec.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
}

/// Elsewhere, Ctrl-C reaches the emulator through the terminal.
#[cfg(not(target_os = "linux"))]
fn end_with_this_process(_: &mut Command) {}
