// The Breakdown view: rates and cost by one or two fields of the log.

/** @import { Child } from "./dom.js" */
/** @import { Dashboard, Filter, Row, Sums, View } from "./types.js" */

import { linkTo, navigate, params } from "./address.js";
import * as api from "./api.js";
import { createCauses } from "./causes.js";
import { createConditions } from "./conditions.js";
import { button, byId, el, update } from "./dom.js";
import { formatter, moment, orNotSet } from "./format.js";
import { createPeriod } from "./period.js";
import { picker } from "./pickers.js";
import { callsLink, caveat, filtersOf, timeParams, within } from "./selection.js";
import { day, hour } from "./time.js";

const mostRows = 200;
/** @type {Map<string, number>} The fields that are spans of time, in UTC. */
const spans = new Map([["day", day], ["hour", hour]]);

/** @type {(part: number, whole: number) => number} */
const per = (part, whole) => (whole ? part / whole : NaN);

/** @type {{name: string, heading: string, unit: string, of: (sums: Sums) => number, about?: string}[]} */
const measures = [
  { name: "calls", heading: "Calls", unit: "locale", of: ({ calls }) => calls, about: "Each retry is a call of its own" },
  { name: "errors", heading: "Errors", unit: "percentunit", of: ({ errors, calls }) => per(errors, calls), about: "Share of all calls" },
  { name: "refusals", heading: "Refusals", unit: "percentunit", of: ({ refusals, completed }) => per(refusals, completed), about: "Share of completed calls, rescued or not" },
  { name: "truncated", heading: "Cut off", unit: "percentunit", of: ({ truncated, completed }) => per(truncated, completed), about: "Share of completed calls" },
  { name: "cost", heading: "Cost", unit: "currencyUSD", of: ({ cost_usd }) => cost_usd },
  { name: "each", heading: "Cost per call", unit: "perCall", of: ({ cost_usd, calls }) => per(cost_usd, calls) },
];

const grouping = () => [...new Set((params().get("by") || "job").split(","))].slice(0, 2);

/**
 * The filters that pick a row's calls.
 * @type {(row: Row, by: string[], range: {from: number, to: number}) => Filter[]}
 */
function filtersFor(row, by, range) {
  const own = by.filter((field) => !spans.has(field)).map((field) => /** @type {Filter} */ ([field, String(row[field])]));
  let times = timeParams();
  for (const [field, span] of spans) {
    const start = by.includes(field) ? Date.parse(String(row[field])) : NaN;
    if (start) times = within({ from: Math.max(start, range.from), to: Math.min(start + span, range.to) });
  }
  return [...times, ...filtersOf(params()).filter(([field]) => !by.includes(field)), ...own];
}

/**
 * Writes each row's cost so that they add up to the total as it is written: the cents left over go to the largest remainders.
 * @type {(rows: Sums[], total: Sums) => Map<Sums, string>}
 */
function inCents(rows, total) {
  if (total.cost_usd < 1) return new Map();
  const parts = rows.map((row) => ({ row, cents: Math.floor(100 * row.cost_usd), over: (100 * row.cost_usd) % 1 })).sort((a, b) => b.over - a.over);
  const whole = Math.round(100 * total.cost_usd), left = whole - parts.reduce((sum, { cents }) => sum + cents, 0);
  for (const part of parts.slice(0, Math.max(0, left))) part.cents++;
  return new Map([...parts, { row: total, cents: whole }].map(({ row, cents }) => [row, cents || !row.cost_usd ? formatter("currencyUSD")(cents / 100) : "< $0.01"]));
}

/** @type {(names: Child[], by: string[], sums: Sums, total: Sums, costs: Map<Sums, string>) => HTMLElement} */
const line = (names, by, sums, total, costs) => el("tr", {},
  ...names.map((name, i) => el("th", { scope: "row", "data-heading": by[i] }, name)),
  ...measures.map(({ name, heading, unit, of }) =>
    el("td", { "data-heading": heading }, (name === "cost" && costs.get(sums)) || (Number.isNaN(of(sums)) ? "–" : formatter(unit)(of(sums))))),
  el("td", { class: "part", "--share": sums !== total && (per(sums.cost_usd, total.cost_usd) || 0) },
    sums !== total && total.cost_usd > 0 && `${(100 * sums.cost_usd / total.cost_usd).toFixed(1)}%`));

