// Talks to the exporter: Prometheus's query API, the call log's, and the UI's own routes.

/** @import { Alert, Call, Coverage, Dashboard, Episode, Explanation, Filter, Grid, Labels, Range, Result, Status, Totals } from "./types.js" */
/** @import { Budget } from "./budgets.js" */
/** @import { Report } from "./findings.js" */
/** @import { Silence } from "./silences.js" */

import { linkTo } from "./address.js";

// The store runs this many. More would only take the connections that a click needs.
const queriesAtOnce = 4;
// Longer than the stores' own limits on a query, so that their messages arrive first.
const patience = 65_000;
// The status takes no work, so an exporter that is slow to give it is as good as gone.
const briefPatience = 10_000;

let running = 0;
/** @type {(() => void)[]} */
const waiting = [];

/** The exporter, or a proxy before it, does not let this reader do that. The message is a whole sentence. */
export class AccessError extends Error {}

/** @type {Record<number, string>} */
const denials = { 401: "You are not signed in. Reload to sign in.", 403: "Your role does not allow this." };

/**
 * What the exporter says of a failure. An HTML page is a proxy's, and is left out.
 * @param {Response} response
 * @returns {Promise<string>}
 */
async function messageOf(response) {
  const type = response.headers.get("Content-Type") ?? "";
  if (type.startsWith("application/json")) return (await response.json()).error ?? "";
  return type.startsWith("text/plain") ? (await response.text()).trim().slice(0, 400) : "";
}

/**
 * @param {string} path
 * @param {RequestInit} init
 */
async function request(path, init = {}) {
  const signal = AbortSignal.any([AbortSignal.timeout(path === "/ui/status" ? briefPatience : patience), ...(init.signal ? [init.signal] : [])]);
  // The origin leaves out any user and password in the UI's address, which fetch refuses.
  const response = await fetch(location.origin + linkTo(path), { ...init, signal, redirect: "manual" });
  if (response.ok) return response;
  // The exporter redirects no API call, so this is a single sign-on proxy on the way to its login page.
  if (response.type === "opaqueredirect") throw new AccessError(denials[401]);
  const message = await messageOf(response), denial = denials[response.status];
  if (denial) throw new AccessError(message ? `${denial} The exporter says: ${message}` : denial);
  throw new Error(message || `HTTP status ${response.status}`);
}

/**
 * @template T
 * @param {string} path
 * @param {RequestInit} init
 * @returns {Promise<T>}
 */
async function queued(path, init) {
  if (running < queriesAtOnce) running++;
  else await new Promise((resolve) => waiting.push(() => resolve(undefined)));
  try {
    return (await (await request(`/api/v1/${path}`, init)).json()).data;
  } finally {
    const next = waiting.shift();
    if (next) next();
    else running--;
  }
}

/** @param {number} milliseconds */
const seconds = (milliseconds) => String(milliseconds / 1000);

/** @typedef {[time: number, value: string]} Point */

/**
 * Evaluates a query at each time of a grid. One with no step is an instant query.
 * @param {string} query
 * @param {Grid} grid
 * @param {AbortSignal} signal
 * @returns {Promise<Result[]>}
 */
export async function evaluate(query, { start, step, count }, signal) {
  const body = new URLSearchParams(step
    ? { query, start: seconds(start), end: seconds(start + (count - 1) * step), step: seconds(step) }
    : { query, time: seconds(start) });
  /** @type {{result: {metric: Labels, value?: Point, values?: Point[]}[]}} */
  const { result } = await queued(step ? "query_range" : "query", { method: "POST", body, signal });
  return result.map(({ metric, value, values: points = value ? [value] : [] }) => {
    const values = Array(count).fill(null);
    for (const [time, text] of points) {
      if (Number.isFinite(Number(text))) values[step ? Math.round((time * 1000 - start) / step) : 0] = Number(text);
    }
    return { labels: metric, values };
  });
}

/**
 * @param {string} label
 * @param {string} selector
 * @param {Range} range
 * @param {AbortSignal} signal
 * @returns {Promise<string[]>}
 */
export function labelValues(label, selector, { from, to }, signal) {
  const params = new URLSearchParams({ "match[]": selector, start: seconds(from), end: seconds(to) });
  return queued(`label/${encodeURIComponent(label)}/values?${params}`, { signal });
}

/** @type {(signal: AbortSignal) => Promise<Alert[]>} */
export const alerts = async (signal) => (await (await request("/api/v1/alerts", { signal })).json()).data.alerts;

/** @type {(query: Filter[], signal: AbortSignal) => Promise<{episodes: Episode[], truncated: boolean}>} */
export const episodes = async (query, signal) => (await request(`/api/v1/alerts/history?${new URLSearchParams(query)}`, { signal })).json();

/** @type {(query: Filter[], signal: AbortSignal) => Promise<Report>} */
export const findings = async (query, signal) => (await request(`/api/v1/findings?${new URLSearchParams(query)}`, { signal })).json();

/** @type {(route: string, query: Filter[], signal: AbortSignal) => Promise<Response>} */
const askLog = (route, query, signal) => request(`/api/v1/calls${route}?${new URLSearchParams(query)}`, { signal });

/** @type {(query: Filter[], signal: AbortSignal) => Promise<{calls: Call[], next: string, coverage: Coverage}>} */
export const calls = async (query, signal) => (await askLog("", query, signal)).json();

/** @type {(query: Filter[], signal: AbortSignal) => Promise<Totals>} */
export const totals = async (query, signal) => (await askLog("/totals", query, signal)).json();

/** @type {(query: Filter[], signal: AbortSignal) => Promise<Explanation>} */
export const explain = async (query, signal) => (await askLog("/explain", query, signal)).json();

/** @type {(query: Filter[], signal: AbortSignal) => Promise<{filters: string[], by: string[]}>} */
export const fields = async (query, signal) => (await askLog("/fields", query, signal)).json();

/** @type {(signal: AbortSignal) => Promise<Budget[]>} */
export const budgets = async (signal) => (await (await request("/api/v1/budgets", { signal })).json()).budgets;

/** @type {() => Promise<Silence[]>} */
export const silences = async () => (await (await request("/api/v1/silences")).json()).silences;

/** @param {Omit<Silence, "id" | "author">} silence */
export const addSilence = (silence) => request("/api/v1/silences", { method: "POST", body: JSON.stringify(silence) });

/** @param {string} id */
export const endSilence = (id) => request(`/api/v1/silences/${encodeURIComponent(id)}`, { method: "DELETE" });

/** @type {(signal?: AbortSignal) => Promise<Status>} */
export const status = async (signal) => (await request("/ui/status", { signal })).json();

/** @type {(uid: string) => Promise<Dashboard>} */
export const dashboard = async (uid) => (await request(`/ui/dashboards/${uid}`)).json();

/** @param {string} name */
export const startIncident = (name) => request(`/ui/incidents/${encodeURIComponent(name)}`, { method: "POST" });

/** @type {Record<string, string>} Each browser words its own errors differently, and none for a reader. */
const browserErrors = {
  TypeError: "the connection failed",
  AbortError: "the connection was closed",
  TimeoutError: "no answer came in time",
  SyntaxError: "the answer was not the exporter's",
};

/**
 * Why a request failed, as the end of a sentence, without its full stop.
 * @param {unknown} error
 */
export const reason = (error) => (error instanceof Error ? browserErrors[error.name] ?? error.message : String(error)).replace(/\.$/, "");
