"""Have the Curator rewrite, split or drop one bullet, as a person's comment asks."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from acegit.ace.prompt import ask, explanation, prompt
from acegit.ace.replies import read_delta
from acegit.ace.schemas import TEXT, list_of, one_of, record
from acegit.errors import AcegitError, DeltaError, UsageError
from acegit.exchange.refresh import keep_current
from acegit.models.base import Model, Request, Schema
from acegit.models.choose import Models
from acegit.models.options import ModelOptions
from acegit.playbook.apply import apply_delta, require_bullet
from acegit.playbook.bullet import Bullet
from acegit.playbook.change import Change, Stamp
from acegit.playbook.delta import Add, Delta, Operation, Remove, Update
from acegit.playbook.redact import Redactor
from acegit.playbook.snapshot import Snapshot
from acegit.store import undo
from acegit.store.store import Store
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
    plan = ask_curator(model, book, bullet, comment, "a comment")
    landed = store.write(plan)
    if landed:
        keep_current(store, notify)
    return Revision(bullet.id, landed.commit if landed else None, plan.answer)


class RevisionPlan:
    """The Curator's reply to one comment, as a plan for `Store.write`."""

    def __init__(self, bullet: Bullet, delta: Delta, comment: str, source: str) -> None:
        self._bullet = bullet
        self._delta = delta
        self._comment = comment
        self._source = source
        self._notices: tuple[str, ...] = ()

    @property
    def answer(self) -> str:
        """The Curator's reasoning, and what was left out when the plan was applied."""
        return " ".join([one_line(self._delta.reasoning, 600), *self._notices])

    def __call__(self, book: Snapshot, stamp: Stamp) -> Change | None:
        bullet, delta, comment = self._bullet, self._delta, self._comment
        if book.bullets.get(bullet.id) != bullet:
            raise AcegitError(f"{bullet.id} changed while the Curator worked; run this again")
        drops = [type(op) for op in delta.operations] == [Remove]
        if drops:
            # A person asked for it, so the lesson must not be learned again.
            change = undo.revert_bullet(book, bullet.id, comment, stamp)
        else:
            change = apply_delta(book, delta, stamp)
        self._notices = change.notices
        # If all that should replace the bullet was left out, it must not simply go.
        if not change.record or not (drops or any(change.bullets.values())):
            return None
        quote = "\n".join(f"> {line}".rstrip() for line in comment.splitlines())
        evidence = one_line(f"A person asked: {comment}", 400)
        return replace(
            change,
            subject=f"{'Drop' if drops else 'Revise'} {bullet.id}: {one_line(comment, 80)}",
            body=f"In answer to {self._source}:\n\n{quote}\n\nCurator: {delta.reasoning}",
            record=change.record._replace(source=self._source, evidence=evidence),
            model=delta.model,
        )


def ask_curator(
    model: Model, trusted: Snapshot, bullet: Bullet, comment: str, source: str
) -> RevisionPlan:
    """Ask how to change the bullet. The prompt, the caps and the redaction come from `trusted`.

    Raises:
        CallError: The model gave no usable reply.
        CannotRevise: The bullet is pinned, or the comment is too long.
    """
    if bullet.pinned:
        raise CannotRevise(f"{bullet.id} is pinned, so no model may change it; edit its file")
    if len(comment) > LONGEST_COMMENT:
        raise CannotRevise(f"the comment is longer than {LONGEST_COMMENT:,} characters")
    most_adds = trusted.settings.caps.max_adds
    variables = {"bullet": bullet, "comment": comment, "most_adds": most_adds}
    request = Request("curator", prompt(trusted, "revise", variables), _schema(trusted))
    delta = ask(model, trusted, request, partial(_read_reply, bullet, most_adds))
    redactor = Redactor.of(trusted.settings)
    delta = redactor.delta(replace(delta, model=model.name))
    return RevisionPlan(bullet, delta, redactor.text(comment).strip(), source)


def _read_reply(bullet: Bullet, most_adds: int, text: str, source: str) -> Delta:
    """Read a reply that may change this one bullet, and add a few."""
    delta = read_delta(text, source)
    operations: list[Operation] = []
    targets = []
    for op in delta.operations:
        if isinstance(op, Add):
            operations.append(replace(op, pinned=False))
        elif isinstance(op, Update):
            operations.append(replace(op, absorbs=""))
            targets.append(op.bullet_id)
        elif isinstance(op, Remove):
            operations.append(op)
            targets.append(op.bullet_id)
    if targets not in ([], [bullet.id]):
        raise DeltaError(f"it may hold one UPDATE or REMOVE, and only of {bullet.id}")
    if operations and not targets:
        # Otherwise a split would leave the whole bullet beside its parts.
        raise DeltaError(f"it only adds; give the first lesson as an UPDATE of {bullet.id}")
    if len(operations) - len(targets) > most_adds:
        raise DeltaError(f"it may hold at most {most_adds} ADD")
    return Delta(delta.reasoning, tuple(operations))


def _schema(book: Snapshot) -> Schema:
    operations = [
        record(type=one_of("UPDATE"), bullet_id=TEXT, content=TEXT),
        record(type=one_of("ADD"), section=TEXT, content=TEXT),
        record(type=one_of("REMOVE"), bullet_id=TEXT, reason=TEXT),
    ]
    return record(**explanation(book, "revise.j2"), operations=list_of({"anyOf": operations}))
