// The UI on `exporter demo`.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  address, assertFitsTheScreen, base, card, choose, column, dashboards, eventually, firingAlert, names, numbers, open, past, phone, settled, sum,
} from "./browser.js";

test("a refusal spike fires, and leads to its runbook", async (t) => {
  const page = await open(t, "/");
  assert.ok(await page.locator("#simulated").isVisible());
  const alert = await firingAlert(page, "ClaudeRefusalSpike");
  assert.match(await page.title(), /^\(\d+ firing\) Overview/);
  await card(page, "Refusals").getByText("▲ unusual").waitFor();
  await eventually(async () => assert.match((await names(page, "Refusals by job and model"))[0], /^▲ demo-code-review · claude-/));
  assert.equal(await page.locator(".alert", { hasText: "StopscopeWatchdog" }).count(), 0);
  assert.match(await card(page, "Latest refusals").locator("code").first().innerText(), /^(req|msgbatch)_/);
  await alert.getByRole("link", { name: "Runbook" }).click();
  assert.equal(await page.locator("h2:target").innerText(), "ClaudeRefusalSpike");
  await page.locator("article").getByRole("link", { name: "Alerts", exact: true }).first().click();
  await page.waitForURL("/docs/alerts");
  await page.getByRole("heading", { level: 1, name: "Alerts" }).waitFor();
});

test("a firing alert leads to its cause, to those calls, and to what each model did", async (t) => {
  const page = await open(t, "/");
  const alert = await firingAlert(page, "ClaudeRefusalSpike");
  assert.match(await alert.locator(".cause").innerText(), /extra refusals come from version v42 of demo-code-review \(with prompt \w+\), first seen/);
  await alert.getByRole("link", { name: "Calls" }).click();
  await page.waitForURL(/\/calls\?/);
  await settled(page);
  const list = page.getByRole("region", { name: "Calls" });
  assert.deepEqual(new Set(await column(list, "Version")), new Set(["v42"]));
  assert.deepEqual((await column(list, "Result")).filter((text) => !/^(refused|rescued)/.test(text)), []);

  await list.getByText("rescued (cyber)").first().click();
  const attempts = page.getByRole("dialog").locator(".attempts");
  await attempts.waitFor();
  assert.deepEqual((await column(attempts, "Result")).map((text) => text.split(" ")[0]).slice(0, 2), ["refused", "answer"]);
  assert.match((await column(attempts, "Cost"))[1], /^\$\d/);
  assert.match((await column(attempts, "Output"))[1], /^[1-9]/);
});

// Early, before the demo plays one by itself.
test("a button starts a spend limit", async (t) => {
  const page = await open(t, `/?from=${Date.now() - 1000}&to=now`);
  const start = page.locator("#demo").getByRole("button", { name: /spend limit/i });
  assert.match(await page.locator("#demo .script").innerText(), /^The script (is playing .+, and )?starts .+ in \d+ (s|min)\.$/);
  await start.click();
  await page.locator('#demo [aria-pressed="true"]', { hasText: "Spend limit" }).waitFor();
  assert.match(await page.locator("#demo .note").innerText(), /^You started Spend limit/);
  assert.doesNotMatch(await page.locator("#demo .script").innerText(), /playing[^,]*Spend limit/);
  await card(page, "Latest spend-limit errors").locator("code").first().waitFor();
  await firingAlert(page, "ClaudeSpendLimitReached");
});

// The demo has no proxy, no stalls, and less than the day of history that a forecast needs.
const emptyInTheDemo = ["Passed unread by job and reason", "Stalled calls by job and model", "Budgets by forecast", "Days until a budget runs out"];

