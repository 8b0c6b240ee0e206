// The panels that sum up the time range: a figure, a ranking and a table.

/** @import { Draw, Panel, Series } from "./types.js" */

import { linkTo } from "./address.js";
import { namedColour, painter } from "./colours.js";
import { el, table, update } from "./dom.js";
import { formatter } from "./format.js";
import { runbookLink } from "./links.js";
import { timeParams } from "./selection.js";

/**
 * A series whose name says it all. One about a label leads to Breakdown, which keeps every value.
 * @param {Series} series
 */
const sentence = ({ name, labels: { label } }) => el("p", {}, `${name} `,
  !!label && el("a", { href: linkTo("/breakdown", [...timeParams(), ["by", `label.${label}`]]) }, `Breakdown by ${label}`));

/** @type {(panel: Panel, body: HTMLElement) => Draw} */
export function figure(panel, body) {
  const { unit, thresholds } = panel.fieldConfig.defaults;
  const step = thresholds?.steps[1];
  return ({ series }) => {
    if (series.length === 0) return update(body);
    if (panel.options?.textMode === "name") return update(body, ...series.map(sentence));
    const value = series[0].values[0] ?? 0, text = formatter(unit)(value);
    const lit = value >= (step?.value ?? Infinity) ? step?.color : namedColour(panel, series[0].name);
    body.parentElement?.style.setProperty("--colour", lit ?? null);
    update(body, el("p", { class: lit ? "value raised" : "value", "--length": text.length }, text),
      !!lit && !panel.transparent && el("p", { class: "mark" }, "▲ unusual"));
  };
}

/** @type {(panel: Panel, body: HTMLElement) => Draw} */
export function ranking(panel, body) {
  const { unit, max } = panel.fieldConfig.defaults, paint = painter(panel), format = formatter(unit);
  return ({ series }) => {
    const full = max ?? series.reduce((most, { values: [value] }) => Math.max(most, value ?? 0), 0);
    update(body, el("ol", {}, ...series.map(({ name, values: [value] }) =>
      el("li", { "--colour": paint(name), "--share": Math.min(1, (value ?? 0) / full) },
        el("span", { class: "name" }, ...name.split(/(?<= · )/).map((part) => el("span", {}, part))),
        el("span", { class: "value" }, format(value ?? 0))))));
  };
}

/** @type {(panel: Panel, body: HTMLElement) => Draw} */
export function states(panel, body) {
  const names = panel.transformations?.[0].options.renameByName ?? {};
  const words = panel.fieldConfig.defaults.mappings?.[0].options ?? {};
  const columns = Object.keys(names).filter((column) => column !== "Value");
  /** @type {(column: string, text: string) => Node | string} */
  const cell = (column, text) => {
    if (column === "alertname") return runbookLink(text, text);
    return column === "layer" ? el("span", { class: "layer", "data-layer": text }, text) : text;
  };
  return ({ series }) => update(body, table(
    [...columns, "Value"].map((column) => names[column]),
    series.map(({ labels, values: [value] }) => [
      ...columns.map((column) => cell(column, labels[column] ?? "")),
      el(value ? "strong" : "span", {}, words[String(value)]?.text ?? String(value)),
    ])));
}
