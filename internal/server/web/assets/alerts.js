// The alerts that are firing now, whatever the time range and filters.

/** @import { Alert } from "./types.js" */

import { el, update } from "./dom.js";
import { age } from "./format.js";

/** @type {(alertname: string, text: string) => HTMLElement} */
export const runbookLink = (alertname, text) =>
  el("a", { href: `/runbooks#${encodeURIComponent(alertname.toLowerCase())}`, "data-key": alertname }, text);

/**
 * Pages come first. The watchdog always fires, and has no severity.
 * @param {Alert[]} alerts
 */
export function firing(alerts) {
  /** @param {Alert} alert */
  const order = ({ labels }) => `${labels.severity === "critical" ? 0 : 1} ${labels.alertname} ${JSON.stringify(labels)}`;
  return alerts.filter(({ state, labels }) => state === "firing" && labels.severity !== "none").sort((a, b) => order(a).localeCompare(order(b)));
}

/**
 * The rule's link may name Grafana or another host. The same dashboard is here too.
 * @param {Alert} alert
 */
function dashboardLink({ annotations }) {
  const path = /\/d\/stopscope-[a-z]+(\?.*)?$/.exec(annotations.dashboard_url ?? "")?.[0];
  return path && el("a", { href: path, "data-key": path }, "Dashboard");
}

/**
 * @param {Alert} alert
 * @param {number} now
 */
function row(alert, now) {
  const { alertname, severity, layer, ...others } = alert.labels;
  const where = Object.entries(others).map(([name, value]) => `${name} ${value}`);
  return el("li", { class: "alert", "data-layer": layer },
    el("div", {},
      el("p", { class: "head" },
        el("strong", {}, alertname),
        el("span", { class: severity === "critical" ? "severity critical" : "severity" }, severity),
        el("span", { class: "quiet" }, [`${layer} layer`, ...where, `for ${age(now - Date.parse(alert.activeAt))}`].join(" · "))),
      el("p", {}, alert.annotations.summary)),
    el("p", { class: "links" }, dashboardLink(alert), runbookLink(alertname, "Runbook")));
}

/**
 * @param {HTMLElement} node
 * @param {Alert[] | undefined} alerts Undefined when they could not be read, which must not look like calm.
 * @param {number} now
 */
export function showAlerts(node, alerts, now) {
  if (alerts?.length) update(node, el("ul", {}, ...alerts.map((alert) => row(alert, now))));
  else update(node, alerts && el("p", { class: "calm" }, "No alert is firing."));
}
