// Input at each limit works, and input past it is refused by name. Memory and CPU time are capped throughout.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { LAPGATE, folder, laps, listening, raw, start, until } from "./support.js";

const MIB = 1 << 20;
const needsPrlimit = { skip: spawnSync("prlimit", ["--version"]).status !== 0 && "prlimit is missing" };
const limited = (name, body) => test(name, needsPrlimit, body);

/** CPU time, unlike the wall clock's, does not depend on how busy the machine is. */
const caps = ({ mebibytes = 64, seconds = 5 } = {}) => [`--data=${mebibytes * MIB}`, `--cpu=${seconds}`, "--core=0", LAPGATE];
const capped = (args, limits) => spawnSync("prlimit", [...caps(limits), ...args], { encoding: "utf8", maxBuffer: 1 << 28, timeout: 120_000 });

function accepted(args, limits) {
  const { status, signal, stderr, stdout } = capped(args, limits);
  assert.equal(status, 0, `${signal} ${stderr.slice(0, 500)}`);
  return stdout;
}

function refused(args, message) {
  const { status, signal, stderr } = capped(args);
  assert.equal(status, 1, `${signal} ${stderr.slice(0, 500)}`);
  assert.match(stderr, message);
  assert.ok(stderr.length < 500, "the message is short");
}

/** Writes a file. With a size, it is made that long with a hole, which takes no room on the disk. */
function file(t, name, text, size) {
  const path = join(folder(t), name);
  writeFileSync(path, text);
  if (size) truncateSync(path, size);
  return path;
}

const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));
const record = (t, log, ...args) => ["record", log, ...args, "-o", folder(t)];

/** A circle of 500 m that takes 128 s. */
const circle = (seconds) => [Math.cos, Math.sin].map((part) => (500 * part((seconds * Math.PI) / 64)).toFixed(2));
const circling = (steps, hertz = 1) => `time,x,z\n${times(steps, (step) => `${step / hertz},${circle(step / hertz - 2.5)}\n`).join("")}`;
const gates = (count) =>
  times(count, (at) => {
    const [x, z] = circle((128 * at) / count);
    return `[[gates]]\nx = ${x}\nz = ${z}\nheading = ${(360 - (360 * at) / count) % 360}\n`;
  }).join("");

const WIDE_LOGS = {
  "log.csv": (count) => `time,x,z${times(count - 2, (at) => `,c${at}`).join("")}\n${times(3, (step) => `${step},${step},0${",1".repeat(count - 2)}\n`).join("")}`,
  "log.vbo": (count) =>
    `[column names]\ntime lat long${times(count, (at) => ` c${at}`).join("")}\n[data]\n${times(3, (step) => `12000${step}.00 3000.0${step} 100.0${" 1".repeat(count)}\n`).join("")}`,
  "log.gpx": (count) =>
    `<gpx><trk><trkseg>${times(3, (step) => `<trkpt lat="50.000${step}" lon="5"><time>2024-01-01T12:00:0${step}Z</time><extensions>${times(count, (at) => `<c${at}>1</c${at}>`).join("")}</extensions></trkpt>\n`).join("")}</trkseg></trk></gpx>`,
};

limited("2,048 channels are recorded, read again and exported, and one more is refused", (t) => {
  const args = record(t, file(t, "log.csv", WIDE_LOGS["log.csv"](2048)));
  accepted(args);
  const dir = args.at(-1);
  assert.equal(laps(dir)[0].headers.length, 10 + 2048);
  accepted(record(t, dir, "--frequency", "1"));
  accepted(["export", dir, "--to", "parquet", "-o", join(folder(t), "laps.parquet")]);
  refused(record(t, file(t, "log.csv", WIDE_LOGS["log.csv"](2049))), /log\.csv.*limit of 2,048/);
});

for (const [name, make] of Object.entries(WIDE_LOGS)) {
  limited(`${name} may have 2,000 channels, but not 2,100 or 100,000`, (t) => {
    const args = record(t, file(t, name, make(2000)));
    accepted(args);
    assert.ok(laps(args.at(-1))[0].headers.includes("C1997"));
    for (const count of [2100, 100_000]) refused(record(t, file(t, name, make(count))), /limit of 2,048/);
  });
}

limited("64 sectors are timed, and one more is refused in a track or in metadata", (t) => {
  const log = file(t, "log.csv", circling(540, 4));
  const args = record(t, log, "--track", file(t, "track.toml", gates(64)));
  accepted(args);
  const lap = laps(args.at(-1)).find((lap) => lap.valid);
  assert.deepEqual(lap.sectorsTime.map(Math.round), Array(64).fill(2));
  for (const count of [65, 15_000]) refused(record(t, log, "--track", file(t, "track.toml", gates(count))), /track\.toml.*sectors are over the limit of 64/);
  refused(["laps", file(t, "lap.csv.metadata", JSON.stringify({ ...lap, sectorsTime: Array(65).fill(2) }))], /metadata.*65 sectors are over the limit of 64/);
});

