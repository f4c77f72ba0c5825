// Opens pages that the `framewright` binary writes in headless Chromium, and uses them as a person would.
//
// FRAMEWRIGHT names the binary, and CHROMIUM the browser. Screenshots go to a folder beside the binary.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const root = fileURLToPath(new URL("../../..", import.meta.url));
const binary = process.env.FRAMEWRIGHT ?? path.join(root, "target/debug/framewright");
const folder = path.join(path.dirname(binary), "viewer");
mkdirSync(folder, { recursive: true });

const onPath = process.env.PATH.split(path.delimiter).map((entry) => path.join(entry, "chromium"));
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? onPath.find(existsSync),
  args: ["--disable-gpu"],
});
after(() => browser.close());

function saved(name, value) {
  writeFileSync(path.join(folder, name), JSON.stringify(value));
  return path.join(folder, name);
}

/** Opens a scene's page. Any script error, and any request but for the page itself, fails the test. */
async function open(t, name, ...args) {
  const file = path.join(folder, `${name}.html`);
  execFileSync(binary, ["view", ...args, "-o", file], { cwd: root });
  const page = await browser.newPage({ viewport: { width: 1600, height: 1000 }, offline: true });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("request", (request) => request.isNavigationRequest() || faults.push(request.url()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  const start = performance.now();
  await page.goto(pathToFileURL(file).href);
  await page.locator("#explanation h2").waitFor();
  t.diagnostic(`${name} opened in ${Math.round(performance.now() - start)} ms`);
  return page;
}

const explanation = (page) => page.locator("#explanation").textContent();
const namesIn = (page, selector) => page.locator(`${selector} > title`).allTextContents();
const drawn = (page, view, name) =>
  page
    .locator(`#${view} [data-item]`)
    .filter({ has: page.locator("title").getByText(name, { exact: true }) })
    .first();

async function search(page, query) {
  await page.fill("#search", query);
  await page.press("#search", "Enter");
  await page.fill("#search", "");
}

/** Takes a screenshot, and requires that within each view no label touches another or leaves its box. */
async function assertLegible(page, name) {
  await page.screenshot({ path: path.join(folder, `${name}.png`) });
  const faults = await page.evaluate(() =>
    [...document.querySelectorAll(".view")].flatMap((view) => {
      const labels = [...view.querySelectorAll("text")].filter((label) => label.textContent);
      const places = labels.map((label) => label.getBoundingClientRect());
      const touch = (a, b) =>
        a.left + 1 < b.right && b.left + 1 < a.right && a.top + 1 < b.bottom && b.top + 1 < a.bottom;
      const isFaulty = (label, n) => {
        const box = label.parentNode.querySelector(":scope > .box")?.getBoundingClientRect();
        return places.slice(0, n).some((other) => touch(places[n], other)) || places[n].width > box?.width + 1;
      };
      return labels.filter(isFaulty).map((label) => `${view.id}: ${label.textContent}`);
    }),
  );
  assert.deepEqual(faults, []);
}

/** Clicks a pass in the graph and a resource in the grid, and checks that every view follows. */
async function assertSelects(page, pass) {
  await drawn(page, "graph", pass).click();
  assert.ok((await explanation(page)).startsWith(`Pass ${pass} (`));
  assert.match(await explanation(page), /Why it runs.*Queue and time.*Barriers and waits/);
  for (const view of ["graph", "grid", "timeline"])
    assert.deepEqual(await namesIn(page, `#${view} [data-item].selected`), [pass]);

  const used = await namesIn(page, '#grid [data-item^="r"].related');
  const placed = await namesIn(page, "#heap [data-item].related");
  const resource = used.find((name) => placed.includes(name));
  await page.locator('#grid [data-item^="r"]').getByText(resource, { exact: true }).last().click();
  assert.ok((await explanation(page)).startsWith(`Resource ${resource} (`));
  assert.match(await explanation(page), /Versions.*Lifetime.*of heap \d+, at offset \d+/);
  for (const view of ["grid", "heap"])
    assert.deepEqual([...new Set(await namesIn(page, `#${view} [data-item].selected`))], [resource]);
  assert.ok((await namesIn(page, "#graph [data-item].related")).includes(pass));
}

test("deferred", async (t) => {
  const page = await open(t, "deferred", "deferred");
  await assertLegible(page, "deferred-summary");
  await assertSelects(page, "lighting");
  await search(page, "lighting");
  await assertLegible(page, "deferred");
});

test("kajiya", async (t) => {
  const page = await open(t, "kajiya", "kajiya");
  await assertSelects(page, "taa");
  await assertLegible(page, "kajiya");
  for (const view of ["graph", "grid", "timeline", "heap"]) {
    await page.click(`#${view} .expand`);
    await assertLegible(page, `kajiya-${view}`);
    await page.click(`#${view} .expand`);
  }
});

test("10,000 passes", async (t) => {
  const page = await open(t, "layered", "layered:10000");
  await assertLegible(page, "layered-summary");
  await search(page, "p5000");
  await assertSelects(page, "p5010");
  await assertLegible(page, "layered");
});

test("the page says what `explain` says", async (t) => {
  const scene = "scenes/cases/dead-version.json";
  const page = await open(t, "culled", scene);
  assert.deepEqual(await namesIn(page, "#graph .culled"), ["A", "B"]);
  for (const name of ["A", "D", "x"]) {
    await search(page, name);
    const bare = (text) => text.replace(/[`\s]/g, "");
    assert.equal(
      bare(await explanation(page)),
      bare(execFileSync(binary, ["explain", scene, name], { cwd: root, encoding: "utf8" })),
    );
  }
  await page.locator("#explanation .link", { hasText: "C" }).first().click();
  assert.deepEqual(await namesIn(page, "#timeline .selected"), ["C"]);
});

test("the timeline has waits, the critical path and measured times, and zooms", async (t) => {
  const timings = saved("timings.json", { passes: [{ name: "C", start_us: 2600, gpu_us: 3100 }] });
  const page = await open(t, "timeline", "scenes/cases/timeline-early-signal.json", "--timings", timings);
  assert.equal(await page.locator("#timeline .wait").count(), 2);
  assert.deepEqual(await namesIn(page, "#timeline .critical"), ["G", "S", "L"]);
  assert.match(await page.locator("#timeline svg").textContent(), /compute, predictedcompute, measured/);
  await drawn(page, "timeline", "C").click();
  assert.match(await explanation(page), /Measured, it starts at 2600 us and takes 3100 us/);
  await assertLegible(page, "timeline");
  await page.mouse.wheel(0, -900);
  await drawn(page, "timeline", "G").waitFor({ state: "detached" });
});

function chainOf(names) {
  const uses = (name, n) => [
    { resource: name, as: "storage_write" },
    ...names
      .slice(0, n)
      .slice(-1)
      .map((resource) => ({ resource, as: "storage_read" })),
  ];
  return {
    resources: names.map((name) => ({ name, buffer: { bytes: 4096 } })),
    passes: names.map((name, n) => ({ name, kind: "compute", side_effect: true, uses: uses(name, n) })),
  };
}

test("scopes collapse, and open again for what is searched for", async (t) => {
  const names = ["start", "bloom/down/0", "bloom/down/1", "bloom/up", "end"];
  const page = await open(t, "scopes", saved("scopes.json", chainOf(names)));
  await page.click("#scopes summary");
  await page.getByLabel("Expand or collapse bloom/down/").click();
  assert.deepEqual(await namesIn(page, "#graph [data-item]"), ["start", "bloom/down/", "bloom/up", "end"]);
  await page.getByLabel("Expand or collapse bloom/", { exact: true }).click();
  assert.deepEqual(await namesIn(page, "#grid .heading:not([data-item^=r])"), ["start", "bloom/", "end"]);
  await assertLegible(page, "scopes");
  await search(page, "DOWN/1");
  assert.deepEqual(await namesIn(page, "#graph [data-item]"), names);
});

test("names stay text", async (t) => {
  const names = [
    "</script><img src=x onerror=alert(1)>",
    "<!--<script>",
    'say "hi" &amp; \\',
    "two\nlines",
    "阴影贴图",
    "{p0}`x`$&",
  ];
  const page = await open(t, "names", saved("names.json", chainOf(names)));
  assert.deepEqual(await namesIn(page, "#graph [data-item]"), names);
  for (const [n, name] of names.entries()) {
    await page.click(`#graph [data-item=p${n}]`);
    assert.equal(await page.locator("#explanation h2 .link").textContent(), name);
  }
});
