// Asks the relay for its data, with the page's key.

import { element } from "./common.js";

/** @typedef {Record<string, string> | string[][]} Query */

/**
 * @param {string} path
 * @param {Query} [query]
 */
export function dataUrl(path, query = {}) {
  const parameters = new URLSearchParams(query);
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (key) parameters.set("key", key);
  return `data/${path}?${parameters}`;
}

/**
 * @param {string} path
 * @param {Query} [query]
 */
export async function fetchData(path, query) {
  return (await fetch(dataUrl(path, query))).json();
}

/**
 * Asks for a change. It fails with the relay's reason.
 * @param {string} path
 * @param {object} change
 */
export async function postData(path, change) {
  const response = await fetch(dataUrl(path), { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(change) });
  if (!response.ok) throw new Error(await response.text());
}

/**
 * A link to a download or a page.
 * @param {string} text
 * @param {string} path
 * @param {Query} [query]
 */
export function dataLink(text, path, query) {
  return Object.assign(element("a", "", text), { href: dataUrl(path, query) });
}
