// Sends calls through the proxy. The API behind it answers as each request asks it to.

import assert from "node:assert/strict";

export const opus = "claude-opus-4-5", haiku = "claude-haiku-4-5";

/**
 * @param {string} job
 * @param {object} request Its status and requestId are the answer's.
 * @param {object} answer
 * @param {{headers?: Record<string, string>, route?: string}} options
 */
export async function send(job, request, answer, { headers, route = "/v1/messages" } = {}) {
  const response = await fetch(`${process.env.PROXY_URL}/job/${job}${route}`, {
    method: "POST",
    body: JSON.stringify({ model: opus, status: 200, ...request, answer }),
    headers: { "Content-Type": "application/json", "X-Api-Key": "sk-ant-test", ...headers },
  });
  assert.deepEqual(await response.json(), answer);
}

/** @type {(usage: object, more?: object) => object} */
export const message = (usage, more) => ({ type: "message", model: opus, content: [{ type: "text", text: "Hi" }], stop_reason: "end_turn", usage, ...more });

/** @param {string} type */
export const failure = (type) => ({ type: "error", error: { type, message: "No." } });

/**
 * Downloads a batch's results.
 * @type {(job: string, answers: Record<string, object>) => Promise<void>}
 */
export async function readBatch(job, answers) {
  const results = Object.entries(answers).map(([id, answer]) => `${JSON.stringify({ custom_id: id, result: { type: "succeeded", message: answer } })}\n`).join("");
  const response = await fetch(`${process.env.PROXY_URL}/job/${job}/v1/messages/batches/msgbatch_1/results?${new URLSearchParams({ results })}`);
  assert.equal(await response.text(), results);
}
