// The list of sessions, and a track's progress over the season.

import { MOST_COMPARED, fetchData } from "./api.js";
import { here, keepsFocus, link, redraw, remember } from "./app.js";
import { clock, element, table } from "./common.js";
import { isOrganiser } from "./organiser.js";
import { legend, timeChart } from "./sessions-charts.js";
import { fetchGains, picker, takeTurn } from "./sessions-parts.js";
import { dating, driverTitle, idealText, trackTitle } from "./sessions-report.js";

/** @typedef {import("./sessions-report.js").Summary} Summary */
/** @typedef {{ sessions: Summary[], total: number, tracks: { id: string, name: string }[], drivers: string[] }} Listing */

const FIRST_SHOWN = 60;
const MOST_CHARTED = 1000;
/** A wet day still fits on the chart at this many times the best. */
const SLOWEST_SESSION = 1.5;
/** The drivers who drove last get these, and the rest are grey. */
const DRIVER_COLOURS = ["blue", "yellow", "red", "teal", "white"];
/** @type {[string, string][]} */
const BEST_COLOURS = [["purple", "Track's best"], ["green", "A personal best when it was driven"]];
const day = dating({ weekday: "short", day: "numeric", month: "short", year: "numeric" });
const shortDay = dating({ day: "numeric", month: "short", year: "2-digit" });
const hour = dating({ hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

/** Gains by their session's line, which stand in until they have been asked for again. @type {Map<string, number | null>} */
const lastGains = new Map();
/** @type {IntersectionObserver | undefined} */
let rowsInView;

const shownCount = () => Number(here().get("most")) || FIRST_SHOWN;

/**
 * @param {HTMLElement} section
 * @param {URLSearchParams} query
 */
export async function showSessions(section, query) {
  const isLatest = takeTurn(section);
  const again = () => showSessions(section, here());
  /** @type {[Listing, boolean]} */
  const [listing, mayChange] = await Promise.all([fetchListing(query.get("track"), query, shownCount()), isOrganiser()]);
  if (!isLatest()) return;
  if (listing.tracks.length === 0) {
    const advice = mayChange ? Object.assign(link({ view: "add" }, "Add logs"), { className: "action main" }) : "They show here as soon as someone drives.";
    return redraw(section, element("div", "panel", element("h2", "page-title", "No sessions yet"), element("p", "", advice)));
  }

  const idealCell = idealCells(isLatest);
  const names = new Map(listing.tracks.map(({ id, name }) => [id, trackTitle(name)]));
  const panels = [...grouped(listing.sessions, ({ track }) => track)].map(([id, sessions]) => {
    const title = element("h2", "page-title", names.get(id) ?? "");
    const links = [keepsFocus(`progress ${id}`, link({ view: "track", id }, "Progress")), mayChange ? editLink(id) : ""];
    return element("div", "panel", element("div", "actions", title, ...links), sessionTable(sessions, idealCell));
  });
  const tracks = [...names].sort(([, a], [, b]) => a.localeCompare(b));
  const filters = element("div", "actions", filter("track", "All tracks", tracks, again), driverFilter(listing, again), legend(BEST_COLOURS));
  redraw(section, filters, ...panels, footer(listing, again));
}

/**
 * @param {HTMLElement} section
 * @param {URLSearchParams} query
 */
export async function showTrack(section, query) {
  const isLatest = takeTurn(section);
  const again = () => showTrack(section, here());
  const id = query.get("id") ?? "";
  /** @type {[Listing, boolean]} */
  const [listing, mayChange] = await Promise.all([fetchListing(id, query, Math.max(MOST_CHARTED, shownCount())), isOrganiser()]);
  if (!isLatest()) return;
  const track = listing.tracks.find((track) => track.id === id);
  if (!track) throw new Error("there is no such track");

  const shown = listing.sessions.slice(0, shownCount());
  const hint = `Tick 2 to ${MOST_COMPARED} sessions to compare their best laps with the first that you tick.`;
  const { bar, box, update } = picker(shown.flatMap(({ best }) => best ?? []), hint);
  const rows = sessionTable(shown, idealCells(isLatest), (session) => box(session.best, `Compare the best lap of ${day(session)}, ${hour(session)}, ${driverTitle(session.driver)}`));
  update();
  const head = element("div", "actions", element("h2", "page-title", trackTitle(track.name)), driverFilter(listing, again), mayChange ? editLink(id) : "");
  redraw(section, element("div", "panel", head, ...progress(listing.sessions)), element("div", "panel", rows, legend(BEST_COLOURS)), bar, footer(listing, again));
}

/**
 * @param {string | null} track
 * @param {URLSearchParams} query
 * @param {number} most
 */
function fetchListing(track, query, most) {
  // A driver's choice has a mark before it, which tells "no driver" from "all drivers".
  const driver = query.get("driver");
  return fetchData("sessions", { most: String(most), ...(track ? { track } : {}), ...(driver ? { driver: driver.slice(1) } : {}) });
}

/** @param {string} track */
function editLink(track) {
  return keepsFocus(`edit ${track}`, link({ view: "editor", track }, "Edit track"));
}

/**
 * @param {Listing} listing
 * @param {() => void} onChange
 */
function driverFilter({ drivers }, onChange) {
  return filter("driver", "All drivers", drivers.map((driver) => [`-${driver}`, driverTitle(driver)]), onChange);
}

/**
 * @param {string} name
 * @param {string} all
 * @param {[value: string, text: string][]} options
 * @param {() => void} onChange
 */
function filter(name, all, options, onChange) {
  const select = Object.assign(document.createElement("select"), { ariaLabel: `Choose a ${name}` });
  select.append(new Option(all, ""), ...options.map(([value, text]) => new Option(text, value)));
  select.value = here().get(name) ?? "";
  select.addEventListener("change", () => {
    remember({ [name]: select.value });
    onChange();
  });
  return keepsFocus(name, select);
}

/**
 * @param {Listing} listing
 * @param {() => void} onMore
 */
function footer({ total }, onMore) {
  if (total === 0) return element("p", "panel", "No session fits this choice.");
  if (total <= shownCount()) return "";
  const more = keepsFocus("more", element("button", "", "Show more"));
  more.addEventListener("click", () => {
    remember({ most: String(shownCount() * 3) });
    onMore();
  });
  return element("div", "actions", more, element("span", "dim", `The newest ${shownCount()} of ${total} sessions`));
}

/**
 * @param {Summary[]} sessions
 * @param {(session: Summary) => string} key
 */
function grouped(sessions, key) {
  /** @type {Map<string, Summary[]>} */
  const groups = new Map();
  for (const session of sessions) groups.set(key(session), [...(groups.get(key(session)) ?? []), session]);
  return groups;
}

/**
 * Makes cells for ideal times, which ask for their gain once they come into view.
 * @param {() => boolean} isWanted
 */
function idealCells(isWanted) {
  /** @type {Map<Element, Summary>} */
  const sessions = new Map();
  /** @type {Map<Summary, HTMLElement>} */
  const cells = new Map();
  /** @type {(session: Summary, gain: number | null) => void} */
  const onGain = (session, gain) => {
    lastGains.set(JSON.stringify(session), gain);
    cells.get(session)?.replaceChildren(idealText(session, gain));
  };
  rowsInView?.disconnect();
  rowsInView = new IntersectionObserver((entries, observer) => {
    const seen = entries.filter(({ isIntersecting }) => isIntersecting).map(({ target }) => target);
    seen.forEach((cell) => observer.unobserve(cell));
    // A lost connection has its own alert, and the view is drawn again when it is back.
    fetchGains(seen.flatMap((cell) => sessions.get(cell) ?? []), onGain, isWanted).catch(() => {});
  });
  return (/** @type {Summary} */ session) => {
    const cell = element("span", "", idealText(session, session.hasDrift ? lastGains.get(JSON.stringify(session)) : session.gain));
    sessions.set(cell, session);
    cells.set(session, cell);
    if (session.hasDrift) rowsInView?.observe(cell);
    return cell;
  };
}

/**
 * @param {Summary[]} sessions
 * @param {(session: Summary) => HTMLElement} idealCell
 * @param {(session: Summary) => HTMLElement} [tick]
 */
function sessionTable(sessions, idealCell, tick) {
  const rows = sessions.map((session) => {
    const { id, lap, driver, best, hasTrackBest, isImprovement } = session;
    const opener = keepsFocus(`open ${lap}`, link({ view: "session", id, lap }, `${hour(session)} ${driver}`));
    return [
      element("span", "opener", tick?.(session) ?? "", opener),
      String(session.laps),
      element("b", hasTrackBest ? "purple" : isImprovement ? "green" : "", clock(best?.time)),
      idealCell(session),
      clock(session.median),
      clock(session.spread),
    ];
  });
  const part = table(["Session|name", "Laps|wide", "Best", "Ideal", "Median", "Spread"], rows);
  const days = sessions.map(day);
  part.querySelectorAll("tbody tr").forEach((row, at) => {
    if (days[at] !== days[at - 1]) row.before(element("tr", "", Object.assign(element("th", "day", days[at] ?? ""), { colSpan: 5 })));
  });
  part.classList.add("session-list");
  return part;
}

/** @param {Summary[]} newestFirst */
function progress(newestFirst) {
  const drivers = [...new Set(newestFirst.filter(({ best }) => best).map(({ driver }) => driver))];
  const sessions = newestFirst.filter(({ best }) => best).reverse();
  if (sessions.length === 0) return [element("p", "dim", "There is no valid lap yet.")];
  const colour = (/** @type {string} */ driver) => DRIVER_COLOURS[drivers.indexOf(driver)] ?? "dim";
  const dots = sessions.flatMap((session, at) => {
    const { driver, best, median } = session;
    const title = `${driverTitle(driver)}, ${day(session)}: best ${clock(best?.time)}, median ${clock(median)}`;
    const series = colour(driver) === "dim" ? undefined : driver;
    return [{ at, time: median ?? 0, look: `ring ${colour(driver)}`, title }, { at, time: best?.time ?? 0, look: colour(driver), title, series }];
  });
  /** @type {[string, string][]} */
  const key = drivers.slice(0, DRIVER_COLOURS.length).map((driver) => [colour(driver), driverTitle(driver)]);
  if (drivers.length > DRIVER_COLOURS.length) key.push(["dim", "Other drivers"]);
  return [
    element("p", "dim about", "Each session's best lap, oldest first."),
    timeChart({ title: "Best and median by session, as in the table", dots, labels: sessions.map(shortDay), mostLabels: innerWidth > 620 ? 8 : 3, levels: [], reach: SLOWEST_SESSION }),
    legend([...key, ["ring", "Median"], ["beyond", "Off the scale"]]),
  ];
}
