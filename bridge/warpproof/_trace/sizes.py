"""What a program gets for a number that varies with the sizes, in a run that stands for many.

It passes for an int or a float, but is a subclass of neither, since C code would read its value
without asking. Whatever does ask for the value pins it, and the run then stands for that one alone.
"""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch

from . import printing
from .events import Json
from .expressions import Expression, Table, bits_of

_SPELLINGS = {"add": "({}+{})", "sub": "({}-{})", "mul": "({}*{})", "floordiv": "({}/{})"}
_SPELLINGS |= {"mod": "({}%{})", "min": "min({},{})", "max": "max({},{})"}
SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)


class _Varying:
    node: Expression

    def __getattr__(self, name: str) -> Any:
        kind = type(self.node.hint)
        if name.startswith("_") or not hasattr(kind, name):
            raise AttributeError(f"'{kind.__name__}' object has no attribute '{name}'")
        return getattr(self.node.pinned(), name)

    def __bool__(self) -> bool:
        return self.node.bool_()

    def __int__(self) -> int:
        return int(self.node.pinned())

    def __float__(self) -> float:
        return float(self.node.pinned())

    def __hash__(self) -> int:
        return hash(self.node.pinned())

    def __format__(self, spec: str) -> str:
        is_shown = printing.is_text_only_shown(self.node.table.listing)
        return format(self.node.hint if is_shown else self.node.pinned(), spec)

    def __repr__(self) -> str:
        return self.__format__("")

    def __pos__(self) -> Any:
        return self

    def __round__(self, digits: Any = None) -> Any:
        return self if self.node.is_int() and digits is None else round(self.node.pinned(), digits)

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    def __reduce_ex__(self, _: Any) -> Any:
        return type(self.node.hint), (self.node.pinned(),)

    def __deepcopy__(self, _: object = None) -> Any:
        return self

    __copy__ = __deepcopy__


class Size(_Varying, torch.SymInt):  # type: ignore[misc]
    __class__ = property(lambda _: int)
    __index__ = _Varying.__int__

    def __invert__(self) -> Any:
        return -1 - self

    def bit_length(self) -> int:
        return self.node.bit_length()


class Real(_Varying, torch.SymFloat):  # type: ignore[misc]
    __class__ = property(lambda _: float)

    def is_integer(self) -> bool:
        return float(self).is_integer()


_OWN = {Size: torch.SymInt, Real: torch.SymFloat}


def is_varying(value: object) -> bool:
    return issubclass(type(value), SYMBOLIC)


def of(x: Expression) -> Any:
    """Nothing can stand in for a bool, since `is True` does not ask."""
    if x.is_bool():
        return x.bool_()
    if x.op == "constant":
        return x.hint
    return Size(x) if x.is_int() else Real(x)


def _operand(table: Table, value: Any) -> Expression | None:
    if is_varying(value):
        return table.constant(int(bool(value))) if value.node.is_bool() else value.node
    for kind in (int, float):
        if issubclass(type(value), kind):
            return table.constant(kind(value))
    return None


def _binary(name: str, python_name: str, reflected: bool) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        if (operand := _operand(self.node.table, other)) is None:
            is_foreign = type(other).__module__.partition(".")[0] in ("numpy", "fractions")
            return getattr(self.node.pinned(), python_name)(other) if is_foreign else NotImplemented
        left, right = (operand, self.node) if reflected else (self.node, operand)
        return of(getattr(left, name)(right))

    return method


def _unary(name: str) -> Callable[[Any], Any]:
    return lambda self: of(getattr(self.node, name)())


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift"):
    setattr(_Varying, f"__{_name}__", _binary(_name, f"__{_name}__", reflected=False))
    setattr(_Varying, f"__r{_name}__", _binary(_name, f"__r{_name}__", reflected=True))
for _name in ("and", "or", "xor"):
    setattr(Size, f"__{_name}__", _binary(f"bitwise_{_name}", f"__{_name}__", reflected=False))
    setattr(Size, f"__r{_name}__", _binary(f"bitwise_{_name}", f"__r{_name}__", reflected=True))
