"""Apply a delta to a playbook. Code does this, never a model."""

from dataclasses import replace
from difflib import get_close_matches
from functools import lru_cache

from acegit.errors import DeltaError
from acegit.playbook.bullet import DEFAULT_SECTION, Bullet, new_id
from acegit.playbook.change import Change, Stamp
from acegit.playbook.delta import Add, Delta, Operation, Remove, Update, Vote, targets
from acegit.playbook.headings import section_key
from acegit.playbook.ledger import Cast, Fold, Record, text_hash
from acegit.playbook.opposites import are_opposite
from acegit.playbook.redact import Redactor
from acegit.playbook.rewrite import losses, rewritten, same_words
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.terms import terms
from acegit.text import fingerprint, normalise, one_line, printable

# A run asks for the same keys again and again.
text_key = lru_cache(maxsize=1 << 18)(normalise)
_fingerprint = lru_cache(maxsize=1 << 14)(fingerprint)


def apply_delta(book: Snapshot, delta: Delta, stamp: Stamp) -> Change:
    """All of the delta, or a DeltaError. A lesson that is known or rejected is left out."""
    draft = _Draft(book, delta, stamp)
    # Votes are about the text that the voter saw, so they go in before any rewrite.
    for operation in sorted(_operations(book, delta), key=lambda op: not isinstance(op, Vote)):
        draft.take(operation)
    return draft.change()


def apply_model_delta(book: Snapshot, delta: Delta, stamp: Stamp) -> Change:
    """Apply what a model or an agent asks for: redacted, and within the playbook's caps."""
    allowed, notices = enforce_caps(book, Redactor.of(book.settings).delta(delta))
    change = apply_delta(book, allowed, stamp)
    return replace(change, notices=(*notices, *change.notices))


def enforce_caps(book: Snapshot, delta: Delta) -> tuple[Delta, tuple[str, ...]]:
    """Return what a model's delta may do, and a notice for each part that it may not.

    Unknown ids and pinned bullets are left alone, a bullet gets at most one vote, and the
    playbook's caps hold. A repeated text adds no bullet, so it does not count against them.
    What remains always applies.
    """
    caps = book.settings.caps
    left = {Add: caps.max_adds, Update: caps.max_updates, Remove: caps.max_removes}
    kept: list[Operation] = []
    notices: list[str] = []
    voted: set[str] = set()
    changed: set[str] = set()
    delta = replace(delta, operations=tuple(_for_scope(book, op) for op in delta.operations))
    present, refused = _known_texts(book, delta)
    known = {*present, *refused}
    for op in (*(delta.reflection.votes if delta.reflection else ()), *delta.operations):
        found = {i: book.find(i) for i in targets(op)}
        ids = {bullet.id for bullet in found.values() if bullet}
        if missing := [i for i, bullet in found.items() if bullet is None]:
            notices.append(f"there is no bullet {one_line(missing[0], 40)}; left out")
        elif isinstance(op, Vote):
            if not ids & voted and (op.increment or delta.source):
                voted |= ids
                kept.append(Vote(ids.pop(), op.counter, min(op.increment, 1)))
        elif isinstance(op, Add) and text_key(op.content) in known:
            kept.append(replace(op, pinned=False))
        elif opposed := _opposed_below(book, op):
            notices.append(f"it contradicts {opposed} of {book.inherited[opposed]}; left out")
        elif below := sorted(ids & book.inherited.keys()):
            notices.append(f"{below[0]} belongs to {book.inherited[below[0]]}; left as it is")
        elif pinned := [i for i in ids if book.bullets[i].pinned]:
            notices.append(f"{pinned[0]} is pinned; left as it is")
        elif not left[type(op)] or ids & changed or len(ids) < len(targets(op)):
            notices.append(f"one {type(op).__name__.upper()} too many for one delta; left out")
        else:
            left[type(op)] -= 1
            changed |= ids
            if isinstance(op, Add):
                known.add(text_key(op.content))
                if op.pinned:
                    notices.append("only a person can pin a bullet; it is added unpinned")
                op = replace(op, pinned=False)
            else:
                # Its old text may now be added anew.
                known -= {text_key(book.bullets[i].content) for i in ids}
            kept.append(op)
    reflection = delta.reflection and replace(delta.reflection, votes=())
    return replace(delta, operations=tuple(kept), reflection=reflection), tuple(notices)


def _for_scope(book: Snapshot, op: Operation) -> Operation:
    """Turn a scope's correction of a shared bullet into a bullet of the scope's own."""
    if isinstance(op, Update) and op.bullet_id in book.inherited and not book.binds(op.bullet_id):
        return Add(op.section or book.bullets[op.bullet_id].section, op.content, op.example)
    return op


