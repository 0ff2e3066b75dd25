// The editor's map: the driven line in its sectors' colours, and a handle on each timing line.

import { clamp, fit, shape } from "./common.js";

/** @typedef {import("./common.js").Point} Point */
/** @typedef {import("./editor.js").Plan} Plan */
/** @typedef {import("./editor.js").Edit} Edit */

const COLOURS = ["#56b4ff", "#f5c84c", "#c084fc", "#3ddc84", "#ff9f6b"];
/** The metres that a key moves a line by. With Shift it is ten times as far. @type {Record<string, number>} */
const STEPS = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1, PageUp: 50, PageDown: -50 };
/** A drag gives up these pixels of nearness for half the line's length, so that it keeps to its own road at a crossing. */
const LOYALTY = 24;
/** Pixels. */
const MARGIN = 12;
const LABEL_OFFSET = 19;
/** Which way a corner turns is judged by the road this many metres before and after it. */
const TURN_REACH = 15;

/** @param {number} sector From 0. */
export const sectorColour = (sector) => COLOURS[sector % COLOURS.length] ?? "";

/**
 * What each line is called, in full and on its handle.
 * @param {Plan} plan
 * @param {number[]} lines
 * @param {number} index
 */
export function lineName(plan, lines, index) {
  if (index === 0) return { full: plan.isStage ? "Start" : "Start line", short: "S" };
  if (plan.isStage && index === lines.length - 1) return { full: "Finish", short: "F" };
  const sector = inOrder(plan, lines).indexOf(index) + 1;
  return { full: `Sector ${sector}`, short: String(sector) };
}

/**
 * The lines' indices in driving order.
 * @param {Plan} plan
 * @param {number[]} lines
 */
export function inOrder(plan, lines) {
  return [...lines.keys()].sort((a, b) => fromStart(plan, lines, a) - fromStart(plan, lines, b));
}

/**
 * @param {Plan} plan
 * @param {number[]} lines
 * @param {number} index
 */
function fromStart(plan, lines, index) {
  const metres = (lines[index] ?? 0) - (lines[0] ?? 0);
  return metres < 0 && !plan.isStage ? metres + plan.length : metres;
}

/**
 * Where each sector begins and ends, in driving order. On a circuit the metres run on past the line's end.
 * @param {Plan} plan
 * @param {number[]} lines
 */
export function sectorSpans(plan, lines) {
  const start = lines[0] ?? 0;
  const cuts = inOrder(plan, lines).map((index) => start + fromStart(plan, lines, index));
  if (!plan.isStage) cuts.push(start + plan.length);
  return cuts.slice(1).map((to, sector) => ({ from: cuts[sector] ?? 0, to }));
}

export class EditorMap {
  node = shape("svg", { role: "group", "aria-label": "The driven line and its timing lines" });
  #road = shape("g", { "aria-hidden": "true" });
  #handles = shape("g", {});
  /** In pixels. @type {Point[]} */
  #points = [];
  #plan;
  #edit;
  #onMove;

