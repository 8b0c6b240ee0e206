// Writes values in Grafana's units, and times on the local clock.

import { day, hour, minute } from "./time.js";

/** @param {Intl.NumberFormatOptions} options */
const number = (options) => new Intl.NumberFormat("en-US", options).format;

const plain = number({ maximumFractionDigits: 2 });
const threeDigits = number({ maximumSignificantDigits: 3 });
const compact = number({ notation: "compact", maximumSignificantDigits: 3 });
const cents = number({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
const fourPlaces = number({ minimumFractionDigits: 4, maximumFractionDigits: 4 });

/** @type {Record<string, (value: number) => string>} */
const units = {
  none: String,
  locale: plain,
  short: compact,
  percentunit: (value) => `${threeDigits(100 * value)}%`,
  // A small cost must not read as nothing.
  currencyUSD: (value) => `$${value > 0 && value < 0.01 ? threeDigits(value) : cents(value)}`,
  perCall: (value) => `$${value > 0 && value < 0.0001 ? threeDigits(value) : fourPlaces(value)}`,
  s: (value) => (value > 0 && value < 1 ? `${threeDigits(1000 * value)} ms` : `${threeDigits(value)} s`),
};

/** @param {string} unit */
export const formatter = (unit) => units[unit] ?? ((/** @type {number} */ value) => plain(value) + (/^suffix:(.*)/.exec(unit)?.[1] ?? ""));

/**
 * An axis has less room than a figure, and round values.
 * @param {string} unit
 * @returns {(value: number) => string}
 */
export function axisFormatter(unit) {
  if (unit === "currencyUSD") return (value) => (Number.isInteger(value) ? `$${compact(value)}` : units.currencyUSD(value));
  return unit === "locale" ? compact : formatter(unit);
}

/** @param {Intl.DateTimeFormatOptions} options */
const times = (options) => new Intl.DateTimeFormat("en-US", { hourCycle: "h23", ...options }).format;

export const date = times({ month: "short", day: "numeric" });
export const toMinute = times({ hour: "2-digit", minute: "2-digit" });
export const toSecond = times({ hour: "2-digit", minute: "2-digit", second: "2-digit" });

/**
 * A time, with its date unless that is today.
 * @param {number} time
 */
export const moment = (time) => (date(time) === date(Date.now()) ? toSecond(time) : `${date(time)}, ${toSecond(time)}`);

const zoneParts = new Intl.DateTimeFormat("en-US", { timeZoneName: "short" });

/**
 * The local zone's name at a time. It follows a time that could be taken for UTC, in which days and months are counted.
 * @param {number} time
 */
export const zone = (time) => zoneParts.formatToParts(time).find(({ type }) => type === "timeZoneName")?.value ?? "";

/** @param {number} span */
export function age(span) {
  if (span < minute) return `${Math.max(0, Math.floor(span / 1000))} s`;
  if (span < 2 * hour) return `${Math.floor(span / minute)} min`;
  return span < 2 * day ? `${Math.floor(span / hour)} h` : `${Math.floor(span / day)} days`;
}

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${plain(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} value */
export const orNotSet = (value) => value || "(not set)";
