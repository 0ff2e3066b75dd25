// The timing tower: who leads, who shares one, and how a car shows that is new, silent or at fault.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { browse } from "./browser.js";
import { Game } from "./game.js";
import { LAPGATE, client, folder, lapgate, laps, serve, start, until } from "./support.js";

const data = async (relay, path) => (await fetch(`${relay.url}/data/${path}`)).json();
const driver = async (t, relay, name) => new Game(await client(t, `${relay.url}/users`, { auth: { name } }));

/** Follows the live view, and gives a function that waits for a frame whose cars pass a test. */
async function watch(t, relay) {
  const reader = (await fetch(`${relay.url}/data/live`)).body.pipeThrough(new TextDecoderStream()).getReader();
  let cars = {};
  const follow = async () => {
    for (let rest = "", chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const lines = (rest + chunk.value).split("\n");
      rest = lines.pop();
      if (lines.at(-1)) cars = JSON.parse(lines.at(-1)).cars;
    }
  };
  // The relay's end breaks the stream.
  follow().catch(() => {});
  return (what, passes) => until(what, () => passes(cars) && cars);
}

const RADIUS = 80;
const METRES_PER_DEGREE = 111_250;

/** NMEA of a kart that joins a circle at a share of it, and takes these seconds for each turn. */
function kart(joins, turns, hour = 10) {
  const minutes = (degrees, digits) => String(Math.floor(degrees)).padStart(digits, "0") + ((degrees % 1) * 60).toFixed(6).padStart(9, "0");
  const lines = [];
  for (let driven = 0, tick = 0; driven < turns.length; tick++) {
    const seconds = turns[Math.floor(driven)];
    const angle = 2 * Math.PI * (joins + driven);
    const lat = 50.5 + (RADIUS * Math.sin(angle)) / METRES_PER_DEGREE;
    const lon = 6.5 - (RADIUS * Math.cos(angle)) / METRES_PER_DEGREE / Math.cos((50.5 * Math.PI) / 180);
    const time = new Date(hour * 3600_000 + tick * 100).toISOString().slice(11, 22).replaceAll(":", "");
    const knots = ((2 * Math.PI * RADIUS) / seconds) * 1.943844;
    const body = `GPRMC,${time},A,${minutes(lat, 2)},N,${minutes(lon, 3)},E,${knots.toFixed(2)},${(((joins + driven) % 1) * 360).toFixed(1)},010626,,,A`;
    const sum = [...body].reduce((sum, letter) => sum ^ letter.charCodeAt(0), 0);
    lines.push(`$${body}*${sum.toString(16).toUpperCase().padStart(2, "0")}\r\n`);
    driven += 0.1 / seconds;
  }
  return lines.join("");
}

function publish(t, relay, log, { dir = folder(t), args = [] } = {}) {
  const recorder = start(t, LAPGATE, ["record", "-", "-o", dir, "--publish", relay.url, ...args]);
  recorder.stdin.write(log);
  const end = async () => {
    recorder.stdin.end();
    assert.equal(await recorder.ended, 0, recorder.err);
  };
  return Object.assign(recorder, { dir, end });
}

