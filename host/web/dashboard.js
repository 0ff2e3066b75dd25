// The dashboard's frame: the connection, and which view shows.

import { key, keyHeaders } from "./api.js";
import { byId } from "./common.js";
import { showLive } from "./live.js";
import { showLaps } from "./records.js";
import { showResults } from "./results.js";

/** @typedef {{ cars: Record<string, import("./live.js").Car>, laps: number, cannotRecord: boolean, leagueTrouble?: string | null }} Frame */

const TROUBLES = {
  lost: "The connection to the relay is lost. Trying again…",
  locked: "This relay needs a key. Open the link that lapgate serve printed, or ask the organiser for it.",
  wrongKey: "This link's key is wrong, has been withdrawn, or is a driver's. Ask the organiser for the watchers' link.",
  disk: "The relay cannot write its laps. It goes on relaying, and records again when there is room.",
};

const UNAUTHORIZED = 401;

const buttons = document.querySelectorAll("nav button");
let view = "live";
/** @type {Frame | undefined} */
let frame;
/** The state of the laps that the view shows. */
let shownLaps = NaN;
let isDrawDue = false;

function draw() {
  isDrawDue = false;
  if (!frame) return;
  if (view === "live") return showLive(frame.cars);
  if (frame.laps === shownLaps) return;
  shownLaps = frame.laps;
  (view === "laps" ? showLaps() : showResults()).catch(() => (shownLaps = NaN));
}

/** @param {string} name */
function open(name) {
  [view, shownLaps] = [name, NaN];
  for (const button of buttons) {
    const own = button.getAttribute("data-view") ?? "";
    button.setAttribute("aria-current", String(own === name));
    byId(own).hidden = own !== name;
  }
  draw();
}

/**
 * @param {"Live" | "Offline" | "Refused"} status
 * @param {string} trouble
 */
function showStatus(status, trouble) {
  const text = `● ${status}`;
  if (byId("alert").textContent === trouble && byId("status").textContent === text) return;
  Object.assign(byId("alert"), { textContent: trouble, hidden: !trouble });
  Object.assign(byId("status"), { textContent: text, className: status === "Live" ? "green" : "red" });
  document.body.classList.toggle("lost", status === "Offline");
  document.body.classList.toggle("refused", status === "Refused");
  shownLaps = NaN;
}

/**
 * On a relay with keys, only a driver's own link lets a car in.
 * @param {boolean} needsKey
 */
function showCommands(needsKey) {
  for (const place of document.querySelectorAll(".here")) place.textContent = needsKey ? "'LINK'" : new URL(".", location.href).href;
  byId("without-keys").hidden = needsKey;
  for (const part of document.querySelectorAll(".with-keys")) part.toggleAttribute("hidden", !needsKey);
}

/** @param {MessageEvent<import("./feed.js").News>} message */
function hear({ data: news }) {
  switch (news.kind) {
    case "welcome":
      return showCommands(news.needsKey);
    case "lost":
      return showStatus("Offline", TROUBLES.lost);
    case "refused":
      // Loading afresh leaves nothing of what any view showed or remembered.
      if (frame) return location.reload();
      if (news.status !== UNAUTHORIZED) return showStatus("Refused", `The relay refuses: ${news.reason}.`);
      return showStatus("Refused", key ? TROUBLES.wrongKey : TROUBLES.locked);
    case "frame":
      frame = news.frame;
      showStatus("Live", [frame.leagueTrouble, frame.cannotRecord && TROUBLES.disk].filter(Boolean).join(" "));
      if (!isDrawDue) requestAnimationFrame(draw);
      isDrawDue = true;
  }
}

for (const button of buttons) button.addEventListener("click", () => open(button.getAttribute("data-view") ?? "live"));
addEventListener("hashchange", () => location.reload());
open("live");

const feed = new Worker("feed.js");
feed.onmessage = hear;
feed.postMessage({ key, headers: keyHeaders });
