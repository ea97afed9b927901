// Paints one lane of the timeline, and says what lies at a point of it.

import { writeFitted } from "../canvas.js";
import { duration } from "../format.js";
import { phaseColour } from "../report/overview.js";
import { ownerKey, timesText } from "../report/selection.js";
import { view } from "../view.js";

/** @import { Pen } from "../canvas.js" */
/** @import { Report, Span } from "../data.d.ts" */
/** @import { Lane } from "./lanes.js" */
/**
 * @typedef {object} Sheet
 * @property {Pen} pen
 * @property {(name: string) => string} colour
 * @property {CanvasPattern} hatch
 * @property {number} width
 * @property {number} start the time at the left edge
 * @property {number} scale pixels for each millisecond
 * @property {Float64Array[]} weights
 */
/** @typedef {{ lines: string[], filters?: Record<string, string> }} Spot */
/**
 * @typedef {object} Track
 * @property {number} height
 * @property {(sheet: Sheet) => void} paint
 * @property {(time: number, y: number, scale: number) => Spot | undefined} at
 */

const SPAN_ROW = 18;
const ACTIVITY = 8;
/** Samples are 10 ms apart, so finer columns would show noise. */
const FINEST_COLUMN_MS = 50;
/** @type {Record<string, string | undefined>} */
const SPAN_COLOURS = {
  task: "gradle",
  work: "gradle",
  transform: "gradle",
  project: "plugin",
  settings: "plugin",
  "init-scripts": "plugin",
  script: "script",
  plugin: "library",
  callback: "library",
  resolution: "jdk",
  download: "jdk",
};

/** @type {(sheet: Sheet, from: number, to: number) => [number, number] | undefined} */
const place = ({ start, scale, width }, from, to) => {
  const [left, right] = [
    Math.max(0, (from - start) * scale),
    Math.min(width, (to - start) * scale),
  ];
  return right >= left
    ? [left, Math.max(0.6, right - left - (right - left > 3 ? 1 : 0))]
    : undefined;
};

/** Columns begin at multiples of their length, so that they hold still while panning. */
const columnMs = (/** @type {number} */ scale) => Math.max(FINEST_COLUMN_MS, 3 / scale);

/** @type {(report: Report, lane: Lane, length: number, weights?: Float64Array[]) => Map<number, number>} */
const busyCores = ({ layers }, lane, length, weights) => {
  const at = layers.findIndex(({ id }) => id === "cpu");
  const columns = new Map();
  for (const row of lane.cpu) {
    const column = Math.floor(Number(layers[at].start[row]) / length);
    const weight = (weights?.[at] ?? layers[at].weight)[row];
    if (weight) columns.set(column, (columns.get(column) ?? 0) + weight / length);
  }
  return columns;
};

/**
 * All CPU use in grey, and over it the part that the filters choose.
 * @type {(sheet: Sheet, report: Report, lane: Lane, bottom: number, height: number, cores: number) => void}
 */
const paintCpu = (sheet, report, lane, bottom, height, cores) => {
  const length = columnMs(sheet.scale);
  for (const weights of [undefined, sheet.weights]) {
    sheet.pen.fillStyle = sheet.colour(weights ? "bar" : "rule");
    for (const [column, busy] of busyCores(report, lane, length, weights)) {
      const x = Math.round((column * length - sheet.start) * sheet.scale);
      const right = Math.round(((column + 1) * length - sheet.start) * sheet.scale);
      const tall = Math.max(1, Math.min(1, busy / cores) * height);
      if (right > 0 && x < sheet.width) sheet.pen.fillRect(x, bottom - tall, right - x, tall);
    }
  }
};

/** @returns {Track} */
export function axisTrack(/** @type {Report} */ { phases }) {
  const paint = (/** @type {Sheet} */ sheet) => {
    const { pen, colour, start, scale, width } = sheet;
    const steps = [1, 10, 100, 1000].flatMap((ms) => [ms, 2 * ms, 5 * ms]);
    steps.push(...[10, 30, 60, 120, 300, 600, 1800].map((seconds) => seconds * 1000));
    const step = steps.find((ms) => ms * scale >= 64) ?? Math.ceil(64 / scale / 3.6e6) * 3.6e6;
    pen.fillStyle = colour("faint");
    for (let time = Math.ceil(start / step) * step; (time - start) * scale < width; time += step) {
      const x = Math.round((time - start) * scale);
      const label = step < 60000 ? `${time / 1000} s` : `${time / 60000} min`;
      pen.fillRect(x, 6, 1, 14);
      if (x + 4 + pen.measureText(label).width < width) pen.fillText(label, x + 4, 12);
    }
    for (const { name, label, spans } of phases) {
      for (const [from, to] of spans) {
        const [x, wide] = place(sheet, from, to) ?? [0, 0];
        pen.fillStyle = colour(phaseColour(name));
        pen.fillRect(x, 22, wide, SPAN_ROW);
        pen.fillStyle = colour("ink");
        if (wide > 30) writeFitted(pen, label, x + 4, 22 + SPAN_ROW / 2, wide - 8);
      }
    }
  };
  /** @type {Track["at"]} */
  const at = (time, y) => {
    const phase = phases.find(({ spans }) => spans.some(([from, to]) => from <= time && time < to));
    if (y < 22 || !phase) return undefined;
    return {
      lines: [phase.label, `${duration(phase.wallMs)} in all`],
      filters: { phase: phase.name },
    };
  };
  return { height: phases.length ? 44 : 24, paint, at };
}

