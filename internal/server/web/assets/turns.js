// Puts a conversation's calls into turns, and finds the turn at which it became expensive.

/** @import { Call } from "./types.js" */

import { counted, formatter } from "./format.js";

/**
 * @typedef {object} Turn A call with its retries and fallbacks.
 * @property {number} number From 1.
 * @property {Call[]} calls In order. The last is how the turn ended.
 * @property {number} cost
 */

const dollars = formatter("currencyUSD");

/** @type {Record<string, string>} */
export const missReasons = {
  model_changed: "the model changed",
  tools_changed: "the tools changed",
  system_changed: "the system prompt changed",
  settings_changed: "a setting changed",
  messages_changed: "earlier messages changed",
  expired: "the cache had expired",
  not_cached: "nothing was cached",
  unknown: "the reason is not known",
};

/** @type {Record<string, string>} */
export const mistakes = {
  refusal_resent: "sent a refused request to the same model again",
  spend_limit_resent: "retried against a spend limit",
  text_after_tool_result: "put text after a tool result, and got an empty answer",
  tool_loop: "repeated the same tool calls with the same results",
};

/** @satisfies {Record<string, (call: Call) => number>} The parts of a prompt, which do not overlap. */
export const promptParts = {
  "Cache read": (call) => call.cache_read_tokens,
  "Cache write": (call) => call.cache_write_5m_tokens + call.cache_write_1h_tokens,
  Uncached: (call) => call.input_tokens,
};

/** @type {(calls: Call[], of: (call: Call) => number) => number} */
export const sumOf = (calls, of) => calls.reduce((sum, call) => sum + of(call), 0);

/** @param {Call} call */
const startOf = ({ time, duration_ms }) => Date.parse(time) - duration_ms;

/**
 * @param {Call[]} calls Newest first, as the log gives them.
 * @returns {Turn[]}
 */
export function turnsOf(calls) {
  /** @type {Turn[]} */
  const turns = [];
  /** @type {Map<string, Turn>} */
  const byCall = new Map();
  for (const call of calls.toReversed().sort((a, b) => startOf(a) - startOf(b))) {
    // A source with no links says only that it tried again, which follows the latest failure.
    const again = !call.conversation && (call.retry || call.fallback_via === "client");
    const latest = turns.at(-1), ended = latest?.calls.at(-1), failed = ended?.outcome !== "completed" || ended.stop_reason === "refusal";
    let turn = call.link === "repeats" ? byCall.get(call.parent) : again && failed ? latest : undefined;
    if (!turn) turns.push(turn = { number: turns.length + 1, calls: [], cost: 0 });
    turn.calls.push(call);
    turn.cost += call.cost_usd;
    byCall.set(call.id, turn);
  }
  return turns;
}

/** A reason must account for this share of the conversation's cost. */
const leastShare = 0.1;
/** A turn stands out if it costs this many times the median of the few before it. */
const leastJump = 3, turnsCompared = 5;

/** @typedef {{turn: Turn, reason: string}} TurningPoint */

/**
 * The first turn with the cache miss or mistake that lost the most.
 * @type {(turns: Turn[], total: number) => TurningPoint | undefined}
 */
function firstLoss(turns, total) {
  /** @type {Map<string, {turns: Set<Turn>, usd: number}>} */
  const losses = new Map();
  /** @type {(what: string, turn: Turn, usd: number) => void} */
  function note(what, turn, usd) {
    const loss = losses.get(what) ?? { turns: new Set(), usd: 0 };
    losses.set(what, { turns: loss.turns.add(turn), usd: loss.usd + usd });
  }
  for (const turn of turns) {
    for (const { cache_miss, wasted_usd, mistake, cost_usd } of turn.calls) {
      if (cache_miss) note(`missed the cache: ${missReasons[cache_miss] ?? cache_miss}`, turn, wasted_usd);
      if (mistake) note(mistakes[mistake] ?? mistake, turn, cost_usd);
    }
  }
  const [worst] = [...losses].sort(([, a], [, b]) => b.usd - a.usd);
  if (!worst?.[1].usd || worst[1].usd < leastShare * total) return undefined;
  const [what, { turns: [turn, ...later], usd }] = worst;
  return { turn, reason: `It ${what}.${later.length ? ` So did ${counted(later.length, "later turn")}.` : ""} That wasted ${dollars(usd)}.` };
}

/** @type {(turn: Turn, before: Turn) => string} */
function whatGrew({ calls }, { calls: earlier }) {
  const [now, then] = [calls[calls.length - 1], earlier[earlier.length - 1]];
  if (now.served_model && then.served_model && now.served_model !== then.served_model) return `it ran on ${now.served_model}`;
  const paid = calls.filter(({ cost_usd }) => cost_usd > 0).length;
  if (paid > 1) return `it paid for ${paid} requests`;
  const added = promptParts["Cache write"](now) + now.input_tokens;
  return `it sent ${counted(added, "token")} that the cache did not have, and wrote ${formatter("locale")(now.output_tokens)}`;
}

/**
 * The largest jump in the cost of a turn, if it matters alone or the later turns stay expensive.
 * @type {(turns: Turn[], total: number) => TurningPoint | undefined}
 */
function largestJump(turns, total) {
  const jumps = turns.slice(1).map((turn, i) => {
    const before = turns.slice(Math.max(0, i + 1 - turnsCompared), i + 1).map(({ cost }) => cost).sort((a, b) => a - b);
    return { turn, usual: before[Math.floor(before.length / 2)] };
  }).filter(({ turn, usual }) => usual > 0 && turn.cost >= leastJump * usual);
  const [jump] = jumps.sort((a, b) => (b.turn.cost - b.usual) - (a.turn.cost - a.usual));
  if (!jump) return undefined;
  const { turn, usual } = jump, excess = turns.slice(turn.number - 1).reduce((sum, { cost }) => sum + Math.max(0, cost - usual), 0);
  if (excess < leastShare * total) return undefined;
  return { turn, reason: `It cost ${dollars(turn.cost)}, ${Math.round(turn.cost / usual)} times the turns before it: ${whatGrew(turn, turns[turn.number - 2])}.` };
}

/** @type {(turns: Turn[]) => TurningPoint | undefined} */
export function turningPoint(turns) {
  const total = turns.reduce((sum, { cost }) => sum + cost, 0);
  return firstLoss(turns, total) ?? largestJump(turns, total);
}
