// The parts of Grafana's dashboard JSON, and of the exporter's answers, that the page reads.

/**
 * @typedef {object} Dashboard
 * @property {string} uid
 * @property {string} title
 * @property {string} description
 * @property {string} refresh
 * @property {{from: string, to: string}} time
 * @property {{title: string, url: string}[]} links
 * @property {{list: Variable[]}} templating
 * @property {Panel[]} panels
 */

/**
 * @typedef {object} Variable
 * @property {"datasource" | "query" | "custom"} type
 * @property {string} name
 * @property {string} label
 * @property {string} query
 * @property {string} [allValue]
 */

/**
 * @typedef {object} Panel
 * @property {"row" | "stat" | "timeseries" | "bargauge" | "table"} type
 * @property {number} id
 * @property {string} title
 * @property {string} description
 * @property {{w: number, h: number}} gridPos
 * @property {number} [maxDataPoints]
 * @property {boolean} [transparent] Set on a notice, which shows only when it has something to say.
 * @property {string} [interval] The shortest step.
 * @property {{expr: string, instant: boolean, legendFormat?: string}[]} targets
 * @property {{defaults: Field, overrides: Override[]}} fieldConfig
 * @property {{options: {renameByName: Record<string, string>}}[]} [transformations]
 */

/**
 * @typedef {object} Field
 * @property {string} unit
 * @property {string} noValue
 * @property {number} [decimals]
 * @property {Colour} [color]
 * @property {{steps: {value: number | null, color: string}[]}} [thresholds]
 * @property {{options: Record<string, {text: string}>}[]} [mappings]
 * @property {{url: string}[]} [links]
 * @property {{drawStyle?: string, fillOpacity?: number, axisSoftMax?: number, stacking?: {mode: string}}} [custom]
 */

/** @typedef {{mode: string, fixedColor?: string}} Colour */
/** @typedef {{matcher: {options: string}, properties: {value: Colour}[]}} Override */
/** @typedef {Record<string, string>} Labels */

/** @typedef {{from: number, to: number}} Range In milliseconds, as every time here is. */
/** @typedef {{start: number, step: number, count: number}} Grid The times at which a query is evaluated. */
/** @typedef {{labels: Labels, values: (number | null)[]}} Result A value for each time of a grid. */
/** @typedef {Result & {name: string}} Series */
/** @typedef {{series: Series[], grid: Grid, range: Range}} PanelData */
/** @typedef {(data: PanelData) => void} Draw */

/** @typedef {{state: string, activeAt: string, labels: Labels, annotations: Labels}} Alert */
/** @typedef {{name: string, title: string, description: string, active: boolean}} Incident */

/**
 * @typedef {object} CallEvent
 * @property {string} time
 * @property {"refusal" | "spend_limit"} kind
 * @property {string} [provider]
 * @property {string} [operation]
 * @property {string} [model]
 * @property {string} [workspace]
 * @property {string} [category]
 * @property {string} [phase]
 * @property {string} [billed]
 * @property {string} [result]
 * @property {string} [cause]
 * @property {number} [status]
 * @property {string} [requestId]
 * @property {string} [traceId]
 * @property {Labels} [labels]
 */

/**
 * @typedef {object} Status
 * @property {number} now
 * @property {string} proxyUrl
 * @property {boolean} simulated
 * @property {string[]} [trouble]
 * @property {CallEvent[]} [events]
 * @property {Incident[]} [incidents]
 */

export {};