test("bests and the leader outlast a second stint, a return to a stage and a restart", async (t) => {
  const relay = await serve(t);
  const frame = await watch(t, relay);
  const blue = (await driver(t, relay, "Blue")).load().finish(60);
  const red = (await driver(t, relay, "Red")).load().finish(50);
  const first = await frame("two bests", (cars) => cars.Blue?.best && cars.Red?.best);
  const standing = (cars) => ["Blue", "Red"].map((name) => [cars[name].position, cars[name].best, cars[name].gap, cars[name].ideal]);
  assert.deepEqual([first.Blue.position, first.Red.position], [1, 2]);

  blue.socket.close();
  await frame("Blue to leave", (cars) => !cars.Blue.isPresent);
  const again = (await driver(t, relay, "Blue")).load().finish(40);
  assert.deepEqual(standing(await frame("a second stint", (cars) => cars.Blue.last > first.Red.best)), standing(first));

  again.load(10).finish(45);
  const apart = await frame("another stage", (cars) => cars.Blue.best > first.Red.best);
  assert.deepEqual([apart.Red.position, apart.Red.venue.leaders], [2, ["Blue"]]);
  again.load(9).drive(0.2);
  assert.deepEqual(standing(await frame("the return", (cars) => cars.Blue.track === cars.Red.track)), standing(first));

  red.socket.close();
  await relay.stop("SIGKILL");
  const second = await serve(t, { dir: relay.dir });
  const later = await watch(t, second);
  (await driver(t, second, "Red")).load().drive(0.2);
  const restarted = await later("the standings", (cars) => cars.Red?.best);
  assert.deepEqual(standing(restarted), standing(first));
  assert.equal(restarted.Blue.isPresent, false);
});

test("five karts with tracks of their own are one tower on one set of gates", async (t) => {
  const relay = await serve(t);
  const paces = [30, 31, 32, 33, 34];
  const karts = paces.map((pace, at) => publish(t, relay, kart(at / 5, [pace + 2, ...Array(4).fill(pace), pace + 1, pace + 1], 10 + at), { args: ["--driver", `Kart ${at}`] }));
  const frame = await watch(t, relay);
  const { page, errors } = await browse(t);
  await page.goto(relay.url);
  await frame("five bests", (cars) => paces.every((pace, at) => Math.abs(cars[`Kart ${at}`]?.best - pace) < 0.02));
  await until("one tower", async () => (await page.locator("#towers table").count()) === 1 && (await page.locator("#map .car").count()) === 5);
  assert.match(await page.locator("#towers .leader").textContent(), /Kart 0/);
  if (process.env.SHOTS) await page.screenshot({ path: join(process.env.SHOTS, "karts.png") });
  for (const recorder of karts) await recorder.end();

  const own = karts.flatMap(({ dir }) => laps(dir)).filter((lap) => !lap.ideal);
  assert.equal(new Set(own.map((lap) => JSON.stringify(lap.gates))).size, 5);
  const tracks = await data(relay, "laps");
  assert.equal(tracks.length, 1);
  const shown = tracks[0].laps.filter((lap) => lap.kind !== "ideal");
  assert.deepEqual(shown.map((lap) => [lap.id, lap.kind === ""]).sort(), own.map((lap) => [lap.id, lap.valid]).sort());
  assert.equal(shown.flatMap((lap) => lap.hasBestSector).filter(Boolean).length, shown[0].sectors.length);
  const [, results, ...others] = await data(relay, "results");
  assert.deepEqual([results.lines.map((line) => Math.round(line.time / 1e5) / 10), others], [paces, []]);

  const cars = await frame("all to leave", (cars) => Object.values(cars).every((car) => !car.isPresent));
  const onMap = ({ gauges, offset }) => [gauges.x + (offset?.[0] ?? 0), gauges.z + (offset?.[1] ?? 0)];
  const places = Object.values(cars).map(onMap);
  const centre = [0, 1].map((axis) => places.reduce((sum, place) => sum + place[axis], 0) / places.length);
  for (const [x, z] of places) assert.ok(Math.abs(Math.hypot(x - centre[0], z - centre[1]) - RADIUS) < 3, `${x}, ${z} is off the road`);

  const last = results.lines.at(-1);
  lapgate("rule", last.lap, "--strike", "--reason", "Cut", "-o", relay.dir);
  const struck = (await data(relay, "laps"))[0].laps.find((lap) => lap.id === last.lap);
  assert.deepEqual([struck.reason, struck.sectors.filter(Boolean)], ["struck", []]);
  assert.equal((await fetch(`${relay.url}/data/compare?lap=${results.lines[0].lap}&lap=${results.lines[1].lap}`)).status, 200);
  assert.deepEqual(errors, []);
});

