// A disclosure that floats over the UI, and closes on Escape or when the reader turns elsewhere.

/** @import { Child } from "./dom.js" */

import { el } from "./dom.js";

/**
 * @param {string} kind
 * @param {HTMLElement} summary
 * @param {Child[]} content
 */
export function menu(kind, summary, ...content) {
  const sheet = el("div", { class: "sheet" }, ...content);
  const node = el("details", { class: `menu ${kind}` }, summary, sheet);
  node.addEventListener("toggle", () => {
    const { left } = node.getBoundingClientRect();
    const overflow = left + sheet.offsetWidth + 12 - document.documentElement.clientWidth;
    sheet.style.left = `${-Math.max(0, overflow)}px`;
  });
  node.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    node.open = false;
    summary.focus();
  });
  for (const type of ["pointerdown", "focusin"]) {
    document.addEventListener(type, (event) => {
      if (!event.composedPath().includes(node)) node.open = false;
    });
  }
  return node;
}
