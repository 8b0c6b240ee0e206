// The UI's state is its address, in Grafana's parameters, so that a link shows the same view in both.

export const params = () => new URLSearchParams(location.search);

/** The path under which the UI is served, without its last slash. */
const prefix = new URL("..", import.meta.url).pathname.slice(0, -1);

/**
 * The address of one of the exporter's routes, such as /calls.
 * @type {(route: string, query?: string[][] | URLSearchParams) => string}
 */
export function linkTo(route, query = []) {
  const search = String(new URLSearchParams(query));
  return prefix + route + (search && `?${search}`);
}

export const currentRoute = location.pathname.slice(prefix.length);

export const dashboardUID = () => /^\/d\/([^/]+)$/.exec(currentRoute)?.[1] ?? "stopscope-overview";

/**
 * The address with parameters set, or removed where they have no values.
 * @param {Record<string, string[]>} changes
 */
export function changed(changes) {
  const url = new URL(location.href);
  for (const [name, values] of Object.entries(changes)) {
    url.searchParams.delete(name);
    for (const value of values) url.searchParams.append(name, value);
  }
  return url.pathname + url.search;
}

/**
 * Changes the address, as a step that Back undoes.
 * @param {Record<string, string[]>} changes
 */
export function navigate(changes) {
  history.pushState(null, "", changed(changes));
  dispatchEvent(new PopStateEvent("popstate"));
}

/**
 * A dashboard's link, with the current time range and filters.
 * @param {string} url
 */
export const keepingView = (url) => linkTo(url.split("?")[0], params());
