// Conversations and findings, for calls through a new `exporter serve` that has a path prefix. So every path here is relative.

/** @import { Page } from "playwright-core" */

import assert from "node:assert/strict";
import { before, test } from "node:test";
import { assertFitsTheScreen, base, column, eventually, open, phone, settled } from "./browser.js";
import { failure, message, send } from "./traffic.js";

const traceID = "4bf92f3577b34da6a3ce929d0e0e4736";

/**
 * An agent with a prompt of 100,000 tokens. Its second turn fails once.
 * @param {string} session
 * @param {number} turns
 * @param {{breaksAt?: number, floodsAt?: number}} faults From one turn on, the system prompt is new each time. At the other, a tool returns 200,000 tokens.
 */
async function converse(session, turns, { breaksAt = Infinity, floodsAt } = {}) {
  /** @type {object[]} */
  const messages = [{ role: "user", content: `Help ${session}` }];
  const headers = { "Stopscope-Session": session, "Stopscope-User": `user-${session}`, traceparent: `00-${traceID}-00f067aa0ba902b7-01` };
  for (let turn = 1, cached = 0; turn <= turns; turn++) {
    const request = { system: `Be brief.${turn >= breaksAt ? ` It is ${turn} o'clock.` : ""}`, messages, requestId: `req_${session}_${turn}` };
    if (turn === 2) await send("agent", { ...request, requestId: "req_failed", status: 529 }, failure("overloaded_error"), { headers });
    const prompt = cached + (turn === 1 ? 100_000 : turn === floodsAt ? 200_000 : 1000), read = turn >= breaksAt ? 0 : cached;
    const content = [{ type: "tool_use", id: `toolu_${session}_${turn}`, name: "read", input: { turn } }];
    const usage = { input_tokens: 0, cache_read_input_tokens: read, cache_creation_input_tokens: prompt - read, output_tokens: 0 };
    await send("agent", request, message(usage, { content, stop_reason: "tool_use" }), { headers });
    messages.push({ role: "assistant", content }, { role: "user", content: [{ type: "tool_result", tool_use_id: content[0].id, content: `Page ${turn}` }] });
    cached = prompt;
  }
}

before(async () => {
  await converse("broken", 8, { breaksAt: 5 });
  await converse("healthy", 4);
  await converse("flooded", 7, { floodsAt: 6 });
  await eventually(async () => {
    const { total } = await (await fetch(`${base}api/v1/calls/totals?to=${Math.floor(Date.now() / 1000) * 1000}`)).json();
    assert.equal(total.calls, 22);
  });
});

/** @param {Page} page */
const turns = (page) => page.getByRole("region", { name: "Turns" });

test("the most expensive conversation leads to the turn at which it became so", async (t) => {
  const page = await open(t, "conversations"), list = page.getByRole("region", { name: "Conversations" });
  assert.deepEqual(await column(list, "User"), ["user-broken", "user-flooded", "user-healthy"]);
  assert.deepEqual(await column(list, "Cost"), ["$3.43", "$2.31", "$0.80"]);
  await list.getByRole("link").first().click();

  await page.getByText("It missed the cache: the system prompt changed. So did 3 later turns. That wasted $2.40.").waitFor();
  assert.deepEqual((await page.locator(".summary dd").allTextContents()).slice(0, 4), ["$3.43", "$2.40", "8", "9"]);
  assert.deepEqual(await column(turns(page), "Cache read"), ["0", "100,000", "101,000", "102,000", "0", "0", "0", "0"]);
  assert.equal(await page.locator(".turn-chart .slot").count(), 8);
  await page.getByRole("button", { name: "It became expensive at turn 5." }).click();
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").getByText("req_broken_5").waitFor();
  assert.equal(await page.getByRole("link", { name: traceID }).getAttribute("href"), `https://traces.example/trace/${traceID}`);
});

test("a retry is folded under its turn, and a healthy session has no expensive turn", async (t) => {
  const page = await open(t, "calls", phone);
  await page.getByRole("searchbox").fill("healthy");
  await page.keyboard.press("Enter");
  await page.getByText("No turn stands out").waitFor();
  assert.deepEqual(await column(turns(page), "Result"), Array(4).fill("tool_use"));
  await page.getByRole("button", { name: "2 tries" }).click();
  assert.deepEqual(await column(turns(page), "Result"), ["tool_use", "tool_use", "529 overloaded_error", "tool_use", "tool_use", "tool_use"]);
  await assertFitsTheScreen(page);
});

test("a large tool result is named as the reason", async (t) => {
  const page = await open(t, "conversation?session=flooded");
  assert.match(await page.locator(".verdict").innerText(), /^It became expensive at turn 6\. It cost \$1\.30, \d+ times .*: it sent 200,000 tokens that the cache did not have/);
});

test("an old call is found by its own id, and its links do not open on an empty last hour", async (t) => {
  const { calls: [{ id }] } = await (await fetch(`${base}api/v1/calls?request_id=req_healthy_1`)).json();
  /** @param {Page} page */
  const aDayLater = (page) => page.route("**/ui/status", (route) => route.fulfill({ json: { now: Date.now() + 24 * 3600_000, history: false, calls: true } }));
  const page = await open(t, "calls", { prepare: aDayLater });
  await page.getByText("No call in this range matches.").waitFor();
  await page.getByRole("searchbox").fill(id);
  await page.keyboard.press("Enter");
  await page.locator("a.open").click();
  await page.getByRole("dialog").getByRole("link", { name: "user-healthy" }).click();
  await eventually(async () => assert.equal((await column(page.getByRole("region", { name: "Calls" }), "User")).length, 5));
  await page.locator("a.open").first().click();
  await page.getByRole("link", { name: "Open its session" }).click();
  await eventually(async () => assert.equal((await column(turns(page), "Turn")).length, 4));
});

test("a finding gives its dollars and its fix, and leads to its calls", async (t) => {
  const page = await open(t, "findings", phone), finding = page.locator(".finding").first();
  assert.match(await finding.innerText(), /^\$2\.40\s+4 calls.*system prompt.*Fix: /s);
  const followUps = page.getByRole("region", { name: "What followed each stop reason" });
  assert.deepEqual([await column(followUps, "Calls"), await column(followUps, "Continued")], [["19"], ["16 (84.2%)"]]);
  await assertFitsTheScreen(page);
  await finding.getByRole("link", { name: "Calls" }).click();
  await eventually(async () => assert.deepEqual(await column(page.getByRole("region", { name: "Calls" }), "Waste"), Array(4).fill("cache miss (system_changed)")));
});

test("every tab and the manual open under the prefix, and the manual's tables fit a phone", async (t) => {
  const page = await open(t, "", phone);
  for (const name of await page.locator("#tabs a").allTextContents()) {
    const tab = page.locator("#tabs").getByRole("link", { name, exact: true });
    await tab.click();
    await tab.and(page.locator("[aria-current]")).waitFor();
    await settled(page);
    assert.deepEqual(await page.locator('.banner, .failed, .panel[data-state="error"]').allInnerTexts(), [], name);
    await assertFitsTheScreen(page);
  }
  await page.getByRole("link", { name: "Docs" }).click();
  await page.locator("dt").getByRole("link", { name: "Flags" }).click();
  await page.getByRole("heading", { level: 1, name: "Flags" }).waitFor();
  assert.ok(await page.locator("table").evaluateAll((tables) => tables.length > 0 && tables.every((table) => table.scrollWidth <= table.clientWidth)));
});
