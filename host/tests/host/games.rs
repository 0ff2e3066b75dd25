//! Forza Motorsport and Gran Turismo 7, from generated packets and from captures.

use std::f64::consts::TAU;
use std::fs;

use lapgate::record::{Options, Recording};
use lapgate::source::game;
use lapgate::{Lap, store};
use salsa20::cipher::{KeyIvInit, StreamCipher};

use crate::support::*;

const GAMES: [&str; 2] = ["forza", "gt7"];
const STEP: f64 = 1.0 / 60.0;

/// A race that runs clockwise on the map, round an ellipse from its western end.
#[derive(Clone)]
struct Race {
    game: &'static str,
    /// Half of the ellipse's length. Its line is in the same place whatever this is.
    reach: f64,
    /// Laps from the line.
    progress: f64,
    /// The lap that is running, and 0 before the first.
    lap: i16,
    race_laps: i16,
    lap_clock: f64,
    race_clock: f64,
    last_lap: f64,
    id: i32,
    speed: f64,
    is_paused: bool,
    packets: Vec<Vec<u8>>,
}

impl Race {
    fn new(game: &'static str) -> Self {
        Self {
            game,
            reach: 200.0,
            progress: -0.05,
            lap: 0,
            race_laps: 0,
            lap_clock: 0.0,
            race_clock: 0.0,
            last_lap: 0.0,
            id: 1000,
            speed: 0.0,
            is_paused: false,
            packets: Vec::new(),
        }
    }

    fn restart(&mut self, reach: f64) -> &mut Self {
        *self = Self { reach, id: self.id, packets: std::mem::take(&mut self.packets), ..Self::new(self.game) };
        self
    }

    fn place(&self) -> [f64; 2] {
        let (sin, cos) = (TAU * self.progress).sin_cos();
        [300.0 - 100.0 * cos, 700.0 + self.reach * sin]
    }

    /// Drives up to a progress, at the pace of a lap of these seconds.
    fn drive(&mut self, to: f64, pace: f64) -> &mut Self {
        while self.progress < to {
            let [x, z] = self.place();
            self.progress += STEP / pace;
            self.lap_clock += STEP;
            self.race_clock += STEP;
            self.speed = (self.place()[0] - x).hypot(self.place()[1] - z) / STEP;
            if self.progress >= self.lap.into() {
                let past = (self.progress - f64::from(self.lap)) * pace;
                if self.lap > 0 {
                    self.last_lap = self.lap_clock - past;
                }
                self.lap += 1;
                self.lap_clock = past;
            }
            self.send();
        }
        self
    }

    fn pause(&mut self) -> &mut Self {
        self.is_paused = true;
        (0..300).for_each(|_| self.send());
        self.is_paused = false;
        self
    }

    fn rewind(&mut self, packets: usize, seconds_each: f64, pace: f64) -> &mut Self {
        for _ in 0..packets {
            self.progress -= seconds_each / pace;
            self.lap_clock -= seconds_each;
            self.race_clock -= seconds_each;
            self.send();
        }
        self
    }

    fn send(&mut self) {
        self.id += 1;
        self.packets.push(if self.game == "gt7" { self.gt7() } else { self.forza() });
    }

    fn forza(&self) -> Vec<u8> {
        let mut packet = vec![0; 331];
        let [x, z] = self.place();
        let clocks = [(288, self.last_lap), (292, self.lap_clock), (296, self.race_clock)];
        for (at, value) in [(232, x), (240, z), (244, self.speed), (280, self.progress)].into_iter().chain(clocks) {
            put(&mut packet, at, (value as f32).to_le_bytes());
        }
        packet[0] = 1;
        put(&mut packet, 300, (self.lap - 1).max(0).to_le_bytes());
        packet[303] = 255;
        if self.is_paused { vec![0; 331] } else { packet }
    }

