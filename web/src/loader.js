// Unpacks the page: its style, its script and its data, gzipped with a NUL between them.

const plain = /** @type {HTMLElement} */ (document.getElementById("plain"));
plain.hidden = true;
try {
  const text = atob(document.getElementById("packed")?.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const [style, script, data] = (await new Response(stream).text()).split("\0");
  document.head.appendChild(document.createElement("style")).append(style);
  Object.assign(window, { embedded: JSON.parse(data) });
  const module = Object.assign(document.createElement("script"), { type: "module", text: script });
  document.head.append(module);
} catch (error) {
  plain.hidden = false;
  plain.append(`\n\nThe file is damaged, or this browser is too old: ${error}`);
}
