// What colours mean in a comparison. Signs and stripes say the same.

import { amount, change, precise } from "../format.js";

/** @import { Colouring } from "./colouring.js" */

const CHANGES = [
  { name: "Much more", colour: "much-more" },
  { name: "More", colour: "more" },
  { name: "Within 10%", colour: "rule" },
  { name: "Less", colour: "less", striped: true },
  { name: "Much less", colour: "much-less", striped: true },
];

/** @type {Colouring} */
export const byChange = {
  legend: CHANGES,
  of({ weight, base }) {
    if (Math.abs(weight - base) <= 0.1 * base) return CHANGES[2];
    if (weight > base) return CHANGES[weight >= 2 * base ? 0 : 1];
    return CHANGES[base >= 2 * weight ? 4 : 3];
  },
  measure: ({ weight, base }, _, unit) =>
    `${amount(base, unit, precise)} → ${amount(weight, unit, precise)} (${change(weight - base, unit)})`,
  prefix({ weight, base }, unit, width) {
    if (weight === base) return "";
    return width > 160 ? `${change(weight - base, unit)}  ` : weight > base ? "+ " : "− ";
  },
};
