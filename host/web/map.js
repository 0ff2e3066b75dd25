// The chosen driver's track, with every car that is on it.

import { fetchData } from "./api.js";
import { byId, clamp, fit, shape } from "./common.js";

/** @typedef {import("./common.js").Point} Point */

const WIDTH = 460;
const HEIGHT = 340;
/** The room that a name takes. One that would meet another name or car is left out. */
const NAME_WIDTH = 55;
const NAME_HEIGHT = 14;
const MOST_NAMES = 12;
const GATE_NAME_WIDTH = 30;
/** A longer name loses its middle, since team mates differ at the end. */
const NAME_LETTERS = 20;
/** From a car's centre to its name. */
const NAME_GAP = 10;
/** A trail gains a point after this many metres, and keeps this many. */
const TRAIL_STEP = 5;
const MOST_TRAIL = 3000;

const road = shape("polyline", { class: "road" });
const gates = shape("g", {});
const dots = shape("g", {});
byId("map").append(road, gates, dots);

/** Which line is shown or on its way. */
let lineId = "";
/** @type {Point[]} */
let line = [];
/** Until a driver has told the line, it is where they have been. */
let isTrail = true;
let project = fit([[0, 0]], WIDTH, HEIGHT);
/** @type {Map<string, SVGElement>} */
const cars = new Map();
/** Measured once, since measuring lays the page out. @type {WeakMap<Element, number>} */
const nameWidths = new WeakMap();

/**
 * @param {import("./live.js").Entry[]} entries
 * @param {string} chosen
 * @param {(name: string) => string} colour
 * @param {(name: string) => void} choose
 */
export function showMap(entries, chosen, colour, choose) {
  const lined = entries.filter(([, car]) => car.line[0] > 1);
  const gated = lined.filter(([, car]) => !car.offset);
  const guide = gated.find(([name]) => name === chosen) ?? gated[0] ?? lined[0] ?? entries[0];
  if (!guide) return;
  showLine(guide, chosen);

  const placed = places(entries, chosen);
  const here = placed.get(chosen);
  if (isTrail && here) extendTrail(here);

  for (const [name, dot] of cars) {
    if (placed.has(name)) continue;
    cars.delete(name);
    dot.remove();
  }
  const silent = new Set(entries.filter(([, car]) => car.isSilent).map(([name]) => name));
  /** @type {Point[]} */
  const named = here ? [project(here)] : [];
  const spots = [...placed.values()].map(project);
  for (const [name, point] of placed) {
    const [x, y] = project(point);
    const hasRoom = hasRoomForName([x, y], spots, named);
    if (hasRoom) named.push([x, y]);
    const dot = cars.get(name) ?? addCar(name, colour(name), choose);
    dot.classList.toggle("silent", silent.has(name));
    dot.style.transform = `translate(${x}px, ${y}px)`;
    dot.firstElementChild?.setAttribute("r", name === chosen ? "8" : "5.5");
    const label = /** @type {SVGTextElement} */ (dot.lastElementChild);
    const isNamed = name === chosen || hasRoom;
    label.setAttribute("visibility", isNamed ? "visible" : "hidden");
    if (isNamed) placeName(label, [x, y]);
  }
  const top = cars.get(chosen);
  if (top && top !== dots.lastElementChild) dots.append(top);
}

/**
 * Draws a car's line, unless it is shown already.
 * @param {import("./live.js").Entry} guide
 * @param {string} chosen
 */
function showLine([driver, car], chosen) {
  const track = car.venue?.name ?? car.track;
  const id = JSON.stringify([track, car.line, car.gates, car.offset, track ? "" : chosen]);
  if (id === lineId) return;
  lineId = id;
  isTrail = car.line[0] < 2;
  byId("map-title").textContent = track || "Track";
  if (isTrail) return draw([], []);
  fetchData("line", { driver }).then(
    (/** @type {Point[]} */ points) => {
      if (id === lineId) draw(points.map((point) => onMap(point, car)), car.offset ? [] : car.gates);
    },
    // The next frame asks again.
    () => (lineId = ""),
  );
}

