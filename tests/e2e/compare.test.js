// The comparison page in Chromium, by mouse, touch and keyboard.

import assert from "node:assert/strict";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { browse } from "./browser.js";
import { folder, lapgate, laps, LOGS, needsLogs, until } from "./support.js";

const PATIENCE = 90;
const PHONE = { width: 390, height: 800 };

/** The completed laps that a command leaves, quickest first. */
function drive(t, ...command) {
  const dir = folder(t);
  lapgate(...command, "-o", dir);
  const driven = laps(dir).filter((lap) => lap.completed && !lap.ideal);
  return driven.map((lap) => ({ ...lap, path: join(dir, lap.csvFile) })).sort((a, b) => a.lapTime - b.lapTime);
}

async function compare(t, compared, viewport) {
  const file = join(folder(t), "compare.html");
  lapgate("compare", ...compared.map((lap) => lap.path), "-o", file);
  const browser = await browse(t, viewport);
  const requests = [];
  browser.context.setDefaultTimeout(PATIENCE * 1000);
  browser.context.on("request", (request) => requests.push(request.url()));
  await browser.page.goto(pathToFileURL(file).href);
  await browser.page.locator("#map .cursor").first().waitFor();
  return { ...browser, file, requests };
}

const gap = async (page) => Number((await page.locator("#readouts > div:first-child output:visible").first().textContent()).replace("−", "-"));
const place = async (page) => parseFloat(await page.locator("#where").textContent());
const axis = async (page) => String(await page.locator("#axis span").allTextContents());
const road = (page) => page.locator("#map path").first().getAttribute("d");
const speeds = (page) => page.locator("#readouts > div").nth(1).textContent();
const dot = (page) => page.locator("#map").evaluate((map) => map.querySelector(".cursor").outerHTML);
const picture = (page, selector) => page.locator(selector).first().evaluate((canvas) => canvas.toDataURL());
const readings = (page) => Promise.all([place(page), speeds(page), dot(page)]);
const scales = (page) => Promise.all([axis(page), road(page), picture(page, "#plot canvas")]);

/** Does something, and waits until every one of the page's readings differs. */
async function changes(page, read, action) {
  const before = await read(page);
  await action();
  await until(`the ${read.name} to change`, async () => (await read(page)).every((value, at) => value !== before[at]), PATIENCE);
}

/** Gives a function that puts fingers down, moves each from its first point to its second, and lifts them. */
async function touchscreen(context, page) {
  const session = await context.newCDPSession(page);
  await session.send("Emulation.setTouchEmulationEnabled", { enabled: true, maxTouchPoints: 2 });
  return async (...fingers) => {
    const at = (share) => fingers.map(([from, to = from], id) => ({ id, x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share }));
    await session.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: at(0) });
    const shares = fingers.some(([, to]) => to) ? [0.2, 0.4, 0.6, 0.8, 1] : [];
    for (const share of shares) await session.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: at(share) });
    await session.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  };
}

test("the comparison is small and works offline, with one cursor and one zoom", async (t) => {
  const driven = drive(t, "demo");
  const { page, errors, file, requests } = await compare(t, [driven[0], driven.at(-1)]);
  assert.ok(statSync(file).size < 2_000_000);
  assert.ok(Math.abs((await gap(page)) - (driven.at(-1).lapTime - driven[0].lapTime)) <= 0.002);

  const box = await page.locator("#plot").boundingBox();
  await changes(page, readings, () => page.mouse.move(box.x + box.width / 2, box.y + 80));
  const whole = await axis(page);
  await changes(page, scales, async () => {
    await page.mouse.down();
    await page.mouse.move(box.x + box.width * 0.7, box.y + 80, { steps: 3 });
    await page.mouse.up();
  });
  assert.equal(await page.locator("#map .cursor").count(), 2, "a dot on each lap's line");
  await page.getByRole("button", { name: "Whole lap" }).click();
  assert.equal(await axis(page), whole);

  await changes(page, scales, () => page.locator("#losses button").first().click());
  await page.locator("#plot").dblclick();
  assert.equal(await axis(page), whole);
  await changes(page, scales, () => page.locator("#corners tbody tr").first().click());
  assert.ok((await page.locator("#map text.corner").allTextContents()).includes("1"));

  await page.getByLabel("Add a channel").selectOption("GEAR");
  await page.getByRole("button", { name: "Remove GEAR" }).click();
  assert.equal(await page.getByRole("button", { name: "Remove GEAR" }).count(), 0);
  assert.deepEqual(requests, [pathToFileURL(file).href]);
  assert.deepEqual(errors, []);
});

