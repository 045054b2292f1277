"""The playbook as tools for an agent, on the official MCP SDK."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Annotated

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from acegit.errors import AcegitError
from acegit.serve.follow import Follower
from acegit.serve.reading import SearchResult, read, search
from acegit.serve.suggest import Suggestions
from acegit.store.store import Store

_INSTRUCTIONS = (
    "This server holds the team's playbook: lessons from earlier work, each with an id in "
    "brackets. Read or search it before a task. Afterwards, vote on the bullets that helped or "
    "misled you, propose any lesson that would have saved you time, and propose an edit to a "
    "bullet that is out of date. If something went wrong and you cannot name the lesson, report "
    "the outcome. A person reviews all of it, so it does not show up in the playbook at once."
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(destructive_hint=False, idempotent_hint=True, open_world_hint=False)


def build(
    store: Store, rev: str, notify: Callable[[str], None], wake: Callable[[], None] | None = None
) -> MCPServer:
    """Return the server. `wake` tells a learner of each reported outcome."""
    follower = Follower(store, rev, notify)
    suggestions = Suggestions(store, rev, wake)
    server = MCPServer(
        "acegit", instructions=_INSTRUCTIONS, version=version("acegit"), log_level="WARNING"
    )
    one_at_a_time = threading.Lock()

    @contextmanager
    def call() -> Iterator[None]:
        try:
            with one_at_a_time:
                yield
        except AcegitError as error:
            raise ToolError(str(error)) from error

    @server.tool(annotations=_READS, structured_output=False)
    def read_playbook(
        task: Annotated[str | None, Field(description="Keep what bears on this task")] = None,
        budget: Annotated[int | None, Field(ge=1, description="At most this many tokens")] = None,
    ) -> str:
        """Read the approved playbook. A large one is cut to its best bullets."""
        with call():
            return read(follower.book(), task, budget)

    @server.tool(annotations=_READS)
    def search_playbook(
        query: str, limit: Annotated[int, Field(ge=1, le=100)] = 10
    ) -> SearchResult:
        """Find bullets by their words: approved ones, and those that still wait for review."""
        with call():
            book = follower.book()
            return search(book, suggestions.waiting.now(book.commit), query, limit)

    @server.tool(annotations=_ADDS, structured_output=False)
    def vote(
        bullet_id: str,
        helpful: bool,
        reason: Annotated[str, Field(description="What happened, for the reviewer")] = "",
    ) -> str:
        """Say that a bullet helped (true) or misled (false). One vote for each bullet."""
        with call():
            return suggestions.vote(bullet_id, helpful, reason)

    @server.tool(annotations=_ADDS, structured_output=False)
    def propose_lesson(
        content: Annotated[str, Field(description="One lesson that will hold for other tasks")],
        why: Annotated[str, Field(description="What happened, for the reviewer")] = "",
        section: Annotated[str, Field(description="A heading of the playbook")] = "",
    ) -> str:
        """Propose a new bullet for review. Search first: the playbook may already say it."""
        with call():
            return suggestions.propose(content, section, why)

    @server.tool(annotations=_ADDS, structured_output=False)
    def propose_edit(
        bullet_id: str,
        content: Annotated[str, Field(description="The bullet's whole new text")],
        why: Annotated[str, Field(description="What is wrong with it, for the reviewer")] = "",
    ) -> str:
        """Propose a new text for a bullet that is wrong or out of date."""
        with call():
            return suggestions.edit(bullet_id, content, why)

    @server.tool(annotations=_ADDS, structured_output=False)
    def report_outcome(
        task: Annotated[str, Field(description="What you were asked to do")],
        output: Annotated[str, Field(description="What you did: the steps and the result")] = "",
        feedback: Annotated[str, Field(description="What the user or the tests said")] = "",
        score: Annotated[float | None, Field(ge=0, le=1, description="0 failed, 1 worked")] = None,
    ) -> str:
        """Queue a case for a model to draw a lesson from. Give feedback, a score or both."""
        with call():
            return suggestions.report(task, output, feedback, score)

    return server
