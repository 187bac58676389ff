"""Describes what a program keeps from one call to the next, on the Python side."""

import argparse
import array
import collections
import contextlib
import contextvars
import functools
import gc
import hashlib
import itertools
import numbers
import operator
import queue
import random
import sys
import threading
import types
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch

from . import sizes
from .events import Storage
from .number import Number
from .reach import is_library, is_own, names_in
from .recording import current
from .tensors import plain

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, torch.dtype, torch.device)
_HOLDERS = (functools.partial, functools._lru_cache_wrapper, types.MethodType, types.CellType)
_HOLDERS_OF_METHODS = (staticmethod, classmethod, property)
_COLLECTIONS = (list, tuple, set, frozenset, collections.deque)
_RANDOM_STATE = np.random.RandomState  # before chance.py stands in for it
_KEPT_ON_LIBRARIES = {int, float, torch.Tensor}
_OPEN = (
    *(torch.nn.Module, Number, types.SimpleNamespace, argparse.Namespace, threading.local),
    *(collections.UserDict, collections.UserList, collections.ChainMap, queue.Queue),
)
# The events say all that streams do, no result depends on the clock, and a cache lists its entries.
_INERT_MODULES = (f"{__package__}.streams", f"{__package__}.chance")
_INERT_TYPES = ("_lru_list_elem",)


class State:
    """All that some objects lead to. Two states of one `outline` differ only in their tensors.

    An object that cannot be looked into is like only itself. It keeps its number from `earlier`.
    """

    def __init__(self, roots: Iterable[object], earlier: "State | None" = None) -> None:
        self.outline: list[object] = []
        self.storages: dict[Storage, int] = {}
        self._seen: dict[int, tuple[int, object]] = {}
        self._opaque: dict[int, tuple[int, object]] = dict(earlier._opaque) if earlier else {}
        self._inherited = len(self._opaque)
        pending = list(roots)
        while pending:
            value = pending.pop()
            value = sizes.keyed(value) if sizes.is_varying(value) else value
            if issubclass(type(value), _PLAIN):
                text = repr(value) if isinstance(value, float | complex | range) else value
                self.outline.append((type(value).__name__, text))
            elif id(value) in self._seen:
                self.outline.append(("again", self._seen[id(value)][0]))
            else:
                if type(value) is not tuple:  # equal ones may or may not be one object
                    self._seen[id(value)] = len(self._seen), value
                parts = list(self._parts(value))
                self.outline.append((type(value).__name__, len(parts)))
                pending += parts

    def objects(self) -> list[Any]:
        return [value for _, value in self._seen.values()]

    def digest(self, run: object) -> str:
        """Return what is the same in two runs only if `earlier` leads to one state in both."""
        has_new = len(self._opaque) > self._inherited  # whose numbers mean nothing in another run
        described = (self.outline, [storage.index for storage in self.storages], has_new and run)
        return hashlib.sha256(repr(described).encode()).hexdigest()

    def _parts(self, value: Any) -> Iterator[object]:
        kind = type(value)
        is_open = issubclass(kind, (*_OPEN, torch.Tensor)) or not _is_of_library(kind)
        if issubclass(kind, torch.Tensor):
            yield from (*self._layout(value), _gradient_of(value))
        elif issubclass(kind, dict):
            items = (item for item in value.items() if not _is_of_interpreter(item[0]))
            yield from itertools.chain.from_iterable(items)
        elif issubclass(kind, _COLLECTIONS):
            yield from value
        elif issubclass(kind, types.FunctionType):
            code = value.__code__
            yield self._number(value if is_library(code.co_filename) else code)
            yield from _parts_of_function(value)
        elif issubclass(kind, types.ModuleType):
            yield from (self._number(value), *_parts_of_module(value))
        elif issubclass(kind, type):
            if _is_of_library(value):
                yield f"{value.__module__}.{value.__qualname__}"
            else:
                yield from (self._number(value), *vars(value).values(), *value.__bases__)
        elif kind is slice:
            yield from (value.start, value.stop, value.step)
        elif issubclass(kind, (*_HOLDERS, *_HOLDERS_OF_METHODS)):
            yield from gc.get_referents(value)
        elif issubclass(kind, weakref.WeakKeyDictionary | weakref.WeakValueDictionary):
            yield from value.items()
        elif issubclass(kind, contextvars.ContextVar):
            yield from (self._number(value), value.get(None))
        elif (contents := _contents_of(value)) is not None:
            yield contents
        elif issubclass(kind, types.GeneratorType) and value.gi_frame:
            yield from (value.gi_code, value.gi_frame.f_lasti, *value.gi_frame.f_locals.values())
        elif issubclass(kind, Iterator) and _is_of_library(kind):
            yield self._number(value)
            # What it gives next is hidden, so it may be anything.
            yield repr(value) if kind is itertools.count else operator.length_hint(value, id(self))
        elif hasattr(kind, "register_kernel"):  # torch.library.custom_op
            yield value._init_fn
        elif not is_open and not _is_inert(kind):
            yield self._number(value)
        if is_open:
            yield from (kind, getattr(value, "__dict__", None))
            yield from (getattr(value, slot, None) for slot in getattr(kind, "__slots__", ()))

    def _number(self, value: object) -> int:
        return self._opaque.setdefault(id(value), (len(self._opaque), value))[0]

    def _layout(self, tensor: torch.Tensor) -> Iterator[object]:
        recording = current()
        if recording.can_describe(tensor):
            storage, view = recording.storage(tensor), recording.view(tensor)
            slot = self.storages.setdefault(storage, len(self.storages))
            layout = {**view, "storage": slot}, storage.memory.nbytes(), storage.host
            yield repr(sizes.keyed(layout))


