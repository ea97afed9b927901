// The flame graph with its controls: kind, direction, search, legend and breadcrumb.

import { fill, h, toggle } from "../dom.js";
import { shortName } from "../format.js";
import { matcher } from "../search.js";
import { go, view } from "../view.js";
import { graphOf, sizeOf } from "./boxes.js";
import { flameChart } from "./chart.js";
import { chosenLayer, layerChoice } from "./layers.js";
import { heaviest, unpack, weigh, weightThrough } from "./tree.js";

/** @import { Layer, Profile } from "../data.d.ts" */
/** @import { Box, Graph } from "./boxes.js" */
/** @import { Colouring } from "./colouring.js" */
/** @import { Weights } from "./layers.js" */
/** @import { Tree } from "./tree.js" */
/** @typedef {{ tree: Tree, own: Float64Array, ownBase: Float64Array, graph: Graph }} Model */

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

  /** @type {(layer: Layer, weights: Weights) => Model} */
  const build = (layer, weights) => {
    const raw = view.raw && profile.raw;
    const tree = unpack(raw || profile.tree, frames.length);
    const stacks = (raw && layer.rawStack) || layer.stack;
    const own = weigh(tree, stacks, weights);
    const ownBase = weigh(tree, layer.base ? stacks : [], layer.base ?? []);
    return { tree, own, ownBase, graph: graphOf(tree, own, ownBase, !!view.up) };
  };
  /** @type {Model} */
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
      label: (box, width) =>
        box === top
          ? `${shortName(nameOf(box))}   ${measure(box)}`
          : (colouring.prefix?.(box, layer.unit, width) ?? "") + shortName(nameOf(box)),
      describe: (box) => [nameOf(box), measure(box), colouring.of(box).name],
    });
  }
  return { element, show };
}
