// Marks the demo as simulated, and starts its incidents.

/** @import { Incident } from "./types.js" */

import { reason, startIncident } from "./api.js";
import { button, el, update } from "./dom.js";

/**
 * @param {HTMLElement} parent
 * @param {() => void} refresh
 * @returns {(incidents: Incident[]) => void}
 */
export function createDemo(parent, refresh) {
  const buttons = el("div", { class: "incidents" }), note = el("p", { class: "note", role: "status" });
  parent.append(el("p", {}, el("strong", {}, "Simulated traffic."), " No call reaches the real API. Start an incident:"), buttons, note);

  /** @param {Incident} incident */
  async function start({ name, title, description }) {
    update(note, await startIncident(name).then(() => description, (error) => `${title} did not start: ${reason(error)}`));
    refresh();
  }

  return (incidents) => update(buttons, ...incidents.map((incident) =>
    button({ class: "action", title: incident.description, "data-key": incident.name }, () => start(incident),
      incident.title, incident.active && el("span", { class: "running" }, "running"))));
}
