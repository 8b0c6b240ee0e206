// The UI's views, and the tabs that lead from one to another with the same range and filters.

/** @import { Dashboard, View } from "./types.js" */

import { currentRoute, linkTo, params } from "./address.js";
import { createBoard } from "./board.js";
import { createBreakdown } from "./breakdown.js";
import { createBudgets } from "./budgets.js";
import { createCalls } from "./calls.js";
import { byId, el, update } from "./dom.js";
import { asVariables, filtersOf, timeParams } from "./selection.js";
import { asFilters } from "./variables.js";

/** @type {{path: string, title: string, create: (dashboard: Dashboard) => Omit<View, "name" | "path">}[]} The views of the call log. */
const logViews = [
  { path: "/calls", title: "Calls", create: createCalls },
  { path: "/breakdown", title: "Breakdown", create: createBreakdown },
  { path: "/budgets", title: "Budgets", create: createBudgets },
];

const logView = logViews.find(({ path }) => path === currentRoute);

/**
 * @param {Dashboard} dashboard The one to draw. A view of the log takes its usual range and refresh from the overview.
 * @returns {View}
 */
export function createView(dashboard) {
  if (logView) return { name: logView.title, path: logView.path, ...logView.create(dashboard) };
  return { name: dashboard.title.replace("Stopscope / ", ""), path: `/d/${dashboard.uid}`, ...createBoard(dashboard) };
}

/**
 * @param {Dashboard} dashboard
 * @param {string} current The path of the tab to mark.
 */
export function showTabs(dashboard, current) {
  const filters = logView ? filtersOf(params()) : asFilters(dashboard);
  const toLog = new URLSearchParams([...timeParams(), ...filters]);
  const toDashboard = logView ? new URLSearchParams([...timeParams(), ...asVariables(dashboard, filters)]) : params();
  /** @type {(title: string, path: string, query: URLSearchParams) => HTMLElement} */
  const tab = (title, path, query) =>
    el("a", { href: linkTo(path, query), "aria-current": path === current && "page", "data-key": path }, title);
  update(byId("tabs"),
    ...dashboard.links.map(({ title, url }) => tab(title, url.split("?")[0], toDashboard)),
    ...logViews.map(({ title, path }) => tab(title, path, toLog)));
}
