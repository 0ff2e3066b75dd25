// An SDHC card in SPI mode, whose blocks are those of an image file. It is as strict about its start as a card may be.

import { fstatSync, openSync, readSync, writeSync } from "node:fs";
import { GPIOPinState } from "rp2040js";
import { MICROSECOND, MILLISECOND, present, SECOND } from "./chip.js";

const BLOCK_BYTES = 512;
const COMMAND_BYTES = 6;
const COMMAND = { reset: 0, voltage: 8, csd: 9, status: 13, read: 17, write: 24, start: 41, application: 55, ocr: 58, crc: 59 };
const R1 = { ready: 0x00, idle: 0x01, illegal: 0x04, badAddress: 0x40 };
const TOKEN = { block: 0xfe, accepted: 0x05, badCrc: 0x0b };
const NOTHING = 0xff;
const BUSY = 0x00;
/** Powered up, of high capacity, and for 2.7 to 3.6 V. */
const OCR = [0xc0, 0xff, 0x80, 0x00];
/** The polynomials, in the top of 16 bits. */
const CRC16 = 0x1021;
const CRC7 = 0x09 << 9;
const WAKING_CLOCKS = 74;
const MOST_HERTZ = { starting: 400e3, ready: 25e6 };
const START_TIME = 20 * MILLISECOND;
const WRITE_TIME = 300 * MICROSECOND;
const STALL_TIME = 500 * MILLISECOND;
const STALL_PERIOD = 2 * SECOND;

/**
 * @param {import("./chip.js").Chip} chip
 * @param {number} selectPin
 * @param {Card | undefined} card
 */
export function connectSpi(chip, selectPin, card) {
  const spi = present(chip.mcu.spi[0]);
  const select = chip.pin(selectPin);
  spi.onTransmit = (byte) => {
    chip.clock.tick((8 * SECOND) / spi.clockFrequency);
    spi.completeTransmit(card?.exchange(byte, select.value === GPIOPinState.Low, spi.clockFrequency) ?? NOTHING);
  };
}

export class Card {
  #wakingClocks = 0;
  /** @type {number | undefined} */
  #readyAt;
  #isReady = false;
  #checksCrc = false;
  /** @type {number[]} */
  #incoming = [];
  /** @type {number[]} */
  #outgoing = [];
  /** @type {number | undefined} */
  #blockToWrite;
  #busyUntil = 0;
  #nextStall;
  #counts = { reads: 0, writes: 0, stalls: 0, hertz: 0 };
  #chip;
  #image;
  #blocks;

  /**
   * @param {import("./chip.js").Chip} chip
   * @param {string} path
   * @param {boolean} stalls
   */
  constructor(chip, path, stalls) {
    this.#chip = chip;
    this.#image = openSync(path, "r+");
    this.#blocks = fstatSync(this.#image).size / BLOCK_BYTES;
    this.#nextStall = stalls ? STALL_PERIOD : Infinity;
  }

  report() {
    const { reads, writes, stalls, hertz } = this.#counts;
    return `card: ${reads} reads and ${writes} writes at ${(hertz / 1e6).toFixed(1)} MHz, ${stalls} stalls`;
  }

