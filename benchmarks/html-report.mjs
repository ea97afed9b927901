// Measures the HTML report of a real 300-project build, and a bare flame graph beside jfrconv's.
//
//   cargo build --release && GPROF_BINARY=$PWD/target/release/gprof node benchmarks/html-report.mjs DIR
//
// The build is recorded into DIR once, which takes minutes. Exits 1 if a target is missed.

import { existsSync, statSync, writeFileSync } from "node:fs";
import { loadavg } from "node:os";
import { join, resolve } from "node:path";
import { GPROF, gprof, jfrconv, launch, visit } from "../web/test/support/browser.js";
import { record, writeBuild } from "../web/test/support/gradle.js";

/** @import { Page } from "../web/test/support/browser.js" */

const RUNS = 7;
if (!process.argv[2]) throw new Error("name a folder for the recording");
const folder = resolve(process.argv[2]);
const root = join(folder, "shop");
if (!existsSync(join(root, ".profiles/gradle-profile-1.details"))) {
  writeBuild(root, { count: 300, buildSrc: true });
  record(GPROF, root, [["assemble"]]);
}

/** @type {(what: string, value: number, unit: string, limit?: number) => void} */
const show = (what, value, unit, limit) => {
  const missed = limit !== undefined && value > limit;
  const target =
    limit === undefined ? "" : `at most ${Math.round(limit)}${missed ? ": MISSED" : ""}`;
  console.log(`${what.padEnd(52)}${value.toFixed(0).padStart(9)} ${unit.padEnd(6)}${target}`);
  if (missed) process.exitCode = 1;
};
const median = (/** @type {number[]} */ values) => values.sort((a, b) => a - b)[values.length >> 1];

/** The time from an action until the next frame has been painted. */
function untilPainted(/** @type {Page} */ page, /** @type {string} */ action) {
  return /** @type {Promise<number>} */ (
    page.evaluate(`(async () => {
      const began = performance.now();
      ${action};
      await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
      return performance.now() - began;
    })()`)
  );
}

const type = (/** @type {string} */ text) =>
  `Object.assign(document.querySelector(".flame input"), { value: "${text}" }).oninput()`;
const press = (/** @type {string} */ selector) => `document.querySelector('${selector}').click()`;
const ZOOM = `{
  const canvas = document.querySelector(".flames canvas");
  const { left, top, width } = canvas.getBoundingClientRect();
  // A search scrolls to its first match, where most of the row may be empty.
  document.querySelector(".flames").scrollTop = 0;
  canvas.dispatchEvent(new MouseEvent("click", { clientX: left + width * 0.55, clientY: top + 30 }));
  if (!location.hash.includes("zoom=")) throw new Error("the click hit no frame");
}`;

const report = join(folder, "report.html");
const began = performance.now();
gprof(root, "report", "1", "--format", "html", "-o", report);
show("report: writing it", performance.now() - began, "ms");
show("report: size", statSync(report).size, "bytes", 5e6);

writeFileSync(join(folder, "one.collapsed"), "a 1\n");
const recorded = ["collapsed", "jfr"].map(
  (extension) => `shop/.profiles/gradle-profile-1.${extension}`,
);
const [ours, theirs] = [join(folder, "gprof.html"), join(folder, "jfrconv.html")];
for (const input of ["one.collapsed", ...recorded]) {
  // jfrconv gives a JFR file's threads no frames of their own.
  gprof(folder, "convert", input, "-o", ours, ...(input.endsWith(".jfr") ? ["--no-threads"] : []));
  jfrconv(join(folder, input), theirs);
  show(
    `flame graph of ${input.split("/").pop()}: size`,
    statSync(ours).size,
    "bytes",
    statSync(theirs).size,
  );
}

/** @type {[string, string, Record<string, string>][]} */
const VIEWS = [
  ["first screen", "", {}],
  [
    "timeline",
    "tab=timeline",
    { zoom: press('[title="Zoom in"]'), "choose a thread": press(".thread button") },
  ],
  ["cleaned flame graph", "tab=flames", { search: type("resolve"), zoom: ZOOM }],
  [
    "raw flame graph",
    "tab=flames&raw=1",
    { search: type("resolve"), zoom: ZOOM, "zoom out": press(".crumbs button") },
  ],
  [
    "raw, bottom-up",
    "tab=flames&raw=1&up=1",
    { search: type("resolve"), "zoom to widest": press(".search .link") },
  ],
  ["methods", "tab=methods", { sort: press("th button") }],
];
const browser = await launch();
try {
  for (const [name, fragment, actions] of VIEWS) {
    /** @type {Record<string, number[]>} */
    const times = { draw: [] };
    for (let run = 0; run < RUNS; run++) {
      await visit(browser, `${report}#${fragment}`, async (page) => {
        await page.waitForFunction(`performance.getEntriesByName("drawn").length`);
        times.draw.push(await page.evaluate(`performance.getEntriesByName("drawn")[0].startTime`));
        for (const [action, script] of Object.entries(actions)) {
          times[action] = [...(times[action] ?? []), await untilPainted(page, script)];
        }
      });
    }
    for (const [action, values] of Object.entries(times)) {
      show(`${name}: ${action}`, median(values), "ms", action === "draw" ? 1000 : 100);
    }
  }
} finally {
  await browser.close();
}
console.log(
  `Medians of ${RUNS} fresh pages in Chromium ${browser.version()}; load ${loadavg()[0].toFixed(1)}`,
);
