// What a search or a filter matches.

export const literally = (/** @type {string} */ text) =>
  text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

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
