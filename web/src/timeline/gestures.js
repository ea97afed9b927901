// Zooming, panning and selecting on the timeline, by pointer, wheel and keys.

import { select, timesOf, timesText } from "../report/selection.js";
import { go, view } from "../view.js";

const NARROWEST_MS = 20;
/** Less movement than this, in pixels, is a click. */
const DRAG = 4;

/** The stretch of time in sight, which the view keeps as `window`. */
export function timeWindow(/** @type {number} */ wallMs) {
  /** @type {(start: number, length: number) => { start: number, end: number }} */
  const fitted = (start, length) => {
    const kept = Math.min(wallMs, Math.max(NARROWEST_MS, length));
    const from = Math.max(0, Math.min(wallMs - kept, start));
    return { start: from, end: from + kept };
  };
  const now = () => {
    const { start, end } = timesOf(view.window) ?? { start: 0, end: wallMs };
    return fitted(start, end - start);
  };
  /** @type {(from: number, length: number) => void} */
  const move = (from, length) => {
    const { start, end } = fitted(from, length);
    go({ window: end - start < wallMs ? timesText(start, end) : "" }, !!view.window);
  };
  return {
    now,
    move,
    /** Keeps still what lies at this fraction of the width. */
    zoom(/** @type {number} */ factor, around = 0.5) {
      const { start, end } = now();
      const length = Math.max(NARROWEST_MS, (end - start) / factor);
      move(start + (end - start - length) * around, length);
    },
    /** Pans as far as it takes to have some of a stretch in sight. */
    reveal(/** @type {{ start: number, end: number }} */ wanted) {
      const { start, end } = now();
      if (wanted.end < start || wanted.start > end)
        move(wanted.start - (end - start) / 4, end - start);
    },
    pan(/** @type {number} */ widths) {
      const { start, end } = now();
      move(start + (end - start) * widths, end - start);
    },
  };
}

/** @typedef {ReturnType<typeof timeWindow>} TimeWindow */

/**
 * A drag selects a range or, with Shift or on a canvas that `pans`, moves the window.
 * @param {HTMLCanvasElement} canvas
 * @param {TimeWindow} sight
 * @param {object} handlers
 * @param {boolean} handlers.pans
 * @param {(time: number, event: PointerEvent) => void} handlers.hover
 * @param {(time: number, event: PointerEvent) => void} handlers.click
 * @param {(range?: { start: number, end: number }) => void} handlers.preview
 */
export function followPointer(canvas, sight, { pans, hover, click, preview }) {
  const fraction = (/** @type {MouseEvent} */ { clientX }) => {
    const { left, width } = canvas.getBoundingClientRect();
    return Math.max(0, Math.min(1, (clientX - left) / width));
  };
  const timeAt = (/** @type {MouseEvent} */ event) => {
    const { start, end } = sight.now();
    return start + (end - start) * fraction(event);
  };
  /** @type {{ x: number, time: number, pans: boolean, moved: boolean } | undefined} */
  let press;
  /** @type {(from: number, event: MouseEvent) => { start: number, end: number }} */
  const swept = (from, event) => ({
    start: Math.min(from, timeAt(event)),
    end: Math.max(from, timeAt(event)),
  });

  canvas.onpointerdown = (event) => {
    if (event.button) return;
    press = { x: event.clientX, time: timeAt(event), pans: pans || event.shiftKey, moved: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!press) return hover(timeAt(event), event);
    press.moved ||= Math.abs(event.clientX - press.x) > DRAG;
    const { start, end } = sight.now();
    if (press.moved && press.pans) sight.move(start + press.time - timeAt(event), end - start);
    else if (press.moved) preview(swept(press.time, event));
  };
  canvas.onpointerup = (event) => {
    if (press && !press.moved) click(press.time, event);
    else if (press && !press.pans) {
      const { start, end } = swept(press.time, event);
      select({ range: timesText(start, Math.max(end, start + 1)) });
    }
    press = undefined;
  };
  canvas.onpointercancel = () => {
    press = undefined;
    preview(timesOf(view.range));
  };
  canvas.onwheel = (event) => {
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    // A pinch on a touchpad arrives as the wheel with Ctrl.
    if (event.ctrlKey || event.metaKey) {
      sight.zoom(2 ** Math.max(-0.5, Math.min(0.5, -event.deltaY / 50)), fraction(event));
    } else if (sideways) sight.pan((event.deltaX || event.deltaY) / canvas.clientWidth);
    else return;
    event.preventDefault();
  };
}

export function followKeys(/** @type {HTMLElement} */ element, /** @type {TimeWindow} */ sight) {
  /** @type {Record<string, (() => void) | undefined>} */
  const actions = {
    ArrowLeft: () => sight.pan(-0.2),
    ArrowRight: () => sight.pan(0.2),
    "+": () => sight.zoom(2),
    "=": () => sight.zoom(2),
    "-": () => sight.zoom(0.5),
    Enter: () => select({ range: timesText(sight.now().start, sight.now().end) }),
    Escape: () => select({ window: "" }),
  };
  element.onkeydown = (event) => {
    const action = actions[event.key];
    // Enter belongs to the lane's name or bar that has the focus.
    const isTaken = event.defaultPrevented || (event.key === "Enter" && event.target !== element);
    if (!action || isTaken || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  };
}
