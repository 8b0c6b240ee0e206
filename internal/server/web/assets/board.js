// Lays out one dashboard with its controls, and loads it for a time range.

/** @import { Dashboard, Range, Status } from "./types.js" */

import { keepingView, params } from "./address.js";
import { byId, el, update } from "./dom.js";
import { createEvents } from "./events.js";
import { createFilter } from "./filters.js";
import { createPanel } from "./panel.js";
import { createRangePicker, createRefreshPicker } from "./pickers.js";
import { parseDuration, parseRange, second } from "./time.js";
import { scopeOf } from "./variables.js";

/** @param {Dashboard} dashboard */
export function createBoard(dashboard) {
  byId("question").append(dashboard.description);
  const filters = dashboard.templating.list.filter(({ type }) => type !== "datasource").map(createFilter);
  const rangePicker = createRangePicker(), refreshPicker = createRefreshPicker();
  byId("toolbar").append(...[...filters, rangePicker, refreshPicker].map(({ node }) => node));
  const showEvents = createEvents(byId("events"), dashboard);
  const panels = dashboard.panels.flatMap((definition) => {
    const panel = definition.type === "row" ? undefined : createPanel(definition);
    byId("panels").append(panel?.node ?? el("h2", {}, definition.title));
    return panel ?? [];
  });

  /** @param {Status} status */
  function refreshOf({ simulated }) {
    const asked = params().get("refresh") ?? "";
    if (asked === "off" || parseDuration(asked) >= 5 * second) return asked;
    return simulated ? "5s" : dashboard.refresh;
  }

  return {
    /** @param {string} current The path of the tab to mark. */
    showTabs(current) {
      update(byId("tabs"), ...dashboard.links.map(({ title, url }) =>
        el("a", { href: keepingView(url), "aria-current": url === current && "page", "data-key": url }, title)));
    },

    /**
     * Brings the controls and events up to date, and says what the address asks for.
     * @param {Status} status
     */
    show(status) {
      const asked = { from: params().get("from") ?? dashboard.time.from, to: params().get("to") ?? dashboard.time.to };
      const valid = parseRange(asked, status.now), range = valid ?? parseRange(dashboard.time, status.now);
      if (!range) throw new Error("the exporter's clock is not set");
      const refresh = refreshOf(status);
      rangePicker.show(valid ? asked : dashboard.time, range);
      refreshPicker.show(refresh, refresh);
      for (const filter of filters) filter.show();
      showEvents(status.events ?? [], range);
      const faults = valid ? [] : [`From “${asked.from}” to “${asked.to}” is not a time range, so the usual one is shown.`];
      return { range, faults, refreshAfter: refresh === "off" ? Infinity : parseDuration(refresh) };
    },

    /** @type {(range: Range, signal: AbortSignal) => Promise<void>} */
    async load(range, signal) {
      const scope = scopeOf(dashboard);
      await Promise.all([...filters, ...panels].map((part) => part.load(range, scope, signal)));
    },
  };
}
