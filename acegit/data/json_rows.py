"""The rows of JSON Lines, of a JSON array, or of an object that wraps one."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

from acegit.data.chat_forms import is_framework_step
from acegit.data.chat_logs import is_chat, is_message
from acegit.data.data_file import DataFile
from acegit.data.json_stream import InvalidJson, JsonStream
from acegit.data.names import OTHER_MESSAGES, SPANS, WEAK
from acegit.data.rows import DataRow, column_key, keyed_cells, reach
from acegit.errors import InputError
from acegit.text import one_line

Notify = Callable[[str], None]
Object = dict[str, Any]

_DEEPEST = 3


class _JsonObject(NamedTuple):
    array: int
    """Equal for the objects of one array, and for those between two arrays."""
    line: int
    value: Object


def json_rows(
    file: DataFile, known: Collection[str], notify: Notify, rows_at: str | None = None
) -> Iterator[DataRow]:
    """Yield the rows. Bare chat messages in one array, or one to a line, make one row.

    `rows_at` is the path of the list of rows, if the user named one.
    """
    usual = set(known) - WEAK
    own = {*usual, *(WEAK & set(OTHER_MESSAGES)), "trace"} - set(SPANS)

    @cache
    def notify_once(notice: str) -> None:
        notify(f"{file.name}: {notice}")

    objects = _objects(file, lambda key: not rows_at and column_key(key) in own, notify)
    for _, group in groupby(objects, _conversation):
        for _, line, value in _with_messages_joined(group, usual):
            if rows_at:
                items = _only_objects(reach(value, rows_at))
                if not items:
                    cause = f"there is no list of rows at `{rows_at}`{_lists_named(value)}"
                    raise InputError(file.name, line, cause)
            else:
                items = _unwrapped(value, known, usual, notify_once)
            for item in items:
                yield DataRow(line, keyed_cells(item.items(), known, file.name, line), item)


def _objects(
    file: DataFile, is_own: Callable[[str], bool], notify: Notify
) -> Iterator[_JsonObject]:
    stream = JsonStream(file)
    array = 0
    line = 1
    in_array = any_row = False
    while first := stream.peek():
        line = stream.line
        if stream.skip("]" if in_array else "["):
            in_array = not in_array
            array += 1
            continue
        may_be_half_written = any_row and not in_array and first == "{"
        try:
            for value in stream.pieces(is_own):
                yield _JsonObject(array, line, _as_object(value, file.name, line))
                any_row = True
                may_be_half_written = False
        except InvalidJson as error:
            if not (may_be_half_written and error.line == line and stream.is_on_unfinished_line()):
                raise
            notify(f"{file.name}, line {line} is only half written; left for the next run")
            return
    if in_array:
        raise InputError(file.name, line, "it is cut off: the JSON array is never closed")


def _as_object(value: object, source: str, line: int) -> Object:
    if is_chat(value):
        return {"messages": value}
    if not isinstance(value, dict):
        raise InputError(source, line, 'a sample must be an object: {"question": "..."}')
    return value


def _conversation(found: _JsonObject) -> tuple[int, object]:
    return found.array, found.value.get("conversation_id", found.value.get("session_id"))


def _with_messages_joined(
    group: Iterable[_JsonObject], usual: Collection[str]
) -> Iterator[_JsonObject]:
    """Yield the objects, or one object that holds them all if they are bare chat messages."""
    held: list[_JsonObject] = []
    rest = iter(group)
    for found in rest:
        held.append(found)
        is_row = any(column_key(key) in usual for key in found.value)
        if not is_message(held[0].value) or (is_row and not is_framework_step(found.value)):
            yield from held
            yield from rest
            return
    yield held[0]._replace(value={"messages": [found.value for found in held]})


def _unwrapped(
    value: Object, known: Collection[str], usual: Collection[str], notify: Notify
) -> list[Object]:
    """Return the rows of `{"data": [...]}` at any depth, or else the object itself."""
    item = value.get("item")
    if isinstance(item, dict) and value.keys() <= {"item", "sample"} and "item" not in known:
        return [item | {key: value[key] for key in value if key != "item"}]  # OpenAI's evals
    if isinstance(value.get("trace"), dict) and "observations" in value:
        return [value]  # Langfuse
    for name, item in value.items():
        key = column_key(name)
        if key in usual or (key in OTHER_MESSAGES and is_chat(item)):
            return [value]
    # Beside a column that may be the input, such as `text`, only a usual name makes a row.
    has_weak = any(column_key(key) in WEAK for key in value)
    wanted = usual if has_weak else known
    lists = {}
    for path, rows in lists_of_rows(value, depth=1 if has_weak else _DEEPEST):
        if "paragraphs" in rows[0]:
            rows = _squad_questions(rows) or rows
        is_example = rows[0].keys() >= {"inputs", "outputs"}  # LangSmith
        if is_example or any(column_key(key) in wanted for key in rows[0]):
            lists[path] = rows
    if len(lists) > 1:
        lists = {
            p: rows for p, rows in lists.items() if any(column_key(k) in usual for k in rows[0])
        }
    if len(lists) != 1:
        return [value]
    [(path, rows)] = lists.items()
    others = ", ".join(key for key in value if key != path.partition(".")[0])
    if others:
        notify(one_line(f"the rows are those of `{path}`; left out: {others}", 300))
    return rows


def lists_of_rows(
    value: Mapping[str, object], depth: int = _DEEPEST
) -> Iterator[tuple[str, list[Object]]]:
    """Yield each list of objects that is no conversation, with its path."""
    for name, item in value.items():
        if column_key(str(name)) in WEAK:
            continue
        rows = _only_objects(item)
        if rows and not is_chat(rows):
            yield name, rows
        elif isinstance(item, dict) and depth > 1:
            for path, rows in lists_of_rows(item, depth - 1):
                yield f"{name}.{path}", rows


def _lists_named(value: Object) -> str:
    paths = ", ".join(f"`{path}`" for path, _ in lists_of_rows(value))
    return one_line(paths, 200) and f"; there are {one_line(paths, 200)}"


def _squad_questions(articles: list[Object]) -> list[Object]:
    return [
        {"context": paragraph.get("context"), **question}
        for article in articles
        for paragraph in _only_objects(article.get("paragraphs"))
        for question in _only_objects(paragraph.get("qas"))
    ]


def _only_objects(value: object) -> list[Object]:
    return value if isinstance(value, list) and all(isinstance(v, dict) for v in value) else []
