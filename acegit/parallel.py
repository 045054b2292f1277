"""Run calls side by side, and give up when they keep failing."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, suppress
from contextvars import copy_context
from typing import TypeVar

from acegit.errors import CallError, Refusal, ReplyError

Item = TypeVar("Item")
Result = TypeVar("Result")

USUAL_CONCURRENCY = 4


def in_parallel(
    call: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Generator[Result, None, None]:
    """Yield `call(item)` for each item, in order. One worker means the caller's own thread."""
    if min(workers, len(items)) <= 1:
        yield from map(call, items)
        return
    futures: list[Future[Result]] = [Future() for _ in items]
    waiting = deque(zip(items, futures, strict=True))

    def work() -> None:
        with suppress(IndexError):
            while True:
                item, future = waiting.popleft()
                try:
                    future.set_result(call(item))
                except BaseException as error:
                    future.set_exception(error)

    try:
        # Not a pool: Python waits for a pool's threads, so Ctrl-C would not end the calls.
        for _ in range(min(workers, len(items))):
            threading.Thread(target=copy_context().run, args=(work,), daemon=True).start()
        yield from map(Future.result, futures)
    finally:
        waiting.clear()


class CircuitBreaker:
    """Decides that a server is of no use: `limit` calls in a row got no reply, or a refusal."""

    def __init__(self, limit: int = 20) -> None:
        self.limit = limit
        self.failures = 0
        """How many of the latest calls failed in that way."""

    def record(self, result: object) -> None:
        """Count a call's result or its error. Any answer, even a bad one, ends the row."""
        is_silence = isinstance(result, CallError) and not isinstance(result, ReplyError)
        if is_silence or isinstance(result, Refusal):
            self.failures += 1
        else:
            self.failures = 0

    @property
    def tripped(self) -> bool:
        return self.failures >= self.limit


def try_each(
    call: Callable[[Item], Result],
    items: Sequence[Item],
    workers: int,
    breaker: CircuitBreaker | None = None,
) -> Iterator[Result | CallError]:
    """Like `in_parallel`, but yield a failed call's error in place of its result.

    Once the breaker has tripped, the remaining calls fail without being tried.
    """

    def guarded(item: Item) -> Result | CallError:
        try:
            return call(item)
        except CallError as error:
            return error

    breaker = breaker or CircuitBreaker()
    with closing(in_parallel(guarded, items, workers)) as results:
        for _ in items:
            if breaker.tripped:
                results.close()
                yield CallError(f"not tried, because {breaker.failures} calls in a row failed")
            else:
                result = next(results)
                breaker.record(result)
                yield result
