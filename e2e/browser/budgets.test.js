// Budgets and silences, on an exporter whose budget "tiny" one call passes. The tests run in order.

import assert from "node:assert/strict";
import { test } from "node:test";
import { assertFitsTheScreen, base, card, eventually, firingAlert, names, numbers, open, phone } from "./browser.js";

const markup = "<img src=x onerror=alert(1)> planned";

/** @type {() => Promise<string[]>} */
const notifications = async () => (await fetch(process.env.NOTIFICATIONS_URL ?? "")).json();

test("a budget is not known, then at least what was spent", async (t) => {
  const page = await open(t, "/budgets", phone);
  await card(page, "tiny").getByText("Not known of $1.00").waitFor();
  const model = "claude-opus-4-5", answer = { type: "message", model, content: [{ type: "text" }], stop_reason: "end_turn", usage: { input_tokens: 0, output_tokens: 80_000 } };
  const body = JSON.stringify({ model, status: 200, answer });
  await (await fetch(`${process.env.PROXY_URL}/job/search/v1/messages`, { method: "POST", body, headers: { "Content-Type": "application/json" } })).text();
  for (const text of ["at least $2.00 of $1.00", "Exceeded by at least $1.00.", "A forecast needs a day of history.", "The log lacks calls from before"]) {
    await card(page, "tiny").getByText(text).waitFor();
  }
  await assertFitsTheScreen(page);
  await page.getByRole("link", { name: "tiny" }).click();
  await page.locator(".breakdown").getByRole("link", { name: "search" }).waitFor();

  await page.goto("/d/stopscope-cost?var-job=search&refresh=5s");
  await eventually(async () => assert.deepEqual(await names(page, "Budgets spent"), ["tiny (at least)"]));
});

test("a forecast says when the money runs out, and the most urgent budget comes first", async (t) => {
  const calm = { name: "calm", match: null, period: "month", from: "2030-03-01T00:00:00Z", limit_usd: 100, spent_usd: 50, forecast_usd: 90, runs_out: null, partial: false };
  const budgets = [calm, { ...calm, name: "tight", spent_usd: 40, forecast_usd: 160, runs_out: "2030-03-19T14:30:00Z" }];
  const page = await open(t, "/budgets", { timezoneId: "UTC", prepare: (page) => page.route("**/api/v1/budgets", (route) => route.fulfill({ json: { budgets } })) });
  assert.deepEqual(await page.locator(".budget h3").allTextContents(), ["tight", "calm"]);
  assert.match(await card(page, "tight").innerText(), /Runs out on Mar 19, at about 14:30 UTC\. Forecast for the month: \$160\.00\./);
  assert.doesNotMatch(await card(page, "calm").innerText(), /Runs out|Partial|at least/);
});

test("a silence is made with a reason, shows, and is followed by a notification", async (t) => {
  const page = await open(t, "/budgets", { ...phone, expected: /status of 400/ });
  const alert = await firingAlert(page, "ClaudeBudgetExceeded"), dialog = page.getByRole("dialog");
  await eventually(async () => assert.deepEqual(await notifications(), ["firing"]));
  await alert.getByRole("button", { name: "Silence" }).click();
  await assertFitsTheScreen(page);
  await dialog.getByLabel("Reason").fill(markup);
  await dialog.getByLabel("Until").fill("2020-01-01T00:00");
  await dialog.getByRole("button", { name: "Silence" }).click();
  await dialog.getByText("a silence needs an end").waitFor();
  await dialog.getByRole("button", { name: "4 hours" }).click();
  await dialog.getByRole("button", { name: "Silence" }).click();
  await alert.getByText(markup).waitFor();
  const [{ until, exact }] = (await (await fetch(`${base}/api/v1/silences`)).json()).silences;
  assert.equal(Math.round((Date.parse(until) - Date.now()) / 3600_000), 4);
  assert.equal(exact, true);

  await page.reload();
  await page.locator("#alerts .names").getByText("(silenced)").waitFor({ state: "attached" });
  const evaluated = async () => (await (await fetch(`${base}/api/v1/query?query=timestamp(stopscope:budget:spent_usd)`)).json()).data.result[0].value[1];
  const since = Date.now() / 1000;
  await eventually(async () => assert.ok(Number(await evaluated()) > since));
  assert.deepEqual(await notifications(), ["firing"]);

  await page.getByRole("button", { name: "1 silence" }).click();
  await dialog.getByRole("button", { name: "End" }).click();
  await eventually(async () => assert.deepEqual(await notifications(), ["firing", "firing"]));
});

test("the Alerts view says who was told and what was silenced, and the charts mark the alert", async (t) => {
  const page = await open(t, "/alerts", phone), episode = page.locator(".episodes .alert", { hasText: "ClaudeBudgetExceeded" });
  for (const text of [/firing since/, /Silenced.* from .* planned/, /webhook delivered/]) assert.match(await episode.innerText(), text);
  assert.equal(await page.locator("main img").count(), 0);
  await assertFitsTheScreen(page);

  await page.goto("/d/stopscope-cost?var-job=search");
  const plot = page.locator(".plot:visible").first();
  await plot.locator('.episodes [data-layer="spend"]').waitFor();
  await plot.press("End");
  await plot.locator(".tooltip").getByText("ClaudeBudgetExceeded tiny").waitFor();
});

test("a range that ends in the future still lists the alert as firing", async (t) => {
  const page = await open(t, `/?from=now-1h&to=${Date.now() + 3600_000}`);
  assert.match(await card(page, "Alerts in this range").locator("tr", { hasText: "ClaudeBudgetExceeded" }).innerText(), /Firing/);
  assert.ok((await numbers(page, "Processes reporting"))[0] > 0);
});

test("a double click on End ends one silence", async (t) => {
  for (const job of ["one", "two"]) {
    const body = JSON.stringify({ match: { job }, reason: "load test", until: new Date(Date.now() + 3600_000) });
    assert.ok((await fetch(`${base}/api/v1/silences`, { method: "POST", body })).ok);
  }
  const page = await open(t, "/budgets");
  await page.getByRole("button", { name: "2 silences" }).click();
  const end = page.getByRole("dialog").locator(".silence button").first(), box = await end.boundingBox();
  assert.ok(box);
  // The second click comes after the first has been answered.
  await end.click();
  await page.getByRole("button", { name: "Ended" }).waitFor();
  await page.mouse.click(box.x + box.width / 2, box.y + box.height / 2);
  assert.deepEqual(await page.locator(".silence button:enabled").allTextContents(), ["End"]);
  assert.equal((await (await fetch(`${base}/api/v1/silences`)).json()).silences.length, 1);
});

test("another site cannot make a silence", async () => {
  const body = JSON.stringify({ match: { layer: "spend" }, reason: "none", until: new Date(Date.now() + 60_000) });
  const response = await fetch(`${base}/api/v1/silences`, { method: "POST", body, headers: { Origin: "https://other.example" } });
  assert.equal(response.status, 403);
});
