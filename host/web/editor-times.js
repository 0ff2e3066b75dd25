// The times that an edit would give, beside the old ones.

import { clock, counted, dateAndTime, element, signed, table } from "./common.js";

/** @typedef {{ number: number, time: number, sectors: (number | null)[], reason: string | null }} Times */
/** @typedef {{ old: Times | null, new: Times | null }} TriedLap */
/** @typedef {{ driver: string, began: number, localTime: boolean, laps: TriedLap[] }} TriedSession */
/** @typedef {{ sessions: TriedSession[], untried: number, leftOut: number }} Trial */

/** @param {Times | null} times */
const counts = (times) => times?.reason === null;

/** @param {TriedLap} lap */
const isLost = (lap) => counts(lap.old) && !counts(lap.new);

/**
 * What the trial comes to, in a few lines.
 * @param {Trial} trial
 */
export function summary({ sessions, untried, leftOut }) {
  const laps = sessions.flatMap((session) => session.laps);
  const before = laps.map((lap) => lap.old).filter(counts);
  const after = laps.map((lap) => lap.new).filter(counts);
  const best = (/** @type {(Times | null)[]} */ all) => clock(all.length > 0 ? Math.min(...all.map((times) => times?.time ?? Infinity)) : null);
  const lost = laps.filter(isLost).length;
  const notes = [element("p", "", `Valid laps: ${before.length} → ${after.length}. Best: ${best(before)} → ${best(after)}.`)];
  if (after.length === 0) notes.push(element("p", "red", "No lap would be valid on these lines, so they cannot be saved."));
  else if (lost > 0) notes.push(element("p", "yellow", `${counted(lost, "valid lap")} would be lost. The driving stays in the files.`));
  if (untried > 0) notes.push(element("p", "dim", `This tries the newest sessions. Saving also times ${counted(untried, "older session")} again.`));
  if (leftOut > 0) notes.push(element("p", "dim", `${counted(leftOut, "lap")} cannot be timed again, and will stay on the old lines.`));
  return { notes, lost, canSave: after.length > 0 };
}

/** @param {TriedSession} session */
export function sessionTimes({ driver, began, localTime, laps }) {
  const date = dateAndTime(began, localTime, "medium");
  const sectors = [...Array(Math.max(0, ...laps.map((lap) => lap.new?.sectors.length ?? 0))).keys()];
  const time = (/** @type {Times | null} */ times) => element("span", counts(times) ? "" : "dim", clock(times?.time));
  const row = (/** @type {TriedLap} */ lap) => [
    String(lap.old?.number ?? "new"),
    time(lap.old),
    time(lap.new),
    lap.old && lap.new && counts(lap.old) && counts(lap.new) ? signed(lap.new.time - lap.old.time) : "",
    element("span", isLost(lap) ? "yellow" : "dim", note(lap)),
    ...sectors.map((sector) => clock(lap.new?.sectors[sector])),
  ];
  const titles = ["Lap", "Old", "New", "Change", "Note|name", ...sectors.map((sector) => `New S${sector + 1}`)];
  const times = laps.length > 0 ? table(titles, laps.map(row)) : element("p", "dim", "No finished lap, before or after.");
  if (laps.length > 0) times.tabIndex = 0;
  return element("div", "panel", element("h2", "", [date, driver].filter(Boolean).join(" · ")), times);
}

/** @param {TriedLap} lap */
function note(lap) {
  const reason = lap.new ? (lap.new.reason ?? "") : "no whole lap";
  if (isLost(lap)) return `lost: ${reason}`;
  return reason || (counts(lap.old) ? "" : "gained");
}
