// The laps that the relay has recorded, with their rulings.

import { dataLink, fetchData } from "./api.js";
import { byId, clock, element, table } from "./common.js";
import { isOrganiser, ruleButton } from "./organiser.js";

/**
 * @typedef {object} Lap
 * @property {string} id
 * @property {string} driver
 * @property {number} number
 * @property {number} time
 * @property {(number | null)[]} sectors
 * @property {number} date
 * @property {boolean} localTime
 * @property {string} kind
 * @property {string | null} reason
 * @property {{ ruling: string, seconds?: number, reason: string }[]} rulings
 * @property {boolean} counts
 * @property {boolean} isBest
 * @property {boolean[]} hasBestSector
 */

const MOST_COMPARED = 8;
/** Each track shows its newest laps until more are asked for. */
let shownPerTrack = 200;
/** In the order of ticking: the first is the one that the others are compared with. @type {Set<string>} */
const ticked = new Set();

export async function showLaps() {
  /** @type {{ name: string, laps: Lap[] }[]} */
  const tracks = await fetchData("laps");
  const mayRule = await isOrganiser();
  const present = new Set(tracks.flatMap(({ laps }) => laps.map((lap) => lap.id)));
  ticked.forEach((id) => present.has(id) || ticked.delete(id));

  const bar = Object.assign(element("div", "panel"), { id: "compare-bar" });
  const offer = () => {
    const compare = Object.assign(dataLink(`Compare ${ticked.size} laps`, "compare", [...ticked].map((id) => ["lap", id])), { target: "_blank", id: "compare" });
    const hint = tracks.length > 0 ? `Tick 2 to ${MOST_COMPARED} laps of one track to compare them with the first.` : "There are no laps yet.";
    bar.replaceChildren(ticked.size > 1 && ticked.size <= MOST_COMPARED ? compare : element("span", "dim", hint));
  };
  offer();
  byId("laps").replaceChildren(bar, ...tracks.map(({ name, laps }) => trackPanel(name, laps, offer, mayRule)));
}

/** @param {Lap} lap */
function notes({ counts, reason, rulings }) {
  const ruled = rulings.map(({ ruling, seconds, reason }) => {
    const word = ruling === "penalty" ? `+${seconds} s` : ruling === "strike" ? "Struck" : "Allowed";
    return element("span", "yellow", reason ? `${word}: ${reason}` : word);
  });
  const timers = reason && reason !== "struck" ? [element("span", "dim", reason)] : [];
  return [...(counts ? [element("span", "green", "Counts")] : []), ...timers, ...ruled];
}

/**
 * @param {string} name
 * @param {Lap[]} laps
 * @param {() => void} onTick
 * @param {boolean} mayRule
 */
function trackPanel(name, laps, onTick, mayRule) {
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
      element("span", "dim", new Date(lap.date * 1000).toLocaleString([], { dateStyle: "short", timeStyle: "short", timeZone: lap.localTime ? "UTC" : undefined })),
      element("span", "", ...notes(lap), mayRule && !["ideal", "outlap"].includes(lap.kind) ? ruleButton(lap.id, `${lap.driver}, ${clock(lap.time)}`) : ""),
      element("span", "", dataLink("CSV", "file", { lap: lap.id }), " ", dataLink("JSON", "file", { lap: lap.id, metadata: "" })),
    ];
  });
  const more = Object.assign(element("button", "", "Show more"), { hidden: laps.length <= shownPerTrack });
  more.addEventListener("click", () => {
    shownPerTrack *= 4;
    showLaps();
  });
  const titles = ["|name", "Driver|name", "Lap", "Time", ...sectors.map((at) => `S${at + 1}|wide`), "Date|wide", "Notes|notes", "Files"];
  return element("div", "panel", element("h2", "", name || "Unnamed track"), table(titles, rows), more);
}
