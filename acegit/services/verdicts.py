"""A judge's verdicts on near pairs, each kept as it arrives, so that a stopped run resumes."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from acegit.edges.cache import Cache
from acegit.services.roles.judge import Verdict, judge, question
from acegit.values.chat import Model
from acegit.values.errors import CallError
from acegit.values.snapshot import Snapshot

_AT_ONCE = 4
_MOST_FAILURES_IN_A_ROW = 8


def verdicts(
    state: Path,
    model: Model,
    book: Snapshot,
    pairs: Sequence[tuple[str, str]],
    notify: Callable[[str], None],
) -> list[Verdict | CallError]:
    """One for each pair of texts. Raises when the calls keep failing."""
    cache = Cache(state, f"{book.name}/verdicts")

    def decide(pair: tuple[str, str]) -> Verdict | CallError:
        asked = repr((model.name, question(model, book, *pair)))
        key = hashlib.sha256(asked.encode()).hexdigest()[:32]
        verdict: Verdict | None = cache.get(key)
        if verdict is None:
            try:
                verdict = judge(model, book, *pair)
            except CallError as error:
                return error
            cache.put(key, verdict)
        return verdict

    found: list[Verdict | CallError] = []
    failures = 0
    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        # The embedded model takes one call at a time, and Ctrl-C should not wait for four.
        for result in map(decide, pairs) if model.small else pool.map(decide, pairs):
            found.append(result)
            failures = failures + 1 if isinstance(result, CallError) else 0
            if failures == min(_MOST_FAILURES_IN_A_ROW, len(pairs)):
                raise CallError(f"the judge gave no verdict, and nothing was changed: {result}")
            if len(found) % 10 == 0:
                notify(f"Judged {len(found)} of {len(pairs)} pairs")
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return found
