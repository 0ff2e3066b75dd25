// `lapgate serve`, recording, beside a plain forwarding server on npm's socket.io. Every driver drives one whole run at 60 Hz.
// The two take turns, and each figure is the median of their rounds.
// usage: node relay-bench.js [DRIVERSxOBSERVERS]...

import { once } from "node:events";
import { connect } from "node:net";
import { fileURLToPath } from "node:url";
import { GENERATED, Game } from "./game.js";
import { RELEASE, scoped, serveRelease, usage } from "./measure.js";
import { defer, listening, run, sleep, start, until } from "./support.js";

const SIZES = process.argv.length > 2 ? process.argv.slice(2) : ["1x1", "20x20", "64x50"];
const PLAIN = fileURLToPath(new URL("plain-relay.js", import.meta.url));
const STAGE = GENERATED.slice(0, 20);
const DRAIN_MS = 3000;
const ROUNDS = 3;

// The load shares the machine with the server, so it parses no JSON: each update ends in the microsecond of its sending.
const DIGITS = 10;
const micros = () => 10 ** (DIGITS - 1) + Math.round(performance.now() * 1000);
const STAMP_KEY = Buffer.from('nt":').readUInt32LE();
const inbox = Buffer.alloc(1 << 20);

/** A text frame whose mask is zero, so that the stamp can be written in place. */
function frame(text) {
  const body = Buffer.from(text);
  const length = body.length < 126 ? [0x80 | body.length] : [0x80 | 126, body.length >> 8, body.length & 255];
  return Buffer.concat([Buffer.from([0x81, ...length, 0, 0, 0, 0]), body]);
}

function script() {
  const [setup, updates] = [[], []];
  const encode = (name, data) => frame(`42/users,${JSON.stringify([name, data])}`);
  const emit = (name, data) => (name === "stageUpdate" ? updates.push(encode(name, { ...data, sent: micros() })) : setup.push(encode(name, data)));
  new Game({ emit }, STAGE).load().finish(50);
  return { setup: Buffer.concat(setup), updates };
}

/** Joins a namespace over a bare socket, and calls `onUpdate` with the microseconds that each update took. */
async function join(scope, port, namespace, onUpdate) {
  let [rest, isUpgraded, hasJoined] = [Buffer.alloc(0), false, false];
  const read = (count) => {
    const now = micros();
    const bytes = rest.length ? Buffer.concat([rest, inbox.subarray(0, count)]) : inbox.subarray(0, count);
    let at = 0;
    if (!isUpgraded && (isUpgraded = bytes.includes("\r\n\r\n"))) at = bytes.indexOf("\r\n\r\n") + 4;
    while (isUpgraded && at + 2 <= bytes.length) {
      const isLong = bytes[at + 1] === 126;
      const body = at + (isLong ? 4 : 2);
      const end = body + (isLong ? (bytes[at + 2] << 8) | bytes[at + 3] : bytes[at + 1]);
      if (end > bytes.length) break;
      const stamp = end - "}}]".length - DIGITS;
      if (isLong && bytes.readUInt32LE(stamp - 4) === STAMP_KEY) {
        let sent = 0;
        for (let digit = stamp; digit < stamp + DIGITS; digit++) sent = sent * 10 + bytes[digit] - 48;
        onUpdate(now - sent);
      } else {
        const kind = bytes.latin1Slice(body, Math.min(body + 2, end));
        if (kind === "0{") socket.write(frame(`40${namespace},`));
        if (kind === "2") socket.write(frame("3"));
        if (kind === "40") hasJoined = true;
      }
      at = end;
    }
    rest = Buffer.from(bytes.subarray(at));
  };
  const socket = connect({ port, host: "127.0.0.1", noDelay: true, onread: { buffer: inbox, callback: read } });
  defer(scope, () => socket.destroy());
  await once(socket, "connect");
  socket.on("error", () => {});
  const upgrade = "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==";
  socket.write(`GET /socket.io/?EIO=4&transport=websocket HTTP/1.1\r\nHost: 127.0.0.1:${port}\r\n${upgrade}\r\n\r\n`);
  await until(namespace, () => hasJoined);
  return socket;
}

