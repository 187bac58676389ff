"""Finds the results of an ATen operation on meta tensors.

Much of PyTorch's C++ needs plain sizes. Where they vary, this prefers its Python, as
FakeTensorMode does.
"""

from typing import Any

import torch
from torch._decomp import decomposition_table, global_decomposition_table

from . import sizes
from .recording import current
from .tensors import DispatchMode, mapped

_aten = torch.ops.aten
_UNSAFE_VIEW = _aten._unsafe_view.default  # whose schema hides that it is one
_META = global_decomposition_table["meta"]
# Their C++ takes sizes that vary, and their Python comes down to each other.
_BASIC = {_aten.empty, _aten.empty_strided, _aten.as_strided, _aten.as_strided_, _aten.set_}
_BASIC |= {_aten.detach, _aten.alias, _aten.zeros}


class _InPython(DispatchMode):
    def __torch_dispatch__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        rule = _META.get(func) or decomposition_table.get(func)
        rule = rule or getattr(func, "prim_meta_impl", None)
        if func.overloadpacket not in _BASIC:
            with self:
                result = (rule or func.decompose)(*args, **kwargs)
            if result is not NotImplemented:
                return result
        return func(*args, **kwargs)


def call(func: Any, args: Any, kwargs: Any) -> Any:
    if not current().expressions:
        return func(*args, **kwargs)
    result = _InPython().__torch_dispatch__(func, (), *sizes.for_torch((args, kwargs)))
    if any(returned.alias_info for returned in func._schema.returns) or func is _UNSAFE_VIEW:
        return result
    return mapped(tuple(result) if isinstance(result, tuple) else result, _in_own_memory)


def _in_own_memory(result: Any) -> Any:
    """A decomposition may give an operand, or part of a larger tensor."""
    if not isinstance(result, torch.Tensor):
        return result
    return result.new_empty_strided(result.shape, result.stride())
