// The comparison page. Its charts share one axis, metres along the first lap, and so one cursor and one zoom.

import { byId, clock, element, fit, shape, signed, swatch, table } from "./common.js";

/** @typedef {{ from: number, to: number, apex: number, seconds: number, place: string, cause: string }} Loss */
/** @typedef {[name: string, unit: string, values: (number | null)[]]} Channel */
/** @typedef {{ label: string, file: string, time: number, sectors: (number | null)[], gap: number[], channels: Channel[], losses: Loss[] }} Lap */
/** @typedef {HTMLElement & { on(name: string, hear: (event: any) => void): void }} Plot */

/** @type {{ react(plot: Plot, traces: object[], layout: object, config: object): Promise<void> }} */
const plotly = Reflect.get(window, "Plotly");
/** @type {{ track: string, distance: number[], line: import("./common.js").Point[], splits: number[], shown: string[], laps: [Lap, Lap, ...Lap[]] }} */
const { track, distance, line, splits, shown, laps } = JSON.parse(byId("data").textContent ?? "");

const COLOURS = ["#56b4ff", "#ff9f43", "#3ddc84", "#ff6b9d", "#f5c84c", "#a78bfa", "#2dd4bf", "#d9dee8"];
const GAP = "Gap";
const [GRID, DIM] = ["#272d39", "#8f99ab"];
/** Pixels above each chart for its readout, and below the last for the axis. */
const [READOUT, FOOT] = [24, 30];

const [first] = laps;
const plot = /** @type {Plot} */ (byId("plot"));
const length = distance.at(-1) ?? 0;
const project = fit(line, 400, 360);
const dot = shape("circle", { r: 6, class: "cursor" });
const charts = [GAP, ...shown];
/** The lap that the map and the words are about. */
let subject = laps[1];
let range = [0, length];
let cursor = distance.length - 1;

/** @param {Lap} lap */
const colour = (lap) => COLOURS[laps.indexOf(lap)] ?? DIM;
/** @type {(lap: Lap, name: string) => Channel | undefined} */
const channel = (lap, name) => (name === GAP ? [GAP, "s", lap.gap] : lap.channels.find(([own]) => own === name));

async function drawCharts() {
  const weights = charts.map((_, at) => (at < 2 ? 1.5 : 1));
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  const height = Math.max(innerHeight - 205 - 31 * laps.length, 90 * total + FOOT);
  const tops = [0, ...weights].map((_, at) => (weights.slice(0, at).reduce((sum, weight) => sum + weight, 0) / total) * (height - FOOT));
  const share = (/** @type {number} */ pixels) => Math.max(0, 1 - pixels / (height - FOOT));
  const axes = charts.map((_, at) => [
    `yaxis${at + 1}`.replace(/s1$/, "s"),
    { domain: [share(tops[at + 1] ?? 0), share((tops[at] ?? 0) + READOUT)], fixedrange: true, gridcolor: GRID, zerolinecolor: GRID, nticks: 5 },
  ]);
  const traces = charts.flatMap((name, at) =>
    laps.map((lap) => ({
      x: distance,
      y: channel(lap, name)?.[2] ?? [],
      yaxis: `y${at + 1}`,
      mode: "lines",
      hoverinfo: "none",
      line: { color: colour(lap), width: 1.5, shape: name === "GEAR" ? "hv" : "linear" },
      ...(name === GAP && lap === subject ? { fill: "tozeroy", fillcolor: `${colour(lap)}22` } : {}),
    })),
  );
  const upright = { xref: "x", yref: "paper", y0: 0, y1: share(READOUT), layer: "below" };
  const layout = {
    height,
    margin: { l: 46, r: 10, t: 0, b: FOOT },
    paper_bgcolor: "#0000",
    plot_bgcolor: "#0000",
    font: { color: DIM, size: 11, family: "system-ui, sans-serif" },
    showlegend: false,
    hovermode: "x",
    hoverdistance: -1,
    xaxis: { range, anchor: `y${charts.length}`, ticksuffix: " m", tickformat: "d", showgrid: false, zeroline: false, showspikes: true, spikemode: "across", spikesnap: "cursor", spikethickness: -2, spikedash: "solid", spikecolor: "#fff8" },
    shapes: [
      ...splits.map((at) => ({ ...upright, type: "line", x0: distance[at], x1: distance[at], line: { color: DIM, width: 1, dash: "dot" } })),
      ...subject.losses.map(({ from, to }) => ({ ...upright, type: "rect", x0: distance[from], x1: distance[to], fillcolor: "#ff6b6b10", line: { color: "#ff6b6b30", width: 1 } })),
    ],
    annotations: subject.losses.map(({ apex }, at) => ({ x: distance[apex], y: share(READOUT), yref: "paper", yanchor: "top", text: String(at + 1), showarrow: false, font: { color: "#ff6b6b", size: 14 } })),
    ...Object.fromEntries(axes),
  };
  await plotly.react(plot, traces, layout, { responsive: true, displayModeBar: false, doubleClick: "autosize", showTips: false });

  byId("readouts").replaceChildren(...charts.map((name, at) => readout(name, tops[at] ?? 0)));
  const others = [...new Set(laps.flatMap((lap) => lap.channels.map(([name]) => name)))].filter((name) => !charts.includes(name));
  byId("add").replaceChildren(new Option("Add a channel…", ""), ...others.map((name) => new Option(name, name)));
  moveCursor(cursor);
}

