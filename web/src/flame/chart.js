// Lays out boxes, paints the rows in sight, and follows the pointer and the arrow keys.

import { palette, penFor, stripes, writeFitted } from "../canvas.js";
import { h, showTip, whenLookChanges } from "../dom.js";
import { sizeOf } from "./boxes.js";

/** @import { Box, Graph } from "./boxes.js" */
/** @typedef {{ colour: string, strong?: boolean, striped?: boolean, faded?: boolean }} Look */
/**
 * @typedef {object} Scene
 * @property {Graph} graph
 * @property {Box} top the box that fills the width
 * @property {string} query
 * @property {(box: Box) => boolean} isMatch
 * @property {(box: Box) => Look} look
 * @property {(box: Box, width: number) => string} label
 * @property {(box: Box) => string[]} describe
 * @property {(box: Box) => void} zoom
 */
/** @typedef {{ box: Box, x: number, width: number }} Placed */

const ROW = 20;

export function flameChart() {
  const canvas = h("canvas", {
    tabIndex: 0,
    role: "application",
    ariaLabel: "Flame graph. Arrow keys move, Enter zooms in, Escape zooms out.",
  });
  const content = h("div", {}, canvas);
  const element = h("div", "flames", content);
  /** @type {Scene} */
  let scene;
  /** @type {Placed[][]} */
  let rows = [];
  /** @type {Placed | undefined} */
  let current;

  const rowOf = (/** @type {Placed} */ placed) => placed.box.depth - scene.top.depth;

  function layOut() {
    if (!scene || !element.clientWidth) return;
    const scale = element.clientWidth / sizeOf(scene.top);
    rows = [];
    for (let row = [{ box: scene.top, x: 0, width: element.clientWidth }]; row.length; ) {
      rows.push(row);
      const below = [];
      for (let { box, x } of row) {
        for (const child of scene.graph.childrenOf(box)) {
          const width = sizeOf(child) * scale;
          if (width < 1) break;
          below.push({ box: child, x, width });
          x += width;
        }
      }
      row = below;
    }
    content.style.height = `${rows.length * ROW}px`;
    current = undefined;
    paint();
  }

  function paint() {
    const { scrollTop, clientWidth, clientHeight } = element;
    const pen = penFor(canvas, clientWidth, Math.min(clientHeight, rows.length * ROW));
    const colour = palette();
    const hatch = stripes(colour("hatch"));
    const font = pen.font;
    const first = Math.floor(scrollTop / ROW);
    for (const placed of rows.slice(first, first + clientHeight / ROW + 2).flat()) {
      const { box, x } = placed;
      const y = rowOf(placed) * ROW - scrollTop;
      const width = placed.width - (placed.width > 3 ? 1 : 0.3);
      const look = scene.look(box);
      pen.globalAlpha = look.faded ? 0.3 : 1;
      pen.fillStyle = colour(look.colour);
      pen.fillRect(x, y, width, ROW - 1);
      pen.fillStyle = hatch;
      if (look.striped) pen.fillRect(x, y, width, ROW - 1);
      pen.globalAlpha = 1;
      pen.fillStyle = pen.strokeStyle = colour(look.faded ? "faint" : "ink");
      if (look.strong && !look.faded) pen.fillRect(x, y + ROW - 3, width, 2);
      if (placed === current) pen.strokeRect(x + 0.5, y + 0.5, width - 1, ROW - 2);
      if (width < 30) continue;
      pen.font = look.strong ? `600 ${font}` : font;
      writeFitted(pen, scene.label(box, width), x + 4, y + ROW / 2, width - 8);
    }
  }

  /** @type {(placed?: Placed, x?: number, y?: number) => void} */
  const pointAt = (placed, x, y) => {
    showTip(x, y, ...(placed ? scene.describe(placed.box) : []));
    if (placed === current) return;
    current = placed;
    paint();
  };

  const under = (/** @type {MouseEvent} */ { offsetX, offsetY }) =>
    rows[Math.floor((offsetY + element.scrollTop) / ROW)]?.find(
      ({ x, width }) => offsetX >= x && offsetX < x + width,
    );

  /** Choosing the top box again goes one level out. */
  const choose = (/** @type {Box | undefined} */ box) =>
    box && scene.zoom(box === scene.top ? (box.parent ?? box) : box);

  canvas.onmousemove = (event) => pointAt(under(event), event.clientX, event.clientY);
  canvas.onmouseleave = canvas.onblur = () => pointAt();
  // The second click of a double one would hit whatever the first had moved there.
  canvas.onclick = (event) => event.detail < 2 && choose(under(event)?.box);
  canvas.onkeydown = (event) => {
    const from = current ?? rows[0][0];
    const row = rowOf(from);
    const beside = rows[row].indexOf(from);
    const moves = {
      ArrowLeft: rows[row][beside - 1],
      ArrowRight: rows[row][beside + 1],
      ArrowUp: rows[row - 1]?.find(({ box }) => box === from.box.parent),
      ArrowDown: rows[row + 1]?.find(({ box }) => box.parent === from.box),
    };
    if (event.key === "Enter") choose(from.box);
    else if (event.key === "Escape") choose(scene.top);
    else if (event.key in moves && !event.altKey && !event.metaKey) {
      const to = moves[/** @type {keyof typeof moves} */ (event.key)] ?? from;
      const y = rowOf(to) * ROW;
      element.scrollTop = Math.min(y, Math.max(element.scrollTop, y + ROW - element.clientHeight));
      const { left, top } = canvas.getBoundingClientRect();
      pointAt(to, left + to.x, top + y - element.scrollTop);
    } else return;
    event.preventDefault();
  };
  element.onscroll = paint;
  whenLookChanges(element, layOut);

  const show = (/** @type {Scene} */ next) => {
    const isNew = next.top !== scene?.top || next.query !== scene.query;
    if (next.top !== scene?.top) element.scrollTop = 0;
    scene = next;
    layOut();
    const first = isNew ? rows.findIndex((row) => row.some(({ box }) => scene.isMatch(box))) : -1;
    const y = first * ROW - element.scrollTop;
    if (first >= 0 && (y < 0 || y + ROW > element.clientHeight)) element.scrollTop += y - 2 * ROW;
  };
  return { element, show };
}
