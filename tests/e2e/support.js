// Runs lapgate and its peers as their users do. Everything listens on loopback, on a port of its own.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { io } from "socket.io-client";
import WebSocket from "ws";

export { sleep };
export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const BINARIES = resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "debug");
export const LAPGATE = process.env.LAPGATE ?? join(BINARIES, "lapgate");
export const LOGS = process.env.LAPGATE_LOGS;
export const needsLogs = { skip: !LOGS && "LAPGATE_LOGS is not set" };

/** Every program that a test starts inherits this, and so leaves the user's own keys alone. */
const home = mkdtempSync(join(tmpdir(), "lapgate-keys-"));
process.env.LAPGATE_KEYS = join(home, "keys");
process.on("exit", () => rmSync(home, { recursive: true, force: true }));

const cleanups = new WeakMap();

/** Undoes things at the test's end, the latest first. */
export function defer(t, undo) {
  if (!cleanups.has(t)) {
    cleanups.set(t, []);
    t.after(async () => {
      for (const step of cleanups.get(t).reverse()) await step();
    });
  }
  cleanups.get(t).push(undo);
}

export function folder(t, parent = tmpdir()) {
  const path = mkdtempSync(join(parent, "lapgate-"));
  defer(t, () => rmSync(path, { recursive: true, force: true }));
  return path;
}

/** Runs a program to its end, and gives its output. */
export function run(program, args, options = {}) {
  const done = spawnSync(program, args, { maxBuffer: 1 << 28, timeout: 300_000, ...options });
  assert.equal(done.status, 0, `${program} ${args.join(" ")}: ${done.error ?? done.stderr}`);
  return done;
}

export const lapgate = (...args) => run(LAPGATE, args).stdout.toString();
export const laps = (path) => JSON.parse(lapgate("laps", "--json", path));

/** Each lap as its kind and its time. */
export function outline(path) {
  const kind = (lap) => (lap.ideal ? "ideal" : lap.outlap ? "outlap" : !lap.completed ? "unfinished" : lap.valid ? "valid" : "invalid");
  return laps(path).map((lap) => `${kind(lap)} ${lap.lapTime.toFixed(2)}`);
}

export function start(t, program, args, options = {}) {
  const child = Object.assign(spawn(program, args, options), { out: "", err: "" });
  child.stdout.on("data", (bytes) => (child.out += bytes));
  child.stderr.on("data", (bytes) => (child.err += bytes));
  child.stdin.on("error", () => {});
  child.ended = once(child, "close").then(([code]) => code);
  child.stop = (signal = "SIGTERM") => (child.kill(signal), child.ended);
  defer(t, () => child.stop("SIGKILL"));
  return child;
}

export async function until(what, condition, seconds = 20) {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await sleep(15)) {
    const outcome = await condition();
    if (outcome) return outcome;
  }
  assert.fail(`timed out waiting for ${what}`);
}

/** Waits for the address that a server prints first. */
export async function listening(child) {
  await until("an address", () => child.out.includes("\n") || child.exitCode !== null);
  assert.equal(child.exitCode, null, child.err);
  const port = Number((/relaying at http:\/\/[^:]+:(\d+)/.exec(child.err) ?? /:(\d+)\//.exec(child.out))[1]);
  return Object.assign(child, { port, url: `http://127.0.0.1:${port}`, link: child.out.split("\n")[0] });
}

export async function serve(t, { dir = folder(t), port = 0, args = [] } = {}) {
  return Object.assign(await listening(start(t, LAPGATE, ["serve", "--listen", `127.0.0.1:${port}`, "-o", dir, ...args])), { dir });
}

export function keys(dir) {
  const [, organiser, watcher] = /organiser +(\w+)\nwatcher .*key=(\w+)/.exec(lapgate("keys", "-o", dir));
  return { organiser, watcher };
}

/** A socket.io client that keeps all that it hears. It rejects where it is not let in. */
export async function client(t, url, { library = io, ...options } = {}) {
  const socket = library(url, { transports: ["websocket"], reconnection: false, forceNew: true, ...options });
  defer(t, () => socket.close());
  socket.heard = [];
  socket.onAny((name, data) => socket.heard.push([name, data]));
  socket.named = (wanted) => socket.heard.filter(([name]) => name === wanted).map(([, data]) => data);
  await new Promise((resolve, reject) => socket.once("connect", resolve).once("connect_error", reject));
  return socket;
}

/** A client that speaks the mod's own frames. */
export async function raw(t, port, namespace = "/users", options = {}) {
  const ws = new WebSocket(`ws://${options.host ?? "127.0.0.1"}:${port}/socket.io/?EIO=4&transport=websocket`, options);
  defer(t, () => ws.terminate());
  const peer = { ws, frames: [], closed: new Promise((resolve) => ws.on("close", resolve)) };
  ws.on("error", (error) => (peer.error = error));
  ws.on("message", (bytes) => {
    const frame = bytes.toString();
    if (frame.startsWith("0")) ws.send(`40${namespace},`);
    else if (frame === "2") ws.send("3");
    else peer.frames.push(frame);
  });
  await until("the namespace", () => peer.frames.length > 0 || peer.error);
  if (peer.error) throw peer.error;
  peer.id = JSON.parse(peer.frames.shift().replace(/^[^{]*/, "")).sid;
  peer.emit = (name, data) => ws.send(`42${namespace},${JSON.stringify([name, data])}`);
  peer.flushed = () => new Promise((resolve) => ws.once("pong", resolve).ping());
  return peer;
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** A cable between two ports that can swallow what is sent, be pulled, and be put back. */
export async function cable(t, port) {
  const sockets = new Set();
  const wire = { state: "up", pull: () => ((wire.state = "down"), sockets.forEach((socket) => socket.destroy())) };
  const server = createServer((near) => {
    if (wire.state === "down") return near.destroy();
    const far = connect(port, "127.0.0.1");
    for (const [from, to] of [[near, far], [far, near]]) {
      sockets.add(from);
      from.on("data", (bytes) => wire.state === "up" && to.write(bytes)).on("error", () => {}).on("close", () => to.destroy());
    }
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  defer(t, () => (wire.pull(), server.close()));
  return Object.assign(wire, { port: server.address().port });
}

export function readRows(path) {
  const [names, , ...lines] = readFileSync(path, "utf8").trimEnd().split("\n").map((line) => line.split(","));
  return lines.map((cells) => Object.fromEntries(names.map((name, at) => [name, Number(cells[at])])));
}
