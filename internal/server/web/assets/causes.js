// What accounts for a rise in the chosen range, over the time before it.

/** @import { Cause, Filter, Range } from "./types.js" */

import { params } from "./address.js";
import * as api from "./api.js";
import { el, update } from "./dom.js";
import { moment } from "./format.js";
import { picker } from "./pickers.js";
import { callsLink, filtersOf, timeParams, within } from "./selection.js";

const measures = new Map([["", "Nothing"], ["refusals", "Refusals"], ["errors", "Errors"], ["truncation", "Cut off"], ["cost", "Cost"]]);

/** @param {Cause} cause */
function line({ summary, filters }) {
  const own = Object.entries(filters).flatMap(([field, values]) => values.map((value) => /** @type {Filter} */ ([field, value])));
  const excluded = filtersOf(params()).filter(([name]) => name.endsWith("!"));
  return el("p", {}, `${summary} `, el("a", { href: callsLink([...timeParams(), ...excluded, ...own]) }, "Calls"));
}

export function createCauses() {
  const chooser = picker("explain", "Explain", measures, (measure) => ({ explain: measure ? [measure] : [] }));
  const body = el("div", { class: "body" }), node = el("section", { class: "card causes", "aria-label": "Causes", hidden: true }, body);
  const chosen = () => params().get("explain") ?? "";
  return {
    menu: chooser.node,
    node,
    show() {
      chooser.show(chosen(), chosen());
      node.hidden = !chosen();
    },
    /** @type {(range: Range, signal: AbortSignal) => Promise<void>} */
    async load(range, signal) {
      if (!chosen()) return update(body);
      try {
        const { summary, causes, partial, before_from, from } = await api.explain([...within(range), ...filtersOf(params()), ["of", chosen()]], signal);
        const compared = before_from < from ? `Compared with ${moment(Date.parse(before_from))} to ${moment(Date.parse(from))}. ` : "";
        update(body, ...(causes.length ? causes.map(line) : [el("p", {}, summary)]), el("p", { class: "quiet" }, compared,
          causes.length > 0 && `It shows what goes with the rise, which is no proof.${partial ? " Some calls are missing from the log." : ""}`));
      } catch (error) {
        if (!signal.aborted) update(body, el("p", {}, `No cause could be looked for: ${api.reason(error)}`));
      }
    },
  };
}
