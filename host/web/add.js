// Add logs: what was dropped or chosen, and what has become of each.

import { columnsForm } from "./add-columns.js";
import { chosen, dropped, limits, upload } from "./add-upload.js";
import { go, here, keepsFocus, link, redraw } from "./app.js";
import { clock, counted, element } from "./common.js";
import { isOrganiser } from "./organiser.js";

/** @typedef {import("./add-upload.js").Log} Log */
/** @typedef {import("./add-upload.js").Find} Find */
/** @typedef {keyof typeof STATES} State */
/** @typedef {{ name: string, state: State, percent: number, finds: Find[], messages: [tone: string, text: string][], parts: string[] }} Report */
/** @typedef {{ report: Report, card: HTMLElement, log?: Log, excerpt?: import("./add-upload.js").Excerpt }} Entry */

/** Each state's words and colour. */
const STATES = {
  waiting: ["Waiting", "dim"],
  sending: ["Sending", "dim"],
  timing: ["Timing", "dim"],
  added: ["✓ Added", "green"],
  known: ["✓ Here already", "green"],
  lapless: ["No whole lap", "yellow"],
  asking: ["Which column is which?", "yellow"],
  skipped: ["Passed over", "dim"],
  failed: ["✕ Not added", "red"],
};
const BUSY = ["waiting", "sending", "timing"];
/** Under this name, the tab keeps the reports for a reload. */
const KEPT = "added logs";

const list = element("div", "stack");
const status = Object.assign(element("p", "add-status"), { role: "status" });
const driver = Object.assign(document.createElement("input"), { name: "driver", maxLength: 100, placeholder: "As the log says" });
/** @type {Entry[]} */
let entries = [];
/** One upload follows another. */
let queue = Promise.resolve();

/** @param {Entry} entry */
const isBusy = (entry) => BUSY.includes(entry.report.state);
/** @param {string} text */
const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
/** @type {(finds: Find[], figure: "laps" | "known") => number} */
const total = (finds, figure) => finds.reduce((sum, find) => sum + find[figure], 0);
/** @type {(name: string) => Report} */
const newReport = (name) => ({ name, state: "waiting", percent: 0, finds: [], messages: [], parts: [] });
/** @type {(report: Report) => Entry} */
const newEntry = (report) => ({ report, card: Object.assign(element("article", "panel add-log"), { tabIndex: -1 }) });

/** @param {HTMLElement} section */
export async function showAdd(section) {
  if (section.contains(list)) return entries.filter((entry) => !entry.excerpt).forEach(draw);
  if (!(await isOrganiser())) return section.replaceChildren(element("p", "panel", "Only the organiser can add logs here."));
  const zone = element(
    "div",
    "panel add-zone",
    element("strong", "", "Drop logs or a folder here"),
    element("p", "dim", "VBO, CSV, GPX, NMEA, UBX, MoTeC, AiM, RaceChrono and iRacing files, as your logger saved them."),
    element("label", "", "Driver (optional)", driver),
    element("div", "add-buttons", ...chooser("Choose files", false), ...chooser("Choose a folder", true)),
    element("p", "dim", `Up to ${(await limits()).words}. A log that is added twice is kept once.`),
  );
  section.replaceChildren(zone, status, list);
}

/**
 * @param {string} text
 * @param {boolean} webkitdirectory
 */
function chooser(text, webkitdirectory) {
  const input = Object.assign(document.createElement("input"), { type: "file", multiple: true, hidden: true, webkitdirectory });
  input.addEventListener("change", () => {
    add(chosen([...(input.files ?? [])]));
    input.value = "";
  });
  return [Object.assign(element("button", webkitdirectory ? "" : "add-main", text), { onclick: () => input.click() }), input];
}

