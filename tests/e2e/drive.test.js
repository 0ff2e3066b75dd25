// Drive: a game recorded from the page, with and without a league.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { browse } from "./browser.js";
import { dirt, post, udp } from "./dirt.js";
import { Game } from "./game.js";
import { client, freePort, keys, lapgate, laps, serve, sleep, until } from "./support.js";

const driven = (dir) => laps(dir).filter((lap) => !lap.ideal);
const times = (dir) => driven(dir).filter((lap) => lap.completed).map((lap) => Math.round(lap.lapTime));
const tables = (dir) => readdirSync(dir, { recursive: true }).filter((name) => name.endsWith(".csv"));
const status = async (relay) => (await (await fetch(`${relay.url}/data/drive`)).json()).status;

async function serveLeague(t) {
  const port = await freePort();
  const league = await serve(t, { port, args: ["--public-url", `http://127.0.0.1:${port}`] });
  const invitation = lapgate("invite", "Red", "-o", league.dir).trim();
  return Object.assign(league, { invitation, key: invitation.split("#key=")[1] });
}

test("a game is recorded from the page, shows in Live, and reaches the league once", async (t) => {
  const league = await serveLeague(t);
  const relay = await serve(t);
  const game = await dirt(t);
  const { page, errors } = await browse(t, { width: 390, height: 844 });
  await page.goto(`${relay.url}/?view=drive`);
  await page.getByText("extradata").waitFor();
  await page.getByLabel("Listen on").fill(game.address);
  await page.getByLabel("Driver", { exact: true }).fill("Blue");
  await page.getByLabel("league's link").fill(league.invitation);
  if (process.env.SHOTS) await page.screenshot({ path: join(process.env.SHOTS, "drive.png") });
  await page.keyboard.press("Enter");
  await page.getByText("Waiting for data").waitFor();
  await game.drive(70);
  await page.getByText("Data is arriving").waitFor();
  await page.getByText("Laps saved: 1").waitFor();
  await page.getByText("Connected to the league").waitFor();
  assert.equal(await page.getByLabel("league's link").inputValue(), "");

  await page.reload();
  await page.getByRole("link", { name: "Watch it live" }).click();
  await page.locator("#towers tr", { hasText: "Blue" }).getByText("1:10.000").first().waitFor();
  await page.goBack();
  const shown = JSON.stringify(await status(relay));
  await page.getByRole("button", { name: "Stop" }).click();
  await page.getByRole("button", { name: "Start", exact: true }).waitFor();
  assert.deepEqual([times(relay.dir), times(league.dir)], [[70], [70]]);
  assert.equal(tables(relay.dir).length, laps(relay.dir).length);
  assert.equal(driven(league.dir)[0].driver, "Red");
  assert.ok(![shown, relay.err, relay.out, await page.content()].join().includes(league.key));
  assert.deepEqual(errors, []);
});

test("a second drive may follow, and stopping the server saves its run in progress", async (t) => {
  const relay = await serve(t);
  const game = await dirt(t);
  const plan = { source: game.source, driver: "Blue" };
  assert.equal((await post(relay, "drive/start", plan)).status, 200);
  assert.match(await (await post(relay, "drive/start", plan)).text(), /stop it first/);
  assert.equal((await post(relay, "drive/stop")).status, 200);
  assert.equal((await post(relay, "drive/start", plan)).status, 200);
  await game.drive(60);
  await game.drive(60, 0.5);
  await until("the second run", async () => (await status(relay)).readings > 350);
  assert.equal(await relay.stop(), 0, relay.err);
  assert.deepEqual(driven(relay.dir).map((lap) => lap.completed), [true, false]);
  assert.match(relay.out, /1:00\.000/);
});

test("a link that is pasted after the mod has loaded its stage takes its runs, until Stop", async (t) => {
  const league = await serveLeague(t);
  const relay = await serve(t);
  const watcher = await client(t, `${league.url}/controllers`, { auth: { key: keys(league.dir).watcher } });
  const game = new Game(await client(t, `${relay.url}/users`)).load();
  await until("the game", async () => (await status(relay)).readings >= 7);
  assert.equal((await post(relay, "drive/start", { source: { kind: "mod" }, link: league.invitation })).status, 200);
  game.countdown().finish(60);
  await until("the league's lap", () => tables(league.dir).length > 0 && times(league.dir).length === 1);
  assert.deepEqual(watcher.named("loadLevel").map(({ data }) => data), [9]);
  await post(relay, "drive/stop");
  game.countdown().finish(50);
  await until("the second run", () => times(relay.dir).length === 2);
  await sleep(500);
  assert.equal(times(league.dir).length, 1);
});

test("a start that cannot work is refused in plain words, and leaves nothing started", async (t) => {
  const relay = await serve(t);
  const { source } = await dirt(t);
  const taken = await udp(t);
  for (const [plan, reason] of [
    [{ source, driver: " " }, /needs a name/],
    [{ source: { ...source, address: `127.0.0.1:${taken.port}` }, driver: "Blue" }, /in use/],
    [{ source: { ...source, address: `${relay.url}/#key=secret` }, driver: "Blue" }, /host with its port/],
    [{ source: { kind: "serial", port: join(relay.dir, "file"), baud: 9600 }, driver: "Blue" }, /no such serial port/],
    [{ source: { kind: "mod" } }, /connects by itself/],
    [{ source: { kind: "mod" }, link: "secret" }, /address is like/],
    [{ source: { kind: "mod" }, link: `${relay.url}/#key=secret` }, /own address/],
  ]) {
    const response = await post(relay, "drive/start", plan);
    const text = await response.text();
    assert.equal(response.status, 400, text);
    assert.match(text, reason);
    assert.doesNotMatch(text + relay.err, /secret/);
    assert.equal((await status(relay)).isStarted, false);
  }
});

test("only this machine's own page may drive, and not on a relay with keys", async (t) => {
  const league = await serveLeague(t);
  const relay = await serve(t);
  const plan = { source: (await dirt(t)).source, driver: "Blue" };
  const { organiser } = keys(league.dir);
  assert.equal((await post(relay, "drive/start", plan, { origin: league.url })).status, 403);
  assert.equal((await post(relay, "drive/start", plan, { "x-forwarded-for": "127.0.0.1", authorization: `Bearer ${keys(relay.dir).organiser}` })).status, 403);
  assert.equal((await post(league, "drive/start", plan, { authorization: `Bearer ${organiser}` })).status, 403);
  const { page } = await browse(t);
  await page.goto(`${league.url}/?view=drive#key=${organiser}`);
  await page.getByText("works only where lapgate needs no key").waitFor();
});
