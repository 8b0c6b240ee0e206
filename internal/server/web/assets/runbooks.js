// Links to the runbooks: the team's own if the exporter was given their address, and else those that it serves.

import { byId, el } from "./dom.js";

let base = "/runbooks";

/** @param {string | undefined} address */
export function useRunbooks(address) {
  base = address && /^https?:\/\//i.test(address) ? address : "/runbooks";
  byId("runbooks").setAttribute("href", base);
}

/** @type {(alertname: string, text: string) => HTMLElement} */
export const runbookLink = (alertname, text) =>
  el("a", { href: `${base}#${encodeURIComponent(alertname.toLowerCase())}`, "data-key": alertname }, text);
