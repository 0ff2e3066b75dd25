// A push button from a pin to ground. Its contacts bounce as they close and as they open.

import { MILLISECOND } from "./chip.js";

const BOUNCES = 2;
const HELD = 120 * MILLISECOND;

export class Button {
  #chip;
  #pin;

  /**
   * @param {import("./chip.js").Chip} chip
   * @param {number} pin
   */
  constructor(chip, pin) {
    this.#chip = chip;
    this.#pin = chip.pin(pin);
    this.#pin.setInputValue(true);
  }

  press() {
    this.#settle(false);
    this.#chip.after(HELD, () => this.#settle(true));
  }

  /** @param {boolean} isHigh */
  #settle(isHigh) {
    for (let edge = 0; edge <= 2 * BOUNCES; edge++) {
      const level = edge % 2 === 0 ? isHigh : !isHigh;
      this.#chip.after(edge * MILLISECOND, () => this.#pin.setInputValue(level && this.#pin.pullupEnabled));
    }
  }
}
