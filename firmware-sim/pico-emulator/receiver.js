// A u-blox M9 or M10 on the UART. It obeys CFG-VALSET, and sends the bytes that it is given.

import { MICROSECOND, SECOND } from "./chip.js";
import { BITS_PER_BYTE, FRAMING_ERROR } from "./uart.js";

const SYNC = Buffer.from([0xb5, 0x62]);
const HEADER_BYTES = 6;
const CHECKSUM_BYTES = 2;
const CFG_VALSET = 0x068a;
const RAM_LAYER = 1;
const KEY = { baud: 0x4052_0001, period: 0x3021_0001, navPvt: 0x2091_0007 };
/** Bits 28 to 30 of a key give the size of its value. */
const VALUE_BYTES = [0, 1, 1, 2, 4, 8];
/** Two UARTs understand each other while their rates differ by less than this. */
const BAUD_TOLERANCE = 0.03;
/** How often a replay fills the UART's FIFO. */
const REPLAY_PERIOD = 20 * MICROSECOND;

export class Receiver {
  /** As it leaves the factory. */
  #settings = new Map([
    [KEY.baud, 38_400],
    [KEY.period, 1000],
    [KEY.navPvt, 0],
  ]);
  #heard = Buffer.alloc(0);
  #unsent = Buffer.alloc(0);
  #chip;
  #uart;
  #isReplay;

  /**
   * @param {import("./chip.js").Chip} chip
   * @param {import("./uart.js").Uart} uart
   * @param {boolean} isReplay Bytes then go as fast as the firmware takes them, and not at the baud rate.
   */
  constructor(chip, uart, isReplay) {
    this.#chip = chip;
    this.#uart = uart;
    this.#isReplay = isReplay;
    uart.onByte = (byte) => this.#hear(byte);
  }

  get unsentBytes() {
    return this.#unsent.length;
  }

  /** @param {Buffer} bytes */
  send(bytes) {
    const wasIdle = this.#unsent.length === 0;
    this.#unsent = Buffer.concat([this.#unsent, bytes]);
    if (wasIdle) this.#transmit();
  }

  report() {
    const hertz = 1000 / Number(this.#settings.get(KEY.period));
    const output = this.#settings.get(KEY.navPvt) ? "NAV-PVT" : "NMEA";
    return `receiver: set to ${output} at ${hertz} Hz and ${this.#baud} baud, ${this.#uart.overruns} bytes lost`;
  }

  get #baud() {
    return Number(this.#settings.get(KEY.baud));
  }

  get #isUnderstood() {
    return Math.abs(this.#uart.baud / this.#baud - 1) < BAUD_TOLERANCE;
  }

  #transmit() {
    if (this.#unsent.length === 0) return;
    this.#chip.after(this.#isReplay ? REPLAY_PERIOD : (BITS_PER_BYTE * SECOND) / this.#baud, () => {
      const count = this.#isReplay ? this.#uart.room : 1;
      for (const byte of this.#unsent.subarray(0, count)) this.#uart.receive(this.#isUnderstood ? byte : FRAMING_ERROR);
      this.#unsent = this.#unsent.subarray(count);
      this.#transmit();
    });
  }

  /** @param {number} byte */
  #hear(byte) {
    const heard = Buffer.concat([this.#heard, Buffer.of(byte)]);
    const isFrame = this.#isUnderstood && heard.subarray(0, SYNC.length).equals(SYNC.subarray(0, heard.length));
    this.#heard = isFrame ? heard : Buffer.alloc(0);
    if (!isFrame || heard.length < HEADER_BYTES || heard.length < HEADER_BYTES + heard.readUInt16LE(4) + CHECKSUM_BYTES) return;
    this.#heard = Buffer.alloc(0);
    const isSound = fletcher(heard.subarray(SYNC.length, -CHECKSUM_BYTES)).equals(heard.subarray(-CHECKSUM_BYTES));
    if (isSound && heard.readUInt16BE(2) === CFG_VALSET) this.#set(heard.subarray(HEADER_BYTES, -CHECKSUM_BYTES));
  }

  /** @param {Buffer} payload A version, the layers, two spare bytes, and then keys with their values. */
  #set(payload) {
    if (!(payload.readUInt8(1) & RAM_LAYER)) return;
    for (let at = 4; at < payload.length; ) {
      const key = payload.readUInt32LE(at);
      const size = VALUE_BYTES[(key >> 28) & 7] ?? 0;
      if (this.#settings.has(key)) this.#settings.set(key, payload.readUIntLE(at + 4, size));
      at += 4 + size;
    }
  }
}

/** @param {Buffer} bytes */
function fletcher(bytes) {
  let sum = 0;
  let sumOfSums = 0;
  for (const byte of bytes) {
    sum += byte;
    sumOfSums += sum;
  }
  return Buffer.of(sum, sumOfSums);
}
