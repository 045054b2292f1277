"""Attempts on a cluster. A worker runs the agent and the judge, and never sees the repository.

acegit joins a Ray cluster that is already running, and never starts one.
"""

import os
import socket
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

from acegit.data.sample import Sample, Trajectory
from acegit.errors import AcegitError, CallError
from acegit.evaluate.harness import Harness, HarnessOptions
from acegit.evaluate.scorers import SCORERS
from acegit.models.base import Usage
from acegit.models.choose import Models
from acegit.models.options import ModelOptions
from acegit.options import spell
from acegit.playbook.delta import Solved
from acegit.playbook.ledger import Ledger, Record
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.solved import solved_tasks
from acegit.text import one_line

_KEY = "OPENAI_API_KEY"
_MODEL_VARIABLES = ("OPENAI_BASE_URL", "OPENAI_MODEL")
_TRUST = ("acegit.trustedUrl", "acegit.trustCode")
T = TypeVar("T")

_RETRIES = 3
_SECONDS_TO_CONNECT = 10


@dataclass(frozen=True)
class Recipe:
    """What the driver made its harness from."""

    judging: HarnessOptions
    choice: ModelOptions
    book: Snapshot
    folder: Path
    root: Path | None


@dataclass(frozen=True)
class _WorkerSetup:
    recipe: Recipe
    git_config: Mapping[str, str | None]
    environment: Mapping[str, str]
    """So that a worker chooses the driver's model. The driver's key is not sent."""
    has_key: bool


def on_cluster(
    harness: Harness, address: str, recipe: Recipe, git_config: Callable[[str], str | None]
) -> Harness:
    """Return the harness with its attempts made on the Ray cluster at `address`."""
    judging = recipe.judging
    roles = {"generator": not harness.own_agent, "judge": judging.rubric}
    if any(used and harness.models.of(role).embedded for role, used in roles.items()):
        raise AcegitError("the embedded model does not run on Ray; name a server or your own agent")
    if harness.needs_label and harness.scorer in SCORERS:
        # It may have been chosen from all the labels, and a worker sees one.
        judging = replace(judging, scorer=harness.scorer)
    cluster = Cluster(address)
    setup = _WorkerSetup(
        replace(recipe, judging=judging, book=_portable(recipe.book)),
        {key: git_config(key) for key in _TRUST},
        {name: os.environ.get(name, "") for name in _MODEL_VARIABLES},
        bool(os.environ.get(_KEY, "").strip()),
    )
    shared_setup = cluster.share(setup)
    books: WeakKeyDictionary[Snapshot, object] = WeakKeyDictionary()
    lock = threading.Lock()

    def attempt(book: Snapshot, sample: Sample, trial: int) -> Trajectory:
        with lock:
            if book not in books:
                books[book] = cluster.share(_portable(book))
        result, usage = cluster.run(_work, shared_setup, books[book], sample, trial)
        harness.models.count(usage)
        if isinstance(result, AcegitError):
            raise result
        return result

    return replace(harness, workers=max(cluster.cpus, 2), remote_attempt=attempt)


def _portable(book: Snapshot) -> Snapshot:
    """Return the playbook without its ledger, which needs the repository.

    The votes go into the bullets, and the solved tasks into records of their own.
    """
    bullets = {}
    for entry in book.entries:
        bullets[entry.id] = book.bullets[entry.id]._replace(
            helpful=entry.helpful, harmful=entry.harmful, example=entry.example
        )
    ledger = Ledger(partial(_records_of, solved_tasks(book)))
    return replace(book, bullets=bullets, ledger=ledger, rejected={}, bases=(), scopes={})


def _records_of(tasks: list[Solved]) -> list[Record]:
    return [Record(f"{n:08}", "", solved=task) for n, task in enumerate(tasks)]


# Ray gives each driver worker processes of its own, and each process one task at a time.
_harnesses: dict[str, Harness] = {}


def _work(
    setup: _WorkerSetup, book: Snapshot, sample: Sample, trial: int
) -> tuple[Trajectory | AcegitError, Usage]:
    recipe = setup.recipe
    name = repr((recipe.judging, recipe.choice, recipe.book.commit, setup.environment))
    if name not in _harnesses:
        try:
            _harnesses[name] = _rebuilt(setup)
        except AcegitError as error:
            return AcegitError(f"on a Ray worker, in {recipe.folder}: {error}"), Usage()
    harness = _harnesses[name]
    harness.models.usage = Usage()
    try:
        return harness.local_attempt(book, sample, trial), harness.models.usage
    except AcegitError as error:
        return error, harness.models.usage


def _rebuilt(setup: _WorkerSetup) -> Harness:
    """Make the driver's harness again, on a worker."""
    recipe = setup.recipe
    config = setup.git_config.get
    own = dict(os.environ)
    # With no key at all, the choice would fall on the embedded model.
    key = (own.get(_KEY) or "unset-on-this-worker") if setup.has_key else ""
    os.environ.update({**setup.environment, _KEY: key})
    try:
        models = Models.choose(recipe.choice, recipe.book.settings, config)
    finally:
        os.environ.clear()
        os.environ.update(own)
    return Harness.choose(
        recipe.judging, models, recipe.book, (), config, recipe.folder, recipe.root
    )


class Cluster:
    def __init__(self, address: str) -> None:
        if address != "auto":
            _require_listener(address)
        if not find_spec("ray"):
            raise AcegitError(
                f'{spell("ray")} needs Ray: in acegit\'s source folder, pip install ".[ray]"'
            )
        self._ray: Any = import_module("ray")
        try:
            # What an agent prints stays in the cluster's logs: stdout is for results.
            self._ray.init(
                address, log_to_driver=False, logging_level="ERROR", ignore_reinit_error=True
            )
        except (ImportError, OSError, RuntimeError, ValueError) as error:
            raise AcegitError(f"cannot join Ray at {address}: {error}") from error
        self.cpus = int(self._ray.cluster_resources().get("CPU", 0))
        self._task = self._ray.remote(max_retries=_RETRIES)(_call)

    def share(self, value: object) -> object:
        """Return a reference to `value` for `run`. It is sent to each machine once."""
        return self._ray.put(value)

    def run(self, function: Callable[..., T], *arguments: object) -> T:
        """Call the function on a worker. If that one dies, it runs again on another."""
        try:
            result: T = self._ray.get(self._task.remote(function, *arguments))
        except self._ray.exceptions.RayError as error:
            raise CallError(f"Ray: {one_line(str(error)[-400:], 400)}") from error
        return result


def _call(function: Callable[..., T], *arguments: object) -> T:
    return function(*arguments)


def _require_listener(address: str) -> None:
    """Fail at once for a mistyped address, which Ray would go on trying for minutes."""
    try:
        parts = urlsplit(f"//{address.removeprefix('ray://')}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise AcegitError(
            f"{spell('ray')} takes ray://HOST:PORT, HOST:PORT or auto, not {one_line(address, 80)}"
        )
    try:
        socket.create_connection((host, port), _SECONDS_TO_CONNECT).close()
    except (OSError, UnicodeError) as error:
        raise AcegitError(f"no Ray cluster answers at {address}: {error}") from error
