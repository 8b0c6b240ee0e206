// Which calls a view of the log is about. Its address holds the same filters as the API takes.

/** @import { Child } from "./dom.js" */
/** @import { Coverage, Dashboard, Filter, Range } from "./types.js" */

import { linkTo, params } from "./address.js";
import { el } from "./dom.js";
import { formatter, moment } from "./format.js";
import { fieldOf } from "./variables.js";

const ofTime = ["from", "to", "refresh"], ofViews = ["by", "sort", "explain", "cursor", "call"];

export const idFields = ["request_id", "trace_id", "batch_id", "custom_id", "id"];

export const timeParams = () => [...params()].filter(([name]) => ofTime.includes(name));

/** @type {(query: URLSearchParams) => Filter[]} */
export const filtersOf = (query) => [...query].filter(([name]) => !ofTime.includes(name) && !ofViews.includes(name));

/** @type {(range: Range) => Filter[]} */
export const within = ({ from, to }) => [["from", String(from)], ["to", String(to)]];

/** @type {(filters: Filter[]) => string} */
export const callsLink = (filters) => linkTo("/calls", filters);

/**
 * The filters for which a dashboard has a variable.
 * @type {(dashboard: Dashboard, filters: Filter[]) => Filter[]}
 */
export const asVariables = (dashboard, filters) => dashboard.templating.list.filter(({ type }) => type === "query").flatMap((variable) =>
  filters.filter(([field]) => field === fieldOf(variable)).map(([, value]) => /** @type {Filter} */ ([`var-${variable.name}`, value])));

/**
 * Says what keeps an answer from being whole, if anything does.
 * @type {(coverage: Coverage) => Child}
 */
export function caveat({ from, to, partial, dropped, waiting, folded }) {
  const count = formatter("locale"), [start, end] = [Date.parse(from), Date.parse(to)];
  const sentences = [
    partial && (start < end ? `The log covers only ${moment(start)} to ${moment(end)} of this range.` : "The log covers none of this range."),
    dropped > 0 && `Calls of this time that were dropped are left out: ${count(dropped)}.`,
    !!waiting && `Calls that are waiting to be written are left out: ${count(waiting)}.`,
    folded && "Some values are folded into “other”.",
  ].filter(Boolean);
  return sentences.length > 0 && el("p", { class: "caveat" }, el("strong", {}, "Partial. "), sentences.join(" "));
}
