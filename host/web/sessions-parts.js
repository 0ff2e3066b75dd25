// What the views of sessions share: the gains, and the laps that are ticked.

import { MOST_COMPARED, dataLink, fetchData } from "./api.js";
import { keepsFocus, redraw } from "./app.js";
import { element } from "./common.js";

/** @typedef {import("./sessions-report.js").Summary} Summary */
/** @typedef {import("./sessions-report.js").Offer} Offer */

/** Few enough that the first rows fill in at once. */
const GAINS_AT_ONCE = 4;

/** @type {WeakMap<HTMLElement, object>} */
const turns = new WeakMap();

/**
 * Begins to draw a view. What it gives says whether no later drawing has begun.
 * @param {HTMLElement} section
 */
export function takeTurn(section) {
  const turn = {};
  turns.set(section, turn);
  return () => turns.get(section) === turn;
}

/**
 * Asks for gains a few at a time, for as long as they are wanted.
 * @param {Summary[]} sessions
 * @param {(session: Summary, gain: number | null) => void} onGain
 * @param {() => boolean} isWanted
 */
export async function fetchGains(sessions, onGain, isWanted) {
  for (let from = 0; from < sessions.length && isWanted(); from += GAINS_AT_ONCE) {
    const some = sessions.slice(from, from + GAINS_AT_ONCE);
    const gains = await fetchData("gains", some.map(({ lap }) => ["lap", lap]));
    if (isWanted()) some.forEach((session, at) => onGain(session, gains[at]));
  }
}

/**
 * Tick boxes and the link that compares their laps. The ticks are kept in the history, for a reload and Back.
 * @param {Offer[]} offers
 * @param {string} hint
 */
export function picker(offers, hint) {
  const groups = new Map(offers.map(({ id, group }) => [id, group]));
  /** The others are compared with the first. @type {Set<string>} */
  const ticked = new Set(history.state?.ticked?.filter((/** @type {string} */ id) => groups.get(id) != null));
  /** @type {Map<string, HTMLInputElement>} */
  const boxes = new Map();
  const bar = element("div", "panel ticked-bar");

  const update = () => {
    const [first] = ticked;
    for (const [id, box] of boxes) {
      const fits = ticked.size < MOST_COMPARED && (!first || groups.get(id) === groups.get(first));
      box.disabled = !ticked.has(id) && !fits;
    }
    redraw(bar, ticked.size > 1 ? compareLink(`Compare ${ticked.size} laps`, [...ticked]) : element("span", "dim", hint));
    bar.classList.toggle("pinned", ticked.size > 0);
  };
  /** @type {(offer: Offer | null, label: string) => HTMLElement} */
  const box = (offer, label) => {
    if (offer?.group == null) return element("span", "no-tick");
    const box = Object.assign(document.createElement("input"), { type: "checkbox", checked: ticked.has(offer.id), ariaLabel: label });
    box.addEventListener("change", () => {
      if (!ticked.delete(offer.id)) ticked.add(offer.id);
      history.replaceState({ ticked: [...ticked] }, "");
      update();
    });
    boxes.set(offer.id, box);
    return keepsFocus(`tick ${offer.id}`, box);
  };
  return { bar, box, update };
}

/**
 * @param {string} text
 * @param {string[]} laps
 */
export function compareLink(text, laps) {
  return keepsFocus(text, Object.assign(dataLink(text, "compare", laps.map((id) => ["lap", id])), { target: "_blank", className: "action main" }));
}
