// Keys, what is refused, and a league of drivers who forward their games.

import assert from "node:assert/strict";
import { readFileSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { Game } from "./game.js";
import { LAPGATE, cable, client, folder, freePort, keys, lapgate, laps, outline, raw, run, serve, sleep, start, until } from "./support.js";

const PUBLIC = ["--public-url", "https://rally.example"];
const invite = (dir, name) => lapgate("invite", name, "-o", dir).trim().split("#key=")[1];
const visible = (dir) => readdirSync(dir).filter((name) => !name.startsWith("."));

function fetchFrom(port, path, headers = {}) {
  return new Promise((resolve) => {
    get({ host: "127.0.0.1", port, path, headers }, async (response) => resolve([response.statusCode, Buffer.concat(await response.toArray()).toString()]));
  });
}

test("pages are refused by Origin, and other names by Host", async (t) => {
  const { url, port } = await serve(t);
  const enters = (namespace, extraHeaders) => client(t, url + namespace, { extraHeaders }).then(() => true, () => false);
  for (const [origin, observes, drives] of [
    [url, true, true],
    ["http://localhost:4200", true, true],
    ["https://theaninova.github.io", true, false],
    ["https://evil.example", false, false],
    ["http://localhost.evil.example", false, false],
    ["null", false, false],
  ]) {
    assert.deepEqual([await enters("/controllers", { origin }), await enters("/users", { origin })], [observes, drives], origin);
  }
  for (const path of ["/", "/data/laps", "/socket.io/?EIO=4&transport=polling"]) {
    const statuses = await Promise.all([{}, { host: `localhost:${port}` }, { host: `evil.example:${port}` }].map(async (headers) => (await fetchFrom(port, path, headers))[0]));
    assert.deepEqual(statuses, [200, 200, 403], path);
  }
  assert.equal((await fetchFrom(port, "/data/laps", { origin: "https://theaninova.github.io" }))[0], 403);
  assert.equal((await fetchFrom(port, "/data/laps", { "x-forwarded-for": "203.0.113.9" }))[0], 401);
});

test("a public relay needs keys, and no key has another's role", async (t) => {
  const { url, port, dir, link } = await serve(t, { args: PUBLIC });
  const all = { none: undefined, wrong: "0".repeat(32), driver: invite(dir, "Blue"), ...keys(dir) };
  assert.equal(link, `https://rally.example/#key=${all.watcher}`);
  for (const [role, key] of Object.entries(all)) {
    const enters = (namespace) => client(t, url + namespace, { auth: { key } }).then(() => true, () => false);
    const watches = role === "watcher" || role === "organiser";
    assert.deepEqual([await enters("/controllers"), await enters("/users")], [watches, role === "driver"], role);
    assert.equal((await fetchFrom(port, `/data/results?key=${key ?? ""}`, { host: "rally.example" }))[0], watches ? 200 : 401, role);
  }
  for (const path of ["/.lapgate-keys.json", "/data/file?lap=.lapgate-keys.json", `/data/file?lap=${dir}/.lapgate-keys.json`, "/data/../.lapgate-keys.json"]) {
    assert.equal((await fetchFrom(port, `${path}${path.includes("?") ? "&" : "?"}key=${all.watcher}`))[0], 404, path);
  }
  assert.equal(statSync(join(process.env.LAPGATE_KEYS, "keys.json")).mode & 0o077, 0);
});

test("keys outlast a restart, and a revoked one is cut off", async (t) => {
  const first = await serve(t, { args: PUBLIC });
  const [key, { watcher }] = [invite(first.dir, "Blue"), keys(first.dir)];
  await first.stop();
  const { url, dir } = await serve(t, { dir: first.dir, args: PUBLIC });
  assert.equal(invite(dir, "Blue"), key);
  const [driver, observer] = [await client(t, `${url}/users`, { auth: { key } }), await client(t, `${url}/controllers`, { auth: { key: watcher } })];
  lapgate("invite", "Blue", "--revoke", "-o", dir);
  lapgate("keys", "--renew", "watcher", "-o", dir);
  await until("both to be cut off", () => !driver.connected && !observer.connected);
  await assert.rejects(client(t, `${url}/users`, { auth: { key } }), /revoked/);
});

test("names from the network choose no path, and no formula", async (t) => {
  const outer = folder(t);
  const server = await serve(t, { dir: join(outer, "laps") });
  for (const name of ["../escape", "=cmd|x;@y", "NUL", "nul"]) new Game(await client(t, `${server.url}/users`, { auth: { name } })).load().finish(60);
  await until("four results", async () => (await fetchFrom(server.port, "/data/results.csv"))[1].split("\n").length === 10);
  assert.doesNotMatch((await fetchFrom(server.port, "/data/results.csv"))[1], /(^|[,;]"?)[=+@]/m);
  await server.stop();
  assert.deepEqual([visible(outer), visible(server.dir).sort()], [["laps"], ["2 nul", "_.._escape", "_NUL", "_cmd_x__y"]]);
});

async function league(t, args = []) {
  const relay = await serve(t, { args: PUBLIC });
  const wire = await cable(t, relay.port);
  const forwarder = await serve(t, { args: ["--forward", `http://127.0.0.1:${wire.port}/#key=${invite(relay.dir, "Blue")}`, ...args] });
  const organiser = await client(t, `${relay.url}/controllers`, { auth: { key: keys(relay.dir).organiser } });
  const game = new Game(await raw(t, forwarder.port)).load();
  await until("the driver", () => organiser.named("waypointsGathered").length === 1);
  return { relay, wire, forwarder, organiser, game };
}

const finished = (dir) => laps(dir).filter((lap) => lap.valid && !lap.ideal).map((lap) => [lap.lapTime, lap.sectorsTime, lap.count]);

test("ten minutes of events outlast an outage, and none comes twice", async (t) => {
  const { relay, wire, forwarder, organiser, game } = await league(t);
  assert.deepEqual(organiser.heard[0], ["userJoined", { user: "Blue", name: "Blue" }]);
  await game.drive(0.3).socket.flushed();
  await sleep(200);
  wire.state = "swallowing";
  await game.drive(0.5).socket.flushed();
  await sleep(200);
  wire.pull();
  game.finish().repeat(10, () => game.countdown().finish());
  await until("the laps at home", () => finished(forwarder.dir).length === 11);
  wire.state = "up";
  await until("the laps at the league", () => finished(relay.dir).length === 11, 40);
  await forwarder.stop();
  await relay.stop();
  assert.deepEqual(finished(join(relay.dir, "Blue")), finished(forwarder.dir));
  assert.deepEqual([visible(relay.dir), outline(relay.dir).length], [["Blue"], 12]);
});

test("a run outlasts the death of the league's relay, whole", async (t) => {
  const { relay, forwarder, organiser, game } = await league(t);
  game.drive(0.6);
  await until("the start", () => organiser.named("eventStart").length === 1);
  await sleep(2200);
  await relay.stop("SIGKILL");
  game.finish();
  const again = await serve(t, { dir: relay.dir, port: relay.port, args: PUBLIC });
  await until("the result", () => finished(again.dir).length === 1);
  assert.deepEqual(finished(again.dir), finished(forwarder.dir));
});

for (const allows of [false, true]) {
  test(`a league's commands ${allows ? "reach the game with" : "stop short without"} --allow-commands, and a rival's never do`, async (t) => {
    const { relay, organiser, game } = await league(t, allows ? ["--allow-commands"] : []);
    const answer = await organiser.emitWithAck("command", { user: "Blue", command: "multiplayerChangeMap", data: 4 });
    const rival = await client(t, `${relay.url}/users`, { auth: { key: invite(relay.dir, "Red") } });
    rival.emit("multiplayerChangeMap", 5);
    rival.emit("replayUpdated", 6);
    await until("the ghost", () => game.socket.frames.at(-1)?.includes("replayReceived"));
    const commands = allows ? ['42/users,["multiplayerChangeMap",4]'] : [];
    assert.deepEqual([answer.delivered, game.socket.frames], [allows, [...commands, '42/users,["replayReceived",6]']]);
  });
}

test("the manual's reverse proxy carries a driver over TLS", async (t) => {
  const [dir, port] = [folder(t), await freePort()];
  const relay = await serve(t, { args: ["--public-url", `https://localhost:${port}`] });
  const certificate = ["-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", "-subj", "/CN=localhost", "-keyout", "key.pem", "-out", "cert.pem"];
  run("openssl", ["req", ...certificate, "-addext", "subjectAltName=DNS:localhost", "-addext", "basicConstraints=CA:FALSE"], { cwd: dir });
  const recipe = /```nginx\n([^`]+)```/.exec(readFileSync(new URL("../../docs/league.md", import.meta.url), "utf8"))[1];
  const server = recipe.replace("443", `127.0.0.1:${port}`).replace("4593", relay.port).replace(/\S+fullchain.pem/, "cert.pem").replace(/\S+privkey.pem/, "key.pem");
  const scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${dir};`).join("");
  writeFileSync(join(dir, "nginx.conf"), `daemon off; master_process off; pid nginx.pid; events {} http { access_log off; ${scratch} ${server} }`);
  start(t, "nginx", ["-p", dir, "-c", join(dir, "nginx.conf"), "-e", "stderr"], { env: { PATH: `${process.env.PATH}:/usr/sbin` } });

  lapgate("demo", "-o", join(dir, "demo"));
  const replay = ["replay", join(dir, "demo"), "--speed", "1000", "--to", lapgate("invite", "Blue", "-o", relay.dir).trim()];
  const trusting = start(t, LAPGATE, replay, { env: { SSL_CERT_FILE: join(dir, "cert.pem") } });
  assert.equal(await trusting.ended, 0, trusting.err);
  const wary = start(t, LAPGATE, replay);
  await until("a refusal of the certificate", () => /certificate/i.test(wary.err));
  await relay.stop();
  assert.equal(finished(join(relay.dir, "Blue")).length, 5);
});
