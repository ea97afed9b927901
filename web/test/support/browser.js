// Runs gprof and opens its pages in Chromium and Firefox.

import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import puppeteer from "puppeteer-core";

/** @typedef {import("playwright-core").Page} Page */

export const GPROF =
  process.env.GPROF_BINARY ??
  fileURLToPath(new URL("../../../target/debug/gprof", import.meta.url));
const JFRCONV = join(
  homedir(),
  ".m2/repository/tools/profiler/jfr-converter/4.5/jfr-converter-4.5.jar",
);

/** A folder that is removed when the process ends. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "gprof-html-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** @type {(cwd: string, ...args: string[]) => string} */
export const gprof = (cwd, ...args) =>
  execFileSync(GPROF, args, { cwd, encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 28 });

/** @type {(input: string, output: string) => void} */
export const jfrconv = (input, output) =>
  void execFileSync("java", ["-jar", JFRCONV, "-o", "html", input, output]);

/** @type {(program: string, variable: string) => string} */
const installed = (program, variable) => {
  const onPath = (process.env.PATH ?? "").split(delimiter).map((bin) => join(bin, program));
  const path = process.env[variable] ?? onPath.find(existsSync);
  if (!path) throw new Error(`put ${program} on PATH, or name it in ${variable}`);
  return path;
};

/** Playwright drives only a Firefox of its own making. */
export const launchFirefox = () =>
  puppeteer.launch({
    browser: "firefox",
    executablePath: installed("firefox-esr", "FIREFOX"),
    defaultViewport: { width: 1280, height: 800 },
    env: { ...process.env, HOME: scratch() },
  });

export function launch() {
  const executablePath = installed("chromium", "CHROMIUM");
  const quiet = ["gpu", "quic", "background-networking", "component-update", "sync"];
  const args = ["--no-first-run", ...quiet.map((feature) => `--disable-${feature}`)];
  return chromium.launch({ executablePath, args });
}

/**
 * Opens a page, lets `use` drive it, and fails on any console error, dialog or request.
 * @param {import("playwright-core").Browser} browser
 * @param {string} file with a `#fragment`, if wanted
 * @param {(page: Page) => Promise<void>} use
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
export async function visit(browser, file, use, options = {}) {
  const [path, fragment = ""] = file.split("#");
  const url = pathToFileURL(path).href;
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
  /** @type {string[]} */
  const problems = [];
  page.on("pageerror", (error) => problems.push(`${error.stack}`));
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url) || problems.push(request.url()));
  page.on("dialog", (dialog) => {
    problems.push(`dialog: ${dialog.message()}`);
    dialog.dismiss();
  });
  try {
    await page.goto(`${url}#${fragment}`);
    if (options.javaScriptEnabled !== false) await page.locator("h1, #frames").waitFor();
    await use(page);
  } catch (error) {
    if (!problems.length) throw error;
    problems.push(`${error}`);
  } finally {
    await page.close();
  }
  if (problems.length) throw new Error(problems.join("\n"));
}

/** The view that the page has in its address. `page.url()` lags behind it. */
export const view = async (/** @type {Page} */ page) =>
  new URLSearchParams(await page.evaluate(() => location.hash.slice(1)));
