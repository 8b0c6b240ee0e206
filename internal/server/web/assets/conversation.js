// The own view of a conversation or a session: its turns in order, their total, and where it became expensive.

/** @import { Child } from "./dom.js" */
/** @import { Turn } from "./turns.js" */
/** @import { Call, Filter, View } from "./types.js" */

import { changed, params } from "./address.js";
import * as api from "./api.js";
import { attemptResult, costOf, identifier, opener, openOnClick, result, waste } from "./calltable.js";
import { createDetail } from "./detail.js";
import { button, byId, el, table, update } from "./dom.js";
import { age, counted, formatter } from "./format.js";
import { callsLink, conversationLink, lostCalls, partial, within } from "./selection.js";
import { second } from "./time.js";
import { createTurnChart } from "./turnchart.js";
import { promptParts, sumOf, turningPoint, turnsOf } from "./turns.js";

/** The most that the API lists at once. */
const mostCalls = 10_000;
const count = formatter("locale");
const tokenColumns = { ...promptParts, Output: (/** @type {Call} */ call) => call.output_tokens };

/** @returns {Filter} */
function subject() {
  const field = params().has("conversation") ? "conversation" : "session";
  return [field, params().get(field) ?? ""];
}

/** @type {(calls: Call[], unit?: string) => string} */
const totalCost = (calls, unit) => costOf({
  cost_usd: sumOf(calls, (call) => call.cost_usd),
  unpriced_tokens: sumOf(calls, (call) => call.unpriced_tokens),
  incomplete_usage: calls.some((call) => call.incomplete_usage),
}, unit);

/** @type {(calls: Call[], field: "job" | "user" | "session" | "conversation") => string[]} */
const valuesOf = (calls, field) => [...new Set(calls.map((call) => call[field]).filter(Boolean))];

/** @type {(calls: Call[], turns: Turn[]) => Child[]} */
function totals(calls, turns) {
  const prompt = sumOf(calls, (call) => Object.values(promptParts).reduce((sum, of) => sum + of(call), 0)), wasted = sumOf(calls, (call) => call.wasted_usd);
  const [first] = turns[0].calls;
  /** @type {[string, string | false][]} */
  const figures = [
    ["Cost", totalCost(calls, "currencyUSD")],
    ["Wasted on cache misses", wasted > 0 && formatter("currencyUSD")(wasted)],
    ["Turns", count(turns.length)],
    ["Calls", count(calls.length)],
    ["Cache hit ratio", prompt > 0 && formatter("percentunit")(sumOf(calls, promptParts["Cache read"]) / prompt)],
    ["Lasted", age(Date.parse(calls[0].time) - Date.parse(first.time) + first.duration_ms)],
  ];
  return figures.map(([name, value]) => value && el("div", {}, el("dt", {}, name), el("dd", {}, value)));
}

/** @param {Call[]} calls */
function whose(calls) {
  const [field, id] = subject(), [session] = valuesOf(calls, "session");
  return el("p", { class: "whose" }, identifier(field, id),
    el("span", {}, [...valuesOf(calls, "job"), ...valuesOf(calls, "user")].join(" · ")),
    field === "conversation" && !!session && el("a", { href: conversationLink("session", session) }, "Its session"),
    el("a", { href: callsLink([[field, id]]) }, "As a list of calls"));
}

/**
 * The cells of one call, or of all the calls of a turn.
 * @type {(lead: Child, calls: Call[]) => Child[]}
 */
function cells(lead, calls) {
  const last = calls[calls.length - 1];
  return [
    lead, opener(last, changed({ call: [last.id] })), last.served_model || last.model, result(last),
    ...Object.values(tokenColumns).map((of) => count(sumOf(calls, of))), totalCost(calls), calls.map(waste).find(Boolean),
  ];
}

/**
 * A turn's rows when it is unfolded: each call, and each model that refused before another took over.
 * @type {(turn: Turn) => {id: string, cells: Child[]}[]}
 */
const partsOf = ({ calls }) => calls.flatMap((call) => {
  const refused = call.attempts.filter((attempt) => attempt.result === "handed_over")
    .map((attempt) => ["", "", attempt.model, attemptResult(attempt), "", "", "", "", "", "counted in the call below"]);
  return [...refused, cells("", [call])].map((row) => ({ id: call.id, cells: row }));
});

