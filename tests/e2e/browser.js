// The machine's own Chromium, with a page whose every error is kept.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { defer } from "./support.js";

const onPath = process.env.PATH.split(delimiter).flatMap((folder) => ["chromium", "chromium-browser"].map((name) => join(folder, name)));
const QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];

export async function browse(t, viewport = { width: 1366, height: 800 }) {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? onPath.find(existsSync), args: QUIET });
  defer(t, () => browser.close());
  const [context, errors] = [await browser.newContext({ viewport }), []];
  context.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  context.on("weberror", (failure) => errors.push(failure.error().message));
  return { context, page: await context.newPage(), errors };
}
