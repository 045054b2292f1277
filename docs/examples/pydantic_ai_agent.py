"""An async Pydantic AI agent with a tool. Run it in a repository that has a playbook.

pip install "pydantic-ai-slim[openai]"
python pydantic_ai_agent.py "Where is order 1042?"
"""

import asyncio
import os
import sys

from pydantic_ai import Agent, RunContext
from pydantic_ai.messages import ModelMessage

from acegit import Live

live = Live(".")
agent = Agent(
    f"openai-chat:{os.environ.get('OPENAI_MODEL', 'gpt-4.1-mini')}",
    instructions="You answer customers. Name the playbook bullets that you rely on by their ids.",
)


@agent.instructions
async def playbook(run: RunContext[None]) -> str:
    return (await live.acontext(str(run.prompt), budget=2000)).text


@agent.tool_plain
def order_status(number: int) -> str:
    """Look up an order."""
    return {1042: "held at customs"}.get(number, "no such order")


def steps(messages: list[ModelMessage]) -> list[dict[str, object]]:
    """The run as chat messages, so that the Reflector sees the tool calls too."""
    found: list[dict[str, object]] = []
    for part in (part for message in messages for part in message.parts):
        if part.part_kind == "tool-call":
            call = {"name": part.tool_name, "arguments": part.args}
            found.append({"role": "assistant", "tool_calls": [{"function": call}]})
        elif role := {"text": "assistant", "tool-return": "tool"}.get(part.part_kind):
            found.append({"role": role, "content": part.content})
    return found


async def main(question: str) -> None:
    result = await agent.run(question)
    print(result.output)
    complaint = input("What was wrong? Press Enter if nothing was. ").strip()
    trace = steps(result.new_messages())
    await live.areport(question, trace, feedback=complaint, score=not complaint)
    print(await asyncio.to_thread(live.wait))


asyncio.run(main(sys.argv[1]))
