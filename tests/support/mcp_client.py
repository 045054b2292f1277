"""Talks to the MCP server as an agent does."""

import asyncio

import mcp

from acegit.serve.mcp import build

TOOLS = {
    "read_playbook",
    "search_playbook",
    "vote",
    "propose_lesson",
    "propose_edit",
    "report_outcome",
}


def talk(repo, *calls, server=None):
    """One session of the SDK's own client. A callable among the calls is run between them."""

    async def session():
        async with mcp.Client(server or build(repo.store, "HEAD", print)) as client:
            tools = {tool.name for tool in (await client.list_tools()).tools}
            assert tools == TOOLS
            return [call() if callable(call) else await client.call_tool(*call) for call in calls]

    return asyncio.run(session())
