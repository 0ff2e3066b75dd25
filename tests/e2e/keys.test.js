// Where keys are kept, which relay a command means, and how pages and observers get in.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, readFileSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, test } from "node:test";
import { browse } from "./browser.js";
import { Game } from "./game.js";
import { LAPGATE, ROOT, client, folder, keys, lapgate, listening, serve, start, until } from "./support.js";

const PUBLIC = ["--public-url", "https://rally.example"];
const keyIn = (link) => link.trim().split("#key=")[1];
const attempt = (...args) => spawnSync(LAPGATE, args, { encoding: "utf8" });
const bearer = (key) => (key ? { authorization: `Bearer ${key}` } : {});
const drive = (t, relay, name) => client(t, `${relay.url}/users`, { auth: { key: keyIn(lapgate("invite", name)) } });

const home = process.env.LAPGATE_KEYS;
let tests = 0;
beforeEach(() => void (process.env.LAPGATE_KEYS = join(home, `${tests++}`)));

test("keys are not in the lap folder, and outlast a change of it or of the address", async (t) => {
  const first = await serve(t, { args: PUBLIC });
  const link = lapgate("invite", "Blue", "-o", first.dir);
  await first.stop();
  assert.deepEqual(readdirSync(first.dir).filter((name) => name.includes("keys")), []);
  assert.equal(statSync(process.env.LAPGATE_KEYS).mode & 0o077, 0);
  const second = await serve(t, { args: PUBLIC });
  await client(t, `${second.url}/users`, { auth: { key: keyIn(link) } });
  await second.stop();
  await serve(t, { dir: second.dir, args: ["--public-url", "https://new.example"] });
  assert.equal(lapgate("invite", "Blue"), link.replace("rally", "new"));
});

test("a relay takes over the keys that 0.1.0 left in its folder", async (t) => {
  const dir = folder(t);
  cpSync(join(ROOT, "host/tests/released/0.1.0/league"), dir, { recursive: true });
  const old = JSON.parse(readFileSync(join(dir, ".lapgate-keys.json")));
  const relay = await serve(t, { dir, args: PUBLIC });
  await client(t, `${relay.url}/users`, { auth: { key: old.drivers.Red } });
  assert.deepEqual(keys(dir), { organiser: old.organiser, watcher: old.watcher });
  assert.ok(!readdirSync(dir).includes(".lapgate-keys.json"));
});

