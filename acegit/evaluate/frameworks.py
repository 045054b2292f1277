"""The results of the OpenAI Agents SDK, Pydantic AI and LangGraph, as an agent's plain fields.

None of these packages is a dependency. A result is known by its attributes.
"""

import inspect
import json
from collections.abc import Iterator, Mapping
from enum import Enum
from typing import Any

from acegit.data.feedback import Unreadable
from acegit.evaluate.user_code import awaited

Fields = dict[str, Any]

_PAUSED = "the run is paused or unfinished, so it has no answer"
_PARAMETERS = ("params_json_schema", "parameters_json_schema", "args")
_PYDANTIC_ROLES = {
    "system-prompt": "system",
    "user-prompt": "user",
    "text": "assistant",
    "thinking": "reasoning",
    "retry-feedback": "user",
}


def result_fields(result: Any) -> Fields:
    """Return any result of an agent under the keys `final_answer`, `messages` and so on."""
    fields = framework_fields(result)
    if fields:
        return fields
    return dict(result) if isinstance(result, Mapping) else {"final_answer": result}


def framework_fields(result: Any) -> Fields | None:
    """Return the fields of a framework's result, or None if this is something else."""
    if hasattr(result, "to_input_list"):
        return _openai_agents_run(result)
    if hasattr(result, "all_messages"):
        return _pydantic_ai_run(result)
    if hasattr(result, "interrupts") and hasattr(result, "value"):
        # LangGraph's `invoke(version="v2")` wraps the state, which may be the user's own class.
        state = result.value if isinstance(result.value, Mapping) else vars(result.value)
        return _langgraph_state({**state, "__interrupt__": result.interrupts})
    if _is_langchain_message(result):
        return _langgraph_state({"messages": [result]})
    messages = result.get("messages") if isinstance(result, Mapping) else None
    if isinstance(messages, list) and any(map(_is_langchain_message, messages)):
        return _langgraph_state(result)
    return None


def chat_messages(messages: object) -> object:
    """Return a list of messages as JSON that the chat readers of `acegit.data` understand."""
    if not isinstance(messages, list | tuple):
        return plain(messages)
    converted: list[object] = []
    for message in messages:
        if _is_langchain_message(message):
            converted.append(_langchain_message(message))
        elif getattr(message, "kind", None) in ("request", "response"):
            converted += _pydantic_ai_messages(message)
        else:
            converted.append(message)
    return plain(converted)


def tool_definitions(tools: object) -> object:
    """Return what a model is told of each tool, as JSON."""
    if not isinstance(tools, list | tuple):
        return plain(tools)
    return plain([_tool_definition(tool) for tool in tools])


def plain(value: object, *, keep_none: bool = False) -> object:
    """Convert to JSON's types. The model clients return pydantic models and dataclasses."""

    def convert(item: Any) -> object:
        if isinstance(item, bytes):
            return "(file)"
        if hasattr(item, "model_dump"):
            return item.model_dump(mode="json", exclude_none=not keep_none)
        if isinstance(item, Enum):
            return item.value
        return getattr(item, "__dict__", str(item))

    text = json.dumps(value, default=convert, ensure_ascii=False)
    return json.loads(text.encode("utf-8", "replace"))


def _tool_definition(tool: Any) -> object:
    tool = getattr(tool, "tool_def", tool)  # Pydantic AI's `Tool` holds its definition there.
    if inspect.isroutine(tool):
        return {"name": tool.__name__, "description": inspect.getdoc(tool)}
    if not hasattr(tool, "name"):
        return tool
    definition = {"name": tool.name, "description": getattr(tool, "description", None)}
    for attribute in _PARAMETERS:
        if hasattr(tool, attribute):
            definition["parameters"] = getattr(tool, attribute)
    return definition


def _openai_agents_run(run: Any) -> Fields:
    if run.final_output is None:
        raise Unreadable(_PAUSED)
    # After a handoff there are several agents, each with its own instructions and tools.
    agents = {id(item.agent): item.agent for item in run.new_items}
    agents[id(run.last_agent)] = run.last_agent
    system = []
    tools = []
    for agent in agents.values():
        instructions = _instructions(agent, run.context_wrapper)
        if instructions:
            system.append({"role": "system", "content": instructions})
        tools += agent.tools
    return {
        "final_answer": run.final_output,
        "messages": [*system, *run.to_input_list()],
        "tools": tools,
        "usage": run.context_wrapper.usage,
    }