test("on a phone a tap reads values, a pinch zooms, and a swipe scrolls under the map", async (t) => {
  const { context, page, errors } = await compare(t, drive(t, "demo").slice(0, 2), PHONE);
  const touch = await touchscreen(context, page);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth > innerWidth), false);
  for (let added = 0; added < 3; added++) await page.getByLabel("Add a channel").selectOption({ index: 1 });
  await page.locator("#charts").evaluate((charts) => charts.scrollIntoView());
  const y = (await page.locator("#plot canvas").nth(1).boundingBox()).y + 40;

  await changes(page, readings, () => touch([{ x: 200, y }]));
  await changes(page, readings, () => touch([{ x: 200, y }, { x: 290, y }]));
  await changes(page, scales, () => touch([{ x: 170, y }, { x: 90, y }], [{ x: 230, y }, { x: 310, y }]));

  const zoomed = await axis(page);
  const top = await page.evaluate(() => scrollY);
  await touch([{ x: 200, y }, { x: 200, y: y - 150 }]);
  await until("the page to scroll", async () => (await page.evaluate(() => scrollY)) > top + 50, PATIENCE);
  assert.equal(await axis(page), zoomed);
  for (const part of ["#map", "#where"]) assert.ok((await page.locator(part).boundingBox()).y >= 0, `${part} stays in view`);
  assert.deepEqual(errors, []);
});

test("the keyboard reads values, zooms and chooses the lap", async (t) => {
  const { page, errors } = await compare(t, drive(t, "demo").slice(0, 3));
  const press = (key) => page.keyboard.press(key);
  const verdict = await page.locator("#verdict-line").textContent();
  for (const key of ["Tab", "Tab", "Enter"]) await press(key);
  assert.notEqual(await page.locator("#verdict-line").textContent(), verdict);
  assert.equal(await page.locator("#sectors tbody tr").nth(2).getAttribute("class"), "chosen");

  for (const key of ["Tab", "Home"]) await press(key);
  assert.equal(await place(page), 0);
  await changes(page, readings, () => press("Shift+ArrowRight"));
  const whole = await axis(page);
  await changes(page, scales, () => press("+"));
  await changes(page, scales, () => press("End"));
  await press("0");
  assert.equal(await axis(page), whole);
  assert.deepEqual(errors, []);
});

async function assertLosesNothing(t, lap) {
  const { page, errors } = await compare(t, [lap, lap]);
  for (let step = 0; step < 20; step++) {
    assert.equal(await gap(page), 0, `at ${await place(page)} m`);
    await page.keyboard.press("Shift+ArrowLeft");
  }
  assert.equal(await page.locator("#losses button").count(), 0);
  assert.ok((await page.locator("#corners tbody tr").count()) > 0);
  assert.equal(await page.locator("#corners .red, #corners .green").count(), 0);
  assert.deepEqual(errors, []);
}

test("a lap against itself loses nothing", (t) => assertLosesNothing(t, drive(t, "demo")[0]));

test("a real lap against itself loses nothing", needsLogs, (t) => {
  const source = join(LOGS, "massa-racechrono-vbo");
  return assertLosesNothing(t, drive(t, "record", join(source, "log.vbo"), "--track", join(source, "track.toml"))[0]);
});

test("the g-g plot follows the cursor and the zoom", needsLogs, async (t) => {
  const source = join(LOGS, "singapore-aim");
  const driven = drive(t, "record", join(source, "log.csv"), "--track", join(source, "track.toml"));
  const { page, errors } = await compare(t, driven.slice(0, 2));
  const accelerations = () => Promise.all([picture(page, "#gg"), page.locator("#gg-dots").innerHTML()]);
  await changes(page, accelerations, () => page.locator("#corners tbody tr").first().click());
  assert.equal(await page.locator("#gg-dots .swatch").count(), 2);
  assert.deepEqual(errors, []);
});

