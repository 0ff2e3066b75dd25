// The track editor, in a browser and by its requests.

import assert from "node:assert/strict";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { driven, save } from "./app.js";
import { browse } from "./browser.js";
import { Game } from "./game.js";
import { client, folder, keys, lapgate, laps, serve, until } from "./support.js";

const SPEED = 20;
const METRES_PER_DEGREE = 111_195;
const circle = (metres) => [100 * Math.cos(metres / 100), 100 * Math.sin(metres / 100)];
const road = (metres) => [metres, 60 * Math.sin(metres / 90)];

/** Records a drive along a way, which gives metres east and north. */
function record(t, dir, way, metres, { day = 1, lat = 0.5 } = {}) {
  const point = (_, step) => {
    const [east, north] = way((step * SPEED) / 10);
    const time = new Date(Date.UTC(2026, 5, day, 12) + step * 100).toISOString();
    return `<trkpt lat="${lat + north / METRES_PER_DEGREE}" lon="${9 + east / METRES_PER_DEGREE}"><time>${time}</time></trkpt>`;
  };
  const log = join(folder(t), "log.gpx");
  writeFileSync(log, `<gpx><trk><trkseg>${Array.from({ length: (metres / SPEED) * 10 }, point).join("\n")}</trkseg></trk></gpx>`);
  lapgate("record", log, "-o", dir);
}

const valid = (dir) => driven(dir).filter((lap) => lap.valid);
const rows = (dir) => driven(dir).reduce((sum, lap) => sum + lap.count, 0);
const trackFiles = (dir) => readdirSync(dir).filter((name) => name.endsWith(".toml"));
const planOf = async (url, query, headers) => (await fetch(`${url}/data/editor?${query}`, { headers })).json();
const post = (url, path, body, headers) => fetch(`${url}/data/${path}`, { method: "POST", body: JSON.stringify(body), headers });
const editOf = ({ track, lap, name, lines, corners }) => ({ track, lap, name, lines, corners: corners.map(([name]) => name) });

test("the start line is dragged, the sectors change, and the laps are timed again in place", async (t) => {
  const dir = folder(t);
  record(t, dir, circle, 3500);
  const [before] = valid(dir);
  const rowsBefore = rows(dir);
  const { url } = await serve(t, { dir });
  const { page, errors } = await browse(t);
  await page.goto(`${url}/?view=editor&track=${before.trackId}`);

  const start = page.getByRole("slider", { name: "Start line" });
  await start.hover();
  const map = await page.locator(".editor .road").boundingBox();
  const handle = await start.boundingBox();
  await page.mouse.down();
  await page.mouse.move(2 * map.x + map.width - handle.x - handle.width / 2, 2 * map.y + map.height - handle.y - handle.height / 2);
  await page.mouse.up();
  const dragged = Number(await start.getAttribute("aria-valuenow"));
  assert.ok(Math.abs(dragged - 314) < 15, `${dragged}`);
  await start.press("Shift+ArrowRight");
  await page.keyboard.press("ArrowLeft");
  assert.equal(Number(await start.getAttribute("aria-valuenow")), dragged + 9);
  await page.getByRole("button", { name: "Add a sector" }).click();
  await page.getByLabel("Track name").fill("<b>Ring</b>");
  await page.getByText(/^Valid laps/).waitFor();
  const promised = await page.locator(".editor .times td:nth-child(3)").allTextContents();
  assert.deepEqual(valid(dir)[0], before, "a trial changes nothing");

  await save(page);
  const after = valid(dir);
  assert.deepEqual(after.map((lap) => lap.lapTime.toFixed(3)), promised.filter((time) => time !== "–"));
  assert.equal(after[0].gates.length, 4);
  for (const gate of before.gates.slice(1)) assert.ok(after[0].gates.some((kept) => JSON.stringify(kept) === JSON.stringify(gate)));
  assert.equal(rows(dir), rowsBefore);
  assert.equal(new URL(page.url()).searchParams.get("track"), after[0].trackId);
  await page.reload();
  assert.equal(await page.locator(".editor strong").textContent(), "<b>Ring</b>");

  const download = async (name) => readFileSync(await (await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name }).click()]))[0].path(), "utf8");
  assert.deepEqual(trackFiles(dir).map((name) => readFileSync(join(dir, name), "utf8")), [await download("the track file")]);
  assert.match(await download("TRACK.TXT"), /^#.*Ring.*\*[0-9A-F]{8}\n$/);

  await page.getByRole("button", { name: "Remove the line of sector 2" }).click();
  await save(page);
  assert.equal(valid(dir)[0].sectorsTime.length, 3);
  assert.deepEqual(errors, []);
});

test("a stage is marked on a drive, and a drive elsewhere is left alone", async (t) => {
  const dir = folder(t);
  record(t, dir, road, 1500);
  record(t, dir, road, 1500, { day: 2 });
  record(t, dir, road, 1500, { day: 3, lat: 0.6 });
  const [first, , elsewhere] = driven(dir);
  const rowsBefore = rows(dir);
  const { url } = await serve(t, { dir });
  const { page, errors } = await browse(t, { width: 390, height: 844 });
  await page.goto(`${url}/?view=editor&track=&session=${first.session}`);
  await page.getByText("Valid laps: 0 → 2").waitFor();
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  await save(page);
  const runs = valid(dir);
  assert.deepEqual(runs.map((lap) => lap.trackKind), ["stage", "stage"]);
  assert.deepEqual(driven(dir).at(-1), { ...elsewhere, trackId: driven(dir).at(-1).trackId });
  assert.equal(rows(dir), rowsBefore);

  await page.getByRole("slider", { name: "Finish" }).press("PageUp");
  await page.getByLabel("C1", { exact: true }).fill("Hairpin");
  await save(page);
  assert.ok(Math.abs(valid(dir)[0].distance - runs[0].distance - 50) < 2);
  assert.deepEqual(valid(dir)[0].gates[0], runs[0].gates[0]);
  assert.equal(await page.getByLabel("C1", { exact: true }).inputValue(), "Hairpin");
  assert.deepEqual(errors, []);
});

