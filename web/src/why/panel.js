// Why tasks ran: a card for each root, with faults apart from ordinary changes.

import { chip } from "../chip.js";
import { fill, h, prose } from "../dom.js";
import { count, duration, plural } from "../format.js";
import { timelineLink } from "../report/selection.js";
import { view } from "../view.js";
import { cascade } from "./cascade.js";
import { faultBadge, inputList, shortList } from "./reasons.js";

/** @import { Report, Root, Task } from "../data.d.ts" */

const CARDS = 15;

const costOf = (/** @type {Root[]} */ roots) => roots.reduce((sum, root) => sum + root.cost_ms, 0);

/** Roots that say the same share a card, as all the tasks of a first build do. */
function alike(/** @type {Root[]} */ roots) {
  /** @type {Map<Root | string, Root[]>} */
  const groups = new Map();
  for (const root of roots) {
    const { steps, inputs, message, location, advice } = root;
    const key = steps.length + inputs.length ? root : JSON.stringify([message, location, advice]);
    const group = groups.get(key) ?? [];
    groups.set(key, group);
    group.push(root);
  }
  return [...groups.values()].sort((a, b) => costOf(b) - costOf(a));
}

/** @type {(roots: Root[], tasks: Map<string, Task>) => HTMLElement} */
const rootCard = (roots, tasks) => {
  const [root] = roots;
  const { message, is_fault, ran, steps, location, advice } = root;
  const did = ran ? "ran" : "made others run";
  const who =
    roots.length > 1 ? `${count(roots.length)} tasks ${did}, each` : `${root.task} ${did}`;
  const member = (/** @type {Root} */ { task, wall_ms }) => {
    const known = tasks.get(task);
    return h("div", {}, known ? timelineLink(known) : task, ` ${duration(wall_ms)}`);
  };
  return h(
    "article",
    is_fault ? "root fault" : "root",
    h(
      "div",
      "cost",
      h("strong", {}, duration(costOf(roots))),
      h("span", "note", `in ${plural(roots.length - +!ran + steps.length, "task")}`),
    ),
    h(
      "div",
      "story",
      h("h3", {}, ...prose(`${who} because ${message} `), is_fault && faultBadge()),
      roots.length > 1 ? shortList(roots, member) : inputList(root),
      location && h("div", "place", h("div", "path", location)),
      advice && h("p", is_fault ? "fix" : "", is_fault && h("b", {}, "Fix "), ...prose(advice)),
      steps.length > 0 && cascade(root, tasks),
    ),
  );
};

/** @type {(title: string, note: string, roots: Root[], tasks: Map<string, Task>) => HTMLElement | false} */
const rootList = (title, note, roots, tasks) => {
  const [groups, cards] = [alike(roots), h("div")];
  const more = h("button", "link more");
  const extend = () => {
    cards.append(...groups.splice(0, CARDS).map((group) => rootCard(group, tasks)));
    more.hidden = groups.length === 0;
    more.textContent = `Show ${count(Math.min(CARDS, groups.length))} more of ${count(groups.length)}`;
  };
  more.onclick = extend;
  extend();
  const heading = h("h2", {}, title, " ", h("small", {}, note));
  return roots.length > 0 && h("section", {}, heading, cards, more);
};

function rootSummary(/** @type {Root[]} */ roots) {
  const followers = roots.reduce((sum, { steps }) => sum + steps.length, 0);
  const own = plural(roots.filter(({ ran }) => ran).length, "task");
  const faults = roots.filter(({ is_fault }) => is_fault);
  const verdict = faults.length
    ? `${plural(faults.length, "fault")} cost ${duration(costOf(faults))}.`
    : "No fault was found.";
  return `${own} had a reason to run${followers ? `, and ${count(followers)} more followed` : ""}. ${verdict}`;
}

export function whyPanel(/** @type {Report} */ { roots, tasks }) {
  const byName = new Map(tasks.map((task) => [task.name, task]));
  const lists = (/** @type {Root[]} */ some) => [
    rootList(
      "Faults",
      "work that a fix would spare",
      some.filter((root) => root.is_fault),
      byName,
    ),
    rootList(
      "Ordinary reasons",
      "such as an edit or a first build",
      some.filter((root) => !root.is_fault),
      byName,
    ),
  ];
  const note = "Times add up the tasks, so those that ran side by side each count in full.";
  const whole = [h("p", "summary", rootSummary(roots)), ...lists(roots), h("p", "note", note)];
  const element = h("div", "roots");
  function show() {
    const chosen = roots.filter(({ task }) => task === view.root);
    if (chosen.length)
      fill(element, h("div", "bar", chip("root", "Root", view.root)), ...lists(chosen));
    else fill(element, ...whole);
  }
  return { element, show };
}
