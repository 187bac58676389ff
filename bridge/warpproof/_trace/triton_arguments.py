"""Turns the arguments of a Triton launch into those of its PTX, as Triton's launcher does."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch

from .events import Json
from .number import Number, fixed
from .recording import current

_TF32 = 11  # as tensormap.replace numbers the types, which the kernel's metadata does too


@dataclass(frozen=True)
class Argument:
    kind: str  # as Triton spells it
    value: Any
    tensor_map: Json | None = None  # over the tensor that is the value

    def describe(self) -> Json | None:
        described = current().value(self.value)
        return {**described, "map": self.tensor_map} if described and self.tensor_map else described

    def parameter_type(self) -> str:
        if self.kind.startswith("*"):
            return ""
        return "bool" if self.kind in ("u1", "i1") else self.kind.replace("fp", "f")


def base_of(value: Any) -> Any:
    """Return the tensor of a descriptor, and any other value as it is."""
    return value.base if hasattr(type(value), "from_tensor") and hasattr(value, "base") else value


def passed(signature: Json, bound: Json, metadata: Any) -> list[Argument]:
    layouts = iter(getattr(metadata, "tensordesc_meta", None) or ())
    return [a for name, kind in signature.items() for a in _flattened(kind, bound[name], layouts)]


def _flattened(kind: Any, value: Any, layouts: Iterator[Json]) -> Iterator[Argument]:
    if isinstance(kind, tuple):
        for inner, item in zip(kind, value, strict=True):
            yield from _flattened(inner, item, layouts)
    elif kind.startswith("tensordesc"):
        yield from _descriptor(value, next(layouts, None))
    elif kind != "constexpr":
        yield Argument(kind, value)
    elif type(value) is Number:
        current().halt("a constexpr depends on the inputs")


def _descriptor(descriptor: Any, layout: Json | None) -> Iterator[Argument]:
    """A target with no TMA has no layouts, and takes the fields one by one."""
    current().need_one_size("a kernel is given a tensor descriptor")
    shape = [int(fixed(size)) for size in descriptor.shape]
    strides = [int(fixed(stride)) for stride in descriptor.strides]
    if not isinstance(descriptor.base, torch.Tensor):
        current().halt("a tensor descriptor whose base is no tensor is not modelled")
    if layout is None:
        yield Argument("*", descriptor.base)
        yield from (Argument("i64", n) for n in shape + strides)
        if hasattr(descriptor, "padding"):  # an older Triton lacks these two
            yield Argument("i1", descriptor.padding == "nan")
        if hasattr(descriptor, "round_f32_to_tf32"):
            yield Argument("i1", bool(descriptor.round_f32_to_tf32))
    else:
        yield Argument("*", descriptor.base, _tensor_map(descriptor, layout, shape, strides))
    yield from (Argument("i32", size) for size in shape)
    yield from (Argument("i64", stride) for stride in strides)


def _tensor_map(descriptor: Any, layout: Json, shape: list[int], strides: list[int]) -> Json:
    if layout.get("is_im2col"):
        current().halt("a tensor descriptor in im2col mode is not modelled")
    assert strides[-1] == 1, "the last dimension of a tensor descriptor must be contiguous"
    sizes = shape[::-1]
    if layout["fp4_padded"]:
        sizes[0] *= 2
    return {
        "type": _TF32 if getattr(descriptor, "round_f32_to_tf32", False) else layout["elem_type"],
        "sizes": sizes,
        "strides": [stride * layout["elem_size"] for stride in strides[-2::-1]],
        "box": layout["block_size"][::-1],
        "swizzle": layout["swizzle"],
        "fills_nan": getattr(descriptor, "padding", "") == "nan",
    }


def scratch(metadata: Any, grid: list[int]) -> list[Argument]:
    """Return the memory in which a kernel makes its descriptors, from triton.set_allocator."""
    if not metadata.global_scratch_size:
        return []
    from triton.runtime._allocation import _allocator

    allocate = _allocator if callable(_allocator) else _allocator.get()
    size = math.prod(grid) * metadata.global_scratch_size
    memory = allocate(size, metadata.global_scratch_align, current().stream)
    if not isinstance(memory, torch.Tensor):
        current().halt("Triton's allocator gives something other than a tensor")
    storage = current().storage(memory)
    storage.name = storage.name or "(Triton's scratch memory)"
    return [Argument("*", memory)]
