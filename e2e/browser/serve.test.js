// The UI on `exporter serve`, from before the first call. The tests run in order.

import assert from "node:assert/strict";
import { test } from "node:test";
import { assertFitsTheScreen, base, card, choose, dashboards, eventually, firingAlert, names, numbers, open, phone, settled } from "./browser.js";

const proxy = process.env.PROXY_URL ?? "";

const markup = `<img src=x onerror=alert(1)>`;
/** Each means something in HTML, SVG, PromQL, a pattern, a template or JavaScript. */
const awkward = [markup, `</text><svg onload=alert(1)>`, `a"} or vector(9) or {a="`, ".*", "a\\d|(", "$job $& {{job}}", "__proto__", "日本語", "W".repeat(200)];

/**
 * Sends a call through the proxy. The API behind it answers as it is asked to.
 * @type {(team: string, requestId: string, category: string) => Promise<void>}
 */
async function refusedCall(team, requestId, category) {
  const model = "claude-opus-4-5";
  const answer = {
    type: "message", model, content: [], stop_reason: "refusal", stop_details: { type: "refusal", category },
    usage: { input_tokens: 10, output_tokens: 0 },
  };
  const body = JSON.stringify({ model, status: 200, requestId, answer });
  const response = await fetch(`${proxy}/v1/messages`, { method: "POST", body, headers: { "Content-Type": "application/json", "Stopscope-Label-Team": team } });
  assert.deepEqual(await response.json(), answer);
}

/** @param {string} body */
const postOTLP = (body) => fetch(`${base}/v1/metrics`, { method: "POST", body, headers: { "Content-Type": "application/json" } });

/**
 * Reports counters by OTLP, where no transport has tidied the labels.
 * @type {(job: string, counters: Record<string, Record<string, string>>, value: number) => Promise<void>}
 */
async function report(job, counters, value) {
  /** @param {Record<string, string>} labels */
  const attributes = (labels) => Object.entries(labels).map(([key, stringValue]) => ({ key, value: { stringValue } }));
  /** @type {(labels: Record<string, string>, values: number[]) => object[]} */
  const points = (labels, values) =>
    values.map((asDouble, i) => ({ attributes: attributes(labels), asDouble, timeUnixNano: `${Date.now() - 2000 + 1000 * i}000000` }));
  const metrics = [
    { name: "stopscope.build.info", gauge: { dataPoints: points({}, [1, 1]) } },
    ...Object.entries(counters).map(([name, labels]) =>
      ({ name, sum: { isMonotonic: true, aggregationTemporality: 2, dataPoints: points({ operation: "messages", ...labels }, [0, value]) } })),
  ];
  const resource = { attributes: attributes({ "service.name": job, "service.instance.id": crypto.randomUUID() }) };
  const response = await postOTLP(JSON.stringify({ resourceMetrics: [{ resource, scopeMetrics: [{ metrics }] }] }));
  assert.equal(response.status, 200, await response.text());
}

test("it shows how to connect, until the first refusal shows as one", async (t) => {
  const page = await open(t, "/", phone);
  await page.getByRole("heading", { name: "Waiting for the first call" }).waitFor();
  await page.getByLabel("Your service's name").fill("check out");
  const job = `${proxy}/job/check-out`;
  for (const [name, line] of Object.entries({
    Go: `"${job}"`, Python: `"${job}"`, TypeScript: `"${job}"`, "Claude Code": `=${job}\n`, "Vercel AI SDK": `ANTHROPIC_BASE_URL=${job}/v1`,
    "Claude Code, without the proxy": `OTEL_EXPORTER_OTLP_ENDPOINT=${base}\n`, "Any other client": "Stopscope-Job: check-out\n",
  })) {
    const recipe = page.locator(".card", { has: page.getByRole("heading", { name, exact: true }) });
    assert.ok((await recipe.locator("pre").innerText()).includes(line), name);
  }
  assert.ok(await page.locator("#simulated").isHidden());
  await assertFitsTheScreen(page);

  await refusedCall("search", "req_first", "cyber");
  await card(page, "Latest refusals").getByText("req_first").waitFor();
  await eventually(async () => {
    assert.deepEqual(await numbers(page, "Refusals"), [1]);
    assert.deepEqual(await numbers(page, "Infrastructure errors"), [0]);
  });
});

test("labels stay text in panels, filters and queries", async (t) => {
  for (const [i, text] of awkward.entries()) {
    await report(text, { "claude.requests": { model: text, team: text }, "claude.refusals": { model: text, team: text, category: text } }, 10 + i);
  }
  const page = await open(t, "/d/stopscope-refusals");
  const expected = awkward.toReversed();
  for (const more of await page.locator(".legend .more").all()) await more.click();
  assert.deepEqual(await names(page, "Refusals by category"), [...expected, "cyber"]);
  assert.deepEqual(await names(page, "Refusals by team"), [...expected, "search"]);
  await card(page, "Refusals by category").locator(".plot").focus();
  await page.keyboard.press("End");

  for (const [i, text] of awkward.entries()) {
    const filter = ["Job", "Model", "Team"][i % 3];
    await choose(page, filter, text);
    assert.deepEqual(await numbers(page, "Refusals"), [10 + i], text);
    await choose(page, filter, "All");
  }
  assert.equal(await page.locator("main img, main [onload]").count(), 0);
});

