// Links that the exporter's flags may point elsewhere: the runbooks, and the trace viewer.

/** @import { Status } from "./types.js" */

import { linkTo } from "./address.js";
import { byId, el } from "./dom.js";

let runbooks = linkTo("/runbooks"), traceTemplate = "";

/** @param {string} address */
const ifHTTP = (address = "") => (/^https?:\/\//i.test(address) ? address : "");

/** @param {Status} status */
export function configureLinks({ runbookUrl, traceUrl }) {
  runbooks = ifHTTP(runbookUrl) || linkTo("/runbooks");
  traceTemplate = ifHTTP(traceUrl);
  byId("runbooks").setAttribute("href", runbooks);
}

/** @type {(alertname: string, text: string) => HTMLElement} */
export const runbookLink = (alertname, text) =>
  el("a", { href: `${runbooks}#${encodeURIComponent(alertname.toLowerCase())}`, "data-key": alertname }, text);

/**
 * Empty if no trace viewer is set.
 * @param {string} id
 */
export const traceURL = (id) => traceTemplate.replaceAll("{trace_id}", encodeURIComponent(id));
