// Nothing is lost when the disk refuses or the recorder is killed.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { closeSync, existsSync, openSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { test } from "node:test";
import { TRACK, circling, needsStrace, works } from "./circle.js";
import { Game } from "./game.js";
import { LAPGATE, client, folder, laps, listening, raw, readRows, run, serve, sleep, start, until } from "./support.js";
import { CALLS, FAULTS, age, inject, quickFolder, remember, sweep } from "./sweep.js";

const needsPrlimit = { skip: !works("prlimit", "--version") && "prlimit is missing" };

/** Each file's text by its name. A running recorder may rename a draft between the listing and the reading. */
function contents(dir) {
  try {
    return new Map(readdirSync(dir).sort().map((name) => [name, readFileSync(join(dir, name), "utf8")]));
  } catch (error) {
    if (error.code === "ENOENT" && error.path.includes(".lapgate-")) return contents(dir);
    throw error;
  }
}

const wholeRows = (text) => text.split("\n").slice(2, -1);
const serialOf = (row) => Number(row.split(",").at(-1));
const serials = (files, pattern) => [...files].filter(([name]) => pattern.test(name)).flatMap(([, text]) => wholeRows(text).map(serialOf));
const DRIVEN = /(?<!ideal)\.csv$/;

/** What holds at every moment: each CSV is whole, and has metadata that describes it. */
function assertWhole(files) {
  for (const [name, text] of [...files].filter(([name]) => name.endsWith(".csv"))) {
    assert.ok(files.has(`${name}.metadata`), `${name} has no metadata`);
    const { csvFile, count, headers } = JSON.parse(files.get(`${name}.metadata`));
    assert.deepEqual([csvFile, count, text.split("\n")[0], text.at(-1)], [name, wholeRows(text).length, headers.join(), "\n"]);
    assert.ok(wholeRows(text).every((row) => row.split(",").length === headers.length), `${name} has a torn row`);
  }
}

/** What also holds once a recorder has run undisturbed: there is nothing but pairs. */
function assertTidy(files) {
  assertWhole(files);
  assert.deepEqual([...files.keys()].filter((name) => !name.endsWith(".csv") && !(name.endsWith(".metadata") && files.has(basename(name, ".metadata")))), []);
}

function assertKept(files, earlier, names = earlier.keys()) {
  for (const name of names) assert.ok(files.get(name) === earlier.get(name), `${name} is lost or changed`);
}

/** A lap folder with one earlier recording in it, and the logs of two more. */
function bench(t) {
  const home = quickFolder(t);
  const [dir, track, trace] = ["laps", "track.toml", "trace"].map((name) => join(home, name));
  writeFileSync(track, TRACK);
  Object.entries({ earlier: circling(1, 2), main: circling(2, 16), next: circling(3, 1) }).forEach(([name, text]) => writeFileSync(join(home, name), text));

  /** Standard input is a live source, and a named file is not. */
  function record(log, { isLive = true, strace } = {}) {
    const command = [LAPGATE, "record", isLive ? "-" : join(home, log), "--track", track, "-o", dir];
    const [program, ...args] = strace ? ["strace", ...strace, ...command] : command;
    age(dir);
    const input = openSync(join(home, log));
    const done = spawnSync(program, args, { stdio: [input, "pipe", "pipe"], encoding: "utf8", timeout: 60_000 });
    closeSync(input);
    assert.ifError(done.error);
    if (!strace) assert.equal(done.status, 0, done.stderr);
    return { ...done, files: contents(dir) };
  }

  /** The files that an undisturbed recording would leave. */
  function foresee(log, options) {
    const restore = remember(t, dir);
    const { files } = record(log, options);
    restore();
    return files;
  }
  const sweepRecording = ({ log, isLive, kills }, check) => sweep(t, dir, { kills }, (strace) => record(log, { isLive, strace }), check);
  return { dir, trace, record, foresee, sweep: sweepRecording, earlier: record("earlier").files };
}

const announced = (stderr) => [...stderr.matchAll(/saved (.*\.csv)$/gm)].map(([, path]) => basename(path));

