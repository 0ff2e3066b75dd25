// The relay as the mod and its observers know it.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { networkInterfaces } from "node:os";
import { test } from "node:test";
import { io as newest } from "socket.io-client";
import { io as old } from "socket.io-client-old";
import WebSocket from "ws";
import { GENERATED, Game } from "./game.js";
import { client, keys, raw, serve, until } from "./support.js";

for (const [version, library] of Object.entries({ "4.4.1": old, newest })) {
  for (const transports of [["websocket"], ["polling"], ["polling", "websocket"]]) {
    test(`socket.io-client ${version} over ${transports.join(" then ")} gets every event in order`, async (t) => {
      const { url } = await serve(t);
      const observers = await Promise.all([1, 2].map(() => client(t, `${url}/controllers`, { library, transports })));
      const driver = await client(t, `${url}/users`, { library, transports });
      const user = driver.id;
      const sent = [
        ["carsInfo", JSON.stringify(["x".repeat(56_000)])],
        ["stagesInfo", "[]"],
        ["loadLevel", 9],
        ["waypointsGathered", GENERATED],
        ["eventStart", { car: 1 }],
        ...Array.from({ length: 2000 }, (_, at) => ["stageUpdate", { time: (at + 1) / 60, carData: {} }]),
        ["eventOver", { terminalDamage: false, finalTime: 33.4, penalties: 0 }],
      ];
      sent.forEach((event) => driver.emit(...event));
      await until("the last event", () => observers.every((observer) => observer.named("eventOver").length > 0));
      driver.close();
      await until("the driver to leave", () => observers.every((observer) => observer.named("userLeft").length > 0));
      const expected = [["userJoined", { user }], ...sent.map(([name, data]) => [name, { user, data }]), ["userLeft", { user }]];
      observers.forEach((observer) => assert.deepEqual(observer.heard, expected));
    });
  }
}

test("the mod's own frames pass byte for byte, in fragments too", async (t) => {
  const { port } = await serve(t);
  const observer = await raw(t, port, "/controllers");
  const mod = await raw(t, port);
  const cars = JSON.stringify(JSON.stringify(["é".repeat(28_000)]));
  const frame = Buffer.from(`42/users,["carsInfo",${cars}]`);
  for (let at = 0; at < frame.length; at += 8192) mod.ws.send(frame.subarray(at, at + 8192), { binary: false, fin: at + 8192 >= frame.length });
  const update = '{"time":0.0,"carData":{"positionData":{"position":[-485.0,1E-07,611.3],"rotation":["NaN",0.0,0.0],"velocity":[0.0,1.0,-3.5]},"brakeData":null}}';
  mod.ws.send(`42/users,["translationsGathered","x"]`);
  mod.ws.send(`42/users,["stageUpdate",${update}]`);
  await until("three frames", () => observer.frames.length === 3);
  assert.deepEqual(observer.frames, [
    `42/controllers,["userJoined",{"user":"${mod.id}"}]`,
    `42/controllers,["carsInfo",{"user":"${mod.id}","data":${cars}}]`,
    `42/controllers,["stageUpdate",{"user":"${mod.id}","data":${update}}]`,
  ]);
});

const hasIpv6 = Object.values(networkInterfaces()).flat().some(({ address }) => address === "::1");
test("localhost may be ::1", { skip: !hasIpv6 && "there is no IPv6 here" }, async (t) => {
  const { port } = await serve(t);
  assert.ok((await raw(t, port, "/users", { host: "[::1]" })).id);
});

test("a late observer hears of the drivers that are there, and getUsers answers", async (t) => {
  const { url, port } = await serve(t);
  const mod = await raw(t, port);
  mod.emit("carsInfo", "cars");
  new Game(mod).load(9).load(10);
  await mod.flushed();
  const [observer, user] = [await client(t, `${url}/controllers`), mod.id];
  assert.deepEqual(await observer.emitWithAck("getUsers"), [user]);
  observer.emit("getUsers");
  await until("the answer", () => observer.named("getUsers").length > 0);
  assert.deepEqual(observer.heard, [
    ["userJoined", { user }],
    ["carsInfo", { user, data: "cars" }],
    ["loadLevel", { user, data: 10 }],
    ["waypointsGathered", { user, data: GENERATED }],
    ["getUsers", [user]],
  ]);
});

