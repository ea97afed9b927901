// The page of `gprof diff --format html`.

import { chip } from "./chip.js";
import { fill, h, prose, toggle } from "./dom.js";
import { byChange } from "./flame/difference.js";
import { flamePanel } from "./flame/panel.js";
import { change, precise } from "./format.js";
import { literally } from "./search.js";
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

const sampled = new Set(data.parts.flat());
const frames = new Set(data.frames);

/** A row's name opens its stacks, if it has any. A frame's shows its callers. */
function nameCell(/** @type {Change} */ { name, key }) {
  if (!(key ? sampled.has(key) : frames.has(name))) return name;
  const [part, search, up] = key ? [key, "", ""] : ["", `/^${literally(name)}$/`, "1"];
  // The tables count CPU time and waits together.
  const onclick = () => go({ tab: FLAME_TAB, kind: "wall", part, search, up, zoom: "", only: "" });
  return h("button", { className: "link", onclick }, name);
}

/** The page's own figures have a true minus sign, so those in its sentences get one too. */
const sentence = (/** @type {string} */ text) => prose(text.replace(/(?<=[ (])-(?=\d)/g, "−"));

function changeTable(/** @type {Comparison["tables"][0]} */ { title, note, changes }) {
  const largest = changes.reduce((most, row) => Math.max(most, Math.abs(delta(row))), 0);
  /** @type {import("./table.js").Column<Change>[]} */
  const columns = [
    { name: "Name", value: (row) => row.name, cell: nameCell, className: "name" },
    { name: "Kind", value: (row) => row.kind, className: "minor" },
    {
      name: "Base",
      value: (row) => row.base_ms,
      cell: (row) => precise(row.base_ms),
      className: "number minor",
    },
    {
      name: "New",
      value: (row) => row.new_ms,
      cell: (row) => precise(row.new_ms),
      className: "number minor",
    },
    { name: "Change", value: delta, cell: (row) => change(delta(row), "ms"), className: "number" },
    {
      name: "Size",
      value: (row) => Math.abs(delta(row)),
      cell: (row) =>
        meter("", Math.abs(delta(row)) / largest, delta(row) > 0 ? "grew" : "shrank striped"),
      className: "number size",
    },
  ];
  const hasKinds = changes.some((row) => row.kind);
  const shown = columns.filter(({ name }) => hasKinds || name !== "Kind");
  const { element, show } = table(title.toLowerCase(), shown, "Size", {
    controls: h("span", "note", note),
  });
  return { name: title, element, show: () => show(changes) };
}

const flames = flamePanel(data, byChange);
const filters = h("div", { className: "bar", role: "group", ariaLabel: "Filters" });
/** @type {{ part?: string, counted: import("./flame/layers.js").Counted[] }} */
let chosen = { counted: data.layers };

function showFlames() {
  const { part } = view;
  if (part !== chosen.part) {
    const wanted = data.parts.map((keys) => !part || keys.includes(part));
    const counted = data.layers.map((layer) => {
      const kept = (/** @type {number[]} */ weights) =>
        weights.map((weight, row) => (wanted[layer.part[row]] ? weight : 0));
      return { weight: kept(layer.weight), base: kept(layer.base) };
    });
    chosen = { part, counted };
  }
  const row = data.tables.flatMap(({ changes }) => changes).find(({ key }) => key === part);
  filters.hidden = !part;
  fill(filters, part && chip("part", part.split(" ")[0].replace("jvm", "JVM"), row?.name));
  flames.show(chosen.counted);
}

const tabs = [
  ...data.tables.filter(({ changes }) => changes.length).map(changeTable),
  {
    name: FLAME_TAB,
    element: h(
      "div",
      "flame",
      filters,
      flames.element,
      ...[WIDTHS, ...data.notes].map((n) => h("p", "note", n)),
    ),
    show: showFlames,
  },
];
const tabBar = h("nav", { className: "tabs", ariaLabel: "Views" });
const verdict = h("span", `badge ${data.verdict}`, `${SIGNS[data.verdict] ?? "?"} ${data.badge}`);
const header = h(
  "header",
  {},
  h("div", "headline", h("h1", {}, data.title), verdict),
  h("p", "facts", ...data.facts.map((fact) => h("span", {}, fact))),
  h("p", "summary change", ...sentence(data.headline)),
  h("p", "summary cause", ...sentence(data.cause)),
  h("ul", "explanations", ...data.explanations.map((line) => h("li", {}, ...sentence(line)))),
  ...data.warnings.map((warning) => h("p", "warning", ...sentence(warning))),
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