test("a new name changes no time, an event keeps its stage, and bad edits and watchers are refused", async (t) => {
  const dir = folder(t);
  record(t, dir, circle, 3500);
  const before = driven(dir);
  const { url } = await serve(t, { dir, args: ["--public-url", "https://rally.example"] });
  const [organiser, watcher] = Object.values(keys(dir)).map((key) => ({ authorization: `Bearer ${key}` }));
  const edit = editOf(await planOf(url, `track=${before[0].trackId}`, watcher));
  for (const path of ["editor/try", "editor/save"]) {
    assert.equal((await post(url, path, edit, watcher)).status, 403);
    assert.equal((await post(url, path, edit, { ...organiser, origin: "https://other.example" })).status, 403);
    for (const [change, reason] of [[{ name: " " }, /needs a name/], [{ lines: [] }, /no \[\[gates/], [{ lines: [0, 9999] }, /off the driven line/], [{ lines: [0, 5] }, /10 m apart/], [{ lines: Array(65).fill(0) }, /limit of 64/], [{ track: "1" }, /no such track/]]) {
      assert.match(await (await post(url, path, { ...edit, ...change }, organiser)).text(), reason);
    }
  }

  await post(url, "organise", { open: { name: "June", stages: [edit.track], from: "2026-01-01T00:00:00Z" } }, organiser);
  assert.equal((await post(url, "editor/save", { ...edit, name: "Ring" }, organiser)).status, 200);
  assert.deepEqual(driven(dir), before.map((lap) => ({ ...lap, trackName: "Ring", trackId: driven(dir)[0].trackId })));
  assert.deepEqual(trackFiles(dir), ["Ring.toml"]);
  assert.deepEqual(JSON.parse(readFileSync(join(dir, "events.json"), "utf8")).events[0].stages, ["Ring"]);
});

test("a drive beside a circuit becomes a stage of its own, and the circuit's event stays", async (t) => {
  const dir = folder(t);
  record(t, dir, circle, 3500);
  record(t, dir, road, 1500, { day: 2, lat: 0.6 });
  const circuit = valid(dir);
  const { url } = await serve(t, { dir });
  await post(url, "organise", { open: { name: "June", stages: [circuit[0].trackId], from: "2026-01-01T00:00:00Z" } });
  const events = readFileSync(join(dir, "events.json"), "utf8");
  const plan = await planOf(url, `session=${driven(dir).at(-1).session}`);
  assert.deepEqual([plan.isStage, plan.name, plan.lines], [true, "", []]);
  assert.equal((await post(url, "editor/save", { ...editOf(plan), name: "Hill", lines: [100, 1200] })).status, 200);
  assert.deepEqual(valid(dir).slice(0, -1), circuit);
  assert.equal(valid(dir).at(-1).trackName, "Hill");
  assert.equal(readFileSync(join(dir, "events.json"), "utf8"), events);
});

test("a finger drags a line, and the page stays where it is", async (t) => {
  const dir = folder(t);
  record(t, dir, circle, 3500);
  const { url } = await serve(t, { dir });
  const { page, context } = await browse(t, { width: 390, height: 600 });
  const device = await context.newCDPSession(page);
  await device.send("Emulation.setTouchEmulationEnabled", { enabled: true });
  await page.goto(`${url}/?view=editor&track=${valid(dir)[0].trackId}`);
  const start = page.getByRole("slider", { name: "Start line" });
  // The tabs come with the connection, and move the map.
  await page.getByText("● Live").waitFor();
  await page.getByRole("button", { name: "Add logs" }).waitFor();
  await start.hover({ trial: true });
  const { x, y, width, height } = await start.boundingBox();
  for (const [type, offset] of [["touchStart", 0], ["touchMove", 30], ["touchMove", 60]]) {
    await device.send("Input.dispatchTouchEvent", { type, touchPoints: [{ x: x + width / 2 + offset, y: y + height / 2 - offset }] });
  }
  await device.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  await page.getByText(/^Valid laps/).waitFor();
  // The finger ends 22 degrees back from the top of the circle, which is 38 of its 628 m.
  assert.ok(Math.abs(Number(await start.getAttribute("aria-valuenow")) - 590) < 10);
  assert.equal(await page.evaluate(() => scrollY), 0);
});

test("a game's runs are said to be past timing again", async (t) => {
  const { url, dir } = await serve(t);
  new Game(await client(t, `${url}/users`)).load().finish(120);
  const run = await until("a run", () => readdirSync(dir, { recursive: true }).some((name) => name.endsWith(".csv") && !name.includes("/.")) && valid(dir)[0]);
  assert.deepEqual(await planOf(url, `track=${run.trackId}`), { obstacle: "a game's own clock timed them" });
});