test("events, alerts and faults stay text", async (t) => {
  await refusedCall(markup, markup, markup);
  await report(markup, { "claude.errors": { class: "spend_limit", workspace: markup, cause: markup } }, 1);
  assert.equal((await postOTLP(markup)).status, 400);

  const page = await open(t, "/?refresh=5s");
  await eventually(async () => assert.equal(await card(page, "Latest refusals").locator("code").first().textContent(), markup));
  await page.locator(".banner", { hasText: "An OTLP request was refused" }).waitFor();
  const alert = await firingAlert(page, "ClaudeSpendLimitReached");
  await alert.getByText(`in workspace ${markup}`).waitFor();
  await card(page, "Alerts in this range").getByText(markup).first().waitFor();
  assert.equal(await page.locator("main img").count(), 0);

  const runbooks = process.env.RUNBOOK_URL;
  assert.equal(await alert.getByRole("link", { name: "Runbook" }).getAttribute("href"), `${runbooks}#claudespendlimitreached`);
  assert.equal(await page.getByRole("link", { name: "Runbooks" }).getAttribute("href"), runbooks);
  await alert.getByRole("link", { name: "Dashboard" }).click();
  await page.waitForURL(/stopscope-errors/);
  await settled(page);
  assert.equal(await page.locator('[data-variable="job"] .current').textContent(), markup);
  assert.deepEqual(await numbers(page, "Spend-limit errors"), [1]);
});

test("a call's fields stay text in the list, the call, its filters and the breakdown", async (t) => {
  const page = await open(t, `/calls?${new URLSearchParams({ request_id: markup })}`);
  await page.locator("a.open").click();
  await page.getByRole("dialog").getByRole("link", { name: markup }).first().click();
  await page.getByRole("button", { name: `Remove the filter: label.team is ${markup}` }).waitFor();
  await page.goto("/breakdown?by=label.team");
  await page.getByRole("link", { name: markup }).click();
  await page.locator("td code", { hasText: markup }).waitFor();
  assert.equal(await page.locator("main img").count(), 0);
});

test("the calls that lack a label can be chosen", async (t) => {
  await refusedCall("", "req_teamless", "cyber");
  const page = await open(t, "/d/stopscope-refusals?refresh=5s&var-job=stopscope");
  await choose(page, "Team", "(not set)");
  await eventually(async () => {
    assert.deepEqual(await names(page, "Refusals by team"), ["(not set)"]);
    assert.deepEqual(await card(page, "Latest refusals").locator("code").allTextContents(), ["req_teamless"]);
  });
});

test("an event list goes on after a click in it, and looks past newer events", async (t) => {
  const page = await open(t, "/?refresh=5s"), list = card(page, "Latest refusals");
  await list.getByText("req_first").click();
  const before = Date.now();
  await refusedCall("search", "req_after_click", "cyber");
  await list.getByText("req_after_click").waitFor();
  assert.equal(await page.evaluate(() => String(getSelection())), "req_first");

  for (let i = 0; i < 120; i++) await refusedCall("flood", `req_flood_${i}`, "cyber");
  await list.getByText("req_flood_119").waitFor();
  await page.goto(`/?from=${before - 3600_000}&to=${before}`);
  await list.getByText("req_first").waitFor();
  assert.match(await list.locator(".caveat").first().innerText(), /^Partial\. The log covers only/);
  await page.goto("/?var-job=another");
  await list.getByText("None in this range").waitFor();
});

test("a bad address and long labels break no dashboard", async (t) => {
  const bad = new URLSearchParams({ from: markup, refresh: "0s", "var-group_by": `job) (vector(9)) or sum by (job`, "var-provider": "" });
  for (const path of dashboards) {
    const page = await open(t, `${path}?${bad}`, phone);
    assert.equal(await page.locator(".banner", { hasText: `From “${markup}”` }).count(), 1);
    assert.deepEqual(await page.locator('.panel[data-state="error"]').allInnerTexts(), []);
    assert.doesNotMatch(await page.locator("#board").innerText(), /by job\)/);
    await assertFitsTheScreen(page);
  }
});

test("a failing store does not look like calm", async (t) => {
  const page = await open(t, "/", { expected: /503/ });
  await page.route("**/api/v1/**", (route) => route.fulfill({ status: 503, json: { error: "the store is unavailable" } }));
  await choose(page, "Time", "Last 5 minutes");
  assert.equal(await page.locator('.panel:not([data-state="error"]), .calm').count(), 0);
  await page.getByText("Alerts cannot be read: the store is unavailable").waitFor();
});

test("with storage disabled it says so, and still has the runbooks", async (t) => {
  const page = await open(t, process.env.NO_STORAGE_URL ?? "");
  await page.locator(".banner", { hasText: "--storage.disabled" }).waitFor();
  await page.getByRole("link", { name: "Calls", exact: true }).click();
  await page.locator(".banner", { hasText: "keeps no log of calls" }).waitFor();
  await page.getByRole("link", { name: "Runbooks" }).click();
  await page.getByRole("heading", { name: "ClaudeSpendLimitReached" }).waitFor();
});
