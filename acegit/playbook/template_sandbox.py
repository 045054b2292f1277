"""Jinja's sandbox, with a limit on a template's work.

Work is counted in steps, not seconds, so that a template passes on every machine or on none:

- Each round of a loop, and each call of a macro, costs one step for each part of its body.
- A value costs one step for every 20 characters, each time that it is computed with or written.
- A call is refused beforehand if its result could be too large to hold.
"""

import re
import threading
from collections.abc import Callable, Iterator, MappingView, Sequence, Sized
from functools import wraps
from typing import Any

from jinja2 import Template, nodes, pass_context
from jinja2.exceptions import SecurityError
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace
from jinja2.visitor import NodeTransformer

from acegit.playbook.bullet import Entry

CHARACTERS_PER_STEP = 20
LONGEST_TEXT = 200_000_000
_STEPS = 1_000_000
_PASSES_OVER_INPUT = 100
_STEPS_PER_CALL = 10
_LARGEST_ARGUMENT = 1_000_000
_TOO_MUCH = (
    f"it does too much work: the limit is {_STEPS:,} steps, plus {_PASSES_OVER_INPUT} passes over "
    "its input. Look for a loop inside a loop"
)
_ENTRY_FIELDS = frozenset(Entry._fields)
_COLLECTIONS: Any = (list, tuple, dict, set, frozenset, MappingView)
# The cost of these filters and tests does not grow with what they are given.
_FREE = {"length", "count", "first", "last", "default", "d", "defined", "undefined", "none"}
_QUADRATIC = {"wordwrap", "striptags", "urlize", "sum", "int", "pprint", "encode", "decode"}
# The operands of these are counted. Those of `*`, `**` and `%` are counted as a call's.
_OPERATORS = nodes.Add | nodes.Sub | nodes.Div | nodes.FloorDiv | nodes.Neg
_COMPARISONS = nodes.Compare | nodes.Operand


class _Budget(threading.local):
    """The steps left to the template that this thread renders."""

    left = 0
    unread: Iterator[int] = iter(())
    """The sizes of the parts of its input that have not yet been added to `left`."""

    def start(self, variables: Sequence[object]) -> None:
        self.left = _STEPS
        self.unread = _sizes(variables)


_BUDGET = _Budget()


def spend(steps: int) -> None:
    """Count steps. Raises SecurityError past the limit."""
    _BUDGET.left -= steps
    # The input is measured only as far as needed, which for most templates is not at all.
    while _BUDGET.left < 0:
        size = next(_BUDGET.unread, None)
        if size is None:
            raise SecurityError(_TOO_MUCH)
        _BUDGET.left += _PASSES_OVER_INPUT * size


def spend_on(value: Any) -> Any:
    """Count the steps of reading the whole value, and return it."""
    for steps in _sizes(value):
        spend(steps)
    return value


