// An SSD1306 with 128 by 64 pixels, in its horizontal addressing mode.

import { PNG } from "pngjs";

const WIDTH = 128;
const HEIGHT = 64;
/** A byte of its memory is a column of this many pixels. */
const PAGE_HEIGHT = 8;
const IS_DATA = 0x40;
const COMMAND = { mode: 0x20, columns: 0x21, pages: 0x22, chargePump: 0x8d, off: 0xae, on: 0xaf, segmentsRemapped: 0xa1, rowsRemapped: 0xc8 };
const WITH_ONE_ARGUMENT = [COMMAND.mode, COMMAND.chargePump, 0x81, 0xa8, 0xd3, 0xd5, 0xd9, 0xda, 0xdb];
const WITH_TWO_ARGUMENTS = [COMMAND.columns, COMMAND.pages];
const HORIZONTAL_MODE = 0;
const PUMP_ON = 0x14;
/** In the picture, each pixel is a square of this side. */
const SCALE = 4;
const LIT = [0xd8, 0xf0, 0xff, 0xff];
const DARK = [0x08, 0x0c, 0x14, 0xff];

export class Display {
  address = 0x3c;
  transfers = 0;
  /** It holds anything at power-up. */
  #memory = Buffer.alloc((WIDTH * HEIGHT) / PAGE_HEIGHT, 0x55);
  /**
   * The last arguments of each command that was given.
   * @type {Map<number, number[]>}
   */
  #settings = new Map();
  /** @type {number[]} */
  #command = [];
  /** @type {number | undefined} */
  #control;
  /** Bytes written since the window was set. */
  #written = 0;

  beginWrite() {
    this.transfers++;
    this.#control = undefined;
  }

  /** @param {number} byte */
  write(byte) {
    if (this.#control === undefined) this.#control = byte;
    else if (this.#control & IS_DATA) this.#draw(byte);
    else this.#obey(byte);
  }

  read() {
    return 0;
  }

  png() {
    const picture = new PNG({ width: WIDTH * SCALE, height: HEIGHT * SCALE });
    for (let y = 0; y < picture.height; y++) {
      for (let x = 0; x < picture.width; x++) {
        const isLit = this.#isLit(Math.floor(x / SCALE), Math.floor(y / SCALE));
        picture.data.set(isLit ? LIT : DARK, 4 * (y * picture.width + x));
      }
    }
    return PNG.sync.write(picture);
  }

  /**
   * The common modules are upright with both remappings on.
   * @param {number} x
   * @param {number} y
   */
  #isLit(x, y) {
    if (!this.#settings.has(COMMAND.on) || this.#settings.get(COMMAND.chargePump)?.[0] !== PUMP_ON) return false;
    const column = this.#settings.has(COMMAND.segmentsRemapped) ? x : WIDTH - 1 - x;
    const row = this.#settings.has(COMMAND.rowsRemapped) ? y : HEIGHT - 1 - y;
    return ((this.#memory.readUInt8(Math.floor(row / PAGE_HEIGHT) * WIDTH + column) >> row % PAGE_HEIGHT) & 1) === 1;
  }

  /** @param {number} byte */
  #obey(byte) {
    this.#command.push(byte);
    const [code = 0, ...values] = this.#command;
    if (values.length < argumentCount(code)) return;
    this.#command = [];
    this.#settings.set(code, values);
    if (code === COMMAND.off) this.#settings.delete(COMMAND.on);
    if (WITH_TWO_ARGUMENTS.includes(code)) this.#written = 0;
  }

  /** @param {number} byte */
  #draw(byte) {
    if (this.#settings.get(COMMAND.mode)?.[0] !== HORIZONTAL_MODE) throw new Error("only the display's horizontal mode is modelled");
    const [left = 0, right = WIDTH - 1] = this.#settings.get(COMMAND.columns) ?? [];
    const [top = 0, bottom = HEIGHT / PAGE_HEIGHT - 1] = this.#settings.get(COMMAND.pages) ?? [];
    const columns = right - left + 1;
    const page = top + (Math.floor(this.#written / columns) % (bottom - top + 1));
    this.#memory[page * WIDTH + left + (this.#written % columns)] = byte;
    this.#written++;
  }
}

/** @param {number} command */
function argumentCount(command) {
  if (WITH_TWO_ARGUMENTS.includes(command)) return 2;
  return WITH_ONE_ARGUMENT.includes(command) ? 1 : 0;
}
