// The panels of one session, which the app and the saved page share.

import { clock, element, signed, table } from "./common.js";
import { cornerMap, legend, timeChart } from "./sessions-charts.js";

/** @typedef {{ id: string, time: number, group: number | null }} Offer */
/** @typedef {"track" | "session" | null} Rank */
/** @typedef {Offer & { number: number, kind: string, note: string, gap: number | null, rank: Rank, sectors: [number | null, Rank][] }} Line */
/**
 * @typedef {object} Summary
 * @property {string} id
 * @property {string} lap
 * @property {string} track
 * @property {string} driver
 * @property {string} vehicle
 * @property {number} began
 * @property {boolean} localTime
 * @property {number} laps
 * @property {number} validLaps
 * @property {Offer | null} best
 * @property {number | null} median
 * @property {number | null} spread
 * @property {boolean} hasDrift
 * @property {number | null} gain
 * @property {boolean} hasTrackBest
 * @property {boolean} isImprovement
 */
/**
 * @typedef {object} Report
 * @property {string} trackName
 * @property {Summary} summary
 * @property {Line[]} laps
 * @property {{ time: number, lap: number, sector: number } | null} rolling
 * @property {(Offer & { driver: string, isTrackBest: boolean })[]} rivals
 */
/** @typedef {{ name: string, loss: number, uncertainty: number, spread: number }} Habit */
/** @typedef {{ words: string[], corners: Habit[], line: import("./common.js").Point[], stretches: [number, number, number][] }} Tour */
/** @typedef {number | null | undefined} Gain It is undefined while it is being worked out. */

const RANK_COLOURS = { track: "purple", session: "green" };
/** Laps beyond this many times the best are off the chart's scale, so that the quick ones can be told apart. */
const SLOWEST_TO_SCALE = 1.15;
/** A corner that loses this share of the worst one's loss is among the costliest. */
const COSTLY = 0.6;

export const trackTitle = (/** @type {string} */ name) => name || "Unnamed track";
export const driverTitle = (/** @type {string} */ name) => name || "No driver";
const rankColour = (/** @type {Rank} */ rank) => (rank ? RANK_COLOURS[rank] : "");

/**
 * Says when sessions began. A logger's own wall clock is shown as it read.
 * @param {Intl.DateTimeFormatOptions} style
 * @returns {(session: Summary) => string}
 */
export function dating(style) {
  const here = new Intl.DateTimeFormat([], style);
  const asRead = new Intl.DateTimeFormat([], { ...style, timeZone: "UTC" });
  return ({ began, localTime }) => (localTime ? asRead : here).format(began * 1000);
}

/**
 * @param {Summary} session
 * @param {Gain} gain
 */
export function idealText({ best }, gain) {
  if (gain === undefined) return "…";
  return clock(best && gain !== null ? best.time - gain : null);
}

/**
 * @param {Report} report
 * @param {Gain} gain
 * @param {Node | string} track
 */
export function headline({ summary, rolling }, gain, track) {
  const { best, driver, vehicle, hasDrift, hasTrackBest, isImprovement } = summary;
  /** @type {(name: string, value: string, remark: string, colour?: string) => HTMLElement} */
  const figure = (name, value, remark, colour = "") => element("div", "", element("dt", "", name), element("dd", `figure ${colour}`, value), element("dd", "dim", remark));
  const noGain = gain === null && hasDrift ? "the positions are too poor" : "";
  const figures = [
    figure("Best", clock(best?.time), hasTrackBest ? "the track's best" : isImprovement ? "a personal best" : "", best ? rankColour(hasTrackBest ? "track" : "session") : ""),
    figure("Ideal", idealText(summary, gain), gain == null ? noGain : `${clock(gain)} s to gain${hasDrift ? ", without GPS drift" : ""}`),
    figure("Rolling", clock(rolling?.time), rolling ? `from S${rolling.sector} of lap ${rolling.lap}, as measured` : "none beats the best lap"),
    figure("Median", clock(summary.median), `${summary.validLaps} valid of ${summary.laps}`),
    figure("Spread", clock(summary.spread), "of the middle half"),
  ];
  const about = [dating({ dateStyle: "full", timeStyle: "short" })(summary), driverTitle(driver), vehicle].filter(Boolean).join(" · ");
  return [element("h2", "page-title", track), element("p", "dim about", about), element("dl", "figures", ...figures)];
}

/**
 * @param {Report} report
 * @param {Gain} gain
 */
