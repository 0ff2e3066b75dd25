// A short drive whose lap files are known, for the tests of disks and of Windows.

import { spawnSync } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";

export const works = (program, ...args) => spawnSync(program, args).status === 0;
export const needsStrace = { skip: !works("strace", "-o", "/dev/null", "true") && "strace is missing, or may not trace here" };

// A fast JSON reader gets this width wrong by one bit, and a recovery must not.
export const TRACK = "gates = [{ x = 50, z = 0, heading = 0, width = 26.890064779903458 }, { x = -50, z = 0, heading = 180 }]";

/** Two samples a second on a circle of 12 s, with the line after 1.2 s. The dated clock fixes the files' names. */
export function circling(day, seconds) {
  const rows = Array.from({ length: seconds * 2 }, (_, step) => {
    const angle = ((step / 2 - 1.2) * Math.PI) / 6;
    return `${1_700_000_000 + day * 86_400 + step / 2},${(50 * Math.cos(angle)).toFixed(3)},${(50 * Math.sin(angle)).toFixed(3)},${day * 1000 + step}\n`;
  });
  return `time,x,z,serial\n${rows.join("")}`;
}

/** Each file's bytes, as text, by its name. */
export const filesIn = (dir) => Object.fromEntries(readdirSync(dir).map((name) => [name, readFileSync(join(dir, name), "latin1")]));

/** Whether a running lap has the row with this serial on the disk. */
export const hasDraftRow = (dir, serial) => works("grep", "-rqF", "--include=*.rows", `,${serial}.00000`, dir);
