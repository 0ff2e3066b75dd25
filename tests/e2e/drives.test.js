// Shares and memory cards lack what a local disk has, and scanners hold files. strace makes a local disk act so.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, readdirSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { TRACK, circling, filesIn, hasDraftRow, needsStrace } from "./circle.js";
import { LAPGATE, folder, run, start, until } from "./support.js";

const NO_LOCKS = ["flock:error=ENOLCK"];
const NO_SYNC = ["fsync:error=EINVAL"];
const NO_LINKS = ["renameat2:error=EINVAL", "?link,linkat:error=EPERM"];
const DRIVES = {
  "no locks": NO_LOCKS,
  "no hard links": NO_LINKS,
  "no directory sync": NO_SYNC,
  "none of the three": [...NO_LOCKS, ...NO_LINKS, ...NO_SYNC],
  "every other rename busy": ["?rename,?renameat,renameat2:error=EBUSY:when=1+2"],
  "every other removal busy": ["?unlink:error=EBUSY:when=1+2"],
};

/** A lap folder on a drive with these faults. */
function drive(t, faults) {
  const home = folder(t);
  const [dir, track, trace] = ["laps", "track.toml", "trace"].map((name) => join(home, name));
  writeFileSync(track, TRACK);
  const strace = ["-f", "-o", trace, ...faults.flatMap((fault) => ["-e", `inject=${fault}`])];
  const lapgate = (args, input) => run("strace", [...strace, LAPGATE, ...args], { input }).stderr.toString();
  const recording = ["record", "-", "--track", track, "-o", dir];
  return { dir, track, lapgate, recording, wasHit: () => readFileSync(trace, "utf8").includes("(INJECTED)") };
}

/** Records two days, and times them again by a moved line. */
function season(t, faults) {
  const { dir, track, lapgate, recording, wasHit } = drive(t, faults);
  lapgate(recording, circling(1, 30));
  lapgate(recording, circling(2, 30));
  assert.equal(wasHit(), faults.length > 0);
  const recorded = filesIn(dir);
  writeFileSync(track, "gates = [{ x = -50, z = 0, heading = 180 }]");
  lapgate(["retime", dir, "--track", track]);
  assert.notDeepEqual(filesIn(dir), recorded);
  return [recorded, filesIn(dir)];
}

for (const [lack, faults] of Object.entries(DRIVES)) {
  test(`a drive with ${lack} gets the same files as any other`, needsStrace, (t) => {
    assert.deepEqual(season(t, faults), season(t, []));
  });
}

test("without locks, a running lap is left alone, and a killed one is recovered after an hour", needsStrace, async (t) => {
  const { dir, lapgate, recording } = drive(t, NO_LOCKS);
  lapgate(recording, circling(3, 1));
  const first = start(t, LAPGATE, recording);
  first.stdin.write(circling(1, 20));
  const drafts = () => readdirSync(dir).filter((name) => name.startsWith("."));
  await until("the last row on the disk", () => hasDraftRow(dir, 1039));
  const running = drafts();
  assert.doesNotMatch(lapgate(recording, circling(2, 1)), /recovered/);
  assert.deepEqual(drafts(), running);

  await first.stop("SIGKILL");
  const earlier = new Date(Date.now() - 61 * 60_000);
  running.forEach((name) => utimesSync(join(dir, name), earlier, earlier));
  assert.match(lapgate(recording, circling(4, 1)), /recovered .* 00\.06\.300 unfinished\.csv/);
  assert.deepEqual(drafts(), []);
});

test("without locks, an event can be opened", needsStrace, (t) => {
  const { dir, lapgate, wasHit } = drive(t, NO_LOCKS);
  mkdirSync(dir);
  lapgate(["event", "open", "Round 1", "--stage", "Noormarkku", "-o", dir]);
  assert.ok(wasHit());
  assert.match(readFileSync(join(dir, "events.json"), "utf8"), /Round 1/);
  assert.deepEqual(readdirSync(dir).sort(), [".lapgate-events.lock", "events.json"]);
});
