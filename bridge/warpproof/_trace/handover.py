"""Takes values from one program's process to another's, as data that can run no code there.

Tensors hold no data, so they travel as the ATen operations that made them.
"""

import base64
import types
from collections import OrderedDict
from typing import Any

import torch

from . import sizes
from .events import Json
from .pretence import making
from .recording import current
from .tensors import DTYPES, DispatchMode, bytes_of, mapped, plain, rebuilt, tensors_in

_TEXTUAL = {kind.__name__: kind for kind in (int, float, torch.device)}
_SEQUENCES = {kind.__name__: kind for kind in (list, tuple, set, torch.Size)}
_MAPPINGS = {kind.__name__: kind for kind in (dict, OrderedDict)}
_LIBRARIES = {"torch": torch, "nn": torch.nn, "functional": torch.nn.functional}
_SETTINGS = (torch.dtype, torch.layout, torch.memory_format)
_BEHAVIOUR = {f"__{name}__" for name in ("call", "getattr", "getitem", "iter", "bool", "index")}


class Unsendable(Exception):
    """Its message names the kind of value."""


class Sender(DispatchMode):
    """Packs values whose tensors were made while it was active."""

    def __init__(self) -> None:
        super().__init__()
        self._calls: list[tuple[Any, Any, Json, Any, set[int], bool | None]] = []
        self._used: dict[int, Any] = {}

    def __torch_dispatch__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        recording, kwargs = current(), kwargs or {}
        result = func(*args, **kwargs)
        if not func.is_view and torch.Tag.inplace_view not in func.tags:
            with plain():  # a later t_() must not change these
                args, kwargs, results = mapped((args, kwargs, tensors_in(result)), _snapshot)
            written = {recording.storage(tensor).index for tensor in results}
            self._calls.append((func, args, kwargs, results, written, recording.wanted_side))
        return result

    def pack(self, value: object) -> Json:
        self._used = {}
        with plain():
            packed, calls = self._encode(value), []
            for func, args, kwargs, results, written, side in reversed(self._calls):
                if not written.isdisjoint(self._used):
                    if func.namespace != "aten":
                        raise Unsendable(f"a result of {func}")
                    calls.append([func.__name__, side, self._encode((args, kwargs, results))])
            literals = [
                [index, storage.host, _base64(storage.fields["data"]), storage.type]
                for index, storage in self._used.items()
                if "data" in storage.fields
            ]
        return {"value": packed, "calls": calls[::-1], "literals": literals}

    def _encode(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, str):
            return value
        if sizes.is_varying(value):
            return ["varying", value.node.formula()]
        if kind in _TEXTUAL.values():
            return [kind.__name__, str(value)]
        if kind in _SEQUENCES.values():
            return [kind.__name__, [self._encode(item) for item in value]]
        if kind in _MAPPINGS.values():
            return [kind.__name__, [self._encode(pair) for pair in value.items()]]
        if kind in (torch.Tensor, torch.nn.Parameter):
            storage = current().storage(value)
            self._used[storage.index] = storage
            return [kind.__name__, self._encode(current().view(value))]
        if kind.__module__ == "numpy" and getattr(value, "shape", None) == ():
            return self._encode(value.item())
        if name := _library_name(value):
            return ["name", name]
        if isinstance(value, torch.nn.Module) and (name := _library_name(kind)):
            return ["module", [name, self._encode(vars(value))]]
        if (fields := _fields(value)) is not None:
            return ["record", self._encode(fields)]
        raise Unsendable(f"a value of the type {kind.__name__}")


def _snapshot(value: Any) -> Any:
    return current().on_meta(value).detach() if isinstance(value, torch.Tensor) else value


def _base64(memory: torch.UntypedStorage) -> str:
    return base64.b64encode(bytes_of(memory).clone().numpy().tobytes()).decode()


def _library_name(value: object) -> list[str] | None:
    """Return where PyTorch has a class, a function or a constant such as a dtype."""
    is_setting = isinstance(value, _SETTINGS)
    name = str(value).removeprefix("torch.") if is_setting else getattr(value, "__name__", "")
    found = [key for key, library in _LIBRARIES.items() if vars(library).get(name) is value]
    return [found[0], name] if found else None


def _fields(value: object) -> dict[str, Any] | None:
    """Return the attributes of an object that is only a record of them, as a configuration is."""
    if type(value) is types.SimpleNamespace:
        return vars(value)
    kinds = type(value).__mro__[:-1]
    if not hasattr(value, "__dict__") or any(kind.__module__ == "builtins" for kind in kinds):
        return None
    special = {name for kind in kinds for name in vars(kind)} & _BEHAVIOUR
    fields = {name: getattr(value, name) for name in dir(value) if not name.startswith("__")}
    return None if special or any(type(v) is types.MethodType for v in fields.values()) else fields


def unpack(packed: Json) -> Any:
    """Return the value, with its tensors made again in the running recording."""
    recording, memories = current(), dict[int, torch.UntypedStorage]()
    for index, host, data, kind in packed["literals"]:
        with plain(), making(host):
            real = torch.tensor(list(base64.b64decode(data)), dtype=torch.uint8)
            memories[index] = recording.storage(real.view(DTYPES[kind])).memory
    for name, side, (_, (args, kwargs, (_, results))) in packed["calls"]:
        operation, overload = name.split(".")
        func = getattr(getattr(torch.ops.aten, operation), overload)
        with making(side), torch._C.DisableTorchFunction():
            made = func(*_decode(args, memories), **_decode(kwargs, memories))
        for (_, view), tensor in zip(results, tensors_in(made), strict=True):
            memories[_decode(view, memories)["storage"]] = recording.storage(tensor).memory
    return _decode(packed["value"], memories)


def _decode(encoded: Any, memories: dict[int, torch.UntypedStorage]) -> Any:
    match encoded:
        case None | bool() | str():
            return encoded
        case [kind, text] if kind in _TEXTUAL:
            return _TEXTUAL[kind](text)
        case ["Tensor", view]:
            view = _decode(view, memories)
            return rebuilt(memories[view["storage"]], view)
        case ["Parameter", view]:
            return torch.nn.Parameter(_decode(["Tensor", view], memories), requires_grad=False)
        case ["varying", formula] if table := current().expressions:
            return sizes.of(table.parse(formula))
        case ["name", [library, name]]:
            return vars(_LIBRARIES[library])[name]
        case ["module", [[library, name], state]]:
            module = torch.nn.Module.__new__(vars(_LIBRARIES[library])[name])
            vars(module).update(_decode(state, memories))
            return module
        case ["record", fields]:
            return types.SimpleNamespace(**_decode(fields, memories))
    kind, items = encoded
    return {**_SEQUENCES, **_MAPPINGS}[kind]([_decode(item, memories) for item in items])
