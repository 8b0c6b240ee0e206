// Menus of one choice, such as those for the time range and for how often the UI refreshes.

/** @import { Filter, Range } from "./types.js" */

import { navigate, params } from "./address.js";
import { button, el, update } from "./dom.js";
import { moment } from "./format.js";
import { menu } from "./menu.js";
import { minute, parseRange } from "./time.js";

const spans = ["5m", "15m", "30m", "1h", "3h", "6h", "24h", "3d", "7d", "15d"];

/** @type {Record<string, string>} */
const unitNames = { s: "second", m: "minute", h: "hour", d: "day", w: "week", M: "month", y: "year" };

/**
 * Names a range that runs up to now, or returns undefined.
 * @param {{from: string, to: string}} text
 */
function lastSpan({ from, to }) {
  const [, count, unit] = (to === "now" && /^now-(\d+)(\w)$/.exec(from)) || [];
  return count && (count === "1" ? `Last ${unitNames[unit]}` : `Last ${count} ${unitNames[unit]}s`);
}

/**
 * Ranges by their from and to, with a space between.
 * @param {boolean} monthly
 */
function presets(monthly) {
  const last = [...spans, ...(monthly ? ["30d", "90d"] : [])].map((span) => ({ from: `now-${span}`, to: "now" }));
  const all = new Map(last.map((text) => [`${text.from} now`, lastSpan(text) ?? ""])), today = new Date();
  /** @param {number} back */
  const month = (back) => new Date(Date.UTC(today.getUTCFullYear(), today.getUTCMonth() - back)).toISOString();
  return monthly ? all.set(`${month(0)} now`, "This month (UTC)").set(`${month(1)} ${month(0)}`, "Last month (UTC)") : all;
}

const refreshes = new Map([["off", "Off"], ["5s", "5 s"], ["10s", "10 s"], ["30s", "30 s"], ["1m", "1 min"], ["5m", "5 min"]]);

/**
 * @param {string} name
 * @param {string} label
 * @param {Map<string, string>} options
 * @param {(value: string) => Record<string, string[]>} paramsFor
 * @param {HTMLElement[]} more
 */
export function picker(name, label, options, paramsFor, ...more) {
  const current = el("span", { class: "current" });
  const summary = el("summary", {}, el("span", { class: "label" }, label), current);
  const list = el("div", { class: "options", role: "group", "aria-label": label });
  const node = menu(`control ${name}`, summary, list, ...more);
  /** @param {Record<string, string[]>} changes */
  function choose(changes) {
    node.open = false;
    summary.focus();
    navigate(changes);
  }
  /** @type {(chosen: string, otherwise: string) => void} */
  function show(chosen, otherwise) {
    update(current, options.get(chosen) ?? otherwise);
    update(list, ...[...options].map(([value, text]) =>
      button({ "data-key": value, "aria-pressed": String(value === chosen) }, () => choose(paramsFor(value)), text)));
  }
  return { node, show, choose };
}

export const createRefreshPicker = () => picker("refresh", "Refresh", refreshes, (value) => ({ refresh: [value] }));

/** @param {number} time */
const localText = (time) => new Date(time - new Date(time).getTimezoneOffset() * minute).toISOString().slice(0, 19);

/** @param {boolean} monthly */
export function createRangePicker(monthly) {
  const [from, to] = [0, 1].map(() => el("input", { type: "datetime-local", step: 1, required: true }));
  const form = el("form", {}, el("label", {}, "From", from), el("label", {}, "To", to), el("button", { class: "action" }, "Apply"));
  const { node, show, choose } = picker("range", "Time", presets(monthly), (value) => {
    const [start, end] = value.split(" ");
    return { from: [start], to: [end], cursor: [] };
  }, form);

  const typed = () => parseRange({ from: from.value, to: to.value }, Date.now());
  form.addEventListener("input", () => to.setCustomValidity(typed() ? "" : "Choose an end after the start, between 2000 and a year from now."));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const range = typed();
    if (range) choose({ from: [String(range.from)], to: [String(range.to)], cursor: [] });
  });

  return {
    node,
    /** @type {(text: {from: string, to: string}, range: Range, label?: string) => void} */
    show(text, range, label) {
      show(label ?? `${text.from} ${text.to}`, label ?? lastSpan(text) ?? `${moment(range.from)} to ${text.to === "now" ? "now" : moment(range.to)}`);
      if (node.open) return;
      [from.value, to.value] = [localText(range.from), localText(range.to)];
      to.setCustomValidity("");
    },
  };
}

/** For a view that can be filtered by job alone. It offers the jobs that the view has shown. */
export function createJobPicker() {
  const options = new Map([["", "All"]]), { node, show } = picker("job", "Job", options, (job) => ({ job: job ? [job] : [] }));
  const chosen = () => params().getAll("job");
  return {
    node,
    filters: () => chosen().map((job) => /** @type {Filter} */ (["job", job])),
    /** @param {string[]} seen */
    show(seen = []) {
      for (const job of seen.filter(Boolean).sort()) options.set(job, job);
      show(chosen().join(", "), chosen().join(", "));
      node.classList.toggle("narrowed", chosen().length > 0);
    },
  };
}
