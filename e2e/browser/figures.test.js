// One figure has one meaning: a tile, its list and Breakdown, for calls through a new `exporter serve`. The tests run in order.

/** @import { Page } from "playwright-core" */

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { before, test } from "node:test";
import { card, choose, column, eventually, numbers, open, settled, total } from "./browser.js";
import { failure, haiku, message, opus, readBatch, send } from "./traffic.js";

/** Opus refuses after $1 of output, and Haiku then writes $0.20 of it. */
const handedOver = (stopReason = "end_turn") => message({
  input_tokens: 0, output_tokens: 40_000,
  iterations: [{ type: "message", model: opus, input_tokens: 0, output_tokens: 40_000 }, { type: "fallback_message", model: haiku, input_tokens: 0, output_tokens: 40_000 }],
}, {
  model: haiku, stop_reason: stopReason,
  content: [{ type: "fallback", from: { model: opus }, to: { model: haiku }, trigger: { type: "refusal", category: "cyber" } }, { type: "text", text: "Hi" }],
});

const oneDollar = message({ input_tokens: 0, output_tokens: 40_000 });
const freeRefusal = message({ input_tokens: 10, output_tokens: 0 }, { content: [], stop_reason: "refusal", stop_details: { type: "refusal", category: "cyber" } });

/** @param {Page} page */
const breakdown = (page) => page.getByRole("region", { name: "Breakdown" });

/** @type {(page: Page, name: string) => Promise<void>} */
async function openTab(page, name) {
  const tab = page.locator("#tabs").getByRole("link", { name, exact: true });
  await tab.click();
  await tab.and(page.locator("[aria-current]")).waitFor();
  await settled(page);
}

before(async () => {
  for (const answer of [oneDollar, handedOver(), handedOver(), handedOver("refusal")]) await send("chat", {}, answer);
  await send("chat", { status: 529 }, failure("overloaded_error"));
  await send("chat", {}, { input_tokens: 5 }, { route: "/v1/messages/count_tokens" });
  await readBatch("chat", { "invoice-7": freeRefusal });
});

test("the refusal tile, its list and Breakdown agree, or say how they differ", async (t) => {
  const page = await open(t, "/?refresh=5s"), list = card(page, "Latest refusals");
  await eventually(async () => {
    assert.deepEqual([await numbers(page, "Refusals"), await numbers(page, "Refused batch items")], [[4], [1]]);
    assert.match(await list.locator(".sum").innerText(), /^4 refusals in 3 calls/);
    assert.equal(await list.locator("tbody tr").count(), 3);
  });
  await choose(page, "Model", haiku);
  assert.deepEqual(await numbers(page, "Refusals"), [1]);
  assert.equal(await list.locator(".sum").innerText(), "1 refused call.");
  await choose(page, "Model", "All");

  await openTab(page, "Breakdown");
  assert.deepEqual([await total(breakdown(page), "Calls"), await total(breakdown(page), "Refused")], ["6", "4"]);
  await page.getByRole("link", { name: "Live calls only" }).click();
  await settled(page);
  await page.getByText("Model refusals also counts a fallback model that refused").waitFor();
  const figures = ["Calls", "Errors", "Error rate", "Refused", "Refusal rate", "Model refusals", "Cost", "Cost per answer"];
  assert.deepEqual(await Promise.all(figures.map((heading) => total(breakdown(page), heading))), ["5", "1", "20%", "3", "75%", "4", "$4.60", "$1.1500"]);
  assert.match(await total(breakdown(page), "p95"), /^[\d.]+ m?s$/);
});

test("cost is under the model that ran, on the dashboard and in Breakdown", async (t) => {
  for (const [model, cost] of Object.entries({ [opus]: "$4.00", [haiku]: "$0.60" })) {
    const page = await open(t, `/d/stopscope-cost?var-model=${model}`);
    assert.equal(await card(page, "Estimated cost").locator(".value").innerText(), cost);
    await openTab(page, "Breakdown");
    assert.equal(await total(breakdown(page), "Cost"), cost);
  }
  const page = await open(t, "/breakdown?by=model");
  assert.deepEqual(await column(breakdown(page), "Cost"), ["$4.60"]);
  await page.getByRole("link", { name: "Use the model that ran" }).click();
  await eventually(async () => assert.deepEqual(await column(breakdown(page), "Cost"), ["$4.00", "$0.60"]));
  assert.equal(await page.locator(".by .current").first().innerText(), "model");
});

