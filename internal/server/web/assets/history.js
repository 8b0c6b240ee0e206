// The Alerts view: each episode of a range, with what it did and who was told.

/** @import { Child } from "./dom.js" */
/** @import { Episode, View } from "./types.js" */

import { alertHead, alertLinks, likelyCause } from "./alerts.js";
import * as api from "./api.js";
import { byId, el, update } from "./dom.js";
import { age, formatter, moment } from "./format.js";
import { createPeriod, lastWeek } from "./period.js";
import { createJobPicker } from "./pickers.js";
import { partial, within } from "./selection.js";
import { by } from "./silences.js";

/** @type {Record<string, string>} */
const deliveryWords = { pending: "not delivered yet", dropped: "never delivered" };

/** @param {Episode} episode */
function when({ start, end, recovering }) {
  const from = Date.parse(start);
  if (!end) return `${recovering ? "recovering, and firing" : "firing"} since ${moment(from)}`;
  return `${moment(from)} to ${moment(Date.parse(end))} (${age(Date.parse(end) - from)})`;
}

/** @type {(name: string, ...value: Child[]) => HTMLElement} */
const fact = (name, ...value) => el("span", {}, el("span", { class: "quiet" }, `${name} `), ...value);

/** @param {Episode["deliveries"][number]} delivery */
const told = ({ receiver, firing, resolved }) => fact(receiver, el(firing === "dropped" || resolved === "dropped" ? "strong" : "span", {},
  deliveryWords[firing] ?? firing, !!resolved && resolved !== firing && `, its end ${deliveryWords[resolved] ?? resolved}`));

/** @param {Episode} episode */
function row(episode) {
  const { labels, end, summary, likely_cause, peak, calls, cost_usd, silences, deliveries } = episode;
  const atLeast = episode.partial ? "at least " : "";
  return el("li", { class: end ? "alert ended" : "alert", "data-layer": labels.layer },
    el("div", {},
      alertHead(labels, when(episode)),
      el("p", {}, summary),
      likelyCause(likely_cause),
      ...silences.map(({ author, reason, since, until }) =>
        el("p", {}, el("strong", {}, `Silenced${by(author)} from ${moment(Date.parse(since))} to ${moment(Date.parse(until))}: `), reason)),
      el("p", { class: "figures" },
        !!peak && fact("Peak", peak),
        calls !== undefined && fact("Calls", atLeast, formatter("locale")(calls)),
        !!cost_usd && fact("Cost", atLeast, formatter("currencyUSD")(cost_usd)),
        ...deliveries.map(told),
        !deliveries.length && el("span", { class: "quiet" }, "Sent to no receiver"))),
    el("p", { class: "links" }, ...alertLinks(labels, episode)));
}

/** @returns {View} */
export function createHistory() {
  const period = createPeriod(lastWeek, true), jobs = createJobPicker(), body = el("section", { class: "body episodes", "aria-label": "Episodes" });
  byId("question").append("What fired, and who was told?");
  byId("toolbar").append(jobs.node, ...period.nodes);
  byId("board").append(body);
  return {
    needs: "history",
    show(now, simulated) {
      jobs.show();
      return period.show(now, simulated);
    },
    async load(_, signal) {
      try {
        const { episodes, truncated } = await api.episodes([...within(period.range()), ...jobs.filters()], signal);
        jobs.show(episodes.map(({ labels }) => labels.job));
        update(body,
          partial(truncated && "Only the newest are listed. Choose a job or a shorter range."),
          episodes.length ? el("ul", {}, ...episodes.map(row)) : el("p", { class: "card message" }, "No alert fired in this range."));
      } catch (error) {
        if (!signal.aborted) update(body, el("p", { class: "card message failed" }, `The history could not be read: ${api.reason(error)}.`));
      }
    },
  };
}
