"""The samples of a run that was given `--sessions` or `--since`."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from acegit.data.load import Data, load_samples
from acegit.data.sample import Sample
from acegit.data.sessions.find import Repository, find_logs, log_folders
from acegit.data.sessions.read import first_likely, is_likely, read_log, without_copies
from acegit.errors import UsageError
from acegit.evaluate.tasks import TaskOptions
from acegit.options import spell
from acegit.playbook.change import stored_time
from acegit.store.store import Store
from acegit.text import counted, one_line

_UNITS = {"h": "hours", "d": "days", "w": "weeks"}


def gather_samples(
    store: Store, data: Data, tasks: TaskOptions, sessions: bool, since: str | None
) -> list[Sample]:
    """Return the samples of `data`, then with `sessions` this repository's episodes.

    Every message of the person's is among the episodes. `Corrections` picks those that count.
    """
    is_empty = isinstance(data, tuple | list) and not data
    if is_empty and isinstance(data, tuple) and not sessions:
        raise UsageError(f"give the data to learn from, or {spell('sessions')}")
    load = partial(load_samples, data, tasks.layout, tasks.folder, tasks.notify, unlikely=True)
    if not sessions and since is None:
        return load(tasks.limit)
    start = None if since is None else start_time(since, datetime.now(UTC))
    samples = [] if is_empty and sessions else load()
    undated = sum(not sample.time for sample in samples)
    if start and undated:
        tasks.notify(
            f"{spell('since')} keeps the samples that have no time: {undated} of {len(samples)}"
        )
    if sessions:
        samples = without_copies([*samples, *_episodes(store, start, tasks.notify)])
    if start:
        samples = _not_before(start, samples, tasks.notify)
    return first_likely(samples, tasks.limit)


def _not_before(
    start: datetime, samples: list[Sample], notify: Callable[[str], None]
) -> list[Sample]:
    earliest = stored_time(start)
    kept = [sample for sample in samples if not sample.time or sample.time >= earliest]
    older = sum(map(is_likely, samples)) - sum(map(is_likely, kept))
    if older:
        notify(f"{spell('since')} leaves out {counted(older, 'older sample')}")
    return kept


def start_time(since: str, now: datetime) -> datetime:
    """Read `7d`, `12h`, `2w`, or an ISO date or time, which is local unless it says otherwise."""
    text = str(since).strip()
    with suppress(ValueError, OverflowError, OSError):
        span = re.fullmatch(r"([0-9]+) ?([hdw])", text.lower())
        if span:
            return now - timedelta(**{_UNITS[span[2]]: int(span[1])})
        return datetime.fromisoformat(text).astimezone(UTC)
    raise UsageError(
        f"{spell('since')} takes a span such as 12h, 7d or 2w, or a date such as 2026-01-31, "
        f"not {one_line(text, 40)!r}"
    )


def _episodes(store: Store, start: datetime | None, notify: Callable[[str], None]) -> list[Sample]:
    repository = Repository(_work_trees(store))
    logs = list(find_logs(repository, start.timestamp() if start else 0))
    found = []
    for path, tool in logs:
        found += read_log(path, tool, str(path), notify)
    ours = [sample for sample in found if not sample.folder or repository.holds(sample.folder)]
    episodes = without_copies(sorted(ours, key=lambda sample: sample.time))
    if logs:
        likely = sum(map(is_likely, episodes))
        found_text = f"found {counted(likely, 'episode')} in {counted(len(logs), 'session')}"
        if likely < len(episodes):
            found_text += f", and {len(episodes) - likely:,} more of your messages"
        notify(found_text)
    else:
        folders = ", ".join(map(str, log_folders()))
        notify(f"found no {'recent ' if start else ''}session of this repository in {folders}")
    elsewhere = sum(map(is_likely, found)) - sum(map(is_likely, ours))
    if elsewhere:
        notify(f"left out {counted(elsewhere, 'episode')} of work outside this repository")
    return episodes


def _work_trees(store: Store) -> list[Path]:
    fields = store.git.text("worktree", "list", "--porcelain").split("\n")
    trees = [field.removeprefix("worktree ") for field in fields if field.startswith("worktree ")]
    # In a submodule, git lists its own folder in place of the work tree.
    return [Path(tree).resolve() for tree in (*trees, store.git.root) if tree]
