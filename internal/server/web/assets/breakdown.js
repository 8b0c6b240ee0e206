// The Breakdown view: counts, rates, latency and cost by one or two fields of the log.

/** @import { Child } from "./dom.js" */
/** @import { Dashboard, Filter, Range, Row, Sums, Totals, View } from "./types.js" */

import { changed, navigate, params } from "./address.js";
import * as api from "./api.js";
import { createCauses } from "./causes.js";
import { createConditions, inMenuOrder } from "./conditions.js";
import { button, byId, el, update } from "./dom.js";
import { counted, formatter, moment, orNotSet, zone } from "./format.js";
import { createPeriod } from "./period.js";
import { picker } from "./pickers.js";
import { callsLink, caveat, csvLink, fieldName, filtersOf, timeParams, within } from "./selection.js";
import { day, hour } from "./time.js";

const mostRows = 200;
/** @type {Map<string, number>} The fields that are spans of time, in UTC. */
const spans = new Map([["day", day], ["hour", hour]]);

/** @type {(part: number, whole: number) => number} */
const per = (part, whole) => (whole ? part / whole : NaN);

/**
 * @typedef {object} Measure
 * @property {string} name As the API sorts by it.
 * @property {string} heading
 * @property {string} unit
 * @property {(sums: Sums) => number} of
 * @property {string} [about]
 * @property {(total: Sums) => boolean} [needed] Without it, the column is always there.
 */

/** @type {(name: "p50_ms" | "p95_ms" | "p99_ms") => Measure} */
const percentile = (name) => ({ name, heading: name.replace("_ms", ""), unit: "s", of: (sums) => (sums[name] ?? NaN) / 1000, about: "Duration of answered calls, within 2%" });

const percentiles = [percentile("p50_ms"), percentile("p95_ms"), percentile("p99_ms")];

/** @type {Measure[]} */
const measures = [
  { name: "calls", heading: "Calls", unit: "locale", of: ({ calls }) => calls, about: "Each retry is a call of its own" },
  { name: "errors", heading: "Errors", unit: "locale", of: ({ errors }) => errors },
  { name: "error_rate", heading: "Error rate", unit: "percentunit", of: ({ errors, calls }) => per(errors, calls), about: "Share of all calls" },
  { name: "refusals", heading: "Refused", unit: "locale", of: ({ refusals }) => refusals, about: "Calls that a model refused, rescued or not" },
  { name: "refusal_rate", heading: "Refusal rate", unit: "percentunit", of: ({ refusals, answers }) => per(refusals, answers), about: "Share of answered calls" },
  { name: "model_refusals", heading: "Model refusals", unit: "locale", of: ({ model_refusals }) => model_refusals, about: "One for each model that refused, as on the dashboards",
    needed: ({ refusals, model_refusals }) => model_refusals !== refusals },
  { name: "truncated", heading: "Cut off", unit: "locale", of: ({ truncated }) => truncated },
  { name: "truncation_rate", heading: "Cut-off rate", unit: "percentunit", of: ({ truncated, answers }) => per(truncated, answers), about: "Share of answered calls" },
  ...percentiles,
  { name: "wasted_usd", heading: "Wasted", unit: "currencyUSD", of: ({ wasted_usd }) => wasted_usd, about: "What cache misses cost over reading the cache",
    needed: ({ wasted_usd }) => wasted_usd > 0 },
  { name: "cost_usd", heading: "Cost", unit: "currencyUSD", of: ({ cost_usd }) => cost_usd },
  { name: "cost_per_answer", heading: "Cost per answer", unit: "perCall", of: ({ cost_usd, answers }) => per(cost_usd, answers), about: "Failed calls do not lower it" },
];

const grouping = () => [...new Set((params().get("by") || "job").split(","))].slice(0, 2);

/** @returns {Measure | undefined} */
const sorting = () => measures.find(({ name }) => name === params().get("sort"));

/**
 * Percentiles need every call, where the other figures can come from totals, so a long range has them only on request.
 * @param {Range} range
 */
const hasLatency = ({ from, to }) => (params().get("latency") ?? String(to - from <= day)) === "true" || percentiles.some((measure) => measure === sorting());

const asksForOperations = () => params().has("operation") || grouping().includes("operation");

/**
 * Requests that run no model are no calls, unless the reader asks for them.
 * @returns {Filter[]}
 */