function assertReported({ status, stderr }, hit, dir) {
  // A lost message, or a draft that is left for the next recorder to clear, costs no lap.
  if (/ write\(2<| unlink/.test(hit)) return assert.equal(status, 0);
  assert.equal(status, 1);
  assert.match(stderr, /error: .*(No space left on device|Input\/output error)/);
  if (!hit.includes(" write(1<")) assert.ok(stderr.includes(`cannot write laps into ${dir}`));
}

for (const [fault, kills] of FAULTS) {
  test(`${fault} at any write, sync, rename or removal of a live recording loses nothing that was written`, needsStrace, async (t) => {
    const setup = bench(t);
    const clean = setup.foresee("main");
    await setup.sweep({ log: "main", isLive: true, kills }, (done, hit) => {
      if (!kills) assertReported(done, hit, setup.dir);
      assertWhole(done.files);
      assertKept(done.files, setup.earlier);
      assert.ok(announced(done.stderr).every((name) => done.files.has(name)));

      const { files } = setup.record("next");
      assertTidy(files);
      assertKept(files, done.files, [...done.files.keys()].filter((name) => /^[^.].*\.(csv|metadata)$/.test(name)));
      const [driven, known] = [serials(files, DRIVEN), serials(clean, DRIVEN)];
      assert.equal(new Set(driven).size, driven.length, "a row is stored twice");
      assert.deepEqual(serials(done.files, /\.rows$/).filter((serial) => !driven.includes(serial)), [], "written rows are lost");
      assert.deepEqual(driven.filter((serial) => serial < 3000 && !known.includes(serial)), [], "rows are invented");
      for (const name of [...files.keys()].filter((name) => name.endsWith(".csv"))) {
        const { valid, ideal, droppedRows } = JSON.parse(files.get(`${name}.metadata`));
        if (valid && !ideal && droppedRows === 0) assertKept(files, clean, [name]);
      }
    });
  });

  test(`after ${fault} at any such call while a file is recorded, recording it again gives every lap`, needsStrace, async (t) => {
    const setup = bench(t);
    const clean = setup.foresee("main", { isLive: false });
    await setup.sweep({ log: "main", isLive: false, kills }, (done, hit) => {
      if (!kills) assertReported(done, hit, setup.dir);
      assertWhole(done.files);
      assertKept(done.files, setup.earlier);
      const { files } = setup.record("main", { isLive: false });
      assertTidy(files);
      assertKept(files, clean);
      // The recording that was cut short may have left a shorter lap, and an ideal lap of its own.
      const others = [...files.keys()].filter((name) => !clean.has(name) && !/(unfinished|outlap|ideal)\.csv/.test(name));
      assert.deepEqual(others, [], "a lap is there twice");
    });
  });

  test(`${fault} at any such call of a recovery leaves it to the next recorder`, needsStrace, async (t) => {
    const setup = bench(t);
    const left = setup.record("main", { strace: ["-f", "-o", setup.trace, ...inject("fdatasync", "signal=KILL", 1)] }).files;
    assert.ok(serials(left, /\.rows$/).length > 24);
    const clean = setup.foresee("next");
    await setup.sweep({ log: "next", isLive: true, kills }, (done, hit) => {
      if (!kills) assertReported(done, hit, setup.dir);
      assertWhole(done.files);
      const { files } = setup.record("next");
      assertTidy(files);
      assertKept(files, clean);
      const older = (all) => serials(all, DRIVEN).filter((serial) => serial < 3000);
      assert.deepEqual(older(files), older(clean));
    });
  });
}

test("a lap's rows, metadata and names are synced before it is announced", needsStrace, (t) => {
  const { dir, trace, record } = bench(t);
  const { stderr } = record("main", { strace: ["-f", "-y", "-s", "400", "-o", trace, "-e", `trace=${Object.keys(CALLS)}`] });
  const calls = readFileSync(trace, "utf8").split("\n");
  assert.equal(announced(stderr).length, 3);
  for (const csv of announced(stderr).map((name) => join(dir, name))) {
    const before = calls.slice(0, calls.findIndex((call) => call.includes(`saved ${csv}`)));
    const [metadataNamed, rowsNamed] = [`${csv}.metadata`, csv].map((path) => {
      const named = before.findIndex((call) => / (rename|link)/.test(call) && call.includes(`"${path}"`));
      const draft = /"([^"]+)"/.exec(before[named])[1];
      assert.match(before.slice(0, named).findLast((call) => call.includes(`<${draft}>`)), / f(data)?sync\(/);
      return named;
    });
    assert.ok(metadataNamed < rowsNamed);
    assert.ok(before.slice(rowsNamed).some((call) => call.includes(" fsync(") && call.includes(`<${dirname(csv)}>`)));
  }
});

test("a folder that cannot be made is an error that names it", (t) => {
  const file = join(folder(t), "file");
  writeFileSync(file, circling(1, 16));
  const { status, stderr } = spawnSync(LAPGATE, ["record", file, "-o", join(file, "laps")], { encoding: "utf8" });
  assert.equal(status, 1);
  assert.ok(stderr.includes(`cannot write laps into ${join(file, "laps")}`), stderr);
});

const draftRows = (dir) => [...contents(dir)].filter(([name]) => name.endsWith(".rows")).flatMap(([, text]) => wholeRows(text));

