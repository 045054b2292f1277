"""The rows of JSON Lines, of a JSON array, or of an object that wraps one."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

from acegit.data.chat_logs import is_chat, is_message
from acegit.data.data_file import DataFile
from acegit.data.json_stream import InvalidJson, JsonStream
from acegit.data.names import OTHER_MESSAGES, SPANS, WEAK
from acegit.data.rows import DataRow, column_key, keyed_cells
from acegit.errors import InputError
from acegit.text import one_line

Notify = Callable[[str], None]
Object = dict[str, Any]


class _JsonObject(NamedTuple):
    array: int
    """Equal for the objects of one array, and for those between two arrays."""
    line: int
    value: Object


def json_rows(file: DataFile, known: Collection[str], notify: Notify) -> Iterator[DataRow]:
    """Yield the rows. Bare chat messages in one array, or one to a line, make one row."""
    usual = set(known) - WEAK
    own = {*usual, *OTHER_MESSAGES} - set(SPANS)

    @cache
    def notify_once(notice: str) -> None:
        notify(f"{file.name}: {notice}")

    objects = _objects(file, lambda key: column_key(key) in own, notify)
    for _, group in groupby(objects, _conversation):
        for _, line, value in _with_messages_joined(group, usual):
            for item in _unwrapped(value, known, usual, notify_once):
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
        if not is_message(held[0].value) or any(column_key(key) in usual for key in found.value):
            yield from held
            yield from rest
            return
    yield held[0]._replace(value={"messages": [found.value for found in held]})


def _unwrapped(
    value: Object, known: Collection[str], usual: Collection[str], notify: Notify
) -> list[Object]:
    """Return the rows of `{"data": [...]}`, or else the object itself."""
    if any(column_key(name) in usual for name in value):
        return [value]
    lists = {}
    for name, item in value.items():
        rows = _only_objects(item)
        if rows and column_key(name) not in WEAK and not is_chat(rows):
            lists[name] = rows
    if len(lists) != 1:
        return [value]
    [(name, rows)] = lists.items()
    if "paragraphs" in rows[0]:
        rows = _squad_questions(rows) or rows
    # Beside a column that may be the input, such as `text`, only a usual name makes a row.
    wanted = usual if any(column_key(key) in WEAK for key in value) else known
    if not any(column_key(key) in wanted for key in rows[0]):
        return [value]
    others = ", ".join(key for key in value if key != name)
    if others:
        notify(one_line(f"the rows are those of `{name}`; left out: {others}", 300))
    return rows


def _squad_questions(articles: list[Object]) -> list[Object]:
    return [
        {"context": paragraph.get("context"), **question}
        for article in articles
        for paragraph in _only_objects(article.get("paragraphs"))
        for question in _only_objects(paragraph.get("qas"))
    ]


def _only_objects(value: object) -> list[Object]:
    return value if isinstance(value, list) and all(isinstance(v, dict) for v in value) else []