    fn gt7(&self) -> Vec<u8> {
        let mut packet = vec![0; 296];
        let [x, z] = self.place();
        for (at, value) in [(4, x), (12, -z), (0x4C, self.speed)] {
            put(&mut packet, at, (value as f32).to_le_bytes());
        }
        put(&mut packet, 0, *b"0S7G");
        put(&mut packet, 0x70, self.id.to_le_bytes());
        put(&mut packet, 0x74, self.lap.to_le_bytes());
        put(&mut packet, 0x76, self.race_laps.to_le_bytes());
        let millis = if self.last_lap > 0.0 { (self.last_lap * 1e3).round() as i32 } else { -1 };
        put(&mut packet, 0x7C, millis.to_le_bytes());
        packet[0x8E] = if self.is_paused { 3 } else { 1 };
        packet[0x91] = 255;
        let seed = (self.id as u32).wrapping_mul(2_654_435_761);
        let nonce: [u8; 8] = [seed ^ 0xDEAD_BEAF, seed].map(u32::to_le_bytes).concat().try_into().unwrap();
        salsa20::Salsa20::new(b"Simulator Interface Packet GT7 v".into(), &nonce.into()).apply_keystream(&mut packet);
        put(&mut packet, 0x40, seed.to_le_bytes());
        packet
    }

    fn record(&self, work: &Work) -> Vec<Lap> {
        record(self.game, &self.packets, work)
    }
}

fn put<const N: usize>(packet: &mut [u8], at: usize, bytes: [u8; N]) {
    packet[at..at + N].copy_from_slice(&bytes);
}

/// Gives the laps that were driven, in their order.
fn record(scheme: &str, packets: &[Vec<u8>], work: &Work) -> Vec<Lap> {
    let mut recording = Recording::new(Options { output: work.path("laps"), ..Options::default() });
    let mut game = game::named(scheme).unwrap();
    packets.iter().for_each(|packet| game.packet(packet, &mut recording).unwrap());
    recording.finish().unwrap().into_iter().filter(|lap| !lap.metadata.ideal).collect()
}

fn results(laps: &[Lap]) -> Vec<String> {
    let describe = |lap: &Lap| format!("{:.3} {}", lap.metadata.lap_time, lap.result.verdict.word()).trim().to_owned();
    laps.iter().filter(|lap| lap.metadata.completed).map(describe).collect()
}

fn column(lap: &Lap, name: &str) -> Vec<f64> {
    let column = lap.rows().unwrap().channels().iter().position(|channel| channel.name() == name).unwrap();
    rows(lap).iter().map(|row| row.values[column]).collect()
}

/// Positive for a lap that runs anticlockwise on the map.
fn area(lap: &Lap) -> f64 {
    let places: Vec<_> = column(lap, "POSITIONX").into_iter().zip(column(lap, "POSITIONZ")).collect();
    places.array_windows().map(|[a, b]| (a.0 * b.1 - b.0 * a.1) / 2.0).sum()
}

#[test]
fn laps_have_the_games_time_through_pauses_and_late_packets_on_a_map_that_is_not_mirrored() {
    for game in GAMES {
        let mut race = Race::new(game);
        race.drive(0.5, 20.004).pause().drive(1.0, 20.004).drive(1.4, 20.004).pause().drive(2.1, 20.004);
        for index in (100..race.packets.len() - 1).step_by(7) {
            race.packets.swap(index, index + 1);
        }
        let work = Work::new();
        let laps = race.record(&work);
        assert_eq!(results(&laps), ["20.004", "20.004"], "{game}");
        for lap in laps.iter().filter(|lap| lap.metadata.completed) {
            assert_eq!(lap.metadata.completed_sectors, 3.0, "{game}");
            assert_near(&[lap.metadata.sectors_time.iter().flatten().sum()], &[20.004], 1e-3);
            assert_near(&[area(lap)], &[-TAU / 2.0 * 100.0 * 200.0], 3000.0);
            assert_eq!(column(lap, "THROTTLE")[0], 100.0);
        }
    }
}

