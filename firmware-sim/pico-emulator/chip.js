// The RP2040: rp2040js, with what its boot ROM and a debug probe would do.

import { ConsoleLogger, LogLevel, Simulator } from "rp2040js";

/** The clock counts nanoseconds. */
export const MICROSECOND = 1e3;
export const MILLISECOND = 1e6;
export const SECOND = 1e9;

const FLASH = 0x1000_0000;
const RAM = 0x2000_0000;
const UF2_BLOCK_BYTES = 512;
/** Offsets in a block. */
const UF2 = { address: 12, size: 16, data: 32 };
const BOOT2_BYTES = 256;
/** Where the boot ROM copies the second stage to run it. */
const BOOT2_IN_RAM = 0x2004_1f00;
const TIMER = 0x4005_4000;
const TIMERAWL = 0x28;
const HARD_FAULT = 3;
/** The offset of RTT's first channel in its control block, and offsets in a channel. */
const RTT_FIRST_CHANNEL = 24;
const RTT = { buffer: 4, size: 8, written: 12, read: 16 };
const BUSY_WAIT_STEP = 2 * MICROSECOND;

export class Chip {
  #simulator = new Simulator();
  mcu = this.#simulator.rp2040;
  clock = this.#simulator.clock;
  /** @type {number | undefined} */
  #rttChannel;

  /** @param {Buffer} uf2 */
  constructor(uf2) {
    const { mcu } = this;
    mcu.logger = new ConsoleLogger(LogLevel.Error, true);
    for (let at = 0; at < uf2.length; at += UF2_BLOCK_BYTES) {
      const block = uf2.subarray(at, at + UF2_BLOCK_BYTES);
      const data = block.subarray(UF2.data, UF2.data + block.readUInt32LE(UF2.size));
      mcu.flash.set(data, block.readUInt32LE(UF2.address) - FLASH);
    }
    mcu.sram.set(mcu.flash.subarray(0, BOOT2_BYTES), BOOT2_IN_RAM - RAM);
    mcu.core.SP = BOOT2_IN_RAM;
    mcu.core.LR = 0;
    mcu.core.PC = BOOT2_IN_RAM;
    this.#hurryBusyWaits();
  }

  get now() {
    return this.clock.nanos;
  }

  /** @param {number} number */
  pin(number) {
    return present(this.mcu.gpio[number]);
  }

  /**
   * @param {number} nanos
   * @param {() => void} action
   */
  after(nanos, action) {
    this.clock.createAlarm(action).schedule(Math.max(0, nanos));
  }

  /**
   * Runs the firmware for a time. While the core sleeps, the clock jumps to the next alarm.
   * @param {number} nanos
   */
  run(nanos) {
    const { mcu, clock } = this;
    const { core } = mcu;
    let isOver = false;
    this.after(nanos, () => (isOver = true));
    while (!isOver) {
      clock.tick(core.waiting ? clock.nanosToNextAlarm : (core.executeInstruction() * SECOND) / mcu.clkSys);
    }
    if (core.IPSR === HARD_FAULT) throw new Error("the firmware had a hard fault");
  }

  /** Takes the bytes that the firmware has put in its first RTT channel. */
  takeMessages() {
    const { mcu } = this;
    const ram = Buffer.from(mcu.sram.buffer);
    if (this.#rttChannel === undefined) {
      const controlBlock = ram.indexOf("SEGGER RTT\0");
      if (controlBlock < 0) return Buffer.alloc(0);
      this.#rttChannel = controlBlock + RTT_FIRST_CHANNEL;
    }
    const channel = this.#rttChannel;
    const ring = ram.subarray(ram.readUInt32LE(channel + RTT.buffer) - RAM).subarray(0, ram.readUInt32LE(channel + RTT.size));
    const written = ram.readUInt32LE(channel + RTT.written);
    const read = ram.readUInt32LE(channel + RTT.read);
    ram.writeUInt32LE(written, channel + RTT.read);
    return Buffer.concat(written >= read ? [ring.subarray(read, written)] : [ring.subarray(read), ring.subarray(0, written)]);
  }

  /** A main loop that only watches the timer sees it move in steps, which spares most of its instructions. */
  #hurryBusyWaits() {
    const timer = this.mcu.findPeripheral(TIMER);
    const read = timer.readUint32.bind(timer);
    let lastRead = 0;
    timer.readUint32 = (offset) => {
      if (offset === TIMERAWL && this.mcu.core.IPSR === 0) {
        if (this.now - lastRead < BUSY_WAIT_STEP) this.clock.tick(BUSY_WAIT_STEP);
        lastRead = this.now;
      }
      return read(offset);
    };
  }
}

/**
 * @template T
 * @param {T | undefined} part
 */
export function present(part) {
  if (part === undefined) throw new Error("the chip has no such part");
  return part;
}
