// What the panels say of calls through a new `exporter serve`. The tests run in order.

/** @import { Page } from "playwright-core" */

import assert from "node:assert/strict";
import { test } from "node:test";
import { card, choose, eventually, names, numbers, open, sum } from "./browser.js";
import { failure, haiku, message, opus, send } from "./traffic.js";

/** @type {(job: string, model: string, times: number, stopReason: string) => Promise<void>} */
async function complete(job, model, times, stopReason) {
  for (let i = 0; i < times; i++) await send(job, { model }, message({ input_tokens: 100_000, output_tokens: 20_000 }, { model, stop_reason: stopReason }));
}

/** @type {(job: string, model: string, times: number, status: number, type: string) => Promise<void>} */
async function fail(job, model, times, status, type) {
  for (let i = 0; i < times; i++) await send(job, { model, status }, failure(type));
}

/** @param {Page} page */
const lit = (page) => page.locator(".stat:has(.raised):has(.mark) h3").allTextContents();

/** @type {(job: string, times: number) => Promise<void>} */
async function misdirect(job, times) {
  for (let i = 0; i < times; i++) {
    await (await fetch(`${process.env.PROXY_URL}/job/${job}/unknown`, { method: "POST", body: JSON.stringify({ status: 200, answer: {} }) })).text();
  }
}

test("requests that pass unread are not waited for in silence", async (t) => {
  const page = await open(t, "/");
  await page.getByRole("heading", { name: "Waiting for the first call" }).waitFor();
  assert.equal(await page.locator(".banner").count(), 0);
  await misdirect("lost", 3);
  await page.locator(".banner", { hasText: "passed them all on unread" }).waitFor();
});

test("after the first call, no panel says that there is no traffic", async (t) => {
  await fail("chat", opus, 1, 529, "overloaded_error");
  const page = await open(t, "/?refresh=5s");
  await eventually(async () => assert.deepEqual(await numbers(page, "Infrastructure errors"), [1]));
  for (const name of ["overview", "refusals", "cost", "errors"]) {
    const board = await open(t, `/d/stopscope-${name}`);
    assert.deepEqual(await board.locator(".panel", { hasText: "No traffic" }).locator("h3").allTextContents(), []);
  }
  await complete("chat", opus, 1, "end_turn");
  await eventually(async () => assert.deepEqual(await card(page, "Refusal rate").locator(".legend .value").allTextContents(), ["0%"]));
});

test("a stray error and the usual refusals light no tile", async (t) => {
  await complete("chat", opus, 200, "end_turn");
  await complete("chat", opus, 2, "refusal");
  await complete("chat", haiku, 1, "refusal");
  const page = await open(t, "/?refresh=5s");
  await eventually(async () => {
    assert.deepEqual(await numbers(page, "Refusals"), [3]);
    assert.deepEqual(await names(page, "Refusals by job and model"), [`chat · ${opus}`, `chat · ${haiku}`]);
  });
  assert.deepEqual(await lit(page), []);
});

test("a job whose traffic passes unread is named, under a banner", async (t) => {
  await misdirect("chat", 1);
  const page = await open(t, "/?refresh=5s");
  await eventually(async () => {
    assert.deepEqual(await numbers(page, "Passed unread"), [4]);
    assert.deepEqual(await names(page, "Passed unread by job and reason"), ["lost · route", "chat · route"]);
    assert.match(await card(page, "Unread").innerText(), /100% of one job's requests passed unread/);
  });
  await choose(page, "Job", "chat");
  assert.ok(await page.locator(".notification", { hasText: "Unread" }).isHidden());
});

test("a range that begins before the history says that its figures are partial", async (t) => {
  const page = await open(t, "/?from=now-7d&to=now");
  assert.match(await card(page, "History").innerText(), /0% of this range is in the history, so the figures are partial/);
});

test("Unrescued gives no figure for one model of several", async (t) => {
  const page = await open(t, "/d/stopscope-refusals");
  assert.deepEqual(await numbers(page, "Unrescued"), [3]);
  await choose(page, "Model", haiku);
  assert.deepEqual(await numbers(page, "Refusals"), [1]);
  assert.equal(await card(page, "Unrescued").locator(".message").innerText(), "Not known per model");
  assert.deepEqual(await numbers(page, "Unrescued"), []);
});

test("the cost's chart, ranking and figure give one answer", async (t) => {
  const page = await open(t, "/d/stopscope-cost");
  const [total] = await numbers(page, "Estimated cost");
  assert.ok(total > 200);
  for (const title of ["Cost over time by job", "Cost by job"]) assert.equal(sum(await numbers(page, title)), total, title);
});

test("a burst of client errors that fires no alert lights nothing, and one spend limit lights its tile", async (t) => {
  const page = await open(t, "/?refresh=5s");
  await fail("chat", opus, 1, 400, "invalid_request_error");
  await fail("chat", haiku, 2, 401, "authentication_error");
  await fail("chat", haiku, 3, 429, "rate_limit_error");
  await fail("search", opus, 1, 402, "billing_error");
  await eventually(async () => {
    assert.deepEqual(await numbers(page, "Client errors"), [6]);
    assert.deepEqual(await lit(page), ["Spend-limit errors"]);
    assert.deepEqual(await names(page, "Client errors by class"), ["rate_limit", "auth", "request"]);
    assert.deepEqual(await names(page, "Client errors by job and model"), [`chat · ${haiku}`, `chat · ${opus}`]);
  });
  await choose(page, "Job", "chat");
  assert.deepEqual(await lit(page), []);
});
