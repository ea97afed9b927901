import assert from "node:assert/strict";
import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { gprof, jfrconv, launch, scratch, visit } from "./support/browser.js";

const STACKS = `app/Main.main;app/Parser.parse;app/Parser.parse;java/lang/String.trim 50
app/Main.main;app/Parser.parse 10
app/Main.main;app/Writer.write;java/lang/String.trim 25
app/Timer.tick 15
`;
const folder = scratch();
let browser;
before(async () => {
  browser = await launch();
});
after(() => browser.close());

function convert(name, stacks) {
  writeFileSync(join(folder, `${name}.collapsed`), stacks);
  gprof(folder, "convert", `${name}.collapsed`, "--to", "html", "-o", `${name}.html`);
  return join(folder, `${name}.html`);
}

const crumbs = (page) => page.locator(".crumbs button").allTextContents();
const tip = (page) => page.locator(".tip div").allTextContents();
/** A point in a row, this far across the graph. */
async function at(page, row, across) {
  const { width } = await page.locator("canvas").boundingBox();
  return { position: { x: width * across, y: row * 20 + 10 } };
}

test("boxes are as wide as their samples, and a click zooms until Back", () =>
  visit(browser, convert("zoom", STACKS), async (page) => {
    await page.hover("canvas", await at(page, 2, 0.59));
    assert.deepEqual(await tip(page), ["app/Parser.parse", "60 samples (60.0%)", "Application"]);
    await page.click("canvas", await at(page, 2, 0.61));
    assert.deepEqual(await crumbs(page), ["all", "Main.main", "Writer.write"]);
    await page.hover("canvas", await at(page, 1, 0.99));
    assert.deepEqual(await tip(page), ["java/lang/String.trim", "25 samples (25.0%)", "JDK"]);
    await page.reload();
    await page.getByRole("button", { name: "Writer.write" }).waitFor();
    await page.getByRole("button", { name: "Main.main" }).click();
    assert.deepEqual(await crumbs(page), ["all", "Main.main"]);
    await page.goBack();
    assert.deepEqual(await crumbs(page), ["all", "Main.main", "Writer.write"]);
  }));

test("a search counts each sample once", () =>
  visit(browser, convert("search", STACKS), async (page) => {
    for (const [query, result] of [
      ["PARSE", "Matched 60 samples (60.0%)"],
      ["app.parser", "Matched 60 samples (60.0%)"],
      ["/tick|write/", "Matched 40 samples (40.0%)"],
      ["/(/", "No match"],
    ]) {
      await page.getByLabel("Search frames").fill(query);
      assert.equal(await page.textContent(".matched"), result);
    }
    await page.getByLabel("Search frames").fill("trim");
    await page.getByLabel("Search frames").press("Enter");
    assert.deepEqual(await crumbs(page), ["all", "Parser.parse", "Parser.parse", "String.trim"]);
  }));

test("bottom-up starts from where samples end, by keyboard too", () =>
  visit(browser, `${convert("up", STACKS)}#up=1`, async (page) => {
    await page.press("canvas", "ArrowDown");
    assert.equal((await tip(page))[1], "75 samples (75.0%)");
    for (const key of ["ArrowDown", "ArrowRight", "Enter"]) await page.press("canvas", key);
    assert.deepEqual(await crumbs(page), ["all", "String.trim", "Writer.write"]);
    await page.press("canvas", "Escape");
    assert.deepEqual(await crumbs(page), ["all", "String.trim"]);
  }));

test("names stay text", async () => {
  const name = `</script><img src=x onerror=alert(1)><!-- "'& \u2028 $PACKED$ 名`;
  await visit(browser, convert("<b>$PACKED$", `${name} 1\n`), async (page) => {
    assert.equal(await page.title(), "<b>$PACKED$.collapsed (cpu)");
    await page.press("canvas", "ArrowDown");
    assert.deepEqual((await tip(page)).slice(0, 2), [name, "1 sample (100.0%)"]);
    assert.equal(await page.locator("img, b").count(), 0);
  });
});

