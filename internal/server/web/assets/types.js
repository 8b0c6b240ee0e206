// The parts of Grafana's dashboard JSON, and of the exporter's answers, that the UI reads.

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
 * @property {boolean} [transparent] Set on a notification, which shows only when it has something to say.
 * @property {string} [interval] The shortest step.
 * @property {{expr: string, instant: boolean, legendFormat?: string}[]} targets
 * @property {{defaults: Field, overrides: Override[]}} fieldConfig
 * @property {{textMode?: string}} [options]
 * @property {{options: {renameByName: Record<string, string>}}[]} [transformations]
 */

/**
 * @typedef {object} Field
 * @property {string} unit
 * @property {string} noValue
 * @property {number} [decimals]
 * @property {number} [max] The value that fills a bar of a ranking.
 * @property {Colour} [color]
 * @property {{steps: {value: number | null, color: string}[]}} [thresholds]
 * @property {{options: Record<string, {text: string}>}[]} [mappings]
 * @property {{url: string}[]} [links]
 * @property {{drawStyle?: string, fillOpacity?: number, axisSoftMax?: number, stacking?: {mode: string}}} [custom]
 */

/** @typedef {{mode: string, fixedColor?: string}} Colour */
/** @typedef {{matcher: {id: string, options: string}, properties: {value?: Colour}[]}} Override */
/** @typedef {Record<string, string>} Labels */

/** @typedef {{from: number, to: number}} Range In milliseconds, as every time here is. */
/** @typedef {{start: number, step: number, count: number}} Grid The times at which a query is evaluated. */
/** @typedef {{labels: Labels, values: (number | null)[]}} Result A value for each time of a grid. */
/** @typedef {Result & {name: string}} Series */
/** @typedef {{series: Series[], grid: Grid, range: Range, episodes: Episode[]}} PanelData */
/** @typedef {(data: PanelData) => void} Draw */

/** @typedef {{state: string, activeAt: string, labels: Labels, annotations: Labels}} Alert */

/**
 * @typedef {object} Episode One alert, from when it fired until it ended.
 * @property {string} id
 * @property {Labels} labels
 * @property {string} start
 * @property {string} [end]
 * @property {string} summary
 * @property {string} [peak]
 * @property {boolean} [recovering]
 * @property {string} [likely_cause]
 * @property {number} [calls]
 * @property {number} [cost_usd]
 * @property {boolean} [partial] The calls and the cost are lower bounds.
 * @property {string} [calls_url]
 * @property {string} [dashboard_url]
 * @property {{author: string, reason: string, since: string, until: string}[]} silences
 * @property {{receiver: string, firing: string, resolved?: string}[]} deliveries
 */

/** @typedef {{name: string, title: string, description: string, active: boolean, scripted: boolean, next: string}} Incident */

/**
 * @typedef {object} Status
 * @property {number} now
 * @property {string} proxyUrl
 * @property {boolean} simulated
 * @property {boolean} history Whether there are dashboards and alerts.
 * @property {boolean} calls Whether there is a call log.
 * @property {string} [runbookUrl]
 * @property {string} [halted] Why nothing in the UI is live.
 * @property {string[]} [faults]
 * @property {string} [traceUrl]
 * @property {boolean} readOnly Whether the reader is a viewer, who may not silence.
 * @property {Incident[]} [incidents]
 */

/**
 * @typedef {object} View What stands below the alerts.
 * @property {"history" | "calls"} needs
 * @property {(now: number, simulated: boolean) => {warnings: string[], refreshAfter: number}} show Makes the controls follow the address.
 * @property {(status: Status, signal: AbortSignal) => Promise<void>} load
 */

/** @typedef {[field: string, value: string]} Filter A field that ends in ! must not have the value. */

/**
 * @typedef {object} Coverage What an answer of the log lacks.
 * @property {string} from
 * @property {string} to
 * @property {boolean} short Whether that is less than the range that was asked for.
 * @property {number} dropped
 * @property {number} [waiting]
 * @property {{from: string, to: string}[]} [gaps] Unclean stops, in which an unknown number of calls were lost.
 * @property {boolean} folded
 */

/**
 * @typedef {Record<"input_tokens" | "output_tokens" | "cache_read_tokens" | "cache_write_5m_tokens" | "cache_write_1h_tokens" |
 *   "unpriced_tokens" | "cost_usd", number>} Usage
 */

/**
 * @typedef {Usage & Record<"model" | "kind" | "billed", string> & Partial<Record<"category" | "phase" | "result", string>> &
 *   {tools?: {name: string, requests: number}[]}} Attempt
 */

/**
 * @typedef {Usage & Record<"status" | "declines" | "duration_ms" | "first_chunk_ms" | "wasted_usd", number> &
 *   Record<"truncated" | "retry" | "incomplete_usage", boolean> & {attempts: Attempt[]} &
 *   Record<"id" | "time" | "job" | "version" | "user" | "workspace" | "model" | "operation" | "outcome" | "stop_reason" | "error_class" |
 *   "error_type" | "cause" | "category" | "fallback" | "request_id" | "trace_id" | "batch_id" | "custom_id" | "session" |
 *   "served_model" | "fallback_via" | "anomaly" | "conversation" | "parent" | "link" | "cache_miss" | "mistake", string>} Call
 */

/**
 * @typedef {Usage & Record<"calls" | "answers" | "errors" | "refusals" | "model_refusals" | "truncated" | "incomplete" | "wasted_usd" |
 *   "subscription_cost_usd", number> & Partial<Record<"p50_ms" | "p95_ms" | "p99_ms", number | null>>} Sums
 */

/** @typedef {Sums & {other?: true} & Record<string, string | number>} Row It also has the value of each field that it is grouped by. */
/** @typedef {{rows: Row[], total: Sums, groups: number, coverage: Coverage, notes?: string[]}} Totals */
/** @typedef {Record<string, string[]>} FilterMap Filters by field, as the API gives them. */
/** @typedef {{summary: string, filters: FilterMap}} Cause */
/** @typedef {{summary: string, causes: Cause[], partial: boolean, before_from: string, from: string, to: string}} Explanation */

export {};
