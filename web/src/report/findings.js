// The findings, each with its cost, its place in the source and its fix.

import { h } from "../dom.js";
import { duration, share } from "../format.js";
import { hasTimeline } from "../timeline/lanes.js";
import { inspect } from "./selection.js";

/** @import { Finding, Report } from "../data.d.ts" */

function excerpt(/** @type {Finding} */ { source }) {
  const lines = source.map(({ number, text, blamed }) =>
    h(
      blamed ? "mark" : "div",
      {},
      h("span", "gutter", `${number}`),
      text === null ? h("em", {}, "hidden: this line may hold a credential") : h("code", {}, text),
    ),
  );
  return h("div", "source", ...lines);
}

/** @type {(report: Report, finding: Finding, rank: number) => HTMLElement} */
const card = (report, finding, rank) => {
  const { wallMs } = report;
  const { costMs, place, stack } = finding;
  const hasSamples = finding.evidence.some((rows) => rows.length);
  const open = (/** @type {string} */ tab, /** @type {string} */ label) =>
    h("button", { className: "link", onclick: () => inspect({ tab, finding: `${rank}` }) }, label);
  return h(
    "article",
    "finding",
    h(
      "div",
      "cost",
      h("strong", {}, duration(costMs)),
      !!wallMs && costMs <= wallMs && h("span", "note", `${share(costMs, wallMs)} of total`),
    ),
    h(
      "div",
      "story",
      h("h3", {}, hasSamples ? open("flames", finding.title) : finding.title),
      finding.detail && h("p", "detail", finding.detail),
      place &&
        h("div", "place", h("div", "path", place), finding.source.length > 0 && excerpt(finding)),
      h("p", "fix", h("b", {}, "Fix "), finding.advice),
      h(
        "div",
        "actions",
        hasSamples && open("flames", "Flame graph"),
        hasSamples && hasTimeline(report) && open("timeline", "Timeline"),
        stack.length > 0 &&
          h("details", {}, h("summary", "link", "Stack"), h("pre", {}, stack.join("\n"))),
      ),
    ),
  );
};

export function findingList(/** @type {Report} */ report) {
  const { findings, layers } = report;
  const nothing = layers.length
    ? ["Nothing stands out", "No known fault costs enough here to mention."]
    : ["This recording has no samples", "So there is nothing to say about where its time went."];
  return h(
    "section",
    "findings",
    h("h2", {}, "What to change"),
    ...findings.map((finding, at) => card(report, finding, at + 1)),
    !findings.length && h("div", "empty", h("h3", {}, nothing[0]), nothing[1]),
  );
}