test("an empty profile says so", () =>
  visit(browser, convert("empty", ""), async (page) => {
    assert.ok(await page.getByText("This recording has no samples.").isVisible());
  }));

test("a link with nonsense in it shows the whole graph", () =>
  visit(browser, `${convert("link", STACKS)}#zoom=99999.x&kind=no&only=no&raw=1`, async (page) => {
    assert.deepEqual(await crumbs(page), ["all"]);
  }));

test("the page is no larger than jfrconv's, even for one sample", () => {
  const page = convert("one", "a 1\n");
  jfrconv(join(folder, "one.collapsed"), join(folder, "peer.html"));
  const [ours, theirs] = [page, join(folder, "peer.html")].map((file) => statSync(file).size);
  assert.ok(ours <= theirs, `${ours} bytes against ${theirs}`);
});

test("a search ignores spaces around it, and a broken pattern gets a hint", () =>
  visit(browser, convert("hint", STACKS), async (page) => {
    await page.getByLabel("Search frames").fill(" tick ");
    assert.equal(await page.textContent(".matched"), "Matched 15 samples (15.0%)");
    await page.getByLabel("Search frames").fill("/(/");
    assert.match(await page.textContent(".hints"), /^The regular expression is broken/);
  }));

test("bottom-up starts from the searched method, even if no sample ends in it", () =>
  visit(browser, `${convert("from", STACKS)}#search=write&up=1`, async (page) => {
    await page.getByText("Zoom to widest").click();
    assert.deepEqual(await crumbs(page), [
      "all matches, each stack at its innermost",
      "Writer.write",
    ]);
  }));

test("a double click is one step of the history", () =>
  visit(browser, convert("double", STACKS), async (page) => {
    await page.dblclick("canvas", await at(page, 1, 0.1));
    assert.deepEqual(await crumbs(page), ["all", "Main.main"]);
    await page.goBack();
    assert.deepEqual(await crumbs(page), ["all"]);
  }));

test("an SVG image is right without its script, and zooms and searches with it", async () => {
  convert("image", STACKS);
  gprof(folder, "convert", "image.collapsed", "-o", "image.svg");
  const file = join(folder, "image.svg");
  /** Each box that is shown, with its row from the bottom, and its left and width in percent. */
  const shown = (page) =>
    page.$$eval("#frames g:not([display=none]) rect", (rects) => {
      const all = rects[0].getBoundingClientRect();
      return rects.map((rect) => {
        const { x, y, width } = rect.getBoundingClientRect();
        const percent = (pixels) => Math.round((100 * pixels) / all.width);
        const label = rect.nextSibling.textContent;
        return `${label} ${(all.y - y) / 16} ${percent(x - all.x)} ${percent(width)}`;
      });
    });
  const whole = [
    "all 0 0 100",
    "app/Main.main 1 0 85",
    "app/Parser.parse 2 0 60",
    "app/Parser.parse 3 0 50",
    "java/lang/String.trim 4 0 50",
    "app/Writer.write 2 60 25",
    "java/lang/String.trim 3 60 25",
    "app/Timer.tick 1 85 15",
  ];
  const isWhole = async (page) => assert.deepEqual(await shown(page), whole);
  await visit(browser, file, isWhole, { javaScriptEnabled: false });
  await visit(browser, file, async (page) => {
    await isWhole(page);
    await page.locator("#frames g", { hasText: "Writer.write (25 samples, 25.00%)" }).click();
    await page.mouse.move(0, 0);
    assert.deepEqual(await shown(page), [
      "all 0 0 100",
      "app/Main.main 1 0 100",
      "app/Writer.write 2 0 100",
      "java/lang/String.trim 3 0 100",
    ]);
    await page.keyboard.press("Escape");
    await isWhole(page);
    await page.evaluate(() => Object.assign(window, { prompt: () => "/parse|trim/" }));
    await page.click("#search");
    assert.equal(await page.textContent("#matched"), "Matched 85.0% in the frames drawn");
    assert.equal(await page.locator(".match").count(), 4);
  });
});
