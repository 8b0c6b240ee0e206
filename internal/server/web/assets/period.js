// The time range and the refresh that the address asks for, with their menus.

/** @import { Dashboard, Range } from "./types.js" */

import { params } from "./address.js";
import { createRangePicker, createRefreshPicker } from "./pickers.js";
import { parseDuration, parseRange, second } from "./time.js";

/**
 * @param {Dashboard} dashboard
 * @param {boolean} monthly Offers the spans that only the call log reaches.
 */
export function createPeriod({ time, refresh: usualRefresh }, monthly) {
  const rangePicker = createRangePicker(monthly), refreshPicker = createRefreshPicker();
  /** @type {Range} */
  let range = { from: 0, to: 0 };

  return {
    nodes: [rangePicker.node, refreshPicker.node],
    range: () => range,
    /**
     * @param {number} now
     * @param {boolean} simulated
     * @param {string} [label] Stands in for the range where that does not apply.
     */
    show(now, simulated, label) {
      const asked = { from: params().get("from") ?? time.from, to: params().get("to") ?? time.to };
      const valid = parseRange(asked, now);
      range = valid ?? parseRange(time, now) ?? range;
      let refresh = params().get("refresh") ?? "";
      if (refresh !== "off" && !(parseDuration(refresh) >= 5 * second)) refresh = simulated ? "5s" : usualRefresh;
      rangePicker.show(valid ? asked : time, range, label);
      refreshPicker.show(refresh, refresh);
      const faults = valid ? [] : [`From “${asked.from}” to “${asked.to}” is not a time range, so the usual one is shown.`];
      return { faults, refreshAfter: refresh === "off" ? Infinity : parseDuration(refresh) };
    },
  };
}
