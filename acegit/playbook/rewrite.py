"""Give a bullet a new text. Votes and examples belong to the text that earned them."""

from rapidfuzz.distance import OSA

from acegit.playbook.bullet import Bullet
from acegit.playbook.snapshot import Snapshot
from acegit.text import counted, normalise

# In a shorter word, another letter is often another meaning: "now" and "not".
_SHORTEST_TYPO = 5


def rewritten(book: Snapshot, old: Bullet, text: str, origin: str) -> Bullet:
    """Return the bullet with this text, and with no votes and no example.

    A text that only mends spelling, case or punctuation keeps the helpful votes and the example.
    `origin` is the id of the change, which the earlier votes in the ledger do not name.
    """
    new = old._replace(content=text, origin=origin, helpful=0, harmful=0, example="")
    if not same_words(old.content, text):
        return new
    [entry] = book.listed([old])
    return new._replace(helpful=entry.helpful, example=entry.example)


def losses(book: Snapshot, old: Bullet, new: Bullet) -> list[str]:
    """Return a notice if the rewrite cost the bullet its helpful votes or its example."""
    [entry] = book.listed([old])
    lost = []
    if entry.helpful > new.helpful:
        lost.append(counted(entry.helpful, "helpful vote"))
    if entry.example and not new.example:
        lost.append("example")
    if not lost:
        return []
    return [f"{old.id} says something else now, so it loses its {' and its '.join(lost)}"]


def same_words(old: str, new: str) -> bool:
    """Whether two texts differ only in case, spacing, punctuation and typos of one letter."""
    before, after = normalise(old).split(), normalise(new).split()
    if len(before) != len(after):
        return False
    return all(a == b or _is_typo(a, b) for a, b in zip(before, after, strict=True))


def _is_typo(a: str, b: str) -> bool:
    letters = a + b
    # The first letter tells "enable" from "unable".
    if not (letters.isascii() and letters.isalpha()) or a[0] != b[0] or OSA.distance(a, b) > 1:
        return False
    return max(len(a), len(b)) >= _SHORTEST_TYPO or sorted(a) == sorted(b)
