// One call in full: who made it, what came of it, and each model that ran.

/** @import { Child } from "./dom.js" */
/** @import { Attempt, Call } from "./types.js" */

import { navigate, params } from "./address.js";
import * as api from "./api.js";
import { costOf, identifier, result } from "./calltable.js";
import { addFilter } from "./conditions.js";
import { button, copyButton, el, table, update } from "./dom.js";
import { formatter, moment } from "./format.js";
import { callsLink, idFields } from "./selection.js";

const count = formatter("locale"), dollars = formatter("perCall");

const who = ["job", "version", "user", "session", "key", "prompt", "client", "workspace"];
const what = [
  "provider", "operation", "model", "served_model", "outcome", "stop_reason", "anomaly", "error_class", "error_type", "status", "cause",
  "category", "fallback", "fallback_via", "retry", "source",
];

/** @type {Record<string, (attempt: Attempt) => Child>} */
const columns = {
  Model: ({ model }) => model,
  Result: ({ kind, category, phase }) => [kind, category && `(${category})`, phase?.replace("_", " ")].filter(Boolean).join(" "),
  Input: (attempt) => count(attempt.input_tokens),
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

/** @param {Call} call */
function describe(call) {
  const values = new Map(Object.entries(call));
  /** @type {(name: string) => [string, Child]} */
  const filter = (name) => [name, !!values.get(name) &&
    button({ title: `Show the calls with this ${name}` }, () => addFilter([name, String(values.get(name))], idFields), String(values.get(name)))];
  /** @param {number} milliseconds */
  const lasted = (milliseconds) => milliseconds > 0 && formatter("s")(milliseconds / 1000);
  const used = Object.entries(columns).filter(([, cell]) => call.attempts.some(cell));
  return [
    el("p", { class: "outline" }, el("span", {}, result(call)), el("time", { datetime: call.time }, moment(Date.parse(call.time))), el("strong", {}, costOf(call))),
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
