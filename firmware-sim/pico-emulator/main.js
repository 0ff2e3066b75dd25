// Runs a UF2 on an emulated Pico with its devices, for `cargo sim`: node main.js PLAN.json
// The firmware's defmt frames go to standard output, and what the devices saw to standard error.

import { readFileSync, writeFileSync, writeSync } from "node:fs";
import { Button } from "./button.js";
import { Card, connectSpi } from "./card.js";
import { Chip, MILLISECOND, SECOND } from "./chip.js";
import { Display } from "./display.js";
import { connectI2c } from "./i2c.js";
import { Imu } from "./imu.js";
import { Receiver } from "./receiver.js";
import { Uart } from "./uart.js";

/**
 * @typedef {object} Plan
 * @property {string} uf2
 * @property {string} log
 * @property {[number, number][]} fixes Each fix's second in the log, and the offset where its bytes end.
 * @property {string} opening Commands to send before the log.
 * @property {string} closing And after it.
 * @property {boolean} inRealTime
 * @property {string | null} card
 * @property {boolean} stalls
 * @property {boolean} hasImu
 * @property {boolean} hasDisplay
 * @property {number[]} presses Seconds of the log.
 * @property {string | null} picture
 */

const PIN = { button: 15, cardSelect: 17 };
const BUS = { imu: 0, display: 1 };
/** From power-up to the receiver's first fix. */
const FIRST_FIX = 1.5 * SECOND;
/** Enough for the firmware to take in what it was sent, and to show it. */
const SETTLING = 250 * MILLISECOND;
/** A firmware that takes no byte or does not stop for so long has hung. */
const PATIENCE = 30 * SECOND;
/** How often the messages are fetched. */
const SLICE = 5 * MILLISECOND;

/** @type {Plan} */
const plan = JSON.parse(readFileSync(String(process.argv[2]), "utf8"));
const chip = new Chip(readFileSync(plan.uf2));
const receiver = new Receiver(chip, new Uart(chip), !plan.inRealTime);
const button = new Button(chip, PIN.button);
const card = plan.card ? new Card(chip, plan.card, plan.stalls) : undefined;
const imu = plan.hasImu ? new Imu(chip) : undefined;
const display = plan.hasDisplay ? new Display() : undefined;
connectSpi(chip, PIN.cardSelect, card);
connectI2c(chip, BUS.imu, imu);
connectI2c(chip, BUS.display, display);

/** @param {number} nanos */
function run(nanos) {
  const end = chip.now + nanos;
  while (chip.now < end) {
    chip.run(Math.min(SLICE, end - chip.now));
    const messages = chip.takeMessages();
    if (messages.length > 0) writeSync(1, messages);
  }
}

function finishSending() {
  let lastProgress = chip.now;
  while (receiver.unsentBytes > 0) {
    const unsent = receiver.unsentBytes;
    run(SLICE);
    if (receiver.unsentBytes < unsent) lastProgress = chip.now;
    if (chip.now - lastProgress > PATIENCE) throw new Error("the firmware takes no more bytes");
  }
  run(SETTLING);
}

/** @param {Buffer} log */
function playInRealTime(log) {
  const start = chip.now;
  for (const second of plan.presses) chip.after(second * SECOND, () => button.press());
  let sent = 0;
  for (const [second, end] of plan.fixes) {
    run(start + second * SECOND - chip.now);
    receiver.send(log.subarray(sent, end));
    sent = end;
  }
  receiver.send(log.subarray(sent));
}

/**
 * The log waits at each press, so that the press falls on the same fix however fast the firmware is.
 * @param {Buffer} log
 */
function replay(log) {
  let sent = 0;
  for (const press of plan.presses.toSorted((a, b) => a - b)) {
    const end = plan.fixes.findLast(([second]) => second <= press)?.[1] ?? 0;
    receiver.send(log.subarray(sent, end));
    sent = end;
    finishSending();
    button.press();
    run(SETTLING);
  }
  receiver.send(log.subarray(sent));
}

/**
 * Waits for a gap between frames, so that the picture is not half of each.
 * @param {Display} display
 */
function photograph(display) {
  const deadline = chip.now + PATIENCE;
  let seen;
  do {
    seen = display.transfers;
    run(SLICE);
  } while (seen !== display.transfers && chip.now < deadline);
  return display.png();
}

try {
  run(FIRST_FIX);
  receiver.send(Buffer.from(plan.opening));
  const log = readFileSync(plan.log);
  if (plan.inRealTime) playInRealTime(log);
  else replay(log);
  finishSending();
  if (plan.picture && display) writeFileSync(plan.picture, photograph(display));
  for (const device of [receiver, imu, card]) if (device) writeSync(2, `emulated ${device.report()}\n`);

  // `cargo sim` ends this process when the firmware says that it has stopped.
  receiver.send(Buffer.from(plan.closing));
  run(PATIENCE);
} catch (error) {
  console.error(`emulator: ${error instanceof Error ? error.message : error}`);
}
process.exitCode = 1;
