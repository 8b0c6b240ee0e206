// The Budgets view: what each has spent in its period, and where it is heading.

/** @import { View } from "./types.js" */

/**
 * @typedef {object} Budget
 * @property {string} name
 * @property {Record<string, string[]> | null} match
 * @property {"day" | "month"} period
 * @property {string} from
 * @property {number} limit_usd
 * @property {number | null} spent_usd
 * @property {number | null} forecast_usd
 * @property {string | null} runs_out
 * @property {boolean} partial
 * @property {string[]} [caveats]
 */

import { linkTo } from "./address.js";
import * as api from "./api.js";
import { byId, el, update } from "./dom.js";
import { date, formatter, orNotSet, toMinute, zone } from "./format.js";
import { flatten } from "./selection.js";
import { second } from "./time.js";

const dollars = formatter("currencyUSD");

/** @type {(budget: Budget, usd: number | null) => number} */
const share = ({ limit_usd }, usd) => (usd ?? 0) / limit_usd;

/**
 * Those that are passed come first, then by where they are heading.
 * @param {Budget} budget
 */
const urgency = (budget) => (share(budget, budget.spent_usd) > 1 ? 1e12 : 0) + share(budget, budget.forecast_usd ?? budget.spent_usd);

/** @param {Budget} budget */
function outlook({ spent_usd, limit_usd, forecast_usd, runs_out, partial, period }) {
  if (spent_usd === null) return [];
  const out = runs_out && Date.parse(runs_out), atLeast = partial ? "at least " : "";
  return [
    spent_usd > limit_usd && el("strong", {}, `Exceeded by ${atLeast}${dollars(spent_usd - limit_usd)}. `),
    !!out && el("strong", {}, `Runs out on ${date(out)}, at about ${toMinute(out)} ${zone(out)}${partial ? " or sooner" : ""}. `),
    forecast_usd === null ? "A forecast needs a day of history." : `Forecast for the ${period}: ${atLeast}${dollars(forecast_usd)}.`,
  ];
}

/** @param {Budget} budget */
function card(budget) {
  const { name, period, from, limit_usd, spent_usd, forecast_usd, partial, caveats = [] } = budget;
  const match = Object.entries(budget.match ?? {});
  const calls = new URLSearchParams([["from", String(Date.parse(from))], ["to", "now"], ...flatten(budget.match ?? {})]);
  const scope = match.map(([field, values]) => `${field} ${values.map(orNotSet).join(" or ")}`).join(" · ") || "all calls";
  return el("section", { class: "card budget", "data-layer": "spend" },
    el("header", {}, el("h3", {}, el("a", { href: linkTo("/breakdown", calls), "data-key": name }, name))),
    el("p", { class: "quiet" }, `${period === "day" ? "Today" : "This month"} (UTC) · ${scope}`),
    el("p", { class: "spent" },
      partial && spent_usd !== null && "at least ", el("strong", {}, spent_usd === null ? "Not known" : dollars(spent_usd)), ` of ${dollars(limit_usd)}`),
    el("div", { class: "meter", "--spent": Math.min(1, share(budget, spent_usd)), "--forecast": Math.min(1, share(budget, forecast_usd)) }),
    el("p", {}, ...outlook(budget)),
    partial && el("p", { class: "caveat" }, el("strong", {}, "Partial. "), caveats.join(" ")));
}

/** @returns {View} */
export function createBudgets() {
  const list = el("div", { class: "budgets" });
  byId("question").append("Will the money last?");
  byId("board").append(list);
  return {
    needs: "calls",
    show: () => ({ warnings: [], refreshAfter: 5 * second }),
    async load(_, signal) {
      const budgets = (await api.budgets(signal)).sort((a, b) => urgency(b) - urgency(a));
      update(list, ...budgets.map(card), !budgets.length &&
        el("p", { class: "card" }, "There are no budgets yet. ", el("a", { href: linkTo("/docs/configuration") }, "Add them to the configuration file.")));
    },
  };
}
