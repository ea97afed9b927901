// What colours mean: whose code a frame is.

import { amount, share } from "../format.js";

/** @import { Profile, Unit } from "../data.d.ts" */
/** @import { Box, Size } from "./boxes.js" */
/** @import { Look } from "./chart.js" */
/**
 * @typedef {object} Colouring
 * @property {(Look & { name: string })[]} legend
 * @property {(box: Box) => Look & { name: string }} of
 * @property {(box: Size, whole: Size, unit: Unit) => string} measure
 * @property {(box: Box, unit: Unit, width: number) => string} [prefix]
 */

/** In the order of `Owner` in `src/report/interactive/stacks.rs`. */
export const ORIGINS = [
  { name: "Your scripts", colour: "script", strong: true },
  { name: "Plugins", colour: "plugin" },
  { name: "Application", colour: "plugin" },
  { name: "Gradle", colour: "gradle" },
  { name: "Libraries", colour: "library" },
  { name: "JDK", colour: "jdk" },
  { name: "JVM", colour: "jvm", striped: true },
  { name: "Other", colour: "rule" },
  { name: "Your tests", colour: "tests", strong: true },
  { name: "Your product", colour: "product", strong: true },
];

/** @returns {Colouring} */
export function byOwner(/** @type {Profile} */ { origins }) {
  return {
    legend: ORIGINS.filter((_, origin) => origin !== 7 && origins.includes(origin)),
    of: (box) => ORIGINS[origins[box.frame] ?? 7],
    measure: (box, whole, unit) =>
      `${amount(box.weight, unit)} (${share(box.weight, whole.weight)})`,
  };
}
