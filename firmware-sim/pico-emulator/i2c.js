// An I2C bus with at most one device. Each byte takes its time on the wire.

import { I2CMode } from "rp2040js";
import { present, SECOND } from "./chip.js";

/** Eight of data, and the acknowledgement. */
const BITS_PER_BYTE = 9;
const IC_INTR_MASK = 0x30;

/**
 * @typedef {object} Device
 * @property {number} address
 * @property {() => void} beginWrite
 * @property {(byte: number) => void} write
 * @property {() => number} read
 */

/**
 * @param {import("./chip.js").Chip} chip
 * @param {number} number
 * @param {Device | undefined} device
 */
export function connectI2c(chip, number, device) {
  const bus = present(chip.mcu.i2c[number]);
  /** @param {() => void} action */
  const afterByte = (action) =>
    chip.after((BITS_PER_BYTE * SECOND * (bus.sclLowPeriod + bus.sclHighPeriod)) / chip.mcu.clkSys, action);

  // rp2040js ignores the mask, and so would never interrupt.
  const write = bus.writeUint32.bind(bus);
  bus.writeUint32 = (offset, value) => {
    if (offset !== IC_INTR_MASK) return write(offset, value);
    bus.intEnable = value;
    bus.checkInterrupts();
  };

  bus.onConnect = (address, mode) => {
    const isThere = address === device?.address;
    if (isThere && mode === I2CMode.Write) device.beginWrite();
    afterByte(() => bus.completeConnect(isThere));
  };
  bus.onWriteByte = (byte) => {
    device?.write(byte);
    afterByte(() => bus.completeWrite(true));
  };
  bus.onReadByte = () => afterByte(() => bus.completeRead(device?.read() ?? 0xff));
}