/** The drivers' turns are spread evenly over each sixtieth of a second, as separate games' would be. */
async function play(drivers, updates) {
  const began = performance.now();
  for (let turn = 0; turn < drivers.length * updates.length; turn++) {
    const wait = began + (turn * 1000) / 60 / drivers.length - performance.now();
    if (wait > 0 || turn % drivers.length === 0) await sleep(Math.max(wait, 0));
    const update = Buffer.from(updates[Math.floor(turn / drivers.length)]);
    update.latin1Write(String(micros()), update.length - "}]".length - DIGITS);
    drivers[turn % drivers.length].write(update);
  }
}

async function trial(scope, server, driverCount, observerCount) {
  const { setup, updates } = script();
  const delays = new Uint32Array(driverCount * observerCount * updates.length);
  let delivered = 0;
  const crowd = (length, ...how) => Promise.all(Array.from({ length }, () => join(scope, server.port, ...how)));
  await crowd(observerCount, "/controllers", (delay) => (delays[delivered++] = delay));
  const drivers = await crowd(driverCount, "/users", () => {});
  drivers.forEach((driver) => driver.write(setup));
  await sleep(500);

  const before = usage(server.pid);
  await play(drivers, updates);
  const deadline = Date.now() + DRAIN_MS;
  // The wait is never less than half a second, so that saving the runs is counted.
  do await sleep(500);
  while (delivered < delays.length && Date.now() < deadline);
  const after = usage(server.pid);

  const sorted = delays.slice(0, delivered).sort();
  const percentile = (share) => sorted[Math.floor(share * sorted.length)] / 1000;
  const cpu = ((after.cpu - before.cpu) * 1e6) / delivered;
  return { cpu, peak: after.peak, p50: percentile(0.5), p99: percentile(0.99), delivered, missing: delays.length - delivered };
}

function show(name, { cpu, peak, p50, p99, delivered, missing }) {
  const cell = (value, decimals) => value.toFixed(decimals).padStart(8);
  const delay = `p50 ${cell(p50, 2)} ms  p99 ${cell(p99, 2)} ms`;
  console.log(`  ${name.padEnd(9)} ${cell(cpu, 2)} µs CPU a message ${cell(peak, 1)} MiB  ${delay}  ${delivered} delivered, ${missing} not`);
}

async function ourTrial(scope, drivers, observers) {
  const server = await serveRelease(scope);
  const outcome = await trial(scope, server, drivers, observers);
  await server.stop();
  const laps = JSON.parse(run(RELEASE, ["laps", "--json", server.dir]).stdout);
  return { ...outcome, runs: laps.filter((lap) => lap.completed && !lap.ideal).length };
}

/** Counts are summed, so that no round's loss is hidden. */
function summary(rounds) {
  const median = (field) => rounds.map((round) => round[field]).sort((a, b) => a - b)[rounds.length >> 1];
  const sum = (field) => rounds.reduce((total, round) => total + round[field], 0);
  return { cpu: median("cpu"), peak: median("peak"), p50: median("p50"), p99: median("p99"), delivered: sum("delivered"), missing: sum("missing"), runs: sum("runs") };
}

for (const size of SIZES) {
  const [drivers, observers] = size.split("x").map(Number);
  const [ourRounds, theirRounds] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    ourRounds.push(await scoped((scope) => ourTrial(scope, drivers, observers)));
    theirRounds.push(await scoped(async (scope) => trial(scope, await listening(start(scope, process.execPath, [PLAIN])), drivers, observers)));
  }
  const [ours, theirs] = [summary(ourRounds), summary(theirRounds)];
  console.log(`${drivers} drivers x ${observers} observers; lapgate recorded ${ours.runs} finished runs in ${ROUNDS} rounds`);
  show("lapgate", ours);
  show("socket.io", theirs);
  const share = (field) => (ours[field] / theirs[field]).toFixed(2);
  if (drivers > 1) console.log(`  CPU ${share("cpu")} of socket.io's (goal: 0.20), memory ${share("peak")} (goal: 0.25)`);
}