def _opposed_below(book: Snapshot, op: Operation) -> str | None:
    """Return a binding bullet of a layer below that the new text plainly denies."""
    if not isinstance(op, Add | Update):
        return None
    for bullet_id, bullet in book.bullets.items():
        if book.binds(bullet_id) and are_opposite(bullet.content, op.content):
            return bullet_id
    return None


def require_own(book: Snapshot, bullet_id: str) -> None:
    """Raise if the bullet belongs to a layer below."""
    if bullet_id in book.inherited:
        raise DeltaError(
            f"{bullet_id} belongs to {book.inherited[bullet_id]}, not to {book.title}; "
            "run the command there",
            bullet_id,
        )


def require_bullet(book: Snapshot, bullet_id: str) -> Bullet:
    if bullet := book.find(bullet_id):
        return bullet
    close = get_close_matches(bullet_id, book.bullets, n=1, cutoff=0.8)
    hint = f"did you mean {close[0]}?" if close else "`acegit list` shows the ids"
    raise DeltaError(
        f"there is no bullet {one_line(bullet_id, 60)} in {book.name}; {hint}", bullet_id
    )


def _operations(book: Snapshot, delta: Delta) -> list[Operation]:
    """With the reflection's tags as votes, except where an operation votes on that bullet."""
    voted = {
        require_bullet(book, op.bullet_id).id for op in delta.operations if isinstance(op, Vote)
    }
    tags = delta.reflection.votes if delta.reflection else ()
    by_bullet = {require_bullet(book, tag.bullet_id).id: tag for tag in reversed(tags)}
    return [*(tag for i, tag in by_bullet.items() if i not in voted), *delta.operations]


def _known_texts(book: Snapshot, delta: Delta) -> tuple[dict[str, str], dict[str, str]]:
    """Return the ids of the bullets that the delta may repeat, and of the rejected, by text key."""
    wanted = {fingerprint(op.content) for op in delta.operations if isinstance(op, Add | Update)}
    if not wanted:
        return {}, {}
    alike = [bullet for bullet in book.bullets.values() if _fingerprint(bullet.content) in wanted]
    present = {text_key(bullet.content): bullet.id for bullet in alike}
    refused = {text_key(entry.content): entry.id for entry in book.turned_down}
    return present, refused


