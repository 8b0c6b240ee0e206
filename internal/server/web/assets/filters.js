// A menu for each of a dashboard's variables.

/** @import { Range, Variable } from "./types.js" */

import { navigate } from "./address.js";
import { labelValues, reason } from "./api.js";
import { button, el, update } from "./dom.js";
import { orNotSet } from "./format.js";
import { menu } from "./menu.js";
import { choices, chosen, expand, source } from "./variables.js";

/** @param {Variable} variable */
export function createFilter(variable) {
  const single = variable.type === "custom", parameter = `var-${variable.name}`;
  const current = el("span", { class: "current" });
  const list = el("div", { class: "options", role: "group", "aria-label": variable.label });
  const node = menu("control", el("summary", {}, el("span", { class: "label" }, variable.label), current), list);
  node.dataset.variable = variable.name;
  let values = single ? choices(variable) : [];
  // Every series has a job and a provider.
  const unset = single || ["job", "provider"].includes(variable.name) ? [] : [""];

  /** @param {string} value */
  function toggle(value) {
    const now = chosen(variable);
    if (single) navigate({ [parameter]: [value] });
    else navigate({ [parameter]: now.includes(value) ? now.filter((other) => other !== value) : [...now, value] });
  }

  function show() {
    const now = chosen(variable);
    update(current, now.length > 2 ? `${now.length} chosen` : now.map(orNotSet).join(", ") || "All");
    node.classList.toggle("narrowed", !single && now.length > 0);
    /** @type {(key: string, pressed: boolean) => Record<string, string>} */
    const option = (key, pressed) => ({ "data-key": key, "aria-pressed": String(pressed) });
    update(list,
      !single && button(option("all", now.length === 0), () => navigate({ [parameter]: [] }), "All"),
      ...[...new Set([...values, ...now, ...unset])].map((value) => button(option(`=${value}`, now.includes(value)), () => toggle(value), orNotSet(value))));
  }

  return {
    node,
    show,
    /**
     * @param {Range} range
     * @param {Map<string, string>} scope
     * @param {AbortSignal} signal
     */
    async load(range, scope, signal) {
      if (single) return;
      const { label, selector } = source(variable);
      try {
        values = await labelValues(label, expand(selector, scope), range, signal);
        show();
      } catch (error) {
        if (!signal.aborted) update(list, el("p", {}, `The values could not be listed: ${reason(error)}`));
      }
    },
  };
}
