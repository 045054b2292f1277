"""Where a bullet came from, and what has happened to it since."""

from dataclasses import dataclass, replace
from typing import Literal

from acegit.playbook.apply import require_bullet, require_own
from acegit.playbook.bullet import Bullet
from acegit.playbook.diff import Difference, diff
from acegit.playbook.ledger import Record
from acegit.playbook.snapshot import Snapshot
from acegit.store import history
from acegit.store.git import objects
from acegit.store.store import Store
from acegit.text import is_id

Kind = Literal["added", "restored", "updated", "edited", "folded", "removed", "vote", "repeated"]


@dataclass(frozen=True)
class Event:
    """One thing that a delta or a person did to a bullet."""

    kind: Kind
    """`updated` is a delta's rewrite, `edited` a person's; `repeated` is a sample's same lesson."""
    time: str
    """In UTC, such as `2026-12-25T10:00:00Z`."""
    detail: str
    """The new text, the votes, the reason or the author."""
    delta: str | None
    """The delta's id; None for a person's own commit."""
    commit: str | None
    """The commit that brought it; None if this clone cannot tell, and so are the next two."""
    subject: str | None
    """That commit's subject."""
    reasoning: str | None
    """That commit's body."""


@dataclass(frozen=True)
class Explanation:
    """A bullet and its story. The fields are the keys of `acegit why --json`."""

    id: str
    """The bullet's id."""
    section: str
    """The heading that it stands under."""
    content: str
    """The lesson."""
    example: str
    """Its worked example, or an empty string."""
    why: str
    """The cause that the Reflector found, or an empty string."""
    helpful: int
    """Its helpful votes; for a folded bullet, its survivor's."""
    harmful: int
    """Its harmful votes, likewise."""
    status: str
    """`active`, `pinned`, `rejected`, `removed`, `retired`, `folded into ID` or `proposed`."""
    reason: str
    """Why it was rejected, or an empty string."""
    branch: str | None
    """The branch that has it, if the revision that was asked does not."""
    sources: tuple[str, ...]
    """The samples that wrote it or a folded twin, then those that it helped or that repeated it."""
    evidence: tuple[str, ...]
    """How its lesson did when it was tried, oldest first."""
    events: tuple[Event, ...]
    """Its story, oldest first. Each `Event` has the keys of an event in the JSON."""


def why(store: Store, bullet_id: str, rev: str = "HEAD") -> Explanation:
    """Explain a bullet, also one that is gone or is only on a run's branch."""
    bullet_id, branch = bullet_id.strip("[]").lower(), None
    book = store.read_with_rejections(rev)
    require_own(book, bullet_id)
    found = _find(store, book, bullet_id)
    if found is None and (ref := _ref_with(store, book, bullet_id)):
        book, branch = store.read_with_rejections(ref), ref.split("/", 2)[2]
        found = book.bullets[bullet_id], "proposed"
    bullet, status = found or (require_bullet(book, bullet_id), "")
    return Explanation(
        bullet.id,
        bullet.section,
        bullet.content,
        book.listed([bullet])[0].example,
        bullet.why,
        *book.votes(book.find(bullet.id) or bullet),
        status,
        book.rejected[bullet.id].reason if status == "rejected" else "",
        branch,
        book.sources(bullet.id),
        book.evidence(bullet.id),
        _events(store, book, bullet),
    )


def _find(store: Store, book: Snapshot, bullet_id: str) -> tuple[Bullet, str] | None:
    """Return the bullet and its status, if this revision ever had it."""
    if bullet := book.bullets.get(bullet_id):
        return bullet, "pinned" if bullet.pinned else "active"
    if bullet_id in book.rejected:
        return book.rejected[bullet_id].bullet, "rejected"
    if bullet_id in book.folded:
        return book.folded[bullet_id].bullet, f"folded into {require_bullet(book, bullet_id).id}"
    removals = [record for record in book.ledger.records if bullet_id in record.removed]
    gone = "retired" if removals and removals[-1].retirement else "removed"
    if lost := store.deleted.at(book).bullets.get(bullet_id):
        return lost, gone
    texts = [r.added[bullet_id] for r in book.ledger.records if bullet_id in r.added]
    return (Bullet(bullet_id, texts[-1]), gone) if texts else None


