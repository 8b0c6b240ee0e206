// The latest refusals and spend-limit errors, with the request ids that lead to the calls.

/** @import { Child } from "./dom.js" */
/** @import { CallEvent, Dashboard, Labels, Range } from "./types.js" */

import { copyButton, el, table, update } from "./dom.js";
import { moment } from "./format.js";
import { chosen, source } from "./variables.js";

/** @typedef {Record<string, (event: CallEvent) => Child>} Columns */

const scopeNote = "From calls that passed through this exporter since it started. The job filter does not apply.";

/** @type {(label: string, id: string | undefined) => Child} */
const identifier = (label, id) => id && el("span", { class: "id" }, el("code", {}, id), copyButton(`Copy the ${label}`, id));

/** @type {(own: Columns) => Columns} */
const columns = (own) => ({
  Time: ({ time }) => el("time", { datetime: time }, moment(Date.parse(time))),
  Model: ({ model }) => model,
  ...own,
  Labels: ({ labels = {} }) => Object.entries(labels).map(([name, value]) => `${name}: ${value}`).join(", "),
  "Request id": ({ requestId }) => identifier("request id", requestId),
  "Trace id": ({ traceId }) => identifier("trace id", traceId),
});

/** @type {{kind: string, title: string, layer: string, on: string[], columns: Columns}[]} */
const lists = [{
  kind: "refusal", title: "Latest refusals", layer: "model", on: ["stopscope-overview", "stopscope-refusals"],
  columns: columns({
    Category: ({ category }) => category,
    Phase: ({ phase }) => phase,
    Billed: ({ billed }) => billed,
    Result: ({ result, operation }) => (operation === "batch_item" ? "in a batch" : result),
  }),
}, {
  kind: "spend_limit", title: "Latest spend-limit errors", layer: "spend", on: ["stopscope-overview", "stopscope-errors"],
  columns: columns({
    Cause: ({ cause }) => cause,
    Status: ({ status }) => (status ? String(status) : undefined),
    Workspace: ({ workspace }) => workspace,
  }),
}];

/**
 * @param {Dashboard} dashboard
 * @param {Range} range
 * @returns {(event: CallEvent) => boolean}
 */
function matcher(dashboard, { from, to }) {
  const filters = dashboard.templating.list.filter(({ type, name }) => type === "query" && name !== "job")
    .map((variable) => ({ label: source(variable).label, values: chosen(variable) }));
  return ({ time, provider = "", model = "", labels }) => {
    /** @type {Labels} */
    const all = { ...labels, provider, model };
    return Date.parse(time) >= from && Date.parse(time) <= to && filters.every(({ label, values }) => !values.length || values.includes(all[label]));
  };
}

/**
 * @param {CallEvent[]} events
 * @param {Columns} all
 */
function tableOf(events, all) {
  const used = Object.entries(all).filter(([, cell]) => events.some(cell));
  return table(used.map(([heading]) => heading), events.map((event) => used.map(([, cell]) => cell(event))));
}

/**
 * @param {HTMLElement} parent
 * @param {Dashboard} dashboard
 * @returns {(events: CallEvent[], range: Range) => void}
 */
export function createEvents(parent, dashboard) {
  const shown = lists.filter(({ on }) => on.includes(dashboard.uid)).map((list) => {
    const body = el("div", { class: "body" });
    parent.append(el("section", { class: "card events", "data-layer": list.layer },
      el("header", {}, el("h3", {}, list.title)), body));
    return { ...list, body };
  });
  if (shown.length) parent.prepend(el("h2", {}, "Events"), el("p", { class: "quiet" }, scopeNote));
  return (events, range) => {
    const matching = events.filter(matcher(dashboard, range)), selection = getSelection();
    for (const { kind, columns, body } of shown) {
      // New rows must not take away an id that the reader is selecting.
      if (selection && !selection.isCollapsed && body.contains(selection.anchorNode)) continue;
      const own = matching.filter((event) => event.kind === kind);
      update(body, own.length ? tableOf(own, columns) : el("p", { class: "quiet" }, "None in this range"));
    }
  };
}
