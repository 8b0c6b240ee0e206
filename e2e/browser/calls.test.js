// The Calls and Breakdown views, on `exporter demo`.

/** @import { Page } from "playwright-core" */

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { address, assertFitsTheScreen, base, choose, column, eventually, open, past, phone, settled, sum } from "./browser.js";

/** @type {(page: Page, field: string, comparison: string, value: string) => Promise<void>} */
async function addFilter(page, field, comparison, value) {
  await page.getByText("Add a filter").click();
  await page.locator('[name="field"]').selectOption(field);
  await page.locator('[name="test"]').selectOption({ label: comparison });
  await page.locator('[name="value"]').fill(value);
  await page.keyboard.press("Enter");
  await settled(page);
}

/** @param {string} text */
const number = (text) => (/^(<|no price)/.test(text) ? 0 : Number(text.replace(/[$,%≥]/g, "")));

test("calls are filtered by any field, paged, and shared by their address", async (t) => {
  const page = await open(t, `/calls?${past()}`), list = page.getByRole("region", { name: "Calls" });
  await addFilter(page, "label.feature", "is", "chat");
  await addFilter(page, "user", "is not", "customer-001");
  assert.deepEqual(new Set(await column(list, "Job")), new Set(["demo-support"]));
  assert.ok(!(await column(list, "User")).includes("customer-001"));

  const newest = await column(list, "Request id");
  await page.getByRole("button", { name: "Older" }).click();
  await settled(page);
  const older = await column(list, "Request id");
  assert.equal(older.length, 100);
  assert.deepEqual(older.filter((id) => id && newest.includes(id)), []);
  await page.reload();
  await settled(page);
  assert.deepEqual(await column(list, "Request id"), older);

  await choose(page, "Show", "Cut off");
  assert.deepEqual((await column(list, "Result")).filter((text) => !/^(cut off|rescued)/.test(text)), []);
  await page.getByRole("button", { name: "Remove the filter: label.feature is chat" }).click();
  await settled(page);
  assert.ok(new Set(await column(list, "Job")).size > 1);
});

test("a request id is found outside the range, and its call has a link", async (t) => {
  const { calls: [old] } = await (await fetch(`${base}/api/v1/calls?to=now-90m&outcome=completed&operation=messages&limit=1`)).json();
  const page = await open(t, "/calls?from=now-5m&job=another");
  await page.getByRole("searchbox").fill(` ${old.request_id} `);
  await page.keyboard.press("Enter");
  await page.waitForURL(/request_id=/);
  await settled(page);
  assert.deepEqual(await column(page.getByRole("region", { name: "Calls" }), "Request id"), [old.request_id]);
  await page.locator("a.open").click();
  await page.goto(await page.getByRole("link", { name: "Link to this call" }).getAttribute("href") ?? "");
  await page.getByRole("dialog").getByText(old.request_id).waitFor();
  await page.keyboard.press("Escape");
  await eventually(async () => assert.ok(!(await address(page)).searchParams.has("call")));
});

test("a filter that the log does not know is named", async (t) => {
  const page = await open(t, "/calls?colour=red", { expected: /400/ });
  await page.getByText('there is no field "colour"').waitFor();
});

test("the parts of a breakdown add up to its total, and to its file", async (t) => {
  const page = await open(t, `/breakdown?${past()}`), table = page.getByRole("region", { name: "Breakdown" });
  await choose(page, "By", "label.team");
  // There are more users than the table lists.
  for (const field of ["model", "user"]) {
    await choose(page, "And by", field);
    const total = async (/** @type {string} */ heading) => number(await table.locator(`tfoot [data-heading="${heading}"]`).innerText());
    assert.equal(sum((await column(table, "Calls")).map(number)), await total("Calls"));
    assert.equal(sum((await column(table, "Cost")).map(number)).toFixed(2), (await total("Cost")).toFixed(2));

    const [download] = await Promise.all([page.waitForEvent("download"), table.getByRole("link", { name: "CSV" }).click()]);
    const [names, ...rows] = (await readFile(await download.path(), "utf8")).trim().split(/\r?\n/).map((line) => line.split(","));
    assert.equal(sum(rows.map((row) => Number(row[names.indexOf("calls")]))), await total("Calls"));
  }
  await table.getByText("All the others").waitFor();
  assert.match(await table.locator(".caveat").first().innerText(), /^Partial\. The log covers only/);
});

test("a breakdown sorts, explains a rise, and leads to the calls", async (t) => {
  const { calls: [{ time }] } = await (await fetch(`${base}/api/v1/calls?version=v42&limit=1`)).json();
  const page = await open(t, `/breakdown?by=job,version&from=${Date.parse(time) - 10 * 60_000}&to=${Date.parse(time)}&operation=messages&refresh=off`);
  await choose(page, "Explain", "Refusals");
  assert.match(await page.getByRole("region", { name: "Causes" }).innerText(), /come from version v42/);
  await page.getByRole("button", { name: "Refusal rate" }).click();
  await settled(page);
  await page.locator(".breakdown tbody a").first().click();
  await page.waitForURL(/\/calls\?.*job=demo-code-review&version=v42/);
});

test("the tabs carry the range and filters between the dashboards and the log", async (t) => {
  const page = await open(t, "/?from=now-2h&to=now&var-job=demo-support&var-team=support&refresh=off");
  await page.locator("#tabs").getByRole("link", { name: "Calls" }).click();
  await page.waitForURL("/calls?from=now-2h&to=now&refresh=off&job=demo-support&label.team=support");
  await page.locator("#tabs").getByRole("link", { name: "Cost" }).click();
  await page.waitForURL("/d/stopscope-cost?from=now-2h&to=now&refresh=off&var-job=demo-support&var-team=support");
});

test("the log's views fit a phone, and need no history", async (t) => {
  /** @param {Page} page */
  const prepare = async (page) => {
    await page.route(/api\/v1\/(alerts|query|label)/, (route) => route.abort());
    await page.route("**/ui/status", async (route) => route.fulfill({ json: { ...(await (await route.fetch()).json()), history: false } }));
  };
  for (const path of ["/calls", "/breakdown?by=prompt,client"]) {
    const page = await open(t, `${path}${path.includes("?") ? "&" : "?"}refresh=off`, { ...phone, prepare });
    await page.locator(".log tbody tr").first().waitFor();
    await assertFitsTheScreen(page);
    assert.equal(await page.locator(".banner").count(), 0);
    await page.unrouteAll({ behavior: "ignoreErrors" });
  }
});
