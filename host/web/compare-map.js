// The comparison's map: where the chosen lap gains and loses, or, in a zoom, each lap's own line.

import { byId, element, fit, shape } from "./common.js";
import { clamp, colour, data, drawingOrder, indexAt, lapLength, shortName, ticks, view, zoomedIndices } from "./compare-charts.js";

/** @typedef {import("./compare-charts.js").Lap} MappedLap */
/** @typedef {(lap: MappedLap, index: number) => [number, number] | null} Placer */

/** How many stretches of the lap get a colour of their own. */
const STRETCHES = 300;
/** The least change of gap, in seconds over five stretches, that gets a full colour, so that equal laps stay grey. */
const LEAST_STRONG_CHANGE = 0.01;
/** Pixels from the road to a label. */
const LABEL_OFFSET = 14;

/** @type {Placer} */
const position = (lap, index) => {
  const [x, z] = lap.line[index] ?? [];
  return x == null || z == null ? null : [x, z];
};
const everyIndex = data.distance.map((_, at) => at);
/** The lap that gives the road its shape. */
const roadLap = data.laps.find((lap) => everyIndex.some((at) => position(lap, at)));

/** A line through points, broken where there is none. @type {(points: ReturnType<Placer>[], stroke: string, width: number) => SVGElement} */
const trail = (points, stroke, width) => {
  const steps = points.map((point, at) => (point ? `${points[at - 1] ? "L" : "M"}${point[0].toFixed(1)} ${point[1].toFixed(1)}` : ""));
  return shape("path", { d: steps.join(""), style: `stroke: ${stroke}; stroke-width: ${width}` });
};

/** Red where the chosen lap loses to the first, and green where it gains. @type {(road: MappedLap, place: Placer) => SVGElement[]} */
const gainsAndLosses = (road, place) => {
  const stride = Math.ceil(everyIndex.length / STRETCHES);
  const starts = everyIndex.filter((at) => at % stride === 0);
  const gapAt = (/** @type {number} */ at) => view.subject.gap[clamp(at, 0, everyIndex.length - 1)] ?? NaN;
  const changes = starts.map((at) => gapAt(at + 3 * stride) - gapAt(at - 2 * stride) || 0);
  const strong = Math.max(LEAST_STRONG_CHANGE, changes.map(Math.abs).sort((a, b) => a - b)[Math.floor(changes.length * 0.9)] ?? 0);
  return starts.map((from, at) => {
    const change = changes[at] ?? 0;
    const percent = Math.min(100, (100 * Math.abs(change)) / strong).toFixed(0);
    const points = everyIndex.slice(from, from + stride + 1).map((index) => place(road, index));
    return trail(points, `color-mix(in oklab, ${change > 0 ? "#ff5252" : "#3ddc84"} ${percent}%, #566072)`, 5);
  });
};

/** The corners' numbers and the gates' names, on the outside of the road's bend, without any that would cover another. @type {(road: MappedLap, place: Placer) => SVGElement[]} */
const placeNames = (road, place) => {
  const names = [
    ...data.corners.map((corner) => ({ index: indexAt(corner.apex), text: shortName(corner), kind: "corner" })),
    ...[0, ...data.splits].map((index, at) => ({ index, text: at === 0 ? "Start" : `S${at + 1}`, kind: "gate" })),
  ];
  /** @type {{ x: number, y: number, half: number }[]} */
  const taken = [];
  return names.flatMap(({ index, text, kind }) => {
    const metres = data.distance[index] ?? 0;
    const here = place(road, index);
    if (!here) return [];
    const before = place(road, indexAt(metres - 25)) ?? here;
    const after = place(road, indexAt(metres + 25)) ?? here;
    const heading = Math.atan2(after[1] - before[1], after[0] - before[0]);
    const bulge = (here[1] - before[1]) * Math.cos(heading) - (here[0] - before[0]) * Math.sin(heading);
    const side = bulge < 0 ? -1 : 1;
    const half = 3.5 * text.length;
    const x = here[0] - side * Math.sin(heading) * (LABEL_OFFSET + half - 4);
    const y = here[1] + side * Math.cos(heading) * LABEL_OFFSET;
    if (taken.some((other) => Math.abs(other.x - x) < other.half + half + 2 && Math.abs(other.y - y) < 11)) return [];
    taken.push({ x, y, half });
    return shape("text", { x, y, class: kind }, text);
  });
};

/** @type {(pixelsPerMetre: number, height: number) => SVGElement[]} */
const scaleBar = (pixelsPerMetre, height) => {
  const metres = ticks(0, 120 / pixelsPerMetre, 4)[1] ?? 0;
  const end = 4 + metres * pixelsPerMetre;
  return [trail([[4, height - 4], [end, height - 4]], "var(--dim)", 1), shape("text", { x: end / 2 + 4, y: height - 13, class: "gate" }, `${metres} m`)];
};

/**
 * @param {(index: number) => void} pick hears of the sample that is clicked or tapped
 * @returns {() => void} what moves the map's dots to the cursor
 */
export function drawMap(pick) {
  byId("map-box").hidden = !roadLap;
  if (!roadLap) return () => {};
  const map = byId("map");
  const box = map.getBoundingClientRect();
  const zoomed = zoomedIndices();
  const pointsAt = (/** @type {number[]} */ indices) => indices.map((at) => position(roadLap, at)).filter((point) => point !== null);
  const isZoomed = view.to - view.from < lapLength && pointsAt(zoomed).length > 0;
  const project = fit(pointsAt(isZoomed ? zoomed : everyIndex), box.width, box.height);
  /** @type {Placer} */
  const place = (lap, index) => {
    const point = position(lap, index);
    return point && project(point);
  };
  const road = everyIndex.map((at) => place(roadLap, at));
  const lines = isZoomed
    ? [trail(road, "var(--line)", 6), ...drawingOrder().map((lap) => trail(zoomed.map((at) => place(lap, at)), colour(lap), 2))]
    : gainsAndLosses(roadLap, place);
  const dots = shape("g", {});
  map.replaceChildren(...lines, ...placeNames(roadLap, place), ...scaleBar(project([1, 0])[0] - project([0, 0])[0], box.height), dots);
  const key = isZoomed ? ["Each lap's line"] : [element("span", "green", "Gains"), " and ", element("span", "red", "losses"), ` of ${view.subject.label}`];
  byId("map-key").replaceChildren(...key);
  map.onclick = ({ clientX, clientY }) => {
    const { left, top } = map.getBoundingClientRect();
    const away = road.map((point) => (point ? Math.hypot(point[0] - clientX + left, point[1] - clientY + top) : Infinity));
    pick(away.indexOf(away.reduce((least, own) => Math.min(least, own))));
  };
  return () => {
    const circles = (isZoomed ? drawingOrder() : [roadLap]).flatMap((lap) => {
      const point = place(lap, view.cursor);
      return point ? shape("circle", { cx: point[0], cy: point[1], r: 5, class: "cursor", fill: isZoomed ? colour(lap) : "#fff" }) : [];
    });
    dots.replaceChildren(...circles);
  };
}
