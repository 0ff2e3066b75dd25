// Live, Results and Laps on small screens, by keyboard, and across a reload.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { browse } from "./browser.js";
import { post } from "./dirt.js";
import { GENERATED, Game } from "./game.js";
import { client, serve, until } from "./support.js";

const TEAM = ["Team Orlando Racing #12", "Team Orlando Racing #14"];
const driver = async (t, relay, name) => new Game(await client(t, `${relay.url}/users`, { auth: { name } }));
const shoot = (page, name) => process.env.SHOTS && page.screenshot({ path: join(process.env.SHOTS, `${name}.png`) });
const focus = (page) => page.evaluate(() => document.activeElement.dataset.focus);

/** The visible texts whose contrast with their ground is below WCAG's AA. */
const faint = (page) =>
  page.evaluate(() => {
    const channels = (colour) => colour.match(/[\d.]+/g).map(Number);
    const linear = (value) => (value <= 10 ? value / 3294 : (value / 269 + 0.0521) ** 2.4);
    const light = ([red, green, blue]) => 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue) + 0.05;
    const lineage = (node) => (node ? [getComputedStyle(node), ...lineage(node.parentElement)] : []);
    const hasText = (node) => [...node.childNodes].some((child) => child.nodeType === Node.TEXT_NODE && child.data.trim());
    const isFaint = (node) => {
      const styles = lineage(node);
      const ground = styles.map((style) => channels(style.backgroundColor)).find((colour) => colour[3] !== 0);
      const opacity = styles.reduce((product, style) => product * style.opacity, 1);
      const ink = channels(styles[0].color).map((value, at) => value * opacity + ground[at] * (1 - opacity));
      return Math.max(light(ink) / light(ground), light(ground) / light(ink)) < 4.5;
    };
    return [...document.querySelectorAll("body *")].filter((node) => node.checkVisibility() && hasText(node) && isFaint(node)).map((node) => node.textContent);
  });

test("the tower cuts no time and no name at any width, with five sectors", async (t) => {
  const relay = await serve(t);
  const gates = [4, 22, 40, 58, 76, 96].map((at) => ({ x: GENERATED[at][0], z: GENERATED[at][2], heading: 90 }));
  for (const [at, name] of TEAM.entries()) {
    const game = await driver(t, relay, name);
    game.socket.emit("loadLevel", -1);
    game.socket.emit("trackInfo", { name: "Five", gates });
    game.socket.emit("waypointsGathered", GENERATED);
    game.countdown().finish(25 - at);
  }
  const { page, errors } = await browse(t);
  await page.goto(relay.url);
  await page.locator("#towers th", { hasText: "S5" }).waitFor();
  await page.locator("#towers td", { hasText: /^1:\d\d\.\d{3}$/ }).first().waitFor();
  await page.locator("#towers tr.silent").nth(1).waitFor();
  const cut = () => page.locator("#towers :is(td, button, .scroll), #driver-name").evaluateAll((nodes) => nodes.filter((node) => node.scrollWidth > node.clientWidth).length);
  for (const width of [1366, 1280, 1024, 390]) {
    await page.setViewportSize({ width, height: 800 });
    await until(`a whole tower at ${width} px`, async () => (await cut()) === 0, 5);
    await shoot(page, `tower-${width}`);
    if (width === 1280) assert.equal(await page.locator("#towers .blocks").count(), 0);
  }
  assert.deepEqual(await faint(page), []);
  assert.deepEqual(errors, []);
});

test("a driver is chosen by a tap or a key and not by scrolling, and is on top of the map with their name", async (t) => {
  const relay = await serve(t);
  for (const name of TEAM) (await driver(t, relay, name)).load().drive(0.96);
  const { page, errors } = await browse(t, { width: 390, height: 844 });
  await page.goto(relay.url);
  await page.locator("#map .car").nth(1).waitFor();
  await page.locator("#map .gate").first().waitFor();
  const top = page.locator("#map .car text").last();
  assert.match(await top.textContent(), /^Team.*#12$/);

  const second = page.getByRole("button", { name: TEAM[1] });
  for (const type of ["pointerdown", "pointercancel"]) await second.dispatchEvent(type, { pointerType: "touch" });
  await page.locator("#towers tr.silent").nth(1).waitFor();
  assert.equal(await page.locator("#driver-name").textContent(), TEAM[0]);
  await second.press("Enter");
  await page.locator("#driver-name", { hasText: TEAM[1] }).waitFor();
  assert.match(await top.textContent(), /#14$/);
  const map = await page.locator("#map").boundingBox();
  const label = await top.boundingBox();
  assert.ok(label.x >= map.x && label.x + label.width <= map.x + map.width);

  (await driver(t, relay, "Blue")).load().finish(60);
  await page.locator("#towers .leader", { hasText: "Blue" }).waitFor();
  assert.equal(await focus(page), TEAM[1]);
  await page.reload();
  await page.locator("#driver-name", { hasText: TEAM[1] }).waitFor();

  await page.goto(`${relay.url}/#overlay=Bleu`);
  await page.getByText(/Waiting for “Bleu”.*Blue/).waitFor();
  assert.deepEqual(errors, []);
});

test("Laps and Results keep their choice and the focus, and a download keeps its letters", async (t) => {
  const relay = await serve(t);
  const game = (await driver(t, relay, "Jörg 山田")).load().finish(60).countdown().finish(55).load(10).finish(50);
  const { page, errors } = await browse(t);
  await page.goto(`${relay.url}/?view=laps`);
  await page.locator("#laps table").nth(1).waitFor();
  const ticks = (has) => page.locator("#laps table", has).getByRole("checkbox");
  const twice = { has: page.getByText("2", { exact: true }) };
  for (const at of [0, 1]) await ticks(twice).nth(at).press("Space");
  assert.ok(await ticks({ hasNot: twice.has }).first().isDisabled());

  const focused = await focus(page);
  const before = await page.getByRole("checkbox").count();
  game.load(11).finish(45);
  await until("a new lap", async () => (await page.getByRole("checkbox").count()) > before);
  assert.match(focused, /^tick /);
  assert.equal(await focus(page), focused);
  await page.reload();
  await page.getByRole("link", { name: "Compare 2 laps" }).waitFor();
  await page.locator("#laps .colour-key").waitFor();
  assert.deepEqual(await faint(page), []);
  await shoot(page, "laps");
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name: "CSV" }).first().click()]);
  assert.match(download.suggestedFilename(), /^Jörg 山田 .*\.csv$/);

  await post(relay, "organise", { open: { name: "Round 1", stages: ["Noormarkku"] } });
  await page.getByRole("button", { name: "Results" }).click();
  await page.getByLabel("Event").focus();
  await page.getByLabel("Event").selectOption("All laps");
  await page.locator("#results .colour-key").waitFor();
  await page.getByText("Overall counts the stages").waitFor();
  assert.equal(await focus(page), "event");
  await page.reload();
  await page.getByText("Overall counts the stages").waitFor();
  assert.deepEqual(await faint(page), []);
  assert.deepEqual(errors, []);
});
