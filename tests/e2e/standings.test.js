// A relay's lists say what its folder and its drivers say, whatever changes while it runs.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Game } from "./game.js";
import { LAPGATE, client, folder, lapgate, laps, serve, start, until } from "./support.js";

const data = async (relay, path) => (await fetch(`${relay.url}/data/${path}`)).json();
const listed = async (relay) => (await data(relay, "laps")).flatMap((track) => track.laps).filter((lap) => lap.kind !== "ideal");
const results = async (relay) => (await data(relay, "results"))[1].lines;

const LENGTH = 200 * Math.PI;
const RING = `name = "Ring"
length = ${LENGTH}
gates = [{ x = 0, z = 0, heading = 0 }, { x = 200, z = 0, heading = 180 }]
`;

/** Three laps of a circle at 15 m/s. The second passes every gate, but drives straight across the first half. */
function shortCut() {
  const STEP = 0.75;
  const rows = ["time,x,z"];
  const add = (x, z) => rows.push([rows.length / 20, x, z].join());
  const arc = (from, to) => {
    for (let turn = from; turn < to; turn += STEP / LENGTH) add(100 - 100 * Math.cos(2 * Math.PI * turn), 100 * Math.sin(2 * Math.PI * turn));
  };
  arc(-0.05, 1.02);
  for (let x = 1.5; x < 199; x += STEP) add(x, 12.5);
  arc(1.48, 3.05);
  return rows.join("\n");
}

test("a short cut that is published has the driver's sectors and ideal lap on the relay", async (t) => {
  const [relay, inputs, local] = [await serve(t), folder(t), folder(t)];
  writeFileSync(join(inputs, "ring.toml"), RING);
  writeFileSync(join(inputs, "log.csv"), shortCut());
  const recorder = start(t, LAPGATE, ["record", join(inputs, "log.csv"), "--track", join(inputs, "ring.toml"), "-o", local, "--driver", "Blue", "--publish", relay.url]);
  assert.equal(await recorder.ended, 0, recorder.err);
  await relay.stop();

  const timed = (dir) => laps(dir).filter((lap) => lap.completed && !lap.outlap);
  const result = (lap) => [lap.ideal, lap.valid, lap.lapTime, lap.sectorsTime];
  assert.deepEqual(timed(relay.dir).map(result), timed(local).map(result));
  const [, cut, , ideal] = timed(relay.dir);
  assert.deepEqual([cut.valid, cut.sectorsTime.map(Boolean), ideal.ideal], [false, [false, false], true]);
  assert.ok(Math.abs(ideal.lapTime - LENGTH / 15) < 0.01, `the ideal lap takes ${ideal.lapTime}`);
});

/** Blue has the best run and the worst, and Red the one between. */
async function threeRuns(t) {
  const relay = await serve(t);
  const driver = async (name) => new Game(await client(t, `${relay.url}/users`, { auth: { name } })).load();
  (await driver("Blue")).finish(60).countdown().finish(40);
  (await driver("Red")).finish(50);
  await until("three runs", async () => (await listed(relay)).length === 3);
  const [best, middle, worst] = (await listed(relay)).sort((a, b) => a.time - b.time);
  return { relay, best, middle, worst };
}

test("lap files that are renamed, moved or deleted move in the lists or leave them", async (t) => {
  const { relay, best, middle, worst } = await threeRuns(t);
  const ids = async () => (await listed(relay)).map((lap) => lap.id).sort();
  const download = () => fetch(`${relay.url}/data/file?lap=${best.id}`);
  let path = join(relay.dir, "Blue", laps(relay.dir).find((lap) => lap.id === best.id).csvFile);
  const rows = readFileSync(path, "utf8");

  mkdirSync(join(relay.dir, "kept"));
  for (const next of [join(relay.dir, "Blue", "record.csv"), join(relay.dir, "kept", "record.csv")]) {
    for (const ending of ["", ".metadata"]) renameSync(path + ending, next + ending);
    path = next;
    assert.deepEqual(await ids(), [best.id, middle.id, worst.id].sort(), path);
    const response = await download();
    assert.match(response.headers.get("content-disposition"), /record\.csv/);
    assert.equal(await response.text(), rows);
  }

  for (const ending of ["", ".metadata"]) rmSync(path + ending);
  assert.deepEqual(await ids(), [middle.id, worst.id].sort());
  assert.equal((await download()).status, 404);
  assert.deepEqual((await results(relay)).map((line) => line.lap), [middle.id, worst.id]);

  renameSync(join(relay.dir, "Red"), join(folder(t), "Red"));
  assert.deepEqual(await ids(), [worst.id]);
  assert.deepEqual((await results(relay)).map((line) => line.driver), ["Blue"]);
});

test("a strike, a penalty and their undoing show at once", async (t) => {
  const { relay, best, middle, worst } = await threeRuns(t);
  const rule = async (...decision) => {
    lapgate("rule", best.id, ...decision, "-o", relay.dir);
    const all = await listed(relay);
    return { lap: all.find((lap) => lap.id === best.id), leader: all.find((lap) => lap.isBest).id, lines: await results(relay) };
  };
  const before = await results(relay);
  assert.deepEqual(before.map((line) => line.lap), [best.id, middle.id]);

  const struck = await rule("--strike", "--reason", "Cut the hairpin");
  assert.deepEqual([struck.lap.reason, struck.lap.rulings.map((ruling) => ruling.reason)], ["struck", ["Cut the hairpin"]]);
  assert.deepEqual(struck.lap.hasBestSector, [false, false, false]);
  assert.deepEqual([struck.leader, struck.lines.map((line) => line.lap)], [middle.id, [middle.id, worst.id]]);
  assert.deepEqual(await rule("--undo"), { lap: best, leader: best.id, lines: before });

  const slowed = await rule("--penalty", "10", "--reason", "Jumped the start");
  assert.deepEqual([slowed.lap.kind, slowed.lap.time.toFixed(3)], ["", (best.time + 10).toFixed(3)]);
  assert.deepEqual([slowed.leader, slowed.lines.map((line) => line.lap)], [middle.id, [middle.id, best.id]]);
  assert.equal(slowed.lines[1].time, before[0].time + 10e6);
  assert.deepEqual(await rule("--undo"), { lap: best, leader: best.id, lines: before });
});
