// Starts the page and keeps it fresh.

/** @import { Dashboard } from "./types.js" */

import { dashboardUID } from "./address.js";
import { firing, showAlerts } from "./alerts.js";
import * as api from "./api.js";
import { createBoard } from "./board.js";
import { showConnect } from "./connect.js";
import { createDemo } from "./demo.js";
import { byId, el, update } from "./dom.js";
import { moment } from "./format.js";
import { day, second } from "./time.js";

/** How soon to look again while waiting for the first call, or for the exporter. */
const retryAfter = 3 * second;

const storageOff = "This exporter runs with --storage.disabled, so it has no dashboards or alerts of its own. " +
  "Its metrics are at /metrics, and wherever it sends them by OTLP.";

/**
 * A failure counts as yes, since the panels then say what is wrong.
 * @type {(now: number, signal: AbortSignal) => Promise<boolean>}
 */
const anyTraffic = (now, signal) =>
  api.labelValues("job", "claude_requests_total", { from: 0, to: now + day }, signal).then((jobs) => jobs.length > 0, () => !signal.aborted);

/** @param {string[]} sentences */
const showTrouble = (sentences) => update(byId("trouble"), ...sentences.map((text) => el("p", { class: "banner" }, text)));

/** @param {Dashboard} dashboard */
function run(dashboard) {
  const name = dashboard.title.replace("Stopscope / ", "");
  const board = createBoard(dashboard), showDemo = createDemo(byId("demo"), refresh);
  let current = new AbortController(), timer = 0, updatedAt = 0, hadTraffic = false;

  /**
   * Returns the time until the next refresh.
   * @param {AbortSignal} signal
   */
  async function load(signal) {
    const status = await api.status(signal);
    const { range, faults, refreshAfter } = board.show(status);
    byId("simulated").hidden = byId("demo").hidden = !status.simulated;
    showDemo(status.incidents ?? []);

    let stored = true;
    const alerts = await api.alerts(signal).then(firing, (error) => {
      stored = !(error instanceof api.NotFound);
      faults.push(stored ? `Alerts cannot be read: ${api.reason(error)}` : storageOff);
      return undefined;
    });
    if (alerts) hadTraffic ||= await anyTraffic(status.now, signal);
    signal.throwIfAborted();
    const waiting = alerts !== undefined && !hadTraffic;
    const connecting = waiting || !stored || location.hash === "#connect";
    showTrouble([...(status.trouble ?? []), ...faults]);
    showAlerts(byId("alerts"), connecting && !alerts?.length ? undefined : alerts, status.now);
    document.title = `${alerts?.length ? `(${alerts.length} firing) ` : ""}${name} · Stopscope${status.simulated ? " (simulated)" : ""}`;
    board.showTabs(connecting ? "" : `/d/${dashboard.uid}`);
    byId("board").hidden = byId("heading").hidden = connecting;
    byId("connecting").hidden = !connecting;

    if (connecting) showConnect(byId("connecting"), status, waiting);
    else await board.load(range, signal);
    signal.throwIfAborted();
    updatedAt = status.now;
    update(byId("updated"), `Updated at ${moment(updatedAt)}. Times are in ${Intl.DateTimeFormat().resolvedOptions().timeZone}.`);
    return waiting ? retryAfter : refreshAfter;
  }

  async function refresh() {
    current.abort();
    clearTimeout(timer);
    const { signal } = (current = new AbortController());
    let wait = retryAfter;
    try {
      wait = await load(signal);
      document.body.classList.remove("stale");
    } catch (error) {
      if (signal.aborted) return;
      document.body.classList.add("stale");
      showTrouble([`The exporter does not answer: ${api.reason(error)}.${updatedAt ? ` What you see is from ${moment(updatedAt)}.` : ""}`]);
    }
    byId("board").ariaBusy = "false";
    // Counted from the end of a load, so that a slow store is never asked twice at once.
    if (wait <= day) timer = setTimeout(refreshWhenSeen, wait);
  }

  function refreshWhenSeen() {
    if (document.hidden) document.addEventListener("visibilitychange", refresh, { once: true });
    else refresh();
  }

  function reload() {
    byId("board").ariaBusy = "true";
    refresh();
  }
  board.showTabs(`/d/${dashboard.uid}`);
  addEventListener("popstate", reload);
  reload();
}

api.dashboard(dashboardUID()).then(run).catch((error) => showTrouble([`The dashboard could not be opened: ${api.reason(error)}`]));
