"""Runs the SDK's own tool loop, and then asks one more question."""

import anthropic


@anthropic.beta_tool
def look_up(topic: str) -> str:
    """Looks up TEXT-CANARY."""
    return f"TEXT-CANARY on {topic}: café"


client = anthropic.Anthropic()
request = {"model": "claude-opus-5", "max_tokens": 100, "system": "TEXT-CANARY rules"}
messages = [{"role": "user", "content": "TEXT-CANARY question"}]
runner = client.beta.messages.tool_runner(**request, messages=list(messages), tools=[look_up])
for answer in runner:
    messages.append({"role": "assistant", "content": answer.content})
    if results := runner.generate_tool_call_response():
        messages.append(results)
messages.append({"role": "user", "content": "TEXT-CANARY, and then?"})
client.beta.messages.create(**request, messages=messages, tools=[look_up.to_dict()])
