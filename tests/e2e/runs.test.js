// What a run becomes, on the wire and on the disk.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import WebSocket from "ws";
import { GENERATED, Game } from "./game.js";
import { LAPGATE, LOGS, client, defer, folder, lapgate, laps, needsLogs, outline, raw, readRows, serve, start, until } from "./support.js";

/** Plays a script into a relay of its own, and gives the driven laps and the inferred ends. */
async function play(t, script, waypoints) {
  const server = await serve(t);
  const observer = await client(t, `${server.url}/controllers`);
  const game = new Game(await raw(t, server.port), waypoints).load();
  await script(game, server, observer);
  await game.socket.flushed();
  await observer.emitWithAck("getUsers");
  game.socket.ws.send("41/users,");
  await until("the driver to leave", () => observer.heard.at(-1)[0] === "userLeft");
  assert.equal(await server.stop(), 0);
  const told = (name) => observer.named(name).map(({ data }) => data);
  const driven = laps(server.dir).filter((lap) => !lap.ideal);
  return { game, server, driven, kinds: outline(server.dir).map((line) => line.split(" ")[0]), starts: told("eventStart"), ends: told("eventOver") };
}

const listed = (dir) => JSON.parse(execFileSync(LAPGATE, ["laps", dir, "--json"]));
const near = (actual, expected, within = 0.001) => assert.ok(Math.abs(actual - expected) <= within, `${actual} is not ${expected}`);

test("a clock at 0 is no run, however the car moves", async (t) => {
  const { kinds, starts } = await play(t, (game) => game.rollOut().rollOut());
  assert.deepEqual([kinds, starts], [[], []]);
});

test("a frozen clock and a rolling car near the end are a finish, with every field a channel", async (t) => {
  const { game, server, driven: [lap], kinds, starts, ends } = await play(t, (game) => game.finish());
  assert.deepEqual(kinds, ["valid", "ideal"]);
  assert.deepEqual(ends, [{ inferred: true, terminalDamage: false, finalTime: game.time, penalties: 0 }]);
  assert.deepEqual([starts.length, starts[0].inferred, starts[0].levelData], [1, true, { id: 9, name: "Finland Noormarkku, eastbound" }]);
  near(lap.lapTime, game.time);
  near(lap.sectorsTime[1], game.length / 3 / 30, 0.002);
  const row = readRows(join(server.dir, "driver 1", lap.csvFile))[100];
  assert.equal(Object.keys(row).length, 10 + 34);
  assert.deepEqual([row.SPEED, row.THROTTLE, row.STEERINGINPUT, row.GEAR, row.TEMPERATUREFRONT, row.CANSHIFTAGAIN, row.ROTATIONZ], [108, 75, -25, 3, 180, 1, NaN]);
});

test("a frozen clock and a rolling car far from the end are no finish", async (t) => {
  assert.deepEqual((await play(t, (game) => game.drive(0.5).rollOut())).kinds, ["unfinished"]);
});

test("a driver's own eventOver ends the run, and nothing is inferred beside it", async (t) => {
  const over = { terminalDamage: false, finalTime: 31.25, penalties: 2 };
  const { driven, kinds, starts, ends } = await play(t, (game) => {
    game.socket.emit("eventStart", { own: true });
    game.drive(0.5).socket.emit("eventOver", { ...over, terminalDamage: true });
    game.drive(0.6).countdown().socket.emit("eventStart", { own: true });
    game.drive(0.9, 60).socket.emit("eventOver", over);
    game.rollOut();
  });
  assert.deepEqual([kinds, driven[1].lapTime, driven[1].penalties], [["unfinished", "valid", "ideal"], 31.25, 2]);
  assert.deepEqual([starts, ends.length], [[{ own: true }, { own: true }], 2]);
});

test("a pause changes nothing, nor do two updates with one time", async (t) => {
  const { game, driven, ends } = await play(t, (game) => {
    game.drive(0.5).pause().drive(0.95);
    game.along += 0.5;
    game.update(30).pause().finish();
  });
  assert.deepEqual([driven.length, driven[0].valid, ends.length], [1, true, 1]);
  near(driven[0].lapTime, game.time);
});

test("a slow frame near the end is no finish, however long", async (t) => {
  const { game, driven, kinds } = await play(t, (game) => {
    for (const [share, steps] of [[0.85, 4], [0.9, 120]]) {
      game.drive(share).repeat(steps, () => ((game.along += 0.5), game.update(30)));
      game.time += steps / 60;
    }
    game.finish();
  });
  assert.deepEqual(kinds, ["valid", "ideal"]);
  near(driven[0].lapTime, game.time);
});

