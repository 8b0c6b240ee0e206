// The time series panel: a plot with a legend.

/** @import { Draw, Panel, PanelData, Series } from "./types.js" */

import { axes } from "./axes.js";
import { painter } from "./colours.js";
import { attachCursor } from "./cursor.js";
import { button, el, svg, update } from "./dom.js";
import { formatter } from "./format.js";
import { marks } from "./marks.js";
import { bandsOf, bars, line } from "./shapes.js";

/** @param {Series} series */
const sum = ({ values }) => values.reduce((/** @type {number} */ total, value) => total + (value ?? 0), 0);

const fewEntries = 8;

/** @type {(panel: Panel, body: HTMLElement) => Draw} */
export function chart(panel, body) {
  const field = panel.fieldConfig.defaults;
  const counts = field.custom?.drawStyle === "bars", stacked = field.custom?.stacking?.mode === "normal";
  const paint = painter(panel), format = formatter(field.unit);

  const picture = svg("g");
  const canvas = svg("svg", { "aria-hidden": "true", "--fill": (field.custom?.fillOpacity ?? 0) / 100 }, picture);
  const plot = el("div", { class: "plot", tabindex: 0, role: "application", "aria-label": "Chart. The arrow keys read its values." }, canvas);
  const legend = el("div", { class: "legend" });
  body.append(plot, legend);
  const moveCursorTo = attachCursor(plot, canvas, { counts, stacked, paint, format });

  /** @type {PanelData | undefined} */
  let data;
  /** @type {string | undefined} The one series that the reader picked in the legend. */
  let picked;
  let listsAll = false;

  /**
   * A legend gives the total of counts, and the latest of any other value.
   * @param {Series} series
   */
  function entry(series) {
    const { name, values } = series, value = counts ? sum(series) : (values[values.length - 1] ?? (stacked ? 0 : null));
    const attributes = { "--colour": paint(name), "aria-pressed": String(name === picked), "data-key": name, title: name };
    return button(attributes, () => {
      picked = picked === name ? undefined : name;
      draw();
    }, el("span", { class: "name" }, name), value !== null && el("span", { class: "value" }, format(value)));
  }

  function draw() {
    if (!data) return;
    const { grid, range, series, episodes } = data;
    if (!series.some(({ name }) => name === picked)) picked = undefined;
    const more = series.length > fewEntries + 1 && button({ class: "more", "data-key": "more entries" }, () => {
      listsAll = !listsAll;
      draw();
    }, listsAll ? "Fewer" : `${series.length - fewEntries} more`);
    update(legend, el("span", { class: "caption" }, counts ? "Total:" : "Latest:"), ...series.slice(0, more && !listsAll ? fewEntries : undefined).map(entry), more);
    const size = plot.getBoundingClientRect();
    if (size.width === 0) return;

    const bands = bandsOf(series.filter(({ name }) => picked === undefined || name === picked), stacked);
    const largest = bands.reduce((most, { tops }) => Math.max(most, ...tops.map((top) => top ?? 0)), 0);
    const frame = axes(size, range, largest, field);
    const shapes = bands.map((band) => svg("g", { "--colour": paint(band.name) }, ...(counts ? bars : line)(band, grid, frame)));
    picture.replaceChildren(frame.node, marks(episodes, frame), ...shapes.reverse());
    moveCursorTo({ bands, grid, range, frame, episodes });
  }

  new ResizeObserver(() => requestAnimationFrame(draw)).observe(plot);
  return (next) => {
    // The largest part lies at the bottom, in the layer's own colour.
    data = stacked ? { ...next, series: next.series.toSorted((a, b) => sum(b) - sum(a)) } : next;
    draw();
  };
}
