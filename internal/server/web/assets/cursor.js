// Reads a chart's values by mouse, touch or keyboard, and zooms into a dragged span.

/** @import { Axes } from "./axes.js" */
/** @import { Band } from "./shapes.js" */
/** @import { Episode, Grid, Range } from "./types.js" */

import { navigate } from "./address.js";
import { el, svg, update } from "./dom.js";
import { moment, toSecond } from "./format.js";
import { firingIn } from "./marks.js";
import { minute } from "./time.js";

/** @typedef {{bands: Band[], grid: Grid, range: Range, frame: Axes, episodes: Episode[]}} Drawing */
/** @typedef {{counts: boolean, stacked: boolean, paint: (name: string) => string | undefined, format: (value: number) => string}} Style */

const mostRows = 10, mostAlerts = 4, leastDrag = { mouse: 8, finger: 24 };

/** @typedef {{plot: HTMLElement, time: number}} Spot */
/** @type {Spot | undefined} Every chart marks this time, so that layers can be compared. */
let pointed;
/** @type {(() => void)[]} */
const cursors = [];

/** @param {Spot | undefined} at */
function point(at) {
  pointed = at;
  for (const show of cursors) show();
}

/**
 * @param {Drawing} drawing
 * @param {number} index
 * @param {Style} style
 */
function readout({ bands, grid, range, episodes }, index, { counts, stacked, paint, format }) {
  const time = grid.start + index * grid.step;
  const fired = firingIn(episodes, { from: time - grid.step, to: time });
  const rows = bands.filter(({ values }) => values[index] !== null)
    .map(({ name, values }) => ({ name, value: values[index] ?? 0 })).sort((a, b) => b.value - a.value);
  /** @type {(name: string, value: string, colour?: string) => HTMLElement} */
  const row = (name, value, colour) =>
    el("p", { "--colour": colour ?? "transparent" }, el("span", { class: "name" }, name), el("span", { class: "value" }, value));
  return [
    el("time", {}, counts ? `${moment(Math.max(range.from, time - grid.step))} to ${toSecond(Math.min(range.to, time))}` : moment(time)),
    ...rows.slice(0, mostRows).map(({ name, value }) => row(name, format(value), paint(name))),
    rows.length > mostRows && row(`${rows.length - mostRows} more`, ""),
    stacked && rows.length > 1 && row("Total", format(rows.reduce((total, { value }) => total + value, 0))),
    rows.length === 0 && el("p", {}, stacked ? "None" : "No value"),
    ...fired.slice(0, mostAlerts).map(({ labels }) =>
      el("p", { class: "fired", "data-layer": labels.layer }, el("span", { class: "name" }, `${labels.alertname} ${labels.budget ?? labels.job ?? ""}`))),
    fired.length > mostAlerts && row(`${fired.length - mostAlerts} more alerts`, ""),
  ];
}

/**
 * Returns a function to call with each new drawing.
 * @param {HTMLElement} plot
 * @param {SVGElement} canvas
 * @param {Style} style
 */
export function attachCursor(plot, canvas, style) {
  const marks = svg("g", { class: "cursor" });
  const tooltip = el("div", { class: "tooltip", "aria-live": "polite" });
  canvas.append(marks);
  plot.append(tooltip);

  /** @type {Drawing | undefined} */
  let drawing;
  /** @type {{from: number, to: number} | undefined} In pixels. */
  let drag;

  /** @type {(grid: Grid, time: number) => number} */
  const indexAt = ({ start, step, count }, time) =>
    Math.max(0, Math.min(count - 1, (style.counts ? Math.ceil : Math.round)((time - start) / step)));

  function show() {
    if (!drawing || !pointed) {
      marks.replaceChildren();
      tooltip.replaceChildren();
      return;
    }
    const { bands, grid, frame: { x, y, top, bottom } } = drawing;
    const index = indexAt(grid, pointed.time), time = grid.start + index * grid.step, own = pointed.plot === plot;
    /** @type {(a: number, b: number) => SVGElement} */
    const span = (a, b) => svg("rect", { x: Math.min(a, b), width: Math.max(1, Math.abs(b - a)), y: top, height: bottom - top });
    const dots = bands.filter(({ values }) => own && !style.counts && values[index] !== null)
      .map(({ name, tops }) => svg("circle", { cx: x(time), cy: y(tops[index] ?? 0), r: 3.5, "--colour": style.paint(name) }));
    marks.replaceChildren(drag ? span(drag.from, drag.to) : span(x(style.counts ? time - grid.step : time), x(time)), ...dots);

    update(tooltip, ...(own ? readout(drawing, index, style) : []));
    if (!own) return;
    const { left, width } = plot.getBoundingClientRect();
    const beside = x(time) > width / 2 ? x(time) - tooltip.offsetWidth - 16 : x(time) + 16;
    const onScreen = Math.min(beside, document.documentElement.clientWidth - left - tooltip.offsetWidth - 4);
    tooltip.style.left = `${Math.max(4 - left, onScreen)}px`;
  }
  cursors.push(show);

  /** @param {PointerEvent} event */
  const pixelOf = (event) => event.clientX - plot.getBoundingClientRect().left;
  /** @param {PointerEvent} event */
  function follow(event) {
    if (drag) drag.to = pixelOf(event);
    if (drawing) point({ plot, time: drawing.frame.timeAt(pixelOf(event)) });
  }
  function leave() {
    drag = undefined;
    if (pointed?.plot === plot) point(undefined);
  }

  plot.addEventListener("pointermove", follow);
  plot.addEventListener("pointerdown", (event) => {
    if (event.isPrimary && event.button === 0) {
      plot.setPointerCapture(event.pointerId);
      drag = { from: pixelOf(event), to: pixelOf(event) };
    }
    follow(event);
  });
  plot.addEventListener("pointerup", ({ pointerType }) => {
    const ended = drag;
    drag = undefined;
    if (!drawing || !ended || Math.abs(ended.to - ended.from) < leastDrag[pointerType === "mouse" ? "mouse" : "finger"]) return show();
    const [from, to] = [ended.from, ended.to].map(drawing.frame.timeAt).map(Math.round).sort((a, b) => a - b);
    navigate({ from: [String(Math.min(from, to - minute))], to: [String(to)] });
  });
  // A finger covers the values while it is down, so they stay after it is lifted.
  plot.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && leave());
  plot.addEventListener("pointercancel", leave);
  plot.addEventListener("blur", leave);
  plot.addEventListener("keydown", (event) => {
    if (event.key === "Escape") leave();
    if (!drawing || event.altKey || event.metaKey) return;
    const { grid } = drawing, stride = event.shiftKey ? 10 : 1;
    const now = pointed?.plot === plot ? indexAt(grid, pointed.time) : grid.count;
    const next = { ArrowLeft: now - stride, ArrowRight: now + stride, Home: 0, End: grid.count }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    point({ plot, time: grid.start + next * grid.step });
  });

  return (/** @type {Drawing} */ next) => {
    drawing = next;
    show();
  };
}
