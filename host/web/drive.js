// Drive: chooses a game, a port or a league, and shows whether data is arriving.

import { fetchData, postData } from "./api.js";
import { here, link, remember } from "./app.js";
import { element } from "./common.js";

/**
 * @typedef {object} Status
 * @property {boolean} isStarted
 * @property {string | null} source
 * @property {string | null} driver
 * @property {number} readings
 * @property {number} laps
 * @property {string | null} trouble
 * @property {{ address: string, isConnected: boolean, backlog: number, trouble: string | null } | null} league
 */
/** @typedef {{ ports: string[], status: Status }} Machine */
/** @typedef {{ name: string, steps: string[], setting?: string, label?: string, address?: string }} Source */

const POLL_MS = 500;
/** A slow receiver gives one fix a second, so data counts as arriving for longer than that. */
const SILENCE_MS = 2500;
const ELSEWHERE = "Drive opens this computer's ports and devices, so it works only where lapgate needs no key. Run lapgate open on the computer that you drive with, and paste your league's link there.";

/** @type {Map<string, Source>} */
const SOURCES = new Map([
  ["dirt", {
    name: "DiRT Rally, DiRT Rally 2.0 or DiRT 4",
    steps: ["Close the game, and open Documents\\My Games\\GAME\\hardwaresettings\\hardware_settings_config.xml.", "In motion_platform, set the udp element to this, and start the game:"],
    setting: '<udp enabled="true" extradata="3" ip="127.0.0.1" port="20777" delay="1" />',
    label: "Listen on",
    address: "127.0.0.1:20777",
  }],
  ["forza", {
    name: "Forza Motorsport",
    steps: ["In the HUD settings, turn on Data Out and choose the Dash format.", "Enter 127.0.0.1 and port 9999 there.", "For an Xbox, enter this computer's address instead, and listen on 0.0.0.0:9999."],
    label: "Listen on",
    address: "127.0.0.1:9999",
  }],
  ["gt7", {
    name: "Gran Turismo 7",
    steps: ["The game needs no setting.", "The console shows its IP address with its network's connection status."],
    label: "The console's address",
    address: "",
  }],
  ["mod", { name: "Art of Rally", steps: ["Start the game with the championship mod. It connects by itself, and its runs are recorded.", "To drive in a league, paste your link."] }],
  ["serial", { name: "A receiver or logger on a serial port", steps: ["Plug it in, and choose its port. It may send NMEA, UBX or a lap stream."] }],
]);

const kind = document.createElement("select");
const port = Object.assign(document.createElement("select"), { required: true });
const address = input({ required: true, spellcheck: false });
const baud = input({ required: true, type: "number", min: "1", value: "115200" });
const driver = input({ required: true, maxLength: 100 });
const invitation = input({ type: "password", autocomplete: "off" });
const addressLabel = element("span");
const steps = element("div");
const choices = document.createElement("fieldset");
const button = Object.assign(document.createElement("button"), { textContent: "Start" });
const refusal = Object.assign(element("p", "red"), { role: "alert" });
const form = Object.assign(document.createElement("form"), { className: "panel" });
const signal = Object.assign(element("strong"), { role: "status" });
const details = element("div");
const monitor = element("div", "panel", element("h2", "", "Now"), signal, details, element("p", "", link({ view: "live" }, "Watch it live")));

let isStarted = false;
let isBusy = false;
let readings = NaN;
let lastGrowth = -Infinity;
/** @type {ReturnType<typeof setTimeout> | undefined} */
let timer;

kind.append(...[...SOURCES].map(([value, { name }]) => new Option(name, value)));
choices.append(
  element("label", "", "Source", kind),
  steps,
  element("label", "", addressLabel, address),
  element("label", "", "Port", port),
  element("label", "", "Baud", baud),
  element("label", "", "Driver", driver),
  element("label", "", "Your league's link, if you have one", invitation),
);
form.append(element("h2", "", "What to record"), choices, refusal, button);
kind.addEventListener("change", () => {
  remember({ source: kind.value });
  showSource();
});
form.addEventListener("submit", submit);
showSource();

/** @param {HTMLElement} section */
export async function showDrive(section) {
  /** @type {Machine | null} */
  const machine = await fetchData("drive");
  if (!machine) return section.replaceChildren(element("p", "panel", ELSEWHERE));
  const wanted = here().get("source") ?? "";
  if (SOURCES.has(wanted) && wanted !== kind.value) {
    kind.value = wanted;
    showSource();
  }
  section.replaceChildren(monitor, form);
  showMachine(machine);
  poll(section);
}

