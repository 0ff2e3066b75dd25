// `lapgate open`, and adding logs on its page.

import assert from "node:assert/strict";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { drop, open } from "./app.js";
import { browse } from "./browser.js";
import { folder, keys, lapgate, laps, serve } from "./support.js";

/** A table of a car that goes round a circle every 30 s, from one second to another. */
function circling(from, to, titles = "time,lat,lon", north = 48) {
  const lines = [titles];
  for (let tenth = from * 10; tenth < to * 10; tenth++) {
    const angle = (tenth / 300) * 2 * Math.PI;
    lines.push([(tenth / 10).toFixed(1), (north + 0.001 * Math.sin(angle)).toFixed(7), (11 + 0.0015 * Math.cos(angle)).toFixed(7)].join());
  }
  return lines.join("\n") + "\n";
}

const body = (files, more = {}) =>
  JSON.stringify({ files: files.map(([name, text]) => ({ name, size: Buffer.byteLength(text) })), ...more }) + "\n" + files.map(([, text]) => text).join("");
const post = (base, content, headers = {}) => fetch(new URL("/data/add", base), { method: "POST", body: content, headers });
const valid = (dir) => laps(dir).filter((lap) => lap.valid && lap.completed && !lap.ideal && !lap.outlap);

test("open records logs first, and shows a lap folder as it is", async (t) => {
  const dir = folder(t);
  writeFileSync(join(dir, "log.csv"), circling(0, 130));
  const first = await open(t, join(dir, "log.csv"), "-o", join(dir, "laps"));
  assert.match(first.link, /^http:\/\/127\.0\.0\.1:\d+\/\?view=sessions$/);
  assert.equal(await first.stop(), 0);
  const second = await open(t, join(dir, "laps"));
  const [track] = await (await fetch(new URL("/data/laps", second.link))).json();
  assert.equal(track.laps.length, laps(join(dir, "laps")).length);
  assert.ok(valid(join(dir, "laps")).length >= 3);
});

test("dropped and chosen logs each tell what became of them", async (t) => {
  const dir = folder(t);
  const app = await open(t, dir);
  const { page, errors } = await browse(t);
  await page.goto(app.link);
  const files = [
    ["part10.csv", circling(70, 130)],
    ["part9.csv", circling(0, 70)],
    ["<b>notes.txt", "tyres were cold"],
    ["unknown.csv", circling(0, 130, "Uhr,Breite,Länge", 49)],
  ];
  await drop(page, files);
  await page.getByText("Name the columns of 1 file. 1 file could not be added.").waitFor();
  const card = (name) => page.locator(".add-log", { hasText: name });
  assert.match(await card("part9").innerText(), /part9.csv \+ part10.csv[^]*Added[^]*30\.00/);
  assert.match(await card("<b>notes.txt").innerText(), /Not added/);
  assert.equal(new Set(valid(dir).map((lap) => lap.session)).size, 1);
  assert.match(await card("part9").getByRole("link").getAttribute("href"), new RegExp(`view=session&id=${valid(dir)[0].session}`));

  await page.getByLabel("Driver (optional)").fill("Blue");
  for (const [label, title] of [["Time", "Uhr"], ["Latitude or X", "Breite"], ["Longitude or Z", "Länge"]]) {
    await page.getByLabel(label, { exact: true }).selectOption(title);
  }
  await page.getByRole("button", { name: "Add with these columns" }).press("Enter");
  await page.getByText(/^Found \d laps in 1 session\.$/).waitFor();
  assert.ok(valid(dir).filter((lap) => lap.driver === "Blue").length >= 3);

  const day = join(folder(t), "day");
  mkdirSync(day);
  lapgate("demo", "-o", join(day, "..", "demo"));
  lapgate("export", join(day, "..", "demo"), "--to", "motec", "-o", join(day, "run #1.ld"));
  const choosing = page.waitForEvent("filechooser");
  await page.getByRole("button", { name: "Choose a folder" }).press("Enter");
  await (await choosing).setFiles(day);
  await card("day/run #1.ld + day/run #1.ldx").getByText("Added").waitFor();
  await page.getByText(/^Found/).waitFor();

  await page.reload();
  await card("part9").waitFor();
  const text = await page.locator("#add-view").innerText();
  assert.ok(!text.includes(app.temporary) && !text.includes(dir) && !text.includes("--"), text);
  assert.deepEqual(readdirSync(app.temporary), []);
  assert.deepEqual(errors, []);
});

