// The comparison's map: where the chosen lap gains and loses, or, in a zoom, each lap's own line.

import { byId, clamp, element, fit, shape } from "./common.js";
import { colour, data, drawingOrder, FEWEST_LETTERS, gapDoubt, indexAt, lapLength, shortened, shortName, ticks, view, zoomedIndices } from "./compare-charts.js";

/** @typedef {import("./compare-charts.js").Lap} MappedLap */
/** @typedef {(lap: MappedLap, index: number) => [number, number] | null} Placer */

/** How many stretches of the lap get a colour of their own. */
const STRETCHES = 300;
/** The least change of gap, in seconds over five stretches, that gets a full colour, so that equal laps stay grey. */
const LEAST_STRONG_CHANGE = 0.01;
/** In pixels. */
const ROAD_WIDTH = 5;
/** Pixels from the road to a label. */
const LABEL_OFFSET = 7;
/** A label's pixels: half its height, and about half the width of a letter. */
const LABEL_HALF = { height: 6, letter: 3.7 };
/** A label tries this many directions from its place. */
const DIRECTIONS = 16;
/** A longer name would hide the road. */
const MOST_LETTERS = 20;
/** The share of the gap's uncertainty that a change must reach for a full colour. Less than all, as its error varies slowly. */
const STRONG_SHARE_OF_DOUBT = 0.5;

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
    const percent = Math.min(100, (100 * Math.abs(change)) / Math.max(strong, STRONG_SHARE_OF_DOUBT * gapDoubt(from))).toFixed(0);
    const points = everyIndex.slice(from, from + stride + 1).map((index) => place(road, index));
    return trail(points, `color-mix(in oklab, ${change > 0 ? "#ff5252" : "#3ddc84"} ${percent}%, #566072)`, ROAD_WIDTH);
  });
};

/** @typedef {{ x: number, y: number, half: number }} Label */

/** The places around a point where a text could stand, those furthest from any road first. @type {(text: string, here: [number, number], road: [number, number][]) => (Label & { clearance: number })[]} */
const placesAround = (text, here, road) => {
  const half = LABEL_HALF.letter * text.length;
  const near = road.filter(([x, y]) => Math.abs(x - here[0]) < 2 * half + 4 * LABEL_OFFSET && Math.abs(y - here[1]) < 6 * LABEL_OFFSET);
  const places = Array.from({ length: DIRECTIONS }, (_, at) => {
    const angle = (2 * Math.PI * at) / DIRECTIONS;
    const x = here[0] + Math.cos(angle) * (LABEL_OFFSET + half + 2);
    const y = here[1] + Math.sin(angle) * (LABEL_OFFSET + LABEL_HALF.height);
    const away = near.map((point) => Math.hypot(Math.max(0, Math.abs(point[0] - x) - half), Math.max(0, Math.abs(point[1] - y) - LABEL_HALF.height)));
    return { x, y, half, clearance: Math.min(...away) };
  });
  return places.sort((a, b) => b.clearance - a.clearance);
};

/**
 * The corners' and the gates' names, each whole within the map and covering no other. The costliest corners and the start come first.
 * @type {(road: ReturnType<Placer>[], box: DOMRect) => SVGElement[]}
 */
const placeNames = (road, box) => {
  const isCostly = (/** @type {number} */ at) => view.subject.losses.some((loss) => loss.corner === at);
  const corners = data.corners.map((corner) => ({ index: indexAt(corner.apex), name: shortName(corner), kind: "corner" }));
  const names = [
    ...corners.filter((_, at) => isCostly(at)),
    { index: 0, name: "Start", kind: "gate" },
    ...corners.filter((_, at) => !isCostly(at)),
    ...data.splits.map((index, at) => ({ index, name: `S${at + 2}`, kind: "gate" })),
  ];
  const points = road.filter((point) => point !== null);
  /** @type {Label[]} */
  const taken = [];
  const isInside = (/** @type {Label} */ { x, y, half }) => x >= half && x <= box.width - half && y >= LABEL_HALF.height && y <= box.height - LABEL_HALF.height;
  const isFree = (/** @type {Label} */ { x, y, half }) => taken.every((other) => Math.abs(other.x - x) > other.half + half + 2 || Math.abs(other.y - y) > 2 * LABEL_HALF.height);
  return names.flatMap(({ index, name, kind }) => {
    const here = road[index];
    if (!here || !isInside({ x: here[0], y: here[1], half: 0 })) return [];
    for (const text of new Set([shortened(name, MOST_LETTERS), shortened(name, FEWEST_LETTERS)])) {
      const places = placesAround(text, here, points);
      // A name that would lie across the road is tried shorter first.
      const tried = text.length > FEWEST_LETTERS ? places.filter(({ clearance }) => clearance > ROAD_WIDTH / 2) : places;
      const label = tried.find((own) => isInside(own) && isFree(own));
      if (!label) continue;
      taken.push(label);
      return shape("text", { x: label.x, y: label.y, class: kind }, text);
    }
    return [];
  });
};

/** An arrowhead on the road, which shows the way that it is driven. @type {(road: ReturnType<Placer>[], index: number) => SVGElement[]} */
const arrow = (road, index) => {
  const here = road[index];
  const ahead = here && road.slice(index).find((point) => point && Math.hypot(point[0] - here[0], point[1] - here[1]) > 6);
  if (!here || !ahead) return [];
  const degrees = (Math.atan2(ahead[1] - here[1], ahead[0] - here[0]) * 180) / Math.PI;
  return [shape("polygon", { points: "7,-5 16,0 7,5", class: "arrow", transform: `translate(${here}) rotate(${degrees})` })];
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
  map.replaceChildren(...lines, ...arrow(road, isZoomed ? (zoomed[0] ?? 0) : 0), ...placeNames(road, box), ...scaleBar(project([1, 0])[0] - project([0, 0])[0], box.height), dots);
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
