// How to send calls through Stopscope. It stands in for the dashboards until the first one arrives.

import { copyButton, el, update } from "./dom.js";

/**
 * @param {string} proxy
 * @returns {[title: string, note: string, code: string][]}
 */
const recipes = (proxy) => [
  ["Claude Code", "The official SDKs read the first variable too. The second keeps tool search on behind a proxy.",
    `export ANTHROPIC_BASE_URL=${proxy}\nexport ENABLE_TOOL_SEARCH=true\nclaude`],
  ["Python", "The key stays with your program. The proxy passes it on and keeps nothing.",
    `import anthropic\n\nclient = anthropic.Anthropic(base_url="${proxy}")`],
  ["TypeScript", "Streams pass through event by event.",
    `import Anthropic from "@anthropic-ai/sdk";\n\nconst client = new Anthropic({ baseURL: "${proxy}" });`],
  ["Go", "Through the proxy, as in the other languages.",
    `client := anthropic.NewClient(\n\toption.WithBaseURL("${proxy}"),\n)`],
  ["Go, without the proxy", `Wrap the transport, and run with OTEL_EXPORTER_OTLP_ENDPOINT=${location.origin}. This also works with Bedrock and Vertex AI.`,
    `import (
\t"github.com/stopscope/stopscope/instrument"
\t"github.com/stopscope/stopscope/instrument/otlp"
)

shutdown, err := otlp.Setup(ctx)
if err != nil {
\tlog.Fatal(err)
}
defer shutdown(ctx)

base := http.DefaultTransport.(*http.Transport).Clone()
base.ResponseHeaderTimeout = 10 * time.Minute
client := anthropic.NewClient(option.WithHTTPClient(&http.Client{
\tTransport: instrument.NewTransport(base),
}))`],
];

/**
 * A proxy that listens on every address is reached by the name that this page was.
 * @param {string} proxyUrl
 */
const reachable = (proxyUrl) => proxyUrl.replace(/\/\/(0\.0\.0\.0|\[::\])?:/, `//${location.hostname}:`);

/**
 * @param {HTMLElement} parent
 * @param {{proxyUrl: string, simulated: boolean}} status
 * @param {boolean} waiting
 */
export function showConnect(parent, { proxyUrl, simulated }, waiting) {
  update(parent,
    el("h1", {}, waiting ? "Waiting for the first call" : "Connect a program"),
    el("p", { class: "quiet" },
      simulated && "This is the demo: run exporter serve for real calls. ",
      waiting && "The dashboards open by themselves about ten seconds after it. ",
      "Prompts, answers and keys are never stored."),
    el("div", { class: "recipes" }, ...recipes(reachable(proxyUrl || "http://127.0.0.1:4380")).map(([title, note, code]) =>
      el("section", { class: "card" },
        el("header", {}, el("h2", {}, title), copyButton(`Copy the code for ${title}`, code)),
        el("p", { class: "quiet" }, note),
        el("pre", {}, el("code", {}, code))))));
}
