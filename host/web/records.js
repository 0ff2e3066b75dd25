// The laps that the relay has recorded, with their rulings.

import { MOST_COMPARED, dataLink, fetchData } from "./api.js";
import { here, keepsFocus, redraw, remember } from "./app.js";
import { byId, clock, colourKey, dateAndTime, element, table } from "./common.js";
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

/** Each track shows its newest laps until more are asked for. */
let shownPerTrack = 200;
/** In the order of ticking: the first is the one that the others are compared with. @type {Set<string>} */
let ticked = new Set();
/** @type {[string, string][]} */
const KEY = [["purple", "Best of all"], ["green", "Counts in the results"], ["yellow", "A steward's ruling"]];

export async function showLaps() {
  /** @type {{ name: string, laps: Lap[] }[]} */
  const tracks = await fetchData("laps");
  const mayRule = await isOrganiser();
  const trackOf = new Map(tracks.flatMap(({ laps }, at) => laps.map((lap) => [lap.id, at])));
  const wanted = (here().get("laps")?.split(",") ?? [...ticked]).filter((id) => trackOf.has(id));
  ticked = new Set(wanted.filter((id) => trackOf.get(id) === trackOf.get(wanted[0] ?? "")).slice(0, MOST_COMPARED));

  const bar = Object.assign(element("div", "panel"), { id: "compare-bar" });
  const offer = () => {
    const compare = Object.assign(dataLink(`Compare ${ticked.size} laps`, "compare", [...ticked].map((id) => ["lap", id])), { target: "_blank", id: "compare" });
    const hint = tracks.length > 0 ? `Tick 2 to ${MOST_COMPARED} laps of one track to compare them with the first.` : "There are no laps yet.";
    const clear = Object.assign(element("button", "", "Untick all"), { hidden: ticked.size === 0, onclick: untickAll });
    bar.replaceChildren(ticked.size > 1 ? keepsFocus("compare", compare) : element("span", "dim", hint), keepsFocus("untick", clear));
    const [first] = ticked;
    for (const tick of panels.flatMap((panel) => [...panel.querySelectorAll("input")])) {
      const isElsewhere = first !== undefined && trackOf.get(tick.value) !== trackOf.get(first);
      tick.checked = ticked.has(tick.value);
      tick.disabled = !tick.checked && (isElsewhere || ticked.size >= MOST_COMPARED);
    }
  };
  const onTick = () => {
    remember({ laps: [...ticked].join(",") });
    offer();
  };
  const untickAll = () => {
    ticked.clear();
    onTick();
    byId("laps").querySelector("input")?.focus({ preventScroll: true });
  };
  const panels = tracks.map(({ name, laps }) => trackPanel(name, laps, onTick, mayRule));
  offer();
  redraw(byId("laps"), bar, tracks.length > 0 ? colourKey(KEY) : "", ...panels);
}

/** @param {Lap} lap */
function notes({ kind, counts, reason, rulings }) {
  if (kind === "ideal") return [element("span", "dim", "The best sectors, as measured")];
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
    const title = `${lap.driver}, ${clock(lap.time)}`;
    const hasButton = mayRule && !["ideal", "outlap"].includes(lap.kind);
    const csv = keepsFocus(`csv ${lap.id}`, dataLink("CSV", "file", { lap: lap.id }));
    const json = keepsFocus(`json ${lap.id}`, dataLink("JSON", "file", { lap: lap.id, metadata: "" }));
    const tick = Object.assign(document.createElement("input"), { type: "checkbox", value: lap.id, ariaLabel: `Compare ${title}` });
    tick.addEventListener("change", () => {
      if (!ticked.delete(lap.id)) ticked.add(lap.id);
      onTick();
    });
    return [
      keepsFocus(`tick ${lap.id}`, tick),
      lap.driver,
      element("span", lap.kind ? "dim" : "", lap.kind || String(lap.number)),
      element("span", lap.isBest ? "purple" : lap.kind ? "dim" : "", clock(lap.time)),
      ...sectors.map((at) => element("span", lap.hasBestSector[at] ? "purple" : "dim", clock(lap.sectors[at]))),
      element("span", "dim", dateAndTime(lap.date, lap.localTime, "short")),
      element("span", "", ...notes(lap), hasButton ? ruleButton(lap.id, title) : ""),
      element("span", "", csv, " ", json),
    ];
  });
  const more = Object.assign(element("button", "", "Show more"), { hidden: laps.length <= shownPerTrack });
  more.addEventListener("click", () => {
    shownPerTrack *= 4;
    showLaps();
  });
  const titles = ["|name", "Driver|name", "Lap", "Time", ...sectors.map((at) => `S${at + 1}|wide`), "Date|wide", "Notes|notes", "Files"];
  return element("div", "panel", element("h2", "", name || "Unnamed track"), table(titles, rows), keepsFocus(`more ${name}`, more));
}
