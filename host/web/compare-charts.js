// The comparison's charts, drawn on canvases: the channels along the lap.

import { byId, clamp, element, signed } from "./common.js";

/** @typedef {(number | null)[]} Samples */
/** @typedef {[name: string, unit: string, values: Samples]} Channel */
/** @typedef {{ corner: number, seconds: number, uncertainty: number | null, cause: string | null }} Loss */
/** @typedef {{ label: string, file: string, time: number | null, sectors: Samples, verdict: string, notes: string[], gap: Samples, doubt: number, line: (Samples | null)[], channels: Channel[], losses: Loss[] }} Lap */
/** @typedef {{ name: string, from: number, to: number, apex: number, loss: Samples, uncertainty: Samples, braking: Samples, slowest: Samples, throttle: Samples }} Corner */
/** @typedef {{ track: string, distance: number[], time: number[], splits: number[], shown: string[], gg: [string, string] | null, derived: { braking: boolean, throttle: boolean }, laps: [Lap, Lap, ...Lap[]], corners: Corner[], session: { words: string[] } | null }} Comparison */

/** @type {Comparison} */
export const data = JSON.parse(byId("data").textContent ?? "");
const GAP = "Gap";
export const lapLength = data.distance.at(-1) ?? 0;
/** What all parts of the page show: the lap that the words are about, the zoom in metres, the cursor's sample and the charts' names. */
export const view = {
  subject: data.laps[1],
  from: 0,
  to: lapLength,
  cursor: Math.max(0, data.laps[1].gap.findLastIndex((gap) => gap != null)),
  charts: [GAP, ...data.shown],
};

const COLOURS = ["#56b4ff", "#ff9f43", "#3ddc84", "#ff6b9d", "#f5c84c", "#a78bfa", "#2dd4bf", "#d9dee8"];
const GRID = "#272d39";
export const DIM = "#8f99ab";
export const PANEL = "#161a22";
/** Pixels around a chart, for its scale, the width of its lines, and the corners' names above the gap. */
const MARGIN = { left: 46, right: 8, vertical: 6, names: 18 };
/** The least span of the gap's chart in seconds, so that rounding does not look like driving. */
const LEAST_GAP_SPAN = 0.05;
/** The pace is taken over this many samples, since their distances are rounded. */
const PACE_SAMPLES = 10;
/** A corner's name is cut to fit its part of the chart, but not to fewer letters than this. */
export const FEWEST_LETTERS = 5;

/** @param {Lap} lap */
export const colour = (lap) => COLOURS[data.laps.indexOf(lap) % COLOURS.length] ?? DIM;
/** @type {(lap: Lap, name: string) => Channel | undefined} */
const channel = (lap, name) => (name === GAP ? [GAP, "s", lap.gap] : lap.channels.find(([own]) => own === name));
/** @type {(lap: Lap, name: string) => Samples} */
export const samples = (lap, name) => channel(lap, name)?.[2] ?? [];
/** @param {string} name */
export const unitOf = (name) => data.laps.map((lap) => channel(lap, name)?.[1]).find(Boolean);
/** @param {number} index */
export const metresAt = (index) => data.distance[index] ?? 0;
/** The chosen lap is last, so that it is drawn on top. */
export const drawingOrder = () => [...data.laps.filter((lap) => lap !== view.subject), view.subject];
/** A corner's number, or its name where it was given one. @param {Corner} corner */
export const shortName = (corner) => corner.name.replace(/^(Corner|Turn) (?=\d)/, "");
/** A text of at most so many letters, with an ellipsis if it was cut. @type {(text: string, most: number) => string} */
export const shortened = (text, most) => {
  const letters = [...text];
  return letters.length <= most ? text : `${letters.slice(0, most - 1).join("").trimEnd()}…`;
};

/** By how many seconds the chosen lap's gap may be wrong at a sample: its doubt, at the first lap's pace. @param {number} index */
export function gapDoubt(index) {
  const to = clamp(index, 1, data.distance.length - 1);
  const from = Math.max(0, to - PACE_SAMPLES);
  return (view.subject.doubt * ((data.time[to] ?? 0) - (data.time[from] ?? 0))) / (metresAt(to) - metresAt(from) || 1);
}

