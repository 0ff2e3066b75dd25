// The organiser's and the steward's forms. Each is a dialog, so that no new lap redraws it while it is filled in.

import { fetchData, postData } from "./api.js";
import { keepsFocus } from "./app.js";
import { element } from "./common.js";

/** @typedef {import("./results.js").League} League */

/** @returns {Promise<boolean>} */
export async function isOrganiser() {
  return (await fetchData("me")).isOrganiser;
}

/**
 * @param {string} lap
 * @param {string} title
 */
export function ruleButton(lap, title) {
  const button = dialogButton("Rule", title, rulingFields, (form) =>
    postData("rule", { lap, ruling: form.get("ruling"), seconds: Number(form.get("seconds")), reason: form.get("reason") }),
  );
  return keepsFocus(`rule ${lap}`, button);
}

function rulingFields() {
  const ruling = choice("Ruling", "ruling", [["Strike", "strike"], ["Allow", "allow"], ["Add seconds", "penalty"], ["Undo the last ruling", "undo"]]);
  const seconds = input({ name: "seconds", type: "number", step: "0.001", min: "0.001", value: "5", required: true });
  const penalty = element("label", "", "Seconds to add", seconds);
  const follow = () => {
    penalty.hidden = ruling.querySelector("select")?.value !== "penalty";
    // A hidden field that is wrong would hold up the form, unless it is disabled.
    seconds.toggleAttribute("disabled", penalty.hidden);
  };
  ruling.addEventListener("change", follow);
  follow();
  return [ruling, penalty, field("Reason", { name: "reason" })];
}

/**
 * @param {League} league
 * @param {import("./results.js").LeagueEvent | undefined} event
 */
export function organiserButtons(league, event) {
  const buttons = [newEventButton(league)];
  if (event && event.state !== "closed") {
    const note = () => [element("p", "", "No run that ends from now on will count.")];
    buttons.push(dialogButton("Close event", event.name, note, () => postData("organise", { close: event.name })));
  }
  if (event) {
    const note = () => [element("p", "", "Its points leave the season. Its laps stay.")];
    buttons.push(dialogButton("Remove event", event.name, note, () => postData("organise", { remove: event.name })));
  }
  if (league.stages.length > 0) {
    const fields = () => [choice("Stage", "stage", league.stages.map(({ id, name }) => [name, id])), field("Name", { name: "name" })];
    buttons.push(dialogButton("Name a stage", "", fields, (form) => postData("organise", { name: Object.fromEntries(form) })));
  }
  const fields = () => [field("For each position, from the first", { name: "points", value: league.points.join(", "), pattern: "[0-9, ]+", required: true })];
  const points = (/** @type {FormData} */ form) => String(form.get("points")).split(/[, ]+/).filter(Boolean).map(Number);
  return [...buttons, dialogButton("Set points", "", fields, (form) => postData("organise", { points: points(form) }))];
}

/** @param {League} league */
function newEventButton({ stages }) {
  const fields = () => [
    field("Name", { name: "name", required: true }),
    ...stages.map(({ id, name }) => element("label", "tick", input({ type: "checkbox", name: "stage", value: id }), name)),
    field("Stages that nobody has driven yet, parted by semicolons", { name: "others" }),
    field("Opens, if not now", { name: "from", type: "datetime-local" }),
    field("Closes by itself", { name: "until", type: "datetime-local" }),
    field("Attempts on each stage, if limited", { name: "attempts", type: "number", min: "1" }),
  ];
  return dialogButton("Open event", "", fields, (form) => {
    const time = (/** @type {string} */ name) => (form.get(name) ? new Date(String(form.get(name))).toISOString() : null);
    const others = String(form.get("others")).split(";").filter((stage) => stage.trim());
    const attempts = Number(form.get("attempts")) || null;
    const open = { name: form.get("name"), stages: [...form.getAll("stage"), ...others], from: time("from"), until: time("until"), attempts };
    return postData("organise", { open });
  });
}

/**
 * @param {string} action
 * @param {string} subject
 * @param {() => Node[]} fields
 * @param {(form: FormData) => Promise<unknown>} send
 */
export function dialogButton(action, subject, fields, send) {
  const button = keepsFocus(action, element("button", "", action));
  button.addEventListener("click", () => {
    const dialog = document.createElement("dialog");
    const form = document.createElement("form");
    const refusal = Object.assign(element("p", "red"), { role: "alert" });
    const cancel = Object.assign(element("button", "", "Cancel"), { type: "button", onclick: () => dialog.close() });
    const confirm = Object.assign(document.createElement("button"), { textContent: action });
    form.append(element("h2", "", subject || action), ...fields(), refusal, element("menu", "", cancel, confirm));
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      // A second click must not add a second penalty.
      confirm.disabled = true;
      await send(new FormData(form)).then(() => dialog.close(), (error) => (refusal.textContent = error.message));
      confirm.disabled = false;
    });
    dialog.addEventListener("close", () => {
      dialog.remove();
      // A new lap may have replaced the button meanwhile.
      const again = document.querySelector(`section:not([hidden]) [data-focus="${CSS.escape(button.dataset["focus"] ?? "")}"]`);
      if (again instanceof HTMLElement) again.focus();
    });
    dialog.append(form);
    document.body.append(dialog);
    dialog.showModal();
  });
  return button;
}

/**
 * @param {Record<string, string | boolean>} properties
 * @returns {HTMLElement}
 */
function input(properties) {
  return Object.assign(document.createElement("input"), properties);
}

/**
 * @param {string} label
 * @param {Record<string, string | boolean>} properties
 */
export function field(label, properties) {
  return element("label", "", label, input(properties));
}

/**
 * @param {string} label
 * @param {string} name
 * @param {[text: string, value: string][]} options
 */
function choice(label, name, options) {
  const select = Object.assign(document.createElement("select"), { name });
  select.append(...options.map(([text, value]) => new Option(text, value)));
  return element("label", "", label, select);
}
