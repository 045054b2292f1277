"""Ask for a required tool call as JSON, because llama.cpp cannot make every small model call one.

Without this, ace-framework gets no usable reply from SmolLM3, and would lose for that alone.
"""

import json


def as_json_request(request: dict) -> dict:
    """Keep the tools in the prompt, and let a schema force the reply to be a call of one."""
    calls, shared = [], {}
    # Left to choose, the skill manager searches for ever and stores nothing.
    adding = [tool for tool in request["tools"] if tool["function"]["name"] == "add_skill"]
    for tool in adding or request["tools"]:
        parameters = dict(tool["function"]["parameters"])
        shared |= parameters.pop("$defs", {})
        keys = {"name": {"const": tool["function"]["name"]}, "arguments": parameters}
        calls.append({"type": "object", "properties": keys, "required": list(keys)})
    schema = {"name": "call", "schema": {"anyOf": calls, "$defs": shared}}
    forced = {"type": "json_schema", "json_schema": schema}
    return {**request, "tool_choice": "none", "response_format": forced}


def as_tool_reply(reply: dict) -> dict:
    [choice] = reply["choices"]
    if choice["finish_reason"] != "stop":
        return reply
    call = json.loads(choice["message"]["content"])
    function = {"name": call["name"], "arguments": json.dumps(call["arguments"])}
    calls = [{"id": "call", "type": "function", "function": function}]
    message = {"role": "assistant", "content": None, "tool_calls": calls}
    return {**reply, "choices": [{**choice, "message": message, "finish_reason": "tool_calls"}]}
