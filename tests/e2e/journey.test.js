// The whole way through the app, from an empty folder to a restart.

import assert from "node:assert/strict";
import { test } from "node:test";
import { driven, drop, figure, open, save } from "./app.js";
import { browse } from "./browser.js";
import { folder } from "./support.js";

/** Fixes at 10 Hz of some laps of a circle, each slower than the one before. */
function fixes(day, firstLapSeconds) {
  const all = [];
  for (let turns = 0; turns < 5.8; turns += 0.1 / (firstLapSeconds + turns / 2)) {
    const angle = 2 * Math.PI * turns;
    all.push({ ms: Date.UTC(2026, 5, day, 12) + all.length * 100, lat: 48 + 0.001 * Math.sin(angle), lon: 11 + 0.0015 * Math.cos(angle) });
  }
  return all;
}

const csv = (all) => ["time,lat,lon", ...all.map(({ ms, lat, lon }) => [ms / 1000, lat, lon].join())].join("\n");
const point = ({ ms, lat, lon }) => `<trkpt lat="${lat}" lon="${lon}"><time>${new Date(ms).toISOString()}</time></trkpt>`;
const gpx = (all) => `<gpx><trk><trkseg>${all.map(point).join("\n")}</trkseg></trk></gpx>`;

/** Ticks the track's best and lap 2 on a session's page, and gives what the comparison says of their gap. */
async function compare(page) {
  await page.getByLabel(/The track's best/).check();
  await page.getByLabel("Compare lap 2").check();
  const href = await page.getByRole("link", { name: "Compare 2 laps" }).getAttribute("href");
  const comparison = await page.context().newPage();
  await comparison.goto(new URL(href, page.url()).href);
  return comparison.getByText(/is \+\d\.\d+ s to/).first().textContent();
}

test("two loggers' logs are dropped, retimed, ruled on and compared, and are the same after a restart", async (t) => {
  const dir = folder(t);
  const first = await open(t, dir);
  const { page, errors } = await browse(t);
  await page.goto(first.link);
  await drop(page, [["quick.csv", csv(fixes(1, 30))], ["slow.gpx", gpx(fixes(2, 33))]]);
  await page.getByText(/^Found \d+ laps in 2 sessions\.$/).waitFor();
  const valid = () => driven(dir).filter((lap) => lap.valid);
  const added = valid();
  assert.equal(new Set(added.map((lap) => lap.trackId)).size, 1);

  await page.locator(".add-log", { hasText: "slow.gpx" }).getByRole("link").click();
  await page.getByRole("link", { name: "Edit track" }).click();
  for (let step = 0; step < 5; step++) await page.getByRole("slider", { name: "Start line" }).press("Shift+ArrowRight");
  await page.getByText(/^Valid laps/).waitFor();
  await save(page);
  const moved = valid();
  assert.equal(new Set(moved.map((lap) => lap.session)).size, 2);
  for (const lap of moved) {
    assert.notDeepEqual(lap.gates[0], added[0].gates[0]);
    assert.deepEqual(lap.gates[0], moved[0].gates[0]);
    assert.ok(added.every((old) => old.lapTime !== lap.lapTime));
  }

  const slowest = moved.reduce((a, b) => (a.lapTime > b.lapTime ? a : b));
  const session = `/?view=session&id=${slowest.session}`;
  await page.goto(new URL(session, first.link).href);
  const struck = await figure(page, "Best").textContent();
  await page.locator("#session-view tr", { has: page.getByLabel("Compare lap 1") }).getByRole("button", { name: "Rule" }).click();
  await page.getByLabel("Reason").fill("cut the grass");
  await page.locator("dialog").getByRole("button", { name: "Rule" }).click();
  const shown = async () => {
    await page.getByRole("cell", { name: "cut the grass" }).waitFor();
    return { best: await figure(page, "Best").textContent(), gap: await compare(page), laps: driven(dir) };
  };
  const before = await shown();
  assert.ok(Number(before.best) > Number(struck));
  assert.deepEqual(errors, []);

  await page.goto("about:blank");
  assert.equal(await first.stop(), 0);
  const second = await open(t, dir);
  await page.goto(new URL(session, second.link).href);
  assert.deepEqual(await shown(), before);
  assert.deepEqual(errors, []);
});
