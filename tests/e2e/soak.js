// Drivers and observers come and go, while `serve` is watched for growth in memory and open files.
// usage: node soak.js [MINUTES] [--dashboard] [--stints]
//   --dashboard  keeps the live view open, for which `serve` holds the standings of all laps
//   --stints     keeps the drivers connected and on one stage

import { parseArgs } from "node:util";
import { io } from "socket.io-client";
import { GENERATED, Game } from "./game.js";
import { RELEASE, scoped, serveRelease, usage } from "./measure.js";
import { run, sleep } from "./support.js";

const { values: options, positionals } = parseArgs({ allowPositionals: true, options: { dashboard: { type: "boolean" }, stints: { type: "boolean" } } });
const MINUTES = Number(positionals[0] ?? 10);
const [DRIVERS, OBSERVERS, PERIODS] = [8, 4, 10];
/** The first periods fill the buffers and the tower, so growth is judged on the others. */
const WARM_UP = 3;
const STAGE = GENERATED.slice(0, 41);
const CARS = JSON.stringify(Array(1000).fill("a".repeat(53)));

const end = Date.now() + MINUTES * 60_000;
const totals = { drivers: 0, runs: 0, observers: 0, heard: 0 };

async function connect(url, transport) {
  const socket = io(url, { transports: [transport], reconnection: false, forceNew: true });
  await new Promise((resolve, reject) => socket.once("connect", resolve).once("connect_error", reject));
  return socket;
}

/** Every other visitor goes without a word, as a crashed program does. */
function leave(socket, visit) {
  if (visit % 2) socket.io.engine.transport.ws?.terminate();
  socket.close();
}

async function drive(game) {
  const number = totals.runs++;
  // No two speeds are the same, since a folder keeps identical runs only once.
  const [givesUp, speed] = [number % 3 === 0, 120 + number / 1000];
  game.countdown();
  // One second of the game at a time: a run takes a few seconds, and the load stays light.
  for (let along = game.along; along < game.length * (givesUp ? 0.5 : 1); along += 120) {
    game.drive(along / game.length, speed);
    await sleep(1000);
  }
  if (!givesUp) game.finish(speed);
  await sleep(300);
}

async function driver(server, visit) {
  const socket = await connect(`${server.url}/users`, "websocket");
  socket.emit("carsInfo", CARS);
  const game = new Game(socket, STAGE).load(9 + (visit % 30));
  do await drive(game);
  while (options.stints && Date.now() < end);
  leave(socket, visit);
}

async function dashboard(server) {
  const frames = (await fetch(`${server.url}/data/live`)).body.getReader();
  while (Date.now() < end) await frames.read();
  await frames.cancel();
}

async function observer(server, visit) {
  const socket = await connect(`${server.url}/controllers`, visit % 5 === 0 ? "polling" : "websocket");
  socket.onAny(() => totals.heard++);
  await (await fetch(server.url)).arrayBuffer();
  if (visit % 7 === 0) socket.io.engine.transport.ws?.pause();
  await sleep(1000 + (visit % 4) * 1500);
  leave(socket, visit);
}

async function comeAndGo(server, kind, visitor, delay) {
  await sleep(delay);
  while (Date.now() < end) await visitor(server, totals[kind]++);
}

/** The slope of the line that fits the samples best, in allocated KiB for each run. */
function growth(samples) {
  const mean = (of) => samples.reduce((sum, sample) => sum + of(sample), 0) / samples.length;
  const [runs, memory] = [mean((sample) => sample.runs), mean((sample) => sample.allocated)];
  return (1024 * mean((sample) => (sample.runs - runs) * (sample.allocated - memory))) / mean((sample) => (sample.runs - runs) ** 2);
}

async function watch(server) {
  const judged = [];
  console.log("minute     runs  observers  most MiB  most files");
  for (let period = 1; period <= PERIODS; period++) {
    const samples = [];
    for (; Date.now() < end - ((PERIODS - period) * MINUTES * 60_000) / PERIODS; await sleep(250)) samples.push({ ...usage(server.pid), runs: totals.runs });
    if (period > WARM_UP) judged.push(...samples);
    const most = (field) => Math.max(...samples.map((sample) => sample[field]));
    const cells = [((period * MINUTES) / PERIODS).toFixed(1), totals.runs, totals.observers, most("memory").toFixed(1), most("files")];
    console.log(cells.map((cell, at) => String(cell).padStart([6, 9, 11, 10, 12][at])).join(""));
  }
  console.log(`growth from run ${judged[0].runs} to run ${judged.at(-1).runs}: ${growth(judged).toFixed(2)} KiB for each run`);
}

await scoped(async (scope) => {
  const server = await serveRelease(scope);
  const report = (moment, { memory, files } = usage(server.pid)) => console.log(`${moment}: ${memory.toFixed(1)} MiB, ${files} open files`);
  report("before the first visitor");
  const crowd = (count, kind, visitor) => Array.from({ length: count }, (_, at) => comeAndGo(server, kind, visitor, at * 700));
  await Promise.all([watch(server), options.dashboard && dashboard(server), ...crowd(DRIVERS, "drivers", driver), ...crowd(OBSERVERS, "observers", observer)]);
  await sleep(10_000);
  report("ten seconds after the last");
  const laps = JSON.parse(run(RELEASE, ["laps", "--json", server.dir]).stdout).filter((lap) => !lap.ideal);
  const finished = laps.filter((lap) => lap.completed).length;
  console.log(`${totals.drivers} drivers left ${laps.length} runs, ${finished} of them finished; observers heard ${totals.heard} events`);
  if (laps.length !== totals.runs) process.exitCode = 1;
});