/**
 * @param {string} name
 * @param {number} top
 */
function readout(name, top) {
  const unit = laps.map((lap) => channel(lap, name)?.[1]).find(Boolean);
  const values = laps.map((lap) => Object.assign(element("output"), { style: `color: ${colour(lap)}`, hidden: name === GAP && lap === first }));
  const remove = Object.assign(element("button", "", "×"), { hidden: name === GAP, ariaLabel: `Remove ${name}` });
  remove.addEventListener("click", () => {
    charts.splice(charts.indexOf(name), 1);
    drawCharts();
  });
  return Object.assign(element("div", "", element("span", "dim", unit ? `${name}, ${unit}` : name), ...values, remove), { style: `top: ${top + 4}px` });
}

/** @param {number} index */
function moveCursor(index) {
  cursor = index;
  charts.forEach((name, at) => {
    byId("readouts").children[at]?.querySelectorAll("output").forEach((output, lap) => {
      const value = channel(laps[lap] ?? first, name)?.[2][index];
      output.textContent = value == null ? "–" : name === GAP ? signed(value) : String(Number(value.toPrecision(Math.abs(value) >= 1000 ? 5 : 4)));
    });
  });
  const [cx, cy] = project(line[index] ?? [0, 0]);
  Object.entries({ cx, cy }).forEach(([name, value]) => dot.setAttribute(name, String(value)));
}

/** Red where the lap loses to the first, green where it gains, and dim outside the zoom. */
function drawMap() {
  byId("map-panel").hidden = line.length === 0;
  byId("map-title").replaceChildren(subject.label, " ", element("span", "green", "gains"), " and ", element("span", "red", "loses"));
  const stride = Math.ceil(line.length / 300);
  const starts = line.map((_, at) => at).filter((at) => at % stride === 0 && at < line.length - 1);
  const gapAt = (/** @type {number} */ at) => subject.gap[Math.max(0, Math.min(subject.gap.length - 1, at))] ?? 0;
  const slopes = starts.map((at) => gapAt(at + 3 * stride) - gapAt(at - 2 * stride));
  const strong = slopes.map(Math.abs).sort((a, b) => a - b)[Math.floor(slopes.length * 0.9)] || 1;
  const pieces = starts.map((from, at) => {
    const [[x1, y1], [x2, y2]] = [project(line[from] ?? [0, 0]), project(line[Math.min(from + stride, line.length - 1)] ?? [0, 0])];
    const [slope, metres] = [slopes[at] ?? 0, distance[from] ?? 0];
    const stroke = `color-mix(in oklab, ${slope > 0 ? "#ff5252" : "#3ddc84"} ${Math.min(100, (100 * Math.abs(slope)) / strong).toFixed(0)}%, #566072)`;
    const isZoomed = metres >= (range[0] ?? 0) - 1 && metres <= (range[1] ?? length);
    return shape("line", { x1, y1, x2, y2, style: `stroke: ${isZoomed ? stroke : GRID}` });
  });
  const label = (/** @type {number} */ index, /** @type {string} */ text, /** @type {string} */ className) => {
    const [x, y] = project(line[index] ?? [0, 0]);
    // Places go above the line and sectors below it, since a corner can lie on a sector line.
    return shape("text", className ? { x: x + 7, y: y - 7, class: className } : { x: x + 7, y: y + 17 }, text);
  };
  const names = [label(0, "Start", ""), ...splits.map((index, at) => label(index, `S${at + 2}`, "")), ...subject.losses.map(({ apex }, at) => label(apex, String(at + 1), "place"))];
  byId("map").replaceChildren(...pieces, ...names, dot);
}

