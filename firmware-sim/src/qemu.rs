//! One run of QEMU: its UART is a socket on loopback, and its standard output carries `defmt`.

use std::io::{self, BufRead, BufReader, Read};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use defmt_decoder::{DecodeError, Table};

use crate::board::Board;

const MISSING: &str =
    "QEMU is missing. Install it with one of:\n  sudo apt-get install qemu-system-arm\n  brew install qemu";

/// Dropping this ends QEMU and waits for it.
pub struct Qemu {
    child: Child,
    table: Option<Table>,
    pub uart: TcpStream,
}

impl Qemu {
    pub fn start(board: Board, elf: &Path, extra: &[String]) -> Result<Self> {
        let table = Table::parse(&std::fs::read(elf)?)?;
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let mut command = Command::new("qemu-system-arm");
        command.args(["-M", board.machine(), "-display", "none", "-monitor", "none", "-nic", "none"]);
        command.args([
            "-semihosting-config",
            "enable=on,target=native",
            "-serial",
            &format!("tcp:{}", listener.local_addr()?),
        ]);
        command.arg("-kernel").arg(elf).args(extra).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        end_with_this_process(&mut command);
        let mut child = command
            .spawn()
            .map_err(|error| if error.kind() == io::ErrorKind::NotFound { anyhow!(MISSING) } else { error.into() })?;

        listener.set_nonblocking(true)?;
        let uart = loop {
            if let Ok((uart, _)) = listener.accept() {
                break uart;
            }
            if child.try_wait()?.is_some() {
                bail!("QEMU did not start: {}", String::from_utf8_lossy(&child.wait_with_output()?.stderr).trim());
            }
            thread::sleep(Duration::from_millis(5));
        };
        let qemu = Self { child, table, uart };
        qemu.uart.set_nonblocking(false).and(qemu.uart.set_nodelay(true))?;
        Ok(qemu)
    }

    /// Passes on the firmware's messages until it says that it has stopped, and gives that last one.
    pub fn messages(&mut self, mut hear: impl FnMut(&str)) -> Result<String> {
        let mut output = self.child.stdout.take().context("QEMU has no output")?;
        let Some(table) = &self.table else { return plain_messages(output, hear) };
        let mut decoder = table.new_stream_decoder();
        let mut bytes = [0; 1024];
        loop {
            let len = output.read(&mut bytes)?;
            ensure!(len > 0, "QEMU ended before the firmware had stopped");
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

impl Drop for Qemu {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// No destructor runs when this process is killed, so the kernel is asked to take QEMU along.
#[cfg(target_os = "linux")]
fn end_with_this_process(command: &mut Command) {
    use std::os::unix::process::CommandExt;

    use rustix::process::{Signal, set_parent_process_death_signal};
    // SAFETY: the closure makes one system call, which is sound between fork and exec.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
}

/// Elsewhere, Ctrl-C reaches QEMU through the terminal.
#[cfg(not(target_os = "linux"))]
fn end_with_this_process(_: &mut Command) {}
