"""What an agent reads over MCP: never nothing, and never more than its client takes."""

from pydantic import BaseModel, Field

from acegit.playbook.bullet import Entry
from acegit.playbook.select import matching, ranked
from acegit.playbook.snapshot import Snapshot
from acegit.serve.follow import Follower
from acegit.serve.waiting import Waiting
from acegit.text import count_tokens, counted, shorten

# Clients cut or refuse a longer result, some from 10,000 tokens.
MOST_TOKENS = 9_000
_NOTE_TOKENS = 50
_LONGEST_FOUND = 3_000


class Bullet(BaseModel):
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


class Found(BaseModel):
    commit: str
    bullets: list[Bullet]
    waiting: list[WaitingBullet] = Field(
        description="Not approved yet: do not rely on these, and do not propose them again"
    )
    left_out: int = Field(description="How many more match")


def read(follower: Follower, task: str | None, budget: int | None) -> str:
    """Return the context, or a sentence that says why there is none or only a part."""
    text = follower.context(task, budget).text
    total = counted(len(follower.book().bullets), "bullet")
    if not follower.book().bullets:
        text = text if text.strip() else "The playbook has no approved bullets yet."
    elif not text.strip():
        cause = f"fits into {counted(budget, 'token')}" if budget else "matches this task"
        return f"No bullet {cause}. The playbook has {total}; try other arguments, or none."
    if count_tokens(text) <= MOST_TOKENS:
        return text
    room = MOST_TOKENS - _NOTE_TOKENS
    # Pinned bullets alone may pass any budget.
    part = follower.context(task, room).text.encode()[: 4 * room].decode(errors="ignore")
    return (
        f"{part.rstrip()}\n\nThis is only a part of the playbook, which has {total}. "
        "Give a `task`, or use search_playbook, to reach the rest."
    ).lstrip()


def search(book: Snapshot, waiting: Waiting, query: str, limit: int) -> Found:
    """Return the best approved matches and the best waiting ones, up to `limit` of each."""
    best, proposed = _best(book, query), _best(waiting.book, query)
    found = Found(commit=book.commit, bullets=[], waiting=[], left_out=len(best) + len(proposed))
    room = MOST_TOKENS - _NOTE_TOKENS

    def fits(item: BaseModel, keep_free: int) -> bool:
        nonlocal room
        # As the SDK prints it, two levels deep.
        size = count_tokens(item.model_dump_json(indent=6)) + 5
        if size > room - keep_free:
            return False
        room -= size
        found.left_out -= 1
        return True

    for entry in proposed[:limit]:
        branch = waiting.branches[entry.id]
        lesson = WaitingBullet(id=entry.id, section=entry.section, branch=branch, **_texts(entry))
        found.waiting += [lesson] if fits(lesson, MOST_TOKENS // 2) else []
    for entry in best[: limit + sum(entry.pinned for entry in best)]:
        bullet = Bullet.model_validate(entry._asdict() | _texts(entry))
        found.bullets += [bullet] if fits(bullet, 0) else []
    return found


def _best(book: Snapshot, query: str) -> list[Entry]:
    hits = {entry.id for entry in matching(book, query)}
    return [entry for entry in ranked(book, query) if entry.id in hits]


def _texts(entry: Entry) -> dict[str, str]:
    texts = {"content": entry.content, "example": entry.example}
    return {name: shorten(text, _LONGEST_FOUND) for name, text in texts.items()}
