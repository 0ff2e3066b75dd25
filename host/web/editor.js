// The track editor. It speaks in metres along the driven line, and the relay makes the gates.

import { dataLink, exchangeData, fetchData } from "./api.js";
import { here, keepsFocus, link, redraw } from "./app.js";
import { clamp, element, swatch } from "./common.js";
import { EditorMap, inOrder, lineName, sectorColour, sectorSpans } from "./editor-map.js";
import { sessionTimes, summary } from "./editor-times.js";
import { isOrganiser } from "./organiser.js";

/**
 * @typedef {object} Plan
 * @property {string} track
 * @property {string} lap
 * @property {string} name
 * @property {boolean} isStage
 * @property {number} length
 * @property {import("./common.js").Point[]} points
 * @property {number[]} lines
 * @property {[string, number | null][]} corners
 * @property {string | null} notForLogger
 */
/** @typedef {{ name: string, lines: number[], corners: string[] }} Edit The start is the first line, and a stage's finish the last. */

/** A trial waits until the lines have rested for this many milliseconds. */
const REST = 300;
/** On a drive, the start and the finish are first offered at this share of it from each end. */
const FIRST_OFFER = 0.1;
const MOST_SECTORS = 64;

/**
 * @param {HTMLElement} section
 * @param {URLSearchParams} query
 * @param {string} [news] What has just been done.
 */
export async function showEditor(section, query, news = "") {
  section.replaceChildren();
  const [plan, mayChange] = await Promise.all([fetchData("editor", [...query]), isOrganiser()]);
  if (String(here()) !== String(query)) return;
  if (plan.obstacle) {
    const text = `These laps cannot be timed again, since ${plan.obstacle}. So there are no lines to move, and their times stay as they are.`;
    section.replaceChildren(element("div", "panel", element("h2", "", "Track editor"), element("p", "", text), link({ view: "sessions" }, "All sessions")));
  } else {
    new Editor(section, plan, mayChange).show(news);
  }
}

/**
 * @param {string} text
 * @param {() => void} action
 * @param {string} [focusName]
 */
function button(text, action, focusName = text) {
  return keepsFocus(focusName, Object.assign(document.createElement("button"), { textContent: text, onclick: action }));
}

/** @param {unknown} error */
function trouble(error) {
  const reason = error instanceof TypeError ? "the relay cannot be reached" : /** @type {Error} */ (error).message;
  return element("p", "red", `This cannot be saved: ${reason}.`);
}

/**
 * @param {Plan} plan
 * @returns {Edit}
 */
function unedited({ name, lines, corners, isStage, length }) {
  const offer = isStage ? [FIRST_OFFER, 1 - FIRST_OFFER].map((share) => Math.round(share * length)) : [0];
  return { name: name || (isStage ? "New stage" : "New track"), lines: lines.length > 0 ? [...lines] : offer, corners: corners.map(([name]) => name) };
}

class Editor {
  #list = element("div", "lines");
  #verdict = element("div", "verdict");
  #times = element("div", "times");
  #downloads = element("div", "downloads");
  #controls = Object.assign(document.createElement("fieldset"), { className: "stack" });
  #saveButton = button("Save", () => this.#save());
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  /** Counts the changes, so that a late answer is known. */
  #version = 0;
  #isSaving = false;
  #section;
  #plan;
  #mayChange;
  #edit;
  #map;

  /**
   * @param {HTMLElement} section
   * @param {Plan} plan
   * @param {boolean} mayChange
   */
  constructor(section, plan, mayChange) {
    this.#section = section;
    this.#plan = plan;
    this.#mayChange = mayChange;
    this.#edit = unedited(plan);
    this.#map = new EditorMap(plan, this.#edit, mayChange ? (index, metres) => this.#move(index, metres) : undefined);
  }

