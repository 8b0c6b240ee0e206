// The UI under a prefix, behind nginx and oauth2-proxy. Ann is in the admins' group, and Bob is not.

/** @import { TestContext } from "node:test" */

import assert from "node:assert/strict";
import { before, test } from "node:test";
import { address, base, eventually, firingAlert, numbers, open, settled } from "./browser.js";

const ui = `${base}/stopscope`;

before(async () => {
  const answer = { type: "error", error: { type: "billing_error", message: "No credit." } };
  const body = JSON.stringify({ model: "claude-opus-5", status: 402, requestId: "req_behind_sso", answer });
  await (await fetch(`${process.env.PROXY_URL}/job/search/v1/messages`, { method: "POST", body, headers: { "Content-Type": "application/json" } })).text();
});

/** @type {(t: TestContext, user: string) => ReturnType<typeof open>} */
const signIn = (t, user) =>
  open(t, "/stopscope/calls?refresh=5s", {
    expected: /status of 40[34]|\/login\?|favicon/,
    prepare: async (page) => {
      await page.goto(`${ui}/calls`);
      await page.getByRole("button", { name: "Sign in" }).click();
      await page.getByRole("link", { name: user }).click();
      await settled(page);
    },
  });

test("a viewer reads alerts, calls and the manual under the prefix, and cannot silence", async (t) => {
  const page = await signIn(t, "bob");
  /** @type {string[]} */
  const astray = [];
  page.on("response", (response) => (response.status() >= 400 || !response.url().startsWith(`${ui}/`)) && astray.push(response.url()));
  const alert = await firingAlert(page, "ClaudeSpendLimitReached");
  assert.equal(await alert.getByRole("button", { name: "Silence" }).count(), 0);
  const links = await page.locator("header a[href]").evaluateAll((all) => all.map((a) => /** @type {HTMLAnchorElement} */ (a).href));
  assert.ok(links.length > 5);
  assert.deepEqual(links.filter((link) => !link.startsWith(`${ui}/`)), []);
  await page.goto(`${ui}/docs/recipes`);
  await page.getByRole("link", { name: "sender's token" }).click();
  await page.getByRole("heading", { name: "Access", exact: true }).waitFor();
  await page.goto(`${ui}/calls`);
  await page.getByText("billing_error").first().waitFor();
  assert.deepEqual(astray, []);
  const headers = { "X-Forwarded-Groups": "platform", "X-Forwarded-Email": "ann@example.com" };
  const refusal = await page.request.post(`${ui}/api/v1/silences`, { headers, data: {} });
  assert.match(await refusal.text(), /needs the role admin, and "bob@example.com" is a viewer/);
});

test("an admin's silence has her name", async (t) => {
  const page = await signIn(t, "ann");
  const alert = await firingAlert(page, "ClaudeSpendLimitReached"), dialog = page.getByRole("dialog");
  await alert.getByRole("button", { name: "Silence" }).click();
  await dialog.getByLabel("Reason").fill("paying now");
  await dialog.getByRole("button", { name: "Silence" }).click();
  await alert.getByText("paying now").waitFor();
  const { silences } = await (await page.request.get(`${ui}/api/v1/silences`)).json();
  assert.equal(silences[0].author, "ann@example.com");
});

test("a sender gets past the sign-in with a token, and not with a name", async () => {
  /** @type {(headers: Record<string, string>) => Promise<number>} */
  const send = async (headers) => (await fetch(`${ui}/v1/logs`, { method: "POST", body: "{}", headers: { "Content-Type": "application/json", ...headers } })).status;
  assert.equal(await send({ Authorization: `Bearer ${process.env.SENDER_TOKEN}` }), 200);
  assert.equal(await send({ "X-Forwarded-Email": "ann@example.com", "X-Forwarded-Groups": "platform" }), 401);
});

test("a token is a browser's password, under a prefix that nginx rewrites", async (t) => {
  const page = await open(t, "/direct/?refresh=5s", { httpCredentials: { username: "anyone", password: process.env.VIEWER_TOKEN ?? "" } });
  await eventually(async () => assert.deepEqual(await numbers(page, "Spend-limit errors"), [1]));
  assert.match((await address(page)).pathname, /^\/direct\//);
});
