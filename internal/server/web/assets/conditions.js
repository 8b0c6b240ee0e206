// The filters of a view of the log: those in force, and a form that adds one on any field.

/** @import { Filter, Range } from "./types.js" */

import { navigate, params } from "./address.js";
import * as api from "./api.js";
import { button, el, update } from "./dom.js";
import { orNotSet } from "./format.js";
import { menu } from "./menu.js";
import { picker } from "./pickers.js";
import { filtersOf, within } from "./selection.js";

/** @type {Map<string, string>} Filters that have a name of their own. */
const kinds = new Map([["", "All calls"], ["outcome=error", "Errors"], ["refused=true", "Refusals"], ["truncated=true", "Cut off"]]);

const suggestions = 50;

/** @type {(name: string, values: string[], dropped?: string[]) => void} */
const setFilter = (name, values, dropped = []) =>
  navigate({ ...Object.fromEntries([...dropped, "cursor", "call"].map((other) => [other, []])), [name]: values });

/** @type {(filter: Filter, dropped?: string[]) => void} */
export const addFilter = ([name, value], dropped) => setFilter(name, [...new Set([...params().getAll(name), value])], dropped);

/** @param {Filter} filter */
function chip([name, value]) {
  const field = name.replace(/!$/, ""), words = `${field} ${field === name ? "is" : "is not"}`;
  return button({ class: "chip", "data-key": `${name}=${value}`, "aria-label": `Remove the filter: ${words} ${orNotSet(value)}` },
    () => setFilter(name, params().getAll(name).filter((other) => other !== value)),
    el("span", { class: "label" }, words), el("span", { class: "current" }, orNotSet(value)));
}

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
  let suggesting = new AbortController();

  /** The values are a convenience, so a failure to list them is passed over. */
  async function suggest() {
    suggesting.abort();
    const { signal } = (suggesting = new AbortController()), name = field.value;
    update(known);
    if (!adder.open || !fields.by.includes(name) || name.endsWith("id")) return;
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
     * Returns the fields that totals can be grouped by. They are asked for once, since labels are seldom added.
     * @param {AbortSignal} signal
     */
    async load(signal) {
      if (fields.filters.length) return fields.by;
      fields = await api.fields(signal).catch(() => fields);
      update(field, ...fields.filters.toSorted().map((name) => el("option", { selected: name === "user" }, name)));
      return fields.by;
    },
  };
}
