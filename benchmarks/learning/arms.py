"""The arms. Each returns the playbook to score; all use the same agent and the same judge."""

import os
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import click
import openai

from acegit import Evaluation, Playbook
from acegit.ace.examples import Examples
from acegit.data.sample import Sample
from acegit.evaluate.run import evaluate
from acegit.evaluate.tasks import TaskOptions
from acegit.playbook.bm25 import WordIndex
from acegit.playbook.bullet import Bullet
from acegit.playbook.context import choose
from acegit.playbook.select import best_matches
from acegit.playbook.snapshot import Snapshot
from acegit.playbook.terms import terms
from acegit.store.git.command import Git
from acegit.store.store import Store
from acegit.text import count_tokens
from learning.meter import Meter
from learning.tasks import Rows, Task

Context = Callable[[str], str]
"""An arm that is no playbook: it gives the context for each task."""

_TIMEOUT = 7200
# GEPA scores each accepted prompt on all of these, so more would spend its budget on that.
_GEPA_VALIDATION = 16
_AT_AN_ERROR = 2
_ID_AND_COUNTERS = "[{{ bullet.id }}] helpful={{ bullet.helpful }} harmful={{ bullet.harmful }} ::"


@dataclass
class AtError:
    """An arm whose agent starts with no context, and is shown lessons after a tool's error."""

    book: Snapshot

    def __call__(self, task: str) -> str:
        return ""

    def lessons(self, error: str) -> str:
        return "\n".join(entry.content for entry in best_matches(self.book, error)[:_AT_AN_ERROR])


@dataclass
class Bench:
    task: Task
    folder: Path
    meter: Meter
    model: str
    small: bool
    concurrency: int
    batch: int
    max_tokens: int | None
    table: dict
    """The arms that are finished."""
    peer_budget: float
    """Times acegit's tokens."""
    budget: int
    """The most tokens of context, in every arm."""
    most_examples: int
    teacher: str
    """A stronger model, to write the lessons."""

    def client(self, account: str) -> openai.OpenAI:
        return openai.OpenAI(base_url=self.meter.url(account), api_key="none", timeout=_TIMEOUT)

    def keywords(self, account: str) -> dict:
        agent = self.task.agent and self.task.agent(self.client(account), self.model)
        server = {"model": self.model, "base_url": self.meter.url(account), "timeout": _TIMEOUT}
        scoring = {"agent": agent, "judge": self.task.judge, "concurrency": self.concurrency}
        return {**server, **scoring, "small_model": self.small, "budget": self.budget}

    def playbook(self, name: str) -> Playbook:
        if (self.folder / name).exists():
            return Playbook(self.folder / name)
        (self.folder / name).mkdir()
        Git.create(self.folder / name)
        return Playbook.create(self.folder / name, "bench", description=self.task.description)

    def read(self, name: str) -> Snapshot:
        return Store.open(self.folder / name, self.playbook(name).name).read()

    def holding(self, text: str) -> Snapshot:
        """Return a playbook whose context is just this text."""
        book = self.read("empty")
        plain = {"context.j2": "{% for b in bullets %}{{ b.content }}{% endfor %}"}
        # Pinned, so that no budget drops it.
        bullets = {"text": Bullet("text", text, pinned=True)} if text else {}
        return replace(book, commit="", bullets=bullets, templates={**book.templates, **plain})

    def score(self, account: str, arm: Snapshot | Context, rows: Rows) -> Evaluation:
        keywords = self.keywords(account)
        if isinstance(arm, AtError):
            keywords["agent"] = self.task.agent(self.client(account), self.model, arm.lessons)
        tasks = TaskOptions.build(keywords, folder=self.folder)
        samples = tasks.samples(rows)
        book = self.holding("") if callable(arm) else arm
        harness = tasks.harness(Store.open(self.folder / "empty", None), book, samples)
        if callable(arm):
            books, agent = {s.input: self.holding(arm(s.input)) for s in samples}, harness.agent
            harness = replace(harness, agent=lambda _, s, *rest: agent(books[s.input], s, *rest))
        return evaluate(harness, book, samples)

    def context(self, arm: Snapshot | Context, task: str) -> str:
        return arm(task) if callable(arm) else choose(arm, task, self.budget).text(arm)

    def within_budget(self, account: str) -> bool:
        if "acegit" not in self.table:
            raise click.ClickException("run --arm acegit first: it sets the peers' limits")
        return self.meter.cost(account)[1] < self.peer_budget * self.table["acegit"]["tokens"]


