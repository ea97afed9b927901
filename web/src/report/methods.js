// The table of hot methods, under the current filters.

import { fill, h } from "../dom.js";
import { ORIGINS } from "../flame/colouring.js";
import { chosenLayer, layerChoice, total } from "../flame/layers.js";
import { unpack, weigh } from "../flame/tree.js";
import { amount, share, shortName } from "../format.js";
import { literally } from "../search.js";
import { meter, table } from "../table.js";
import { go } from "../view.js";

/** @import { Report, Unit } from "../data.d.ts" */
/** @import { Counted } from "../flame/layers.js" */
/** @import { Tree } from "../flame/tree.js" */
/** @typedef {{ name: string, origin: string, self: number, total: number }} Method */

/**
 * For each frame, the weight of the stacks that end in it and of those that hold it.
 * @type {(tree: Tree, own: Float64Array, frameCount: number) => Float64Array[]}
 */
const costs = ({ frame, parent }, own, frameCount) => {
  const below = own.slice();
  for (let node = own.length - 1; node > 0; node--) below[parent[node]] += below[node];
  const [self, through] = [new Float64Array(frameCount), new Float64Array(frameCount)];
  // A recursive method counts once: where it is first entered.
  const open = new Int32Array(frameCount);
  for (let node = 1; node < own.length; node++) {
    for (let left = node - 1; left !== parent[node]; left = parent[left]) open[frame[left]]--;
    if (!open[frame[node]]++) through[frame[node]] += below[node];
    self[frame[node]] += own[node];
  }
  return [self, through];
};

export function methodTable(/** @type {Report} */ report) {
  const { frames, layers } = report;
  const choice = h("div");
  /** @type {{ from?: Counted, rows: Method[], unit: Unit, whole: number }} */
  let made = { rows: [], unit: "ms", whole: 0 };

  /** @type {(name: string, key: "self" | "total") => import("../table.js").Column<Method>} */
  const cost = (name, key) => ({
    name,
    value: (row) => row[key],
    cell: (row) => meter(amount(row[key], made.unit), row[key] / made.whole),
    className: "number metered",
  });
  /** @type {(name: string, key: "self" | "total") => import("../table.js").Column<Method>} */
  const percent = (name, key) => ({
    name,
    value: (row) => row[key],
    cell: (row) => share(row[key], made.whole),
    className: "number percent",
  });
  // Bottom-up puts the method in the first row, however many places call it.
  const link = (/** @type {Method} */ { name }) => {
    const onclick = () =>
      go({ tab: "flames", search: `/^${literally(name)}$/`, up: "1", zoom: "", raw: "", only: "" });
    const short = shortName(name);
    const where = name.slice(0, Math.max(0, name.length - short.length - 1));
    return h(
      "span",
      {},
      h("button", { className: "link", onclick }, short),
      " ",
      h("small", "minor", where),
    );
  };
  /** @type {import("../table.js").Column<Method>[]} */
  const columns = [
    { name: "Method", value: (row) => row.name, cell: link, className: "name" },
    { name: "Owner", value: (row) => row.origin, className: "extra word" },
    cost("Self", "self"),
    percent("Self %", "self"),
    { ...cost("Total", "total"), className: "number metered minor" },
    percent("Total %", "total"),
  ];
  const methods = table("methods", columns, "Self", { controls: choice });

  function show(/** @type {Counted[]} */ counted) {
    const at = chosenLayer(layers, counted);
    if (made.from !== counted[at]) {
      const tree = unpack(report.tree, frames.length);
      const [self, through] = costs(
        tree,
        weigh(tree, layers[at].stack, counted[at].weight),
        frames.length,
      );
      const rows = frames.flatMap((name, n) =>
        through[n]
          ? { name, origin: ORIGINS[report.origins[n]].name, self: self[n], total: through[n] }
          : [],
      );
      made = { from: counted[at], rows, unit: layers[at].unit, whole: total(counted[at].weight) };
    }
    fill(choice, layerChoice(layers, counted));
    methods.show(made.rows);
  }
  return { element: methods.element, show };
}
