//! Plays a log into the logger firmware, and passes its lap stream on.

use std::io::{self, BufRead, Write};
use std::net::TcpStream;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use lapgate::Track;
use lapgate::core::receiver::Receiver;
use lapgate::model::track;

use crate::board::Board;
use crate::card;
use crate::pico::Pico;
use crate::qemu::Qemu;

pub struct Run<'a> {
    pub board: Board,
    pub elf: &'a Path,
    pub track: Option<&'a Track>,
    pub card: Option<&'a Path>,
    /// Whether the log comes at a receiver's pace, which waits for nothing.
    pub in_real_time: bool,
    /// The Pico's devices. Without them, the board is one of QEMU's.
    pub pico: Option<Pico<'a>>,
}

impl Run<'_> {
    /// Gives the firmware's last message.
    pub fn play(
        &self,
        log: impl BufRead + Send + 'static,
        mut stream: impl Write + Send,
        hear: impl FnMut(&str),
    ) -> Result<String> {
        let mut opening = self.track.map(Track::logger_line).transpose()?.unwrap_or_default();
        let mut earlier = Vec::new();
        if let Some(image) = self.card {
            // On a full card there is no room even for the track, which then goes over the UART.
            if !opening.is_empty() && card::add_track(image, &opening).is_ok() {
                opening.clear();
            }
            earlier = card::streams(image)?;
        }
        if !self.in_real_time {
            opening.extend(track::sealed("replay"));
        }

        let last = match &self.pico {
            Some(pico) => pico.play(self, &opening, log, hear),
            None => self.play_in_qemu(opening, log, &mut stream, hear),
        };
        if let Some(image) = self.card {
            for name in card::streams(image)?.iter().filter(|name| !earlier.contains(name)) {
                card::copy_out(image, name, &mut stream)?;
            }
        }
        stream.flush()?;
        last
    }

    fn play_in_qemu(
        &self,
        mut opening: Vec<u8>,
        log: impl BufRead + Send + 'static,
        mut stream: impl Write + Send,
        hear: impl FnMut(&str),
    ) -> Result<String> {
        let mut drive = Vec::new();
        if let Some(image) = self.card {
            drive = vec![
                "-drive".into(),
                format!("if=sd,format=raw,file={}", image.display().to_string().replace(',', ",,")),
            ];
        }
        // QEMU hands a UART its first byte before the firmware has set it up, which may lose that byte.
        opening.insert(0, b'\n');

        let mut qemu = Qemu::start(self.board, self.elf, &drive)?;
        let input = qemu.uart.try_clone()?;
        let mut output = qemu.uart.try_clone()?;
        let in_real_time = self.in_real_time;
        // Not joined: it may be waiting for a log that never ends when QEMU is gone.
        thread::spawn(move || feed(&opening, log, in_real_time, input));
        thread::scope(|scope| {
            scope.spawn(|| {
                // Where nobody reads the stream any more, the firmware must still be able to finish.
                io::copy(&mut output, &mut stream).or_else(|_| io::copy(&mut output, &mut io::sink()))
            });
            let last = qemu.messages(hear);
            drop(qemu);
            last
        })
    }
}

/// Sends the log's bytes as they are. The stop command follows even a log that could not be read to its end.
fn feed(opening: &[u8], mut log: impl BufRead, in_real_time: bool, mut uart: TcpStream) -> io::Result<()> {
    uart.write_all(opening)?;
    let mut receiver = Receiver::new();
    let mut first = None;
    while let Ok(chunk @ [_, ..]) = log.fill_buf() {
        let mut rest = chunk;
        if let Some(report) = receiver.read(&mut rest)
            && in_real_time
        {
            let (wall, gps) = *first.get_or_insert_with(|| (Instant::now(), report.time));
            let due = Duration::from_micros((report.time - gps).micros().max(0) as u64);
            thread::sleep(due.saturating_sub(wall.elapsed()));
        }
        let len = chunk.len() - rest.len();
        uart.write_all(&chunk[..len])?;
        log.consume(len);
    }
    uart.write_all(&ending(receiver))
}

/// The stop command, for after the log that this has read. That may end in a line or a frame, which would swallow it.
pub fn ending(mut receiver: Receiver) -> Vec<u8> {
    let mut ending = vec![b'\n'];
    while receiver.is_in_frame() {
        receiver.read(&mut &b"\n"[..]);
        ending.push(b'\n');
    }
    ending.extend(track::sealed("stop"));
    ending
}