test("a log counts the laps that Sessions shows, and says so when they were there already", async (t) => {
  const app = await open(t, folder(t));
  const { page, errors } = await browse(t);
  await page.goto(app.link);
  const status = page.locator(".add-status");
  await drop(page, [["first.csv", circling(0, 130)]]);
  await status.getByText(/^Found \d laps in 1 session\.$/).waitFor();
  const { sessions } = await (await fetch(new URL("/data/sessions", app.link))).json();
  const count = sessions[0].laps;
  assert.equal(await status.innerText(), `Found ${count} laps in 1 session.`);

  await drop(page, [["again.csv", circling(0, 130)]]);
  await page.getByText(`Found ${count} laps in 1 session. ${count} laps were here already.`).waitFor();
  assert.match(await page.locator(".add-log", { hasText: "again.csv" }).innerText(), /Here already/);

  await drop(page, [["longer.csv", circling(0, 160)]]);
  await page.getByText(`Found ${count + 1} laps in 1 session. ${count} laps were here already.`).waitFor();
  assert.match(await page.locator(".add-log", { hasText: "longer.csv" }).innerText(), /Added/);
  assert.deepEqual(errors, []);
});

test("a message goes with its own log, and a name stays inside the upload", async (t) => {
  const app = await open(t, folder(t));
  const files = [["../../short.csv", circling(0, 10, "time,lat,lon", 50)], ["whole.csv", circling(0, 130) + "130.0,4"]];
  const lines = (await (await post(app.link, body(files))).text()).trim().split("\n").map((line) => JSON.parse(line));
  const warnings = (file) => lines.filter((line) => line.file === file && line.step.warning).map((line) => line.step.warning).join();
  assert.match(warnings(0), /^there is no circuit in the path/);
  assert.match(warnings(1), /^line 1302 is cut short, and is left out$/);
  assert.deepEqual(lines.at(-1), { end: true, failure: null });

  assert.equal((await post(app.link, JSON.stringify({ files: [{ name: "huge", size: 2 ** 31 + 1 }] }) + "\n")).status, 413);
  assert.equal((await post(app.link, body(files).slice(0, -5))).status, 400);
  assert.deepEqual(readdirSync(app.temporary), []);
});

test("stopping in the middle of a recording leaves no upload and no draft", async (t) => {
  const dir = folder(t);
  const app = await open(t, dir);
  const log = circling(0, 3000);
  const answer = await post(app.link, body(Array.from({ length: 40 }, (_, number) => [`${number}.csv`, log])));
  await answer.body.getReader().read();
  assert.equal(await app.stop(), 0);
  assert.deepEqual(readdirSync(app.temporary), []);
  assert.deepEqual(readdirSync(dir).filter((name) => /\.(rows|journal)$/.test(name)), []);
});

test("only the organiser adds logs, from the page's own origin", async (t) => {
  const relay = await serve(t, { args: ["--public-url", "https://rally.example"] });
  const { organiser, watcher } = keys(relay.dir);
  const status = async (headers) => (await post(relay.url, body([["notes.txt", "none"]]), headers)).status;
  assert.equal(await status({}), 401);
  assert.equal(await status({ authorization: `Bearer ${watcher}` }), 403);
  assert.equal(await status({ authorization: `Bearer ${organiser}`, origin: "https://other.example" }), 403);
  assert.equal(await status({ authorization: `Bearer ${organiser}` }), 200);
});
