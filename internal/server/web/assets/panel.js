// One panel of a dashboard: its frame, and what it says when it has nothing to draw.

/** @import { Draw, Episode, Panel, Range } from "./types.js" */

import { keepingView } from "./address.js";
import { reason } from "./api.js";
import { chart } from "./chart.js";
import { el, update } from "./dom.js";
import { menu } from "./menu.js";
import { loadSeries } from "./series.js";
import { figure, ranking, states } from "./summaries.js";
import { expand } from "./variables.js";

/** @type {Record<string, (panel: Panel, body: HTMLElement) => Draw>} */
const kinds = { stat: figure, bargauge: ranking, table: states, timeseries: chart };

/** @param {Panel} panel */
export function createPanel(panel) {
  const { noValue, links, color } = panel.fieldConfig.defaults;
  const title = el(links ? "a" : "span");
  const body = el("div", { class: "body" });
  const message = el("p", { class: "message" });
  const about = menu("about", el("summary", { "aria-label": "About this panel" }, "i"),
    ...panel.description.split("\n\n").map((text) => el("p", {}, text)));
  const node = el("section", {
    class: `card panel ${panel.transparent ? "notification" : panel.type}`, "data-state": "loading",
    "--width": panel.gridPos.w, "--height": panel.gridPos.h, "--colour": color?.fixedColor,
  }, el("header", {}, el("h3", {}, title), about), body, message);
  const draw = kinds[panel.type](panel, body);

  return {
    node,
    /** @param {Map<string, string>} variables */
    show(variables) {
      update(title, expand(panel.title, variables));
      if (links) title.setAttribute("href", keepingView(links[0].url));
    },
    /**
     * @param {Range} range
     * @param {Map<string, string>} variables
     * @param {AbortSignal} signal
     * @param {Promise<Episode[]>} marked The alerts to mark on a chart.
     */
    async load(range, variables, signal, marked) {
      try {
        const data = { ...await loadSeries(panel, range, variables, signal), episodes: await marked };
        if (signal.aborted) return;
        node.dataset.state = data.series.length ? "data" : "empty";
        update(message, data.series.length ? "" : noValue);
        draw(data);
      } catch (error) {
        if (signal.aborted) return;
        node.dataset.state = "error";
        update(message, `The query failed: ${reason(error)}`);
      }
    },
  };
}
