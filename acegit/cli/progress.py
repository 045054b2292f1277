"""What a person sees of a run: a bar on a terminal, plain lines elsewhere, and a summary."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, redirect_stdout
from statistics import fmean
from typing import NoReturn

import click
from tqdm import tqdm

from acegit.cli.common import note
from acegit.data.sample import Sample
from acegit.evaluate.harness import Harness
from acegit.evaluate.run import Evaluation, Outcome, evaluate, scorable
from acegit.evaluate.stats import interval
from acegit.learn.gate import GateResult
from acegit.learn.results import LearnCallbacks, LearnResult, Step
from acegit.learn.validation import Checkpoint
from acegit.models.base import Usage
from acegit.playbook.snapshot import Snapshot
from acegit.text import counted, one_line

_WIDTH = 300


class Progress(LearnCallbacks):
    """Shows each lesson as it lands."""

    def __init__(self, *, online: bool = False) -> None:
        self._online = online
        self._bars: list[tqdm[NoReturn]] = []
        self._done = self._total = 0

    def started(self, branch: str, finished: int, total: int) -> None:
        self.close()
        self._done, self._total = finished, total
        if finished < total:
            resumed = f", {finished} of them finished earlier" if finished else ""
            self._write(f"Learning {counted(total, 'sample')} on {branch}{resumed}")
            self.open_bar("learning", total, finished)

    def stepped(self, step: Step) -> None:
        self._done += 1
        bar = self._bars[0]
        if step.running_score is not None:
            bar.set_postfix_str(f"score {step.running_score:.2f}", refresh=False)
        bar.update()
        lines = _lessons(step)
        if step.error:
            lines = [f"! {step.source}: {one_line(step.error, 2 * _WIDTH)}"]
        if bar.disable:
            running = self._online and step.running_score is not None
            score = f" running score {step.running_score:.2f}" if running else ""
            quiet = "nothing new" if step.commit else "finished by another process"
            lines = [f"[{self._done}/{self._total}{score}] {line}" for line in lines or [quiet]]
        for line in lines:
            self._write(line)

    def validating(self, total: int) -> None:
        self.open_bar("validating", total)

    def scored(self, outcome: Outcome) -> None:
        self._bars[-1].update()
        if outcome.error and not outcome.error.startswith("not tried"):
            self._write(f"! {outcome.sample.place}: {one_line(outcome.error, 2 * _WIDTH)}")
        if outcome.crashed and outcome.feedback:
            self._write(f"! {outcome.sample.place}: {one_line(outcome.feedback, 2 * _WIDTH)}")

    def validated(self, checkpoint: Checkpoint) -> None:
        self._bars.pop().close()
        self._write(f"Validation {_when(checkpoint)}: {checkpoint.score:.3f}")

    def ruled(self, ruling: GateResult) -> None:
        self._bars.pop().close()
        self._write(f"Gate: lessons {'kept' if ruling.passed else 'held back'}, {ruling}")

    def open_bar(self, title: str, total: int, done: int = 0) -> None:
        # `disable=None` means: unless stderr is a terminal.
        self._bars.append(
            tqdm(
                desc=title,
                total=total,
                initial=done,
                unit="sample",
                file=sys.stderr,
                disable=None,
                leave=False,
                dynamic_ncols=True,
            )
        )

    def close(self) -> None:
        while self._bars:
            self._bars.pop().close()

    def _write(self, line: str) -> None:
        tell(line)


@contextmanager
def user_output_on_stderr() -> Iterator[None]:
    """Send what the user's own functions print to stderr. `say` still reaches stdout."""
    click.get_current_context().meta["stdout"] = sys.stdout
    with redirect_stdout(sys.stderr):
        yield


def evaluate_with_bar(
    harness: Harness, book: Snapshot, samples: Sequence[Sample], title: str = "scoring"
) -> Evaluation:
    with closing(Progress()) as progress:
        progress.open_bar(title, len(scorable(harness, samples)) * harness.trials)
        return evaluate(harness, book, samples, progress.scored)


