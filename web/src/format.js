// Numbers as people read them.

/** @import { Unit } from "./data.d.ts" */

export const count = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;

export const plural = (/** @type {number} */ size, /** @type {string} */ noun) =>
  `${count(size)} ${noun}${size === 1 ? "" : "s"}`;

export function duration(/** @type {number} */ ms) {
  if (ms < 999.5) return `${ms < 10 ? +ms.toPrecision(2) : Math.round(ms)} ms`;
  if (ms < 119950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

/** With one more digit, in which two short builds differ. */
export function precise(/** @type {number} */ ms) {
  return ms >= 999.5 && ms < 9995 ? `${(ms / 1000).toFixed(2)} s` : duration(Math.round(ms));
}

/** A point in time, to the millisecond however late it is. */
export function moment(/** @type {number} */ ms, digits = 3) {
  const size = Math.round(Math.abs(ms));
  const minutes = size < 120000 ? 0 : Math.floor(size / 60000);
  const seconds = ((size - minutes * 60000) / 1000).toFixed(digits);
  return `${ms <= -0.5 ? "−" : ""}${minutes ? `${minutes} min ` : ""}${seconds} s`;
}

export function amount(/** @type {number} */ value, /** @type {Unit} */ unit, time = duration) {
  if (unit === "ms") return time(value);
  if (unit === "samples") return plural(value, "sample");
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, value)) / 10));
  return power
    ? `${(value / 1024 ** power).toFixed(1)} ${" KMGT"[power]}iB`
    : `${Math.round(value)} B`;
}

export function change(/** @type {number} */ delta, /** @type {Unit} */ unit) {
  return `${delta > 0 ? "+" : delta < 0 ? "−" : "±"}${amount(Math.abs(delta), unit, precise)}`;
}

export function share(/** @type {number} */ part, /** @type {number} */ whole) {
  const percent = (100 * part) / (whole || 1);
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/** A method without its package. */
export function shortName(/** @type {string} */ frame) {
  return frame.replace(/^(?:[a-z]\w*[./])+(?=[A-Z])/, "");
}