test("a wreck near the end is a retirement once a run has gone further", async (t) => {
  const { game, server } = await play(t, (game) => game.drive(0.85).rollOut().countdown().finish());
  const [wreck, run, ideal] = listed(server.dir);
  assert.deepEqual([wreck.completed, wreck.invalidReason, wreck.sectorsTime[2], run.valid], [false, "stopped short of the finish", null, true]);
  near(ideal.lapTime, game.time);
});

/** Loads a stage into one relay, and drives these waypoints into the next one in that folder. */
async function restarted(t, waypoints) {
  const first = await serve(t);
  await new Game(await raw(t, first.port)).load().socket.flushed();
  assert.equal(await first.stop(), 0);
  const server = await serve(t, { dir: first.dir });
  const game = new Game(await raw(t, server.port), waypoints).countdown().finish();
  await until("the run", () => server.err.includes("saved"));
  assert.equal(await server.stop(), 0);
  return { game, lap: laps(server.dir)[0], isTold: server.err.includes("Load the stage again") };
}

test("a stage outlasts a restart of the relay, where the path proves it", async (t) => {
  const { game, lap, isTold } = await restarted(t, GENERATED);
  assert.deepEqual([lap.trackName, lap.valid, lap.sectorsTime.every(Boolean), isTold], ["Finland Noormarkku, eastbound", true, true, false]);
  near(lap.lapTime, game.time);
});

/** Waits for a frame of the live view with a car that passes a test, and gives that car. */
async function liveCar(t, relay, passes) {
  const ws = new WebSocket(`ws://127.0.0.1:${relay.port}/data/live`);
  defer(t, () => ws.terminate());
  let cars = [];
  ws.on("error", () => {}).on("message", (frame) => (cars = Object.values(JSON.parse(frame.toString()).cars)));
  return until("the car", () => cars.find(passes));
}

test("a forwarder that has restarted tells the league the stage that it remembers", async (t) => {
  const first = await serve(t);
  await new Game(await raw(t, first.port)).load().socket.flushed();
  assert.equal(await first.stop(), 0);
  const league = await serve(t);
  const forwarder = await serve(t, { dir: first.dir, args: ["--forward", league.url] });
  new Game(await raw(t, forwarder.port)).countdown().drive(0.5);
  for (const relay of [forwarder, league]) {
    const car = await liveCar(t, relay, (car) => car.sector === 1);
    assert.equal(car.track, "Finland Noormarkku, eastbound");
  }
});

test("the tower takes the name that the organiser gives to a stage", async (t) => {
  const relay = await serve(t);
  new Game(await raw(t, relay.port)).load(16).finish();
  assert.equal((await liveCar(t, relay, (car) => car.venue)).venue.name, "Sardinia 2, eastbound");
  lapgate("stage", "Sardinia 2", "--name", "Villacidro", "-o", relay.dir);
  assert.equal((await liveCar(t, relay, (car) => car.venue?.name === "Villacidro")).position, 1);
});

for (const [road, waypoints] of [
  ["the reverse stage", GENERATED.toReversed()],
  ["a road that only begins alike", GENERATED.map(([x, y, z], at) => [x, y, z + 10 * Math.max(0, at - 30)])],
]) {
  test(`after a restart of the relay, a run on ${road} is not valid and the driver is told`, async (t) => {
    const { lap, isTold } = await restarted(t, waypoints);
    assert.deepEqual([lap.valid, lap.invalidReason, lap.sectorsTime.some(Boolean), isTold], [false, "unknown stage: load it again", false, true]);
  });
}

test("a client that names no stage but ends its own runs has valid ones", async (t) => {
  const server = await serve(t);
  const game = new Game(await raw(t, server.port)).countdown().drive(0.5);
  game.socket.emit("eventOver", { finalTime: game.time });
  await until("the run", () => server.err.includes("saved"));
  assert.equal(laps(server.dir)[0].valid, true);
});

test("a recovery is a valid run with one penalty", async (t) => {
  const { game, driven: [lap], ends } = await play(t, (game) => game.drive(0.336).recover().finish());
  assert.deepEqual([lap.valid, lap.penalties, ends[0].penalties], [true, 1, 1]);
  near(lap.lapTime, game.time);
  near(lap.sectorsTime[1], (game.length / 3 + 12) / 30 + 5, 0.002);
});

test("a clock that goes back, another level, and leaving from a pause at the finish are unfinished", async (t) => {
  const { kinds, ends, driven } = await play(t, (game) => game.drive(0.4).countdown().drive(0.2).load(10).drive(1).pause());
  assert.deepEqual([kinds, ends], [["unfinished", "unfinished", "unfinished"], []]);
  assert.deepEqual(driven.map((lap) => lap.completedSectors).sort(), [0, 1, 2]);
});

