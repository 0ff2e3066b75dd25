// Drivers and observers come and go, while `serve` is watched for growth in memory and open files.
// usage: node soak.js [MINUTES]

import { io } from "socket.io-client";
import { GENERATED, Game } from "./game.js";
import { RELEASE, scoped, serveRelease, usage } from "./measure.js";
import { run, sleep } from "./support.js";

const MINUTES = Number(process.argv[2] ?? 10);
const [DRIVERS, OBSERVERS, PERIODS] = [8, 4, 10];
const STAGE = GENERATED.slice(0, 41);
const CARS = JSON.stringify(Array(1000).fill("a".repeat(53)));

const end = Date.now() + MINUTES * 60_000;
const totals = { drivers: 0, observers: 0, heard: 0 };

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

async function driver(server, visit) {
  const socket = await connect(`${server.url}/users`, "websocket");
  socket.emit("carsInfo", CARS);
  const game = new Game(socket, STAGE).load(9 + (visit % 30));
  // No two speeds are the same, since a folder keeps identical runs only once.
  const [givesUp, speed] = [visit % 3 === 0, 120 + visit / 1000];
  // One second of the game at a time: a run takes a few seconds, and the load stays light.
  for (let along = game.along; along < game.length * (givesUp ? 0.5 : 1); along += 120) {
    game.drive(along / game.length, speed);
    await sleep(1000);
  }
  if (!givesUp) game.finish(speed);
  await sleep(300);
  leave(socket, visit);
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

async function watch(server) {
  console.log("minute  drivers  observers  most MiB  most files");
  for (let period = 1; period <= PERIODS; period++) {
    const samples = [];
    for (; Date.now() < end - ((PERIODS - period) * MINUTES * 60_000) / PERIODS; await sleep(250)) samples.push(usage(server.pid));
    const most = (field) => Math.max(...samples.map((sample) => sample[field]));
    const cells = [((period * MINUTES) / PERIODS).toFixed(1), totals.drivers, totals.observers, most("memory").toFixed(1), most("files")];
    console.log(cells.map((cell, at) => String(cell).padStart([6, 9, 11, 10, 12][at])).join(""));
  }
}

await scoped(async (scope) => {
  const server = await serveRelease(scope);
  const report = (moment, { memory, files } = usage(server.pid)) => console.log(`${moment}: ${memory.toFixed(1)} MiB, ${files} open files`);
  report("before the first visitor");
  const crowd = (count, kind, visitor) => Array.from({ length: count }, (_, at) => comeAndGo(server, kind, visitor, at * 700));
  await Promise.all([watch(server), ...crowd(DRIVERS, "drivers", driver), ...crowd(OBSERVERS, "observers", observer)]);
  await sleep(10_000);
  report("ten seconds after the last");
  const laps = JSON.parse(run(RELEASE, ["laps", "--json", server.dir]).stdout).filter((lap) => !lap.ideal);
  const finished = laps.filter((lap) => lap.completed).length;
  console.log(`${totals.drivers} drivers left ${laps.length} runs, ${finished} of them finished; observers heard ${totals.heard} events`);
  if (laps.length !== totals.drivers) process.exitCode = 1;
});
