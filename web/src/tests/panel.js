// The Tests tab: for each test task, where its time went and what each fork did when.

import { h } from "../dom.js";
import { duration } from "../format.js";
import { wordedTable } from "../report/details.js";

/** @import { TestBar, Tests, TestTask } from "../data.d.ts" */

/** @type {(task: TestTask, bars: TestBar[], number: number) => HTMLElement} */
const forkLane = ({ start, end }, bars, number) => {
  const percent = (/** @type {number} */ ms) => `${(100 * ms) / Math.max(1, end - start)}%`;
  const bar = (/** @type {TestBar} */ [part, name, from, to]) =>
    h(
      "span",
      {
        className: `part-${part}`,
        title: `${name}: ${duration(to - from)}`,
        style: `left: ${percent(from - start)}; width: ${percent(to - from)}`,
      },
      part === "tests" && name.slice(name.lastIndexOf(".") + 1),
    );
  const track = h("div", "track", ...bars.map(bar));
  return h("div", "fork", h("span", "note", `Fork ${number}`), track);
};

function testTask(/** @type {TestTask} */ task) {
  const keys = task.parts.map(([part, ms]) =>
    h("span", {}, h("i", `part-${part}`), `${part} `, h("b", {}, duration(ms))),
  );
  return h(
    "section",
    "test-task",
    h("h2", {}, task.heading),
    h("p", "test-parts", ...keys),
    ...task.forks.map((bars, at) => forkLane(task, bars, at + 1)),
    task.usage && h("p", "note", task.usage),
  );
}

export function testsPanel(/** @type {Tests} */ { tasks, tables, notes }) {
  const element = h(
    "div",
    "tests",
    ...tasks.map(testTask),
    h("div", "column details", ...tables.map(wordedTable)),
    ...notes.map((note) => h("p", "note", `Note: ${note}.`)),
  );
  return { element, show() {} };
}
