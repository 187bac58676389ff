"""Python numbers that depend on the inputs."""

import operator
import struct
from collections.abc import Callable
from typing import Any

import torch

from . import branches, description, printing, sizes, streams
from .branches import DEPENDS
from .recording import current
from .tensors import mapped, tensors_in

_COMPARISONS = (operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne)
# These take a number as they would a tensor of one element. To others it may be a dimension.
_ARITHMETIC = """
    add radd iadd sub rsub isub mul rmul imul div rdiv idiv truediv rtruediv itruediv true_divide
    pow rpow ipow lt le gt ge eq ne clamp clamp_min clamp_max clip where masked_fill fill lerp
"""


class Number:
    """It is no subclass of float, since C code would read the float's value without asking."""

    def __init__(self, element: torch.Tensor) -> None:
        wide = torch.float64 if element.is_floating_point() else torch.int64
        self.is_wide = element.element_size() == 8
        self._element = element.detach().reshape(()).to(wide, copy=True)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return float if self._element.is_floating_point() else int

    @classmethod
    def __torch_function__(cls, *_: Any, **__: Any) -> Any:
        """Its presence makes PyTorch accept a Number. The function mode does the work."""
        return NotImplemented

    def __bool__(self) -> bool:
        return truth(self._element)

    def __float__(self) -> float:
        return float(required_value(self._element))

    def __int__(self) -> int:
        return int(required_value(self._element))

    def __hash__(self) -> int:
        return hash(required_value(self._element))

    def __format__(self, spec: str) -> str:
        return "(a number)" if _is_only_shown() else format(fixed(self), spec)

    def __repr__(self) -> str:
        return self.__format__("")

    def __neg__(self) -> "Number":
        return Number(-self._element)

    def __pos__(self) -> "Number":
        return self

    def __abs__(self) -> "Number":
        return Number(abs(self._element))

    def bit_length(self) -> int:
        return int(self).bit_length()

    __index__ = __int__


def _is_only_shown() -> bool:
    return printing.is_text_only_shown(current().listing)


def text_of(tensor: torch.Tensor, **_: Any) -> str:
    if not _is_only_shown():
        current().halt("the text of a tensor may be used for more than a message")
    return f"tensor(..., size={tuple(tensor.shape)})"


def formatted(tensor: torch.Tensor, spec: str) -> str:
    if tensor.dim() or _is_only_shown():
        return text_of(tensor)
    return format(required_value(tensor), spec)


def _check_divisor(apply: Callable[[Any, Any], Any], left: Any, right: Any) -> None:
    """Python raises where a tensor would hold an infinity. branches.stop_at knows this name."""
    if apply is operator.pow:
        is_harmless = type(left) is not Number and left != 0  # which saves a branch
        divides_by_zero = not is_harmless and right < 0 and left == 0
    else:
        divides_by_zero = apply in (operator.truediv, operator.floordiv, operator.mod) and not right
    if divides_by_zero:
        raise ZeroDivisionError("division by zero")


def _arithmetic(apply: Callable[[Any, Any], Any], reflected: bool) -> Callable[[Number, Any], Any]:
    def method(self: Number, other: Any) -> Any:
        own = self._element
        if isinstance(other, torch.Tensor):
            own = own.to(torch.result_type(other, self.__class__(1)))
            return apply(other, own) if reflected else apply(own, other)
        if not isinstance(other, int | float):
            return NotImplemented
        if type(other).__module__ != "numpy":  # which only warns
            _check_divisor(apply, *((other, self) if reflected else (self, other)))
        is_real = isinstance(other, float) or own.is_floating_point() or apply is operator.truediv
        exponent: Any = self if reflected else other
        if is_real or (apply is operator.pow and exponent < 0):
            own = own.double()
        other = getattr(other, "_element", other)
        result = apply(other, own) if reflected else apply(own, other)
        return truth(result) if apply in _COMPARISONS else Number(result)

    return method


def _on_value(name: str) -> Callable[[Number, Any], Any]:
    """Python's integers have no width, so their bits are worked on as a value that is known."""
    return lambda self, other: getattr(fixed(self), name)(fixed(other))


def fixed(value: Any) -> Any:
    """Return the value that this run takes a Number to have, and anything else as it is."""
    return required_value(value._element) if type(value) is Number else value


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow"):
    setattr(Number, f"__{_name}__", _arithmetic(getattr(operator, _name), reflected=False))
    setattr(Number, f"__r{_name}__", _arithmetic(getattr(operator, _name), reflected=True))
for _name in ("and", "or", "xor", "lshift", "rshift"):
    setattr(Number, f"__{_name}__", _on_value(f"__{_name}__"))
    setattr(Number, f"__r{_name}__", _on_value(f"__r{_name}__"))
for _name in ("lt", "le", "gt", "ge", "eq", "ne"):
    setattr(Number, f"__{_name}__", _arithmetic(getattr(operator, _name), reflected=False))


