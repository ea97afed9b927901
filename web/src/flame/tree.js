// The tree of all stacks, as arrays indexed by node. Parents come before their children.

/** @import { PackedTree } from "../data.d.ts" */
/** @typedef {{ frame: Int32Array, parent: Int32Array }} Tree */

/** @type {Map<PackedTree, Tree>} */
const unpacked = new Map();

export function unpack(/** @type {PackedTree} */ packed, /** @type {number} */ frameCount) {
  const known = unpacked.get(packed);
  if (known) return known;
  const size = packed.frames.length + 1;
  const frame = new Int32Array(size).fill(-1);
  const parent = new Int32Array(size);
  const lastCallee = new Int32Array(frameCount + 1);
  for (let node = 1; node < size; node++) {
    let caller = node - 1;
    for (let rise = packed.rises[caller]; rise > 0; rise--) caller = parent[caller];
    const slot = frame[caller] + 1;
    lastCallee[slot] = packed.frames[node - 1] || lastCallee[slot];
    frame[node] = lastCallee[slot] - 1;
    parent[node] = caller;
  }
  unpacked.set(packed, { frame, parent });
  return { frame, parent };
}

/**
 * The weight that ends at each node.
 * @type {(tree: Tree, stacks: number[], weights: ArrayLike<number>) => Float64Array}
 */
export const weigh = (tree, stacks, weights) => {
  const own = new Float64Array(tree.frame.length);
  for (let at = 0; at < stacks.length; at++) own[stacks[at]] += weights[at];
  return own;
};

/**
 * The weight of the stacks that hold a marked frame, each counted once.
 * @type {(tree: Tree, own: Float64Array, marked: boolean[]) => number}
 */
export const weightThrough = ({ frame, parent }, own, marked) => {
  const hit = new Uint8Array(own.length);
  let sum = 0;
  for (let node = 1; node < own.length; node++) {
    if (hit[parent[node]] || marked[frame[node]]) {
      hit[node] = 1;
      sum += own[node];
    }
  }
  return sum;
};

/**
 * The heaviest node with a marked frame, and its depth.
 * @type {(tree: Tree, sides: Float64Array[], marked: boolean[]) => [number, number]}
 */
export const heaviest = ({ frame, parent }, [own, ownBase], marked) => {
  const below = own.map((weight, node) => weight + ownBase[node]);
  let best = 0;
  for (let node = below.length - 1; node > 0; node--) {
    below[parent[node]] += below[node];
    if (marked[frame[node]] && (!best || below[node] >= below[best])) best = node;
  }
  let depth = 0;
  for (let node = best; node; node = parent[node]) depth++;
  return [best, depth];
};
