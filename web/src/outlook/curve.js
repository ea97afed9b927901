// The build's time against the number of cores. Each doubling of them is as wide as the next.

import { h } from "../dom.js";
import { duration, moment, plural } from "../format.js";

/** @import { CoresPoint } from "../data.d.ts" */
/** @typedef {{ name: string, className: string, of: (point: CoresPoint) => number }} Series */

const PLOT_TOP = 12;
const PLOT_BOTTOM = 212;

/** @type {(tag: string, attributes: Record<string, string | number>, ...children: (Node | string)[]) => Element} */
const svg = (tag, attributes, ...children) => {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children);
  return element;
};

/** A round distance between the marks of an axis that reaches `ms`. */
function markDistance(/** @type {number} */ ms) {
  const unit = ms > 240000 ? 60000 : 1;
  const magnitude = unit * 10 ** Math.floor(Math.log10(Math.max(1, ms / unit / 4)));
  return magnitude * ([1, 2, 5].find((factor) => ms / magnitude / factor <= 5) ?? 10);
}

export function coresCurve(/** @type {CoresPoint[]} */ points, /** @type {Series[]} */ series) {
  const longest = Math.max(1, ...series.flatMap(({ of }) => points.map(of)));
  const step = markDistance(longest);
  const marks = Math.ceil(longest / step);
  const most = Math.log2(points[points.length - 1].cores);
  // Across, places are percentages, so the drawing fits any width and its text keeps its size.
  const x = (/** @type {CoresPoint} */ { cores }) => `${(100 * Math.log2(cores)) / most}%`;
  const y = (/** @type {number} */ ms) =>
    PLOT_BOTTOM - ((PLOT_BOTTOM - PLOT_TOP) * ms) / (marks * step);

  const digits = Math.max(0, 3 - Math.floor(Math.log10(step)));
  const grid = Array.from({ length: marks + 1 }, (_, mark) => [
    svg("line", { class: "grid", x2: "100%", y1: y(mark * step), y2: y(mark * step) }),
    svg(
      "text",
      { x: -10, y: y(mark * step) + 4, "text-anchor": "end" },
      moment(mark * step, digits),
    ),
  ]);
  const ticks = points
    .filter(({ cores }) => Number.isInteger(Math.log2(cores)))
    .map((point) => svg("text", { x: x(point), y: PLOT_BOTTOM + 20 }, `${point.cores}`));
  const lines = series.map(({ name, className, of }, at) => {
    const joins = points
      .slice(1)
      .map((to, from) =>
        svg("line", { x1: x(points[from]), y1: y(of(points[from])), x2: x(to), y2: y(of(to)) }),
      );
    const dots = points.map((point) => {
      const title = svg(
        "title",
        {},
        `${name}: ${duration(of(point))} on ${plural(point.cores, "core")}`,
      );
      const look =
        point.recorded && at === 0 ? { class: "recorded", r: 6 } : { class: "dot", r: 4 };
      return svg("circle", { cx: x(point), cy: y(of(point)), ...look }, title);
    });
    return svg("g", { class: className }, ...joins, ...dots);
  });
  const drawing = svg(
    "svg",
    {
      role: "img",
      "aria-label": "Time by number of cores, as in the table below",
      height: PLOT_BOTTOM + 42,
    },
    ...grid.flat(),
    ...ticks,
    svg("text", { x: "50%", y: PLOT_BOTTOM + 38 }, "cores"),
    ...lines.toReversed(),
  );
  const keys = [...series, { name: "This build", className: "recorded" }].map(
    ({ name, className }) => h("span", {}, h("i", className), name),
  );
  return h("figure", "curve", h("figcaption", "legend", ...keys), drawing);
}
