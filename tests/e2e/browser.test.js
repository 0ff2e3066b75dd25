// The dashboard and the comparisons that it opens, in Chromium.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { browse } from "./browser.js";
import { folder, LAPGATE, lapgate, laps, listening, serve, start, until } from "./support.js";

const PATIENCE = 90;

function demo(t, { cars = 3, speed = 15, port = 0, dir = folder(t) } = {}) {
  return listening(start(t, LAPGATE, ["demo", "--live", "--cars", `${cars}`, "--speed", `${speed}`, "--listen", `127.0.0.1:${port}`, "-o", dir]));
}

async function visit(t, url, viewport) {
  const browser = await browse(t, viewport);
  browser.context.setDefaultTimeout(PATIENCE * 1000);
  await browser.page.goto(url);
  return browser;
}

function demoLaps(t) {
  const dir = folder(t);
  lapgate("demo", "-o", dir);
  return { dir, driven: laps(dir).filter((lap) => lap.completed && !lap.ideal) };
}

const figure = (page, label) => page.locator("#figures > div", { has: page.getByText(label, { exact: true }) }).locator("b");
const counts = (locator, count) => until(`${count} of ${locator}`, async () => (await locator.count()) === count, PATIENCE);
const overflows = (page) => page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
const seconds = (text) => text.replace("−", "-").split(":").reduce((total, part) => total * 60 + Number(part), 0);

/** Waits until a reading has had three values. */
function moves(what, read) {
  const seen = new Set();
  return until(`${what} to change`, async () => seen.add(await read()).size >= 3, PATIENCE);
}

async function opens(context, link) {
  const [page] = await Promise.all([context.waitForEvent("page"), link.click()]);
  return page;
}

/** The gap's readout starts at the end of the lap. */
const finalGap = async (page) => seconds(await page.locator("#readouts > div:first-child output:visible").first().textContent());

test("the live demo's numbers change, two laps compare, and the page outlives a restart", async (t) => {
  const dir = folder(t);
  const server = await demo(t, { dir });
  const { context, page, errors } = await visit(t, server.url);
  await counts(page.locator("#towers tbody tr"), 3);
  await page.locator("#towers tr", { hasText: "Car 2" }).click();
  await page.locator("#driver-name", { hasText: "Car 2" }).waitFor();
  for (const label of ["Time", "km/h", "Gear", "Delta"]) await moves(label, () => figure(page, label).textContent());
  await moves("the car's place", () => page.locator("#map .car").first().getAttribute("style"));
  await page.locator("#towers td.sector.purple").first().waitFor();

  await page.getByRole("button", { name: "Results" }).click();
  await counts(page.locator("#results .panel").first().locator("tbody tr"), 3);

  await page.getByRole("button", { name: "Laps" }).click();
  const times = [];
  for (const driver of ["Car 1", "Car 2"]) {
    const row = page.locator("#laps tr", { hasText: driver }).filter({ has: page.getByText("1", { exact: true }) });
    await row.getByRole("checkbox").check();
    times.push(seconds(await row.locator("td").nth(3).textContent()));
  }
  const comparison = await opens(context, page.getByRole("link", { name: "Compare 2 laps" }));
  assert.ok(Math.abs((await finalGap(comparison)) - (times[1] - times[0])) <= 0.002);
  assert.match(await comparison.locator("#sectors").textContent(), /Car 1.*Car 2/);
  await comparison.close();

  await page.getByRole("button", { name: "Live" }).click();
  assert.equal(await server.stop(), 0);
  await page.getByRole("alert").getByText("The connection to the relay is lost").waitFor();
  await demo(t, { dir, port: server.port, cars: 4 });
  await page.getByRole("alert").waitFor({ state: "hidden" });
  await counts(page.locator("#towers tbody tr"), 4);
  await moves("the speed", () => figure(page, "km/h").textContent());
  assert.deepEqual(errors, []);
});

test("an empty relay says how to connect a car, and a name with markup stays text", async (t) => {
  const name = `<img src=x onerror=alert(1)><b>`;
  const [server, { dir }] = [await serve(t), demoLaps(t)];
  const { context, page, errors } = await visit(t, server.url, { width: 390, height: 800 });
  await page.getByText("No car is connected").waitFor();

  const replay = start(t, LAPGATE, ["replay", dir, "--to", server.url, "--speed", "40", "--driver", name]);
  await page.locator("#towers").getByText(name, { exact: true }).waitFor();
  assert.equal(await page.locator("#driver-name").textContent(), name);
  assert.equal(await replay.ended, 0, replay.err);
  for (const [view, id] of [["Live", "#towers"], ["Results", "#results"], ["Laps", "#laps"]]) {
    await page.getByRole("button", { name: view }).click();
    await page.locator(id).getByText(name, { exact: true }).first().waitFor();
    assert.equal(await page.locator("img").count(), 0, view);
    assert.equal(await overflows(page), false, view);
  }

  const row = (number) => page.locator("#laps tr", { has: page.getByText(number, { exact: true }) });
  const [download] = await Promise.all([page.waitForEvent("download"), row("1").getByRole("link", { name: "CSV" }).click()]);
  assert.match(readFileSync(await download.path(), "utf8"), /^FRAME,TIME,/);
  for (const number of ["1", "2"]) await row(number).getByRole("checkbox").check();
  const comparison = await opens(context, page.getByRole("link", { name: "Compare 2 laps" }));
  await finalGap(comparison);
  assert.equal(await comparison.locator("img").count(), 0);
  assert.deepEqual(errors, []);
});

test("the overlay shows one driver on a transparent page", async (t) => {
  const { context, page, errors } = await visit(t, (await demo(t, { speed: 3 })).url);
  await page.locator("#towers tr", { hasText: "Car 3" }).click();
  await page.locator("#driver-name", { hasText: "Car 3" }).waitFor();
  const overlay = await opens(context, page.getByRole("link", { name: "Overlay" }));
  await overlay.locator("#driver-name", { hasText: "Car 3" }).waitFor();
  await moves("the speed", () => figure(overlay, "km/h").textContent());
  for (const part of ["header", "#towers", "#map"]) assert.equal(await overlay.locator(part).isVisible(), false, part);
  const grounds = await overlay.evaluate(() => [document.documentElement, document.body].map((node) => getComputedStyle(node).backgroundColor));
  assert.deepEqual(grounds, ["rgba(0, 0, 0, 0)", "rgba(0, 0, 0, 0)"]);
  assert.deepEqual(errors, []);
});

test("64 cars are all in the tower and all move on the map", async (t) => {
  const { page, errors } = await visit(t, (await demo(t, { cars: 64, speed: 3 })).url);
  await counts(page.locator("#towers .panel", { hasText: "Demo Ring" }).locator("tbody tr"), 64);
  await counts(page.locator("#map .car"), 64);
  await page.locator("#map .gate").first().waitFor();
  const places = () => page.locator("#map .car").evaluateAll((cars) => cars.map((car) => car.style.transform));
  const before = await places();
  await until("every car to move", async () => (await places()).every((place, at) => place !== before[at]), PATIENCE);
  assert.deepEqual(errors, []);
});
