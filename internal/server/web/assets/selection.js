// Which calls a view of the log is about. Its address holds the same filters as the API takes.

/** @import { Child } from "./dom.js" */
/** @import { Coverage, Dashboard, Filter, FilterMap, Range } from "./types.js" */

import { linkTo, params } from "./address.js";
import { el } from "./dom.js";
import { counted, formatter, moment, zone } from "./format.js";
import { fieldOf } from "./variables.js";

const ofTime = ["from", "to", "refresh"], ofViews = ["by", "sort", "latency", "explain", "cursor", "call"];

const gapsNamed = 3;

export const idFields = ["request_id", "trace_id", "batch_id", "custom_id", "id"];

export const timeParams = () => [...params()].filter(([name]) => ofTime.includes(name));

/** @type {(query: URLSearchParams) => Filter[]} */
export const filtersOf = (query) => [...query].filter(([name]) => !ofTime.includes(name) && !ofViews.includes(name));

/** @type {(filters: FilterMap) => Filter[]} */
export const flatten = (filters) => Object.entries(filters).flatMap(([field, values]) => values.map((value) => /** @type {Filter} */ ([field, value])));

/** @type {(range: Range) => Filter[]} */
export const within = ({ from, to }) => [["from", String(from)], ["to", String(to)]];

/** @type {(filters: Filter[]) => string} */
export const callsLink = (filters) => linkTo("/calls", filters);

/**
 * The own view of a conversation or a session. It takes no range, so it opens for as long as the calls are kept.
 * @type {(field: string, id: string) => string}
 */
export const conversationLink = (field, id) => linkTo("/conversation", [[field, id]]);

/**
 * The filters for which a dashboard has a variable.
 * @type {(dashboard: Dashboard, filters: Filter[]) => Filter[]}
 */
export const asVariables = (dashboard, filters) => dashboard.templating.list.filter(({ type }) => type === "query").flatMap((variable) =>
  filters.filter(([field]) => (field in fieldNames ? "ran_model" : field) === fieldOf(variable)).map(([, value]) => /** @type {Filter} */ ([`var-${variable.name}`, value])));

/**
 * Says which calls of a range were lost.
 * @type {(coverage: Coverage) => string[]}
 */
export function lostCalls({ dropped, gaps = [] }) {
  const times = gaps.slice(-gapsNamed).map(({ from, to }) => `${moment(Date.parse(from))} to ${moment(Date.parse(to))}`).join(", ");
  const more = gaps.length > gapsNamed ? `, and ${counted(gaps.length - gapsNamed, "earlier time")}` : "";
  return [
    ...(dropped > 0 ? [`The log lost ${counted(dropped, "call")} of this time.`] : []),
    ...(gaps.length ? [`After an unclean stop, calls may be missing from ${times}${more}.`] : []),
  ];
}

/** @type {(...sentences: (string | false)[]) => Child} */
export const partial = (...sentences) => sentences.some(Boolean) && el("p", { class: "caveat" }, el("strong", {}, "Partial. "), sentences.filter(Boolean).join(" "));

/**
 * Says what keeps an answer from being whole, if anything does. The API's own sentences have their times in UTC.
 * @type {(coverage: Coverage) => Child}
 */
export function caveat(coverage) {
  const { from, to, short, waiting, folded } = coverage, [start, end] = [Date.parse(from), Date.parse(to)];
  return partial(
    short && (start < end ? `The log covers only ${moment(start)} to ${moment(end)} ${zone(end)} of this range.` : "The log covers none of this range."),
    ...lostCalls(coverage),
    !!waiting && `Calls that are waiting to be written are left out: ${formatter("locale")(waiting)}.`,
    folded && "Some values are folded into “other”.");
}

/** @type {(route: string, query: Filter[]) => string} */
export const csvLink = (route, query) => linkTo(route, [...query, ["format", "csv"], ["spreadsheet", "true"]]);

/** @type {Record<string, string>} On the dashboards, and so everywhere, cost is under the model that ran. */
const fieldNames = { ran_model: "model", model: "requested model", refusing_model: "refusing model" };

/** @param {string} field */
export const fieldName = (field) => fieldNames[field] ?? field;
