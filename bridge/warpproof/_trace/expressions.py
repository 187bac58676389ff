"""Expressions over the sizes, for a run that stands for many of them.

Each has its value at the given sizes, so the run goes on as it would at those. Whatever it learns
from that value is a *guard*, and the run stands for all sizes that meet its guards. Little is
simplified here: the verifier has the ranges, and drops the guards that always hold.

An Expression is also the node of a torch.SymInt, SymFloat or SymBool. Unlike PyTorch's own it needs
no SymPy, and it answers every question as a plain number would.
"""

import functools
import itertools
import math
import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any

from .events import Json
from .listing import Listing
from .places import Places

_EXACT = 1 << 48  # up to here, doubles tell apart all that the rules for rounding rely on
_MAX_EXPONENT = 4  # with which no power of a size overflows
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "floordiv": operator.floordiv,
    "mod": operator.mod,
    "min": min,
    "max": max,
    "eq": operator.eq,
    "ge": operator.ge,
    "not": operator.not_,
    "and": operator.and_,
    "or": operator.or_,
    "real": float,
    "div": operator.truediv,
    "pow": operator.pow,
    "log": math.log,
    "log2": math.log2,
    # n | n >> 1 | ..., as on the way to a power of two.
    "smear": lambda n, count: functools.reduce(operator.or_, (n >> i for i in range(count))),
}


class Table:
    """The expressions and the guards of one run."""

    def __init__(self, listing: Listing, places: Places, is_free: Callable[[], bool]) -> None:
        """`is_free` reports whether a real that is asked for only serves to draw a weight."""
        self.listing, self.places, self.is_free = listing, places, is_free
        self.sizes: Json = {}  # by name
        self._known: dict[object, Expression] = {}
        self._numbers: dict[Expression, int] = {}
        self._described: list[Json] = []
        self._guards: dict[Expression, Json] = {}

    def intern(self, op: str, args: tuple[Any, ...], value: Any) -> "Expression":
        if (op, args) not in self._known:
            self._known[op, args] = Expression(self, op, args, value, len(self._known))
        return self._known[op, args]

    def constant(self, value: Any) -> "Expression":
        return self.intern("constant", (repr(value),), value)

    def apply(self, op: str, *args: "Expression") -> "Expression":
        value = _FUNCTIONS[op](*(a.hint for a in args))
        if all(a.op == "constant" for a in args) or (op in ("eq", "ge") and args[0] is args[1]):
            return self.constant(value)
        if op in ("add", "mul", "eq"):
            args = tuple(sorted(args, key=lambda a: (a.op == "constant", a.serial)))
        unit = {"add": 0, "sub": 0, "mul": 1, "floordiv": 1}.get(op)
        if type(value) is int and args[-1].maybe_as_int() == unit is not None:
            return args[0]
        return self.intern(op, args, value)

    def parse(self, formula: list[Any]) -> "Expression":
        """Return what another process spelt as a tree, which names the sizes of the request."""
        match formula:
            case ["size", name]:
                size = self.sizes[name]
                return self.constant(size) if type(size) is int else size.node
            case ["constant", value]:
                return self.constant(float(value) if isinstance(value, str) else value)
        return self.apply(formula[0], *map(self.parse, formula[1:]))

    def rely_on(self, condition: "Expression", **remarks: Any) -> bool:
        if condition.op != "constant" and condition not in self._guards:
            guard = {"condition": self.number(condition), "holds": condition.hint, **remarks}
            self._guards[condition] = guard
        return bool(condition.hint)

    def number(self, x: "Expression") -> int:
        """Return its place in the description, from 1."""
        if x not in self._numbers:
            if x.op == "smear":
                return self.number(self.constant(x.int_()))
            described: Json = {"op": x.op}
            if x.op == "size":
                described["name"] = x.operands[0]
            elif x.op == "constant":
                described["bits"] = bits_of(x.hint)
            else:
                described["args"] = [self.number(a) for a in x.operands]
            self._described.append({**described, "type": type(x.hint).__name__})
            self._numbers[x] = len(self._described)
        return self._numbers[x]

    def describe(self) -> Json:
        return {"expressions": self._described, "guards": list(self._guards.values())}

    # PyTorch's Python asks these of a node's ShapeEnv.

    def evaluate_sym_node(self, x: "Expression", *_: Any, **__: Any) -> Any:
        return self.rely_on(x) if x.is_bool() else x.pinned()

    _maybe_evaluate_static = evaluate_sym_node


