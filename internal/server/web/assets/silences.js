// Starts, shows and ends silences.

/** @import { Child } from "./dom.js" */
/** @import { Alert, Labels } from "./types.js" */

/** @typedef {{id: string, match: Labels, exact?: boolean, author?: string, reason: string, until: string}} Silence */

import * as api from "./api.js";
import { button, el, update } from "./dom.js";
import { moment } from "./format.js";
import { day, hour, minute } from "./time.js";

/** The event that the window gets when a silence has been started or ended here. */
export const silencesChanged = "silenceschanged";

const lengths = { "1 hour": hour, "4 hours": 4 * hour, "1 day": day, "1 week": 7 * day };

/** @param {Labels} labels */
const describe = ({ alertname, layer: _, ...others }) => [alertname, ...Object.entries(others).map((pair) => pair.join(" "))].filter(Boolean).join(" · ");

/** @param {string | undefined} author */
export const by = (author) => (author ? ` by ${author}` : "");

/** @param {number} time */
const asLocalInput = (time) => new Date(time - new Date(time).getTimezoneOffset() * minute).toISOString().slice(0, 16);

/** @type {(title: string, ...children: Child[]) => HTMLDialogElement} */
function openDialog(title, ...children) {
  const dialog = el("dialog", { class: "card silencing", "aria-label": title }, el("h2", {}, title), ...children);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** @type {(change: () => Promise<unknown>, failure: HTMLElement, done: () => void) => Promise<void>} */
async function apply(change, failure, done) {
  try {
    await change();
    done();
  } catch (error) {
    update(failure, `That failed: ${api.reason(error)}.`);
  }
  dispatchEvent(new Event(silencesChanged));
}

/** @param {Labels} labels */
function askFor(labels) {
  const reason = el("input", { required: true, maxlength: 500 }), failure = el("p", { role: "alert" });
  const until = el("input", { type: "datetime-local", required: true, value: asLocalInput(Date.now() + hour) });
  const submit = el("button", { class: "action" }, "Silence");
  const form = el("form", {},
    el("p", { class: "quiet" }, describe(labels)),
    el("p", {}, "This alert, and no other, sends no notification until the silence ends. It stays in the UI."),
    el("label", {}, "Reason", reason),
    el("label", {}, "Until", until),
    el("p", { class: "buttons" }, ...Object.entries(lengths).map(([name, span]) =>
      button({ class: "copy" }, () => (until.value = asLocalInput(Date.now() + span)), name))),
    failure,
    el("p", { class: "buttons" }, submit, button({ class: "action" }, () => dialog.close(), "Cancel")));
  const dialog = openDialog("Silence this alert", form);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    submit.disabled = true;
    await apply(() => api.addSilence({ match: labels, exact: true, reason: reason.value, until: new Date(until.value).toISOString() }), failure, () => dialog.close());
    submit.disabled = false;
  });
}

/** @param {Silence[]} silences */
function list(silences) {
  const failure = el("p", { role: "alert" });
  const dialog = openDialog("Silences", ...silences.map(({ id, match, author, reason, until }) => {
    // An ended silence keeps its row, or the next would move under a double click.
    const end = button({ class: "action admin" }, async () => {
      end.disabled = true;
      await apply(() => api.endSilence(id), failure, () => update(end, "Ended"));
      end.disabled = end.textContent === "Ended";
    }, "End");
    return el("div", { class: "silence" }, el("p", {}, el("strong", {}, describe(match)), el("br"), `Until ${moment(Date.parse(until))}${by(author)}: ${reason}`), end);
  }), failure, el("p", { class: "buttons" }, button({ class: "action", autofocus: true }, () => dialog.close(), "Close")));
}

/** @param {Alert} alert */
export const isSilenced = ({ annotations }) => !!annotations.silenced_until;

/** @type {(alert: Alert) => Child} */
export const silenceNote = (alert) => isSilenced(alert) &&
  el("p", {}, el("strong", {}, `Silenced until ${moment(Date.parse(alert.annotations.silenced_until))}${by(alert.annotations.silenced_by)}: `), alert.annotations.silence_reason);

/** @type {(alert: Alert) => Child} */
export const silenceAction = (alert) => !isSilenced(alert) &&
  button({ class: "toggle admin", "data-key": `silence ${JSON.stringify(alert.labels)}` }, () => askFor(alert.labels), "Silence");

/** The button that lists every silence, since one may outlast its alert and hide the next. */
export function createSilenceList() {
  /** @type {Silence[]} */
  let known = [];
  const node = button({ class: "toggle", hidden: true }, () => list(known));
  return {
    node,
    async refresh() {
      known = await api.silences().catch(() => known); // The banner says why.
      node.hidden = !known.length;
      update(node, known.length === 1 ? "1 silence" : `${known.length} silences`);
    },
  };
}
