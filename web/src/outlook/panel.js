// What would shorten the build: more cores, or quicker tasks.

import { h, prose } from "../dom.js";
import { duration, share } from "../format.js";
import { timelineLink } from "../report/selection.js";
import { meter } from "../table.js";
import { coresCurve } from "./curve.js";

/** @import { Child } from "../dom.js" */
/** @import { Outlook, Task } from "../data.d.ts" */
/** @import { Series } from "./curve.js" */

const MOST_LEVERS = 15;

/** @type {(columns: [name: string, className: string][], rows: Child[][]) => HTMLElement} */
const plainTable = (columns, rows) => {
  const head = h("tr", {}, ...columns.map(([name, className]) => h("th", className, name)));
  const line = (/** @type {Child[]} */ cells) =>
    h("tr", {}, ...cells.map((cell, at) => h("td", columns[at][1], cell)));
  return h("table", {}, h("thead", {}, head), h("tbody", {}, ...rows.map(line)));
};

function machines(/** @type {Outlook} */ { cores, enough }) {
  /** @type {Series[]} */
  const series = [{ name: "Same settings", className: "same", of: (point) => point.predicted_ms }];
  if (cores.some((point) => point.parallel_ms !== null)) {
    const name = "Parallel, a worker a core";
    series.push({
      name,
      className: "parallel",
      of: (point) => point.parallel_ms ?? point.predicted_ms,
    });
  }
  const rows = cores.map((point) => [
    h("span", {}, `${point.cores}`, point.recorded && h("small", {}, " this build")),
    `${point.workers}`,
    ...series.map(({ of }) => duration(of(point))),
  ]);
  /** @type {[string, string][]} */
  const times = series.map(({ name }) => [name, "time"]);
  return h(
    "section",
    "machines",
    h("h2", {}, "On other machines ", h("small", {}, "predicted")),
    enough && h("p", {}, enough),
    coresCurve(cores, series),
    plainTable([["Cores", ""], ["Workers", "time"], ...times], rows),
  );
}

/** @type {(outlook: Outlook, tasks: Task[]) => HTMLElement} */
const leverList = ({ levers, actual_ms, all_tasks_tried }, tasks) => {
  const worthwhile = levers.filter(({ saving_ms }) => saving_ms >= actual_ms / 100);
  const rows = worthwhile.slice(0, MOST_LEVERS).map(({ task, wall_ms, saving_ms }) => {
    const known = tasks.find(({ name }) => name === task);
    return [
      known ? timelineLink(known) : task,
      duration(wall_ms),
      meter(duration(saving_ms), saving_ms / levers[0].saving_ms),
      share(saving_ms, actual_ms),
    ];
  });
  /** @type {[string, string][]} */
  const columns = [
    ["Task", "name"],
    ["Took", "number"],
    ["Saves", "number metered"],
    ["Of the build", "number percent minor"],
  ];
  const note =
    "A task saves less than it took where another path becomes the longest. Each is judged alone, so savings can't be added.";
  return h(
    "section",
    "levers",
    h("h2", {}, "If one task took no time ", h("small", {}, "predicted")),
    rows.length ? plainTable(columns, rows) : h("p", {}, "None would save 1% of the build."),
    rows.length > 0 && h("p", "note", note),
    !all_tasks_tried && h("p", "note", "Of so many tasks, only the most promising were tried."),
  );
};

export function outlookPanel(/** @type {Outlook} */ outlook, /** @type {Task[]} */ tasks) {
  const { actual_ms, outside_tasks_ms, assumptions } = outlook;
  const summary = `${duration(outside_tasks_ms)} of the build's ${duration(actual_ms)} is outside tasks, where workers don't help. \`gprof what-if\` predicts other changes.`;
  const element = h(
    "div",
    "outlook details",
    h("p", "summary", ...prose(summary)),
    machines(outlook),
    h(
      "div",
      "column",
      leverList(outlook, tasks),
      h(
        "section",
        "assumptions",
        h("h2", {}, "It assumes"),
        h("ul", {}, ...assumptions.map((line) => h("li", {}, ...prose(line)))),
      ),
    ),
  );
  return { element, show() {} };
}
