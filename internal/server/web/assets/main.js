// Starts the UI and keeps it fresh.

/** @import { Dashboard, Status } from "./types.js" */

import { dashboardUID } from "./address.js";
import { createAlerts, firing } from "./alerts.js";
import * as api from "./api.js";
import { createConnect } from "./connect.js";
import { createDemo } from "./demo.js";
import { byId, el, update } from "./dom.js";
import { moment } from "./format.js";
import { configureLinks } from "./links.js";
import { silencesChanged } from "./silences.js";
import { day, second } from "./time.js";
import { createView, showTabs } from "./views.js";

/** How soon to look again while waiting for the first call, or for the exporter. */
const retryAfter = 3 * second;
/** How often to check on the exporter and its alerts, however rarely the view is refreshed. */
const checkEvery = 10 * second;

const lacking = {
  history: "This exporter runs with --storage.disabled, so it has no dashboards or alerts of its own. " +
    "Its metrics are at /metrics, and wherever it sends them by OTLP.",
  calls: "This exporter keeps no log of calls. It needs its data folder, without --calls.disabled, or --calls.url.",
};

/**
 * A failure counts as yes, since the panels then say what is wrong.
 * @type {(now: number, signal: AbortSignal) => Promise<boolean>}
 */
const anyTraffic = (now, signal) =>
  api.labelValues("job", "stopscope:claude_requests:increase", { from: 0, to: now + day }, signal).then((jobs) => jobs.length > 0, () => !signal.aborted);

/**
 * Whether the proxy has passed on a POST that it could not count, as it does when a base URL is wrong.
 * @type {(now: number, signal: AbortSignal) => Promise<boolean>}
 */
const anyUnread = (now, signal) =>
  api.evaluate('sum_over_time(stopscope:stopscope_unread_requests:increase{reason!="method"}[1d]) > 0', { start: now, step: 0, count: 1 }, signal)
    .then((found) => found.length > 0, () => false);

/** @param {(string | false | undefined)[]} sentences */
const showFaults = (sentences) => update(byId("faults"), ...sentences.map((text) => !!text && el("p", { class: "banner" }, text)));

/** @param {unknown} error */
const whyLost = (error) => `${error instanceof api.AccessError ? "" : "The exporter does not answer: "}${api.reason(error)}.`;

/** @param {Dashboard} dashboard */
function run(dashboard) {
  const view = createView(dashboard), alertList = createAlerts(byId("alerts"));
  const showDemo = createDemo(byId("demo"), () => refresh(true)), showConnect = createConnect(byId("connecting"));
  /** @type {Status | undefined} */
  let status;
  let current = new AbortController(), timer = 0, hadTraffic = false;
  // The UI goes by the clock that stamped the samples.
  let clockAhead = 0, loadedAt = 0, dueAt = 0, loadedFor = "";

  /** The controls and links follow the address at once, whether or not the exporter answers. */
  function follow() {
    const connecting = !byId("connecting").hidden;
    showTabs(dashboard, connecting ? "" : view.tab);
    return view.show(Date.now() + clockAhead, status?.simulated ?? false);
  }

  /**
   * Returns the time until the next refresh.
   * @param {boolean} forced Loads the view even if it is not due.
   * @param {AbortSignal} signal
   */
  async function load(forced, signal) {
    const { now, simulated, history, halted, faults = [], incidents = [] } = (status = await api.status(signal));
    clockAhead = now - Date.now();
    configureLinks(status);
    document.body.classList.toggle("read-only", status.readOnly === true);
    byId("simulated").hidden = byId("demo").hidden = !simulated;
    showDemo(incidents, now);

    let alertsFault = "";
    const alerts = history ? await api.alerts(signal).then(firing, (error) => void (alertsFault = `Alerts cannot be read: ${api.reason(error)}`)) : undefined;
    if (alerts && view.needs === "history") hadTraffic ||= await anyTraffic(now, signal);
    const waiting = alerts !== undefined && view.needs === "history" && !hadTraffic;
    const misdirected = waiting && await anyUnread(now, signal);
    signal.throwIfAborted();
    const connecting = waiting || !status[view.needs] || location.hash === "#connect";
    byId("board").hidden = byId("heading").hidden = connecting;
    byId("connecting").hidden = !connecting;
    const { warnings, refreshAfter } = follow();
    showFaults([halted && `What you see is not live: ${halted}.`, ...faults, ...warnings, alertsFault, !status[view.needs] && lacking[view.needs]]);
    byId("alerts").hidden = !history || (connecting && !alerts?.length);
    alertList.show(alerts ?? [], now, halted ?? (alertsFault && "they cannot be read"));
    document.body.classList.toggle("stale", !!halted);
    const state = halted || alertsFault ? "(not live) " : alerts?.length ? `(${alerts.length} firing) ` : "";
    document.title = `${state}${view.name} · Stopscope${simulated ? " (simulated)" : ""}`;

    if (connecting) showConnect(status, waiting, misdirected);
    else if (forced || now >= dueAt) {
      await view.load(status, signal);
      signal.throwIfAborted();
      [loadedAt, loadedFor] = [now, location.search];
      // Counted from the end of a load, so that a slow store is never asked twice at once.
      dueAt = Date.now() + clockAhead + refreshAfter - second / 2;
      byId("board").classList.remove("outdated");
      update(byId("updated"), `Updated at ${moment(now)}. Times are in ${Intl.DateTimeFormat().resolvedOptions().timeZone}. `,
        "Figures are rounded, so parts may differ from their total in the last digit.");
    }
    return waiting || halted ? retryAfter : Math.min(refreshAfter, checkEvery);
  }

  /** @param {unknown} error */
  function showLost(error) {
    // Figures of another range or filter must not stand under these controls.
    const outdated = loadedFor !== location.search || !loadedAt;
    byId("board").classList.toggle("outdated", outdated);
    document.body.classList.add("stale");
    document.title = `(not live) ${view.name} · Stopscope`;
    alertList.show(undefined, Date.now() + clockAhead, error instanceof api.AccessError ? "access is denied" : "the exporter does not answer");
    showFaults([`${whyLost(error)}${outdated ? "" : ` What you see is from ${moment(loadedAt)}.`}`]);
    dueAt = 0;
  }

  /** @param {boolean} forced */
  async function refresh(forced) {
    current.abort();
    clearTimeout(timer);
    const { signal } = (current = new AbortController());
    let wait = retryAfter;
    try {
      wait = await load(forced, signal);
    } catch (error) {
      if (signal.aborted) return;
      showLost(error);
    }
    byId("board").ariaBusy = "false";
    timer = setTimeout(() => document.hidden || refresh(false), wait);
  }

  function reload() {
    byId("board").ariaBusy = "true";
    follow();
    refresh(true);
  }
  document.addEventListener("visibilitychange", () => document.hidden || refresh(byId("board").ariaBusy === "true"));
  addEventListener("popstate", reload);
  addEventListener(silencesChanged, reload);
  reload();
}

function start() {
  api.dashboard(dashboardUID()).then(run, (error) => {
    showFaults([`${whyLost(error)} The UI keeps trying.`]);
    setTimeout(start, retryAfter);
  });
}

byId("skip").addEventListener("click", (event) => {
  event.preventDefault();
  byId("board").focus();
});
start();
