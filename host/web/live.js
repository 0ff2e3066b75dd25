// The timing tower, and the chosen driver's gauges.

import { here, keepsFocus, redraw, remember } from "./app.js";
import { byId, clamp, clock, colourKey, element, signed, swatch, table } from "./common.js";
import { showMap } from "./map.js";

/**
 * @typedef {object} Car
 * @property {boolean} isPresent
 * @property {boolean} isSilent
 * @property {string} track
 * @property {{ id: string, name: string, leaders: string[], best: number | null } | null} venue
 * @property {import("./common.js").Point | null} offset
 * @property {[number, number]} line
 * @property {import("./common.js").Point[]} gates
 * @property {Record<string, number | undefined>} gauges
 * @property {[number, number] | null} lap
 * @property {number} sector
 * @property {(number | null)[]} sectors
 * @property {Rank[]} sectorRanks
 * @property {number | null} position
 * @property {number | null} gap
 * @property {Rank} lastRank
 * @property {number | null} last
 * @property {string | null} lastFault
 * @property {number | null} best
 * @property {number | null} ideal
 * @property {number | null} delta
 * @property {number | null} predicted
 */
/** @typedef {[string, Car]} Entry */
/** @typedef {keyof typeof RANK_CLASSES | null} Rank */

const RANK_CLASSES = { bestOfAll: "purple", ownBest: "green", slower: "yellow" };

const COLOURS = ["#56b4ff", "#ff9f43", "#3ddc84", "#ff6b9d", "#f5c84c", "#a78bfa", "#2dd4bf", "#ff6b6b", "#c3e06b", "#d9dee8"];
/** Gauge, label, class, the value of a full bar, and unit. @type {[string, string, string, number, string][]} */
const BARS = [
  ["rpm", "RPM", "yellow", 10000, ""],
  ["throttle", "Throttle", "green", 100, " %"],
  ["brake", "Brake", "red", 100, " %"],
  ["clutch", "Clutch", "blue", 100, " %"],
  ["handbrake", "Handbrake", "red", 100, " %"],
  ["steering", "Steering", "blue centred", 100, " %"],
  ["frontBrakes", "Front brakes", "dim", 800, " °C"],
  ["rearBrakes", "Rear brakes", "dim", 800, " °C"],
];
const FIGURES = ["Time", "Delta", "On course for", "km/h", "Gear", "Best", "Last, invalid"];
const LAMPS = ["abs", "tcs", "esp"];
/** What a tower gives up until it fits: nothing, its lesser columns, and then its sectors' digits as well. */
const SQUEEZES = ["", "lean", "lean blocks"];
/** @type {[string, string][]} */
const KEY = [
  ["purple", "Best of all"],
  ["green", "Own best, or ahead of it"],
  ["yellow", "Slower"],
  ["red", "Behind own best"],
  ["red invalid", "Invalid"],
  ["stale", "From the lap before"],
  ["dim", "Has left, or no signal"],
];

const settings = new URLSearchParams(location.hash.slice(1));
const overlay = settings.get("overlay");
document.documentElement.classList.toggle("overlay", overlay !== null);

let chosen = overlay ?? "";
/** @type {Map<string, string>} */
const colours = new Map();
/** The towers are built again only when this changes. */
let layout = "";
/** @type {Map<string, HTMLTableRowElement>} */
const rows = new Map();
// A change of size within the observer's own call would be an error.
const sizes = new ResizeObserver(() => requestAnimationFrame(fitTowers));

const figures = FIGURES.map(() => element("b"));
const bars = BARS.map(([, label, className]) => element("div", "", element("span", "", label), element("div", `bar ${className}`, element("i")), element("output")));
const lamps = LAMPS.map((name) => element("span", "", name.toUpperCase()));
byId("figures").append(...figures.map((figure, at) => element("div", "", element("span", "", FIGURES[at] ?? ""), figure)));
byId("bars").append(...bars);
byId("lamps").append(...lamps);