test("two recorders in one folder leave each other alone, and a killed one's lap becomes unfinished", async (t) => {
  const [dir, track] = [folder(t), join(folder(t), "track.toml")];
  writeFileSync(track, TRACK);
  const args = ["record", "-", "--track", track, "-o", dir];
  const first = start(t, LAPGATE, args);
  first.stdin.write(circling(1, 20));
  await until("the last row on the disk", () => draftRows(dir).map(serialOf).includes(1039));
  const during = contents(dir);
  run(LAPGATE, args, { input: circling(2, 20) });
  assertKept(contents(dir), during, [...during.keys()].filter((name) => !name.endsWith(".journal")));

  await first.stop("SIGKILL");
  assert.match(run(LAPGATE, args, { input: circling(3, 1) }).stderr.toString(), /recovered .* 00\.06\.300 unfinished\.csv/);
  assertTidy(contents(dir));
  assert.deepEqual(serials(contents(dir), DRIVEN).filter((serial) => serial < 2000).sort(), Array.from({ length: 40 }, (_, step) => 1000 + step));
});

const finished = (dir) => laps(dir).filter((lap) => lap.valid && !lap.ideal);

test("a relay that is killed in mid-run keeps the finished run and all but the last second of the other", async (t) => {
  const server = await serve(t);
  const own = join(server.dir, "driver 1");
  const game = new Game(await raw(t, server.port)).load().finish(90).countdown().drive(0.4, 90);
  await until("the first run", () => finished(server.dir).length === 1);
  const earlier = contents(own);
  const reaches = (time) => draftRows(own).some((row) => Number(row.split(",")[1]) >= time - 1e-3);
  await until("the relay to catch up", () => reaches(game.time));

  // The game runs on, never faster than the wall clock, so that no silence prompts a flush.
  for (let tick = 0; tick < 120; tick++) {
    game.drive((game.along + 0.1) / game.length);
    await Promise.all([game.socket.flushed(), sleep(17)]);
  }
  await server.stop("SIGKILL");
  assertWhole(contents(own));

  const next = await serve(t, { dir: server.dir });
  await until("the recovery", () => /recovered .* unfinished\.csv/.test(next.err));
  assert.equal(await next.stop(), 0);
  assertTidy(contents(own));
  assertKept(contents(own), earlier, [...earlier.keys()].filter((name) => !name.startsWith(".")));
  const [lap, ...others] = laps(own).filter((lap) => !lap.completed);
  const rows = readRows(join(own, lap.csvFile));
  t.diagnostic(`lost ${(game.time - lap.lapTime).toFixed(2)} s`);
  assert.deepEqual([others, lap.completedSectors, lap.droppedRows], [[], 1, 0]);
  assert.ok(game.time - rows.at(-1).TIME <= 1 && Math.abs(lap.lapTime - rows.at(-1).TIME) < 1e-3, `${lap.lapTime} of ${game.time}`);
});

for (const [when, share] of [["before a driver's first run", undefined], ["in mid-run", 0.5]]) {
  test(`on a disk that fills ${when}, a relay goes on relaying, and records again when there is room`, needsPrlimit, async (t) => {
    const dir = folder(t);
    const own = join(dir, "driver 1");
    // A limit on the size of files fills the disk for one process, and takes no privilege.
    const server = await listening(start(t, "sh", ["-c", 'trap "" XFSZ; exec "$@"', "sh", LAPGATE, "serve", "--listen", "127.0.0.1:0", "-o", dir]));
    const allow = (bytes) => run("prlimit", ["--pid", `${server.pid}`, `--fsize=${bytes}:`]);
    const observer = await client(t, `${server.url}/controllers`);
    const game = new Game(await raw(t, server.port));
    if (share) {
      game.load().finish(90).countdown().drive(share, 80);
      await until("the first run", () => finished(dir).length === 1 && draftRows(own).length > 0);
    }
    const earlier = existsSync(own) ? [...contents(own)].filter(([name]) => !name.startsWith(".")) : [];

    allow(share ? 1000 : 0);
    (share ? game : game.load()).finish(80);
    const time = game.time;
    await until("the finish to be relayed", () => observer.named("eventOver").some(({ data }) => Math.abs(data.finalTime - time) < 1e-3));
    await until("a complaint", () => server.err.includes(`cannot write laps into ${own}`));
    assertWhole(contents(own));

    allow("unlimited");
    // Rows that are still queued may meet the full disk or not, so it is the run after the next that must be whole.
    game.countdown().finish(100).countdown().finish(70);
    await until("a whole run", () => finished(dir).some((lap) => Math.abs(lap.lapTime - game.time) < 1e-3 && lap.droppedRows === 0));
    assert.equal(await server.stop(), 0);
    assertTidy(contents(own));
    assertKept(contents(own), new Map(earlier.filter(([name]) => !name.includes("ideal"))));
    if (share) assert.ok(finished(dir).some((lap) => Math.abs(lap.lapTime - time) < 1e-3), "the time of the run on the full disk is kept");
  });
}
