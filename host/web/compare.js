// The comparison page: its tables, and what touch, mouse and keyboard do. All parts share one axis, metres along the first lap, and so one cursor and one zoom.

import { byId, clamp, clock, element, signed, swatch, table } from "./common.js";
import { buildCharts, colour, data, distanceScale, drawCharts, indexAt, lapLength, metresAt, readCharts, view } from "./compare-charts.js";
import { drawGg } from "./compare-gg.js";
import { drawMap } from "./compare-map.js";

/** The narrowest zoom in metres, which still holds a few samples. */
const LEAST_ZOOM = 30;
/** Pixels that the mouse must travel before a click becomes a drag. */
const LEAST_DRAG = 8;
/** How many presses of an arrow key cross the charts. Shift goes ten times as far. */
const KEY_STEPS = 200;
/** How many times fit side by side on a phone. */
const PHONE_COLUMNS = 6;

const { laps, corners } = data;
const [first] = laps;
const plot = byId("plot");
/** What moves the dots of the map and the g-g plot, as they were last drawn. @type {(() => void)[]} */
let dotMovers = [];

function draw() {
  drawCharts();
  dotMovers = [drawMap(moveCursor), drawGg()];
  byId("whole").toggleAttribute("disabled", view.to - view.from >= lapLength);
  showCursor();
}

function showCursor() {
  const metres = metresAt(view.cursor);
  const corner = corners.find(({ from, to }) => from <= metres && metres <= to);
  byId("where").title = corner?.name ?? "";
  byId("where").textContent = `${metres.toFixed(0)} m${corner ? `, ${corner.name}` : ""}`;
  readCharts();
  for (const move of dotMovers) move();
}

/** Moves the cursor, and the zoom with it if it would leave the charts. @param {number} index */
function moveCursor(index) {
  view.cursor = clamp(index, 0, data.distance.length - 1);
  if (view.cursor >= indexAt(view.from) && view.cursor <= indexAt(view.to)) showCursor();
  else zoomBy(1);
}

/**
 * @param {number} from
 * @param {number} to
 */
function zoom(from, to) {
  const span = Math.min(lapLength, Math.max(LEAST_ZOOM, to - from));
  view.from = clamp((from + to - span) / 2, 0, lapLength - span);
  view.to = view.from + span;
  view.cursor = clamp(view.cursor, indexAt(view.from), indexAt(view.to));
  draw();
}

/** Multiplies the metres in view, around the cursor. @param {number} factor */
function zoomBy(factor) {
  const half = ((view.to - view.from) * factor) / 2;
  zoom(metresAt(view.cursor) - half, metresAt(view.cursor) + half);
}

const zoomOut = () => zoom(0, lapLength);

/** @param {import("./compare-charts.js").Corner} corner */
function zoomToCorner(corner) {
  view.cursor = indexAt(corner.apex);
  zoom(corner.from, corner.to);
  if (byId("charts").getBoundingClientRect().top < 0 || plot.getBoundingClientRect().top > innerHeight / 2) byId("charts").scrollIntoView();
}

/** A loss with its uncertainty, dim where it is within it. @type {(seconds?: number | null, uncertainty?: number | null) => HTMLElement} */
const lossFigure = (seconds, uncertainty) => {
  if (seconds == null) return element("span", "dim", "–");
  const isSure = uncertainty != null && Math.abs(seconds) > uncertainty;
  const doubt = element("small", "dim", uncertainty == null ? "" : ` ± ${uncertainty.toFixed(3)}`);
  return element("span", "", element("span", !isSure ? "dim" : seconds > 0 ? "red" : "green", signed(seconds)), doubt);
};

function drawLosses() {
  const places = view.subject.losses.flatMap((loss) => {
    const corner = corners[loss.corner];
    if (!corner) return [];
    const button = element("button", "", element("b", "", corner.name), lossFigure(loss.seconds, loss.uncertainty), element("span", "cause", loss.cause ?? ""));
    button.addEventListener("click", () => zoomToCorner(corner));
    return button;
  });
  const sharesCorner = corners.some((corner) => corner.loss[laps.indexOf(view.subject)] != null);
  const none = sharesCorner ? "No corner costs more than its uncertainty." : "The laps share no whole corner.";
  byId("losses").replaceChildren(...(places.length > 0 ? places : [none]));
}

