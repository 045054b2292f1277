"""A person's own changes: add a bullet, edit bullets, fold two, or mark two as distinct."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from acegit.errors import AcegitError, UsageError
from acegit.exchange.refresh import keep_current
from acegit.playbook.apply import apply_delta, require_bullet, require_own, text_key
from acegit.playbook.bullet import Bullet
from acegit.playbook.change import Change, Stamp
from acegit.playbook.delta import Add, Delta
from acegit.playbook.folds import Families
from acegit.playbook.ledger import Fold, Record
from acegit.playbook.redact import Redactor
from acegit.playbook.rewrite import losses, rewritten
from acegit.playbook.search import known_section
from acegit.playbook.similarity import nearest
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.visible import visible
from acegit.store.store import Committed, Plan, Store
from acegit.text import LONGEST_BULLET, counted, one_line

_MOST_NAMED = 3


def add(
    store: Store, content: str, section: str = "", example: str = "", pin: bool = False
) -> Committed:
    """Add one bullet. Raise if the playbook has that text, or a person rejected it."""
    _require_text(content=content)

    def plan(book: Snapshot, stamp: Stamp) -> Change:
        notices: list[str] = []
        name, text, case = (_cleaned(book, t, notices) for t in (section, content, example))
        change = apply_delta(book, Delta(operations=(Add(name, text, case, pin),)), stamp)
        if not change.bullets:
            raise AcegitError(" ".join(change.notices))
        for label, entries in (("", book.entries), ("the rejected ", book.turned_down)):
            near = nearest(text, {entry.id: entry.content for entry in entries}, 1)
            notices += [f"it reads much like {label}{match.id}" for match in near]
        return replace(change, notices=tuple(notices))

    (done,) = commit_by_hand(store, [plan])
    return done


def edit(
    store: Store,
    ids: Sequence[str],
    *,
    content: str | None = None,
    section: str | None = None,
    example: str | None = None,
    pin: bool | None = None,
) -> Committed | None:
    """Change these bullets. One that says something else afterwards starts without votes.

    None leaves a field as it is. Returns None if nothing differs.
    """
    if not ids:
        raise UsageError("name at least one bullet")
    if (content, section, example, pin) == (None,) * 4:
        raise UsageError("say what to change: the content, the section, the example or the pin")
    if len(set(ids)) > 1 and (content is not None or example):
        raise UsageError("a content or an example is for one bullet at a time")
    _require_text(content=content, section=section)

    def plan(book: Snapshot, stamp: Stamp) -> Change | None:
        notices: list[str] = []
        text, name, case = (t and _cleaned(book, t, notices) for t in (content, section, example))
        name = name and (known_section(book, name) or one_line(name, 80))
        edited: dict[str, Bullet | None] = {}
        for old in [_living(book, i) for i in ids]:
            new = old
            if text and text != old.content:
                new = rewritten(book, old, text, stamp.id)
            new = new._replace(
                section=name or old.section,
                example=new.example if case is None else case,
                pinned=old.pinned if pin is None else pin,
            )
            if new.content != old.content:
                _refuse_repeat(book, old, new)
                notices += losses(book, old, new)
            if new != old:
                edited[old.id] = new
        named = ", ".join(edited) if len(edited) <= _MOST_NAMED else counted(len(edited), "bullet")
        parts = [f"move to {name}"] * bool(name) + ["pin" if pin else "unpin"] * (pin is not None)
        parts += ["change the example"] * (case is not None) + [one_line(text or "", 80)]
        subject = f"Edit {named}: {', '.join(filter(None, parts))}"
        return Change(subject, bullets=edited, notices=tuple(notices)) if edited else None

    return next(iter(commit_by_hand(store, [plan])), None)


def fold(store: Store, bullet_id: str, into: str) -> Committed:
    """Delete a bullet in favour of another, which inherits its votes and answers to its id."""

    def plan(book: Snapshot, stamp: Stamp) -> Change:
        gone, kept = _two(book, bullet_id, into)
        if gone.pinned:
            raise AcegitError(f"{gone.id} is pinned; unpin it, or fold {kept.id} into it instead")
        record = Record(stamp.id, stamp.at(), folds=(Fold(gone, kept.id, kept.origin),))
        return Change(f"Fold {gone.id} into {kept.id}", _texts(gone, kept), record, {gone.id: None})

    (done,) = commit_by_hand(store, [plan])
    return done


def distinct(store: Store, a: str, b: str) -> Committed | None:
    """Record that two bullets must never be folded. Returns None if that is known already."""

    def plan(book: Snapshot, stamp: Stamp) -> Change | None:
        one, other = _two(book, a, b)
        if Families(book).kept_apart(one.id, other.id):
            return None
        record = Record(stamp.id, stamp.at(), apart=((one.id, other.id), (other.id, one.id)))
        return Change(f"Keep {one.id} and {other.id} distinct", _texts(one, other), record)

    return store.write(plan)


def commit_by_hand(store: Store, plans: Sequence[Plan]) -> list[Committed]:
    """Commit on the current branch, then refresh the exports and say so in the last notices."""
    done = [landed for landed in store.write_all(plans) if landed]
    if done:
        told: list[str] = []
        keep_current(store, lambda notice: told.append(notice.removeprefix("warning: ")))
        last = done[-1].change
        done[-1] = done[-1]._replace(change=replace(last, notices=(*last.notices, *told)))
    return done


def typed_id(given: str) -> str:
    """Return an id as it is stored. People paste it with the context's brackets."""
    return given.strip("[]").lower()


def _living(book: Snapshot, given: str) -> Bullet:
    bullet_id = typed_id(given)
    if bullet_id in book.rejected and bullet_id not in book.bullets:
        raise AcegitError(f"{bullet_id} was rejected; `acegit restore {bullet_id}` brings it back")
    require_own(book, bullet_id)
    bullet = require_bullet(book, bullet_id)
    if bullet.id != bullet_id:
        raise AcegitError(
            f"{bullet_id} was folded into {bullet.id}; "
            f"name that one, or run `acegit restore {bullet_id}`"
        )
    return bullet


def _two(book: Snapshot, a: str, b: str) -> tuple[Bullet, Bullet]:
    if typed_id(a) == typed_id(b):
        raise UsageError("name two different bullets")
    return _living(book, a), _living(book, b)


def _texts(*bullets: Bullet) -> str:
    return "\n".join(f"{bullet.id}: {one_line(bullet.content, 200)}" for bullet in bullets)


def _require_text(**given: str | None) -> None:
    for name, text in given.items():
        if text is not None and not visible(text).strip():
            raise UsageError(f"a bullet's {name} must not be empty")


def _cleaned(book: Snapshot, given: str, notices: list[str]) -> str:
    """Return a person's text as it may be stored, and add a notice if something was taken out."""
    if len(given) > LONGEST_BULLET:
        raise AcegitError(f"the text is longer than {LONGEST_BULLET:,} characters")
    text = given.replace("\r\n", "\n").strip()
    clean = Redactor.of(book.settings).text(text)
    if clean != text:
        cause = "a secret, personal data or invisible text"
        notices.append(f'{cause} was taken out, which leaves "{one_line(clean, 200)}"')
    return clean


def _refuse_repeat(book: Snapshot, old: Bullet, new: Bullet) -> None:
    key = text_key(new.content)
    others: Iterable[Bullet] = book.bullets.values() if key != text_key(old.content) else ()
    if twin := next((bullet for bullet in others if text_key(bullet.content) == key), None):
        raise AcegitError(
            f"{twin.id} already says that; `acegit fold {old.id} --into {twin.id}` joins them"
        )