def empty(bench: Bench, name: str) -> Snapshot:
    return bench.holding("")


def acegit(bench: Bench, name: str, **options: object) -> Snapshot:
    def show(step):
        texts = *step.added.values(), *step.updated.values(), *step.notices
        print(name, step.source, step.score, *texts, step.error or "", flush=True)

    book = bench.playbook(name)
    limits = {"batch": bench.batch, "max_tokens": bench.max_tokens}
    keywords = {**limits, **bench.keywords(name), **options}
    run = book.learn(bench.task.train, branch="run", on_step=show, **keywords)
    if run.best_commit:
        book.merge(run.best_commit)
    return bench.read(name)


def nearest(bench: Bench, name: str) -> Context:
    """For each task, the training rows that BM25 ranks highest, as many as the budget holds.

    Where a task has no labels, an example is an episode that the agent won with no playbook.
    """
    shown = [(row["question"], row["answer"]) for row in bench.task.train if "answer" in row]
    if not shown:
        done = bench.score(name, bench.holding(""), bench.task.train).outcomes
        shown = [(o.sample.input, o.attempt.steps or o.answer) for o in done if o.score == 1]
    instruction = Examples([Sample(row["question"]) for row in bench.task.train]).instruction
    shown = [(question.removeprefix(instruction).strip(), answer) for question, answer in shown]
    index = WordIndex([terms(question) for question, _ in shown])

    def context(task: str) -> str:
        scores = index.relevance(task.removeprefix(instruction))
        text = ""
        for n in sorted(range(len(shown)), key=lambda n: -scores[n])[: bench.most_examples]:
            longer = f"Task: {shown[n][0]}\nAnswer: {shown[n][1]}\n{text}"
            if count_tokens(longer) > bench.budget:
                break
            text = longer
        return text

    return context


def gepa(bench: Bench, name: str) -> Snapshot:
    import gepa as library

    class Adapter:
        propose_new_texts = None

        def evaluate(self, batch, candidate, capture_traces=False):
            done = list(bench.score(name, bench.holding(candidate["context"]), batch).outcomes)
            scores = [outcome.score or 0.0 for outcome in done]
            return library.EvaluationBatch([o.answer for o in done], scores, done)

        def make_reflective_dataset(self, candidate, eval_batch, components_to_update):
            records = [
                {"Inputs": o.sample.input, "Generated Outputs": _said(o), "Feedback": _told(o)}
                for o in eval_batch.trajectories
            ]
            return {"context": records}

    def reflect(prompt: str) -> str:
        messages = [{"role": "user", "content": prompt}]
        chat = bench.client(name).chat.completions
        reply = chat.create(model=bench.model, messages=messages, temperature=0)
        return reply.choices[0].message.content or ""

    result = library.optimize(
        {"context": bench.task.description.partition(". ")[0] or "Do the task."},
        bench.task.train,
        bench.task.train[-_GEPA_VALIDATION:],
        adapter=Adapter(),
        reflection_lm=reflect,
        run_dir=str(bench.folder / name),
        max_metric_calls=20 * len(bench.task.train),
        stop_callbacks=lambda state: not bench.within_budget(name),
    )
    print(f"GEPA has {len(result.candidates)} candidates, with its seed")
    return bench.holding(result.best_candidate["context"])


