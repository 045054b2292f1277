"""The parts of an episode, as programs send them: its start, its trace and its feedback."""

import re
import secrets
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from acegit.errors import InputError, UsageError
from acegit.playbook.scope import Scope

LARGEST_BODY = 10_000_000
"""In bytes, of one request to the service."""
LONGEST_TASK = 100_000
"""In characters, of the task that a context is chosen for."""
# Postgres stores neither NUL nor half of a surrogate pair, and JSON can spell both.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def _storable(value: object) -> object:
    if not isinstance(value, str) or (value.isascii() and "\0" not in value):
        return value
    return _UNSTORABLE.sub("\ufffd", value)


def _as_name(value: object) -> object:
    """Take a number for its digits: many programs number their users and tickets."""
    if type(value) is int:
        return str(value)
    return _storable(value)


def _as_scope(name: str) -> str:
    try:
        return Scope.named(name).name
    except UsageError as error:
        raise ValueError(str(error)) from None


Text = Annotated[str, BeforeValidator(_storable)]
Task = Annotated[str, Field(max_length=LONGEST_TASK), BeforeValidator(_storable)]
Name = Annotated[str, Field(min_length=1, max_length=200), BeforeValidator(_as_name)]
ScopeName = Annotated[Name, AfterValidator(_as_scope)]
EpisodeId = Annotated[
    str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.:@+=-]{0,199}$"), BeforeValidator(_as_name)
]
Score = Annotated[float, Field(ge=0, le=1)]
Time = Annotated[float, Field(ge=0, description="When it happened, in seconds since 1970.")]


def new_episode_id() -> str:
    return secrets.token_hex(12)


class Fields(BaseModel):
    """A field with a misspelt name is refused, because its value would be lost in silence."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class EpisodeRequest(Fields):
    """What a program says when it asks for a context."""

    task: Task | None = Field(None, description="Keep the bullets that bear on this task.")
    id: EpisodeId = Field(
        default_factory=new_episode_id, description="Your own id. With it, a retry is safe."
    )
    budget: int | None = Field(None, ge=1, description="The most tokens for the context.")
    scope: ScopeName | None = Field(None, description="The customer or tenant.")
    user: Name | None = Field(None, description="The person, so that their data can be deleted.")


class Start(Fields):
    """The context that an episode was given."""

    kind: Literal["start"] = "start"
    id: EpisodeId
    time: Time
    commit: str = Field(pattern="^[0-9a-f]{40,64}$")
    bullets: tuple[str, ...]
    task: Text | None = None
    scope: ScopeName | None = None
    user: Name | None = None
    rollout: Name | None = None
    on_branch: bool = False
    withheld: tuple[Name, ...] | None = None


class Trace(Fields):
    """What the agent did in an episode."""

    kind: Literal["trace"] = "trace"
    id: EpisodeId
    time: Time
    task: Text = ""
    output: Text = ""
    policy: Text = ""
    source: Text = ""


class Feedback(Fields):
    """How an episode went."""

    kind: Literal["feedback"] = "feedback"
    id: EpisodeId
    time: Time
    score: Score | None = None
    feedback: Text | None = None


class Outcome(Fields):
    """A task, its trace and its feedback at once, with no record of the context."""

    kind: Literal["outcome"] = "outcome"
    id: str = Field(pattern=r"^live-[0-9a-f.]{1,64}$", description="Its key in the ledger.")
    time: Time
    task: Text
    output: Text = ""
    policy: Text = ""
    source: Text = ""
    score: Score | None = None
    feedback: Text | None = None
    scope: ScopeName | None = None
    user: Name | None = None


Part = Annotated[Start | Trace | Feedback | Outcome, Field(discriminator="kind")]
SomeFields = TypeVar("SomeFields", bound=Fields)


def checked(kind: type[SomeFields], **fields: Any) -> SomeFields:
    """Make a part from a Python program's arguments. Raises InputError."""
    try:
        return kind(**fields)
    except ValidationError as error:
        first = error.errors()[0]
        name = first["loc"][0]
        if name == "id":
            name = "episode"
        raise InputError("the episode", None, f"`{name}`: {first['msg']}") from None