export function lapChart({ summary, laps }, gain) {
  const title = element("h2", "", "Lap times");
  if (!summary.best) return [title, element("p", "dim", "This session has no valid lap.")];
  const finished = laps.filter(({ kind }) => kind === "" || kind === "invalid");
  const dots = finished.map(({ number, time, kind, rank, note }, at) => ({
    at,
    time,
    look: kind ? "hollow yellow" : rankColour(rank) || "blue",
    title: `Lap ${number}: ${clock(time)} ${note}`,
    series: kind ? undefined : "valid",
  }));
  const levels = [{ time: summary.median ?? summary.best.time, look: "dim" }];
  if (gain != null) levels.push({ time: summary.best.time - gain, look: "green" });
  return [
    title,
    timeChart({ title: "Lap times by lap, as in the table", dots, labels: finished.map(({ number }) => String(number)), mostLabels: 15, levels, reach: SLOWEST_TO_SCALE }),
    legend([["blue", "Valid"], summary.hasTrackBest ? ["purple", "Track's best"] : ["green", "Session's best"], ["hollow yellow", "Does not count"], ["level dim", "Median"], ["level green", "Ideal"], ["beyond", "Off the scale"]]),
  ];
}

/**
 * @param {Line[]} laps
 * @param {{ tick?: (lap: Line) => Node | string, rule?: (lap: Line) => Node | string }} controls
 */
export function lapTable(laps, { tick, rule }) {
  const count = laps.reduce((most, lap) => Math.max(most, lap.sectors.length), 0);
  const sectors = Array.from({ length: count > 1 ? count : 0 }, (_, at) => at);
  const rows = laps.map((lap) => {
    const plain = lap.kind ? "dim" : "";
    const sector = (/** @type {number} */ at) => {
      const [time = null, rank = null] = lap.sectors[at] ?? [];
      return element("span", rankColour(rank) || plain, lap.kind === "outlap" ? "" : clock(time));
    };
    return [
      element("label", plain, tick?.(lap) ?? "", lap.kind === "outlap" ? "Out" : String(lap.number)),
      element("b", rankColour(lap.rank) || plain, clock(lap.time)),
      signed(lap.gap),
      ...sectors.map(sector),
      rule?.(lap) ?? "",
    ];
  });
  const titles = ["Lap|name", "Time", count > 1 ? "Gap|gap" : "Gap", ...sectors.map((at) => `S${at + 1}`), "|control"];
  const part = table(titles, rows);
  // A note has a line of its own, so that a phone shows it.
  part.querySelectorAll("tbody tr").forEach((row, at) => {
    const note = laps[at]?.note;
    if (note) row.after(element("tr", "", Object.assign(element("td", "remark yellow", note), { colSpan: titles.length })));
  });
  return [element("h2", "", "Laps"), scrollable(part, "Laps"), legend([["purple", "Track's best"], ["green", "Session's best"], ["yellow", "About the lap above"]])];
}

/**
 * Lets the keyboard scroll a table that is wider than the screen.
 * @param {HTMLElement} part
 * @param {string} name
 */
function scrollable(part, name) {
  part.dataset["focus"] = name;
  return Object.assign(part, { tabIndex: 0, role: "group", ariaLabel: name });
}

/** @param {Tour | string | null} tour Or the words that stand in its place. */
export function cornerParts(tour) {
  const title = element("h2", "", "Corners");
  if (tour === null || typeof tour === "string") {
    return [title, element("p", "dim", tour ?? "It takes three valid laps within 107% of the best, with good positions, to show where time goes.")];
  }
  const worst = Math.max(...tour.corners.map(({ loss }) => loss));
  const looks = tour.corners.map(({ loss, uncertainty }) => {
    if (Math.abs(loss) <= uncertainty) return "dim";
    if (loss < 0) return "blue";
    return loss >= COSTLY * worst ? "red" : "yellow";
  });
  // A moved start line turns the corners' order, and their names keep their numbers.
  const numbers = tour.corners.map(({ name }) => /^(?:Corner|Part) (\d+)$/.exec(name)?.[1]);
  let letters = 0;
  const marks = numbers.map((number) => number ?? String.fromCharCode("A".charCodeAt(0) + (letters++ % 26)));
  const rows = tour.corners.map(({ name, loss, uncertainty, spread }, at) => [
    element("span", "dim", marks[at] ?? ""),
    name,
    element("b", looks[at], signed(loss)),
    element("span", "dim", `± ${clock(uncertainty)}`),
    clock(spread),
  ]);
  const [basis = "", ...findings] = tour.words;
  const map = tour.line.length > 0 ? cornerMap(tour.line, tour.stretches, looks, marks) : "";
  const key = legend([["red", "Costs the most"], ["yellow", "Costs time"], ["blue", "Quicker than in the best lap"], ["dim", "Within the uncertainty"]]);
  if (map) key.append(element("span", "", element("i", "square"), "Start"));
  const words = element("div", "", element("p", "dim about", `${basis}:`), element("ul", "", ...findings.map((finding) => element("li", "", finding))), map, key);
  return [title, element("div", "halves", words, scrollable(table(["#|name", "Corner|name", "Mean loss", "Uncertainty", "Std dev"], rows), "Corners"))];
}
