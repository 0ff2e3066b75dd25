// A large folder's index spares the reading of its files, and no fault in it costs a lap.

import assert from "node:assert/strict";
import { readFileSync, readdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { TRACK, circling, needsStrace } from "./circle.js";
import { lapgate } from "./support.js";
import { FAULTS, age, command, quickFolder, sweep } from "./sweep.js";

const LAPS = 505;
const MOVED = "gates = [{ x = -50, z = 0, heading = 180 }, { x = 50, z = 0, heading = 0 }]";

/** A folder with an index, and the arguments that record a day's short log into it. */
function season(t) {
  const dir = quickFolder(t);
  const inputs = quickFolder(t);
  const record = (day, track = TRACK, seconds = 22) => {
    const [log, file] = [join(inputs, `${day}.csv`), join(inputs, `${track === TRACK}.toml`)];
    writeFileSync(log, circling(day, seconds));
    writeFileSync(file, track);
    return ["record", log, "--track", file, "-o", dir];
  };
  lapgate(...record(0, TRACK, LAPS * 12));
  return { dir, record };
}

const metadataIn = (dir) => readdirSync(dir).filter((name) => name.endsWith(".metadata"));

test("in a large folder, listing reads no metadata and recording lists nothing", needsStrace, (t) => {
  const { dir, record } = season(t);
  const trace = join(quickFolder(t), "trace");
  const calls = (...args) => {
    assert.equal(command(t, ...args)(["-f", "-y", "-o", trace, "-e", "trace=openat,getdents64"]).status, 0);
    return readFileSync(trace, "utf8").split("\n");
  };
  const reads = (made) => made.filter((call) => call.includes('.metadata"')).length;

  metadataIn(dir).forEach((name) => utimesSync(join(dir, name), 0, 0));
  assert.ok(reads(calls("laps", dir)) >= LAPS);
  assert.equal(reads(calls("laps", dir)), 0);

  const lists = (made) => made.some((call) => call.includes("getdents64") && call.includes(`<${dir}>`));
  const recording = calls(...record(1));
  assert.ok(!lists(recording));
  assert.ok(reads(recording) < 20, `${reads(recording)} files were read`);
  writeFileSync(join(dir, "notes.txt"), "");
  assert.ok(lists(calls(...record(2))));
  assert.ok(!lists(calls(...record(3))));
});

for (const [fault, kills] of FAULTS) {
  test(`${fault} while the index is written loses and doubles no lap`, needsStrace, async (t) => {
    const { dir, record } = season(t);
    const count = metadataIn(dir).length;
    const added = 4;
    const attempt = (strace) => {
      // A folder that was copied back needs one recording before its index is trusted.
      lapgate(...record(1));
      return command(t, ...record(2))(strace);
    };
    const calls = kills ? { pwrite64: "" } : { pwrite64: "ENOSPC" };
    await sweep(t, dir, { kills, calls }, attempt, ({ status, stderr }) => {
      assert.ok(kills || status === 0, stderr);
      age(dir);
      // On other gates, only the index leads to the laps that are to be replaced.
      lapgate(...record(2, MOVED));
      assert.equal(metadataIn(dir).length, count + 2 * added);
      const listed = lapgate("laps", "--json", dir);
      rmSync(join(dir, ".lapgate-index"), { recursive: true });
      assert.deepEqual(lapgate("laps", "--json", dir), listed);
    });
  });
}
