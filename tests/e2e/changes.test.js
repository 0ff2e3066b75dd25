// Whatever changes a lap folder does so whole or not at all, when the disk refuses or the program is killed.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { driven } from "./app.js";
import { TRACK, circling } from "./circle.js";
import { lapgate } from "./support.js";
import { command, quickFolder, request, sweepChange } from "./sweep.js";

function file(t, name, text) {
  const path = join(quickFolder(t), name);
  writeFileSync(path, text);
  return path;
}

/** Records an outlap, a lap that has a ruling, and the start of another. Gives that lap. */
function season(t, dir, home = dir) {
  writeFileSync(join(dir, "Ring.toml"), `name = "Ring"\n${TRACK}`);
  lapgate("record", file(t, "log.csv", circling(1, 22)), "--track", join(dir, "Ring.toml"), "-o", home);
  const lap = driven(dir).find((lap) => lap.valid);
  lapgate("rule", lap.id, "--penalty", "1", "-o", dir);
  return lap;
}

const OPENING = ["event", "open", "June", "--stage", "Ring", "--from", "2023-01-01T00:00Z"];
const MOVED = 'name = "Ring"\ngates = [{ x = 48.296, z = 12.941, heading = 345 }]';
const post = (url, path, body) => fetch(`${url}/data/${path}`, { method: "POST", body });

sweepChange("a penalty", (t, dir) => command(t, "rule", season(t, dir).id, "--penalty", "2", "-o", dir), { isCumulative: true });

sweepChange("retime", (t, dir) => (season(t, dir), command(t, "retime", dir, "--track", file(t, "new.toml", MOVED))));

sweepChange("retime of laps below the track file", (t, dir) => (season(t, dir, join(dir, "Blue")), command(t, "retime", dir, "--track", file(t, "new.toml", MOVED))), { isGradual: true });

sweepChange("opening an event", (t, dir) => (season(t, dir), command(t, ...OPENING, "-o", dir)), { isCumulative: true });

sweepChange("closing an event", (t, dir) => (season(t, dir), lapgate(...OPENING, "-o", dir), command(t, "event", "close", "June", "-o", dir)));

sweepChange("setting a driver", (t, dir) => {
  const { session } = season(t, dir);
  return request(t, dir, (url) => post(url, "session/driver", JSON.stringify({ session, driver: "Blue" })));
});

for (const [name, lines] of [["renaming a track in the editor", undefined], ["moving its lines too", [20, 120]]]) {
  sweepChange(name, (t, dir) => {
    const { session } = season(t, dir);
    lapgate(...OPENING, "-o", dir);
    return request(t, dir, async (url) => {
      const plan = await (await fetch(`${url}/data/editor?session=${session}`)).json();
      const corners = plan.corners.map((_, index) => `Bend ${index}`);
      // The metres count from the start line, so a second save has nothing to move.
      const isSaved = plan.name === "Loop";
      return post(url, "editor/save", JSON.stringify({ ...plan, name: "Loop", corners, lines: (!isSaved && lines) || plan.lines }));
    });
  });
}

sweepChange(
  "adding a log",
  (t, dir) => {
    season(t, dir);
    const log = circling(2, 22);
    return request(t, dir, (url) => post(url, "add", `${JSON.stringify({ files: [{ name: "log.csv", size: log.length }] })}\n${log}`));
  },
  { isGradual: true },
);
