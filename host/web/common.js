// What all pages share. Text from outside only ever becomes a text node.

/** @typedef {[number, number]} Point */

/** The pixels that a map leaves free for its labels, on both sides together. */
const MAP_ROOM = { across: 60, up: 44 };
/** A map shows at least this many metres each way. */
const LEAST_MAP_SPAN = 50;

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/**
 * @param {string} tag
 * @param {string} [className]
 * @param {...(Node | string)} children
 */
export function element(tag, className = "", ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
export function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} colour */
export function swatch(colour) {
  const node = element("span", "swatch");
  node.style.background = colour;
  return node;
}

/** @param {[className: string, meaning: string][]} entries */
export function colourKey(entries) {
  return element("p", "colour-key", ...entries.map(([className, meaning]) => element("span", className, meaning)));
}

/**
 * A table whose titles may have a class after a bar, as in `Driver|name`.
 * @param {string[]} titles
 * @param {(Node | string)[][]} rows
 */
export function table(titles, rows) {
  const columns = titles.map((title) => title.split("|"));
  const head = element("tr", "", ...columns.map(([title = "", className]) => element("th", className, title)));
  const body = rows.map((cells) => element("tr", "", ...cells.map((cell, at) => element("td", columns[at]?.[1], cell))));
  return element("div", "scroll", element("table", "", element("thead", "", head), element("tbody", "", ...body)));
}

/**
 * `1:02.345`, or without the minutes under one.
 * @param {number | null | undefined} seconds
 * @param {number} [decimals]
 */
export function clock(seconds, decimals = 3) {
  if (seconds == null) return "–";
  const rounded = Number(seconds.toFixed(decimals));
  const rest = (rounded % 60).toFixed(decimals);
  return rounded < 60 ? rest : `${Math.floor(rounded / 60)}:${rest.padStart(decimals > 0 ? decimals + 3 : 2, "0")}`;
}

/**
 * @param {number | null | undefined} seconds
 * @param {number} [decimals]
 */
export function signed(seconds, decimals = 3) {
  if (seconds == null) return "";
  const size = Math.abs(seconds).toFixed(decimals);
  return (seconds < 0 && Number(size) > 0 ? "−" : "+") + size;
}

/**
 * A logger's own wall clock is shown as it read.
 * @param {number} seconds Since 1970.
 * @param {boolean} isLocalTime
 * @param {"short" | "medium"} dateStyle
 */
export function dateAndTime(seconds, isLocalTime, dateStyle) {
  return new Date(seconds * 1000).toLocaleString([], { dateStyle, timeStyle: "short", timeZone: isLocalTime ? "UTC" : undefined });
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * Fits X and Z into a box, with north up.
 * @param {Point[]} points
 * @param {number} width
 * @param {number} height
 * @returns {(point: Point) => Point}
 */
export function fit(points, width, height) {
  const across = mapAxis(points.map(([x]) => x));
  const up = mapAxis(points.map(([, z]) => z));
  const scale = Math.min((width - MAP_ROOM.across) / across.span, (height - MAP_ROOM.up) / up.span);
  return ([x, z]) => [width / 2 + (x - across.middle) * scale, height / 2 - (z - up.middle) * scale];
}

/** @param {number[]} metres */
function mapAxis(metres) {
  const low = Math.min(...metres);
  const high = Math.max(...metres);
  return { middle: (low + high) / 2, span: Math.max(high - low, LEAST_MAP_SPAN) };
}