/** The sample nearest to a distance. @param {number} metres */
export function indexAt(metres) {
  const after = data.distance.findIndex((own) => own >= metres);
  if (after < 0) return data.distance.length - 1;
  return after > 0 && metres - metresAt(after - 1) < metresAt(after) - metres ? after - 1 : after;
}

/** The samples within the zoom, and one more at each end so that lines reach the edges. */
export function zoomedIndices() {
  const start = Math.max(0, indexAt(view.from) - 1);
  const end = Math.min(data.distance.length, indexAt(view.to) + 2);
  return Array.from({ length: end - start }, (_, at) => start + at);
}

/** Converts between metres and pixels from the charts' left edge. */
export function distanceScale() {
  const perMetre = (byId("plot").clientWidth - MARGIN.left - MARGIN.right) / (view.to - view.from || 1);
  return {
    x: (/** @type {number} */ metres) => MARGIN.left + (metres - view.from) * perMetre,
    metres: (/** @type {number} */ x) => clamp(view.from + (x - MARGIN.left) / perMetre, view.from, view.to),
  };
}

/**
 * Round values in a range, about `count` of them at most.
 * @type {(low: number, high: number, count: number) => number[]}
 */
export const ticks = (low, high, count) => {
  const least = (high - low) / Math.max(count, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const start = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - start + 1 }, (_, at) => Number(((start + at) * step).toPrecision(10)));
};

/** Clears a canvas, and gives a pen that draws in CSS pixels at the screen's sharpness. @param {HTMLCanvasElement} canvas */
export function blank(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  pen.lineJoin = "round";
  return { pen, width, height };
}

/** Where the chosen lap's true gap lies. @param {number[]} indices */
const doubtBand = (indices) =>
  indices.flatMap((at) => {
    const gap = view.subject.gap[at];
    return gap == null ? [] : { metres: metresAt(at), low: gap - gapDoubt(at), high: gap + gapDoubt(at) };
  });

/** The range of a chart's values within the zoom. @type {(name: string, indices: number[]) => { low: number, high: number }} */
const extent = (name, indices) => {
  // The first lap's gap is zero throughout, and would flatten a zoomed chart.
  const laps = name === GAP ? data.laps.slice(1) : data.laps;
  const values = laps.map((lap) => samples(lap, name)).flatMap((own) => indices.flatMap((at) => own[at] ?? []));
  if (name === GAP) values.push(...doubtBand(indices).flatMap(({ low, high }) => [low, high]));
  const low = values.reduce((least, value) => Math.min(least, value), values[0] ?? 0);
  const high = values.reduce((most, value) => Math.max(most, value), low);
  const leastSpan = name === GAP ? LEAST_GAP_SPAN : high === low ? 2 : 0;
  const padding = Math.max(0, leastSpan - (high - low)) / 2;
  return { low: low - padding, high: high + padding };
};

/**
 * Shades the corners, in red those that cost the chosen lap most, and marks the sector lines.
 * @param {ReturnType<typeof blank>} sheet
 * @param {boolean} withNames
 */
