// Builds elements. Text is only ever appended as text, never parsed as markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[Tag], "style">> & { style?: string } | string} [properties] or a class
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  fill(element, ...children);
  return element;
}

/**
 * Replaces the children. Keyboard focus stays at the same place among the controls.
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const controls = () => [...element.querySelectorAll("button")];
  const focused = element.firstChild ? controls().findIndex((c) => c.matches(":focus")) : -1;
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  if (focused >= 0)
    controls()
      .slice(0, focused + 1)
      .pop()
      ?.focus();
}

/**
 * @param {boolean} pressed
 * @param {() => void} onclick
 * @param {Child[]} label
 */
export function toggle(pressed, onclick, ...label) {
  return h("button", { ariaPressed: `${pressed}`, onclick }, ...label);
}

/** A sentence, with what it has between backticks as code. */
export const prose = (/** @type {string} */ text) =>
  text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? h("code", {}, part) : part));

/** Calls `draw` when the element's width or the colour scheme changes. */
export function whenLookChanges(/** @type {Element} */ element, /** @type {() => void} */ draw) {
  new ResizeObserver(draw).observe(element);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
}

const tip = h("div", { className: "tip", role: "status", hidden: true });
document.body.append(tip);

/**
 * Shows a tooltip beside a point of the window, or hides it when given nothing.
 * @param {Child[]} lines
 */
export function showTip(x = 0, y = 0, ...lines) {
  tip.hidden = !lines.length;
  fill(tip, ...lines.map((line) => line && h("div", {}, line)));
  const below = y + 20 + tip.offsetHeight < innerHeight;
  tip.style.left = `${Math.max(4, Math.min(x + 12, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${below ? y + 20 : y - tip.offsetHeight - 12}px`;
}
