// The flame graph with its controls: kind, direction, search, legend and breadcrumb.

import { fill, h, toggle } from "../dom.js";
import { amount, shortName } from "../format.js";
import { go, view } from "../view.js";
import { graphOf, sizeOf } from "./boxes.js";
import { flameChart } from "./chart.js";
import { heaviest, unpack, weigh, weightThrough } from "./tree.js";

/** @import { Layer, Profile } from "../data.d.ts" */
/** @import { Box } from "./boxes.js" */
/** @import { Colouring } from "./colouring.js" */
/** @typedef {ArrayLike<number> & Iterable<number>} Weights */

export const literally = (/** @type {string} */ text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** Text in any case and with dots for slashes, or a regular expression between slashes. */
export function matcher(/** @type {string} */ query) {
  let pattern = new RegExp(query.split(/[./]/).map(literally).join("[./]"), "i");
  try {
    if (/^\/.+\/$/.test(query)) pattern = new RegExp(query.slice(1, -1), "i");
  } catch {
    // Not an expression after all.
  }
  return (/** @type {string} */ name) => pattern.test(name);
}

export function total(/** @type {Weights} */ weights) {
  let sum = 0;
  for (let at = 0; at < weights.length; at++) sum += weights[at];
  return sum;
}

/** The index of the layer that the view names, else of the first that has any weight. */
export function chosenLayer(/** @type {Layer[]} */ layers, /** @type {Weights[]} */ weights) {
  const named = layers.findIndex(({ id }) => id === view.kind);
  return named < 0 ? Math.max(0, weights.findIndex(total)) : named;
}

/** Buttons that choose a layer, each with its total. */
export function layerChoice(/** @type {Layer[]} */ layers, /** @type {Weights[]} */ weights) {
  const chosen = chosenLayer(layers, weights);
  const buttons = layers.map(({ id, name, unit }, at) => {
    const sum = total(weights[at]);
    const choose = () => go({ kind: id, zoom: "" });
    return toggle(
      at === chosen,
      choose,
      `${name} `,
      h("data", { value: `${sum}` }, amount(sum, unit)),
    );
  });
  return h("div", "choice", ...buttons);
}

/** @type {(key: string, usual: string, other: string) => HTMLElement} */
const eitherOr = (key, usual, other) =>
  h(
    "div",
    "choice",
    toggle(!view[key], () => go({ [key]: "", zoom: "" }), usual),
    toggle(!!view[key], () => go({ [key]: "1", zoom: "" }), other),
  );

export function flamePanel(/** @type {Profile} */ profile, /** @type {Colouring} */ colouring) {
  const { frames, layers } = profile;
  const chart = flameChart();
  const choices = h("div", "bar");
  const search = h("input", {
    type: "search",
    placeholder: "Search frames",
    ariaLabel: "Search frames",
  });
  search.oninput = () => go({ search: search.value }, !!view.search);
  const matched = h("output", "matched");
  const widest = h("button", "link", "Zoom to widest");
  search.onkeydown = (event) =>
    event.key === "Enter" && !widest.hidden ? widest.click() : undefined;
  const legend = h("div", "legend");
  const crumbs = h("nav", { className: "crumbs", ariaLabel: "Zoom" });
  const empty = h(
    "p",
    "empty",
    layers.length ? "No samples of this kind here." : "This recording has no samples.",
  );
  const controls = h("div", "bar spread", choices, h("div", "bar search", matched, widest, search));
  const key = h("div", "bar spread", crumbs, legend);
  const element = h("section", "flame", layers.length > 0 && controls, key, chart.element, empty);
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target instanceof HTMLInputElement || !search.offsetParent)
      return;
    event.preventDefault();
    search.focus();
  });

  /** @type {(layer: Layer, weights: Weights) => typeof model} */
  const build = (layer, weights) => {
    const raw = view.raw && profile.raw;
    const tree = unpack(raw || profile.tree, frames.length);
    const stacks = (raw && layer.rawStack) || layer.stack;
    const own = weigh(tree, stacks, weights);
    const ownBase = weigh(tree, layer.base ? stacks : [], layer.base ?? []);
    return { tree, own, ownBase, graph: graphOf(tree, own, ownBase, !!view.up) };
  };
  /** @type {{ tree: import("./tree.js").Tree, own: Float64Array, ownBase: Float64Array, graph: import("./boxes.js").Graph }} */
  let model;
  /** @type {unknown[]} */
  let builtFrom = [];

  const nameOf = (/** @type {Box} */ box) => frames[box.frame] ?? "all";
  const zoom = (/** @type {Box} */ box) =>
    go({ zoom: box.depth ? `${box.node}.${box.depth}` : "" });

  function showCrumbs(/** @type {Box} */ top) {
    const path = [];
    for (let box = /** @type {Box | undefined} */ (top); box; box = box.parent) path.unshift(box);
    const crumb = (/** @type {Box} */ box) =>
      h("button", { title: nameOf(box), onclick: () => zoom(box) }, shortName(nameOf(box)));
    const rest = path.slice(1);
    fill(
      crumbs,
      crumb(path[0]),
      rest.length > 3 && h("span", {}, "…"),
      ...rest.slice(-3).map(crumb),
    );
  }

  /** @param {Weights[]} weights for each layer, what each sample counts under the filters */
  function show(weights) {
    const at = chosenLayer(layers, weights);
    const layer = layers[at];
    const inputs = [weights[at], view.raw, view.up];
    if (layer && inputs.some((input, n) => input !== builtFrom[n]))
      model = build(layer, weights[at]);
    builtFrom = inputs;
    fill(
      choices,
      layerChoice(layers, weights),
      eitherOr("up", "Top-down", "Bottom-up"),
      profile.raw && eitherOr("raw", "Cleaned", "Raw"),
    );
    search.value = view.search ?? "";
    matched.value = "";
    widest.hidden = true;
    empty.hidden = !!model && sizeOf(model.graph.root) > 0;
    key.hidden = chart.element.hidden = !empty.hidden;
    if (!empty.hidden) return;

    const { tree, own, ownBase, graph } = model;
    const measure = (/** @type {{ weight: number, base: number }} */ box) =>
      colouring.measure(box, graph.root, layer.unit);
    const marked = view.search ? frames.map(matcher(view.search)) : undefined;
    if (marked) {
      const weight = weightThrough(tree, own, marked);
      const base = layer.base ? weightThrough(tree, ownBase, marked) : 0;
      matched.value = weight + base ? `Matched ${measure({ weight, base })}` : "No match";
      widest.hidden = weight + base === 0;
      widest.onclick = () => go({ up: "", zoom: heaviest(tree, [own, ownBase], marked).join(".") });
    }
    const entries = colouring.legend.map(({ name, colour, striped, strong }) => {
      const only = view.only === name;
      const className = striped ? "striped" : strong ? "strong" : "";
      const swatch = h("i", { className, style: `background-color:var(--${colour})` });
      return toggle(only, () => go({ only: only ? "" : name }), swatch, name);
    });
    fill(legend, ...entries);
    const [node, depth] = (view.zoom ?? "0.0").split(".").map(Number);
    const top = graph.find(node, depth);
    showCrumbs(top);
    chart.show({
      graph,
      top,
      zoom,
      look(box) {
        const look = colouring.of(box);
        if (marked?.[box.frame]) return { colour: "match", strong: true };
        return marked || (view.only && view.only !== look.name) ? { ...look, faded: true } : look;
      },
      label: (box) =>
        box === top
          ? `${shortName(nameOf(box))}   ${measure(box)}`
          : (colouring.prefix?.(box, layer.unit) ?? "") + shortName(nameOf(box)),
      describe: (box) => [nameOf(box), measure(box), colouring.of(box).name],
    });
  }
  return { element, show };
}
