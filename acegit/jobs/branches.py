"""The run branches whose work has not landed."""

from typing import NamedTuple

from acegit.services.store import Store


class Stranded(NamedTuple):
    branch: str
    deltas: int
    bullets: int
    time: str
    """Of its last delta."""


def unmerged(store: Store) -> list[Stranded]:
    """Judged by ledger records, so a branch that was squashed or rejected is not among them."""
    book = store.read()
    settled = {*book.ledger.stored, *book.ledger.undone, *store.lost.at(book).records}
    patterns = (f"refs/heads/ace/{store.name}/", f"refs/remotes/*/ace/{store.name}/**")
    listing = ("for-each-ref", f"--no-merged={book.commit}", "--format=%(objectname) %(refname)")
    found: dict[str, Stranded] = {}
    for line in store.git.text(*listing, *patterns).splitlines():
        commit, ref = line.split(" ", 1)
        if commit in found or not store.reader.exists(commit):
            continue
        records = store.reader.inspect(commit)[0].ledger.records
        if new := [record for record in records if record.id not in settled]:
            lessons = sum(len(record.added) for record in new)
            found[commit] = Stranded(ref.split("/", 2)[2], len(new), lessons, new[-1].time)
    return sorted(found.values(), key=lambda branch: branch.time)
