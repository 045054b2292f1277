"""Read one row into a task or a trace."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from acegit.data import names
from acegit.data.chat_forms import is_framework_step
from acegit.data.chat_logs import (
    conversation_in,
    is_chat,
    is_reply,
    read_instructions,
    read_messages,
    read_policy,
    read_response,
)
from acegit.data.choices import AnswerChoices, chosen, letters_in, listed_choices
from acegit.data.columns import Columns, column_names, filled, listed
from acegit.data.evaluations import read_evaluations
from acegit.data.feedback import (
    EXIT_COLUMNS,
    Feedback,
    Unreadable,
    as_text,
    combined,
    read_feedback,
)
from acegit.data.json_rows import lists_of_rows
from acegit.data.labels import Label, best_target, read_label
from acegit.data.rows import DataRow, cell, objects_in
from acegit.data.sample import Sample
from acegit.data.steps import (
    TraceStep,
    from_json,
    last_turn,
    read_time,
    task_and_transcript,
    tool_call,
    transcribe,
    without_file_bytes,
)
from acegit.options import spell


class _Texts(NamedTuple):
    inputs: list[str]
    output: str
    steps: list[TraceStep]
    messages: object
    messages_column: str = ""


def read_sample(row: DataRow, columns: Columns) -> Sample:
    """Return a row's sample, without its choices and its `row`. A trace's input may be empty."""
    label = (None if columns.layout.label else best_target(row)) or read_label(row, columns.labels)
    other = None if label else _other_label(row, columns)
    texts = _texts(row, columns, labelled=bool(label or other))
    steps = texts.steps
    known = label or other
    ends_in_label = known and known.column == texts.messages_column
    if ends_in_label:
        steps = steps[: last_turn(steps)]
    asked, output = task_and_transcript(steps) if steps else ("", texts.output)
    # A labelled conversation that waits for its answer is a task. One with a score is over.
    waits = steps and steps[-1].speaker == "user" and not filled(row, columns.scores)
    if output and (ends_in_label or (known and waits)):
        asked = transcribe(steps)
        output = ""
    label = label or (None if output else other)
    # In a table of labelled tasks, a `score` or a `rating` is about something else.
    said = _feedback(row, columns, scored=bool(output or not label))
    is_trace = output or (not label and said != Feedback())
    parts = [*texts.inputs, asked]
    if not is_trace:
        parts = _with_instructions(parts, row, columns, texts.messages)
    task = "\n\n".join(dict.fromkeys(filter(None, parts)))
    if not task:
        _refuse_without_task(row, columns, label, output)
    sample = Sample(task, label.text if label else None, None, *said)
    if label:
        columns.take("label", [label.column])
        if label.may_be_list:
            columns.remarks[
                "a label such as 4,27 is read as the number 4.27; if it is a list, write 4, 27"
            ] += 1
        if len(set(label.answers)) > 1:
            columns.remarks[
                "the label is a list, and any one of its answers scores 1; "
                f"to ask for all of them, use {spell('scorer', 'label-set')} or multi-label"
            ] += 1
        sample = replace(sample, answers=label.answers, is_set=label.is_set)
    if is_trace:
        return _with_details(replace(sample, output=output), row, columns, texts.messages)
    if row.origins.get("assertions") and row.cells["assertions"]:
        columns.take("expected outcome", ["assertions"])
        columns.remarks[
            "promptfoo's assertions are shown to the Reflector, but are not run; "
            f"to score by them, write a {spell('judge')} that takes `row`"
        ] += 1
        return replace(sample, expected=as_text(row.cells["assertions"]))
    return sample


def _with_instructions(
    parts: list[str], row: DataRow, columns: Columns, messages: object
) -> list[str]:
    """Return a task's texts with its system message before them and its tools after them."""
    system = {}
    if any(parts) and not columns.layout.inputs:
        system = filled(row, columns.free(names.TASK_SYSTEM))
    if not (system or messages):
        return parts
    tools = {}
    if messages:
        offered = filled(row, columns.free(names.TOOLS))
        tools = {key: value for key, value in offered.items() if from_json(value)}
    columns.take("policy", system | tools)
    instructions = "\n\n".join([*map(as_text, system.values()), *read_instructions(messages)])
    return [instructions, *parts, read_policy([], next(iter(tools.values()), None))]


