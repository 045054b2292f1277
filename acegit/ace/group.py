"""Run one stage over a group of samples, side by side. A sample that fails drops out alone."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from acegit.errors import AcegitError, CallError
from acegit.parallel import in_parallel
from acegit.playbook.snapshot import Snapshot

Given = TypeVar("Given")
Made = TypeVar("Made")


class Group:
    """Samples that are all learned from the same playbook."""

    def __init__(self, book: Snapshot, workers: int) -> None:
        self._book, self._workers = book, workers
        self._errors: dict[str, AcegitError] = {}

    def each(
        self, stage: Callable[[Snapshot, Given], Made], given: Mapping[str, Given]
    ) -> dict[str, Made]:
        """Return what the stage makes of each value. After a fatal error no further one starts."""
        fatal: list[AcegitError] = []
        must_queue = len(given) > self._workers

        def guarded(value: Given) -> Made | AcegitError:
            if fatal and must_queue:
                return fatal[0]
            try:
                return stage(self._book, value)
            except AcegitError as error:
                if is_fatal(error):
                    fatal.append(error)
                return error

        made = {}
        results = in_parallel(guarded, list(given.values()), self._workers)
        for key, result in zip(given, results, strict=True):
            if isinstance(result, AcegitError):
                self._errors[key] = result
            else:
                made[key] = result
        return made

    def results(
        self, keys: Iterable[str], made: Mapping[str, Made]
    ) -> dict[str, Made | AcegitError]:
        """Return each sample's result or error, in the order of `keys`."""
        found: dict[str, Made | AcegitError] = {**made, **self._errors}
        return {key: found[key] for key in keys}


def is_fatal(error: AcegitError) -> bool:
    """Whether the error ends a run. A failed call ends only its own sample."""
    return not isinstance(error, CallError)
