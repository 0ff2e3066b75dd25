// The dashboard's frame: the connection, and which view shows.

import { dataUrl } from "./api.js";
import { byId } from "./common.js";
import { showLive } from "./live.js";
import { showLaps } from "./records.js";
import { showResults } from "./results.js";

/** @typedef {{ cars: Record<string, import("./live.js").Car>, laps: number, cannotRecord: boolean }} Frame */

const TROUBLES = {
  lost: "The connection to the relay is lost. Trying again…",
  locked: "This relay needs a key. Open the link that lapgate serve printed, or ask the organiser for it.",
  disk: "The relay cannot write its laps. It goes on relaying, and records again when there is room.",
};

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

/** @param {MessageEvent<Frame | "lost" | "locked">} message */
function hear({ data }) {
  const isLost = typeof data === "string";
  const trouble = isLost ? TROUBLES[data] : data.cannotRecord ? TROUBLES.disk : "";
  if (byId("alert").textContent !== trouble || !frame) {
    Object.assign(byId("alert"), { textContent: trouble, hidden: !trouble });
    Object.assign(byId("status"), { textContent: isLost ? "● Offline" : "● Live", className: isLost ? "red" : "green" });
    document.body.classList.toggle("lost", isLost);
    shownLaps = NaN;
  }
  if (isLost) return;
  frame = data;
  if (!isDrawDue) requestAnimationFrame(draw);
  isDrawDue = true;
}

for (const button of buttons) button.addEventListener("click", () => open(button.getAttribute("data-view") ?? "live"));
for (const place of document.querySelectorAll(".here")) place.textContent = new URL(".", location.href).href;
addEventListener("hashchange", () => location.reload());
open("live");

const feed = new Worker("feed.js");
feed.onmessage = hear;
feed.postMessage(dataUrl("live"));
