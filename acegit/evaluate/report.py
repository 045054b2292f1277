"""What the report shows: the history, the bullets, what was rejected, and what was measured."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from acegit.errors import AcegitError, InputError
from acegit.evaluate.leakage import without_leaked
from acegit.evaluate.report_page import BulletRow, PlaybookSize, ReportData, TimelinePoint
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
    """Gather all that the report shows."""
    book = store.read_with_rejections(rev)
    commits = history.commits(store, [book.commit])[::-1]
    commit_of_delta = history.delta_commits(store, book.commit)
    deltas_in = Counter(commit.id for commit in commit_of_delta.values())
    saved = SavedScores(store)
    series = []
    for one in reversed(saved.series().values()):
        scores = _on_shown_commits(store, book, commits, one.by_commit)
        if scores:
            series.append((one.title, scores))
    ablation = saved.ablation(book)
    effects = ablation.effects if ablation else {}
    effects_title = f"{ablation.title}, at {ablation.commit[:12]}" if ablation else ""
    rows = []
    for entry in book.entries:
        bullet = book.bullets[entry.id]
        commit = commit_of_delta.get(bullet.origin)
        commit_id = commit.id if commit else ""
        reasoning = ""
        # A squash's message is about all of its lessons at once.
        if commit and deltas_in[commit.id] == 1:
            reasoning = shorten(commit.reasoning, _LONGEST_REASONING)
        rows.append(BulletRow(entry, bullet.why, commit_id, reasoning, effects.get(entry.id)))
    return ReportData(book, _timeline(store, book, commits, deltas_in), series, rows, effects_title)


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
            saved.keep_score(setup, book.commit, list(scores.values()))


def _timeline(
    store: Store, book: Snapshot, commits: Sequence[Commit], deltas_in: Mapping[str, int]
) -> list[TimelinePoint]:
    """Return a point for each commit. In a long history, only some get their size."""
    mainline = set(store.git.text("rev-list", "--first-parent", book.commit).split())
    kinds = {commit.id: _kind(commit, deltas_in.get(commit.id, 0)) for commit in commits}
    affordable = _BULLETS_TO_READ // max(1, len(book.bullets))
    most = min(_MOST_SIZES, max(_FEWEST_SIZES, affordable))
    sized = set(_spread([i for i in kinds if kinds[i]], most // 4))
    sized.update(_spread([i for i in kinds if i in mainline], most // 4))
    sized.update(_spread([i for i in kinds if i not in sized], most - len(sized)))
    points = []
    for commit in commits:
        size = _size(store, commit.id) if commit.id in sized else None
        on_mainline = commit.id in mainline
        kind = kinds[commit.id]
        points.append(
            TimelinePoint(commit.id, commit.time, commit.subject, kind, on_mainline, size)
        )
    return points


def _kind(commit: Commit, deltas: int) -> str:
    if commit.subject.startswith("Revert"):
        return "revert"
    if len(commit.parents) > 1 or deltas > 1 or commit.subject.startswith("Squash "):
        return "merge"
    return "refine" if commit.subject.startswith("Refine") else ""


def _size(store: Store, commit: str) -> PlaybookSize | None:
    with suppress(AcegitError):
        book = store.read(commit)
        return PlaybookSize(len(book.bullets), count_tokens(render(book)))
    return None


def _on_shown_commits(
    store: Store, book: Snapshot, commits: Sequence[Commit], scores: Mapping[str, T]
) -> dict[str, T]:
    """Move each score of a commit that left the playbook alone to the last that changed it."""
    shown = {commit.id for commit in commits}
    placed = {commit: score for commit, score in scores.items() if commit in shown}
    for commit in scores.keys() - shown:
        if store.git.is_ancestor(commit, book.commit):
            last = store.git.text("rev-list", "-1", commit, "--", store.folder)
            if last in shown:
                placed.setdefault(last, scores[commit])
    return placed


def _spread(items: Sequence[T], most: int) -> list[T]:
    """Return at most `most` items, evenly spaced from the first to the last."""
    if len(items) <= most:
        return list(items)
    return [items[round(n * (len(items) - 1) / max(1, most - 1))] for n in range(most)]
