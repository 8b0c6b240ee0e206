// The time range and the refresh that the address asks for, with their menus.

/** @import { Dashboard, Range } from "./types.js" */

import { params } from "./address.js";
import { createRangePicker, createRefreshPicker } from "./pickers.js";
import { parseDuration, parseRange, second } from "./time.js";

/** The defaults of a view that looks back further than the dashboards do. */
export const lastWeek = { time: { from: "now-7d", to: "now" }, refresh: "1m" };

/** @param {number} time */
const wholeSecond = (time) => Math.floor(time / second) * second;

/**
 * The range to query. The series date a call to the second, so only whole seconds hold the same calls there and in the log.
 * It stops at the present, since what is read at a later end, such as the firing alerts, would be empty.
 * @type {(asked: Range, now: number) => Range}
 */
function settled(asked, now) {
  const from = wholeSecond(asked.from);
  return { from, to: Math.max(from + second, wholeSecond(Math.min(asked.to, now))) };
}

/**
 * @param {Pick<Dashboard, "time" | "refresh">} defaults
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
      range = settled(valid ?? parseRange(time, now) ?? range, now);
      let refresh = params().get("refresh") ?? "";
      if (refresh !== "off" && !(parseDuration(refresh) >= 5 * second)) refresh = simulated ? "5s" : usualRefresh;
      rangePicker.show(valid ? { ...asked, to: valid.to > now ? "now" : asked.to } : time, range, label);
      refreshPicker.show(refresh, refresh);
      const warnings = valid ? [] : [`From “${asked.from}” to “${asked.to}” is not a time range, so the usual one is shown.`];
      return { warnings, refreshAfter: refresh === "off" ? Infinity : parseDuration(refresh) };
    },
  };
}
