// UART0, a PL011. That of rp2040js has no transmit FIFO, no interrupt levels and no overrun.

import { BasePeripheral } from "rp2040js";
import { SECOND } from "./chip.js";

const BASE = 0x4003_4000;
const IRQ = 20;
const REGISTER = { data: 0x00, flags: 0x18, divisor: 0x24, fraction: 0x28, levels: 0x34, mask: 0x38, raw: 0x3c, masked: 0x40, clear: 0x44 };
const FLAG = { busy: 1 << 3, receiveEmpty: 1 << 4, transmitFull: 1 << 5, receiveFull: 1 << 6, transmitEmpty: 1 << 7 };
const INTERRUPT = { receive: 1 << 4, transmit: 1 << 5, timeout: 1 << 6 };
const FIFO_BYTES = 32;
const LEVELS = [4, 8, 16, 24, 28];
/** Where each FIFO's choice among them lies in its register. */
const LEVEL_SHIFT = { transmit: 0, receive: 3 };
const TIMEOUT_BITS = 32;
/** A start bit, eight of data and a stop bit. */
export const BITS_PER_BYTE = 10;
/** What the data register gives for a byte that came at another baud rate. */
export const FRAMING_ERROR = 1 << 8;

export class Uart extends BasePeripheral {
  /** @type {(byte: number) => void} */
  onByte = () => {};
  overruns = 0;
  /** @type {Map<number, number>} */
  #settings = new Map();
  /** @type {number[]} */
  #received = [];
  /** @type {number[]} */
  #sending = [];
  #raised = 0;
  #chip;
  #timeout;

  /** @param {import("./chip.js").Chip} chip */
  constructor(chip) {
    super(chip.mcu, "UART0");
    this.#chip = chip;
    this.#timeout = chip.clock.createAlarm(() => this.#raise(INTERRUPT.timeout));
    chip.mcu.peripherals[BASE >>> 12] = this;
  }

  get baud() {
    return this.rp2040.clkPeri / (16 * (this.#setting(REGISTER.divisor) + this.#setting(REGISTER.fraction) / 64));
  }

  get room() {
    return FIFO_BYTES - this.#received.length;
  }

  /** @param {number} byte */
  receive(byte) {
    if (this.room === 0) this.overruns++;
    else this.#received.push(byte);
    this.#timeout.schedule((TIMEOUT_BITS * SECOND) / this.baud);
    this.#raise(0);
  }

  /** @param {number} offset */
  readUint32(offset) {
    switch (offset) {
      case REGISTER.data: {
        const byte = this.#received.shift() ?? 0;
        this.#raise(0);
        return byte;
      }
      case REGISTER.flags:
        return (
          (this.#sending.length > 0 ? FLAG.busy : FLAG.transmitEmpty) |
          (this.#sending.length === FIFO_BYTES ? FLAG.transmitFull : 0) |
          (this.#received.length === 0 ? FLAG.receiveEmpty : 0) |
          (this.room === 0 ? FLAG.receiveFull : 0)
        );
      case REGISTER.raw:
        return this.#raised;
      case REGISTER.masked:
        return this.#raised & this.#setting(REGISTER.mask);
      default:
        return this.#setting(offset);
    }
  }

  /**
   * @param {number} offset
   * @param {number} value
   */
  writeUint32(offset, value) {
    if (offset === REGISTER.data) {
      if (this.#sending.push(value & 0xff) === 1) this.#send();
    } else if (offset === REGISTER.clear) {
      this.#raised &= ~this.rawWriteValue;
    } else {
      this.#settings.set(offset, value);
    }
    this.#raise(0);
  }

  #send() {
    this.#chip.after((BITS_PER_BYTE * SECOND) / this.baud, () => {
      this.onByte(this.#sending.shift() ?? 0);
      if (this.#sending.length === this.#level(LEVEL_SHIFT.transmit)) this.#raise(INTERRUPT.transmit);
      if (this.#sending.length > 0) this.#send();
    });
  }

  /** @param {number} offset */
  #setting(offset) {
    return this.#settings.get(offset) ?? 0;
  }

  /** @param {number} shift */
  #level(shift) {
    return LEVELS[(this.#setting(REGISTER.levels) >> shift) & 7] ?? FIFO_BYTES;
  }

  /**
   * Raises these interrupts, and brings those that follow the receive FIFO up to date.
   * @param {number} interrupts
   */
  #raise(interrupts) {
    this.#raised = (this.#raised | interrupts) & ~INTERRUPT.receive;
    if (this.#received.length >= this.#level(LEVEL_SHIFT.receive)) this.#raised |= INTERRUPT.receive;
    if (this.#received.length === 0) this.#raised &= ~INTERRUPT.timeout;
    this.rp2040.setInterrupt(IRQ, (this.#raised & this.#setting(REGISTER.mask)) !== 0);
  }
}
