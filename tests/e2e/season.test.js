// A season of two events through forwarders, with the accidents of a real league.

import assert from "node:assert/strict";
import { readFileSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { GENERATED, Game } from "./game.js";
import { freePort, keys, lapgate, laps, raw, serve, sleep, until } from "./support.js";

const STAGES = {
  Noormarkku: [9, GENERATED],
  Lamppi: [10, GENERATED.map(([x, y, z]) => [x, y, 4000 - z])],
  Palus: [11, GENERATED.map(([x, y, z]) => [x, y, 9000 + z])],
};
const LENGTH = new Game().length;
/** What the game's clock shows after a stage at a steady speed, in milliseconds. */
const timeAt = (speed) => Math.round((Math.ceil(((LENGTH - 2 * Game.MARGIN) * 60) / speed) * 1000) / 60);

const EXPECTED = {
  "Round 1": [[1, "Red", timeAt(28) + timeAt(32)], [2, "Blue", 2 * timeAt(30) + 2000], [3, "Green", timeAt(31) + timeAt(27)]],
  "Round 2": [[1, "Blue", timeAt(35)], [1, "Red", timeAt(35)], [3, "Green", timeAt(33)]],
  season: [[1, "Red", 50], [2, "Blue", 43], [3, "Green", 30]],
};

/** An event's limits are whole seconds. */
const nextSecond = () => sleep(1100);

class Driver {
  constructor(t, link) {
    Object.assign(this, { t, link });
  }

  /** Starts their relay, which the game connects to without a word of its stage. */
  async start() {
    this.relay = await serve(this.t, { dir: this.relay?.dir, args: ["--forward", this.link] });
    this.socket = await raw(this.t, this.relay.port);
    if (this.game) this.game.socket = this.socket;
    return this;
  }

  async crash() {
    await this.relay.stop("SIGKILL");
  }

  load(stage) {
    const [level, waypoints] = STAGES[stage];
    this.game = new Game(this.socket, waypoints);
    return this.game.load(level);
  }

  /** Plays a run, and waits until it is in their own folder. */
  async run(play) {
    const count = () => laps(this.relay.dir).filter((lap) => !lap.ideal && !lap.outlap).length;
    const before = count();
    await play();
    this.game.countdown();
    await until("the run in the driver's folder", () => count() > before);
  }
}

test("a season with every accident ends in the table that was worked out beforehand", { timeout: 240_000 }, async (t) => {
  const port = await freePort();
  const options = { port, args: ["--public-url", `http://127.0.0.1:${port}`] };
  let league = await serve(t, options);
  const dir = league.dir;
  const organise = (...args) => lapgate(...args, "-o", dir);
  const results = (event) => JSON.parse(organise("results", "--json", "--event", event));
  const invite = (name) => new Driver(t, organise("invite", name).trim()).start();
  const [blue, red, green] = [await invite("Blue"), await invite("Red"), await invite("Green")];
  const { organiser } = keys(dir);
  const rule = async (ruling) => {
    const headers = { authorization: `Bearer ${organiser}`, "content-type": "application/json" };
    assert.equal((await fetch(`${league.url}/data/rule`, { method: "POST", headers, body: JSON.stringify(ruling) })).status, 204);
  };
  const counting = (event, driver, milliseconds) =>
    until(`${driver}'s run`, () => results(event).tables[1].lines.find((line) => line.driver === driver && line.time === 1000 * milliseconds)?.lap, 40);

  // Practice before the event, and on a stage that is no part of it, counts for nothing.
  await green.run(() => green.load("Noormarkku").finish(60));
  await nextSecond();
  organise("event", "open", "Round 1", "--stage", "Noormarkku", "--stage", "Lamppi", "--attempts", "2");
  await nextSecond();
  await green.run(() => green.load("Palus").finish(30));

  // A wreck 380 m short comes first, and a third attempt is one too many.
  await red.run(() => red.load("Noormarkku").drive((LENGTH - Game.MARGIN - 330) / LENGTH, 40).rollOut());
  await red.run(() => red.game.finish(28));
  await red.run(() => red.game.finish(45));

  // A slow frame near the end: the car moves on, and the clock catches up.
  await blue.run(() => {
    const game = blue.load("Noormarkku").drive(0.9, 30);
    game.repeat(6, () => ((game.along += 0.5), game.update(30)));
    game.time += 6 / 60;
    game.finish(30);
  });
  await blue.run(() => blue.load("Lamppi").finish(30));

  // A driver's relay restarts with the stage loaded.
  await green.run(() => green.load("Noormarkku").finish(29));
  await green.crash();
  await green.start();
  await green.run(() => green.game.countdown().finish(31));

  // The league's relay restarts during one run, and is away for all of another, whose driver then crashes too.
  await red.run(async () => {
    red.load("Lamppi").drive(0.5, 32);
    await sleep(700);
    await league.stop("SIGKILL");
    await green.run(() => green.load("Lamppi").finish(27));
    await green.crash();
    league = await serve(t, { ...options, dir });
    await sleep(1500);
    red.game.finish(32);
  });
  await rule({ lap: await counting("Round 1", "Blue", timeAt(30)), ruling: "penalty", seconds: 2, reason: "a cut" });
  organise("event", "close", "Round 1");
  await green.start();
  // A run that is saved just after the close still counts.
  await sleep(2100);

  organise("event", "open", "Round 2", "--stage", "Noormarkku");
  await nextSecond();

  // One link on two machines, and a driver's folder that is moved away.
  const secondBlue = await new Driver(t, blue.link).start();
  await secondBlue.run(() => secondBlue.load("Noormarkku").finish(35));
  await until("the older connection to be told", () => /newer connection/.test(blue.relay.err));
  await until("Green's last run", () => results("Round 1").tables[0].lines.every((line) => line.stages === 2), 40);
  renameSync(join(dir, "Green"), join(dir, "Green, round 1"));
  await green.run(() => green.load("Noormarkku").finish(50));
  await rule({ lap: await counting("Round 2", "Green", timeAt(50)), ruling: "strike", reason: "the wrong car" });
  await green.run(() => green.game.finish(33));

  // The league cannot write a driver's laps for a while.
  renameSync(join(dir, "Red"), join(dir, "Red, round 1"));
  writeFileSync(join(dir, "Red"), "");
  await red.run(() => red.load("Noormarkku").finish(35));
  await until("the league's complaint", () => /Relaying goes on/.test(league.err));
  rmSync(join(dir, "Red"));
  await counting("Round 2", "Red", timeAt(35));
  await counting("Round 2", "Green", timeAt(33));
  organise("event", "close", "Round 2");

  const standings = async () => {
    const data = async (path) => (await fetch(`${league.url}/data/${path}`, { headers: { authorization: `Bearer ${organiser}` } })).json();
    const table = { season: (await data("league")).season.map(({ position, driver, points }) => [position, driver, points]) };
    for (const event of ["Round 1", "Round 2"]) {
      const [overall] = await data(`results?event=${encodeURIComponent(event)}`);
      table[event] = overall.lines.map(({ position, driver, time }) => [position, driver, time / 1000]);
    }
    return table;
  };
  assert.deepEqual(await standings(), EXPECTED);
  assert.deepEqual(results("Round 1").tables[0].lines.map((line) => line.retirements), [1, 0, 0]);

  const count = laps(dir).filter((lap) => !lap.ideal).length;
  for (const process of [league, blue.relay, secondBlue.relay, red.relay, green.relay]) await process.stop("SIGKILL");
  league = await serve(t, { ...options, dir });
  for (const driver of [secondBlue, red, green]) await driver.start();
  await sleep(2000);
  assert.deepEqual(await standings(), EXPECTED);
  assert.equal(laps(dir).filter((lap) => !lap.ideal).length, count);

  const holdsKey = (file) => file.isFile() && readFileSync(join(file.parentPath ?? file.path, file.name), "latin1").includes(organiser);
  assert.ok(!readdirSync(dir, { recursive: true, withFileTypes: true }).some(holdsKey), "the folder can be shared");
});