for _name in ("lt", "le", "gt", "ge", "eq", "ne"):
    setattr(_Varying, f"__{_name}__", _binary(_name, f"__{_name}__", reflected=False))
for _name in ("neg", "abs", "ceil", "floor", "trunc"):
    setattr(_Varying, f"__{_name}__", _unary(_name))


def _through(value: Any, change: Callable[[Any], Any]) -> Any:
    """Apply change to each number that varies, in any containers."""
    kind = type(value)
    if kind in (list, tuple, torch.Size):
        return kind([_through(item, change) for item in value])
    if kind is dict:
        return {key: _through(item, change) for key, item in value.items()}
    return change(value) if issubclass(kind, SYMBOLIC) else value


def for_program(value: Any) -> Any:
    """Return what PyTorch gave, with its own symbolic numbers replaced."""
    return _through(value, lambda number: of(number.node))


def for_torch(value: Any) -> Any:
    """PyTorch's Python would take what passes for an int to be a constant."""
    return _through(value, lambda n: _OWN[type(n)](n.node) if type(n) in _OWN else n)


def pinned(value: Any) -> Any:
    return _through(value, lambda number: number.node.pinned())


def at_sample(value: Any) -> Any:
    """Return the values with no guard. The caller must add those that it relies on."""
    return _through(value, lambda number: number.node.hint)


def keyed(value: Any) -> Any:
    """Return what is equal only for values that are so at all sizes, and can be printed."""
    return _through(value, lambda number: number.node.str())


def spelt(size: Any) -> str:
    """Return an integer as an expression of %shapes."""
    return _spelt(size.node) if is_varying(size) else str(size)


def _spelt(x: Expression) -> str:
    if x.op == "size":
        return str(x.operands[0])
    is_division = x.op in ("floordiv", "mod")
    if x.op not in _SPELLINGS or (is_division and of(x.operands[0]) < 0):  # C rounds that up
        return f"({x.pinned()})" if x.hint < 0 else str(x.pinned())
    return _SPELLINGS[x.op].format(*map(_spelt, x.operands))


def convert(to: Callable[[Any], Any], value: Any) -> Any:
    """What `float`, `int` and `type` make of a number that varies."""
    if to is type:
        return value.__class__
    return of(value.node.sym_float() if to is float else value.node.trunc())


def in_request(table: Table, value: Any) -> Any:
    """Put a Size for each number that the verifier marks as one."""
    if type(value) is list:
        return [in_request(table, item) for item in value]
    if type(value) is not dict:
        return value
    if value.keys() == {"varies as", "value"}:
        return Size(table.intern("size", (value["varies as"],), value["value"]))
    return {key: in_request(table, item) for key, item in value.items()}


def describe(table: Table, value: Any) -> Any:
    """Put its value for each number that varies, and name its expression under `<key>_of`."""
    if type(value) in (list, tuple):
        return [describe(table, item) for item in value]
    if type(value) is not dict:
        return at_sample(value)
    described: Json = {}
    for key, item in value.items():
        described[key] = describe(table, item)
        if is_varying(item):
            described[f"{key}_of"] = table.number(item.node)
            described[key] = bits_of(item.node.hint) if key == "bits" else item.node.hint
        elif type(item) is list and any(map(is_varying, item)):
            described[f"{key}_of"] = [table.number(n.node) if is_varying(n) else 0 for n in item]
    return described


def _following(plain: Callable[..., Any], own: Callable[[Expression], Any]) -> Callable[..., Any]:
    def function(*args: Any) -> Any:
        return of(own(args[0].node)) if len(args) == 1 and is_varying(args[0]) else plain(*args)

    return function


@contextlib.contextmanager
def followed() -> Iterator[None]:
    """Keep the functions of math that programs apply to sizes from pinning them."""
    with mock.patch.multiple(
        math,
        sqrt=_following(math.sqrt, Expression.sym_sqrt),
        log=_following(math.log, lambda x: x.logarithm("log")),
        log2=_following(math.log2, lambda x: x.logarithm("log2")),
    ):
        yield
