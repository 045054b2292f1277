"""OpenTelemetry spans, as OTLP JSON or one span to a row, gathered into traces."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from acegit.data import names, openinference, otel_genai
from acegit.data.columns import Columns
from acegit.data.evaluations import TraceScore, deciding
from acegit.data.feedback import EXIT_COLUMNS, Feedback, as_text, combined, read_feedback
from acegit.data.rows import DataRow, cell, column_key, objects_in
from acegit.data.sample import Sample
from acegit.data.steps import TraceStep, from_json, read_time, task_and_transcript

Fields = Mapping[str, object]


class Span(NamedTuple):
    trace: str
    line: int
    end: str
    """Padded, so that the strings sort."""
    time: str
    is_tool: bool
    steps: list[TraceStep]
    outline: list[TraceStep]
    policy: str
    evaluations: list[TraceScore]
    beside: Feedback
    """From the columns of its row."""
    feedback: Feedback
    """From its attributes."""
    source: str
    scope: str


def holds_spans(row: DataRow) -> bool:
    if any(isinstance(row.cells.get(name), list) for name in names.SPANS):
        return True
    keys = _attributes(row.cells)
    return "messages" not in row.cells and (
        any(key.startswith(("gen_ai.", "openinference", "llm.input_messages")) for key in keys)
        or ("attributes" in row.cells and bool(_trace_id(_lower(row.cells))))
    )


def read_spans(row: DataRow, columns: Columns) -> list[Span]:
    beside = read_feedback(row.cells, columns.top, columns.texts, columns.scores)
    return [_span(span, row, beside, columns) for span in _spans(_lower(row.cells))]


def has_task(span: Span) -> bool:
    """Return whether a trace with this span is sure to have an input."""
    return any(step.speaker == "user" for step in (*span.steps, *span.outline[:1]))


def read_trace(spans: Sequence[Span], columns: Columns) -> Sample:
    """Return the sample of one trace's spans. Its input is empty if no user speaks in it."""
    # By their ends, so that an agent's span comes after the calls that it holds.
    spans_by_end = sorted(spans, key=lambda span: span.end)
    steps = _without_repeats(spans_by_end)
    if not any(step.speaker == "user" for step in steps):
        outline = next((span.outline for span in reversed(spans_by_end) if span.outline), [])
        steps = [*outline[:1], *steps, *outline[1:]]
    task, transcript = task_and_transcript(steps)
    evaluations = [one for span in spans for one in span.evaluations]
    said = [span.feedback for span in spans]
    if not evaluations and len({part.score for part in said} - {None}) > 1:
        evaluations = [TraceScore("score", part.score) for part in said if part.score is not None]
    verdict = columns.judge(evaluations)
    only = deciding(evaluations, None)
    if only and len(evaluations) == 1:
        # The text is part of a sample's key, which must stay as the first release made it.
        text = read_feedback({"feedback": [only.label, only.comment]}).text
        verdict = Feedback(text, verdict.score)
    if evaluations and (verdict.score is not None or not columns.layout.score):
        said = [Feedback(part.text) for part in said]
    feedback = combined([*(span.beside for span in spans), verdict, *said])
    return Sample(
        task,
        None,
        transcript,
        *feedback,
        source=next((span.source for span in spans if span.source), ""),
        policy=max((span.policy for span in spans), key=len),
        time=min((span.time for span in spans if span.time), default=""),
    )


def _without_repeats(spans: Sequence[Span]) -> list[TraceStep]:
    """Return each step as often as it happened: each model call repeats the conversation so far."""
    steps: list[TraceStep] = []
    seen: Counter[TraceStep] = Counter()
    by_tools: Counter[TraceStep] = Counter()
    for span in spans:
        here = by_tools if span.is_tool else Counter()
        for step in span.steps:
            here[step] += 1
            if here[step] > seen[step]:
                seen[step] += 1
                steps.append(step)
    return steps


