// The latest refusals and spend-limit errors of a dashboard's range and filters, from the call log.

/** @import { Columns } from "./calltable.js" */
/** @import { Call, Dashboard, Filter, Range, Sums } from "./types.js" */

import * as api from "./api.js";
import { identifier, labelsOf, opener, showCalls } from "./calltable.js";
import { el, update } from "./dom.js";
import { counted } from "./format.js";
import { callsLink, caveat, timeParams, within } from "./selection.js";
import { asFilters } from "./variables.js";

const listed = 50;

/** @param {Call} call */
const firstRefusal = ({ attempts }) => attempts.find(({ result }) => result);

/** @type {Map<string | undefined, string>} The log's values that say little on their own. */
const words = new Map([["true", "yes"], ["false", "no"], ["returned", "returned to the caller"], ["refused", "the fallback refused too"]]);
/** @param {string | undefined} value */
const inWords = (value) => words.get(value) ?? value;

/**
 * @typedef {object} List The calls behind one tile.
 * @property {Filter[]} filters
 * @property {string} modelField What the Model filter means for these calls.
 * @property {string} title
 * @property {string} layer
 * @property {string[]} on
 * @property {Columns} columns
 * @property {(calls: number, total: Sums) => string} sum Gives the tile's figure, and how it relates to the calls.
 */

/** @type {List[]} */
const lists = [{
  filters: [["refused", "true"], ["operation", "messages"]], modelField: "refusing_model",
  title: "Latest refusals", layer: "model", on: ["stopscope-overview", "stopscope-refusals"],
  sum: (calls, { model_refusals }) => (model_refusals === calls ? `${counted(calls, "refused call")}.`
    : `${counted(model_refusals, "refusal")} in ${counted(calls, "call")}, since a fallback model can refuse too.`),
  columns: {
    Category: ({ category }) => category,
    Phase: (call) => firstRefusal(call)?.phase,
    Billed: (call) => inWords(firstRefusal(call)?.billed),
    Result: (call) => inWords(call.fallback || firstRefusal(call)?.result),
  },
}, {
  filters: [["error_class", "spend_limit"]], modelField: "model",
  title: "Latest spend-limit errors", layer: "spend", on: ["stopscope-overview", "stopscope-errors"],
  sum: (calls) => `${counted(calls, "call")}.`,
  columns: {
    Cause: ({ cause }) => cause,
    Status: ({ status }) => status > 0 && String(status),
    Workspace: ({ workspace }) => workspace,
  },
}];

/**
 * @param {Dashboard} dashboard
 * @param {List} list
 */
function createList(dashboard, { filters, modelField, title, layer, columns: own, sum }) {
  const link = el("a", {}, title), note = el("div"), body = el("div", { class: "body" });
  const selected = () => [...asFilters(dashboard).map(([field, value]) => /** @type {Filter} */ ([field === "ran_model" ? modelField : field, value])), ...filters];
  const inLog = () => [...timeParams(), ...selected()];

  /** @type {Columns} */
  const columns = {
    Time: (call) => opener(call, callsLink([...inLog(), ["call", call.id]])),
    Job: ({ job }) => job,
    Model: ({ model }) => model,
    ...own,
    Labels: labelsOf,
    "Request id": (call) => identifier("request_id", call.request_id || call.batch_id),
    "Trace id": (call) => identifier("trace_id", call.trace_id),
  };
  return {
    node: el("section", { class: "card events calls", "data-layer": layer }, el("header", {}, el("h3", {}, link)), note, body),
    show: () => link.setAttribute("href", callsLink(inLog())),
    /** @type {(range: Range, signal: AbortSignal) => Promise<void>} */
    async load(range, signal) {
      try {
        const [{ calls, next, coverage }, { total }] = await Promise.all([
          api.calls([...within(range), ...selected(), ["limit", String(listed)]], signal),
          api.totals([...within(range), ...asFilters(dashboard), ...filters], signal),
        ]);
        const all = next ? (await api.totals([...within(range), ...selected()], signal)).total.calls : calls.length;
        update(note, caveat(coverage), all > 0 && el("p", { class: "caveat sum" }, sum(all, total), !!next && ` The newest ${listed} are listed.`));
        if (calls.length) showCalls(body, calls, columns);
        else update(body, el("p", { class: "quiet" }, "None in this range"));
      } catch (error) {
        if (signal.aborted) return;
        update(note);
        update(body, el("p", {}, `The log could not be read: ${api.reason(error)}`));
      }
    },
  };
}

/** @param {Dashboard} dashboard */
export function createEvents(dashboard) {
  const shown = lists.filter(({ on }) => on.includes(dashboard.uid)).map((list) => createList(dashboard, list));
  const node = el("div", { id: "events", hidden: true }, el("h2", {}, "Events"), ...shown.map((list) => list.node));
  return {
    node,
    show: () => shown.forEach((list) => list.show()),
    /** @type {(range: Range, logged: boolean, signal: AbortSignal) => Promise<unknown>} */
    async load(range, logged, signal) {
      node.hidden = !logged || !shown.length;
      return logged && Promise.all(shown.map((list) => list.load(range, signal)));
    },
  };
}
