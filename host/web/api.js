// Asks the relay for its data, with the page's key.

import { element } from "./common.js";

/** @typedef {Record<string, string> | string[][]} Query */

/** The relay compares no more laps than this at once. */
export const MOST_COMPARED = 8;

/** Encoded, so that even a mangled one fits in a header, and gets the relay's answer. */
export const key = encodeURIComponent(new URLSearchParams(location.hash.slice(1)).get("key") ?? "");
/** A proxy logs URLs, and not headers. @type {Record<string, string>} */
export const keyHeaders = key ? { authorization: `Bearer ${key}` } : {};

/**
 * @param {string} path
 * @param {Query} [query]
 */
function dataUrl(path, query = {}) {
  return `data/${path}?${new URLSearchParams(query)}`;
}

/**
 * @param {string} url
 * @param {RequestInit} request
 */
async function ask(url, request) {
  const response = await fetch(url, request);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/**
 * It fails with the relay's reason.
 * @param {string} path
 * @param {Query} [query]
 */
export async function fetchData(path, query) {
  return (await ask(dataUrl(path, query), { headers: keyHeaders })).json();
}

/**
 * @param {string} path
 * @param {object} body
 */
function post(path, body) {
  return ask(dataUrl(path), { method: "POST", headers: { ...keyHeaders, "content-type": "application/json" }, body: JSON.stringify(body) });
}

/**
 * Asks for a change. It fails with the relay's reason.
 * @param {string} path
 * @param {object} change
 */
export async function postData(path, change) {
  await post(path, change);
}

/**
 * The same as {@link postData}, for a request that has an answer.
 * @param {string} path
 * @param {object} request
 */
export async function exchangeData(path, request) {
  return (await post(path, request)).json();
}

/**
 * A link to a download or a page. It is let in by the cookie that comes with the relay's other answers.
 * @param {string} text
 * @param {string} path
 * @param {Query} [query]
 */
export function dataLink(text, path, query) {
  return Object.assign(element("a", "", text), { href: dataUrl(path, query) });
}