test("the mod's multiplayer events go to the other drivers alone", async (t) => {
  const { url } = await serve(t);
  const observer = await client(t, `${url}/controllers`);
  const [host, guest] = [await client(t, `${url}/users`), await client(t, `${url}/users`)];
  const commands = [["multiplayerChangeMap", 3], ["multiplayerChangeRally", "<Rally/>"], ["multiplayerLoadMap", { IsLoadingFromMainMenu: true, IncrementStageIndex: false }]];
  observer.emit("multiplayerChangeMap", 99);
  [["replayUpdated", { x: 1 }], ...commands].forEach((event) => host.emit(...event));
  await until("four events", () => guest.heard.length === 4);
  assert.deepEqual([guest.heard, host.heard], [[["replayReceived", { x: 1 }], ...commands], []]);
  assert.ok(observer.heard.every(([name]) => name === "userJoined"));
});

test("the organiser commands one driver or all, and hears how it went", async (t) => {
  const { url, dir } = await serve(t);
  const drivers = [await client(t, `${url}/users`), await client(t, `${url}/users`)];
  const organiser = await client(t, `${url}/controllers`, { auth: { key: keys(dir).organiser } });
  const ask = (socket, command) => socket.emitWithAck("command", { command: "multiplayerChangeMap", data: 4, ...command });

  for (const auth of [{}, { key: keys(dir).watcher }]) {
    assert.match((await ask(await client(t, `${url}/controllers`, { auth }))).error, /organiser's key/);
  }
  assert.equal((await ask(organiser, { user: "nobody" })).delivered, false);
  assert.match((await ask(organiser, { command: "formatDisk" })).error, /one of multiplayerChangeMap/);
  assert.deepEqual(await ask(organiser, { user: drivers[1].id }), { delivered: true, to: [drivers[1].id] });
  assert.equal((await ask(organiser, { command: "multiplayerChangeRally", data: "<Rally/>" })).to.length, 2);
  await until("the commands", () => drivers[0].heard.length === 1 && drivers[1].heard.length === 2);
  assert.deepEqual(drivers[1].heard, [["multiplayerChangeMap", 4], ["multiplayerChangeRally", "<Rally/>"]]);
});

test("malformed events are counted and harm nobody else", async (t) => {
  const server = await serve(t);
  const observer = await client(t, `${server.url}/controllers`);
  const [broken, sound] = [await raw(t, server.port), await raw(t, server.port)];
  for (const json of ['["stageUpdate",{"time":"soon"}]', '["waypointsGathered",7]', '["loadLevel",{}]']) broken.ws.send(`42/users,${json}`);
  broken.ws.send('42/users,["stageUpdate",{"time":');
  assert.equal(await broken.closed, 1006);
  new Game(sound).load().finish();
  await until("the finish", () => observer.named("eventOver").length === 1);
  assert.equal(await server.stop(), 0);
  assert.match(server.err, /there came 4 malformed events/);
});

test("an event of 2 MB passes, one over 32 MiB does not, and the mod never gets a close frame", async (t) => {
  const server = await serve(t);
  const observer = await client(t, `${server.url}/controllers`);
  const [greedy, mod] = [await raw(t, server.port), await raw(t, server.port)];
  mod.emit("carsInfo", "x".repeat(2e6));
  greedy.emit("carsInfo", "x".repeat(33 << 20));
  // 1006 is a connection that dropped with no close frame, after which the mod reconnects.
  assert.equal(await greedy.closed, 1006);
  await until("the large event", () => observer.named("carsInfo").length === 1);
  await server.stop("SIGINT");
  assert.deepEqual([await mod.closed, mod.frames], [1006, []]);
});

test("a close frame is answered to an observer, and never to a driver", async (t) => {
  const { port } = await serve(t);
  const peers = [await raw(t, port, "/controllers"), await raw(t, port)];
  peers.forEach((peer) => peer.ws.close(1000));
  assert.deepEqual(await Promise.all(peers.map((peer) => peer.closed)), [1000, 1006]);
});

/** A session that polls by hand. */
async function poller(url) {
  const base = `${url}/socket.io/?EIO=4&transport=polling`;
  const { sid } = JSON.parse((await (await fetch(base)).text()).slice(1));
  const ask = async (options) => {
    const response = await fetch(`${base}&sid=${sid}`, options);
    return [response.status, await response.text()];
  };
  return { sid, poll: () => ask(), post: (body) => ask({ method: "POST", body }) };
}

test("observers do not learn what would let them poll in a driver's place", async (t) => {
  const { url } = await serve(t);
  const [observer, driver] = [await client(t, `${url}/controllers`), await poller(url)];
  await driver.post("40/users,");
  const { user } = await until("the driver", () => observer.named("userJoined")[0]);
  assert.deepEqual(await driver.poll(), [200, `40/users,{"sid":"${user}"}`]);
  assert.equal((await fetch(`${url}/socket.io/?EIO=4&transport=polling&sid=${user}`)).status, 400);
});

test("requests that the protocol does not have get its errors", async (t) => {
  const { url } = await serve(t);
  for (const [query, code] of Object.entries({ "EIO=4": 0, "EIO=4&transport=polling&sid=x": 1, "EIO=4&transport=websocket": 3, "EIO=3&transport=polling": 5 })) {
    const response = await fetch(`${url}/socket.io/?${query}`);
    assert.deepEqual([response.status, (await response.json()).code], [400, code], query);
  }
  const session = await poller(url);
  await session.post("40/other,");
  assert.deepEqual(await session.poll(), [200, '44/other,{"message":"Invalid namespace"}']);
  // A second poll at once ends the session, and the first is told.
  const answers = await Promise.all([session.poll(), session.poll()]);
  assert.deepEqual(answers.sort(), [[200, "1"], [400, '{"code":3,"message":"Bad request"}']]);
  assert.equal((await (await poller(url)).post("nonsense"))[0], 400);
});

test("a post that is never finished ends with its session", async (t) => {
  const { url } = await serve(t);
  const session = await poller(url);
  const headers = { "content-length": 100, expect: "100-continue" };
  const unfinished = request(`${url}/socket.io/?EIO=4&transport=polling&sid=${session.sid}`, { method: "POST", headers });
  // The relay may drop the connection once it has answered.
  unfinished.on("error", () => {});
  const answered = once(unfinished, "response");
  unfinished.flushHeaders();
  await once(unfinished, "continue");
  await session.post("1");
  const [response] = await answered;
  response.resume();
  await once(response, "end");
  unfinished.destroy();
  assert.equal(response.statusCode, 400);
});

test("a client whose upgrade fails goes on polling", async (t) => {
  const { url, port } = await serve(t);
  const session = await poller(url);
  const waiting = session.poll();
  const ws = new WebSocket(`ws://127.0.0.1:${port}/socket.io/?EIO=4&transport=websocket&sid=${session.sid}`);
  await once(ws, "open");
  ws.send("2probe");
  assert.equal(String((await once(ws, "message"))[0]), "3probe");
  assert.deepEqual(await waiting, [200, "6"]);
  ws.terminate();
  await session.post("40/controllers,");
  await until("the namespace", async () => (await session.poll())[1].startsWith("40/controllers,"));
});

const mebibytes = (child) => Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))[1]) / 1024;
const onLinux = { skip: process.platform !== "linux" && "memory is read from /proc" };

