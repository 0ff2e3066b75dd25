// The Pico's image in its emulator, against the host on the same log.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { folder, lapgate, laps, LOGS, needsLogs, readRows, ROOT, run } from "./support.js";
import { driveUbx } from "./ubx.js";

const [SIM, ...SIM_ARGS] = [...(process.env.LAPGATE_SIM ? [process.env.LAPGATE_SIM] : ["cargo", "sim"]), "--board", "pico"];
/** Long enough for a first build of the firmware. */
const PATIENCE = 900_000;

const simulate = (...args) => run(SIM, [...SIM_ARGS, ...args], { cwd: ROOT, timeout: PATIENCE });
const finished = (dir) => laps(dir).filter((lap) => lap.completed && !lap.ideal);
const lapTimes = (dir) => finished(dir).map((lap) => lap.lapTime);
const onClock = (seconds) => `0:${seconds.toFixed(3).padStart(6, "0")}`;

function record(t, ...args) {
  const dir = folder(t);
  lapgate("record", ...args, "-o", dir);
  return dir;
}

function onPico(t, ...args) {
  const { stdout, stderr } = simulate(...args);
  const stream = join(folder(t), "LAPS.TXT");
  writeFileSync(stream, stdout);
  return { dir: record(t, stream), messages: stderr.toString(), stream: stdout };
}

function assertSameFiles(dir, expected) {
  const files = (path) => laps(path).map((lap) => [lap.csvFile, lap.lapTime, lap.sectorsTime, readFileSync(join(path, lap.csvFile), "latin1")]);
  assert.ok(finished(expected).length >= 2);
  assert.deepEqual(files(dir), files(expected));
}

/** A font of embedded-graphics, from each glyph's pixels to its letter. Its sheet has 16 glyphs a row, from the space on. */
function font(width, height) {
  const metadata = run("cargo", ["metadata", "--locked", "--format-version=1", "--filter-platform=thumbv6m-none-eabi"], { cwd: join(ROOT, "firmware-sim/pico") });
  const crate = JSON.parse(metadata.stdout).packages.find(({ name }) => name === "embedded-graphics");
  const sheet = readFileSync(join(dirname(crate.manifest_path), `fonts/raw/ascii/font_${width}x${height}.raw`));
  const isSet = (x, y) => (sheet[2 * width * y + (x >> 3)] >> (7 - (x & 7))) & 1;
  const glyph = (isLit, left, top) => Array.from({ length: width * height }, (_, at) => Number(isLit(left + (at % width), top + Math.floor(at / width)))).join("");
  const letters = new Map();
  for (let at = 0; at < 95; at++) letters.set(glyph(isSet, (at % 16) * width, (at >> 4) * height), String.fromCharCode(32 + at));
  return (isLit, left, top, count) => Array.from({ length: count }, (_, at) => letters.get(glyph(isLit, left + at * width, top)) ?? "?").join("").trim();
}

let fonts;

function readDisplay(path) {
  const { PNG } = createRequire(join(ROOT, "firmware-sim/pico-emulator/"))("pngjs");
  const { data, width } = PNG.sync.read(readFileSync(path));
  const isLit = (x, y) => data[(4 * (y * width + x) * width) / 128] > 128;
  fonts ??= { small: font(6, 10), large: font(10, 20) };
  const { small, large } = fonts;
  return {
    stage: small(isLit, 0, 0, 11),
    health: small(isLit, 68, 0, 10),
    time: `${small(isLit, 0, 19, 6)} ${large(isLit, 38, 11, 9)}`,
    delta: `${small(isLit, 0, 39, 6)} ${large(isLit, 38, 31, 9)}`,
    best: `${small(isLit, 0, 54, 11)} ${small(isLit, 68, 54, 10)}`,
  };
}