  /**
   * @param {Plan} plan
   * @param {Edit} edit
   * @param {((index: number, metres: number) => void) | undefined} onMove Without it, the lines stay where they are.
   */
  constructor(plan, edit, onMove) {
    this.#plan = plan;
    this.#edit = edit;
    this.#onMove = onMove;
    this.node.append(this.#road, this.#handles);
    new ResizeObserver(() => this.#resize()).observe(this.node);
  }

  #resize() {
    const { width, height } = this.node.getBoundingClientRect();
    if (width === 0) return;
    const place = fit(this.#plan.points, width - 2 * MARGIN, height - 2 * MARGIN);
    this.#points = this.#plan.points.map(place).map(([x, y]) => [x + MARGIN, y + MARGIN]);
    this.draw();
  }

  /** The handles stay the same nodes, so that a drag and the focus go on. */
  draw() {
    if (this.#points.length === 0) return;
    const { lines } = this.#edit;
    const sectors = sectorSpans(this.#plan, lines).map(({ from, to }, sector) =>
      shape("polyline", { class: "sector", stroke: sectorColour(sector), points: this.#between(from, to).join(" ") }),
    );
    this.#road.replaceChildren(shape("polyline", { class: "road", points: this.#points.join(" ") }), ...sectors, ...this.#corners());

    while (this.#handles.children.length > lines.length) this.#handles.lastChild?.remove();
    lines.forEach((metres, index) => {
      const handle = this.#handles.children[index] ?? this.#handles.appendChild(this.#handle(index));
      const name = lineName(this.#plan, lines, index);
      handle.setAttribute("transform", `translate(${this.#at(metres)})`);
      handle.setAttribute("aria-label", name.full);
      handle.setAttribute("aria-valuenow", String(metres));
      handle.setAttribute("aria-valuetext", `${Math.round(metres)} metres`);
      handle.classList.toggle("end", !name.full.startsWith("Sector"));
      handle.querySelector("path")?.setAttribute("transform", `rotate(${(this.#angle(metres) * 180) / Math.PI})`);
      handle.querySelector("text")?.replaceChildren(name.short);
    });
  }

  #corners() {
    return this.#plan.corners.flatMap(([, metres], corner) => {
      if (metres === null) return [];
      const [x, y] = this.#at(metres);
      const angle = this.#angle(metres);
      const turn = Math.sin(this.#angle(metres + TURN_REACH) - this.#angle(metres - TURN_REACH));
      const outwards = turn > 0 ? LABEL_OFFSET : -LABEL_OFFSET;
      return shape("text", { class: "corner", x: x + Math.sin(angle) * outwards, y: y - Math.cos(angle) * outwards }, `C${corner + 1}`);
    });
  }

  /** @param {number} index */
  #handle(index) {
    const parts = [shape("circle", { class: "reach", r: 24 }), shape("path", { d: "M0 -20V20M15 -5L22 0L15 5Z" }), shape("circle", { r: 11 }), shape("text", {})];
    const handle = shape("g", { class: "handle", role: "slider", "aria-valuemin": 0, "aria-valuemax": Math.floor(this.#plan.length) }, ...parts);
    const onMove = this.#onMove;
    if (!onMove) {
      handle.setAttribute("aria-readonly", "true");
      return handle;
    }
    handle.setAttribute("tabindex", "0");
    // Browsers differ on touch-action inside a picture, and a drag must not scroll the page.
    handle.addEventListener("touchstart", (touch) => touch.preventDefault(), { passive: false });
    handle.addEventListener("pointerdown", (press) => handle.setPointerCapture(press.pointerId));
    handle.addEventListener("pointermove", (move) => {
      if (handle.hasPointerCapture(move.pointerId)) onMove(index, this.#nearest(move, this.#edit.lines[index] ?? 0));
    });
    handle.addEventListener("keydown", (press) => {
      const step = STEPS[press.key];
      if (!step) return;
      press.preventDefault();
      onMove(index, (this.#edit.lines[index] ?? 0) + step * (press.shiftKey ? 10 : 1));
    });
    return handle;
  }

  /**
   * @param {PointerEvent} pointer
   * @param {number} from The metres that the line is at.
   */
  #nearest(pointer, from) {
    const box = this.node.getBoundingClientRect();
    const { length, isStage } = this.#plan;
    let best = { metres: from, cost: Infinity };
    this.#points.forEach(([x, y], index) => {
      const metres = index * this.#spacing();
      const apart = Math.abs(metres - from);
      const along = isStage ? apart : Math.min(apart, length - apart);
      const cost = Math.hypot(pointer.clientX - box.left - x, pointer.clientY - box.top - y) + (2 * LOYALTY * along) / length;
      if (cost < best.cost) best = { metres, cost };
    });
    return Math.round(best.metres);
  }

  #spacing() {
    return this.#plan.length / (this.#points.length - 1);
  }

  /**
   * @param {number} metres
   * @returns {Point}
   */
  #at(metres) {
    const { length, isStage } = this.#plan;
    const place = (isStage ? clamp(metres, 0, length) : (metres + length) % length) / this.#spacing();
    const [x, y] = this.#points[Math.floor(place)] ?? [0, 0];
    const [nextX, nextY] = this.#points[Math.floor(place) + 1] ?? [x, y];
    return [x + (nextX - x) * (place % 1), y + (nextY - y) * (place % 1)];
  }

  /** @param {number} metres */
  #angle(metres) {
    const [fromX, fromY] = this.#at(metres - 2 * this.#spacing());
    const [toX, toY] = this.#at(metres + 2 * this.#spacing());
    return Math.atan2(toY - fromY, toX - fromX);
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  #between(from, to) {
    const steps = Math.max(1, Math.ceil((to - from) / this.#spacing()));
    return Array.from({ length: steps + 1 }, (_, step) => this.#at(from + ((to - from) * step) / steps));
  }
}
