// A plain forwarding server on npm's socket.io: the peer for lapgate's client, and for its benchmark.
// usage: node plain-relay.js [PORT]

import { createServer } from "node:http";
import { Server } from "socket.io";

const FORWARDED = ["loadLevel", "waypointsGathered", "stageUpdate", "eventStart", "eventOver"];

const http = createServer();
const io = new Server(http, { pingInterval: Number(process.env.PING_MS ?? 25_000), pingTimeout: 20_000 });
const controllers = io.of("/controllers");

io.of("/users").on("connection", (socket) => {
  controllers.emit("userJoined", { user: socket.id });
  socket.on("disconnect", () => controllers.emit("userLeft", { user: socket.id }));
  for (const name of FORWARDED) socket.on(name, (data) => controllers.emit(name, { user: socket.id, data }));
});

http.listen(Number(process.argv[2] ?? 0), "127.0.0.1", () => {
  console.log(`http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (http.address()).port}/`);
});
