// The page of `gprof convert --to html`: a flame graph and nothing else.

import { h } from "./dom.js";
import { byOwner } from "./flame/colouring.js";
import { flamePanel } from "./flame/panel.js";
import { follow } from "./view.js";

/** @type {import("./data.d.ts").Profile} */
const data = Reflect.get(window, "embedded");
const flames = flamePanel(data, byOwner(data));
const notes = data.notes.map((note) => h("p", "note", note));
document.body.append(h("main", "full", h("h1", {}, data.title), flames.element, ...notes));
follow(() => flames.show(data.layers));
