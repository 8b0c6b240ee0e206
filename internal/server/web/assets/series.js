// Runs a panel's queries for a time range, as Grafana would, and names the series that come back.

/** @import { Grid, Panel, PanelData, Range, Result } from "./types.js" */

import { evaluate } from "./api.js";
import { barGrid, lineGrid, parseDuration, roundStep } from "./time.js";
import { expand } from "./variables.js";

/** @typedef {(grid: Grid, interval: number) => Promise<Result[]>} Ask */

/** @param {number} time */
const instant = (time) => ({ start: time, step: 0, count: 1 });

/**
 * The first and last bar are cut to the range, so that the bars add up to the figures beside them.
 * @type {(ask: Ask, grid: Grid, range: Range) => Promise<Result[]>}
 */
async function countBars(ask, { start, step, count }, { from, to }) {
  if (count === 1) return ask(instant(to), to - from);
  const parts = await Promise.all([
    ask(instant(start), start - from),
    count > 2 ? ask({ start: start + step, step, count: count - 2 }, step) : [],
    ask(instant(to), to - (start + (count - 2) * step)),
  ]);
  /** @type {Map<string, Result>} */
  const joined = new Map();
  [0, 1, count - 1].forEach((offset, part) => {
    for (const { labels, values } of parts[part]) {
      const key = JSON.stringify(labels), whole = joined.get(key) ?? { labels, values: Array(count).fill(null) };
      whole.values.splice(offset, values.length, ...values);
      joined.set(key, whole);
    }
  });
  return [...joined.values()];
}

/**
 * @param {Panel} panel
 * @param {Range} range
 * @param {Map<string, string>} variables
 * @param {AbortSignal} signal
 * @returns {Promise<Omit<PanelData, "episodes">>}
 */
export async function loadSeries(panel, range, variables, signal) {
  const span = range.to - range.from, counts = panel.fieldConfig.defaults.custom?.drawStyle === "bars";
  const step = roundStep(Math.max(span / (panel.maxDataPoints ?? 180), parseDuration(panel.interval ?? "0s")));
  const grid = panel.targets[0].instant ? instant(range.to) : (counts ? barGrid : lineGrid)(range, step);

  const answers = await Promise.all(panel.targets.map(async ({ expr, legendFormat = "" }) => {
    // Windows look ahead because Grafana stops short of the range's end. The grids here reach it.
    const trailing = expr.replaceAll(" offset -$__interval", "");
    /** @type {Ask} */
    const ask = (times, interval) => evaluate(expand(trailing, new Map([
      ...variables, ["__range", `${span}ms`], ["__range_s", `${span / 1000}`], ["__interval", `${interval}ms`], ["__interval_ms", `${interval}`],
    ])), times, signal);
    return (await (counts ? countBars(ask, grid, range) : ask(grid, step))).map((result) => {
      const labels = new Map(Object.entries(result.labels));
      return { ...result, name: expand(legendFormat, variables).replace(/{{(\w+)}}/g, (_, label) => labels.get(label) ?? "") };
    });
  }));
  return { grid, range, series: answers.flat().filter(({ values }) => values.some((value) => value !== null)) };
}
