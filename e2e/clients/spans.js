// Makes each kind of call with the official SDK, whose spans go where the OTEL_* variables say. The prompt picks the API's answer.
import Anthropic from "@anthropic-ai/sdk";
import { OTLPTraceExporter as JSONExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { detectResources, envDetector } from "@opentelemetry/resources";
import { NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";

const exporter = process.argv[2] === "json" ? new JSONExporter() : new ProtobufExporter();
const provider = new NodeTracerProvider({ resource: detectResources({ detectors: [envDetector] }), spanProcessors: [new SimpleSpanProcessor(exporter)] });
provider.register();

const client = new Anthropic({ maxRetries: 0, openTelemetry: { traces: { contentMode: "content" } } });
/** @type {(kind: string) => Anthropic.MessageCreateParamsNonStreaming} */
const ask = (kind) => ({ model: "claude-opus-5", max_tokens: 16, system: "PRIVATE", messages: [{ role: "user", content: kind }] });

await provider.getTracer("app").startActiveSpan("checkout", async (span) => {
  for (const kind of ["answer", "refusal", "anonymous", "overloaded", "broke"]) {
    await client.messages.create(ask(kind)).catch((error) => console.log(error.status));
  }
  await client.messages.stream(ask("answer")).finalMessage();
  span.end();
});
await provider.shutdown();
