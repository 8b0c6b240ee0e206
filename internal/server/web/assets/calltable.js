// A table of calls that stays fresh without disturbing its reader.

/** @import { Child } from "./dom.js" */
/** @import { Attempt, Call } from "./types.js" */

import { navigate } from "./address.js";
import { copyButton, el, table, update } from "./dom.js";
import { formatter, moment } from "./format.js";
import { traceURL } from "./links.js";

/** @typedef {Record<string, (call: Call) => Child>} Columns */

/** @type {Record<string, string>} */
const layerOfClass = { infrastructure: "infrastructure", spend_limit: "spend" };

/** @type {(field: string, id: string) => Child} */
export function identifier(field, id) {
  const code = el("code", {}, id), href = field === "trace_id" && traceURL(id);
  return id && el("span", { class: "id" }, href ? el("a", { href, target: "_blank" }, code) : code, copyButton(`Copy the ${field.replace("_", " ")}`, id));
}

/** @param {Call} call */
export const labelsOf = (call) => Object.entries(call).filter(([name, value]) => name.startsWith("label.") && value)
  .map(([name, value]) => `${name.slice("label.".length)}: ${value}`).join(", ");

/** @param {Call} call */
export function result(call) {
  /** @type {(layer: string, ...words: (string | number | false)[]) => HTMLElement} */
  const marked = (layer, ...words) => el("span", { class: "layer", "data-layer": layer }, words.filter(Boolean).join(" "));
  if (call.outcome === "error") return marked(layerOfClass[call.error_class] ?? "client", call.status !== 200 && call.status, call.error_type || call.error_class);
  if (call.declines) return marked("model", call.fallback === "rescued" ? "rescued" : "refused", call.category && `(${call.category})`);
  if (call.truncated) return marked("model", `cut off (${call.stop_reason})`);
  if (call.anomaly === "empty_end_turn" || call.anomaly === "failed_answer") return marked("model", `unusable (${call.anomaly})`);
  // The caller's own fallback is a call of its own, with no refusal in it.
  return call.fallback === "rescued" ? `${call.stop_reason} (a rescue)` : call.stop_reason || call.outcome;
}

/** @param {Attempt} attempt */
export const attemptResult = ({ kind, category, phase }) => [kind, category && `(${category})`, phase?.replace("_", " ")].filter(Boolean).join(" ");

/**
 * A cost that lacks a price or some of the tokens must not read as whole.
 * @type {(usage: {cost_usd: number, unpriced_tokens: number, incomplete_usage?: boolean, incomplete?: number}, unit?: string) => string}
 */
export const costOf = ({ cost_usd, unpriced_tokens, incomplete_usage, incomplete }, unit = "perCall") =>
  (unpriced_tokens && !cost_usd ? "no price" : `${formatter(unit)(cost_usd)}${unpriced_tokens || incomplete_usage || incomplete ? " or more" : ""}`);

/**
 * The call's mistake, or else its cache miss.
 * @type {(call: Call) => Child}
 */
export const waste = ({ mistake, cache_miss }) => (mistake || cache_miss) &&
  el("span", { class: "layer", "data-layer": mistake ? "client" : "spend" }, mistake || `cache miss (${cache_miss})`);

/**
 * Has a click anywhere in a row open its call, unless it selects text or has a purpose of its own.
 * @param {HTMLElement} parent
 */
export function openOnClick(parent) {
  parent.addEventListener("click", (event) => {
    const id = event.target instanceof Element && !event.target.closest("button, a:not(.open)") && event.target.closest("tr")?.dataset.id;
    if (!id || event.ctrlKey || event.metaKey || event.shiftKey || !getSelection()?.isCollapsed) return;
    event.preventDefault();
    navigate({ call: [id] });
  });
}

/**
 * The time of a call, as a link that opens it.
 * @type {(call: Call, href: string) => HTMLElement}
 */
export const opener = ({ id, time }, href) =>
  el("a", { href, class: "open", "data-key": id }, el("time", { datetime: time }, moment(Date.parse(time))));

/**
 * Rows that are still wanted stay as they are, so that text which the reader has selected stays selected.
 * @param {HTMLElement} parent
 * @param {Call[]} calls
 * @param {Columns} columns Those that no call has a value for are left out.
 */
export function showCalls(parent, calls, columns) {
  const used = Object.entries(columns).filter(([, cell]) => calls.some(cell));
  const next = table(used.map(([heading]) => heading), calls.map((call) => used.map(([, cell]) => cell(call))));
  const rows = [...next.tBodies[0].rows], shown = parent.querySelector("table");
  rows.forEach((row, i) => (row.dataset.id = calls[i].id));
  if (!shown?.tHead?.isEqualNode(next.tHead)) return update(parent, next);

  const body = shown.tBodies[0], wanted = new Map(rows.map((row) => [row.dataset.id, row]));
  for (const row of [...body.rows]) {
    const fresh = wanted.get(row.dataset.id);
    if (!fresh) row.remove();
    else if (!fresh.cells[0].isEqualNode(row.cells[0])) update(row.cells[0], ...fresh.cells[0].childNodes);
  }
  rows.forEach((row, i) => body.rows[i]?.dataset.id === row.dataset.id || body.insertBefore(row, body.rows[i] ?? null));
}
