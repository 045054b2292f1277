"""What the report shows: the history, the bullets, what was rejected, and what was measured."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from acegit.errors import AcegitError, InputError
from acegit.evaluate.leakage import without_leaked
from acegit.evaluate.report_page import BulletRow, Moment, ReportData, Size
from acegit.evaluate.saved_scores import SavedScores
from acegit.evaluate.tasks import EvalSetup
from acegit.evaluate.trials import Trials
from acegit.playbook.render import render
from acegit.playbook.snapshot import Snapshot
from acegit.store import history
from acegit.store.history import Commit
from acegit.store.store import Store
from acegit.text import count_tokens, counted, shorten

T = TypeVar("T")

# Each size costs a reading and a rendering of the whole playbook.
_BULLETS_TO_READ = 400_000
_FEWEST_SIZES, _MOST_SIZES = 20, 200
_LONGEST_REASONING = 2000


def overview(store: Store, rev: str) -> ReportData:
    book = store.read_with_rejections(rev)
    commits = history.commits(store, [book.commit])[::-1]
    of_delta = history.delta_commits(store, book.commit)
    deltas = Counter(commit.id for commit in of_delta.values())
    measured = SavedScores(store)
    ablation = measured.ablation(book)
    effects = ablation.effects if ablation else {}
    series = [
        (one.title, scores)
        for one in reversed(measured.series().values())
        if (scores := _placed(store, book, commits, one.by_commit))
    ]

    def reasoning(origin: str) -> tuple[str, str]:
        # A squash's message is about all of its lessons at once.
        commit = of_delta.get(origin)
        own = commit.reasoning if commit and deltas[commit.id] == 1 else ""
        return commit.id if commit else "", shorten(own, _LONGEST_REASONING)

    bullets = [(entry, book.bullets[entry.id]) for entry in book.entries]
    return ReportData(
        book,
        _moments(store, book, commits, deltas),
        series,
        [BulletRow(e, b.why, *reasoning(b.origin), effects.get(b.id)) for e, b in bullets],
        f"{ablation.title}, at {ablation.commit[:12]}" if ablation else "",
    )


def score_history(
    store: Store,
    rev: str,
    setup: EvalSetup,
    trials: Trials,
    points: int,
    notify: Callable[[str], None],
) -> None:
    """Score commits that are spread over the history, except those that have this score."""
    found = history.commits(store, [store.git.resolve(rev)])
    books = []
    for commit in _spread([commit.id for commit in found], points):
        try:
            if store.reader.exists(commit):
                books.append(store.read(commit))
        except InputError as error:
            notify(f"{commit[:12]} is passed over: {error}")
    setup = without_leaked(setup, books)
    calls = counted(len(books) * len(setup.samples), "call")
    notify(f"Budget: at most {calls}, for {counted(len(books), 'commit')}")
    saved = SavedScores(store)
    for book in books:
        known = saved.series().get(setup.key)
        if known and book.commit in known.by_commit:
            continue
        try:
            scores = trials.scores(book, setup.samples)
        except InputError as error:
            notify(f"{book.commit[:12]} is passed over: {error}")
        else:
            saved.keep_score(setup, book.commit, [s for s in scores if s is not None])


def _moments(
    store: Store, book: Snapshot, commits: Sequence[Commit], deltas: Mapping[str, int]
) -> list[Moment]:
    mainline = set(store.git.text("rev-list", "--first-parent", book.commit).split())
    kinds = {commit.id: _kind(commit, deltas.get(commit.id, 0)) for commit in commits}
    most = min(_MOST_SIZES, max(_FEWEST_SIZES, _BULLETS_TO_READ // max(1, len(book.bullets))))
    sized = set(_spread([i for i in kinds if kinds[i]], most // 4))
    sized.update(_spread([i for i in kinds if i in mainline], most // 4))
    sized.update(_spread([i for i in kinds if i not in sized], most - len(sized)))
    return [
        Moment(
            commit.id,
            commit.time,
            commit.subject,
            kinds[commit.id],
            commit.id in mainline,
            _size(store, commit.id) if commit.id in sized else None,
        )
        for commit in commits
    ]


def _kind(commit: Commit, deltas: int) -> str:
    if commit.subject.startswith("Revert"):
        return "revert"
    if len(commit.parents) > 1 or deltas > 1 or commit.subject.startswith("Squash "):
        return "merge"
    return "refine" if commit.subject.startswith("Refine") else ""


def _size(store: Store, commit: str) -> Size | None:
    with suppress(AcegitError):
        book = store.read(commit)
        return Size(len(book.bullets), count_tokens(render(book)))
    return None


def _placed(
    store: Store, book: Snapshot, commits: Sequence[Commit], scores: Mapping[str, T]
) -> dict[str, T]:
    """A score from a commit that left the playbook alone belongs to the last that changed it."""
    shown = {commit.id for commit in commits}
    placed = {commit: score for commit, score in scores.items() if commit in shown}
    for commit in scores.keys() - shown:
        if store.git.is_ancestor(commit, book.commit):
            last = store.git.text("rev-list", "-1", commit, "--", store.folder)
            placed |= {last: scores[commit]} if last in shown and last not in placed else {}
    return placed


def _spread(items: Sequence[T], most: int) -> list[T]:
    """Evenly, from the first to the last."""
    if len(items) <= most:
        return list(items)
    return [items[round(n * (len(items) - 1) / max(1, most - 1))] for n in range(most)]
