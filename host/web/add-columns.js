// Asks which of a table's columns is which.

import { element, table } from "./common.js";

/** @typedef {[text: string, value: string]} Option */

/** @type {Option[]} */
const TIME_UNITS = [["As the file says", ""], ["Seconds", "s"], ["Milliseconds", "ms"], ["Microseconds", "us"], ["hhmmss", "hhmmss"]];
/** @type {Option[]} */
const SPEED_UNITS = [["As the file says", ""], ["km/h", "km/h"], ["mph", "mph"], ["m/s", "m/s"], ["Knots", "knots"]];
/** @type {Option[]} */
const POSITIONS = [["Degrees", "lat lon"], ["Metres", "x z"]];

/**
 * @param {string} text
 * @param {Option[]} options
 */
function choice(text, options, required = false) {
  const select = Object.assign(document.createElement("select"), { required, ariaLabel: text });
  select.append(...options.map(([words, value]) => new Option(words, value)));
  return { select, label: element("label", "", text, select) };
}

/**
 * @param {import("./add-upload.js").Excerpt} excerpt
 * @param {(columns: string) => void} answer
 */
export function columnsForm({ titles, rows }, answer) {
  // Only a name's letters and digits count, and these two signs part the answer.
  const columns = titles.filter(Boolean).map((title) => /** @type {Option} */ ([title, title.replace(/[,:]/g, " ")]));
  const needed = (/** @type {string} */ text) => choice(text, [["Choose…", ""], ...columns], true);
  const time = needed("Time");
  const timeUnit = choice("Time is in", TIME_UNITS);
  const first = needed("Latitude or X");
  const second = needed("Longitude or Z");
  const position = choice("Position is in", POSITIONS);
  const speed = choice("Speed, if any", [["None", ""], ...columns]);
  const speedUnit = choice("Speed is in", SPEED_UNITS);

  const preview = table(titles.map((title) => title.replaceAll("|", " ")), rows);
  Object.assign(preview, { tabIndex: 0, role: "group", ariaLabel: "The first rows" });
  const fields = element("div", "add-fields", ...[time, timeUnit, first, second, position, speed, speedUnit].map(({ label }) => label));
  const refusal = Object.assign(element("p", "red"), { role: "alert" });
  const form = element("form", "stack", preview, fields, element("div", "", element("button", "add-main", "Add with these columns"), refusal));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const names = [time, first, second, speed].map(({ select }) => select.value).filter(Boolean);
    if (new Set(names).size < names.length) {
      refusal.textContent = "Each needs a column of its own.";
      return;
    }
    const [firstRole, secondRole] = position.select.value.split(" ");
    const parts = [`time=${time.select.value}:${timeUnit.select.value}`, `${firstRole}=${first.select.value}`, `${secondRole}=${second.select.value}`];
    if (speed.select.value) parts.push(`speed=${speed.select.value}:${speedUnit.select.value}`);
    answer(parts.join(","));
  });
  return form;
}