/**
 * Where each car is that belongs on this map.
 * @param {import("./live.js").Entry[]} entries
 * @param {string} chosen
 */
function places(entries, chosen) {
  /** @type {Map<string, Point>} */
  const placed = new Map();
  for (const [name, car] of entries) {
    const { x, z } = car.gauges;
    // Cars that have no track yet each count their metres from a place of their own.
    const sharesMap = car.track !== "" || name === chosen;
    if (car.isPresent && sharesMap && x !== undefined && z !== undefined) placed.set(name, onMap([x, z], car));
  }
  return placed;
}

/** @param {Point} here */
function extendTrail(here) {
  const last = line.at(-1);
  if (!last || Math.hypot(here[0] - last[0], here[1] - last[1]) > TRAIL_STEP) draw([...line.slice(-MOST_TRAIL), here], []);
}

/**
 * All are in pixels.
 * @param {Point} car
 * @param {Point[]} spots Every car.
 * @param {Point[]} named Those whose names are shown so far.
 */
function hasRoomForName([x, y], spots, named) {
  const coversCar = spots.some(([left, top]) => left > x + NAME_GAP / 2 && left < x + NAME_GAP + NAME_WIDTH && Math.abs(top - (y - NAME_GAP)) < NAME_HEIGHT - 3);
  if (coversCar || named.length >= MOST_NAMES) return false;
  return named.every(([left, top]) => Math.abs(left - x) > NAME_WIDTH || Math.abs(top - y) > NAME_HEIGHT);
}

/**
 * @param {string} name
 * @param {string} fill
 * @param {(name: string) => void} choose
 */
function addCar(name, fill, choose) {
  const dot = shape("g", { class: "car" }, shape("circle", { fill }), shape("text", {}, shorten(name)));
  dot.addEventListener("click", () => choose(name));
  dots.append(dot);
  cars.set(name, dot);
  return dot;
}

/** @param {string} name */
function shorten(name) {
  const letters = [...name];
  if (letters.length <= NAME_LETTERS) return name;
  return `${letters.slice(0, NAME_LETTERS / 2).join("")}…${letters.slice(1 - NAME_LETTERS / 2).join("")}`;
}

/**
 * Up and to the right of its car, unless the map ends there.
 * @param {SVGTextElement} label
 * @param {Point} car
 */
function placeName(label, [x, y]) {
  const width = nameWidths.get(label) || label.getComputedTextLength();
  nameWidths.set(label, width);
  const wanted = x + 2 * NAME_GAP + width <= WIDTH ? x + NAME_GAP : x - NAME_GAP - width;
  const left = clamp(wanted, 2, WIDTH - NAME_GAP - width);
  const base = clamp(y - NAME_HEIGHT / 2, NAME_HEIGHT, HEIGHT - NAME_HEIGHT / 2);
  label.setAttribute("x", (left - x).toFixed(0));
  label.setAttribute("y", (base - y).toFixed(0));
}

/**
 * @param {Point} point
 * @param {import("./live.js").Car} car
 * @returns {Point}
 */
function onMap([x, z], { offset }) {
  return offset ? [x + offset[0], z + offset[1]] : [x, z];
}

/**
 * @param {Point[]} points
 * @param {Point[]} lines The start, the sector lines and the finish.
 */
function draw(points, lines) {
  line = points;
  if (points.length > 0) project = fit(points, WIDTH, HEIGHT);
  road.setAttribute("points", points.map(project).join(" "));
  const marks = lines.slice(0, -1).map(project).flatMap(([x, y], at) => [
    shape("rect", { x: x - 3, y: y - 3, width: 6, height: 6, class: "gate" }),
    shape("text", { x: Math.max(x - 9, GATE_NAME_WIDTH), y: y + 17, class: "gate", "text-anchor": "end" }, at === 0 ? "Start" : `S${at + 1}`),
  ]);
  gates.replaceChildren(...marks);
}