  /** @param {string} news */
  show(news) {
    const plan = this.#plan;
    const edit = this.#edit;
    const isDrive = plan.lines.length === 0;
    const task = isDrive && plan.isStage ? "This drive has no circuit. Drag S and F to the stage's start and finish." : "Drag a line along the track.";
    const hint = this.#mayChange ? `${task} The arrow keys move it by 1 m, and with Shift by 10 m.` : "Only the organiser can change the track.";
    const back = isDrive ? link({ view: "sessions" }, "All sessions") : link({ view: "track", id: plan.track }, "Its sessions");
    const title = element("div", "title", element("strong", "", plan.name || "A drive without a track"), back);
    const legend = element("p", "dim", `S is the start${plan.isStage ? ", F the finish" : ""}, and a number begins that sector. C is a corner. Grey road is not timed.`);
    const undo = button("Undo changes", () => new Editor(this.#section, plan, true).show("The changes are undone."));
    const corners = edit.corners.map((name, corner) => this.#nameField(`C${corner + 1}`, name, (text) => (edit.corners[corner] = text)));

    this.#saveButton.className = "save";
    this.#verdict.setAttribute("role", "status");
    this.#verdict.tabIndex = -1;
    this.#controls.append(
      element("div", "panel stack", this.#nameField("Track name", edit.name, (text) => (edit.name = text)), this.#list),
      element("div", "panel stack", this.#verdict, ...(this.#mayChange ? [element("div", "actions", this.#saveButton, undo)] : []), this.#downloads),
      ...(corners.length > 0 ? [element("div", "panel", element("h2", "", "Corners"), element("div", "corners", ...corners))] : []),
    );
    const picture = element("div", "panel picture", title, element("p", "dim", hint), this.#map.node, legend);
    this.#section.replaceChildren(element("div", "editor", picture, this.#controls, this.#times));
    this.#drawList();
    this.#changed();
    if (news) {
      this.#verdict.prepend(element("p", "green", news));
      this.#verdict.focus({ preventScroll: true });
    }
  }

  /**
   * @param {string} label
   * @param {string} value
   * @param {(text: string) => void} take
   */
  #nameField(label, value, take) {
    const input = Object.assign(document.createElement("input"), { value, readOnly: !this.#mayChange });
    input.oninput = () => {
      take(input.value);
      this.#changed();
    };
    return element("label", "", element("span", "dim", label), input);
  }

  #drawList() {
    const { lines } = this.#edit;
    const spans = sectorSpans(this.#plan, lines);
    const rows = inOrder(this.#plan, lines).map((index, sector) => {
      const name = lineName(this.#plan, lines, index).full;
      const span = spans[sector];
      const input = Object.assign(document.createElement("input"), { type: "number", step: "any", value: String(lines[index]), readOnly: !this.#mayChange });
      keepsFocus(`line ${index}`, input);
      // After the event, so that the focus has arrived where it was going.
      input.onchange = () => setTimeout(() => this.#move(index, input.valueAsNumber));
      const length = span ? [swatch(sectorColour(sector)), `S${sector + 1}: ${Math.round(span.to - span.from)} m`] : [];
      const row = element("div", "line", element("label", "", element("span", "", `${name} at`), input, "m"), element("span", "dim", ...length));
      if (this.#mayChange && name.startsWith("Sector")) {
        const remove = button("✕", () => this.#remove(index), `remove ${index}`);
        remove.ariaLabel = `Remove the line of ${name.toLowerCase()}`;
        row.append(remove);
      }
      return row;
    });
    const mayAdd = this.#mayChange && spans.length < MOST_SECTORS;
    redraw(this.#list, ...rows, ...(mayAdd ? [button("Add a sector", () => this.#add())] : []));
  }

  /**
   * @param {number} index
   * @param {number} metres
   */
  #move(index, metres) {
    if (this.#isSaving) return;
    if (Number.isFinite(metres)) this.#edit.lines[index] = Math.round(this.#allowed(index, metres) * 10) / 10;
    this.#linesChanged();
  }

  /**
   * A circuit's lines go round. A stage's ends stay outside its other lines, and those inside its ends.
   * @param {number} index
   * @param {number} metres
   */
  #allowed(index, metres) {
    const length = Math.floor(this.#plan.length);
    if (!this.#plan.isStage) return metres - Math.floor(metres / length) * length;
    const { lines } = this.#edit;
    const others = lines.filter((_, other) => other !== index);
    const first = Math.min(...others);
    const last = Math.max(...others);
    if (index === 0) return clamp(metres, 0, first);
    if (index === lines.length - 1) return Math.min(Math.max(metres, last), length);
    return clamp(metres, first, last);
  }

  /** Halves the longest sector. */
  #add() {
    const { lines } = this.#edit;
    const longest = sectorSpans(this.#plan, lines).reduce((a, b) => (b.to - b.from > a.to - a.from ? b : a));
    lines.splice(this.#plan.isStage ? -1 : lines.length, 0, Math.floor(((longest.from + longest.to) / 2) % this.#plan.length));
    this.#linesChanged();
  }

  /** @param {number} index */
  #remove(index) {
    this.#edit.lines.splice(index, 1);
    this.#linesChanged();
    if (!this.#list.contains(document.activeElement)) /** @type {HTMLElement} */ (this.#list.lastChild).focus();
  }

  #linesChanged() {
    this.#map.draw();
    this.#drawList();
    this.#changed();
  }

  #changed() {
    const plan = this.#plan;
    const isSaved = plan.lines.length > 0 && plan.name !== "" && JSON.stringify(this.#edit) === JSON.stringify(unedited(plan));
    const version = ++this.#version;
    clearTimeout(this.#timer);
    this.#saveButton.disabled = true;
    this.#downloads.replaceChildren(...(isSaved ? this.#downloadLinks() : []));
    if (isSaved || !this.#mayChange) {
      this.#times.replaceChildren();
      this.#verdict.replaceChildren(...(this.#mayChange ? [element("p", "dim", "Change a line to see the new times before you save.")] : []));
      return;
    }
    this.#times.classList.add("stale");
    this.#verdict.replaceChildren(element("p", "dim", "Timing the laps…"));
    this.#timer = setTimeout(() => this.#try(version), REST);
  }

  #downloadLinks() {
    const { track, notForLogger } = this.#plan;
    const card = notForLogger ? element("span", "dim", `There is no TRACK.TXT: ${notForLogger}.`) : dataLink("Download TRACK.TXT for a logger's card", "editor/TRACK.TXT", { track });
    return [dataLink("Download the track file", "editor/track.toml", { track }), card];
  }

  #request() {
    return { track: this.#plan.track, lap: this.#plan.lap, ...this.#edit };
  }

  /** @param {number} version */
  async #try(version) {
    try {
      /** @type {import("./editor-times.js").Trial} */
      const trial = await exchangeData("editor/try", this.#request());
      if (version !== this.#version) return;
      const { notes, lost, canSave } = summary(trial);
      this.#verdict.replaceChildren(...notes);
      this.#times.replaceChildren(...trial.sessions.map(sessionTimes));
      this.#times.classList.remove("stale");
      this.#saveButton.textContent = canSave && lost > 0 ? `Save, and lose ${lost}` : "Save";
      this.#saveButton.disabled = !canSave;
    } catch (error) {
      if (version !== this.#version) return;
      this.#verdict.replaceChildren(trouble(error));
      this.#times.replaceChildren();
    }
  }

  async #save() {
    const address = location.search;
    this.#isSaving = true;
    this.#controls.disabled = true;
    this.#verdict.replaceChildren(element("p", "dim", "Saving…"));
    try {
      const { track } = await exchangeData("editor/save", this.#request());
      if (location.search !== address) return;
      // The old address names a track that may be no more, so Back should not lead there.
      history.replaceState(null, "", /** @type {HTMLAnchorElement} */ (link({ view: "editor", track })).href);
      await showEditor(this.#section, here(), "Saved.");
    } catch (error) {
      this.#verdict.replaceChildren(trouble(error));
      this.#isSaving = false;
      this.#controls.disabled = false;
    }
  }
}
