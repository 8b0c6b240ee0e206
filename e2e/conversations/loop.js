// Runs the SDK's own tool loop, streamed, and then asks one more question. The loop keeps its history in a thread.
import Anthropic from "@anthropic-ai/sdk";
import { betaTool } from "@anthropic-ai/sdk/helpers/beta/json-schema";

const lookUp = betaTool({
  name: "look_up",
  description: "Looks up TEXT-CANARY.",
  inputSchema: { type: "object", properties: { topic: { type: "string" } } },
  run: ({ topic }) => `TEXT-CANARY on ${topic}: café`,
});
const client = new Anthropic();
const request = { model: "claude-opus-5", max_tokens: 100, system: "TEXT-CANARY rules", tools: [lookUp] };

const thread = client.beta.messages.thread({ ...request, messages: [{ role: "user", content: "TEXT-CANARY question" }] });
await thread.toolRunner({ stream: true }).runUntilDone();
await thread.send({ role: "user", content: "TEXT-CANARY, and then?" });
