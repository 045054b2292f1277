"""The results of the MCP tools that read. None is empty, or longer than a client accepts."""

from pydantic import BaseModel, Field

from acegit.playbook.bullet import Entry
from acegit.playbook.select import matching, ranked
from acegit.playbook.snapshot import Snapshot
from acegit.serve.choice import show
from acegit.serve.waiting import Waiting
from acegit.text import count_tokens, counted, shorten

# Clients cut or refuse a longer result, some from 10,000 tokens.
MOST_TOKENS = 9_000
_NOTE_TOKENS = 50
_LONGEST_FOUND = 3_000


class ApprovedBullet(BaseModel):
    id: str
    section: str
    content: str
    helpful: int
    harmful: int
    pinned: bool
    example: str = ""


class WaitingBullet(BaseModel):
    id: str
    section: str
    content: str
    example: str
    branch: str
    status: str = "waiting for review"


class SearchResult(BaseModel):
    commit: str
    bullets: list[ApprovedBullet]
    waiting: list[WaitingBullet] = Field(
        description="Not approved yet: do not rely on these, and do not propose them again"
    )
    left_out: int = Field(description="How many more match")


def read(book: Snapshot, task: str | None, budget: int | None) -> str:
    """Return the context, or a sentence that says why there is none or only a part."""
    text = show(book, task, budget).text
    bullets = book.bullets
    total = counted(len(bullets), "bullet")
    if not text.strip():
        if not bullets:
            return "The playbook has no approved bullets yet."
        cause = f"fits into {counted(budget, 'token')}" if budget else "matches this task"
        return f"No bullet {cause}. The playbook has {total}; try other arguments, or none."
    if count_tokens(text) <= MOST_TOKENS:
        return text
    room = MOST_TOKENS - _NOTE_TOKENS
    best = show(book, task, room).text
    # Pinned bullets alone may pass any budget, so the text is cut too.
    part = best.encode()[: 4 * room].decode(errors="ignore")
    return (
        f"{part.rstrip()}\n\nThis is only a part of the playbook, which has {total}. "
        "Give a `task`, or use search_playbook, to reach the rest."
    ).lstrip()


def search(book: Snapshot, waiting: Waiting, query: str, limit: int) -> SearchResult:
    """Return the best approved matches and the best waiting ones, up to `limit` of each."""
    approved = _best(book, query)
    proposed = _best(waiting.book, query)
    result = SearchResult(commit=book.commit, bullets=[], waiting=[], left_out=0)
    used = _NOTE_TOKENS
    for entry in proposed[:limit]:
        branch = waiting.branches[entry.id]
        lesson = WaitingBullet(id=entry.id, section=entry.section, branch=branch, **_texts(entry))
        # Half of the room is kept for approved bullets.
        if used + _tokens(lesson) <= MOST_TOKENS // 2:
            used += _tokens(lesson)
            result.waiting.append(lesson)
    pinned = sum(entry.pinned for entry in approved)
    for entry in approved[: limit + pinned]:
        bullet = ApprovedBullet.model_validate(entry._asdict() | _texts(entry))
        if used + _tokens(bullet) <= MOST_TOKENS:
            used += _tokens(bullet)
            result.bullets.append(bullet)
    result.left_out = len(approved) + len(proposed) - len(result.bullets) - len(result.waiting)
    return result


def _tokens(item: BaseModel) -> int:
    """Return the size of an item as the SDK prints it, two levels deep in the result."""
    return count_tokens(item.model_dump_json(indent=6)) + 5


def _best(book: Snapshot, query: str) -> list[Entry]:
    hits = {entry.id for entry in matching(book, query)}
    return [entry for entry in ranked(book, query) if entry.id in hits]


def _texts(entry: Entry) -> dict[str, str]:
    return {
        "content": shorten(entry.content, _LONGEST_FOUND),
        "example": shorten(entry.example, _LONGEST_FOUND),
    }
