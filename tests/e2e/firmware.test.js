// The logger firmware under QEMU, against the host on the same log. The cards are made and read with mtools.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { test } from "node:test";
import { BINARIES, folder, LAPGATE, lapgate, laps, LOGS, needsLogs, readRows, ROOT, run, start, until } from "./support.js";

const BOARDS = ["mps2", "microbit", "stellaris"];
const [SIM, ...SIM_ARGS] = process.env.LAPGATE_SIM ? [process.env.LAPGATE_SIM] : ["cargo", "sim"];
/** Long enough for a first build of the firmware. */
const PATIENCE = 600;
const MIB = 1 << 20;

/** A kart on a circle across the equator and the prime meridian, at 10 Hz. No two laps are alike, and each takes about 7.4 s. */
function drive(t, seconds) {
  const [dir, radius, metresPerDegree] = [folder(t), 30, 111_000];
  const place = (angle) => [(radius * Math.sin(angle)) / metresPerDegree, (-radius * Math.cos(angle)) / metresPerDegree];
  const heading = (angle) => (((angle * 180) / Math.PI + 360) % 360).toFixed(2);
  const minutes = (degrees, zeros, sides) => `${zeros}${Math.abs(degrees * 60).toFixed(5).padStart(8, "0")},${sides[Number(degrees < 0)]}`;
  const seal = (body) => `$${body}*${Buffer.from(body).reduce((sum, byte) => sum ^ byte).toString(16).toUpperCase().padStart(2, "0")}\r\n`;

  let text = "";
  for (let step = 0; step <= seconds * 10; step++) {
    const time = step / 10;
    const [angle, turn] = [0.85 * (time - 1.53) + 0.04 * Math.sin(time), 0.85 + 0.04 * Math.cos(time)];
    const [[lat, lon], clock] = [place(angle), new Date(43_200_000 + step * 100).toISOString().slice(11, 23).replaceAll(":", "")];
    const fix = `${minutes(lat, "00", "NS")},${minutes(lon, "000", "EW")}`;
    if (step % 10 === 0) text += seal(`GPGGA,${clock},${fix},1,11,0.9,12.5,M,,M,,`);
    text += seal(`GPRMC,${clock},A,${fix},${((turn * radius * 3.6) / 1.852).toFixed(3)},${heading(angle)},010626,,,A`);
  }
  const gate = (angle) => `[[gates]]\nlat = ${place(angle)[0].toFixed(8)}\nlon = ${place(angle)[1].toFixed(8)}\nheading = ${heading(angle)}\nwidth = 12\n`;
  writeFileSync(join(dir, "log.nmea"), text);
  writeFileSync(join(dir, "track.toml"), `name = "Circle"\nmin_lap = 3\n${[0, 2.1, 4.2].map(gate).join("")}`);
  return session(dir);
}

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

  test(`${board} writes the host's laps of a real log byte for byte`, needsLogs, async (t) => {
    const log = session(join(LOGS, "orlando-nmea-short"));
    assertSameLaps((await onBoard(t, board, ...log)).dir, onHost(t, ...log));
  });
}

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
  const [log, image] = [drive(t, 26), crowdedCard(t, 28 * 1024)];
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
