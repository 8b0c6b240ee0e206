// How to send calls through Stopscope. It stands in for the dashboards until the first one arrives.

import { linkTo } from "./address.js";
import { copyButton, el, update } from "./dom.js";

const otlpEndpoint = location.origin + linkTo("");

/**
 * @param {string} proxy
 * @param {string} job
 * @returns {[title: string, note: string, code: string][]}
 */
const recipes = (proxy, job, base = `${proxy}/job/${job}`) => [
  ["Python", "The key stays with your program. All of Anthropic's SDKs also read this address from ANTHROPIC_BASE_URL.",
    `import anthropic\n\nclient = anthropic.Anthropic(\n    base_url="${base}",\n)`],
  ["TypeScript", "Streams pass through event by event.",
    `import Anthropic from "@anthropic-ai/sdk";\n\nconst client = new Anthropic({\n  baseURL: "${base}",\n});`],
  ["Vercel AI SDK", "It needs /v1 at the end.", `export ANTHROPIC_BASE_URL=${base}/v1`],
  ["OpenAI's SDKs", "For Claude's Chat Completions endpoint. They need /v1 too.", `export OPENAI_BASE_URL=${base}/v1`],
  ["Claude Code", "The second variable keeps tool search on behind a proxy.",
    `export ANTHROPIC_BASE_URL=${base}\nexport ENABLE_TOOL_SEARCH=true\nclaude`],
  ["Claude Code, without the proxy", "It reports its own calls. Use this or the proxy, not both.",
    "export CLAUDE_CODE_ENABLE_TELEMETRY=1\nexport OTEL_LOGS_EXPORTER=otlp\nexport OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf\n" +
    `export OTEL_EXPORTER_OTLP_ENDPOINT=${otlpEndpoint}\nclaude`],
  ["Bedrock", "It needs an upstream, here named bedrock, with sign: sigv4. The first line is for boto3 and Vercel's provider.",
    `export AWS_ENDPOINT_URL_BEDROCK_RUNTIME=${proxy}/via/bedrock/job/${job}\nexport ANTHROPIC_BEDROCK_BASE_URL=${proxy}/via/bedrock/job/${job}`],
  ["Foundry", "It needs an upstream, here named foundry, whose URL ends in /anthropic.", `export ANTHROPIC_FOUNDRY_BASE_URL=${proxy}/via/foundry/job/${job}`],
  ["Go", "Through the proxy, as in the other languages.",
    `client := anthropic.NewClient(\n\toption.WithBaseURL("${base}"),\n)`],
  ["Any other client", "Headers name the job too, and say which release and user a call is from.",
    `POST ${proxy}/v1/messages\nStopscope-Job: ${job}\nStopscope-Version: v42\nStopscope-User: customer-1207`],
  ["Go, without the proxy", "Wrap the transport. This also works with Bedrock and Vertex AI.",
    `// Run with OTEL_SERVICE_NAME=${job} OTEL_LOGS_EXPORTER=otlp OTEL_EXPORTER_OTLP_ENDPOINT=${otlpEndpoint}
import (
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
 * A proxy that listens on every address is reached by the name that the UI was.
 * @param {string} proxyUrl
 */
const reachable = (proxyUrl) => proxyUrl.replace(/\/\/(0\.0\.0\.0|\[::\])?:/, `//${location.hostname}:`);

/**
 * @param {HTMLElement} parent
 * @returns {(status: {proxyUrl: string, simulated: boolean}, waiting: boolean, unread: boolean) => void}
 */
export function createConnect(parent) {
  const intro = el("div"), cards = el("div", { class: "recipes" }), name = el("input", { placeholder: "my-service", maxlength: 64, spellcheck: "false" });
  parent.append(intro, el("label", { class: "job" }, el("strong", {}, "Your service's name"), name,
    el("span", { class: "quiet" }, "It becomes the job, which has its own figures and alerts.")), cards,
    el("p", { class: "quiet" }, "Upstreams and keys are set in a file: see ", el("a", { href: linkTo("/docs/configuration") }, "Configuration"),
      ". With access control, a program that sends OTLP needs a token: see ", el("a", { href: linkTo("/docs/access") }, "Access"), "."));
  let proxy = "";

  function showRecipes() {
    // What is left needs no quoting in a URL, a shell or a string.
    const job = name.value.trim().replace(/[^\w.-]+/g, "-") || name.placeholder;
    update(cards, ...recipes(proxy, job).map(([title, note, code]) =>
      el("section", { class: "card" },
        el("header", {}, el("h2", {}, title), copyButton(`Copy the code for ${title}`, code)),
        el("p", { class: "quiet" }, note),
        el("pre", {}, el("code", {}, code)))));
  }
  name.addEventListener("input", showRecipes);

  return ({ proxyUrl, simulated }, waiting, unread) => {
    update(intro,
      el("h1", {}, waiting ? "Waiting for the first call" : "Connect a program"),
      el("p", { class: "quiet" },
        simulated && "This is the demo: run exporter serve for real calls. ",
        waiting && "The dashboards open by themselves about ten seconds after it. ",
        "Prompts, answers and keys are never stored."),
      unread && el("p", { class: "banner" },
        "Requests reach the proxy, but it passed them all on unread: none was a Claude call on a route that it knows. Compare your base URL with those below."));
    proxy = reachable(proxyUrl || "http://127.0.0.1:4380");
    showRecipes();
  };
}