def bits_of(number: float) -> int:
    if isinstance(number, float):
        return int(struct.unpack("Q", struct.pack("d", number))[0])
    if not -(1 << 63) <= number < 1 << 63:
        raise OverflowError(f"{number} does not fit in 64 bits")
    return number % (1 << 64)


class Expression:
    """Equal ones are one object. Its methods have the names that PyTorch calls."""

    _hint = None  # or PyTorch would read it with no guard
    is_Symbol = is_number = is_Boolean = False
    args, free_symbols = (), frozenset[object]()

    def __init__(self, table: Table, op: str, operands: Any, hint: Any, serial: int) -> None:
        self.shape_env = self.table = table
        self.op, self.operands, self.hint, self.serial = op, operands, hint, serial

    def __deepcopy__(self, _: object) -> "Expression":
        return self

    def clone(self) -> "Expression":
        return self

    expr = property(clone)

    def formula(self) -> list[Any]:
        """Return what Table.parse takes. Reals go as text."""
        if self.op == "size":
            return ["size", *self.operands]
        if self.op in ("constant", "smear"):
            return ["constant", repr(self.hint) if self.is_float() else self.pinned()]
        return [self.op, *(operand.formula() for operand in self.operands)]

    def _graph_repr(self) -> str:
        return f"(size {self.serial})"

    def is_int(self) -> bool:
        return type(self.hint) is int

    def is_float(self) -> bool:
        return type(self.hint) is float

    def is_bool(self) -> bool:
        return type(self.hint) is bool

    def is_nested_int(self) -> bool:
        return False

    def has_hint(self) -> bool:
        return True

    def is_symbolic(self) -> bool:
        return self.op != "constant"

    def is_constant(self) -> bool:
        return self.op == "constant" and not self.is_float()

    def maybe_as_int(self) -> int | None:
        return self.hint if self.op == "constant" and self.is_int() else None

    def wrap(self, value: Any) -> "Expression":
        return self.table.constant(value)

    wrap_int = wrap_float = wrap_bool = wrap

    # What a run can learn.

    def pinned(self, *_: Any) -> Any:
        """Return the value, with the guard that it is just that."""
        if self.is_int() and self.op != "smear":
            pin = self.eq(self.wrap(self.hint))
            if pin.op != "constant":
                place = self.table.places.add(self.table.listing.stack())
                self.table.rely_on(pin, pins=self.table.number(self), place=place)
        elif self.op != "constant":
            for operand in self.operands:
                operand.pinned()
        return self.hint

    int_ = guard_int = pinned

    def guard_float(self, *_: Any) -> float:
        return float(self.hint if self.table.is_free() else self.pinned())

    def bool_(self, *_: Any) -> bool:
        return self.table.rely_on(self if self.is_bool() else self.ne(self.wrap(0)))

    guard_bool = expect_true = guard_or_false = guard_or_true = bool_
    statically_known_true = guard_size_oblivious = bool_

    def _is_at_least(self, least: int) -> bool:
        return self.ge(self.wrap(least)).bool_()

    def _is_exact(self) -> bool:
        return self.is_int() and self._is_at_least(0) and not self._is_at_least(_EXACT)

    def _is_positive(self) -> bool:
        """False may only mean that its form does not show it."""
        if self.is_int():
            return self._is_at_least(1)
        if self.op == "constant":
            return bool(1e-30 < self.hint < 1e30)
        operands = self.operands[:1] if self.op == "pow" else self.operands
        is_closed = self.op in ("real", "add", "mul", "div", "pow")
        return is_closed and all(operand._is_positive() for operand in operands)

    def at_value(self, function: Callable[..., Any], *others: "Expression") -> "Expression":
        """Apply what no expression can say."""
        return self.wrap(function(*(x.pinned() for x in (self, *others))))

    def bit_length(self) -> int:
        length, size = int(self.hint.bit_length()), self.abs()
        size._is_at_least(1 << length >> 1)
        size._is_at_least(1 << length)
        return length

    # Arithmetic.

    def _promoted(self, op: str, other: "Expression") -> "Expression":
        if self.is_float() or other.is_float():
            return self.table.apply(op, self.sym_float(), other.sym_float())
        return self.table.apply(op, self, other)

    def sym_float(self) -> "Expression":
        return self if self.is_float() else self.table.apply("real", self)

    def add(self, other: "Expression") -> "Expression":
        return self._promoted("add", other)

    def sub(self, other: "Expression") -> "Expression":
        return self._promoted("sub", other)

    def mul(self, other: "Expression") -> "Expression":
        return self._promoted("mul", other)

    def sym_sum(self, terms: Sequence["Expression"]) -> "Expression":
        return functools.reduce(Expression.add, terms)

    def neg(self) -> "Expression":
        return self.mul(self.wrap(-1))

    def abs(self) -> "Expression":
        if self.is_float():
            return self if self._is_positive() else self.at_value(abs)
        return self if self._is_at_least(0) else self.neg()

    def _divided(self, op: str, other: "Expression") -> "Expression":
        if self.is_int() and other.is_int() and other._is_positive():
            return self.table.apply(op, self, other)
        if self.is_int() and other.is_int() and other.neg()._is_positive():
            result = self.table.apply(op, self.neg(), other.neg())
            return result.neg() if op == "mod" else result
        return self.at_value(_FUNCTIONS[op], other)

    def floordiv(self, other: "Expression") -> "Expression":
        return self._divided("floordiv", other)

    def mod(self, other: "Expression") -> "Expression":
        return self._divided("mod", other)

    def truediv(self, other: "Expression") -> "Expression":
        divisor = other if other._is_positive() else other.wrap(other.pinned())
        return self.table.apply("div", self.sym_float(), divisor.sym_float())

    def pow(self, other: "Expression") -> "Expression":
        exponent = other.pinned()
        if self.is_int() and other.is_int() and 0 <= exponent <= _MAX_EXPONENT:
            return functools.reduce(Expression.mul, [self] * exponent, self.wrap(1))
        is_real = self.is_float() or other.is_float() or exponent < 0
        if is_real and abs(exponent) <= _MAX_EXPONENT and self._is_positive():
            return self.table.apply("pow", self.sym_float(), self.wrap(float(exponent)))
        return self.at_value(operator.pow, other)

    int_floordiv = floordiv
    int_truediv = float_truediv = truediv
    float_pow = pow_by_natural = pow

    def sym_sqrt(self) -> "Expression":
        return self.pow(self.wrap(0.5)) if self._is_positive() else self.at_value(math.sqrt)

    def logarithm(self, op: str) -> "Expression":
        if not self._is_positive():
            return self.at_value(_FUNCTIONS[op])
        return self.table.apply(op, self.sym_float())

    def _extreme(self, op: str, other: "Expression") -> "Expression":
        if self.is_int() and other.is_int():
            return self.table.apply(op, self, other)
        return self.sym_float().at_value(_FUNCTIONS[op], other.sym_float())

    def sym_min(self, other: "Expression") -> "Expression":
        return self._extreme("min", other)

    def sym_max(self, other: "Expression") -> "Expression":
        return self._extreme("max", other)

    # Rounding.

    def _whole(self) -> "Expression | None":
        """Return the integer that a real is."""
        if self.op == "constant" and float(self.hint).is_integer():
            return self.wrap(int(self.hint))
        return self.operands[0] if self.op == "real" else self if self.is_int() else None

    def _rounded(self, function: Callable[[float], int]) -> "Expression":
        if self.is_int():
            return self
        parts = [x._whole() for x in self.operands] if self.op in ("real", "div", "log2") else []
        wholes: list[Expression] = [x for x in parts if x and x._is_exact()]
        if not wholes or len(wholes) != len(parts):
            return self.at_value(function)
        first, last, one = wholes[0], wholes[-1], self.wrap(1)
        if self.op == "log2" and function is math.ceil:
            return self.wrap(first.sub(one).bit_length())
        if self.op == "log2":
            return self.wrap(first.bit_length() - 1)
        if self.op == "real":
            return first
        return (first.add(last).sub(one) if function is math.ceil else first).floordiv(last)

    def ceil(self) -> "Expression":
        return self._rounded(math.ceil)

    def floor(self) -> "Expression":
        return self._rounded(math.floor)

    def trunc(self) -> "Expression":
        return self._rounded(math.trunc)

    sym_int = trunc

    # Bits.

    def lshift(self, other: "Expression") -> "Expression":
        return self.mul(other.at_value(lambda bits: 1 << bits))

    def rshift(self, other: "Expression") -> "Expression":
        return self.floordiv(other.at_value(lambda bits: 1 << bits))

    def bitwise_and(self, other: "Expression") -> "Expression":
        x, mask = (other, self) if self.op == "constant" else (self, other)
        if (bits := mask.maybe_as_int()) is not None:
            if bits >= 0 and bits & bits + 1 == 0:
                return x.mod(self.wrap(bits + 1))
            if bits < 0 and -bits & ~bits == 0:
                return x.sub(x.mod(self.wrap(-bits)))
        for n, below in ((self, other), (other, self)):
            is_test = below is n.sub(self.wrap(1)) and n._is_positive()
            if is_test and n.eq(self.wrap(1 << n.bit_length() - 1)).bool_():
                return self.wrap(0)
        return self.at_value(operator.and_, other)

    def bitwise_or(self, other: "Expression") -> "Expression":
        """`n |= n >> k` spreads the highest bit, after which only the length of n matters."""
        start, spread = self.operands if self.op == "smear" else (self, self.wrap(1))
        is_shift = other.op == "floordiv" and other.operands[0] is self
        power = is_shift and other.operands[1].maybe_as_int()
        if not power or power & power - 1 or power > 1 << spread.hint or not start._is_at_least(0):
            return self.at_value(operator.or_, other)
        length, bits = start.bit_length(), spread.hint + power.bit_length() - 1
        if bits >= length:
            return self.wrap((1 << length) - 1)
        return self.table.apply("smear", start, self.wrap(bits))

    def bitwise_xor(self, other: "Expression") -> "Expression":
        return self.at_value(operator.xor, other)

    # Comparisons.

    def _compared(self, op: str, other: "Expression") -> "Expression":
        if not self.is_float() and not other.is_float():
            return self.table.apply(op, self, other)
        if self.is_int() and other.op == "constant" and abs(other.hint) < _EXACT and op == "ge":
            return self.ge(self.wrap(math.ceil(other.hint)))
        if other.is_int() and self.op == "constant" and abs(self.hint) < _EXACT and op == "ge":
            return self.wrap(math.floor(self.hint)).ge(other)
        for real, bound in ((self, other), (other, self)):
            if bound.op == "constant" and bound.hint <= 0 and real._is_positive():
                return self.wrap(_FUNCTIONS[op](self.hint, other.hint))
        if self is other and not math.isnan(self.hint):  # as when two calls are compared
            return self.wrap(True)
        return self.at_value(_FUNCTIONS[op], other)

    def eq(self, other: "Expression") -> "Expression":
        if self.is_bool() or other.is_bool():
            return self.wrap(self.bool_() == other.bool_())
        return self._compared("eq", other)

    def ge(self, other: "Expression") -> "Expression":
        return self._compared("ge", other)

    def _negated(self, test: "Expression", other: "Expression") -> "Expression":
        return self.wrap(False) if math.isnan(self.hint + other.hint) else test.sym_not()

    def ne(self, other: "Expression") -> "Expression":
        return self.eq(other).sym_not()

    def le(self, other: "Expression") -> "Expression":
        return other.ge(self)

    def lt(self, other: "Expression") -> "Expression":
        return self._negated(self.ge(other), other)

    def gt(self, other: "Expression") -> "Expression":
        return other.lt(self)

    def sym_not(self) -> "Expression":
        return self.table.apply("not", self)

    def sym_and(self, other: "Expression") -> "Expression":
        return self.table.apply("and", self, other)

    def sym_or(self, other: "Expression") -> "Expression":
        return self.table.apply("or", self, other)

    and_, or_ = sym_and, sym_or

    def sym_ite(self, yes: "Expression", no: "Expression") -> "Expression":
        return yes if self.bool_() else no

    # Layouts, as c10/core/Contiguity.h decides them.

    def _is_packed(self, dims: Any, strides: Any, order: Sequence[int]) -> "Expression":
        holds, one = self.wrap(len(order) == len(dims)), self.wrap(1)
        step = one
        for axis in order if len(order) == len(dims) else ():
            holds = holds.sym_and(dims[axis].eq(one).sym_or(strides[axis].eq(step)))
            step = step.mul(dims[axis])
        return holds

    def is_contiguous(self, dims: Any, strides: Any) -> "Expression":
        is_empty = functools.reduce(Expression.mul, dims, self.wrap(1)).eq(self.wrap(0))
        return is_empty.sym_or(self._is_packed(dims, strides, range(len(dims))[::-1]))

    def is_channels_last_contiguous_2d(self, dims: Any, strides: Any) -> "Expression":
        return self._is_packed(dims, strides, (1, 3, 2, 0))

    def is_channels_last_contiguous_3d(self, dims: Any, strides: Any) -> "Expression":
        return self._is_packed(dims, strides, (1, 4, 3, 2, 0))

    def _is_like(self, dims: Any, strides: Any, order: Sequence[int]) -> "Expression":
        least = self.wrap(0)
        if len(dims) != len(order) or not strides[1].bool_():
            return self.wrap(False)
        for axis in order:
            is_ambiguous = axis == 0 and least.eq(strides[1]).bool_()
            if is_ambiguous or not dims[axis].bool_() or strides[axis].lt(least).bool_():
                return self.wrap(False)
            least = strides[axis].mul(dims[axis])
        return self.wrap(True)

    def is_channels_last_strides_2d(self, dims: Any, strides: Any) -> "Expression":
        return self._is_like(dims, strides, (1, 3, 2, 0))

    def is_channels_last_strides_3d(self, dims: Any, strides: Any) -> "Expression":
        return self._is_like(dims, strides, (1, 4, 3, 2, 0))

    def is_non_overlapping_and_dense(self, dims: Any, strides: Any) -> "Expression":
        """Any order in which it is packed shows that, so only a failure needs the order guarded."""
        order = sorted(range(len(dims)), key=lambda axis: (strides[axis].hint, -axis))
        if (is_dense := self._is_packed(dims, strides, order)).hint:
            return self.wrap(is_dense.bool_())
        longer = [axis for axis in order if dims[axis]._is_at_least(2)]
        for inner, outer in itertools.pairwise(longer):
            strides[inner].le(strides[outer]).bool_()
        packed = [dims[axis] for axis in longer], [strides[axis] for axis in longer]
        return self._is_packed(*packed, range(len(longer)))

    str = _graph_repr  # last, since it hides the type
