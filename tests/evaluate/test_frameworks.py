"""Agents on the real OpenAI Agents SDK, Pydantic AI and LangGraph, against a scripted server."""

import enum
import json
from pathlib import Path
from typing import TypedDict

import pytest

from acegit import ModelError, Playbook
from acegit.evaluate.user_code import UserFunction
from acegit.serve.outcome import read_trace
from tests.support.classroom import jsonl
from tests.support.scripted import Http, completion

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "frameworks.py"
ROW = {"question": "Where is order 1042?", "answer": "At customs."}
USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
USAGE["prompt_tokens_details"] = {"cached_tokens": 40}


def order_status(number: int) -> str:
    """Look up an order."""
    return "held at customs"


def reply(text=None, call=None, arguments=None):
    body = completion(text) | {"usage": USAGE}
    if call:
        function = {"name": call, "arguments": json.dumps(arguments)}
        body["choices"][0]["message"]["tool_calls"] = [
            {"id": call, "type": "function", "function": function}
        ]
    return Http(200, body)


def look_up_then_answer(body):
    if not body.get("tools"):
        return None
    if any(message["role"] == "tool" for message in body["messages"]):
        return reply("It is lost.")
    return reply(call="order_status", arguments={"number": 1042})


@pytest.fixture(autouse=True)
def _offline(server, monkeypatch):
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("LANGCHAIN_TRACING_V2", "false")
    import agents

    agents.set_tracing_disabled(True)
    agents.set_default_openai_api("chat_completions")
    server.intercept = look_up_then_answer


def reflected(repo, server, agent):
    """Return what the Reflector was shown of one task, and the run's notices."""
    run = Playbook(repo.path).learn([ROW], agent=agent, quick=True)
    assert run.failures == []
    notices = [notice for notice in run.notices if "returned" in notice]
    return server.prompts("reflector")[-1], notices


@pytest.mark.parametrize("name", ["with_openai_agents", "with_pydantic_ai", "with_langgraph"])
def test_a_result_is_read_as_it_is(repo, server, name):
    repo.add("Name the carrier.")
    agent = f"{EXAMPLE}:{name}"
    shown, notices = reflected(repo, server, agent)
    assert 'tool call: order_status({"number": 1042})' in shown
    assert "tool result: held at customs" in shown
    assert shown.count("Never promise a date.") == 1
    assert "Look up an order." in shown and '"integer"' in shown
    assert notices == []

    data = repo.write("data.jsonl", jsonl([ROW]))
    scored = json.loads(repo.ace("eval", data, "--agent", agent, "--json").stdout)
    assert scored["samples"][0]["answer"] == "It is lost."
    counts = {"calls": 2, "prompt_tokens": 200, "cached_tokens": 80, "completion_tokens": 20}
    assert counts.items() <= scored["usage"].items()


def test_a_handoff_shows_both_agents_instructions(repo, server):
    from agents import Agent, Runner

    def play(body):
        if body.get("tools"):
            return reply(call="transfer_to_orders", arguments={})
        return reply("It is lost.") if "Speak as" in str(body["messages"][0]) else None

    async def agent(context, task):
        orders = Agent("orders", instructions=lambda run, agent: f"Speak as {agent.name}.")
        return await Runner.run(Agent("desk", instructions="Hand over.", handoffs=[orders]), task)

    server.intercept = lambda body: None if "response_format" in body else play(body)
    shown, _ = reflected(repo, server, agent)
    assert "Hand over." in shown and "Speak as orders." in shown


def test_each_frameworks_tools_may_be_listed_beside_an_answer(repo, server):
    import agents
    import langchain.tools
    import pydantic_ai

    makers = agents.function_tool, pydantic_ai.Tool, langchain.tools.tool, lambda tool: tool
    result = {"final_answer": "?", "tools": [make(order_status) for make in makers]}
    shown, _ = reflected(repo, server, lambda context, task: result)
    assert (shown.count("Look up an order."), shown.count('"integer"')) == (4, 3)


def test_a_structured_output_is_json(repo, server):
    import pydantic
    import pydantic_ai

    class Place(enum.Enum):
        CUSTOMS = "customs"

    class Status(pydantic.BaseModel):
        place: Place
        day: int | None

    def answer(output_type, arguments):
        server.intercept = lambda body: reply(call="final_result", arguments=arguments)

        async def agent(context, task):
            return await pydantic_ai.Agent("openai-chat:m", output_type=output_type).run(task)

        return Playbook(repo.path).evaluate([ROW], agent=agent).outcomes[0].answer

    status = {"place": "customs", "day": None}
    assert json.loads(answer(Status, status)) == status
    assert answer(Place, {"response": "customs"}) == "customs"


def test_a_tools_failure_is_shown_as_one(repo, server):
    import pydantic_ai

    def order_status(number: int) -> str:
        raise pydantic_ai.ModelRetry("The warehouse is shut.")

    async def agent(context, task):
        return await pydantic_ai.Agent("openai-chat:m", tools=[order_status]).run(task)

    shown, notices = reflected(repo, server, agent)
    assert "tool error: The warehouse is shut." in shown
    assert ["no system message" in notice for notice in notices] == [True]


def test_a_graph_without_messages_in_its_state_still_shows_its_calls(repo, server):
    from langchain_openai import ChatOpenAI
    from langgraph.graph import StateGraph

    class State(TypedDict):
        question: str
        answer: str

    async def ask(state):
        model = ChatOpenAI(model="m")
        said = await model.ainvoke([("system", "Be curt."), ("user", state["question"])])
        return {"answer": said.content}

    graph = StateGraph(State).add_node(ask).set_entry_point("ask").compile()

    async def agent(context, task):
        return await graph.ainvoke({"question": task}, version="v2")

    shown, notices = reflected(repo, server, agent)
    assert "Be curt." in shown and "assistant: Hello." in shown
    assert notices == []


def test_a_run_that_waits_for_approval_has_no_answer(repo):
    from agents import Agent, Runner, function_tool

    async def agent(context, task):
        tools = [function_tool(order_status, needs_approval=True)]
        return await Runner.run(Agent("desk", tools=tools), task)

    with pytest.raises(ModelError, match="paused"):
        Playbook(repo.path).evaluate([ROW], agent=agent)


@pytest.mark.parametrize("name", ["with_openai_agents", "with_pydantic_ai", "with_langgraph"])
def test_a_result_may_be_reported_from_production(name):
    agent = UserFunction(f"{EXAMPLE}:{name}", Path(), None, ("context", "task"))
    trace = read_trace(ROW["question"], agent("", ROW["question"]))
    assert trace.input == ROW["question"]
    assert trace.output.splitlines() == [
        'tool call: order_status({"number": 1042})',
        "tool result: held at customs",
        "assistant: It is lost.",
    ]
    assert ("Never promise a date." in trace.policy) == (name != "with_langgraph")
