// Turns series into the SVG paths of lines, areas and bars.

/** @import { Axes } from "./axes.js" */
/** @import { Grid, Series } from "./types.js" */

import { svg } from "./dom.js";

/** @typedef {Series & {floors: number[], tops: (number | null)[]}} Band A series as it is drawn. A null top is a gap. */

/**
 * @param {Series[]} series
 * @param {boolean} stacked
 * @returns {Band[]}
 */
export function bandsOf(series, stacked) {
  let level = series[0]?.values.map(() => 0) ?? [];
  return series.map((one) => {
    const floors = level;
    if (!stacked) return { ...one, floors, tops: one.values };
    level = floors.map((floor, i) => floor + (one.values[i] ?? 0));
    // Queries leave out zeros, so a part rises from its floor and returns to it.
    const near = (/** @type {number} */ i) => one.values[i - 1] ?? one.values[i] ?? one.values[i + 1] ?? null;
    return { ...one, floors, tops: level.map((top, i) => (near(i) === null ? null : top)) };
  });
}

/**
 * The indices of each unbroken run of values.
 * @param {(number | null)[]} values
 */
function runsOf(values) {
  /** @type {number[][]} */
  const runs = [];
  values.forEach((value, i) => {
    if (value === null) return;
    if (i === 0 || values[i - 1] === null) runs.push([]);
    runs[runs.length - 1].push(i);
  });
  return runs;
}

/** @type {(band: Band, grid: Grid, axes: Axes) => SVGElement[]} */
export function line({ floors, tops }, { start, step }, { x, y }) {
  /** @type {(run: number[], levels: (number | null)[]) => string} */
  const through = (run, levels) => run.map((i) => `${x(start + i * step).toFixed(1)},${y(levels[i] ?? 0).toFixed(1)}`).join("L");
  const runs = runsOf(tops);
  return [
    svg("path", { class: "area", d: runs.map((run) => `M${through(run, tops)}L${through(run.toReversed(), floors)}Z`).join("") }),
    // The h0 makes a lone value show as a dot.
    svg("path", { class: "line", d: runs.map((run) => `M${through(run, tops)}h0`).join("") }),
  ];
}

/** @type {(band: Band, grid: Grid, axes: Axes) => SVGElement[]} */
export function bars({ values, floors }, { start, step }, { x, y }) {
  const outlines = values.map((value, i) => {
    if (!value) return "";
    const end = x(start + i * step), width = Math.max(2, end - x(start + (i - 1) * step) - 1);
    // One event must show beside a thousand.
    const height = Math.max(1.5, y(0) - y(value));
    return `M${end.toFixed(1)},${y(floors[i]).toFixed(1)}v${-height.toFixed(1)}h${-width.toFixed(1)}v${height.toFixed(1)}Z`;
  });
  return [svg("path", { class: "area", d: outlines.join("") })];
}
