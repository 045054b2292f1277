"""Every failure that acegit expects. Anything else that escapes is a bug."""


class AcegitError(Exception):
    """A failure with a message that is fit to show to a person."""


class InputError(AcegitError):
    """A file, or other input, that cannot be read."""

    def __init__(self, source: str, line: int | None, cause: str) -> None:
        super().__init__(source, line, cause)
        self.source = source
        self.line = line
        self.cause = cause

    def __str__(self) -> str:
        place = self.source if self.line is None else f"{self.source}, line {self.line}"
        return f"{place}: {self.cause}"


class DeltaError(AcegitError):
    """A delta that cannot be applied. Nothing was changed."""

    def __init__(self, message: str, bullet_id: str = "") -> None:
        super().__init__(message)
        self.bullet_id = bullet_id


class GitError(AcegitError):
    """Git refused, or the repository is in no state for the job."""


class CallError(AcegitError):
    """One call to a model, an agent or a scorer failed. The next one may work."""


class ReplyError(CallError):
    """A model answered, but not with something that can be used."""


class Refusal(ReplyError):
    """A model or its provider's filter declined to answer. Many in a row stop a run."""


class PromptTooLong(CallError):
    """A server refused a prompt and stated its limit, which the model's `window` now holds."""


class AgentError(CallError):
    """The user's agent crashed, overran or returned no answer. That counts as a wrong answer."""


class ModelError(AcegitError):
    """No call to this model or agent can work, so a run must stop."""


class UsageError(AcegitError):
    """Options that are out of range, or that do not go together. Nothing was done."""
