// The Conversations view: the most expensive conversations or sessions of a range.

/** @import { Child } from "./dom.js" */
/** @import { Dashboard, Filter, Row, View } from "./types.js" */

import { params } from "./address.js";
import * as api from "./api.js";
import { costOf } from "./calltable.js";
import { createConditions } from "./conditions.js";
import { byId, el, table, update } from "./dom.js";
import { formatter, moment } from "./format.js";
import { createPeriod } from "./period.js";
import { picker } from "./pickers.js";
import { caveat, conversationLink, filtersOf, within } from "./selection.js";

const listed = 100;
const groupings = new Map([["conversation", "Conversation"], ["session", "Session"]]);
const count = formatter("locale");

const grouping = () => (params().get("by") === "session" ? "session" : "conversation");

/** @type {Record<string, (row: Row) => Child>} */
const columns = {
  Job: (row) => String(row.job),
  User: (row) => String(row.user),
  "First call": (row) => moment(Date.parse(String(row.first))),
  Calls: ({ calls }) => count(calls),
  "Cache hit ratio": ({ input_tokens, cache_read_tokens, cache_write_5m_tokens, cache_write_1h_tokens }) =>
    formatter("percentunit")(cache_read_tokens / (input_tokens + cache_read_tokens + cache_write_5m_tokens + cache_write_1h_tokens) || 0),
  Wasted: ({ wasted_usd }) => wasted_usd > 0 && formatter("currencyUSD")(wasted_usd),
  Cost: (row) => costOf(row, "currencyUSD"),
};

/** @type {(dashboard: Dashboard) => View} */
export function createConversations(dashboard) {
  const period = createPeriod(dashboard, true), conditions = createConditions(period.range);
  const by = picker("grouping", "By", groupings, (field) => ({ by: [field] }));
  const note = el("div"), body = el("div", { class: "body" }), footer = el("footer", { class: "quiet" });
  byId("question").append("Which conversations cost the most?");
  byId("toolbar").append(by.node, ...conditions.menus, ...period.nodes);
  byId("board").append(conditions.chips, el("section", { class: "card log conversations", "aria-label": "Conversations" }, note, body, footer));

  /** @param {AbortSignal} signal */
  async function list(signal) {
    const field = grouping();
    /** @type {Filter[]} */
    const query = [...within(period.range()), ...filtersOf(params()), [`${field}!`, ""], ["operation!", "count_tokens"],
      ["by", `${field},job,user`], ["sort", "cost_usd"], ["limit", String(listed)]];
    try {
      const { rows: all, coverage } = await api.totals(query, signal);
      const rows = all.filter(({ other }) => !other), used = Object.entries(columns).filter(([, cell]) => rows.some(cell));
      /** @param {string} id */
      const link = (id) => el("a", { href: conversationLink(field, id), "data-key": id }, el("code", {}, id));
      update(note, caveat({ ...coverage, folded: coverage.folded && all.length <= listed }));
      update(body, rows.length
        ? table([groupings.get(field) ?? "", ...used.map(([heading]) => heading)], rows.map((row) => [link(String(row[field])), ...used.map(([, cell]) => cell(row))]))
        : el("p", { class: "message" }, `No call in this range matches and has a ${field}.`));
      update(footer, rows.length > 0 && `These figures hold only the calls that the range and filters select. Open a ${field} for all of it.`);
    } catch (error) {
      if (signal.aborted) return;
      for (const part of [note, footer]) update(part);
      update(body, el("p", { class: "message failed" }, `The log could not be read: ${api.reason(error)}.`));
    }
  }

  return {
    needs: "calls",
    show(now, simulated) {
      by.show(grouping(), "");
      conditions.show();
      return period.show(now, simulated);
    },
    async load(_, signal) {
      await Promise.all([list(signal), conditions.load(signal)]);
    },
  };
}
