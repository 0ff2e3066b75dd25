// The logger firmware under QEMU, against the host on the same log. The cards are made and read with mtools.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { describe, test } from "node:test";
import { BINARIES, folder, LAPGATE, lapgate, laps, LOGS, needsLogs, readRows, ROOT, run, start, until } from "./support.js";

const BOARDS = ["mps2", "microbit", "stellaris"];
const [SIM, ...SIM_ARGS] = process.env.LAPGATE_SIM ? [process.env.LAPGATE_SIM] : ["cargo", "sim"];
/** Long enough for a first build of the firmware. */
const PATIENCE = 600;
const MIB = 1 << 20;
/** A line of the logger's own has the default shortest lap, so these laps take 14.8 s. */
const SLOW = { pace: 0.5 };

const RADIUS = 30;
const METRES_PER_DEGREE = 111_000;
const place = (angle) => [(RADIUS * Math.sin(angle)) / METRES_PER_DEGREE, (-RADIUS * Math.cos(angle)) / METRES_PER_DEGREE];
const heading = (angle) => (((angle * 180) / Math.PI + 360) % 360).toFixed(2);

function nmea(step, angle, speed) {
  const minutes = (degrees, zeros, sides) => `${zeros}${Math.abs(degrees * 60).toFixed(5).padStart(8, "0")},${sides[Number(degrees < 0)]}`;
  const seal = (body) => `$${body}*${Buffer.from(body).reduce((sum, byte) => sum ^ byte).toString(16).toUpperCase().padStart(2, "0")}\r\n`;
  const [lat, lon] = place(angle);
  const clock = new Date(43_200_000 + step * 100).toISOString().slice(11, 23).replaceAll(":", "");
  const fix = `${minutes(lat, "00", "NS")},${minutes(lon, "000", "EW")}`;
  const gga = step % 10 === 0 ? seal(`GPGGA,${clock},${fix},1,11,0.9,12.5,M,,M,,`) : "";
  return Buffer.from(gga + seal(`GPRMC,${clock},A,${fix},${((speed * 3.6) / 1.852).toFixed(3)},${heading(angle)},010626,,,A`));
}

/** A NAV-PVT. Its 35 satellites are a `#`, and its reserved bytes a `$` and a line feed, which are no text there. */
function ubx(step, angle, speed) {
  const [lat, lon] = place(angle);
  const body = Buffer.alloc(92);
  body.writeUInt16LE(2026, 4);
  body.set([6, 1, 12, Math.floor(step / 600), Math.floor(step / 10) % 60, 7], 6);
  body.set([3, 1, 0, 35], 20);
  body.write("$\n", 80);
  const words = { 0: 129_618_000 + step * 100, 16: (step % 10) * 1e8, 24: lon * 1e7, 28: lat * 1e7, 32: 12_500, 36: 12_500, 40: 800, 44: 1200 };
  Object.assign(words, { 48: speed * 1e3 * Math.cos(angle), 52: speed * 1e3 * Math.sin(angle), 60: speed * 1e3, 64: heading(angle) * 1e5, 68: 200, 76: 140 });
  for (const [at, value] of Object.entries(words)) body.writeInt32LE(Math.round(value), Number(at));
  const frame = [1, 7, body.length, 0, ...body];
  const sums = frame.reduce(([a, b], byte) => [a + byte, b + a + byte], [0, 0]);
  return Buffer.from([0xb5, 0x62, ...frame, ...sums]);
}

/** The circle's gates, or the same some metres to the north. */
function trackFile(t, name, north = 0) {
  const path = join(folder(t), "track.toml");
  const gate = (angle) => {
    const [lat, lon] = place(angle);
    return `[[gates]]\nlat = ${(lat + north / METRES_PER_DEGREE).toFixed(8)}\nlon = ${lon.toFixed(8)}\nheading = ${heading(angle)}\nwidth = 12\n`;
  };
  writeFileSync(path, `name = "${name}"\nmin_lap = 3\n${[0, 2.1, 4.2].map(gate).join("")}`);
  return path;
}

/**
 * A kart on a circle across the equator and the prime meridian, at 10 Hz. No two laps are alike, and each takes about
 * 7.4 s at the usual pace.
 */