/** @param {Record<string, Car>} cars */
export function showLive(cars) {
  const entries = Object.entries(cars).sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
  for (const [name] of entries) colour(name);
  entries.sort(([, a], [, b]) => (a.position ?? Infinity) - (b.position ?? Infinity) || 0);
  chosen = overlay || (here().get("driver") ?? chosen);
  if (!overlay && !Object.hasOwn(cars, chosen)) chosen = (entries.find(([, car]) => car.isPresent) ?? entries[0])?.[0] ?? "";
  const car = Object.hasOwn(cars, chosen) ? cars[chosen] : undefined;
  byId("empty").hidden = entries.some(([, car]) => car.isPresent);
  byId("side").hidden = !car;
  if (car) showDriver(car);
  if (overlay !== null) return showAbsence(car ? null : entries.map(([name]) => name));

  // Cars that wait for a run have no track, and come last.
  const byTitle = entries.map(([, car]) => car).sort((a, b) => Number(!title(a)) - Number(!title(b)) || title(a).localeCompare(title(b)));
  const groups = [...new Set(byTitle.map(towerId))].map((id) => entries.filter(([, car]) => towerId(car) === id));
  buildTowers(groups);
  groups.forEach(fillTower);
  if (car) showMap(entries.filter(([, other]) => towerId(other) === towerId(car)), chosen, colour, choose);
}

/** @param {string} driver */
function choose(driver) {
  remember({ driver });
}

/** @param {string[] | null} others Who is there instead of the overlay's driver, if that one is missing. */
function showAbsence(others) {
  byId("no-driver").hidden = others === null;
  if (others === null) return;
  const missing = overlay ? `Waiting for “${overlay}”. ` : "";
  write(byId("no-driver"), missing + (others.length > 0 ? `The drivers here are: ${others.join(", ")}.` : "No car is connected."), "panel");
}

function fitTowers() {
  for (const tower of byId("towers").querySelectorAll(".scroll")) {
    for (const squeeze of SQUEEZES) {
      tower.className = `scroll ${squeeze}`;
      if (tower.scrollWidth <= tower.clientWidth) break;
    }
  }
}

/** @param {string} name */
function nameButton(name) {
  return keepsFocus(name, element("button", "", swatch(colour(name)), name));
}

/** @param {Car} car */
function towerId(car) {
  return car.venue?.id ?? car.track;
}

/** @param {Car} car */
function title(car) {
  return car.venue?.name ?? car.track;
}

/**
 * The leader may be on another track by now, and so in another tower.
 * @param {Entry[]} group
 * @returns {[string, string]}
 */
function heading(group) {
  const car = group[0]?.[1];
  const lead = car?.venue?.leaders.length ? `Leader: ${car.venue.leaders.join(", ")}, ${clock(car.venue.best)}` : "";
  return [(car && title(car)) || "Waiting for a run", lead];
}

/** @param {string} name */
function colour(name) {
  if (!colours.has(name)) colours.set(name, COLOURS[colours.size % COLOURS.length] ?? "");
  return colours.get(name) ?? "";
}

/** @param {Entry[]} group */
function sectorCount(group) {
  return Math.max(...group.map(([, car]) => car.sectors.length));
}

/** @param {Entry[][]} groups */
function buildTowers(groups) {
  const wanted = JSON.stringify(groups.map((group) => [heading(group), sectorCount(group), group.map(([name]) => name)]));
  if (wanted === layout) return;
  layout = wanted;
  rows.clear();
  const towers = groups.map((group) => {
    const sectors = Array.from({ length: sectorCount(group) }, (_, at) => `S${at + 1}|sector`);
    const titles = ["", "Driver|name", "Lap|wide", "Delta", ...sectors, "Last", "Best", "Gap|wide", "Ideal|wide"];
    const tower = table(titles, group.map(([name]) => ["", nameButton(name), ...titles.slice(2).map(() => "")]));
    tower.querySelector("tbody")?.querySelectorAll("tr").forEach((row, at) => {
      const name = group[at]?.[0] ?? "";
      rows.set(name, row);
      row.addEventListener("click", () => choose(name));
    });
    const [track, lead] = heading(group);
    return element("div", "panel", element("div", "title", element("h2", "", track), element("span", "leader dim", lead)), tower);
  });
  redraw(byId("towers"), ...towers, ...(towers.length > 0 ? [colourKey(KEY)] : []));
  fitTowers();
  sizes.disconnect();
  for (const part of byId("towers").querySelectorAll(".scroll, table")) sizes.observe(part);
}