#[test]
fn one_circuit_comes_together_over_restarts_and_sessions_and_another_layout_stays_apart() {
    for game in GAMES {
        let work = Work::new();
        let mut race = Race::new(game);
        race.drive(0.5, 18.0).drive(1.3, 24.0).restart(200.0).drive(0.5, 20.0);
        race.restart(260.0).drive(1.1, 25.0).record(&work);
        Race::new(game).drive(0.5, 24.0).drive(1.1, 20.0).record(&work);

        let tracks = store::by_track(work.driven("laps"));
        assert!(tracks.iter().all(|track| track.gate_sets.len() == 1), "{game}");
        let mut times: Vec<_> = tracks.iter().map(|track| results(&track.gate_sets[0]).len()).collect();
        times.sort_unstable();
        assert_eq!(times, [1, 2], "{game}");

        let shared = tracks.iter().map(|track| &track.gate_sets[0]).find(|laps| results(laps).len() == 2).unwrap();
        let files = shared.iter().filter(|lap| lap.metadata.valid).map(|lap| lap.path.to_str().unwrap());
        let files = files.map(|file| file.replace(' ', "~")).collect::<Vec<_>>().join(" ");
        work.run(&format!("compare {files} -o page.html"));
        work.run(&format!("ideal {files} -o best"));
        let best = |sector: usize| {
            let times =
                shared.iter().filter(|lap| lap.metadata.valid).filter_map(|lap| lap.metadata.sectors_time[sector]);
            times.fold(f64::INFINITY, f64::min)
        };
        let ideal = work.ideal("best").metadata.lap_time;
        assert_near(&[ideal], &[(0..3).map(best).sum()], 1e-4);
        assert!(ideal < 20.0, "the laps take 21 s and 22 s, and each is the quicker in one half");
    }
}

#[test]
fn a_lap_with_a_rewind_is_kept_and_neither_it_nor_its_sectors_are_best() {
    for (game, packets, seconds_each) in [("forza", 1, 3.0), ("forza", 60, 0.05), ("gt7", 1, 3.0)] {
        for rewound in [0.0, 1.0] {
            let work = Work::new();
            let mut race = Race::new(game);
            race.drive(rewound, 20.0).drive(rewound + 0.3, 15.0).rewind(packets, seconds_each, 15.0);
            let laps = race.drive(rewound + 1.0, 15.0).drive(3.1, 20.0).record(&work);
            let invalid: Vec<_> = laps.iter().filter(|lap| lap.metadata.completed && !lap.metadata.valid).collect();
            assert_eq!((results(&laps).len(), invalid.len()), (3, 1), "{game}: {:?}", results(&laps));
            assert_near(&[invalid[0].metadata.lap_time], &[15.0], 0.01);
            assert_near(&[work.ideal("laps").metadata.lap_time], &[20.0], 0.05);
        }
    }
}

#[test]
fn a_rewind_back_over_the_line_gives_the_lap_again_as_invalid() {
    let mut race = Race::new("forza");
    race.drive(1.05, 20.0);
    race.lap = 1;
    race.lap_clock += 20.0;
    race.last_lap = 0.0;
    let laps = race.rewind(1, 3.0, 20.0).drive(2.1, 20.0).record(&Work::new());
    assert_eq!(results(&laps), ["20.000", "20.000 invalid", "20.000"]);
}

#[test]
fn a_first_lap_that_begins_away_from_the_line_is_no_best_and_does_not_place_it() {
    for game in GAMES {
        let work = Work::new();
        let mut race = Race::new(game);
        race.drive(-0.04, 20.0);
        race.progress = 0.03;
        race.send();
        race.lap = 1;
        race.lap_clock = 0.0;
        let laps = race.drive(2.1, 20.0).record(&work);
        assert_eq!(results(&laps), ["19.400 invalid", "20.000"], "{game}");
        let ideal = work.ideal("laps").metadata;
        assert_near(&[ideal.lap_time], &[20.0], 1e-3);
        assert!(ideal.gates[0].place.distance(lapgate::Place::Plane { x: 200.0, z: 700.0 }) < Some(2.0));
    }
}

#[test]
fn a_race_ends_with_its_last_lap() {
    let mut race = Race::new("gt7");
    race.race_laps = 1;
    let laps = race.drive(1.5, 20.0).record(&Work::new());
    assert_eq!(results(&laps), ["20.000"]);
    assert!(laps.iter().all(|lap| lap.result.verdict.word() != "unfinished"));

    // Forza may tell of it by the time alone, with its clocks reset.
    let mut race = Race::new("forza");
    race.drive(0.999, 20.0).restart(200.0).last_lap = 20.0;
    assert_eq!(results(&race.drive(-0.04, 20.0).record(&Work::new())), ["20.000"]);
}

#[test]
fn cut_and_damaged_packets_stop_nothing() {
    for game in GAMES {
        let mut random = fastrand::Rng::with_seed(7);
        let mut race = Race::new(game);
        let whole = race.drive(0.2, 20.0).packets[0].clone();
        for packet in &mut race.packets {
            let at = random.usize(..packet.len());
            packet[at] = random.u8(..);
        }
        race.packets.extend((0..whole.len()).map(|length| whole[..length].to_vec()));
        let laps = race.restart(200.0).drive(2.1, 20.0).record(&Work::new());
        assert_eq!(results(&laps).last().unwrap(), "20.000", "{game}");
    }
}