def _gradient_of(tensor: torch.Tensor) -> torch.Tensor | None:
    with plain():
        return tensor.grad if tensor.is_leaf or tensor.retains_grad else None


def _contents_of(value: Any) -> object:
    """Return what a library's array, number or random generator holds, or else None."""
    kind = type(value)
    if issubclass(kind, np.ndarray | np.generic):
        return hash(value.tobytes()), value.shape, value.dtype.str
    if issubclass(kind, array.array):
        return hash(value.tobytes()), value.typecode
    if kind is not Number and issubclass(kind, numbers.Number | bytearray):
        return repr(value)
    if issubclass(kind, random.Random):
        return hash(super(random.Random, value).getstate())
    if issubclass(kind, np.random.Generator):
        return value.bit_generator.state
    if issubclass(kind, _RANDOM_STATE):
        return value.get_state(legacy=False)
    return None


def _is_inert(kind: type) -> bool:
    return kind.__module__ in _INERT_MODULES or kind.__name__ in _INERT_TYPES


def _is_of_interpreter(key: object) -> bool:
    return type(key) is str and key in ("__builtins__", "__warningregistry__", "__spec__")


def _is_of_library(value: type | types.ModuleType) -> bool:
    module = sys.modules.get(value.__module__) if isinstance(value, type) else value
    if module is None or module.__name__ == "__main__":
        return False
    filename = vars(module).get("__file__")
    return not filename or is_library(filename)


def _parts_of_function(function: types.FunctionType) -> Iterator[object]:
    if not is_library(function.__code__.co_filename):
        yield from (function.__globals__.get(name) for name in names_in(function.__code__))
        yield from (function.__closure__, function.__defaults__, function.__kwdefaults__)
        yield vars(function)
    else:
        yield getattr(function, "__wrapped__", None)


def _parts_of_module(module: types.ModuleType) -> list[object]:
    """A program may keep a number or a tensor on a library, but the rest is the library's."""
    if _is_of_library(module):
        return [value for value in vars(module).values() if type(value) in _KEPT_ON_LIBRARIES]
    return [value for name, value in vars(module).items() if not _is_of_interpreter(name)]


@contextlib.contextmanager
def restored(roots: list[object]) -> Iterator[None]:
    """Undo what a live object keeps meanwhile, since those tensors hold no data."""
    with contextlib.ExitStack() as undo:
        for value in State(roots).objects():
            if isinstance(value, dict | list | set):
                undo.callback(_refill, value, value.copy())
            elif isinstance(value, types.CellType) and gc.get_referents(value):
                undo.callback(setattr, value, "cell_contents", value.cell_contents)
            elif isinstance(value, types.FunctionType) and is_own(value):
                names = value.__globals__.keys() & names_in(value.__code__)
                undo.callback(value.__globals__.update, {n: value.__globals__[n] for n in names})
        yield


def _refill(container: Any, contents: Any) -> None:
    def identities(items: Any) -> list[int]:
        return list(map(id, items.values() if isinstance(items, dict) else items))

    if identities(container) != identities(contents):
        container.clear()
        (container.extend if isinstance(container, list) else container.update)(contents)
