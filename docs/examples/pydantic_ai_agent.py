"""An async Pydantic AI agent with a tool. Run it in a repository that has a playbook.

pip install "pydantic-ai-slim[openai]"
python pydantic_ai_agent.py "Where is order 1042?"
"""

import asyncio
import os
import sys

from pydantic_ai import Agent, RunContext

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


async def main(question: str) -> None:
    result = await agent.run(question)
    print(result.output)
    complaint = input("What was wrong? Press Enter if nothing was. ").strip()
    await live.areport(question, result, feedback=complaint, score=not complaint)
    print(await asyncio.to_thread(live.wait))


asyncio.run(main(sys.argv[1]))