const selected = () => [...filtersOf(params()), ...(asksForOperations() ? [] : /** @type {Filter[]} */ ([["operation!", "count_tokens"], ["operation!", "batches"]]))];

/**
 * The filters that pick a row's calls.
 * @type {(row: Row, by: string[], range: Range) => Filter[]}
 */
function filtersFor(row, by, range) {
  const own = by.filter((field) => !spans.has(field)).map((field) => /** @type {Filter} */ ([field, String(row[field])]));
  let times = timeParams();
  for (const [field, span] of spans) {
    const start = by.includes(field) ? Date.parse(String(row[field])) : NaN;
    if (start) times = within({ from: Math.max(start, range.from), to: Math.min(start + span, range.to) });
  }
  return [...times, ...selected().filter(([field]) => !by.includes(field)), ...own];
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

/**
 * A cost that lacks a price or some of the tokens must not read as whole.
 * @type {(measure: Measure, sums: Sums, cents: string | undefined) => string}
 */
function figure({ name, unit, of }, sums, cents) {
  const isCost = name.startsWith("cost");
  if (isCost && sums.unpriced_tokens && !sums.cost_usd) return "no price";
  if (Number.isNaN(of(sums))) return "–";
  const text = (name === "cost_usd" && cents) || formatter(unit)(of(sums));
  return isCost && (sums.unpriced_tokens || sums.incomplete) ? `≥ ${text.replace("< $0.01", "$0.00")}` : text;
}

/** @type {(row: Row, field: string) => string} */
function valueOf(row, field) {
  const start = Date.parse(String(row[field]));
  return field === "hour" ? `${moment(start)} ${zone(start)}` : orNotSet(String(row[field]));
}

/** @type {(totals: Totals, by: string[], range: Range) => HTMLElement} */
function tableOf({ rows, total }, by, range) {
  const sort = sorting(), costs = inCents(rows, total);
  const shown = measures.filter((measure) => (percentiles.includes(measure) ? hasLatency(range) : measure.needed?.(total) ?? true));
  /** @type {(names: Child[], sums: Sums) => HTMLElement} */
  const line = (names, sums) => el("tr", {},
    ...by.map((field, i) => el("th", { scope: "row", "data-heading": field }, names[i])),
    ...shown.map((measure) => el("td", { "data-heading": measure.heading }, figure(measure, sums, costs.get(sums)))),
    el("td", { class: "part", "--share": sums !== total && (per(sums.cost_usd, total.cost_usd) || 0) },
      sums !== total && sums.cost_usd > 0 && `${(100 * sums.cost_usd / total.cost_usd).toFixed(1)}%`));
  /** @param {Row} row */
  const links = (row) => by.map((field) => el("a", { href: callsLink(filtersFor(row, by, range)) }, valueOf(row, field)));
  return el("table", {},
    el("thead", {}, el("tr", {},
      ...by.map((field) => el("th", { scope: "col" }, field === "day" ? "day (UTC)" : fieldName(field))),
      ...shown.map((measure) => el("th", { scope: "col", "aria-sort": measure === sort && "descending" },
        button({ title: measure.about, "data-key": measure.name }, () => navigate({ sort: measure === sort ? [] : [measure.name] }), measure.heading))),
      el("th", { scope: "col", class: "part" }, "Share of cost"))),
    el("tbody", {}, ...rows.map((row) => line(row.other ? ["All the others"] : links(row), row))),
    el("tfoot", {}, line(["Total"], total)));
}

/**
 * What the cost lacks or holds.
 * @type {(total: Sums) => (string | false)[]}
 */
const costNotes = ({ unpriced_tokens, incomplete, subscription_cost_usd }) => [
  unpriced_tokens > 0 && `The cost leaves out ${counted(unpriced_tokens, "token")} with no price.`,
  incomplete > 0 && `The usage of ${counted(incomplete, "call")} is incomplete, so the cost is a lower bound.`,
  subscription_cost_usd > 0 && `${formatter("currencyUSD")(subscription_cost_usd)} of the cost is subscriptions' calls at API prices, which are not billed. Group by billing to see them apart.`,
];

/**
 * How these figures differ from the dashboards' for the same range and filters.
 * @type {(total: Sums) => Child[]}
 */
function differences({ refusals, model_refusals }) {
  const asRan = { by: [grouping().map((field) => (field === "model" ? "ran_model" : field)).join()], model: [], ran_model: [...params().getAll("ran_model"), ...params().getAll("model")] };
  return [
    !asksForOperations() && el("p", {}, "Unlike the dashboards' errors and refusals, these figures include batch items. They leave out requests that only count tokens or manage a batch. ",
      el("a", { href: changed({ operation: ["messages"] }) }, "Live calls only")),
    model_refusals !== refusals && el("p", {}, "Refused counts calls, under the requested model. Model refusals also counts a fallback model that refused, as the dashboards do."),
    (params().has("model") || grouping().includes("model")) && el("p", {}, "A rescued call's whole cost is under the requested model here, and under each model that ran on the dashboards. ",
      el("a", { href: changed(asRan) }, "Use the model that ran")),
  ];
}

/** @type {(dashboard: Dashboard) => View} */
export function createBreakdown(dashboard) {
  const period = createPeriod(dashboard, true), conditions = createConditions(period.range), causes = createCauses();
  const [firsts, seconds] = [new Map(), new Map([["", "Nothing"]])];
  const first = picker("by", "By", firsts, (field) => ({ by: [[...new Set([field, ...grouping().slice(1)])].join()] }));
  const second = picker("by", "And by", seconds, (field) => ({ by: [[...new Set([grouping()[0], field])].filter(Boolean).join()] }));
  const latency = picker("latency", "Latency", new Map([["true", "Shown"], ["false", "Hidden"]]), (value) => ({ latency: [value], sort: [] }));
  const note = el("div"), body = el("div", { class: "body" }), footer = el("footer");
  byId("question").append("Who is it, and what did it cost?");
  byId("toolbar").append(first.node, second.node, ...conditions.menus, causes.menu, latency.node, ...period.nodes);
  byId("board").append(conditions.chips, causes.node, el("section", { class: "card breakdown log", "aria-label": "Breakdown" }, note, body, footer));

  function showGrouping() {
    const [one, two = ""] = grouping();
    first.show(one, fieldName(one));
    second.show(two, fieldName(two));
  }

  /** @param {AbortSignal} signal */
  async function addUp(signal) {
    const by = grouping(), range = period.range();
    const sort = sorting();
    /** @type {Filter[]} */
    const query = [...within(range), ...selected(), ["by", by.join()]];
    if (sort) query.push(["sort", sort.name]);
    if (hasLatency(range)) query.push(["latency", "true"]);
    try {
      const totals = await api.totals([...query, ["limit", String(mostRows)]], signal), { rows, total, groups, coverage, notes = [] } = totals;
      const whole = groups <= mostRows, remarks = [...notes, ...costNotes(total)].filter(Boolean).join(" ");
      update(note, caveat({ ...coverage, folded: coverage.folded && whole }), !!remarks && el("p", { class: "caveat" }, remarks));
      update(body, rows.length ? tableOf(totals, by, range) : el("p", { class: "message" }, "No call in this range matches."));
      update(footer,
        el("div", { class: "quiet" }, !whole && el("p", {}, `The first ${mostRows} of ${counted(groups, "row")} are listed. The file has them all.`), ...differences(total)),
        rows.length > 0 && el("a", { href: csvLink("/api/v1/calls/totals", query), download: "", "data-key": "csv" }, "CSV"));
    } catch (error) {
      if (signal.aborted) return;
      for (const part of [note, footer]) update(part);
      update(body, el("p", { class: "message failed" }, `The log could not be read: ${api.reason(error)}`));
    }
  }

  /** @param {AbortSignal} signal */
  async function listFields(signal) {
    const fields = (await conditions.load(signal)).filter((field) => !/(^|_)id$|^parent$/.test(field) || field.startsWith("label.") || field === "batch_id");
    for (const field of inMenuOrder(fields)) for (const options of [firsts, seconds]) options.set(field, fieldName(field));
    showGrouping();
  }

  return {
    needs: "calls",
    show(now, simulated) {
      conditions.show();
      causes.show();
      showGrouping();
      const shown = period.show(now, simulated);
      latency.show(String(hasLatency(period.range())), "");
      return shown;
    },
    async load(_, signal) {
      await Promise.all([addUp(signal), listFields(signal), causes.load(period.range(), signal)]);
    },
  };
}