def with_choices(sample: Sample, choices: AnswerChoices, style: str, columns: Columns) -> Sample:
    """Return a task with its choices in the input, and a letter for a numbered label."""
    # Whoever names the input means only that, unless the label is nothing without the choices.
    if columns.layout.inputs and not columns.choices and style in ("", "text"):
        return sample
    task = sample.input
    label = sample.label
    if label and not (style or columns.choices) and len(choices.columns) > 1:
        return sample  # Columns such as `a`, `b` and `c` that no label points at are other data.
    columns.take("choices", choices.columns)
    has_list = not choices.have_letters or len(listed_choices(task)) == len(choices.texts)
    if not has_list or not all(text in task for text in choices.texts):
        task = f"{task}\n\n{choices.listed()}"
    letter = chosen(label, choices, style) if label else None
    if label and not letter and not sample.answers and len(letters_in(label)) < 2:
        columns.remarks["the label is none of the choices"] += 1
    elif letter and style.isdigit():
        first = style if choices.first is None else choices.first
        columns.remarks[
            f"the label is read as a choice's number, counted from {first}; "
            "if it is not, write the choice's letter"
        ] += 1
    # A choice whose text is one letter would be taken for the choice with that letter.
    one_letter = style == "text" and re.fullmatch("[A-Za-z]", label or "")
    if letter and (style.isdigit() or one_letter):
        return replace(sample, input=task, label=letter, answers=())
    return replace(sample, input=task)


def _other_label(row: DataRow, columns: Columns) -> Label | None:
    """Return the label under a less usual name, unless it may be a verdict on an output."""
    happened = columns.outputs + names.OTHER_OUTPUTS + columns.scores + columns.texts + EXIT_COLUMNS
    if columns.layout.label or _has_any(row, columns.labels) or filled(row, happened):
        return None
    keys = filled(row, columns.free(names.OTHER_LABELS))
    if as_text(keys.get("correct")).lower() in ("true", "false", "0", "1"):
        del keys["correct"]
    return next(filter(None, (read_label(row, [key]) for key in keys)), None)


def _has_any(row: DataRow, keys: Sequence[str]) -> bool:
    """Tell whether the row has one of these columns, even with an empty cell."""
    return any(row.cells.get(key) is not None for key in keys)


def _texts(row: DataRow, columns: Columns, *, labelled: bool) -> _Texts:
    """Return the row's input texts, and what happened: as plain text, or as steps."""
    given = filled(row, columns.inputs)
    where, messages = _find_messages(row, columns, given)
    given.pop(where.removesuffix(".messages"), None)
    if messages:
        # Inspect logs the first messages once more, as the input.
        given = {name: value for name, value in given.items() if not is_chat(value)}
    outputs = filled(row, columns.outputs)
    rated = not labelled and filled(row, (*columns.scores, *columns.texts, "scores"))
    if not outputs and (messages or rated):
        outputs = filled(row, columns.free(names.OTHER_OUTPUTS))
    output = next(iter(outputs.values()), None)
    reply_form = conversation_in(output)
    if is_reply(reply_form):
        output = reply_form
    if not columns.layout.inputs:
        if not (messages or _has_any(row, columns.inputs)) and (labelled or outputs or rated):
            given = filled(row, columns.free(names.OTHER_INPUTS))
        elif given.keys() == {"context"} and not messages:
            given |= filled(row, columns.free(names.QUESTIONS))
        background = {}
        if not messages and "input" not in row.origins:
            background = filled(row, columns.free(names.BACKGROUND))
        if given or labelled or outputs or "instruction" in background:
            given = {k: v for k, v in background.items() if isinstance(v, str)} | given
    columns.take("input", given)
    columns.take("output", list(outputs)[:1])
    inputs = [_input_text(value) for value in given.values()]
    if not messages and not is_reply(output):
        return _Texts(inputs, without_file_bytes(as_text(output)), [], None)
    columns.take("messages", [where] if where else [])
    steps = read_messages(messages or [])
    reply = read_response(output)
    if steps and reply[: len(steps)] == steps:
        steps = reply  # An agent framework returns the whole conversation.
    elif steps[-len(reply) :] != reply:
        steps += reply
    return _Texts(inputs, "", steps, messages, where)


def _find_messages(row: DataRow, columns: Columns, given: dict[str, object]) -> tuple[str, object]:
    """Return the column that holds a conversation, and the conversation."""
    for name, value in filled(row, names.MESSAGES).items():
        if value:
            return name, value
    for name, value in given.items():
        for key, inner in (
            (name, conversation_in(value) or value),
            (f"{name}.messages", cell(row.cells, f"{name}.messages")),
        ):
            if is_chat(inner):
                return key, inner
    # Beside an input, a conversation in another column is what came before it, or what it led to.
    has_output = given and filled(row, columns.outputs)
    for name, value in filled(row, names.OTHER_MESSAGES).items():
        logged = from_json(value)
        is_run = name in ("traj", "trajectory") or any(map(is_framework_step, objects_in(logged)))
        if is_chat(logged) and not has_output and (is_run or not given):
            return name, logged
        if name == "request.input" and isinstance(value, str) and not given:
            return name, [{"role": "user", "content": value}]
    # A preference pair may hold the whole conversation in its better half.
    for name, value in filled(row, () if given else (*columns.labels, "chosen")).items():
        if is_chat(conversation_in(value)):
            return name, conversation_in(value)
    return "", None


