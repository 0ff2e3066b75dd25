// The league's results: an event's tables, and the season.

import { dataLink, fetchData } from "./api.js";
import { here, keepsFocus, redraw, remember } from "./app.js";
import { byId, clock, colourKey, element, signed, table } from "./common.js";
import { isOrganiser, organiserButtons } from "./organiser.js";

/**
 * @typedef {object} Line Times are in microseconds.
 * @property {number | null} position
 * @property {string} driver
 * @property {number} stages
 * @property {number | null} time
 * @property {number | null} gap
 * @property {number | null} run
 * @property {{ run: number, text: string }[]} rulings
 * @property {number} penalties
 * @property {number} attempts
 * @property {number} retirements
 */
/** @typedef {{ name: string, state: string, opens: string, closes: string | null, attempts: number | null }} LeagueEvent */
/**
 * @typedef {object} League
 * @property {string | null} current
 * @property {LeagueEvent[]} events
 * @property {number[]} points
 * @property {{ position: number, driver: string, points: number, events: (number | null)[] }[]} season
 * @property {{ id: string, name: string }[]} stages
 */

/** @type {[string, string][]} */
const KEY = [["red", "No time"], ["yellow", "A steward's ruling"]];

/** It is drawn again only when the league changes, since that would close an open list of events. */
const bar = element("div", "bar-of-events");
let barShows = "";
const body = element("div", "stack");

export async function showResults() {
  /** @type {League} */
  const league = await fetchData("league");
  // An empty name is for all laps.
  const picked = here().get("event");
  const event = picked === "" ? undefined : [picked, league.current].map((name) => league.events.find((event) => event.name === name)).find(Boolean);
  const query = { event: event?.name ?? "" };
  /** @type {{ name: string, lines: Line[] }[]} */
  const tables = await fetchData("results", query);
  const buttons = (await isOrganiser()) ? organiserButtons(league, event) : [];

  const panels = tables.map(({ name, lines }, at) => (at === 0 ? overallPanel(lines, query) : stagePanel(name, lines)));
  if (picked !== here().get("event")) return;
  if (!bar.isConnected) byId("results").replaceChildren(bar, body);
  const wanted = JSON.stringify([league.events, league.stages, league.points, event, buttons.length]);
  if (wanted !== barShows) redraw(bar, ...(league.events.length > 0 ? [eventPicker(league, event)] : []), element("span", "dim", describe(event)), ...buttons);
  barShows = wanted;
  redraw(
    body,
    ...(panels.length > 0 ? [...panels, colourKey(KEY)] : [element("div", "panel dim", "There are no results until a run has ended.")]),
    ...(league.season.length > 0 ? [seasonPanel(league)] : []),
  );
}

/**
 * @param {League} league
 * @param {LeagueEvent | undefined} shown
 */
function eventPicker({ events }, shown) {
  const select = Object.assign(document.createElement("select"), { ariaLabel: "Event" });
  select.append(...events.map(({ name }) => new Option(name, name)), new Option("All laps", ""));
  select.value = shown?.name ?? "";
  select.addEventListener("change", () => {
    remember({ event: select.value });
    showResults();
  });
  return keepsFocus("event", select);
}

/** @param {LeagueEvent | undefined} event */
function describe(event) {
  if (!event) return "Overall counts the stages that more than half of the drivers have started.";
  const when = (/** @type {string} */ time) => new Date(time).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
  const until = event.closes ? ` until ${when(event.closes)}` : "";
  const attempts = event.attempts ? `. Attempts on each stage: ${event.attempts}` : "";
  return `${event.state}, from ${when(event.opens)}${until}${attempts}`;
}

/** @param {Line} line */
function figures(line) {
  return [
    line.time === null ? element("span", "red", line.retirements > 0 ? "Retired" : "No time") : clock(line.time / 1e6),
    element("span", "dim", line.gap ? signed(line.gap / 1e6) : ""),
    ...[line.penalties, line.attempts, line.retirements].map((count) => element("span", count ? "" : "dim", String(count))),
  ];
}

const FIGURES = ["Time", "Gap", "Pen.", "Runs", "Ret."];

/**
 * @param {Line[]} lines
 * @param {Record<string, string>} query
 */
function overallPanel(lines, query) {
  const rows = lines.map((line) => [String(line.position ?? ""), line.driver, String(line.stages), ...figures(line)]);
  const title = element("div", "title", element("h2", "", "Overall"), keepsFocus("csv", dataLink("Download CSV", "results.csv", query)));
  return element("div", "panel", title, table(["", "Driver|name", "Stages", ...FIGURES], rows));
}

/**
 * @param {string} name
 * @param {Line[]} lines
 */
function stagePanel(name, lines) {
  const notes = (/** @type {Line} */ { run, attempts, rulings }) => [
    ...(run && attempts > 1 ? [element("span", "dim", `Run ${run} counts`)] : []),
    ...rulings.map(({ run, text }) => element("span", "yellow", `Run ${run} ${text}`)),
  ];
  const rows = lines.map((line) => [String(line.position ?? ""), line.driver, ...figures(line), element("span", "", ...notes(line))]);
  return element("div", "panel", element("h2", "", name), table(["", "Driver|name", ...FIGURES, "|notes"], rows));
}

/** @param {League} league */
function seasonPanel({ events, season }) {
  const rows = season.map((score) => [
    String(score.position),
    score.driver,
    String(score.points),
    ...score.events.map((points) => element("span", "dim", String(points ?? "–"))),
  ]);
  // A bar would be taken for the beginning of a class.
  const titles = events.map(({ name }) => name.replaceAll("|", "¦"));
  return element("div", "panel", element("h2", "", "Season"), table(["", "Driver|name", "Points", ...titles], rows));
}
