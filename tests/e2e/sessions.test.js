import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { clock } from "../../host/web/common.js";
import { driven, figure } from "./app.js";
import { browse } from "./browser.js";
import { folder, freePort, keys, lapgate, laps, serve } from "./support.js";

const NAME = "</script><b>Zoë";

/** Records some laps of an oval from a GPS log, each at a pace of its own. */
function drive(t, dir, { day, pace, driver }) {
  const rows = ["time,latitude,longitude,speed (m/s)"];
  for (let tick = 0, angle = 0; angle < 6.4 * 2 * Math.PI; tick++) {
    const speed = pace + 3 * Math.cos(2 * angle) + 0.4 * Math.sin(0.37 * angle);
    const place = [48 + (90 * Math.sin(angle)) / 111_200, 11 + (200 * Math.cos(angle)) / 74_600];
    rows.push([(Date.UTC(2026, 5, day, 12) / 1000 + tick / 10).toFixed(1), ...place.map((part) => part.toFixed(8)), speed.toFixed(3)].join());
    angle += speed / 10 / Math.hypot(200 * Math.sin(angle), 90 * Math.cos(angle));
  }
  const log = join(folder(t), "oval.csv");
  writeFileSync(log, rows.join("\n"));
  lapgate("record", log, "-o", dir, "--driver", driver);
}

test("from an empty folder to a session that is ruled on, named, compared and sent on", async (t) => {
  const { dir, url } = await serve(t);
  const { context, page, errors } = await browse(t, { width: 390, height: 844 });
  await page.goto(`${url}/?view=sessions`);
  await page.getByRole("link", { name: "Add logs" }).waitFor();

  drive(t, dir, { day: 1, pace: 22, driver: "Red" });
  drive(t, dir, { day: 8, pace: 21, driver: "Blue" });
  await page.reload();
  await page.getByRole("link", { name: /Red$/ }).waitFor();
  await page.waitForFunction(() => !document.querySelector("#sessions-view").textContent.includes("…"));
  const [, , best, ideal, median] = await page.getByRole("row", { name: /Red/ }).locator("td").allTextContents();
  const sheet = lapgate("laps", dir, "--driver", "Red");
  assert.ok(sheet.includes(`0:${best}*`) && sheet.includes(`median 0:${median}`), sheet);
  assert.ok(Math.abs(ideal - best - /^ideal +\S+ +(\S+)/m.exec(sheet)[1]) < 0.0015, `${ideal} in ${sheet}`);
  assert.equal(await page.locator("#sessions-view b.purple").textContent(), best);

  await page.getByRole("link", { name: /Blue$/ }).click();
  await page.getByRole("img", { name: "Map of the corners" }).waitFor();
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  await page.getByRole("cell", { name: "unfinished" }).waitFor();
  assert.equal(await page.getByLabel(/^Compare lap/).count(), driven(dir).filter((lap) => lap.driver === "Blue" && lap.completed).length);

  const struck = await figure(page, "Best").textContent();
  await page.locator("#session-view tr", { has: page.locator("b.green") }).getByRole("button", { name: "Rule" }).click();
  await page.getByLabel("Reason").fill("cut the grass");
  await page.locator("dialog").getByRole("button", { name: "Rule" }).click();
  await page.getByRole("cell", { name: "cut the grass" }).waitFor();
  assert.equal(await page.evaluate(() => document.activeElement.textContent), "Rule");
  assert.ok(Number(await figure(page, "Best").textContent()) > Number(struck));

  const before = driven(dir);
  await page.getByRole("button", { name: "Set driver" }).click();
  await page.locator("dialog").getByLabel("Driver").fill(NAME);
  await page.locator("dialog").getByRole("button", { name: "Set driver" }).click();
  await page.locator(".about", { hasText: NAME }).waitFor();
  await page.locator("dialog").waitFor({ state: "detached" });
  assert.deepEqual(driven(dir), before.map((lap) => (lap.driver === "Blue" ? { ...lap, driver: NAME } : lap)));
  assert.ok(!JSON.stringify(laps(dir)).includes("Blue"));

  await page.getByLabel(/The track's best/).check();
  await page.getByLabel("Compare lap 2").check();
  await page.reload();
  const comparison = await context.request.get(`${url}/${await page.getByRole("link", { name: "Compare 2 laps" }).getAttribute("href")}`);
  assert.match(await comparison.text(), /is \+\d\.\d+ s to Red lap/);

  const downloads = folder(t);
  const save = async (name) => {
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name, exact: true }).click()]);
    const path = join(downloads, download.suggestedFilename());
    await download.saveAs(path);
    return path;
  };
  assert.equal(readFileSync(await save("Parquet"), "latin1").slice(0, 4), "PAR1");
  await save("MoTeC .ldx");
  const again = folder(t);
  lapgate("record", await save("MoTeC .ld"), "-o", again);
  const times = (all) => all.filter((lap) => lap.completed).map((lap) => lap.lapTime.toFixed(2));
  assert.deepEqual(times(driven(again)), times(before.filter((lap) => lap.driver === "Blue")));

  const saved = await save("Save as a page");
  const offline = await context.newPage();
  await offline.goto(pathToFileURL(saved).href);
  await offline.getByRole("img", { name: "Map of the corners" }).waitFor();
  await offline.getByText(NAME).waitFor();
  await offline.getByRole("cell", { name: "cut the grass" }).waitFor();
  assert.equal(await figure(offline, "Best").textContent(), await figure(page, "Best").textContent());
  assert.ok(!readFileSync(saved, "utf8").includes(dir));

  await page.locator("#session-view .page-title a").click();
  await page.getByRole("img", { name: /by session/ }).waitFor();
  assert.equal(await page.locator("#track-view circle:not(.ring)").count(), 2);
  assert.deepEqual(errors, []);
});

test("only the organiser's own page sets a driver, and for all laps or none", async (t) => {
  const port = await freePort();
  const { dir, url } = await serve(t, { port, args: ["--public-url", `http://127.0.0.1:${port}`] });
  drive(t, dir, { day: 1, pace: 22, driver: "Red" });
  const { organiser, watcher } = keys(dir);
  const [{ session }] = driven(dir);
  const set = (key, origin, change = { session, driver: "Green" }) =>
    fetch(`${url}/data/session/driver`, { method: "POST", headers: { authorization: `Bearer ${key}`, origin, "content-type": "application/json" }, body: JSON.stringify(change) });
  const drivers = () => [...new Set(driven(dir).map((lap) => lap.driver))];

  assert.equal((await set(watcher, url)).status, 403);
  assert.equal((await set(organiser, "http://elsewhere.example")).status, 403);
  assert.equal(await (await set(organiser, url, { session: "0123456789abcdef", driver: "" })).text(), "there is no such session");
  assert.deepEqual(drivers(), ["Red"]);
  assert.equal((await set(organiser, url)).status, 204);
  assert.deepEqual(drivers(), ["Green"]);

  rmSync(join(dir, driven(dir)[3].csvFile));
  assert.match(await (await set(organiser, url, { session, driver: "Blue" })).text(), /nothing was changed/);
  assert.deepEqual(drivers(), ["Green"]);
});

test("a chart's whole seconds have two digits after the minutes", () => {
  assert.deepEqual([clock(125, 0), clock(125, 1), clock(59.6, 0)], ["2:05", "2:05.0", "1:00"]);
});
