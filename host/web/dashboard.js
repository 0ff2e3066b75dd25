// The dashboard's frame: the connection, and which view shows.

import { showAdd } from "./add.js";
import { key, keyHeaders } from "./api.js";
import { follow, go, here } from "./app.js";
import { byId, element } from "./common.js";
import { showDrive } from "./drive.js";
import { showEditor } from "./editor.js";
import { showLive } from "./live.js";
import { isOrganiser } from "./organiser.js";
import { showLaps } from "./records.js";
import { showResults } from "./results.js";
import { showSession } from "./sessions-single.js";
import { showSessions, showTrack } from "./sessions.js";

/** @typedef {{ cars: Record<string, import("./live.js").Car>, laps: number, cannotRecord: boolean, leagueTrouble?: string | null }} Frame */

const TROUBLES = {
  lost: "The connection to the relay is lost. Trying again…",
  locked: "This relay needs a key. Open the link that lapgate serve printed, or ask the organiser for it.",
  wrongKey: "This link's key is wrong, has been withdrawn, or is a driver's. Ask the organiser for the watchers' link.",
  disk: "The relay cannot write its laps. It goes on relaying, and records again when there is room.",
};

const UNAUTHORIZED = 401;

/** @typedef {{ section: string, tab: string, show: (section: HTMLElement, query: URLSearchParams) => Promise<void>, followsLaps: boolean }} View */

/** @type {View} */
const LIVE = { section: "live", tab: "live", show: async () => {}, followsLaps: false };
/** @type {Map<string | null, View>} */
const VIEWS = new Map([
  ["live", LIVE],
  ["results", { section: "results", tab: "results", show: showResults, followsLaps: true }],
  ["laps", { section: "laps", tab: "laps", show: showLaps, followsLaps: true }],
  ["sessions", { section: "sessions-view", tab: "sessions", show: showSessions, followsLaps: true }],
  ["session", { section: "session-view", tab: "sessions", show: showSession, followsLaps: true }],
  ["track", { section: "track-view", tab: "sessions", show: showTrack, followsLaps: true }],
  ["editor", { section: "editor-view", tab: "sessions", show: showEditor, followsLaps: false }],
  ["add", { section: "add-view", tab: "add", show: showAdd, followsLaps: false }],
  ["drive", { section: "drive-view", tab: "drive", show: showDrive, followsLaps: false }],
]);

const buttons = document.querySelectorAll("nav button");
let view = LIVE;
/** @type {Frame | undefined} */
let frame;
/** The state of the laps that the view shows. */
let shownLaps = NaN;
let isDrawDue = false;

function draw() {
  isDrawDue = false;
  if (!frame) return;
  if (view === LIVE) return showLive(frame.cars);
  if (!view.followsLaps || frame.laps === shownLaps) return;
  shownLaps = frame.laps;
  show();
}

function show() {
  const section = byId(view.section);
  view.show(section, here()).catch((/** @type {Error} */ error) => {
    // A lost connection has its own alert, and the view is drawn again when it is back.
    if (error instanceof TypeError) shownLaps = NaN;
    else section.replaceChildren(element("p", "panel", `This cannot be shown: ${error.message}.`));
  });
}

function open() {
  view = VIEWS.get(here().get("view")) ?? LIVE;
  shownLaps = frame?.laps ?? NaN;
  for (const button of buttons) button.setAttribute("aria-current", String(button.getAttribute("data-view") === view.tab));
  for (const other of VIEWS.values()) byId(other.section).hidden = other !== view;
  show();
  draw();
}

async function showOrganisersTabs() {
  const mayChange = await isOrganiser().catch(() => false);
  for (const tab of document.querySelectorAll(".for-organiser")) tab.toggleAttribute("hidden", !mayChange);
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
  for (const place of document.querySelectorAll(".here")) place.textContent = needsKey ? '"LINK"' : new URL(".", location.href).href;
  byId("without-keys").hidden = needsKey;
  for (const part of document.querySelectorAll(".with-keys")) part.toggleAttribute("hidden", !needsKey);
}

/** @param {MessageEvent<import("./feed.js").News>} message */
function hear({ data: news }) {
  switch (news.kind) {
    case "welcome":
      showOrganisersTabs();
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

for (const button of buttons) button.addEventListener("click", () => go({ view: button.getAttribute("data-view") ?? "live" }));
addEventListener("hashchange", () => location.reload());
follow(open);
open();

const feed = new Worker("feed.js");
feed.onmessage = hear;
feed.postMessage({ key, headers: keyHeaders });
