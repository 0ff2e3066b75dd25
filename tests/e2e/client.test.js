// lapgate as a client, of its own relay and of npm's socket.io.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { Game } from "./game.js";
import { LAPGATE, ROOT, client, folder, freePort, lapgate, laps, listening, outline, serve, start, until } from "./support.js";

const plainRelay = (t, port = 0) => listening(start(t, process.execPath, [join(ROOT, "tests/e2e/plain-relay.js"), port], { env: { PING_MS: 100 } }));
const times = (dir) => laps(dir).filter((lap) => lap.valid).map((lap) => [lap.lapTime, ...lap.sectorsTime].map((time) => time.toFixed(3)).join(" "));

function demo(t) {
  const dir = folder(t);
  lapgate("demo", "-o", dir);
  return dir;
}

test("replay and record meet on npm's socket.io", async (t) => {
  const [relay, source, copy] = [await plainRelay(t), demo(t), folder(t)];
  const observer = await client(t, `${relay.url}/controllers`);
  const recorder = start(t, LAPGATE, ["record", `ws://127.0.0.1:${relay.port}`, "-o", copy]);
  await until("the recorder", () => recorder.err.includes("connected to"));
  assert.equal(await start(t, LAPGATE, ["replay", source, "--to", relay.url, "--speed", "200"]).ended, 0);
  await until("the driver to leave", () => observer.named("userLeft").length === 1);
  await until("the recorder to catch up", () => times(copy).length >= times(source).length - 1);
  await recorder.stop();

  assert.deepEqual(observer.heard.slice(0, 4).map(([name]) => name), ["userJoined", "loadLevel", "waypointsGathered", "stageUpdate"]);
  assert.equal(observer.named("stageUpdate").length, laps(source).filter((lap) => !lap.ideal).reduce((rows, lap) => rows + lap.count, 0));
  const lapTimes = (dir) => laps(dir).filter((lap) => lap.valid && !lap.ideal).map((lap) => lap.lapTime);
  assert.deepEqual(lapTimes(copy), lapTimes(source));
});

test("both clients come back after a restart, and the driver says its level and waypoints again", async (t) => {
  const [first, copy] = [await plainRelay(t), folder(t)];
  const early = await client(t, `${first.url}/controllers`);
  const recorder = start(t, LAPGATE, ["record", first.url, "-o", copy]);
  const driver = start(t, LAPGATE, ["replay", demo(t), "--to", first.url]);
  await until("updates", () => early.named("stageUpdate").length > 20);
  driver.kill("SIGSTOP");
  await first.stop("SIGKILL");
  const second = await plainRelay(t, first.port);
  const late = await client(t, `${second.url}/controllers`);
  driver.kill("SIGCONT");
  await until("updates again", () => late.named("stageUpdate").length > 0);
  assert.deepEqual(late.heard.slice(0, 4).map(([name]) => name), ["userJoined", "loadLevel", "waypointsGathered", "stageUpdate"]);
  assert.deepEqual(late.named("waypointsGathered")[0].data, early.named("waypointsGathered")[0].data);

  await until("the recorder again", () => recorder.err.split("connected to").length === 3);
  new Game(await client(t, `${second.url}/users`)).load().finish();
  await until("a lap", () => outline(copy).some((lap) => lap.startsWith("valid")));
});

test("a published source is a driver with its own name, gates and line", async (t) => {
  const [relay, source, local] = [await serve(t), demo(t), folder(t)];
  const observer = await client(t, `${relay.url}/controllers`);
  assert.equal(await start(t, LAPGATE, ["record", source, "-o", local, "--driver", "Kart 7", "--publish", relay.url]).ended, 0);
  await until("the driver to leave", () => observer.named("userLeft").length === 1);
  await relay.stop();
  assert.deepEqual(times(join(relay.dir, "Kart 7")), times(local));
  assert.equal(laps(relay.dir)[0].trackName, "Demo Ring");
  assert.ok(observer.named("waypointsGathered")[0].data.length > 200);
});

test("a dead relay holds up no recording, and fails a replay", async (t) => {
  const [source, local, dead] = [demo(t), folder(t), `ws://127.0.0.1:${await freePort()}`];
  const replay = start(t, LAPGATE, ["replay", source, "--to", dead]);
  const recorder = start(t, LAPGATE, ["record", source, "-o", local, "--publish", dead]);
  assert.equal(await recorder.ended, 0);
  assert.deepEqual(times(local), times(source));
  assert.match(recorder.err, /did not get all/);
  assert.equal(await replay.ended, 1);
  assert.match(replay.err, /cannot be reached/);
});

test("a wrong key is an error that does not show the key", async (t) => {
  const relay = await serve(t, { args: ["--public-url", "https://rally.example"] });
  for (const args of [["replay", demo(t), "--to"], ["record", "-o", folder(t)]]) {
    const child = start(t, LAPGATE, [...args, `${relay.url}/#key=secret`]);
    assert.equal(await child.ended, 1);
    assert.match(child.err, /refuses: the key is not good/);
    assert.doesNotMatch(child.err, /secret/);
  }
});
