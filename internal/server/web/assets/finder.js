// Finds a call or a session by any of its ids, in all that the log keeps.

import { navigate, params } from "./address.js";
import * as api from "./api.js";
import { el } from "./dom.js";
import { conversationLink } from "./selection.js";

/** In the order that they are tried. The last two are the user's own text, which could look like any of the others. */
const fields = ["request_id", "id", "trace_id", "batch_id", "session", "custom_id"];

/** @type {(id: string, signal: AbortSignal) => Promise<string | undefined>} */
async function fieldWith(id, signal) {
  for (const field of fields) if ((await api.calls([[field, id], ["limit", "1"]], signal)).calls.length) return field;
  return undefined;
}

export function createFinder() {
  const input = el("input", { type: "search", placeholder: "Find an id or a session", "aria-label": "Find a request, record, trace, batch, session or custom id", required: true });
  const form = el("form", { class: "finder", role: "search" }, input);
  let search = new AbortController();
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    search.abort();
    const { signal } = (search = new AbortController()), id = input.value.trim();
    if (!id) return;
    form.ariaBusy = "true";
    try {
      // An id that no call has is shown as a request id, under which the list says so.
      const field = (await fieldWith(id, signal)) ?? fields[0], others = [...params().keys()].filter((name) => name !== "refresh");
      if (field === "session") location.assign(conversationLink(field, id));
      else navigate({ ...Object.fromEntries(others.map((name) => [name, []])), [field]: [id] });
    } catch (error) {
      if (signal.aborted) return;
      input.setCustomValidity(`The log could not be read: ${api.reason(error)}.`);
      input.reportValidity();
      input.addEventListener("input", () => input.setCustomValidity(""), { once: true });
    }
    form.ariaBusy = "false";
  });
  return form;
}
