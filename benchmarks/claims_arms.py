"""The arms of the claims benchmark, and the journal that lets a run resume."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from acegit.ace import curator, schemas
from acegit.ace.case import Case, Proposal
from acegit.ace.loop import Learner
from acegit.ace.loose_json import read_object
from acegit.ace.messages import fill_messages
from acegit.ace.prompt import ask
from acegit.data.sample import Sample
from acegit.errors import AcegitError, InputError, ReplyError
from acegit.evaluate.harness import Harness
from acegit.evaluate.run import Outcome, evaluate
from acegit.learn.commit import plans_for
from acegit.learn.samples import sample_keys
from acegit.models.base import Request
from acegit.playbook.bullet import Bullet
from acegit.playbook.delta import Delta, Reflection
from acegit.playbook.render import render
from acegit.playbook.snapshot import Snapshot
from acegit.refine.rules import refine
from acegit.store.init import init
from acegit.store.store import Store, new_stamp
from acegit.text import count_tokens, shorten

Teacher = Callable[[Harness, Snapshot, Sample], Proposal]
_REWRITE = Path(__file__).with_name("claims_rewrite.j2")
# For the examples, where the model's window is not known.
_MOST_EXAMPLE_TOKENS = 50_000


class Result(NamedTuple):
    scores: list[float]
    errors: int
    tokens: int
    steps: list[dict]
    """For each sample learned from: its `score` before its lesson, then `tokens` and `calls`."""
    scoring_calls: int = 0


class Journal:
    """One line for each finished piece of work."""

    def __init__(self, path: Path) -> None:
        self._path = path
        text = path.read_bytes() if path.exists() else b""
        whole = text[: text.rfind(b"\n") + 1]
        if whole != text:
            os.truncate(path, len(whole))
        self.rows = dict(map(json.loads, whole.splitlines()))

    def add(self, key: str, row: dict) -> None:
        self.rows[key] = row
        with self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps([key, row]) + "\n")


def open_store(folder: Path) -> Store:
    """An empty playbook, in a repository that gets one branch for each arm that learns."""
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    for key, value in {"user.name": "bench", "user.email": "bench@example.com"}.items():
        subprocess.run(["git", "-C", folder, "config", key, value], check=True)
    try:
        return Store.open(folder, "claims")
    except AcegitError:
        return init(folder, "claims")


@dataclass
class Bench:
    store: Store
    harness: Harness
    journal: Journal
    train: Sequence[Sample]
    test: Sequence[Sample]
    epochs: int

    def none(self) -> Result:
        return self._scored("none", self.store.read(), [])

    def examples(self) -> Result:
        # A line that every task begins with is said once, by the task itself.
        first = self.train[0].input.partition("\n")[0] + "\n"
        shared = len(first) * all(sample.input.startswith(first) for sample in self.train)
        texts, room = [], _MOST_EXAMPLE_TOKENS
        for sample in self.train:
            text = f"{sample.input[shared:]} Answer: {sample.label}"
            if (room := room - count_tokens(text)) >= 0:
                texts.append(text)
        return self._scored("examples", self._holding(texts), [])

    def rewrite(self) -> Result:
        notes, steps = "", []
        for number, sample in enumerate(self.train):
            key = f"rewrite/step/{number}"
            if key not in self.journal.rows:
                self._note(key, self._rewritten(notes, sample))
            steps.append(self.journal.rows[key])
            notes = steps[-1]["notes"]
        return self._scored("rewrite", self._holding(notes.splitlines()), steps)

    def no_reflector(self) -> Result:
        return self._offline("no-reflector", self._learn("no-reflector", _unreflected, 1))

    def one_epoch(self) -> Result:
        return self._offline("one-epoch", self._learn("offline", draw, 1))

    def full(self) -> Result:
        return self._offline("full", self._learn("offline", draw, self.epochs))

    def no_labels(self) -> Result:
        return self._offline("no-labels", self._learn("no-labels", _unlabelled, 1))

    def online(self) -> Result:
        return _online([], self._learn("online", draw, 1, self.test))

    def warm_online(self) -> Result:
        warm_up = self._learn("offline", draw, self.epochs)
        branch, start = f"online-after-{self.epochs}", warm_up[-1]["at"]
        return _online(warm_up, self._learn(branch, draw, 1, self.test, start))

    def _learn(
        self, branch: str, teacher: Teacher, epochs: int, samples=(), start: str = "HEAD"
    ) -> list[dict]:
        """What `acegit learn` does for each sample. Keys hold the branch, so that online
        learning does not pass over a test sample that the training data happens to share."""
        samples, steps = samples or self.train, []
        for epoch in range(1, epochs + 1):
            for name, sample in zip(sample_keys(samples, epoch), samples, strict=True):
                key = f"{branch}/step/{name}"
                if key not in self.journal.rows:
                    # Not the branch's tip: after a kill, that may hold this sample's own lesson.
                    book = self.store.read_with_rejections(steps[-1]["at"] if steps else start)
                    lesson, row = self._studied(teacher, book, sample)
                    [plan] = plans_for({f"{branch}.{name}": lesson}, book)
                    self.store.write(plan, branch, start)
                    tip = self.store.read(f"refs/heads/{branch}")
                    self._note(key, row | {"at": tip.commit, "tokens": _tokens(tip)})
                steps.append(self.journal.rows[key])
        return steps

    def _studied(self, teacher: Teacher, book: Snapshot, sample: Sample) -> tuple[Proposal, dict]:
        """The first answer is scored here, so that the arm without labels has a score too."""
        answers, calls = [], self._calls

        def overheard(book: Snapshot, task: Sample, trial: int, budget: int | None):
            answers.append(self.harness.agent(book, task, trial, budget))
            return answers[-1]

        try:
            lesson, failed = teacher(replace(self.harness, agent=overheard), book, sample), False
        except ReplyError:
            lesson, failed = Proposal(Delta()), True
        score = self.harness.judge(sample, answers[0])[0] if answers else None
        return lesson, {"score": score, "calls": self._calls - calls, "failed": failed}

    def _rewritten(self, notes: str, sample: Sample) -> dict:
        book, score, calls, failed = self._holding(notes.splitlines()), None, self._calls, False
        try:
            done = self.harness.attempt(book, sample)
            score = done.score
            shown = {"notes": notes, "task": sample.input, "label": sample.label}
            shown["answer"] = done.attempt.answer
            messages = fill_messages(_REWRITE.name, _REWRITE.read_text(encoding="utf-8"), shown)
            request = Request("rewriter", messages, schemas.record(notes=schemas.TEXT))
            notes = ask(self.harness.models.of("curator"), book, request, _read_notes)
        except ReplyError:
            failed = True
        tokens = _tokens(self._holding(notes.splitlines()))
        cost = {"calls": self._calls - calls, "tokens": tokens}
        return {"score": score, "failed": failed, "notes": notes, **cost}

    def _offline(self, arm: str, steps: list[dict]) -> Result:
        """Refined first, as a merge would."""
        book = self.store.read_with_rejections(steps[-1]["at"])
        change = refine(book, new_stamp(book.ledger.latest))
        return self._scored(arm, change.applied_to(book) if change else book, steps)

    def _scored(self, arm: str, book: Snapshot, steps: list[dict]) -> Result:
        """A sample whose call failed is tried again by the next run."""
        keys = [f"{arm}/test/{len(steps)}/{name}" for name in sample_keys(self.test)]
        rows = self.journal.rows
        todo = {
            key: sample
            for key, sample in zip(keys, self.test, strict=True)
            if rows.get(key, {}).get("score") is None
        }
        names, counted = iter(todo), self._calls

        def keep(outcome: Outcome) -> None:
            nonlocal counted
            key, now = next(names), self._calls
            calls = rows.get(key, {}).get("calls", 0) + now - counted
            self._note(key, {"score": outcome.score, "calls": calls, "error": outcome.error})
            counted = now

        if todo:
            evaluate(self.harness, book, list(todo.values()), keep)
        scores = [rows[key]["score"] for key in keys if rows[key]["score"] is not None]
        if not scores:
            raise AcegitError(f"every call failed, the first with: {rows[keys[0]]['error']}")
        calls = sum(rows[key]["calls"] for key in keys)
        return Result(scores, len(keys) - len(scores), _tokens(book), steps, calls)

    def _holding(self, texts: Sequence[str]) -> Snapshot:
        """A baseline's text as bullets, so that every arm has the same Generator."""
        ids = (f"n-{number:05}" for number in range(len(texts)))
        pairs = zip(ids, texts, strict=True)
        bullets = {i: Bullet(i, text.strip()) for i, text in pairs if text.strip()}
        return replace(self.store.read(), commit="", bullets=bullets)

    def _note(self, key: str, row: dict) -> None:
        self.journal.add(key, row)
        print(f"{key}: score {row['score']}", file=sys.stderr)

    @property
    def _calls(self) -> int:
        return self.harness.models.usage.calls


