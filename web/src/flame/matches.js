// What a search finds in the samples on show, and where else it would find more.

import { h } from "../dom.js";
import { share } from "../format.js";
import { go, view } from "../view.js";
import { total } from "./layers.js";
import { innermost, unpack } from "./tree.js";

/** @import { Layer, Profile } from "../data.d.ts" */
/** @import { Counted } from "./layers.js" */

/** The cleaned or the raw tree, and each layer's stacks in it. */
export function treeOf(/** @type {Profile} */ profile, /** @type {boolean} */ wantsRaw) {
  const raw = wantsRaw && profile.raw;
  return {
    tree: unpack(raw || profile.tree, profile.frames.length),
    stacksOf: (/** @type {Layer} */ layer) => (raw && layer.rawStack) || layer.stack,
  };
}

/** @type {(profile: Profile, marked: boolean[], raw: boolean) => (at: number, counted: Counted) => { weight: number, base: number }} */
const matchedWeight = (profile, marked, raw) => {
  const { tree, stacksOf } = treeOf(profile, raw);
  const found = innermost(tree, marked);
  return (at, { weight, base }) => {
    const sums = { weight: 0, base: 0 };
    stacksOf(profile.layers[at]).forEach((stack, row) => {
      if (!found[stack]) return;
      sums.weight += weight[row];
      sums.base += base?.[row] ?? 0;
    });
    return sums;
  };
};

/**
 * The weight of the stacks that hold a marked frame, each counted once, and ways to more of them.
 * @param {Profile} profile
 * @param {boolean[]} marked
 * @param {Counted[]} counted
 * @param {number} shown the layer on show
 */
export function matchesOf(profile, marked, counted, shown) {
  const inTree = matchedWeight(profile, marked, !!view.raw);
  const sharesIn = (/** @type {typeof inTree} */ matched) =>
    counted.map((layer, at) => {
      const { weight, base } = matched(at, layer);
      return (weight + base) / (total(layer.weight) + total(layer.base ?? []) || 1);
    });
  /** @type {(shares: number[], least: number, raw?: string, suffix?: string) => HTMLElement[]} */
  const links = (shares, least, raw, suffix = "") =>
    profile.layers.flatMap(({ id, name }, at) => {
      const onclick = () => go({ kind: id, raw, zoom: "" });
      const label = `${share(shares[at], 1)} of ${name}${suffix}`;
      return shares[at] > least ? h("button", { className: "link", onclick }, label) : [];
    });

  const shares = sharesIn(inTree);
  /** @type {(HTMLElement | string)[]} */
  let elsewhere = links(shares, 2 * shares[shown], view.raw);
  if (!shares.some(Boolean) && marked.includes(true)) {
    const other = sharesIn(matchedWeight(profile, marked, !view.raw));
    elsewhere = view.raw ? links(other, 0, "", ", cleaned") : links(other, 0, "1", ", raw");
    if (!elsewhere.length) elsewhere = ["samples that the filters leave out"];
  }
  return { ...inTree(shown, counted[shown]), elsewhere };
}
