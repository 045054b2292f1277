"""A profile holds all that differs between a usual model and a small one."""

from collections.abc import Sequence
from typing import Protocol

from acegit.ace.case import Case, CuratorChoices
from acegit.ace.prompt import is_custom
from acegit.ace.small import SmallProfile
from acegit.ace.standard import StandardProfile
from acegit.data.sample import Attempt, Sample
from acegit.models.base import Model, Schema
from acegit.playbook.bullet import Entry
from acegit.playbook.delta import Reflection
from acegit.playbook.snapshot import Snapshot


class Profile(Protocol):
    suffix: str
    """Ends the names of its templates."""
    usual_window: int
    """In tokens, for a model whose window is not known."""
    longest_lesson: int | None
    """The length at which its schema cuts a lesson off."""

    def generator_schema(self, book: Snapshot, sample: Sample) -> Schema: ...

    def followed(
        self, book: Snapshot, shown: Sequence[Entry], sample: Sample, attempt: Attempt
    ) -> tuple[str, ...]:
        """Return the bullets that the Generator counts as having followed."""

    def suspects(self, book: Snapshot, case: Case, window: int) -> list[Entry]:
        """Return the bullets for the Reflector to tag, when the attempt names none."""

    def reflector_schema(self, book: Snapshot, case: Case, ids: Sequence[str]) -> Schema: ...

    def curator_choices(
        self, book: Snapshot, case: Case, found: Reflection, pending: Sequence[Entry], window: int
    ) -> CuratorChoices | None:
        """Return what the Curator may choose from, or None if the lesson can only be added."""


def profile_for(model: Model, book: Snapshot, role: str) -> Profile:
    """A playbook's own template for a role is used with every model."""
    if model.small and not is_custom(book, f"{role}.j2"):
        return SmallProfile()
    return StandardProfile()
