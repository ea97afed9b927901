// The boxes of a flame graph. Children are worked out when first asked for, so a draw costs
// what is visible, not what was recorded.

/** @import { Tree } from "./tree.js" */
/**
 * @typedef {object} Box
 * @property {number} frame -1 for the root
 * @property {number} node a stack that passes through it
 * @property {number} depth
 * @property {number} weight
 * @property {number} base the baseline's weight in a comparison, else 0
 * @property {Box} [parent]
 * @property {Box[]} [children]
 * @property {number[]} members bottom-up: pairs of a stack and how far up it this box is
 */
/** @typedef {{ weight: number, base: number }} Size */
/** @typedef {{ root: Box, childrenOf: (box: Box) => Box[], find: (node: number, depth: number) => Box }} Graph */

/** Both sides of a comparison take room, so that what vanished shows like what appeared. */
export const sizeOf = (/** @type {Box} */ box) => box.weight + box.base;

/**
 * @param {Tree} tree
 * @param {Float64Array} own
 * @param {Float64Array} ownBase
 * @param {boolean} bottomUp
 * @returns {Graph}
 */
export function graphOf({ frame, parent }, own, ownBase, bottomUp) {
  const total = own.slice();
  const totalBase = ownBase.slice();
  const firstChild = new Int32Array(own.length);
  const nextSibling = new Int32Array(own.length);
  /** @type {number[]} */
  const members = [];
  for (let node = own.length - 1; node > 0; node--) {
    if (!total[node] && !totalBase[node]) continue;
    const caller = parent[node];
    total[caller] += total[node];
    totalBase[caller] += totalBase[node];
    nextSibling[node] = firstChild[caller];
    firstChild[caller] = node;
    if (bottomUp && (own[node] || ownBase[node])) members.push(node, node);
  }
  /** @type {(above: Box, at: number, node: number, weight: number, base: number) => Box} */
  const boxUnder = (above, at, node, weight, base) => {
    const depth = above.depth + 1;
    return { frame: frame[at], node, depth, weight, base, parent: above, members: [] };
  };

  const callees = (/** @type {Box} */ box) => {
    const found = [];
    for (let node = firstChild[box.node]; node; node = nextSibling[node]) {
      found.push(boxUnder(box, node, node, total[node], totalBase[node]));
    }
    return found;
  };

  const callers = (/** @type {Box} */ box) => {
    /** @type {Map<number, Box>} */
    const found = new Map();
    for (let pair = 0; pair < box.members.length; pair += 2) {
      const stack = box.members[pair];
      const at = box.members[pair + 1];
      if (!at) continue;
      const child = found.get(frame[at]) ?? boxUnder(box, at, stack, 0, 0);
      found.set(frame[at], child);
      child.weight += own[stack];
      child.base += ownBase[stack];
      child.members.push(stack, parent[at]);
    }
    return [...found.values()];
  };

  const root = { frame: -1, node: 0, depth: 0, weight: total[0], base: totalBase[0], members };
  const childrenOf = (/** @type {Box} */ box) =>
    (box.children ??= (bottomUp ? callers : callees)(box).sort((a, b) => sizeOf(b) - sizeOf(a)));

  /** The box at this depth of a stack, or the nearest above it that has any weight. */
  const find = (/** @type {number} */ node, /** @type {number} */ depth) => {
    const path = [];
    for (let at = node; at > 0; at = parent[at]) path.push(frame[at]);
    /** @type {Box} */
    let box = root;
    for (const wanted of (bottomUp ? path : path.reverse()).slice(0, depth)) {
      const child = childrenOf(box).find((candidate) => candidate.frame === wanted);
      if (!child) break;
      box = child;
    }
    return box;
  };
  return { root, childrenOf, find };
}
