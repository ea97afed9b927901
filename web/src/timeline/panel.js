// The timeline: a row for each lane, with its controls and legend.

import { palette, penFor, stripes } from "../canvas.js";
import { h, showTip, whenLookChanges } from "../dom.js";
import { count } from "../format.js";
import { select, timesOf } from "../report/selection.js";
import { go, view } from "../view.js";
import { followKeys, followPointer, timeWindow } from "./gestures.js";
import { laneGroups } from "./lanes.js";
import { axisTrack, processTrack, threadTrack } from "./tracks.js";

/** @import { Report } from "../data.d.ts" */
/** @import { Group, Lane } from "./lanes.js" */
/** @import { Track } from "./tracks.js" */

const HELP =
  "Click or drag to filter the flame graph. Ctrl+scroll or + − zooms; the axis or ← → pans.";

function timelineLegend(/** @type {Report} */ { threads, processes, layers }) {
  const kinds = new Set(threads.flatMap(({ spans }) => spans.map(({ kind }) => kind)));
  /** @type {[string, string, boolean, string?][]} */
  const entries = [
    ["Task", "gradle", kinds.has("task")],
    ["Critical chain", "gradle", kinds.has("task"), "strong"],
    ["Project", "plugin", kinds.has("project")],
    ["Script", "script", kinds.has("script")],
    ["Plugin", "library", kinds.has("plugin")],
    ["Resolution", "jdk", kinds.has("resolution")],
    ["CPU", "bar", layers.some(({ id }) => id === "cpu")],
    ["Wait", "wait", layers.some(({ id }) => id === "waits"), "striped"],
    ["GC pause", "bad", processes.some(({ pauses }) => pauses.length), "tick"],
  ];
  const entry = (/** @type {typeof entries[0]} */ [name, colour, present, className = ""]) =>
    present &&
    h("span", {}, h("i", { className, style: `background-color:var(--${colour})` }), name);
  return h("div", "legend", ...entries.map(entry));
}

export function timelinePanel(/** @type {Report} */ report) {
  const sight = timeWindow(Number(report.wallMs));
  const band = h("div", "band");
  const lanes = h("div", "lanes", h("div", "over", band));
  const scroller = h(
    "div",
    {
      className: "scroller",
      tabIndex: 0,
      role: "group",
      ariaLabel: `Timeline. ${HELP} Enter selects the time in sight.`,
    },
    lanes,
  );
  /** @type {{ canvas: HTMLCanvasElement, track: Track }[]} */
  const rows = [];
  /** @type {(() => void)[]} */
  const updates = [];
  /** @type {Float64Array[]} */
  let weights = [];

  function showRange(/** @type {{ start: number, end: number } | undefined} */ range) {
    const { start, end } = sight.now();
    band.hidden = !range;
    band.style.left = `${(100 * ((range?.start ?? 0) - start)) / (end - start)}%`;
    band.style.right = `${(100 * (end - (range?.end ?? 0))) / (end - start)}%`;
  }

  /** @type {(className: string, label: HTMLElement, track: Track) => HTMLElement} */
  const row = (className, label, track) => {
    const canvas = h("canvas", { style: `height:${track.height}px` });
    const spotAt = (/** @type {number} */ time, /** @type {MouseEvent} */ event) => {
      const { start, end } = sight.now();
      return track.at(time, event.offsetY, canvas.clientWidth / (end - start));
    };
    followPointer(canvas, sight, {
      pans: className === "axis",
      hover: (time, event) =>
        showTip(event.clientX, event.clientY, ...(spotAt(time, event)?.lines ?? [])),
      click: (time, event) => select(spotAt(time, event)?.filters ?? {}),
      preview(range) {
        showTip();
        showRange(range);
      },
    });
    canvas.onpointerleave = () => showTip();
    rows.push({ canvas, track });
    return h("div", `lane ${className}`, label, canvas);
  };

  const laneRow = (/** @type {Lane} */ lane) => {
    const isChosen = () => view[lane.type] === `${lane.index}`;
    const onclick = () =>
      go({ process: "", thread: "", zoom: "", [lane.type]: isChosen() ? "" : `${lane.index}` });
    const label = h("button", { title: lane.name, onclick }, lane.name);
    updates.push(() => label.setAttribute("aria-pressed", `${isChosen()}`));
    return row(
      lane.type,
      label,
      (lane.type === "process" ? processTrack : threadTrack)(report, lane),
    );
  };

  const groupRows = (/** @type {Group} */ { process, threads, more }) => {
    const text = `${count(more.length)} ${threads.length ? "more " : ""}thread${more.length > 1 ? "s" : ""}`;
    const rest = h("details", {}, h("summary", {}, text));
    rest.ontoggle = () => {
      if (rest.children.length === 1) rest.append(...more.map(laneRow));
      show(weights);
    };
    const own = [process, ...threads].map(laneRow);
    return more.length ? [...own, rest] : own;
  };

  function paint() {
    const width = rows[0].canvas.clientWidth;
    if (!width) return;
    const { start, end } = sight.now();
    const { top, bottom } = scroller.getBoundingClientRect();
    const colour = palette();
    const shared = {
      colour,
      hatch: stripes(colour("hatch")),
      width,
      start,
      scale: width / (end - start),
      weights,
    };
    const inSight = rows.filter(({ canvas }) => {
      const box = canvas.getBoundingClientRect();
      return box.bottom > top - 100 && box.top < bottom + 100;
    });
    for (const { canvas, track } of inSight)
      track.paint({ ...shared, pen: penFor(canvas, width, track.height) });
  }

  const axisLabel = h("span", {}, report.phases.length > 0 && "Phase");
  lanes.append(row("axis", axisLabel, axisTrack(report)), ...laneGroups(report).flatMap(groupRows));
  followKeys(scroller, sight);
  scroller.onscroll = paint;
  whenLookChanges(scroller, paint);

  /** @type {(text: string, title: string, onclick: () => void) => HTMLButtonElement} */
  const button = (text, title, onclick) => h("button", { title, ariaLabel: title, onclick }, text);
  const toRange = button("Selection", "Zoom to the selection", () => go({ window: view.range }));
  const whole = button("All", "Show all the time", () => go({ window: "" }));
  const zoomIn = button("+", "Zoom in", () => sight.zoom(2));
  const zoomOut = button("−", "Zoom out", () => sight.zoom(0.5));
  const tools = h("div", "choice tools", zoomIn, zoomOut, toRange, whole);
  const help = h("p", "note", h("span", "minor", `${HELP} `), report.timelineNote);
  const element = h(
    "section",
    "timeline",
    h("div", "bar spread", tools, timelineLegend(report)),
    scroller,
    help,
  );

  function show(/** @type {Float64Array[]} */ chosen) {
    weights = chosen;
    toRange.disabled = !timesOf(view.range);
    whole.disabled = zoomOut.disabled = !view.window;
    for (const update of updates) update();
    showRange(timesOf(view.range));
    paint();
  }
  return { element, show };
}
