//! The demo's car as a GPS receiver tells of it.

use jiff::Timestamp;
use jiff::tz::Offset;
use lapgate_core::geo::LatLon;
use lapgate_core::ubx::{NAV_PVT, SYNC, checksum};

use super::{Car, RATE, track};
use crate::model::place::Map;
use crate::model::unit::KMH_IN_KNOT;
use crate::model::{KMH_IN_MPS, Place, Track};

const NOON_ON_1_JUNE_2026: i64 = 1_780_315_200;
const SATELLITES: u8 = 12;

struct Fix {
    time: Timestamp,
    place: LatLon,
    altitude: f64,
    heading: f64,
    kmh: f64,
}

/// The demo's circuit somewhere on the globe, and the NMEA of a car that drives it for some laps at a rate in hertz.
pub fn nmea(seed: u64, laps: f64, hertz: i64) -> (Track, Vec<u8>) {
    drive(seed, laps, hertz, Fix::sentences)
}

/// The same drive as UBX: one NAV-PVT of 100 bytes for each fix.
pub fn ubx(seed: u64, laps: f64, hertz: i64) -> (Track, Vec<u8>) {
    drive(seed, laps, hertz, Fix::frame)
}

fn drive(seed: u64, laps: f64, hertz: i64, bytes_of: fn(&Fix) -> Vec<u8>) -> (Track, Vec<u8>) {
    let map = Place::globe(47.2, 14.76).map(Map::around);
    let on_globe = |place: Place| map?.place(Map::Plane { x: 0.0, z: 0.0 }.position(place)?);
    let mut track = track();
    track.gates.iter_mut().for_each(|gate| gate.place = on_globe(gate.place).unwrap_or(gate.place));

    let mut car = Car::new(seed);
    let mut log = Vec::new();
    while car.laps() < laps {
        let reading = car.steps((RATE / hertz).max(1));
        let Some(Place::Globe(place)) = reading.place.and_then(on_globe) else { continue };
        let time =
            Timestamp::from_microsecond(NOON_ON_1_JUNE_2026 * 1_000_000 + reading.time.micros()).unwrap_or_default();
        let [_, altitude, _, _, heading, .., kmh, _, _, _, _] = *reading.values else { continue };
        log.extend(bytes_of(&Fix { time, place, altitude, heading, kmh }));
    }
    (track, log)
}

impl Fix {
    fn sentences(&self) -> Vec<u8> {
        let minutes = |degrees: f64| degrees.trunc() * 100.0 + degrees.fract() * 60.0;
        let (lat, lon) = self.place.degrees();
        let place = format!("{:010.5},N,{:011.5},E", minutes(lat), minutes(lon));
        let clock = self.time.strftime("%H%M%S%.3f");
        let date = self.time.strftime("%d%m%y");
        let gga = (self.time.subsec_millisecond() < 100)
            .then(|| format!("GPGGA,{clock},{place},1,{SATELLITES},0.80,{:.1},M,,M,,", self.altitude));
        let rmc = format!("GPRMC,{clock},A,{place},{:.3},{:.2},{date},,,A", self.kmh / KMH_IN_KNOT, self.heading);
        let sealed = |body: String| format!("${body}*{:02X}\r\n", body.bytes().fold(0, |sum, byte| sum ^ byte));
        gga.into_iter().chain([rmc]).map(sealed).collect::<String>().into_bytes()
    }

    fn frame(&self) -> Vec<u8> {
        const DATE_AND_TIME_ARE_VALID: u8 = 0b111;
        const USABLE_IN_THREE_DIMENSIONS: [u8; 2] = [3, 1];
        const ACCURACY: f64 = 0.8;

        let utc = Offset::UTC.to_datetime(self.time);
        let (lat, lon) = self.place.degrees();
        let scaled = |value: f64, scale: f64| ((value * scale).round() as i32).to_le_bytes();
        let mut payload = [0; 92];
        let mut put = |place: usize, bytes: &[u8]| payload[place..][..bytes.len()].copy_from_slice(bytes);
        put(4, &utc.year().to_le_bytes());
        put(6, &[utc.month(), utc.day(), utc.hour(), utc.minute(), utc.second()].map(i8::cast_unsigned));
        put(11, &[DATE_AND_TIME_ARE_VALID]);
        put(16, &utc.subsec_nanosecond().to_le_bytes());
        put(20, &USABLE_IN_THREE_DIMENSIONS);
        put(23, &[SATELLITES]);
        put(24, &scaled(lon, 1e7));
        put(28, &scaled(lat, 1e7));
        put(36, &scaled(self.altitude, 1e3));
        put(40, &scaled(ACCURACY, 1e3));
        put(60, &scaled(self.kmh / KMH_IN_MPS, 1e3));
        put(64, &scaled(self.heading, 1e5));

        let summed = [&NAV_PVT[..], &(payload.len() as u16).to_le_bytes(), &payload].concat();
        [&SYNC[..], &summed, &checksum(&summed)].concat()
    }
}
