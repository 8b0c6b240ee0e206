// The menus for the time range and for how often the page refreshes.

/** @import { Range } from "./types.js" */

import { navigate } from "./address.js";
import { button, el, update } from "./dom.js";
import { moment } from "./format.js";
import { menu } from "./menu.js";
import { minute, parseRange } from "./time.js";

const spans = new Map([
  ["now-5m", "5 minutes"], ["now-15m", "15 minutes"], ["now-30m", "30 minutes"], ["now-1h", "hour"], ["now-3h", "3 hours"],
  ["now-6h", "6 hours"], ["now-24h", "24 hours"], ["now-3d", "3 days"], ["now-7d", "7 days"], ["now-15d", "15 days"],
].map(([from, text]) => [from, `Last ${text}`]));

const refreshes = new Map([["off", "Off"], ["5s", "5 s"], ["10s", "10 s"], ["30s", "30 s"], ["1m", "1 min"], ["5m", "5 min"]]);

/**
 * @param {string} name
 * @param {string} label
 * @param {Map<string, string>} options
 * @param {(value: string) => Record<string, string[]>} paramsFor
 * @param {HTMLElement[]} more
 */
function picker(name, label, options, paramsFor, ...more) {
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
const localText = (time) => new Date(time - new Date(time).getTimezoneOffset() * minute).toISOString().slice(0, 16);

export function createRangePicker() {
  const [from, to] = [0, 1].map(() => el("input", { type: "datetime-local", required: true }));
  const form = el("form", {}, el("label", {}, "From", from), el("label", {}, "To", to), el("button", { class: "action" }, "Apply"));
  const { node, show, choose } = picker("range", "Time", spans, (value) => ({ from: [value], to: ["now"] }), form);

  const typed = () => parseRange({ from: from.value, to: to.value }, Date.now());
  form.addEventListener("input", () => to.setCustomValidity(typed() ? "" : "Choose an end after the start, between 2000 and a year from now."));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const range = typed();
    if (range) choose({ from: [String(range.from)], to: [String(range.to)] });
  });

  return {
    node,
    /** @type {(text: {from: string, to: string}, range: Range) => void} */
    show(text, range) {
      show(text.to === "now" ? text.from : "", `${moment(range.from)} to ${text.to === "now" ? "now" : moment(range.to)}`);
      if (node.open) return;
      [from.value, to.value] = [localText(range.from), localText(range.to)];
      to.setCustomValidity("");
    },
  };
}
