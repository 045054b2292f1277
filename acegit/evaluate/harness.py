"""Who does a task and who judges the answer: what learning and evaluating have in common."""

import json
import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from acegit.ace.citations import cited
from acegit.ace.generator import generate
from acegit.data.sample import Attempt, Sample, Trajectory
from acegit.data.steps import last_answer
from acegit.errors import AcegitError, AgentError
from acegit.evaluate import judges
from acegit.evaluate.agents import CrashWatch, OwnAgent, run_function, run_shell
from acegit.evaluate.scorers import SCORERS, scorer_for
from acegit.evaluate.user_code import Function, name_of, names_function
from acegit.models.choose import Models
from acegit.options import AGENT, RUN, Amount, Count, Options, Text, Value, option, spell
from acegit.parallel import USUAL_CONCURRENCY
from acegit.playbook.snapshot import Snapshot
from acegit.store.git.command import is_true
from acegit.text import one_line

Agent = Callable[[Snapshot, Sample, int, int | None], Attempt]
"""Takes the playbook, the task, the trial's number and the context's budget."""

BUILT_IN = "generator"
"""As `agent`: the built-in Generator, whatever `playbook.yaml` names."""


@dataclass(frozen=True)
class HarnessOptions(Options):
    """What the user asked for: at most one agent, and at most one scorer, judge or rubric."""

    GROUP = AGENT

    scorer: Function | None = option(
        Value("NAME"), f"{', '.join(SCORERS)}, or FILE.py:FUNC(answer, label)."
    )
    agent: Function | None = option(
        Value("FILE.py:FUNC"),
        f"Your agent, called with (context, task), or {BUILT_IN} for the built-in one.",
        main=True,
    )
    agent_command: str | None = option(
        Text("COMMAND"), "Your agent: reads {context, task} as JSON on stdin, prints its answer."
    )
    judge: Function | None = option(
        Value("FILE.py:FUNC"), "Your judge, called with (task, answer, label).", main=True
    )
    judge_command: str | None = option(
        Text("COMMAND"),
        "Your judge: reads {task, answer, label} as JSON on stdin, exits 0 for a pass.",
    )
    rubric: str | None = option(
        Value("TEXT_OR_FILE"), "Have a model judge by this rubric.", main=True
    )
    task_timeout: float | None = option(
        Amount("SECONDS", most=86_400),
        "How long your agent, judge or scorer may take over one task.",
        otherwise="600",
    )
    concurrency: int | None = option(
        Count(most=1000),
        "Do N tasks at a time.",
        otherwise="4; 1 for your own agent and the embedded model",
        group=RUN,
    )
    trials: int = option(Count("K", most=100), "Do each task K times.", default=1, group=RUN)
    budget: int | None = option(
        Count("TOKENS"),
        "Give each task the context that `render --query` gives within this budget.",
        otherwise="that of playbook.yaml",
        group=RUN,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.allow_only_one("agent", "agent_command")
        self.allow_only_one("scorer", "judge", "judge_command", "rubric")

    @property
    def identity(self) -> str:
        """Name the agent and the judge. A change here makes unfinished runs start over."""
        parts = self.scorer, self.agent, self.agent_command, self.judge, self.judge_command
        names = [name_of(part) if part else part for part in (*parts, self.rubric)]
        if self.trials > 1:
            names.append(f"{self.trials} trials")
        if self.budget:
            names.append(f"{self.budget} tokens")
        return json.dumps(names)


@dataclass(frozen=True)
class Harness:
    models: Models
    agent: Agent
    judge: judges.Judge
    needs_label: bool
    scorer: str
    """The judge's name, for reports."""
    reason: str
    """Why that one."""
    workers: int
    identity: str
    calls: int = 1
    """The model calls that one attempt usually takes."""
    trials: int = 1
    """How often each task is done."""
    own_agent: bool = False
    budget: int | None = None
    remote_attempt: Callable[[Snapshot, Sample, int], Trajectory] | None = None
    """Makes the attempts instead, on other machines."""
    notify: Callable[[str], None] = lambda notice: None
    crashes: CrashWatch = field(default_factory=CrashWatch)

    @classmethod
    def choose(
        cls,
        options: HarnessOptions,
        models: Models,
        book: Snapshot,
        samples: Sequence[Sample],
        git_config: Callable[[str], str | None],
        folder: Path,
        root: Path | None = None,
        notify: Callable[[str], None] = lambda notice: None,
    ) -> "Harness":
        """Choose the agent and the judge.

        Files that `options` name are looked for from `folder`, one in playbook.yaml from `root`.
        """
        timeout = options.task_timeout
        root = root or folder
        written = book.settings
        reason = "as asked"
        needs_label = False
        if options.judge:
            name = name_of(options.judge)
            judge = judges.by_function(options.judge, folder, timeout)
        elif options.judge_command:
            name = options.judge_command
            judge = judges.by_command(name, folder, timeout)
        elif options.rubric:
            name = "rubric"
            judge = judges.by_rubric(options.rubric, models.of("judge"), book)
        elif written.judge and not options.scorer:
            if written.scorer:
                raise AcegitError("playbook.yaml has both `scorer` and `judge`; remove one")
            name = _trusted("judge", written.judge, git_config)
            reason = "from playbook.yaml"
            judge = judges.by_function(name, root, timeout)
        else:
            needs_label = True
            scorer, reason = _scorer(options, book, samples, git_config)
            name = name_of(scorer)
            home = folder if options.scorer else root
            judge = judges.by_scorer(scorer, home, timeout)

        agent: Agent = partial(generate, models.of("generator"))
        identity = options.identity + name
        if options.agent and options.agent != BUILT_IN:
            run = run_function(options.agent, folder, timeout)
            agent = OwnAgent(run, name_of(options.agent), models, notify)
        elif options.agent_command:
            run = run_shell(options.agent_command, folder, timeout)
            agent = OwnAgent(run, options.agent_command, models, notify)
        elif written.agent and not options.agent:
            run = run_function(_trusted("agent", written.agent, git_config), root, timeout)
            agent = OwnAgent(run, written.agent, models, notify)
            identity += written.agent
            notify(f"Agent: {one_line(written.agent, 100)} (from playbook.yaml)")
        own_agent = isinstance(agent, OwnAgent)

        workers = options.concurrency or USUAL_CONCURRENCY
        if not options.concurrency:
            # The user's code may share files or state between calls, so it runs alone.
            if not options.rubric and name not in SCORERS:
                judge = _one_at_a_time(judge)
            if own_agent or models.of("generator").embedded:
                workers = 1
        calls = 0 if own_agent else 1
        if options.rubric:
            calls += 1
        return cls(
            models,
            agent,
            judge,
            needs_label=needs_label,
            scorer=name,
            reason=reason,
            workers=workers,
            identity=identity,
            calls=calls,
            trials=options.trials,
            own_agent=own_agent,
            budget=options.budget,
            notify=notify,
        )

    @classmethod
    def plain(cls, models: Models, book: Snapshot, samples: Sequence[Sample] = ()) -> "Harness":
        """Return the Generator with a built-in scorer. It runs none of the user's code."""
        written = book.settings.scorer
        name = written if written in SCORERS else scorer_for(samples)
        options = HarnessOptions(scorer=name, agent=BUILT_IN)
        return cls.choose(options, models, book, samples, lambda key: None, Path())

    def can_judge(self, sample: Sample) -> bool:
        return sample.label is not None or not self.needs_label

    def attempt(self, book: Snapshot, sample: Sample, trial: int = 0) -> Trajectory:
        """Do the task with this playbook, in the sample's scope, and judge the answer.

        A crash of the user's agent scores 0, with the error as its feedback.

        Raises:
            CallError: The call to a model or to the judge failed.
            ModelError: No call can work, or the agent crashes whatever it is given.
        """
        book = book.in_scope(sample.scope or None)
        attempt = self.remote_attempt or self.local_attempt
        return self.crashes.run(partial(attempt, book, sample, trial))

    def local_attempt(self, book: Snapshot, sample: Sample, trial: int) -> Trajectory:
        """Run the agent and the judge in this process."""
        with self.models.cache.cache_scope() if self.models.cache else nullcontext():
            try:
                attempt = self.agent(book, sample, trial, self.budget)
            except AgentError as crash:
                return Trajectory(sample, Attempt("", crashed=True), 0.0, str(crash))
            if not self.can_judge(sample):
                return Trajectory(sample, attempt)
            return Trajectory(sample, attempt, *self.judge(sample, attempt))

    def score_trace(self, book: Snapshot, trace: Sample) -> Trajectory:
        """Return what a trace says happened. It is judged only if it has no score of its own."""
        output = trace.output or ""
        attempt = Attempt(output, bullet_ids=cited(book, output))
        if trace.score is not None or not output or not self.can_judge(trace):
            return Trajectory(trace, attempt, trace.score, trace.feedback)
        logged = trace.row.get("messages")
        messages = tuple(logged) if isinstance(logged, list) else ()
        score, said = self.judge(trace, Attempt(last_answer(output), messages=messages))
        feedback = "\n".join(filter(None, [trace.feedback, said]))
        return Trajectory(trace, attempt, score, feedback or None)


def _scorer(
    options: HarnessOptions,
    book: Snapshot,
    samples: Sequence[Sample],
    git_config: Callable[[str], str | None],
) -> tuple[Function, str]:
    """Return the scorer, and why it is that one."""
    name = options.scorer or book.settings.scorer
    if not name:
        return scorer_for(samples), "chosen from the labels"
    reason = "as asked" if options.scorer else "from playbook.yaml"
    if not isinstance(name, str):
        return name, reason
    built_in = name.lower().replace("_", "-")
    if built_in in SCORERS:
        return built_in, reason
    shown = one_line(name, 100)
    if not names_function(name):
        known = ", ".join(SCORERS)
        raise AcegitError(f"there is no scorer {shown} ({reason}); use {known} or file.py:function")
    if options.scorer:
        return name, reason
    return _trusted("scorer", name, git_config), reason


def _trusted(setting: str, function: str, git_config: Callable[[str], str | None]) -> str:
    """Return a function that playbook.yaml names, if the user lets that file name code."""
    if not is_true(git_config("acegit.trustCode")):
        raise AcegitError(
            f"playbook.yaml names the Python {setting} {one_line(function, 100)}, and a file in "
            "the repository may not make acegit run code. If you trust it, name it with "
            f"{spell(setting)}, or run `git config acegit.trustCode true`"
        )
    return function


def _one_at_a_time(judge: judges.Judge) -> judges.Judge:
    turn = threading.Lock()

    def locked(sample: Sample, attempt: Attempt) -> judges.Judgement:
        with turn:
            return judge(sample, attempt)

    return locked
