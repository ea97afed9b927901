// What the reader is looking at. It lives in the URL fragment, so Back and links work.

import { showTip } from "./dom.js";

/** @type {Record<string, string | undefined>} */
export let view = {};
let render = () => {};

/**
 * Changes the view; an empty value removes its key. With `amend`, Back skips the change.
 * @param {Record<string, string | undefined>} changes
 */
export function go(changes, amend = false) {
  const entries = Object.entries({ ...view, ...changes }).filter(([, value]) => value);
  view = Object.fromEntries(entries);
  try {
    const fragment = `#${new URLSearchParams(/** @type {string[][]} */ (entries))}`;
    history[amend ? "replaceState" : "pushState"](null, "", fragment);
  } catch {
    // Sandboxed previews have no history, and Safari limits how often it changes.
  }
  render();
}

/** Calls `draw` now and whenever the view changes. */
export function follow(/** @type {() => void} */ draw) {
  render = () => {
    showTip();
    draw();
  };
  window.onpopstate = () => {
    view = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
    render();
  };
  dispatchEvent(new Event("popstate"));
  // For the benchmark: a timer set in a frame runs once that frame is painted.
  requestAnimationFrame(() => setTimeout(() => performance.mark("drawn")));
}
