// Gives each series of a panel its colour.

/** @import { Panel } from "./types.js" */

// Volumes are nobody's fault, so these keep clear of the layers' red, purple, orange and yellow.
const palette = ["#3e8ef7", "#1fae9a", "#9fb0d0", "#7cc47f", "#2456c4", "#6fc3ee", "#1b7a6e", "#4d7c2a", "#17849e", "#5b6b8c"];

const shades = ["white 0%", "white 45%", "black 24%", "white 68%", "black 38%", "white 24%", "black 12%"];

/**
 * Returns a function from a series' name to its colour, which it keeps from one refresh to the next.
 * @param {Panel} panel
 */
export function painter({ fieldConfig: { defaults, overrides } }) {
  const known = new Map(overrides.map(({ matcher, properties }) => [matcher.options, properties[0].value.fixedColor]));
  const base = defaults.color?.fixedColor;
  let taken = 0;
  const next = () => {
    if (defaults.color?.mode === "fixed") return base;
    return base ? `color-mix(in oklab, ${base}, ${shades[taken++ % shades.length]})` : palette[taken++ % palette.length];
  };
  return (/** @type {string} */ name) => {
    if (!known.has(name)) known.set(name, next());
    return known.get(name);
  };
}
