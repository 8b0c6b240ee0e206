// The Calls view: the log, newest first.

/** @import { Columns } from "./calltable.js" */
/** @import { Call, Dashboard, View } from "./types.js" */

import { changed, navigate, params } from "./address.js";
import * as api from "./api.js";
import { costOf, opener, openOnClick, result, showCalls, waste } from "./calltable.js";
import { createConditions } from "./conditions.js";
import { createDetail } from "./detail.js";
import { button, byId, el, update } from "./dom.js";
import { createFinder } from "./finder.js";
import { formatter } from "./format.js";
import { createPeriod } from "./period.js";
import { caveat, csvLink, filtersOf, idFields, within } from "./selection.js";
import { promptParts } from "./turns.js";

const mostInFile = 10_000;
const count = formatter("locale");

/** @type {Columns} */
const columns = {
  Time: (call) => opener(call, changed({ call: [call.id] })),
  Job: ({ job }) => job,
  Version: ({ version }) => version,
  User: ({ user }) => user,
  Model: ({ model, served_model }) => (served_model && served_model !== model ? `${model} → ${served_model}` : model),
  Result: result,
  Duration: ({ duration_ms }) => duration_ms > 0 && formatter("s")(duration_ms / 1000),
  ...Object.fromEntries(Object.entries(promptParts).map(([heading, of]) => [heading, (/** @type {Call} */ call) => count(of(call))])),
  Output: (call) => count(call.output_tokens),
  Cost: (call) => costOf(call),
  Waste: waste,
  "Request id": (call) => (call.request_id || call.custom_id) && el("code", {}, call.request_id || call.custom_id),
};

/** An id is looked for in all that is kept, unless a range is chosen. */
const looksUp = () => !params().has("from") && [...idFields, "conversation", "session"].some((field) => params().has(field));

/** @type {(dashboard: Dashboard) => View} */
export function createCalls(dashboard) {
  const period = createPeriod(dashboard, true), conditions = createConditions(period.range), detail = createDetail();
  const note = el("div"), body = el("div", { class: "body" }), footer = el("footer");
  byId("question").append("Which calls were they?");
  byId("toolbar").append(createFinder(), ...conditions.menus, ...period.nodes);
  byId("board").append(conditions.chips, el("section", { class: "card calls log", "aria-label": "Calls" }, note, body, footer), detail.node);

  openOnClick(body);

  /** @param {AbortSignal} signal */
  async function list(signal) {
    const cursor = params().get("cursor"), selected = [...(looksUp() ? [] : within(period.range())), ...filtersOf(params())];
    try {
      const { calls, next, coverage } = await api.calls([...selected, ["cursor", cursor ?? ""]], signal);
      update(note, caveat(coverage), params().has("ran_model") && calls.some(({ attempts }) => new Set(attempts.map(({ model }) => model)).size > 1) &&
        el("p", { class: "caveat" }, "A call that ran on several models has its whole cost here. Open it for each model's part."));
      if (calls.length) showCalls(body, calls, columns);
      else update(body, el("p", { class: "message" }, looksUp() ? "No call that is kept has this id." : "No call in this range matches."));
      update(footer,
        !!cursor && button({ class: "action", "data-key": "newest" }, () => navigate({ cursor: [] }), "Newest"),
        !!next && button({ class: "action", "data-key": "older" }, () => (navigate({ cursor: [next] }), scrollTo(0, 0)), "Older"),
        calls.length > 0 && el("a", { href: csvLink("/api/v1/calls", [...selected, ["limit", String(mostInFile)]]), download: "", "data-key": "csv" },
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
