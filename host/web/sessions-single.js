// One session, with all that can be done to it.

import { MOST_COMPARED, dataLink, fetchData, postData } from "./api.js";
import { keepsFocus, link, redraw } from "./app.js";
import { clock, element } from "./common.js";
import { dialogButton, field, isOrganiser, ruleButton } from "./organiser.js";
import { compareLink, fetchGains, picker, takeTurn } from "./sessions-parts.js";
import { cornerParts, driverTitle, headline, lapChart, lapTable, trackTitle } from "./sessions-report.js";

/** @typedef {import("./sessions-report.js").Report} Report */
/** @typedef {import("./sessions-report.js").Line} Line */

/** What was slow to come stays for as long as the laps do, so that another car's lap does not blank it. */
let slow = { laps: "", gain: /** @type {import("./sessions-report.js").Gain} */ (undefined), corners: element("div") };

/**
 * @param {HTMLElement} section
 * @param {URLSearchParams} query
 */
export async function showSession(section, query) {
  const isLatest = takeTurn(section);
  const which = { id: query.get("id") ?? "", lap: query.get("lap") ?? "" };
  if (section.dataset["shows"] !== JSON.stringify(which)) section.replaceChildren();
  section.dataset["shows"] = JSON.stringify(which);
  /** @type {[Report, boolean]} */
  const [report, mayChange] = await Promise.all([fetchData("session", which), isOrganiser()]);
  // A dialog gives the focus back to its button, which must still be there.
  const dialog = document.querySelector("dialog[open]");
  if (dialog) await new Promise((closed) => dialog.addEventListener("close", closed));
  if (!isLatest()) return;
  const { summary, laps, rivals } = report;
  if (slow.laps !== JSON.stringify(laps)) {
    slow = { laps: JSON.stringify(laps), gain: summary.hasDrift ? undefined : summary.gain, corners: element("div", "panel", ...cornerParts("Aligning the laps…")) };
  }

  const head = element("div");
  const chart = element("div", "panel");
  const drawFigures = () => {
    redraw(head, ...headline(report, slow.gain, keepsFocus("track", link({ view: "track", id: summary.track }, trackTitle(report.trackName)))));
    redraw(chart, ...lapChart(report, slow.gain));
  };
  drawFigures();

  const { bar, box, update } = picker([...laps, ...rivals], `Tick 2 to ${MOST_COMPARED} laps to compare them with the first that you tick.`);
  const tick = (/** @type {Line} */ lap) => box(lap, `Compare lap ${lap.number}`);
  const rule = (/** @type {Line} */ lap) => (mayChange && lap.kind !== "outlap" ? ruleButton(lap.id, `Lap ${lap.number}, ${clock(lap.time)}`) : "");
  const others = rivals.filter(({ group }) => group !== null).map((rival) => {
    const words = `${rival.isTrackBest ? "The track's best" : "The driver's best"}: ${clock(rival.time)}, ${driverTitle(rival.driver)}`;
    return element("label", "rival", box(rival, words), words);
  });
  const lapPanel = element("div", "panel", ...lapTable(laps, { tick, rule }), ...others);
  update();
  const top = element("div", "panel", head, element("div", "actions", ...actions(report, which, mayChange)));
  redraw(section, top, element("div", "stack", lapPanel, bar), chart, slow.corners);

  /** @type {(session: unknown, gain: number | null) => void} */
  const onGain = (_, gain) => {
    slow.gain = gain;
    drawFigures();
  };
  if (slow.gain === undefined) await fetchGains([summary], onGain, isLatest);
  if (!isLatest()) return;
  const tour = await fetchData("session/corners", which).catch((/** @type {Error} */ error) => `The corners cannot be shown: ${error.message}.`);
  if (isLatest()) redraw(slow.corners, ...cornerParts(tour));
}

/**
 * @param {Report} report
 * @param {Record<string, string>} which
 * @param {boolean} mayChange
 */
function actions({ summary, rivals }, which, mayChange) {
  /** @type {(text: string, path: string) => HTMLElement} */
  const download = (text, path) => dataLink(text, `session/${path}`, which);
  const controls = [download("Save as a page", "page"), download("Parquet", "parquet"), download("MoTeC .ld", "ld"), download("MoTeC .ldx", "ldx")];
  if (mayChange) {
    const fields = () => [field("Driver", { name: "driver", value: summary.driver })];
    const setDriver = dialogButton("Set driver", "", fields, (form) => postData("session/driver", { session: summary.id, driver: form.get("driver") }));
    controls.unshift(setDriver, link({ view: "editor", track: summary.track }, "Edit track"));
  }
  const { best } = summary;
  const record = rivals.find(({ isTrackBest, group }) => isTrackBest && group !== null && group === best?.group);
  if (best && record) controls.unshift(compareLink("Compare with the track's best", [record.id, best.id]));
  for (const control of controls) keepsFocus(control.textContent ?? "", control).classList.add("action");
  return controls;
}