test("missing updates leave the final time, but no time for the sectors whose gate they hid", async (t) => {
  const { game, driven: [lap] } = await play(t, (game) => game.drive(0.1).unseen(0.1 + 153 / game.length).drive(0.6).unseen(0.75).finish());
  assert.deepEqual([lap.valid, lap.penalties, lap.sectorsTime.map(Boolean)], [true, 0, [true, false, false]]);
  near(lap.lapTime, game.time);
});

test("after a reconnect the driver keeps their folder, stage and run", async (t) => {
  const { server, kinds, driven } = await play(t, async (game, server, observer) => {
    await game.drive(0.5).socket.flushed();
    game.socket.ws.terminate();
    await until("the drop", () => observer.named("userLeft").length === 1);
    game.socket = await raw(t, server.port);
    game.finish().countdown().finish(40);
    await until("the stage under the new id", () => observer.named("waypointsGathered").at(-1).user === game.socket.id);
  });
  assert.deepEqual(kinds, ["valid", "valid", "ideal"]);
  assert.ok(driven.every((lap) => lap.trackName.startsWith("Finland") && lap.sectorsTime.every(Boolean)));
  assert.deepEqual(readdirSync(server.dir).filter((name) => !name.startsWith(".")), ["driver 1"]);
});

test("there is one ideal lap for each stage and direction, however often it is driven", async (t) => {
  const { server } = await play(t, (game) => {
    const reversed = new Game(game.socket, GENERATED.toReversed());
    game.finish();
    reversed.load().finish(40);
    game.load().finish(50);
  });
  const ideals = laps(server.dir).filter((lap) => lap.ideal).map((lap) => `${lap.trackName} ${lap.lapTime.toFixed(0)}`);
  assert.deepEqual(ideals.sort(), ["Finland Noormarkku, eastbound 36", "Finland Noormarkku, westbound 45"]);
});

test("a stage that a client calls forward is one with the same stage under its compass name", async (t) => {
  const { server } = await play(t, (game) => {
    game.finish().socket.emit("trackInfo", { name: "Finland Noormarkku, forward" });
    game.countdown().finish(40);
  });
  const runs = listed(server.dir).filter((lap) => !lap.ideal);
  assert.deepEqual(runs.map((lap) => lap.trackName), ["Finland Noormarkku, eastbound", "Finland Noormarkku, forward"]);
  assert.equal(runs[0].trackId, runs[1].trackId);
});

async function threeRuns(t, waypoints) {
  const watched = folder(t);
  let recorder;
  const times = [];
  const { game, server, starts, ends } = await play(t, async (game, server) => {
    recorder = start(t, LAPGATE, ["record", `ws://127.0.0.1:${server.port}`, "-o", watched]);
    await until("the recorder", () => recorder.err.includes("connected to"));
    const runs = [
      () => game.drive(0.36, 60).pause().finish(40),
      () => game.countdown().drive(0.2).countdown().drive(0.3, 40).drive(0.7, 60).finish(40),
      () => game.countdown().drive(0.5, 40).recover().drive(0.6, 40).finish(60),
    ];
    for (const run of runs) {
      times.push(run().time);
      await until("the recorder to keep up", () => recorder.err.split(/\d\.csv/).length > times.length);
    }
  }, waypoints);
  assert.equal(await recorder.stop(), 0);
  assert.deepEqual([starts.length, ends.map((end) => [end.finalTime, end.penalties])], [4, times.map((time, at) => [time, at === 2 ? 1 : 0])]);

  for (const dir of [server.dir, watched]) {
    const [first, restarted, second, third, ideal, ...others] = laps(dir);
    assert.deepEqual([restarted.completed, third.penalties, ideal.ideal, others], [false, 1, true, []]);
    [first, second, third].forEach((lap, at) => near(lap.lapTime, times[at]));
    assert.deepEqual(ideal.idealSectorOrigin, [first.csvFile, second.csvFile, third.csvFile]);
    near(ideal.lapTime, (game.length - 2 * Game.MARGIN) / 60, 0.02);
  }
  const rows = (dir) => laps(dir).map((lap) => readFileSync(join(dir, "driver 1", lap.csvFile), "utf8"));
  assert.deepEqual(rows(watched), rows(server.dir));
}

test("three runs of a generated stage, from serve and from record", (t) => threeRuns(t, GENERATED));
test("three runs of a real stage, from serve and from record", needsLogs, (t) => threeRuns(t, JSON.parse(readFileSync(join(LOGS, "rally-waypoints/waypoints.json")))));