def _input_text(value: object) -> str:
    # ARC, CommonsenseQA and OpenBookQA keep the choices beside the question's `stem`.
    if isinstance(value, dict) and value.keys() >= {"stem", "choices"}:
        value = value["stem"]
    return as_text(value)


def _refuse_without_task(row: DataRow, columns: Columns, label: Label | None, output: str) -> None:
    """Raise Unreadable, unless the row is a trace in a form that is known."""
    others = names.OTHER_INPUTS if label and not columns.layout.inputs else ()
    present = (*columns.inputs, *others, "messages", "request")
    if any(name in row.cells for name in present) or _find_messages(row, columns, {})[1]:
        if output:
            return
        raise Unreadable("its input is empty")
    wanted = ", ".join(f"`{name}`" for name in columns.inputs)
    options = spell("input_column")
    if not (label or output):
        options += f" and {spell('label_column')}"
    lists = [path for path, _ in lists_of_rows(row.original)]
    if lists:
        options += f", or name a list of rows with {spell('rows_at')}: {listed(lists)}"
    if row.from_table:
        options += ", with numbers from 1 if the file has no header"
    raise Unreadable(f"there is no input ({wanted}); {column_names(row)}; use {options}")


def _feedback(row: DataRow, columns: Columns, *, scored: bool) -> Feedback:
    scores = filled(row, columns.scores if scored else ())
    texts = filled(row, columns.texts)
    exits = filled(row, EXIT_COLUMNS)
    said = read_feedback(scores | texts | exits, columns.top, tuple(texts), tuple(scores))
    columns.take("score", scores | exits)
    columns.take("feedback", texts)
    evaluations = (
        read_evaluations(from_json(row.cells.get("scores"))) if scored and not scores else []
    )
    if not evaluations or (said.score is not None and not exits):
        return said
    columns.take("score", ["scores"])
    return combined([columns.judge(evaluations), Feedback(said.text)])


def _with_details(trace: Sample, row: DataRow, columns: Columns, messages: object) -> Sample:
    def first(part: str, found: dict[str, str]) -> str:
        key = next((key for key, text in found.items() if text), None)
        columns.take(part, [key] if key else [])
        return found[key] if key else ""

    def texts(keys: Sequence[str]) -> dict[str, str]:
        return {key: as_text(value) for key, value in filled(row, columns.free(keys)).items()}

    system = filled(row, columns.free(names.SYSTEM))
    tools = filled(row, names.TOOLS)
    columns.take("policy", system | tools)
    logged = from_json(messages)
    if not isinstance(logged, list):
        logged = []
    orders = [{"role": "system", "content": text} for text in system.values()]
    outcomes = {"info.task": _tau_bench_outcome(row), **texts(names.EXPECTED)}
    times = {key: read_time(text) for key, text in texts(names.TIMES).items()}
    judged = trace.label or trace.feedback or trace.score is not None
    is_own_column = "output" in row.cells and "output" not in row.origins
    if is_own_column and not (judged or logged or columns.layout.output):
        columns.remarks[
            "`output` is read as what an agent did, and has no feedback; "
            f"if it is the correct answer, use {spell('label_column', 'output')}"
        ] += 1
    return replace(
        trace,
        policy=read_policy(orders + logged, next(iter(tools.values()), None)),
        expected=first("expected outcome", outcomes),
        task_id=first("task id", texts(names.TASK_IDS)),
        time=first("time", times),
    )


def _tau_bench_outcome(row: DataRow) -> str:
    """Return what a run that tau-bench recorded should have done, or "" for any other row."""
    actions = cell(row.cells, "info.task.actions")
    if not isinstance(actions, list):
        return ""
    calls = [tool_call(a.get("name"), a.get("kwargs")) for a in actions if isinstance(a, dict)]
    lines = [transcribe(calls) or "No tool call that changes anything."]
    outputs = cell(row.cells, "info.task.outputs")
    if outputs:
        lines.append(f"The user is told: {as_text(outputs)}")
    wish = as_text(cell(row.cells, "info.task.instruction"))
    if wish:
        lines.append(f"The user's own brief, which the agent never saw: {wish}")
    return "\n".join(lines)