class _Draft:
    def __init__(self, book: Snapshot, delta: Delta, stamp: Stamp) -> None:
        self.book, self.delta, self.stamp = book, delta, stamp
        self.bullets: dict[str, Bullet | None] = {}
        self.votes: dict[str, Cast] = {}
        self.added: dict[str, str] = {}
        self.updated: dict[str, str] = {}
        self.removed: dict[str, str] = {}
        self.folds: list[Fold] = []
        self.notices: list[str] = []
        self.present, self.refused = _known_texts(book, delta)
        self.sections = {
            _section_key(name): name
            for name in (*{b.section for b in book.bullets.values()}, *book.settings.sections)
        }

    def take(self, op: Operation) -> None:
        if isinstance(op, Add):
            return self._add(op)
        bullet, *others = (require_bullet(self.book, i) for i in targets(op))
        if isinstance(op, Vote):
            return self._vote(bullet, op)
        for one in (bullet, *others):
            require_own(self.book, one.id)
            if one.pinned:
                raise DeltaError(
                    f"{one.id} is pinned; only an edit of its file can change it", one.id
                )
            if one.id in self.bullets or bullet in others:
                raise DeltaError(f"the delta updates or removes {one.id} twice", one.id)
        if isinstance(op, Update):
            return self._update(bullet, others, op)
        self.bullets[bullet.id] = None
        self.removed[bullet.id] = one_line(op.reason, 300)
        return None

    def _add(self, op: Add) -> None:
        if self._is_new(op.content):
            section, index = self._section(op.section), len(self.added)
            bullet_id = new_id(section, f"{self.stamp.id}:{index}", self.book.bullets)
            created, origin = self.stamp.at(index), self.stamp.id
            bullet = Bullet(bullet_id, op.content, section, self._why(), created, origin)
            self.bullets[bullet_id] = bullet._replace(pinned=op.pinned, example=op.example)
            self.added[bullet_id] = op.content
            self.present[text_key(op.content)] = bullet_id
        elif self.delta.source and (
            twin := self.book.find(self.present.get(text_key(op.content), ""))
        ):
            self._vote(twin, Vote(twin.id, "helpful", 0))

    def _section(self, given: str) -> str:
        name = self.sections.get(_section_key(given)) or one_line(given, 80) or DEFAULT_SECTION
        return self.sections.setdefault(_section_key(name), name)

    def _vote(self, bullet: Bullet, op: Vote) -> None:
        cast = self.votes.get(bullet.id, Cast(bullet.id, bullet.origin, 0, 0))
        self.votes[bullet.id] = (
            cast._replace(helpful=cast.helpful + op.increment)
            if op.counter == "helpful"
            else cast._replace(harmful=cast.harmful + op.increment)
        )

    def _update(self, bullet: Bullet, absorbed: list[Bullet], op: Update) -> None:
        section = self._section(op.section) if op.section else bullet.section
        example = op.example or bullet.example
        own = {text_key(one.content) for one in (bullet, *absorbed)}
        unchanged = bullet._replace(content=op.content, section=section, example=example) == bullet
        if unchanged and not absorbed:
            self.notices.append(f"{bullet.id} already says that; left as it is")
            return
        if text_key(op.content) not in own and not self._is_new(op.content):
            return
        new = rewritten(self.book, bullet, op.content, self.stamp.id)
        if absorbed:
            new = self._merged(new, [bullet, *absorbed])
        elif same_words(bullet.content, op.content):
            new = new._replace(helpful=self._helpful(bullet))
        why = bullet.why or self._why()
        new = new._replace(section=section, why=why, example=op.example or new.example)
        self.notices += losses(self.book, bullet, new)
        self.bullets[bullet.id] = new
        self.updated[bullet.id] = op.content
        self.present[text_key(op.content)] = bullet.id
        for other in absorbed:
            self.bullets[other.id] = None
            # Under the old origin: the survivor's file carries these votes already.
            self.folds.append(Fold(other, bullet.id, bullet.origin))

    def _merged(self, new: Bullet, parts: list[Bullet]) -> Bullet:
        """Hand on the helpful votes and the example of each part whose words all remain."""
        words = set(terms(new.content))
        kept = [part for part in parts if words.issuperset(terms(part.content))]
        examples = [part.example for part in kept if part.example]
        helpful = sum(self._helpful(part) for part in kept)
        return new._replace(helpful=helpful, example=examples[0] if examples else "")

    def _helpful(self, bullet: Bullet) -> int:
        cast = self.votes.get(bullet.id)
        return self.book.votes(bullet).helpful + (cast.helpful if cast else 0)

    def _is_new(self, content: str) -> bool:
        key = text_key(content)
        twin = self.present.get(key)
        if twin and twin not in self.removed and text_key(self.updated.get(twin, content)) == key:
            self.notices.append(f'{twin} already says "{one_line(content, 60)}"; left out')
        elif key in self.refused:
            self.notices.append(
                f'"{one_line(content, 60)}" was rejected as {self.refused[key]}; left out '
                f"(`acegit restore {self.refused[key]}` brings it back)"
            )
        else:
            return True
        return False

    def _why(self) -> str:
        found = self.delta.reflection
        reason = found and (found.root_cause_analysis or found.error_identification)
        return one_line(reason or self.delta.reasoning, 400)

    def change(self) -> Change:
        delta, evidence = self.delta, self.delta.evidence
        if isinstance(evidence, str):
            evidence = one_line(evidence, 400)
        blamed = [cast.bullet_id for cast in self.votes.values() if cast.harmful]
        record = Record(
            self.stamp.id,
            self.stamp.at(),
            delta.sample,
            delta.score,
            tuple(self.votes.values()),
            self.added,
            self.updated,
            self.removed,
            tuple(self.folds),
            source=one_line(delta.source, 200),
            evidence=evidence,
            blamed={i: text_hash(self.book.bullets[i].content) for i in blamed},
            solved=delta.solved,
        )
        return Change(
            self._subject(),
            self._body(),
            record,
            self.bullets,
            model=delta.model,
            notices=tuple(self.notices),
        )

    def _subject(self) -> str:
        insight = self.delta.reflection.key_insight if self.delta.reflection else ""
        texts = [*self.added.values(), *self.updated.values()]
        if self.notices and not texts:
            # The insight may be the very lesson that was left out.
            insight = ""
        if insight or texts:
            return insight or texts[0]
        if self.removed:
            return f"Remove {', '.join(self.removed)}"
        if self.delta.solved:
            return f"Keep a solved task: {one_line(self.delta.solved.task, 200)}"
        if voted := [i for i, cast in self.votes.items() if cast.helpful or cast.harmful]:
            return f"Vote on {', '.join(voted)}"
        return f"Learn {', '.join(self.votes)} again" if self.votes else "Nothing new to learn"

    def _body(self) -> str:
        found = self.delta.reflection
        parts = [("", self.delta.reasoning)]
        if found:
            parts = [
                ("", found.reasoning),
                ("Error: ", found.error_identification),
                ("Root cause: ", found.root_cause_analysis),
                ("Correct approach: ", found.correct_approach),
                ("Curator: ", self.delta.reasoning),
            ]
        parts += [("Source: ", self.delta.source), ("Evidence: ", str(self.delta.evidence))]
        return "\n\n".join(label + printable(text).strip() for label, text in parts if text.strip())


def _section_key(name: str) -> str:
    # Marks inside a name, or after `C`, tell sections apart: "C++" and "C#" are two.
    return section_key(name.lstrip("#*` ").rstrip(".:!*` "))