#[cfg(unix)]
#[test]
fn the_command_records_both_games_and_hears_only_the_console_that_it_asks() {
    use std::io::{BufRead, BufReader};
    use std::net::UdpSocket;
    use std::time::Duration;

    for game in GAMES {
        let work = Work::new();
        let [console, stranger] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
        let address = if game == "gt7" { format!("{}/0", console.local_addr().unwrap()) } else { "127.0.0.1:0".into() };
        let mut child = work.start(&format!("record {game}://{address}"));
        let mut messages = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        let recorder = messages.next().unwrap().rsplit(' ').next().unwrap().to_owned();
        let send = |socket: &UdpSocket, race: &Race| {
            for burst in race.packets.chunks(50) {
                burst.iter().for_each(|packet| _ = socket.send_to(packet, &recorder).unwrap());
                std::thread::sleep(Duration::from_millis(10));
            }
        };
        if game == "gt7" {
            send(&stranger, Race::new(game).drive(1.1, 12.0));
            console.set_read_timeout(Some(Duration::from_secs(10))).unwrap();
            for _ in 0..2 {
                let mut heartbeat = [0; 8];
                let (length, sender) = console.recv_from(&mut heartbeat).unwrap();
                assert_eq!((&heartbeat[..length], sender.to_string()), (&b"A"[..], recorder.clone()));
            }
            stranger.set_nonblocking(true).unwrap();
            assert!(stranger.recv(&mut [0; 8]).is_err());
        }
        send(&console, Race::new(game).drive(1.1, 15.0));
        std::thread::sleep(Duration::from_millis(500));
        signal(&child, "INT");
        assert_eq!(finish(child).code, Some(0));
        assert_near(&work.times("Telemetry"), &[15.0], 1e-3);
    }
    Work::new().fails("record gt7://127.0.0.1:port/0", 1, "HOST[:PORT][/OWN_PORT]");
}

#[test]
fn the_captures_give_their_laps() {
    let Some(logs) = real_logs("the_captures_give_their_laps") else { return };
    for name in ["suzuka-gt7", "one-packet-gt7", "laguna-forza", "no-laps-forza"] {
        let game = name.rsplit('-').next().unwrap();
        let read = |file: &str| fs::read(logs.join(name).join(file)).unwrap();
        let expected: serde_json::Value = serde_json::from_slice(&read("expected.json")).unwrap();
        let numbers = |list: &serde_json::Value| serde_json::from_value::<Vec<f64>>(list.clone()).unwrap();
        let capture = read("capture.bin");
        let mut rest = capture.as_slice();
        let mut packets = Vec::new();
        while let Some((length, after)) = rest.split_first_chunk() {
            rest = after;
            packets.push(rest.split_off(..u16::from_le_bytes(*length).into()).unwrap().to_vec());
        }

        let work = Work::new();
        let laps = record(game, &packets, &work);
        assert_near(&work.times("laps"), &numbers(&expected["laps"]), expected["tolerance"].as_f64().unwrap());
        for lap in laps.iter().filter(|lap| lap.metadata.completed) {
            assert!(lap.metadata.valid && lap.metadata.completed_sectors == 3.0, "{name}: {:?}", lap.metadata);
            // Laguna Seca runs anticlockwise. Suzuka crosses itself, and its larger loop, the eastern, is clockwise.
            assert_eq!(area(lap) > 0.0, game == "forza", "{name}: {}", area(lap));
            record(game, &packets, &work);
            assert_eq!(store::by_gates(work.laps("laps")).len(), 1);
            work.run("compare laps -o page.html");
        }

        if let Some(fields) = expected.get("decrypted") {
            // It was sent in a pause. A stream cipher lets that bit be cleared from outside.
            packets[0][0x8E] ^= 2;
            let lap = record(game, &packets, &work).pop().unwrap();
            let [x, y, z, speed] = ["POSITIONX", "POSITIONY", "POSITIONZ", "SPEED"].map(|name| column(&lap, name)[0]);
            assert_near(&[x, y, -z], &numbers(&fields["position"]), 1e-3);
            assert_near(&[speed / 3.6], &[fields["speed"].as_f64().unwrap()], 1e-3);
        }
    }
}