/** @returns {View} */
export function createConversation() {
  const summary = el("section", { class: "card body summary", "aria-label": "Summary" }), body = el("div", { class: "body" });
  const list = el("section", { class: "card calls log turns", "aria-label": "Turns" }, body), chart = createTurnChart(goTo), detail = createDetail();
  byId("board").append(summary, chart.node, list, detail.node);
  chart.node.hidden = list.hidden = true;
  openOnClick(body);
  /** @type {Set<string>} The unfolded turns, by the id of their first call. */
  const unfolded = new Set();

  /** @param {Turn} turn */
  function goTo({ number }) {
    const link = body.querySelector(`[data-turn="${number}"] a.open`);
    link?.scrollIntoView({ block: "center" });
    if (link instanceof HTMLElement) link.focus({ preventScroll: true });
  }

  /** @type {(turns: Turn[], expensive: Turn | undefined) => void} */
  function showTurns(turns, expensive) {
    // A session may hold several conversations, as when an agent starts others.
    const conversations = valuesOf(turns.map(({ calls }) => calls[0]), "conversation"), several = conversations.length > 1;
    const rows = turns.flatMap((turn) => {
      const parts = partsOf(turn), [{ id: key, conversation }] = turn.calls, open = unfolded.has(key);
      const fold = parts.length > 1 && button({ class: "fold", "aria-expanded": String(open), "data-key": `fold ${key}` }, () => {
        if (!unfolded.delete(key)) unfolded.add(key);
        showTurns(turns, expensive);
      }, `${parts.length} tries`);
      const own = cells(el("span", {}, `${turn.number} `, fold), turn.calls);
      if (several) own.push(conversation && el("a", { href: conversationLink("conversation", conversation) }, `#${conversations.indexOf(conversation) + 1}`));
      return [{ id: parts[parts.length - 1].id, cells: own, turn }, ...(open ? parts.map((part) => ({ ...part, turn: undefined })) : [])];
    });
    const next = table(["Turn", "Time", "Model", "Result", ...Object.keys(tokenColumns), "Cost", "Waste", ...(several ? ["Conversation"] : [])], rows.map((row) => row.cells));
    [...next.tBodies[0].rows].forEach((row, i) => {
      const { id, turn } = rows[i];
      Object.assign(row.dataset, turn ? { id, turn: turn.number } : { id });
      row.className = !turn ? "folded" : turn === expensive ? "marked" : "";
    });
    update(body, next);
  }

  /** @param {AbortSignal} signal */
  async function read(signal) {
    const [field, id] = subject();
    const answer = id ? await api.calls([[field, id], ["operation!", "count_tokens"], ["limit", String(mostCalls)]], signal) : undefined;
    chart.node.hidden = list.hidden = !answer?.calls.length;
    if (!answer?.calls.length) return update(summary, el("p", { class: "message" }, `No call that is kept belongs to this ${field}.`));
    const { calls, next } = answer, turns = turnsOf(calls), point = turningPoint(turns);
    const during = within({ from: Date.parse(calls[calls.length - 1].time), to: Date.parse(calls[0].time) + second });
    const lost = lostCalls((await api.calls([...during, ["limit", "1"]], signal)).coverage);
    const cutOff = next ? `Only its newest ${counted(mostCalls, "call")} are counted.` : !!turns[0].calls[0].parent && "Its first calls are no longer in the log.";
    update(summary, whose(calls), el("dl", {}, ...totals(calls, turns)),
      partial(cutOff, ...lost),
      point
        ? el("p", { class: "verdict" }, button({ "data-key": "verdict" }, () => goTo(point.turn), `It became expensive at turn ${point.turn.number}.`), ` ${point.reason}`)
        : el("p", { class: "quiet" }, "No turn stands out in its cost."));
    chart.show(turns, point?.turn);
    showTurns(turns, point?.turn);
  }

  return {
    needs: "calls",
    show() {
      update(byId("question"), `What did this ${subject()[0]} cost, and why?`);
      detail.show();
      return { warnings: [], refreshAfter: 30 * second };
    },
    async load(_, signal) {
      await Promise.all([detail.load(signal), read(signal).catch((error) => {
        if (signal.aborted) return;
        chart.node.hidden = list.hidden = true;
        update(summary, el("p", { class: "message failed" }, `The log could not be read: ${api.reason(error)}.`));
      })]);
    },
  };
}