def score_line(scores: list[float]) -> str:
    low, high = interval(scores)
    return f"{fmean(scores):.3f} (95% interval {low:.2f} to {high:.2f}, n={len(scores)})"


def cost_line(usage: Usage, seconds: float) -> str:
    cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
    took = f"{seconds:.1f} s" if seconds < 60 else f"{seconds // 60:.0f} min {int(seconds % 60)} s"
    return f"{counted(usage.calls, 'model call')}, {usage.tokens:,} tokens{cached}, {took}"


def summary(run: LearnResult, *, online: bool = False) -> str:
    samples = f"{run.finished} of {run.total} finished, {run.learned} in this run"
    rows = [("Branch", run.branch)] if run.commit else []
    rows.append(("Samples", samples + (f", {len(run.failures)} failed" if run.failures else "")))
    for epoch, scores in enumerate(run.scores, 1):
        which = f" in epoch {epoch}" if len(run.scores) > 1 else ""
        if scores:
            line = score_line(scores) + which
            if epoch == 1:
                line += ", each sample scored before its lesson" if online else ", while learning"
            else:
                line += ", on samples that it has learned from"
            rows.append(("Online score" if online else "Score", line))
    for point in run.validation:
        failed = f", {point.errors} failed and counted as 0" if point.errors else ""
        line = f"{point.score:.3f} (n={point.n}{failed}) at {point.commit[:12]}, {_when(point)}"
        best = point.commit == run.best_commit if run.best_commit else not point.epoch
        rows.append(("Validation", line + " <- best" * best))
    if run.gate:
        passed = sum(ruling.passed for ruling in run.gate)
        rows.append(("Gate", f"{passed} of {len(run.gate)} batches with lessons passed"))
    rows.append(("Bullets", f"{run.bullets} ({run.bullets - run.bullets_before:+d})"))
    rows.append(("Cost", cost_line(run.usage, run.seconds)))
    return "\n".join(f"{name:<13}{text}" for name, text in rows)


def next_step(
    run: LearnResult, program: str = "acegit", *, kept: bool = False, scoped: bool = False
) -> str:
    """`kept` says that the lessons are on the current branch already."""
    again = "Run the same command again to "
    if run.stopped == "limit":
        return f"Stopped: {run.reason}. {again}go on from here."
    if run.stopped in ("error", "interrupted"):
        return again + "go on from here."
    lines = [again + "retry the samples that failed."] if run.failures else []
    lines += [f"Stopped: {run.reason}."] if run.stopped else []
    target = shlex.quote(run.to_merge or run.branch)
    # A review shows every scope of the branch, and a diff only one.
    read = f"To read the lessons:  {program} {'review' if scoped else 'diff'} HEAD {target}"
    if kept:
        lines.append(f"To see the playbook:  {program} render")
    elif run.to_merge:
        if run.to_merge != run.branch:
            lines.append("An earlier commit validated best. The branch keeps the later ones.")
        lines.append(read)
        lines.append(f"To keep them:         {program} merge {target}")
    elif run.commit:
        lines.append("Nothing that was learned validated as well as the playbook did before.")
        lines.append(read)
    elif not run.failures:
        lines.append(f"There is nothing new to learn. To see the playbook:  {program} render")
    return "\n".join(lines)


def _lessons(step: Step) -> list[str]:
    lines = []
    for sign, texts in (("+", step.added), ("~", step.updated), ("-", step.removed)):
        lines += [f"{sign} [{i}] {one_line(text, _WIDTH)}" for i, text in texts.items()]
    if step.votes:
        lines.append(f"  voted {', '.join(map(' '.join, step.votes.items()))}")
    return lines + [f"  {one_line(notice, _WIDTH)}" for notice in step.notices]


def _when(point: Checkpoint) -> str:
    return f"after epoch {point.epoch}" if point.epoch else "before learning"


def tell(notice: str) -> None:
    with tqdm.external_write_mode(file=sys.stderr):
        note(notice)
