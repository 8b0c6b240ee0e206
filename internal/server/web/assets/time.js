// Time ranges as Grafana writes them in a URL, and the steps at which they are queried.

/** @import { Grid, Range } from "./types.js" */

export const second = 1000, minute = 60 * second, hour = 60 * minute, day = 24 * hour;

/** @type {Record<string, number>} */
const units = { s: second, m: minute, h: hour, d: day, w: 7 * day, M: 30 * day, y: 365 * day };

/**
 * Reads a duration such as 30s, or returns NaN.
 * @param {string} text
 */
export function parseDuration(text) {
  const match = /^(\d+)([smhdwMy])$/.exec(text);
  return match ? Number(match[1]) * units[match[2]] : NaN;
}

/**
 * @param {string} text
 * @param {number} now
 */
function parseTime(text, now) {
  if (text === "now") return now;
  if (text.startsWith("now-")) return now - parseDuration(text.slice(4));
  if (/^\d{4}-\d\d-\d\dT/.test(text)) return Date.parse(text);
  return /^\d+$/.test(text) ? Number(text) : NaN;
}

/**
 * @param {{from: string, to: string}} text
 * @param {number} now
 * @returns {Range | undefined}
 */
export function parseRange(text, now) {
  const from = parseTime(text.from, now), to = parseTime(text.to, now);
  return from >= Date.UTC(2000) && to - from >= second && to <= now + units.y ? { from, to } : undefined;
}

const roundSteps = [
  10 * second, 15 * second, 20 * second, 30 * second, minute, 2 * minute, 5 * minute, 10 * minute, 15 * minute, 30 * minute,
  hour, 2 * hour, 3 * hour, 6 * hour, 12 * hour,
];

/** @param {number} least */
export const roundStep = (least) => roundSteps.find((step) => step >= least) ?? Math.ceil(least / day) * day;

/**
 * The first multiple of step, on the local clock, that is not before time.
 * @param {number} time
 * @param {number} step
 */
export function alignUp(time, step) {
  const zone = new Date(time).getTimezoneOffset() * minute;
  return Math.ceil((time - zone) / step) * step + zone;
}

/**
 * Lines end at the end of the range, so that their last window is full and fresh.
 * @param {Range} range
 * @param {number} step
 * @returns {Grid}
 */
export function lineGrid({ from, to }, step) {
  const steps = Math.ceil((to - from) / step);
  return { start: to - steps * step, step, count: steps + 1 };
}

/**
 * Bars end on round times, so that a count stays in its bar from one refresh to the next.
 * @param {Range} range
 * @param {number} step
 * @returns {Grid}
 */
export function barGrid({ from, to }, step) {
  const start = alignUp(from + 1, step);
  return { start, step, count: Math.ceil((to - start) / step) + 1 };
}
