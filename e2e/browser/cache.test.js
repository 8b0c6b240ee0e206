// From the cache alert to the turn that broke the cache, on `exporter demo`.

/** @import { Page } from "playwright-core" */

import assert from "node:assert/strict";
import { test } from "node:test";
import { column, firingAlert, open } from "./browser.js";

/**
 * The rule holds its alert back for ten minutes. Unless the test is run with -full, the alert is shown at once,
 * with the labels that the demo's own test finds on it. All that it leads to is real.
 * @param {Page} page
 */
const skipTheWait = (page) => page.route("**/api/v1/alerts", (route) => route.fulfill({ json: { data: { alerts: [{
  state: "firing", activeAt: new Date().toISOString(), annotations: { calls_url: "/calls?from=now-15m&to=now" },
  labels: { alertname: "ClaudeCacheBroken", severity: "warning", layer: "spend", job: "demo-support" },
}] } } }));

test("the cache alert leads to the turn that broke the cache", async (t) => {
  const page = await open(t, "/budgets", { prepare: process.env.FULL === "true" ? undefined : skipTheWait });
  const start = page.locator("#demo").getByRole("button", { name: "Cache break" });
  if (await start.getAttribute("aria-pressed") === "false") await start.click();
  await page.locator("#alerts .names").getByText("ClaudeCacheBroken").waitFor({ timeout: 15 * 60_000 });

  await (await firingAlert(page, "ClaudeCacheBroken")).getByRole("link", { name: "Findings" }).click();
  // The script's overload hits the same job, and few turns get through while it lasts.
  await page.locator(".finding", { hasText: "the system prompt changes" }).getByRole("link", { name: "Conversations" }).click({ timeout: 5 * 60_000 });
  await page.getByRole("region", { name: "Conversations" }).getByRole("link").first().click();
  await page.getByRole("button", { name: /^It became expensive at turn \d+/ }).click();
  const waste = await column(page.getByRole("region", { name: "Turns" }), "Waste");
  assert.equal(await page.locator("tr.marked:focus-within").getAttribute("data-turn"), String(waste.indexOf("cache miss (system_changed)") + 1));
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").getByText(/^It missed the cache: the system prompt changed\. That wasted \$/).waitFor();
});
