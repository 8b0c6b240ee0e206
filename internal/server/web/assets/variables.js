// A dashboard's variables: what the reader chose, and how that enters a query.

/** @import { Dashboard, Variable } from "./types.js" */

import { params } from "./address.js";

/**
 * The values chosen for a variable. For a filter, none means all.
 * @param {Variable} variable
 */
export function chosen(variable) {
  const values = params().getAll(`var-${variable.name}`).filter(Boolean);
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
