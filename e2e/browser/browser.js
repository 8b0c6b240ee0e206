// Opens the UI in headless Chromium, and reads it as a user would.

/** @import { TestContext } from "node:test" */
/** @import { BrowserContextOptions, Page } from "playwright-core" */

import assert from "node:assert/strict";
import { after } from "node:test";
import { setTimeout } from "node:timers/promises";
import { chromium } from "playwright-core";

export const base = process.env.UI_URL ?? "";
export const dashboards = ["overview", "errors", "refusals", "cost"].map((name) => `/d/stopscope-${name}`);
export const phone = { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true };

/** How long a step of a second or two may take on a busy machine. */
const patience = 90_000;

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
after(() => browser.close());

/**
 * Opens a page for one test. Any error in the console, dialog or request outside the UI's root fails that test.
 * @param {TestContext} t
 * @param {string} path
 * @param {BrowserContextOptions & {expected?: RegExp, prepare?: (page: Page) => Promise<unknown>}} options
 *   Expected matches the errors that the test causes. Prepare runs before the page loads.
 */
export async function open(t, path, { expected, prepare, ...options } = {}) {
  const url = new URL(path, base), root = url.href.startsWith(base) ? base : url.origin;
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, baseURL: root, ...options });
  page.setDefaultTimeout(patience);
  /** @type {string[]} */
  const faults = [];
  page.on("console", (message) => ["error", "warning"].includes(message.type()) && faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`));
  page.on("request", (request) => !request.url().startsWith(root) && faults.push(`request: ${request.url()}`));
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults.filter((fault) => !expected?.test(fault)), []);
  });
  await prepare?.(page);
  await page.goto(url.href);
  await settled(page);
  return page;
}

/** @param {Page} page */
export const settled = (page) => page.locator('#board[aria-busy="false"]').waitFor({ state: "attached" });

/**
 * Asks the page for its address, since `page.url()` lags behind a change that a script made.
 * @param {Page} page
 */
export const address = async (page) => new URL(await page.evaluate(() => location.href));

/**
 * Repeats a check until it passes. Panels load one by one, so all that new data must change belongs in one check.
 * @param {() => Promise<void>} check
 */
export async function eventually(check) {
  for (const deadline = Date.now() + patience; ; await setTimeout(250)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** @type {(page: Page, title: string) => import("playwright-core").Locator} */
export const card = (page, title) => page.locator(".card", { has: page.getByRole("heading", { level: 3 }).getByText(title, { exact: true }) });

/** @type {(page: Page, title: string) => Promise<string[]>} */
export const names = (page, title) => card(page, title).locator("li .name, .legend .name").allTextContents();

/** @type {(page: Page, title: string) => Promise<number[]>} */
export const numbers = async (page, title) =>
  (await card(page, title).locator(".value").allTextContents()).map((text) => Number(text.replace(/[$,]/g, "")));

/**
 * Picks an option in one of the toolbar's menus.
 * @param {Page} page
 * @param {string} label
 * @param {string} option
 */
export async function choose(page, label, option) {
  const menu = page.locator(".control", { has: page.locator(".label").getByText(label, { exact: true }) });
  await menu.locator("summary").click();
  await menu.getByRole("button", { name: option, exact: true }).click();
  await page.keyboard.press("Escape");
  await settled(page);
}

/** @param {Page} page */
export async function assertFitsTheScreen(page) {
  const width = await page.evaluate(() => document.documentElement.scrollWidth);
  assert.equal(width, page.viewportSize()?.width, `${page.url()} scrolls sideways`);
}

/** A range that has ended, so that its figures stand still. It holds all of the demo's history. */
export const past = () => `from=${Date.now() - 3 * 3600_000}&to=${Date.now() - 20_000}&refresh=off`;

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @type {(within: import("playwright-core").Locator, heading: string) => Promise<string[]>} */
export const column = (within, heading) => within.locator(`tbody [data-heading="${heading}"]`).allTextContents();

/**
 * Opens the list of alerts, which is closed if none was firing when the page loaded.
 * @type {(page: Page, name: string) => Promise<import("playwright-core").Locator>}
 */
export async function firingAlert(page, name) {
  await page.locator("#alerts .names button", { hasText: name }).first().click();
  return page.locator(".alert", { hasText: name }).first();
}

/** @type {(table: import("playwright-core").Locator, heading: string) => Promise<string>} */
export const total = (table, heading) => table.locator(`tfoot [data-heading="${heading}"]`).innerText();
