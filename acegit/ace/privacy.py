"""Keep a sample's own text, and what identifies someone in it, out of what is stored."""

import re
from dataclasses import replace

from acegit.ace.case import Case
from acegit.ace.transcript import sides_of
from acegit.playbook.delta import Add, Delta, Operation, Reflection, Remove, Update, Vote
from acegit.playbook.redact import Redactor
from acegit.playbook.redact.private import PrivateText
from acegit.playbook.snapshot import Snapshot
from acegit.text import one_line

_REDACTED = re.compile(r"\[REDACTED-([A-Z]+)\]")
_STAND_IN = re.compile(r"<([a-z]+)>")


class Privacy:
    """What is private in one case and in those shown beside it. Tool results always are.

    By default the task and the answers are too. `learn: {examples: true}`, which the settings hold
    as "whole", says that they may be shared.
    """

    def __init__(self, book: Snapshot, case: Case, found: Reflection) -> None:
        settings, sample = book.settings, case.sample
        others = (*case.contrast.alike, *case.contrast.unlike)
        samples = [sample, *(other.known.sample for other in others)]
        # With its start: a text that a few tasks share may be one customer's, and no instruction.
        said = [sample.input, case.own_part, *(other.known.task for other in others)]
        said += [other.done.feedback or "" for other in others if other.done]
        tool_results = []
        for trial in filter(None, [case.trajectory, case.better, *(o.done for o in others)]):
            transcript = trial.attempt.steps or trial.sample.output or ""
            sides = sides_of(transcript)
            tool_results += sides.tools
            said += [*sides.user, *sides.agent, *sides.calls]
            if not transcript and trial.sample.label is None:
                said.append(trial.attempt.answer)
        said += [other.known.sample.expected for other in others]
        # A lesson may quote what says how its task should have gone, and the system message.
        quotable = [one.label or "" for one in samples]
        quotable += [sample.expected, sample.feedback or "", case.trajectory.feedback or ""]
        quotable += [sample.policy, case.trajectory.attempt.policy]
        public = [settings.description, *settings.sections]
        records = [*said, *tool_results]
        if settings.examples == "whole":
            public += [*(one.input for one in samples), *quotable]
            records, quotable = tool_results, []
        allow = settings.allow
        self._private = PrivateText(
            records=records, remarks=quotable, public=public, named=found.personal, allow=allow
        )
        # Finds the identifiers that belong to the right answer, and not to the customer.
        self._not_the_customers = PrivateText(
            records=(), remarks=quotable, public=[*public, *records], allow=allow
        )
        self._redactor = Redactor.of(settings)

    def mask(self, text: str) -> str:
        """Return the text with stand-ins for identifiers, and without long quotations."""
        return self._private.mask(text)

    def would_cut(self, text: str) -> bool:
        """Whether masking would leave a gap in the text, where it quotes the case."""
        return self._private.quotes(text)

    def protect(self, delta: Delta) -> tuple[Delta, list[str]]:
        """Mask every text of the delta. Return it, and a notice for each part that is left out."""
        notices: list[str] = []
        operations = []
        for op in delta.operations:
            needed = self._needed_kinds(op.content) if isinstance(op, Add | Update) else []
            if isinstance(op, Add | Update) and needed:
                rule = one_line(self._redactor.text(self.mask(op.content)), 60)
                notices.append(
                    f'"{rule}" is left out, because it needs a value that may not be stored. '
                    f"To allow it, set `redact: {{allow: [{', '.join(needed)}]}}` in playbook.yaml"
                )
            else:
                operations.append(self._operation(op, notices))
        found = delta.reflection
        if found:
            is_lost = len(operations) < len(delta.operations)
            found = replace(
                found,
                reasoning=self.mask(found.reasoning),
                error_identification=self.mask(found.error_identification),
                root_cause_analysis=self.mask(found.root_cause_analysis),
                correct_approach=self.mask(found.correct_approach),
                key_insight="" if is_lost else self.mask(found.key_insight),
                example="",
                personal=(),
            )
        reasoning = self.mask(delta.reasoning)
        masked = replace(delta, reasoning=reasoning, operations=tuple(operations), reflection=found)
        return masked, notices

    def _needed_kinds(self, rule: str) -> list[str]:
        """Return the kinds of personal data without which the rule would say nothing useful.

        A stand-in can take a customer's place. It cannot take the place of the right answer, such
        as the mailbox to forward refunds to.
        """
        hidden = _STAND_IN.findall(self._not_the_customers.mask(rule))
        kinds = set(hidden).difference(_STAND_IN.findall(rule))
        redacted = self._redactor.text(self.mask(rule))
        kinds.update(kind.lower() for kind in _REDACTED.findall(redacted))
        return sorted(kinds)

    def _operation(self, op: Operation, notices: list[str]) -> Operation:
        if isinstance(op, Vote):
            return op
        if isinstance(op, Remove):
            return replace(op, reason=self.mask(op.reason))
        example = op.example
        if example and self._private.copies(example):
            notices.append("an example is left out, because it copies the sample's text")
            example = ""
        section, content = self.mask(op.section), self.mask(op.content)
        return replace(op, section=section, content=content, example=self.mask(example))
