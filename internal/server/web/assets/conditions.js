// The filters of a view of the log: those in force, and a form that adds one on any field.

/** @import { Filter, Range } from "./types.js" */

import { navigate, params } from "./address.js";
import * as api from "./api.js";
import { button, el, update } from "./dom.js";
import { orNotSet } from "./format.js";
import { menu } from "./menu.js";
import { picker } from "./pickers.js";
import { fieldName, filtersOf, within } from "./selection.js";

/** @type {Map<string, string>} Filters that have a name of their own. */
const kinds = new Map([
  ["", "All calls"], ["outcome=error", "Errors"], ["refused=true", "Refusals"], ["truncated=true", "Cut off"], ["cache_miss!=", "Cache misses"], ["mistake!=", "Mistakes"],
]);

const suggestions = 50;

/** @type {(name: string, values: string[]) => void} */
const setFilter = (name, values) => navigate({ cursor: [], call: [], [name]: values });

/** @param {Filter} filter */
const addFilter = ([name, value]) => setFilter(name, [...new Set([...params().getAll(name), value])]);

/** @param {Filter} filter */
function chip([name, value]) {
  const field = name.replace(/!$/, ""), words = `${fieldName(field)} ${field === name ? "is" : "is not"}`;
  return button({ class: "chip", "data-key": `${name}=${value}`, "aria-label": `Remove the filter: ${words} ${orNotSet(value)}` },
    () => setFilter(name, params().getAll(name).filter((other) => other !== value)),
    el("span", { class: "label" }, words), el("span", { class: "current" }, orNotSet(value)));
}

/** @param {string[]} fields */
export const inMenuOrder = (fields) => fields.toSorted((a, b) => fieldName(a).localeCompare(fieldName(b)));

/** @param {() => Range} range */
export function createConditions(range) {
  const kind = picker("kind", "Show", kinds, (chosen) => Object.fromEntries([["cursor", []], ...[...kinds.keys()].filter(Boolean).map((key) => {
    const [name, value] = key.split("=");
    return [name, key === chosen ? [value] : []];
  })]));
  const field = el("select", { name: "field" }), test = el("select", { name: "test" }, el("option", { value: "" }, "is"), el("option", { value: "!" }, "is not"));
  const known = el("datalist", { id: "known-values" });
  const value = el("input", { name: "value", list: known.id, placeholder: "(not set)", autocomplete: "off" });
  const form = el("form", {},
    el("label", {}, "Field", field), el("label", {}, "Test", test), el("label", {}, "Value", value), known, el("button", { class: "action" }, "Add"));
  const adder = menu("control adder", el("summary", {}, el("span", { class: "current" }, "Add a filter")), form);
  const chips = el("div", { class: "chips" });
  /** @type {{filters: string[], by: string[]}} */
  let fields = { filters: [], by: [] };
  let suggesting = new AbortController(), listedFor = "";

  /** The values are a convenience, so a failure to list them is passed over. */
  async function suggest() {
    suggesting.abort();
    const { signal } = (suggesting = new AbortController()), name = field.value;
    update(known);
    if (!adder.open || !fields.by.includes(name) || /(^|_)id$|^(parent|conversation)$/.test(name)) return;
    const query = /** @type {Filter[]} */ ([...within(range()), ...filtersOf(params()).filter(([other]) => other !== name), ["by", name], ["limit", String(suggestions)]]);
    const answer = await api.totals(query, signal).catch(() => undefined);
    if (answer) update(known, ...answer.rows.slice(0, suggestions).map((row) => el("option", { value: String(row[name]) })));
  }
  adder.addEventListener("toggle", suggest);
  field.addEventListener("change", suggest);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    adder.open = false;
    addFilter([field.value + test.value, value.value.trim()]);
    value.value = "";
  });

  return {
    menus: [kind.node, adder],
    chips,
    show() {
      const filters = filtersOf(params()), named = filters.map((filter) => filter.join("=")).find((key) => kinds.has(key)) ?? "";
      kind.show(named, "");
      kind.node.classList.toggle("narrowed", named !== "");
      update(chips, ...filters.filter((filter) => filter.join("=") !== named).map(chip));
    },
    /**
     * Returns the fields that totals can be grouped by. They are asked for once for each choice of range, since labels are seldom added.
     * @param {AbortSignal} signal
     */
    async load(signal) {
      const times = `${params().get("from")} ${params().get("to")}`;
      if (times === listedFor) return fields.by;
      try {
        [fields, listedFor] = [await api.fields(within(range()), signal), times];
      } catch {
        return fields.by; // The view says why the log cannot be read.
      }
      const chosen = field.value;
      update(field, ...inMenuOrder(fields.filters).map((name) => el("option", { value: name }, fieldName(name))));
      field.value = fields.filters.includes(chosen) ? chosen : "job";
      return fields.by;
    },
  };
}
