// The alerts that are firing now, whatever the time range and filters.
// A bar of fixed height names them. The list below it changes its height only when the reader asks, so the UI never jumps.

/** @import { Child } from "./dom.js" */
/** @import { Alert, Labels } from "./types.js" */

import { linkTo } from "./address.js";
import { button, el, update } from "./dom.js";
import { age } from "./format.js";
import { runbookLink } from "./links.js";
import { createSilenceList, isSilenced, silenceAction, silenceNote } from "./silences.js";

/**
 * Critical ones come first. The watchdog always fires, and has no severity.
 * @param {Alert[]} alerts
 */
export function firing(alerts) {
  /** @param {Alert} alert */
  const order = ({ labels }) => `${labels.severity === "critical" ? 0 : 1} ${labels.alertname} ${JSON.stringify(labels)}`;
  return alerts.filter(({ state, labels }) => state === "firing" && labels.severity !== "none").sort((a, b) => order(a).localeCompare(order(b)));
}

/**
 * An annotation's link may name Grafana or another host. The same view is here too.
 * @type {(text: string, pattern: RegExp, address: string | undefined) => Child}
 */
function ownLink(text, pattern, address = "") {
  const path = pattern.exec(address)?.[0];
  return path && el("a", { href: linkTo(path), "data-key": path }, text);
}

/** The alerts whose reason and fix the Findings view gives. */
const withFindings = ["ClaudeCacheBroken", "ClaudeToolLoop"];

/** @param {string} address */
const rangeOf = (address = "") => [...new URLSearchParams(address.split("?")[1])].filter(([name]) => name === "from" || name === "to");

/** @type {(labels: Labels, urls: {calls_url?: string, dashboard_url?: string}) => Child[]} */
export const alertLinks = (labels, { calls_url, dashboard_url }) => [
  ownLink("Calls", /\/calls\?.*$/, calls_url),
  withFindings.includes(labels.alertname) && el("a", { href: linkTo("/findings", [...rangeOf(calls_url), ["job", labels.job]]) }, "Findings"),
  ownLink("Dashboard", /\/d\/stopscope-[a-z]+(\?.*)?$/, dashboard_url),
  runbookLink(labels.alertname, "Runbook"),
];

/** @type {(labels: Labels, when: string) => HTMLElement} */
export const alertHead = ({ alertname, severity, layer, ...others }, when) => el("p", { class: "head" },
  el("strong", {}, alertname),
  el("span", { class: severity === "critical" ? "severity critical" : "severity" }, severity),
  el("span", { class: "quiet" }, [`${layer} layer`, ...Object.entries(others).map((pair) => pair.join(" ")), when].join(" · ")));

/** @type {(cause: string | undefined) => Child} */
export const likelyCause = (cause) => !!cause && el("p", { class: "cause" }, el("strong", {}, "Likely cause: "), cause);

/** @param {Alert} alert */
const keyOf = ({ labels }) => JSON.stringify(labels);

/**
 * @param {Alert} alert
 * @param {number} now
 */
function row(alert, now) {
  const { labels, annotations, activeAt } = alert;
  return el("li", { class: isSilenced(alert) ? "alert silenced" : "alert", "data-layer": labels.layer, "data-alert": keyOf(alert) },
    el("div", {},
      alertHead(labels, `for ${age(now - Date.parse(activeAt))}`),
      el("p", {}, annotations.summary),
      silenceNote(alert),
      likelyCause(annotations.likely_cause)),
    el("p", { class: "links" }, ...alertLinks(labels, annotations), silenceAction(alert)));
}

/**
 * What an alert is about: its budget or job, its model, and each label by which it differs from another of that name.
 * @type {(alert: Alert, all: Alert[]) => string}
 */
function subject({ labels }, all) {
  const main = labels.budget ? "budget" : "job";
  const namesakes = all.filter((other) => other.labels.alertname === labels.alertname && other.labels[main] === labels[main]);
  const differences = Object.entries(labels).filter(([name, value]) => name !== "model" && namesakes.some((other) => other.labels[name] !== value));
  return [labels[main], labels.model, ...differences.map((pair) => pair.join(" "))].filter(Boolean).join(" · ");
}

const hiddenKey = "stopscope-hidden-alerts";

/** @param {HTMLElement} parent */
export function createAlerts(parent) {
  const state = el("p", { class: "state", role: "status" }), names = el("div", { class: "names" });
  const list = el("ul", { id: "alert-list", hidden: true });
  const toggle = button({ class: "toggle", "aria-controls": list.id }, () => {
    fit(list.hidden || isCutOff());
    // Each view is a page of its own, and the same alerts stay hidden on the next.
    sessionStorage.setItem(hiddenKey, list.hidden ? (shown ?? []).map(keyOf).join() : "");
  });
  const silences = createSilenceList();
  parent.append(el("div", { class: "bar" }, state, names, silences.node, toggle), list);
  /** @type {Alert[] | undefined} */
  let shown;

  const isCutOff = () => list.scrollHeight > list.clientHeight + 1;

  /**
   * @param {boolean} open
   * @param {number} tallest
   */
  function fit(open, tallest = Infinity) {
    list.hidden = !open;
    list.style.height = "";
    if (open) list.style.height = `${Math.min(tallest, list.getBoundingClientRect().height)}px`;
    label();
  }

  function label() {
    toggle.hidden = list.hidden && !shown?.length;
    toggle.ariaExpanded = String(!list.hidden);
    update(toggle, list.hidden ? "Details" : isCutOff() ? "Show all" : "Hide");
  }

  /** @param {Alert} alert */
  const name = (alert) => button({ class: isSilenced(alert) && "silenced", "data-layer": alert.labels.layer, "data-key": keyOf(alert) }, () => {
    fit(true);
    list.querySelector(`[data-alert="${CSS.escape(keyOf(alert))}"]`)?.scrollIntoView({ block: "nearest" });
  }, el("strong", {}, alert.labels.alertname), ` ${subject(alert, shown ?? [])}`, isSilenced(alert) && " (silenced)");

  let width = innerWidth;
  addEventListener("resize", () => width !== (width = innerWidth) && fit(!list.hidden));

  return {
    /**
     * @param {Alert[] | undefined} alerts Undefined keeps those on show.
     * @param {number} now
     * @param {string} doubt Why the alerts may be out of date, which must not look like calm.
     */
    show(alerts, now, doubt) {
      const first = shown === undefined;
      if (alerts && !parent.hidden) silences.refresh();
      shown = alerts ?? shown;
      const all = shown ?? [];
      state.className = doubt ? "state unknown" : all.length ? "state firing" : "state calm";
      update(state, doubt ? `Alerts are not known: ${doubt}.` : all.length ? `${all.length} firing` : "No alert is firing.");
      update(names, ...all.map(name));
      update(list, ...all.map((alert) => row(alert, now)));
      const news = first && all.length > 0 && sessionStorage.getItem(hiddenKey) !== all.map(keyOf).join();
      if (news && matchMedia("(width >= 760px)").matches) fit(true, innerHeight / 3);
      else label();
    },
  };
}