test("the UF2 is whole pages for an RP2040, behind a boot stage that its ROM will take", (t) => {
  const path = join(folder(t), "lapgate.uf2");
  simulate("--uf2", path);
  const uf2 = readFileSync(path);
  const count = uf2.length / 512;
  assert.ok(Number.isInteger(count) && count > 100);
  for (let number = 0; number < count; number++) {
    const words = [0, 4, 8, 12, 16, 20, 24, 28, 508].map((at) => uf2.readUInt32LE(512 * number + at));
    assert.deepEqual(words, [0x0a324655, 0x9e5d5157, 0x2000, 0x10000000 + 256 * number, 256, number, count, 0xe48bff56, 0x0ab16f30]);
  }

  // CRC-32/MPEG-2 of the first 252 bytes.
  let crc = -1;
  for (const byte of uf2.subarray(32, 32 + 252)) {
    crc ^= byte << 24;
    for (let bit = 0; bit < 8; bit++) crc = (crc << 1) ^ (crc < 0 ? 0x04c11db7 : 0);
  }
  assert.equal(crc, uf2.readInt32LE(32 + 252));
  assert.equal(uf2.readUInt32LE(512 + 32), 0x20042000, "the stack begins at the top of RAM");
});

test("it sets the receiver up, writes the host's laps of a UBX log byte for byte, and shows them", async (t) => {
  const dir = folder(t);
  const [track, trackFile, logFile] = driveUbx(dir, 30);
  const image = join(dir, "card.img");
  const picture = join(dir, "display.png");
  const pico = onPico(t, track, trackFile, logFile, "--card", image, "--display", picture);
  const expected = record(t, track, trackFile, logFile);
  assertSameFiles(pico.dir, expected);
  assert.match(pico.messages, /there is no IMU/);
  assert.match(pico.messages, /receiver: set to NAV-PVT at 25 Hz and 115200 baud, 0 bytes lost/);
  assert.match(pico.messages, /card: .* at 12.5 MHz/);
  assert.deepEqual(run("mtype", ["-i", `${image}@@1M`, "::LAPS0001.TXT"]).stdout, pico.stream);

  const best = onClock(Math.min(...lapTimes(expected)));
  const running = laps(expected).find((lap) => !lap.completed && !lap.outlap).lapTime;
  const { delta, ...rest } = readDisplay(picture);
  assert.deepEqual(rest, { stage: "LAP 4", health: "11 SATS", time: `TIME ${onClock(running).slice(0, -2)}`, best: `BEST ${best}` });
  assert.match(delta, /^DELTA [+-]0\.0\d$/);

  await t.test("after a power cycle, its first lap has a delta to the best lap on the card", (t) => {
    const { messages } = onPico(t, driveUbx(folder(t), 7).at(-1), "--card", image, "--display", picture);
    assert.match(messages, /timing on Circle/);
    assert.ok(messages.includes(`the best lap on the card is ${best}`), messages);
    const shown = readDisplay(picture);
    assert.deepEqual([shown.stage, shown.best], ["LAP 1", `BEST ${best}`]);
    assert.match(shown.delta, /^DELTA [+-]0\.0\d$/);
  });
});

test("it takes 25 fixes and 200 IMU samples a second through stalls of the card, and drops nothing", (t) => {
  const log = driveUbx(folder(t), 17);
  const { dir, messages } = onPico(t, "--real-time", "--sensor", "--stalls", ...log);
  const expected = record(t, ...log);
  assert.match(messages, /, 0 bytes lost\n.*IMU: set to 200 Hz, 0 samples lost\n.*, [89] stalls/);
  assert.equal(lapTimes(expected).length, 2);
  assert.deepEqual(lapTimes(dir), lapTimes(expected));
  assert.ok(laps(dir).every((lap) => !lap.droppedRows));

  const rowsOf = (path) => finished(path).flatMap((lap) => readRows(join(path, lap.csvFile)));
  const rows = rowsOf(dir);
  const seconds = lapTimes(dir)[0] + lapTimes(dir)[1];
  assert.ok(Math.abs(rows.length - 200 * seconds) < 3, `${rows.length} rows in ${seconds} s`);
  // The emulated IMU counts its samples in GYRO_X, from 0 to 99.
  const counts = rows.map((row) => Math.round(row.GYRO_X));
  assert.deepEqual(counts, counts.map((_, at) => (counts[0] + at) % 100));
  assert.ok(rows.every((row) => row.ACCEL_Z === 1));

  const places = (rows) => new Set(rows.map((row) => `${row.LATITUDE},${row.LONGITUDE}`));
  const stored = places(laps(dir).flatMap((lap) => readRows(join(dir, lap.csvFile))));
  assert.ok(places(rowsOf(expected)).size > 24 * seconds);
  assert.deepEqual([...places(rowsOf(expected))].filter((place) => !stored.has(place)), []);
});