limited("a stage has one gate more than its 64 sectors", (t) => {
  const log = file(t, "log.csv", circling(540, 4));
  const stage = (count) => record(t, log, "--track", file(t, "track.toml", `kind = "stage"\n${gates(count)}`));
  const args = stage(65);
  accepted(args);
  assert.equal(laps(args.at(-1)).find((lap) => lap.valid).sectorsTime.filter(Boolean).length, 64);
  refused(stage(66), /65 sectors are over the limit of 64/);
});

limited("a line of 1 MiB is read, and one byte more is refused", (t) => {
  const log = (length) => record(t, file(t, "log.csv", `${circling(50)}${"50,1,".padEnd(length - 1, " ")}1\n51,2,2\n`));
  const args = log(MIB);
  accepted(args);
  assert.equal(laps(args.at(-1))[0].count, 52);
  refused(log(MIB + 1), /log\.csv.*line 52.*limit of 1 MiB/);
});

for (const [format, head] of Object.entries({
  "an unknown format": "",
  "a table": circling(50),
  "a quoted cell": `${circling(50)}50,"`,
  VBO: WIDE_LOGS["log.vbo"](1),
  "a VBO header": "[header]\n",
  GPX: "<gpx>\n<trk><name>",
})) {
  limited(`a line of 4 GiB in ${format} is refused`, (t) => refused(record(t, file(t, "log", head, 4096 * MIB)), /limit of 1 MiB/));
}

limited("a track or metadata file of 1 MiB is read, and a larger one is refused", (t) => {
  const log = file(t, "log.csv", circling(140));
  const cases = [
    ["track.toml", gates(2), (path) => record(t, log, "--track", path)],
    ["lap.csv.metadata", '{"lapTime": 60, "completed": true}', (path) => ["laps", path]],
  ];
  for (const [name, text, command] of cases) {
    assert.match(accepted(command(file(t, name, text.padEnd(MIB)))), /2:08\.0|1:00\.0/);
    refused(command(file(t, name, text.padEnd(MIB + 1))), new RegExp(`${name}.*limit of 1 MiB`));
    refused(command(file(t, name, text, 4096 * MIB)), /limit of 1 MiB/);
  }
});

limited("deep nesting within 1 MiB is an error, not a crash", (t) => {
  refused(["laps", file(t, "lap.csv.metadata", `{"other": ${"[".repeat(MIB / 2)}`)], /lap\.csv\.metadata/);
  refused(record(t, file(t, "log.csv", circling(3)), "--track", file(t, "track.toml", `gates = ${"[".repeat(MIB / 2)}`)), /track\.toml/);
});

limited("a lap that is larger than the memory is recorded and read", (t) => {
  const limits = { mebibytes: 32, seconds: 60 };
  const log = file(t, "log.csv", `time,x,z\n${times(400_000, (step) => `${step / 100},${step / 4},0\n`).join("")}`);
  const args = record(t, log);
  accepted(args, limits);
  const [lap] = laps(args.at(-1));
  assert.equal(lap.count, 400_000);
  assert.ok(readFileSync(join(args.at(-1), lap.csvFile)).length > limits.mebibytes * MIB);
  accepted(["export", args.at(-1), "--to", "parquet", "-o", join(folder(t), "laps.parquet")], { ...limits, mebibytes: 48 });
});

limited("a relay passes an event of 32 MiB, drops the sender of a larger one, and goes on", async (t) => {
  const command = [...caps({ mebibytes: 512, seconds: 60 }), "serve", "--listen", "127.0.0.1:0", "-o", folder(t)];
  // The threads' stacks count as memory, so their number must not depend on the machine.
  const server = await listening(start(t, "prlimit", command, { env: { ...process.env, TOKIO_WORKER_THREADS: "2" } }));
  const [observer, greedy, mod] = [await raw(t, server.port, "/controllers"), await raw(t, server.port), await raw(t, server.port)];
  greedy.emit("carsInfo", "x".repeat(32 * MIB + 2048));
  await greedy.closed;
  mod.emit("carsInfo", "y".repeat(32 * MIB - 2));
  const sizes = () => observer.frames.filter((frame) => frame.includes('["carsInfo"')).map((frame) => JSON.parse(frame.slice(15))[1].data.length);
  await until("the large event", () => sizes().length > 0, 60);
  assert.deepEqual(sizes(), [32 * MIB - 2]);
  assert.equal(await server.stop(), 0);
  assert.match(server.err, /32 MiB/);
});
