// Asks once for a whole answer and once for a stream, with a Vercel AI SDK provider that only its environment sets up.
import { bedrock } from "@ai-sdk/amazon-bedrock";
import { anthropic } from "@ai-sdk/anthropic";
import { generateText, streamText } from "ai";

const model = process.argv[2] === "bedrock" ? bedrock("global.anthropic.claude-opus-5-v1:0") : anthropic("claude-opus-5");
const question = { model, prompt: "Hi", maxOutputTokens: 16, maxRetries: 0 };

console.log((await generateText(question)).text);
console.log(await streamText(question).text);
