// One call in full: who made it, what came of it, and each model that ran.

/** @import { Child } from "./dom.js" */
/** @import { Attempt, Call } from "./types.js" */

import { navigate, params } from "./address.js";
import * as api from "./api.js";
import { attemptResult, costOf, identifier, result } from "./calltable.js";
import { button, copyButton, el, table, update } from "./dom.js";
import { formatter, moment } from "./format.js";
import { callsLink, conversationLink, filtersOf, idFields, timeParams, within } from "./selection.js";
import { hour } from "./time.js";
import { missReasons, mistakes } from "./turns.js";

const count = formatter("locale"), dollars = formatter("perCall");

const who = ["job", "version", "user", "session", "key", "prompt", "tools", "client", "workspace", "billing"];
const what = [
  "provider", "operation", "model", "served_model", "outcome", "stop_reason", "anomaly", "error_class", "error_type", "status", "cause",
  "category", "fallback", "fallback_via", "retry", "link", "after", "cache_miss", "mistake", "source",
];

/** @type {Record<string, (attempt: Attempt) => Child>} */
const columns = {
  Model: ({ model }) => model,
  Result: attemptResult,
  Uncached: (attempt) => count(attempt.input_tokens),
  "Cache read": (attempt) => count(attempt.cache_read_tokens),
  "Cache write": (attempt) => count(attempt.cache_write_5m_tokens + attempt.cache_write_1h_tokens),
  Output: (attempt) => count(attempt.output_tokens),
  Tools: ({ tools }) => tools?.map(({ name, requests }) => `${requests} × ${name}`).join(", "),
  Cost: ({ billed, cost_usd, unpriced_tokens }) => {
    if (billed === "false") return "not billed";
    return unpriced_tokens ? "no price" : `${dollars(cost_usd)}${billed === "unknown" ? ", if billed" : ""}`;
  },
};

/** @type {(title: string, entries: [name: string, value: Child][]) => HTMLElement} */
const facts = (title, entries) => el("section", {}, el("h3", {}, title),
  el("dl", {}, ...entries.flatMap(([name, value]) => (value ? [el("dt", {}, name), el("dd", {}, value)] : []))));

/**
 * The list as it is, narrowed to one of the call's values. Where no range is chosen, it takes one that holds the call.
 * @type {(call: Call, field: string, value: string) => string}
 */
function callsLike(call, field, value) {
  if (field === "session") return conversationLink(field, value);
  const time = Date.parse(call.time), kept = filtersOf(params()).filter(([name]) => name !== field && !idFields.includes(name));
  return callsLink([...(params().has("from") ? timeParams() : within({ from: time - hour, to: time + hour })), ...kept, [field, value]]);
}

/** @type {(call: Call) => Child[]} */
const notes = ({ cache_miss, wasted_usd, mistake, incomplete_usage }) => [
  cache_miss && `It missed the cache: ${missReasons[cache_miss] ?? cache_miss}.${wasted_usd > 0 ? ` That wasted ${dollars(wasted_usd)}.` : ""}`,
  mistake && `The caller ${mistakes[mistake] ?? mistake}.`,
  incomplete_usage && "The API's last token counts never arrived, so the tokens and the cost are lower bounds.",
].map((text) => !!text && el("p", {}, text));

/** @param {Call} call */
function describe(call) {
  const values = new Map(Object.entries(call));
  /** @type {(name: string) => [string, Child]} */
  const filter = (name) => [name, !!values.get(name) &&
    el("a", { href: callsLike(call, name, String(values.get(name))), title: `Show the calls with this ${name}` }, String(values.get(name)))];
  /** @param {number} milliseconds */
  const lasted = (milliseconds) => milliseconds > 0 && formatter("s")(milliseconds / 1000);
  const used = Object.entries(columns).filter(([, cell]) => call.attempts.some(cell));
  return [
    el("p", { class: "outline" }, el("span", {}, result(call)), el("time", { datetime: call.time }, moment(Date.parse(call.time))), el("strong", {}, costOf(call))),
    el("div", { class: "notes" }, ...notes(call), el("p", { class: "links" },
      !!call.conversation && el("a", { href: conversationLink("conversation", call.conversation) }, "Open its conversation"),
      !!call.session && el("a", { href: conversationLink("session", call.session) }, "Open its session"))),
    el("section", { class: "attempts" }, el("h3", {}, "Attempts"), call.attempts.length
      ? table(used.map(([heading]) => heading), call.attempts.map((attempt) => used.map(([, cell]) => cell(attempt))))
      : el("p", { class: "quiet" }, "No model reported any work.")),
    el("div", { class: "facts" },
      facts("Who called", [...who, ...[...values.keys()].filter((name) => name.startsWith("label."))].map(filter)),
      facts("What happened", [...what.map(filter), ["duration", lasted(call.duration_ms)], ["first chunk", lasted(call.first_chunk_ms)]])),
    facts("Ids", idFields.map((name) => [name, identifier(name, String(values.get(name) ?? ""))])),
  ];
}

export function createDetail() {
  const share = el("span", { class: "share" }), content = el("div", { class: "content" });
  const node = el("dialog", { class: "detail", "aria-label": "Call" });
  node.append(el("header", {}, el("h2", {}, "Call"), share, button({ class: "action" }, () => node.close(), "Close")), content);
  node.addEventListener("close", () => !node.open && params().has("call") && navigate({ call: [] }));
  node.addEventListener("click", ({ target }) => target === node && node.close());
  /** @type {string | null} */
  let asked = null;
  let loaded = false;

  return {
    node,
    show() {
      const id = params().get("call");
      if (id !== asked) {
        [asked, loaded] = [id, false];
        // Without a range or filters, the link opens on this call for as long as it is kept.
        const link = callsLink([["id", id ?? ""], ["call", id ?? ""]]);
        update(share, el("a", { href: link }, "Link to this call"), copyButton("Copy the link to this call", location.origin + link));
        update(content);
      }
      if (id && !node.open) node.showModal();
      else if (!id) node.close();
    },
    /** @param {AbortSignal} signal */
    async load(signal) {
      if (!asked || loaded) return;
      try {
        const { calls: [call] } = await api.calls([["id", asked]], signal);
        update(content, ...(call ? describe(call) : [el("p", { class: "message" }, "This call is not in the log, or no longer.")]));
        loaded = !!call;
      } catch (error) {
        if (!signal.aborted) update(content, el("p", { class: "message failed" }, `The log could not be read: ${api.reason(error)}`));
      }
    },
  };
}
