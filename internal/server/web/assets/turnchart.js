// A conversation's prompt tokens by turn: read from the cache, written to it, and uncached.

/** @import { Turn } from "./turns.js" */
/** @import { Range } from "./types.js" */

import { axes, valueTicks } from "./axes.js";
import { el, svg } from "./dom.js";
import { formatter } from "./format.js";
import { bandsOf, bars } from "./shapes.js";
import { promptParts, sumOf } from "./turns.js";

/** @type {Record<string, string>} */
const colours = { "Cache read": "#1fae9a", "Cache write": "#3e8ef7", Uncached: "#9fb0d0" };
const count = formatter("locale");
/** A short conversation's bars stay narrow. */
const leastSlots = 12;

/**
 * Turn n lies between n - 1 and n, and its number stands under its middle.
 * @type {(last: number) => (range: Range, most: number) => {time: number, text: string}[]}
 */
const turnTicks = (last) => ({ to }, most) =>
  valueTicks(to, most, true).filter((number) => number >= 1 && number <= last).map((number) => ({ time: number - 0.5, text: String(number) }));

/** @param {(turn: Turn) => void} onPick */
export function createTurnChart(onPick) {
  const canvas = svg("svg", { role: "img", "aria-label": "Prompt tokens by turn. The table below has the figures.", "--fill": 0.9 });
  const plot = el("div", { class: "plot" }, canvas);
  const legend = el("div", { class: "legend" }, ...Object.entries(colours).map(([name, colour]) => el("span", { class: "key name", "--colour": colour }, name)));
  /** @type {Turn[]} */
  let turns = [];
  /** @type {Turn | undefined} */
  let marked;

  function draw() {
    const size = plot.getBoundingClientRect();
    if (!size.width || !turns.length) return;
    const series = Object.entries(promptParts).map(([name, of]) => ({ name, labels: {}, values: turns.map(({ calls }) => sumOf(calls, of)) }));
    const bands = bandsOf(series, true), largest = Math.max(...bands[bands.length - 1].tops.map((top) => top ?? 0));
    const frame = axes(size, { from: 0, to: Math.max(leastSlots, turns.length) }, largest, { unit: "locale", decimals: 0 }, turnTicks(turns.length));
    const slots = turns.map((turn, i) => {
      const slot = svg("rect", { class: turn === marked ? "slot marked" : "slot", x: frame.x(i), width: frame.x(i + 1) - frame.x(i), y: 0, height: frame.bottom },
        svg("title", {}, [`Turn ${turn.number}`, ...series.map(({ name, values }) => `${name}: ${count(values[i])}`)].join("\n")));
      slot.addEventListener("click", () => onPick(turn));
      return slot;
    });
    const grid = { start: 1, step: 1, count: turns.length };
    canvas.replaceChildren(frame.node, ...bands.map((band) => svg("g", { "--colour": colours[band.name] }, ...bars(band, grid, frame))), ...slots);
  }
  new ResizeObserver(() => requestAnimationFrame(draw)).observe(plot);

  return {
    node: el("section", { class: "card turn-chart" }, el("header", {}, el("h3", {}, "Prompt tokens by turn")), plot, legend),
    /** @type {(all: Turn[], expensive: Turn | undefined) => void} */
    show(all, expensive) {
      [turns, marked] = [all, expensive];
      draw();
    },
  };
}