function logFile(t, seconds, { format = nmea, pace = 1 } = {}) {
  const path = join(folder(t), `log.${format.name}`);
  const fixes = Array.from({ length: seconds * 10 + 1 }, (_, step) => {
    const time = (pace * step) / 10;
    return format(step, 0.85 * (time - 1.53) + 0.04 * Math.sin(time), pace * RADIUS * (0.85 + 0.04 * Math.cos(time)));
  });
  writeFileSync(path, Buffer.concat(fixes));
  return path;
}

const drive = (t, seconds, options) => ["--track", trackFile(t, "Circle"), logFile(t, seconds, options)];
const session = (dir) => ["--track", join(dir, "track.toml"), join(dir, "log.nmea")];

/** QEMU's arguments name the temporary folder, which tells it from any other QEMU. */
function simulate(t, args) {
  const dir = folder(t);
  const sim = start(t, SIM, [...SIM_ARGS, ...args], { cwd: ROOT, env: { ...process.env, TMPDIR: dir } });
  sim.qemus = () => {
    const found = spawnSync("pgrep", ["-f", `^qemu-system-arm .*${dir}/`]);
    assert.ifError(found.error);
    return found.stdout.toString().split("\n").filter(Boolean).map(Number);
  };
  sim.says = async (pattern) => {
    await until(pattern, () => pattern.test(sim.err) || sim.exitCode !== null, PATIENCE);
    assert.match(sim.err, pattern);
  };
  return sim;
}

async function finish(sim) {
  assert.equal(await sim.ended, 0, sim.err);
  assert.deepEqual(sim.qemus(), []);
  return sim;
}

/** `cargo sim ARGS | lapgate record -` */
async function onBoard(t, board, ...args) {
  const [dir, sim] = [folder(t), simulate(t, ["--board", board, ...args])];
  const recorder = start(t, LAPGATE, ["record", "-", "-o", dir]);
  sim.stdout.pipe(recorder.stdin);
  await finish(sim);
  assert.equal(await recorder.ended, 0, recorder.err);
  return { dir, messages: sim.err };
}

function onHost(t, ...args) {
  const dir = folder(t);
  lapgate("record", ...args, "-o", dir);
  return dir;
}

const finished = (dir) => laps(dir).filter((lap) => lap.completed && !lap.ideal);
const times = (dir) => finished(dir).map((lap) => [lap.lapTime, lap.sectorsTime, lap.valid]);
const csv = (dir, lap) => readFileSync(join(dir, lap.csvFile), "latin1");
const announced = (messages) => [...messages.matchAll(/lap \d+: 0:([\d.]+)$/gm)].map(([, seconds]) => Number(seconds));

function assertSameLaps(dir, expected) {
  const outline = (path) => laps(path).map((lap) => [lap.csvFile, lap.lapTime, lap.sectorsTime, lap.valid, lap.droppedRows]);
  assert.ok(finished(expected).length >= 2);
  assert.deepEqual(outline(dir), outline(expected));
  for (const lap of laps(expected)) assert.equal(csv(dir, lap), csv(expected, lap), lap.csvFile);
}

function assertTimed(messages, expected) {
  assert.deepEqual(announced(messages), finished(expected).map((lap) => Number(lap.lapTime.toFixed(3))), messages);
}

const best = (dir) => Math.min(...finished(dir).filter((lap) => lap.valid).map((lap) => lap.lapTime));

function assertBestNear({ dir, messages }, expected) {
  assert.match(messages, /timing on Circuit at /);
  assert.ok(Math.abs(best(dir) / best(expected) - 1) < 0.01, `${best(dir)} s against ${best(expected)} s`);
  assert.equal(Math.min(...announced(messages)), Number(best(dir).toFixed(3)));
}

/** Each gap before the first lap's end must add up to its forecast from this time. Gives those gaps. */
function assertGapsAgainst(messages, seconds) {
  assert.match(messages, new RegExp(`the best lap on the card is 0:${seconds.toFixed(3)}`));
  const gaps = [...messages.split(/lap \d+: /)[0].matchAll(/delta ([+-]?)0:([\d.]+), on course for 0:([\d.]+)/g)];
  assert.ok(gaps.length >= 10, messages);
  return gaps.map(([, sign, digits, forecast]) => {
    const gap = Number(sign + digits);
    assert.ok(Math.abs(forecast - gap - seconds) < 0.002, `${forecast} s with a gap of ${gap} s`);
    return gap;
  });
}

