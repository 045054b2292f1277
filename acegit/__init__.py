"""A playbook that an LLM agent learns from its own experience, kept in git.

The names in `__all__` are the public API. Every module below this one is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from acegit.api.playbook import Applied, Playbook
    from acegit.errors import AcegitError, CallError, GitError, InputError, ModelError, UsageError
    from acegit.evaluate.ablate import AblateResult
    from acegit.evaluate.bisect import BisectResult
    from acegit.evaluate.run import Evaluation
    from acegit.learn.results import LearnResult, Step
    from acegit.models.base import Usage
    from acegit.playbook.bullet import Entry
    from acegit.playbook.diff import Difference
    from acegit.refine.results import Merged, NearPair, Refined
    from acegit.review.page import Review
    from acegit.review.revise import Revision
    from acegit.serve.live import Backlog, Context, Live
    from acegit.store.explain import Explanation

    __version__: str

__all__ = [
    "AblateResult",
    "AcegitError",
    "Applied",
    "Backlog",
    "BisectResult",
    "CallError",
    "Context",
    "Difference",
    "Entry",
    "Evaluation",
    "Explanation",
    "GitError",
    "InputError",
    "LearnResult",
    "Live",
    "Merged",
    "ModelError",
    "NearPair",
    "Playbook",
    "Refined",
    "Review",
    "Revision",
    "Step",
    "Usage",
    "UsageError",
]

# Imported on first use, so that `acegit --help` pays for none of them.
_HOMES = {
    "AblateResult": "evaluate.ablate",
    "AcegitError": "errors",
    "Applied": "api.playbook",
    "Backlog": "serve.live",
    "BisectResult": "evaluate.bisect",
    "CallError": "errors",
    "Context": "serve.live",
    "Difference": "playbook.diff",
    "Entry": "playbook.bullet",
    "Evaluation": "evaluate.run",
    "Explanation": "store.explain",
    "GitError": "errors",
    "InputError": "errors",
    "LearnResult": "learn.results",
    "Live": "serve.live",
    "Merged": "refine.results",
    "ModelError": "errors",
    "NearPair": "refine.results",
    "Playbook": "api.playbook",
    "Refined": "refine.results",
    "Review": "review.page",
    "Revision": "review.revise",
    "Step": "learn.results",
    "Usage": "models.base",
    "UsageError": "errors",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version("acegit")
        if name not in _HOMES:
            raise AttributeError(f"module 'acegit' has no attribute {name!r}")
        return getattr(import_module(f"acegit.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
