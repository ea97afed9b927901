// Choosing among the kinds of sample.

import { h, toggle } from "../dom.js";
import { amount, change } from "../format.js";
import { go, view } from "../view.js";

/** @import { Layer } from "../data.d.ts" */
/** @typedef {ArrayLike<number>} Weights */
/** @typedef {{ weight: Weights, base?: Weights }} Counted what a layer's samples count under the filters */

export function total(/** @type {Weights} */ weights) {
  let sum = 0;
  for (let at = 0; at < weights.length; at++) sum += weights[at];
  return sum;
}

/** Each layer's total or, in a comparison, how that changed. */
const sumsOf = (/** @type {Counted[]} */ counted) =>
  counted.map(({ weight, base = [] }) => total(weight) - total(base));

/** The index of the layer that the view names, else of the one with most to show. */
export function chosenLayer(/** @type {Layer[]} */ layers, /** @type {Counted[]} */ counted) {
  const named = layers.findIndex(({ id }) => id === view.kind);
  if (named >= 0) return named;
  const sizes = sumsOf(counted).map(Math.abs);
  const first = Math.max(0, sizes.findIndex(Boolean));
  // Only waits compare with CPU time; in a comparison they are wall samples.
  const waits = layers.findIndex(({ id, base }) => id === (base ? "wall" : "waits"));
  return sizes[waits] > sizes[first] ? waits : first;
}

/** Buttons that choose a layer, each with its sum. */
export function layerChoice(/** @type {Layer[]} */ layers, /** @type {Counted[]} */ counted) {
  const chosen = chosenLayer(layers, counted);
  const buttons = sumsOf(counted).map((sum, at) => {
    const { id, name, unit, base } = layers[at];
    const figure = h("data", { value: `${sum}` }, (base ? change : amount)(sum, unit));
    return toggle(at === chosen, () => go({ kind: id, zoom: "" }), `${name} `, figure);
  });
  return h("div", "choice", ...buttons);
}
