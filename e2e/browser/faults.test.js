// The UI under strain, on `exporter demo`: a lost exporter, a hasty reader, a phone, many alerts.

/** @import { Page } from "playwright-core" */

import assert from "node:assert/strict";
import { test } from "node:test";
import { address, card, choose, eventually, open, phone } from "./browser.js";

const refused = /ERR_FAILED|ERR_INTERNET_DISCONNECTED/;
const themes = /** @type {const} */ (["light", "dark"]);

/**
 * Has the page see as many firing alerts as the function says.
 * @type {(count: () => number) => (page: Page) => Promise<unknown>}
 */
const withAlerts = (count) => (page) => page.route("**/api/v1/alerts", (route) => route.fulfill({ json: { data: {
  alerts: Array.from({ length: count() }, (_, i) => ({
    state: "firing", activeAt: new Date().toISOString(), annotations: { summary: "Half of the attempts are failing. ".repeat(3) },
    labels: { alertname: "ClaudeInfrastructureErrors", severity: "critical", layer: "infrastructure", job: `job-${i}` },
  })),
} } }));

/** @param {Page} page */
const boardTop = async (page) => (await page.locator("#board").boundingBox())?.y ?? NaN;

/** @param {Page} page */
const rangeLabel = (page) => page.locator(".range .current").innerText();

/**
 * Answers each query with this many series of one value.
 * @type {(count: number, value: string, labels?: Record<string, string>) => (page: Page) => Promise<unknown>}
 */
const withSeries = (count, value, labels) => (page) => page.route(/api\/v1\/query/, (route) => {
  const { time, start } = route.request().postDataJSON(), point = [Number(time ?? start), value];
  const result = Array.from({ length: count }, (_, i) => ({ metric: { category: `category-${i}`, ...labels }, value: point, values: [point] }));
  return route.fulfill({ json: { data: { result } } });
});

test("a first load that fails is tried again", async (t) => {
  const prepare = (/** @type {Page} */ page) => page.route("**/ui/dashboards/*", (route) => route.abort(), { times: 1 });
  const page = await open(t, "/?refresh=off", { expected: refused, prepare });
  await page.locator(".stat .value").first().waitFor();
  assert.equal(await page.locator(".banner").count(), 0);
});

test("while the exporter is gone nothing looks calm, and no figure stands under another range", async (t) => {
  const page = await open(t, "/?refresh=off", { expected: refused, prepare: withAlerts(() => 0) });
  await page.locator(".calm").waitFor();
  await page.context().setOffline(true);
  await page.getByText(/does not answer: the connection failed\. What you see is from/).waitFor();
  assert.equal(await page.locator(".calm").count(), 0);
  assert.match(await page.title(), /^\(not live\)/);

  await choose(page, "Time", "Last 5 minutes");
  assert.equal(await rangeLabel(page), "Last 5 minutes");
  assert.equal(await page.locator(".value:visible").count(), 0);
  await page.context().setOffline(false);
  await page.locator(".stat .value").first().waitFor();
  await page.locator(".calm").waitFor();
});

test("an exporter that is draining, or whose store is paused, does not look healthy", async (t) => {
  const page = await open(t, "/?refresh=off", { prepare: async (page) => {
    await withAlerts(() => 0)(page);
    await page.route("**/ui/status", (route) => route.fulfill({ json: { now: Date.now(), history: true, calls: true, halted: "history and alerts are paused" } }));
  } });
  await page.locator(".banner", { hasText: "not live: history and alerts are paused" }).waitFor();
  assert.equal(await page.locator(".calm").count(), 0);
  assert.match(await page.title(), /^\(not live\)/);
  assert.match(await page.locator("#panels").evaluate((node) => getComputedStyle(node).filter), /grayscale/);
});