/** @param {Entry[]} group */
function fillTower(group) {
  const sectors = sectorCount(group);
  for (const [name, car] of group) {
    /** @type {[string, string][]} */
    const cells = [
      [car.lap ? String(car.lap[0]) : "", "wide dim"],
      [signed(car.delta, 2), deltaClass(car.delta)],
      ...Array.from({ length: sectors }, (_, at) => {
        const isStale = car.lap !== null && (car.offset !== null || at >= car.sector);
        return /** @type {[string, string]} */ ([clock(car.sectors[at]), `sector ${rankClass(car.sectorRanks[at])}${isStale ? " stale" : ""}`]);
      }),
      [clock(car.last), lastClass(car)],
      [clock(car.best), car.position === 1 ? "purple" : ""],
      [car.gap ? signed(car.gap) : "", "wide dim"],
      [clock(car.ideal), "wide dim"],
    ];
    const row = rows.get(name);
    write(row?.cells[0], String(car.position ?? ""));
    cells.forEach(([text, className], at) => write(row?.cells[at + 2], text, className));
    row?.classList.toggle("chosen", name === chosen);
    const button = row?.querySelector("button");
    if (button && button.ariaPressed !== String(name === chosen)) button.ariaPressed = String(name === chosen);
    row?.classList.toggle("away", !car.isPresent);
    row?.classList.toggle("silent", car.isSilent);
    const last = row?.cells[sectors + 4];
    const fault = car.lastFault === null ? "" : `Invalid: ${car.lastFault}`;
    if (last && last.title !== fault) last.title = fault;
  }
}

/** @param {Car} car */
function lastClass(car) {
  if (car.lastFault !== null) return "invalid red";
  return car.lastRank === "slower" ? "" : rankClass(car.lastRank);
}

/** @param {Car} car */
function whereabouts(car) {
  if (!car.isPresent) return "Has left";
  if (car.isSilent) return "No signal";
  if (!car.lap) return "Not on a lap";
  return car.offset ? `Lap ${car.lap[0]}` : `Lap ${car.lap[0]}, sector ${car.sector + 1}`;
}

/** @param {Rank | undefined} rank */
function rankClass(rank) {
  return rank ? RANK_CLASSES[rank] : "dim";
}

/** @param {number | null} delta */
function deltaClass(delta) {
  return delta === null ? "" : delta > 0 ? "red" : "green";
}

/** @param {number} gear */
function gearText(gear) {
  if (gear < 0) return "R";
  return gear === 0 ? "N" : gear.toFixed(0);
}

/** @param {Car} car */
function showDriver(car) {
  write(byId("driver-name"), chosen);
  write(byId("driver-lap"), whereabouts(car), car.isSilent ? "yellow" : "dim");
  byId("driver").classList.toggle("silent", car.isSilent);
  settings.set("overlay", chosen);
  byId("overlay-link").setAttribute("href", `#${settings}`);

  // A car that has left or is silent would seem to hold its last speed and pedals.
  const gauges = car.isPresent && !car.isSilent ? car.gauges : {};
  const { speed, gear } = gauges;
  const texts = [
    clock(car.lap?.[1], 1),
    signed(car.delta, 2) || "–",
    clock(car.predicted, 2),
    speed?.toFixed(0) ?? "",
    gear === undefined ? "" : gearText(gear),
    clock(car.best),
    car.lastFault === null ? "" : clock(car.last),
  ];
  /** @type {Record<string, string>} */
  const classes = { Delta: deltaClass(car.delta), "Last, invalid": lastClass(car) };
  figures.forEach((figure, at) => {
    write(figure, texts[at] ?? "", classes[FIGURES[at] ?? ""]);
    figure.parentElement?.toggleAttribute("hidden", !texts[at]);
  });
  byId("delta-bar").className = deltaClass(car.delta);
  stretch(byId("delta-bar"), -(car.delta ?? 0));

  BARS.forEach(([name, , , full, unit], at) => {
    const bar = bars[at];
    const value = gauges[name];
    bar?.toggleAttribute("hidden", value === undefined);
    stretch(bar, (value ?? 0) / full);
    write(bar?.lastElementChild, `${Math.round(value ?? 0)}${unit}`);
  });
  lamps.forEach((lamp, at) => {
    const value = gauges[LAMPS[at] ?? ""];
    lamp.hidden = value === undefined;
    lamp.classList.toggle("on", Boolean(value));
  });
}

/**
 * @param {Element | undefined} holder
 * @param {number} share
 */
function stretch(holder, share) {
  holder?.querySelector("i")?.style.setProperty("transform", `scaleX(${clamp(share, -1, 1)})`);
}

/**
 * Touches only what has changed, which keeps a tower of 64 cars cheap.
 * @param {Element | null | undefined} node
 * @param {string} text
 */
function write(node, text, className = "") {
  if (node && node.textContent !== text) node.textContent = text;
  if (node && node.className !== className) node.className = className;
}