/** @returns {Track} */
export function processTrack(/** @type {Report} */ report, /** @type {Lane} */ lane) {
  const height = 44;
  const sampledFrom = Math.max(0, report.processes[lane.index].sampledFrom ?? 0);
  const busiest = () =>
    Math.max(1, ...busyCores(report, lane, Number(report.wallMs) / 200).values());
  const cores = report.cores ?? Math.ceil(busiest());
  const paint = (/** @type {Sheet} */ sheet) => {
    paintCpu(sheet, report, lane, height, height - 12, cores);
    const [left, unseen] = place(sheet, 0, sampledFrom) ?? [0, 0];
    sheet.pen.fillStyle = sheet.colour("panel");
    if (sampledFrom) sheet.pen.fillRect(left, 0, unseen, height);
    sheet.pen.fillStyle = sheet.colour("faint");
    if (unseen > 90) sheet.pen.fillText("not sampled", left + 4, height / 2);
    sheet.pen.fillStyle = sheet.colour("bad");
    for (const [start, length] of lane.pauses) {
      const [x, wide] = place(sheet, start, start + length) ?? [-9, 0];
      sheet.pen.fillRect(x, 3, Math.max(1, wide), 6);
    }
  };
  /** @type {Track["at"]} */
  const at = (time, y, scale) => {
    const near = 2 / scale;
    const pause = lane.pauses.find(
      ([start, ms]) => start - near <= time && time <= start + ms + near,
    );
    if (pause && y < 12) return { lines: ["GC pause", duration(pause[1])] };
    if (time < sampledFrom) return { lines: [lane.name, "Not yet sampled"] };
    const length = columnMs(scale);
    const busy = busyCores(report, lane, length).get(Math.floor(time / length)) ?? 0;
    const text = `${busy.toFixed(1)}${report.cores ? ` of ${cores}` : ""} cores busy at ${duration(time)}`;
    return { lines: [lane.name, text], filters: { process: `${lane.index}` } };
  };
  return { height, paint, at };
}

/** @returns {Track} */
export function threadTrack(/** @type {Report} */ report, /** @type {Lane} */ lane) {
  const spansEnd = 3 + lane.depth * SPAN_ROW;
  const height = Math.max(24, spansEnd + ACTIVITY + 3);
  const strip = height - spansEnd - 3;
  const layerAt = report.layers.findIndex(({ id }) => id === "waits");
  const waits = report.layers[layerAt];
  const waitTimes = (/** @type {number} */ row) => [
    Number(waits.start[row]),
    Number(waits.start[row]) + waits.weight[row],
  ];

  const paint = (/** @type {Sheet} */ sheet) => {
    const { pen, colour } = sheet;
    for (const span of lane.spans) {
      const placed = place(sheet, span.start, span.end);
      if (!placed) continue;
      const [x, wide] = placed;
      const y = 3 + span.depth * SPAN_ROW;
      pen.globalAlpha = view.owner && view.owner !== ownerKey(span) ? 0.35 : 1;
      pen.fillStyle = colour(SPAN_COLOURS[span.kind] ?? "rule");
      pen.fillRect(x, y, wide, SPAN_ROW - 1);
      pen.fillStyle = colour("ink");
      if (span.critical) pen.fillRect(x, y + SPAN_ROW - 3, wide, 2);
      if (wide > 36) writeFitted(pen, span.name, x + 4, y + SPAN_ROW / 2 - 1, wide - 8);
    }
    for (const row of lane.waits) {
      const [from, to] = waitTimes(row);
      const [x, wide] = place(sheet, from, to) ?? [0, 0];
      pen.globalAlpha = sheet.weights[layerAt][row] ? 1 : 0.25;
      for (const style of [colour("wait"), sheet.hatch]) {
        pen.fillStyle = style;
        pen.fillRect(x, spansEnd, wide, strip);
      }
    }
    pen.globalAlpha = 1;
    paintCpu(sheet, report, lane, spansEnd + strip, strip, 1);
  };

  const ofSpan = (/** @type {Span} */ span) => ({
    lines: [
      span.name,
      `${span.kind}, ${duration(span.end - span.start)} from ${duration(span.start)}`,
      span.critical ? "On the critical chain" : "",
    ],
    filters: span.kind === "task" ? { owner: ownerKey(span) } : during(span.start, span.end),
  });
  /** @type {(start: number, end: number) => Record<string, string>} */
  const during = (start, end) => ({
    thread: `${lane.index}`,
    range: timesText(start, Math.max(end, start + 1)),
  });

  /** @type {Track["at"]} */
  const at = (time, y, scale) => {
    const depth = Math.floor((y - 3) / SPAN_ROW);
    for (const near of [0, 1 / scale]) {
      const holds = (/** @type {number[]} */ [from, to]) =>
        from - near <= time && time <= to + near;
      const span = lane.spans.find((one) => one.depth === depth && holds([one.start, one.end]));
      if (span) return ofSpan(span);
      const wait = y >= spansEnd ? lane.waits.find((row) => holds(waitTimes(row))) : undefined;
      if (wait === undefined) continue;
      const [from, to] = waitTimes(wait);
      const lines = [`Waits ${duration(to - from)}`, report.owners[waits.owner[wait]].name];
      return { lines, filters: { ...during(from, to), kind: "waits" } };
    }
    return undefined;
  };
  return { height, paint, at };
}
