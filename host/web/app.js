// Each view's address. It lies in the query, since the part after the # is the key's.

import { element } from "./common.js";

/** @typedef {Record<string, string>} Place A view's name as `view`, and what that view needs. */

/** @type {() => void} */
let onMove = () => {};

/** @param {() => void} listener Hears that the address has changed. */
export function follow(listener) {
  onMove = listener;
  addEventListener("popstate", listener);
}

export const here = () => new URLSearchParams(location.search);

/** @param {Place} place */
const address = (place) => `?${new URLSearchParams(place)}${location.hash}`;

/** @param {Place} place */
export function go(place) {
  history.pushState(null, "", address(place));
  scrollTo(0, 0);
  onMove();
}

/**
 * Keeps a view's own state for a reload, without a step for Back.
 * @param {Place} state
 */
export function remember(state) {
  history.replaceState(null, "", address({ ...Object.fromEntries(here()), ...state }));
}

/**
 * @param {Place} place
 * @param {...(Node | string)} children
 */
export function link(place, ...children) {
  const node = Object.assign(element("a", "", ...children), { href: address(place) });
  node.addEventListener("click", (click) => {
    if (click.ctrlKey || click.metaKey || click.shiftKey) return;
    click.preventDefault();
    go(place);
  });
  return node;
}

/**
 * Names a control, so that it has the focus again after a redraw.
 * @template {HTMLElement} Control
 * @param {string} name
 * @param {Control} control
 */
export function keepsFocus(name, control) {
  control.dataset["focus"] = name;
  return control;
}

/**
 * Replaces a part's content. The focus stays on the element with the same `data-focus`.
 * @param {HTMLElement} part
 * @param {...(Node | string)} children
 */
export function redraw(part, ...children) {
  const name = part.contains(document.activeElement) ? document.activeElement?.getAttribute("data-focus") : null;
  part.replaceChildren(...children);
  const again = name ? part.querySelector(`[data-focus="${CSS.escape(name)}"]`) : null;
  if (again instanceof HTMLElement) again.focus({ preventScroll: true });
}
