// Zooms and searches the image that `src/report/interactive/svg.rs` draws.

import { matcher } from "./search.js";

const LETTER_PIXELS = 7.3;
const part = (/** @type {string} */ id) => /** @type {Element} */ (document.getElementById(id));

/** Callers come before the frames that they call. */
const boxes = [...part("frames").children].map((group) => {
  const [start, value] = `${group.getAttribute("data-span")}`.split(" ").map(Number);
  const [title, rect, text] = group.children;
  const name = `${title.textContent}`.replace(/ \([^(]*$/, "");
  return { group, rect, text, name, start, value, y: Number(rect.getAttribute("y")) };
});
/** @typedef {(typeof boxes)[number]} Drawn */
let zoomed = boxes[0];

/** @type {(inner: Drawn, outer: Drawn) => boolean} */
const isWithin = (inner, outer) =>
  inner.y <= outer.y && inner.start >= outer.start && inner.start < outer.start + outer.value;

/** @type {(box: Drawn, x: string, pixels: number) => void} */
function label(box, x, pixels) {
  const room = Math.floor((pixels - 3) / LETTER_PIXELS);
  if (room < 3) return box.text?.replaceChildren();
  box.text ??= box.group.appendChild(document.createElementNS(box.group.namespaceURI, "text"));
  const place = { x, dx: 3, y: box.y + 12 };
  for (const [name, value] of Object.entries(place)) box.text.setAttribute(name, `${value}`);
  const letters = [...box.name];
  box.text.textContent = letters.length > room ? `…${letters.slice(1 - room).join("")}` : box.name;
}

function draw() {
  const pixels = document.documentElement.getBoundingClientRect().width;
  for (const box of boxes) {
    const isCaller = box !== zoomed && isWithin(zoomed, box);
    const isShown = isCaller || isWithin(box, zoomed);
    box.group.setAttribute("display", isShown ? "inline" : "none");
    box.group.classList.toggle("caller", isCaller);
    if (!isShown) continue;
    const share = isCaller ? 1 : box.value / zoomed.value;
    const x = `${isCaller ? 0 : (100 * (box.start - zoomed.start)) / zoomed.value}%`;
    box.rect.setAttribute("x", x);
    box.rect.setAttribute("width", `${100 * share}%`);
    label(box, x, share * pixels);
  }
}

/** A sample counts once, however many of its frames match. */
function search() {
  const typed = prompt("Text, or a regular expression between slashes");
  if (typed === null) return;
  const { query, hint, matches } = matcher(typed);
  let [sum, end] = [0, 0];
  for (const box of boxes) {
    const isMatch = Boolean(query) && box !== boxes[0] && matches(box.name);
    box.group.classList.toggle("match", isMatch);
    if (isMatch && box.start >= end) [sum, end] = [sum + box.value, box.start + box.value];
  }
  const found = `Matched ${((100 * sum) / boxes[0].value).toFixed(1)}% in the frames drawn`;
  part("matched").textContent = sum ? found : query && (hint || "No match");
}

part("frames").addEventListener("click", ({ target }) => {
  zoomed = boxes.find(({ group }) => group.contains(/** @type {Node} */ (target))) ?? zoomed;
  draw();
});
part("search").textContent = "Search";
part("search").addEventListener("click", search);
addEventListener("keydown", (event) => {
  if (event.key === "f" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    search();
  } else if (event.key === "Escape") {
    zoomed = boxes[0];
    draw();
  }
});
addEventListener("resize", draw);
document.documentElement.setAttribute("width", "100%");
draw();