def _ref_with(store: Store, book: Snapshot, bullet_id: str) -> str | None:
    """Return a branch that has the bullet: a local one if possible, and of those the newest."""
    if not is_id(bullet_id):
        return None
    listing = ("for-each-ref", "--sort=-committerdate", "--format=%(refname)")
    refs = store.git.text(*listing, "refs/heads", "refs/remotes").splitlines()
    refs.sort(key=lambda ref: ref.startswith("refs/remotes/"))
    places = [(ref, folder) for ref in refs for folder in store.reader.folders(book.commit)]
    paths = [f"{ref}:{folder}/bullets/{bullet_id}.yaml" for ref, folder in places]
    found = zip(places, objects.find_all(store.git, paths), strict=True)
    return next((r for (r, _), blob in found if blob and bullet_id in store.read(r).bullets), None)


def _events(store: Store, book: Snapshot, bullet: Bullet) -> tuple[Event, ...]:
    family = set(book.family(bullet.id)) if bullet.id in book.bullets else {bullet.id}
    records = [*book.ledger.records, *_undone_rewrites(store, book, bullet.id)]
    told = [(record, *event) for record in records for event in _told_by(record, bullet, family)]
    deltas = {record.id for record, _, _ in told}
    rows = history.index(store, book.commit)
    first = {delta: commit for commit, ids, _ in rows for delta in ids if delta in deltas}
    explained = {first.get(r.id) for r, kind, _ in told if kind not in ("vote", "repeated")}
    by_hand = {c: files[bullet.id] for c, _, files in rows if bullet.id in files}
    by_hand = {commit: kind for commit, kind in by_hand.items() if commit not in explained}
    commits = {c.id: c for c in history.describe(store, [*first.values(), *by_hand])}

    def event(kind: Kind, time: str, detail: str, delta: str | None, commit_id: str) -> Event:
        commit = commits.get(commit_id)
        message = (commit.id, commit.subject, commit.reasoning) if commit else (None, None, None)
        return Event(kind, time, detail, delta, *message)

    events = [event(kind, r.time, detail, r.id, first.get(r.id, "")) for r, kind, detail in told]
    for commit, kind in reversed(by_hand.items()):
        author = f"by {commits[commit].author}"
        events.append(event(kind, commits[commit].time, author, None, commit))
    events.sort(key=lambda event: event.time)
    for place in [n for n, event in enumerate(events) if event.kind == "added"][1:]:
        events[place] = replace(events[place], kind="restored")
    return tuple(replace(event, time=event.time[:19] + "Z") for event in events)


def _undone_rewrites(store: Store, book: Snapshot, bullet_id: str) -> list[Record]:
    """Return the reverted deltas that rewrote the bullet, without their votes."""
    undone = (book.ledger.stored[i] for i in book.ledger.undone if i in book.ledger.stored)
    records = (*undone, *store.deleted.at(book).records.values())
    return [record._replace(votes=()) for record in records if bullet_id in record.updated]


def _told_by(record: Record, bullet: Bullet, family: set[str]) -> list[tuple[Kind, str]]:
    told: list[tuple[Kind, str]] = []
    for cast in record.votes:
        if cast.bullet_id in family and not (cast.helpful or cast.harmful):
            told.append(("repeated", record.source))
        elif cast.bullet_id in family:
            counts = (("helpful", cast.helpful), ("harmful", cast.harmful))
            detail = ", ".join(f"{word} +{count}" for word, count in counts if count)
            if cast.bullet_id != bullet.id:
                detail += f", as {cast.bullet_id}"
            elif cast.origin != bullet.origin:
                detail += ", for an earlier text"
            told.append(("vote", detail))
    if bullet.id in record.added:
        told.append(("added", record.added[bullet.id]))
    if bullet.id in record.updated:
        told.append(("updated", record.updated[bullet.id]))
    if bullet.id in record.removed:
        told.append(("removed", record.removed[bullet.id]))
    for fold in record.folds:
        if fold.bullet.id in family or fold.into == bullet.id:
            told.append(("folded", f"{fold.bullet.id} into {fold.into}"))
    return told


def diff_revisions(store: Store, a: str, b: str) -> Difference:
    """Compare two revisions. A playbook that does not exist at `a` counts as empty there."""
    after = store.read_with_rejections(b)
    if store.reader.exists(store.git.resolve(a)):
        return diff(store.read_with_rejections(a), after)
    return diff(Snapshot(store.name, settings=after.settings, templates=after.templates), after)
