"""Other tools' exports, as rows with the usual column names.

A rewritten row keeps its own cells too, so the user can still name any of them.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from acegit.data.feedback import as_text
from acegit.data.names import INPUTS
from acegit.data.rows import DataRow, cell, column_key, decoded, first_at, objects_in, reach
from acegit.data.runs import Run, answer_in, task_in, trace_cells

# For each path that shows a kind of export: where that kind keeps the usual cells.
_MOVED = {
    # promptfoo's results.
    "prompt.label": {
        "prompt": ("prompt.raw",),
        "output": ("response.output",),
        "feedback": ("gradingresult.reason", "error"),
    },
    # An OpenHands evaluation. Its patch is the agent's work, and no verdict on that.
    "test_result.git_patch": {
        "test_result": ("test_result.test_output",),
        "success": ("report.resolved", "test_result.report.resolved"),
    },
}
_LANGFUSE_KINDS = {"GENERATION": "model", "TOOL": "tool", "RETRIEVER": "tool"}
_LANGSMITH_KINDS = {"llm": "model", "tool": "tool", "retriever": "tool"}


def with_usual_cells(row: DataRow, ratings: Iterable[str]) -> DataRow:
    """Return a row of a known export with the usual cells added, and any other row as it is.

    `ratings` are the columns that would hold a score or feedback.
    """
    cells = row.cells
    if "run_type" in cells and "inputs" in cells:
        return _langsmith_trace(row)
    if _is_langfuse_trace(cells):
        return _langfuse_trace(row)
    if "outputs" in cells and isinstance(decoded(cells.get("inputs")), dict):
        if cells.keys() & {"reference_outputs", "feedback_stats", "scores", *ratings}:
            return _langsmith_trace(row)
        return _langsmith_example(row)
    if "__expected" in cells or "__expected1" in cells:
        return _promptfoo_test(row)
    for mark, moved in _MOVED.items():
        if cell(cells, mark) is not None:
            for name, paths in moved.items():
                row = row.with_cell(name, first_at(cells, paths), paths[0])
    return row


def with_runs_joined(rows: Iterable[DataRow]) -> Iterator[DataRow]:
    """Yield the rows, and at the end one for each LangSmith trace, which has a row for each run."""
    traces: dict[str, dict[str, DataRow]] = {}
    for row in rows:
        trace = row.cells.get("trace_id")
        if not trace or not row.cells.keys() & {"run_type", "dotted_order"}:
            yield row
            continue
        if not row.cells.keys() & {"inputs", "outputs", "dotted_order"}:
            yield row
            continue
        runs = traces.setdefault(as_text(trace), {})
        name = as_text(row.cells.get("id") or row.cells.get("run_id")) or str(len(runs))
        begun = runs.get(name)
        # A run may be logged once when it starts, and again when it ends.
        if begun:
            ended = {key: value for key, value in row.cells.items() if value}
            row = begun._replace(cells={**begun.cells, **ended})
        runs[name] = row
    for runs in traces.values():
        roots = [row for row in runs.values() if not row.cells.get("parent_run_id")]
        root = roots[0] if roots else min(runs.values(), key=lambda row: _start(row.cells))
        children = [row.cells for row in runs.values() if row is not root]
        yield root.with_cell("child_runs", children, "") if children else root


def _is_langfuse_trace(cells: Mapping[str, object]) -> bool:
    if not isinstance(cells.get("observations"), list):
        return False
    if isinstance(cells.get("trace"), dict):
        return True
    is_typed = cell(cells, "observations.0.traceid") is not None
    return is_typed and cells.get("input") is None


def _langfuse_trace(row: DataRow) -> DataRow:
    trace = row.cells.get("trace") or row.cells
    runs = []
    for one in objects_in(row.cells["observations"]):
        kind = _LANGFUSE_KINDS.get(as_text(one.get("type")), "")
        error = one.get("statusMessage") if one.get("level") == "ERROR" else None
        start = as_text(one.get("startTime"))
        runs.append(
            Run(kind, as_text(one.get("name")), start, one.get("input"), one.get("output"), error)
        )
    root = Run("", "", "", reach(trace, "input"), reach(trace, "output"))
    # A trace need not repeat what its outermost observation was given.
    if root.input is None and not any(run.kind == "model" for run in runs):
        given = [run for run in runs if run.input is not None]
        root = min(given, key=lambda run: run.start, default=root)
    origin = "trace" if "trace" in row.cells else "observations"
    for name, value in trace_cells(root, runs).items():
        row = row.with_cell(name, value, origin if name == "input" else "observations")
    if origin == "trace":
        for name in ("scores", "timestamp"):
            row = row.with_cell(name, reach(trace, name), f"trace.{name}")
    return row


def _langsmith_trace(row: DataRow) -> DataRow:
    root, *inner = _langsmith_runs(row.cells)
    for name, value in trace_cells(root, inner).items():
        row = row.with_cell(name, value, "outputs" if name == "output" else "inputs")
    reference = first_at(row.cells, ("reference_outputs", "reference_example.outputs"))
    if reference:
        row = row.with_cell("expected_outcome", answer_in(reference), "reference_outputs")
    return _with_langsmith_scores(row)


def _langsmith_runs(run: Mapping[str, Any]) -> Iterator[Run]:
    kind = _LANGSMITH_KINDS.get(as_text(run.get("run_type")), "")
    name = as_text(run.get("name"))
    yield Run(kind, name, _start(run), run.get("inputs"), run.get("outputs"), run.get("error"))
    for child in objects_in(run.get("child_runs")):
        yield from _langsmith_runs(child)


def _start(run: Mapping[str, object]) -> str:
    return as_text(run.get("dotted_order") or run.get("start_time"))


def _with_langsmith_scores(row: DataRow) -> DataRow:
    stats = decoded(row.cells.get("feedback_stats"))
    if not isinstance(stats, dict) or not stats:
        return row
    scores = {}
    for name, stat in stats.items():
        if isinstance(stat, dict):
            stat = {"value": stat.get("avg"), "comment": stat.get("comments") or None}
        scores[name] = stat
    return row.with_cell("scores", scores, "feedback_stats")


def _langsmith_example(row: DataRow) -> DataRow:
    """Read a row of a data set, whose outputs are the correct ones."""
    if row.cells.get("input") is None:
        row = row.with_cell("input", task_in(row.cells["inputs"]), "inputs")
    return row.with_cell("reference_answer", answer_in(row.cells["outputs"]), "outputs")


def _promptfoo_test(row: DataRow) -> DataRow:
    """Read a row of promptfoo's tests: a prompt's variables, and assertions on the answer."""
    variables = {}
    assertions = {}
    for name, value in row.original.items():
        if column_key(name).startswith("__expected"):
            assertions[name] = as_text(value)
        elif as_text(value) and not name.startswith("__"):
            variables[name] = as_text(value)
    task = "\n".join(f"{name}: {value}" for name, value in variables.items())
    if len(variables) == 1:
        [task] = variables.values()
    if not row.cells.keys() & set(INPUTS):
        row = row.with_cell("input", task, *variables)
    return row.with_cell("assertions", "\n".join(filter(None, assertions.values())), *assertions)
