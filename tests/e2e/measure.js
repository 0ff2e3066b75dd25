// What the relay's benchmark and its soak share. They read /proc, so they need Linux.

import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { ROOT, defer, listening, start } from "./support.js";

function buildRelease() {
  const build = ["build", "--quiet", "--release", "--bin", "lapgate", "--message-format", "json"];
  const lines = execFileSync("cargo", build, { cwd: ROOT, maxBuffer: 1 << 28, stdio: ["ignore", "pipe", "inherit"] });
  return lines.toString().trim().split("\n").map((line) => JSON.parse(line).executable).findLast(Boolean);
}

export const RELEASE = process.env.LAPGATE ?? buildRelease();

/** Stands in for a test, so that whatever `body` starts is ended after it. */
export async function scoped(body) {
  const endings = [];
  try {
    return await body({ after: (ending) => endings.push(ending) });
  } finally {
    for (const ending of endings) await ending();
  }
}

/** Records on the project's own disk, since the system's temporary folder may be in memory. */
export async function serveRelease(scope) {
  mkdirSync(join(ROOT, "target"), { recursive: true });
  const dir = mkdtempSync(join(ROOT, "target", "relay-"));
  defer(scope, () => rmSync(dir, { recursive: true, force: true }));
  return Object.assign(await listening(start(scope, RELEASE, ["serve", "--listen", "127.0.0.1:0", "-o", dir])), { dir });
}

export function usage(pid) {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  const mebibytes = (field) => Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)[1]) / 1024;
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 13).map(Number);
  const files = readdirSync(`/proc/${pid}/fd`).length;
  // The program's own pages come and go with the machine's file cache, so `allocated` leaves them out.
  return { cpu: (user + system) / 100, memory: mebibytes("VmRSS"), allocated: mebibytes("RssAnon"), peak: mebibytes("VmHWM"), files };
}