function drawPlaces({ pen, width, height }, withNames) {
  const { x } = distanceScale();
  let freeFrom = 0;
  pen.textAlign = "center";
  data.corners.forEach((corner, at) => {
    pen.fillStyle = view.subject.losses.some((loss) => loss.corner === at) ? "#ff6b6b18" : "#ffffff06";
    pen.fillRect(x(corner.from) + 1, 0, x(corner.to) - x(corner.from) - 2, height);
    const left = Math.max(x(corner.from), MARGIN.left);
    const right = Math.min(x(corner.to), width - MARGIN.right);
    if (!withNames || right <= left) return;
    const name = shortName(corner);
    const letters = Math.floor((name.length * (right - left - 4)) / pen.measureText(name).width);
    const text = shortened(name, Math.max(FEWEST_LETTERS, letters));
    const half = pen.measureText(text).width / 2 + 2;
    const middle = clamp(clamp(x(corner.apex), left + half, right - half), MARGIN.left + half, width - MARGIN.right - half);
    if (middle - half < freeFrom - 1) return;
    pen.fillStyle = DIM;
    pen.fillText(text, middle, 8);
    freeFrom = middle + half;
  });
  // Dashed, so that none is taken for the cursor.
  pen.beginPath();
  for (const index of data.splits) {
    pen.moveTo(Math.round(x(metresAt(index))) + 0.5, withNames ? MARGIN.names : 0);
    pen.lineTo(Math.round(x(metresAt(index))) + 0.5, height);
  }
  pen.strokeStyle = `${DIM}77`;
  pen.setLineDash([3, 4]);
  pen.stroke();
  pen.setLineDash([]);
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {string} name
 */
function drawChart(canvas, name) {
  const sheet = blank(canvas);
  const { pen, width, height } = sheet;
  const { x } = distanceScale();
  const indices = zoomedIndices();
  const { low, high } = extent(name, indices);
  const top = name === GAP ? MARGIN.names : MARGIN.vertical;
  const y = (/** @type {number} */ value) => top + ((high - value) / (high - low)) * (height - top - MARGIN.vertical);
  pen.textAlign = "right";
  for (const value of ticks(low, high, Math.max(4, height / 22))) {
    pen.fillStyle = GRID;
    pen.fillRect(MARGIN.left, Math.round(y(value)), width - MARGIN.left - MARGIN.right, 1);
    pen.fillStyle = DIM;
    pen.fillText(String(value), MARGIN.left - 5, y(value), MARGIN.left - 5);
  }
  pen.rect(MARGIN.left, 0, width - MARGIN.left - MARGIN.right, height);
  pen.clip();
  drawPlaces(sheet, name === GAP);
  if (name === GAP) {
    const band = doubtBand(indices);
    pen.beginPath();
    for (const edge of band) pen.lineTo(x(edge.metres), y(edge.high));
    for (const edge of band.reverse()) pen.lineTo(x(edge.metres), y(edge.low));
    pen.fillStyle = `${colour(view.subject)}2c`;
    pen.fill();
  }
  pen.lineWidth = 1.5;
  for (const lap of drawingOrder()) {
    const values = samples(lap, name);
    pen.beginPath();
    for (const at of indices) {
      const value = values[at];
      const before = values[at - 1];
      if (value == null) continue;
      if (before == null) pen.moveTo(x(metresAt(at)), y(value));
      else if (name === "GEAR") pen.lineTo(x(metresAt(at)), y(before));
      pen.lineTo(x(metresAt(at)), y(value));
    }
    pen.strokeStyle = colour(lap);
    pen.stroke();
  }
}

/** Makes a row for each chart. @param {(name: string) => void} remove */
export function buildCharts(remove) {
  const rows = view.charts.map((name) => {
    const unit = unitOf(name);
    const values = data.laps.map((lap, at) => Object.assign(element("output"), { style: `color: ${colour(lap)}`, hidden: name === GAP && at === 0, ariaLive: "off" }));
    const button = Object.assign(element("button", "", "×"), { hidden: name === GAP, ariaLabel: `Remove ${name}` });
    button.addEventListener("click", () => remove(name));
    const key = name === GAP && data.laps.some((lap) => lap.doubt > 0) ? [element("span", "dim", "Its uncertainty is shaded")] : [];
    const title = element("span", "dim", unit && !name.endsWith(` ${unit}`) ? `${name}, ${unit}` : name);
    return element("div", "", element("div", "readout", title, ...values, ...key, button), element("canvas"));
  });
  byId("readouts").replaceChildren(...rows);
}

export function drawCharts() {
  byId("readouts").querySelectorAll("canvas").forEach((canvas, at) => drawChart(canvas, view.charts[at] ?? GAP));
  const { x } = distanceScale();
  const width = byId("plot").clientWidth;
  const marks = ticks(view.from, view.to, width / 70).filter((metres) => x(metres) < width - 28);
  byId("axis").replaceChildren(...marks.map((metres) => Object.assign(element("span", "", `${metres} m`), { style: `left: ${x(metres)}px` })));
}

/** Puts the cursor's line on the charts, and each lap's value above each. */
export function readCharts() {
  byId("cursor").style.left = `${distanceScale().x(clamp(metresAt(view.cursor), view.from, view.to))}px`;
  view.charts.forEach((name, row) => {
    byId("readouts").children[row]?.querySelectorAll("output").forEach((output, at) => {
      const value = samples(data.laps[at] ?? view.subject, name)[view.cursor];
      output.textContent = value == null ? "–" : readout(name, value);
    });
  });
}

/**
 * @param {string} name
 * @param {number} value
 */
function readout(name, value) {
  if (name === GAP) return signed(value);
  const digits = Math.abs(value) >= 1000 ? 5 : 4;
  return String(Number(value.toPrecision(digits)));
}
