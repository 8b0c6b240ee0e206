// What accounts for a rise in the chosen range, over the time before it.

/** @import { Cause, Range } from "./types.js" */

import { params } from "./address.js";
import * as api from "./api.js";
import { el, update } from "./dom.js";
import { moment } from "./format.js";
import { picker } from "./pickers.js";
import { callsLink, filtersOf, flatten, within } from "./selection.js";

const measures = new Map([["", "Nothing"], ["refusals", "Refusals"], ["errors", "Errors"], ["truncation", "Cut off"], ["cost", "Cost"], ["latency", "Latency"]]);

/** @type {(cause: Cause, rise: Range) => HTMLElement} */
function line({ summary, filters }, rise) {
  const excluded = filtersOf(params()).filter(([name]) => name.endsWith("!"));
  return el("p", {}, `${summary} `, el("a", { href: callsLink([...within(rise), ...excluded, ...flatten(filters)]) }, "Calls"));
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
        // The server finds where the rise begins. Unless a range was chosen, it also looks back as far as it needs to.
        const times = params().has("from") ? within(range) : [];
        const { summary, causes, partial, ...used } = await api.explain([...times, ...filtersOf(params()), ["of", chosen()], ["narrow", "true"]], signal);
        const [before, from, to] = [used.before_from, used.from, used.to].map(Date.parse);
        const compared = before < from ? `${moment(from)} to ${moment(to)} is compared with the time since ${moment(before)}. ` : "";
        update(body, ...(causes.length ? causes.map((cause) => line(cause, { from, to })) : [el("p", {}, summary)]), el("p", { class: "quiet" }, compared,
          causes.length > 0 && `It shows what goes with the rise, which is no proof.${partial ? " Some calls are missing from the log." : ""}`));
      } catch (error) {
        if (!signal.aborted) update(body, el("p", {}, `No cause could be looked for: ${api.reason(error)}`));
      }
    },
  };
}