  /**
   * @param {number} byte
   * @param {boolean} isSelected
   * @param {number} hertz
   */
  exchange(byte, isSelected, hertz) {
    if (hertz > (this.#isReady ? MOST_HERTZ.ready : MOST_HERTZ.starting)) return NOTHING;
    if (!isSelected) this.#wakingClocks += 8;
    if (!isSelected || this.#wakingClocks < WAKING_CLOCKS) return NOTHING;
    this.#counts.hertz = hertz;

    const answer = this.#outgoing.shift();
    if (answer !== undefined) return answer;
    if (this.#chip.now < this.#busyUntil) return BUSY;
    if (this.#blockToWrite === undefined) this.#takeCommand(byte);
    else this.#takeData(byte, this.#blockToWrite);
    return NOTHING;
  }

  /** @param {number} byte */
  #takeCommand(byte) {
    if (this.#incoming.length === 0 && byte >> 6 !== 1) return;
    if (this.#incoming.push(byte) < COMMAND_BYTES) return;
    const command = Buffer.from(this.#incoming.splice(0));
    this.#outgoing = [NOTHING, ...this.#answer(command.readUInt8(0) & 0x3f, command.readUInt32BE(1))];
  }

  /**
   * @param {number} command
   * @param {number} argument
   */
  #answer(command, argument) {
    const state = this.#isReady ? R1.ready : R1.idle;
    switch (command) {
      case COMMAND.reset:
        this.#isReady = false;
        this.#readyAt = undefined;
        return [R1.idle];
      case COMMAND.voltage:
        return [state, 0, 0, (argument >> 8) & 0x0f, argument & 0xff];
      case COMMAND.crc:
        this.#checksCrc = (argument & 1) === 1;
        return [state];
      case COMMAND.application:
        return [state];
      case COMMAND.start:
        this.#readyAt ??= this.#chip.now + START_TIME;
        this.#isReady = this.#chip.now >= this.#readyAt;
        return [this.#isReady ? R1.ready : R1.idle];
      case COMMAND.ocr:
        return [state, ...OCR];
      case COMMAND.status:
        return [state, 0];
      default:
        return this.#isReady ? this.#transfer(command, argument) : [R1.idle | R1.illegal];
    }
  }

  /**
   * @param {number} command
   * @param {number} block
   */
  #transfer(command, block) {
    if (command === COMMAND.csd) return packet(this.#csd());
    if (command !== COMMAND.read && command !== COMMAND.write) return [R1.illegal];
    if (block >= this.#blocks) return [R1.badAddress];
    if (command === COMMAND.write) {
      this.#blockToWrite = block;
      return [R1.ready];
    }
    const data = Buffer.alloc(BLOCK_BYTES);
    readSync(this.#image, data, 0, BLOCK_BYTES, block * BLOCK_BYTES);
    this.#counts.reads++;
    return packet(data);
  }

  /** Version 2, which counts the size in units of 1,024 blocks. */
  #csd() {
    const csd = Buffer.alloc(16);
    csd[0] = 0x40;
    csd.writeUIntBE(Math.floor(this.#blocks / 1024) - 1, 7, 3);
    csd[15] = (checksum(csd.subarray(0, 15), CRC7) >> 8) | 1;
    return csd;
  }

  /**
   * @param {number} byte
   * @param {number} block
   */
  #takeData(byte, block) {
    if (this.#incoming.length === 0 && byte !== TOKEN.block) return;
    if (this.#incoming.push(byte) < 1 + BLOCK_BYTES + 2) return;
    const bytes = Buffer.from(this.#incoming.splice(0));
    const data = bytes.subarray(1, -2);
    this.#blockToWrite = undefined;
    if (this.#checksCrc && checksum(data, CRC16) !== bytes.readUInt16BE(1 + BLOCK_BYTES)) {
      this.#outgoing = [TOKEN.badCrc];
      return;
    }
    writeSync(this.#image, data, 0, BLOCK_BYTES, block * BLOCK_BYTES);
    this.#counts.writes++;
    this.#outgoing = [TOKEN.accepted];

    const { now } = this.#chip;
    this.#busyUntil = now + WRITE_TIME;
    if (now >= this.#nextStall) {
      this.#busyUntil = now + STALL_TIME;
      this.#nextStall = now + STALL_PERIOD;
      this.#counts.stalls++;
    }
  }
}

/** @param {Buffer} data */
function packet(data) {
  const crc = checksum(data, CRC16);
  return [R1.ready, NOTHING, TOKEN.block, ...data, crc >> 8, crc & 0xff];
}

/**
 * @param {Buffer} data
 * @param {number} polynomial
 */
function checksum(data, polynomial) {
  let crc = 0;
  for (const byte of data) {
    crc ^= byte << 8;
    for (let bit = 0; bit < 8; bit++) crc = ((crc << 1) ^ (crc & 0x8000 ? polynomial : 0)) & 0xffff;
  }
  return crc;
}