def ace_framework(bench: Bench, name: str) -> Snapshot:
    # The second keeps LiteLLM, which it imports, from fetching a price list.
    os.environ.update(OPENAI_BASE_URL=bench.meter.url(name), LITELLM_LOCAL_MODEL_COST_MAP="True")
    os.environ.setdefault("OPENAI_API_KEY", "none")
    from ace import ACELiteLLM, Sample
    from ace.core.environments import EnvironmentResult
    from ace.core.outputs import AgentOutput
    from ace.core.recursive_agent import AgenticConfig
    from ace.implementations import SkillManager

    model, settings = f"openai-chat:{bench.model}", {"temperature": 0}
    # One file for each finished row.
    saved = sorted(bench.folder.glob(f"{name}-*.json"))
    # A small model is made to add a skill in its one turn: see forced_tools.py.
    turns = AgenticConfig(max_requests=1) if bench.small else None
    peer = ACELiteLLM(
        model,
        skillbook_path=str(saved[-1]) if saved else None,
        agent=(agent := SimpleNamespace()),
        skill_manager=SkillManager(model, config=turns, model_settings=settings),
        model_settings=settings,
    )
    for number, row in list(enumerate(bench.task.train))[len(saved) :]:
        if not bench.within_budget(name):
            break
        [done] = bench.score(name, bench.holding(peer.get_strategies()), [row]).outcomes
        output = AgentOutput(reasoning=_said(done), final_answer=done.answer or "")
        judged = EnvironmentResult(_told(done), row.get("answer"), {"score": done.score or 0})
        agent.generate = lambda output=output, **_: output
        world = SimpleNamespace(evaluate=lambda judged=judged, **_: judged)
        [result] = peer.learn([Sample(row["question"], ground_truth=row.get("answer"))], world)
        print(name, number, done.score, result.error or "", flush=True)
        peer.save(str(bench.folder / f"{name}-{number:05}.json"))
    return bench.holding(peer.get_strategies())


def _said(outcome) -> str:
    attempt = outcome.attempt
    return (attempt.steps or f"{attempt.reasoning}\n{attempt.answer}") if attempt else ""


def _told(outcome) -> str:
    verdict = "Right." if outcome.score == 1 else "Wrong."
    label = outcome.sample.label and f"The correct answer is: {outcome.sample.label}"
    return " ".join(filter(None, [verdict, outcome.feedback, outcome.error, label]))


def with_examples(bench: Bench, name: str) -> Snapshot:
    """acegit with `learn: {examples: true}`, which stores tasks with their right answers."""
    _create_with(bench, name, "learn:\n  examples: true\n")
    return acegit(bench, name)


def taught(bench: Bench, name: str) -> Snapshot:
    """acegit with the teacher as Reflector and Curator, on the standard prompts."""
    _create_with(bench, name, "small_model: [generator]\n" if bench.small else "\n")
    roles = {"reflector_model": bench.teacher, "curator_model": bench.teacher}
    return acegit(bench, name, small_model=None, **roles)


def _create_with(bench: Bench, name: str, settings: str) -> None:
    folder = bench.folder / name
    if not folder.exists():
        bench.playbook(name)
        file = folder / "playbooks" / "bench" / "playbook.yaml"
        file.write_text(file.read_text() + settings)
        subprocess.run(["git", "commit", "-qam", "Change the settings"], cwd=folder, check=True)


def shrunk(bench: Bench, name: str) -> Snapshot:
    """The playbook of the arm `acegit`, after `shrink` on the validation rows."""
    acegit(bench, "acegit")
    shutil.rmtree(bench.folder / name, ignore_errors=True)
    shutil.copytree(bench.folder / "acegit", bench.folder / name)
    book = bench.playbook(name)
    result = book.shrink(bench.task.validation, **bench.keywords(name) | {"budget": None})
    if result.branch:
        book.merge(result.branch)
    return bench.read(name)


def without_ids(bench: Bench, name: str) -> Snapshot:
    """The playbook of the arm `acegit`, shown without ids and counters."""
    book = acegit(bench, "acegit")
    text = book.templates["context.j2"].replace(_ID_AND_COUNTERS, "-")
    return replace(book, commit="", templates={**book.templates, "context.j2": text})


ARMS = {
    "empty": empty,
    "written-rules": lambda bench, _: bench.holding(bench.task.rules),
    "nearest": nearest,
    "quick": partial(acegit, quick=True),
    "acegit": acegit,
    "acegit-shrunk": shrunk,
    "acegit-without-ids": without_ids,
    "acegit-at-error": lambda bench, _: AtError(acegit(bench, "acegit")),
    "acegit-taught": taught,
    "acegit-examples": with_examples,
    "gepa": gepa,
    "ace-framework": ace_framework,
}