def _instructions(agent: Any, run_context: object) -> object:
    """Return an agent's instructions. The SDK does not record those that a function gave."""
    if not callable(agent.instructions):
        return agent.instructions
    try:
        return awaited(agent.get_system_prompt(run_context))
    except Exception:
        # The answer stands, and the user is told that the instructions are missing.
        return None


def _pydantic_ai_run(run: Any) -> Fields:
    if not hasattr(run, "output") or type(run.output).__name__ == "DeferredToolRequests":
        raise Unreadable(_PAUSED)
    # No public attribute of a result has the tools.
    request = getattr(getattr(run, "_state", None), "last_model_request_parameters", None)
    return {
        "final_answer": run.output,
        "messages": run.all_messages(),
        "tools": getattr(request, "function_tools", None),
        "usage": run.usage() if inspect.ismethod(run.usage) else run.usage,
    }


def _pydantic_ai_messages(message: Any) -> Iterator[Fields]:
    if getattr(message, "instructions", None):
        yield {"role": "system", "content": message.instructions}
    for part in message.parts:
        kind = part.part_kind
        if kind in _PYDANTIC_ROLES:
            yield {"role": _PYDANTIC_ROLES[kind], "content": part.content}
        elif kind.endswith("tool-call"):
            yield _tool_calls([(part.tool_call_id, part.tool_name, part.args_as_json_str())])
        elif kind.endswith("tool-return"):
            failed = getattr(part, "outcome", "success") != "success"
            yield _tool_result(part.tool_call_id, part.content, failed=failed)
        elif kind == "retry-prompt":
            yield _tool_result(part.tool_call_id, part.content, failed=True)


def _is_langchain_message(value: object) -> bool:
    return hasattr(value, "additional_kwargs") and hasattr(value, "content")


def _langgraph_state(state: Mapping[str, Any]) -> Fields:
    """Read a graph's state. Its other keys are the graph's own business."""
    if state.get("__interrupt__"):
        raise Unreadable(_PAUSED)
    fields = {key: state[key] for key in ("tools", "bullet_ids", "reasoning") if key in state}
    messages = state.get("messages") or []
    answers = [state.get(key) for key in ("final_answer", "answer", "structured_response")]
    if messages and getattr(messages[-1], "type", None) in ("ai", "tool"):
        answers.append(_langchain_text(messages[-1]))
    fields["final_answer"] = next((answer for answer in answers if answer is not None), None)
    fields["messages"] = messages
    if "usage" in state:
        fields["usage"] = state["usage"]
    return fields


def _langchain_text(message: Any) -> str:
    """Return a message's text without its thinking and tool blocks."""
    if isinstance(message.content, str):
        return message.content
    texts = []
    for block in message.content:
        if isinstance(block, str):
            texts.append(block)
        elif block.get("type") == "text":
            texts.append(block["text"])
    return "".join(texts)


def _langchain_message(message: Any) -> Fields:
    if message.type == "tool":
        return _tool_result(message.tool_call_id, message.content, failed=message.status == "error")
    if message.type != "ai":
        role = "user" if message.type == "human" else getattr(message, "role", message.type)
        return {"role": role, "content": message.content}
    calls = [(call["id"], call["name"], json.dumps(call["args"])) for call in message.tool_calls]
    calls += [(call["id"], call["name"], call["args"]) for call in message.invalid_tool_calls]
    return {**_tool_calls(calls), "content": _langchain_text(message)}


def _tool_calls(calls: list[tuple[str, str, str]]) -> Fields:
    """Return an assistant's message for calls given as (id, name, arguments)."""
    message: Fields = {"role": "assistant", "content": None}
    for call_id, name, arguments in calls:
        call = {"id": call_id, "type": "function"}
        function = {"name": name, "arguments": arguments}
        message.setdefault("tool_calls", []).append({**call, "function": function})
    return message


def _tool_result(call_id: str, content: object, *, failed: bool) -> Fields:
    if failed:
        content = [{"type": "tool_result", "content": content, "is_error": True}]
    return {"role": "tool", "tool_call_id": call_id, "content": content}