/** @param {Log[]} logs */
async function add(logs) {
  const limit = await limits().catch(() => null);
  const bytes = logs.reduce((sum, log) => sum + log.bytes.size, 0);
  if (!limit) return say("Nothing was added, since lapgate does not answer. Is it still running?");
  if (logs.length === 0) return say("There are no files in that.");
  if (bytes > limit.bytes || logs.length > limit.files) return say(`Nothing was added: that is over the limit of ${limit.words}.`);
  const sorted = logs.toSorted((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const batch = sorted.map((log) => ({ ...newEntry(newReport(log.name)), log }));
  entries = [...batch, ...entries];
  list.prepend(...batch.map((entry) => entry.card));
  send(batch);
}

/** @param {string} text */
function say(text) {
  status.textContent = text;
}

/**
 * @param {Entry[]} batch
 * @param {string} [columns]
 */
function send(batch, columns) {
  const choices = { driver: driver.value, columns };
  for (const entry of batch) {
    entry.report = newReport(entry.report.name);
    entry.excerpt = undefined;
    draw(entry);
  }
  say(`Adding ${counted(batch.length, "file")}…`);
  queue = queue.then(async () => {
    const logs = batch.flatMap((entry) => entry.log ?? []);
    const failure = await upload(logs, choices, (file, step) => hear(batch, file, step)).catch((/** @type {Error} */ error) => error.message);
    for (const entry of batch.filter(isBusy)) {
      if (failure) entry.report.messages.push(["red", failure]);
      entry.report.state = failure ? "failed" : "lapless";
      draw(entry);
    }
    sumUp(batch, failure ?? "");
  });
}

/**
 * @param {Entry[]} batch
 * @param {string} failure
 */
function sumUp(batch, failure) {
  const finds = batch.flatMap((entry) => entry.report.finds).filter((find) => find.laps > 0);
  const laps = total(finds, "laps");
  const known = total(finds, "known");
  const count = (/** @type {State} */ state) => batch.filter((entry) => entry.report.state === state).length;
  const parts = [`Found ${counted(laps, "lap")} in ${counted(new Set(finds.map((find) => find.session)).size, "session")}.`];
  if (known > 0) parts.push(`${counted(known, "lap")} ${known === 1 ? "was" : "were"} here already.`);
  if (count("asking")) parts.push(`Name the columns of ${counted(count("asking"), "file")}.`);
  if (count("failed")) parts.push(`${counted(count("failed"), "file")} could not be added.`);
  if (failure) parts.push(sentence(failure));
  say(parts.join(" "));
  const settled = entries.filter((entry) => !isBusy(entry) && !entry.excerpt);
  sessionStorage.setItem(KEPT, JSON.stringify(settled.map((entry) => entry.report)));
}

/**
 * @param {Entry[]} batch
 * @param {number} file
 * @param {import("./add-upload.js").Step} step
 */
function hear(batch, file, step) {
  const entry = batch[file];
  if (!entry) return;
  const { report } = entry;
  if (step.sent !== undefined && step.sent === report.percent) return;
  if (step.sent !== undefined && isBusy(entry)) {
    report.state = step.sent < 100 ? "sending" : "waiting";
    report.percent = step.sent;
  }
  if (step.read !== undefined && isBusy(entry)) {
    report.state = "timing";
    report.percent = step.read;
  }
  if (step.note) report.messages.push(["dim", step.note]);
  if (step.warning) report.messages.push(["yellow", step.warning]);
  if (step.found) {
    report.finds.push(step.found);
    const laps = total(report.finds, "laps");
    if (laps === 0) report.state = "lapless";
    else report.state = total(report.finds, "known") === laps ? "known" : "added";
  }
  if (step.failed) {
    report.messages.push(["red", step.failed]);
    if (!report.finds.some((find) => find.laps > 0)) report.state = "failed";
  }
  if (step.ask) {
    entry.excerpt = step.ask;
    report.state = "asking";
    report.messages = [["", "This table does not say clearly what its time and its position are. Choose them by its first rows"]];
  }
  if ("companion" in step) {
    report.state = "skipped";
    report.messages.push(["dim", "it is a file of tracks, rulings or events, and no log"]);
  }
  const whole = batch[step.partOf ?? -1];
  if (whole) return join(entry, whole);
  draw(entry);
}

/**
 * Files that make one drive share a card.
 * @param {Entry} part
 * @param {Entry} whole
 */
function join(part, whole) {
  whole.report.parts.push(part.report.name, ...part.report.parts);
  whole.report.messages.push(...part.report.messages.map(([tone, text]) => /** @type {[string, string]} */ ([tone, `in ${part.report.name}: ${text}`])));
  part.report.state = "added";
  part.card.remove();
  entries = entries.filter((entry) => entry !== part);
  draw(whole);
}

/** @param {Entry} entry */
function draw(entry) {
  const { name, state, percent, finds, messages, parts } = entry.report;
  const [words = "", colour] = STATES[state];
  const others = parts.length > 3 ? ` with ${parts.length} more files` : parts.map((part) => ` + ${part}`).join("");
  const children = [element("div", "add-head", element("h3", "", name, element("span", "dim", others)), element("span", colour, words))];
  if (isBusy(entry)) children.push(Object.assign(document.createElement("progress"), { max: 100, value: state === "waiting" ? 0 : percent, ariaLabel: name }));
  if (state !== "failed" && state !== "asking") children.push(...finds.map(findLine));
  children.push(...messages.map(([tone, text]) => element("p", tone, sentence(text))));
  if (entry.excerpt) children.push(columnsForm(entry.excerpt, (columns) => answer(entry, columns)));
  redraw(entry.card, ...children);
}

/** @param {Find} find */
function findLine({ session, track, driver: name, laps, valid, best }) {
  const open = laps > 0 ? link({ view: "session", id: session }, "Open the session") : link({ view: "editor", session }, "Open it in the track editor");
  const figure = (/** @type {string} */ title, /** @type {string} */ text) => element("div", "", element("small", "dim", title), element("b", "", text));
  const figures = [figure("Track", track || "Unnamed"), figure("Laps", valid < laps ? `${laps}, ${valid} valid` : String(laps)), figure("Best", clock(best))];
  if (name) figures.push(figure("Driver", name));
  return element("div", "add-find", ...(laps > 0 ? figures : []), keepsFocus(session, open));
}

/**
 * One answer does for all tables with the same titles, so that a session's parts are still read together.
 * @param {Entry} asked
 * @param {string} columns
 */
function answer(asked, columns) {
  const titles = JSON.stringify(asked.excerpt?.titles);
  asked.card.focus();
  send(entries.filter((entry) => JSON.stringify(entry.excerpt?.titles) === titles), columns);
}

/** @param {DragEvent} drag */
const bringsFiles = (drag) => drag.dataTransfer?.types.includes("Files");

addEventListener("dragover", (drag) => {
  if (!bringsFiles(drag)) return;
  drag.preventDefault();
  document.body.classList.add("add-hover");
});
addEventListener("dragleave", (drag) => {
  if (!drag.relatedTarget) document.body.classList.remove("add-hover");
});
addEventListener("drop", async (drop) => {
  if (!drop.dataTransfer || !bringsFiles(drop)) return;
  drop.preventDefault();
  document.body.classList.remove("add-hover");
  const logs = dropped(drop.dataTransfer);
  if (here().get("view") !== "add") go({ view: "add" });
  try {
    if (await isOrganiser()) await add(await logs);
  } catch (error) {
    say(`Nothing was added: ${/** @type {Error} */ (error).message}`);
  }
});
addEventListener("beforeunload", (leaving) => {
  if (entries.some(isBusy)) leaving.preventDefault();
});

entries = JSON.parse(sessionStorage.getItem(KEPT) ?? "[]").map(newEntry);
entries.forEach(draw);
list.append(...entries.map((entry) => entry.card));