test("a press of the button sets the line once, and laps are timed from there", (t) => {
  const log = driveUbx(folder(t), 11);
  const { dir, messages } = onPico(t, "--no-display", "--press", "2", log.at(-1));
  assert.equal(messages.match(/timing on Circuit at/g).length, 1);
  // Left alone, it would still be looking for the circuit.
  assert.equal(lapTimes(dir).length, 1);
  assert.ok(Math.abs(lapTimes(dir)[0] - 7.4) < 0.1, `${lapTimes(dir)}`);
  // The line is 0.4 s ahead of where the car was.
  const running = laps(dir).findLast((lap) => !lap.completed && !lap.outlap).lapTime;
  assert.ok(Math.abs(11 - running - lapTimes(dir)[0] - 2.4) < 0.1, `${running}`);
});

test("a press that replaces a track loses no row, and --track still times the lap that it fell in", (t) => {
  const log = driveUbx(folder(t), 18);
  const { dir, messages, stream } = onPico(t, "--no-display", "--press", "5", ...log);
  assert.match(messages, /timing on Circuit at/);
  const expected = record(t, ...log);
  const rows = (path) => laps(path).filter((lap) => !lap.ideal).reduce((sum, lap) => sum + lap.count, 0);
  assert.equal(rows(dir), rows(expected));

  const file = join(folder(t), "LAPS.TXT");
  writeFileSync(file, stream);
  const millis = (path) => lapTimes(path).map((time) => time.toFixed(3));
  assert.equal(millis(expected).length, 2);
  assert.deepEqual(millis(record(t, ...log.slice(0, -1), file)), millis(expected));
});

test("with no card, it says so and times all the same", (t) => {
  const log = driveUbx(folder(t), 10);
  const picture = join(folder(t), "display.png");
  const messages = simulate("--no-card", "--display", picture, ...log).stderr.toString();
  const lap = onClock(lapTimes(record(t, ...log))[0]);
  assert.match(messages, /there is no card/);
  assert.ok(messages.includes(`lap 1: ${lap}`), messages);
  const shown = readDisplay(picture);
  assert.deepEqual([shown.stage, shown.health, shown.time], ["LAP 2", "NO CARD", `LAST ${lap}`]);
});

test("a press outside the log is refused", (t) => {
  const sim = spawnSync(SIM, [...SIM_ARGS, "--press", "4", ...driveUbx(folder(t), 3)], { cwd: ROOT });
  assert.equal(sim.status, 1);
  assert.match(sim.stderr.toString(), /--press 4 is outside the log, which lasts 3 s/);
});

test("it writes the host's laps of a real NMEA log byte for byte", needsLogs, (t) => {
  const log = ["--track", join(LOGS, "orlando-nmea-short/track.toml"), join(LOGS, "orlando-nmea-short/log.nmea")];
  assertSameFiles(onPico(t, ...log).dir, record(t, ...log));
});

test("it takes every fix of a real UBX log", needsLogs, (t) => {
  const { dir } = onPico(t, join(LOGS, "no-laps-ubx/log.ubx"));
  assert.deepEqual(laps(dir).map((lap) => lap.count), [536]);
});

test("with no track it finds a real circuit in a damaged log, and has its best lap after a power cycle", needsLogs, (t) => {
  const log = join(LOGS, "orlando-nmea-damaged/log.nmea");
  const image = join(folder(t), "card.img");
  const best = Math.min(...lapTimes(onPico(t, "--no-display", "--card", image, log).dir));
  const onHost = Math.min(...lapTimes(record(t, "--track", join(dirname(log), "track.toml"), log)));
  assert.ok(Math.abs(best / onHost - 1) < 0.01, `${best} s against ${onHost} s`);

  const { messages } = onPico(t, "--no-display", "--card", image, join(LOGS, "orlando-nmea-short/log.nmea"));
  assert.ok(messages.includes(`the best lap on the card is ${onClock(best)}`), messages);
  assert.match(messages.split("lap 1:")[0], /delta /);
  t.diagnostic(`${best} s against ${onHost} s`);
});
