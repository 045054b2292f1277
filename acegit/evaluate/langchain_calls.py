"""Watch the model calls of a LangChain or LangGraph agent.

A graph's state has neither its system prompt nor its tools, so they are taken from the calls.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Any

_HANDLER: ContextVar[object] = ContextVar("acegit_langchain_handler", default=None)


@dataclass
class LangChainCalls:
    system: list[Any] = field(default_factory=list)
    """The system messages of all calls."""
    conversation: list[Any] = field(default_factory=list)
    """The other messages of the last call, and its reply."""
    tools: list[Any] = field(default_factory=list)
    usage: list[Any] = field(default_factory=list)

    def on_chat_model_start(self, serialized: object, messages: Any, **details: Any) -> None:
        self.system += [message for message in messages[0] if message.type == "system"]
        self.conversation = [message for message in messages[0] if message.type != "system"]
        for tool in (details.get("invocation_params") or {}).get("tools") or ():
            if tool not in self.tools:
                self.tools.append(tool)

    def on_llm_end(self, response: Any, **details: Any) -> None:
        reply = getattr(response.generations[0][0], "message", None)
        if reply:
            self.conversation.append(reply)
        self.usage.append(getattr(reply, "usage_metadata", None) or {"calls": 1})


@contextmanager
def watch_langchain() -> Iterator[LangChainCalls]:
    """Record the calls made in this context, if the user's program has imported LangChain."""
    if "langchain_core" not in sys.modules:
        yield LangChainCalls()
        return
    calls = _handler_class()()
    token = _HANDLER.set(calls)
    try:
        yield calls
    finally:
        _HANDLER.reset(token)


@cache
def _handler_class() -> type[LangChainCalls]:
    """Register our context variable with LangChain, and return a class that it accepts there."""
    import_module("langchain_core.tracers.context").register_configure_hook(_HANDLER, True)
    base = import_module("langchain_core.callbacks").BaseCallbackHandler
    return type("LangChainHandler", (LangChainCalls, base), {"run_inline": True})
