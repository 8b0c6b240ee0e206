// Every view draws in Firefox, on `exporter demo`. Playwright drives only its own build, so this speaks WebDriver BiDi through Puppeteer.

import assert from "node:assert/strict";
import { test } from "node:test";
import { launch } from "puppeteer-core";

const base = process.env.UI_URL ?? "";

test("every view draws in Firefox", async (t) => {
  const browser = await launch({ browser: "firefox", executablePath: process.env.FIREFOX, timeout: 90_000 });
  t.after(() => browser.close());
  const page = await browser.newPage();
  page.setDefaultTimeout(90_000);
  await page.setViewport({ width: 1280, height: 900 });
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));

  for (const [path, drawn] of [["/", '.timeseries path[d^="M"]'], ["/breakdown", "tfoot td"], ["/findings", ".finding"], ["/alerts", ".episodes .alert"], ["/conversations", "td a"], ["/calls", "a.open"]]) {
    await page.goto(`${base}${path}?refresh=off`);
    await page.waitForSelector(`#board[aria-busy="false"] ${drawn}`);
    assert.deepEqual(await page.$$eval('.banner, .failed, .panel[data-state="error"]', (nodes) => nodes.map((node) => node.textContent)), []);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${path} scrolls sideways`);
  }
  await page.click("a.open");
  await page.waitForSelector("dialog[open] .attempts");
  assert.deepEqual(faults, []);
});
