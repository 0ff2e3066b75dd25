// The organiser's and the steward's part of the dashboard.

import assert from "node:assert/strict";
import test from "node:test";
import { browse } from "./browser.js";
import { Game } from "./game.js";
import { client, freePort, keys, lapgate, serve, sleep } from "./support.js";

test("an organiser opens an event, names a stage and rules on a run, and a watcher sees it but can do none of it", async (t) => {
  const port = await freePort();
  const league = await serve(t, { port, args: ["--public-url", `http://127.0.0.1:${port}`] });
  const { organiser, watcher } = keys(league.dir);
  const { context, page, errors } = await browse(t);
  const show = async (page, view) => page.getByRole("button", { name: view, exact: true }).click();
  const submit = async (action, fill) => {
    await page.getByRole("button", { name: action, exact: true }).first().click();
    const dialog = page.locator("dialog");
    await fill(dialog);
    await dialog.getByRole("button", { name: action }).click();
    await dialog.waitFor({ state: "detached" });
  };

  await page.goto(`${league.url}/#key=${organiser}`);
  await show(page, "Results");
  await submit("Open event", async (dialog) => {
    await dialog.locator("[name=name]").fill("<b>Round 1");
    await dialog.locator("[name=others]").fill("Noormarkku");
  });
  await sleep(1100);
  for (const [name, speed] of [["Blue", 40], ["Red", 39]]) {
    const key = lapgate("invite", name, "-o", league.dir).trim().split("key=")[1];
    new Game(await client(t, `${league.url}/users`, { auth: { key } })).load().finish(speed).countdown();
    await page.locator("#results .panel").first().getByText(name).waitFor();
  }
  await submit("Name a stage", (dialog) => dialog.locator("[name=name]").fill("The forest"));
  await page.getByRole("heading", { name: "The forest" }).waitFor();

  await show(page, "Laps");
  await page.locator("#laps tr", { hasText: "Blue" }).getByRole("button", { name: "Rule" }).click();
  assert.equal(await page.getByLabel("Seconds to add").isVisible(), false);
  await page.locator("dialog [name=ruling]").selectOption("penalty");
  assert.equal(await page.getByLabel("Seconds to add").isVisible(), true);
  await page.locator("dialog [name=reason]").fill("<i>a cut");
  await page.locator("dialog").getByRole("button", { name: "Rule" }).click();
  await page.getByText("+5 s: <i>a cut").waitFor();

  const watching = await context.newPage();
  await watching.goto(`${league.url}/#key=${watcher}`);
  await show(watching, "Results");
  await watching.getByText("Run 1 penalty of 5 s: <i>a cut").waitFor();
  assert.deepEqual(await watching.locator("#results .panel").last().locator("td.name").allTextContents(), ["Red", "Blue"]);
  assert.equal(await watching.locator("#results button").count(), 0);
  assert.deepEqual(errors, []);
  if (process.env.SCREENSHOTS) await watching.screenshot({ path: `${process.env.SCREENSHOTS}/results.png` });

  const headers = { authorization: `Bearer ${watcher}`, "content-type": "application/json" };
  const closing = await fetch(`${league.url}/data/organise`, { method: "POST", headers, body: JSON.stringify({ close: "<b>Round 1" }) });
  assert.ok([401, 403].includes(closing.status));
  assert.match(lapgate("event", "list", "-o", league.dir), /Round 1: open/);
});