function drawSession() {
  const [title, ...findings] = data.session?.words ?? [];
  byId("session-panel").hidden = !title;
  byId("session-title").textContent = title ?? "";
  byId("session").replaceChildren(...findings.map((finding) => element("p", "", finding)));
}

function drawCorners() {
  const own = laps.indexOf(view.subject);
  /** @type {(values: (number | null)[], decimals: number) => HTMLElement} */
  const cell = (values, decimals) => {
    const value = values[own];
    const difference = value == null || values[0] == null ? null : value - values[0];
    return element("span", "", value?.toFixed(decimals) ?? "–", element("small", "dim", signed(difference, decimals)));
  };
  const marked = (/** @type {string} */ title, /** @type {boolean} */ isDerived) => (isDerived ? `${title}*` : title);
  const rows = corners.map((corner) => [
    element("button", "", corner.name),
    lossFigure(corner.loss[own], corner.uncertainty[own]),
    cell(corner.braking, 0),
    cell(corner.slowest, 1),
    cell(corner.throttle, 0),
  ]);
  const sheet = table(["|name", "Loss", marked("Braking", data.derived.braking), "Slowest", marked("Throttle", data.derived.throttle)], rows);
  corners.forEach((corner, at) => sheet.querySelector("tbody")?.rows[at]?.addEventListener("click", () => zoomToCorner(corner)));
  byId("corners").replaceChildren(sheet);
  byId("corners-panel").hidden = corners.length === 0;
  byId("corners-title").textContent = `Corners of ${view.subject.label}`;
  byId("corners-key").textContent = `A loss is in seconds, and dim when within its uncertainty. Braking and the return to throttle are in metres along the lap, and the lowest speed in km/h, each with its difference to ${first.label}.`;
  byId("derived-key").hidden = !data.derived.braking && !data.derived.throttle;
}

/** One row for each lap, which is also the charts' legend and chooses the subject. */
function drawSectors() {
  const sectors = first.sectors.length > 1 ? first.sectors : [];
  // A lap that shares only part of the road has no time to set against the others.
  const wholeTimes = laps.map((lap) => (lap.gap[0] == null || lap.gap.at(-1) == null ? null : lap.time));
  const columns = [wholeTimes, ...sectors.map((_, at) => laps.map((lap) => lap.sectors[at]))];
  /** @type {(times: (number | null | undefined)[], at: number) => HTMLElement} */
  const cell = (times, at) => {
    const time = times[at];
    const best = Math.min(...times.map((other) => other ?? Infinity));
    const gap = time == null || times[0] == null || at === 0 ? null : time - times[0];
    return element("span", "", element("span", time === best ? "purple" : "", clock(time)), element("small", !gap ? "dim" : gap > 0 ? "red" : "green", signed(gap)));
  };
  const rows = laps.map((lap, at) => {
    const name = element(at > 0 && laps.length > 2 ? "button" : "span", "", swatch(colour(lap)), lap.label);
    name.title = lap.file;
    return [name, ...columns.map((times) => cell(times, at))];
  });
  const sheet = table(["|name", "Lap", ...sectors.map((_, at) => `S${at + 1}`)], rows);
  laps.forEach((lap, at) => at > 0 && sheet.querySelector("tbody")?.rows[at]?.addEventListener("click", () => choose(lap)));
  byId("sectors").replaceChildren(sheet);
  byId("sectors").classList.toggle("split", sectors.length > 0);
  byId("sectors").style.setProperty("--columns", String(Math.min(columns.length, PHONE_COLUMNS)));
  byId("notes").replaceChildren(...laps.flatMap((lap) => lap.notes.map((note) => element("li", "", swatch(colour(lap)), note))));
}

/** @param {import("./compare-charts.js").Lap} lap */
function choose(lap) {
  view.subject = lap;
  document.title = `${lap.label} against ${first.label}`;
  byId("verdict-line").textContent = lap.verdict;
  byId("sectors").querySelectorAll("tbody tr").forEach((row, at) => {
    row.classList.toggle("chosen", laps.length > 2 && laps[at] === lap);
    row.querySelector("button")?.setAttribute("aria-pressed", String(laps[at] === lap));
  });
  drawLosses();
  drawSession();
  drawCorners();
  draw();
}

