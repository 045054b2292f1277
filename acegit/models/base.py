"""What a role asks of a model, and what comes back."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, field
from typing import Literal, Protocol

from acegit.playbook.model_settings import Parameters

Schema = Mapping[str, object]


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Request:
    role: str
    """Also the name of the reply's JSON schema."""
    messages: tuple[Message, ...]
    schema: Schema
    trial: int = 0
    """Above 0 for a repeat of the same task, which is sampled so that it can differ."""
    parameters: Parameters = field(default_factory=Parameters)
    """`Models` fills these in from the role's settings."""


@dataclass(frozen=True)
class Usage:
    """Model calls and their tokens. Cached tokens are part of the prompt tokens."""

    calls: int = 0
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            self.prompt_tokens + other.prompt_tokens,
            self.cached_tokens + other.cached_tokens,
            self.completion_tokens + other.completion_tokens,
        )

    def __sub__(self, other: "Usage") -> "Usage":
        return self + Usage(*(-count for count in astuple(other)))

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool = False
    usage: Usage = Usage(calls=1)
    refusal: str = ""
    """Why there is no text. `Models` counts what the call cost, and then raises this."""


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def small(self) -> bool:
        """Whether it gets short prompts and length limits in its schemas."""

    @property
    def embedded(self) -> bool:
        """Whether it runs on this machine's cores, one call at a time."""

    @property
    def window(self) -> int | None:
        """The context size in tokens, where it is known."""

    def complete(self, request: Request) -> Reply: ...