test("a range that ends at a call's own second holds it in neither the tile nor the list", async (t) => {
  const page = await open(t, "/calls?refused=true&operation=messages");
  const time = Date.parse(await page.locator("tbody time").last().getAttribute("datetime") ?? ""), second = time - (time % 1000);
  for (const [from, to] of [[second - 5000, second + 999], [second + 999, second + 1000]]) {
    await page.goto(`/?from=${from - 1}&to=${to}&refresh=off`);
    await settled(page);
    const [tile] = await numbers(page, "Refusals"), [sum = "0"] = await card(page, "Latest refusals").locator(".sum").allTextContents();
    assert.equal(parseInt(sum), tile);
    assert.equal(tile > 0, to > second + 999);
  }
});

test("Group by offers no label that is not declared, and one in the address leads to Breakdown", async (t) => {
  const page = await open(t, "/d/stopscope-cost");
  assert.deepEqual(await page.locator('[data-variable="group_by"] button').allTextContents(), ["job", "provider", "model", "operation"]);
  await page.goto("/d/stopscope-cost?var-group_by=team");
  await page.getByRole("link", { name: "Breakdown has every label." }).click();
  await page.waitForURL("/breakdown?by=label.team");
});

test("sorting finds the most refused user among those who cost the least", async (t) => {
  for (let i = 0; i < 205; i++) await send("fleet", {}, oneDollar, { headers: { "Stopscope-User": `user-${i}` } });
  for (let i = 0; i < 2; i++) await send("fleet", {}, freeRefusal, { headers: { "Stopscope-User": "1234e5678901" } });
  const page = await open(t, "/breakdown?by=user&job=fleet&refresh=5s");
  await page.getByText("The first 200 of 206 rows").waitFor();
  assert.ok(!(await column(breakdown(page), "user")).includes("1234e5678901"));
  await page.getByRole("button", { name: "Refused", exact: true }).click();
  await settled(page);
  assert.equal((await column(breakdown(page), "user"))[0], "1234e5678901");

  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name: "CSV" }).click()]);
  assert.match(download.suggestedFilename(), /\d{4}-?\d\d-?\d\d/);
  const text = await readFile(await download.path(), "utf8");
  assert.ok(text.startsWith("\ufeff"));
  assert.doesNotMatch(text, /^"?1234e5678901/m, "a spreadsheet would read the user as a number");
});

test("a cost that lacks a price does not read as nothing", async (t) => {
  await send("new", { model: "claude-unheard-9" }, message({ input_tokens: 70, output_tokens: 30 }, { model: "claude-unheard-9" }));
  const page = await open(t, "/breakdown?sort=cost_usd&refresh=5s");
  await page.getByText("The cost leaves out 100 tokens with no price.").waitFor();
  assert.deepEqual(await column(breakdown(page), "Cost"), ["$205.00", "$4.60", "no price"]);
  assert.equal(await total(breakdown(page), "Cost"), "≥ $209.60");
});

test("the finder takes a custom id, and Add a filter opens on the job", async (t) => {
  const page = await open(t, "/calls");
  await page.getByText("Add a filter").click();
  assert.equal(await page.locator('[name="field"]').inputValue(), "job");
  await page.getByRole("searchbox").fill("invoice-7");
  await page.keyboard.press("Enter");
  await page.waitForURL("/calls?custom_id=invoice-7");
  await settled(page);
  assert.deepEqual(await column(page.getByRole("region", { name: "Calls" }), "Result"), ["refused (cyber)"]);
});

test("a dashboard says when its range has lost calls", async (t) => {
  const gaps = [{ from: "2020-03-01T10:00:00Z", to: "2020-03-01T10:05:00Z" }];
  const page = await open(t, "/d/stopscope-cost?refresh=off", {
    timezoneId: "UTC", prepare: (page) => page.route("**/api/v1/calls?*", (route) => route.fulfill({ json: { calls: [], coverage: { dropped: 301, gaps } } })),
  });
  assert.match(await page.locator("#caveats").innerText(), /^Partial\. The log lost 301 calls.*unclean stop.* Mar 1, 10:00:00 to Mar 1, 10:05:00\./);
  assert.ok(await (await open(t, "/d/stopscope-cost?refresh=off")).locator("#caveats").isHidden());
});