test("a denial reaches the reader as a sentence, and a viewer is offered no Silence", async (t) => {
  const page = await open(t, "/?refresh=off", { expected: /40[13]/, prepare: async (page) => {
    await withAlerts(() => 1)(page);
    await page.route("**/ui/status", (route) => route.fulfill({ json: { now: Date.now(), history: true, calls: true, readOnly: true } }));
  } });
  await page.locator(".alert").getByRole("link", { name: "Runbook" }).waitFor();
  assert.equal(await page.getByRole("button", { name: "Silence", exact: true }).count(), 0);

  for (const [answer, sentence] of /** @type {const} */ ([
    [{ status: 401, contentType: "text/html", body: "<h1>401</h1>" }, /^You are not signed in\. Reload to sign in\. What you see/],
    [{ status: 403, contentType: "text/plain", body: "This needs the role viewer.\n" }, /^Your role does not allow this\..* This needs the role viewer\. What you see/],
    [{ status: 302, headers: { Location: "/login" } }, /^You are not signed in/],
  ])) {
    await page.route("**/ui/status", (route) => route.fulfill(answer));
    await page.evaluate(() => dispatchEvent(new PopStateEvent("popstate")));
    await page.locator(".banner").getByText(sentence).waitFor();
  }
});

test("alerts that differ by one label have different chips, and a long name keeps its model", async (t) => {
  const labels = { alertname: "ClaudeCallsStalled", severity: "critical", layer: "infrastructure", job: "chat", model: "claude-opus-4-5" };
  const alerts = ["search", "ads"].map((team) => ({ state: "firing", activeAt: new Date().toISOString(), annotations: {}, labels: { ...labels, team } }));
  const page = await open(t, "/?refresh=off", { prepare: async (page) => {
    await page.route("**/api/v1/alerts", (route) => route.fulfill({ json: { data: { alerts } } }));
    await withSeries(1, "5", { job: "a-service-with-quite-a-long-name-in-production", model: "claude-sonnet-4-5" })(page);
  } });
  assert.deepEqual(await page.locator("#alerts .names button").allTextContents(),
    ["ads", "search"].map((team) => `ClaudeCallsStalled chat · claude-opus-4-5 · team ${team}`));
  assert.ok(await card(page, "Refusals by job and model").locator(".name").evaluate((name) => name.scrollWidth <= name.clientWidth));
});

test("a range that has yet to load goes along to the next tab", async (t) => {
  const page = await open(t, "/?from=now-2h&to=now&refresh=off");
  assert.equal(await rangeLabel(page), "Last 2 hours");
  await page.route("**/ui/status", () => {}, { times: 1 });
  await page.locator(".range summary").click();
  await page.getByRole("button", { name: "Last 15 minutes" }).click();
  await page.getByRole("link", { name: "Cost", exact: true }).click();
  await page.waitForURL(/stopscope-cost\?.*from=now-15m/);
});

test("Apply keeps a range's seconds", async (t) => {
  const to = Math.floor(Date.now() / 60_000) * 60_000 - 8000, from = to - 163_000;
  const page = await open(t, `/?from=${from}&to=${to}&refresh=off`);
  await page.locator(".range summary").click();
  await page.getByRole("button", { name: "Apply" }).click();
  const { searchParams } = await address(page);
  assert.deepEqual([searchParams.get("from"), searchParams.get("to")].map(Number), [from, to]);
});

test("a finger zooms into a chart", async (t) => {
  const page = await open(t, "/?refresh=off", phone), plot = page.locator(".plot:visible").first();
  await plot.scrollIntoViewIfNeeded();
  const box = await plot.boundingBox(), device = await page.context().newCDPSession(page);
  assert.ok(box);
  const at = (/** @type {number} */ share) => [{ x: box.x + share * box.width, y: box.y + 40 }];
  await device.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: at(0.4) });
  for (const share of [0.5, 0.6, 0.7]) await device.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: at(share) });
  await device.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  await eventually(async () => {
    const { searchParams } = await address(page), minutes = (Number(searchParams.get("to")) - Number(searchParams.get("from"))) / 60_000;
    assert.ok(minutes > 15 && minutes < 30, `${minutes} minutes of an hour`);
  });
});

test("on a phone a long figure keeps to one line, and a legend says what it leaves out", async (t) => {
  const page = await open(t, "/d/stopscope-refusals?refresh=off", { ...phone, prepare: withSeries(12, "1234567890123") });
  for (const width of [390, phone.viewport.width]) {
    await page.setViewportSize({ ...phone.viewport, width });
    for (const { lines, spills } of await page.locator(".stat .value").evaluateAll((nodes) => nodes.map((node) => {
      const text = document.createRange();
      text.selectNodeContents(node);
      return { lines: text.getClientRects().length, spills: text.getBoundingClientRect().width > (node.parentElement?.clientWidth ?? 0) };
    }))) assert.deepEqual({ lines, spills }, { lines: 1, spills: false });
  }

  const legend = card(page, "Refusals by category").locator(".legend");
  await legend.getByRole("button", { name: "4 more" }).click();
  assert.equal(await legend.locator(".name").count(), 12);
  assert.ok(await legend.evaluate((node) => node.scrollHeight <= node.clientHeight));
});

