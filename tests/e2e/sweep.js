// Makes each of a program's calls to the disk fail in turn, or kills the program there.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readFileSync, readdirSync, realpathSync, rmSync, statSync, utimesSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { needsStrace } from "./circle.js";
import { LAPGATE, folder, lapgate } from "./support.js";

// A question mark lets strace pass over a call that this processor lacks.
export const CALLS = { write: "ENOSPC", fdatasync: "EIO", fsync: "EIO", "?rename,?renameat,renameat2,?link,linkat": "ENOSPC", "?unlink,unlinkat": "EIO" };
const { write, ...BUT_WRITES } = CALLS;
export const FAULTS = [["an error", false], ["a kill", true]];
export const inject = (calls, fault, when) => ["-e", `trace=${calls}`, "-e", `inject=${calls}:${fault}:when=${when}`];

/** Syncing costs nothing in memory. */
export const quickFolder = (t) => realpathSync(folder(t, existsSync("/dev/shm") ? "/dev/shm" : undefined));
const below = (dir) => (existsSync(dir) ? readdirSync(dir, { recursive: true }).sort() : []);

/** Young leftovers are left alone for a minute, since their program may be about to lock them. */
export const age = (dir) => below(dir).filter((name) => name.includes("lapgate-")).forEach((name) => utimesSync(join(dir, name), 0, 0));

/** Gives a function that brings the folder back to how it is now. */
export function remember(t, dir) {
  const saved = quickFolder(t);
  cpSync(dir, saved, { recursive: true });
  return () => (rmSync(dir, { recursive: true }), cpSync(saved, dir, { recursive: true }));
}

/**
 * Makes one attempt for each call, with that call failing, from the folder as it is now.
 * `attempt` gets strace's options, and gives a `status`, a `signal` and `stderr`. `check` gets those, and the call.
 */
