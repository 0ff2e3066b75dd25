// Steps that the tests of the app share.

import { LAPGATE, folder, laps, start, until } from "./support.js";

export async function open(t, ...args) {
  const temporary = folder(t);
  const child = start(t, LAPGATE, ["open", "--no-browser", "--listen", "127.0.0.1:0", ...args], { env: { ...process.env, TMPDIR: temporary } });
  const [link] = await until("the address", () => /http:\S+(?=\n)/.exec(child.out));
  return Object.assign(child, { link, temporary });
}

export async function save(page) {
  await page.getByRole("button", { name: /^Save/ }).click();
  await page.getByText("Saved.").waitFor();
}

export const driven = (dir) => laps(dir).filter((lap) => !lap.ideal);

export const figure = (page, name) => page.locator(".figures > div:visible", { has: page.getByText(name, { exact: true }) }).locator(".figure");

/** Drops files, each a name and a text, on the page. */
export async function drop(page, files) {
  await page.evaluate((files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of files) dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
  }, files);
}
