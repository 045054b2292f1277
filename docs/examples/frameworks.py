"""One support agent in three frameworks. Each function returns the framework's result as it is.

acegit learn train.jsonl --agent frameworks.py:with_openai_agents
"""

import os

import agents
import pydantic_ai
from langchain.agents import create_agent

MODEL = os.environ.get("OPENAI_MODEL", "gpt-4.1-mini")
RULES = "You answer customers. Never promise a date."


def order_status(number: int) -> str:
    """Look up an order."""
    return {1042: "held at customs"}.get(number, "no such order")


async def with_openai_agents(context, task):
    tools = [agents.function_tool(order_status)]
    agent = agents.Agent("shop", instructions=f"{RULES}\n\n{context}", model=MODEL, tools=tools)
    return await agents.Runner.run(agent, task)


async def with_pydantic_ai(context, task):
    agent = pydantic_ai.Agent(f"openai-chat:{MODEL}", instructions=RULES, tools=[order_status])
    return await agent.run(task, instructions=context)


def with_langgraph(context, task):
    graph = create_agent(f"openai:{MODEL}", [order_status], system_prompt=f"{RULES}\n\n{context}")
    return graph.invoke({"messages": [("user", task)]})
