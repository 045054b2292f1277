"""What a run would send, and where to, found without a call or a commit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from textwrap import indent

from acegit.data.sample import Sample, by_scope, source_of
from acegit.evaluate.harness import Harness
from acegit.evaluate.tasks import TaskOptions
from acegit.learn.corrections import Corrections
from acegit.learn.options import LearnOptions
from acegit.learn.samples import has_signal, sample_keys
from acegit.models.choose import Models
from acegit.playbook.redact import Redactor
from acegit.playbook.render import render
from acegit.store.branches import open_branch
from acegit.store.store import Store
from acegit.text import count_tokens, counted, printable


@dataclass(frozen=True)
class Outgoing:
    """One sample that would be sent."""

    source: str
    text: str
    tokens: int


@dataclass(frozen=True)
class DryRun:
    """What `learn` would send. Tokens are estimates, and count each text once."""

    samples: list[Outgoing]
    recipients: dict[str, str]
    """For each role, its model and address."""
    tokens: int
    playbook_tokens: int
    finished: int
    """The samples that are learned already, and would not be sent."""
    questions: list[str] = field(default_factory=list)
    """The messages of coding sessions about which the model would first be asked."""
    questions_cost: str = ""

    def lines(self) -> Iterator[str]:
        if self.questions:
            yield printable(
                f"Would ask {self.recipients['reflector']} which of these messages are "
                f"corrections ({self.questions_cost}):"
            )
            for question in self.questions:
                yield "  - " + indent(printable(question), "    ").lstrip()
            yield "The episodes below are a guess from their wording.\n"
        for sample in self.samples:
            yield printable(f"{sample.source} ({counted(sample.tokens, 'token')})")
            yield indent(printable(sample.text), "    ") + "\n"
        learned = f" Already learned: {self.finished:,}." if self.finished else ""
        if not self.samples:
            yield f"There is nothing {'else ' if self.questions else ''}to send.{learned}"
            return
        yield f"Would send {counted(len(self.samples), 'sample')}, about {self.tokens:,} tokens, to"
        for recipient in dict.fromkeys(self.recipients.values()):
            roles = ", ".join(role for role, to in self.recipients.items() if to == recipient)
            yield printable(f"    {recipient} ({roles})")
        yield (
            "Each role's call adds its prompt, and up to the whole playbook "
            f"({counted(self.playbook_tokens, 'token')}).{learned} Nothing was sent."
        )


def preview(
    store: Store,
    tasks: TaskOptions,
    options: LearnOptions,
    samples: Sequence[Sample],
    held_out: Sequence[Sample],
    branch: str,
) -> DryRun:
    """List the samples that a run on `branch` has yet to learn, then the tasks that score it."""
    book = store.read()
    harness = replace(tasks, ray=None).harness(store, book, [*samples, *held_out])
    models = tasks.models.identity(book.settings)
    corrections = Corrections(book, harness.models.of("reflector"), models, store.git.state)
    in_shard = options.in_shard(samples)
    undecided = corrections.undecided(in_shard)
    ours = []
    for sample in corrections.kept(in_shard)[: tasks.limit]:
        if sample.output is None or has_signal(harness, sample):
            ours.append(sample)
    pending = []
    for scope, some in by_scope(ours).items():
        finished = open_branch(store.scoped(scope), branch, set(sample_keys(some))).finished
        last_keys = sample_keys(some, options.epochs)
        pending += [one for key, one in zip(last_keys, some, strict=True) if key not in finished]
    sent = [*pending, *held_out] if pending else []
    outgoing = [_outgoing(sample) for sample in sent]
    return DryRun(
        samples=outgoing,
        recipients=_recipients(tasks, harness, sent),
        tokens=sum(sample.tokens for sample in outgoing),
        playbook_tokens=count_tokens(render(book)),
        finished=len(ours) - len(pending),
        questions=[corrections.question(follow_up) for follow_up in undecided],
        questions_cost=corrections.cost(undecided) if undecided else "",
    )


def _recipients(tasks: TaskOptions, harness: Harness, sent: Sequence[Sample]) -> dict[str, str]:
    recipients = {}
    if any(sample.output is None for sample in sent):
        if harness.own_agent:
            recipients["generator"] = "your own agent"
        else:
            recipients["generator"] = _model_and_address(harness.models, "generator")
    for role in ("reflector", "curator"):
        recipients[role] = _model_and_address(harness.models, role)
    if tasks.roles.rubric:
        recipients["judge"] = _model_and_address(harness.models, "judge")
    if tasks.ray:
        recipients["workers"] = f"the Ray cluster at {tasks.ray}"
    return recipients


def _model_and_address(models: Models, role: str) -> str:
    model = models.of(role)
    address = models.addresses.get(role)
    where = "on this machine" if model.embedded or not address else f"at {address}"
    return Redactor().text(f"{model.name} {where}")


def _outgoing(sample: Sample) -> Outgoing:
    lines = []
    if sample.policy:
        lines.append(f"Policy: {sample.policy}")
    lines.append(f"Task: {sample.input}")
    if sample.label:
        lines.append(f"Label: {sample.label}")
    if sample.output:
        lines += ["Trace:", indent(sample.output, "  ")]
    if sample.expected:
        lines.append(f"Expected: {sample.expected}")
    if sample.feedback:
        lines.append(f"Feedback: {sample.feedback}")
    text = "\n".join(lines)
    source = source_of(sample)
    if sample.place not in ("", source):
        source += f", {sample.place}"
    return Outgoing(source, text, count_tokens(text))