function drawWords() {
  const places = subject.losses.map((loss, at) => {
    const button = element("button", "", element("b", "red", String(at + 1)), element("span", "", loss.place), element("b", "red", `${signed(loss.seconds)} s`), element("span", "cause", loss.cause));
    button.addEventListener("click", () => zoom(distance[loss.from] ?? 0, distance[loss.to] ?? length).then(drawCharts));
    return button;
  });
  byId("verdict-line").textContent = `${subject.label} is ${signed(subject.gap.at(-1))} s to ${first.label}`;
  byId("losses").replaceChildren(...(places.length > 0 ? places : ["It loses time nowhere."]));
}

/** One row for each lap, which is also the charts' legend and chooses the subject. */
function drawSectors() {
  /** @type {((lap: Lap) => number | null | undefined)[]} */
  const columns = [(lap) => lap.time, ...(first.sectors.length > 1 ? first.sectors : []).map((_, at) => (/** @type {Lap} */ lap) => lap.sectors[at])];
  const cell = (/** @type {Lap} */ lap, /** @type {(typeof columns)[number]} */ of) => {
    const [time, theirs, best] = [of(lap), of(first), Math.min(...laps.map((other) => of(other) ?? Infinity))];
    const gap = time == null || theirs == null || lap === first ? null : time - theirs;
    return element("span", "", element("span", time === best ? "purple" : "", clock(time)), element("small", !gap ? "dim" : gap > 0 ? "red" : "green", signed(gap)));
  };
  const name = (/** @type {Lap} */ lap) => Object.assign(element("span", "", swatch(colour(lap)), lap.label), { title: lap.file });
  const sheet = table(["|name", "Lap", ...columns.slice(1).map((_, at) => `S${at + 1}`)], laps.map((lap) => [name(lap), ...columns.map((of) => cell(lap, of))]));
  sheet.querySelectorAll("tbody tr").forEach((row, at) => {
    row.classList.toggle("chosen", laps.length > 2 && laps[at] === subject);
    row.addEventListener("click", () => at > 0 && choose(laps[at] ?? subject));
  });
  byId("sectors").replaceChildren(sheet);
}

/**
 * @param {number} from
 * @param {number} to
 */
async function zoom(from, to) {
  range = [from, to];
  byId("whole").hidden = from <= 0 && to >= length;
  drawMap();
}

/** @param {Lap} lap */
function choose(lap) {
  subject = lap;
  drawSectors();
  drawWords();
  drawMap();
  return drawCharts();
}

byId("track").textContent = track || "Lap comparison";
document.title = `${subject.label} against ${first.label}`;
byId("whole").addEventListener("click", () => zoom(0, length).then(drawCharts));
byId("add").addEventListener("change", ({ target }) => {
  charts.push(/** @type {HTMLSelectElement} */ (target).value);
  drawCharts();
});
await choose(subject);
plot.on("plotly_hover", ({ points: [{ pointIndex }] }) => {
  byId("where").textContent = `At ${distance[pointIndex]?.toFixed(0)} m`;
  moveCursor(pointIndex);
});
plot.on("plotly_relayout", (change) => {
  if ("xaxis.range[0]" in change || "xaxis.autorange" in change) zoom(change["xaxis.range[0]"] ?? 0, change["xaxis.range[1]"] ?? length);
});