ARMS: dict[str, tuple[str, Callable[[Bench], Result]]] = {
    "none": ("No playbook", Bench.none),
    "examples": ("Training examples in the prompt", Bench.examples),
    "rewrite": ("Rewrite the whole prompt", Bench.rewrite),
    "no-reflector": ("acegit, no Reflector, one epoch", Bench.no_reflector),
    "one-epoch": ("acegit, one epoch", Bench.one_epoch),
    "full": ("acegit, in full", Bench.full),
    "online": ("acegit, online", Bench.online),
    "warm-online": ("acegit, online after a warm-up", Bench.warm_online),
    "no-labels": ("acegit, no labels, one epoch", Bench.no_labels),
}


def _online(warm_up: list[dict], steps: list[dict]) -> Result:
    scores = [step["score"] for step in steps if step["score"] is not None]
    if not scores:
        raise AcegitError("the Generator gave no usable reply")
    return Result(scores, len(steps) - len(scores), steps[-1]["tokens"], warm_up + steps)


def _unreflected(harness: Harness, book: Snapshot, sample: Sample) -> Proposal:
    """The Curator gets the bare outcome. Always with its long prompt: the embedded model's
    short one only files a lesson that the Reflector wrote."""
    done = harness.attempt(book, sample)
    outcome = (
        f"The assistant answered {shorten(done.attempt.answer, 500)!r}, and the correct answer "
        f"is {sample.label!r}. Draw the lesson yourself."
    )
    delta, _ = curator.curate(
        harness.models.of("curator"), book, Case(done), Reflection(key_insight=outcome)
    )
    return Proposal(replace(delta, score=done.score))


def draw(harness: Harness, book: Snapshot, sample: Sample) -> Proposal:
    return Learner(harness, harness.models).learn_one(book, sample)


def _unlabelled(harness: Harness, book: Snapshot, sample: Sample) -> Proposal:
    return draw(harness, book, replace(sample, label=None))


def _read_notes(text: str, source: str) -> str:
    notes = read_object(text, source, ("notes",))["notes"]
    if not isinstance(notes, str | list):
        raise InputError(source, None, "`notes` must be text")
    return notes if isinstance(notes, str) else "\n".join(map(str, notes))


def _tokens(book: Snapshot) -> int:
    return count_tokens(render(book))
