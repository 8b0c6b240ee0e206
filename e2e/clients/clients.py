"""Asks once for a whole answer and once for a stream, with a real client that only its environment sets up."""

import json
import sys
from collections.abc import Callable

MODEL = "claude-opus-5"
BEDROCK_MODEL = "global.anthropic.claude-opus-5-v1:0"
PROFILE_ARN = "arn:aws:bedrock:eu-west-1:123456789012:inference-profile/" + BEDROCK_MODEL
QUESTION = {"max_tokens": 16, "messages": [{"role": "user", "content": "Hi"}]}
CONVERSATION = [{"role": "user", "content": [{"text": "Hi"}]}]
INVOCATION = json.dumps({"anthropic_version": "bedrock-2023-05-31", **QUESTION})


def messages(client_class: str, model: str) -> list[str]:
    import anthropic

    client = getattr(anthropic, client_class)(max_retries=0)
    whole = client.messages.create(model=model, **QUESTION).content[0].text
    with client.messages.stream(model=model, **QUESTION) as stream:
        return [whole, "".join(stream.text_stream)]


def chat() -> list[str]:
    import openai

    completions = openai.OpenAI(max_retries=0).chat.completions
    whole = completions.create(model=MODEL, **QUESTION).choices[0].message.content
    chunks = completions.create(model=MODEL, stream=True, stream_options={"include_usage": True}, **QUESTION)
    return [whole, "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)]


def converse(model: str) -> list[str]:
    import boto3

    client = boto3.client("bedrock-runtime")
    whole = client.converse(modelId=model, messages=CONVERSATION)["output"]["message"]["content"][0]["text"]
    events = client.converse_stream(modelId=model, messages=CONVERSATION)["stream"]
    return [whole, "".join(e["contentBlockDelta"]["delta"]["text"] for e in events if "contentBlockDelta" in e)]


def invoke() -> list[str]:
    import boto3

    client = boto3.client("bedrock-runtime")
    whole = json.load(client.invoke_model(modelId=BEDROCK_MODEL, body=INVOCATION, trace="ENABLED")["body"])
    chunks = client.invoke_model_with_response_stream(modelId=BEDROCK_MODEL, body=INVOCATION)["body"]
    events = [json.loads(chunk["chunk"]["bytes"]) for chunk in chunks]
    return [whole["content"][0]["text"], "".join(e["delta"]["text"] for e in events if e["type"] == "content_block_delta")]


CLIENTS: dict[str, Callable[[], list[str]]] = {
    "anthropic": lambda: messages("Anthropic", MODEL),
    "anthropic-bedrock": lambda: messages("AnthropicBedrock", BEDROCK_MODEL),
    "openai": chat,
    "converse": lambda: converse(BEDROCK_MODEL),
    "converse-arn": lambda: converse(PROFILE_ARN),
    "invoke": invoke,
}

if __name__ == "__main__":
    print(*CLIENTS[sys.argv[1]](), sep="\n")
