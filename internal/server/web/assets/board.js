// Lays out one dashboard with its controls, and loads it for a time range.

/** @import { Child } from "./dom.js" */
/** @import { Dashboard, Episode, Range, View } from "./types.js" */

import { linkTo } from "./address.js";
import * as api from "./api.js";
import { byId, el, update } from "./dom.js";
import { createEvents } from "./events.js";
import { createFilter } from "./filters.js";
import { createPanel } from "./panel.js";
import { createPeriod } from "./period.js";
import { lostCalls, partial, timeParams, within } from "./selection.js";
import { asFilters, choices, chosen, scopeOf } from "./variables.js";

/**
 * The alerts to mark on the charts. A budget's job is the exporter's, so the filter does not apply to it.
 * @type {(dashboard: Dashboard, range: Range, signal: AbortSignal) => Promise<Episode[]>}
 */
async function episodesOf(dashboard, range, signal) {
  const jobs = asFilters(dashboard).filter(([field]) => field === "job").map(([, job]) => job);
  const { episodes } = await api.episodes(within(range), signal);
  return episodes.filter(({ labels }) => !jobs.length || labels.budget || jobs.includes(labels.job));
}

/**
 * The series cannot know of a call that never reached them. The log does.
 * @type {(range: Range, signal: AbortSignal) => Promise<Child>}
 */
async function losses(range, signal) {
  try {
    const lost = lostCalls((await api.calls([...within(range), ["limit", "1"]], signal)).coverage);
    return partial(...lost, lost.length > 0 && "The figures here may lack them too.");
  } catch (error) {
    return el("p", { class: "caveat" }, `Whether this range has lost calls is not known: ${api.reason(error)}.`);
  }
}

/**
 * An address may name a label under "Group by" that the menu does not offer.
 * @type {(dashboard: Dashboard) => Child[]}
 */
const undeclared = ({ templating }) => templating.list.filter(({ type }) => type === "custom").map((variable) => {
  const [label] = chosen(variable);
  return !choices(variable).includes(label) && el("p", { class: "caveat" }, `The label ${label} is not declared with --label, so the dashboards may show it as not set. `,
    el("a", { href: linkTo("/breakdown", [...timeParams(), ["by", `label.${label}`]]) }, "Breakdown has every label."));
});

/** @type {(dashboard: Dashboard) => View} */
export function createBoard(dashboard) {
  byId("question").append(dashboard.description);
  const filters = dashboard.templating.list.filter(({ type }) => type !== "datasource").map(createFilter);
  const period = createPeriod(dashboard, false), events = createEvents(dashboard), grid = el("div", { id: "panels", class: "grid" });
  const caveats = el("div", { id: "caveats", class: "card" });
  byId("toolbar").append(...filters.map(({ node }) => node), ...period.nodes);
  byId("board").append(caveats, grid, events.node);
  const panels = dashboard.panels.flatMap((definition) => {
    const panel = definition.type === "row" ? undefined : createPanel(definition);
    grid.append(panel?.node ?? el("h2", {}, definition.title));
    return panel ?? [];
  });

  return {
    needs: "history",
    show(now, simulated) {
      const scope = scopeOf(dashboard);
      for (const part of [...filters, ...panels, events]) part.show(scope);
      return period.show(now, simulated);
    },
    async load({ calls }, signal) {
      const scope = scopeOf(dashboard), range = period.range();
      /** @type {Child} */
      let unmarked;
      const marked = episodesOf(dashboard, range, signal).catch((error) => {
        unmarked = el("p", { class: "caveat" }, `The charts do not mark the alerts: ${api.reason(error)}.`);
        return [];
      });
      await Promise.all([
        Promise.all([calls && losses(range, signal), marked]).then(([lost]) => signal.aborted || update(caveats, lost, unmarked, ...undeclared(dashboard))),
        ...filters.map((filter) => filter.load(range, scope, signal)),
        ...panels.map((panel) => panel.load(range, scope, signal, marked)),
        events.load(range, calls, signal),
      ]);
    },
  };
}
