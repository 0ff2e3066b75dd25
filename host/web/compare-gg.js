// The comparison's g-g plot.

import { byId, swatch } from "./common.js";
import { blank, colour, data, DIM, drawingOrder, PANEL, samples, ticks, unitOf, view, zoomedIndices } from "./compare-charts.js";

/** @typedef {import("./compare-charts.js").Lap} PlottedLap */

/** The channel that is positive in right turns, whatever the logger. */
const RIGHTWARDS = "Derived lateral g";
/** The plot reaches a little beyond this share of the samples, since a kerb's spike must not shrink all the rest. */
const SHARE_WITHIN_REACH = 0.995;
const REACH_TO_SPARE = 1.15;

/** 1 if a channel is positive in right turns, -1 if in left turns, and 0 if the first lap cannot tell. @param {string} lateral */
function sideOf(lateral) {
  const turns = samples(data.laps[0], RIGHTWARDS);
  const products = samples(data.laps[0], lateral).map((value, at) => (value ?? 0) * (turns[at] ?? 0));
  return Math.sign(products.reduce((sum, product) => sum + product, 0));
}

/**
 * Draws the accelerations within the zoom, on the whole lap's scale so that corners can be compared.
 * @returns {() => void} what moves the plot's dots to the cursor
 */
export function drawGg() {
  byId("gg-panel").hidden = !data.gg;
  if (!data.gg) return () => {};
  const [lateral, longitudinal] = data.gg;
  const side = sideOf(lateral);
  byId("gg-key").textContent = `${lateral} across, and ${longitudinal} up`;
  const { pen, width, height } = blank(/** @type {HTMLCanvasElement} */ (byId("gg")));
  const sizes = data.laps.flatMap((lap) => [...samples(lap, lateral), ...samples(lap, longitudinal)]).flatMap((value) => (value == null ? [] : Math.abs(value)));
  sizes.sort((a, b) => a - b);
  const reach = REACH_TO_SPARE * (sizes[Math.floor(sizes.length * SHARE_WITHIN_REACH)] || 1);
  const scale = Math.min(width, height) / 2 / reach;
  /** @type {(lap: PlottedLap) => (index: number) => { x: number, y: number } | null} */
  const placer = (lap) => {
    const across = samples(lap, lateral);
    const up = samples(lap, longitudinal);
    return (index) => {
      if (across[index] == null || up[index] == null) return null;
      return { x: width / 2 + (side || 1) * across[index] * scale, y: height / 2 - up[index] * scale };
    };
  };
  const indices = zoomedIndices();
  for (const lap of drawingOrder()) {
    pen.fillStyle = `${colour(lap)}99`;
    for (const point of indices.map(placer(lap))) if (point) pen.fillRect(point.x - 1, point.y - 1, 2, 2);
  }
  pen.fillStyle = pen.strokeStyle = `${DIM}55`;
  pen.fillRect(width / 2 - reach * scale, height / 2, 2 * reach * scale, 1);
  pen.fillRect(width / 2, 0, 1, height);
  const rings = ticks(0, reach, 4).slice(1);
  for (const ring of rings) {
    pen.beginPath();
    pen.arc(width / 2, height / 2, ring * scale, 0, 2 * Math.PI);
    pen.stroke();
  }
  Object.assign(pen, { fillStyle: DIM, strokeStyle: PANEL, lineWidth: 3 });
  for (const ring of rings) {
    /** @type {[string, number, number]} */
    const label = [`${ring} ${unitOf(lateral) ?? ""}`, width / 2 + 3, height / 2 - ring * scale + 8];
    pen.strokeText(...label);
    pen.fillText(...label);
  }
  if (side !== 0) {
    pen.fillText("Left", 0, height / 2);
    pen.textAlign = "right";
    pen.fillText("Right", width, height / 2);
  }
  return () => {
    const dots = drawingOrder().flatMap((lap) => {
      const point = placer(lap)(view.cursor);
      if (!point) return [];
      const dot = swatch(colour(lap));
      Object.assign(dot.style, { left: `${point.x}px`, top: `${point.y}px` });
      return dot;
    });
    byId("gg-dots").replaceChildren(...dots);
  };
}
