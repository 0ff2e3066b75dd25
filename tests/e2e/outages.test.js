// No run is lost or invented, whatever happens to a driver's program, the league's relay, a disk or a link.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Game } from "./game.js";
import { LAPGATE, cable, client, folder, keys, lapgate, laps, listening, outline, raw, run, serve, sleep, start, until } from "./support.js";

const PUBLIC = ["--public-url", "https://rally.example"];
const needsPrlimit = { skip: spawnSync("prlimit", ["--version"]).status !== 0 && "prlimit is missing" };

const driven = (dir) => (existsSync(dir) ? laps(dir).filter((lap) => !lap.ideal && !lap.outlap) : []);
const ids = (dir) => driven(dir).map((lap) => lap.id).sort();
const arrival = (dir, count) => until(`${count} runs in ${dir}`, () => driven(dir).length === count);
const play = async (t, server) => new Game(await raw(t, server.port)).load();
const isDrafting = (dir) => existsSync(dir) && readdirSync(dir).some((name) => name.endsWith(".rows") && statSync(join(dir, name)).size > 20_000);

async function league(t) {
  const relay = await serve(t, { args: PUBLIC });
  const wire = await cable(t, relay.port);
  const linkWith = (key) => `http://127.0.0.1:${wire.port}/#key=${key}`;
  const invite = (name) => linkWith(lapgate("invite", name, "-o", relay.dir).trim().split("#key=")[1]);
  return { relay, wire, linkWith, invite, blue: join(relay.dir, "Blue") };
}

const forward = (t, link, dir) => serve(t, { dir, args: ["--forward", link] });

async function leagueTrouble(server) {
  let text = "";
  for await (const chunk of (await fetch(`${server.url}/data/live`)).body) {
    text += Buffer.from(chunk);
    if (text.includes("\n")) break;
  }
  return JSON.parse(text.split("\n")[0]).leagueTrouble;
}

/** A limit on the size of files fills the disk for one process. */
async function serveOnSmallDisk(t, args = []) {
  const dir = folder(t);
  const server = await listening(start(t, "sh", ["-c", 'trap "" XFSZ; exec "$@"', "sh", LAPGATE, "serve", "--listen", "127.0.0.1:0", "-o", dir, ...args]));
  return Object.assign(server, { dir, allow: (bytes) => run("prlimit", ["--pid", `${server.pid}`, `--fsize=${bytes}:`]) });
}

for (const signal of ["SIGINT", "SIGKILL"]) {
  test(`runs that are owed at ${signal} go at the next start, and no others`, async (t) => {
    const { relay, wire, invite, blue } = await league(t);
    const link = invite("Blue");
    wire.pull();
    const first = await forward(t, link);
    const { dir } = first;
    const game = (await play(t, first)).finish(90);
    await arrival(dir, 1);
    game.countdown().drive(0.5, 80);
    await until("half a run", () => isDrafting(join(dir, "driver 1")));
    await first.stop(signal);
    if (signal === "SIGINT") assert.match(first.err, /has not confirmed 2 runs/);
    wire.state = "up";

    const alone = await serve(t, { dir });
    await arrival(dir, 2);
    const owed = ids(dir);
    (await play(t, alone)).finish(100);
    await arrival(dir, 3);
    await alone.stop();

    const other = await league(t);
    for (const [strange, home] of [[other.invite("Blue"), other.blue], [invite("Red"), join(relay.dir, "Red")]]) {
      const stranger = await forward(t, strange, dir);
      const count = driven(dir).length;
      (await play(t, stranger)).finish(100 + count);
      await arrival(dir, count + 1);
      await stranger.stop();
      assert.deepEqual(driven(home).map((lap) => owed.includes(lap.id)), [false]);
    }

    const again = await forward(t, link, dir);
    await arrival(blue, 2);
    await again.stop();
    assert.deepEqual(ids(blue), owed);
    for (const name of readdirSync(dir, { recursive: true })) {
      const text = statSync(join(dir, name)).isFile() ? readFileSync(join(dir, name), "utf8") : "";
      assert.ok(!(name + text).includes(link.split("=")[1]), name);
    }
    const last = await forward(t, link, dir);
    await last.stop();
    assert.doesNotMatch(last.err, /owed/);
  });
}

test("what record could not publish goes with the next recording", async (t) => {
  const { wire, invite, blue } = await league(t);
  const [demo, dir, link] = [folder(t), folder(t), invite("Blue")];
  lapgate("demo", "-o", demo);
  const [alone, first, second] = driven(demo).map((lap) => join(demo, lap.csvFile));
  const record = async (...args) => {
    const recorder = start(t, LAPGATE, ["record", ...args, "-o", dir]);
    assert.equal(await recorder.ended, 0, recorder.err);
    return recorder.err;
  };
  await record(alone);
  wire.pull();
  assert.match(await record(first, "--publish", link), /has not confirmed 1 run\b/);
  wire.state = "up";
  await record(second, "--publish", link);
  assert.deepEqual(ids(blue), driven(demo).slice(1, 3).map((lap) => lap.id).sort());
});

