"""Have the Curator rewrite, split or drop one bullet, as a person's comment asks."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from acegit.ace.prompt import ask, prompt
from acegit.ace.replies import read_delta
from acegit.ace.schemas import TEXT, one_of, record
from acegit.errors import AcegitError, DeltaError, UsageError
from acegit.exchange.refresh import keep_current
from acegit.models.base import Model, Request, Schema
from acegit.models.choose import ModelOptions, Models
from acegit.playbook.apply import apply_delta, require_bullet
from acegit.playbook.bullet import Bullet
from acegit.playbook.change import Change, Stamp
from acegit.playbook.delta import Add, Delta, Remove, Update, Vote
from acegit.playbook.redact import Redactor
from acegit.playbook.snapshot import Snapshot
from acegit.store import undo
from acegit.store.store import Plan, Store
from acegit.text import one_line

LONGEST_COMMENT = 10_000


class Revision(NamedTuple):
    """What came of one comment: the `commit`, or None, and the Curator's `answer`."""

    bullet_id: str
    commit: str | None
    answer: str


class CannotRevise(AcegitError):
    """Asking again would not help: the bullet is pinned or gone, or the comment is too long."""


def revise(
    store: Store, bullet_id: str, comment: str, choice: ModelOptions, notify: Callable[[str], None]
) -> Revision:
    """Revise a bullet on the current branch, and refresh the exports."""
    if not comment.strip():
        raise UsageError("--comment must say what to change")
    book = store.read_with_rejections()
    bullet = require_bullet(book, bullet_id.strip("[]").lower())
    store.require_writable()
    model = Models.choose(choice, book.settings, store.git.config).of("curator")
    plan, said = ask_curator(model, book, bullet, comment, "a comment")
    landed = store.write(plan)
    if landed:
        keep_current(store, notify)
    return Revision(bullet.id, landed.commit if landed else None, " ".join(said))


def ask_curator(
    model: Model, trusted: Snapshot, bullet: Bullet, comment: str, source: str
) -> tuple[Plan, list[str]]:
    """Return the plan for one commit, and the Curator's answer, to which the plan adds notices.

    The prompt, the caps and the redaction come from `trusted`. Raises CallError.
    """
    if bullet.pinned:
        raise CannotRevise(f"{bullet.id} is pinned, so no model may change it; edit its file")
    if len(comment) > LONGEST_COMMENT:
        raise CannotRevise(f"the comment is longer than {LONGEST_COMMENT:,} characters")
    most_adds, redactor = trusted.settings.caps.max_adds, Redactor.of(trusted.settings)

    def read(text: str, source: str) -> Delta:
        delta = read_delta(text, source)
        operations = [op for op in delta.operations if not isinstance(op, Vote)]
        named = [op.bullet_id for op in operations if isinstance(op, Update | Remove)]
        if named not in ([], [bullet.id]):
            raise DeltaError(f"it may hold one UPDATE or REMOVE, and only of {bullet.id}")
        if operations and not named:
            # Otherwise a split would leave the whole bullet beside its parts.
            raise DeltaError(f"it only adds; give the first lesson as an UPDATE of {bullet.id}")
        if len(operations) - len(named) > most_adds:
            raise DeltaError(f"it may hold at most {most_adds} ADD")
        unpinned = (replace(op, pinned=False) if isinstance(op, Add) else op for op in operations)
        alone = (replace(op, absorbs="") if isinstance(op, Update) else op for op in unpinned)
        return Delta(delta.reasoning, tuple(alone), model=model.name)

    variables = {"bullet": bullet, "comment": comment, "most_adds": most_adds}
    request = Request("curator", prompt(trusted, "revise", variables), _schema(bullet))
    delta = redactor.delta(ask(model, trusted, request, read))
    comment = redactor.text(comment).strip()
    said = [one_line(delta.reasoning, 600)]

    def plan(book: Snapshot, stamp: Stamp) -> Change | None:
        if book.bullets.get(bullet.id) != bullet:
            raise AcegitError(f"{bullet.id} changed while the Curator worked; run this again")
        if [type(op) for op in delta.operations] == [Remove]:
            # A person asked for it, so the lesson must not be learned again.
            change, verb = undo.revert_bullet(book, bullet.id, comment, stamp), "Drop"
        else:
            change, verb = apply_delta(book, delta, stamp), "Revise"
        said[1:] = change.notices
        # If all that should replace the bullet was left out, it must not simply go.
        if not change.record or (verb == "Revise" and not any(change.bullets.values())):
            return None
        quote = "\n".join(f"> {line}".rstrip() for line in comment.splitlines())
        evidence = one_line(f"A person asked: {comment}", 400)
        return replace(
            change,
            subject=f"{verb} {bullet.id}: {one_line(comment, 80)}",
            body=f"In answer to {source}:\n\n{quote}\n\nCurator: {delta.reasoning}",
            record=change.record._replace(source=source, evidence=evidence),
            model=model.name,
        )

    return plan, said


def _schema(bullet: Bullet) -> Schema:
    operations = [
        record(type=one_of("UPDATE"), bullet_id=one_of(bullet.id), content=TEXT),
        record(type=one_of("ADD"), section=TEXT, content=TEXT),
        record(type=one_of("REMOVE"), bullet_id=one_of(bullet.id), reason=TEXT),
    ]
    return record(reasoning=TEXT, operations={"type": "array", "items": {"anyOf": operations}})
