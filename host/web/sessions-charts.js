// The drawings of a session and of a season. Their places across are percentages, so they fit any width.

import { clamp, clock, element, fit, shape } from "./common.js";

/**
 * @typedef {object} Dot
 * @property {number} at Its place across, from 0.
 * @property {number} time
 * @property {string} look Its classes: a colour, and `hollow` for one that sets no scale.
 * @property {string} title
 * @property {string} [series] Dots of one series are joined.
 */

const CHART_HEIGHT = 190;
const GRID_STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600];
const MOST_GRID_LINES = 5;
const MAP_WIDTH = 420;
const MAP_HEIGHT = 300;

/** @param {[look: string, meaning: string][]} entries */
export function legend(entries) {
  return element("p", "key", ...entries.map(([look, meaning]) => element("span", "", element("i", look), meaning)));
}

/**
 * @param {object} chart
 * @param {string} chart.title
 * @param {Dot[]} chart.dots At least one of them is not hollow.
 * @param {string[]} chart.labels One for each place across.
 * @param {number} chart.mostLabels
 * @param {{ time: number, look: string }[]} chart.levels
 * @param {number} chart.reach A time beyond this many times the best lies on the chart's edge.
 */
export function timeChart({ title, dots, labels, mostLabels, levels, reach }) {
  const solid = dots.filter(({ look }) => !look.includes("hollow")).map(({ time }) => time);
  const slowest = Math.min(...solid) * reach;
  const scaled = [...solid, ...levels.map(({ time }) => time)].filter((time) => time <= slowest);
  const range = Math.max(...scaled) - Math.min(...scaled);
  const step = GRID_STEPS.find((step) => range / step < MOST_GRID_LINES) ?? range;
  const low = Math.floor(Math.min(...scaled) / step);
  const high = Math.floor(Math.max(...scaled) / step) + 1;
  const y = (/** @type {number} */ time) => CHART_HEIGHT * clamp((high - time / step) / (high - low), 0, 1);
  const x = (/** @type {number} */ at) => `${(100 * (at + 0.5)) / labels.length}%`;
  const level = (/** @type {number} */ time, /** @type {string} */ look) => shape("line", { class: look, x1: 0, x2: "100%", y1: y(time), y2: y(time) });

  const svg = shape("svg", { height: CHART_HEIGHT, role: "img", "aria-label": title });
  for (let line = low; line <= high; line++) {
    const time = line * step;
    svg.append(level(time, "grid"), shape("text", { x: -6, y: y(time) + 4, "text-anchor": "end" }, clock(time, step < 1 ? 1 : 0)));
  }
  svg.append(...levels.map(({ time, look }) => level(time, `level ${look}`)));
  for (let at = 0; at < labels.length; at += Math.ceil(labels.length / mostLabels)) {
    svg.append(shape("text", { x: x(at), y: CHART_HEIGHT + 20, "text-anchor": "middle" }, labels[at] ?? ""));
  }
  /** @type {Map<string | undefined, Dot>} */
  const latest = new Map();
  for (const dot of dots.filter(({ series }) => series !== undefined)) {
    const before = latest.get(dot.series);
    if (before) svg.append(shape("line", { class: "join", x1: x(before.at), y1: y(before.time), x2: x(dot.at), y2: y(dot.time) }));
    latest.set(dot.series, dot);
  }
  for (const { at, time, look, title } of dots) {
    const isBeyond = time > high * step || time < low * step;
    const mark = isBeyond
      ? shape("text", { class: `beyond ${look}`, x: x(at), y: y(time) + 4, "text-anchor": "middle" }, time > high * step ? "▲" : "▼")
      : shape("circle", { class: look, cx: x(at), cy: y(time), r: 4.5 });
    mark.append(shape("title", {}, title));
    svg.append(mark);
  }
  return element("div", "time-chart", svg);
}

/**
 * The line, with each corner's stretch in its colour and its number beside it.
 * @param {import("./common.js").Point[]} line
 * @param {[from: number, bend: number, to: number][]} stretches
 * @param {string[]} looks
 * @param {string[]} marks What stands on each corner.
 */
export function cornerMap(line, stretches, looks, marks) {
  const points = line.map(fit(line, MAP_WIDTH, MAP_HEIGHT));
  const svg = shape("svg", { class: "corner-map", viewBox: `0 0 ${MAP_WIDTH} ${MAP_HEIGHT}`, role: "img", "aria-label": "Map of the corners" });
  svg.append(...stretches.map(([from, , to], at) => shape("polyline", { class: looks[at] ?? "", points: points.slice(from, to + 1).join(" ") })));
  const [startX = 0, startY = 0] = points[0] ?? [];
  svg.append(shape("rect", { x: startX - 5, y: startY - 5, width: 10, height: 10 }));
  stretches.forEach(([, bend], at) => {
    const [x = 0, y = 0] = points[bend] ?? [];
    svg.append(shape("circle", { class: looks[at] ?? "", cx: x, cy: y, r: 10 }), shape("text", { x, y: y + 4, "text-anchor": "middle" }, marks[at] ?? ""));
  });
  return svg;
}
