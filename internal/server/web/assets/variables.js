// A dashboard's variables: what the reader chose, and how that enters a query.

/** @import { Dashboard, Filter, Variable } from "./types.js" */

import { params } from "./address.js";

/**
 * The values chosen for a variable. For a filter, none means all, and "" the series that lack the label.
 * @param {Variable} variable
 */
export function chosen(variable) {
  const values = params().getAll(`var-${variable.name}`);
  if (variable.type !== "custom") return values.includes("$__all") ? [] : values;
  // This one stands in a query without quotes, so it can only be a label's name.
  return [values.find((value) => /^[a-zA-Z_]\w*$/.test(value)) ?? choices(variable)[0]];
}

/** @param {Variable} variable */
export const choices = (variable) => variable.query.split(",");

/**
 * The label that a filter is on, and the series that its values come from.
 * @param {Variable} variable
 */
export function source(variable) {
  const [, selector, label] = /^label_values\((.*), (\w+)\)$/s.exec(variable.query) ?? [];
  return { selector, label };
}

/**
 * The field of the call log that a filter is on.
 * @param {Variable} variable
 */
export function fieldOf(variable) {
  const { label } = source(variable);
  if (label === "model") return "ran_model";
  return ["job", "provider"].includes(label) ? label : `label.${label.toLowerCase()}`;
}

/**
 * What the reader chose, as filters on the call log.
 * @type {(dashboard: Dashboard) => Filter[]}
 */
export const asFilters = (dashboard) => dashboard.templating.list.filter(({ type }) => type === "query")
  .flatMap((variable) => chosen(variable).map((value) => /** @type {Filter} */ ([fieldOf(variable), value])));

/**
 * A pattern that matches only these values, for the inside of a PromQL string.
 * @param {string[]} values
 */
function pattern(values) {
  const escaped = values.map((value) => value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return JSON.stringify(escaped.join("|")).slice(1, -1);
}

/**
 * @param {Dashboard} dashboard
 * @returns {Map<string, string>}
 */
export function scopeOf(dashboard) {
  return new Map(dashboard.templating.list.map((variable) => {
    const values = chosen(variable);
    return [variable.name, values.length ? pattern(values) : (variable.allValue ?? "")];
  }));
}

/**
 * Fills in $variables. It makes one pass, so a dollar sign in a value stays one.
 * @param {string} text
 * @param {Map<string, string>} scope
 */
export const expand = (text, scope) => text.replace(/\$(\w+)/g, (reference, name) => scope.get(name) ?? reference);
