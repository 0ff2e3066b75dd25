// An export that is stopped leaves no temporary file, and no half of one.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { driven } from "./app.js";
import { TRACK, circling, filesIn, needsStrace } from "./circle.js";
import { LAPGATE, lapgate, run } from "./support.js";
import { age, quickFolder, remember, request, sweep } from "./sweep.js";

/** Two lap folders, one for exports, and one for the system's temporary files. */
function bench(t) {
  const home = quickFolder(t);
  const [track, log, older, newer, out, temporary] = ["track.toml", "log.csv", "older", "newer", "out", "temporary"].map((name) => join(home, name));
  writeFileSync(track, TRACK);
  for (const [day, dir] of [[1, older], [2, newer]]) {
    writeFileSync(log, circling(day, 15 * day));
    lapgate("record", log, "--track", track, "-o", dir);
  }
  [out, temporary].forEach((dir) => mkdirSync(dir));
  return { older, newer, out, temporary, env: { ...process.env, TMPDIR: temporary } };
}

const EXPORTS = {
  Parquet: (dir, out) => ["export", dir, "--to", "parquet", "-o", join(out, "laps.parquet")],
  MoTeC: (dir, out) => ["export", dir, "--to", "motec", "-o", join(out, "laps.ld")],
  "a comparison": (dir, out) => ["compare", dir, "-o", join(out, "laps.html")],
};

for (const [name, argsOf] of Object.entries(EXPORTS)) {
  for (const signal of ["INT", "TERM"]) {
    test(`SIG${signal} while ${name} is written leaves nothing, with or without unnamed files`, needsStrace, (t) => {
      const { older, out, temporary, env } = bench(t);
      // The sync that follows the signal is slow. Without links, the file is first copied to one with a name.
      const stops = [`write:signal=${signal}:when=1`, ...(name === "Parquet" ? [`linkat:error=EPERM:signal=${signal}`] : [])];
      for (const stop of stops) {
        const faults = ["-e", `inject=${stop}`, "-e", "inject=fdatasync:delay_enter=1000000"];
        const { status } = spawnSync("strace", ["-f", "-o", "/dev/null", ...faults, LAPGATE, ...argsOf(older, out)], { env });
        assert.deepEqual([status, readdirSync(out), readdirSync(temporary)], [130, [], []]);
      }
    });
  }

  for (const replaces of [false, true]) {
    test(`a kill while ${name} is ${replaces ? "replaced" : "written"} leaves whole files that belong together`, needsStrace, async (t) => {
      const { older, newer, out, temporary, env } = bench(t);
      if (replaces) lapgate(...argsOf(older, out));
      const [before, restore] = [filesIn(out), remember(t, out)];
      const again = () => run(LAPGATE, argsOf(newer, out), { env });
      again();
      const after = filesIn(out);
      restore();

      const attempt = (strace) => spawnSync("strace", [...strace, LAPGATE, ...argsOf(newer, out)], { env });
      await sweep(t, out, { kills: true }, attempt, (_, hit) => {
        // A file that replaces another needs a name for the moment of its rename.
        const files = Object.entries(filesIn(out)).filter(([name]) => !(hit.includes(" rename") && name.startsWith(".")));
        assert.ok([before, after].some((whole) => files.every(([name, text]) => whole[name] === text)));
        [out, temporary].forEach(age);
        again();
        assert.deepEqual([filesIn(out), readdirSync(temporary)], [after, []]);
      });
    });
  }
}

test("what a killed download leaves is cleared by the next", needsStrace, async (t) => {
  const { older } = bench(t);
  const download = request(t, older, (url) => fetch(`${url}/data/session/ld?id=${driven(older)[0].session}`));
  assert.ok((await download(["-f", "-o", "/dev/null", "-e", "inject=fdatasync:signal=KILL"])).signal);
  assert.equal(readdirSync(download.temporary).length, 1);
  assert.equal((await download()).status, 0);
  assert.deepEqual(readdirSync(download.temporary), []);
});
