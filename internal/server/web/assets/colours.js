// Gives each series of a panel its colour.

/** @import { Panel } from "./types.js" */

// Volumes are nobody's fault, so these keep clear of the layers' red, purple, orange and yellow.
const palette = ["#3e8ef7", "#1fae9a", "#9fb0d0", "#2456c4", "#8fd36a", "#1b7a6e", "#6fe0ee", "#5b6b8c", "#4d9c2a", "#1d4a66"];

// One hue has room for three shades that can be told apart. Further series take the palette's colours.
const shades = ["white 0%", "white 55%", "black 35%"];

/**
 * The colour that the panel gives to a series of this name, if it names one.
 * @type {(panel: Panel, name: string) => string | undefined}
 */
export const namedColour = ({ fieldConfig: { overrides } }, name) => overrides.find(({ matcher: { id, options } }) =>
  (id === "byRegexp" ? new RegExp(options.slice(1, -1)).test(name) : id === "byName" && options === name))?.properties[0].value?.fixedColor;

/**
 * Returns a function from a series' name to its colour, which it keeps from one refresh to the next.
 * @param {Panel} panel
 */
export function painter(panel) {
  const { defaults } = panel.fieldConfig;
  /** @type {Map<string, string | undefined>} */
  const known = new Map();
  const base = defaults.color?.fixedColor;
  let taken = 0;
  const colours = [...(base ? shades.map((shade) => `color-mix(in oklab, ${base}, ${shade})`) : []), ...palette];
  const next = () => (defaults.color?.mode === "fixed" ? base : colours[taken++ % colours.length]);
  return (/** @type {string} */ name) => {
    if (!known.has(name)) known.set(name, namedColour(panel, name) ?? next());
    return known.get(name);
  };
}
