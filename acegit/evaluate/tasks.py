"""From the user's options to samples and a harness: the start of everything that scores."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import NamedTuple

from acegit.data.layout import Layout
from acegit.data.load import Data, load_samples, read_bytes
from acegit.data.sample import Sample
from acegit.errors import AcegitError, InputError
from acegit.evaluate.agents import OwnAgent
from acegit.evaluate.code_labels import code_notice
from acegit.evaluate.harness import Harness, HarnessOptions
from acegit.evaluate.run import scorable
from acegit.evaluate.scorers import SCORERS
from acegit.models.choose import Models
from acegit.models.options import ModelOptions
from acegit.models.reply_cache import ReplyCache
from acegit.options import DATA, MODELS, RUN, Count, Options, Text, Value, option, spell
from acegit.playbook.scope import Scope
from acegit.playbook.snapshot import Snapshot
from acegit.store.store import Store
from acegit.text import counted, decode, short_hash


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
        rows = [sample.digest + sample.scope for sample in self.samples]
        return short_hash(json.dumps([models, self.harness.identity, rows]))


@dataclass(frozen=True)
class TaskOptions(Options):
    """How to read data, who does the tasks, and who judges the answers."""

    GROUP = RUN

    folder: Path = Path()
    """Where relative paths start."""
    notify: Callable[[str], None] = lambda notice: None
    only_scope: str = ""
    """The key of the one scope whose samples are wanted."""
    layout: Layout = field(default_factory=Layout)
    roles: HarnessOptions = field(default_factory=HarnessOptions)
    models: ModelOptions = field(default_factory=ModelOptions)
    limit: int | None = option(Count(), "Only the first N samples.", group=DATA)
    # Bisect and ablate ask the same thing again to tell noise from an effect, so they get none.
    cache: str | os.PathLike[str] | None = option(
        Value("DIR"),
        "Keep the model's replies here, and reuse them for the same request.",
        group=MODELS,
        commands=("eval", "review", "propose"),
    )
    ray: str | None = option(
        Text("ADDRESS"),
        "Do the tasks on this Ray cluster: HOST:PORT, ray://HOST:PORT or auto.",
        commands=("learn", "eval"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.allow_only_one("ray", "cache")

    def for_playbook(self, book: Snapshot) -> "TaskOptions":
        """Return these options with the playbook's scope column, and for its scope if any."""
        column = self.layout.scope or book.settings.scope_column or None
        return replace(self, layout=replace(self.layout, scope=column), only_scope=book.scope)

    def of_scope(self, samples: list[Sample]) -> list[Sample]:
        """Leave out the samples of other scopes, if one scope is asked for."""
        if not (self.only_scope and self.layout.scope):
            return samples
        kept = []
        for sample in samples:
            if not sample.scope or Scope.named(sample.scope).key == self.only_scope:
                kept.append(replace(sample, scope="", row=sample.row))
        if not kept:
            raise AcegitError(f"no row has this scope in `{self.layout.scope}`")
        if len(kept) < len(samples):
            self.notify(f"left out: {counted(len(samples) - len(kept), 'row')} of other scopes")
        return kept

    def samples(self, data: Data, *, whole: bool = False) -> list[Sample]:
        """Read the samples. `whole` sets the limit aside."""
        limit = None if whole else self.limit
        return self.of_scope(load_samples(data, self.layout, self.folder, self.notify, limit))

    def harness(self, store: Store, book: Snapshot, samples: Sequence[Sample]) -> Harness:
        """Choose the models, the agent and the judge, by the settings of `book`."""
        git = store.git
        roles = replace(self.roles, rubric=self._rubric())
        models = Models.choose(self.models, book.settings, git.config)
        if self.cache:
            models.cache = ReplyCache(self.folder / Path(self.cache).expanduser())
        harness = Harness.choose(
            roles, models, book, samples, git.config, self.folder, git.root, self.notify
        )
        if any(harness.can_judge(sample) and sample.score is None for sample in samples):
            self.notify(f"Scorer: {harness.scorer} ({harness.reason})")
            notice = code_notice(samples)
            if notice and harness.scorer in SCORERS:
                self.notify(notice)
        if self.ray:
            from acegit.evaluate.ray import Recipe, on_cluster

            recipe = Recipe(roles, self.models, book, self.folder.resolve(), git.root)
            return on_cluster(harness, self.ray, recipe, git.config)
        return harness

    def setup(self, store: Store, book: Snapshot, data: Data) -> EvalSetup:
        """Read the data, and return the tasks that can be scored, with their harness."""
        samples = self.for_playbook(book).samples(data)
        return self.setup_for(self.harness(store, book, samples), samples, data)

    def setup_for(self, harness: Harness, samples: Sequence[Sample], data: Data) -> EvalSetup:
        """Return the samples that `harness` can score, and say how many it cannot."""
        tasks = scorable(harness, samples)
        left_out = len(samples) - len(tasks)
        if left_out:
            self.notify(f"samples without a label were left out: {left_out} of {len(samples)}")
        return EvalSetup(harness, tasks, _source_name(data), self._agent_name(harness), left_out)

    def _agent_name(self, harness: Harness) -> str | None:
        if self.roles.agent_command:
            # A report gets passed around, and a command may hold a key.
            return "an agent command"
        return harness.agent.name if isinstance(harness.agent, OwnAgent) else None

    def _rubric(self) -> str | None:
        text = name = self.roles.rubric
        with suppress(OSError, ValueError):  # A rubric's own text may be no possible path.
            if name and (self.folder / Path(name).expanduser()).is_file():
                text = decode(read_bytes(self.folder, name), name).strip()
        if text is not None and len(text.split()) < 2:
            raise InputError(name or spell("rubric"), None, "there is no rubric there")
        return text


def _source_name(data: Data) -> str:
    if not isinstance(data, str | os.PathLike):
        return "rows"
    if data == "-":
        return "stdin"
    return PurePath(data).name
