// The packaged lapgate.exe under Wine, beside the packaged Linux program. tests/windows sets both up and runs this.

import assert from "node:assert/strict";
import { existsSync, readFileSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { TRACK, circling, filesIn, hasDraftRow } from "./circle.js";
import { Game } from "./game.js";
import { LAPGATE, folder, lapgate, laps, listening, outline, raw, run, serve, start, until } from "./support.js";

const EXE = process.env.LAPGATE_EXE;
/** Wine shows the whole of Linux as drive Z. */
const onZ = (path) => `Z:${path.replaceAll("/", "\\")}`;

/** A folder with a log and its track, and the Windows program at work in it. */
function desk(t) {
  const home = folder(t);
  writeFileSync(join(home, "track.toml"), TRACK);
  writeFileSync(join(home, "log.csv"), circling(1, 50));
  const options = { cwd: home, env: { ...process.env, LC_ALL: "C.UTF-8", LAPGATE_KEYS: onZ(join(home, "keys")) } };
  const wine = (...args) => run("wine", args, options).stdout.toString();
  return {
    at: (name) => join(home, name),
    linux: (...args) => run(LAPGATE, args, { cwd: home }),
    windows: (...args) => wine(EXE, ...args),
    launch: (args, env) => start(t, "wine", args, { ...options, env: { ...options.env, ...env } }),
    hiddenIn: (dir) => readdirSync(join(home, dir)).filter((name) => /^[A-Z ]*H[A-Z ]* Z:/.test(wine("attrib", `${dir}\\${name}`))),
  };
}

const RECORD = ["record", "log.csv", "--track", "track.toml", "-o"];

test("each archive has the licences and the README", () => {
  for (const program of [LAPGATE, EXE]) {
    for (const name of ["LICENSE-APACHE", "LICENSE-MIT", "README.md"]) assert.ok(existsSync(join(dirname(program), name)), name);
  }
});

test("record writes the same bytes as on Linux, and compare the same page", (t) => {
  const { at, linux, windows } = desk(t);
  linux(...RECORD, "linux");
  windows(...RECORD, "Mór Ring");
  assert.equal(outline(at("linux")).filter((lap) => lap === "valid 12.00").length, 4);
  assert.deepEqual(filesIn(at("Mór Ring")), filesIn(at("linux")));

  linux("compare", "linux", "-o", "linux.html");
  windows("compare", "linux", "-o", "windows.html");
  assert.equal(readFileSync(at("windows.html"), "utf8"), readFileSync(at("linux.html"), "utf8"));
});

test("retime leaves the same laps as on Linux, and none of them hidden", (t) => {
  const { at, linux, windows, hiddenIn } = desk(t);
  writeFileSync(at("moved.toml"), "gates = [{ x = -50, z = 0, heading = 180 }]");
  for (const [dir, program] of Object.entries({ linux, windows })) {
    program(...RECORD, dir);
    program("retime", dir, "--track", "moved.toml");
  }
  assert.deepEqual(filesIn(at("windows")), filesIn(at("linux")));
  assert.deepEqual(hiddenIn("windows"), []);
});

test("drafts are hidden, and closing the console saves the running lap and the ideal", async (t) => {
  const { at, launch, hiddenIn } = desk(t);
  const COMMAND = `"${onZ(EXE)}" record - --track track.toml -o laps`;
  const recorder = launch(["close-console.exe"], { COMMAND, CUE: "cue" });
  recorder.stdin.write(circling(1, 20));
  const drafts = () => readdirSync(at("laps")).filter((name) => name.startsWith("."));
  await until("the last row on the disk", () => hasDraftRow(at("laps"), 1039), 60);
  assert.deepEqual(hiddenIn("laps"), drafts());

  writeFileSync(at("cue"), "");
  assert.equal(await recorder.ended, 0, recorder.err);
  assert.deepEqual(outline(at("laps")), ["outlap 1.20", "valid 12.00", "unfinished 6.30", "ideal 12.00"]);
  assert.deepEqual([drafts(), hiddenIn("laps")], [[], []]);
});

test("open serves the app with the laps of a folder", async (t) => {
  const { at, launch, windows } = desk(t);
  windows(...RECORD, "laps");
  const app = await listening(launch([EXE, "open", "laps", "--no-browser", "--listen", "127.0.0.1:0"]));
  assert.match(await (await fetch(app.url)).text(), /<title>/);
  const valid = laps(at("laps")).filter((lap) => lap.valid && !lap.ideal);
  await until("the laps", async () => {
    const listed = await (await fetch(`${app.url}/data/laps`)).text();
    return valid.length === 4 && valid.every((lap) => listed.includes(lap.id));
  });
});

test("a run that Windows forwards reaches a league on Linux, and the keys there are private", async (t) => {
  const { at, launch } = desk(t);
  const league = await serve(t, { args: ["--public-url", "https://rally.example"] });
  const key = lapgate("invite", "Blue", "-o", league.dir).trim().split("#key=")[1];
  const link = `${league.url}/#key=${key}`;
  const forwarder = await listening(launch([EXE, "serve", "--listen", "127.0.0.1:0", "--forward", link, "-o", "laps"]));
  const game = new Game(await raw(t, forwarder.port)).load().finish(90);
  const times = (dir) => laps(dir).filter((lap) => lap.valid && !lap.ideal).map((lap) => lap.lapTime.toFixed(3));
  await until("the run at both ends", () => [league.dir, at("laps")].every((dir) => existsSync(dir) && times(dir).length > 0));
  assert.deepEqual([times(league.dir), times(at("laps"))], [[game.time.toFixed(3)], [game.time.toFixed(3)]]);
  // Wine shows an access list as a mode, in which it counts the user's own group as the user.
  const othersMayRead = (name) => (statSync(at(name)).mode & 0o004) !== 0;
  assert.deepEqual(["keys/keys.lock", "keys/keys.json"].map(othersMayRead), [true, false]);
});
