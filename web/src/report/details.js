// The tables that explain the build's larger parts. Their words come with the data.

import { h } from "../dom.js";

/** @import { Report, WordedTable } from "../data.d.ts" */

export function wordedTable(/** @type {WordedTable} */ { heading, columns, rows }) {
  const classes = columns.map(([, isNumber], at) =>
    isNumber ? "number" : at === columns.length - 1 ? "name" : "phrase",
  );
  const line = (/** @type {"th" | "td"} */ tag, /** @type {string[]} */ cells) =>
    h("tr", {}, ...cells.map((cell, at) => h(tag, classes[at], cell)));
  const names = columns.map(([name]) => name);
  const body = h("tbody", {}, ...rows.map((row) => line("td", row)));
  return h(
    "section",
    {},
    h("h2", {}, heading),
    h("table", {}, h("thead", {}, line("th", names)), body),
  );
}

export function details(/** @type {Report} */ { tables }) {
  return tables.length > 0 && h("div", "column details", ...tables.map(wordedTable));
}
