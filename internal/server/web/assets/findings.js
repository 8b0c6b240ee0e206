// The Findings view: what is worth fixing, and what followed each stop reason.

/** @import { Coverage, Filter, FilterMap, View } from "./types.js" */

/**
 * @typedef {object} Finding
 * @property {string} job
 * @property {string} kind
 * @property {"cache_miss" | "mistake" | "follow_up" | "retirement"} group
 * @property {string} title
 * @property {string} summary
 * @property {string} fix
 * @property {number} calls
 * @property {number} usd
 * @property {FilterMap} filters
 */

/** @typedef {{stop_reason: string} & Record<"calls" | keyof typeof nextSteps, number>} FollowUp */
/** @typedef {{from: string, to: string, cost_usd: number, findings: Finding[], follow_ups: FollowUp[], unlinked: number, coverage: Coverage}} Report */

import { linkTo } from "./address.js";
import * as api from "./api.js";
import { byId, el, table, update } from "./dom.js";
import { counted, formatter } from "./format.js";
import { createPeriod, lastWeek } from "./period.js";
import { createJobPicker } from "./pickers.js";
import { callsLink, caveat, flatten, within } from "./selection.js";

const count = formatter("locale"), dollars = formatter("currencyUSD"), percent = formatter("percentunit");

const layers = { cache_miss: "spend", mistake: "client", follow_up: "model", retirement: "self" };
const nextSteps = { continued: "Continued", repeated: "Repeated on the same model", other_model: "Taken to another model", nothing: "Nothing" };

/** @type {(finding: Finding, times: Filter[]) => HTMLElement} */
function card({ job, kind, group, title, summary, fix, calls, usd, filters }, times) {
  const selected = [...times, ...flatten(filters)], key = `${job} ${kind}`;
  return el("li", { class: "card finding", "data-layer": layers[group] },
    el("p", { class: "amount" }, el("strong", {}, usd > 0 ? dollars(usd) : counted(calls, "call")), usd > 0 && el("span", { class: "quiet" }, counted(calls, "call"))),
    el("div", {}, el("h3", {}, title), el("p", {}, summary), el("p", {}, el("strong", {}, "Fix: "), fix)),
    el("p", { class: "links" },
      el("a", { href: callsLink(selected), "data-key": `calls ${key}` }, "Calls"),
      group !== "retirement" && el("a", { href: linkTo("/conversations", selected), "data-key": `conversations ${key}` }, "Conversations")));
}

/** @type {(followUps: FollowUp[], selected: Filter[]) => HTMLElement} */
const followUpTable = (followUps, selected) => table(["Stop reason", "Calls", ...Object.values(nextSteps)], followUps.map((row) => [
  el("a", { href: callsLink([...selected, ["linked", "true"], ["stop_reason", row.stop_reason]]), "data-key": row.stop_reason }, row.stop_reason),
  count(row.calls),
  ...[row.continued, row.repeated, row.other_model, row.nothing].map((part) =>
    el("span", {}, count(part), part > 0 && row.calls > 0 && el("span", { class: "quiet" }, ` (${percent(part / row.calls)})`))),
]));

/** @returns {View} */
export function createFindings() {
  const period = createPeriod(lastWeek, true), jobs = createJobPicker();
  const list = el("section", { class: "body findings", "aria-label": "Findings" }), steps = el("div", { class: "body" });
  const title = "What followed each stop reason";
  const followed = el("section", { class: "card follow-ups", "aria-label": title, hidden: true }, el("header", {}, el("h3", {}, title)), steps);
  byId("question").append("What should we fix first?");
  byId("toolbar").append(jobs.node, ...period.nodes);
  byId("board").append(list, followed);

  /** @param {Report} report */
  function draw({ from, to, cost_usd, findings, follow_ups, unlinked, coverage }) {
    // The server rounds the range, and a link must list the calls that it counted.
    const times = within({ from: Date.parse(from), to: Date.parse(to) });
    jobs.show(findings.map(({ job }) => job));
    update(list, caveat(coverage), findings.length
      ? el("ol", {}, ...findings.map((finding) => card(finding, times)))
      : el("p", { class: "card message" }, `Nothing to fix was found in the ${dollars(cost_usd)} of calls in this range.`));
    followed.hidden = !follow_ups.length && !unlinked;
    update(steps, follow_ups.length > 0 && followUpTable(follow_ups, [...times, ...jobs.filters()]), unlinked > 0 &&
      el("p", { class: "caveat" }, `Left out: ${counted(unlinked, "call")} whose request Stopscope did not see, such as batch items and telemetry.`));
  }

  return {
    needs: "calls",
    show(now, simulated) {
      jobs.show();
      return period.show(now, simulated);
    },
    async load(_, signal) {
      try {
        draw(await api.findings([...within(period.range()), ...jobs.filters()], signal));
      } catch (error) {
        if (signal.aborted) return;
        followed.hidden = true;
        update(list, el("p", { class: "card message failed" }, `The log could not be read: ${api.reason(error)}.`));
      }
    },
  };
}