async function flood(mod, rounds, send) {
  for (let round = 0; round < rounds; round++) {
    send(round);
    await mod.flushed();
  }
}

test("a stalled observer loses stale updates and nothing else, in bounded memory", onLinux, async (t) => {
  const server = await serve(t);
  const [stalled, mod] = [await raw(t, server.port, "/controllers"), await raw(t, server.port)];
  stalled.ws.pause();
  const padding = "x".repeat(4000);
  await flood(mod, 250, (round) => {
    for (let update = 0; update < 100; update++) mod.emit("stageUpdate", { time: 0, round, padding });
    mod.emit("loadLevel", round);
  });
  assert.ok(mebibytes(server) < 50, `${mebibytes(server)} MiB after 100 MB`);
  stalled.ws.resume();
  const heard = (name) => stalled.frames.filter((frame) => frame.includes(`["${name}"`)).map((frame) => JSON.parse(frame.slice(15))[1].data);
  await until("the last level", () => stalled.frames.at(-1)?.includes('"data":249}'));
  assert.deepEqual(heard("loadLevel"), [...Array(250).keys()]);
  assert.ok(heard("stageUpdate").length < 10_000);
  assert.equal(heard("stageUpdate").at(-1).round, 249);
});

test("an observer that never reads again is dropped", onLinux, async (t) => {
  const server = await serve(t);
  const [stalled, mod] = [await raw(t, server.port, "/controllers"), await raw(t, server.port)];
  stalled.ws.pause();
  await flood(mod, 200, () => mod.emit("carsInfo", "x".repeat(1e6)));
  await until("the drop", () => server.err.includes("dropped a client"));
  assert.ok(mebibytes(server) < 110, `${mebibytes(server)} MiB after 200 MB`);
  stalled.ws.resume();
  assert.equal(await stalled.closed, 1006);
});
