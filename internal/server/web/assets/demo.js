// Marks the demo as simulated, says what its script is doing, and starts its incidents.

/** @import { Incident } from "./types.js" */

import { reason, startIncident } from "./api.js";
import { button, el, update } from "./dom.js";
import { age } from "./format.js";

/**
 * @param {Incident[]} incidents
 * @param {number} now
 */
function script(incidents, now) {
  const playing = incidents.filter(({ scripted }) => scripted).map(({ title }) => title);
  const [next] = incidents.toSorted((a, b) => Date.parse(a.next) - Date.parse(b.next));
  const coming = next ? `starts ${next.title} in ${age(Date.parse(next.next) - now)}.` : "";
  return playing.length ? `The script is playing ${playing.join(" and ")}, and ${coming}` : `The script ${coming}`;
}

/**
 * @param {HTMLElement} parent
 * @param {() => void} refresh
 * @returns {(incidents: Incident[], now: number) => void}
 */
export function createDemo(parent, refresh) {
  const buttons = el("div", { class: "incidents" }), plan = el("p", { class: "script" }), note = el("p", { class: "note", role: "status" });
  parent.append(el("p", {}, el("strong", {}, "Simulated traffic."), el("span", { class: "admin" }, " Start an incident:")), buttons, plan, note);

  /** @param {Incident} incident */
  async function start({ name, title, description }) {
    update(note, await startIncident(name).then(() => `You started ${title}. ${description}`, (error) => `${title} did not start: ${reason(error)}`));
    refresh();
  }

  return (incidents, now) => {
    update(buttons, ...incidents.map((incident) =>
      button({ class: "action admin", title: incident.description, "data-key": incident.name, "aria-pressed": String(incident.active) }, () => start(incident), incident.title)));
    update(plan, script(incidents, now));
  };
}
