// What a search or a filter matches.

export const literally = (/** @type {string} */ text) =>
  text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/**
 * Text in any case and with dots for slashes, or a regular expression between slashes. The hint is
 * for when nothing matches.
 */
export function matcher(typed = "") {
  const query = typed.trim();
  let pattern = new RegExp(query.split(/[./]/).map(literally).join("[./]"), "i");
  let hint = /[|*^\\]|^\//.test(query) ? "A regular expression goes between two slashes." : "";
  try {
    if (/^\/.+\/$/.test(query)) [pattern, hint] = [new RegExp(query.slice(1, -1), "i"), ""];
  } catch (error) {
    hint = `The regular expression is broken: ${`${error}`.split(": ").pop()?.toLowerCase()}.`;
  }
  return { query, hint, matches: (/** @type {string} */ name) => pattern.test(name) };
}