for (const path of dashboards) {
  test(`every panel of ${path} has data`, async (t) => {
    /** @type {import("../../internal/server/web/assets/types.js").Dashboard} */
    const { panels } = await (await fetch(base + path.replace("/d/", "/ui/dashboards/"))).json();
    const page = await open(t, `${path}?from=now-3h&to=now`);
    assert.equal(await page.locator(".panel").count(), panels.filter(({ type }) => type !== "row").length);
    const drawn = ':is(.value, tbody tr):visible, .timeseries path[d^="M"]';
    await eventually(async () => {
      const blank = page.locator(".panel:not(.notification)", { hasNot: page.locator(drawn) }).or(page.locator('.timeseries:not(:has(path[d^="M"]))'));
      assert.deepEqual((await blank.locator("h3").allTextContents()).filter((title) => !emptyInTheDemo.includes(title)), []);
    });
    assert.doesNotMatch(await page.locator("#board").innerHTML(), /NaN|undefined|Infinity|\$group_by|{{/);
    assert.equal(await page.locator(".banner").count(), 0);
  });

  test(`${path} fits a phone`, async (t) => {
    const page = await open(t, path, phone);
    await assertFitsTheScreen(page);
    assert.ok(await page.locator("#tabs").evaluate((tabs) => tabs.scrollWidth <= tabs.clientWidth), "a tab is cut off");
    const plot = page.locator(".plot:visible").first();
    await plot.tap();
    await plot.locator(".tooltip time").waitFor();
    await page.locator(".control.range summary").tap();
    await eventually(() => assertFitsTheScreen(page));
  });
}

test("a budget's bar is as full as the budget", async (t) => {
  const page = await open(t, "/d/stopscope-cost"), top = card(page, "Budgets spent").locator("li").first();
  const { share, text } = await top.evaluate((row) => ({ share: Number(row.style.getPropertyValue("--share")), text: row.querySelector(".value")?.textContent }));
  assert.equal(text, `${Number((100 * share).toPrecision(3))}%`);
});

test("a figure, its bars and its ranking agree, in any time zone", async (t) => {
  for (const [timezoneId, minutes] of Object.entries({ UTC: 7.3, "America/St_Johns": 61, "Asia/Kathmandu": 9000 })) {
    const to = Date.now() - 20_000;
    const page = await open(t, `/d/stopscope-refusals?from=${to - minutes * 60_000}&to=${to}&refresh=off`, { timezoneId });
    const [total] = await numbers(page, "Refusals");
    assert.ok(total > 0);
    assert.equal(sum(await numbers(page, "Refusals by category")), total);
    assert.equal(sum(await numbers(page, "Refusals by model")), total);
  }
});

test("filters narrow the panels, and live in the address", async (t) => {
  const page = await open(t, `/d/stopscope-refusals?${past()}`);
  const [all] = await numbers(page, "Refusals");
  const teams = await names(page, "Refusals by team"), counts = await numbers(page, "Refusals by team");
  assert.ok(teams.length > 2);

  await choose(page, "Team", teams[0]);
  assert.deepEqual(await numbers(page, "Refusals"), [counts[0]]);
  for (const labels of await column(card(page, "Latest refusals"), "Labels")) {
    assert.ok(labels.includes(`team: ${teams[0]}`), labels);
  }
  await choose(page, "Team", teams[1]);
  assert.deepEqual((await address(page)).searchParams.getAll("var-team"), teams.slice(0, 2));
  await page.reload();
  await settled(page);
  assert.deepEqual(await numbers(page, "Refusals"), [counts[0] + counts[1]]);
  await page.goBack();
  await eventually(async () => assert.deepEqual(await numbers(page, "Refusals"), [counts[0]]));
  await choose(page, "Team", "All");
  assert.deepEqual(await numbers(page, "Refusals"), [all]);

  for (const [label, title] of [["job", "Job"], ["provider", "Provider"], ["model", "Model"]]) {
    await choose(page, "Group by", label);
    const [value] = await names(page, `Refusals by ${label}`), [count] = await numbers(page, `Refusals by ${label}`);
    await choose(page, title, value);
    assert.deepEqual(await numbers(page, "Refusals"), [count], label);
  }
  const { search } = await address(page);
  await page.getByRole("link", { name: "Cost", exact: true }).click();
  await page.waitForURL(`/d/stopscope-cost${search}`);
});

test("a chart shows values on hover, and the time range follows the menu and a drag", async (t) => {
  const page = await open(t, "/d/stopscope-cost?refresh=off");
  const [anHour] = await numbers(page, "Estimated cost");
  await choose(page, "Time", "Last 15 minutes");
  assert.equal((await address(page)).searchParams.get("from"), "now-15m");
  assert.ok((await numbers(page, "Estimated cost"))[0] < anHour);

  await page.locator(".plot").first().scrollIntoViewIfNeeded();
  const box = await page.locator(".plot").first().boundingBox();
  assert.ok(box);
  await page.mouse.move(box.x + box.width / 3, box.y + 40);
  await page.locator(".tooltip").getByText(/^\$\d/).first().waitFor();
  await page.mouse.down();
  await page.mouse.move(box.x + (2 * box.width) / 3, box.y + 40);
  await page.mouse.up();
  const { searchParams } = await address(page);
  assert.equal(Math.round((Number(searchParams.get("to")) - Number(searchParams.get("from"))) / 60_000), 5);

  await page.locator(".range summary").click();
  await page.getByLabel("From", { exact: true }).fill("2020-01-01T10:00:30");
  await page.getByLabel("To", { exact: true }).fill("2020-01-01T11:00:30");
  await page.getByRole("button", { name: "Apply" }).click();
  await settled(page);
  assert.deepEqual(await numbers(page, "Estimated cost"), [0]);
});

test("a day is queried at the steps that the benchmark uses", async (t) => {
  const page = await open(t, "/?refresh=off");
  const steps = new Set();
  page.on("request", (request) => request.url().endsWith("/query_range") && steps.add(request.postDataJSON().step));
  await choose(page, "Time", "Last 24 hours");
  assert.deepEqual(steps, new Set(["600", "1800"]));
});

test("the keyboard reads a chart, and keeps its place through a refresh", async (t) => {
  const page = await open(t, "/");
  const chart = card(page, "Calls by model");
  await chart.locator(".plot").focus();
  await page.keyboard.press("End");
  await page.keyboard.press("ArrowLeft"); // The last step may have only just begun.
  const last = await chart.locator(".tooltip").innerText();
  assert.match(last, /claude-.*\d/s);
  await page.keyboard.press("ArrowLeft");
  assert.notEqual(await chart.locator(".tooltip").innerText(), last);

  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  assert.equal(await chart.locator("path.area").count(), 1);
  const before = await page.locator("#updated").innerText();
  await eventually(async () => assert.notEqual(await page.locator("#updated").innerText(), before));
  assert.equal(await chart.locator('[aria-pressed="true"]:focus').count(), 1);
});

test("the theme follows the system until it is switched", async (t) => {
  const page = await open(t, "/", { colorScheme: "dark" });
  const isDark = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)) < 128);
  assert.ok(await isDark());
  await page.locator("#theme").click();
  await page.goto("/runbooks");
  assert.ok(!(await isDark()));
});

test("values are written in their units", async (t) => {
  const page = await open(t, "/?refresh=off");
  /** @type {[unit: string, value: number, text: string][]} */
  const cases = [
    ["currencyUSD", 0, "$0.00"], ["currencyUSD", 0.00042, "$0.00042"], ["currencyUSD", 1234.5, "$1,234.50"],
    ["percentunit", 0.00207, "0.207%"], ["percentunit", 1, "100%"], ["locale", 1234567, "1,234,567"],
    ["short", 999_999, "1M"], ["s", 0.25, "250 ms"], ["s", 90, "90 s"],
  ];
  const written = await page.evaluate(async ({ module, cases }) => {
    const { formatter } = await import(module);
    return cases.map(([unit, value]) => [unit, value, formatter(unit)(value)]);
  }, { module: "/assets/format.js", cases });
  assert.deepEqual(written, cases);
});
