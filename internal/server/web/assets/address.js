// The page's state is its address, in Grafana's parameters, so that a link shows the same view in both.

export const params = () => new URLSearchParams(location.search);

export const dashboardUID = () => /^\/d\/([^/]+)$/.exec(location.pathname)?.[1] ?? "stopscope-overview";

/**
 * Sets parameters, or removes those with no values, as a step that Back undoes.
 * @param {Record<string, string[]>} changes
 */
export function navigate(changes) {
  const url = new URL(location.href);
  for (const [name, values] of Object.entries(changes)) {
    url.searchParams.delete(name);
    for (const value of values) url.searchParams.append(name, value);
  }
  history.pushState(null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
}

/**
 * A dashboard's link, with the current time range and filters.
 * @param {string} url
 */
export const keepingView = (url) => url.split("?")[0] + location.search;
