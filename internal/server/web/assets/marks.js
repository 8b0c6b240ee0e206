// Marks the alerts that fired on a chart's time axis.

/** @import { Axes } from "./axes.js" */
/** @import { Episode, Range } from "./types.js" */

import { svg } from "./dom.js";

const height = 4;

/** @type {(episode: Episode) => Range} */
const spanOf = ({ start, end }) => ({ from: Date.parse(start), to: end ? Date.parse(end) : Infinity });

/** @type {(episodes: Episode[], range: Range) => Episode[]} */
export const firingIn = (episodes, { from, to }) => episodes.filter((episode) => spanOf(episode).from <= to && spanOf(episode).to >= from);

/**
 * The newest lies on top. Even the shortest episode is wide enough to see.
 * @type {(episodes: Episode[], axes: Axes) => SVGElement}
 */
export const marks = (episodes, { x, bottom }) => svg("g", { class: "episodes" }, ...episodes.toReversed().map((episode) => {
  const { from, to } = spanOf(episode);
  return svg("rect", { x: x(from), width: Math.max(height, x(to) - x(from)), y: bottom + 2, height, rx: 1, "data-layer": episode.labels.layer });
}));
