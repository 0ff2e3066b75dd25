// A power cut keeps only what was synced, and may leave the rest as zeros.

import assert from "node:assert/strict";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { driven } from "./app.js";
import { TRACK, circling, hasDraftRow, needsStrace } from "./circle.js";
import { Game } from "./game.js";
import { LAPGATE, defer, listening, raw, readRows, run, sleep, start, until } from "./support.js";
import { quickFolder, remember } from "./sweep.js";

/** The aim is under one second. The rest is for a busy machine, and the sources go on for longer still. */
const MOST_SECONDS = 2.5;
const SECONDS = 3;

function tracked(t) {
  const track = join(quickFolder(t), "track.toml");
  writeFileSync(track, TRACK);
  return ["--track", track];
}

/** Starts lapgate under strace, as this test's own child. Its `unsynced` follows the trace. */
function traced(t, dir, args) {
  const trace = join(quickFolder(t), "trace");
  const calls = "trace=write,fdatasync,fsync,openat,?mkdir,mkdirat,?unlink,unlinkat";
  const child = start(t, "strace", ["-D", "-f", "-y", "-ttt", "-o", trace, "-e", calls, LAPGATE, ...args, "-o", dir]);

  /** The files and folders that wait for a sync, those that had one, and the longest wait. */
  child.unsynced = () => {
    const [waiting, synced] = [new Map(), new Set()];
    let longest = 0;
    for (const [, time, call, rest] of readFileSync(trace, "utf8").matchAll(/^\d+ +([\d.]+) (\w+)\((.*)$/gm)) {
      const [opened, named] = [/^\d+<([^>]+)>/.exec(rest)?.[1], /"([^"]+)"/.exec(rest)?.[1]];
      const isDraft = (path) => /\.(rows|journal)$/.test(path);
      const isMade = call.startsWith("mkdir") ? rest.endsWith("= 0") : call === "openat" && rest.includes("O_EXCL") && isDraft(named);
      const changed = call === "write" && isDraft(opened) ? opened : isMade && dirname(named);
      if (changed && (changed.startsWith(dir) || dir.startsWith(changed)) && !waiting.has(changed)) waiting.set(changed, Number(time));
      const settled = call.endsWith("sync") ? opened : call.startsWith("unlink") && named;
      if (waiting.has(settled)) longest = Math.max(longest, time - waiting.get(settled));
      if (waiting.delete(settled) && call.endsWith("sync")) synced.add(settled);
    }
    return { waiting: [...waiting.keys()], synced: [...synced], longest };
  };
  return child;
}

/** For a source that has fallen silent. */
async function assertSynced(t, child) {
  await until("all to be synced", () => child.unsynced().waiting.length === 0);
  const { synced, longest } = child.unsynced();
  t.diagnostic(`the longest wait was ${longest.toFixed(2)} s`);
  assert.ok(longest < MOST_SECONDS && [".rows", ".journal"].every((ending) => synced.some((path) => path.endsWith(ending))));
}

for (const [source, options] of [["an outlap and laps", tracked], ["a drive with no track yet", () => []]]) {
  test(`all that is written of ${source} is synced within about a second`, needsStrace, async (t) => {
    const dir = join(quickFolder(t), "new", "laps");
    const recorder = traced(t, dir, ["record", "-", ...options(t)]);
    for (const line of circling(1, 20).split(/(?<=\n)/)) {
      recorder.stdin.write(line);
      await sleep((SECONDS * 1000) / 40);
    }
    await until("the last row", () => hasDraftRow(dir, 1039));
    await assertSynced(t, recorder);
  });
}

test("a relay syncs each driver's running run", needsStrace, async (t) => {
  const server = await listening(traced(t, quickFolder(t), ["serve", "--listen", "127.0.0.1:0"]));
  const games = [new Game(await raw(t, server.port)).load(), new Game(await raw(t, server.port)).load()];
  for (let tick = 0; tick < SECONDS * 60; tick++) {
    games.forEach((game) => game.drive((game.along + 0.1) / game.length));
    await sleep(17);
  }
  await assertSynced(t, server);
  assert.equal(new Set(server.unsynced().synced.filter((path) => path.endsWith(".rows")).map(dirname)).size, games.length);
});

test("rows reach the disk while readings that give none keep coming", async (t) => {
  const dir = quickFolder(t);
  const recorder = start(t, LAPGATE, ["record", "-", ...tracked(t), "--frequency", "1", "-o", dir]);
  recorder.stdin.write(circling(1, 5));
  let step = 0;
  const timer = setInterval(() => recorder.stdin.write(`${1_700_086_404.5 + ++step / 1e4},-7.8,49.4,0\n`), 20);
  defer(t, () => clearInterval(timer));
  await until("the last row", () => hasDraftRow(dir, 1008));
});

test("a draft that is cut or ends in zeros gives its whole rows", async (t) => {
  const dir = quickFolder(t);
  const args = ["record", "-", ...tracked(t), "-o", dir];
  const recorder = start(t, LAPGATE, args);
  recorder.stdin.write(circling(1, 10));
  await until("the last row", () => hasDraftRow(dir, 1019));
  await recorder.stop("SIGKILL");
  const restore = remember(t, dir);
  const rowsFile = readdirSync(dir).map((name) => join(dir, name)).find((path) => readFileSync(path, "utf8").includes(",1019.0"));
  const journalFile = rowsFile.replace(/rows$/, "journal");
  const [rows, journal] = [rowsFile, journalFile].map((path) => readFileSync(path, "latin1"));
  const serials = (text) => text.split("\n").slice(2, -1).map((row) => Number(row.split(",").at(-1)));

  /** Gives the lap that is recovered, if any. */
  function recovered(rowsText, journalText) {
    restore();
    writeFileSync(rowsFile, rowsText, "latin1");
    writeFileSync(journalFile, journalText, "latin1");
    run(LAPGATE, args, { input: circling(2, 1) });
    assert.deepEqual(readdirSync(dir).filter((name) => /\.(rows|journal)$/.test(name)), []);
    const lap = driven(dir).find((lap) => !lap.outlap);
    return lap && { ...lap, text: readFileSync(join(dir, lap.csvFile), "latin1"), serials: readRows(join(dir, lap.csvFile)).map((row) => row.SERIAL) };
  }

  for (const lose of [(text, length) => text.slice(0, length), (text, length) => text.slice(0, length).padEnd(text.length, "\0")]) {
    for (const length of [0, 30, 400, 900, rows.length - 3, rows.length - 1]) {
      assert.deepEqual(recovered(lose(rows, length), journal)?.serials ?? [], serials(rows.slice(0, length)));
    }
    assert.deepEqual(recovered(rows, lose(journal, journal.length - 9)).serials, serials(rows));
    // The journal may be on the disk with a finished lap, and its rows not.
    const { completed, count, text } = recovered(lose(rows, 30), journal.replaceAll('"completed":false', '"completed":true'));
    assert.deepEqual([completed, count, text], [true, 0, `${rows.split("\n", 2).join("\n")}\n`]);
  }
});