/** @param {string[]} names */
function showCharts(names) {
  view.charts = names;
  buildCharts((removed) => showCharts(names.filter((name) => name !== removed)));
  const others = [...new Set(laps.flatMap((lap) => lap.channels.map(([name]) => name)))].filter((name) => !names.includes(name));
  byId("add").replaceChildren(new Option("Add a channel…", ""), ...others.map((name) => new Option(name, name)));
  draw();
}

/** The mouse reads where it points and zooms to what it drags over. One finger reads, and two zoom and pan. */
function hearPointers() {
  /** Each pointer that is down: the place on the lap where it landed, and its pixel now. @type {Map<number, { metres: number, x: number }>} */
  const held = new Map();
  const selection = byId("selection");
  const pixel = (/** @type {PointerEvent} */ event) => event.clientX - plot.getBoundingClientRect().left;
  const metresUnder = (/** @type {PointerEvent} */ event) => distanceScale().metres(pixel(event));
  let isPinching = false;

  /** Keeps under each finger the place where it landed. */
  const pinch = () => {
    const [one, other] = held.values();
    if (!one || !other || Math.abs(one.x - other.x) < LEAST_DRAG) return;
    const { x } = distanceScale();
    const metresPerPixel = Math.abs((one.metres - other.metres) / (one.x - other.x));
    zoom(one.metres + (x(view.from) - one.x) * metresPerPixel, one.metres + (x(view.to) - one.x) * metresPerPixel);
  };
  const release = (/** @type {PointerEvent} */ event) => {
    held.delete(event.pointerId);
    isPinching &&= held.size > 0;
    selection.hidden = true;
  };

  plot.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || event.target instanceof HTMLButtonElement) return;
    plot.setPointerCapture(event.pointerId);
    held.set(event.pointerId, { metres: metresUnder(event), x: pixel(event) });
    isPinching = held.size > 1;
  });
  plot.addEventListener("pointermove", (event) => {
    const pointer = held.get(event.pointerId);
    if (pointer) pointer.x = pixel(event);
    if (isPinching) return pinch();
    moveCursor(indexAt(metresUnder(event)));
    if (!pointer || event.pointerType !== "mouse") return;
    const ends = [pointer.metres, metresUnder(event)].map(distanceScale().x);
    const width = Math.max(...ends) - Math.min(...ends);
    Object.assign(selection.style, { left: `${Math.min(...ends)}px`, width: `${width}px` });
    selection.hidden = width < LEAST_DRAG;
  });
  plot.addEventListener("pointerup", (event) => {
    const pointer = held.get(event.pointerId);
    const metres = metresUnder(event);
    if (pointer && !selection.hidden) zoom(Math.min(pointer.metres, metres), Math.max(pointer.metres, metres));
    else if (pointer && !isPinching) moveCursor(indexAt(metres));
    release(event);
  });
  plot.addEventListener("pointercancel", release);
  plot.addEventListener("dblclick", zoomOut);
}

/** @param {KeyboardEvent} event */
function hearKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target instanceof HTMLSelectElement) return;
  const step = Math.max(1, Math.round((indexAt(view.to) - indexAt(view.from)) / KEY_STEPS)) * (event.shiftKey ? 10 : 1);
  /** @type {Record<string, () => void>} */
  const actions = {
    ArrowLeft: () => moveCursor(view.cursor - step),
    ArrowRight: () => moveCursor(view.cursor + step),
    "+": () => zoomBy(0.5),
    "=": () => zoomBy(0.5),
    "-": () => zoomBy(2),
    0: zoomOut,
    Escape: zoomOut,
    // Elsewhere these two scroll the page.
    ...(event.target === plot && { Home: () => moveCursor(0), End: () => moveCursor(data.distance.length - 1) }),
  };
  const action = actions[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}

byId("track").textContent = data.track || "Lap comparison";
byId("whole").addEventListener("click", zoomOut);
byId("in").addEventListener("click", () => zoomBy(0.5));
byId("out").addEventListener("click", () => zoomBy(2));
byId("add").addEventListener("change", ({ target }) => showCharts([...view.charts, /** @type {HTMLSelectElement} */ (target).value]));
addEventListener("keydown", hearKey);
addEventListener("resize", draw);
hearPointers();
drawSectors();
showCharts(view.charts);
choose(view.subject);