const mtools = (tool, image, ...args) => run(tool, ["-i", `${image}@@1M`, ...args]).stdout.toString();

function fromCard(t, image, name = "LAPS0001.TXT") {
  const copy = join(folder(t), name);
  mtools("mcopy", image, `::${name}`, copy);
  return onHost(t, copy);
}

/** A FAT16 card with only this many bytes free. */
function crowdedCard(t, free) {
  const dir = folder(t);
  const [image, filler, table, sectors] = [join(dir, "card.img"), join(dir, "filler"), Buffer.alloc(512), (15 * MIB) / 512];
  table[450] = 0x06;
  table.writeUInt32LE(MIB / 512, 454);
  table.writeUInt32LE(sectors, 458);
  table.writeUInt16BE(0x55aa, 510);
  writeFileSync(image, table);
  truncateSync(image, 16 * MIB);
  mtools("mformat", image, "-T", String(sectors), "-h", "2", "-s", "32", "-c", "4", "::");
  const room = Number(/([\d ]+) bytes free/.exec(mtools("mdir", image, "::"))[1].replaceAll(" ", ""));
  writeFileSync(filler, Buffer.alloc(room - free));
  mtools("mcopy", image, filler, "::FILLER");
  return image;
}

for (const board of BOARDS) {
  test(`${board} writes the host's laps byte for byte`, async (t) => {
    const log = drive(t, 26);
    const [{ dir, messages }, expected] = [await onBoard(t, board, ...log), onHost(t, ...log)];
    assertSameLaps(dir, expected);
    assertTimed(messages, expected);
    assert.match(messages, /delta .*, on course for 0:07/);
  });

  test(`${board} writes the host's laps of a UBX log byte for byte`, async (t) => {
    const log = drive(t, 18, { format: ubx });
    assertSameLaps((await onBoard(t, board, ...log)).dir, onHost(t, ...log));
  });

  test(`${board} finds the circuit when it has no track`, async (t) => {
    const log = logFile(t, 70, SLOW);
    const found = await onBoard(t, board, log);
    assertBestNear(found, onHost(t, "--track", trackFile(t, "Circle"), log));
    assert.equal(new Set(laps(found.dir).map((lap) => lap.session)).size, 1);
    assert.ok(finished(found.dir).length >= announced(found.messages).length);
  });

  test(`${board} writes the host's laps of a real log byte for byte`, needsLogs, async (t) => {
    const log = session(join(LOGS, "orlando-nmea-short"));
    assertSameLaps((await onBoard(t, board, ...log)).dir, onHost(t, ...log));
  });
}

