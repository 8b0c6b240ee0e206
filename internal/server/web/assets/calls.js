// The Calls view: the log, newest first.

/** @import { Columns } from "./calltable.js" */
/** @import { Dashboard, Filter, View } from "./types.js" */

import { changed, linkTo, navigate, params } from "./address.js";
import * as api from "./api.js";
import { costOf, opener, result, showCalls } from "./calltable.js";
import { createConditions } from "./conditions.js";
import { createDetail } from "./detail.js";
import { button, byId, el, update } from "./dom.js";
import { formatter } from "./format.js";
import { createPeriod } from "./period.js";
import { caveat, filtersOf, idFields, within } from "./selection.js";

const mostInFile = 10_000;
const count = formatter("locale");

/** @type {Columns} */
const columns = {
  Time: (call) => opener(call, changed({ call: [call.id] })),
  Job: ({ job }) => job,
  Version: ({ version }) => version,
  User: ({ user }) => user,
  Model: ({ model }) => model,
  Result: result,
  Duration: ({ duration_ms }) => duration_ms > 0 && formatter("s")(duration_ms / 1000),
  "Tokens in": (call) => count(call.input_tokens + call.cache_read_tokens + call.cache_write_5m_tokens + call.cache_write_1h_tokens),
  "Tokens out": (call) => count(call.output_tokens),
  Cost: costOf,
  "Request id": (call) => (call.request_id || call.custom_id) && el("code", {}, call.request_id || call.custom_id),
};

/** An id is looked for in all that is kept, unless a range is chosen. */
const looksUp = () => !params().has("from") && idFields.some((field) => params().has(field));

function finder() {
  const input = el("input", { type: "search", placeholder: "Find a request id", "aria-label": "Find a request, trace or batch id", required: true });
  const form = el("form", { class: "finder", role: "search" }, input);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const id = input.value.trim(), others = [...params().keys()].filter((name) => name !== "refresh");
    // Some platforms' request ids are hex too, but they have dashes.
    const field = id.startsWith("msgbatch_") ? "batch_id" : /^[0-9a-f]{32}$/.test(id) ? "trace_id" : "request_id";
    navigate({ ...Object.fromEntries(others.map((name) => [name, []])), [field]: [id] });
  });
  return form;
}

/** @type {(dashboard: Dashboard) => Omit<View, "name" | "path">} */
export function createCalls(dashboard) {
  const period = createPeriod(dashboard, true), conditions = createConditions(period.range), detail = createDetail();
  const note = el("div"), body = el("div", { class: "body" }), footer = el("footer");
  byId("question").append("Which calls were they?");
  byId("toolbar").append(finder(), ...conditions.menus, ...period.nodes);
  byId("board").append(conditions.chips, el("section", { class: "card calls log", "aria-label": "Calls" }, note, body, footer), detail.node);

  body.addEventListener("click", (event) => {
    const id = event.target instanceof Element && event.target.closest("tr")?.dataset.id;
    if (!id || event.ctrlKey || event.metaKey || event.shiftKey || !getSelection()?.isCollapsed) return;
    event.preventDefault();
    navigate({ call: [id] });
  });

  /** @param {AbortSignal} signal */
  async function list(signal) {
    const cursor = params().get("cursor"), selected = [...(looksUp() ? [] : within(period.range())), ...filtersOf(params())];
    try {
      const { calls, next, coverage } = await api.calls([...selected, ["cursor", cursor ?? ""]], signal);
      update(note, caveat(coverage));
      if (calls.length) showCalls(body, calls, columns);
      else update(body, el("p", { class: "message" }, looksUp() ? "No call that is kept has this id." : "No call in this range matches."));
      const file = /** @type {Filter[]} */ ([...selected, ["limit", String(mostInFile)], ["format", "csv"]]);
      update(footer,
        !!cursor && button({ class: "action", "data-key": "newest" }, () => navigate({ cursor: [] }), "Newest"),
        !!next && button({ class: "action", "data-key": "older" }, () => (navigate({ cursor: [next] }), scrollTo(0, 0)), "Older"),
        calls.length > 0 && el("a", { href: linkTo("/api/v1/calls", file), download: "", "data-key": "csv" },
          next || cursor ? `CSV of up to the newest ${count(mostInFile)}` : "CSV"));
    } catch (error) {
      if (signal.aborted) return;
      for (const part of [note, footer]) update(part);
      update(body, el("p", { class: "message failed" }, `The log could not be read: ${api.reason(error)}`));
    }
  }

  return {
    needs: "calls",
    show(now, simulated) {
      conditions.show();
      detail.show();
      return period.show(now, simulated, looksUp() ? "All that is kept" : undefined);
    },
    async load(_, signal) {
      await Promise.all([list(signal), detail.load(signal), conditions.load(signal)]);
    },
  };
}