def known_values(tensor: torch.Tensor) -> list[Any] | None:
    """Return the elements in row-major order, if they are the same for all inputs."""
    recording = current()
    recording.add("item", args=[recording.value(tensor)])
    event = recording.events[-1]
    if (bits := description.rehearse(recording).get("bits")) is None:
        recording.events.pop()
        return None
    event.fields["bits"] = bits
    if tensor.dtype == torch.bool:
        return [bool(word) for word in bits]
    code = "d" if tensor.is_floating_point() else "q"
    return [struct.unpack(code, struct.pack("Q", word))[0] for word in bits]


def required_values(tensor: torch.Tensor) -> list[Any]:
    if (values := known_values(tensor)) is not None:
        return values
    kind = bool if tensor.dtype == torch.bool else int
    return [kind(branches.follow(element)) for element in tensor.reshape(-1)]


def truth(tensor: torch.Tensor) -> bool:
    if tensor.numel() != 1:
        raise RuntimeError(f"a tensor of {tensor.numel()} elements is neither true nor false")
    return bool(required_value(tensor if tensor.dtype == torch.bool else tensor != 0))


def required_value(tensor: torch.Tensor) -> Any:
    return required_values(tensor.reshape(()))[0]


def item(tensor: torch.Tensor) -> Any:
    """Nothing can stand in for a bool, since `is True` does not ask."""
    value = _number_in(tensor)
    return truth(tensor) if tensor.dtype == torch.bool and type(value) is Number else value


def scalar(tensor: torch.Tensor) -> Any:
    """What a program is given for a scalar that %shapes declares."""
    return truth(tensor) if tensor.dtype == torch.bool else Number(tensor)


def _number_in(tensor: torch.Tensor) -> Any:
    values = known_values(tensor.reshape(()))
    if values is not None:
        return values[0]
    number = Number(tensor)
    if not current().storage(tensor).host:
        streams.current_stream().synchronize()
    return number


def convert(to: Callable[[Any], Any], value: Any) -> Any:
    """What `float(value)`, `int(value)`, `len(value)` and `type(value)` become in a program."""
    if to in (float, int, type) and sizes.is_varying(value):
        return sizes.convert(to, value)
    if to is len and type(value) is torch.Tensor and current().expressions and value.dim():
        return value.shape[0]
    if to in (float, int) and isinstance(value, torch.Tensor):
        value = _number_in(value)
    if to in (float, int) and type(value) is Number:
        return Number(value._element.to(torch.float64 if to is float else torch.int64))
    return to(value)


def call_with_stand_ins(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Call a PyTorch function with an unlikely constant for each Number.

    The recording puts the Numbers back. That is right if one operation received them unchanged.
    Otherwise they are sizes or the like, and the function is called again with their values.
    """
    followed = [tensor for tensor in tensors_in((args, kwargs)) if tensor.requires_grad]
    if followed and torch.is_grad_enabled():  # autograd would keep the constant
        return _call_with_tensors(function, args, kwargs, followed[0].dtype)
    recording, first = current(), len(current().events)
    layouts = [recording.view(tensor) for tensor in tensors_in((args, kwargs))]
    outer, stand_ins = recording.stand_ins, dict(recording.stand_ins)

    def replace(value: Any) -> Any:
        if type(value) is not Number:
            return value
        is_real = value._element.is_floating_point()
        constant = (0.7310579 if is_real else 731_057_909) + len(stand_ins)
        stand_ins[constant] = value._element
        return constant

    standing = mapped(args, replace), mapped(kwargs, replace)
    recording.stand_ins = stand_ins
    try:
        result, has_failed = function(*standing[0], **standing[1]), False
    except (RuntimeError, IndexError, ValueError):
        result, has_failed = None, True
    finally:
        recording.stand_ins = outer
    events = [event for event in recording.events[first:] if event.reads]
    needed = {recording.storage(stand_ins[key]) for key in stand_ins.keys() - outer.keys()}
    if (
        has_failed
        or len(events) != 1
        or not needed <= events[0].reads
        or _has_unlikely_size(result)
    ):
        del recording.events[first:]
        if layouts != [recording.view(tensor) for tensor in tensors_in((args, kwargs))]:
            recording.halt(DEPENDS)  # as after resize_
        return function(*mapped(args, fixed), **mapped(kwargs, fixed))
    return result


def _call_with_tensors(function: Any, args: Any, kwargs: Any, dtype: torch.dtype) -> Any:
    if getattr(function, "__name__", "").strip("_") not in _ARITHMETIC.split():
        return function(*mapped(args, fixed), **mapped(kwargs, fixed))
    args, kwargs = mapped(
        (args, kwargs), lambda v: v._element.to(dtype) if type(v) is Number else v
    )
    try:
        return function(*args, **kwargs)
    except (RuntimeError, IndexError, TypeError):
        current().halt(DEPENDS)


def _has_unlikely_size(result: object) -> bool:
    return isinstance(result, torch.Tensor) and result.numel() > 700_000_000
