// An MPU-6050. It lies level and sways, and its roll rate is a sawtooth, so that a lost sample shows.

import { SECOND } from "./chip.js";

const REGISTER = { divider: 0x19, filter: 0x1a, gyro: 0x1b, accel: 0x1c, fifoSources: 0x23, control: 0x6a, power: 0x6b, count: 0x72, fifo: 0x74, identity: 0x75 };
const POWER = { sleep: 0x40, reset: 0x80 };
const CONTROL = { resetFifo: 0x04, useFifo: 0x40 };
const ACCEL_AND_GYRO = 0x78;
const FIFO_BYTES = 1024;
/** The roll rate climbs by a degree a second with each sample, and then starts again from 0. */
const SAWTOOTH_SAMPLES = 100;

export class Imu {
  address = 0x68;
  #registers = Buffer.alloc(256);
  #pointer = 0;
  #expectsPointer = false;
  /** @type {number[]} */
  #fifo = [];
  #samples = 0;
  #overflows = 0;
  #chip;

  /** @param {import("./chip.js").Chip} chip */
  constructor(chip) {
    this.#chip = chip;
    this.#reset();
    this.#sample();
  }

  beginWrite() {
    this.#expectsPointer = true;
  }

  /** @param {number} byte */
  write(byte) {
    if (this.#expectsPointer) {
      this.#pointer = byte;
      this.#expectsPointer = false;
      return;
    }
    const register = this.#pointer++;
    this.#registers[register] = byte;
    if (register === REGISTER.power && byte & POWER.reset) this.#reset();
    if (register === REGISTER.control && byte & CONTROL.resetFifo) this.#fifo = [];
  }

  read() {
    if (this.#pointer === REGISTER.fifo) return this.#fifo.shift() ?? 0;
    // Reading the count's high byte latches both.
    if (this.#pointer === REGISTER.count) this.#registers.writeUInt16BE(this.#fifo.length, REGISTER.count);
    return this.#get(this.#pointer++);
  }

  report() {
    return `IMU: set to ${this.#hertz} Hz, ${this.#overflows} samples lost`;
  }

  /** @param {number} register */
  #get(register) {
    return this.#registers.readUInt8(register);
  }

  get #hertz() {
    const isFiltered = ![0, 7].includes(this.#get(REGISTER.filter) & 7);
    return (isFiltered ? 1000 : 8000) / (1 + this.#get(REGISTER.divider));
  }

  #reset() {
    this.#registers.fill(0);
    this.#registers[REGISTER.power] = POWER.sleep;
    this.#registers[REGISTER.identity] = this.address;
    this.#fifo = [];
  }

  #sample() {
    this.#chip.after(SECOND / this.#hertz, () => this.#sample());
    const isAwake = !(this.#get(REGISTER.power) & POWER.sleep);
    const fillsFifo = this.#get(REGISTER.control) & CONTROL.useFifo && this.#get(REGISTER.fifoSources) === ACCEL_AND_GYRO;
    if (!isAwake || !fillsFifo) return;

    const perG = 16_384 >> ((this.#get(REGISTER.accel) >> 3) & 3);
    const perDegree = 131 / 2 ** ((this.#get(REGISTER.gyro) >> 3) & 3);
    const phase = this.#chip.now / SECOND;
    const accel = [0.5 * Math.cos(phase), 1.2 * Math.sin(phase), 1].map((g) => g * perG);
    const gyro = [this.#samples++ % SAWTOOTH_SAMPLES, 0, 40 * Math.sin(phase)].map((rate) => rate * perDegree);
    for (const count of [...accel, ...gyro].map(Math.round)) this.#fifo.push((count >> 8) & 0xff, count & 0xff);
    if (this.#fifo.length > FIFO_BYTES) {
      this.#fifo = this.#fifo.slice(-FIFO_BYTES);
      this.#overflows++;
    }
  }
}