const embedded = (page) => page.evaluate(() => JSON.parse(document.getElementById("data").textContent));
const comparison = async (t, compared) => embedded((await compare(t, compared)).page);

/** The two quickest laps of a real log. */
function real(t, name, file) {
  return drive(t, "record", join(LOGS, name, file)).slice(0, 2);
}

test("a lap without pedals has derived points near the pedals', and the other lap is judged the same way", async (t) => {
  const [whole] = drive(t, "demo");
  const [bare] = drive(t, "record", dirname(whole.path), "--channels", "POSITIONX,POSITIONZ,SPEED");
  const measured = await comparison(t, [whole, whole]);
  assert.deepEqual(measured.derived, { braking: false, throttle: false });

  const { page, errors } = await compare(t, [whole, bare]);
  const { corners } = await embedded(page);
  assert.equal(corners.length, 6);
  const throttle = measured.laps[0].channels.find(([name]) => name === "THROTTLE")[2];
  for (const [at, corner] of corners.entries()) {
    const pedals = measured.corners[at];
    // A car begins to gain speed between the first touch of the throttle and the half at which the pedal counts.
    const touch = measured.distance.findLast((metres, index) => metres < pedals.throttle[0] && throttle[index] < 1);
    for (const [point, earliest] of [["braking", pedals.braking[0]], ["throttle", touch]]) {
      const [first, other] = corner[point];
      assert.ok(Math.abs(first - other) <= 1.1, `${corner.name}: ${point} at ${first} and ${other} m`);
      assert.ok(first > earliest - 10 && first < pedals[point][0] + 10, `${corner.name}: ${point} at ${first} m, and the pedal's at ${earliest} to ${pedals[point][0]}`);
    }
  }
  assert.deepEqual(await page.locator("#corners th").allTextContents(), ["", "Loss", "Braking*", "Slowest", "Throttle*"]);
  assert.ok(await page.locator("#derived-key").isVisible());
  assert.match(await page.locator("#gg-key").textContent(), /Derived lateral g.*Derived longitudinal g/);
  assert.equal(await page.locator("#gg-dots .swatch").count(), 2);
  assert.deepEqual(errors, []);
});

test("derived accelerations follow a simulator's own", needsLogs, async (t) => {
  const { laps, gg } = await comparison(t, real(t, "essay-kart-racing-pro", "log.csv"));
  assert.deepEqual(gg, ["LATACC", "LONACC"]);
  const values = (name) => laps[0].channels.find(([own]) => own === name)[2];
  for (const [derived, own] of [["Derived lateral g", "LATACC"], ["Derived longitudinal g", "LONACC"]]) {
    const errors = values(derived).map((value, at) => value - values(own)[at]);
    const rms = Math.hypot(...errors) / Math.sqrt(errors.length);
    assert.ok(rms < 0.2, `${derived} is ${rms} g off`);
  }
});

test("the g-g plot shows neither a sensor that ignores the driving nor a poor receiver's noise", needsLogs, async (t) => {
  assert.deepEqual((await comparison(t, real(t, "lignano-racebox-vbo", "log.vbo"))).gg, ["Derived lateral g", "Derived longitudinal g"]);
  const poor = await comparison(t, real(t, "amozoc-trackaddict", "log.csv"));
  assert.equal(poor.gg, null);
  assert.deepEqual(poor.derived, { braking: false, throttle: false });
});

test("on a phone, long corner names and the sector times are not cut off", async (t) => {
  const { page, errors, file } = await compare(t, drive(t, "demo").slice(0, 2), PHONE);
  writeFileSync(file, readFileSync(file, "utf8").replaceAll(/"Corner (\d)"/g, '"Hairpin $1 behind the Wasserturmschleifenausfahrt"'));
  await page.reload();
  const map = await page.locator("#map").boundingBox();
  const names = await page.locator("#map text.corner").all();
  assert.equal(names.length, 6);
  for (const name of names) {
    const box = await name.boundingBox();
    assert.ok(box.x >= map.x - 2 && box.x + box.width <= map.x + map.width + 2, await name.textContent());
  }
  const overflows = await page.locator("html, .scroll, td").evaluateAll((parts) => parts.filter((part) => part.scrollWidth > part.clientWidth).length);
  assert.equal(overflows, 0);
  assert.deepEqual(errors, []);
});