test("a legend says what its figures are, in colours that can be told apart", async (t) => {
  const page = await open(t, "/d/stopscope-refusals?refresh=off", { prepare: withSeries(8, "5") });
  const legend = card(page, "Refusals by category").locator(".legend");
  assert.match(await legend.innerText(), /^Total:/);
  assert.deepEqual(new Set(await page.locator(".legend .caption").allTextContents()), new Set(["Total:", "Latest:"]));

  // Distances in Oklab follow what the eye sees. About 0.02 is the least that it can.
  const colours = await legend.locator("[aria-pressed]").evaluateAll((nodes) => nodes.map((node) => {
    node.style.color = "oklab(from var(--colour) l a b)";
    return getComputedStyle(node).color.match(/-?[\d.]+(e-\d+)?/g)?.map(Number) ?? [];
  }));
  assert.equal(colours.length, 8);
  const distances = colours.flatMap((a, i) => colours.slice(0, i).map((b) => Math.hypot(...a.map((part, j) => part - b[j]))));
  assert.ok(Math.min(...distances) > 0.1, `two colours are ${Math.min(...distances)} apart`);
});

test("the UI stands still as alerts come and go, and they leave a phone its dashboard", async (t) => {
  for (const [first, options] of /** @type {const} */ ([[0, {}], [2, {}], [5, phone]])) {
    let count = Number(first);
    const page = await open(t, "/?refresh=5s", { ...options, prepare: withAlerts(() => count) }), top = await boardTop(page);
    assert.ok(top + 100 < (page.viewportSize()?.height ?? 0), `the board begins at ${top}`);
    for (count of [6, 0]) {
      await eventually(async () => assert.equal(await page.locator("#alerts .names button").count(), count));
      assert.equal(await boardTop(page), top);
    }
    await page.goto("about:blank");
  }
});

test("the keyboard skips to the panels", async (t) => {
  for (const colorScheme of themes) {
    const page = await open(t, "/?refresh=off", { colorScheme });
    await page.keyboard.press("Tab");
    assert.equal(await page.locator(":focus").innerText(), "Skip to the panels");
    await page.keyboard.press("Enter");
    await page.keyboard.press("Tab");
    assert.equal(await page.locator(".panel :focus").count(), 1);
  }
});

/**
 * Runs in the page, and returns each element's WCAG contrast with its card, or 0 if it is faded. A canvas reads colours in any notation.
 * @param {Element[]} nodes
 */
function contrasts(nodes) {
  const canvas = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true }));
  /** @param {string} colour */
  const luminance = (colour) => {
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    const [red, green, blue] = Array.from(canvas.getImageData(0, 0, 1, 1).data, (byte) => byte / 255)
      .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  return nodes.map((node) => {
    const { color, opacity } = getComputedStyle(node);
    const behind = luminance(getComputedStyle(node.closest(".card") ?? node).backgroundColor), inFront = luminance(color);
    return opacity === "1" ? Math.max(behind / inFront, inFront / behind) : 0;
  });
}

test("a tile's icon and figure have contrast, whether or not it is lit", async (t) => {
  const tiles = [
    { tile: ".stat:not(:has(.raised))", prepare: withSeries(1, "0") },
    { tile: ".stat:has(.raised)", prepare: withSeries(1, "5", { unusual: "▲ " }) },
  ];
  for (const colorScheme of themes) {
    for (const { tile, prepare } of tiles) {
      const page = await open(t, "/?refresh=off", { colorScheme, prepare });
      // WCAG asks less of large text.
      for (const [part, least] of Object.entries({ ".about summary": 4.5, ".value": 3 })) {
        const found = await page.locator(`${tile} ${part}`).evaluateAll(contrasts);
        assert.ok(found.length > 0 && Math.min(...found) >= least, `${colorScheme}, ${tile} ${part}: ${found}`);
      }
    }
  }
});