def _sizes(value: Any) -> Iterator[int]:
    """Yield a value's size in steps, part by part: one that holds itself has no end."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield len(value) // CHARACTERS_PER_STEP
        elif isinstance(value, int):
            yield value.bit_length() // CHARACTERS_PER_STEP
        elif isinstance(value, Entry):
            yield len(value) + (len(value.content) + len(value.example)) // CHARACTERS_PER_STEP
        elif isinstance(value, _COLLECTIONS):
            yield 2 + 2 * len(value)
            waiting += value.items() if isinstance(value, dict) else value
        elif isinstance(value, range | bytes):
            yield len(value)
        elif isinstance(value, Namespace):
            waiting.append(value._Namespace__attrs)


def _spend_on_call(name: str, subject: Any, arguments: Sequence[Any]) -> None:
    """Count a call before it runs. At worst it repeats its largest argument for each item."""
    spend(_STEPS_PER_CALL)
    spend_on([subject, *arguments])
    if name in _QUADRATIC:
        spend(len(str(subject)) ** 2 // 200_000)
    if not arguments or name == "truncate":
        return
    numbers = [abs(value) for value in arguments if isinstance(value, int)]
    if name in ("format", "format_map", "%"):
        numbers = _widths(str(subject), arguments)
    largest = max(len(str(value)) for value in arguments)
    largest = max([largest, *numbers])
    items = len(subject if isinstance(subject, list) and name != "replace" else str(subject))
    if items * largest > LONGEST_TEXT or max(numbers, default=0) > _LARGEST_ARGUMENT:
        raise SecurityError(_TOO_MUCH)


def _widths(form: str, arguments: Sequence[Any]) -> list[int]:
    """Return the widths that a format may pad to. `%*d` and `{:{}}` take one from an argument."""
    fields = " ".join(re.findall(r"%(?:\([^()]*\))?[-+ #\d.*]*|\{[^{}]*\{?", form))
    if "*" in fields or re.search(r"[^ {]\{", fields):
        fields += str(arguments)
    return [int(digits[:15]) for digits in re.findall(r"\d+", fields)]


class _CountingTemplate(Template):
    def new_context(self, vars: Any = None, shared: bool = False, locals: Any = None) -> Context:
        _BUDGET.start(list((vars or {}).values()))
        return super().new_context(vars, shared, locals)


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(("*", "**", "%"))
    template_class = _CountingTemplate

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        tables: tuple[dict[str, Any], ...] = (self.filters, self.tests)
        for table in tables:
            for name in table.keys() - _FREE:
                table[name] = _counted(name, table[name])
        # A template cannot spell these names.
        self.filters["count value"] = _count_value
        self.filters["count loop"] = _count_loop

    def compile_counted(self, source: str) -> Template:
        _BUDGET.start([])  # Jinja works out constant expressions while it compiles.
        tree = _AddCounting().visit(self.parse(source))
        return self.from_string(tree.set_environment(self))

    def getattr(self, obj: Any, attribute: str) -> Any:
        # The sandbox's checks would be most of the cost of rendering a large playbook.
        if type(obj) is Entry and attribute in _ENTRY_FIELDS:
            return getattr(obj, attribute)
        value = super().getattr(obj, attribute)
        # `_is_text` takes an attribute of such a name for a bullet's, and leaves it uncounted.
        return spend_on(value) if attribute in _ENTRY_FIELDS else value

    def getitem(self, obj: Any, argument: Any) -> Any:
        return super().getitem(obj, spend_on(argument))

    def call(__self, __context: Context, __obj: Any, *args: Any, **kwargs: Any) -> Any:
        args = tuple(map(_listed, args))
        if isinstance(__obj, Macro):
            spend(_STEPS_PER_CALL + len(args) + len(kwargs))
        else:
            method = getattr(__obj, "__wrapped__", __obj)
            given = [v for key, v in kwargs.items() if key not in ("_loop_vars", "_block_vars")]
            subject = getattr(method, "__self__", "")
            _spend_on_call(getattr(method, "__name__", ""), subject, [*args, *given])
        return spend_on(super().call(__context, __obj, *args, **kwargs))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "%":
            _spend_on_call(operator, left, [right])
        elif _too_large(operator, left, right):
            raise SecurityError(f"the result of `{operator}` would be too large")
        return spend_on(super().call_binop(context, operator, left, right))


def _too_large(operator: str, left: Any, right: Any) -> bool:
    first, second = (len(x) if isinstance(x, Sized) else abs(x) for x in (left, right))
    if operator == "**":
        return first > _LARGEST_ARGUMENT or second > 64
    repeats = isinstance(left, Sized) or isinstance(right, Sized)
    return first * second > (_LARGEST_ARGUMENT if repeats else 10**100)


def _listed(value: Any) -> Any:
    """Run a lazy filter to its end, so that its result has a size."""
    is_lazy = hasattr(type(value), "__next__") and not isinstance(value, LoopContext)
    return list(value) if is_lazy else value


def _counted(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    # Some filters get Jinja's own context before their subject.
    first = int(hasattr(function, "jinja_pass_arg"))

    @wraps(function)
    def counted(*args: Any, **kwargs: Any) -> Any:
        args = tuple(map(_listed, args))
        _spend_on_call(name, args[first], [*args[first + 1 :], *kwargs.values()])
        return spend_on(_listed(function(*args, **kwargs)))

    return counted


# Taking the context keeps Jinja from running these once, while it compiles.
@pass_context
def _count_value(context: Context, value: Any) -> Any:
    return spend_on(value)


@pass_context
def _count_loop(context: Context, items: Any, steps: int) -> Any:
    items = items if isinstance(items, Sized) else list(items)
    spend(len(items) * steps)
    return items


class _AddCounting(NodeTransformer):
    """Passes a template's loops and operands through the two filters that count them."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        if isinstance(node, nodes.For | nodes.Macro | nodes.CallBlock | nodes.Block):
            return self._repeated(node)
        super().generic_visit(node)
        if isinstance(node, nodes.Concat):
            node.nodes = [_filter("count value", operand) for operand in node.nodes]
        elif isinstance(node, nodes.Output):
            node.nodes = [n if _is_text(n) else _filter("count value", n) for n in node.nodes]
        elif isinstance(node, _OPERATORS | _COMPARISONS):
            for field, operand in node.iter_fields(only=("left", "right", "node", "expr")):
                setattr(node, field, _filter("count value", operand))
        is_slice = isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Slice)
        if is_slice or isinstance(node, nodes.Dict):
            return _filter("count value", node)
        return node

    def _repeated(
        self, node: nodes.For | nodes.Macro | nodes.CallBlock | nodes.Block
    ) -> nodes.Node:
        steps = 1 + len(list(node.find_all(nodes.Node)))
        super().generic_visit(node)
        if isinstance(node, nodes.For):
            node.iter = _filter("count loop", node.iter, steps)
        if not isinstance(node, nodes.For) or node.recursive:
            # A call enters this body without passing a `for`.
            once = _filter("count loop", nodes.Const((0,), lineno=node.lineno), steps)
            node.body.insert(0, nodes.ExprStmt(once, lineno=node.lineno))
        return node


def _is_text(node: nodes.Node) -> bool:
    """Whether writing it needs no count of its own, beyond that of the joined output."""
    is_field = isinstance(node, nodes.Getattr) and node.attr in _ENTRY_FIELDS
    is_hung = isinstance(node, nodes.Filter) and node.name == "hang"
    return is_field or is_hung or isinstance(node, nodes.TemplateData)


def _filter(name: str, node: nodes.Node, *arguments: int) -> nodes.Filter:
    constants = [nodes.Const(argument) for argument in arguments]
    return nodes.Filter(node, name, constants, [], None, None, lineno=node.lineno)
