// What to change: findings, each with its cost, its place in the source and its fix; then settings.

import { h } from "../dom.js";
import { count, duration, share } from "../format.js";
import { hasTimeline } from "../timeline/lanes.js";
import { inspect } from "./selection.js";

/** @import { Finding, Report, Suggestion } from "../data.d.ts" */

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

function stackOf(/** @type {Finding} */ { calls, stack }) {
  const lines = calls.map((frame, at) => `${at ? " >" : "at"} ${frame}`);
  const label = `All ${count(stack.length)} frames, innermost first`;
  return h(
    "details",
    {},
    h("summary", "link", "Stack"),
    calls.length > 0 && h("pre", "calls", lines.join("\n")),
    h("details", {}, h("summary", "link", label), h("pre", {}, stack.join("\n"))),
  );
}

function suggestionCard(/** @type {Suggestion} */ { setting, savingMs, advice, caveat }) {
  return h(
    "article",
    "suggestion",
    h("div", "cost", h("strong", {}, duration(savingMs)), h("span", "note", "could be saved")),
    h(
      "div",
      "story",
      h("h3", {}, "Set ", h("code", {}, setting)),
      h("p", {}, advice),
      h("p", "caveat", h("b", {}, "Caveat "), caveat),
    ),
  );
}

/** @type {(report: Report, finding: Finding, rank: number) => HTMLElement} */
const card = (report, finding, rank) => {
  const { wallMs } = report;
  const { costMs, place, places, saving, stack } = finding;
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
      places > 1 && h("span", "note places", `in ${count(places)} files`),
    ),
    h(
      "div",
      "story",
      h("h3", {}, hasSamples ? open("flames", finding.title) : finding.title),
      finding.detail && h("p", "detail", finding.detail),
      place &&
        h("div", "place", h("div", "path", place), finding.source.length > 0 && excerpt(finding)),
      h("p", "fix", h("b", {}, "Fix "), finding.advice),
      saving && h("p", "saving", saving),
      h(
        "div",
        "actions",
        hasSamples && open("flames", "Flame graph"),
        hasSamples && hasTimeline(report) && open("timeline", "Timeline"),
        stack.length > 0 && stackOf(finding),
      ),
    ),
  );
};

export function findingList(/** @type {Report} */ report) {
  const { findings, suggestions, nothing } = report;
  return h(
    "section",
    "findings",
    h("h2", {}, "What to change"),
    ...findings.map((finding, at) => card(report, finding, at + 1)),
    ...suggestions.map(suggestionCard),
    nothing && h("p", "nothing", nothing),
  );
}
