// Drawing that the flame graph and the timeline share.

/** @typedef {CanvasRenderingContext2D} Pen */

/** Clears a canvas to this size in CSS pixels. */
export function penFor(
  /** @type {HTMLCanvasElement} */ canvas,
  /** @type {number} */ width,
  /** @type {number} */ height,
) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  canvas.style.height = `${height}px`;
  const pen = /** @type {Pen} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `12px ${getComputedStyle(document.body).fontFamily}`;
  pen.textBaseline = "middle";
  return pen;
}

/** Looks up the style sheet's colours by name. */
export function palette() {
  const style = getComputedStyle(document.body);
  /** @type {Record<string, string>} */
  const known = {};
  return (/** @type {string} */ name) => (known[name] ??= style.getPropertyValue(`--${name}`));
}

/** Diagonal lines, which say without colour what a colour says. */
export function stripes(/** @type {string} */ colour) {
  const tile = document.createElement("canvas");
  tile.width = tile.height = 6;
  const pen = /** @type {Pen} */ (tile.getContext("2d"));
  pen.fillStyle = colour;
  for (let x = 0; x < 6; x++) pen.fillRect(x, 5 - x, 1, 1);
  return /** @type {CanvasPattern} */ (pen.createPattern(tile, "repeat"));
}

/**
 * Writes as much of the text as fits.
 * @type {(pen: Pen, text: string, x: number, y: number, width: number) => void}
 */
export const writeFitted = (pen, text, x, y, width) => {
  let fitted = text;
  let length = text.length;
  for (let needed = pen.measureText(text).width; needed > width; ) {
    length = Math.min(length - 1, Math.floor((length * width) / needed));
    if (length < 3) return;
    fitted = `${text.slice(0, length)}…`;
    needed = pen.measureText(fitted).width;
  }
  pen.fillText(fitted, x, y);
};