test("a lap that its own timer called invalid gives no best on another's gates", async (t) => {
  const relay = await serve(t);
  const first = publish(t, relay, kart(0, Array(5).fill(30)), { args: ["--driver", "Blue"] });
  await first.end();
  const { gates } = laps(first.dir)[0];
  const track = join(folder(t), "strict.toml");
  const lines = [...gates.slice(1), gates[0]].map(({ lat, lon, heading }) => `{ lat = ${lat}, lon = ${lon}, heading = ${heading} }`);
  writeFileSync(track, `min_lap = 31.0\ngates = [${lines}]`);
  const second = publish(t, relay, kart(0, [35, 35, 35, 20, 20, 35, 35, 35], 11), { args: ["--driver", "Red", "--track", track] });
  await second.end();

  const own = laps(second.dir).filter((lap) => lap.completed && !lap.ideal);
  assert.ok(own.some((lap) => !lap.valid && lap.lapTime < 21));
  const [{ laps: shown }] = await data(relay, "laps");
  const red = shown.filter((lap) => lap.driver === "Red");
  assert.equal(red.filter((lap) => lap.kind === "").length, own.filter((lap) => lap.valid).length);
  assert.deepEqual(red.filter((lap) => lap.isBest || lap.hasBestSector.includes(true)), []);
});

test("publishers with no name are drivers of their own, also in a second stint", async (t) => {
  const relay = await serve(t);
  const first = publish(t, relay, kart(0, Array(4).fill(30)));
  await first.end();
  await publish(t, relay, kart(0.5, Array(4).fill(32), 11)).end();
  await publish(t, relay, kart(0, Array(4).fill(34), 12), { dir: first.dir }).end();
  const [, { lines }] = await data(relay, "results");
  assert.deepEqual(lines.map((line) => Math.round(line.time / 1e6)), [30, 32]);
});

test("a car shows while its track is being learnt, and retires from nothing", async (t) => {
  const relay = await serve(t);
  const frame = await watch(t, relay);
  const log = kart(0, Array(4).fill(30)).split(/(?<=\n)/);
  const [stays, goes] = ["Stays", "Goes"].map((name) => publish(t, relay, log.slice(0, 30).join(""), { args: ["--driver", name] }));
  const cars = await frame("both cars", (cars) => cars.Stays?.gauges.x && cars.Goes?.gauges.x);
  assert.deepEqual([Math.round(cars.Stays.gauges.speed), cars.Stays.lap], [60, null]);

  await goes.end();
  assert.deepEqual(await data(relay, "results"), []);
  stays.stdin.write(log.slice(30).join(""));
  await frame("a best", (cars) => cars.Stays.best);
  const [, { lines }, ...others] = await data(relay, "results");
  assert.deepEqual([lines.map((line) => [line.driver, line.retirements]), others], [[["Stays", 0]], []]);
});

test("a silent car looks stale and an invalid lap is marked, on the overlay too", async (t) => {
  const relay = await serve(t);
  const { context, page, errors } = await browse(t);
  const overlay = await context.newPage();
  await page.goto(relay.url);
  await overlay.goto(`${relay.url}/#overlay=Blue`);
  const blue = (await driver(t, relay, "Blue")).load().finish(50).countdown().drive(1, 60);
  blue.socket.emit("eventOver", { finalTime: blue.time, invalid: true });

  assert.match(await page.locator("#towers td.invalid").getAttribute("title"), /^Invalid: \w/);
  await overlay.locator("#figures .invalid").waitFor();
  await page.locator("#towers tr.silent").waitFor();
  await overlay.locator("#driver.silent", { hasText: "No signal" }).waitFor();
  assert.equal(await overlay.getByText("km/h").isVisible(), false);
  if (process.env.SHOTS) await page.screenshot({ path: join(process.env.SHOTS, "silent.png") });

  blue.countdown();
  await overlay.locator("#driver:not(.silent)").waitFor();
  assert.deepEqual(errors, []);
});