test("after a power cycle, the delta is against the best lap on the line that the logger found", async (t) => {
  const card = ["--card", join(folder(t), "card.img")];
  const record = best((await onBoard(t, "stellaris", ...card, logFile(t, 70, SLOW))).dir);
  const { dir, messages } = await onBoard(t, "stellaris", ...card, logFile(t, 35, { pace: 0.45 }));
  const gaps = assertGapsAgainst(messages, record);
  const lost = finished(dir)[0].lapTime - record;
  assert.ok(lost > 1 && Math.abs(gaps.at(-1) - lost) < 0.2, `${gaps} for a lap that lost ${lost} s`);
  assert.equal(mtools("mtype", card[1], "::TRACK.TXT").match(/#track/g).length, 1);
});

test("the logger picks its track among those on its card, and --track adds one only once", async (t) => {
  const image = join(folder(t), "card.img");
  const tracks = [trackFile(t, "Far", 50_000), trackFile(t, "Circle"), trackFile(t, "Next door", 300), trackFile(t, "Further", -90_000)];
  const empty = logFile(t, 0);
  for (const track of [...tracks, tracks.at(-1)]) await finish(simulate(t, ["--board", "stellaris", "--card", image, "--track", track, empty]));
  assert.equal(mtools("mtype", image, "::TRACK.TXT"), tracks.map((track) => lapgate("track", track)).join(""));

  const log = logFile(t, 50);
  const { dir, messages } = await onBoard(t, "stellaris", "--card", image, log);
  assert.equal(messages.match(/timing on .*/g).at(-1), "timing on Circle");
  assert.ok(finished(dir).length >= 2, messages);
  assert.deepEqual(times(dir), times(onHost(t, "--track", tracks[1], log)).slice(-finished(dir).length));
});

// Each takes over a minute at the pace of QEMU's UART, so they run together, and on one board.
describe("long real logs", { ...needsLogs, concurrency: true }, () => {
  test("with no track, a real log gives the host's best lap, and after a power cycle the delta is against it", async (t) => {
    const card = ["--card", join(folder(t), "card.img")];
    const log = session(join(LOGS, "orlando-nmea-damaged"));
    const first = await onBoard(t, "stellaris", ...card, log.at(-1));
    assertBestNear(first, onHost(t, ...log));

    const opening = join(folder(t), "log.nmea");
    writeFileSync(opening, readFileSync(log.at(-1)).subarray(0, 300_000));
    const gaps = assertGapsAgainst((await onBoard(t, "stellaris", ...card, opening)).messages, best(first.dir));
    assert.ok(gaps.every((gap) => Math.abs(gap) < 3), gaps.join());
  });

  test("a real UBX log gives all its fixes on the chip", async (t) => {
    const log = join(LOGS, "no-laps-ubx", "log.ubx");
    const { dir } = await onBoard(t, "stellaris", log);
    const [recording] = laps(dir);
    assert.equal(readRows(join(dir, recording.csvFile)).length, 536);
  });
});

test("a power cut leaves every finished lap on the card, and all but the last second", async (t) => {
  const [log, image] = [drive(t, 600), join(folder(t), "card.img")];
  const sim = simulate(t, ["--board", "stellaris", "--card", image, ...log]);
  await sim.says(/lap 2: [^]*split 1 at/);
  process.kill(sim.qemus()[0], "SIGKILL");
  assert.equal(await sim.ended, 1);
  assert.match(sim.err, /QEMU ended before the firmware had stopped/);

  const [dir, expected] = [fromCard(t, image), onHost(t, ...log)];
  const [whole, truth] = [finished(dir), finished(expected)];
  assert.ok(whole.length >= 2);
  assert.deepEqual(times(dir), times(expected).slice(0, whole.length));
  whole.forEach((lap, at) => assert.equal(csv(dir, lap), csv(expected, truth[at])));
  const cut = laps(dir).find((lap) => !lap.completed && !lap.outlap);
  if (cut) assert.ok(csv(expected, truth[whole.length]).startsWith(csv(dir, cut)));

  // Each lap has three splits, and the last that was announced shows how far the logger had come.
  const splits = truth.flatMap((lap) => lap.sectorsTime).slice(0, sim.err.match(/split \d at/g).length);
  const sum = (seconds) => seconds.reduce((total, part) => total + part, 0);
  const kept = sum(whole.map((lap) => lap.lapTime)) + (cut ? readRows(join(dir, cut.csvFile)).at(-1).TIME : 0);
  assert.ok(kept >= sum(splits) - 1, `${kept} s of ${sum(splits)} s`);

  await t.test("and the next power-up writes the next file", async (t) => {
    const next = drive(t, 18);
    await finish(simulate(t, ["--board", "stellaris", "--card", image, ...next]));
    assertSameLaps(fromCard(t, image, "LAPS0002.TXT"), onHost(t, ...next));
    assertSameLaps(fromCard(t, image), dir);
  });
});

test("a card that fills up is reported and keeps its laps, and timing goes on", async (t) => {
  const [log, image] = [drive(t, 26), crowdedCard(t, 16 * 1024)];
  const [{ messages }, expected] = [await onBoard(t, "stellaris", "--card", image, ...log), onHost(t, ...log)];
  assert.match(messages, /lap 1: [^]*the card is full[^]*lap 3: /);
  assertTimed(messages, expected);
  const dir = fromCard(t, image);
  assert.deepEqual(times(dir), times(expected).slice(0, 1));
  assert.equal(csv(dir, finished(dir)[0]), csv(expected, finished(expected)[0]));
});

for (const [what, card, report] of [
  ["full", (t) => ["--card", crowdedCard(t, 0)], /the card is full/],
  ["missing", () => ["--no-card"], /there is no card/],
]) {
  test(`a card that is ${what} from the start is reported, and timing goes on`, async (t) => {
    const log = drive(t, 18);
    const sim = await finish(simulate(t, ["--board", "stellaris", ...card(t), ...log]));
    assert.match(sim.err, report);
    assertTimed(sim.err, onHost(t, ...log));
  });
}

for (const board of BOARDS) {
  test(`${board} drops nothing while its medium stalls`, async (t) => {
    const log = drive(t, 17);
    assertSameLaps((await onBoard(t, board, "--real-time", "--stalls", ...log)).dir, onHost(t, ...log));
  });
}

test("the sensor adds its channel and rows between the fixes, and moves no lap time", async (t) => {
  const log = drive(t, 17);
  const [{ dir }, expected] = [await onBoard(t, "stellaris", "--real-time", "--sensor", ...log), onHost(t, ...log)];
  assert.deepEqual(times(dir), times(expected));
  const [[lap], [plain]] = [finished(dir), finished(expected)];
  assert.deepEqual(lap.headers, [...plain.headers, "RPM"]);
  assert.ok(lap.count > plain.count, `${lap.count} rows`);
  assert.ok(Math.abs(lap.distance / plain.distance - 1) < 0.02, `${lap.distance} m against ${plain.distance} m`);
  const rpms = new Set(readRows(join(dir, lap.csvFile)).map((row) => row.RPM));
  assert.ok(rpms.has(6000) && rpms.has(12000), [...rpms].join());
  assert.equal(laps(dir).length, laps(expected).length);
});

test("in a replay, the sensor adds its channel to the host's rows", async (t) => {
  const log = drive(t, 18);
  const [{ dir }, expected] = [await onBoard(t, "microbit", "--sensor", ...log), onHost(t, ...log)];
  for (const lap of laps(expected)) assert.equal(csv(dir, lap).replace(/,[^,\n]*$/gm, ""), csv(expected, lap));
});

test("a queue too small for the stalls counts the rows that it drops, and keeps the lap times", async (t) => {
  const log = drive(t, 17);
  const [{ dir, messages }, expected] = [await onBoard(t, "microbit", "--real-time", "--stalls", "--sensor", ...log), onHost(t, ...log)];
  assert.deepEqual(times(dir), times(expected));
  assert.ok(finished(dir).some((lap) => lap.droppedRows > 0));
  for (const lap of finished(dir)) {
    const frames = readRows(join(dir, lap.csvFile)).map((row) => row.FRAME);
    assert.ok(lap.droppedRows >= frames.at(-1) - frames[0] + 1 - frames.length);
    assert.equal(messages.includes(` ${lap.droppedRows} rows were dropped`), lap.droppedRows > 0);
  }
});

for (const signal of ["SIGINT", "SIGKILL"]) {
  test(`${signal} leaves no QEMU running`, { skip: process.platform !== "linux" }, async (t) => {
    const sim = simulate(t, ["--real-time"]);
    await sim.says(/timing on Demo Ring/);
    assert.equal(sim.qemus().length, 1);
    await sim.stop(signal);
    await until("QEMU to end", () => sim.qemus().length === 0);
  });
}

test("a missing QEMU gets the command that installs it", (t) => {
  const tools = join(folder(t), "bin");
  mkdirSync(tools);
  const paths = process.env.PATH.split(delimiter).filter((path) => existsSync(path));
  const programs = new Map(paths.reverse().flatMap((path) => readdirSync(path).map((name) => [name, join(path, name)])));
  programs.delete("qemu-system-arm");
  programs.forEach((path, name) => symlinkSync(path, join(tools, name)));

  // Cargo would build some dependencies again for another PATH.
  run(SIM, [...SIM_ARGS, "--help"], { cwd: ROOT });
  const sim = spawnSync(process.env.LAPGATE_SIM ?? join(BINARIES, "lapgate-sim"), { cwd: ROOT, env: { ...process.env, PATH: tools } });
  assert.equal(sim.status, 1);
  assert.match(sim.stderr.toString(), /QEMU is missing[^]*apt-get install qemu-system-arm/);
});