for (const signal of ["SIGTERM", "SIGKILL"]) {
  test(`${signal} to the league's relay in mid-run leaves no retirement and no slow ideal lap`, async (t) => {
    const { relay, invite, blue } = await league(t);
    const forwarder = await forward(t, invite("Blue"));
    const game = (await play(t, forwarder)).finish(80).countdown().finish(85);
    await arrival(blue, 2);
    await game.countdown().drive(0.5, 100).socket.flushed();
    await sleep(300);
    await relay.stop(signal);
    await serve(t, { dir: relay.dir, port: relay.port, args: PUBLIC });
    game.finish(100);
    await arrival(blue, 3);
    assert.deepEqual(driven(blue).map((lap) => lap.valid), [true, true, true]);
    await until("no ideal lap slower than the best", () => laps(blue).every((lap) => !lap.ideal || lap.lapTime <= game.time + 1e-3), 5);
  });
}

for (const [when, share] of [["before its start", 0], ["in its middle", 0.5]]) {
  test(`a run whose disk fills ${when} is ranked when there is room, though the driver has changed stage`, needsPrlimit, async (t) => {
    const { invite, blue } = await league(t);
    const forwarder = await serveOnSmallDisk(t, ["--forward", invite("Blue")]);
    const game = await play(t, forwarder);
    if (share) {
      game.drive(share, 90);
      await until("half a run", () => isDrafting(join(forwarder.dir, "driver 1")));
    }
    forwarder.allow(0);
    const { time } = game.finish(90);
    await game.load(10).socket.flushed();
    await until("a complaint", () => forwarder.err.includes("cannot write laps"));
    await sleep(500);
    forwarder.allow("unlimited");
    await arrival(blue, 1);
    assert.deepEqual(outline(blue).filter((lap) => lap.startsWith("valid")), [`valid ${time.toFixed(2)}`]);
  });
}

test("a run whose folder cannot be made is ranked when it can, though the driver has left", async (t) => {
  const server = await serve(t);
  const own = join(server.dir, "driver 1");
  writeFileSync(own, "");
  const game = (await play(t, server)).finish(90);
  await game.socket.flushed();
  game.socket.ws.send("41/users,");
  await until("a complaint", () => server.err.includes("cannot write laps") && server.err.includes("has left"));
  await sleep(300);
  rmSync(own);
  await arrival(own, 1);
  assert.deepEqual(driven(own).map((lap) => [lap.lapTime.toFixed(2), lap.valid, lap.droppedRows]), [[game.time.toFixed(2), true, 0]]);
});

test("a run that meets a full disk at the league is ranked when there is room", needsPrlimit, async (t) => {
  const relay = await serveOnSmallDisk(t, PUBLIC);
  const forwarder = await forward(t, lapgate("invite", "Blue", "-o", relay.dir).trim().replace("https://rally.example", relay.url));
  relay.allow(0);
  (await play(t, forwarder)).finish(90);
  await until("a complaint", () => relay.err.includes("recording will when it can"));
  relay.allow("unlimited");
  await arrival(relay.dir, 1);
  assert.deepEqual(ids(relay.dir), ids(forwarder.dir));
});

test("a driver's folder that is moved away in mid-run is made again, at both ends", async (t) => {
  const { invite, blue } = await league(t);
  const forwarder = await forward(t, invite("Blue"));
  const [own, away] = [join(forwarder.dir, "driver 1"), folder(t)];
  const game = (await play(t, forwarder)).finish(80);
  await arrival(blue, 1);
  game.countdown().drive(0.5, 90);
  await until("half a run", () => isDrafting(own));
  await sleep(300);
  renameSync(own, join(away, "own"));
  renameSync(blue, join(away, "Blue"));
  game.finish(90);
  await arrival(blue, 1);
  assert.deepEqual(driven(own).map((lap) => [lap.valid, lap.droppedRows]), [[true, 0]]);
  assert.deepEqual(ids(blue), ids(own));
  await (await serve(t, { dir: away })).stop();
  assert.equal(driven(join(away, "own")).length, 1);
});

test("of two machines with one link the newer wins, and the older is told and stays away", async (t) => {
  const { relay, invite, blue } = await league(t);
  const watcher = await client(t, `${relay.url}/controllers`, { auth: { key: keys(relay.dir).watcher } });
  const older = await forward(t, invite("Blue"));
  const idle = await play(t, older);
  await until("the older", () => watcher.named("userJoined").length === 1);
  const newer = await forward(t, invite("Blue"));
  const game = (await play(t, newer)).drive(0.5, 90);
  await until("the reason", () => /newer connection is using this link/.test(older.err));
  idle.drive(0.2, 90);
  await sleep(1500);
  game.finish(90);
  await arrival(blue, 1);
  assert.deepEqual([ids(blue), watcher.named("userJoined").length], [ids(newer.dir), 2]);
  assert.match(await leagueTrouble(older), /newer connection/);
  assert.equal(await leagueTrouble(newer), null);
});

for (const fault of ["wrong", "withdrawn"]) {
  test(`a driver reads that their key is ${fault}, and their runs go with a new link`, async (t) => {
    const { relay, invite, linkWith, blue } = await league(t);
    const first = await forward(t, fault === "wrong" ? linkWith("0".repeat(32)) : invite("Blue"));
    const game = await play(t, first);
    if (fault === "withdrawn") {
      await until("the driver", () => relay.err.includes("Blue has joined"));
      assert.equal(await leagueTrouble(first), null);
      lapgate("invite", "Blue", "--revoke", "-o", relay.dir);
    }
    await until("the reason", () => /the relay refuses: .*key.*new link/.test(first.err));
    assert.match(await leagueTrouble(first), /the relay refuses: .*key/);
    game.finish(90);
    await arrival(first.dir, 1);
    await first.stop();

    await forward(t, invite("Blue"), first.dir);
    await arrival(blue, 1);
    assert.deepEqual(ids(blue), ids(first.dir));
  });
}