/** @type {(rows: Row[], total: Sums, by: string[], range: {from: number, to: number}) => HTMLElement} */
function tableOf(rows, total, by, range) {
  const sort = measures.find(({ name }) => name === params().get("sort"));
  // Past the limit, the last row holds all the others.
  const named = rows.slice(0, mostRows), rest = rows.slice(mostRows), costs = inCents(rows, total);
  if (sort) named.sort((a, b) => (sort.of(b) || 0) - (sort.of(a) || 0));
  /** @type {(row: Row, field: string) => string} */
  const text = (row, field) => (field === "hour" ? moment(Date.parse(String(row[field]))) : orNotSet(String(row[field])));
  return el("table", {},
    el("thead", {}, el("tr", {},
      ...by.map((field) => el("th", { scope: "col" }, field === "day" ? "day (UTC)" : field)),
      ...measures.map((measure) => el("th", { scope: "col", "aria-sort": measure === sort && "descending" },
        button({ title: measure.about, "data-key": measure.name }, () => navigate({ sort: measure === sort ? [] : [measure.name] }), measure.heading))),
      el("th", { scope: "col", class: "part" }, "Share of cost"))),
    el("tbody", {},
      ...named.map((row) => line(by.map((field) => el("a", { href: callsLink(filtersFor(row, by, range)) }, text(row, field))), by, row, total, costs)),
      ...rest.map((row) => line(by.map((_, i) => !i && "All the others"), by, row, total, costs))),
    el("tfoot", {}, line(by.map((_, i) => !i && "Total"), by, total, total, costs)));
}

/** @type {(dashboard: Dashboard) => Omit<View, "name" | "path">} */
export function createBreakdown(dashboard) {
  const period = createPeriod(dashboard, true), conditions = createConditions(period.range), causes = createCauses();
  const [firsts, seconds] = [new Map(), new Map([["", "Nothing"]])];
  const first = picker("by", "By", firsts, (field) => ({ by: [[...new Set([field, ...grouping().slice(1)])].join()] }));
  const second = picker("by", "And by", seconds, (field) => ({ by: [[...new Set([grouping()[0], field])].filter(Boolean).join()] }));
  const note = el("div"), body = el("div", { class: "body" }), footer = el("footer");
  byId("question").append("Who is it, and what did it cost?");
  byId("toolbar").append(first.node, second.node, ...conditions.menus, causes.menu, ...period.nodes);
  byId("board").append(conditions.chips, causes.node, el("section", { class: "card breakdown log", "aria-label": "Breakdown" }, note, body, footer));

  function showGrouping() {
    const [one, two = ""] = grouping();
    first.show(one, one);
    second.show(two, two);
  }

  /** @param {AbortSignal} signal */
  async function addUp(signal) {
    const by = grouping(), range = period.range();
    const query = /** @type {Filter[]} */ ([...within(range), ...filtersOf(params()), ["by", by.join()]]);
    try {
      const { rows, total, coverage } = await api.totals([...query, ["limit", String(mostRows)]], signal);
      const whole = rows.length <= mostRows;
      update(note, caveat({ ...coverage, folded: coverage.folded && whole }), total.unpriced_tokens > 0 &&
        el("p", { class: "caveat" }, `The cost leaves out ${formatter("locale")(total.unpriced_tokens)} tokens that have no price.`));
      update(body, rows.length ? tableOf(rows, total, by, range) : el("p", { class: "message" }, "No call in this range matches."));
      update(footer, !whole && el("p", { class: "quiet" }, `Only the ${mostRows} most expensive are listed and sorted. The file has them all.`),
        rows.length > 0 && el("a", { href: linkTo("/api/v1/calls/totals", [...query, ["format", "csv"]]), download: "", "data-key": "csv" }, "CSV"));
    } catch (error) {
      if (signal.aborted) return;
      for (const part of [note, footer]) update(part);
      update(body, el("p", { class: "message failed" }, `The log could not be read: ${api.reason(error)}`));
    }
  }

  /** @param {AbortSignal} signal */
  async function listFields(signal) {
    const fields = (await conditions.load(signal)).filter((field) => !/(^|_)id$/.test(field) || field.startsWith("label.") || field === "batch_id");
    for (const field of fields.toSorted()) for (const options of [firsts, seconds]) options.set(field, field);
    showGrouping();
  }

  return {
    needs: "calls",
    show(now, simulated) {
      conditions.show();
      causes.show();
      showGrouping();
      return period.show(now, simulated);
    },
    async load(_, signal) {
      await Promise.all([addUp(signal), listFields(signal), causes.load(period.range(), signal)]);
    },
  };
}