test("commands reach the league from any folder, whatever else its user runs", async (t) => {
  const league = await serve(t, { args: PUBLIC });
  const link = lapgate("invite", "Blue");
  await serve(t, { args: ["--forward", `${league.url}/#key=${keyIn(link)}`] });
  await serve(t, { dir: league.dir });
  assert.equal(lapgate("invite", "Blue", "-o", folder(t)), link);
  assert.match(link, /^https:\/\/rally.example\/#key=/);
  const watcher = await client(t, `${league.url}/controllers`, { auth: { key: keyIn(league.link) } });
  assert.ok(lapgate("keys", "--renew", "watcher").includes(`steward    https://rally.example/#key=${keys(league.dir).organiser}`));
  await until("the watcher to be cut off", () => !watcher.connected);

  const other = await serve(t, { args: ["--public-url", "https://other.example"] });
  assert.match(attempt("invite", "Red").stderr, /several relays.*rally.example.*other.example.*--relay/);
  assert.match(lapgate("invite", "Red", "--relay", "https://other.example"), /^https:\/\/other.example/);
  await assert.rejects(client(t, `${other.url}/users`, { auth: { key: keyIn(link) } }));
});

test("without a relay that others can reach, there is no link", async (t) => {
  const refuses = (args, why) => {
    const { status, stdout, stderr } = attempt(...args);
    assert.deepEqual([status, stdout], [1, ""]);
    assert.match(stderr, why);
  };
  refuses(["invite", "Blue"], /no such relay/);
  refuses(["keys", "--renew", "watcher", "-o", folder(t)], /no such relay/);
  await serve(t);
  refuses(["invite", "Blue"], /no public URL/);
});

test("only the organiser may ask for a change, and /data/me says who is", async (t) => {
  const [league, local] = [await serve(t, { args: PUBLIC }), await serve(t)];
  const { organiser, watcher } = keys(league.dir);
  const PAST_THE_GUARD = 405;
  for (const [relay, headers, status, isOrganiser] of [
    [league, bearer(organiser), PAST_THE_GUARD, true],
    [league, bearer(watcher), 403, false],
    [local, {}, PAST_THE_GUARD, true],
    [local, { origin: "http://localhost:4200" }, 403, false],
  ]) {
    for (const method of ["POST", "DELETE"]) assert.equal((await fetch(`${relay.url}/data/me`, { method, headers })).status, status);
    assert.deepEqual(await (await fetch(`${relay.url}/data/me`, { headers })).json(), { isOrganiser });
  }
  const lines = await fetch(`${league.url}/data/live?key=${watcher}`);
  assert.equal(lines.headers.get("content-type"), "application/x-ndjson");
  for await (const chunk of lines.body) return assert.match(Buffer.from(chunk).toString(), /"cars"/);
});

test("a watcher's mirror lets in an observer that has no key, until the key is withdrawn", async (t) => {
  const league = await serve(t, { args: PUBLIC });
  const driver = await drive(t, league, "Blue");
  driver.emit("loadLevel", 9);
  const mirror = await listening(start(t, LAPGATE, ["serve", "--watch", `${league.url}/#key=${keyIn(league.link)}`, "--listen", "127.0.0.1:0"]));
  const from = (origin, transports) => client(t, `${mirror.url}/controllers`, { extraHeaders: { origin }, transports });
  for (const transports of [["websocket"], ["polling", "websocket"]]) {
    const observer = await from("https://theaninova.github.io", transports);
    await until("the level", () => observer.heard.length === 2);
    assert.deepEqual(observer.heard, [["userJoined", { user: "Blue", name: "Blue" }], ["loadLevel", { user: "Blue", data: 9 }]]);
    assert.deepEqual(await observer.emitWithAck("getUsers"), ["Blue"]);
  }
  await assert.rejects(from("https://other.example", ["websocket"]));
  lapgate("keys", "--renew", "watcher");
  assert.equal(await mirror.ended, 1);
  assert.match(mirror.err, /revoked/);
});

test("a polling observer gets three drivers' events in payloads of at most 16", async (t) => {
  const { url } = await serve(t);
  const base = `${url}/socket.io/?EIO=4&transport=polling`;
  const session = `${base}&sid=${JSON.parse((await (await fetch(base)).text()).slice(1)).sid}`;
  await fetch(session, { method: "POST", body: "40/controllers," });
  const drivers = await Promise.all(["A", "B", "C"].map((name) => client(t, `${url}/users`, { auth: { name } })));
  for (let burst = 0; burst < 5; burst++) {
    // The burst finds a poll waiting.
    setTimeout(() => drivers.forEach((driver) => [...Array(20).keys()].forEach((at) => driver.emit("stageUpdate", { time: burst + at / 60, carData: {} }))), 50);
    for (let updates = 0; updates < 60; ) {
      const packets = (await (await fetch(session, { signal: AbortSignal.timeout(10_000) })).text()).split("\x1e");
      assert.ok(packets.length <= 16, `${packets.length} packets`);
      updates += packets.filter((packet) => packet.includes('"stageUpdate"')).length;
    }
  }
});

test("a page puts its key in no URL, and is cleared when the key is withdrawn", async (t) => {
  const league = await serve(t, { args: PUBLIC });
  const key = keyIn(league.link);
  const { context, page } = await browse(t);
  const urls = [];
  context.on("request", (request) => urls.push(request.url().split("#")[0]));
  page.on("websocket", (socket) => urls.push(socket.url()));
  await page.goto(`${league.url}/#key=${key}`);
  await page.getByText('lapgate replay FOLDER --to "LINK"').waitFor();
  new Game(await drive(t, league, "Blue")).load().finish().countdown().finish();
  await page.getByRole("button", { name: "Laps" }).click();
  await page.getByRole("checkbox").nth(1).waitFor();
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name: "CSV" }).first().click()]);
  assert.match(readFileSync(await download.path(), "utf8"), /^FRAME,TIME,/);
  for (const at of [0, 1]) await page.getByRole("checkbox").nth(at).check();
  const [comparison] = await Promise.all([context.waitForEvent("page"), page.getByRole("link", { name: "Compare 2 laps" }).click()]);
  await comparison.locator("#sectors tbody tr").first().waitFor();
  assert.deepEqual([...urls, download.url()].filter((url) => url.includes(key)), []);
  await comparison.close();

  const post = (tab) => tab.evaluate(() => import("./api.js").then(({ postData }) => postData("me", {})).catch((error) => error.message));
  assert.match(await post(page), /only the organiser/);
  const steward = await context.newPage();
  await steward.goto(`${league.url}/#key=${keys(league.dir).organiser}`);
  assert.equal(await post(steward), "", "past the guard, to a route that takes no change");

  lapgate("keys", "--renew", "watcher");
  await page.getByRole("alert").getByText("has been withdrawn").waitFor();
  assert.doesNotMatch(await page.content(), /Blue/);
});

test("eight pages in one browser are all live, and one shows the league's trouble", async (t) => {
  const { url } = await serve(t);
  const { context, page, errors } = await browse(t);
  for (let pages = 0; pages < 8; pages++) {
    const tab = await context.newPage();
    await tab.goto(url);
    await tab.getByText(`lapgate replay FOLDER --to ${url}/`).waitFor();
  }
  const frame = { cars: {}, laps: 0, cannotRecord: false, leagueTrouble: "<b>No league</b>" };
  const body = `onmessage = () => postMessage(${JSON.stringify({ kind: "frame", frame })});`;
  await context.route("**/feed.js", (route) => route.fulfill({ contentType: "text/javascript", body }));
  await page.goto(url);
  await page.getByRole("alert").getByText("<b>No league</b>").waitFor();
  assert.deepEqual(errors, []);
});
