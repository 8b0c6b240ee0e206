// The UI's views, and the tabs that lead from one to another with the same range and filters.

/** @import { Dashboard, View } from "./types.js" */

import { currentRoute, linkTo, params } from "./address.js";
import { createBoard } from "./board.js";
import { createBreakdown } from "./breakdown.js";
import { createBudgets } from "./budgets.js";
import { createCalls } from "./calls.js";
import { createConversation } from "./conversation.js";
import { createConversations } from "./conversations.js";
import { byId, el, update } from "./dom.js";
import { createFindings } from "./findings.js";
import { createHistory } from "./history.js";
import { asVariables, filtersOf, timeParams } from "./selection.js";
import { asFilters } from "./variables.js";

/**
 * @typedef {object} Route A view that is no dashboard.
 * @property {string} path
 * @property {string} title
 * @property {(dashboard: Dashboard) => View} create
 * @property {string[]} [filters] The only fields that it can be filtered by.
 * @property {string} [under] The path of the tab that it belongs to, if it has none of its own.
 */

/** @type {Route[]} */
const routes = [
  { path: "/alerts", title: "Alerts", create: createHistory, filters: ["job"] },
  { path: "/findings", title: "Findings", create: createFindings, filters: ["job"] },
  { path: "/calls", title: "Calls", create: createCalls },
  { path: "/conversations", title: "Conversations", create: createConversations },
  { path: "/conversation", title: "Conversation", create: createConversation, under: "/conversations" },
  { path: "/breakdown", title: "Breakdown", create: createBreakdown },
  { path: "/budgets", title: "Budgets", create: createBudgets },
];

const route = routes.find(({ path }) => path === currentRoute);

/**
 * @param {Dashboard} dashboard The one to draw. Any other view takes its usual range and refresh from the overview.
 * @returns {View & {name: string, tab: string}}
 */
export function createView(dashboard) {
  if (route) return { name: route.title, tab: route.under ?? route.path, ...route.create(dashboard) };
  return { name: dashboard.title.replace("Stopscope / ", ""), tab: `/d/${dashboard.uid}`, ...createBoard(dashboard) };
}

/**
 * @param {Dashboard} dashboard
 * @param {string} current The path of the tab to mark.
 */
export function showTabs(dashboard, current) {
  const filters = !route ? asFilters(dashboard) : route.under ? [] : filtersOf(params());
  const toDashboard = route ? [...timeParams(), ...asVariables(dashboard, filters)] : [...params()];
  /** @type {(title: string, path: string, query: string[][]) => HTMLElement} */
  const tab = (title, path, query) => el("a", { href: linkTo(path, query), "aria-current": path === current && "page", "data-key": path }, title);
  update(byId("tabs"),
    ...dashboard.links.map(({ title, url }) => tab(title, url.split("?")[0], toDashboard)),
    ...routes.filter(({ under }) => !under).map(({ title, path, filters: only }) =>
      tab(title, path, [...timeParams(), ...filters.filter(([field]) => only?.includes(field) ?? true)])));
}
