//! One run of QEMU: its UART is a socket on loopback.

use std::io;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use crate::board::Board;
use crate::emulator::Emulator;

const MISSING: &str =
    "QEMU is missing. Install it with one of:\n  sudo apt-get install qemu-system-arm\n  brew install qemu";

/// Dropping this ends QEMU and waits for it.
pub struct Qemu {
    emulator: Emulator,
    pub uart: TcpStream,
}

impl Qemu {
    pub fn start(board: Board, elf: &Path, extra: &[String]) -> Result<Self> {
        let machine = board.machine().context("QEMU has no such board")?;
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let mut command = Command::new("qemu-system-arm");
        command.args(["-M", machine, "-display", "none", "-monitor", "none", "-nic", "none"]);
        command.args(["-semihosting-config", "enable=on,target=native"]);
        command.arg("-serial").arg(format!("tcp:{}", listener.local_addr()?));
        command.arg("-kernel").arg(elf).args(extra).stderr(Stdio::piped());
        let mut emulator = Emulator::start("QEMU", &mut command, elf, MISSING)?;

        listener.set_nonblocking(true)?;
        let uart = loop {
            if let Ok((uart, _)) = listener.accept() {
                break uart;
            }
            if emulator.child.try_wait()?.is_some() {
                let complaint = io::read_to_string(emulator.child.stderr.take().context("QEMU did not start")?)?;
                bail!("QEMU did not start: {}", complaint.trim());
            }
            thread::sleep(Duration::from_millis(5));
        };
        uart.set_nonblocking(false)?;
        uart.set_nodelay(true)?;
        Ok(Self { emulator, uart })
    }

    /// Passes on the firmware's messages until it says that it has stopped, and gives that last one.
    pub fn messages(&mut self, hear: impl FnMut(&str)) -> Result<String> {
        self.emulator.messages(hear)
    }
}
