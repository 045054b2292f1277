"""From the user's options to samples and a harness: the start of everything that scores."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from acegit.data.layout import DataKeywords, Layout
from acegit.data.load import Data, load_samples, read_bytes
from acegit.data.sample import Sample
from acegit.errors import InputError, UsageError
from acegit.evaluate.harness import Harness, HarnessOptions
from acegit.evaluate.run import scorable
from acegit.evaluate.user_code import Function, name_of
from acegit.models.choose import ModelKeywords, ModelOptions, Models
from acegit.models.reply_cache import ReplyCache
from acegit.playbook.snapshot import Snapshot
from acegit.store.store import Store
from acegit.text import decode, short_hash

_RIVALS = (
    ("agent", "agent_command"),
    ("scorer", "judge", "judge_command", "rubric"),
    ("ray", "cache"),
)


class TaskKeywords(DataKeywords, ModelKeywords, total=False):
    """The keywords of every method that runs tasks. Each is named after its flag."""

    agent: Function | None
    agent_command: str | None
    scorer: Function | None
    judge: Function | None
    judge_command: str | None
    rubric: str | None
    task_timeout: float | None
    concurrency: int | None
    trials: int
    limit: int | None
    cache: str | os.PathLike[str] | None
    ray: str | None


class EvalSetup(NamedTuple):
    """The tasks to score on, and who does and judges them."""

    harness: Harness
    samples: Sequence[Sample]
    source: str
    agent: str | None = None
    """The name of the user's own agent, if one does the tasks."""
    unlabelled: int = 0
    """How many more samples the source has, which cannot be scored."""

    # Read these after a call: a server that was not told a model names its own only then.
    @property
    def title(self) -> str:
        model = self.agent or self.harness.models.of("generator").name
        return f"{self.source} (n={len(self.samples)}), {model}"

    @property
    def key(self) -> str:
        models = [self.harness.models.title(role) for role in ("generator", "judge")]
        return short_hash(
            json.dumps([models, self.harness.identity, [s.digest for s in self.samples]])
        )


@dataclass(frozen=True)
class TaskOptions:
    """How to read data, who does the tasks, and who judges the answers."""

    folder: Path
    """Where relative paths start."""
    notify: Callable[[str], None] = lambda notice: None
    layout: Layout = field(default_factory=Layout)
    roles: HarnessOptions = field(default_factory=HarnessOptions)
    models: ModelOptions = field(default_factory=ModelOptions)
    limit: int | None = None
    cache: str | os.PathLike[str] | None = None
    ray: str | None = None

    @classmethod
    def take(
        cls, keywords: dict[str, Any], folder: Path, notify: Callable[[str], None]
    ) -> "TaskOptions":
        """Remove the task keywords from `keywords`, and return them. Raises UsageError."""
        for rivals in _RIVALS:
            if len(given := [flag(n) for n in rivals if keywords.get(n) is not None]) > 1:
                raise UsageError(f"give only one of {' and '.join(given)}")
        require_counts({name: keywords.get(name) for name in ("concurrency", "trials", "limit")})
        for name in ("task_timeout", "timeout", "top_score"):
            if keywords.get(name) is not None and not keywords[name] > 0:
                raise UsageError(f"{flag(name)} must be above 0, not {keywords[name]!r}")
        named = {f.name: keywords.pop(f.name, None) for f in fields(HarnessOptions)}
        roles = HarnessOptions(**{name: v for name, v in named.items() if v is not None})
        others = (keywords.pop(name, None) for name in ("limit", "cache", "ray"))
        return cls(
            folder, notify, Layout.take(keywords), roles, ModelOptions.take(keywords), *others
        )

    def samples(self, data: Data, *, whole: bool = False) -> list[Sample]:
        """Read the samples. `whole` sets the limit aside."""
        limit = None if whole else self.limit
        return load_samples(data, self.layout, self.folder, self.notify, limit)

    def harness(self, store: Store, book: Snapshot, samples: Sequence[Sample]) -> Harness:
        """Choose the models, the agent and the judge, by the settings of `book`."""
        git, roles = store.git, replace(self.roles, rubric=self._rubric())
        models = Models.choose(self.models, book.settings, git.config)
        models.cache = (
            ReplyCache(self.folder / Path(self.cache).expanduser()) if self.cache else None
        )
        harness = Harness.choose(
            roles, models, book, samples, git.config, self.folder, git.root, self.notify
        )
        if any(harness.can_judge(sample) and sample.score is None for sample in samples):
            self.notify(f"Scorer: {harness.scorer} ({harness.reason})")
        if self.ray:
            from acegit.evaluate.ray import Recipe, on_cluster

            recipe = Recipe(roles, self.models, book, self.folder.resolve(), git.root)
            return on_cluster(harness, self.ray, recipe, git.config)
        return harness

    def setup(self, store: Store, book: Snapshot, data: Data) -> EvalSetup:
        """Read the data, and return the tasks that can be scored, with their harness."""
        samples = self.samples(data)
        return self.setup_for(self.harness(store, book, samples), samples, data)

    def setup_for(self, harness: Harness, samples: Sequence[Sample], data: Data) -> EvalSetup:
        tasks = scorable(harness, samples)
        if left_out := len(samples) - len(tasks):
            self.notify(f"samples without a label were left out: {left_out} of {len(samples)}")
        # A report gets passed around, and a command may hold a key.
        own = self.roles.agent
        agent = name_of(own) if own else self.roles.agent_command and "an agent command"
        source = PurePath(data).name if isinstance(data, str | os.PathLike) else "rows"
        return EvalSetup(harness, tasks, "stdin" if source == "-" else source, agent, left_out)

    def _rubric(self) -> str | None:
        text = name = self.roles.rubric
        with suppress(OSError, ValueError):  # A rubric's own text may be no possible path.
            if name and (self.folder / Path(name).expanduser()).is_file():
                text = decode(read_bytes(self.folder, name), name).strip()
        if text is not None and len(text.split()) < 2:
            raise InputError(name or "--rubric", None, "there is no rubric there")
        return text


def flag(keyword: str) -> str:
    return f"--{keyword.replace('_', '-')}"


def require_counts(given: Mapping[str, object]) -> None:
    for name, value in given.items():
        if value is not None and not (isinstance(value, int) and value >= 1):
            raise UsageError(f"{flag(name)} must be a whole number from 1, not {value!r}")