def _span(span: Fields, row: DataRow, beside: Feedback, columns: Columns) -> Span:
    attributes = _attributes(span)
    name = as_text(span.get("name"))
    flat = {openinference.KIND: span.get("spankind"), **dict(openinference.flattened(attributes))}
    events = [_lower(event) for event in objects_in(span.get("events"))]
    places = [attributes, *map(_attributes, events)]
    is_tool = otel_genai.is_tool(attributes) or openinference.is_tool(flat)
    steps = [step for place in places for step in otel_genai.steps(place)]
    steps += [step for event in (span, *events) for step in _event_steps(event)]
    steps += [*openinference.steps(flat, name), *_errors(span, attributes)]
    evaluations = [one for place in places for one in otel_genai.evaluations(place)]
    evaluations += openinference.evaluations(flat)
    policy = max([*map(otel_genai.policy, places), openinference.policy(flat)], key=len)
    if is_tool:
        # How one tool ended is a step, and no verdict on the trace.
        ended = {key: attributes[key] for key in (*EXIT_COLUMNS, "success") if key in attributes}
        steps += [TraceStep("tool result", as_text(ended))] if ended else []
        places[0] = {key: value for key, value in attributes.items() if key not in ended}
    said = [read_feedback(place, columns.top, columns.texts, columns.scores) for place in places]
    trace = _trace_id(span)
    own_id = column_key(columns.layout.id or "")
    return Span(
        trace or f"line {row.line}",
        row.line,
        as_text(span.get("endtimeunixnano") or span.get("endtime")).rjust(30, "0"),
        read_time(span.get("starttimeunixnano") or span.get("starttime")),
        is_tool,
        steps,
        openinference.outline(flat),
        policy,
        evaluations,
        beside,
        combined(said),
        as_text({"trace_id": trace, "traceid": trace, **row.cells, **flat}.get(own_id or "\0")),
        _scope(row, flat, columns),
    )


def _scope(row: DataRow, attributes: Fields, columns: Columns) -> str:
    if not columns.layout.scope:
        return ""
    return as_text(attributes.get(columns.layout.scope)) or as_text(cell(row.cells, columns.scope))


def _spans(node: Fields) -> Iterator[Fields]:
    levels = ("resourcespans", "scopespans", "spans", "resourcelogs", "scopelogs", "logrecords")
    if not any(level in node for level in levels):
        yield node
    for level in levels:
        for child in objects_in(node.get(level)):
            yield from _spans(_lower(child))


def _event_steps(event: Fields) -> list[TraceStep]:
    attributes = _attributes(event)
    name = as_text(event.get("eventname") or attributes.get("event.name") or event.get("name"))
    body = from_json(_value(event.get("body")))
    return otel_genai.event_steps(name, body if isinstance(body, dict) else attributes)


def _errors(span: Fields, attributes: Fields) -> Iterator[TraceStep]:
    status = _lower(span.get("status"))
    code = status.get("code", status.get("statuscode", span.get("statuscode")))
    if "ERROR" in as_text(code) or code == 2:
        why = status.get("message") or status.get("description") or span.get("statusmessage")
        why = why or attributes.get("error.type")
        yield TraceStep("error", f"{as_text(span.get('name'))}: {as_text(why)}")


def _trace_id(span: Fields) -> str:
    return as_text(span.get("traceid") or _lower(span.get("context")).get("traceid"))


def _attributes(holder: Fields) -> Fields:
    listed = from_json(holder.get("attributes"))
    if isinstance(listed, dict):
        return listed
    return {as_text(pair.get("key")): _value(pair.get("value")) for pair in objects_in(listed)}


def _value(value: object) -> object:
    """Unwrap a value from the OTLP object that names its type."""
    if not isinstance(value, dict) or len(value) != 1:
        return value
    [(kind, inner)] = _lower(value).items()
    if kind == "arrayvalue":
        return [_value(item) for item in objects_in(_lower(inner).get("values"))]
    if kind == "kvlistvalue":
        return _attributes({"attributes": _lower(inner).get("values")})
    return inner if kind in ("stringvalue", "intvalue", "doublevalue", "boolvalue") else value


def _lower(value: object) -> Fields:
    """Return an object with plain keys, as exporters differ on `traceId` and `trace_id`."""
    fields = value if isinstance(value, Mapping) else {}
    return {key.lower().replace("_", ""): item for key, item in fields.items()}
