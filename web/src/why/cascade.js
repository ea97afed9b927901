// A root's cascade: a tree of tasks, each with a bar of when it ran. The costliest branches have a
// row for each task, and the others share rows, so that the picture is whole at any size.

import { fill, h } from "../dom.js";
import { duration, moment, plural } from "../format.js";
import { timelineLink } from "../report/selection.js";

/** @import { Child } from "../dom.js" */
/** @import { Root, Task } from "../data.d.ts" */
/**
 * @typedef {object} Branch
 * @property {string} name
 * @property {number} ownMs
 * @property {number} costMs with all that followed it
 * @property {number} depth
 * @property {Branch} [parent]
 * @property {Branch[]} children
 */

const FIRST_TASKS = 8;
const MORE_TASKS = 40;
/** Deeper tasks name the one that they followed instead. */
const DEEPEST_INDENT = 5;

/** The root and its steps by falling cost, which puts each after the task that it followed. */
function branchesOf(/** @type {Root} */ { task, wall_ms, steps }) {
  /** @type {Map<string, Branch>} */
  const byName = new Map();
  for (const step of [{ task, wall_ms, after: "" }, ...steps]) {
    const parent = byName.get(step.after);
    const [ownMs, depth] = [step.wall_ms, parent ? parent.depth + 1 : 0];
    byName.set(step.task, { name: step.task, ownMs, costMs: ownMs, depth, parent, children: [] });
  }
  const all = [...byName.values()];
  for (const { parent, costMs } of all.toReversed()) if (parent) parent.costMs += costMs;
  all.sort((a, b) => b.costMs - a.costMs);
  for (const branch of all) branch.parent?.children.push(branch);
  return all;
}

/** @type {(root: Root, tasks: Map<string, Task>) => HTMLElement} */
export const cascade = (root, tasks) => {
  const all = branchesOf(root);
  const shown = new Set(all.slice(0, FIRST_TASKS));
  const timesOf = (/** @type {Branch[]} */ some) =>
    some.flatMap(({ name }) => tasks.get(name) ?? []);
  const from = timesOf(all).reduce((first, { start }) => Math.min(first, start), Infinity);
  const to = timesOf(all).reduce((last, one) => Math.max(last, one.start + one.durationMs), from);
  const percent = (/** @type {number} */ ms) => `${(100 * ms) / (to - from || 1)}%`;
  const element = h("div", "cascade");

  /** @type {(className: string, depth: number, branches: Branch[], ...label: Child[]) => HTMLElement} */
  const line = (className, depth, branches, ...label) => {
    const bars = h("span", "bars");
    for (const { start, durationMs } of timesOf(branches)) {
      bars.append(h("i", { style: `left:${percent(start - from)};width:${percent(durationMs)}` }));
    }
    const style = `--depth:${Math.min(depth, DEEPEST_INDENT)}`;
    const ms = branches.reduce((sum, { ownMs }) => sum + ownMs, 0);
    const name = h("span", "label", h("span", {}, ...label));
    return h("div", { className, style }, name, bars, h("data", { value: `${ms}` }, duration(ms)));
  };

  function draw() {
    /** @type {Map<Branch, Branch[]>} the hidden tasks under each that is shown */
    const folds = new Map([...shown].map((branch) => [branch, []]));
    for (const branch of all.filter((one) => !shown.has(one))) {
      const fold = folds.get(branch.parent ?? all[0]) ?? [];
      folds.set(branch, fold);
      fold.push(branch);
    }
    /** @type {(branch: Branch) => HTMLElement[]} */
    const linesOf = (branch) => {
      const { name, depth, parent, children } = branch;
      const [task, hidden] = [tasks.get(name), folds.get(branch) ?? []];
      const after = depth > DEEPEST_INDENT && h("small", {}, ` after ${parent?.name}`);
      const onclick = () => {
        for (const one of hidden.slice(0, MORE_TASKS)) shown.add(one);
        draw();
      };
      const more = h(
        "button",
        { className: "link", title: `After ${name}`, onclick },
        plural(hidden.length, "more task"),
      );
      return [
        line(depth ? "step" : "origin", depth, [branch], task ? timelineLink(task) : name, after),
        ...children.filter((child) => shown.has(child)).flatMap(linesOf),
        ...(hidden.length ? [line("step fold", depth + 1, hidden, more)] : []),
      ];
    };
    const ends = h("span", "ends", h("span", {}, moment(from)), h("span", {}, moment(to)));
    fill(element, ...linesOf(all[0]), h("div", "note", h("span", "label"), ends));
  }
  draw();
  return element;
};
