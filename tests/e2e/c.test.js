// The C library: its example under QEMU, and programs in C and C++ on this computer.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { folder, LAPGATE, lapgate, laps, LOGS, needsLogs, ROOT, run } from "./support.js";
import { driveNmea, driveUbx } from "./ubx.js";

const [SIM, ...SIM_ARGS] = process.env.LAPGATE_SIM ? [process.env.LAPGATE_SIM] : ["cargo", "sim"];
const LIBRARY = join(ROOT, "core/c");
const built = new Set();

/** Builds a CMake project of the library's once, and gives its folder. They all share one for cargo. */
function build(name, source, ...settings) {
  const output = join(LIBRARY, "target/cmake", name);
  if (!built.has(name)) {
    run("cmake", ["-S", join(LIBRARY, source), "-B", output, `-DLAPGATE_CARGO_DIR=${join(LIBRARY, "target")}`, ...settings]);
    assert.doesNotMatch(run("cmake", ["--build", output]).stderr.toString(), /warning/);
    built.add(name);
  }
  return output;
}

const example = () => build("example", "example");
const program = (name) => join(build("tests", "tests"), name);

function record(t, args, input) {
  const dir = folder(t);
  run(LAPGATE, ["record", ...args, "-o", dir], { input });
  return dir;
}

const finished = (dir) => laps(dir).filter((lap) => lap.completed && !lap.ideal);

function assertSameLaps(dir, expected) {
  const whole = (path) => laps(path).map((lap) => [lap.csvFile, lap.lapTime, lap.sectorsTime, lap.valid, lap.droppedRows, readFileSync(join(path, lap.csvFile), "latin1")]);
  assert.ok(finished(expected).length >= 2);
  assert.deepEqual(whole(dir), whole(expected));
}

function assertExampleMatchesHost(t, args) {
  const sim = run(SIM, [...SIM_ARGS, "--elf", join(example(), "logger.elf"), ...args], { cwd: ROOT });
  const expected = record(t, args);
  assertSameLaps(record(t, ["-"], sim.stdout), expected);
  assert.equal(sim.stderr.toString().match(/^lap \d+: \d:\d\d\.\d{3}/gm).length, finished(expected).length);
}

test("the C example gives the host's lap files from NMEA", (t) => {
  assertExampleMatchesHost(t, driveNmea(folder(t), 18));
});

test("the C example gives the host's lap files from UBX", (t) => {
  assertExampleMatchesHost(t, driveUbx(folder(t), 18, 10));
});

test("the C example gives the host's lap files from a real log", needsLogs, (t) => {
  const dir = join(LOGS, "orlando-nmea-short");
  assertExampleMatchesHost(t, ["--track", join(dir, "track.toml"), join(dir, "log.nmea")]);
});

test("on a chip the library defines the header's functions, and neither defines nor needs anything else", () => {
  const toolchain = `-DCMAKE_TOOLCHAIN_FILE=${join(LIBRARY, "example/cortex-m4f.cmake")}`;
  const forM0 = build("m0", ".", toolchain, "-DCMAKE_C_FLAGS=-mcpu=cortex-m0 -mthumb", "-DLAPGATE_RUST_TARGET=thumbv6m-none-eabi");
  const header = readFileSync(join(LIBRARY, "include/lapgate.h"), "utf8");
  const declared = [...header.matchAll(/^int (\w+)\(/gm)].map(([, name]) => `${name} T`).sort();
  for (const dir of [forM0, join(example(), "lapgate")]) {
    const listing = run("arm-none-eabi-nm", ["--extern-only", "--portability", join(dir, "liblapgate.a")]).stdout.toString();
    assert.deepEqual(listing.match(/^\S+ \w/gm).sort(), declared);
  }
});

test("each call answers right and wrong arguments", () => {
  run(program("calls"), []);
});

test("from C++, another thread takes the stream, and the card keeps the track and the best lap", (t) => {
  const card = folder(t);
  const args = driveUbx(folder(t), 120);
  const [, track, log] = args;
  const replay = "#replay*D937F4F2\n";
  const powerUp = () => run(program("replay"), [], { cwd: card, input: Buffer.concat([Buffer.from(replay), readFileSync(log)]) });
  writeFileSync(join(card, "TRACK.TXT"), lapgate("track", track));

  const first = powerUp();
  const expected = record(t, args);
  const times = finished(expected).map((lap) => Math.round(lap.lapTime * 1e6));
  const told = first.stderr.toString();
  assert.deepEqual(finished(record(t, ["-"], first.stdout)).map((lap) => lap.sectorsTime), finished(expected).map((lap) => lap.sectorsTime));
  assert.deepEqual(told.match(/^lap .*/gm), times.map((time, index) => `lap ${index + 1} ${time}`));
  assert.match(told, /^track Circle$/m);
  assert.doesNotMatch(told, /^best|gap in lap 1$/m);
  assert.match(readdirSync(card).sort().join(), /[0-9A-F]{8}\.BST/);

  assert.match(powerUp().stderr.toString(), new RegExp(`^best ${Math.min(...times)}\ngap in lap 1$`, "m"));
});
