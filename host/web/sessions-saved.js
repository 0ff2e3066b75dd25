// A session as one page that works offline.

import { byId, element } from "./common.js";
import { cornerParts, headline, lapChart, lapTable, trackTitle } from "./sessions-report.js";

const { report, gain, corners } = JSON.parse(byId("data").textContent ?? "");
document.title = trackTitle(report.trackName);
const panels = [headline(report, gain, document.title), lapChart(report, gain), lapTable(report.laps, {}), cornerParts(corners)];
byId("saved-session").append(...panels.map((parts) => element("div", "panel", ...parts)));
