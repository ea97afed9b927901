// The page of `gprof diff --format html`.

import { fill, h, toggle } from "./dom.js";
import { byChange } from "./flame/difference.js";
import { flamePanel } from "./flame/panel.js";
import { change, duration } from "./format.js";
import { meter, table } from "./table.js";
import { follow, go, view } from "./view.js";

/** @import { Change, Comparison } from "./data.d.ts" */

/** @type {Comparison} */
const data = Reflect.get(window, "embedded");
const FLAME_TAB = "Flame graph";
const WIDTHS =
  "A box is as wide as both sides together, so what vanished shows like what appeared. “Much” is double or half.";
/** @type {Record<string, string | undefined>} */
const SIGNS = { slower: "▲", faster: "▼", unchanged: "=" };

const delta = (/** @type {Change} */ row) => row.new_ms - row.base_ms;

function changeTable(/** @type {Comparison["tables"][0]} */ { title, changes }) {
  const largest = changes.reduce((most, row) => Math.max(most, Math.abs(delta(row))), 0);
  /** @type {import("./table.js").Column<Change>[]} */
  const columns = [
    { name: "Name", value: (row) => row.name, className: "name" },
    { name: "Kind", value: (row) => row.kind, className: "minor" },
    {
      name: "Base",
      value: (row) => row.base_ms,
      cell: (row) => duration(row.base_ms),
      className: "number minor",
    },
    {
      name: "New",
      value: (row) => row.new_ms,
      cell: (row) => duration(row.new_ms),
      className: "number",
    },
    {
      name: "Change",
      value: (row) => Math.abs(delta(row)),
      cell: (row) =>
        meter(
          change(delta(row), "ms"),
          Math.abs(delta(row)) / largest,
          delta(row) > 0 ? "grew" : "shrank striped",
        ),
      className: "number metered",
    },
  ];
  const hasKinds = changes.some((row) => row.kind);
  const shown = columns.filter(({ name }) => hasKinds || name !== "Kind");
  const { element, show } = table(title.toLowerCase(), shown, "Change");
  return { name: title, element, show: () => show(changes) };
}

const flames = flamePanel(data, byChange);
const tabs = [
  ...data.tables.filter(({ changes }) => changes.length).map(changeTable),
  {
    name: FLAME_TAB,
    element: h(
      "div",
      "flame",
      flames.element,
      ...[WIDTHS, ...data.notes].map((n) => h("p", "note", n)),
    ),
    show: () => flames.show(data.layers.map((layer) => layer.weight)),
  },
];
const tabBar = h("nav", { className: "tabs", ariaLabel: "Views" });
const verdict = h("span", `badge ${data.verdict}`, `${SIGNS[data.verdict] ?? "?"} ${data.badge}`);
const header = h(
  "header",
  {},
  h("div", "headline", h("h1", {}, data.title), verdict),
  h("p", "summary", data.summary),
  ...data.warnings.map((warning) => h("p", "warning", warning)),
  tabBar,
);
document.body.append(h("div", "page", header, h("main", {}, ...tabs.map((tab) => tab.element))));

follow(() => {
  const current = tabs.find(({ name }) => name === view.tab) ?? tabs[0];
  const open = (/** @type {string} */ tab) => go({ tab, sort: "", reverse: "", filter: "" });
  fill(tabBar, ...tabs.map(({ name }) => toggle(name === current.name, () => open(name), name)));
  for (const tab of tabs) tab.element.hidden = tab !== current;
  current.show();
});
