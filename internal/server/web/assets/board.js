// Lays out one dashboard with its controls, and loads it for a time range.

/** @import { Dashboard, View } from "./types.js" */

import { byId, el } from "./dom.js";
import { createEvents } from "./events.js";
import { createFilter } from "./filters.js";
import { createPanel } from "./panel.js";
import { createPeriod } from "./period.js";
import { scopeOf } from "./variables.js";

/** @type {(dashboard: Dashboard) => Omit<View, "name" | "path">} */
export function createBoard(dashboard) {
  byId("question").append(dashboard.description);
  const filters = dashboard.templating.list.filter(({ type }) => type !== "datasource").map(createFilter);
  const period = createPeriod(dashboard, false), events = createEvents(dashboard), grid = el("div", { id: "panels", class: "grid" });
  byId("toolbar").append(...filters.map(({ node }) => node), ...period.nodes);
  byId("board").append(grid, events.node);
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
      await Promise.all([...[...filters, ...panels].map((part) => part.load(range, scope, signal)), events.load(range, calls, signal)]);
    },
  };
}
