"""Remove secrets, personal data and invisible characters from text before it is committed."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from acegit.playbook.bullet import Bullet
from acegit.playbook.change import Change
from acegit.playbook.delta import Add, Delta, Operation, Remove, Solved, Update
from acegit.playbook.evidence import Evidence
from acegit.playbook.redact import personal
from acegit.playbook.redact.personal import FINDERS
from acegit.playbook.redact.secrets import secrets
from acegit.playbook.redact.values import MARK, Span, replace_spans
from acegit.playbook.settings import Settings
from acegit.playbook.visible import describe_invisible, visible
from acegit.text import one_line

__all__ = ["MARK", "Redactor"]

_MOST_ROUNDS = 6


@dataclass(frozen=True)
class Redactor:
    allow: frozenset[str] = frozenset()
    """The kinds of personal data that may stay. Secrets never may."""

    @classmethod
    def of(cls, settings: Settings) -> "Redactor":
        return cls(settings.allow)

    def text(self, text: str) -> str:
        """Return the text without secrets, invisible characters and disallowed personal data."""
        # First, or a space of no width in the middle of a key would hide it.
        shown = visible(text)
        if shown != text:
            # A bullet must not end up empty.
            if text.strip() and not shown.strip():
                return MARK
            text = shown.strip()
        # A mark changes what its neighbours look like, so look again until nothing is found.
        for _ in range(_MOST_ROUNDS):
            cleaner = self._once(text)
            if cleaner == text:
                return text
            text = cleaner
        return MARK

    def finds(self, text: str) -> bool:
        """Whether the text holds a secret, or personal data that is not allowed."""
        shown = visible(text)
        return self._once(shown) != shown

    def delta(self, delta: Delta) -> Delta:
        """Redact every text that a model or an agent wrote."""
        found = delta.reflection
        if found:
            found = replace(
                found,
                reasoning=self.text(found.reasoning),
                error_identification=self.text(found.error_identification),
                root_cause_analysis=self.text(found.root_cause_analysis),
                correct_approach=self.text(found.correct_approach),
                key_insight=self.text(found.key_insight),
            )
        return replace(
            delta,
            reasoning=self.text(delta.reasoning),
            source=self.text(delta.source),
            evidence=self._evidence(delta.evidence),
            operations=tuple(map(self._operation, delta.operations)),
            reflection=found,
            solved=delta.solved and Solved(*map(self.text, delta.solved)),
        )

    def change(self, change: Change) -> Change:
        """Remove secrets and invisible characters, as the last step of every write.

        Text that only moves is in history already, and must come back as it was: folds,
        rejections, and bullets that an earlier delta or a person wrote. A rule that writes a
        text makes its own delta the bullet's `origin`.
        """
        clean = _SECRETS_ONLY.text
        record = change.record
        delta_id = record.id if record else ""
        bullets = dict(change.bullets)
        moved = set()
        notices = [clean(notice) for notice in change.notices]
        for bullet_id, bullet in change.bullets.items():
            if bullet is None:
                continue
            if bullet.origin != delta_id:
                moved.add(bullet_id)
                continue
            bullets[bullet_id] = _bullet(bullet, clean)
            if bullets[bullet_id] != bullet:
                notices += _notices(bullet)

        rejected = dict(change.rejected)
        for bullet_id, rejection in change.rejected.items():
            if rejection:
                rejected[bullet_id] = rejection._replace(reason=clean(rejection.reason))

        def texts(by_id: Mapping[str, str]) -> dict[str, str]:
            return {i: text if i in moved else clean(text) for i, text in by_id.items()}

        if record:
            record = record._replace(
                added=texts(record.added),
                updated=texts(record.updated),
                removed={i: clean(reason) for i, reason in record.removed.items()},
            )
        return replace(
            change,
            subject=clean(change.subject),
            body=clean(change.body),
            model=clean(change.model),
            bullets=bullets,
            rejected=rejected,
            record=record,
            notices=tuple(notices),
        )

    def _evidence(self, evidence: Evidence | str) -> Evidence | str:
        if isinstance(evidence, str):
            return self.text(evidence)
        sources = (one_line(self.text(source), 200) for source in evidence.broken)
        return evidence._replace(broken=tuple(sources))

    def _operation(self, op: Operation) -> Operation:
        if isinstance(op, Add | Update):
            section, content, example = map(self.text, (op.section, op.content, op.example))
            return replace(op, section=section, content=content, example=example)
        if isinstance(op, Remove):
            return replace(op, reason=self.text(op.reason))
        return op

    def _once(self, text: str) -> str:
        # Secrets first: in a URL, a password and its host look like an address.
        text = _without_secrets(text)
        for kind, find in FINDERS.items():
            if kind not in self.allow:
                text = _cut(text, find(text), personal.mark(kind))
        return text


_SECRETS_ONLY = Redactor(frozenset(FINDERS))


# One lesson is the insight, the bullet, the subject and the record of its commit.
@lru_cache(maxsize=16)
def _without_secrets(text: str) -> str:
    return _cut(text, secrets(text), MARK)


def _cut(text: str, spans: Iterable[Span], mark: str) -> str:
    return replace_spans(text, [(span, mark) for span in spans])


def _bullet(bullet: Bullet, clean: Callable[[str], str]) -> Bullet:
    return bullet._replace(
        content=clean(bullet.content),
        section=clean(bullet.section),
        why=clean(bullet.why),
        example=clean(bullet.example),
        globs=clean(bullet.globs),
    )


def _notices(bullet: Bullet) -> Iterator[str]:
    """Say what was removed from a bullet, given as it was before."""
    texts = bullet.content, bullet.section, bullet.why, bullet.example, bullet.globs
    if any(map(_SECRETS_ONLY.finds, texts)):
        yield f"a secret in {bullet.id} was replaced by {MARK}"
    invisible = describe_invisible(*texts)
    if invisible:
        yield f"removed {invisible} from {bullet.id}"