export async function sweep(t, dir, { kills, calls = CALLS }, attempt, check) {
  const restore = remember(t, dir);
  const trace = join(quickFolder(t), "trace");
  let faults = 0;
  for (const [kind, error] of Object.entries(calls)) {
    for (let nth = 1; ; nth++, faults++) {
      restore();
      const done = await attempt(["-f", "-y", "-s", "400", "-o", trace, ...inject(kind, kills ? "signal=KILL" : `error=${error}`, nth)]);
      const made = readFileSync(trace, "utf8").split("\n");
      const hit = kills ? done.signal && made.findLast((call) => /^\d+ +\w+\(/.test(call)) : made.find((call) => call.includes("(INJECTED)"));
      if (!hit) {
        assert.equal(done.status, 0, `${kind} number ${nth}: ${done.stderr}`);
        break;
      }
      try {
        await check(done, hit);
      } catch (error) {
        assert.fail(`after a fault in call ${nth} of its kind: ${hit.slice(0, 300)}\n${done.stderr}\n${error.stack}`);
      }
    }
  }
  assert.ok(faults > 0);
  t.diagnostic(`${faults} faults`);
}

/** An attempt that runs the command, under strace if it gets options. */
export function command(t, ...args) {
  const env = { ...process.env, TMPDIR: quickFolder(t) };
  return (strace) => {
    const [program, ...rest] = [...(strace ? ["strace", ...strace] : []), LAPGATE, ...args];
    return spawnSync(program, rest, { env, encoding: "utf8", timeout: 60_000 });
  };
}

/** Waits until a stream has said something that matches, and gives the match. */
function said(stream, pattern) {
  let text = "";
  return new Promise((resolve, reject) => {
    stream.on("data", (bytes) => pattern.test((text += bytes)) && resolve(pattern.exec(text)));
    stream.on("end", () => reject(new Error(`no ${pattern} in: ${text}`)));
  });
}

/** An attempt that starts the app on a folder, and makes one request. `ask` gets the app's address, and gives the response. */
export function request(t, dir, ask) {
  const env = { ...process.env, TMPDIR: quickFolder(t), LAPGATE_KEYS: quickFolder(t) };
  const attempt = async (strace) => {
    const app = spawn(LAPGATE, ["open", "--no-browser", "--listen", "127.0.0.1:0", dir], { env, stdio: ["ignore", "pipe", "ignore"] });
    const ended = [once(app, "exit")];
    try {
      const [url] = await said(app.stdout, /http:\/\/[^/]+(?=\/)/);
      if (strace) {
        const tracer = spawn("strace", [...strace, "-p", `${app.pid}`]);
        ended.push(once(tracer, "exit"));
        await said(tracer.stderr, /attached/);
      }
      const answer = async (response) => {
        const text = await response.text();
        return { status: response.ok && !/"failure":"|"failed":/.test(text) ? 0 : 1, stderr: text };
      };
      return await ask(url).then(answer).catch(() => ({ signal: "SIGKILL", stderr: "" }));
    } finally {
      app.kill("SIGKILL");
      await Promise.all(ended);
    }
  };
  // The app also writes to wake its own threads, and no disk can refuse that.
  return Object.assign(attempt, { calls: BUT_WRITES, temporary: env.TMPDIR });
}

/** Each visible file's text by its path, once a reader has come by. The wall clock's times are left out. */
export function stateOf(dir) {
  lapgate("laps", dir);
  const names = below(dir).filter((name) => !name.includes(".lapgate-") && statSync(join(dir, name)).isFile());
  const text = (name) => readFileSync(join(dir, name), "utf8").replace(/("time":|"closes": )"[^"]+"/g, "$1");
  return Object.fromEntries(names.map((name) => [name, text(name)]));
}

const withoutIdeal = (state) => Object.fromEntries(Object.entries(state).filter(([name]) => !/ ideal[^/]*\.csv/.test(name)));
const isSame = (a, b) => JSON.stringify(withoutIdeal(a)) === JSON.stringify(withoutIdeal(b));
const differences = (a, b) => Object.keys({ ...a, ...b }).filter((name) => a[name] !== b[name]);

/**
 * Tests that after any error or kill the folder is as before the work or as after it, but for its ideal laps, and that
 * doing it again makes it just as after. `prepare(t, dir)` fills the folder, and gives a `command` or a `request`.
 *
 * `isCumulative` is for work that would count twice, and so is repeated only where it has had no effect.
 * `isGradual` is for work that takes effect in steps: each file is then as before or as after, but for a lap that it cut short.
 */
export function sweepChange(name, prepare, { isCumulative = false, isGradual = false } = {}) {
  for (const [fault, kills] of FAULTS) {
    test(`${fault} at any call loses and doubles nothing: ${name}`, needsStrace, async (t) => {
      const dir = quickFolder(t);
      const attempt = await prepare(t, dir);
      const restore = remember(t, dir);
      const before = stateOf(dir);
      const clean = await attempt();
      assert.equal(clean.status, 0, clean.stderr);
      const after = stateOf(dir);
      restore();

      // A kill at a write leaves no more than one at the sync that follows it.
      await sweep(t, dir, { kills, calls: attempt.calls ?? (kills ? BUT_WRITES : CALLS) }, attempt, async ({ status }, hit) => {
        const state = stateOf(dir);
        const isDone = isSame(state, after);
        const strays = differences(state, before).filter((name) => state[name] !== after[name] && !/ (ideal|unfinished)\.csv/.test(name));
        assert.ok(isGradual ? strays.length === 0 : isDone || isSame(state, before), `half done: ${differences(state, before)} | ${differences(state, after)}`);
        assert.ok(isDone || status !== 0, "a failure was not reported");
        if (isCumulative && isDone) return assert.ok(kills || status === 0 || hit.includes(" write(1<"), "it failed, and yet took effect");

        age(dir);
        const again = await attempt();
        assert.equal(again.status, 0, again.stderr);
        assert.deepEqual(differences(stateOf(dir), after), []);
        assert.deepEqual(below(dir).filter((name) => /\.(rows|journal|meta|change|scratch)$/.test(basename(name))), [], "something is left over");
      });
    });
  }
}
