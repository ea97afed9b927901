// What can be chosen in a lane, and how the pointer and the arrow keys find it.

/** @typedef {{ lines: string[], filters?: Record<string, string> }} Spot */
/** @typedef {Spot & { start: number, end: number, top: number, height: number }} Bar */

/**
 * The bar at a point or, since a bar can be thinner than a pixel, one beside it.
 * @type {(bars: Bar[], time: number, y: number, scale: number) => Bar | undefined}
 */
export const barAt = (bars, time, y, scale) => {
  const row = bars.filter(({ top, height }) => top <= y && y < top + height);
  const within = (/** @type {number} */ near) =>
    row.find(({ start, end }) => start - near <= time && time <= end + near);
  return within(0) ?? within(1 / scale);
};

/**
 * Where an arrow key leads: along the row, or to the nearest bar of the next row.
 * @type {(bars: Bar[], from: Bar, key: string) => Bar}
 */
export const barBeside = (bars, from, key) => {
  const step = key === "ArrowLeft" || key === "ArrowUp" ? -1 : 1;
  const rowAt = (/** @type {number} */ top) =>
    bars.filter((bar) => bar.top === top).sort((a, b) => a.start - b.start);
  if (key === "ArrowLeft" || key === "ArrowRight") {
    const row = rowAt(from.top);
    return row[row.indexOf(from) + step] ?? from;
  }
  const tops = [...new Set(bars.map(({ top }) => top))].sort((a, b) => a - b);
  const row = rowAt(tops[tops.indexOf(from.top) + step]);
  return row.find(({ end }) => end > from.start) ?? row.at(-1) ?? from;
};
