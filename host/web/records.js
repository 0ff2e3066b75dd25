// What the relay has recorded: the league's results, and the laps.

import { dataLink, fetchData } from "./api.js";
import { byId, clock, element, signed, table } from "./common.js";

/**
 * @typedef {object} Line Times are in microseconds.
 * @property {number | null} position
 * @property {string} driver
 * @property {number} stages
 * @property {number | null} time
 * @property {number | null} gap
 * @property {number} penalties
 * @property {number} attempts
 * @property {number} retirements
 */
/**
 * @typedef {object} Lap
 * @property {string} id
 * @property {string} driver
 * @property {number} number
 * @property {number} time
 * @property {(number | null)[]} sectors
 * @property {number} date
 * @property {string} kind
 * @property {boolean} isBest
 * @property {boolean[]} hasBestSector
 */

const MOST_COMPARED = 8;
/** Each track shows its newest laps until more are asked for. */
let shownPerTrack = 200;
/** In the order of ticking: the first is the one that the others are compared with. @type {Set<string>} */
const ticked = new Set();

export async function showResults() {
  /** @type {{ name: string, lines: Line[] }[]} */
  const tables = await fetchData("results");
  const panels = tables.map(({ name, lines }, at) => {
    const rows = lines.map((line) => [
      String(line.position ?? ""),
      line.driver,
      ...(at === 0 ? [String(line.stages)] : []),
      line.time === null ? element("span", "red", line.retirements > 0 ? "Retired" : "No time") : clock(line.time / 1e6),
      element("span", "dim", line.gap ? signed(line.gap / 1e6) : ""),
      ...[line.penalties, line.attempts, line.retirements].map((count) => element("span", count ? "" : "dim", String(count))),
    ]);
    const title = element("div", "title", element("h2", "", name), at === 0 ? dataLink("Download CSV", "results.csv") : "");
    return element("div", "panel", title, table(["", "Driver|name", ...(at === 0 ? ["Stages"] : []), "Time", "Gap", "Pen.", "Runs", "Ret."], rows));
  });
  byId("results").replaceChildren(...(panels.length > 0 ? panels : [element("div", "panel dim", "There are no results until a run has ended.")]));
}

export async function showLaps() {
  /** @type {{ name: string, laps: Lap[] }[]} */
  const tracks = await fetchData("laps");
  const present = new Set(tracks.flatMap(({ laps }) => laps.map((lap) => lap.id)));
  ticked.forEach((id) => present.has(id) || ticked.delete(id));

  const bar = Object.assign(element("div", "panel"), { id: "compare-bar" });
  const offer = () => {
    const compare = Object.assign(dataLink(`Compare ${ticked.size} laps`, "compare", [...ticked].map((id) => ["lap", id])), { target: "_blank", id: "compare" });
    const hint = tracks.length > 0 ? `Tick 2 to ${MOST_COMPARED} laps of one track to compare them with the first.` : "There are no laps yet.";
    bar.replaceChildren(ticked.size > 1 && ticked.size <= MOST_COMPARED ? compare : element("span", "dim", hint));
  };
  offer();
  byId("laps").replaceChildren(bar, ...tracks.map(({ name, laps }) => trackPanel(name, laps, offer)));
}

/**
 * @param {string} name
 * @param {Lap[]} laps
 * @param {() => void} onTick
 */
function trackPanel(name, laps, onTick) {
  const sectors = Array.from({ length: laps.reduce((most, lap) => Math.max(most, lap.sectors.length), 0) }, (_, at) => at);

  const rows = laps.slice(0, shownPerTrack).map((lap) => {
    const tick = Object.assign(document.createElement("input"), { type: "checkbox", checked: ticked.has(lap.id), ariaLabel: `Compare ${lap.id}` });
    tick.addEventListener("change", () => {
      if (!ticked.delete(lap.id)) ticked.add(lap.id);
      onTick();
    });
    return [
      tick,
      lap.driver,
      element("span", lap.kind ? "dim" : "", lap.kind || String(lap.number)),
      element("span", lap.isBest ? "purple" : lap.kind ? "dim" : "", clock(lap.time)),
      ...sectors.map((at) => element("span", lap.hasBestSector[at] ? "purple" : "dim", clock(lap.sectors[at]))),
      element("span", "dim", new Date(lap.date * 1000).toLocaleString([], { dateStyle: "short", timeStyle: "short" })),
      element("span", "", dataLink("CSV", "file", { lap: lap.id }), " ", dataLink("JSON", "file", { lap: lap.id, metadata: "" })),
    ];
  });
  const more = Object.assign(element("button", "", "Show more"), { hidden: laps.length <= shownPerTrack });
  more.addEventListener("click", () => {
    shownPerTrack *= 4;
    showLaps();
  });
  const titles = ["|name", "Driver|name", "Lap", "Time", ...sectors.map((at) => `S${at + 1}|wide`), "Date|wide", "Files"];
  return element("div", "panel", element("h2", "", name || "Unnamed track"), table(titles, rows), more);
}