/** @param {HTMLElement} section */
function poll(section) {
  clearTimeout(timer);
  timer = setTimeout(async () => {
    if (section.hidden) return;
    // A lost connection has its own alert.
    await fetchData("drive").then(showMachine, () => {});
    poll(section);
  }, POLL_MS);
}

/** @param {Record<string, string | number | boolean>} properties */
function input(properties) {
  /** @type {HTMLInputElement} */
  const node = document.createElement("input");
  Object.assign(node, properties);
  return node;
}

/**
 * A field that is not offered is not required either.
 * @param {HTMLInputElement | HTMLSelectElement} field
 * @param {boolean} isOffered
 */
function offer(field, isOffered) {
  field.disabled = !isOffered;
  field.parentElement?.toggleAttribute("hidden", !isOffered);
}

function showSource() {
  const source = SOURCES.get(kind.value);
  if (!source) return;
  steps.replaceChildren(element("ul", "", ...source.steps.map((step) => element("li", "", step))), source.setting ? element("code", "", source.setting) : "");
  addressLabel.textContent = source.label ?? "";
  address.value = source.address ?? "";
  offer(address, source.label !== undefined);
  offer(port, kind.value === "serial");
  offer(baud, kind.value === "serial");
  offer(driver, kind.value !== "mod");
}

function chosenSource() {
  if (kind.value === "mod") return { kind: "mod" };
  if (kind.value === "serial") return { kind: "serial", port: port.value, baud: Number(baud.value) };
  return { kind: "game", scheme: kind.value, address: address.value };
}

/** @param {SubmitEvent} event */
async function submit(event) {
  event.preventDefault();
  if (isBusy) return;
  isBusy = true;
  refusal.textContent = "";
  button.textContent = isStarted ? "Stopping…" : "Starting…";
  try {
    if (isStarted) await postData("drive/stop", {});
    else await postData("drive/start", { source: chosenSource(), driver: driver.value, link: invitation.value });
    invitation.value = "";
    lastGrowth = -Infinity;
    readings = NaN;
  } catch (error) {
    refusal.textContent = `That did not work: ${/** @type {Error} */ (error).message}.`;
  }
  isBusy = false;
  await fetchData("drive").then(showMachine, () => {});
}

/** @param {Machine} machine */
function showMachine({ ports, status }) {
  if (isBusy) return;
  isStarted = status.isStarted;
  choices.disabled = isStarted;
  choices.hidden = isStarted;
  button.textContent = isStarted ? "Stop" : "Start";
  showPorts(ports);

  if (status.readings > readings) lastGrowth = performance.now();
  readings = status.readings;
  const [text, className] = verdict(status);
  if (signal.textContent !== text) Object.assign(signal, { textContent: text, className });
  const lines = [];
  if (status.source) lines.push(`${status.driver}, from ${status.source}`, `Readings: ${status.readings.toLocaleString()}. Laps saved: ${status.laps}.`);
  if (status.league) lines.push(leagueLine(status.league));
  if (details.textContent !== lines.join("")) details.replaceChildren(...lines.map((line) => element("p", "", line)));
}

/**
 * @param {Status} status
 * @returns {[string, string]}
 */
function verdict({ trouble, source }) {
  if (trouble) return [`The recording has ended: ${trouble}`, "red"];
  if (performance.now() - lastGrowth < SILENCE_MS) return [source ? "Data is arriving" : "Data is arriving from Art of Rally", "green"];
  return isStarted ? ["Waiting for data. A game sends it only while you drive", "yellow"] : ["Not started", "dim"];
}

/** @param {NonNullable<Status["league"]>} league */
function leagueLine({ address, isConnected, backlog, trouble }) {
  if (trouble) return `${trouble}.`;
  if (isConnected) return `Connected to the league at ${address}`;
  return backlog > 0 ? `Trying to reach the league at ${address}` : `The league at ${address} is joined when you drive`;
}

/** @param {string[]} ports */
function showPorts(ports) {
  const options = ports.length > 0 ? ports.map((name) => new Option(name, name)) : [new Option("No port is found", "")];
  if (options.map(({ text }) => text).join("") === port.textContent) return;
  const chosen = port.value;
  port.replaceChildren(...options);
  if (ports.includes(chosen)) port.value = chosen;
}
