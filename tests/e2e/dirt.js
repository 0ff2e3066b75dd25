// DiRT as its packets show it: a straight stage.

import { createSocket } from "node:dgram";
import { once } from "node:events";
import { defer, sleep } from "./support.js";

const LENGTH = 3000;
const SECTORS = 3;
const STEP = 0.25;

/** A socket on a port of its own. */
export async function udp(t) {
  const socket = createSocket("udp4").bind(0, "127.0.0.1");
  await once(socket, "listening");
  defer(t, () => socket.release());
  let isOpen = true;
  const release = async () => {
    if (isOpen) await new Promise((resolve) => socket.close(resolve));
    isOpen = false;
  };
  return Object.assign(socket, { port: socket.address().port, release });
}

export async function dirt(t) {
  const socket = await udp(t);
  const spare = await udp(t);
  await spare.release();
  const drive = async (seconds, share = 1) => {
    for (let clock = 0; clock <= seconds * share; clock += STEP) {
      const progress = clock / seconds;
      const speed = LENGTH / seconds;
      const sector = Math.min(Math.floor(progress * SECTORS), SECTORS - 1);
      const fields = { 0: clock, 1: clock, 2: progress * LENGTH, 3: progress, 4: progress * LENGTH, 7: speed, 8: speed, 48: sector, 60: 1, 61: LENGTH };
      socket.send(Object.assign(new Float32Array(66), fields), spare.port, "127.0.0.1");
      if (clock % 2 === 0) await sleep(2);
    }
  };
  const address = `127.0.0.1:${spare.port}`;
  return { address, source: { kind: "game", scheme: "dirt", address }, drive };
}

export const post = (relay, path, body = {}, headers = {}) =>
  fetch(`${relay.url}/data/${path}`, { method: "POST", headers: { "content-type": "application/json", ...headers }, body: JSON.stringify(body) });
