// A chart's two axes: where a time and a value lie, and the ticks that say so.

/** @import { Field, Range } from "./types.js" */

import { svg } from "./dom.js";
import { axisFormatter, date, toMinute, toSecond } from "./format.js";
import { alignUp, day, minute, roundStep } from "./time.js";

const characterWidth = 6.6, timeLabelWidth = 72, tickHeight = 40;

/**
 * Round values from 0 to the first that is not below the largest.
 * @param {number} largest
 * @param {number} most
 * @param {boolean} whole
 */
export function valueTicks(largest, most, whole) {
  const least = Math.max((largest || 1) / most, whole ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  // The small amount keeps a rounding error from adding a tick.
  return Array.from({ length: Math.ceil((largest || 1) / step - 1e-9) + 1 }, (_, i) => i * step);
}

/**
 * @param {Range} range
 * @param {number} most
 */
function timeTicks({ from, to }, most) {
  const step = roundStep((to - from) / most), ticks = [];
  for (let time = alignUp(from, step); time <= to; time += step) {
    const midnight = step >= day || toSecond(time) === "00:00:00";
    // After a change of the clocks, a whole number of days ends an hour off midnight.
    ticks.push({ time, text: midnight ? date(time + day / 2) : step < minute ? toSecond(time) : toMinute(time) });
  }
  return ticks;
}

/** @typedef {ReturnType<typeof axes>} Axes */

/**
 * @param {{width: number, height: number}} size
 * @param {Range} range
 * @param {number} largest
 * @param {Pick<Field, "unit" | "decimals" | "custom">} field
 * @param {typeof timeTicks} ticksOf
 */
export function axes({ width, height }, range, largest, field, ticksOf = timeTicks) {
  const top = 8, bottom = height - 22, right = width - 4;
  const most = Math.max(2, Math.min(5, Math.round((bottom - top) / tickHeight) + 1));
  const values = valueTicks(Math.max(largest, field.custom?.axisSoftMax ?? 0), most, field.decimals === 0);
  const texts = values.map(axisFormatter(field.unit));
  const left = 10 + Math.ceil(characterWidth * Math.max(4, ...texts.map((text) => text.length)));
  const perPixel = (range.to - range.from) / (right - left);

  /** @param {number} time */
  const x = (time) => Math.min(right, Math.max(left, left + (time - range.from) / perPixel));
  /** @param {number} value */
  const y = (value) => bottom - ((bottom - top) * value) / values[values.length - 1];
  /** @param {number} pixel */
  const timeAt = (pixel) => range.from + (Math.min(right, Math.max(left, pixel)) - left) * perPixel;

  const node = svg("g", { class: "axes" });
  values.forEach((value, i) => {
    const level = Math.round(y(value)) + 0.5;
    node.append(
      svg("line", { x1: left, x2: right, y1: level, y2: level }),
      svg("text", { x: left - 8, y: level + 4, "text-anchor": "end" }, texts[i]));
  });
  for (const { time, text } of ticksOf(range, Math.max(2, (right - left) / timeLabelWidth))) {
    node.append(svg("line", { x1: x(time), x2: x(time), y1: bottom, y2: bottom + 4 }));
    const fits = x(time) + (text.length * characterWidth) / 2 <= width + 8;
    if (fits) node.append(svg("text", { x: x(time), y: bottom + 17, "text-anchor": "middle" }, text));
  }
  return { node, x, y, timeAt, top, bottom };
}
