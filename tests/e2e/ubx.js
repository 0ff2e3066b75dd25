// Makes the UBX, and the NMEA, that a u-blox receiver sends.

import { writeFileSync } from "node:fs";
import { join } from "node:path";

const NOON = Date.UTC(2026, 5, 1, 12);
const RADIUS = 30;
const METRES_PER_DEGREE = 111_000;

export function frame(kind, id, payload) {
  const summed = Buffer.from([kind, id, payload.length & 255, payload.length >> 8, ...payload]);
  let sum = 0;
  let sumOfSums = 0;
  for (const byte of summed) {
    sum = (sum + byte) & 255;
    sumOfSums = (sumOfSums + sum) & 255;
  }
  return Buffer.from([0xb5, 0x62, ...summed, sum, sumOfSums]);
}

/** A NAV-PVT from Unix milliseconds, degrees, metres and metres a second. */
export function solution({ millis, lat, lon, speed, heading, altitude = 12.5, accuracy = 0.8, satellites = 11 }) {
  const time = new Date(millis);
  const payload = Buffer.alloc(92);
  const put = (place, value) => payload.writeInt32LE(Math.round(value), place);
  const validDateAndTime = 0b111;
  const usableInThreeDimensions = [3, 1];
  payload.writeUInt16LE(time.getUTCFullYear(), 4);
  payload.set([time.getUTCMonth() + 1, time.getUTCDate(), time.getUTCHours(), time.getUTCMinutes(), time.getUTCSeconds(), validDateAndTime], 6);
  put(16, (millis % 1000) * 1e6);
  payload.set([...usableInThreeDimensions, 0, satellites], 20);
  put(24, lon * 1e7);
  put(28, lat * 1e7);
  put(36, altitude * 1e3);
  put(40, accuracy * 1e3);
  put(60, speed * 1e3);
  put(64, heading * 1e5);
  return frame(1, 7, payload);
}

function onCircle(angle) {
  return {
    lat: (RADIUS * Math.sin(angle)) / METRES_PER_DEGREE,
    lon: (-RADIUS * Math.cos(angle)) / METRES_PER_DEGREE,
    heading: ((angle * 180) / Math.PI + 360) % 360,
  };
}

/** An RMC sentence from the same values as a NAV-PVT. */
function sentence({ millis, lat, lon, speed, heading }) {
  const [, year, month, day, clock] = new Date(millis).toISOString().match(/(..)-(..)-(..)T(.*)Z/);
  const minutes = (degrees) => Math.abs(degrees * 60).toFixed(5).padStart(8, "0");
  const place = `00${minutes(lat)},${lat < 0 ? "S" : "N"},000${minutes(lon)},${lon < 0 ? "W" : "E"}`;
  const knots = (speed * 3.6) / 1.852;
  const body = `GNRMC,${clock.replaceAll(":", "")},A,${place},${knots.toFixed(3)},${heading.toFixed(2)},${day}${month}${year},,,A`;
  const sum = Buffer.from(body).reduce((sum, byte) => sum ^ byte);
  return Buffer.from(`$${body}*${Buffer.from([sum]).toString("hex").toUpperCase()}\r\n`);
}

/** Writes a log and `track.toml` for a kart whose laps of a circle take about 7.4 s, and gives the arguments that name them. */
function drive(dir, name, seconds, hertz, encode) {
  const pieces = [];
  for (let step = 0; step <= seconds * hertz; step++) {
    const time = step / hertz;
    const angle = 0.85 * (time - 1.53) + 0.04 * Math.sin(time);
    const speed = RADIUS * (0.85 + 0.04 * Math.cos(time));
    pieces.push(encode({ millis: NOON + Math.round(time * 1000), speed, ...onCircle(angle) }));
  }
  const gate = ({ lat, lon, heading }) => `[[gates]]\nlat = ${lat.toFixed(8)}\nlon = ${lon.toFixed(8)}\nheading = ${heading.toFixed(2)}\nwidth = 12\n`;
  writeFileSync(join(dir, name), Buffer.concat(pieces));
  writeFileSync(join(dir, "track.toml"), `name = "Circle"\nmin_lap = 3\n${[0, 2.1, 4.2].map(onCircle).map(gate).join("")}`);
  return ["--track", join(dir, "track.toml"), join(dir, name)];
}

/** Once a second there is another message, full of the bytes that open a sentence or a command. */
export function driveUbx(dir, seconds, hertz = 25) {
  const other = frame(0x02, 0x13, Buffer.from("#$\n#".repeat(12)));
  return drive(dir, "log.ubx", seconds, hertz, (fix) => Buffer.concat([solution(fix), ...(fix.millis % 1000 === 0 ? [other] : [])]));
}

export const driveNmea = (dir, seconds, hertz = 10) => drive(dir, "log.nmea", seconds, hertz, sentence);
